#include "runtime/host.h"

#include <pthread.h>

enum { LEAST_ZEROS_BYTES = 64 << 10, STOCK_BYTES = 2 << 20 };

typedef struct {
  Digest key;
  CUmodule handle;
} LoadedImage;

// What belongs to one of the caller's streams, as one thread uses it. A graph may be launched on
// any stream, so a capture counts as a stream of its own.
typedef struct {
  pthread_t thread;
  cuuint64_t capture;
  CUdeviceptr zeros;
  size_t zeros_bytes;
  Streams streams;  // the first is the caller's
} Queue;

struct Host {
  Arena *arena;
  Driver driver;
  CUdevice device;
  CUcontext context;
  bool retained;
  pthread_mutex_t mutex;
  CUstream own_stream;
  LIST(LoadedImage) images;
  LIST(Queue) queues;
  LIST(CUdeviceptr) allocations;
  CUdeviceptr stock;  // zeros that no queue has yet
  size_t stock_bytes;
};

struct Hosts {
  Arena *arena;
  pthread_mutex_t mutex;
  LIST(Host *) all;
};

static bool check(const Host *host, CUresult result, const char *action, Error *error) {
  return driver_check(&host->driver, result, action, error);
}

static bool find_context(Host *host, int ordinal, Error *error) {
  const Driver *driver = &host->driver;
  CUdevice current = -1;
  if (!check(host, driver->cuDeviceGet(&host->device, ordinal), "open that GPU", error))
    return HINT(error, "devices are numbered from 0, as CUDA_VISIBLE_DEVICES lists them");
  if (driver->cuCtxGetDevice(&current) == CUDA_SUCCESS && current == host->device)
    return check(host, driver->cuCtxGetCurrent(&host->context), "find the context", error);
  host->retained = check(host, driver->cuDevicePrimaryCtxRetain(&host->context, host->device),
                         "make a context", error);
  return host->retained;
}

static Host *find_or_add(Hosts *hosts, int ordinal, Error *error) {
  Host found = {0};
  if (hosts->all.count) found.driver = hosts->all.items[0]->driver;
  if (!hosts->all.count && !driver_load(&found.driver, error)) {
    error_hint(error, "kernels are launched only on a GPU; the tools work without one");
    return NULL;
  }
  if (!find_context(&found, ordinal, error)) return NULL;
  EACH (known, hosts->all) {
    if ((*known)->context != found.context) continue;
    if (found.retained) found.driver.cuDevicePrimaryCtxRelease(found.device);
    return *known;
  }
  found.arena = arena_open();
  Host *host = arena_copy(found.arena, &found, sizeof found);
  pthread_mutex_init(&host->mutex, NULL);
  LIST_PUSH(hosts->arena, hosts->all, host);
  return host;
}

Host *hosts_find(Hosts *hosts, int ordinal, Error *error) {
  pthread_mutex_lock(&hosts->mutex);
  Host *host = find_or_add(hosts, ordinal, error);
  pthread_mutex_unlock(&hosts->mutex);
  return host;
}

static void host_close(Host *host) {
  const Driver *driver = &host->driver;
  const bool entered = host_enter(host);
  driver->cuCtxSynchronize();
  EACH (queue, host->queues) streams_destroy(driver, &queue->streams);
  if (host->own_stream) driver->cuStreamDestroy(host->own_stream);
  EACH (address, host->allocations) driver->cuMemFree(*address);
  EACH (image, host->images) driver->cuModuleUnload(image->handle);
  host_leave(host, entered);
  if (host->retained) driver->cuDevicePrimaryCtxRelease(host->device);
  pthread_mutex_destroy(&host->mutex);
  arena_close(host->arena);
}

Hosts *hosts_open(void) {
  Arena *arena = arena_open();
  Hosts *hosts = NEW(arena, Hosts);
  hosts->arena = arena;
  pthread_mutex_init(&hosts->mutex, NULL);
  return hosts;
}

void hosts_close(Hosts *hosts) {
  if (!hosts) return;
  EACH (host, hosts->all) host_close(*host);
  pthread_mutex_destroy(&hosts->mutex);
  arena_close(hosts->arena);
}

bool hosts_are_in_use(Hosts *hosts) {
  pthread_mutex_lock(&hosts->mutex);
  const bool any = hosts->all.count;
  pthread_mutex_unlock(&hosts->mutex);
  return any;
}

const Driver *host_driver(const Host *host) {
  return &host->driver;
}

bool host_enter(const Host *host) {
  CUcontext current = NULL;
  host->driver.cuCtxGetCurrent(&current);
  return current != host->context && host->driver.cuCtxPushCurrent(host->context) == CUDA_SUCCESS;
}

void host_leave(const Host *host, bool entered) {
  CUcontext popped;
  if (entered) host->driver.cuCtxPopCurrent(&popped);
}

