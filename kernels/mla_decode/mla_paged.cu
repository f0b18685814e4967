// Latent attention at its plainest: a block answers one row, a page at a time, without tensor
// cores. Each warp scores some of the page's tokens, and then each thread sums two columns of their
// values.
#include <kwb/reduce.cuh>

using T = cfg::dtype;

constexpr int threads = 256;
constexpr int page_tokens = 64;
constexpr int latent = 512;
constexpr int depth = 576;

__device__ float dot(const T *query, const T *key) {
  float sum = 0;
  for (int i = threadIdx.x % 32; i < depth; i += 32) sum += float(query[i]) * float(key[i]);
  return kwb::warp_sum(sum);
}

extern "C" __global__ void __launch_bounds__(threads)
    mla_paged(const T *q, const T *cache, const int *table, const int *lengths, T *o, float *lse,
              int s, int heads, int table_width, float scale) {
  __shared__ float scores[page_tokens];
  const size_t row = blockIdx.x;
  const size_t request = row / heads / s;
  const int seen = lengths[request] - (s - 1 - int(row / heads % s));
  float top = -1e38f;
  float total = 0;
  float2 sums = {};
  for (int first = 0; first < seen; first += page_tokens) {
    const size_t index = table[request * table_width + first / page_tokens];
    const T *page = cache + index * page_tokens * depth;
    const int tokens = min(seen - first, page_tokens);
    __syncthreads();  // the last page's scores are used
    for (int token = threadIdx.x / 32; token < tokens; token += threads / 32) {
      const float score = scale * dot(q + row * depth, page + token * depth);
      if (threadIdx.x % 32 == 0) scores[token] = score;
    }
    __syncthreads();  // this page's are written
    for (int token = 0; token < tokens; token++) {
      const float new_top = fmaxf(top, scores[token]);
      const float decay = __expf(top - new_top);
      const float p = __expf(scores[token] - new_top);
      const T *value = page + token * depth + 2 * threadIdx.x;
      sums = {sums.x * decay + p * float(value[0]), sums.y * decay + p * float(value[1])};
      total = total * decay + p;
      top = new_top;
    }
  }
  const float share = total > 0 ? 1 / total : 0;
  o[row * latent + 2 * threadIdx.x] = sums.x * share;
  o[row * latent + 2 * threadIdx.x + 1] = sums.y * share;
  if (threadIdx.x == 0) lse[row] = top + logf(total);
}
