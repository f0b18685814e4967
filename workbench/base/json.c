#include "base/json.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/json_node.h"

static Json *make(Arena *arena, int type) {
  Json *json = NEW(arena, Json);
  json->item.type = type;
  json->arena = arena;
  return json;
}

Json *json_null(Arena *arena) {
  return make(arena, cJSON_NULL);
}

Json *json_bool(Arena *arena, bool value) {
  return make(arena, value ? cJSON_True : cJSON_False);
}

Json *json_int(Arena *arena, int64_t value) {
  Json *json = make(arena, cJSON_Raw);
  json->item.valuestring = str_format(arena, "%" PRId64, value);
  json->item.valuedouble = (double)value;
  json->whole = true;
  json->integer = value;
  return json;
}

Json *json_number(Arena *arena, double value) {
  if (!isfinite(value)) return json_null(arena);
  if (value == floor(value) && fabs(value) <= 0x1p53) return json_int(arena, (int64_t)value);
  Json *json = make(arena, cJSON_Raw);
  json->item.valuestring = str_from_double(arena, value);
  json->item.valuedouble = value;
  return json;
}

Json *json_figure(Arena *arena, double value) {
  char digits[32];
  snprintf(digits, sizeof digits, "%.5g", value);
  return json_number(arena, strtod(digits, NULL));
}

Json *json_string(Arena *arena, const char *text) {
  if (!text) return json_null(arena);
  Json *json = make(arena, cJSON_String);
  json->item.valuestring = str_sanitize(arena, text, strlen(text));
  return json;
}

Json *json_strings(Arena *arena, Strings strings) {
  Json *array = json_array(arena);
  EACH (string, strings) json_push(array, json_string(arena, *string));
  return array;
}

Json *json_array(Arena *arena) {
  return make(arena, cJSON_Array);
}

Json *json_object(Arena *arena) {
  return make(arena, cJSON_Object);
}

void json_attach(Json *container, const char *key, Json *value) {
  value->parent = container;
  value->item.string = key ? str_sanitize(container->arena, key, strlen(key)) : NULL;
  cJSON_AddItemToArray(&container->item, &value->item);
  container->count++;
}

Json *json_clone_empty(Arena *arena, const Json *json) {
  Json *copy = make(arena, json->item.type);
  copy->item.valuestring = str_copy(arena, json->item.valuestring);
  copy->item.valuedouble = json->item.valuedouble;
  copy->whole = json->whole;
  copy->integer = json->integer;
  copy->origin = arena == json->arena ? json->origin : str_copy(arena, json->origin);
  copy->line = json->line;
  copy->ordinal = json->ordinal;
  return copy;
}

Json *json_clone(Arena *arena, const Json *json) {
  if (!json) return json_null(arena);
  Json *copy = json_clone_empty(arena, json);
  JSON_EACH (item, json) json_attach(copy, json_key(item), json_clone(arena, item));
  return copy;
}

static Json *adopt(const Json *container, const Json *value) {
  const bool is_free = value && !value->parent && value->arena == container->arena;
  return is_free ? (Json *)value : json_clone(container->arena, value);
}

Json *json_push(Json *array, const Json *value) {
  Json *item = adopt(array, value);
  json_attach(array, NULL, item);
  return item;
}

Json *json_set(Json *object, const char *key, const Json *value) {
  Json *member = adopt(object, value);
  Json *old = json_get(object, key);
  if (!old) {
    json_attach(object, key, member);
    return member;
  }
  const Json links = *old;
  *old = *member;
  old->item.next = links.item.next;
  old->item.prev = links.item.prev;
  old->item.string = links.item.string;
  old->parent = object;
  JSON_EACH (item, old) item->parent = old;
  return old;
}

Json *json_set_array(Json *object, const char *key) {
  return json_set(object, key, json_array(object->arena));
}

Json *json_set_object(Json *object, const char *key) {
  return json_set(object, key, json_object(object->arena));
}

Json *json_push_object(Json *array) {
  return json_push(array, json_object(array->arena));
}

void json_set_bool(Json *object, const char *key, bool value) {
  json_set(object, key, json_bool(object->arena, value));
}

void json_set_int(Json *object, const char *key, int64_t value) {
  json_set(object, key, json_int(object->arena, value));
}

void json_set_number(Json *object, const char *key, double value) {
  json_set(object, key, json_number(object->arena, value));
}

void json_set_figure(Json *object, const char *key, double value) {
  json_set(object, key, json_figure(object->arena, value));
}

void json_set_string(Json *object, const char *key, const char *text) {
  json_set(object, key, json_string(object->arena, text));
}

