// Rotary embedding of Q and K, and the append of K and V to the paged cache, in one launch.
//
// A thread takes two packs of one head of Q, K or V. In the rotated part of a head they lie half of
// that part apart, so the thread holds both members of its pairs, however those are arranged.
#include <cuda_fp8.h>

#include <kwb/convert.cuh>
#include <kwb/launch.cuh>
#include <kwb/stream.cuh>

using T = cfg::dtype;
using Cached = cfg::cached;
using Index = cfg::index_dtype;

constexpr int width = 8;
constexpr int head_lanes = cfg::head_dim / (2 * width);
constexpr int all_heads = cfg::q_heads + 2 * cfg::kv_heads;
constexpr int pairs = cfg::rotated / 2;
static_assert(pairs % width == 0 && cfg::rotated <= cfg::head_dim);

using Values = kwb::Pack<float, width>;

__device__ inline void rotate_pair(float &first, float &second, float cosine, float sine) {
  const float a = first;
  first = a * cosine - second * sine;
  second = a * sine + second * cosine;
}

// `angles` holds the position's cosines and then its sines. The packs start at `columns`.
__device__ void rotate(Values (&packs)[2], const int (&columns)[2], const float *angles) {
#pragma unroll
  for (int half = 0; half < 2; half++) {
    const int first_pair = cfg::interleaved ? columns[half] / 2 : columns[0] + 4 * half;
    const auto cosines = kwb::load<4>(angles + first_pair);
    const auto sines = kwb::load<4>(angles + pairs + first_pair);
#pragma unroll
    for (int i = 0; i < 4; i++) {
      float &first = cfg::interleaved ? packs[half][2 * i] : packs[0][4 * half + i];
      float &second = cfg::interleaved ? packs[half][2 * i + 1] : packs[1][4 * half + i];
      rotate_pair(first, second, cosines[i], sines[i]);
    }
  }
}

template <class Stored>
__device__ kwb::Pack<Stored, width> encode(Values values, float multiplier) {
#pragma unroll
  for (int i = 0; i < width; i++) values[i] *= multiplier;
  if constexpr (sizeof(Stored) == 1) {
    constexpr auto format = cfg::cache_dtype == cfg::cache_dtype_t::e4m3 ? __NV_E4M3 : __NV_E5M2;
    kwb::Pack<Stored, width> codes;
#pragma unroll
    for (int i = 0; i < width; i += 2) {
      reinterpret_cast<__nv_fp8x2_storage_t &>(codes[i]) =
          __nv_cvt_float2_to_fp8x2({values[i], values[i + 1]}, __NV_SATFINITE, format);
    }
    return codes;
  } else {
    return kwb::narrow<Stored>(values);
  }
}

extern "C" __global__ void __launch_bounds__(cfg::warps * 32)
    paged_append_fused(T *q, const T *k, const T *v, const Index *positions, const float *cos_sin,
                       const Index *slots, Cached *k_cache, Cached *v_cache, int tokens,
                       float k_multiplier, float v_multiplier) {
  const unsigned item = kwb::flat_item<1>(0);
  const int lane = item % head_lanes;
  const int any_head = item / head_lanes % all_heads;
  const size_t token = item / head_lanes / all_heads;
  const bool of_q = any_head < cfg::q_heads;
  const bool of_v = any_head >= cfg::q_heads + cfg::kv_heads;
  const int head = any_head - (of_q ? 0 : cfg::q_heads) - (of_v ? cfg::kv_heads : 0);

  const bool in_rotated_part = lane * width < pairs;
  const int first_column = in_rotated_part ? lane * width : 2 * lane * width;
  const int columns[] = {first_column, first_column + (in_rotated_part ? pairs : width)};
  kwb::release_next_kernel();  // attention can then plan its work during the product before this
  kwb::wait_for_previous_kernel();
  if (token >= tokens || (of_q && !in_rotated_part)) return;

  const size_t position = positions[token];
  const int slot = slots[token];
  T *own_q = q + token * cfg::q_step;
  const T *from = of_q ? own_q : of_v ? v + token * cfg::v_step : k + token * cfg::k_step;
  Values packs[2];
#pragma unroll
  for (int p = 0; p < 2; p++) {
    packs[p] = kwb::widen(kwb::stream_in<width>(from + head * cfg::head_dim + columns[p]));
  }
  if (in_rotated_part && !of_v) rotate(packs, columns, cos_sin + position * cfg::rotated);

  Cached *stored = (of_v ? v_cache : k_cache) + slot / cfg::page_size * ptrdiff_t(cfg::page_step) +
                   slot % cfg::page_size * cfg::slot_step + head * cfg::head_step;
#pragma unroll
  for (int p = 0; p < 2; p++) {
    if (of_q) {
      kwb::stream_out(own_q + head * cfg::head_dim + columns[p], kwb::narrow<T>(packs[p]));
    } else if (slot >= 0) {
      kwb::stream_out(stored + columns[p],
                      encode<Cached>(packs[p], of_v ? v_multiplier : k_multiplier));
    }
  }
}
