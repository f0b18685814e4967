// The arithmetic is unsigned, so that dividing by a power of two is a shift, and has 32 bits
// wherever the values allow. A negative stride wraps around, and the final conversion undoes that.
#include "jit/cuda_layout.h"

#include <inttypes.h>

#include "layout/algebra.h"
#include "layout/notation.h"

typedef struct {
  Algebra *algebra;
  Text *text;
  const Layout *layout;
  const Term
      *start;  // the value at 0 before any swizzle, which has every component of a coordinate
  bool wide;
} Writer;

static const char *signed_type(bool wide) {
  return wide ? "long long" : "int";
}

static const char *unsigned_type(bool wide) {
  return wide ? "unsigned long long" : "unsigned";
}

static const char *constant(const Writer *writer, int64_t value) {
  Arena *arena = writer->algebra->arena;
  if (writer->wide) return str_format(arena, "%" PRIu64 "ull", (uint64_t)value);
  return str_format(arena, "%" PRIu32 "u", (uint32_t)value);
}

static void write_step(const Writer *writer, const char *digit, Leaf leaf) {
  if (leaf.stride.kind != STRIDE_F2) {
    text_printf(writer->text, " + %s * %s", digit, constant(writer, leaf.stride.scale));
    return;
  }
  for (int bit = 0; bit < bit_length(leaf.stride.scale); bit++) {
    if (!(leaf.stride.scale >> bit & 1)) continue;
    text_printf(writer->text, " ^ %s * %s", digit, constant(writer, INT64_C(1) << bit));
  }
}

// Writes the start plus the steps that lie in this direction, with an index for each mode.
static void write_sum(const Writer *writer, Layouts modes, int64_t start, Stride direction) {
  Algebra *algebra = writer->algebra;
  text_append(writer->text, constant(writer, start));
  for (size_t index = 0; index < modes.count; index++) {
    const Leaves leaves = leaves_merge(algebra, layout_leaves(algebra, modes.items[index]));
    int64_t weight = 1;
    EACH (leaf, leaves) {
      Text digit = text_open(algebra->arena);
      text_printf(&digit, "i%zu", index);
      if (weight > 1) text_printf(&digit, " / %" PRId64 "u", weight);
      weight *= leaf->extent;
      if (weight < modes.items[index]->size) text_printf(&digit, " %% %" PRId64 "u", leaf->extent);
      if (leaf->stride.scale && stride_same_direction(leaf->stride, direction))
        write_step(writer, digit.data, *leaf);
    }
  }
}

static void write_components(const Writer *writer, Layouts modes, const Term *start, Stride place) {
  if (start->kind == TERM_INTEGER) {
    text_printf(writer->text, "value_type(");
    write_sum(writer, modes, start->integer, place);
    text_append(writer->text, "), ");
    return;
  }
  const int level = MIN_OF(place.path_length, LAYOUT_MAX_PATH - 1);
  const bool reachable = place.path_length < LAYOUT_MAX_PATH;
  place.path_length = (uint8_t)(level + 1);
  for (size_t i = 0; i < start->items.count; i++) {
    place.path[level] = (uint8_t)i;
    write_components(writer, reachable && i <= UINT8_MAX ? modes : (Layouts){0},
                     start->items.items[i], place);
  }
}

static void write_offset(const Writer *writer, Layouts modes) {
  const Swizzle swizzle = writer->layout->frame.swizzle;
  text_printf(writer->text, "    const %s at = ", unsigned_type(writer->wide));
  write_sum(writer, modes, writer->start->integer, (Stride){.kind = writer->layout->kind});
  text_append(writer->text, ";\n    return value_type(at");
  const char *mask = constant(writer, ((INT64_C(1) << swizzle.bits) - 1) << swizzle.base);
  if (swizzle.bits && swizzle.shift > 0) {
    text_printf(writer->text, " ^ (at >> %d & %s)", swizzle.shift, mask);
  } else if (swizzle.bits) {
    text_printf(writer->text, " ^ (at & %s) << %d", mask, -swizzle.shift);
  }
  text_append(writer->text, ");\n");
}

