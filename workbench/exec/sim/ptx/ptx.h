// A PTX module, decoded once into the form that the simulator runs.
#pragma once

#include "base/text.h"
#include "exec/sim/ptx/types.h"

enum { WARP_LANES = 32 };

// A register of a whole warp. Values sit in the low bits; a predicate is a mask in lane 0.
typedef struct {
  uint64_t lane[WARP_LANES];
} Lanes;

typedef enum {
  BANK_CONSTANT,  // literals and addresses of variables; the first is zero
  BANK_SPECIAL,
  BANK_KERNEL,     // the registers of the running kernel
  BANK_FUNCTIONS,  // those of all device functions, side by side
  BANK_COUNT
} Bank;

typedef struct {
  uint32_t index;
  uint8_t bank;
  uint8_t bits;  // as declared; a register of 128 is two in a row
  bool negated;
} Operand;

typedef enum {
  TERM_VALUE,
  TERM_VECTOR,   // {a, b}, or a|b
  TERM_ADDRESS,  // [base + offset], and for a tensor its coordinates after the base
  TERM_SYMBOL,   // the address of a variable: base + offset
  TERM_LABEL,    // the instruction's `target`, or its `targets`
  TERM_LIST,     // (a, b): where a call's parameters lie in the frame
} TermKind;

// What stands between two commas.
typedef struct {
  TermKind kind;
  bool written;
  int count;
  Operand *items;
  int64_t offset;
} PtxTerm;

typedef enum {
  SPACE_GENERIC,
  SPACE_GLOBAL,
  SPACE_SHARED,
  SPACE_CLUSTER,
  SPACE_LOCAL,
  SPACE_CONST,
  SPACE_PARAM,
} Space;

// The threads with which an access or a fence can synchronise.
typedef enum {
  SCOPE_NONE,
  SCOPE_BLOCK,
  SCOPE_CLUSTER,
  SCOPE_GPU,
  SCOPE_SYSTEM,
  SCOPE_COUNT
} MemoryScope;

// clang-format off
typedef enum {
  COMBINE_NONE, COMBINE_ADD, COMBINE_MIN, COMBINE_MAX, COMBINE_INC, COMBINE_DEC,
  COMBINE_AND, COMBINE_OR, COMBINE_XOR, COMBINE_EXCH, COMBINE_CAS, COMBINE_POPC,
} Combine;

// A comparison is the set of outcomes for which it holds.
enum { IS_LESS = 1, IS_EQUAL = 2, IS_GREATER = 4, IS_UNORDERED = 8 };

enum {
  FLAG_FTZ = 1 << 0, FLAG_SAT = 1 << 1, FLAG_FINITE = 1 << 2, FLAG_RELU = 1 << 3,
  FLAG_NAN = 1 << 4, FLAG_ABS = 1 << 5, FLAG_XORSIGN = 1 << 6, FLAG_APPROX = 1 << 7,
  FLAG_WHOLE = 1 << 8,  // rounds to an integer
  FLAG_CARRY = 1 << 9, FLAG_CLAMP = 1 << 10, FLAG_SHIFT_AMOUNT = 1 << 11,
  FLAG_STRONG = 1 << 12,  // volatile, or with memory-order semantics
  FLAG_RELEASE = 1 << 13, FLAG_TRANSPOSE = 1 << 14, FLAG_PARITY = 1 << 15,
  FLAG_EXPECT = 1 << 16, FLAG_NO_INCREMENT = 1 << 17, FLAG_READ = 1 << 18,
  FLAG_MULTICAST = 1 << 19, FLAG_IM2COL = 1 << 20, FLAG_TO = 1 << 21,
  FLAG_COLUMN_MAJOR = 1 << 23,
  FLAG_PLAIN_COPY = 1 << 22,  // of one register to another
  FLAG_ACQUIRE = 1 << 24, FLAG_VOLATILE = 1 << 25, FLAG_NONCOHERENT = 1 << 26,
  FLAG_PAST_L1 = 1 << 27, FLAG_NO_COMPLETE = 1 << 28, FLAG_ALIGNED = 1 << 29, FLAG_NO_FTZ = 1 << 30,
};

// The families of types that Blackwell's tensor cores multiply. Those from MXF8F6F4 on have scales.
typedef enum {
  KIND_NONE, KIND_F16, KIND_TF32, KIND_I8, KIND_F8F6F4, KIND_MXF8F6F4, KIND_MXF4, KIND_MXF4NVF4,
} ProductKind;

// What a copy moves: lanes by bits of tensor memory, or four rows of a tensor.
typedef enum {
  PATTERN_NONE, PATTERN_32X32, PATTERN_16X64, PATTERN_16X128, PATTERN_16X256, PATTERN_16X32X2,
  PATTERN_128X256, PATTERN_128X128, PATTERN_64X128, PATTERN_32X128, PATTERN_4X256, PATTERN_FOUR_ROWS,
} Pattern;

