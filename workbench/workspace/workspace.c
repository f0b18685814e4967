#include "workspace/workspace.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/install.h"
#include "workspace/state.h"

enum { MAX_FOLDER_DEPTH = 12 };

static const char *find_upwards(Arena *arena, const char *start) {
  for (const char *folder = start;; folder = path_folder(arena, folder)) {
    if (folder_exists(path_join(arena, folder, ".kwb"))) return folder;
    if (str_equal(folder, "/")) return start;
  }
}

bool workspace_open(Arena *arena, const char *chosen, Workspace *workspace, Error *error) {
  if (!chosen) chosen = getenv("KWB_WORKSPACE");
  if (chosen && !*chosen) chosen = NULL;
  const char *root = path_real(arena, chosen ? chosen : ".");
  if (!root || !folder_exists(root)) {
    error_set(error, ERROR_NOT_FOUND, "the workspace %s is not a folder", chosen ? chosen : ".");
    return HINT(error, "make the folder, or name another with --workspace");
  }
  *workspace = (Workspace){
      .root = chosen ? root : find_upwards(arena, root),
      .corpus = install_path(arena, "share/kwb"),
  };
  return true;
}

Workspace workspace_own(const Workspace *workspace) {
  Workspace own = *workspace;
  own.corpus = own.root;
  return own;
}

// A content folder such as kernels/ may be a link; nothing below it may lead out of it.
static bool is_in_content(Arena *arena, const char *layer, const char *path, const char *real) {
  const char *top = arena_copy(arena, path, strcspn(path, "/"));
  const char *content = path_resolve(arena, path_join(arena, layer, top));
  return content && path_is_within(real, content);
}

static const char *locate_in(Arena *arena, const char *layer, const char *path) {
  const char *real = path_real(arena, path_join(arena, layer, path));
  return real && file_exists(real) && is_in_content(arena, layer, path, real) ? real : NULL;
}

const char *workspace_locate(Arena *arena, const Workspace *workspace, const char *path) {
  path = path_normalize(arena, path);
  if (!path) return NULL;
  const char *own = locate_in(arena, workspace->root, path);
  return own ? own : locate_in(arena, workspace->corpus, path);
}

static const char *find_draft(const Workspace *workspace, const char *path) {
  const char *text = NULL;
  EACH (draft, workspace->drafts) {
    if (str_equal(draft->path, path)) text = draft->text;
  }
  return text;
}

bool workspace_has(const Workspace *workspace, const char *path) {
  SCRATCH(arena);
  return find_draft(workspace, path) || workspace_locate(arena, workspace, path);
}

static bool has_two_layers(const Workspace *workspace) {
  return !str_equal(workspace->root, workspace->corpus);
}

bool workspace_lists(const Workspace *workspace, const char *path) {
  SCRATCH(arena);
  struct stat status;
  return find_draft(workspace, path) ||
         lstat(path_join(arena, workspace->root, path), &status) == 0 ||
         (has_two_layers(workspace) &&
          lstat(path_join(arena, workspace->corpus, path), &status) == 0);
}

const char *workspace_read(Arena *arena, const Workspace *workspace, const char *path,
                           Error *error) {
  const char *draft = find_draft(workspace, path);
  if (draft) return str_from_file(arena, str_bytes(draft));
  const char *real = workspace_locate(arena, workspace, path);
  if (!real) {
    error_set(error, ERROR_NOT_FOUND, "there is no file %s in the workspace or the corpus", path);
    return HINT_NULL(error, "create it under %s; a link that leads outside is not followed",
                     workspace->root);
  }
  Bytes bytes;
  if (!file_read(arena, real, WORKSPACE_MAX_FILE_BYTES, &bytes, error)) return NULL;
  if (strlen(bytes.data) == bytes.size) return str_from_file(arena, bytes);
  error_set(error, ERROR_BAD_INPUT, "%s holds a zero byte, so it is not UTF-8 text", path);
  return HINT_NULL(error, "save the file as UTF-8");
}

Json *workspace_read_json(Arena *arena, const Workspace *workspace, const char *path,
                          Error *error) {
  const char *text = workspace_read(arena, workspace, path, error);
  return text ? json_parse(arena, text, strlen(text), path, error) : NULL;
}

Strings workspace_list(Arena *arena, const Workspace *workspace, const char *folder) {
  Strings names = folder_list(arena, path_join(arena, workspace->root, folder));
  if (has_two_layers(workspace)) {
    const Strings shipped = folder_list(arena, path_join(arena, workspace->corpus, folder));
    EACH (name, shipped) LIST_PUSH(arena, names, *name);
  }
  EACH (draft, workspace->drafts) {
    if (!str_starts(draft->path, folder) || draft->path[strlen(folder)] != '/') continue;
    const char *below = draft->path + strlen(folder) + 1;
    LIST_PUSH(arena, names, arena_copy(arena, below, strcspn(below, "/")));
  }
  return strings_distinct(arena, names);
}

static void list_below(Arena *arena, const char *layer, const char *top, const char *folder,
                       int depth, Strings *paths) {
  const Strings names = folder_list(arena, path_join(arena, layer, folder));
  EACH (name, names) {
    const char *path = path_join(arena, folder, *name);
    const char *real = path_real(arena, path_join(arena, layer, path));
    if (!real || !path_is_within(real, top)) continue;
    if (file_exists(real)) LIST_PUSH(arena, *paths, path);
    if (folder_exists(real) && depth < MAX_FOLDER_DEPTH)
      list_below(arena, layer, top, path, depth + 1, paths);
  }
}

