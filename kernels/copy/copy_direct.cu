// A copy between any two layouts, straight through registers.
//
// The plan sorts the copy's loops by their step in the destination and divides out the widest
// vector that is contiguous on both sides. What is left, `from` and `to`, maps a vector's number to
// its two offsets. Neighbouring threads take neighbouring vectors, so stores coalesce; loads do
// only where the source runs the same way.
#include <kwb/vector.cuh>

using T = cfg::dtype;

__device__ long long vector_of(int pack) {
  return ((long long)blockIdx.x * cfg::packs + pack) * cfg::threads + threadIdx.x;
}

extern "C" __global__ void __launch_bounds__(cfg::threads)
    copy_direct(const T *__restrict__ x, T *__restrict__ y) {
  kwb::Pack<T, cfg::width> held[cfg::packs];
#pragma unroll
  for (int p = 0; p < cfg::packs; p++) {
    if (vector_of(p) < cfg::to.size) held[p] = kwb::load<cfg::width>(x + cfg::from(vector_of(p)));
  }
#pragma unroll
  for (int p = 0; p < cfg::packs; p++) {
    if (vector_of(p) < cfg::to.size) kwb::store(y + cfg::to(vector_of(p)), held[p]);
  }
}
