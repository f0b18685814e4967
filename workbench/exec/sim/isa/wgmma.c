// A product is computed when the last warp of the group issues it. Its sums are then tagged with
// their group, in the bits above a register's 32, where they show any use before the wait. The tag
// travels with plain copies, which the assembler would remove.
#include "exec/sim/isa/wgmma.h"

#include "exec/sim/isa/decode.h"
#include "exec/sim/isa/product.h"
#include "exec/sim/isa/shared_matrix.h"
#include "exec/sim/memory/history.h"

enum { TAG = 0xA5, TAG_OF_A = 0xA6, TAG_SHIFT = 56, GROUP_BITS = 24, STEP_BYTES = 32 };
enum { TERM_SUMS, TERM_A, TERM_B, TERM_ACCUMULATE, TERM_SCALE_A, TERM_SCALE_B, TERM_TRANSPOSE };

static Warp *group_of(const Warp *warp) {
  return &warp->block->warps[warp->index / GROUP_WARPS * GROUP_WARPS];
}

static int products_agent(const Warp *warp) {
  return agent_of(group_of(warp), ROW_PRODUCTS);
}

static int64_t literal(const Warp *warp, const Instruction *in, size_t term, int64_t otherwise) {
  return term < in->terms.count ? (int32_t)term_lanes(warp, in, (int)term, 0)[0] : otherwise;
}

// Reads `count` rows of A, or columns of B, from `first` on.
static void read_shared(const Accessor *accessor, uint64_t descriptor, bool transposed, Type type,
                        int first, int count, Factor *factor) {
  const int bits = TYPES[type].bits;
  const SharedMatrix matrix = {
      accessor, accessor->warp->block, descriptor & ~SWIZZLE_OF_PAIRS, transposed, type,
      bits,     8 * CHUNK_BYTES / bits};
  shared_matrix_read(&matrix, first, count, factor, 0);
}

static Accessor accessor_of(Warp *warp, const Instruction *in) {
  Accessor accessor =
      accessor_async(warp, in, -1, products_agent(warp), warp->products.committed + 1);
  accessor.async_proxy = true;
  return accessor;
}

// All four warps read B, so each must know that it has been written.
static void read_b(Warp *group, const Instruction *in, Product *product) {
  const Cluster *cluster = group->block->cluster;
  clock_clear(cluster, product->known);
  clock_join(cluster, product->known, group->order.clock);
  for (int i = 1; i < GROUP_WARPS; i++) clock_narrow(cluster, product->known, group[i].order.clock);
  Accessor accessor = accessor_of(group, in);
  accessor.clock = product->known;
  const bool transposed =
      literal(group, in, TERM_TRANSPOSE + (in->terms.items[TERM_A].count == 1), 0);
  read_shared(&accessor, lanes_of(group, in->first[TERM_B])[0], transposed, in->types[2], 0, in->n,
              &product->b);
  factor_prepare(&product->b, in->types[2], in->k, in->n);
}

static void read_a(Warp *warp, const Instruction *in, Product *product) {
  if (in->terms.items[TERM_A].count == 1) {
    const Accessor accessor = accessor_of(warp, in);
    read_shared(&accessor, lanes_of(warp, in->first[TERM_A])[0],
                literal(warp, in, TERM_TRANSPOSE, 0), in->types[1],
                warp->index % GROUP_WARPS * PRODUCT_ROWS, PRODUCT_ROWS, &product->a);
  } else {
    fragment_read_a(warp, &in->terms.items[TERM_A], in->types[1], PRODUCT_ROWS, &product->a);
  }
  if ((literal(warp, in, TERM_SCALE_A, 1) < 0) != (literal(warp, in, TERM_SCALE_B, 1) < 0)) {
    for (int k = 0; k < in->k; k++) {
      for (int row = 0; row < PRODUCT_ROWS; row++) product->a.value[k][row] *= -1;
    }
  }
  factor_prepare(&product->a, in->types[1], in->k, PRODUCT_ROWS);
}

static bool all_tagged(const Warp *warp, const PtxTerm *term, uint64_t tag) {
  for (int i = 0; i < term->count; i++) {
    if (lanes_of(warp, term->items[i])[0] >> TAG_SHIFT != tag) return false;
  }
  return true;
}

