// Reading FlashInfer Trace's definitions and workloads.
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "base/schema.h"
#include "interop/flashinfer.h"
#include "runtime/signature.h"

enum { RULES_FORMAT = 1, MAX_FOLDER_DEPTH = 8, MAX_WORKLOAD_BYTES = 256 << 20 };
static const char RULES_PATH[] = "plans/flashinfer.json";

typedef struct {
  Arena *arena;
  const Workspace *workspace;
  const char *pattern;
  Json *rules;
  TraceDefinitions definitions;
  Json *skipped;
} Reader;

static bool add_rules(Reader *reader, const char *layer, Error *error) {
  static const Key FILE_KEYS[] = {{"format", IS_NUMBER | IS_STRING | IS_REQUIRED},
                                  {"summary", IS_STRING},
                                  {"rules", IS_ARRAY | IS_REQUIRED},
                                  {0}};
  static const Key RULE_KEYS[] = {
      {"definitions", IS_STRING | IS_REQUIRED},
      {"op", IS_STRING | IS_REQUIRED},
      {"tensors", IS_OBJECT | IS_REQUIRED},
      {"axes", IS_OBJECT},
      {"constants", IS_OBJECT},
      {"params", IS_OBJECT},
      {0},
  };
  const char *path = path_join(reader->arena, layer, RULES_PATH);
  if (!file_exists(path)) return true;
  const Json *json = json_load(reader->arena, path, error);
  if (!json || !schema_format(json, RULES_FORMAT, error) || !schema_check(json, FILE_KEYS, error))
    return false;
  JSON_EACH (rule, json_get(json, "rules")) {
    if (!schema_check(rule, RULE_KEYS, error)) return false;
    JSON_EACH (part, rule) {
      JSON_EACH (name, str_equal(json_key(part), "params") ? NULL : part) {
        if (!schema_expect(name, IS_STRING, error)) return false;
      }
    }
    json_push(reader->rules, rule);
  }
  return true;
}

static void find_files(Arena *arena, const char *folder, const char *ending, int depth,
                       Strings *paths) {
  const Strings names = folder_list(arena, folder);
  EACH (name, names) {
    const char *path = path_join(arena, folder, *name);
    if (str_ends(path, ending) && file_exists(path)) LIST_PUSH(arena, *paths, path);
    if (depth < MAX_FOLDER_DEPTH) find_files(arena, path, ending, depth + 1, paths);
  }
}

// The format has no place for a constant such as an epsilon but the reference's line `EPS = 1e-6`.
static const Json *find_constant(Arena *arena, const char *reference, const char *name) {
  const Strings lines = str_split(arena, reference ? reference : "", '\n');
  EACH (line, lines) {
    const Strings sides = str_split(arena, arena_copy(arena, *line, strcspn(*line, "#")), '=');
    if (sides.count != 2 || !str_equal(str_trim(arena, sides.items[0]), name)) continue;
    const char *value = str_trim(arena, sides.items[1]);
    char *end = NULL;
    const double number = strtod(value, &end);
    if (*value && !*end) return json_number(arena, number);
  }
  return NULL;
}

static const Json *tensor_of(const TraceDefinition *definition, const char *name) {
  const Json *input = json_get(json_get(definition->json, "inputs"), name);
  return input ? input : json_get(json_get(definition->json, "outputs"), name);
}

// Its name and type become parts of paths, and the names of its tensors parts of Python source.
static bool has_plain_names(const TraceDefinition *definition) {
  bool plain = definition->op_type && str_is_identifier(definition->op_type) &&
               str_is_identifier(definition->name);
  JSON_EACH (tensor, json_get(definition->rule, "tensors"))
    plain &= str_is_identifier(json_key(tensor));
  return plain;
}

