#include "exec/sim/space.h"

#include <stdio.h>
#include <stdlib.h>

static const uint64_t MOST_BYTES = 4ULL << 30;

// As on a GPU, an allocation is aligned to 256 bytes, and need not be to more.
static const uint64_t START_IN_WINDOW = (1ULL << (WINDOW_BITS - 1)) + 256;

uint64_t space_allocate(AddressSpace *space, const char *name, uint64_t bytes) {
  unsigned char *data = bytes <= MOST_BYTES - space->bytes ? calloc(bytes + 1, 1) : NULL;
  if (!data) return 0;
  size_t index = 0;
  while (index < space->regions.count && space->regions.items[index].data) index++;
  if (index == space->regions.count) (void)LIST_ADD(space->arena, space->regions);
  Region *region = &space->regions.items[index];
  *region = (Region){data, ((uint64_t)(index + FIRST_REGION) << WINDOW_BITS) + START_IN_WINDOW,
                     .bytes = bytes};
  snprintf(region->name, sizeof region->name, "%s", name);
  space->bytes += bytes;
  return region->address;
}

void space_release(AddressSpace *space, uint64_t address) {
  Region *region = space_region(space, address);
  if (!region) return;
  space->bytes -= region->bytes;
  free(region->data);
  *region = (Region){0};
}

void space_close(AddressSpace *space) {
  EACH (region, space->regions) free(region->data);
}

unsigned char *space_bytes(const AddressSpace *space, uint64_t address, uint64_t bytes) {
  const Region *region = space_region(space, address);
  if (!region || !region_holds(region, address, bytes)) return NULL;
  return region->data + (address - region->address);
}
