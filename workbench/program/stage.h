// A stage of a launch, and a tensor map. Exported C holds a copy of all that follows the includes.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/dtype.h"

enum { MAX_MAP_RANK = 5, MAX_STAGES = 32 };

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

typedef struct {
  int unit;
  int kernel;  // in the unit's image
  uint32_t grid[3];
  uint32_t block[3];
  uint32_t cluster[3];
  uint32_t smem_bytes;  // dynamic
  bool cooperative;
  bool pdl;
  bool follows;    // as a dependent launch, it may also overlap what was on the stream before
  uint32_t after;  // bit i: stage i comes first, directly or not. Other stages may run beside this.
  int first_argument;
  int argument_count;
  int peer;  // the rank that runs it
} Stage;

static inline int64_t extent_volume(const uint32_t extent[3]) {
  return (int64_t)extent[0] * extent[1] * extent[2];
}
