// The driver calls that put stages on streams, for kwb's executor, its runtime and exported C.
// An export holds a copy of all that follows the includes, and defines `Driver`, `DRIVER_CALL` and
// `Dtype` for itself. So that any name can be exported, none here ends as one in export/api.h.in
// does. A solution for a benchmark compiles it as C++.
#pragma once

#include <cuda.h>
#include <string.h>

#include "exec/cuda/driver.h"
#include "program/stage.h"

enum { SCRATCH_ALIGNMENT = 256 };

// Adds a buffer to a region of scratch, and returns where in the region it starts.
static inline size_t scratch_reserve(size_t *region_bytes, int64_t bytes) {
  const size_t start = *region_bytes;
  *region_bytes += ((size_t)bytes + SCRATCH_ALIGNMENT - 1) / SCRATCH_ALIGNMENT * SCRATCH_ALIGNMENT;
  return start;
}

// The driver's enums count 0, 1, 2, 3 as the width doubles from `least`.
static inline int width_code(int bytes, int least) {
  return bytes ? __builtin_ctz((unsigned)(bytes / least)) + 1 : 0;
}

// Writes a CUtensorMap to `bytes`, for a map whose first element is at `address`.
static inline CUresult map_encode(const Driver *driver, const TensorMap *map,
                                  CUtensorMapDataType type, uint64_t address, void *bytes) {
  const CUtensorMapSwizzle swizzle = (CUtensorMapSwizzle)width_code(map->swizzle_bytes, 32);
  const CUtensorMapL2promotion promotion =
      (CUtensorMapL2promotion)width_code(map->l2_promotion_bytes, 64);
  void *base = (void *)(uintptr_t)address;
  CUtensorMap encoded;
  CUresult result;
  if (map->im2col) {
    result = DRIVER_CALL(driver, cuTensorMapEncodeIm2col)(
        &encoded, type, (cuuint32_t)map->rank, base, map->dims, map->stride_bytes + 1, map->lower,
        map->upper, map->box[0], map->box[1], map->steps, CU_TENSOR_MAP_INTERLEAVE_NONE, swizzle,
        promotion, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  } else {
    result = DRIVER_CALL(driver, cuTensorMapEncodeTiled)(
        &encoded, type, (cuuint32_t)map->rank, base, map->dims, map->stride_bytes + 1, map->box,
        map->steps, CU_TENSOR_MAP_INTERLEAVE_NONE, swizzle, promotion,
        CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  }
  if (result) return result;
  // Drivers up to CUDA 13.1 set a bit that must be clear when the tensor spans less than 128 KiB.
  uint64_t span_bytes = map->stride_bytes[0];
  for (int i = 0; i < map->rank; i++) span_bytes += (map->dims[i] - 1) * map->stride_bytes[i];
  if (driver->version <= 13010 && span_bytes < 128 << 10) encoded.opaque[1] &= ~(UINT64_C(1) << 21);
  memcpy(bytes, &encoded, sizeof encoded);
  return CUDA_SUCCESS;
}

// Lets a function have this much dynamic shared memory, and clusters of this many blocks.
// Needed once before it is launched.
static inline CUresult function_allow(const Driver *driver, CUfunction function,
                                      uint32_t smem_bytes, int64_t cluster_blocks) {
  enum { PORTABLE_CLUSTER = 8 };
  CUresult result = CUDA_SUCCESS;
  if (smem_bytes) {
    result = DRIVER_CALL(driver, cuFuncSetAttribute)(
        function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, (int)smem_bytes);
  }
  if (result || cluster_blocks <= PORTABLE_CLUSTER) return result;
  return DRIVER_CALL(driver, cuFuncSetAttribute)(
      function, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1);
}

// Copies device memory into a __constant__ variable of the function's module.
static inline CUresult symbol_enqueue(const Driver *driver, CUfunction function, const char *symbol,
                                      uint64_t source, int64_t bytes, CUstream stream) {
  CUmodule module = NULL;
  CUdeviceptr variable = 0;
  CUresult result = DRIVER_CALL(driver, cuFuncGetModule)(&module, function);
  if (!result) result = DRIVER_CALL(driver, cuModuleGetGlobal)(&variable, NULL, module, symbol);
  if (result) return result;
  return DRIVER_CALL(driver, cuMemcpyDtoDAsync)(variable, source, (size_t)bytes, stream);
}

static inline CUresult stage_enqueue(const Driver *driver, const Stage *stage, CUfunction function,
                                     void **parameters, CUstream stream) {
  CUlaunchAttribute attributes[3];
  unsigned count = 0;
  memset(attributes, 0, sizeof attributes);
  if (extent_volume(stage->cluster) > 1) {
    attributes[count].id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION;
    memcpy(&attributes[count++].value.clusterDim, stage->cluster, sizeof stage->cluster);
  }
  if (stage->cooperative) {
    attributes[count].id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE;
    attributes[count++].value.cooperative = 1;
  }
  // The caller's own work may write what a stage takes for constant, so that overlaps on request.
  if (stage->pdl && (stage->after || stage->follows)) {
    attributes[count].id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
    attributes[count++].value.programmaticStreamSerializationAllowed = 1;
  }
  const CUlaunchConfig config = {
      stage->grid[0],  stage->grid[1],    stage->grid[2], stage->block[0], stage->block[1],
      stage->block[2], stage->smem_bytes, stream,         attributes,      count,
  };
  return DRIVER_CALL(driver, cuLaunchKernelEx)(&config, function, parameters, NULL);
}

// A pipeline spread over streams. Lane 0 is the caller's. In each mask, bit i stands for stage i.
typedef struct {
  int count;
  int stage_count;
  int of_stage[MAX_STAGES];
  uint32_t waits[MAX_STAGES];  // the stages on other lanes that must end before this one starts
  uint32_t forks;              // first on a side lane, and after nothing but the caller's work
  uint32_t joins;              // on side lanes, and waited for only at the end
  uint32_t awaited;            // all that something waits for
} Lanes;

// What a pipeline runs on. With one lane it needs no events.
typedef struct {
  CUstream of_lane[MAX_STAGES];
  CUevent ended[MAX_STAGES];  // for each stage
  CUevent started;            // marks the caller's work
} Streams;

static inline CUresult stream_wait(const Driver *driver, CUstream stream, const CUevent *events,
                                   uint32_t mask) {
  CUresult result = CUDA_SUCCESS;
  for (; mask && !result; mask &= mask - 1)
    result = DRIVER_CALL(driver, cuStreamWaitEvent)(stream, events[__builtin_ctz(mask)], 0);
  return result;
}

// Call these two around each stage in turn. The first stage forks the lanes and the last joins
// them.
static inline CUresult lanes_enter(const Driver *driver, const Lanes *lanes, const Streams *streams,
                                   int stage) {
  CUstream stream = streams->of_lane[lanes->of_stage[stage]];
  CUresult result = CUDA_SUCCESS;
  if (stage == 0 && lanes->forks)
    result = DRIVER_CALL(driver, cuEventRecord)(streams->started, streams->of_lane[0]);
  if (!result) result = stream_wait(driver, stream, &streams->started, lanes->forks >> stage & 1);
  return result ? result : stream_wait(driver, stream, streams->ended, lanes->waits[stage]);
}

static inline CUresult lanes_leave(const Driver *driver, const Lanes *lanes, const Streams *streams,
                                   int stage) {
  CUstream stream = streams->of_lane[lanes->of_stage[stage]];
  CUresult result = CUDA_SUCCESS;
  if (lanes->awaited >> stage & 1)
    result = DRIVER_CALL(driver, cuEventRecord)(streams->ended[stage], stream);
  if (result || stage < lanes->stage_count - 1) return result;
  return stream_wait(driver, streams->of_lane[0], streams->ended, lanes->joins);
}

// Makes those of the side streams and events that the lanes need and `streams` lacks.
static inline CUresult streams_provide(const Driver *driver, Streams *streams, int lane_count,
                                       int stage_count) {
  CUresult result = CUDA_SUCCESS;
  for (int i = 1; !result && i < lane_count; i++) {
    if (!streams->of_lane[i])
      result = DRIVER_CALL(driver, cuStreamCreate)(&streams->of_lane[i], CU_STREAM_NON_BLOCKING);
  }
  for (int i = 0; !result && lane_count > 1 && i <= stage_count; i++) {
    CUevent *event = i < stage_count ? &streams->ended[i] : &streams->started;
    if (!*event) result = DRIVER_CALL(driver, cuEventCreate)(event, CU_EVENT_DISABLE_TIMING);
  }
  return result;
}

static inline void streams_destroy(const Driver *driver, const Streams *streams) {
  for (int i = 0; i < MAX_STAGES; i++) {
    if (i > 0 && streams->of_lane[i]) DRIVER_CALL(driver, cuStreamDestroy)(streams->of_lane[i]);
    if (streams->ended[i]) DRIVER_CALL(driver, cuEventDestroy)(streams->ended[i]);
  }
  if (streams->started) DRIVER_CALL(driver, cuEventDestroy)(streams->started);
}
