#include "lab/pool.h"

// Shares of the GPU's memory: the most that judging a whole pool may take, and what a part takes.
// A server's own pool leaves about a tenth free.
static const double WHOLE_SHARE = 1.0 / 16, PART_SHARE = 1.0 / 32;

// So many pages keep every alignment that an allocation has.
enum { PAGE_MULTIPLE = 256 };

// A drawn copy and two sides, and for an output an expected value and a bound.
static double bytes_to_judge(const Buffer *buffer) {
  const double answers = role_is_output(buffer->role) ? 2.0 * sizeof(double) : 0;
  return 3.0 * (double)buffer->bytes + answers * (double)buffer->span;
}

const Posed *pool_cut_down(const Study *study, const Request *request, const Posed *whole) {
  const Op *op = request->plan->op;
  const Problem *problem = &whole->problem;
  if (op->pool_param < 0 || !study->can.run_cubins || request->plan->blueprint.has_ranks)
    return whole;
  double bytes = 0;
  int64_t pages = 0;
  for (const Tensor *t = problem->tensors; t < problem->tensors + problem->tensor_count; t++) {
    if (!t->is_pool || !t->buffer.present) continue;
    bytes += bytes_to_judge(&t->buffer);
    pages = t->buffer.shape[0];
  }
  const double memory = (double)study->target->memory_bytes;
  if (bytes <= WHOLE_SHARE * memory) return whole;

  const int64_t least_kept = 1 + (int64_t)((double)pages * PART_SHARE * memory / bytes);
  const int64_t skipped = (pages - least_kept) / PAGE_MULTIPLE * PAGE_MULTIPLE;
  Params params = request->params;
  params.values[op->pool_param] = value_int(pages - skipped);
  Error refused;
  const Posed *posed = skipped > 0 ? study_pose(study, op, &params, &refused) : NULL;
  if (!posed) return whole;

  Posed *part = arena_copy(study->arena, posed, sizeof *posed);
  for (int i = 0; i < problem->tensor_count; i++) {
    const Buffer *all = &problem->tensors[i].buffer;
    const Buffer *kept = &part->problem.tensors[i].buffer;
    if (!all->present) continue;
    const int64_t cut = problem->tensors[i].is_pool ? skipped * all->strides[0] : 0;
    if (kept->span != all->span - cut) return whole;
  }
  Hash hash = hash_open();
  hash_add_text(&hash, posed->problem.digest.hex);
  hash_add(&hash, &skipped, sizeof skipped);
  part->problem.digest = hash_finish(&hash);
  part->problem.skipped_pages = skipped;
  return part;
}
