// Streaming through global memory: the accesses of kernels that touch each byte once.
// Packs of up to 16 bytes move in one instruction, and from sm_100 on so do packs of 32.
#pragma once

#include <kwb/vector.cuh>

namespace kwb {

// Reads N elements of global memory. Unlike `load_once` it is an ordinary, coherent load: it suits
// a tensor that this kernel goes on to overwrite, and stays behind `wait_for_previous_kernel`. It
// gives no cache hint, since on an H100 each one that evicts early costs 2 to 5%.
template <int N, class T>
__device__ Pack<T, N> stream_in(const T *from) {
  Pack<T, N> pack;
  unsigned *words = reinterpret_cast<unsigned *>(&pack);
  if constexpr (sizeof pack == 32) {
    asm volatile("ld.global.v8.b32 {%0, %1, %2, %3, %4, %5, %6, %7}, [%8];"
                 : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3]), "=r"(words[4]),
                   "=r"(words[5]), "=r"(words[6]), "=r"(words[7])
                 : "l"(from));
  } else if constexpr (sizeof pack == 16) {
    asm volatile("ld.global.v4.b32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
                 : "l"(from));
  } else {
    pack = load<N>(from);
  }
  return pack;
}

// The same if `wanted`, and else N times `filler`. A branch around `stream_in` would unpack the
// elements inside it, and so wait for each load before it issues the next.
template <int N, class T>
__device__ Pack<T, N> stream_in_if(bool wanted, const T *from, T filler = T{}) {
  Pack<T, N> pack;
#pragma unroll
  for (int i = 0; i < N; i++) pack[i] = filler;
  unsigned *words = reinterpret_cast<unsigned *>(&pack);
  if constexpr (sizeof pack == 32) {
    asm volatile("{ .reg .pred wanted; setp.ne.b32 wanted, %9, 0;"
                 "  @wanted ld.global.v8.b32 {%0, %1, %2, %3, %4, %5, %6, %7}, [%8]; }"
                 : "+r"(words[0]), "+r"(words[1]), "+r"(words[2]), "+r"(words[3]), "+r"(words[4]),
                   "+r"(words[5]), "+r"(words[6]), "+r"(words[7])
                 : "l"(from), "r"(int(wanted)));
  } else if constexpr (sizeof pack == 16) {
    asm volatile("{ .reg .pred wanted; setp.ne.b32 wanted, %5, 0;"
                 "  @wanted ld.global.v4.b32 {%0, %1, %2, %3}, [%4]; }"
                 : "+r"(words[0]), "+r"(words[1]), "+r"(words[2]), "+r"(words[3])
                 : "l"(from), "r"(int(wanted)));
  } else if (wanted) {
    pack = load<N>(from);
  }
  return pack;
}

// Writes a pack to global memory.
template <class T, int N>
__device__ void stream_out(T *to, const Pack<T, N> &pack) {
  const unsigned *words = reinterpret_cast<const unsigned *>(&pack);
  if constexpr (sizeof pack == 32) {
    asm volatile("st.global.v8.b32 [%0], {%1, %2, %3, %4, %5, %6, %7, %8};" ::"l"(to),
                 "r"(words[0]), "r"(words[1]), "r"(words[2]), "r"(words[3]), "r"(words[4]),
                 "r"(words[5]), "r"(words[6]), "r"(words[7])
                 : "memory");
  } else if constexpr (sizeof pack == 16) {
    asm volatile("st.global.v4.b32 [%0], {%1, %2, %3, %4};" ::"l"(to), "r"(words[0]), "r"(words[1]),
                 "r"(words[2]), "r"(words[3])
                 : "memory");
  } else {
    store(to, pack);
  }
}

// For a block of shape [32, warps] over a flat list of items: the p-th of this thread's `Count`.
// A warp's items are contiguous.
template <int Count>
__device__ long long flat_item(int p) {
  const long long warp = (long long)blockIdx.x * blockDim.y + threadIdx.y;
  return (warp * Count + p) * 32 + threadIdx.x;
}

}  // namespace kwb
