// The reference for grouped_gemm, in f64, and the group sizes that it is tried with.
#include "../gemm/reference.cuh"

using T = cfg::dtype;

// From 0 to 15, and 0 for a quarter of the groups.
__device__ int popularity(int group, int seed) {
  unsigned long long bits = (seed * 0x10000ull + group + 1) * 0x9E3779B97F4A7C15;
  bits = (bits ^ bits >> 31) * 0xBF58476D1CE4E5B9;
  return max(0, int(bits >> 32 & 0xFFFF) % 20 - 4);
}

extern "C" __global__ void deal_rows(int *sizes, long long m, int groups, int seed) {
  const auto weight = [&](int group) {
    if (cfg::routing == cfg::routing_t::even) return 1;
    const bool chosen = group == seed % groups;
    return cfg::routing == cfg::routing_t::one_group ? chosen : chosen + popularity(group, seed);
  };
  long long total = 0, so_far = 0;
  for (int group = 0; group < groups; group++) total += weight(group);
  for (int group = 0; group < groups; group++) {
    const long long start = m * so_far / total;
    so_far += weight(group);
    sizes[group] = m * so_far / total - start;
  }
}

// The blocks of one row of the grid share a group's squares.
extern "C" __global__ void __launch_bounds__(threads, 2)
    reference(const T *a, const T *b, const int *sizes, double *d, double *bound, long long n,
              long long k) {
  const long long group = blockIdx.y, rows = sizes[group];
  long long start = 0;
  for (int earlier = 0; earlier < group; earlier++) start += sizes[earlier];
  const auto read_a = [&](long long row, long long i) { return float(a[(start + row) * k + i]); };
  const auto read_b = [&](long long row, long long i) {
    return float(b[(group * n + row) * k + i]);
  };
  const auto write = [&](long long row, long long column, Product product) {
    d[(start + row) * n + column] = product.sum;
    bound[(start + row) * n + column] = product.bound(k);
  };
  const long long squares = (rows + side - 1) / side * ((n + side - 1) / side);
  for (long long index = blockIdx.x; index < squares; index += gridDim.x)
    multiply_square(index, rows, n, k, read_a, read_b, write);
}