// Registers that only other products have touched need no fence.
static void check_fence(const Warp *warp, const Instruction *in) {
  const PtxTerm *a = &in->terms.items[TERM_A];
  if (warp->products.fenced) return;
  if (warp->products.ever_fenced && all_tagged(warp, &in->terms.items[TERM_SUMS], TAG) &&
      (a->count == 1 || all_tagged(warp, a, TAG_OF_A)))
    return;
  warp_note_hazard(warp, in, -1, HAZARD_MISSING_WGMMA_FENCE,
                   "starts a wgmma with no wgmma.fence since its registers were last used");
}

static void hold_a(Warp *warp, const PtxTerm *a) {
  Products *products = &warp->products;
  Grid *grid = grid_of(warp);
  if (!products->readers)
    products->readers = NEW_ARRAY(grid->arena, uint32_t, grid->function->register_count);
  for (const Operand *item = a->items; item < a->items + a->count; item++) {
    if (item->bank != BANK_KERNEL) continue;
    products->readers[item->index] = products->committed + 1;
    uint64_t *first = lanes_of(warp, *item);
    *first = (uint32_t)*first | (uint64_t)TAG_OF_A << TAG_SHIFT;
  }
}

static void multiply_rows(Warp *warp, const Instruction *in, Product *product) {
  const PtxTerm *sums = &in->terms.items[TERM_SUMS];
  check_fence(warp, in);
  read_a(warp, in, product);
  if (predicate_of(warp, in->first[TERM_ACCUMULATE])) {
    fragment_read_sums(warp, sums, in->types[0], PRODUCT_ROWS, product);
  } else {
    for (int row = 0; row < PRODUCT_ROWS; row++) memset(product->sums[row], 0, 4 * (size_t)in->n);
  }
  product_compute(product, PRODUCT_ROWS);
  const uint64_t group = low_bits(warp->products.committed + 1, GROUP_BITS);
  fragment_write_sums(warp, sums, PRODUCT_ROWS, product, (uint64_t)TAG << TAG_SHIFT | group << 32);
  if (in->terms.items[TERM_A].count > 1) hold_a(warp, &in->terms.items[TERM_A]);
  warp->products.in_flight = warp->products.issued = true;
}

static void multiply(Warp *warp, const Instruction *in, uint32_t mask) {
  if (!warp_converge(warp, in, mask)) return;
  Warp *group = group_of(warp);
  if (group->index + GROUP_WARPS > grid_of(warp)->block_warps)
    warp_fail(warp, in, -1, VERDICT_FAULT, "bad_operand", "runs wgmma in less than a warpgroup");
  clock_meet(warp, ALL_LANES);
  warp_park(warp, warp->live, pc_of(warp, in), WAIT_GROUP);
  for (int i = 0; i < GROUP_WARPS; i++) {
    if (group[i].waiting[WAIT_GROUP] != ALL_LANES || group[i].pcs[0] != pc_of(warp, in)) return;
  }
  Product *product = product_begin(warp, in);
  product->coarse = type_is_real(in->types[1]) && TYPES[in->types[1]].bits == 8;
  read_b(group, in, product);
  for (int i = 0; i < GROUP_WARPS; i++) {
    multiply_rows(&group[i], in, product);
    clock_release(&group[i], warp->block->issued[warp->index / GROUP_WARPS]);
    warp_wake(&group[i], WAIT_GROUP, ALL_LANES, true);
  }
  warp->machine->changes++;
}

static bool check_multiply(const Ptx *ptx, Instruction *in) {
  (void)ptx;
  const Type sum = in->types[0];
  const int bits = TYPES[in->types[1]].bits;
  const int a_count = in->terms.items[TERM_A].count;
  return product_admits(in) && in->m == 64 && in->n % 8 == 0 && in->k * bits == 8 * STEP_BYTES &&
         TYPES[in->types[2]].bits == bits &&
         in->terms.items[TERM_SUMS].count * 64 == in->n * TYPES[sum].bits &&
         (a_count == 1 || a_count == 4) && (bits == 16 || in->terms.count <= TERM_TRANSPOSE);
}

static void fence(Warp *warp, const Instruction *in, uint32_t mask) {
  if (warp_converge(warp, in, mask)) warp->products.fenced = warp->products.ever_fenced = true;
}

