// How many queries and keys a head has, and what that means for a warp's 16 rows.
#pragma once

#include <kwb/softmax.cuh>

struct Lengths {
  int s, keys;

  // How many keys a row sees. It may be below zero.
  __device__ int keys_seen(int row) const {
    return cfg::causal ? min(row + 1 + keys - s, keys) : keys;
  }

  // The blocks of keys that a tile needs, and at least one.
  __device__ int steps_for(int last_row) const {
    return (max(keys_seen(last_row), 1) - 1) / cfg::block_keys + 1;
  }

  // Hides the keys from `first_key` on that the warp's rows do not see.
  template <int Length>
  __device__ void mask(float (&scores)[Length], int first_row, int first_key) const {
    if (keys_seen(first_row) >= first_key + 2 * Length) return;
    const int upper = first_row + threadIdx.x % 32 / 4;
    kwb::mask_scores(scores, keys_seen(upper) - first_key, keys_seen(upper + 8) - first_key);
  }

  // `own` is of the thread's upper and lower row.
  __device__ void write_lse(float *lse, int plane, int first_row, float2 own) const {
    const int lane = threadIdx.x % 32;
    const int row = first_row + lane / 4 + lane % 4 * 8;
    if (lane % 4 < 2 && row < s) lse[size_t(plane) * s + row] = lane % 4 ? own.y : own.x;
  }
};
