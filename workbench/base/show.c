#include "base/show.h"

#include <math.h>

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
