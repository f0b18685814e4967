#include "workspace/names.h"

#include <stdlib.h>
#include <string.h>

#include "workspace/reserved.h"

enum { LONGEST_NAME = 60 };

bool name_check(const char *name, Error *error) {
  if (str_is_identifier(name) && name[0] != '_' && strlen(name) <= LONGEST_NAME) return true;
  error_set(error, ERROR_BAD_INPUT, "`%.80s` cannot be a name", name);
  return HINT(error, "use up to %d letters, digits and underscores, starting with a letter",
              LONGEST_NAME);
}

static bool is_op_folder(const char *name) {
  return str_is_identifier(name) && !str_equal(name, "suites");
}

static Entry op_entry(Arena *arena, const char *op) {
  return (Entry){op, op, str_format(arena, "plans/%s/op.json", op), true};
}

static Entry plan_entry(Arena *arena, const char *op, const char *name) {
  return (Entry){name, op, str_format(arena, "plans/%s/%s.json", op, name), false};
}

// Asks each op's folder for the one file, so that the number of plans does not matter.
static Entries find_files(Arena *arena, const Workspace *workspace, const char *name) {
  Entries found = {0};
  const Strings ops = workspace_list(arena, workspace, "plans");
  EACH (op, ops) {
    if (!is_op_folder(*op)) continue;
    const Entry own = op_entry(arena, *op);
    const Entry plan = plan_entry(arena, *op, name);
    if (str_equal(*op, name) && workspace_lists(workspace, own.path)) LIST_PUSH(arena, found, own);
    if (!str_equal(name, "op") && workspace_lists(workspace, plan.path))
      LIST_PUSH(arena, found, plan);
  }
  return found;
}

// A shipped op or plan is hidden by one of the user's with its name, and a plan also with its op.
static bool is_hidden(const Workspace *workspace, Entry entry) {
  SCRATCH(arena);
  const Workspace own = workspace_own(workspace);
  if (name_is_reserved(entry.name) || workspace_lists(&own, entry.path)) return false;
  return find_files(arena, &own, entry.name).count ||
         (!entry.is_op && is_hidden(workspace, op_entry(arena, entry.op)));
}

static Entries find_namesakes(Arena *arena, const Workspace *workspace, const char *name) {
  const Entries files = find_files(arena, workspace, name);
  Entries shown = {0};
  EACH (file, files) {
    if (!is_hidden(workspace, *file)) LIST_PUSH(arena, shown, *file);
  }
  return shown;
}

bool name_gives_way(const Workspace *workspace, const char *name, const char *op) {
  SCRATCH(arena);
  const Workspace own = workspace_own(workspace);
  const Entries found = find_namesakes(arena, workspace, name);
  if (found.count != 1 || name_is_reserved(name)) return false;
  const Entry holder = found.items[0];
  const bool has_own_plans = holder.is_op && op_plans(arena, &own, name).count;
  return !workspace_lists(&own, holder.path) && !has_own_plans && !str_equal(holder.op, op);
}

Strings op_plans(Arena *arena, const Workspace *workspace, const char *op) {
  Strings names = {0};
  if (!is_op_folder(op)) return names;
  SCRATCH(scratch);
  const Strings files = workspace_list(scratch, workspace, path_join(scratch, "plans", op));
  EACH (file, files) {
    if (!str_ends(*file, ".json") || str_equal(*file, "op.json")) continue;
    const char *name = arena_copy(arena, *file, strlen(*file) - strlen(".json"));
    if (!is_hidden(workspace, plan_entry(scratch, op, name))) LIST_PUSH(arena, names, name);
  }
  return names;
}

Entries names_list(Arena *arena, const Workspace *workspace) {
  Entries entries = {0};
  const Strings ops = workspace_list(arena, workspace, "plans");
  EACH (op, ops) {
    if (!is_op_folder(*op)) continue;
    const Entry own = op_entry(arena, *op);
    if (workspace_lists(workspace, own.path) && !is_hidden(workspace, own))
      LIST_PUSH(arena, entries, own);
    const Strings plans = op_plans(arena, workspace, *op);
    EACH (plan, plans) LIST_PUSH(arena, entries, plan_entry(arena, *op, *plan));
  }
  return entries;
}

static void report_unknown(Arena *arena, const Workspace *workspace, const char *name,
                           Error *error) {
  const Entries entries = names_list(arena, workspace);
  Strings names = {0};
  EACH (entry, entries) LIST_PUSH(arena, names, entry->name);
  error_set(error, ERROR_NOT_FOUND, "there is no op or plan named `%s`", name);
  error_hint(error, "`kwb list` shows what there is");
  if (str_nearest(name, names)) error_suggest(error, name, names);
}

bool names_find(Arena *arena, const Workspace *workspace, const char *name, Entry *entry,
                Error *error) {
  if (!name_check(name, error)) return false;
  SCRATCH(scratch);
  const Entries found = find_namesakes(scratch, workspace, name);
  if (found.count == 0) {
    report_unknown(scratch, workspace, name, error);
  } else if (found.count > 1) {
    error_set(error, ERROR_BAD_INPUT, "both %s and %s are named `%s`", found.items[0].path,
              found.items[1].path, name);
    error_hint(error, "ops and plans share one namespace: rename one of them");
  } else {
    *entry = (Entry){str_copy(arena, name), str_copy(arena, found.items->op),
                     str_copy(arena, found.items->path), found.items->is_op};
  }
  return found.count == 1;
}

bool names_find_plan(Arena *arena, const Workspace *workspace, const char *name, Entry *entry,
                     Error *error) {
  if (!names_find(arena, workspace, name, entry, error)) return false;
  if (!entry->is_op) return true;
  error_set(error, ERROR_BAD_INPUT, "`%s` is an op, not a plan", name);
  return HINT(error, "ops and plans share one namespace; `kwb show %s` lists its plans", name);
}

static const char *version_suffix(const char *name) {
  const char *suffix = strrchr(name, '_');
  if (!suffix || suffix[1] != 'v' || suffix[2] == '0') return NULL;
  const size_t digits = strspn(suffix + 2, "0123456789");
  return digits && digits < 7 && !suffix[2 + digits] ? suffix : NULL;
}

const char *name_design(Arena *arena, const char *name) {
  const char *suffix = version_suffix(name);
  return suffix ? arena_copy(arena, name, (size_t)(suffix - name)) : name;
}

int name_version(const char *name) {
  const char *suffix = version_suffix(name);
  return suffix ? (int)strtol(suffix + 2, NULL, 10) : 1;
}
