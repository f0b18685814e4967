// A launch: everything needed to run a pipeline of kernels, all in numbers. It holds no pointer, so
// it is made without allocating and crosses to a worker process as it is.
#pragma once

#include "program/stage.h"

enum {
  MAX_NAME = 64,
  MAX_RANK = 8,
  MAX_BUFFERS = 64,
  MAX_MAPS = 32,
  MAX_FILLS = 16,
  MAX_UNITS = 16,
  MAX_ARGUMENTS = 512,
  MAX_PEERS = 8,  // ranks of a node
  MAX_PLAN_RANKS = 64,
};

typedef enum {
  ROLE_IN,
  ROLE_OUT,
  ROLE_INOUT,
  ROLE_SCRATCH,
  // Only an op's own pipelines have these. Each belongs to a tensor, and has its layout.
  ROLE_EXPECTED,  // f64: the right value
  ROLE_BOUND,     // f64: the error allowed
  ROLE_MASK,      // u8: zero where the element need not be written
  ROLE_WRONG,     // u8: set by a verify kernel
  ROLE_BEFORE,    // an inout tensor as it was
  ROLE_COUNT
} Role;

typedef enum {
  INIT_POISON,
  INIT_ZERO,
  INIT_KEPT_ZERO,
  // Only plans with nodes have these.
  INIT_WINDOW,  // what puts read and write
  // A Ring and its RingCounts, which start as zero and last from one launch to the next.
  INIT_RING,
  INIT_RING_COUNTS,
  INIT_PREPARED,  // written by the plan's `prepare`, and only read by its stages
} ScratchInit;

static inline bool init_is_of_ring(ScratchInit init) {
  return init == INIT_RING || init == INIT_RING_COUNTS;
}

static inline bool init_is_on_network(ScratchInit init) {
  return init == INIT_RING || init == INIT_WINDOW;
}

typedef struct {
  char name[MAX_NAME];
  Role role;
  ScratchInit init;
  int tensor;     // which of the op's tensors it belongs to; -1 for scratch
  bool present;   // if not, it is passed as null
  bool constant;  // no earlier kernel writes it, so a dependent launch may read it at once
  bool settled;   // that may too, but it changes between launches, so nothing is prepared from it
  bool any_alignment;  // it may start at any element
  Dtype dtype;
  int rank;
  int64_t shape[MAX_RANK];    // outermost first
  int64_t strides[MAX_RANK];  // in elements
  int64_t elements;
  int64_t span;  // elements from the first to the last, gaps included
  int64_t bytes;
  int64_t slice_bytes;   // with ranks: from one rank's part to the next
  int64_t window_bytes;  // of one rank's part of a window, without its padding
} Buffer;

// Whether each launch starts by zeroing it.
static inline bool buffer_is_zeroed(const Buffer *buffer) {
  return buffer->role == ROLE_SCRATCH && buffer->init == INIT_ZERO && buffer->bytes;
}

typedef enum {
  ARGUMENT_BUFFER,  // `index`, plus `integer` bytes
  ARGUMENT_NULL,
  ARGUMENT_MAP,  // `index`
  ARGUMENT_BOOL,
  ARGUMENT_INT,
  ARGUMENT_FLOAT,
  ARGUMENT_SEED,    // an integer below 2^31 that the judge fills in, for an op's setup
  ARGUMENT_STRUCT,  // the next `index` arguments, nested ones included, are its members
} ArgumentKind;

// What an argument has to do with ranks.
typedef enum {
  REACH_OWN,
  REACH_PEER,       // a pointer into the slice of the node's rank `peer`
  REACH_MULTICAST,  // one for the same place in every rank's slice
  REACH_RANK_NUMBER,
  REACH_LOCAL_RANK,  // its number within its node
} Reach;

typedef struct {
  ArgumentKind kind;
  int index;
  bool typed;  // a struct's member that states its dtype
  Dtype dtype;
  int64_t integer;
  double real;
  Reach reach;
  int peer;
} Argument;

// A __constant__ variable into which a buffer is copied, just before a stage runs.
typedef struct {
  char name[MAX_NAME];  // in C++
  int stage;
  int buffer;
  bool whole;  // the variable's size is copied, rather than the buffer's
} SymbolFill;

// Set in the address of a multicast argument, which is otherwise that of the first rank's slice.
#define MULTICAST_BIT (UINT64_C(1) << 62)

typedef struct {
  int buffer_count;  // the op's tensors come first, in its order
  int map_count;
  int ranks;  // 0 unless the plan declares them. Each runs every stage.
  int nodes;  // 0 unless the plan declares them
  int stage_count;
  int preparing_count;  // the stages of `prepare`, which follow the others in `stages`
  int argument_count;
  int fill_count;
  Buffer buffers[MAX_BUFFERS];
  TensorMap maps[MAX_MAPS];
  Stage stages[MAX_STAGES];
  Argument arguments[MAX_ARGUMENTS];
  SymbolFill fills[MAX_FILLS];
} Launch;

const char *role_name(Role role);

static inline bool role_is_output(Role role) {
  return role == ROLE_OUT || role == ROLE_INOUT;
}

// Lets the first stage overlap the kernel before the launch, unless scratch is zeroed in between.
void launch_follow(Launch *launch);

// In these two, bit i stands for buffer i: those among a stage's arguments, and those that only
// `prepare` uses.
uint64_t launch_stage_buffers(const Launch *launch, const Stage *stage);
uint64_t launch_replaced_buffers(const Launch *launch);

// The launch of the plan's `prepare`. Its buffers keep their numbers, and so their addresses; those
// that it is not given are absent.
void launch_preparation(const Launch *launch, Launch *preparation);

// In bytes, where the kernels' widest access needs `widest`.
static inline unsigned buffer_alignment(const Buffer *buffer, unsigned widest) {
  return buffer->any_alignment ? (unsigned)(dtype_traits(buffer->dtype)->bits + 7) / 8 : widest;
}

// The stages that this one follows with none in between.
uint32_t launch_predecessors(const Launch *launch, int stage);
