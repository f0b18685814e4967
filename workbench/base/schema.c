#include "base/schema.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <strings.h>

static const char *const KIND_NAMES[] = {
    [JSON_NULL] = "null",       [JSON_BOOL] = "true or false", [JSON_NUMBER] = "a number",
    [JSON_STRING] = "a string", [JSON_ARRAY] = "a list",       [JSON_OBJECT] = "an object",
};

void schema_error(Error *error, const Json *at, const char *format, ...) {
  SCRATCH(arena);
  va_list arguments;
  va_start(arguments, format);
  const char *message = str_vformat(arena, format, arguments);
  va_end(arguments);
  error_set(error, ERROR_BAD_INPUT, "%s", message);
  if (at && *json_place(at)) error_place(error, "%s", json_place(at));
}

static bool refuse(const Json *json, const char *wanted, Error *error) {
  SCRATCH(arena);
  schema_error(error, json, "expected %s, not %s", wanted,
               str_clip(arena, json_print(arena, json), 60));
  return HINT(error, "write %s here", wanted);
}

bool schema_expect(const Json *json, unsigned kinds, Error *error) {
  if (kinds & (1U << json_kind(json))) return true;
  SCRATCH(arena);
  Text wanted = text_open(arena);
  for (int kind = JSON_OBJECT; kind >= JSON_NULL; kind--) {
    if (!(kinds & (1U << kind))) continue;
    text_separate(&wanted, " or ");
    text_append(&wanted, KIND_NAMES[kind]);
  }
  return refuse(json, wanted.data, error);
}

bool schema_check(const Json *object, const Key *keys, Error *error) {
  if (!schema_expect(object, IS_OBJECT, error)) return false;
  JSON_EACH (member, object) {
    const Key *key = keys;
    while (key->name && !str_equal(key->name, json_key(member))) key++;
    if (key->name) {
      if (!schema_expect(member, key->kinds, error)) return false;
      continue;
    }
    Strings names = {0};
    for (key = keys; key->name; key++) LIST_PUSH(json_arena(object), names, key->name);
    schema_error(error, member, "unknown key `%s`", json_key(member));
    return error_suggest(error, json_key(member), names);
  }
  for (const Key *key = keys; key->name; key++) {
    if (!(key->kinds & IS_REQUIRED) || json_get(object, key->name)) continue;
    schema_error(error, object, "`%s` is missing", key->name);
    return HINT(error, "add the key \"%s\"", key->name);
  }
  return true;
}

bool schema_strings(const Json *array, Strings *strings, Error *error) {
  *strings = (Strings){0};
  if (!schema_expect(array, IS_ARRAY | IS_NULL, error)) return false;
  JSON_EACH (item, array) {
    if (!schema_expect(item, IS_STRING, error)) return false;
    LIST_PUSH(json_arena(array), *strings, json_text(item));
  }
  return true;
}

bool schema_choice(const Json *json, const char *const *choices, int *choice, Error *error) {
  if (!json) return true;
  if (!schema_expect(json, IS_STRING, error)) return false;
  const int found = strings_find(strings_of(choices), json_text(json));
  if (found < 0) {
    schema_error(error, json, "`%s` is not one of the choices", json_text(json));
    return error_suggest(error, json_text(json), strings_of(choices));
  }
  *choice = found;
  return true;
}

bool schema_format(const Json *object, int newest, Error *error) {
  if (!schema_expect(object, IS_OBJECT, error)) return false;
  const Json *format = json_get(object, "format");
  if (!format) {
    schema_error(error, object, "`format` is missing");
    return HINT(error, "add \"format\": %d", newest);
  }
  int64_t version;
  if (!schema_int(format, &version, error)) return false;
  if (version >= 1 && version <= newest) return true;
  schema_error(error, format, "this kwb reads formats up to %d, not %lld", newest,
               (long long)version);
  return HINT(error, "upgrade kwb, or write \"format\": %d", newest);
}

static double number_in(const Json *json) {
  const char *text = json_text(json);
  if (!text) return json_as_number(json);
  char *end;
  const double value = strtod(text, &end);
  while (end != text && *end == ' ') end++;
  return end != text && !*end ? value : NAN;
}

bool schema_int(const Json *json, int64_t *value, Error *error) {
  if (json_is_int(json)) {
    *value = json_as_int(json, 0);
    return true;
  }
  const char *text = json_text(json);
  if (text) {
    char *end;
    errno = 0;
    *value = strtoll(text, &end, 10);
    if (!errno && end != text && !*end) return true;
  }
  const double number = number_in(json);
  if (number != floor(number) || fabs(number) > 0x1p53)
    return refuse(json, "a whole number that fits 64 bits", error);
  *value = (int64_t)number;
  return true;
}

bool schema_number(const Json *json, double *value, Error *error) {
  *value = number_in(json);
  return isfinite(*value) || refuse(json, "a number", error);
}

bool schema_bool(const Json *json, bool *value, Error *error) {
  const char *text = json_text(json) ? json_text(json) : "";
  *value = json_is_true(json) || strcasecmp(text, "true") == 0 || number_in(json) == 1;
  const bool is_false = strcasecmp(text, "false") == 0 || number_in(json) == 0;
  return *value || is_false || json_kind(json) == JSON_BOOL || refuse(json, "true or false", error);
}
