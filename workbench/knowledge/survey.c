#include "knowledge/survey.h"

#include <dirent.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "base/c_locale.h"
#include "base/install.h"
#include "base/random.h"
#include "workspace/reserved.h"

enum { MAX_DEPTH = 8 };
static const double FINE_TICK_S = 0.011;
static const double COARSE_TICK_S = 2;

typedef struct {
  Arena *arena;
  const char *layer;
  const char *hidden_by;      // a layer whose files take the place of this one's; may be NULL
  size_t own_start, own_end;  // that layer's files, among the survey's
  const char *ending;
  struct timespec now;
  Survey *survey;
} Walk;

static uint64_t mix(uint64_t state, uint64_t value) {
  state ^= value;
  return random_next(&state);
}

static uint64_t mix_text(uint64_t state, const char *text) {
  for (; *text; text++) state = state * 131 + (unsigned char)*text;
  return mix(state, 0);
}

// A file's times move in ticks, so a second edit within one would leave no trace. A young file is
// read only once its tick is over; or where ticks are whole seconds, read again next time.
static int64_t stamp_of(const Walk *walk, const char *path, const struct stat *status) {
  const struct timespec changed = status->st_ctim;
  const double age_s = (double)(walk->now.tv_sec - changed.tv_sec) +
                       (double)(walk->now.tv_nsec - changed.tv_nsec) / 1e9;
  if (changed.tv_nsec && fabs(age_s) < FINE_TICK_S) walk->survey->unsettled_s = FINE_TICK_S;
  const bool is_unsure = !changed.tv_nsec && fabs(age_s) < COARSE_TICK_S;
  uint64_t stamp = is_unsure ? random_fresh() : mix_text(0, KWB_VERSION);
  stamp = mix(mix_text(stamp, path), status->st_ino);
  stamp = mix(mix(stamp, (uint64_t)changed.tv_sec), (uint64_t)changed.tv_nsec);
  stamp = mix(mix(stamp, (uint64_t)status->st_mtim.tv_nsec), (uint64_t)status->st_size);
  return (int64_t)(stamp >> 1);
}

// An entry that was shipped after the first release gives way to a namesake in any folder.
static bool is_hidden(const Walk *walk, const char *path, const char *name) {
  if (!walk->hidden_by) return false;
  if (file_exists(path_join(walk->arena, walk->hidden_by, path))) return true;
  if (!str_ends(name, ".md")) return false;
  if (article_is_reserved(arena_copy(walk->arena, name, strlen(name) - strlen(".md"))))
    return false;
  for (size_t i = walk->own_start; i < walk->own_end; i++) {
    if (str_equal(path_name(walk->survey->files.items[i].path), name)) return true;
  }
  return false;
}

static void add_file(const Walk *walk, const char *folder, const char *name,
                     const struct stat *status) {
  char *path = arena_alloc(walk->arena, strlen(folder) + strlen(name) + 2, 1);
  stpcpy(stpcpy(stpcpy(path, folder), "/"), name);
  if (is_hidden(walk, path, name)) return;
  const Sighting sighting = {path, stamp_of(walk, path, status)};
  LIST_PUSH(walk->arena, walk->survey->files, sighting);
  walk->survey->fingerprint ^= sighting.stamp;
}

static void walk_folder(const Walk *walk, const char *folder, int depth) {
  DIR *listing = opendir(path_join(walk->arena, walk->layer, folder));
  if (!listing) return;
  for (const struct dirent *item; (item = readdir(listing));) {
    struct stat status;
    if (item->d_name[0] == '.' || fstatat(dirfd(listing), item->d_name, &status, 0) != 0) continue;
    if (S_ISREG(status.st_mode) && str_ends(item->d_name, walk->ending)) {
      add_file(walk, folder, item->d_name, &status);
    } else if (S_ISDIR(status.st_mode) && item->d_type != DT_LNK && depth < MAX_DEPTH) {
      walk_folder(walk, path_join(walk->arena, folder, item->d_name), depth + 1);
    }
  }
  closedir(listing);
}

static void walk_layers(Survey *survey, const char *folder, const char *ending) {
  Arena *arena = survey->arena;
  const Workspace *workspace = survey->workspace;
  const char *own = path_real(arena, path_join(arena, workspace->root, folder));
  const char *shipped = path_real(arena, path_join(arena, workspace->corpus, folder));
  const bool has_own = own && !str_equal(own, shipped);
  Walk walk = {arena, workspace->root, .ending = ending, .survey = survey};
  clock_gettime(CLOCK_REALTIME, &walk.now);

  walk.own_start = survey->files.count;
  if (has_own) walk_folder(&walk, folder, 0);
  walk.own_end = survey->files.count;
  survey->own_files += walk.own_end - walk.own_start;
  walk.layer = workspace->corpus;
  walk.hidden_by = has_own ? workspace->root : NULL;
  walk_folder(&walk, folder, 0);
}

static void *walk_all(void *survey) {
  USE_C_LOCALE;
  walk_layers(survey, "knowledge", ".md");
  walk_layers(survey, PRIMITIVES_FOLDER, ".cuh");
  return NULL;
}

Survey *survey_open(const Workspace *workspace) {
  Arena *arena = arena_open();
  Survey *survey = NEW(arena, Survey);
  *survey = (Survey){.arena = arena, .workspace = workspace};
  survey->running = pthread_create(&survey->thread, NULL, walk_all, survey) == 0;
  if (!survey->running) walk_all(survey);
  return survey;
}

const Survey *survey_wait(Survey *survey) {
  if (survey->running) pthread_join(survey->thread, NULL);
  survey->running = false;
  return survey;
}

void survey_close(Survey *survey) {
  if (survey) arena_close(survey_wait(survey)->arena);
}
