// Device memory. A guarded allocation is mapped in the middle of a larger reservation, so that a
// step past it faults; the size of that moat is random, so that no address can be worked out from
// it.
#include <stdlib.h>

#include "base/random.h"
#include "exec/cuda/gpu.h"

enum { ALIGNMENT = 256, MOAT_PAGES = 8 };

typedef struct {
  CUdeviceptr reserved;  // 0 for a plain allocation
  size_t reserved_bytes;
  CUdeviceptr mapped;
  size_t mapped_bytes;
  CUdeviceptr lead;  // the part of a lead that is mapped
  size_t lead_bytes;
  void *hosted;  // in place of all that, for memory of the host
} Mapping;

static size_t round_up(size_t bytes, size_t unit) {
  return (bytes + unit - 1) / unit * unit;
}

static CUmemAllocationProp properties_of(const Gpu *gpu) {
  return (CUmemAllocationProp){
      .type = CU_MEM_ALLOCATION_TYPE_PINNED,
      .location = {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = gpu->ordinal},
  };
}

// Puts new memory at reserved addresses.
static bool map_pages(const Gpu *gpu, CUdeviceptr start, size_t bytes) {
  const Driver *driver = &gpu->driver;
  const CUmemAllocationProp properties = properties_of(gpu);
  const CUmemAccessDesc access = {properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  CUmemGenericAllocationHandle pages;
  if (driver->cuMemCreate(&pages, bytes, &properties, 0)) return false;
  const bool mapped = !driver->cuMemMap(start, bytes, 0, pages, 0);
  driver->cuMemRelease(pages);  // the mapping keeps them
  if (mapped && !driver->cuMemSetAccess(start, bytes, &access, 1)) return true;
  if (mapped) driver->cuMemUnmap(start, bytes);
  return false;
}

static bool map_lead(const Gpu *gpu, Lead lead, CUdeviceptr end, Mapping *mapping) {
  const CUdeviceptr start = end - lead.bytes;
  mapping->lead = MIN_OF(start - start % gpu->granularity, mapping->mapped);
  mapping->lead_bytes =
      MIN_OF(round_up(start + lead.mapped_bytes, gpu->granularity), mapping->mapped) -
      mapping->lead;
  return !mapping->lead_bytes || map_pages(gpu, mapping->lead, mapping->lead_bytes);
}

static bool map_guarded(Gpu *gpu, Lead lead, Edge edge, Memory *memory, Mapping *mapping) {
  const Driver *driver = &gpu->driver;
  const CUmemAllocationProp properties = properties_of(gpu);
  if (!gpu->granularity && driver->cuMemGetAllocationGranularity(
                               &gpu->granularity, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM)) {
    return false;
  }
  const size_t moat = gpu->granularity * (MOAT_PAGES + random_fresh() % 256);
  const size_t front = moat + round_up(lead.bytes, gpu->granularity);
  mapping->mapped_bytes = round_up(memory->bytes + ALIGNMENT, gpu->granularity);
  mapping->reserved_bytes = front + mapping->mapped_bytes + moat;
  if (driver->cuMemAddressReserve(&mapping->reserved, mapping->reserved_bytes, 0, 0, 0))
    return false;
  mapping->mapped = mapping->reserved + front;
  if (edge == EDGE_END) memory->before = mapping->mapped_bytes - round_up(memory->bytes, ALIGNMENT);
  memory->after = mapping->mapped_bytes - memory->before - memory->bytes;

  const bool mapped = map_pages(gpu, mapping->mapped, mapping->mapped_bytes);
  if (mapped && map_lead(gpu, lead, mapping->mapped + memory->before, mapping)) return true;
  if (mapped) driver->cuMemUnmap(mapping->mapped, mapping->mapped_bytes);
  driver->cuMemAddressFree(mapping->reserved, mapping->reserved_bytes);
  return false;
}

bool gpu_allocate_after(Executor *executor, Lead lead, size_t bytes, Edge edge, Memory *memory) {
  Gpu *gpu = gpu_of(executor);
  Mapping *mapping = calloc(1, sizeof(Mapping));
  Memory made = {.bytes = bytes, .handle = mapping};
  const bool ok =
      mapping && !executor->lost &&
      (edge == EDGE_NONE ? !gpu->driver.cuMemAlloc(&mapping->mapped, round_up(bytes + 1, ALIGNMENT))
                         : map_guarded(gpu, lead, edge, &made, mapping));
  if (!ok) {
    free(mapping);
    return false;
  }
  made.address = mapping->mapped + made.before;
  *memory = made;
  return true;
}

bool gpu_allocate(Executor *executor, const char *name, size_t bytes, Edge edge, Memory *memory) {
  (void)name;
  return gpu_allocate_after(executor, (Lead){0}, bytes, edge, memory);
}

bool gpu_allocate_hosted(Executor *executor, const char *name, size_t bytes, Memory *memory) {
  (void)name;
  Mapping *mapping = calloc(1, sizeof(Mapping));
  if (!mapping || executor->lost ||
      driver_allocate_hosted(&gpu_of(executor)->driver, bytes, &mapping->hosted)) {
    free(mapping);
    return false;
  }
  *memory = (Memory){.address = (uintptr_t)mapping->hosted, .bytes = bytes, .handle = mapping};
  return true;
}

void gpu_release(Executor *executor, Memory *memory) {
  Gpu *gpu = gpu_of(executor);
  Mapping *mapping = memory->handle;
  *memory = (Memory){0};
  if (mapping && !executor->lost &&
      gpu_check(gpu, gpu->driver.cuStreamSynchronize(gpu->stream), "finish")) {
    if (mapping->hosted) {
      gpu_check(gpu, gpu->driver.cuMemFreeHost(mapping->hosted), "free memory");
    } else if (mapping->reserved) {
      gpu_check(gpu, gpu->driver.cuMemUnmap(mapping->mapped, mapping->mapped_bytes),
                "unmap memory");
      if (mapping->lead_bytes)
        gpu_check(gpu, gpu->driver.cuMemUnmap(mapping->lead, mapping->lead_bytes), "unmap memory");
      gpu_check(gpu, gpu->driver.cuMemAddressFree(mapping->reserved, mapping->reserved_bytes),
                "free addresses");
    } else {
      gpu_check(gpu, gpu->driver.cuMemFree(mapping->mapped), "free memory");
    }
  }
  free(mapping);
}

void gpu_write(Executor *executor, uint64_t address, const void *data, size_t bytes) {
  Gpu *gpu = gpu_of(executor);
  if (executor->lost || !bytes) return;
  gpu_check(gpu, gpu->driver.cuMemcpyHtoDAsync(address, data, bytes, gpu->stream),
            "write to the GPU");
  gpu_check(gpu, gpu->driver.cuStreamSynchronize(gpu->stream), "write to the GPU");
}

void gpu_read(Executor *executor, void *data, uint64_t address, size_t bytes) {
  Gpu *gpu = gpu_of(executor);
  if (executor->lost || !bytes) return;
  gpu_check(gpu, gpu->driver.cuMemcpyDtoHAsync(data, address, bytes, gpu->stream),
            "read from the GPU");
  gpu_check(gpu, gpu->driver.cuStreamSynchronize(gpu->stream), "read from the GPU");
}

void gpu_fill(Executor *executor, uint64_t address, unsigned char byte, size_t bytes) {
  Gpu *gpu = gpu_of(executor);
  if (executor->lost || !bytes) return;
  gpu_check(gpu, gpu->driver.cuMemsetD8Async(address, byte, bytes, gpu->stream), "fill memory");
}

void gpu_copy(Executor *executor, uint64_t to, uint64_t from, size_t bytes) {
  Gpu *gpu = gpu_of(executor);
  if (executor->lost || !bytes) return;
  gpu_check(gpu, gpu->driver.cuMemcpyDtoDAsync(to, from, bytes, gpu->stream), "copy memory");
}
