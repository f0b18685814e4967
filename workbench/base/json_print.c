// Writing JSON, on one line or laid out for people.
#include <stdlib.h>
#include <string.h>

#include "base/json_node.h"

enum { LINE_WIDTH = 100 };

char *json_print(Arena *arena, const Json *json) {
  if (!json) return str_copy(arena, "null");
  char *printed = cJSON_PrintUnformatted(&json->item);
  if (!printed) abort();  // out of memory, which the arena treats the same way
  char *copy = str_copy(arena, printed);
  cJSON_free(printed);
  return copy;
}

static void append_key(Text *text, const Json *container, const Json *item) {
  if (json_kind(container) != JSON_OBJECT) return;
  text_printf(text, "%s: ", json_print(text->arena, json_string(text->arena, json_key(item))));
}

// Stops early once the text is longer than `limit`.
static void append_flat(Text *text, const Json *json, size_t limit) {
  if (!json_count(json)) {
    text_append(text, json_print(text->arena, json));
    return;
  }
  const bool object = json_kind(json) == JSON_OBJECT;
  text_append(text, object ? "{" : "[");
  JSON_EACH (item, json) {
    if (text->length > limit) return;
    append_key(text, json, item);
    append_flat(text, item, limit);
    if (json_next(item)) text_append(text, ", ");
  }
  text_append(text, object ? "}" : "]");
}

static void append_pretty(Text *text, const Json *json, int indent) {
  const char *line = memrchr(text->data, '\n', text->length);
  const size_t column = line ? (size_t)(text->data + text->length - line) : text->length;
  Text flat = text_open(text->arena);
  append_flat(&flat, json, LINE_WIDTH);
  if (!json_count(json) || (indent > 0 && column + flat.length <= LINE_WIDTH)) {
    text_append(text, flat.data);
    return;
  }
  const bool object = json_kind(json) == JSON_OBJECT;
  text_append(text, object ? "{" : "[");
  JSON_EACH (item, json) {
    text_printf(text, "\n%*s", indent + 2, "");
    append_key(text, json, item);
    append_pretty(text, item, indent + 2);
    if (json_next(item)) text_append(text, ",");
  }
  text_printf(text, "\n%*s%s", indent, "", object ? "}" : "]");
}

char *json_pretty(Arena *arena, const Json *json) {
  Text text = text_open(arena);
  append_pretty(&text, json, 0);
  return text.data;
}
