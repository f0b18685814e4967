#include "base/text.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

Text text_open(Arena *arena) {
  return (Text){.arena = arena, .data = arena_alloc(arena, 64, 1), .capacity = 64};
}

static void reserve(Text *text, size_t more) {
  if (text->length + more < text->capacity) return;
  text->capacity = MAX_OF(text->capacity * 2, text->length + more + 1);
  text->data = memcpy(arena_alloc(text->arena, text->capacity, 1), text->data, text->length);
}

void text_append_bytes(Text *text, const void *bytes, size_t length) {
  reserve(text, length);
  if (length) memcpy(text->data + text->length, bytes, length);
  text->length += length;
  text->data[text->length] = '\0';
}

void text_append(Text *text, const char *string) {
  text_append_bytes(text, string, strlen(string));
}

void text_append_lines(Text *text, const char *lines, const char *ending) {
  text_append(text, str_replace(text->arena, lines, "\n", ending));
}

void text_separate(Text *text, const char *separator) {
  if (text->length) text_append(text, separator);
}

void text_vprintf(Text *text, const char *format, va_list arguments) {
  va_list again;
  va_copy(again, arguments);
  const int length = vsnprintf(NULL, 0, format, again);
  va_end(again);
  if (length <= 0) return;
  reserve(text, (size_t)length);
  vsnprintf(text->data + text->length, (size_t)length + 1, format, arguments);
  text->length += (size_t)length;
}

void text_printf(Text *text, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  text_vprintf(text, format, arguments);
  va_end(arguments);
}

char *str_vformat(Arena *arena, const char *format, va_list arguments) {
  Text text = text_open(arena);
  text_vprintf(&text, format, arguments);
  return text.data;
}

char *str_format(Arena *arena, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  char *text = str_vformat(arena, format, arguments);
  va_end(arguments);
  return text;
}

char *str_copy(Arena *arena, const char *string) {
  return string ? arena_copy(arena, string, strlen(string)) : NULL;
}

char *str_trim(Arena *arena, const char *string) {
  while (isspace((unsigned char)*string)) string++;
  size_t length = strlen(string);
  while (length && isspace((unsigned char)string[length - 1])) length--;
  return arena_copy(arena, string, length);
}

char *str_join(Arena *arena, Strings strings, const char *separator) {
  Text text = text_open(arena);
  for (size_t i = 0; i < strings.count; i++) {
    if (i) text_append(&text, separator);
    text_append(&text, strings.items[i]);
  }
  return text.data;
}

Strings str_split(Arena *arena, const char *string, char separator) {
  Strings parts = {0};
  for (bool more = *string != '\0'; more;) {
    const char *end = strchrnul(string, separator);
    LIST_PUSH(arena, parts, arena_copy(arena, string, (size_t)(end - string)));
    more = *end != '\0';
    string = end + 1;
  }
  return parts;
}

char *str_replace(Arena *arena, const char *string, const char *old, const char *fresh) {
  Text text = text_open(arena);
  for (const char *at; (at = strstr(string, old)); string = at + strlen(old))
    text_printf(&text, "%.*s%s", (int)(at - string), string, fresh);
  text_append(&text, string);
  return text.data;
}

char *str_unescape(Arena *arena, const char *string, size_t length, char mark) {
  Text text = text_open(arena);
  for (const char *c = string; c < string + length; c++) {
    char byte = *c;
    if (byte == mark && isxdigit((unsigned char)c[1]) && isxdigit((unsigned char)c[2])) {
      byte = (char)strtol((char[]){c[1], c[2], '\0'}, NULL, 16);
      c += 2;
    }
    text_append_bytes(&text, &byte, 1);
  }
  return str_sanitize(arena, text.data, text.length);
}

// The length of the UTF-8 character at `at`, or 0 if it is malformed or a zero byte.
static size_t character_length(const unsigned char *at, size_t available) {
  if (at[0] < 0x80) return at[0] ? 1 : 0;
  if (at[0] < 0xC2 || at[0] > 0xF4) return 0;
  const size_t length = at[0] < 0xE0 ? 2 : at[0] < 0xF0 ? 3 : 4;
  if (length > available) return 0;

  unsigned code = at[0] & (0xFFU >> (length + 1));
  for (size_t i = 1; i < length; i++) {
    if ((at[i] & 0xC0) != 0x80) return 0;
    code = code << 6 | (at[i] & 0x3FU);
  }
  static const unsigned SMALLEST[] = {0, 0, 0x80, 0x800, 0x10000};
  const bool surrogate = code >= 0xD800 && code < 0xE000;
  return code < SMALLEST[length] || code > 0x10FFFF || surrogate ? 0 : length;
}

char *str_sanitize(Arena *arena, const char *bytes, size_t length) {
  Text text = text_open(arena);
  size_t run_start = 0;
  for (size_t at = 0; at < length;) {
    const size_t step = character_length((const unsigned char *)bytes + at, length - at);
    if (step) {
      at += step;
      continue;
    }
    text_append_bytes(&text, bytes + run_start, at - run_start);
    text_append(&text, "\xEF\xBF\xBD");
    run_start = ++at;
  }
  if (length) text_append_bytes(&text, bytes + run_start, length - run_start);
  return text.data;
}

