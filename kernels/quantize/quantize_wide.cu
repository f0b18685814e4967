// Block quantisation to FP8 1x128, MXFP8, MXFP4 or NVFP4.
//
// Rows hold whole blocks, so the tensor is one flat list of packs. A thread loads all of its own
// before it encodes the first.
#include <kwb/block_scale.cuh>
#include <kwb/convert.cuh>
#include <kwb/launch.cuh>

#include "encode.cuh"

using T = cfg::dtype;
using Index = unsigned long long;

struct ScaleOrder {
  __device__ Index operator()(Index block) const {
    if constexpr (!cfg::tiled) return block;
    return kwb::tiled_scale_offset<Index>(block / cfg::row_blocks, block % cfg::row_blocks,
                                          cfg::scale_columns);
  }
};

// All threads share the zeros that fill up the last tiles of scales, on the right and below.
__device__ void pad_scales(unsigned char *scales, Index tokens) {
  const Index threads = blockDim.x * blockDim.y;
  const Index own = blockIdx.x * threads + threadIdx.y * blockDim.x + threadIdx.x;
  const auto clear = [&](Index row, Index column) {
    scales[kwb::tiled_scale_offset<Index>(row, column, cfg::scale_columns)] = 0;
  };
  for (Index row = own; row < tokens; row += gridDim.x * threads) {
    for (Index column = cfg::row_blocks; column < cfg::scale_columns; column++) clear(row, column);
  }
  const Index spare_rows = -tokens % 128;
  for (Index i = own; i < spare_rows * cfg::scale_columns; i += gridDim.x * threads)
    clear(tokens + i / cfg::scale_columns, i % cfg::scale_columns);
}

extern "C" __global__ void __launch_bounds__(cfg::warps * 32)
    quantize_wide(const T *x, const float *global_scale, void *q, void *scales,
                  long long elements) {
  kwb::Pack<T, cfg::width> held[cfg::packs];
  kwb::wait_for_previous_kernel();
#pragma unroll
  for (int p = 0; p < cfg::packs; p++) {
    const long long element = kwb::flat_item<cfg::packs>(p) * cfg::width;
    const long long gaps = Index(element) / cfg::hidden * (cfg::x_step - cfg::hidden);
    held[p] = kwb::stream_in_if<cfg::width>(element < elements, x + element + gaps);
  }
  kwb::release_next_kernel();

  const Encoder<ScaleOrder> encode(q, scales, global_scale);
#pragma unroll
  for (int p = 0; p < cfg::packs; p++) {
    const long long element = kwb::flat_item<cfg::packs>(p) * cfg::width;
    encode(element, kwb::widen(held[p]), element < elements);
  }
  if constexpr (cfg::tiled)
    pad_scales(static_cast<unsigned char *>(scales), elements / cfg::hidden);
}
