// What the judge does to one element: draw an input, or hold an output to its bound.
// Like number.h this is compiled for both host and device, so the two judge alike to the bit.
#pragma once

#include "program/number.h"

typedef enum {
  DRAW_NORMAL,
  DRAW_INTEGERS,  // small ones, whose sums are exact
  DRAW_ROWS,      // zero, tiny, huge and normal rows in turn
  DRAW_POSITIVE,
  DRAW_OFFSET,
  DRAW_TINY,
  DRAW_HUGE,
  DRAW_BROAD,  // normal, but so wide that a running maximum keeps moving
  // The extreme kinds, which an op's author may not have thought of.
  DRAW_FAR_ROWS,     // nearly constant rows of the leading input, far above and below zero in turn
  DRAW_OPPOSED,      // the leading input much further below zero, and the others positive
  DRAW_WHOLE_RANGE,  // integers of any size, with both ends of their range
  DRAW_COUNT,
  DRAW_RECORDED,   // not drawn at all
  DRAW_GENERATED,  // by the generator of a live reference
} Distribution;

enum { EXTREME_DISTRIBUTIONS = 1 << DRAW_FAR_ROWS | 1 << DRAW_OPPOSED | 1 << DRAW_WHOLE_RANGE };

// The first lies just below a power of two, where a float's spacing is finest.
enum { FAR_OFFSET = 2000, OPPOSED_OFFSET = 1 << 18 };

typedef struct {
  void *data;
  NumberFormat format;
  Index count;
  Index row_length;  // 0 for a tensor that has no rows
  Distribution distribution;
  Bits seed;
  bool ranged;
  double low, high;
  bool leads;            // it is the op's first floating input of the highest rank
  int significant_bits;  // the most that an integer from the whole range has
} Fill;

PORTABLE Bits scramble(Bits z) {
  z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9ULL;
  z = (z ^ (z >> 27)) * 0x94D049BB133111EBULL;
  return z ^ (z >> 31);
}

// The sum of eight uniform numbers: close to normal out to 4.9 sigma, and made without libm.
PORTABLE double draw_normal(Bits key) {
  Index sum = 0;
  for (int half = 0; half < 2; half++) {
    key = scramble(key + 0x9E3779B97F4A7C15ULL);
    for (int shift = 0; shift < 64; shift += 16) sum += (Index)(key >> shift & 0xFFFF);
  }
  return (double)(sum - 4LL * 0xFFFF) * (1 / 53509.92);
}

// One element in 64 stands out, so that a row is not constant even in a format with few bits.
PORTABLE double draw_far(const Fill *fill, Index index, double offset, double normal) {
  const double low = fill->ranged ? fill->low * 0.75 : -fill->format.largest / 4;
  const double high = fill->ranged ? fill->high * 0.75 : fill->format.largest / 4;
  const double centre = offset < low ? low : offset > high ? high : offset;
  const Index column = fill->row_length ? index % fill->row_length : index;
  return centre + normal - (column % 64 ? 0 : centre / 256);
}

PORTABLE double draw_float(const Fill *fill, Index index, Bits key) {
  const double reach = fill->high > -fill->low ? fill->high : -fill->low;
  const double tiny = 0x1p-12;
  const double huge = fill->ranged ? reach / 5 : 64;
  const double normal = draw_normal(key);
  switch (fill->distribution) {
    case DRAW_INTEGERS: return (double)((Index)(key % 5) - 2);
    case DRAW_POSITIVE: return double_abs(normal);
    case DRAW_OFFSET: return normal + 8;
    case DRAW_TINY: return normal * tiny;
    case DRAW_HUGE: return normal * huge;
    case DRAW_BROAD: return normal * 4;
    case DRAW_FAR_ROWS: {
      const Index row = fill->row_length ? index / fill->row_length : 0;
      const double offset = (double)(FAR_OFFSET - row % 16 * 24);  // so that rows round differently
      return fill->leads ? draw_far(fill, index, row % 2 ? -offset : offset, normal) : normal;
    }
    case DRAW_OPPOSED:
      return fill->leads ? draw_far(fill, index, -OPPOSED_OFFSET, normal) : double_abs(normal);
    case DRAW_ROWS: {
      const Bits row = fill->row_length ? (Bits)(index / fill->row_length) + fill->seed : 3;
      const Bits turn = row % 4;
      // Every other row of zeros is negative, which a comparison of bits may put below all else.
      const bool is_negative = row % 8 == 4 && (!fill->ranged || fill->low < 0);
      if (turn == 0) return double_from_bits((Bits)is_negative << 63);
      return normal * (turn == 1 ? tiny : turn == 2 ? huge : 1);
    }
    default: return normal;
  }
}

