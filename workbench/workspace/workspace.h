// A workspace: a folder of plans, kernels, knowledge and devlogs that overlays the shipped corpus.
// Paths here are relative, such as "plans/gemm/op.json", and none can lead outside.
#pragma once

#include "base/json.h"
#include "base/rewrite.h"

enum { WORKSPACE_MAX_FILE_BYTES = 4 << 20 };

typedef struct {
  const char *path;
  const char *text;
} Draft;

typedef struct {
  const char *root;
  const char *corpus;
  LIST(Draft) drafts;  // unsaved files that hide all others, so a change is tried before it is made
  bool refuses_python;  // plans and references whose source is Python do not load
  bool trusts_links;    // the caller may touch any file, so a devlog may be a link to one outside
} Workspace;

// `chosen`, else KWB_WORKSPACE, else the nearest folder upwards with .kwb/, else the current one.
// Creates nothing.
bool workspace_open(Arena *arena, const char *chosen, Workspace *workspace, Error *error);

// A view of the workspace's own layer and the drafts, without the corpus.
Workspace workspace_own(const Workspace *workspace);

// The real path of the file on disk, the workspace's before the corpus's. NULL if there is none.
const char *workspace_locate(Arena *arena, const Workspace *workspace, const char *path);

bool workspace_has(const Workspace *workspace, const char *path);

// Whether `workspace_list` would name it. It may be a link that cannot be followed.
bool workspace_lists(const Workspace *workspace, const char *path);

// The text, without a BOM and with plain line ends. NULL on failure.
const char *workspace_read(Arena *arena, const Workspace *workspace, const char *path,
                           Error *error);

// The same, parsed.
Json *workspace_read_json(Arena *arena, const Workspace *workspace, const char *path, Error *error);

// The sorted names in a folder of both layers and the drafts.
Strings workspace_list(Arena *arena, const Workspace *workspace, const char *folder);

// Appends the paths of all files below a content folder of one layer: `root` or `corpus`.
void layer_files(Arena *arena, const char *layer, const char *folder, Strings *paths);

// Replaces a file of the workspace's own layer in one step. Its mode stays. A link is written
// through, or refused if it leaves its content folder.
bool workspace_write(const Workspace *workspace, const char *path, const char *text, Error *error);
bool workspace_write_bytes(const Workspace *workspace, const char *path, Bytes bytes, Error *error);
bool workspace_can_write(const Workspace *workspace, const char *path, Error *error);

// Edits a file under the lock, starting from the corpus's if the workspace has none.
bool workspace_rewrite(const Workspace *workspace, const char *path, Editor editor, Error *error);

// The bytes that such an edit would start from. The data is NULL if there is no file.
bool workspace_read_bytes(Arena *arena, const Workspace *workspace, const char *path, Bytes *bytes,
                          Error *error);

// Removes a file of the workspace's own layer, if it is there.
bool workspace_remove(const Workspace *workspace, const char *path, Error *error);

// A path under .kwb/, where the store and the cache live. List a new name in state.c.
const char *workspace_state(Arena *arena, const Workspace *workspace, const char *name);

// Keeps other writers out during a read-modify-write. Returns a descriptor to close, or -1.
int workspace_lock(const Workspace *workspace, const Watch *watch, Error *error);
