// The setup and the f64 reference for softmax, with one warp to a row.
//
// The bound allows f32 sums, and an approximate exponential whose argument was scaled and shifted
// in f32, so that its error grows with the element and with the row's maximum.
#include <kwb/reference.cuh>

using T = cfg::dtype;
using namespace kwb::reference;

// Whether a row's mask hides column i. Causal attention hides the end, a sliding window or left
// padding the front, and constrained sampling all but a few. `kept` always stays.
__device__ bool is_hidden(int kind, long long i, long long kept, long long seed) {
  switch (kind) {
    case 0: return i > kept;
    case 1: return i < kept;
    case 2: return i != kept;
    default: return i != kept && (i * 2654435761 + seed) % 1021 % 2;
  }
}

// Of every seven rows, four get a mask, so that some threads see minus infinity first or nothing
// else. One lies below the finite numbers that people start a maximum from. Its bound is so wide
// that it says little else, so it is never the first row, which may be the only one.
extern "C" __global__ void mask_rows(T *x, long long columns, long long x_step, long long seed) {
  const long long row = blockIdx.x;
  const int kind = (row + seed) % 7;
  if (kind == 4 && row == 0) return;
  const long long kept = kind == 2 ? columns - 1 : (seed + row * 7919) % columns;
  const bool is_f16 = rounding_error<T>(0) > flushed;
  for (long long i = threadIdx.x; kind <= 4 && i < columns; i += 32) {
    T &element = x[row * x_step + i];
    if (kind == 4) {
      element = T(is_f16 ? fmaxf(float(element) - 6e4f, -65504.f) : float(element) - 4e6f);
    } else if (is_hidden(kind, i, kept, seed)) {
      element = T(__uint_as_float(0xFF800000));
    }
  }
}

extern "C" __global__ void reference(const T *x, double *y, double *bound, long long columns,
                                     long long x_step) {
  const long long start = blockIdx.x * columns;
  x += blockIdx.x * x_step;
  double top = widen(x[0]), sum = 0;
  for (long long i = threadIdx.x; i < columns; i += 32) top = fmax(top, widen(x[i]));
  top = warp_max(top);
  for (long long i = threadIdx.x; i < columns; i += 32) {
    y[start + i] = exp(widen(x[i]) - top);
    sum += y[start + i];
  }
  const double scale = 1 / warp_sum(sum);
  const double roundings = 32 + 2 * sqrt(double(columns)) + columns / 256.0 + 12 * fabs(top);
  for (long long i = threadIdx.x; i < columns; i += 32) {
    const double p = y[start + i] *= scale;
    bound[start + i] = p ? p * u * (roundings + 4 * fabs(widen(x[i]))) + flushed : 0;
  }
}
