// Packing a call: which of the workspace's files and records go with it.

#include "base/clock.h"
#include "base/install.h"
#include "front/parcel/parcel.h"
#include "front/parcel/records.h"
#include "interop/suite_file.h"
#include "workspace/names.h"

static const char SUITE_NAME[] = "parcel";

// Any text among the arguments that names an op or a plan, however deep it lies.
static void find_ops(Arena *arena, Entries entries, const Json *json, Strings *ops) {
  EACH (entry, entries) {
    if (str_equal(entry->name, json_text(json))) strings_add(arena, ops, entry->op);
  }
  JSON_EACH (item, json) find_ops(arena, entries, item, ops);
}

static void add_file(Parcel *parcel, File file) {
  file_write_lines(&parcel->contents, file);
  LIST_PUSH(parcel->contents.arena, parcel->files, file);
}

// A suite from a file, in whatever format, travels as a suite of the workspace.
static bool add_suite(const Context *context, Json *args, Parcel *parcel, Strings *ops,
                      Error *error) {
  Arena *arena = context->arena;
  const Workspace *workspace = &context->lab->workspace;
  const char *name = json_get_text(args, "suite");
  const Suite *suite = suite_load(arena, workspace, name, context->permitted & EFFECT_FILES, error);
  if (!suite) return false;
  Json *json = json_object(arena);
  json_set_int(json, "format", 1);
  json_set_string(json, "name", suite->name);
  suite_note_ignored(suite, json);
  Json *rows = json_set_array(json, "rows");
  EACH (row, suite->rows) {
    strings_add(arena, ops, row->op->name);
    Json *written = json_push_object(rows);
    json_set_string(written, "op", row->op->name);
    if (row->plan) json_set_string(written, "plan", row->plan);
    json_set(written, "params", params_to_json(arena, row->op->params, &row->params));
  }
  if (strings_contain(suite_names(arena, workspace), name)) return true;
  const char *path = suite_path(arena, SUITE_NAME);
  add_file(parcel, (File){path, str_bytes(json_print(arena, json))});
  json_set_string(args, "suite", SUITE_NAME);
  return true;
}

// What is large goes only where it is used: the knowledge base, and an op's recorded tensors.
static bool is_needed(Arena *arena, const Tool *tool, Strings ops, const char *path) {
  if (str_starts(path, "knowledge/")) return str_equal(tool->name, "profile");
  if (!str_ends(path, ".safetensors")) return true;
  return strings_contain(ops, str_split(arena, path, '/').items[1]);
}

static bool add_files(const Context *context, const Tool *tool, Strings ops, Parcel *parcel,
                      Error *error) {
  const char *root = context->lab->workspace.root;
  const Strings paths = files_list_content(context->arena, root);
  EACH (path, paths) {
    File file;
    if (!is_needed(context->arena, tool, ops, *path) || files_find(parcel->files, *path).data)
      continue;
    if (!file_load(context->arena, root, *path, &file, error)) return false;
    add_file(parcel, file);
  }
  return true;
}

static bool refuse_paths(const Tool *tool, const Json *args, Error *error) {
  for (const Arg *arg = tool->args; arg->name; arg++) {
    if (arg->type != ARG_PATH || !json_get(args, arg->name)) continue;
    error_set(error, ERROR_BAD_INPUT, "`%s` names a file here, and the work is done elsewhere",
              arg->name);
    return HINT(error, "leave it out, or run the command on the machine with the GPU");
  }
  return true;
}

bool parcel_pack(const Context *context, const Tool *tool, const Json *args, Parcel *parcel,
                 Error *error) {
  Arena *arena = context->arena;
  const Workspace *workspace = &context->lab->workspace;
  *parcel = (Parcel){json_object(arena), text_open(arena), {0}};
  const Digest corpus = corpus_digest(workspace);
  json_set_int(parcel->call, "format", PARCEL_FORMAT);
  json_set_string(parcel->call, "kwb", KWB_VERSION);
  json_set_string(parcel->call, "corpus", corpus.hex);
  json_set_string(parcel->call, "tool", tool->name);
  Json *sent = json_set(parcel->call, "args", json_clone(arena, args));
  if (context->watch && context->watch->deadline > 0)
    json_set_figure(parcel->call, "seconds", context->watch->deadline - clock_seconds());

  Strings ops = {0};
  find_ops(arena, names_list(arena, workspace), args, &ops);
  return refuse_paths(tool, args, error) &&
         (!json_get_text(args, "suite") || add_suite(context, sent, parcel, &ops, error)) &&
         add_files(context, tool, ops, parcel, error) &&
         records_write_lines(context->lab->store, ops, tool->merge, &parcel->contents, error);
}

const char *parcel_text(const Parcel *parcel) {
  Arena *arena = parcel->contents.arena;
  return str_format(arena, "{\"call\":%s}\n%s", json_print(arena, parcel->call),
                    parcel->contents.data);
}
