#include "render/devlog.h"

#include <string.h>

#include "render/devlog_text.h"
#include "workspace/names.h"

enum { MAX_NOTE_BYTES = 64 << 10, MAX_SHOWN_BYTES = 4000, MOST_NEWEST = 24, MOST_CHILDREN = 48 };

// How many of the newest results are entered. Earlier updates have entered the older ones.
enum { OWN_RESULTS = 256, OTHERS_RESULTS = 12 };

// One table's way from the file, through the store, and back.
typedef struct {
  const char *plan;
  const char *made_from;  // the marker and rows that the file had; NULL until it is made
  DevlogTable table;      // with no marker if the plan does not load
} Renewal;

typedef struct {
  Arena *arena;
  const Study *study;
  const char *path;
  Plans plans;             // that the update is about
  const char *note;        // on the first plan; or NULL
  LIST(Renewal) renewals;  // those of `plans` come first
  const char *prose;       // of the first plan's section, as it was written
} Update;

const char *devlog_path(Arena *arena, const char *plan) {
  return str_format(arena, "devlogs/%s.md", name_design(arena, plan));
}

// A version whose files are gone, or broken for now, keeps the table that it has.
static bool renew(const Update *update, Renewal *renewal, const FoundTable *found, Error *error) {
  SCRATCH(scratch);
  const char *source =
      str_format(scratch, "%s\n%s", found->marker, str_join(scratch, found->rows, "\n"));
  if (!watch_continue(update->study->watch, error)) return false;
  if (str_equal(source, renewal->made_from)) return true;
  const size_t index = (size_t)(renewal - update->renewals.items);
  Error gone;
  const Plan *plan = index < update->plans.count
                         ? update->plans.items[index]
                         : plan_load(scratch, &update->study->workspace, renewal->plan, &gone);
  Study study = *update->study;
  study.arena = scratch;
  const int64_t most = index < update->plans.count ? OWN_RESULTS : OTHERS_RESULTS;
  DevlogTable made = {0};
  if (plan && !devlog_table(&study, plan, found->marker, found->rows, most, &made, error))
    return false;
  Arena *arena = update->arena;
  renewal->made_from = str_copy(arena, source);
  renewal->table = (DevlogTable){str_copy(arena, made.marker), str_copy(arena, made.text),
                                 str_copy(arena, made.next)};
  return true;
}

static void add_renewal(Update *update, const char *plan) {
  EACH (renewal, update->renewals) {
    if (str_equal(renewal->plan, plan)) return;
  }
  LIST_PUSH(update->arena, update->renewals, (Renewal){.plan = str_copy(update->arena, plan)});
}

// Reads only the version's own file, since loading hundreds of plans would take seconds.
static bool is_child(const Update *update, const char *name) {
  SCRATCH(arena);
  const char *path = str_format(arena, "plans/%s/%s.json", update->plans.items[0]->op->name, name);
  Error gone;
  const Json *json = workspace_read_json(arena, &update->study->workspace, path, &gone);
  bool found = false;
  EACH (plan, update->plans) found |= str_equal(json_get_text(json, "parent"), (*plan)->name);
  return found;
}

static int newest_first(const void *a, const void *b) {
  return name_version(*(const char *const *)b) - name_version(*(const char *const *)a);
}

static bool choose_tables(Update *update, Arena *arena, FoundTables tables, Error *error) {
  EACH (plan, update->plans) add_renewal(update, (*plan)->name);
  Strings versions = {0};
  EACH (table, tables) LIST_PUSH(arena, versions, table->plan);
  LIST_SORT(versions, newest_first);
  size_t children = 0;
  for (size_t i = 0; i < versions.count && children < MOST_CHILDREN; i++) {
    if (!watch_continue(update->study->watch, error)) return false;
    if (i >= MOST_NEWEST && !is_child(update, versions.items[i])) continue;
    children += i >= MOST_NEWEST;
    add_renewal(update, versions.items[i]);
  }
  return true;
}

static const char *opening_of(Arena *arena, const Plan *plan) {
  const char *summary = json_get_text(plan->json, "summary");
  const char *parent = json_get_text(plan->json, "parent");
  Text opening = text_open(arena);
  if (parent) text_printf(&opening, "From `%s`. ", parent);
  if (summary) text_append(&opening, summary);
  return devlog_text_confine(arena, opening.data);
}

static bool check_encoding(const char *path, Bytes log, Error *error) {
  const bool has_wide_mark = str_starts(log.data, "\xFF\xFE") || str_starts(log.data, "\xFE\xFF");
  if (!has_wide_mark && !memchr(log.data, '\0', MIN_OF(log.size, 2))) return true;
  error_set(error, ERROR_BAD_INPUT, "%s is in UTF-16 or UTF-32, so kwb cannot add to it", path);
  return HINT(error, "save the file as UTF-8; nothing was written");
}

