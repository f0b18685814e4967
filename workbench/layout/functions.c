#include "layout/functions.h"

#include "layout/algebra.h"
#include "layout/banks.h"
#include "layout/copy.h"
#include "layout/f2.h"
#include "layout/fragments.h"
#include "layout/notation.h"

static int64_t integer_at(const Arguments *call, size_t index, const char *what) {
  return term_as_integer(call->algebra, call->terms[index], what);
}

static const Layout *layout_at_argument(const Arguments *call, size_t index) {
  return term_as_layout(call->algebra, call->terms[index]);
}

static const Term *call_layout(const Arguments *call) {
  Algebra *algebra = call->algebra;
  Terms modes = {0};
  for (size_t i = 0; i < call->count; i++) {
    LIST_PUSH(algebra->arena, modes, term_layout(algebra, layout_at_argument(call, i)));
  }
  if (call->count == 1) return modes.items[0];
  return term_layout(algebra, term_as_layout(algebra, term_tuple(algebra, modes)));
}

static const Layout *make_row_major(Algebra *algebra, const Layout *layout) {
  return layout_row_major(algebra, layout_shape(algebra, layout));
}

static const Layout *make_identity(Algebra *algebra, const Layout *layout) {
  return layout_identity(algebra, layout_shape(algebra, layout));
}

static const Layout *flatten(Algebra *algebra, const Layout *layout) {
  return layout_framed(algebra, layout_pack(algebra, layout_leaves(algebra, layout)),
                       layout->frame);
}

static const Term *call_size(const Arguments *call) {
  return term_integer(call->algebra, call->layout->size);
}

static const Term *call_cosize(const Arguments *call) {
  return term_integer(call->algebra, layout_cosize(call->algebra, call->layout));
}

static const Term *call_rank(const Arguments *call) {
  return term_integer(call->algebra, (int64_t)layout_rank(call->layout));
}

static const Term *call_depth(const Arguments *call) {
  return term_integer(call->algebra, call->layout->depth);
}

static const Term *call_sizes(const Arguments *call) {
  int64_t sizes[LAYOUT_MAX_LEAVES];
  const size_t rank = layout_rank(call->layout);
  for (size_t i = 0; i < rank; i++) sizes[i] = layout_mode(call->layout, i)->size;
  return term_integers(call->algebra, sizes, rank);
}

static const Term *call_eval(const Arguments *call) {
  return layout_evaluate(call->algebra, call->layout, call->terms[1]);
}

static const Term *call_inside(const Arguments *call) {
  const Layout *shape = layout_at_argument(call, 1);
  return term_integer(call->algebra, coordinate_inside(call->algebra, call->terms[0], shape));
}

static const Term *call_injective(const Arguments *call) {
  return term_integer(call->algebra, layout_is_injective(call->algebra, call->layout));
}

static const Layout *complement(Algebra *algebra, const Layout *layout, const Term *extent) {
  return layout_complement(
      algebra, layout,
      extent ? term_as_integer(algebra, extent, "the extent") : layout_cosize(algebra, layout));
}

static const Layout *common_domain(Algebra *algebra, const Layout *layout, const Term *other) {
  return layout_common_domain(algebra, layout, term_as_layout(algebra, other));
}

static const Term *call_einfold(const Arguments *call) {
  return term_layout(call->algebra, layout_einfold(call->algebra, call->terms[0]->text,
                                                   layout_at_argument(call, 1)));
}

static const Term *call_swizzle(const Arguments *call) {
  Algebra *algebra = call->algebra;
  const int64_t bits = integer_at(call, 1, "B");
  const int64_t base = integer_at(call, 2, "M");
  const Swizzle swizzle = swizzle_make(algebra, bits, base, integer_at(call, 3, "S"));
  if (call->layout->frame.swizzle.bits) {
    algebra_refuse(algebra, "convert it with f2() first", "%s is swizzled already",
                   layout_quote(algebra, call->layout));
  }
  const LayoutFrame frame = {true, swizzle, call->layout->frame.origin};
  return term_layout(algebra, layout_framed(algebra, call->layout, frame));
}

// A setting is given once for all spatial modes, or as a tuple with an entry for each.
static const Term *setting_for(Algebra *algebra, const Term *setting, size_t mode, size_t modes) {
  if (setting->kind != TERM_TUPLE) return setting;
  if (setting->items.count == modes) return setting->items.items[mode];
  if (modes > 1) {
    algebra_refuse(algebra, "give one integer for all, or a tuple with an entry for each",
                   "%s does not fit %zu spatial modes", term_quote(algebra, setting), modes);
  }
  return setting;
}