const char *str_clip(Arena *arena, const char *string, size_t limit) {
  if (strnlen(string, limit + 1) <= limit) return string;
  while (limit && (string[limit] & 0xC0) == 0x80) limit--;
  return str_format(arena, "%.*s...", (int)limit, string);
}

char *str_from_double(Arena *arena, double value) {
  if (fabs(value) < 1e15 && value == floor(value)) return str_format(arena, "%.0f", value);
  char digits[32];
  for (int precision = 15; precision <= 17; precision++) {
    snprintf(digits, sizeof digits, "%.*g", precision, value);
    if (strtod(digits, NULL) == value) break;
  }
  return str_copy(arena, digits);
}

bool str_equal(const char *a, const char *b) {
  return a && b ? strcmp(a, b) == 0 : a == b;
}

bool str_starts(const char *string, const char *prefix) {
  return strncmp(string, prefix, strlen(prefix)) == 0;
}

bool str_ends(const char *string, const char *suffix) {
  const size_t length = strlen(string);
  return length >= strlen(suffix) && strcmp(string + length - strlen(suffix), suffix) == 0;
}

bool str_is_word_char(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_';
}

size_t str_word_length(const char *string) {
  size_t length = 0;
  while (str_is_word_char(string[length])) length++;
  return length;
}

bool str_is_identifier(const char *string) {
  return *string && !isdigit((unsigned char)*string) && !string[str_word_length(string)];
}

int strings_find(Strings strings, const char *string) {
  for (size_t i = 0; i < strings.count; i++) {
    if (str_equal(strings.items[i], string)) return (int)i;
  }
  return -1;
}

bool strings_contain(Strings strings, const char *string) {
  return strings_find(strings, string) >= 0;
}

bool strings_add(Arena *arena, Strings *strings, const char *string) {
  if (strings_contain(*strings, string)) return false;
  LIST_PUSH(arena, *strings, string);
  return true;
}

Strings strings_stems(Arena *arena, Strings strings, const char *ending) {
  Strings stems = {0};
  EACH (string, strings) {
    if (str_ends(*string, ending))
      LIST_PUSH(arena, stems, arena_copy(arena, *string, strlen(*string) - strlen(ending)));
  }
  return stems;
}

static int by_version_order(const void *a, const void *b) {
  return strverscmp(*(const char *const *)a, *(const char *const *)b);
}

void strings_sort(Strings strings) {
  LIST_SORT(strings, by_version_order);
}

Strings strings_distinct(Arena *arena, Strings strings) {
  strings_sort(strings);
  Strings distinct = {0};
  EACH (string, strings) {
    if (string == strings.items || !str_equal(string[0], string[-1]))
      LIST_PUSH(arena, distinct, *string);
  }
  return distinct;
}

Strings strings_of(const char *const *array) {
  Strings strings = {.items = (const char **)array};
  while (array[strings.count]) strings.count++;
  return strings;
}

enum { LONGEST_SUGGESTION = 63 };

// Insertions, deletions, replacements and swaps of neighbours, ignoring case.
static size_t edit_distance(const char *a, const char *b) {
  size_t cost[LONGEST_SUGGESTION + 1][LONGEST_SUGGESTION + 1] = {{0}};
  const size_t rows = strlen(a);
  const size_t columns = strlen(b);
  for (size_t i = 0; i <= rows; i++) cost[i][0] = i;
  for (size_t j = 0; j <= columns; j++) cost[0][j] = j;
  for (size_t i = 1; i <= rows; i++) {
    for (size_t j = 1; j <= columns; j++) {
      const bool same = tolower((unsigned char)a[i - 1]) == tolower((unsigned char)b[j - 1]);
      size_t best = MIN_OF(cost[i - 1][j], cost[i][j - 1]) + 1;
      best = MIN_OF(best, cost[i - 1][j - 1] + !same);
      const bool swapped = i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1];
      cost[i][j] = swapped ? MIN_OF(best, cost[i - 2][j - 2] + 1) : best;
    }
  }
  return cost[rows][columns];
}

const char *str_nearest(const char *word, Strings candidates) {
  const size_t length = strlen(word);
  if (length < 2 || length > LONGEST_SUGGESTION) return NULL;
  const char *nearest = NULL;
  size_t least = length / 3 + 2;
  EACH (candidate, candidates) {
    if (strlen(*candidate) > LONGEST_SUGGESTION) continue;
    const size_t distance = edit_distance(word, *candidate);
    if (distance >= least || distance >= length) continue;
    least = distance;
    nearest = *candidate;
  }
  return nearest;
}

bool error_suggest(Error *error, const char *word, Strings candidates) {
  const char *nearest = str_nearest(word, candidates);
  if (nearest) return HINT(error, "did you mean `%s`?", nearest);
  if (!candidates.count) return HINT(error, "there are none; leave it out");
  SCRATCH(arena);
  return HINT(error, "choose from: %s", str_join(arena, candidates, ", "));
}
