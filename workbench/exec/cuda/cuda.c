// The device and its modules.
#include "exec/cuda/cuda.h"

#include <stdlib.h>

#include "base/clock.h"
#include "exec/cuda/gpu.h"

static const char *explain(CUresult result) {
  switch (result) {
    case CUDA_ERROR_ILLEGAL_ADDRESS: return "the kernel touched memory outside its tensors";
    case CUDA_ERROR_MISALIGNED_ADDRESS:
      return "the kernel made an access that is not aligned to its width";
    case CUDA_ERROR_ILLEGAL_INSTRUCTION:
      return "the kernel ran an illegal instruction, or gave TMA or wgmma a bad operand";
    case CUDA_ERROR_ASSERT: return "an assertion in the kernel failed";
    case CUDA_ERROR_LAUNCH_FAILED:
      return "the kernel trapped, or made a bad access to shared memory";
    default: return NULL;
  }
}

bool gpu_check(Gpu *gpu, CUresult result, const char *action) {
  Error error;
  if (driver_check(&gpu->driver, result, action, &error)) return true;
  const char *name = "unknown";
  gpu->driver.cuGetErrorName(result, &name);
  Json *evidence =
      finding_fail(&gpu->executor.finding, gpu->executor.arena, VERDICT_FAULT, "device_error", "%s",
                   explain(result) ? explain(result) : error.message);
  json_set_string(evidence, "cuda_error", name);
  gpu->executor.lost = true;
  return false;
}

static int attribute(const Gpu *gpu, CUdevice_attribute which) {
  int value = 0;
  return gpu->driver.cuDeviceGetAttribute(&value, which, gpu->device) == CUDA_SUCCESS ? value : 0;
}

