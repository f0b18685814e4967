// A pool of which only the last pages exist. The op's own kernels see just those, as a small pool.
// A contender gets a pointer to where the whole pool would start, and page numbers that are so much
// higher. So it computes the largest offsets that the whole pool has, and if one overflows, it
// meets poison or unmapped memory.
#include "judge/internal.h"

static size_t page_bytes(const Buffer *pool) {
  return (size_t)pool->strides[0] * (size_t)dtype_traits(pool->dtype)->bits / 8;
}

// The first page exists too, because many a kernel reads it in place of a page that it must skip.
Lead pool_lead(const Problem *problem, int index) {
  const Tensor *tensor = &problem->tensors[index];
  if (!problem->skipped_pages || !tensor->is_pool) return (Lead){0};
  const size_t page = page_bytes(&tensor->buffer);
  return (Lead){page * (size_t)problem->skipped_pages, page};
}

// A negative number points at no page.
static void add_to_pointers(Executor *executor, const Memory *memory, Dtype dtype, int64_t amount) {
  SCRATCH(arena);
  void *data = arena_alloc(arena, memory->bytes, 1);
  int32_t *narrow = data;
  int64_t *wide = data;
  executor->ops->read(executor, data, memory->address, memory->bytes);
  for (size_t i = 0; dtype == DTYPE_I32 && i < memory->bytes / sizeof *narrow; i++) {
    if (narrow[i] >= 0) narrow[i] = (int32_t)((narrow[i] + amount) & INT32_MAX);
  }
  for (size_t i = 0; dtype == DTYPE_I64 && i < memory->bytes / sizeof *wide; i++) {
    if (wide[i] >= 0) wide[i] = (int64_t)(((uint64_t)wide[i] + (uint64_t)amount) & INT64_MAX);
  }
  executor->ops->write(executor, memory->address, data, memory->bytes);
}

void pool_renumber(Judge *judge, const Trial *trial, int direction) {
  const Problem *problem = &trial->question->problem;
  for (int i = 0; problem->skipped_pages && trial->runnable->routine && i < problem->tensor_count;
       i++) {
    const Tensor *tensor = &problem->tensors[i];
    if (!tensor->per_page) continue;
    add_to_pointers(judge->executor, trial_tensor(trial, i), tensor->buffer.dtype,
                    direction * problem->skipped_pages * tensor->per_page);
  }
}
