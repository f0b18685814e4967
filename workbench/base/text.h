// Strings in an arena: a builder, and the usual questions about strings.
#pragma once

#include <stdarg.h>

#include "base/error.h"
#include "base/list.h"

#define UTF8_BOM "\xEF\xBB\xBF"

typedef struct {
  Arena *arena;
  char *data;  // always terminated
  size_t length;
  size_t capacity;
} Text;

Text text_open(Arena *arena);
void text_append(Text *text, const char *string);
void text_append_bytes(Text *text, const void *bytes, size_t length);
void text_printf(Text *text, const char *format, ...) PRINTF_LIKE(2);
void text_vprintf(Text *text, const char *format, va_list arguments);

// Appends `lines` with `ending` in place of each newline.
void text_append_lines(Text *text, const char *lines, const char *ending);

// Appends `separator` unless the text is still empty.
void text_separate(Text *text, const char *separator);

char *str_format(Arena *arena, const char *format, ...) PRINTF_LIKE(2);
char *str_vformat(Arena *arena, const char *format, va_list arguments);
char *str_copy(Arena *arena, const char *string);  // NULL stays NULL
char *str_trim(Arena *arena, const char *string);
char *str_join(Arena *arena, Strings strings, const char *separator);
Strings str_split(Arena *arena, const char *string, char separator);  // "" has no parts

// With `fresh` in place of each `old`, which is not empty.
char *str_replace(Arena *arena, const char *string, const char *old, const char *fresh);

// Turns `mark` and two hex digits into that byte, as in a URL, and sanitizes the result.
char *str_unescape(Arena *arena, const char *string, size_t length, char mark);

// Valid UTF-8 with no zero byte: whatever else is in `bytes` becomes U+FFFD.
char *str_sanitize(Arena *arena, const char *bytes, size_t length);

// At most `limit` bytes of `string`, cut between characters, and "..." if anything was cut.
const char *str_clip(Arena *arena, const char *string, size_t limit);

// The shortest decimal form that reads back as the same double.
char *str_from_double(Arena *arena, double value);

bool str_equal(const char *a, const char *b);  // NULL equals only NULL
bool str_starts(const char *string, const char *prefix);
bool str_ends(const char *string, const char *suffix);
bool str_is_identifier(const char *string);
bool str_is_word_char(char c);
size_t str_word_length(const char *string);  // of the word characters with which it starts

int strings_find(Strings strings, const char *string);  // -1 if absent
bool strings_contain(Strings strings, const char *string);
void strings_sort(Strings strings);                       // in natural order: v9 before v10
Strings strings_distinct(Arena *arena, Strings strings);  // sorts them, and gives each once

// Appends the string unless it is there already, and says whether it was new.
bool strings_add(Arena *arena, Strings *strings, const char *string);

// Those that have this ending, without it.
Strings strings_stems(Arena *arena, Strings strings, const char *ending);

// A view of an array that ends in NULL.
Strings strings_of(const char *const *array);

// The candidate that `word` is most likely a misspelling of, or NULL.
const char *str_nearest(const char *word, Strings candidates);

// Sets the hint to "did you mean ...?", or to the list of candidates. Returns false.
bool error_suggest(Error *error, const char *word, Strings candidates);
