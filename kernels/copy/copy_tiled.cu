// A copy between any two layouts, through shared memory, so that loads and stores both coalesce.
//
// A block takes one tile, and numbers its elements twice: in the source's order and in the
// destination's. The kernel does no index arithmetic of its own. The plan derives these layouts:
//   read, write              (number, block) to the offset in x or y
//   read_place, write_place  (number, block) to the position in each loop, to clip the last tiles
//   fill, drain              number to the offset in shared memory, under the solver's swizzle
// copy_direct has one order for both sides, so in a transpose each of its loads is a lone element.
#include <kwb/vector.cuh>

using T = cfg::dtype;

constexpr int elements = cfg::fill.size;
constexpr int loads_in_flight = 8;

// The number of the first element of a thread's vector in one round.
template <int width>
__device__ unsigned number_of(int round) {
  return (round * cfg::threads + threadIdx.x % cfg::threads) * width;
}

template <int width>
constexpr int rounds = (elements / width + cfg::threads - 1) / cfg::threads;

// No vector straddles an edge, so its first element decides.
template <class Place>
__device__ bool exists(Place place, unsigned number) {
  bool inside = number < elements;
  if constexpr (cfg::ragged) {
    const auto position = place(number, blockIdx.x);
#pragma unroll
    for (int loop = 0; loop < Place::components; loop++) {
      if (cfg::extents[loop] % cfg::tile[loop]) inside &= position[loop] < cfg::extents[loop];
    }
  }
  return inside;
}

__device__ void fill_tile(const T *x, T *shared) {
  constexpr int width = cfg::read_width;
  constexpr int batch = rounds<width> < loads_in_flight ? rounds<width> : loads_in_flight;
#pragma unroll 2
  for (int first = 0; first < rounds<width>; first += batch) {
    kwb::Pack<T, width> held[batch] = {};
#pragma unroll
    for (int i = 0; i < batch; i++) {
      const unsigned number = number_of<width>(first + i);
      if (exists(cfg::read_place, number))
        held[i] = kwb::load<width>(x + cfg::read(number, blockIdx.x));
    }
#pragma unroll
    for (int i = 0; i < batch; i++) {
      const unsigned number = number_of<width>(first + i);
      if (number < elements) kwb::store(shared + cfg::fill(number), held[i]);
    }
  }
}

__device__ void drain_tile(const T *shared, T *y) {
  constexpr int width = cfg::write_width;
#pragma unroll 8
  for (int round = 0; round < rounds<width>; round++) {
    const unsigned number = number_of<width>(round);
    if (!exists(cfg::write_place, number)) continue;
    kwb::Pack<T, width> pack;
#pragma unroll
    for (int i = 0; i < width; i++) pack[i] = shared[cfg::drain(number + i)];
    kwb::store(y + cfg::write(number, blockIdx.x), pack);
  }
}

extern "C" __global__ void __launch_bounds__(cfg::threads)
    copy_tiled(const T *__restrict__ x, T *__restrict__ y) {
  extern __shared__ uint4 memory[];
  T *shared = reinterpret_cast<T *>(memory);
  fill_tile(x, shared);
  __syncthreads();  // each thread drains what others have filled
  drain_tile(shared, y);
}
