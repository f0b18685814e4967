// One instruction, fed and read through nothing but the named fragments. The test writes the plan,
// and `instruction.cuh` with MULTIPLY and the type of the Sum.
#include "instruction.cuh"

using T = cfg::dtype;

template <class Fragment>
struct Registers {
  unsigned of[Fragment::size / cfg::threads * sizeof(T) / 4];

  __device__ Registers(const signed char *matrix, Fragment fragment) {
    T values[Fragment::size / cfg::threads];
    for (int v = 0; v < Fragment::size / cfg::threads; v++)
      values[v] = T(float(matrix[fragment(threadIdx.x, v)]));
    memcpy(of, values, sizeof of);
  }
};

// Rows of 32 bytes, as 8 x 16 B core matrices: 128 bytes apart along k, and 256 along the rows.
__device__ unsigned long long share(const signed char *matrix, int rows, T *shared) {
  constexpr int core = 16 / sizeof(T);
  for (int i = threadIdx.x; i < rows * cfg::k; i += cfg::threads) {
    const int row = i / cfg::k, column = i % cfg::k;
    shared[(row / 8 * 16 + column / core * 8 + row % 8) * core + column % core] =
        T(float(matrix[i]));
  }
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
  __syncthreads();  // the whole matrix is written
  return (__cvta_generic_to_shared(shared) & 0x3FFFF) >> 4 | 8ull << 16 | 16ull << 32;
}

extern "C" __global__ void product(const signed char *a, const signed char *b, int *d) {
  Sum sums[cfg::d_at.size / cfg::threads] = {};
  const Registers a_held(a, cfg::a_at);
#if WARPGROUP
  __shared__ alignas(256) T a_shared[cfg::m * cfg::k];
  __shared__ alignas(256) T b_shared[cfg::n * cfg::k];
  const unsigned long long a_place = share(a, cfg::m, a_shared);
  const unsigned long long b_place = share(b, cfg::n, b_shared);
#else
  const Registers b_held(b, cfg::b_at);
#endif
  MULTIPLY;
  for (int v = 0; v < cfg::d_at.size / cfg::threads; v++) d[cfg::d_at(threadIdx.x, v)] = sums[v];
}