// The quarters of tensor memory that get the same rows of a copy.
typedef enum { REPEAT_NONE, REPEAT_02_13, REPEAT_01_23, REPEAT_ALL } Repeat;
// clang-format on

typedef struct Warp Warp;
typedef struct Instruction Instruction;

// Three ways to give an instruction its meaning: on a warp, for the lanes in `mask`; on one lane's
// source values; or, for speed, on all lanes at once.
typedef void (*Execute)(Warp *warp, const Instruction *in, uint32_t mask);
typedef uint64_t (*Scalar)(const Instruction *in, const uint64_t *x);
typedef void (*Lanewise)(uint64_t *d, const uint64_t *a, const uint64_t *b, const uint64_t *c);

enum { MAX_TYPES = 5, MAX_SOURCES = 4 };

struct Instruction {
  Lanewise lanewise;  // if set, it is used instead of `execute`
  Execute execute;
  Operand guard;
  Operand first[1 + MAX_SOURCES];  // the first operand of each term
  bool guarded;
  uint8_t types[MAX_TYPES];  // in the order written
  uint8_t spaces[2];         // what a modifier sets is one byte, since it is found by its offset
  uint8_t rounding, combine, comparison, scope;
  uint8_t count;   // .v4, .x4 or .4d; else 1
  uint8_t unused;  // of a load from shared memory: its last elements, which nothing reads
  uint8_t kind, pattern, repeat;
  uint8_t packed_bits;  // of each element, where it says that they are packed
  uint8_t scale_block;  // the elements that share a scale, or up to 4 for the scales in a row
  bool paired;          // .cta_group::2
  uint32_t flags;
  int variant;  // from the opcode's row
  int m, n, k;
  uint32_t target;
  Scalar scalar;
  LIST(PtxTerm) terms;
  LIST(uint32_t) targets;
  const char *mnemonic;
  int place;  // in the source; -1 if unknown
  int ptx_line;
};

// A place in the source. Where code was inlined, `caller` is the place of the call; else -1.
typedef struct {
  int file, line, column;
  int caller;
} Place;

typedef struct {
  uint32_t offset, bytes;
} PtxSlot;

typedef LIST(PtxSlot) PtxSlots;

typedef struct {
  const char *name;
  bool is_kernel;
  bool defined;
  uint32_t start, end;  // its instructions
  PtxSlots parameters;  // a kernel's lie in its parameter space, a function's in its frame
  PtxSlots results;
  uint32_t parameter_bytes;
  uint32_t frame_bytes;
  bool bounds_registers;  // without that, the assembler ignores setmaxnreg
  uint32_t first_register, register_count;
  uint32_t most_threads[3], cluster[3];  // zeros unless the source fixes them
  bool *predicates;                      // which of its registers are
} Function;

// In an initializer: the address of a variable, plus what the bytes hold already.
typedef struct {
  size_t offset;
  int variable;
} Pointer;

typedef struct {
  const char *name;
  Space space;
  bool external;  // for shared memory: the dynamic part
  size_t bytes, alignment;
  bool managed;  // the host reaches it too
  Text initial;  // may be shorter than the variable
  LIST(Pointer) pointers;
} Variable;

// A constant that is to hold the address of a variable, or with -1 of the kernel's parameters.
typedef struct {
  uint32_t constant;
  int variable;
  int function;  // the one that uses it
} Relocation;

typedef struct {
  int number;
  const char *path;  // as it is shown
  const char *written;
} SourceName;

typedef struct {
  LIST(Instruction) code;
  LIST(Function) functions;
  LIST(Variable) variables;
  LIST(uint64_t) constants;
  LIST(Relocation) relocations;
  LIST(Place) places;
  LIST(SourceName) files;
  uint32_t function_registers;
  uint64_t specials_used;  // bit i for Special i
} Ptx;

// What a pointer to function i holds, less i.
#define FUNCTION_ADDRESS 0xF0000000ULL

// An instruction that is well formed but unknown is kept, and fails when it is reached.
Ptx *ptx_read(Arena *arena, const char *text, size_t length, Error *error);

const Function *ptx_find_kernel(const Ptx *ptx, const char *symbol);

typedef struct {
  const char *file;
  int line;
} SourceLine;

SourceLine ptx_place_line(const Ptx *ptx, int place);

// Whether a file is the toolkit's or a primitive, rather than the author's.
bool ptx_is_library(const char *file);

// The innermost line that is the author's, rather than the toolkit's or a primitive's.
// Without line information, the line of the PTX.
SourceLine ptx_source_line(const Ptx *ptx, const Instruction *in);