static void commit(Warp *warp, const Instruction *in, uint32_t mask) {
  if (!warp_converge(warp, in, mask)) return;
  warp->products.committed++;
  warp->products.issued = false;
}

// The products were the whole group's, so one warp may speak for all once it has waited.
static void wait_for_products(Warp *warp, const Instruction *in, uint32_t mask) {
  if (!warp_converge(warp, in, mask)) return;
  Products *products = &warp->products;
  const uint64_t pending = lanes_of(warp, in->first[0])[0];
  if (products->committed - products->done > pending)
    products->done = products->committed - (uint32_t)pending;
  uint32_t *known = &warp->order.clock->times[products_agent(warp)];
  *known = MAX_OF(*known, products->done);
  clock_meet(warp, ALL_LANES);
  clock_acquire(warp, warp->block->issued[warp->index / GROUP_WARPS]);
  products->in_flight &= products->issued || products->done != products->committed;
  products->fenced = false;
}

// Groups count on, past any that the last warp here left open.
void wgmma_start_warp(Warp *warp) {
  const bool leads = warp->index % GROUP_WARPS == 0;
  const uint32_t done = leads ? warp->products.committed + 1 : warp[-1].products.done;
  uint32_t *readers = warp->products.readers;
  if (readers) memset(readers, 0, sizeof *readers * grid_of(warp)->function->register_count);
  warp->products = (Products){done, done, .readers = readers};
  if (leads) clock_clear(warp->block->cluster, warp->block->issued[warp->index / GROUP_WARPS]);
}

static bool copies_same_values(const Warp *warp, const Instruction *in, uint32_t mask) {
  if (!(in->flags & FLAG_PLAIN_COPY)) return false;
  EACH_LANE (lane, mask) {
    if ((uint32_t)(lanes_of(warp, in->first[0])[lane] ^ lanes_of(warp, in->first[1])[lane]))
      return false;
  }
  return true;
}

static void check_a_is_kept(const Warp *warp, const Instruction *in, uint32_t mask) {
  const Products *products = &warp->products;
  if (!products->readers || !in->terms.count || !in->terms.items[0].written) return;
  const PtxTerm *results = &in->terms.items[0];
  for (const Operand *item = results->items; item < results->items + results->count; item++) {
    if (item->bank != BANK_KERNEL || products->readers[item->index] <= products->done ||
        copies_same_values(warp, in, mask))
      continue;
    warp_fail(warp, in, first_lane(mask), VERDICT_FAULT, "early_access",
              "overwrites a register that a wgmma may still be reading as its A; it needs "
              "wgmma.commit_group and wgmma.wait_group first");
  }
}

void wgmma_check_registers(const Warp *warp, const Instruction *in, uint32_t mask) {
  check_a_is_kept(warp, in, mask);
  if (in->flags & FLAG_PLAIN_COPY) return;
  for (size_t t = in->execute == multiply; t < in->terms.count; t++) {
    const PtxTerm *term = &in->terms.items[t];
    for (int i = 0; !term->written && i < term->count; i++) {
      const uint64_t value = lanes_of(warp, term->items[i])[first_lane(mask)];
      if (term->items[i].bits != 32 || value >> TAG_SHIFT != TAG) continue;
      const uint64_t age = low_bits((value >> 32) - warp->products.done - 1, GROUP_BITS);
      if (age > warp->products.committed - warp->products.done) continue;
      warp_fail(warp, in, first_lane(mask), VERDICT_FAULT, "early_access",
                "uses a sum that a wgmma may still be writing; it needs wgmma.commit_group and "
                "wgmma.wait_group first");
    }
  }
}

#define WGMMA_TYPES                                                                       \
  (ONLY(F16) | ONLY(BF16) | ONLY(TF32) | ONLY(F32) | ONLY(E4M3) | ONLY(E5M2) | ONLY(S8) | \
   ONLY(U8) | ONLY(S32))

const Opcode WGMMA_OPCODES[] = {
    {"wgmma.mma_async.sync.aligned", "MSss?ssss", WGMMA_TYPES, "shape satfinite", NULL, multiply,
     .refine = check_multiply, .more_types = 2},
    {"wgmma.fence.sync.aligned", "", .execute = fence},
    {"wgmma.commit_group.sync.aligned", "", .execute = commit},
    {"wgmma.wait_group.sync.aligned", "s", .execute = wait_for_products},
    {0},
};
