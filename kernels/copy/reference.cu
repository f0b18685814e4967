// The reference for copy: y as it was, and then y[dst(i)] = x[src(i)], one element to a thread.
using T = cfg::dtype;

template <class Number>
__device__ double widen(Number number) {
  if constexpr (sizeof(Number) < 4) {
    return float(number);
  } else {
    return number;
  }
}

__device__ long long thread_index() {
  return (long long)blockIdx.x * blockDim.x + threadIdx.x;
}

extern "C" __global__ void keep(const T *before, double *y) {
  const long long i = thread_index();
  if (i < cfg::dst.cosize) y[i] = widen(before[i]);
}

extern "C" __global__ void move(const T *x, double *y) {
  const long long i = thread_index();
  if (i < cfg::dst.size) y[cfg::dst(i)] = widen(x[cfg::src(i)]);
}