static Stencil read_stencil(const Arguments *call, size_t mode, size_t modes) {
  Algebra *algebra = call->algebra;
  Stencil stencil = {.taps = 1, .step = 1, .dilation = 1};
  int64_t *const settings[] = {&stencil.taps, &stencil.step, &stencil.dilation};
  for (size_t i = 0; i < COUNT_OF(settings) && call->terms[i + 1]; i++) {
    *settings[i] = term_as_integer(algebra, setting_for(algebra, call->terms[i + 1], mode, modes),
                                   "each of taps, step and dilation");
  }
  if (!call->terms[4]) return stencil;
  const Term *padding = setting_for(algebra, call->terms[4], mode, modes);
  const bool two_sided = padding->kind == TERM_TUPLE && padding->items.count == 2;
  stencil.before =
      term_as_integer(algebra, two_sided ? padding->items.items[0] : padding, "padding");
  stencil.after =
      term_as_integer(algebra, two_sided ? padding->items.items[1] : padding, "padding");
  return stencil;
}

static const Term *call_stencil_divide(const Arguments *call) {
  return term_layout(call->algebra,
                     layout_stencil_divide(call->algebra, call->layout, read_stencil(call, 0, 1)));
}

static const Term *call_im2col(const Arguments *call) {
  const size_t modes = MAX_OF(layout_rank(call->layout), 2) - 2;
  Stencil *stencils = NEW_ARRAY(call->algebra->arena, Stencil, modes);
  for (size_t i = 0; i < modes; i++) stencils[i] = read_stencil(call, i, modes);
  return term_layout(call->algebra, layout_im2col(call->algebra, call->layout, stencils));
}

static const Term *call_plan_copy(const Arguments *call) {
  Algebra *algebra = call->algebra;
  const Layout *dst = layout_at_argument(call, 1);
  const CopyPlan plan = copy_plan(algebra, call->layout, dst, integer_at(call, 2, "elem_bytes"));
  Term *result = term_record(algebra);
  term_set(algebra, result, "src", term_layout(algebra, plan.src));
  term_set(algebra, result, "dst", term_layout(algebra, plan.dst));
  term_set_integer(algebra, result, "run", plan.run);
  term_set_integer(algebra, result, "vector", plan.vector);
  return result;
}

static const Term *call_copy_tile(const Arguments *call) {
  const Layout *dst = layout_at_argument(call, 1);
  const int64_t src_run = integer_at(call, 2, "src_run");
  return copy_tile(call->algebra, call->layout, dst, src_run, integer_at(call, 3, "dst_run"));
}

static const Term *call_vector_width(const Arguments *call) {
  const int64_t element_bytes = integer_at(call, 1, "elem_bytes");
  return term_integer(call->algebra,
                      layout_vector_width(call->algebra, call->layout, element_bytes));
}

static const Term *with_cost(Algebra *algebra, Term *result, BankCost cost) {
  term_set_integer(algebra, result, "ways", cost.ways);
  term_set_integer(algebra, result, "wavefronts", cost.wavefronts);
  term_set_integer(algebra, result, "ideal", cost.ideal);
  return result;
}

static const Term *call_banks(const Arguments *call) {
  const int64_t element_bytes = integer_at(call, 2, "elem_bytes");
  Term *result = term_record(call->algebra);
  for (size_t i = 0; i < call->count; i++) {
    LIST_PUSH(call->algebra->arena, result->items, call->terms[i]);
  }
  return with_cost(call->algebra, result,
                   banks_count(call->algebra, call->layout, call->terms[1], element_bytes, NULL));
}

static const Term *call_conflict_free(const Arguments *call) {
  const Term *ways = term_field(call->algebra, call_banks(call), "ways");
  return term_integer(call->algebra, ways->integer == 1);
}

static const Term *call_solve_swizzle(const Arguments *call) {
  Algebra *algebra = call->algebra;
  Terms accesses = {0};
  for (size_t i = 2; i < call->count; i++) LIST_PUSH(algebra->arena, accesses, call->terms[i]);
  BankCost cost;
  const Swizzle swizzle =
      banks_solve(algebra, call->layout, accesses, integer_at(call, 1, "elem_bytes"), &cost);
  Term *result = term_layout(
      algebra, layout_framed(algebra, call->layout, (LayoutFrame){true, swizzle, NULL}));
  const int64_t numbers[] = {swizzle.bits, swizzle.base, swizzle.shift};
  term_set(algebra, result, "swizzle", term_integers(algebra, numbers, COUNT_OF(numbers)));
  return with_cost(algebra, result, cost);
}

