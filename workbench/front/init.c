// kwb init: make a folder a workspace that coding agents find their way in. It overwrites nothing,
// so running it again only adds what is missing.
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/install.h"
#include "front/agent_settings.h"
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
  struct stat status;
  const bool missing = lstat(full, &status) != 0;
  if (missing && !file_write(full, content.data, content.size, error)) return false;
  report(setup, path, missing);
  return true;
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

// Where a coding agent looks in a project for MCP servers and for skills.
typedef struct {
  const char *settings;
  bool (*edit)(void *context, Arena *arena, Bytes *content, Error *error);
  const char *skills;  // NULL if it reads those of another
} CodingAgent;

static const CodingAgent CODING_AGENTS[] = {
    {".mcp.json", agent_settings_edit_json, ".claude/skills"},           // Claude Code
    {".codex/config.toml", agent_settings_edit_toml, ".agents/skills"},  // Codex
    {".cursor/mcp.json", agent_settings_edit_json, NULL},                // Cursor
};

static bool add_server(const Setup *setup, const CodingAgent *agent, Error *error) {
  Arena *arena = setup->arena;
  ServerEdit edit = {path_join(arena, setup->root, agent->settings), server_entry(setup), false};
  if (!folder_make(path_folder(arena, edit.path), error)) return false;
  const char *real = path_resolve(arena, edit.path);
  if (!real) return FAIL_ERRNO(error, "read", edit.path);
  if (!file_rewrite(real, JSON_MAX_BYTES, (Editor){agent->edit, &edit, NULL}, error)) return false;
  report(setup, agent->settings, edit.was_added);
  return true;
}

static const char *trouble_with(Arena *arena, const char *path, const Error *error) {
  return str_format(arena, "%s was not set up: %s; %s", path, error->message, error->hint);
}

// The user may not use a given agent at all, so trouble with its files is only a warning. The first
// file is an exception, because most clients read it.
static bool add_agents(const Setup *setup, Json *result, Error *error) {
  Arena *arena = setup->arena;
  Strings warnings = {0};
  for (size_t i = 0; i < COUNT_OF(CODING_AGENTS); i++) {
    const CodingAgent *agent = &CODING_AGENTS[i];
    if (!add_server(setup, agent, error)) {
      if (i == 0) return false;
      LIST_PUSH(arena, warnings, trouble_with(arena, agent->settings, error));
    }
    if (agent->skills &&
        !copy_folder(setup, install_path(arena, "share/kwb/skills"), agent->skills, error))
      LIST_PUSH(arena, warnings, trouble_with(arena, agent->skills, error));
  }
  if (warnings.count) json_set_string(result, "warning", str_join(arena, warnings, "\n"));
  return true;
}

static bool set_up(Arena *arena, const char *folder, Json *result, Error *error) {
  if (!folder_make(folder, error)) return false;
  const char *root = path_real(arena, folder);
  if (!root) return FAIL_ERRNO(error, "open", folder);
  json_set_string(result, "workspace", root);
  const Setup setup = {arena, root, json_set_array(result, "created"),
                       json_set_array(result, "kept")};
  return add_agents(&setup, result, error) && add_folders(&setup, error);
}

static void view(Screen *screen, const Json *result) {
  screen_texts(screen, TONE_GOOD, "Created", json_get(result, "created"));
  screen_texts(screen, TONE_FAINT, "Kept", json_get(result, "kept"));
  screen_texts(screen, TONE_WARNING, "Warning", json_get(result, "warning"));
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
     .summary = "Make a workspace, and set up Claude Code, Codex and Cursor in it",
     .args = ARGS},
    run,
};
