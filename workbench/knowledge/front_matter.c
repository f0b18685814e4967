#include "knowledge/front_matter.h"

#include <string.h>
#include <yaml.h>

enum { MAX_DEPTH = 4, MAX_FRONT_MATTER_BYTES = 64 << 10 };

typedef struct {
  Arena *arena;
  yaml_parser_t parser;
  yaml_event_t event;
  Error *error;
} Reader;

static bool fail_at(Reader *reader, yaml_mark_t mark, const char *problem) {
  enum { LINES_BEFORE = 2 };  // libyaml counts from zero, and does not see the opening line
  error_set(reader->error, ERROR_BAD_INPUT, "line %zu: %s", mark.line + LINES_BEFORE, problem);
  return HINT(reader->error, "write `key: value` lines, with quotes around any value that holds "
                             "`: ` or starts with a sign");
}

static bool advance(Reader *reader) {
  yaml_event_delete(&reader->event);
  if (yaml_parser_parse(&reader->parser, &reader->event)) return true;
  const char *problem = reader->parser.problem;
  return fail_at(reader, reader->parser.problem_mark, problem ? problem : "this is not YAML");
}

static Json *read_node(Reader *reader, int depth);

static Json *read_scalar(Reader *reader) {
  const yaml_event_t *event = &reader->event;
  const char *text = str_sanitize(reader->arena, (const char *)event->data.scalar.value,
                                  event->data.scalar.length);
  const bool is_null = event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
                       (str_equal(text, "~") || str_equal(text, "null"));
  return json_string(reader->arena, is_null || !*text ? NULL : str_trim(reader->arena, text));
}

static Json *read_sequence(Reader *reader, int depth) {
  Json *array = json_array(reader->arena);
  while (advance(reader)) {
    if (reader->event.type == YAML_SEQUENCE_END_EVENT) return array;
    const Json *item = read_node(reader, depth + 1);
    if (!item) break;
    json_push(array, item);
  }
  return NULL;
}

static Json *read_mapping(Reader *reader, int depth) {
  Json *object = json_object(reader->arena);
  while (advance(reader)) {
    if (reader->event.type == YAML_MAPPING_END_EVENT) return object;
    const char *key =
        reader->event.type == YAML_SCALAR_EVENT ? json_text(read_scalar(reader)) : NULL;
    if (!key || json_get(object, key)) {
      fail_at(reader, reader->event.start_mark,
              key ? str_format(reader->arena, "`%s` is given twice", key) : "a key is missing");
      break;
    }
    const Json *value = advance(reader) ? read_node(reader, depth + 1) : NULL;
    if (!value) break;
    json_set(object, key, value);
  }
  return NULL;
}

// To YAML, the `!pdl` that opens an unquoted trigger is a tag. Dropping it would change the
// meaning.
static Json *read_node(Reader *reader, int depth) {
  const yaml_event_t *event = &reader->event;
  const bool has_mark =
      event->type == YAML_ALIAS_EVENT ||
      (event->type == YAML_SCALAR_EVENT && (event->data.scalar.tag || event->data.scalar.anchor));
  if (has_mark || depth > MAX_DEPTH) {
    fail_at(reader, event->start_mark,
            has_mark ? "a value starts with !, & or *" : "values are nested too deeply");
    return NULL;
  }
  if (event->type == YAML_SEQUENCE_START_EVENT) return read_sequence(reader, depth);
  if (event->type == YAML_MAPPING_START_EVENT) return read_mapping(reader, depth);
  return read_scalar(reader);
}

static Json *read_fields(Reader *reader) {
  do {
    if (!advance(reader)) return NULL;
  } while (reader->event.type == YAML_STREAM_START_EVENT ||
           reader->event.type == YAML_DOCUMENT_START_EVENT);
  if (reader->event.type == YAML_STREAM_END_EVENT) return json_object(reader->arena);
  if (reader->event.type == YAML_MAPPING_START_EVENT) return read_mapping(reader, 0);
  fail_at(reader, reader->event.start_mark, "the front matter has no keys");
  return NULL;
}

// What follows a line of `---`, or NULL if `line` is another.
static const char *after_rule(const char *line) {
  if (!str_starts(line, "---")) return NULL;
  const char *end = line + 3 + strspn(line + 3, " \t");
  return *end == '\n' ? end + 1 : *end ? NULL : end;
}

bool document_parse(Arena *arena, const char *text, Document *document, Error *error) {
  *document = (Document){json_object(arena), text};
  const char *start = after_rule(text + strspn(text, " \t\n"));
  if (!start) return true;
  const char *end = start;
  while (*end && !after_rule(end)) {
    end = strchrnul(end, '\n');
    if (*end) end++;
  }
  if (!*end || end - start > MAX_FRONT_MATTER_BYTES) {
    error_set(error, ERROR_BAD_INPUT, "the front matter does not end");
    return HINT(error, "close it with a line of `---`");
  }
  document->body = after_rule(end);

  Reader reader = {.arena = arena, .error = error};
  if (!yaml_parser_initialize(&reader.parser))
    return FAIL(error, ERROR_INTERNAL, "libyaml does not start");
  yaml_parser_set_input_string(&reader.parser, (const yaml_char_t *)start, (size_t)(end - start));
  Json *fields = read_fields(&reader);
  yaml_event_delete(&reader.event);
  yaml_parser_delete(&reader.parser);
  if (fields) document->fields = fields;
  return fields;
}

static int append_output(void *text, unsigned char *bytes, size_t size) {
  text_append_bytes(text, bytes, size);
  return 1;
}

static int add_node(yaml_document_t *yaml, const Json *json) {
  if (json_kind(json) == JSON_ARRAY) {
    const int list = yaml_document_add_sequence(yaml, NULL, YAML_FLOW_SEQUENCE_STYLE);
    JSON_EACH (item, json) yaml_document_append_sequence_item(yaml, list, add_node(yaml, item));
    return list;
  }
  const char *text = json_display(json_arena(json), json);
  const bool looks_null = str_equal(text, "~") || str_equal(text, "null");
  return yaml_document_add_scalar(
      yaml, NULL, (yaml_char_t *)text, -1,
      looks_null ? YAML_DOUBLE_QUOTED_SCALAR_STYLE : YAML_ANY_SCALAR_STYLE);
}

const char *document_print(Arena *arena, const Json *fields, const char *body) {
  yaml_document_t yaml;
  yaml_document_initialize(&yaml, NULL, NULL, NULL, 1, 1);
  const int mapping = yaml_document_add_mapping(&yaml, NULL, YAML_BLOCK_MAPPING_STYLE);
  JSON_EACH (field, fields) {
    const int key = add_node(&yaml, json_string(arena, json_key(field)));
    yaml_document_append_mapping_pair(&yaml, mapping, key, add_node(&yaml, field));
  }

  Text text = text_open(arena);
  text_append(&text, "---\n");
  yaml_emitter_t emitter;
  yaml_emitter_initialize(&emitter);
  yaml_emitter_set_output(&emitter, append_output, &text);
  yaml_emitter_set_unicode(&emitter, 1);
  yaml_emitter_set_width(&emitter, -1);
  yaml_emitter_dump(&emitter, &yaml);  // this frees the document
  yaml_emitter_delete(&emitter);
  text_printf(&text, "---\n\n%s\n", body);
  return text.data;
}
