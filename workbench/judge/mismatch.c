// Describing a wrong output: how many elements, the worst one, and the pattern that they form.
#include <math.h>

#include "judge/internal.h"

typedef struct {
  const char *name;  // stable, for programs
  const char *words;
} Pattern;

static double from_ordered(Bits bits) {
  return double_from_bits(bits >> 63 ? bits << 1 >> 1 : ~bits);
}

// The distance between the marked lines if it is always the same, else 0. Also counts them.
static Index line_period(const unsigned *lines, Index *count) {
  Index previous = -1;
  Index period = -1;
  *count = 0;
  for (Index line = 0; line < TALLY_LINES; line++) {
    if (!(lines[line / 32] >> (line % 32) & 1)) continue;
    if (previous >= 0) period = period < 0 || period == line - previous ? line - previous : 0;
    previous = line;
    ++*count;
  }
  return MAX_OF(period, 0);
}

// Returns NULL if the wrong elements lie in all lines of this kind.
static const char *describe_lines(Arena *arena, const char *kind, const unsigned *lines,
                                  Index first, Index last, Index total, Index wrong) {
  Index count;
  const Index period = line_period(lines, &count);
  const Index seen = MIN_OF(total, TALLY_LINES);
  if (total == 1 || (count == seen && last - first + 1 == total)) return NULL;
  if (first == last) return str_format(arena, "only %s %lld of %lld", kind, first, total);
  if (period > 1 && count > 2)
    return str_format(arena, "only one %s in every %lld, from %s %lld", kind, period, kind, first);
  if (period == 1 || (wrong >= 16 && last - first < total / 2)) {
    return str_format(arena, "only %ss %lld to %lld of %lld", kind, first, last, total);
  }
  const bool too_few_to_tell = wrong < 4 * seen && wrong < 4 * count;
  return too_few_to_tell ? NULL
                         : str_format(arena, "only some %ss, from %lld to %lld", kind, first, last);
}

typedef enum { EXTENT_ALL, EXTENT_LAST_TILE, EXTENT_OTHER } Extent;

// A last tile starts at a multiple of its size, and is ragged or else one of several.
static Extent find_extent(Index first, Index last, Index total, Index largest_tile) {
  if (last != total - 1) return EXTENT_OTHER;
  if (first == 0) return EXTENT_ALL;
  const Index tile = first & -first;
  const Index rest = total - first;
  const bool is_tile = rest < tile || (rest == tile && tile >= 8 && first >= 3 * tile);
  return is_tile && tile >= 4 && rest <= largest_tile ? EXTENT_LAST_TILE : EXTENT_OTHER;
}

// Whether the wrong elements are most of a last tile, and no others.
static bool fill_last_tile(const Counts *counts, Index rows, Index columns) {
  enum { MOST_TILE_ROWS = 256 };
  const Index first_row = (Index)~counts->not_first_row;
  const Index first_column = (Index)~counts->not_first_column;
  const Extent down = find_extent(first_row, (Index)counts->last_row, rows, MOST_TILE_ROWS);
  const Extent across = find_extent(first_column, (Index)counts->last_column, columns, columns);
  return MAX_OF(down, across) == EXTENT_LAST_TILE &&
         2 * (Index)counts->wrong > (rows - first_row) * (columns - first_column);
}

static Pattern find_place(Arena *arena, const Buffer *buffer, const Tally *tally) {
  const Counts *counts = &tally->counts;
  const Index columns = buffer->rank ? buffer->shape[buffer->rank - 1] : 1;
  const Index rows = buffer->elements / columns;
  const Index first_row = (Index)~counts->not_first_row;
  const Index first_column = (Index)~counts->not_first_column;
  const Index wrong = (Index)counts->wrong;
  const char *in_rows =
      describe_lines(arena, "row", tally->rows, first_row, (Index)counts->last_row, rows, wrong);
  const char *in_columns = describe_lines(arena, "column", tally->columns, first_column,
                                          (Index)counts->last_column, columns, wrong);
  if (!in_rows && !in_columns)
    return (Pattern){wrong > buffer->elements / 2 ? "everywhere" : "scattered", NULL};

  const char *words = in_rows && in_columns ? str_format(arena, "%s, and %s", in_rows, in_columns)
                      : in_rows             ? in_rows
                                            : in_columns;
  if (fill_last_tile(counts, rows, columns))
    return (Pattern){"last_tile",
                     str_format(arena, "%s, as if the last tile were mishandled", words)};
  return (Pattern){in_rows ? "some_rows" : "some_columns", words};
}