static void describe_limits(const Gpu *gpu, Json *limits) {
  static const struct {
    const char *name;
    CUdevice_attribute which;
  } QUERIES[] = {
      {"sms", CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT},
      {"threads_per_block", CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK},
      {"threads_per_sm", CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR},
      {"blocks_per_sm", CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR},
      {"registers_per_sm", CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR},
      {"smem_per_block", CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN},
      {"smem_per_sm", CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR},
      {"l2_bytes", CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE},
  };
  const int capability = attribute(gpu, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) * 10 +
                         attribute(gpu, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  json_set_format(limits, "arch", "sm_%d%s", capability, capability >= 90 ? "a" : "");
  json_set_int(limits, "compute_capability", capability);
  for (size_t i = 0; i < COUNT_OF(QUERIES); i++)
    json_set_int(limits, QUERIES[i].name, attribute(gpu, QUERIES[i].which));
  size_t memory_bytes = 1;
  gpu->driver.cuDeviceTotalMem(&memory_bytes, gpu->device);
  json_set_int(limits, "memory_bytes", (int64_t)memory_bytes);
  json_set_int(limits, "max_cluster", attribute(gpu, CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH) ? 8 : 1);
  json_set_int(limits, "vector_bytes", capability >= 100 ? 32 : 16);
}

static Json *describe(Executor *executor, Arena *arena) {
  const Gpu *gpu = gpu_of(executor);
  char name[256] = "";
  CUuuid uuid = {{0}};
  gpu->driver.cuDeviceGetName(name, sizeof name, gpu->device);
  gpu->driver.cuDeviceGetUuid(&uuid, gpu->device);
  Text hex = text_open(arena);
  for (size_t i = 0; i < sizeof uuid.bytes; i++)
    text_printf(&hex, "%02x", (unsigned char)uuid.bytes[i]);

  Json *json = json_object(arena);
  json_set_format(json, "device", "cuda:%d", gpu->ordinal);
  json_set_string(json, "name", name);
  bool distinct = true;
  for (int i = 0; i < gpu->joined_count; i++) {
    for (int earlier = 0; earlier < i; earlier++)
      distinct &= gpu->joined[i] != gpu->joined[earlier];
  }
  if (distinct && gpu->joined_count > 1) json_set_int(json, "gpus", gpu->joined_count);
  json_set_string(json, "uuid", hex.data);
  json_set_string(json, "driver", nvml_driver_version(gpu->nvml));
  describe_limits(gpu, json_set_object(json, "limits"));
  Json *clocks = json_set_object(json, "clocks");
  json_set_int(clocks, "sm_khz", attribute(gpu, CU_DEVICE_ATTRIBUTE_CLOCK_RATE));
  json_set_int(clocks, "memory_khz", attribute(gpu, CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE));
  json_set_int(clocks, "bus_bits", attribute(gpu, CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH));
  const Capabilities can = {.give_times = true,
                            .run_cubins = true,
                            .run_any_size = true,
                            .run_libraries = true,
                            .be_inspected = true};
  capabilities_write(can, json);
  return json;
}

static void unload(Executor *executor, Module *module) {
  if (!module) return;
  if (module->handle && !executor->lost) gpu_of(executor)->driver.cuModuleUnload(module->handle);
  arena_close(module->arena);
}

static Module *load(Executor *executor, const Image *image) {
  const Driver *driver = &gpu_of(executor)->driver;
  if (executor->lost) return NULL;
  Arena *arena = arena_open();
  Module *module = NEW(arena, Module);
  module->arena = arena;
  EACH (name, image->globals) LIST_PUSH(arena, module->globals, str_copy(arena, *name));

  Error error;
  bool ok = driver_check(driver, driver->cuModuleLoadData(&module->handle, image->cubin.data),
                         "load the binary on this GPU", &error);
  EACH (kernel, image->kernels) {
    CUfunction *function = LIST_ADD(arena, module->functions);
    LIST_PUSH(arena, module->symbols, str_copy(arena, kernel->symbol));
    ok = ok &&
         driver_check(driver, driver->cuModuleGetFunction(function, module->handle, kernel->symbol),
                      "find the __global__ function in the binary", &error);
  }
  if (ok) return module;
  finding_fail(&executor->finding, executor->arena, VERDICT_UNSUPPORTED, "load", "%s",
               error.message);
  unload(executor, module);
  return NULL;
}

static Digest digest_globals(Executor *executor, Module *module) {
  Gpu *gpu = gpu_of(executor);
  Hash hash = hash_open();
  EACH (name, module->globals) {
    CUdeviceptr address = 0;
    size_t bytes = 0;
    // ptxas drops a variable that no kernel uses.
    if (gpu->driver.cuModuleGetGlobal(&address, &bytes, module->handle, *name) != CUDA_SUCCESS)
      continue;
    SCRATCH(scratch);
    void *content = arena_alloc(scratch, bytes, 1);
    gpu_read(executor, content, address, bytes);
    hash_add(&hash, content, bytes);
  }
  return hash_finish(&hash);
}

static void call(Executor *executor, Module *module, int kernel, void *argument, size_t threads) {
  enum { BLOCK = 256, BLOCKS_PER_SM = 8 };
  Gpu *gpu = gpu_of(executor);
  if (executor->lost) return;
  const size_t blocks = threads ? (threads + BLOCK - 1) / BLOCK : (size_t)gpu->sms * BLOCKS_PER_SM;
  const CUlaunchConfig config = {(unsigned)blocks, 1, 1, BLOCK, 1, 1, 0, gpu->stream, NULL, 0};
  gpu_check(gpu,
            gpu->driver.cuLaunchKernelEx(&config, module->functions.items[kernel], &argument, NULL),
            "launch a kernel of the judge");
}

static const char *start_timer(Executor *executor) {
  Gpu *gpu = gpu_of(executor);
  if (!gpu->timing) gpu->activity = activity_start();
  gpu->timing = true;
  return gpu->activity ? "cupti" : "events";
}

static double read_clock(Executor *executor) {
  (void)executor;
  return clock_seconds();
}

static void note_conditions(Executor *executor, Json *conditions) {
  nvml_note_conditions(gpu_of(executor)->nvml, conditions);
}

// The context goes with the process, which ends right after this.
static void close_gpu(Executor *executor) {
  arena_close(gpu_of(executor)->arena);
}

static const ExecutorOps OPS = {
    .close = close_gpu,
    .describe = describe,
    .allocate = gpu_allocate,
    .allocate_hosted = gpu_allocate_hosted,
    .release = gpu_release,
    .write = gpu_write,
    .read = gpu_read,
    .fill = gpu_fill,
    .copy = gpu_copy,
    .load = load,
    .unload = unload,
    .digest_globals = digest_globals,
    .prepare = gpu_prepare,
    .discard = gpu_discard,
    .enqueue = gpu_enqueue,
    .finish = gpu_finish,
    .allocate_after = gpu_allocate_after,
    .call = call,
    .prepare_native = gpu_prepare_native,
    .start_timer = start_timer,
    .join = gpu_join,
    .read_clock = read_clock,
    .note_conditions = note_conditions,
};

static bool open_device(Gpu *gpu, Error *error) {
  const Driver *driver = &gpu->driver;
  int count = 0;
  if (!driver_check(driver, driver->cuDeviceGetCount(&count), "count the GPUs", error))
    return false;
  for (int i = 0; i < gpu->joined_count; i++) {
    if (gpu->joined[i] < count) continue;
    error_set(error, ERROR_MISSING, "there is no cuda:%d; this machine has %d GPU%s",
              gpu->joined[i], count, count == 1 ? "" : "s");
    return HINT(error, "devices are numbered from 0");
  }
  CUcontext context;
  size_t memory_bytes = 0;
  const bool ok =
      driver_check(driver, driver->cuDeviceGet(&gpu->device, gpu->ordinal), "open the GPU",
                   error) &&
      driver_check(driver, driver->cuDevicePrimaryCtxRetain(&context, gpu->device),
                   "make a context", error) &&
      driver_check(driver, driver->cuCtxSetCurrent(context), "use the context", error) &&
      driver_check(driver, driver->cuStreamCreate(&gpu->stream, CU_STREAM_NON_BLOCKING),
                   "make a stream", error) &&
      driver_check(driver, driver->cuDeviceTotalMem(&memory_bytes, gpu->device), "ask the GPU",
                   error);
  if (!ok)
    return HINT(error, "check with nvidia-smi that the GPU has free memory and is not exclusive");
  gpu->sms = attribute(gpu, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  gpu->executor.l2_bytes = (size_t)attribute(gpu, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE);
  gpu->executor.cache_budget_bytes = memory_bytes / 4;

  char bus[32] = "";
  driver->cuDeviceGetPCIBusId(bus, sizeof bus, gpu->device);
  gpu->nvml = nvml_open(gpu->arena, bus);
  return true;
}

Executor *cuda_open(const char *ordinals, Error *error) {
  Arena *arena = arena_open();
  Gpu *gpu = NEW(arena, Gpu);
  gpu->executor.ops = &OPS;
  gpu->arena = arena;
  const Strings parts = str_split(arena, ordinals, '+');
  for (size_t i = 0; i < MIN_OF(parts.count, MAX_PEERS); i++) {
    gpu->joined[gpu->joined_count++] = (int)strtol(parts.items[i], NULL, 10);
  }
  gpu->ordinal = gpu->joined[0];
  if (driver_load(&gpu->driver, error) && open_device(gpu, error)) return &gpu->executor;
  arena_close(arena);
  return NULL;
}
