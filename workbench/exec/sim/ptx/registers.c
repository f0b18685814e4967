// PTX names a fresh register for nearly every result, and a warp's would not fit the host's cache.
// So those that live and die within one run of straight code take turns in the same storage.
#include "exec/sim/ptx/reader.h"

typedef struct {
  bool seen;
  bool lasting;  // it keeps storage of its own
  bool placed;
  uint32_t run;  // of straight code, in which it was first seen
  uint32_t last_pc;
  uint32_t index;
} Life;

typedef struct {
  Function *function;
  Arena *scratch;
  Life *lives;
  LIST(uint32_t) vacant[2];  // for values, and for predicates, which lanes share
  uint32_t used;
} Packer;

static Life *life_of(const Packer *packer, Operand operand) {
  if (operand.bank != BANK_KERNEL && operand.bank != BANK_FUNCTIONS) return NULL;
  return &packer->lives[operand.index - packer->function->first_register];
}

static void note_use(const Packer *packer, Operand operand, bool defines, uint32_t run,
                     uint32_t pc) {
  Life *life = life_of(packer, operand);
  if (!life) return;
  if (!life->seen) *life = (Life){.seen = true, .lasting = !defines, .run = run};
  life->lasting |= life->run != run || operand.bits > 64;
  life->last_pc = pc;
}

static void note_uses(const Packer *packer, const Instruction *in, uint32_t run, uint32_t pc) {
  note_use(packer, in->guard, false, run, pc);
  for (int written = 0; written < 2; written++) {
    EACH (term, in->terms) {
      for (int i = 0; term->written == written && i < term->count; i++)
        note_use(packer, term->items[i], written && !in->guarded, run, pc);
    }
  }
  // A wgmma goes on reading its A after the instruction.
  if (!str_starts(in->mnemonic, "wgmma.mma_async") || in->terms.count < 2) return;
  const PtxTerm *a = &in->terms.items[1];
  for (int i = 0; a->count > 1 && i < a->count; i++) {
    Life *life = life_of(packer, a->items[i]);
    if (life) life->lasting = true;
  }
}

static void place(Packer *packer, Operand *operand) {
  Life *life = life_of(packer, *operand);
  if (!life) return;
  const bool is_predicate = operand->bits == 1;
  if (!life->placed && !life->lasting && packer->vacant[is_predicate].count) {
    life->index = packer->vacant[is_predicate].items[--packer->vacant[is_predicate].count];
  } else if (!life->placed) {
    life->index = packer->used;
    packer->function->predicates[life->index] = is_predicate;
    packer->used += operand->bits > 64 ? 2 : 1;
  }
  life->placed = true;
}

static void renumber(Packer *packer, Operand *operand, uint32_t pc) {
  Life *life = life_of(packer, *operand);
  if (!life) return;
  operand->index = packer->function->first_register + life->index;
  if (life->lasting || life->last_pc != pc) return;
  LIST_PUSH(packer->scratch, packer->vacant[operand->bits == 1], life->index);
  life->lasting = true;  // so that it is vacated once
}

// The compiler widens three aligned loads to one of four, even where that passes a variable's end.
static void count_unused(const Packer *packer, Instruction *in, uint32_t pc) {
  if (!str_starts(in->mnemonic, "ld.shared")) return;
  const PtxTerm *values = &in->terms.items[0];
  for (int i = values->count - 1; i > 0; i--, in->unused++) {
    const Life *life = life_of(packer, values->items[i]);
    if (!life || life->lasting || life->last_pc != pc) return;
  }
}

// Storage is vacated only after the whole instruction is placed, so results never overlap sources.
static void place_all(Packer *packer, Instruction *in, uint32_t pc) {
  count_unused(packer, in, pc);
  place(packer, &in->guard);
  EACH (term, in->terms) {
    for (int i = 0; i < term->count; i++) place(packer, &term->items[i]);
  }
  renumber(packer, &in->guard, pc);
  for (size_t t = 0; t < in->terms.count; t++) {
    const PtxTerm *term = &in->terms.items[t];
    for (int i = 0; i < term->count; i++) renumber(packer, &term->items[i], pc);
    if (t < COUNT_OF(in->first) && term->count) in->first[t] = term->items[0];
  }
}

void registers_compact(Ptx *ptx, Function *function, Arena *arena, Arena *scratch) {
  function->predicates = NEW_ARRAY(arena, bool, function->register_count);
  Packer packer = {function, scratch, .lives = NEW_ARRAY(scratch, Life, function->register_count)};
  bool *entered = NEW_ARRAY(scratch, bool, function->end - function->start);
  for (uint32_t pc = function->start; pc < function->end; pc++) {
    EACH (target, ptx->code.items[pc].targets) entered[*target - function->start] = true;
  }
  uint32_t run = 0;
  for (uint32_t pc = function->start; pc < function->end; pc++) {
    run += entered[pc - function->start];
    note_uses(&packer, &ptx->code.items[pc], run, pc);
  }
  for (uint32_t pc = function->start; pc < function->end; pc++)
    place_all(&packer, &ptx->code.items[pc], pc);
  function->register_count = packer.used;
}
