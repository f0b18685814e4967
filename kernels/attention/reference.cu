// The reference for attention. reference_rows.cuh has the arithmetic and the bound.
#include "reference_rows.cuh"

using namespace attention_reference;

struct Head {
  const T *k, *v;
  int keys;
  int first_sees;  // how many keys the block's first row sees, if nothing else limits it

  __device__ int keys_seen(int row) const {
    return min(first_sees + row, keys);
  }
  __device__ const T *key(long long index) const {
    return k + index * cfg::head_dim;
  }
  __device__ const T *value(long long index) const {
    return v + index * cfg::head_dim;
  }
};

extern "C" __global__ void reference(const T *q, const T *k, const T *v, Answers answers, int s,
                                     int keys, int group, bool causal, double scale) {
  const int blocks_per_head = (s + rows - 1) / rows;
  const long long head = blockIdx.x / blocks_per_head;
  const int row = blockIdx.x % blocks_per_head * rows;
  const long long start = head / group * keys * cfg::head_dim;
  const Head problem = {k + start, v + start, keys, causal ? row + 1 + keys - s : keys};
  attend<cfg::head_dim, cfg::head_dim>(problem, q, answers, head * s + row, min(rows, s - row),
                                       scale);
}