// A table is made again only if it has changed in the file, so all calls but the first are quick.
static bool edit(void *context, Arena *arena, Bytes *content, Error *error) {
  Update *update = context;
  const char *first = update->plans.items[0]->name;
  Bytes log = *content;
  if (!log.size) log = str_bytes(str_format(arena, "# %s\n", name_design(arena, first)));
  if (!check_encoding(update->path, log, error)) return false;
  EACH (plan, update->plans)
    log = devlog_text_add_section(arena, log, (*plan)->name, opening_of(arena, *plan));
  if (update->note) log = devlog_text_add_paragraph(arena, log, first, update->note);
  const FoundTables tables = devlog_text_tables(arena, log);
  if (!update->renewals.count && !choose_tables(update, arena, tables, error)) return false;
  EACH (renewal, update->renewals) {
    FoundTable *found = devlog_text_find(tables, renewal->plan);
    if (found && !renew(update, renewal, found, error)) return false;
    if (found && renewal->table.marker) found->renewed = &renewal->table;
  }
  *content = devlog_text_renew(arena, log, tables);
  update->prose = str_copy(update->arena, devlog_text_prose(arena, log, first));
  if (content->size <= WORKSPACE_MAX_FILE_BYTES) return true;
  error_set(error, ERROR_BAD_INPUT, "%s would grow beyond %d bytes", update->path,
            WORKSPACE_MAX_FILE_BYTES);
  return HINT(error, "move its older sections to another file");
}

// The first edit is thrown away. It is there to make the tables before the lock is taken.
static bool apply(Update *update, Error *error) {
  SCRATCH(arena);
  Bytes rehearsal;
  const bool ok =
      workspace_read_bytes(arena, &update->study->workspace, update->path, &rehearsal, error) &&
      edit(update, arena, &rehearsal, error);
  const Editor editor = {edit, update, update->study->watch};
  return ok && workspace_rewrite(&update->study->workspace, update->path, editor, error);
}

// The work that the update is about is done, so its answer must not be lost.
static bool finish_update(Update *update, Json *result, Error *error) {
  if (!update->plans.count || apply(update, error)) return true;
  if (error->code == ERROR_CANCELLED) return false;
  const char *earlier = json_get_text(result, "warning");
  json_set_format(result, "warning", "%s%sthe devlog was not updated: %s; %s",
                  earlier ? earlier : "", earlier ? "; " : "", error->message, error->hint);
  return true;
}

bool devlog_update(const Study *study, Plans plans, Json *result, Error *error) {
  SCRATCH(arena);
  Strings paths = {0};
  EACH (plan, plans) strings_add(arena, &paths, devlog_path(arena, (*plan)->name));
  EACH (path, paths) {
    Update update = {arena, study, .path = *path};
    EACH (plan, plans) {
      if (str_equal(devlog_path(arena, (*plan)->name), *path))
        LIST_PUSH(arena, update.plans, *plan);
    }
    if (!finish_update(&update, result, error)) return false;
  }
  return true;
}

// Of the devlog as it is here, and none if it cannot be read.
static FoundTables tables_at(Arena *arena, const Workspace *workspace, const char *path) {
  Bytes log;
  Error unreadable;
  const bool exists = workspace_read_bytes(arena, workspace, path, &log, &unreadable) && log.data;
  return exists ? devlog_text_tables(arena, log) : (FoundTables){0};
}

bool devlog_catch_up(const Study *study, const char *path, Bytes theirs, Json *result,
                     Error *error) {
  SCRATCH(arena);
  Update update = {arena, study, .path = path};
  const FoundTables ours = tables_at(arena, &study->workspace, path);
  const FoundTables returned = devlog_text_tables(arena, theirs);
  EACH (table, returned) {
    const FoundTable *own = devlog_text_find(ours, table->plan);
    const bool is_same =
        own && str_equal(own->marker, table->marker) &&
        str_equal(str_join(arena, own->rows, "\n"), str_join(arena, table->rows, "\n"));
    if (is_same || table != devlog_text_find(returned, table->plan)) continue;
    Error gone;
    const Plan *plan = plan_load(arena, &study->workspace, table->plan, &gone);
    if (plan) LIST_PUSH(arena, update.plans, plan);
  }
  return finish_update(&update, result, error);
}

// A call that is repeated, as a client does after a timeout, adds nothing.
bool devlog_add(const Study *study, const Plan *plan, const char *text, bool refuted, Json *result,
                Error *error) {
  if (strlen(text) > MAX_NOTE_BYTES) {
    error_set(error, ERROR_BAD_INPUT, "the note is longer than %d bytes", MAX_NOTE_BYTES);
    return HINT(error, "shorten it; the store keeps the sources and the figures");
  }
  SCRATCH(arena);
  Update update = {arena, study, .path = devlog_path(arena, plan->name)};
  LIST_PUSH(arena, update.plans, plan);
  const char *prose = devlog_text_confine(arena, text);
  update.note =
      refuted ? str_format(arena, "**Refuted.**%s%s", str_is_word_char(*prose) ? " " : "\n", prose)
              : prose;
  if (!apply(&update, error)) return false;
  const DevlogTable *own = &update.renewals.items->table;
  json_set_string(result, "devlog", update.path);
  json_set_format(result, "section", "%s\n\n%s",
                  str_clip(arena, str_trim(arena, update.prose), MAX_SHOWN_BYTES),
                  str_clip(arena, own->text, MAX_SHOWN_BYTES));
  if (own->next) json_set_string(result, "next", own->next);
  return true;
}

bool devlog_covers(const Workspace *workspace, const char *plan) {
  SCRATCH(arena);
  return devlog_text_find(tables_at(arena, workspace, devlog_path(arena, plan)), plan);
}