static const Term *call_fragment(const Arguments *call) {
  Algebra *algebra = call->algebra;
  const Fragment fragment =
      fragment_find(algebra, call->terms[0]->text, call->terms[1] ? integer_at(call, 1, "N") : 0);
  Term *result = term_layout(algebra, fragment.tv);
  term_set(algebra, result, "tile",
           term_integers(algebra, (int64_t[]){fragment.rows, fragment.columns}, 2));
  return result;
}

const LayoutFunction LAYOUT_FUNCTIONS[] = {
    {"layout", "A, ...", "The layout with these modes; a shape is column-major", 1,
     LAYOUT_MAX_ARGUMENTS, .general = call_layout},
    {"row_major", "shape", "The dense layout whose last leaf is contiguous", 1, 1,
     .unary = make_row_major},
    {"identity", "shape", "Maps an index to its coordinate", 1, 1, .unary = make_identity},
    {"swizzle", "A, B, M, S", "Sw<B,M,S> o 0 o A", 4, 4, .general = call_swizzle},
    {"fragment", "name[, N]", "(thread, value) of mma, wgmma, ldmatrix or stmatrix; .tile", 1, 2,
     FIRST_IS_TEXT, .general = call_fragment},
    {"size", "A", "The number of indices", 1, 1, .general = call_size},
    {"sizes", "A", "The size of each mode", 1, 1, .general = call_sizes},
    {"cosize", "A", "The elements of a buffer that holds it", 1, 1, .general = call_cosize},
    {"rank", "A", "The number of modes", 1, 1, .general = call_rank},
    {"depth", "A", "How deeply it is nested", 1, 1, .general = call_depth},
    {"shape", "A", "Its extents", 1, 1, .query = layout_shape},
    {"stride", "A", "Its strides", 1, 1, .query = layout_strides},
    {"injective", "A", "1 if it takes no value twice", 1, 1, .general = call_injective},
    {"eval", "A, coordinate", "The value at an index or a coordinate", 2, 2, .general = call_eval},
    {"inside", "coordinate, shape", "1 if the coordinate lies in the shape", 2, 2, FIRST_IS_TERM,
     .general = call_inside},
    {"slice", "A, coordinate", "The modes under each _, and the offset of the rest", 2, 2,
     .binary = layout_slice},
    {"flatten", "A", "Its leaves, with no nesting", 1, 1, .unary = flatten},
    {"coalesce", "A[, profile]", "The same function with the fewest leaves", 1, 2,
     .binary = layout_coalesce},
    {"einfold", "pattern, A", "Regroups modes, as in '(ab)c -> a(bc)'", 2, 2, FIRST_IS_TEXT,
     .general = call_einfold},
    {"compose", "A, tiler", "A(B(i))", 2, 2, FIRST_IS_DOMAIN, .binary = layout_compose_tiler},
    {"complement", "A[, extent]", "The steps that fill A's gaps, up to the extent", 1, 2,
     .binary = complement},
    {"right_inverse", "A", "R with A(R(i)) = i", 1, 1, .unary = layout_right_inverse},
    {"left_inverse", "A", "R with A(R(A(i))) = A(i)", 1, 1, .unary = layout_left_inverse},
    {"nullspace", "A", "The indices at which it is 0", 1, 1, .unary = layout_nullspace},
    {"order", "A", "Its indices, with the smallest strides fastest", 1, 1, .unary = layout_order},
    {"greatest_common_domain", "X, Y", "The indices on which both shapes are linear", 2, 2,
     .binary = common_domain},
    {"logical_divide", "A, tiler", "((tile, rest), (tile, rest), ...)", 2, 2, FIRST_IS_DOMAIN,
     .binary = layout_logical_divide},
    {"zipped_divide", "A, tiler", "((tile, tile), (rest, rest, ...))", 2, 2, FIRST_IS_DOMAIN,
     .binary = layout_zipped_divide},
    {"tiled_divide", "A, tiler", "((tile, tile), rest, rest, ...)", 2, 2, FIRST_IS_DOMAIN,
     .binary = layout_tiled_divide},
    {"flat_divide", "A, tiler", "(tile, tile, rest, rest, ...)", 2, 2, FIRST_IS_DOMAIN,
     .binary = layout_flat_divide},
    {"logical_product", "A, tiler", "(A, its repetitions)", 2, 2, .binary = layout_logical_product},
    {"blocked_product", "A, B", "Whole blocks of A, arranged as B", 2, 2,
     .binary = layout_blocked_product},
    {"raked_product", "A, B", "Copies of A, interleaved as B", 2, 2,
     .binary = layout_raked_product},
    {"f2", "A", "The same function with F2 strides, its swizzle included", 1, 1,
     .unary = f2_convert},
    {"stencil_divide", "A, taps[, step, dilation, padding]", "(positions, taps)", 2, 5,
     .general = call_stencil_divide},
    {"im2col", "A, taps[, step, dilation, padding]", "(N, spatial..., C) as a matrix of windows", 2,
     5, .general = call_im2col},
    {"plan_copy", "src, dst, elem_bytes", "The copy as loops: .src, .dst, .run, .vector", 3, 3,
     .general = call_plan_copy},
    {"copy_tile", "src, dst, src_run, dst_run", "A tiler for those loops, contiguous on both sides",
     4, 4, .general = call_copy_tile},
    {"vector_width", "A, elem_bytes", "The elements that one aligned instruction can move", 2, 2,
     .general = call_vector_width},
    {"banks", "smem, tv, elem_bytes", "Bank conflicts: .ways, .wavefronts, .ideal", 3, 3,
     .general = call_banks},
    {"conflict_free", "smem, tv, elem_bytes", "1 if the access has no bank conflict", 3, 3,
     .general = call_conflict_free},
    {"solve_swizzle", "smem, elem_bytes, tv, ...",
     "smem under its best swizzle; .swizzle, and as banks", 3, LAYOUT_MAX_ARGUMENTS,
     .general = call_solve_swizzle},
    {0},
};

