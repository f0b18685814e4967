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

static void add_plan_files(Arena *arena, const Workspace *workspace, const char *op,
                           Entries *files) {
  const Strings listed = workspace_list(arena, workspace, path_join(arena, "plans", op));
  const Strings names = strings_stems(arena, listed, ".json");
  EACH (name, names) {
    if (!str_equal(*name, "op")) LIST_PUSH(arena, *files, plan_entry(arena, op, *name));
  }
}

static Entries list_files(Arena *arena, const Workspace *workspace) {
  Entries files = {0};
  const Strings ops = workspace_list(arena, workspace, "plans");
  EACH (op, ops) {
    if (!is_op_folder(*op)) continue;
    const Entry own = op_entry(arena, *op);
    if (workspace_lists(workspace, own.path)) LIST_PUSH(arena, files, own);
    add_plan_files(arena, workspace, *op, &files);
  }
  return files;
}

static bool may_be_hidden(const Workspace *own, Entry entry) {
  return !name_is_reserved(entry.name) && !workspace_lists(own, entry.path);
}

// A shipped op or plan is hidden by one of the user's with its name, and a plan also with its op.
static bool is_hidden(Arena *arena, const Workspace *own, Entries own_files, Entry entry) {
  if (!may_be_hidden(own, entry)) return false;
  EACH (file, own_files) {
    if (str_equal(file->name, entry.name)) return true;
  }
  return !entry.is_op && is_hidden(arena, own, own_files, op_entry(arena, entry.op));
}

// The user's files are listed once, and only if that can matter.
static Entries drop_hidden(Arena *arena, const Workspace *workspace, Entries files) {
  const Workspace own = workspace_own(workspace);
  bool any = false;
  EACH (file, files) any = any || may_be_hidden(&own, *file);
  if (!any) return files;
  SCRATCH(scratch);
  const Entries own_files = list_files(scratch, &own);
  Entries shown = {0};
  EACH (file, files) {
    if (!is_hidden(scratch, &own, own_files, *file)) LIST_PUSH(arena, shown, *file);
  }
  return shown;
}

static Entries find_namesakes(Arena *arena, const Workspace *workspace, const char *name) {
  return drop_hidden(arena, workspace, find_files(arena, workspace, name));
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
  Entries files = {0};
  add_plan_files(scratch, workspace, op, &files);
  const Entries shown = drop_hidden(scratch, workspace, files);
  EACH (plan, shown) LIST_PUSH(arena, names, str_copy(arena, plan->name));
  return names;
}

Entries names_list(Arena *arena, const Workspace *workspace) {
  return drop_hidden(arena, workspace, list_files(arena, workspace));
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