// Half of the draws fill the word, and the others have any shorter length.
PORTABLE double draw_word(const Fill *fill, Bits key) {
  const int bits = fill->format.bits;
  const int length = key & 1 ? bits : 1 + (int)(key >> 8 & 0xFFFF) % bits;
  const int kept = length < fill->significant_bits ? length : fill->significant_bits;
  const Bits word = scramble(key);
  const double top =
      fill->format.is_signed ? (double)((Index)word >> (64 - kept)) : (double)(word >> (64 - kept));
  return top * power_of_two(length - kept);
}

// The other kinds stay small where the op gives no range, since some ops count on that.
PORTABLE double draw_integer(const Fill *fill, Index index, Bits key, double uniform) {
  const NumberFormat *format = &fill->format;
  const bool whole = fill->distribution == DRAW_WHOLE_RANGE;
  const bool fills_dtype = whole || format->bits < 8;
  const double least = !format->is_signed ? 0 : fills_dtype ? -format->largest - 1 : -100;
  const double low = fill->ranged ? fill->low : least;
  const double high = fill->ranged ? fill->high : fills_dtype ? format->largest : low + 200;
  const bool has_ends = whole && (fill->ranged || format->bits <= fill->significant_bits);
  if (has_ends && index % 7 == 0) return index % 2 ? low : high;
  if (whole && !fill->ranged) return draw_word(fill, key);
  return low + (double)(Index)(uniform * (high - low + 1));
}

// Sums of the kind `integers` are compared exactly, so it keeps to whole numbers if there are any.
PORTABLE double draw_inside(const Fill *fill, double uniform) {
  const double value = fill->low + uniform * (fill->high - fill->low);
  if (fill->distribution != DRAW_INTEGERS || double_abs(value) > 0x1p52) return value;
  const double inward = (double)(Index)value;
  const double outward = inward + (value < 0 ? -1 : 1);
  if (inward >= fill->low && inward <= fill->high) return inward;
  return outward >= fill->low && outward <= fill->high ? outward : value;
}

// A draw that falls outside the op's range is replaced by a uniform one inside it.
PORTABLE void fill_element(const Fill *fill, Index index) {
  const NumberFormat *format = &fill->format;
  const Bits key = scramble(fill->seed + (Bits)index * 0xD1B54A32D192ED03ULL);
  const double uniform = (double)(Index)(scramble(key) >> 32) * 0x1p-32;
  double value;
  if (format->exponent_bits) {
    value = draw_float(fill, index, key);
    if (fill->ranged && (value < fill->low || value > fill->high)) {
      value = draw_inside(fill, uniform);
    }
    if (double_abs(value) > format->largest) value = value < 0 ? -format->largest : format->largest;
    if (!format->is_signed) value = double_abs(value);
  } else {
    value = draw_integer(fill, index, key, uniform);
  }
  number_store(format, fill->data, index, number_encode(format, value));
}

// Every field merges by adding or by taking the larger, so zero bytes are an empty tally.
// A least value is kept as its complement.
typedef struct {
  Bits wrong, unwritten, not_finite, zeros, undefined;
  Bits not_first, last;  // indices of wrong elements
  Bits not_first_row, last_row, not_first_column, last_column;
  Bits not_least_ratio, most_ratio;  // of got to expected, as ordered bits
  Bits worst;                        // the error over what is allowed, above the element's index
} Counts;

