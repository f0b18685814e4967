// The second kernel of mla_paged_v5, which joins the pieces of the requests that were cut.
//
// A request of n pieces is joined by the blocks of the n - 1 parts that continue it. So every block
// reads about as much, whether one long request was cut everywhere or many short ones once each.
#pragma once

#include <kwb/warpgroup.cuh>

#include "partials.cuh"

// The weights of one row's pieces, relative to the heaviest so far.
struct Weights {
  float top = -1e38f;  // finite, so that -inf gives a weight of 0 and never NaN
  float total = 0;

  // Returns what the sums so far decay by.
  __device__ float raise(float lse) {
    const float decay = kwb::approximate_exp2((top - fmaxf(top, lse)) * kwb::log2_e);
    top = fmaxf(top, lse);
    total *= decay;
    return decay;
  }

  __device__ float add(float lse) {
    const float weight = kwb::approximate_exp2((lse - top) * kwb::log2_e);
    total += weight;
    return weight;
  }

  __device__ float share() const {
    return total > 0 ? kwb::approximate_reciprocal(total) : 0;
  }

  __device__ float lse() const {
    return top + __logf(total);
  }
};

// What belongs to the row of a thread's sum `i`.
__device__ inline float of_row(float2 both, int i) {
  return i / 2 % 2 ? both.y : both.x;
}

// A thread's `Chunks` chunks of one piece.
template <int Chunks>
struct Loaded {
  static_assert(strip_chunks / 2 % Chunks == 0, "the chunks come from one adder");

  Chunk chunks[Chunks];
  float2 scale, lse;

  Loaded() = default;

  // `place` is the lane that wrote them.
  __device__ Loaded(const PartialStrip &strip, unsigned first_chunk, unsigned place)
      : scale(strip.scales[first_chunk / (strip_chunks / 2)][place]), lse(strip.lse[place / 4]) {
#pragma unroll
    for (int i = 0; i < Chunks * Chunk::words; i++) {
      const int chunk = i / Chunk::words, word = i % Chunk::words;
      chunks[chunk].bits[word] = strip.chunks[first_chunk + chunk][word][place];
    }
  }

  // Counts the piece in, and returns what to multiply its chunks by.
  __device__ float2 factors(Weights &upper, Weights &lower) const {
    return {upper.add(lse.x) * scale.x, lower.add(lse.y) * scale.y};
  }
};

// The same chunks, summed over pieces.
template <int Chunks>
struct Blend {
  using Loaded = ::Loaded<Chunks>;

  Weights upper, lower;
  float sums[8 * Chunks] = {};

  template <int Count>
  __device__ void add(const Loaded (&pieces)[Count]) {
    float2 top = pieces[0].lse;
#pragma unroll
    for (const Loaded &piece : pieces) top = {fmaxf(top.x, piece.lse.x), fmaxf(top.y, piece.lse.y)};
    kwb::scale_rows(sums, {upper.raise(top.x), lower.raise(top.y)});
#pragma unroll
    for (const Loaded &piece : pieces) {
      const float2 factors = piece.factors(upper, lower);
#pragma unroll
      for (int i = 0; i < 8 * Chunks; i++) {
        sums[i] += of_row(factors, i) * piece.chunks[i / 8][i % 8];
      }
    }
  }

  // Adds the blend of the lane that lies `distance` away.
  __device__ void add_lane(int distance) {
    const auto other = [=](float own) { return __shfl_xor_sync(~0u, own, distance); };
    kwb::scale_rows(sums, {upper.raise(other(upper.top)), lower.raise(other(lower.top))});
    upper.total += other(upper.total);
    lower.total += other(lower.total);
#pragma unroll
    for (float &sum : sums) sum += other(sum);
  }
};

