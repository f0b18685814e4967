// The setup and the f64 reference for softmax, with one warp to a row.
//
// The bound allows f32 sums, and an approximate exponential whose argument was scaled and shifted
// in f32, so that its error grows with the element and with the row's maximum.
#include <kwb/reference.cuh>

using T = cfg::dtype;
using namespace kwb::reference;

// Masks the end of every third row, as causal attention and constrained sampling do. Some threads
// then see nothing but minus infinity.
extern "C" __global__ void mask_rows(T *x, long long columns, long long seed) {
  const long long row = blockIdx.x;
  if ((row + seed) % 3) return;
  const long long kept = 1 + (seed + row * 7919) % columns;
  for (long long i = kept + threadIdx.x; i < columns; i += 32) {
    x[row * columns + i] = T(__uint_as_float(0xFF800000));
  }
}

extern "C" __global__ void reference(const T *x, double *y, double *bound, long long columns) {
  const long long start = blockIdx.x * columns;
  double top = widen(x[start]), sum = 0;
  for (long long i = threadIdx.x; i < columns; i += 32) top = fmax(top, widen(x[start + i]));
  top = warp_max(top);
  for (long long i = threadIdx.x; i < columns; i += 32) {
    y[start + i] = exp(widen(x[start + i]) - top);
    sum += y[start + i];
  }
  const double scale = 1 / warp_sum(sum);
  const double roundings = 32 + 2 * sqrt(double(columns)) + columns / 256.0 + 12 * fabs(top);
  for (long long i = threadIdx.x; i < columns; i += 32) {
    const double p = y[start + i] *= scale;
    bound[start + i] = p ? p * u * (roundings + 4 * fabs(widen(x[start + i]))) + flushed : 0;
  }
}