enum { TALLY_SUMS = 5, TALLY_FIELDS = 14, TALLY_LINES = 4096, WORST_INDEX_BITS = 40 };

typedef struct {
  Counts counts;
  unsigned rows[TALLY_LINES / 32];  // which hold a wrong element, modulo TALLY_LINES
  unsigned columns[TALLY_LINES / 32];
} Tally;

typedef struct {
  int rank;
  bool dense;
  Index shape[8], strides[8];
  Index elements;
} Geometry;

typedef struct {
  void *got;
  const double *expected, *bound;
  const unsigned char *mask;
  const unsigned char *flagged;  // by a verify kernel; it replaces the comparison
  NumberFormat format;
  Geometry geometry;
  bool exact;
  bool extreme;  // the inputs are, so the reference may have no answer
  double rtol, atol;
  Bits poison;         // what an element holds if nothing wrote it
  const void *before;  // or, for an inout tensor, where to find that
  Tally *tally;
} Compare;

PORTABLE Index geometry_offset(const Geometry *geometry, Index index) {
  if (geometry->dense) return index;
  Index offset = 0;
  for (int i = geometry->rank - 1; i >= 0; i--) {
    offset += index % geometry->shape[i] * geometry->strides[i];
    index /= geometry->shape[i];
  }
  return offset;
}

PORTABLE void keep_larger(Bits *kept, Bits value) {
  if (value > *kept) *kept = value;
}

PORTABLE Bits ordered_bits(double value) {
  const Bits bits = double_to_bits(value);
  return bits >> 63 ? ~bits : bits | 1ULL << 63;
}

PORTABLE void mark_line(unsigned *lines, Index line) {
  unsigned *word = lines + line % TALLY_LINES / 32;
  const unsigned bit = 1U << (line % 32);
#ifdef __CUDACC__
  if (!(*word & bit)) atomicOr(word, bit);
#else
  *word |= bit;
#endif
}

PORTABLE double allowed_error(const Compare *compare, double expected, double bound) {
  if (compare->exact) return 0;
  const double size = double_abs(expected) > compare->format.largest ? compare->format.largest
                                                                     : double_abs(expected);
  const double allowed = bound + compare->atol + compare->rtol * size;
  return allowed + number_ulp(&compare->format, size + allowed) / 2;
}

// The error as a multiple of what is allowed: above 1 is wrong. NaN never matches.
PORTABLE double excess_error(const Compare *compare, double got, double expected, double bound) {
  const NumberFormat *format = &compare->format;
  const double infinity = double_infinity();
  if (double_is_nan(got)) return infinity;
  const double allowed = allowed_error(compare, expected, bound);
  if (compare->exact || double_abs(expected) > format->largest) {
    const double rounded = number_decode(format, number_encode(format, expected));
    if (got == rounded) return 0;
    if (compare->exact) return 2 + double_abs(got - rounded);
  }
  if (double_abs(got) == infinity) {
    return (got > 0 ? expected : -expected) + allowed >= format->largest ? 1 : infinity;
  }
  const double error = double_abs(got - expected);
  return error == 0 ? 0 : error == infinity ? infinity : error / allowed;
}

PORTABLE Bits untouched_bits(const Compare *compare, Index offset) {
  return compare->before ? number_load(&compare->format, compare->before, offset) : compare->poison;
}

