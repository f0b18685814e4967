// Attention in f64 for eight rows of queries at a time, by a block of 128 threads.
//
// The bound allows f32 sums in any order, approximate exponentials, and probabilities that are
// rounded to the inputs' type, by a share r, before they meet v. A score errs as any dot product
// does, by d, which moves its probability p by a share d. Over the keys these errors add up as a
// random walk, and their common part moves the result itself:
//
//     bound = norm2((4 r + 2 d) p v) + (r + sum(p d) + u keys) |o| + what underflows
#pragma once

#include <kwb/reference.cuh>

namespace attention_reference {

using namespace kwb::reference;
using T = cfg::dtype;

constexpr int rows = 8;
constexpr int threads = 128;  // and as many keys at a time

struct Answers {
  double *o, *o_bound, *lse, *lse_bound;
};

struct Row {
  int keys;      // that it sees
  double norm;   // of its query
  double top;    // the largest score so far
  double total;  // of p, relative to the top
  double drift;  // the same of p d
  double decay;  // what the last keys did to the sums before them
};

template <int Depth>
struct Shared {
  double q[Depth][rows];
  double p[threads][rows];     // first the scores
  float slack[threads][rows];  // first d, then ((4 r + 2 d) p)^2
  Row row[rows];
};

// Each thread scores one key against all rows.
template <int Depth>
__device__ void score(Shared<Depth> &shared, const T *key, double scale) {
  double dots[rows] = {};
  float squares = 0;
  for (int start = 0; start < Depth; start += 8) {
    const uint4 eight = *reinterpret_cast<const uint4 *>(key + start);
#pragma unroll
    for (int i = 0; i < 8; i++) {
      const float k = reinterpret_cast<const T *>(&eight)[i];
      squares += k * k;
#pragma unroll
      for (int r = 0; r < rows; r++) dots[r] += shared.q[start + i][r] * k;
    }
  }
#pragma unroll
  for (int r = 0; r < rows; r++) {
    const double magnitudes = shared.row[r].norm * sqrtf(squares);  // by Cauchy and Schwarz
    const double roundings = 2 * sqrtf(Depth) * magnitudes + (Depth / 4 + 8) * fabs(dots[r]);
    shared.p[threadIdx.x][r] = scale * dots[r];
    shared.slack[threadIdx.x][r] = u * (scale * roundings + 4);
  }
}

// A warp turns row r's scores of the keys from `first` on into probabilities.
template <int Depth>
__device__ void weigh(Shared<Depth> &shared, int r, int first) {
  Row row = shared.row[r];
  const int lane = threadIdx.x % 32;
  const int seen = min(row.keys - first, threads);
  double top = row.top;
  for (int j = lane; j < seen; j += 32) top = fmax(top, shared.p[j][r]);
  top = warp_max(top);
  double total = 0;
  double drift = 0;
  for (int j = lane; j < threads; j += 32) {
    const double p = j < seen ? exp(shared.p[j][r] - top) : 0;
    const double d = j < seen ? shared.slack[j][r] : 0;
    const double slack = (4 * rounding_error<T>(1) + 2 * d) * p;
    total += p;
    drift += p * d;
    shared.p[j][r] = p;
    shared.slack[j][r] = slack * slack;
  }
  row.decay = exp(row.top - top);
  row.total = row.total * row.decay + warp_sum(total);
  row.drift = row.drift * row.decay + warp_sum(drift);
  row.top = top;
  __syncwarp();  // every lane has read the row
  if (lane == 0) shared.row[r] = row;
}

// One column of the rows' outputs, before the division by their totals.
struct Column {
  double sums[rows] = {};
  float slack[rows] = {};
  float magnitudes = 0;

  __device__ void decay(const Row *row) {
#pragma unroll
    for (int r = 0; r < rows; r++) {
      sums[r] *= row[r].decay;
      slack[r] *= row[r].decay * row[r].decay;
    }
  }

  __device__ void add(float v, const double *p, const float *p_slack) {
    magnitudes += fabsf(v);
#pragma unroll
    for (int r = 0; r < rows; r++) {
      sums[r] += p[r] * v;
      slack[r] += p_slack[r] * (v * v);
    }
  }

  __device__ void write(const Row &row, int r, double &o, double &bound) const {
    const double share = row.total > 0 ? 1 / row.total : 0;
    const double common = rounding_error<T>(1) + row.drift * share + u * row.keys;
    const double underflow = fmax(rounding_error<T>(0), 0x1p-40) * magnitudes;
    o = sums[r] * share;
    bound = (sqrtf(slack[r]) + underflow) * share + common * fabs(o);
  }
};

template <int Depth, class Problem>
__device__ void load_rows(Shared<Depth> &shared, const Problem &problem, const T *q, int count) {
  for (int r = threadIdx.x / 32; r < rows; r += threads / 32) {
    double squares = 0;
    for (int i = threadIdx.x % 32; i < Depth; i += 32) {
      shared.q[i][r] = r < count ? widen(q[r * Depth + i]) : 0;
      squares += shared.q[i][r] * shared.q[i][r];
    }
    const Row row = {r < count ? max(problem.keys_seen(r), 0) : 0, sqrt(warp_sum(squares)), -1e300};
    if (threadIdx.x % 32 == 0) shared.row[r] = row;
  }
}

// Answers the `count` rows from `first_row` on. `problem` gives `keys_seen(r)`, which must not
// fall from row to row, and the addresses `key(j)` and `value(j)`.
template <int Depth, int Width, class Problem>
__device__ void attend(const Problem &problem, const T *q, Answers answers, long long first_row,
                       int count, double scale) {
  constexpr int each = (Width + threads - 1) / threads;
  __shared__ Shared<Depth> shared;
  load_rows(shared, problem, q + first_row * Depth, count);
  const int keys = problem.keys_seen(count - 1);
  Column columns[each];
  for (int first = 0; first < keys; first += threads) {
    __syncthreads();  // the rows are loaded, and the last probabilities used
    if (first + threadIdx.x < keys) score(shared, problem.key(first + threadIdx.x), scale);
    __syncthreads();  // the scores are written
    for (int r = threadIdx.x / 32; r < rows; r += threads / 32) weigh(shared, r, first);
    __syncthreads();  // the probabilities are written
    if (threadIdx.x >= Width) continue;
    for (Column &column : columns) column.decay(shared.row);
#pragma unroll 4
    for (int j = 0; j < min(keys - first, threads); j++) {
      const T *value = problem.value(first + j) + threadIdx.x;
#pragma unroll
      for (int c = 0; c < each; c++)
        columns[c].add(value[c * threads], shared.p[j], shared.slack[j]);
    }
  }
  __syncthreads();  // the rows are loaded, even if there was no key
#pragma unroll
  for (int r = 0; r < rows; r++) {
    if (r >= count || threadIdx.x >= Width) continue;
    const Row &row = shared.row[r];
#pragma unroll
    for (int c = 0; c < each; c++) {
      const long long at = (first_row + r) * Width + c * threads + threadIdx.x;
      columns[c].write(row, r, answers.o[at], answers.o_bound[at]);
    }
    if (threadIdx.x > 0) continue;
    const double lse = row.top + log(row.total);
    const double roundings = row.keys + 4 * fabs(lse) + 64;  // equal terms all round alike
    answers.lse[first_row + r] = lse;
    answers.lse_bound[first_row + r] = row.keys ? row.drift / row.total + u * roundings : 0;
  }
}

}  // namespace attention_reference