void json_set_format(Json *object, const char *key, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const char *text = str_vformat(object->arena, format, arguments);
  va_end(arguments);
  json_set_string(object, key, text);
}

void json_merge(Json *object, const Json *members) {
  if (json_kind(members) != JSON_OBJECT) return;
  JSON_EACH (member, members) json_set(object, json_key(member), member);
}

void json_remove(Json *object, const char *key) {
  Json *member = json_get(object, key);
  if (!member) return;
  cJSON_DetachItemViaPointer(&object->item, &member->item);
  object->count--;
}

JsonKind json_kind(const Json *json) {
  switch (json ? json->item.type : cJSON_NULL) {
    case cJSON_True:
    case cJSON_False: return JSON_BOOL;
    case cJSON_Raw: return JSON_NUMBER;
    case cJSON_String: return JSON_STRING;
    case cJSON_Array: return JSON_ARRAY;
    case cJSON_Object: return JSON_OBJECT;
    default: return JSON_NULL;
  }
}

Arena *json_arena(const Json *json) {
  return json->arena;
}

size_t json_count(const Json *container) {
  return container ? container->count : 0;
}

Json *json_first(const Json *container) {
  return container ? (Json *)container->item.child : NULL;
}

Json *json_next(const Json *item) {
  return item ? (Json *)item->item.next : NULL;
}

Json *json_at(const Json *container, size_t index) {
  Json *item = json_first(container);
  while (item && index--) item = json_next(item);
  return item;
}

Json *json_get(const Json *object, const char *key) {
  if (json_kind(object) != JSON_OBJECT) return NULL;
  return (Json *)cJSON_GetObjectItemCaseSensitive(&object->item, key);
}

const char *json_key(const Json *member) {
  return member ? member->item.string : NULL;
}

bool json_equal(const Json *a, const Json *b) {
  if (!a || !b) return json_kind(a) == json_kind(b);
  if (a->item.type != b->item.type || a->count != b->count) return false;
  if (!str_equal(a->item.valuestring, b->item.valuestring)) return false;
  const Json *in_step = json_first(b);
  JSON_EACH (item, a) {
    const Json *other = json_kind(a) == JSON_OBJECT ? json_get(b, json_key(item)) : in_step;
    if (!other || !json_equal(item, other)) return false;
    in_step = json_next(in_step);
  }
  return true;
}

const char *json_text(const Json *json) {
  return json && json->item.type == cJSON_String ? json->item.valuestring : NULL;
}

bool json_is_true(const Json *json) {
  return json && json->item.type == cJSON_True;
}

bool json_is_int(const Json *json) {
  return json && json->whole;
}

int64_t json_as_int(const Json *json, int64_t otherwise) {
  return json && json->whole ? json->integer : otherwise;
}

double json_as_number(const Json *json) {
  return json && json->item.type == cJSON_Raw ? json->item.valuedouble : NAN;
}

const char *json_get_text(const Json *object, const char *key) {
  return json_text(json_get(object, key));
}

bool json_get_bool(const Json *object, const char *key) {
  return json_is_true(json_get(object, key));
}

int64_t json_get_int(const Json *object, const char *key, int64_t otherwise) {
  return json_as_int(json_get(object, key), otherwise);
}

double json_get_number(const Json *object, const char *key) {
  return json_as_number(json_get(object, key));
}

double json_get_number_or(const Json *object, const char *key, double if_absent) {
  return json_get(object, key) ? json_get_number(object, key) : if_absent;
}

Strings json_texts(Arena *arena, const Json *container) {
  Strings texts = {0};
  JSON_EACH (item, container) LIST_PUSH(arena, texts, json_text(item));
  return texts;
}

const char *json_display(Arena *arena, const Json *json) {
  return json_text(json) ? json_text(json) : json_print(arena, json);
}

static void append_path(Text *path, const Json *json) {
  if (!json->parent) return;
  append_path(path, json->parent);
  if (json_key(json)) {
    text_separate(path, ".");
    text_append(path, json_key(json));
    return;
  }
  size_t index = 0;
  for (const Json *at = json_first(json->parent); at && at != json; at = json_next(at)) index++;
  text_printf(path, "[%zu]", json->origin && json->ordinal ? (size_t)json->ordinal - 1 : index);
}

const char *json_origin(const Json *json) {
  return json->origin;
}

const char *json_place(const Json *json) {
  Text path = text_open(json->arena);
  append_path(&path, json);
  if (!json->origin) return path.data;
  return str_format(json->arena, "%s:%d%s%s", json->origin, json->line, path.length ? ": " : "",
                    path.data);
}