// Why the rule's op does not answer the definition, or NULL.
static const char *apply_rule(const Reader *reader, TraceDefinition *definition) {
  Arena *arena = reader->arena;
  const Json *tensors = json_get(definition->rule, "tensors");
  bool same_tensors = json_count(tensors) == json_count(json_get(definition->json, "inputs")) +
                                                 json_count(json_get(definition->json, "outputs"));
  JSON_EACH (tensor, tensors) same_tensors &= tensor_of(definition, json_key(tensor)) != NULL;
  if (!same_tensors) return "its tensors are not those of the rule";
  if (!has_plain_names(definition)) return "its names are not all letters, digits and underscores";
  definition->settings = json_object(arena);
  json_merge(definition->settings, json_get(definition->rule, "params"));
  JSON_EACH (constant, json_get(definition->rule, "constants")) {
    const Json *value =
        find_constant(arena, json_get_text(definition->json, "reference"), json_key(constant));
    if (!value)
      return str_format(arena, "its reference does not set %s to a number", json_key(constant));
    json_set(definition->settings, json_text(constant), value);
  }
  return NULL;
}

static TraceDefinition *find_definition(const Reader *reader, const char *name) {
  EACH (definition, reader->definitions) {
    if (str_equal(definition->name, name)) return definition;
  }
  return NULL;
}

static bool add_definition(Reader *reader, const char *path, Error *error) {
  const Json *json = json_load(reader->arena, path, error);
  if (!json) return false;
  TraceDefinition definition = {json_get_text(json, "name"), json_get_text(json, "op_type"),
                                .json = json};
  if (!definition.name || find_definition(reader, definition.name)) {
    schema_error(error, json, "this definition has no `name` of its own");
    return HINT(error, "mend or remove the file");
  }
  if (fnmatch(reader->pattern, definition.name, 0) != 0) return true;
  JSON_EACH (rule, reader->rules) {
    if (!definition.rule && fnmatch(json_get_text(rule, "definitions"), definition.name, 0) == 0)
      definition.rule = rule;
  }
  const char *reason =
      definition.rule ? apply_rule(reader, &definition) : "no rule names an op for it";
  if (reason) json_set_string(reader->skipped, definition.name, reason);
  if (!reason) LIST_PUSH(reader->arena, reader->definitions, definition);
  return true;
}

static const Json *axis_at(const TraceDefinition *definition, const Json *workload,
                           const char *axis) {
  const Json *fixed = json_get(json_get(json_get(definition->json, "axes"), axis), "value");
  return fixed ? fixed : json_get(json_get(workload, "axes"), axis);
}

// The params that the rule gives. The others are inferred from the tensors.
static Json *params_at(Arena *arena, const TraceDefinition *definition, const Json *workload) {
  Json *params = json_clone(arena, definition->settings);
  JSON_EACH (name, json_get(definition->rule, "axes"))
    json_set(params, json_text(name), axis_at(definition, workload, json_key(name)));
  return params;
}

// The op's tensors, with the dtypes and sizes that the workload gives them.
static Json *tensors_at(Arena *arena, const TraceDefinition *definition, const Json *workload,
                        Error *error) {
  Json *tensors = json_object(arena);
  JSON_EACH (name, json_get(definition->rule, "tensors")) {
    const Json *declared = tensor_of(definition, json_key(name));
    Json *tensor = json_set_object(tensors, json_text(name));
    json_set(tensor, "dtype", json_get(declared, "dtype"));
    Json *shape = json_set_array(tensor, "shape");
    JSON_EACH (item, json_get(declared, "shape")) {
      const char *axis = json_display(arena, item);
      const Json *given = axis_at(definition, workload, axis);
      int64_t size = 0;
      if (!given) {
        error_set(error, ERROR_BAD_INPUT, "the workload has no axis `%s`", axis);
        error_hint(error, "give it every variable axis of %s", definition->name);
      }
      if (!given || !schema_int(given, &size, error)) return NULL;
      json_push(shape, json_int(arena, size));
    }
  }
  return tensors;
}

