// kwb init: make a folder a workspace that coding agents find their way in. It overwrites nothing,
// so running it again only adds what is missing.
#include <stdlib.h>
#include <string.h>

#include "base/install.h"
#include "base/schema.h"
#include "front/command.h"

typedef struct {
  Arena *arena;
  const char *root;
  Json *created, *kept;
} Setup;

static void report(const Setup *setup, const char *path, bool created) {
  json_push(created ? setup->created : setup->kept, json_string(setup->arena, path));
}

static bool add_file(const Setup *setup, const char *path, Bytes content, Error *error) {
  const char *full = path_join(setup->arena, setup->root, path);
  const bool missing = !file_exists(full);
  report(setup, path, missing);
  return !missing || file_write(full, content.data, content.size, error);
}

static bool add_folders(const Setup *setup, Error *error) {
  static const char *const FOLDERS[] = {"plans/", "kernels/", "knowledge/", "devlogs/"};
  // The file itself is kept in git, so that a clone is a workspace too.
  static const char IGNORED[] = "*\n!.gitignore\n";
  for (size_t i = 0; i < COUNT_OF(FOLDERS); i++) {
    const char *full = path_join(setup->arena, setup->root, FOLDERS[i]);
    report(setup, FOLDERS[i], !folder_exists(full));
    if (!folder_make(full, error)) return false;
  }
  return add_file(setup, ".kwb/.gitignore", (Bytes){IGNORED, strlen(IGNORED)}, error);
}

static bool copy_folder(const Setup *setup, const char *from, const char *to, Error *error) {
  const Strings names = folder_list(setup->arena, from);
  EACH (name, names) {
    const char *source = path_join(setup->arena, from, *name);
    const char *copy = path_join(setup->arena, to, *name);
    Bytes content;
    const bool ok = folder_exists(source) ? copy_folder(setup, source, copy, error)
                                          : file_read(setup->arena, source,
                                                      WORKSPACE_MAX_FILE_BYTES, &content, error) &&
                                                add_file(setup, copy, content, error);
    if (!ok) return false;
  }
  return true;
}

// Clients start a server with almost no environment, so what finds CUDA is written down.
static Json *server_entry(const Setup *setup) {
  static const char *const VARIABLES[] = {"KWB_CUDA", "CUDA_HOME", "CUDA_PATH",
                                          "CUDA_VISIBLE_DEVICES", "LD_LIBRARY_PATH"};
  Arena *arena = setup->arena;
  const char *const args[] = {"mcp", "--workspace", setup->root, NULL};
  Json *entry = json_object(arena);
  json_set_string(entry, "command", install_path(arena, "bin/kwb"));
  json_set(entry, "args", json_strings(arena, strings_of(args)));
  Json *environment = json_object(arena);
  for (size_t i = 0; i < COUNT_OF(VARIABLES); i++) {
    if (getenv(VARIABLES[i])) json_set_string(environment, VARIABLES[i], getenv(VARIABLES[i]));
  }
  if (json_count(environment)) json_set(entry, "env", environment);
  return entry;
}

static bool add_mcp_configuration(const Setup *setup, Error *error) {
  static const char NAME[] = ".mcp.json";
  Arena *arena = setup->arena;
  const char *path = path_join(arena, setup->root, NAME);
  Json *configuration = file_exists(path) ? json_load(arena, path, error) : json_object(arena);
  if (!configuration || !schema_expect(configuration, IS_OBJECT, error)) return false;
  Json *servers = json_get(configuration, "mcpServers");
  if (!servers) servers = json_set_object(configuration, "mcpServers");
  if (!schema_expect(servers, IS_OBJECT, error)) return false;
  report(setup, NAME, !json_get(servers, "kwb"));
  if (json_get(servers, "kwb")) return true;
  json_set(servers, "kwb", server_entry(setup));
  const char *text = str_format(arena, "%s\n", json_pretty(arena, configuration));
  return file_write(path, text, strlen(text), error);
}

static bool set_up(Arena *arena, const char *folder, Json *result, Error *error) {
  if (!folder_make(folder, error)) return false;
  const char *root = path_real(arena, folder);
  if (!root) return FAIL_ERRNO(error, "open", folder);
  json_set_string(result, "workspace", root);
  const Setup setup = {arena, root, json_set_array(result, "created"),
                       json_set_array(result, "kept")};
  return add_mcp_configuration(&setup, error) && add_folders(&setup, error) &&
         copy_folder(&setup, install_path(arena, "share/kwb/skills"), ".agents/skills", error);
}

static void view(Screen *screen, const Json *result) {
  JSON_EACH (path, json_get(result, "created"))
    screen_status(screen, TONE_GOOD, "Created", "%s", json_text(path));
  JSON_EACH (path, json_get(result, "kept"))
    screen_status(screen, TONE_FAINT, "Kept", "%s", json_text(path));
  screen_status(screen, TONE_GOOD, "Ready", "%s", json_get_text(result, "workspace"));
  screen_status(screen, TONE_NOTE, "Next", "start a coding agent there, or try `kwb list`");
}

static int run(const Invocation *invocation, const Json *args) {
  Arena *arena = invocation->arena;
  const char *const choices[] = {json_get_text(args, "folder"), invocation->workspace,
                                 getenv("KWB_WORKSPACE"), "."};
  const char *const *folder = choices;
  while (!*folder || !**folder) folder++;
  Error error = {0};
  Json *result = json_object(arena);
  if (!set_up(arena, *folder, result, &error)) return command_fail(invocation, &error);
  return command_answer(invocation, result, view);
}

static const Arg ARGS[] = {
    {"folder", ARG_STRING, ARG_POSITIONAL, "Default: --workspace, else this one", NULL},
    {0},
};

const Command INIT_COMMAND = {
    {.name = "init",
     .summary = "Make a workspace, with the skills and an MCP configuration",
     .args = ARGS},
    run,
};