const LayoutFunction *layout_function(const char *name) {
  for (const LayoutFunction *function = LAYOUT_FUNCTIONS; function->name; function++) {
    if (str_equal(function->name, name)) return function;
  }
  return NULL;
}

Strings layout_function_names(Arena *arena) {
  Strings names = {0};
  for (const LayoutFunction *function = LAYOUT_FUNCTIONS; function->name; function++) {
    LIST_PUSH(arena, names, function->name);
  }
  return names;
}

static void read_arguments(const LayoutFunction *function, Terms given, Arguments *call) {
  Algebra *algebra = call->algebra;
  const char *usage =
      str_format(algebra->arena, "write %s(%s)", function->name, function->parameters);
  if (given.count < function->fewest || given.count > function->most) {
    algebra_refuse(algebra, usage, "it cannot take %zu argument%s", given.count,
                   given.count == 1 ? "" : "s");
    return;
  }
  EACH (term, given) {
    const bool takes_text = !call->count && function->first == FIRST_IS_TEXT;
    const bool is_text = (*term)->kind == TERM_TEXT;
    if (takes_text && !is_text) algebra_refuse(algebra, usage, "its first argument is quoted text");
    call->terms[call->count++] =
        is_text && !takes_text ? notation_read(algebra, (*term)->text, (NamedTerms){0}) : *term;
  }
  if (function->first == FIRST_IS_DOMAIN && term_is_shape(call->terms[0])) {
    call->layout = layout_identity(algebra, call->terms[0]);
  } else if (function->first == FIRST_IS_DOMAIN || function->first == FIRST_IS_LAYOUT) {
    call->layout = term_as_layout(algebra, call->terms[0]);
  }
}

static const Term *apply(const LayoutFunction *function, const Arguments *call) {
  Algebra *algebra = call->algebra;
  if (function->general) return function->general(call);
  if (function->query) return function->query(algebra, call->layout);
  if (function->unary) return term_layout(algebra, function->unary(algebra, call->layout));
  return term_layout(algebra, function->binary(algebra, call->layout, call->terms[1]));
}

const Term *layout_call(Algebra *algebra, const LayoutFunction *function, Terms arguments) {
  if (algebra->failed) return term_blank();
  Arguments call = {.algebra = algebra};
  read_arguments(function, arguments, &call);
  const Term *result = algebra->failed ? NULL : apply(function, &call);
  if (!algebra->failed) return result;
  error_place(algebra->error, "%s", function->name);
  return term_blank();
}
