// A launch: everything needed to run a pipeline of kernels, all in numbers. It holds no pointer, so
// it is made without allocating and crosses to a worker process as it is.
#pragma once

#include <stdint.h>

#include "base/dtype.h"

enum {
  MAX_NAME = 64,
  MAX_RANK = 8,
  MAX_MAP_RANK = 5,
  MAX_BUFFERS = 64,
  MAX_MAPS = 32,
  MAX_STAGES = 32,
  MAX_UNITS = 16,
  MAX_ARGUMENTS = 512,
  MAX_PEERS = 8,  // ranks of a plan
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

typedef enum { INIT_POISON, INIT_ZERO, INIT_KEPT_ZERO } ScratchInit;

typedef struct {
  char name[MAX_NAME];
  Role role;
  ScratchInit init;
  int tensor;     // which of the op's tensors it belongs to; -1 for scratch
  bool present;   // if not, it is passed as null
  bool constant;  // no earlier kernel writes it, so a dependent launch may read it at once
  Dtype dtype;
  int rank;
  int64_t shape[MAX_RANK];    // outermost first
  int64_t strides[MAX_RANK];  // in elements
  int64_t elements;
  int64_t span;  // elements from the first to the last, gaps included
  int64_t bytes;
  int64_t slice_bytes;  // with ranks: from one rank's part to the next
} Buffer;

// A TMA descriptor as plain facts. Here, as in PTX, dimension 0 is the contiguous one.
typedef struct {
  bool present;
  bool im2col;
  int buffer;
  int64_t offset_bytes;
  Dtype dtype;
  int rank;
  uint64_t dims[MAX_MAP_RANK];
  uint64_t stride_bytes[MAX_MAP_RANK];  // [0] is the size of an element
  uint32_t box[MAX_MAP_RANK];           // for im2col: channels, pixels
  uint32_t steps[MAX_MAP_RANK];         // the driver's element strides
  int lower[MAX_MAP_RANK - 2];          // im2col's corners, W first
  int upper[MAX_MAP_RANK - 2];
  int swizzle_bytes;  // 0, 32, 64 or 128
  int l2_promotion_bytes;
} TensorMap;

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

typedef struct {
  ArgumentKind kind;
  int index;
  bool typed;  // a struct's member that states its dtype
  Dtype dtype;
  int64_t integer;
  double real;
  int peer;        // the rank into whose slice a pointer points
  bool multicast;  // it stands for the same place in every rank's slice
} Argument;

// Set in the address of a multicast argument, which is otherwise that of the first rank's slice.
#define MULTICAST_BIT (UINT64_C(1) << 62)

typedef struct {
  int unit;
  int kernel;  // in the unit's image
  uint32_t grid[3];
  uint32_t block[3];
  uint32_t cluster[3];
  uint32_t smem_bytes;  // dynamic
  bool cooperative;
  bool pdl;
  uint32_t after;  // bit i: stage i comes first, directly or not. Other stages may run beside this.
  int first_argument;
  int argument_count;
  int peer;  // the rank that runs it
} Stage;

typedef struct {
  int buffer_count;  // the op's tensors come first, in its order
  int map_count;
  int ranks;  // 0 unless the plan declares them. Each runs its own copy of every stage.
  int stage_count;
  int argument_count;
  Buffer buffers[MAX_BUFFERS];
  TensorMap maps[MAX_MAPS];
  Stage stages[MAX_STAGES];
  Argument arguments[MAX_ARGUMENTS];
} Launch;

const char *role_name(Role role);

static inline bool role_is_output(Role role) {
  return role == ROLE_OUT || role == ROLE_INOUT;
}

static inline int64_t extent_volume(const uint32_t extent[3]) {
  return (int64_t)extent[0] * extent[1] * extent[2];
}

// The stages that this one follows with none in between.
uint32_t launch_predecessors(const Launch *launch, int stage);