// A workload that is malformed is an error. One that the op refuses is skipped.
static bool add_workload(Reader *reader, const Json *trace, Error *error) {
  const Json *workload = json_get(trace, "workload");
  const char *name = json_get_text(trace, "definition");
  if (!name || !json_get_text(workload, "uuid")) {
    error_set(error, ERROR_BAD_INPUT, "this is no workload");
    return HINT(error, "each line has a `definition`, and a `workload` with its `uuid` and `axes`");
  }
  TraceDefinition *definition = find_definition(reader, name);
  if (!definition && !json_get(reader->skipped, name) && fnmatch(reader->pattern, name, 0) == 0)
    json_set_string(reader->skipped, name, "workloads name it, and no file defines it");
  if (!definition) return true;
  const Json *tensors = tensors_at(reader->arena, definition, workload, error);
  if (!tensors) return false;
  Arena *scratch = definition->op ? arena_open() : reader->arena;
  Signature signature;
  Error refusal;
  if (signature_find(scratch, reader->workspace, json_get_text(definition->rule, "op"),
                     params_at(scratch, definition, workload), tensors, &signature, &refusal)) {
    if (!definition->op) definition->op = signature.op;
    const Json *params = params_to_json(scratch, signature.op->params, &signature.params);
    LIST_PUSH(reader->arena, definition->workloads,
              (Workload){workload, json_clone(reader->arena, params)});
  } else {
    json_set_format(reader->skipped, definition->name, "workload %s: %s",
                    json_get_text(workload, "uuid"), refusal.message);
  }
  if (scratch != reader->arena) arena_close(scratch);
  return true;
}

static bool add_workloads(Reader *reader, const char *path, Error *error) {
  Bytes file;
  if (!file_read(reader->arena, path, MAX_WORKLOAD_BYTES, &file, error)) return false;
  size_t number = 1;
  for (const char *line = file.data; line < file.data + file.size; number++) {
    const char *end = memchr(line, '\n', (size_t)(file.data + file.size - line));
    const size_t length = (size_t)((end ? end : file.data + file.size) - line);
    const bool is_blank = strspn(line, " \t\r") >= length;
    const Json *trace = is_blank ? NULL : json_parse(reader->arena, line, length, NULL, error);
    if (!is_blank && (!trace || !add_workload(reader, trace, error)))
      return FAIL_AT(error, "%s:%zu", path, number);
    line += length + 1;
  }
  return true;
}

bool flashinfer_read(Arena *arena, const Workspace *workspace, const char *folder,
                     const char *pattern, TraceDefinitions *definitions, Json *skipped,
                     Error *error) {
  Reader reader = {arena, workspace, pattern ? pattern : "*", json_array(arena),
                   .skipped = skipped};
  Strings definition_files = {0};
  Strings workload_files = {0};
  find_files(arena, path_join(arena, folder, "definitions"), ".json", 0, &definition_files);
  find_files(arena, path_join(arena, folder, "workloads"), ".jsonl", 0, &workload_files);
  bool ok =
      add_rules(&reader, workspace->root, error) && add_rules(&reader, workspace->corpus, error);
  EACH (path, definition_files) ok = ok && add_definition(&reader, *path, error);
  EACH (path, workload_files) ok = ok && add_workloads(&reader, *path, error);
  *definitions = (TraceDefinitions){0};
  EACH (definition, reader.definitions) {
    if (definition->workloads.count) LIST_PUSH(arena, *definitions, *definition);
    if (!definition->workloads.count && !json_get(skipped, definition->name))
      json_set_string(skipped, definition->name, "it has no workload");
  }
  return ok;
}

bool flashinfer_refuse_empty(const char *folder, const char *pattern, const Json *skipped,
                             Error *error) {
  const Json *first = json_first(skipped);
  if (!first) {
    error_set(error, ERROR_NOT_FOUND, "%s/definitions holds no definition%s", folder,
              pattern ? " of that name" : "");
    return HINT(error,
                "name the folder of a FlashInfer Trace data set, with definitions/ and workloads/");
  }
  error_set(error, ERROR_BAD_INPUT, "no definition can be used; %s: %s", json_key(first),
            json_text(first));
  return HINT(error, "%s in the workspace can add rules; `kwb show teams` says how", RULES_PATH);
}