static void write_function(const Writer *writer, Layouts modes) {
  Text *text = writer->text;
  const bool coordinates = writer->start->kind == TERM_TUPLE;
  text_printf(text, "  __device__ constexpr %s operator()(",
              coordinates ? "coordinate" : "value_type");
  for (size_t i = 0; i < modes.count; i++) {
    text_printf(text, "%s[[maybe_unused]] %s i%zu", i ? ", " : "",
                unsigned_type(modes.items[i]->size > INT32_MAX), i);
  }
  text_append(text, ") const {\n");
  if (coordinates) {
    text_append(text, "    return {{");
    write_components(writer, modes, writer->start, (Stride){.kind = STRIDE_COORDINATE});
    text_append(text, "}};\n");
  } else {
    write_offset(writer, modes);
  }
  text_append(text, "  }\n");
}

// Adds up the magnitudes of the components, and counts them.
static int measure_start(Algebra *algebra, const Term *start, int64_t *reach) {
  if (start->kind == TERM_INTEGER) {
    const int64_t magnitude =
        algebra_multiply(algebra, start->integer, start->integer < 0 ? -1 : 1);
    *reach = algebra_add(algebra, *reach, magnitude);
    return 1;
  }
  int components = 0;
  EACH (item, start->items) components += measure_start(algebra, *item, reach);
  return components;
}

static bool needs_64_bits(Algebra *algebra, const Layout *layout, int64_t reach) {
  const Leaves leaves = layout_leaves(algebra, layout);
  EACH (leaf, leaves) {
    const int64_t steps = leaf->stride.scale < 0 ? 1 - leaf->extent : leaf->extent - 1;
    const int64_t farthest =
        algebra_multiply(algebra, steps, leaf->stride.kind == STRIDE_F2 ? 4 : 1);
    reach = algebra_add(algebra, reach, algebra_multiply(algebra, farthest, leaf->stride.scale));
  }
  const Swizzle swizzle = layout->frame.swizzle;
  return reach > INT32_MAX || swizzle.bits + swizzle.base + imaxabs(swizzle.shift) > 31;
}

static void write_measure(Text *text, const char *name, int64_t value) {
  text_printf(text, "  static constexpr %s %s = %" PRId64 ";\n", signed_type(value > INT32_MAX),
              name, value);
}

void cuda_write_layout(Text *text, const char *name, const Layout *layout) {
  Error error;
  Algebra algebra = {.arena = text->arena, .error = &error};
  const Layout *unswizzled =
      layout_framed(&algebra, layout, (LayoutFrame){.origin = layout->frame.origin});
  Writer writer = {&algebra, text, layout,
                   layout_evaluate(&algebra, unswizzled, term_integer(&algebra, 0)), false};
  int64_t reach = 0;
  const int components = measure_start(&algebra, writer.start, &reach);
  writer.wide = needs_64_bits(&algebra, layout, reach);
  if (algebra.failed) {
    text_printf(text, "static_assert(false, \"the values of cfg::%s overflow 64 bits\");\n", name);
    return;
  }

  text_printf(text, "// %s\nstruct %s_t {\n  using value_type = %s;\n",
              layout_print(text->arena, layout), name, signed_type(writer.wide));
  write_measure(text, "rank", (int64_t)layout_rank(layout));
  write_measure(text, "size", layout->size);
  if (writer.start->kind == TERM_TUPLE) {
    write_measure(text, "components", components);
    text_append(text,
                "  struct coordinate {\n    value_type items[components];\n"
                "    __device__ constexpr value_type operator[](int i) const { return items[i]; }\n"
                "  };\n");
  }
  write_function(&writer, (Layouts){&layout, 1, 0});
  if (layout->modes.count > 1) write_function(&writer, layout->modes);
  const int64_t cosize = layout_cosize(&algebra, layout);
  if (!algebra.failed) write_measure(text, "cosize", cosize);
  text_printf(text, "};\n__device__ constexpr %s_t %s{};\n", name, name);
}
