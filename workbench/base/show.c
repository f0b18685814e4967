#include "base/show.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const char *with_digits(Arena *arena, double value, int digits, const char *unit) {
  if (!isfinite(value)) return "-";
  const int whole_digits = value < 1 ? 1 : (int)log10(value) + 1;
  return str_format(arena, "%.*f %s", MAX_OF(digits - whole_digits, 0), value, unit);
}

const char *show_time(Arena *arena, double microseconds) {
  if (microseconds >= 1e6) return with_digits(arena, microseconds / 1e6, 3, "s");
  if (microseconds >= 1e4) return with_digits(arena, microseconds / 1e3, 4, "ms");
  return with_digits(arena, microseconds, microseconds < 10 ? 3 : 4, "us");
}

const char *show_short_time(Arena *arena, double microseconds) {
  if (microseconds < 1) return str_format(arena, "%.0f ns", microseconds * 1e3);
  return show_time(arena, microseconds);
}

const char *show_quantity(Arena *arena, double value, const char *unit) {
  static const char *const PREFIXES[] = {"", "k", "M", "G", "T", "P"};
  size_t step = 0;
  for (; value >= 1000 && step + 1 < COUNT_OF(PREFIXES); step++) value /= 1000;
  return with_digits(arena, value, step ? 3 : 1, str_format(arena, "%s%s", PREFIXES[step], unit));
}

const char *show_share(Arena *arena, double share) {
  return isfinite(share) ? str_format(arena, "%.0f%%", 100 * share) : "-";
}

const char *show_ratio(Arena *arena, double ratio) {
  return isfinite(ratio) ? str_format(arena, "%.3fx", ratio) : "-";
}

const char *show_pairs(Arena *arena, const Json *object, const char *separator) {
  Text text = text_open(arena);
  JSON_EACH (member, object) {
    text_separate(&text, separator);
    text_printf(&text, "%s=%s", json_key(member),
                str_clip(arena, json_display(arena, member), 200));
  }
  return text.data;
}

static const char *show_field(Arena *arena, const Json *value, const char *style) {
  const double number = json_as_number(value);
  if (str_equal(style, "time")) return show_time(arena, number);
  if (str_equal(style, "bytes")) return show_quantity(arena, number, "B");
  if (str_equal(style, "flop")) return show_quantity(arena, number, "FLOP");
  if (str_equal(style, "share")) return show_share(arena, number);
  if (str_equal(style, "ratio")) return show_ratio(arena, number);
  if (str_equal(style, "tiling")) return show_pairs(arena, value, ",");
  if (*style) {
    assert(*style == '.');
    const int precision = (int)strtol(style + 1, NULL, 10);
    if (str_ends(style, "s")) return str_format(arena, "%.*s", precision, json_text(value));
    return str_format(arena, str_ends(style, "g") ? "%.*g" : "%.*f", precision, number);
  }
  if (json_kind(value) == JSON_OBJECT) return show_pairs(arena, value, " ");
  if (json_kind(value) == JSON_ARRAY) return str_join(arena, json_texts(arena, value), ", ");
  return json_kind(value) == JSON_NULL ? "-" : json_display(arena, value);
}

const char *show_fields(Arena *arena, const Json *object, const char *pattern) {
  Text text = text_open(arena);
  for (const char *open; (open = strchr(pattern, '{')); pattern = strchr(open, '}') + 1) {
    char *style = arena_copy(arena, open + 1, strcspn(open + 1, "}"));
    const Json *value = json_get(object, strsep(&style, ":"));
    text_append_bytes(&text, pattern, (size_t)(open - pattern));
    text_append(&text, show_field(arena, value, style ? style : ""));
  }
  text_append(&text, pattern);
  return text.data;
}