PORTABLE void count_wrong(const Compare *compare, Index index, double got, double expected,
                          Counts *counts) {
  const Geometry *geometry = &compare->geometry;
  const Index columns = geometry->rank ? geometry->shape[geometry->rank - 1] : 1;
  counts->wrong++;
  counts->not_finite += !(double_abs(got) < double_infinity());
  counts->zeros += got == 0;
  keep_larger(&counts->not_first, ~(Bits)index);
  keep_larger(&counts->last, (Bits)index);
  keep_larger(&counts->not_first_row, ~(Bits)(index / columns));
  keep_larger(&counts->last_row, (Bits)(index / columns));
  keep_larger(&counts->not_first_column, ~(Bits)(index % columns));
  keep_larger(&counts->last_column, (Bits)(index % columns));
  keep_larger(&counts->not_least_ratio, ~ordered_bits(got / expected));
  keep_larger(&counts->most_ratio, ordered_bits(got / expected));
  mark_line(compare->tally->rows, index / columns);
  mark_line(compare->tally->columns, index % columns);
}

// An integer that does not fit its output might wrap or saturate, and the op does not say which.
PORTABLE bool is_answer(const NumberFormat *format, double expected, double bound) {
  if (!(double_abs(expected) < double_infinity()) || !(bound >= 0)) return false;
  const double least = format->is_signed ? -format->largest - 1 : 0;
  return format->exponent_bits || (expected >= least && expected <= format->largest);
}

PORTABLE void compare_element(const Compare *compare, Index index, Counts *counts) {
  const Index offset = geometry_offset(&compare->geometry, index);
  if (compare->mask && !compare->mask[offset]) return;
  const Bits bits = number_load(&compare->format, compare->got, offset);
  const double got = number_decode(&compare->format, bits);
  const double expected = compare->flagged ? 0 : compare->expected[offset];
  const double bound = compare->bound ? compare->bound[offset] : 0;
  if (compare->extreme && !is_answer(&compare->format, expected, bound)) return;
  if (double_is_nan(expected) || double_is_nan(bound) || bound < 0) {
    counts->undefined++;
    return;
  }
  const double excess = compare->flagged && !double_is_nan(got)
                            ? 2.0 * (compare->flagged[offset] != 0)
                            : excess_error(compare, got, expected, bound);
  // The top 24 bits of a positive double order it well enough.
  keep_larger(&counts->worst,
              double_to_bits(excess) >> WORST_INDEX_BITS << WORST_INDEX_BITS | (Bits)index);
  if (excess <= 1) return;
  counts->unwritten += bits == untouched_bits(compare, offset);
  count_wrong(compare, index, got, expected, counts);
}

// Puts back what an element held before the run, so that a write between the elements stands out.
PORTABLE void erase_element(const Compare *compare, Index index) {
  const Index offset = geometry_offset(&compare->geometry, index);
  number_store(&compare->format, compare->got, offset, untouched_bits(compare, offset));
}

// Compares memory with a copy of it, or, if there is none, with a repeated byte.
typedef struct {
  const unsigned char *data, *original;
  unsigned char byte;
  Index bytes;
  Tally *tally;
} Match;

// Takes the eight bytes from `8 * word` on.
PORTABLE void match_word(const Match *match, Index word, Counts *counts) {
  const Index end = 8 * word + 8 < match->bytes ? 8 * word + 8 : match->bytes;
  if (end == 8 * word + 8 && (Bits)match->data % 8 == 0) {
    const Bits wanted = match->original ? ((const Bits *)match->original)[word]
                                        : match->byte * 0x0101010101010101ULL;
    if (((const Bits *)match->data)[word] == wanted) return;
  }
  for (Index at = 8 * word; at < end; at++) {
    if (match->data[at] == (match->original ? match->original[at] : match->byte)) continue;
    counts->wrong++;
    keep_larger(&counts->not_first, ~(Bits)at);
    keep_larger(&counts->last, (Bits)at);
  }
}

// Reads memory, which pushes whatever was in L2 out, or brings this in.
typedef struct {
  const void *data;
  Index bytes;
} Touch;

// How long a kernel that only watches the clock ran, and how long it was kept from running.
typedef struct {
  Bits own_ns, lost_ns;
} Vigil;

typedef struct {
  void *to;
  const void *from;
  Index bytes;  // a multiple of 16
} Copy;
