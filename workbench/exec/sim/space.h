// The simulated address space. Each allocation lies alone in a window of 2^40 bytes, so an address
// tells at once which tensor it was meant for, however far it has strayed. Only memory that a
// program shares with its kernels has the address that the host gave it.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/list.h"
#include "exec/executor.h"

enum {
  WINDOW_BITS = 40,
  SHARED_WINDOW = 1,
  LOCAL_WINDOW = 2,
  FIRST_REGION = 256,  // above all addresses of the host
  MOST_RETIRED = 256,
  MAX_NAME_SHOWN = 64
};

#define MOST_SPACE_BYTES (UINT64_C(4) << 30)
#define SHARED_BASE ((uint64_t)SHARED_WINDOW << WINDOW_BITS)
#define LOCAL_BASE ((uint64_t)LOCAL_WINDOW << WINDOW_BITS)

typedef struct {
  unsigned char *data;  // NULL if the window is vacant
  uint64_t address;
  uint64_t bytes;
  char name[MAX_NAME_SHOWN];
  bool read_only;  // to kernels
  bool freed;
  void *owned;   // what to free
  Pager *pager;  // NULL unless it is sparse
  // These hold for one launch.
  uint64_t slice_bytes;   // of each rank, if the plan has ranks
  uint64_t window_bytes;  // the same without padding, if it is a window
  ScratchInit init;
  bool visible;           // it was given to the launch; the judge's own memory never is
  bool settled;           // no earlier kernel writes it
  bool is_input;          // it has no races: no stage may write it, or a proxy shares it
  bool belongs_to_ranks;  // the kernels that each rank runs before and after may use its slice
} Region;

typedef struct {
  Arena *arena;
  LIST(Region) regions;
  uint64_t bytes;
  LIST(size_t) hosted;  // the regions at addresses of the host, in the order of those
  uint64_t retired[MOST_RETIRED];
  size_t retirements;
} AddressSpace;

// Returns the address of zeroed memory, or 0 if there is no room.
uint64_t space_allocate(AddressSpace *space, const char *name, uint64_t bytes);
// The same for a tensor of any size, of which the host holds only the pages that are touched.
uint64_t space_allocate_sparse(AddressSpace *space, const char *name, uint64_t bytes, Pager *pager);
void space_release(AddressSpace *space, uint64_t address);
void space_close(AddressSpace *space);

// As `sim_share` and `sim_retire`.
uint64_t space_share(AddressSpace *space, const char *name, void *data, uint64_t bytes);
void space_retire(AddressSpace *space, uint64_t address);

static inline bool address_is_hosts(uint64_t address) {
  return address >> WINDOW_BITS < FIRST_REGION;
}

Region *space_hosted_region(const AddressSpace *space, uint64_t address);

// The allocation in whose window the address lies, or NULL. Allocating moves regions.
static inline Region *space_region(const AddressSpace *space, uint64_t address) {
  if (space->hosted.count && address_is_hosts(address)) return space_hosted_region(space, address);
  const uint64_t index = (address >> WINDOW_BITS) - FIRST_REGION;
  if (index >= space->regions.count || !space->regions.items[index].data) return NULL;
  return &space->regions.items[index];
}

static inline bool region_holds(const Region *region, uint64_t address, uint64_t bytes) {
  return bytes <= region->bytes && address - region->address <= region->bytes - bytes;
}

// NULL unless all the bytes are allocated.
unsigned char *space_bytes(const AddressSpace *space, uint64_t address, uint64_t bytes);
