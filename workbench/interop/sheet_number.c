#include "interop/sheet_number.h"

#include <string.h>

// How many groups of three digits follow `mark`, if the text is a whole number written so; else 0.
static size_t count_groups(Arena *arena, const char *text, char mark) {
  const Strings groups = str_split(arena, text + (*text == '-'), mark);
  EACH (group, groups) {
    const size_t digits = strspn(*group, "0123456789");
    const bool leads = group == groups.items;
    if ((*group)[digits] || (leads ? digits < 1 || digits > 3 || **group == '0' : digits != 3))
      return 0;
  }
  return groups.count ? groups.count - 1 : 0;
}

static bool is_ambiguous(size_t commas, size_t points, NumberStyle style) {
  // A size with decimals is unlikely, and so is a factor such as alpha in the thousands.
  if (commas == 1) return style.is_whole == style.has_decimal_comma;
  return points == 1 && style.is_whole;
}

const char *sheet_number(Arena *arena, const char *cell, NumberStyle style, Error *error) {
  const size_t commas = count_groups(arena, cell, ',');
  const size_t points = count_groups(arena, cell, '.');
  if (is_ambiguous(commas, points, style)) {
    error_set(error, ERROR_BAD_INPUT, "the %s in `%s` could mark decimals or thousands",
              commas ? "comma" : "point", cell);
    return HINT_NULL(error, "write whole numbers in plain digits, and decimals with a point");
  }
  if (points > 1) return str_replace(arena, cell, ".", "");
  if (commas > 1 || (commas && style.is_whole)) return str_replace(arena, cell, ",", "");
  const bool is_decimal =
      strchr(cell, ',') == strrchr(cell, ',') && !cell[strspn(cell, "0123456789,eE+-")];
  return is_decimal ? str_replace(arena, cell, ",", ".") : cell;
}
