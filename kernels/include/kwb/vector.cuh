// Wide loads and stores: a few elements that move in one instruction.
#pragma once

namespace kwb {

// N elements, aligned as a whole. N * sizeof(T) must be a power of two.
template <class T, int N>
struct alignas(N * sizeof(T)) Pack {
  T items[N];

  __device__ T &operator[](int i) {
    return items[i];
  }
  __device__ const T &operator[](int i) const {
    return items[i];
  }
};

// The N elements at `from`, which must be aligned to their total size.
template <int N, class T>
__device__ Pack<T, N> load(const T *from) {
  return *reinterpret_cast<const Pack<T, N> *>(from);
}

// Like `load`, for global data that this kernel reads once and never writes: it leaves L1 alone.
template <int N, class T>
__device__ Pack<T, N> load_once(const T *from) {
  if constexpr (N * sizeof(T) == 16) {
    Pack<T, N> pack;
    uint4 &words = reinterpret_cast<uint4 &>(pack);
    asm volatile("ld.global.nc.L1::no_allocate.v4.u32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(words.x), "=r"(words.y), "=r"(words.z), "=r"(words.w)
                 : "l"(from));
    return pack;
  } else {
    return load<N>(from);
  }
}

// Writes a pack to `to`, which must be aligned to its size.
template <class T, int N>
__device__ void store(T *to, const Pack<T, N> &pack) {
  if constexpr (N * sizeof(T) == 16) {
    *reinterpret_cast<uint4 *>(to) = reinterpret_cast<const uint4 &>(pack);
  } else {
    *reinterpret_cast<Pack<T, N> *>(to) = pack;
  }
}

}  // namespace kwb
