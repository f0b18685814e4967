// Tensors in the simulator's sparse memory. A page gets its contents when it is first touched.
#pragma once

#include "judge/internal.h"

enum { PAGE_BYTES = 512 };

// What was written to a tensor, in bytes.
typedef struct {
  int64_t first;  // the lowest offset
  int64_t bytes;  // a place that is written twice counts twice
} Footprint;

typedef struct {
  Pager pager;  // first, since the executor calls it with its own address
  Arena *arena;
  Memory memory;
  Fill fill;           // of an input; its `count` is 0 for any other tensor
  unsigned char byte;  // that any other is filled with
  unsigned char *is_touched;
  LIST(int64_t) pages;  // that were touched
  int64_t *bytes_left;  // shared by the tensors of a launch, which ends when it runs out
  Footprint written;    // the caller clears it
} Paged;

// Set `fill` or `byte`, and `bytes_left`, first. It must not move while it is open.
bool paged_open(Judge *judge, const Buffer *buffer, Paged *paged);
void paged_close(Judge *judge, Paged *paged);

// The element's bits. `format` is the tensor's.
Bits paged_load(Paged *paged, const NumberFormat *format, Index offset);
