// Figures as people read them. Each function gives "-" for NaN.
#pragma once

#include "base/json.h"

const char *show_time(Arena *arena, double microseconds);                 // "173.5 us", "3.06 ms"
const char *show_short_time(Arena *arena, double microseconds);           // also "85 ns"
const char *show_quantity(Arena *arena, double value, const char *unit);  // "137 GFLOP"
const char *show_share(Arena *arena, double share);                       // "82%"
const char *show_ratio(Arena *arena, double ratio);                       // "1.03x"

// An object as "m=4096 n=4096", with this separator.
const char *show_pairs(Arena *arena, const Json *object, const char *separator);

// `pattern` with each {key} replaced by that member of the object: an object as pairs, a list with
// commas, and what is unknown as "-". {key:style} picks a style instead: `time`, `bytes`, `flop`,
// `share`, `ratio`, `tiling` for pairs with commas, or a precision such as .2f, .4g or .12s.
const char *show_fields(Arena *arena, const Json *object, const char *pattern);
