// From an instruction's mnemonic to its meaning, by way of each family's table of opcodes.
#pragma once

#include "exec/sim/ptx/ptx.h"

enum { MAX_MNEMONIC = 200 };

typedef struct {
  const char *name;  // the mnemonic starts with it
  // A letter for each term; those after a `?` may be left out.
  //   d  a register written     D  one or several     M  several, read and written
  //   s  a value                S  one or several     y  a value or a symbol
  //   a  an address             t  one with coordinates
  //   l  a label                p  a list of parameters
  const char *signature;
  uint64_t types;         // that the mnemonic may name
  const char *modifiers;  // the other words it may hold; `L2::*` is a prefix, `shape` is m16n8k8
  Scalar scalar;          // applied to each lane, and to each half of a pair
  Execute execute;
  int variant;
  // Checks what the columns above cannot say, and may choose a faster way to execute.
  bool (*refine)(const Ptx *ptx, Instruction *in);
  int more_types;  // the mnemonic names one type and so many more, unless `types` is 0
} Opcode;

#define ROUNDINGS "rn rz rm rp "
#define SCOPES "cta cluster gpu sys "
#define ORDERS "weak volatile relaxed acquire release acq_rel sc mmio "
#define SHARED_SPACES "shared shared::cta shared::cluster "
#define CTA_GROUPS "cta_group::1 cta_group::2 "
#define CACHE_HINTS "L1::* L2::* ca cg cs lu cv wb wt nc "

// Each ends with an empty row.
extern const Opcode INTEGER_OPCODES[], BIT_OPCODES[], REAL_OPCODES[], CONVERT_OPCODES[],
    COMPARE_OPCODES[], MOVE_OPCODES[], MEMORY_OPCODES[], ATOMIC_OPCODES[], CONTROL_OPCODES[],
    CALL_OPCODES[], COLLECTIVE_OPCODES[], BARRIER_OPCODES[], MBARRIER_OPCODES[], COPY_OPCODES[],
    TENSOR_OPCODES[], MATRIX_OPCODES[], WGMMA_OPCODES[], WMMA_OPCODES[], MULTIMEM_OPCODES[],
    MMA_OPCODES[], MAP_FIELD_OPCODES[], CANCEL_OPCODES[], TMEM_ALLOCATION_OPCODES[],
    TMEM_MOVE_OPCODES[], TMEM_PRODUCT_OPCODES[];

extern const Opcode *const OPCODE_FAMILIES[];  // all of those, and then NULL

// Gives a parsed instruction its meaning. One that no row admits will fail as unsupported.
void instruction_decode(const Ptx *ptx, Instruction *in);

// Whether a term is a literal, and then its value.
bool term_literal(const Ptx *ptx, const PtxTerm *term, uint64_t *value);

// fast.c: a version for all lanes at once, if the instruction is among the commonest.
void instruction_speed_up(Instruction *in);

// Runs `in->scalar` on each lane's sources as they are.
void execute_scalar(Warp *warp, const Instruction *in, uint32_t mask);
void execute_nothing(Warp *warp, const Instruction *in, uint32_t mask);
