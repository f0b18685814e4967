// Addresses in shared memory, as PTX takes them: 32 bits, counted from the start of the window.
#pragma once

namespace kwb {

using SharedAddress = unsigned;

__device__ inline SharedAddress shared_address(const void *pointer) {
  return SharedAddress(__cvta_generic_to_shared(pointer));
}

// Where a byte of a tile lies once its rows of `RowBytes` (32, 64 or 128) are swizzled as TMA and
// wgmma do it. The tile starts at a multiple of 8 rows' bytes.
template <int RowBytes>
__device__ inline unsigned swizzled(unsigned offset) {
  static_assert(RowBytes == 32 || RowBytes == 64 || RowBytes == 128);
  return offset ^ (offset >> 3 & (RowBytes - 16));
}

// Makes this thread's earlier stores to shared memory visible to TMA and wgmma. A barrier must
// follow, unless the same thread issues them.
__device__ inline void fence_async_proxy() {
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

}  // namespace kwb