// Loading and allocating are no part of a graph that the caller may be capturing, and the driver
// allows them meanwhile only in the relaxed mode.
static CUstreamCaptureMode lock(Host *host) {
  CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
  pthread_mutex_lock(&host->mutex);
  host->driver.cuThreadExchangeStreamCaptureMode(&mode);
  return mode;
}

static void unlock(Host *host, CUstreamCaptureMode mode) {
  host->driver.cuThreadExchangeStreamCaptureMode(&mode);
  pthread_mutex_unlock(&host->mutex);
}

static CUmodule load_image(Host *host, const Image *image, Error *error) {
  EACH (loaded, host->images) {
    if (str_equal(loaded->key.hex, image->key.hex)) return loaded->handle;
  }
  CUmodule module = NULL;
  if (!check(host, host->driver.cuModuleLoadData(&module, image->cubin.data), "load the binary",
             error)) {
    return NULL;
  }
  LIST_PUSH(host->arena, host->images, (LoadedImage){image->key, module});
  return module;
}

CUfunction host_function(Host *host, const Routine *routine, const Stage *stage, Error *error) {
  const CUstreamCaptureMode mode = lock(host);
  const char *symbol = routine_kernel(routine, stage)->symbol;
  CUmodule module = load_image(host, routine->images[stage->unit], error);
  CUfunction function = NULL;
  const bool ok = module &&
                  check(host, host->driver.cuModuleGetFunction(&function, module, symbol),
                        "find the kernel in its binary", error) &&
                  driver_allow_stage(&host->driver, function, stage, error);
  unlock(host, mode);
  return ok ? function : NULL;
}

static Queue *find_queue(Host *host, CUstream stream, Error *error) {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  cuuint64_t capture = 0;
  if (!check(host,
             host->driver.cuStreamGetCaptureInfo_v2(stream, &status, &capture, NULL, NULL, NULL),
             "use the stream", error)) {
    return NULL;
  }
  if (status == CU_STREAM_CAPTURE_STATUS_NONE) capture = 0;
  EACH (queue, host->queues) {
    if (queue->streams.of_lane[0] == stream && queue->capture == capture &&
        pthread_equal(queue->thread, pthread_self())) {
      return queue;
    }
  }
  Queue *queue = LIST_ADD(host->arena, host->queues);
  *queue = (Queue){.streams.of_lane = {stream}, .thread = pthread_self(), .capture = capture};
  return queue;
}

static bool make_own_stream(Host *host, Error *error) {
  return host->own_stream ||
         check(host, host->driver.cuStreamCreate(&host->own_stream, CU_STREAM_NON_BLOCKING),
               "make a stream", error);
}

static bool restock(Host *host, size_t bytes, Error *error) {
  const Driver *driver = &host->driver;
  if (host->stock_bytes >= bytes) return true;
  bytes = MAX_OF(bytes, STOCK_BYTES);
  CUdeviceptr zeros = 0;
  if (!make_own_stream(host, error) ||
      !check(host, driver->cuMemAlloc(&zeros, bytes), "allocate the kernel's counters", error)) {
    return false;
  }
  LIST_PUSH(host->arena, host->allocations, zeros);
  if (!check(host, driver->cuMemsetD8Async(zeros, 0, bytes, host->own_stream), "zero", error) ||
      !check(host, driver->cuStreamSynchronize(host->own_stream), "zero", error)) {
    return false;
  }
  host->stock = zeros;
  host->stock_bytes = bytes;
  return true;
}

bool host_stock_zeros(Host *host, Error *error) {
  const CUstreamCaptureMode mode = lock(host);
  const bool ok = restock(host, LEAST_ZEROS_BYTES, error);
  unlock(host, mode);
  return ok;
}

// The smaller part may still be in use, and is kept.
static bool grow_zeros(Host *host, Queue *queue, size_t bytes, Error *error) {
  bytes = MAX_OF(MAX_OF(bytes, 2 * queue->zeros_bytes), LEAST_ZEROS_BYTES);
  if (!restock(host, bytes, error)) return false;
  queue->zeros = host->stock;
  queue->zeros_bytes = bytes;
  host->stock += bytes;
  host->stock_bytes -= bytes;
  return true;
}

bool host_zeros(Host *host, CUstream stream, size_t bytes, uint64_t *address, Error *error) {
  const CUstreamCaptureMode mode = lock(host);
  Queue *queue = find_queue(host, stream, error);
  const bool ok = queue && (queue->zeros_bytes >= bytes || grow_zeros(host, queue, bytes, error));
  if (ok) *address = queue->zeros;
  unlock(host, mode);
  return ok;
}

bool host_streams(Host *host, CUstream stream, const Lanes *lanes, Streams *streams, Error *error) {
  const CUstreamCaptureMode mode = lock(host);
  Queue *queue = find_queue(host, stream, error);
  const bool ok =
      queue &&
      check(host, streams_provide(&host->driver, &queue->streams, lanes->count, lanes->stage_count),
            "make side streams", error);
  if (ok) *streams = queue->streams;
  unlock(host, mode);
  return ok;
}
