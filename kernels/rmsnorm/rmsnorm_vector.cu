// RMSNorm that reads each element once: y = x / sqrt(mean(x^2) + eps) * (w + weight_bias).
//
// A block takes one row. Each thread keeps its share of the row in registers, as 16-byte packs,
// between summing the squares and scaling. rmsnorm_rows reads the row twice, two bytes at a time.
#include <kwb/reduce.cuh>
#include <kwb/vector.cuh>

using T = cfg::dtype;
using Pack = kwb::Pack<T, cfg::width>;

static_assert(cfg::hidden % cfg::width == 0, "no pack straddles the end of a row");

__device__ int column_of(int pack) {
  return (pack * cfg::threads + threadIdx.x) * cfg::width;
}

extern "C" __global__ void __launch_bounds__(cfg::threads)
    rmsnorm_vector(const T *__restrict__ x, const T *__restrict__ w, T *__restrict__ y) {
  __shared__ float partials[cfg::warps];
  const long long row = (long long)blockIdx.x * cfg::hidden;

  // All loads are issued before the first is needed.
  Pack in[cfg::packs] = {};
#pragma unroll
  for (int p = 0; p < cfg::packs; p++) {
    if (column_of(p) < cfg::hidden) in[p] = kwb::load_once<cfg::width>(x + row + column_of(p));
  }

  float squares = 0;
#pragma unroll
  for (int p = 0; p < cfg::packs; p++) {
#pragma unroll
    for (int i = 0; i < cfg::width; i++) squares += float(in[p][i]) * float(in[p][i]);
  }
  const float scale = rsqrtf(kwb::block_sum(squares, partials) / cfg::hidden + float(cfg::eps));

#pragma unroll
  for (int p = 0; p < cfg::packs; p++) {
    if (column_of(p) >= cfg::hidden) break;
    const Pack weights = kwb::load<cfg::width>(w + column_of(p));
    Pack out;
#pragma unroll
    for (int i = 0; i < cfg::width; i++) {
      out[i] = T(float(in[p][i]) * scale * (float(weights[i]) + float(cfg::weight_bias)));
    }
    kwb::store(y + row + column_of(p), out);
  }
}