static Pattern find_kind(Arena *arena, const Tensor *tensor, const Counts *counts) {
  const double least = from_ordered(~counts->not_least_ratio);
  const double most = from_ordered(counts->most_ratio);
  const double excess = double_from_bits(counts->worst >> WORST_INDEX_BITS << WORST_INDEX_BITS);
  if (counts->unwritten == counts->wrong)
    return (Pattern){"never_written", "they were never written"};
  if (counts->not_finite == counts->wrong) {
    return (Pattern){"not_finite", "they are NaN or infinite: look for an overflow, 0/0, or a read "
                                   "of memory that nothing wrote"};
  }
  if (tensor->comparison == COMPARE_VERIFY)
    return (Pattern){"rejected", "the op's verifier rejects them"};
  if (counts->zeros == counts->wrong) return (Pattern){"zeros", "they are zero"};
  if (counts->wrong >= 4 && fabs(most - least) < 0.02 * fabs(most) &&
      fabs(most - 1) > 2 * fabs(most - least)) {
    return (Pattern){
        "constant_factor",
        str_format(arena, "they are all %.3g times what they should be", (least + most) / 2)};
  }
  if (least > 0.95 && most < 1.05 && isfinite(excess)) {
    return (Pattern){"precision",
                     "they are close, as if something were rounded or accumulated too coarsely"};
  }
  return (Pattern){"values", NULL};
}

static double read_double(Executor *executor, const Memory *memory, Index offset) {
  double value = NAN;
  if (memory->handle)
    executor->ops->read(executor, &value, memory->address + sizeof value * (size_t)offset,
                        sizeof value);
  return value;
}

static void set_value(Json *object, const char *key, double value) {
  if (isfinite(value)) json_set_number(object, key, value);
  if (!isfinite(value))
    json_set_string(object, key, isnan(value) ? "nan" : value > 0 ? "inf" : "-inf");
}

static const char *describe_worst(Judge *judge, const Trial *trial, int tensor, Index index,
                                  Json *worst) {
  Executor *executor = judge->executor;
  const Compare compare = trial_comparison(judge, trial, tensor);
  const Index offset = geometry_offset(&compare.geometry, index);
  Json *at = json_set_array(worst, "at");
  Index inner = compare.geometry.elements;
  for (int i = 0; i < compare.geometry.rank; i++) {
    inner /= compare.geometry.shape[i];
    json_push(at, json_int(executor->arena, index / inner % compare.geometry.shape[i]));
  }
  Bits raw = 0;
  const size_t bits = (size_t)compare.format.bits;
  executor->ops->read(executor, &raw,
                      trial_tensor(trial, tensor)->address + (size_t)offset * bits / 8,
                      (bits + 7) / 8);
  const double got = number_decode(&compare.format, bits < 8 ? raw >> (offset % 2 * 4) & 0xF : raw);
  set_value(worst, "got", got);
  const char *place = json_print(executor->arena, at);
  if (compare.flagged) return str_format(executor->arena, "; one is at %s: %.6g", place, got);

  const double expected = read_double(executor, &trial->fixture->expected[tensor], offset);
  const double bound =
      compare.bound ? read_double(executor, &trial->fixture->bound[tensor], offset) : 0;
  const double allowed = allowed_error(&compare, expected, bound);
  set_value(worst, "expected", expected);
  set_value(worst, "allowed_error", allowed);
  return str_format(executor->arena, "; the worst is at %s: got %.6g, expected %.6g within %.2g",
                    place, got, expected, allowed);
}

void mismatch_describe(Judge *judge, const Trial *trial, int index, const Tally *tally,
                       bool present, Finding *finding) {
  Arena *arena = judge->executor->arena;
  const Tensor *tensor = &trial->question->problem.tensors[index];
  const Pattern kind = find_kind(arena, tensor, &tally->counts);
  const Pattern place = find_place(arena, &tensor->buffer, tally);
  Text reason = text_open(arena);
  Json *worst = json_object(arena);
  if (present) {
    const Index worst_index = (Index)(tally->counts.worst & ((1ULL << WORST_INDEX_BITS) - 1));
    text_printf(&reason, "%llu of %lld elements of `%s` are wrong on %s inputs",
                tally->counts.wrong, (long long)tensor->buffer.elements, tensor->buffer.name,
                distribution_name(trial->fixture->distribution));
    text_append(&reason, describe_worst(judge, trial, index, worst_index, worst));
  } else {
    text_printf(&reason, "timed launches got %llu elements of `%s` wrong", tally->counts.wrong,
                tensor->buffer.name);
  }
  if (kind.words) text_printf(&reason, "; %s", kind.words);
  if (place.words) text_printf(&reason, "; %s", place.words);

  Json *evidence = finding_fail(finding, arena, VERDICT_WRONG, kind.name, "%s", reason.data);
  json_set_string(evidence, "tensor", tensor->buffer.name);
  json_set_int(evidence, "wrong", (int64_t)tally->counts.wrong);
  json_set_int(evidence, "elements", tensor->buffer.elements);
  json_set_string(evidence, "pattern", place.name);
  if (present) json_set(evidence, "worst", worst);
}
