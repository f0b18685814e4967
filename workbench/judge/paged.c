#include "judge/paged.h"

#include <stdlib.h>
#include <string.h>

// Drawing a byte takes about so many times as long as setting one.
enum { DRAWING_COST = 8 };

static void provide(Paged *paged, int64_t page) {
  if (paged->is_touched[page]) return;
  paged->is_touched[page] = true;
  LIST_PUSH(paged->arena, paged->pages, page);
  const int64_t start = page * PAGE_BYTES;
  const Fill *fill = &paged->fill;
  *paged->bytes_left -= fill->count ? PAGE_BYTES : PAGE_BYTES / DRAWING_COST;
  if (!fill->count) {
    memset((char *)fill->data + start, paged->byte,
           MIN_OF((size_t)PAGE_BYTES, paged->memory.bytes - (size_t)start));
    return;
  }
  const Index end = MIN_OF((start + PAGE_BYTES) * 8 / fill->format.bits, fill->count);
  for (Index index = start * 8 / fill->format.bits; index < end; index++) fill_element(fill, index);
}

static bool touch(Pager *pager, uint64_t offset, uint64_t bytes, bool writes) {
  Paged *paged = (Paged *)pager;
  for (uint64_t page = offset / PAGE_BYTES; page * PAGE_BYTES < offset + bytes; page++)
    provide(paged, (int64_t)page);
  Footprint *written = &paged->written;
  if (writes && (!written->bytes || (int64_t)offset < written->first))
    written->first = (int64_t)offset;
  if (writes) written->bytes += (int64_t)bytes;
  return *paged->bytes_left > 0;
}

bool paged_open(Judge *judge, const Buffer *buffer, Paged *paged) {
  Executor *executor = judge->executor;
  paged->pager.touch = touch;
  paged->arena = executor->arena;
  if (!executor->ops->allocate_sparse(executor, buffer->name, (size_t)buffer->bytes, &paged->pager,
                                      &paged->memory))
    return false;
  paged->fill.data = executor->ops->host_pointer(executor, paged->memory.address);
  paged->is_touched = calloc((size_t)buffer->bytes / PAGE_BYTES + 1, 1);
  return paged->is_touched;
}

void paged_close(Judge *judge, Paged *paged) {
  judge->executor->ops->release(judge->executor, &paged->memory);
  free(paged->is_touched);
  paged->is_touched = NULL;
}

Bits paged_load(Paged *paged, const NumberFormat *format, Index offset) {
  provide(paged, offset * format->bits / 8 / PAGE_BYTES);
  return number_load(format, paged->fill.data, offset);
}
