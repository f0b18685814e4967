// The first row comes from the layout at an index, and the second from it at (row, column).
__device__ void put(long long *y, long long offset) {
  y[threadIdx.x] = offset;
}

__device__ void put(long long *y, auto coordinate) requires requires {
  coordinate.items;
}
{
  constexpr int components = cfg::count / cfg::map.size;
  static_assert(sizeof coordinate == components * sizeof coordinate[0]);
  for (int k = 0; k < components; k++) y[threadIdx.x * components + k] = coordinate[k];
}

extern "C" __global__ void table(long long *y) {
  put(y, cfg::map(threadIdx.x));
  put(y + cfg::count, cfg::map(threadIdx.x % cfg::rows, threadIdx.x / cfg::rows));
}