// A warp's task is `Chunks` chunks of a strip. With several `Teams`, it is only some of their rows,
// and each team of lanes takes a share of the pieces. A thread asks for `AtOnce` pieces before it
// uses any, since each is a trip to L2. A branch between them would undo that.
template <int Chunks, int AtOnce, int Teams>
__device__ void join(const Problem &problem, const Cut &cut) {
  constexpr unsigned team_lanes = 32 / Teams, strip_tasks = strip_chunks / Chunks * Teams;
  static_assert(team_lanes % 4 == 0, "four lanes share a row");
  const unsigned lane = threadIdx.x % 32, team = lane / team_lanes;
  const unsigned blocks = (cut.last - cut.first) * gridDim.x;
  const unsigned block = (blockIdx.y - cut.first - 1) * gridDim.x + blockIdx.x;
  for (unsigned task = kwb::uniform_warp_index() * blocks + block; task < strips * strip_tasks;
       task += cfg::combine_warps * blocks) {
    const unsigned place = task % Teams * team_lanes + lane % team_lanes;
    const unsigned first_chunk = task % strip_tasks / Teams * Chunks;
    const unsigned row = task / strip_tasks * 16 + place / 4;
    Blend<Chunks> blend;
#pragma unroll 1
    for (int first = cut.first + team; first <= cut.last; first += Teams * AtOnce) {
      Loaded<Chunks> pieces[AtOnce];
#pragma unroll
      for (int i = 0; i < AtOnce; i++) {
        // Past the end the last piece is read again, and given no weight.
        const int part = min(first + i * Teams, cut.last);
        const float hidden = first + i * Teams > cut.last ? __int_as_float(0xFF800000) : 0;
        const PartialStrip &strip = partial_strip(problem, slot_of(part, part == cut.first), row);
        pieces[i] = {strip, first_chunk, place};
        pieces[i].lse = {pieces[i].lse.x + hidden, pieces[i].lse.y + hidden};
      }
      blend.add(pieces);
    }
#pragma unroll
    for (int distance = team_lanes; distance < 32; distance *= 2) blend.add_lane(distance);
    kwb::scale_rows(blend.sums, {blend.upper.share(), blend.lower.share()});
    write_final_sums(problem, cut.request, row, 16 * first_chunk, blend.sums, team == 0);
    if (first_chunk == 0 && team == 0) {
      write_final_lse(problem, cut.request, row, {blend.upper.lse(), blend.lower.lse()});
    }
  }
}

// Most cut requests have two pieces. Their chunks need no sums, so twice as many fit the registers.
__device__ inline void join_pair(const Problem &problem, const Cut &cut) {
  constexpr unsigned chunks = 8 / Chunk::words, strip_tasks = strip_chunks / chunks;
  const unsigned lane = threadIdx.x % 32;
  for (unsigned task = kwb::uniform_warp_index() * gridDim.x + blockIdx.x;
       task < strips * strip_tasks; task += cfg::combine_warps * gridDim.x) {
    const unsigned first_chunk = task % strip_tasks * chunks;
    const unsigned row = task / strip_tasks * 16 + lane / 4;
    const Loaded<chunks> head(partial_strip(problem, slot_of(cut.first, true), row), first_chunk,
                              lane);
    const Loaded<chunks> tail(partial_strip(problem, slot_of(cut.last, false), row), first_chunk,
                              lane);
    Weights upper, lower;
    upper.raise(fmaxf(head.lse.x, tail.lse.x));
    lower.raise(fmaxf(head.lse.y, tail.lse.y));
    float2 of_head = head.factors(upper, lower), of_tail = tail.factors(upper, lower);
    of_head = {of_head.x * upper.share(), of_head.y * lower.share()};
    of_tail = {of_tail.x * upper.share(), of_tail.y * lower.share()};
#pragma unroll
    for (int chunk = 0; chunk < chunks; chunk++) {
      float sums[8];
#pragma unroll
      for (int i = 0; i < 8; i++) {
        sums[i] =
            of_row(of_head, i) * head.chunks[chunk][i] + of_row(of_tail, i) * tail.chunks[chunk][i];
      }
      write_final_sums(problem, cut.request, row, 16 * (first_chunk + chunk), sums);
    }
    if (first_chunk == 0) write_final_lse(problem, cut.request, row, {upper.lse(), lower.lse()});
  }
}

// It has the grid of the first kernel.
extern "C" __global__ void __launch_bounds__(32 * cfg::combine_warps, 1)
    combine(const __grid_constant__ Problem problem) {
  kwb::wait_for_previous_kernel();
  const Cut cut = problem.cuts[blockIdx.y];
  const int pieces = cut.last - cut.first + 1;
  if (pieces > 12) {
    join<1, 9 / Chunk::words, 4>(problem, cut);
  } else if (pieces > 2) {
    join<2 / Chunk::words, 4, 1>(problem, cut);
  } else if (pieces == 2) {
    join_pair(problem, cut);
  }
}
