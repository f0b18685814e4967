#include "exec/sim/space.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
  // An address this near to memory that is shared with the host counts as having strayed from it.
  HOST_MARGIN = 4096,
  HOST_ALIGNMENT = 256,
};

// As on a GPU, an allocation is aligned to 256 bytes, and need not be to more.
static const uint64_t START_IN_WINDOW = (1ULL << (WINDOW_BITS - 1)) + 256;

// Gives the memory the first vacant window, and returns the number of that.
static size_t place(AddressSpace *space, const char *name, Region placed) {
  size_t index = 0;
  while (index < space->regions.count && space->regions.items[index].data) index++;
  if (index == space->regions.count) (void)LIST_ADD(space->arena, space->regions);
  if (!placed.address)
    placed.address = ((uint64_t)(index + FIRST_REGION) << WINDOW_BITS) + START_IN_WINDOW;
  snprintf(placed.name, sizeof placed.name, "%s", name);
  space->regions.items[index] = placed;
  if (!placed.pager) space->bytes += placed.bytes;
  return index;
}

uint64_t space_allocate(AddressSpace *space, const char *name, uint64_t bytes) {
  unsigned char *data = bytes <= MOST_SPACE_BYTES - space->bytes ? calloc(bytes + 1, 1) : NULL;
  if (!data) return 0;
  const size_t index = place(space, name, (Region){data, .bytes = bytes, .owned = data});
  return space->regions.items[index].address;
}

uint64_t space_allocate_sparse(AddressSpace *space, const char *name, uint64_t bytes,
                               Pager *pager) {
  // Half of a window lies on each side of a region's start.
  if (bytes > 1ULL << (WINDOW_BITS - 2)) return 0;
  void *data = mmap(NULL, bytes + 1, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (data == MAP_FAILED) return 0;
  madvise(data, bytes + 1, MADV_NOHUGEPAGE);
  const size_t index = place(space, name, (Region){data, .bytes = bytes, .pager = pager});
  return space->regions.items[index].address;
}

// How many of the regions that are shared with the host start at the address or before it.
static size_t count_hosted_before(const AddressSpace *space, uint64_t address) {
  size_t low = 0, high = space->hosted.count;
  while (low < high) {
    const size_t middle = (low + high) / 2;
    if (space->regions.items[space->hosted.items[middle]].address <= address) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

uint64_t space_share(AddressSpace *space, const char *name, void *data, uint64_t bytes) {
  if (bytes > MOST_SPACE_BYTES - space->bytes) return 0;
  unsigned char *owned = data ? NULL : calloc(bytes + 2 * HOST_MARGIN + HOST_ALIGNMENT, 1);
  if (owned) data = owned + HOST_MARGIN + HOST_ALIGNMENT - (uintptr_t)owned % HOST_ALIGNMENT;
  if (!data) return 0;
  const uint64_t address = (uintptr_t)data;
  const size_t position = count_hosted_before(space, address);
  const size_t index = place(space, name, (Region){data, address, bytes, .owned = owned});
  (void)LIST_ADD(space->arena, space->hosted);
  size_t *at = space->hosted.items + position;
  memmove(at + 1, at, (space->hosted.count - 1 - position) * sizeof *at);
  *at = index;
  return address;
}

Region *space_hosted_region(const AddressSpace *space, uint64_t address) {
  const size_t count = count_hosted_before(space, address);
  Region *before = count ? &space->regions.items[space->hosted.items[count - 1]] : NULL;
  if (before && address - before->address < before->bytes + (before->owned ? HOST_MARGIN : 0))
    return before;
  if (count == space->hosted.count) return NULL;
  Region *after = &space->regions.items[space->hosted.items[count]];
  return after->owned && after->address - address <= HOST_MARGIN ? after : NULL;
}

void space_release(AddressSpace *space, uint64_t address) {
  Region *region = space_region(space, address);
  if (!region) return;
  if (address_is_hosts(address)) {
    const size_t after = count_hosted_before(space, region->address);
    size_t *at = space->hosted.items + after;
    memmove(at - 1, at, (space->hosted.count-- - after) * sizeof *at);
  }
  if (region->pager) {
    munmap(region->data, region->bytes + 1);
  } else {
    space->bytes -= region->bytes;
  }
  free(region->owned);
  *region = (Region){0};
}

void space_retire(AddressSpace *space, uint64_t address) {
  if (address_is_hosts(address)) {
    space_release(space, address);
    return;
  }
  uint64_t *oldest = &space->retired[space->retirements++ % COUNT_OF(space->retired)];
  space_release(space, *oldest);
  *oldest = address;
  Region *region = space_region(space, address);
  space->bytes -= region->bytes;
  free(region->owned);
  region->owned = NULL;
  region->data = (unsigned char *)space;  // not vacant, and with no byte that could be touched
  region->bytes = 0;
  region->freed = true;
}

void space_close(AddressSpace *space) {
  EACH (region, space->regions) free(region->owned);
}

unsigned char *space_bytes(const AddressSpace *space, uint64_t address, uint64_t bytes) {
  const Region *region = space_region(space, address);
  if (!region || !region_holds(region, address, bytes)) return NULL;
  return region->data + (address - region->address);
}
