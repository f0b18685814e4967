// A program: a plan with its static params, tiling and target decided. What is left open depends
// only on dynamic params, and `program_bind` turns it into a launch.
#pragma once

#include "base/hash.h"
#include "expr/sheet.h"
#include "program/language.h"
#include "program/launch.h"

// The forms mirror the parts of a launch, with a cell in place of each number.
typedef struct {
  const char *name;
  Role role;
  ScratchInit init;
  int tensor;
  bool constant, settled, any_alignment;
  CellId present, dtype, elements, span, bytes;
  int rank;
  CellId shape[MAX_RANK], strides[MAX_RANK];
} BufferForm;

typedef struct {
  const char *name;
  bool im2col;
  bool for_aiu;  // the PPU's unit, in place of TMA
  int buffer;
  int rank;
  CellId present, dtype, offset, swizzle, l2_promotion;
  CellId shape[MAX_MAP_RANK], strides[MAX_MAP_RANK], steps[MAX_MAP_RANK];  // outermost first
  CellId box[MAX_MAP_RANK];  // for im2col: pixels, channels
  CellId lower[MAX_MAP_RANK - 2], upper[MAX_MAP_RANK - 2];
} MapForm;

typedef struct {
  ArgumentKind kind;  // ARGUMENT_INT stands for any scalar
  int index;
  CellId value;  // the scalar, or a buffer's offset in bytes
  bool typed;
  Dtype dtype;
  Reach reach;
  int peer;
} ArgumentForm;

// One of a stage's `args`, for a compiler that must be told what it is.
typedef struct {
  ArgumentKind kind;  // ARGUMENT_BUFFER, ARGUMENT_MAP or ARGUMENT_INT
  int map;
  CellId dtype;  // null for a number that states none
  CellId value;  // the number, or a buffer's offset in bytes
  int rank;
  CellId shape[MAX_RANK], strides[MAX_RANK], box[MAX_MAP_RANK];
} Operand;

typedef LIST(SymbolFill) SymbolFills;

// A kernel of every CUDA unit, from jit/reflect.cuh: `store<T>(T value, void *to)`.
#define STORE_KERNEL "kwb_reflect::store"

typedef struct {
  int unit;
  const char *kernel;
  CellId active, smem, cooperative, pdl;
  CellId grid[3], block[3], cluster[3];
  uint32_t after;
  bool prepares;  // it belongs to the plan's `prepare`
  LIST(ArgumentForm) arguments;
  SymbolFills fills;
  LIST(Operand) operands;  // only in the languages that are compiled from Python
} StageForm;

typedef enum { RULE_OF_OP, RULE_OF_PLAN, RULE_OF_DEVICE } RuleOwner;

typedef struct {
  RuleOwner owner;
  CellId when;
  CellId that;
  const char *why;
  const Json *at;
} Rule;

typedef struct {
  const char *name;
  CellId cell;
} NamedCell;

typedef LIST(NamedCell) NamedCells;

// What all programs of one plan share.
typedef struct {
  Sheet sheet;
  NamedCells dynamic;  // the dynamic params
  LIST(Rule) rules;
  LIST(BufferForm) buffers;
  LIST(MapForm) maps;
  LIST(StageForm) stages;
  bool has_ranks, has_nodes;
  CellId ranks, nodes;
} Blueprint;

typedef struct {
  const char *path;  // in the workspace, such as "kernels/gemm/gemm_hopper.cu"
  const char *written;
  const char *text;  // the same, with each include naming its file's full path
  Digest digest;     // of what was written
} SourceFile;

// The main file first, then all that it includes from the workspace.
typedef LIST(SourceFile) Sources;

typedef struct {
  const char *name;
  Value value;
  Strings choices;  // for a string: all that it could have been
} Constant;

typedef LIST(Constant) Constants;

// What is compiled in one piece. A unit with no kernels is not needed by this program.
typedef struct {
  Language language;
  const char *arch;
  Sources sources;
  Strings libraries;
  Constants constants;
  Constants defines;
  Constants options;
  Strings kernels;
  Strings symbols;        // the __constant__ variables that its stages fill
  const Json *interface;  // of its one kernel, if its source is Python; see interface.h
} Unit;

typedef struct {
  const Blueprint *blueprint;
  const Value *values;  // of every cell, at the params that it was specialized for
  LIST(Unit) units;
  int kernel_of_stage[MAX_STAGES];  // the position in its unit's `kernels`
} Program;

// A program whose values, stages and arguments may be changed, and whose lists may grow.
typedef struct {
  Program *program;
  Blueprint *blueprint;
  Value *values;
} ProgramCopy;

ProgramCopy program_copy(Arena *arena, const Program *program, size_t more_cells);

typedef enum { RULE_HOLDS, RULE_BROKEN, RULE_FAULTS } RuleState;

RuleState rule_state(const Rule *rule, const Value *values);

// The cells that depend on no dynamic param decide whether the stage can ever run.
bool program_may_run(const Program *program, const StageForm *stage);

// `dynamic` holds a value for each of the blueprint's dynamic params; NULL keeps those that the
// program was specialized for. Fails if the values break a rule. Allocates only to report that.
bool program_bind(const Program *program, const Value *dynamic, Launch *launch, Error *error);

// All that decides a unit's binary, but for the toolchain. No path outside the workspace goes in.
Digest unit_digest(const Unit *unit);

// What a program resolves to at one launch: two with the same digest do the same thing.
Digest program_digest(const Program *program, const Launch *launch);
