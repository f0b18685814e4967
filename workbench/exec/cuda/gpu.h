// The inside of the CUDA executor, shared by its files.
#pragma once

#include "exec/cuda/activity.h"
#include "exec/cuda/driver.h"
#include "exec/cuda/nvml.h"
#include "exec/executor.h"

typedef struct {
  Work *work;
  bool timed;
  CUevent start, end;  // only when CUPTI is not there
} Run;

typedef struct {
  Executor executor;
  Arena *arena;
  Driver driver;
  int ordinal;
  int joined[MAX_PEERS];  // the GPU of each rank, this one first
  int joined_count;       // 1 if ranks are to share this one
  CUdevice device;
  CUstream stream;
  int sms;
  size_t granularity;
  Activity *activity;  // NULL until timing starts, and where CUPTI is missing
  bool timing;
  Nvml *nvml;
  LIST(Run) runs;  // since the last finish
} Gpu;

struct Module {
  Arena *arena;
  CUmodule handle;
  LIST(CUfunction) functions;
  Strings symbols;
  Strings globals;
};

static inline Gpu *gpu_of(Executor *executor) {
  return (Gpu *)executor;
}

// Records a failed call as a fault that ends this executor: most of CUDA's errors are sticky.
bool gpu_check(Gpu *gpu, CUresult result, const char *action);

// memory.c
bool gpu_allocate(Executor *executor, const char *name, size_t bytes, Edge edge, Memory *memory);
bool gpu_allocate_after(Executor *executor, Lead lead, size_t bytes, Edge edge, Memory *memory);
bool gpu_allocate_hosted(Executor *executor, const char *name, size_t bytes, Memory *memory);
void gpu_release(Executor *executor, Memory *memory);
void gpu_write(Executor *executor, uint64_t address, const void *data, size_t bytes);
void gpu_read(Executor *executor, void *data, uint64_t address, size_t bytes);
void gpu_fill(Executor *executor, uint64_t address, unsigned char byte, size_t bytes);
void gpu_copy(Executor *executor, uint64_t to, uint64_t from, size_t bytes);

// work.c
Work *gpu_prepare(Executor *executor, const Assignment *assignment);
Work *gpu_prepare_native(Executor *executor, NativeLaunch launch, void *context);
Work *gpu_join(Executor *executor, Work *const *works, size_t count);
void gpu_discard(Executor *executor, Work *work);
void gpu_enqueue(Executor *executor, Work *work, bool timed);
void gpu_finish(Executor *executor, Span *spans);