void layer_files(Arena *arena, const char *layer, const char *folder, Strings *paths) {
  const char *top = path_real(arena, path_join(arena, layer, folder));
  if (top) list_below(arena, layer, top, folder, 0, paths);
}

static bool refuse_outside(const char *path, Error *error) {
  error_set(error, ERROR_DENIED, "%s leads outside its folder of the workspace", path);
  return HINT(error, "use a plain relative path, and put the file itself in place of any link");
}

// A link that came with a cloned folder must not make kwb add to a script or a key, so only one
// from Markdown to Markdown may leave its content folder.
static bool may_follow(const Workspace *workspace, const char *path, const char *real) {
  return str_ends(path, ".md") && str_ends(real, ".md") &&
         (workspace->trusts_links || path_is_within(real, workspace->root));
}

// The real path that a write goes to. Only a caller that keeps what the file holds may be led out
// of the content folder, since other readers do not see what lies there.
static const char *destination(Arena *arena, const Workspace *workspace, const char *path,
                               bool keeps_content, Error *error) {
  const char *clean = path_normalize(arena, path);
  if (!clean || !*clean) {
    refuse_outside(path, error);
    return NULL;
  }
  const char *real = path_resolve(arena, path_join(arena, workspace->root, clean));
  if (!real) {
    error_from_errno(error, "write", path);
    return NULL;
  }
  const bool is_inside = is_in_content(arena, workspace->root, clean, real);
  if (!is_inside && !(keeps_content && may_follow(workspace, path, real))) {
    refuse_outside(path, error);
    if (keeps_content && str_ends(path, ".md"))
      error_hint(error,
                 "such a link must end at a .md file, and MCP and HTTP callers may not follow it");
    return NULL;
  }
  struct stat status;
  if (stat(real, &status) == 0 && !S_ISREG(status.st_mode)) {
    error_set(error, ERROR_BAD_INPUT, "%s is not a regular file", path);
    return HINT_NULL(error, "move it out of the way");
  }
  return is_inside || state_guard(workspace, real, error) ? real : NULL;
}

bool workspace_can_write(const Workspace *workspace, const char *path, Error *error) {
  SCRATCH(arena);
  return destination(arena, workspace, path, false, error);
}

bool workspace_write(const Workspace *workspace, const char *path, const char *text, Error *error) {
  return workspace_write_bytes(workspace, path, str_bytes(text), error);
}

bool workspace_write_bytes(const Workspace *workspace, const char *path, Bytes bytes,
                           Error *error) {
  SCRATCH(arena);
  const char *real = destination(arena, workspace, path, false, error);
  return real && file_write(real, bytes.data, bytes.size, error);
}

// Of a link, only the link goes.
bool workspace_remove(const Workspace *workspace, const char *path, Error *error) {
  SCRATCH(arena);
  const char *clean = path_normalize(arena, path);
  const char *own = path_join(arena, workspace->root, clean ? clean : "");
  const char *folder = path_resolve(arena, path_folder(arena, own));
  return clean && folder && is_in_content(arena, workspace->root, clean, folder)
             ? unlink(own) == 0 || errno == ENOENT || FAIL_ERRNO(error, "remove", own)
             : refuse_outside(path, error);
}

static bool read_shipped(Arena *arena, const Workspace *workspace, const char *path, Bytes *bytes,
                         Error *error) {
  const char *shipped = locate_in(arena, workspace->corpus, path);
  return !shipped || file_read(arena, shipped, WORKSPACE_MAX_FILE_BYTES, bytes, error);
}

bool workspace_read_bytes(Arena *arena, const Workspace *workspace, const char *path, Bytes *bytes,
                          Error *error) {
  const char *real = destination(arena, workspace, path, true, error);
  return real && file_read_if_any(arena, real, WORKSPACE_MAX_FILE_BYTES, bytes, error) &&
         (bytes->data || read_shipped(arena, workspace, path, bytes, error));
}

typedef struct {
  const Workspace *workspace;
  const char *path;
  Editor editor;
} Overlay;

static bool edit_overlay(void *context, Arena *arena, Bytes *content, Error *error) {
  const Overlay *overlay = context;
  return (content->data ||
          read_shipped(arena, overlay->workspace, overlay->path, content, error)) &&
         overlay->editor.edit(overlay->editor.context, arena, content, error);
}

bool workspace_rewrite(const Workspace *workspace, const char *path, Editor editor, Error *error) {
  AUTO_CLOSE const int lock = workspace_lock(workspace, editor.watch, error);
  if (lock < 0) return false;
  SCRATCH(arena);
  const char *real = destination(arena, workspace, path, true, error);
  Overlay overlay = {workspace, path, editor};
  return real && file_rewrite(real, WORKSPACE_MAX_FILE_BYTES,
                              (Editor){edit_overlay, &overlay, editor.watch}, error);
}

const char *workspace_state(Arena *arena, const Workspace *workspace, const char *name) {
  return path_join(arena, path_join(arena, workspace->root, ".kwb"), name);
}

int workspace_lock(const Workspace *workspace, const Watch *watch, Error *error) {
  SCRATCH(arena);
  return file_lock_watched(workspace_state(arena, workspace, "lock"), watch, error);
}
