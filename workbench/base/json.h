// JSON values in an arena. This is the one wrapper around cJSON.
//
// Integers are exact over 64 bits, strings are valid UTF-8, and keys are unique. A value that was
// parsed knows its file and line. Getters accept NULL and values of the wrong kind, so lookups
// chain.
#pragma once

#include <stdint.h>

#include "base/text.h"

typedef struct Json Json;

typedef enum { JSON_NULL, JSON_BOOL, JSON_NUMBER, JSON_STRING, JSON_ARRAY, JSON_OBJECT } JsonKind;

enum { JSON_MAX_DEPTH = 64, JSON_MAX_BYTES = 16 << 20 };

// Reads JSON as people write it: a BOM, comments and trailing commas are fine, duplicate keys are
// not. `origin` names the text in messages, and may be NULL.
Json *json_parse(Arena *arena, const char *text, size_t length, const char *origin, Error *error);
Json *json_load(Arena *arena, const char *path, Error *error);

char *json_print(Arena *arena, const Json *json);   // on one line
char *json_pretty(Arena *arena, const Json *json);  // indented, short values kept on one line

// Making values.
Json *json_null(Arena *arena);
Json *json_bool(Arena *arena, bool value);
Json *json_int(Arena *arena, int64_t value);
Json *json_number(Arena *arena, double value);      // null unless finite
Json *json_figure(Arena *arena, double value);      // the same, to five significant digits
Json *json_string(Arena *arena, const char *text);  // null for NULL
Json *json_strings(Arena *arena, Strings strings);
Json *json_array(Arena *arena);
Json *json_object(Arena *arena);
Json *json_clone(Arena *arena, const Json *json);        // null for NULL
Json *json_clone_empty(Arena *arena, const Json *json);  // its kind and place, without its items

// These return the value as it now stands in the container: a copy, if it belonged to another
// container or arena. Setting a key that exists replaces its value in place. NULL is stored as
// null.
Json *json_push(Json *array, const Json *value);
Json *json_set(Json *object, const char *key, const Json *value);
Json *json_set_array(Json *object, const char *key);
Json *json_set_object(Json *object, const char *key);
Json *json_push_object(Json *array);

void json_set_bool(Json *object, const char *key, bool value);
void json_set_int(Json *object, const char *key, int64_t value);
void json_set_number(Json *object, const char *key, double value);
void json_set_figure(Json *object, const char *key, double value);
void json_set_string(Json *object, const char *key, const char *text);
void json_set_format(Json *object, const char *key, const char *format, ...) PRINTF_LIKE(3);
void json_merge(Json *object, const Json *members);
void json_remove(Json *object, const char *key);

// Reading values.
JsonKind json_kind(const Json *json);  // JSON_NULL for NULL
Arena *json_arena(const Json *json);
size_t json_count(const Json *container);
Json *json_first(const Json *container);
Json *json_next(const Json *item);
Json *json_at(const Json *container, size_t index);
Json *json_get(const Json *object, const char *key);
const char *json_key(const Json *member);
bool json_equal(const Json *a, const Json *b);

const char *json_text(const Json *json);  // NULL unless a string
bool json_is_true(const Json *json);
bool json_is_int(const Json *json);  // a number with a whole value that fits 64 bits
int64_t json_as_int(const Json *json, int64_t otherwise);
double json_as_number(const Json *json);  // NaN unless a number

const char *json_get_text(const Json *object, const char *key);
bool json_get_bool(const Json *object, const char *key);
int64_t json_get_int(const Json *object, const char *key, int64_t otherwise);
double json_get_number(const Json *object, const char *key);
double json_get_number_or(const Json *object, const char *key, double if_absent);

// `json_text` of each item.
Strings json_texts(Arena *arena, const Json *container);

// A string as it is, and anything else as JSON.
const char *json_display(Arena *arena, const Json *json);

// Where a value stands, as "plans/a.json:12: stages[0].grid", with the parts that are known.
const char *json_place(const Json *json);
const char *json_origin(const Json *json);  // the file alone; NULL if it is not known

#define JSON_EACH(item, container) \
  for (Json *item = json_first(container); item; item = json_next(item))
