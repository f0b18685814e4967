// The CUDA driver, loaded when first needed, so that one binary serves machines with and without
// it.
#pragma once

#include <cuda.h>

#include "base/install.h"
#include "program/arguments.h"

// The headers of CUDA 13 give these names to newer functions, which the drivers of CUDA 12 lack.
// Every driver has the older ones.
#undef cuEventElapsedTime
CUresult cuEventElapsedTime(float *pMilliseconds, CUevent hStart, CUevent hEnd);
CUresult cuStreamGetCaptureInfo_v2(CUstream hStream, CUstreamCaptureStatus *captureStatus_out,
                                   cuuint64_t *id_out, CUgraph *graph_out,
                                   const CUgraphNode **dependencies_out,
                                   size_t *numDependencies_out);

// clang-format off
#define DRIVER_FUNCTIONS(X)                                                                        \
  X(cuInit) X(cuDriverGetVersion) X(cuGetErrorName) X(cuGetErrorString)                            \
  X(cuDeviceGet) X(cuDeviceGetCount) X(cuDeviceGetName) X(cuDeviceGetUuid) X(cuDeviceGetAttribute) \
  X(cuDeviceGetPCIBusId) X(cuDeviceTotalMem) X(cuDevicePrimaryCtxRetain)                           \
  X(cuCtxSetCurrent) X(cuCtxGetCurrent) X(cuCtxGetDevice)                                          \
  X(cuCtxPushCurrent) X(cuCtxPopCurrent) X(cuCtxSynchronize) X(cuDevicePrimaryCtxRelease)          \
  X(cuFuncGetAttribute) X(cuStreamDestroy) X(cuStreamWaitEvent)                                    \
  X(cuThreadExchangeStreamCaptureMode) X(cuFuncGetModule)                                          \
  X(cuMemHostAlloc) X(cuMemFreeHost)                                                               \
  X(cuMemAlloc) X(cuMemFree) X(cuMemGetAllocationGranularity) X(cuMemCreate) X(cuMemRelease)       \
  X(cuMemAddressReserve) X(cuMemAddressFree) X(cuMemMap) X(cuMemUnmap) X(cuMemSetAccess)           \
  X(cuMemcpyHtoDAsync) X(cuMemcpyDtoHAsync) X(cuMemcpyDtoDAsync) X(cuMemsetD8Async)                \
  X(cuMulticastGetGranularity) X(cuMulticastCreate) X(cuMulticastAddDevice) X(cuMulticastBindMem)  \
  X(cuModuleLoadData) X(cuModuleUnload) X(cuModuleGetFunction) X(cuModuleGetGlobal)                \
  X(cuFuncSetAttribute) X(cuLaunchKernelEx) X(cuTensorMapEncodeTiled) X(cuTensorMapEncodeIm2col)   \
  X(cuStreamCreate) X(cuStreamSynchronize) X(cuStreamBeginCapture) X(cuStreamEndCapture)           \
  X(cuStreamGetCaptureInfo_v2) X(cuGraphNodeGetType)                                               \
  X(cuGraphInstantiate) X(cuGraphLaunch) X(cuGraphGetNodes) X(cuGraphDestroy)                      \
  X(cuGraphExecDestroy) X(cuEventCreate) X(cuEventRecord) X(cuEventElapsedTime) X(cuEventDestroy)
// clang-format on

typedef struct {
  DRIVER_FUNCTIONS(FUNCTION_POINTER)
  int version;  // 13000 for CUDA 13.0
} Driver;

#define DRIVER_CALL(driver, function) (driver)->function

// Loads and initialises the driver. Fails with ERROR_MISSING if there is none, or no GPU.
bool driver_load(Driver *driver, Error *error);

// True for CUDA_SUCCESS. Otherwise fills `error` with "cannot <action>: <the driver's words>".
bool driver_check(const Driver *driver, CUresult result, const char *action, Error *error);

// Zeroed memory of the host, which has the same address on every GPU.
CUresult driver_allocate_hosted(const Driver *driver, size_t bytes, void **memory);

CUtensorMapDataType driver_map_type(Dtype dtype);

// Lets the function have the stage's shared memory and cluster. Needed once before it is launched.
// Other stages and shapes may share the function, so its allowance only ever grows.
bool driver_allow_stage(const Driver *driver, CUfunction function, const Stage *stage,
                        Error *error);

// Fills the stage's symbols, packs its arguments, and launches it. `addresses` holds each buffer's.
// For a launch with ranks, `node` does.
bool driver_launch_stage(const Driver *driver, const Launch *launch, const uint64_t *addresses,
                         const NodeAddresses *node, const Stage *stage, const Kernel *kernel,
                         CUfunction function, CUstream stream, Error *error);
