// All fragments are built from one pattern: eight rows of four lanes, each with one 32-bit
// register.
#include "layout/fragments.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/dtype.h"

static const char ADVICE[] =
    "names are mma.m16n8k16.bf16.a (or .b, .c), wgmma.m64n128k16.bf16.a (or .c; m64nNk16 takes N "
    "as a second argument), and ldmatrix.x4 or stmatrix.x4 (x1, x2, x4; then .trans or .rows)";

// A step of `rows` down and `columns` across, taken `extent` times.
typedef struct {
  int64_t extent, rows, columns;
} Step;

enum { MAX_STEPS = 3 };

typedef struct {
  int64_t rows, columns;
  Step threads[MAX_STEPS];
  Step values[MAX_STEPS];
} Pattern;

static const Layout *mode_of(Algebra *algebra, const Step *steps, int64_t rows) {
  Leaves leaves = {0};
  for (const Step *step = steps; step < steps + MAX_STEPS; step++) {
    const Leaf leaf = {step->extent, stride_of(step->rows + step->columns * rows)};
    if (leaf.extent > 1) LIST_PUSH(algebra->arena, leaves, leaf);
  }
  return layout_pack(algebra, leaves);
}

// Each warp holds 16 rows. A lane has `packed` neighbours in a row, the same 8 rows down, and so on
// across.
static Pattern sixteen_rows(int64_t rows, int64_t columns, int64_t packed) {
  return (Pattern){rows,
                   columns,
                   {{4, 0, packed}, {8, 1, 0}, {rows / 16, 16, 0}},
                   {{packed, 0, 1}, {2, 8, 0}, {columns / (4 * packed), 0, 4 * packed}}};
}

// Reads a letter and the number after it, as in "m16". Gives -1 if they are not there.
static int64_t read_extent(const char **text, char letter, int64_t placeholder) {
  if (**text != letter) return -1;
  const char *digits = *text + 1;
  const size_t length = placeholder && *digits == 'N' ? 1 : strspn(digits, "0123456789");
  *text = digits + length;
  if (!length || length > 3) return -1;
  return *digits == 'N' ? placeholder : strtol(digits, NULL, 10);
}

// 0 for a type that the tensor cores do not take.
static int64_t operands_per_register(const char *type) {
  static const char *const TYPES[] = {"f16", "bf16", "e4m3", "e5m2", "i8", "u8", NULL};
  Dtype dtype;
  if (str_equal(type, "tf32")) return 1;
  if (str_equal(type, "s8")) return 4;
  const bool known = strings_contain(strings_of(TYPES), type) && dtype_find(type, &dtype);
  return known ? 32 / dtype_traits(dtype)->bits : 0;
}

static bool read_product(Strings parts, int64_t given_n, Pattern *pattern) {
  if (parts.count != 4) return false;
  const bool warpgroup = str_equal(parts.items[0], "wgmma");
  const char *shape = parts.items[1];
  const int64_t packed = operands_per_register(parts.items[2]);
  const char *operand = parts.items[3];
  const int64_t m = read_extent(&shape, 'm', 0);
  const int64_t n = read_extent(&shape, 'n', given_n);
  const int64_t k = read_extent(&shape, 'k', 0);
  if (*shape || !packed || (given_n && given_n != n)) return false;

  const bool full_depth = k == 8 * packed;
  const bool exists = warpgroup ? m == 64 && n % 8 == 0 && n >= 8 && n <= 256 && full_depth
                                : m == 16 && n == 8 && (full_depth || k == 4 * packed);
  if (!exists) return false;
  if (str_equal(operand, "a")) {
    *pattern = sixteen_rows(m, k, packed);
  } else if (str_equal(operand, "c") || str_equal(operand, "d")) {
    *pattern = sixteen_rows(m, n, 2);
  } else if (str_equal(operand, "b") && !warpgroup) {
    *pattern = (Pattern){
        n, k, {{4, 0, packed}, {8, 1, 0}}, {{packed, 0, 1}, {k / (4 * packed), 0, 4 * packed}}};
  } else {
    return false;
  }
  return true;
}

// Row r of the tile is the eight 16-bit elements at the address that lane r gives.
static bool read_matrices(Strings parts, Pattern *pattern) {
  static const char *const COUNTS[] = {"x1", "x2", "x4", NULL};
  const int power = parts.count > 1 ? strings_find(strings_of(COUNTS), parts.items[1]) : -1;
  if (power < 0 || parts.count > 3) return false;
  const int64_t count = 1 << power;
  const int64_t rows = 8 * count;
  if (parts.count == 2) {
    *pattern = (Pattern){rows, 8, {{4, 0, 2}, {8, 1, 0}}, {{2, 0, 1}, {count, 8, 0}}};
  } else if (str_equal(parts.items[2], "trans")) {
    *pattern = (Pattern){rows, 8, {{4, 2, 0}, {8, 0, 1}}, {{2, 1, 0}, {count, 8, 0}}};
  } else if (str_equal(parts.items[2], "rows")) {
    *pattern = (Pattern){rows, 8, {{rows, 1, 0}, {4 / count, 0, 0}}, {{8, 0, 1}}};
  } else {
    return false;
  }
  return true;
}

Fragment fragment_find(Algebra *algebra, const char *name, int64_t n) {
  const Strings parts = str_split(algebra->arena, name, '.');
  const char *family = parts.count ? parts.items[0] : "";
  Pattern pattern = {0};
  bool found = false;
  if (str_equal(family, "mma") || str_equal(family, "wgmma")) {
    found = read_product(parts, n, &pattern);
  } else if (str_equal(family, "ldmatrix") || str_equal(family, "stmatrix")) {
    found = !n && read_matrices(parts, &pattern);
  }
  if (!found) {
    algebra_refuse(algebra, ADVICE, "no instruction has the fragment `%s`%s",
                   str_clip(algebra->arena, name, 60),
                   n ? str_format(algebra->arena, " with N = %" PRId64, n) : "");
  }
  const Layout *tv = layout_pair(algebra, mode_of(algebra, pattern.threads, pattern.rows),
                                 mode_of(algebra, pattern.values, pattern.rows));
  return (Fragment){tv, pattern.rows, pattern.columns};
}
