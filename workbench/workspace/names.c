#include "workspace/names.h"

#include <stdlib.h>
#include <string.h>

enum { LONGEST_NAME = 60 };

bool name_check(const char *name, Error *error) {
  if (str_is_identifier(name) && name[0] != '_' && strlen(name) <= LONGEST_NAME) return true;
  error_set(error, ERROR_BAD_INPUT, "`%.80s` cannot be a name", name);
  return HINT(error, "use up to %d letters, digits and underscores, starting with a letter",
              LONGEST_NAME);
}

Entries names_list(Arena *arena, const Workspace *workspace) {
  Entries entries = {0};
  const Strings ops = workspace_list(arena, workspace, "plans");
  EACH (op, ops) {
    if (!str_is_identifier(*op) || str_equal(*op, "suites")) continue;
    const char *folder = path_join(arena, "plans", *op);
    const Strings files = workspace_list(arena, workspace, folder);
    if (strings_contain(files, "op.json")) {
      LIST_PUSH(arena, entries, (Entry){*op, *op, path_join(arena, folder, "op.json"), true});
    }
    EACH (file, files) {
      if (!str_ends(*file, ".json") || str_equal(*file, "op.json")) continue;
      const char *name = arena_copy(arena, *file, strlen(*file) - strlen(".json"));
      LIST_PUSH(arena, entries, (Entry){name, *op, path_join(arena, folder, *file), false});
    }
  }
  return entries;
}

bool names_find(Arena *arena, const Workspace *workspace, const char *name, Entry *entry,
                Error *error) {
  if (!name_check(name, error)) return false;
  const Entries entries = names_list(arena, workspace);
  const Entry *found = NULL;
  Strings names = {0};
  EACH (candidate, entries) {
    LIST_PUSH(arena, names, candidate->name);
    if (!str_equal(candidate->name, name)) continue;
    if (found) {
      error_set(error, ERROR_BAD_INPUT, "both %s and %s are named `%s`", found->path,
                candidate->path, name);
      return HINT(error, "ops and plans share one namespace: rename one of them");
    }
    found = candidate;
  }
  if (found) {
    *entry = *found;
    return true;
  }
  error_set(error, ERROR_NOT_FOUND, "there is no op or plan named `%s`", name);
  if (str_nearest(name, names)) return error_suggest(error, name, names);
  return HINT(error, "`kwb list` shows what there is");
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
