// Block quantisation to FP8 1x128, MXFP8, MXFP4 or NVFP4.
//
// Rows hold whole blocks, so the tensor is one flat list of packs. A thread loads all of its own
// before it encodes the first.
#include <kwb/convert.cuh>
#include <kwb/launch.cuh>

#include "encode.cuh"

using T = cfg::dtype;

extern "C" __global__ void __launch_bounds__(cfg::warps * 32)
    quantize_wide(const T *x, const float *global_scale, void *q, void *scales,
                  long long elements) {
  kwb::Pack<T, cfg::width> held[cfg::packs];
  kwb::wait_for_previous_kernel();
#pragma unroll
  for (int p = 0; p < cfg::packs; p++) {
    const long long element = kwb::flat_item<cfg::packs>(p) * cfg::width;
    held[p] = kwb::stream_in_if<cfg::width>(element < elements, x + element);
  }
  kwb::release_next_kernel();

  const Encoder encode(q, scales, global_scale);
#pragma unroll
  for (int p = 0; p < cfg::packs; p++) {
    const long long element = kwb::flat_item<cfg::packs>(p) * cfg::width;
    encode(element, kwb::widen(held[p]), element < elements);
  }
}
