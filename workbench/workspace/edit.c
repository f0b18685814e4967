#include "workspace/edit.h"

#include <string.h>

enum { MOST_PLACES_NAMED = 5, SHORTEST_NEAR_MATCH = 6, LONGEST_QUOTE = 200 };

static int line_of(const char *text, const char *at) {
  int line = 1;
  for (const char *c = text; c < at; c++) line += *c == '\n';
  return line;
}

static const char *quote_line(Arena *arena, const char *text, const char *at) {
  while (at > text && at[-1] != '\n') at--;
  return str_clip(arena, arena_copy(arena, at, strcspn(at, "\n")), LONGEST_QUOTE);
}

// Where the longest start of `old` that occurs in the text ends, or NULL if that is too short to
// mean anything.
static const char *end_of_near_match(const char *text, const char *old) {
  old += strspn(old, " \t\n");
  const char *end = NULL;
  size_t matched = SHORTEST_NEAR_MATCH - 1;
  size_t too_long = strlen(old) + 1;
  while (matched + 1 < too_long) {
    const size_t length = (matched + too_long) / 2;
    const char *found = memmem(text, strlen(text), old, length);
    if (found) end = found + length;
    *(found ? &matched : &too_long) = length;
  }
  return end;
}

static const char *refuse_absent(Arena *arena, const char *path, const char *text, const char *old,
                                 Error *error) {
  error_set(error, ERROR_BAD_INPUT, "%s does not hold the text `%s`", path,
            str_clip(arena, old, LONGEST_QUOTE));
  const char *end = end_of_near_match(text, old);
  if (!end) return HINT_NULL(error, "quote the file exactly, as `kwb show` gives it");
  return HINT_NULL(error,
                   "quote the file exactly, spaces too; the nearest match ends in line %d: `%s`",
                   line_of(text, end), quote_line(arena, text, end));
}

static const char *refuse_repeated(Arena *arena, const char *path, const char *text,
                                   const char *old, Error *error) {
  Strings lines = {0};
  for (const char *at = text; lines.count < MOST_PLACES_NAMED && (at = strstr(at, old)); at++)
    LIST_PUSH(arena, lines, str_format(arena, "%d", line_of(text, at)));
  error_set(error, ERROR_BAD_INPUT, "%s holds the text `%s` more than once, in lines %s", path,
            str_clip(arena, old, LONGEST_QUOTE), str_join(arena, lines, ", "));
  return HINT_NULL(error, "quote more of what surrounds the one that you mean");
}

const char *edit_apply(Arena *arena, const char *path, const char *text, const char *old,
                       const char *replacement, Error *error) {
  if (!*old) {
    error_set(error, ERROR_BAD_INPUT, "an edit of %s has an empty `old`", path);
    return HINT_NULL(error, "to insert text, quote a line beside the place and repeat it in `new`");
  }
  const char *at = strstr(text, old);
  if (!at) return refuse_absent(arena, path, text, old, error);
  if (strstr(at + 1, old)) return refuse_repeated(arena, path, text, old, error);
  return str_format(arena, "%.*s%s%s", (int)(at - text), text, replacement, at + strlen(old));
}
