// Warpgroup matrix products (sm_90a): d[64, N] += a[64, K] b[N, K]^T, over 32 bytes of K at a time.
//
// All four warps call, in this order: `wgmma_fence`, the products, `wgmma_commit`, `wgmma_wait`,
// and `wgmma_pin` before d is read. In warp w, lane l, d[i] is row 16 w + l / 4 + 8 (i / 2 % 2)
// and column 8 (i / 4) + 2 (l % 4) + i % 2.
#pragma once

#include <kwb/matrix.cuh>
#include <kwb/wgmma_shapes.cuh>

struct __nv_fp8_e4m3;
struct __nv_fp8_e5m2;

namespace kwb {

// Which index of an operand is contiguous in shared memory.
enum class Major { k, mn };

// An operand in shared memory, as TMA leaves it: a box of swizzled rows of `RowBytes`, which starts
// at a multiple of 8 rows' bytes.
template <Major Order = Major::k, int RowBytes = 128>
class SharedOperand {
 public:
  // An MN-major operand wider than one box continues in further boxes, `box_bytes` apart.
  __device__ explicit SharedOperand(const void *box, int box_bytes = 16)
      : low(shared_address(box) % 0x40000 / 16 | box_bytes / 16 << 16) {}

  // The same operand, `bytes` further on in shared memory.
  __device__ SharedOperand operator+(int bytes) const {
    SharedOperand moved = *this;
    moved.low += unsigned(bytes) / 16;
    return moved;
  }

  // The part that the box's `index`th product reads. MN-major rows hold 16-bit elements.
  __device__ SharedOperand step(int index) const {
    return *this + index * (Order == Major::k ? 32 : 16 * RowBytes);
  }

  __device__ unsigned long long descriptor() const {
    static_assert(RowBytes == 32 || RowBytes == 64 || RowBytes == 128);
    constexpr unsigned long long swizzle = RowBytes == 128 ? 1 : RowBytes == 64 ? 2 : 3;
    constexpr unsigned long long eight_rows = 8 * RowBytes / 16;
    return swizzle << 62 | eight_rows << 32 | low;
  }

 private:
  unsigned low;
};

namespace detail {

template <class T>
struct WgmmaKind;
template <>
struct WgmmaKind<__nv_bfloat16> {
  static constexpr char kind[] = "k16.f32.bf16.bf16";
};
template <>
struct WgmmaKind<__half> {
  static constexpr char kind[] = "k16.f32.f16.f16";
};
template <>
struct WgmmaKind<__nv_fp8_e4m3> {
  static constexpr char kind[] = "k32.f32.e4m3.e4m3";
};
template <>
struct WgmmaKind<__nv_fp8_e5m2> {
  static constexpr char kind[] = "k32.f32.e5m2.e5m2";
};

// Two scales of 1, and then a transposition flag for each 16-bit operand in shared memory.
template <class T, Major... Orders>
struct WgmmaText : WgmmaKind<T> {
  static_assert(((Orders == Major::k) && ...), "8-bit operands must be K-major");
  static constexpr int a_flag = 0, b_flag = 0;
  static constexpr char tail[] = "1, 1";
};
template <class T, Major B>
requires(sizeof(T) == 2) struct WgmmaText<T, B> : WgmmaKind<T> {
  static constexpr int a_flag = 0, b_flag = int(B);
  static constexpr char tail[] = {'1', ',', '1', ',', '0' + b_flag, 0};
};
template <class T, Major A, Major B>
requires(sizeof(T) == 2) struct WgmmaText<T, A, B> : WgmmaKind<T> {
  static constexpr int a_flag = int(A), b_flag = int(B);
  static constexpr char tail[] = {'1', ',', '1', ',', '0' + a_flag, ',', '0' + b_flag, 0};
};

}  // namespace detail

// N is twice the length of d. Unless `add`, d is overwritten, so it needs no zeroing.
template <class T, int Length, Major A, int ABytes, Major B, int BBytes>
__device__ inline void wgmma(float (&d)[Length], SharedOperand<A, ABytes> a,
                             SharedOperand<B, BBytes> b, bool add = true) {
  using Text = detail::WgmmaText<T, A, B>;
  detail::Wgmma<2 * Length>::template run<Text>(d, a.descriptor(), b.descriptor(), add);
}

// With a in four registers. For 16-bit T they are laid out as 16 columns of d are, in pairs.
template <class T, int Length, Major B, int BBytes>
__device__ inline void wgmma(float (&d)[Length], const unsigned *a, SharedOperand<B, BBytes> b,
                             bool add = true) {
  detail::Wgmma<2 * Length>::template run<detail::WgmmaText<T, B>>(d, a, b.descriptor(), add);
}

// Orders earlier uses of registers before the products that follow.
__device__ inline void wgmma_fence() {
  asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
}

__device__ inline void wgmma_commit() {
  asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

// Waits until all but the newest `Pending` committed groups are done.
template <int Pending>
__device__ inline void wgmma_wait() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(Pending) : "memory");
}

// Keeps the compiler from moving uses of d across a fence or a wait. It emits nothing.
template <int Length>
__device__ inline void wgmma_pin(float (&d)[Length]) {
#pragma unroll
  for (int i = 0; i < Length; i++) asm volatile("" : "+f"(d[i])::"memory");
}

// The same for a left operand in registers.
template <int Length>
__device__ inline void wgmma_pin(unsigned (&a)[Length]) {
#pragma unroll
  for (unsigned &value : a) asm volatile("" : "+r"(value)::"memory");
}

}  // namespace kwb
