#include "versions/saving.h"

#include <string.h>

#include "store/plans.h"
#include "store/records.h"
#include "workspace/names.h"

static const char *note_key(Arena *arena, const char *name) {
  return str_format(arena, "provisional %s", name);
}

static const char *hash_of_file(Arena *arena, const Workspace *workspace, const char *path) {
  Error unreadable;
  const char *text = workspace_read(arena, workspace, path, &unreadable);
  if (!text) return NULL;
  const Digest digest = hash_of(text, strlen(text));
  return str_copy(arena, digest.hex);
}

Workspace versions_preview(const Workspace *workspace, Drafts files) {
  Workspace preview = *workspace;
  preview.drafts.items = files.items;
  preview.drafts.count = preview.drafts.capacity = files.count;
  return preview;
}

bool versions_mark_provisional(const Workspace *workspace, Store *store, const char *name,
                               Drafts files, Error *error) {
  SCRATCH(arena);
  const Workspace saved = versions_preview(workspace, files);
  Json *hashes = json_object(arena);
  EACH (file, files) json_set_string(hashes, file->path, hash_of_file(arena, &saved, file->path));
  return notes_set(store, note_key(arena, name), hashes, error);
}

bool versions_provisional_paths(const Workspace *workspace, Store *store, Arena *arena,
                                const char *name, Strings *paths, Error *error) {
  Json *hashes = NULL;
  bool passed = false;
  *paths = (Strings){0};
  if (!notes_get(store, arena, note_key(arena, name), &hashes, error)) return false;
  if (hashes && !plans_have_pass(store, name, &passed, error)) return false;
  JSON_EACH (hash, hashes) {
    if (passed || !str_equal(json_text(hash), hash_of_file(arena, workspace, json_key(hash))))
      return true;
  }
  JSON_EACH (hash, hashes) LIST_PUSH(arena, *paths, json_key(hash));
  return true;
}

const char *versions_next_name(const Workspace *workspace, Store *store, Arena *arena,
                               const char *name, Error *error) {
  StoredPlans stored;
  if (!plans_list(store, arena, NULL, &stored, error)) return NULL;
  const Entries entries = names_list(arena, workspace);
  Strings known = {0};
  EACH (plan, stored) LIST_PUSH(arena, known, plan->name);
  EACH (entry, entries) LIST_PUSH(arena, known, entry->name);

  const char *design = name_design(arena, name);
  int newest = 1;
  EACH (other, known) {
    if (str_equal(name_design(arena, *other), design))
      newest = MAX_OF(newest, name_version(*other));
  }
  const char *next = str_format(arena, "%s_v%d", design, newest + 1);
  return name_check(next, error) ? next : NULL;
}

bool versions_check_free(const Workspace *workspace, Arena *arena, Drafts files,
                         Strings overwritable, Error *error) {
  const Workspace saved = versions_preview(workspace, files);
  EACH (file, files) {
    if (!workspace_has(workspace, file->path) || strings_contain(overwritable, file->path) ||
        str_equal(hash_of_file(arena, workspace, file->path),
                  hash_of_file(arena, &saved, file->path))) {
      continue;
    }
    error_set(error, ERROR_BAD_INPUT, "%s exists already, and would be lost", file->path);
    return HINT(error, "choose another name");
  }
  return true;
}

bool versions_check_op_free(const Workspace *workspace, Store *store, Arena *arena,
                            const char *name, Drafts files, Error *error) {
  const Workspace own = workspace_own(workspace);
  const Workspace *kept = name_gives_way(workspace, name, NULL) ? &own : workspace;
  Strings provisional;
  return versions_provisional_paths(workspace, store, arena, name, &provisional, error) &&
         versions_check_free(kept, arena, files, provisional, error);
}

bool versions_save(const Workspace *workspace, Drafts files, Error *error) {
  EACH (file, files) {
    if (!workspace_can_write(workspace, file->path, error)) return false;
  }
  EACH (file, files) {
    if (!workspace_write(workspace, file->path, file->text, error)) return false;
  }
  return true;
}

Json *versions_paths(Arena *arena, Drafts files) {
  Json *paths = json_array(arena);
  EACH (file, files) json_push(paths, json_string(arena, file->path));
  return paths;
}
