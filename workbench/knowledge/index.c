#include "knowledge/index.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "knowledge/article.h"
#include "knowledge/primitives.h"
#include "knowledge/search.h"
#include "knowledge/survey.h"
#include "store/articles.h"

enum { MOST_FILES_IN_MEMORY = 200, LONGEST_SUMMARY = 400 };

// A change to the tables takes a new name, so that two versions of kwb can share a workspace.
static const char INDEX_FILE[] = "cache/knowledge-3.db";
static const char IN_MEMORY[] = ":memory:";

// A search if it has a query, and else a listing.
typedef struct {
  const char *query;
  int64_t limit;
  const char *id;
  bool with_trigger;
} Inquiry;

typedef struct {
  Arena *arena;
  const Workspace *workspace;
  Store *store;
} Index;

// A header is known by its file's name, and opens with a comment that says what it is for.
static Article describe_header(Arena *arena, const char *path, const char *text) {
  const char *words = text + strspn(text, "/ ");
  return (Article){.id = path_name(path),
                   .category = "primitives",
                   .title = arena_copy(arena, words, strcspn(words, ".:\n")),
                   .tags = primitives_declared(arena, text),
                   .body = text};
}

static bool add_file(const Index *index, const Sighting *file, Error *error) {
  SCRATCH(arena);
  Error fault = {0};
  const char *text = workspace_read(arena, index->workspace, file->path, &fault);
  Article article;
  if (str_ends(file->path, ".md")) {
    // Faulty front matter has still words to find the entry by.
    if (!article_parse(arena, file->path, text ? text : "", &article, &fault)) article.body = text;
  } else {
    article = describe_header(arena, file->path, text ? text : "");
  }
  const IndexedArticle indexed = {
      .stamp = file->stamp,
      .path = file->path,
      .id = article.id,
      .category = article.category,
      .title = str_clip(arena, article.title, LONGEST_SUMMARY),
      .summary = article.summary ? str_clip(arena, article.summary, LONGEST_SUMMARY) : NULL,
      .trigger = article.trigger,
      .unless = article.unless,
      .weight = article.weight,
      .evidence = str_join(arena, article.evidence, " "),
      .problem = fault.code ? str_format(arena, "%s; %s", fault.message, fault.hint) : NULL,
      .tags = str_format(arena, "%s %s", article.id, str_join(arena, article.tags, " ")),
      .body = article.body,
  };
  return articles_add(index->store, &indexed, error);
}

static int by_stamp(const void *a, const void *b) {
  return ORDER_OF(((const Sighting *)a)->stamp, ((const Sighting *)b)->stamp);
}

// A stamp covers the file's path, so stamps alone tell what has gone and what is new.
static bool apply_changes(const Index *index, Survey *survey, Error *error) {
  const Json *indexed = articles_stamps(index->store, index->arena, error);
  if (!indexed) return false;
  Sighting *files = survey->files.items;
  const size_t count = survey->files.count;
  LIST_SORT(survey->files, by_stamp);
  bool *unchanged = NEW_ARRAY(index->arena, bool, count);
  JSON_EACH (known, indexed) {
    const Sighting key = {NULL, json_get_int(known, "stamp", 0)};
    const Sighting *same = count ? bsearch(&key, files, count, sizeof key, by_stamp) : NULL;
    if (same) unchanged[same - files] = true;
    if (!same && !articles_remove(index->store, key.stamp, error)) return false;
  }
  for (size_t i = 0; i < count; i++) {
    if (!unchanged[i] && !add_file(index, &files[i], error)) return false;
  }
  return articles_set_fingerprint(index->store, survey->fingerprint, error);
}

// NULL on failure.
static Json *answer(const Index *index, const Inquiry *inquiry, Error *error) {
  Arena *arena = index->arena;
  Json *result = json_object(arena);
  if (inquiry->query) {
    if (!search_articles(index->store, inquiry->query, inquiry->limit, result, error)) return NULL;
  } else {
    const Json *entries =
        articles_find(index->store, arena, inquiry->id, inquiry->with_trigger, error);
    if (!entries) return NULL;
    json_set(result, "entries", entries);
  }
  JSON_EACH (entry, json_get(result, "entries")) {
    const Strings plans = article_split_list(arena, json_get_text(entry, "evidence"));
    json_set(entry, "evidence", json_strings(arena, plans));
  }
  return result;
}

// With thousands of files the survey takes as long as the answer, and seldom finds a change. So the
// two run side by side, and the question is asked again if need be.
static Json *ask_at(Arena *arena, const char *path, Survey *survey, const Inquiry *inquiry,
                    Error *error) {
  const Index index = {arena, survey->workspace, articles_open(path)};
  int64_t indexed = 0;
  const bool is_filled = articles_fingerprint(index.store, &indexed, error) && indexed;
  Json *result = is_filled ? answer(&index, inquiry, error) : NULL;
  survey_wait(survey);
  if (!result || indexed != survey->fingerprint) {
    clock_sleep(survey->unsettled_s);
    const bool renewed = store_begin(index.store, error) &&
                         store_end(index.store, apply_changes(&index, survey, error), error);
    result = renewed ? answer(&index, inquiry, error) : NULL;
  }
  store_close(index.store);
  return result;
}

// Merely looking makes no workspace, and one may be read-only: then the index lives in memory.
static Json *ask(Arena *arena, const Workspace *workspace, Inquiry inquiry, Error *error) {
  Survey *survey = survey_open(workspace);
  const char *path = workspace_state(arena, workspace, INDEX_FILE);
  const bool on_disk = folder_exists(workspace_state(arena, workspace, "")) ||
                       survey_wait(survey)->own_files > MOST_FILES_IN_MEMORY;
  Error damage;
  Json *result = on_disk ? ask_at(arena, path, survey, &inquiry, &damage) : NULL;
  if (on_disk && !result) unlink(path);
  if (!result) result = ask_at(arena, IN_MEMORY, survey, &inquiry, error);
  survey_close(survey);
  return result;
}

bool index_search(const Workspace *workspace, const char *query, int64_t limit, Json *result,
                  Error *error) {
  const Json *found = ask(json_arena(result), workspace, (Inquiry){query, .limit = limit}, error);
  json_merge(result, found);
  return found;
}

Json *index_list(Arena *arena, const Workspace *workspace, Error *error) {
  return json_get(ask(arena, workspace, (Inquiry){0}, error), "entries");
}

Json *index_find(Arena *arena, const Workspace *workspace, const char *id, Error *error) {
  return json_get(ask(arena, workspace, (Inquiry){.id = id}, error), "entries");
}

Json *index_triggered(Arena *arena, const Workspace *workspace, Error *error) {
  return json_get(ask(arena, workspace, (Inquiry){.with_trigger = true}, error), "entries");
}
