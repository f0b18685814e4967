// The setup and the f64 reference for moe_layer, with a thread to each result.
//
// The bound allows tensor-core sums, and a rounding to the dtype after either product and after the
// activation. The activations' errors are independent, so the second product is allowed four times
// their root sum of squares, and not their sum, which would let almost anything pass.
#include <kwb/reference.cuh>

#include "../moe_dispatch/routing.cuh"

using T = cfg::dtype;
using namespace kwb::reference;

struct Estimate {
  double value, error;
};

// A sum of `terms` products whose sizes add up to `magnitudes`, rounded to the dtype.
__device__ Estimate rounded_sum(double sum, double magnitudes, long long terms) {
  const double error = u * (2 * sqrt(double(terms)) * magnitudes + terms / 4.0 * fabs(sum));
  return {sum, error + rounding_error<T>(fabs(sum) + error)};
}

__device__ Estimate dot(const T *a, const T *b, long long length) {
  double sum = 0, magnitudes = 0;
  for (long long i = 0; i < length; i++) {
    const double term = widen(a[i]) * widen(b[i]);
    sum += term;
    magnitudes += fabs(term);
  }
  return rounded_sum(sum, magnitudes, length);
}

// One row of the grid's blocks to a pair.
extern "C" __global__ void activate(const T *x, const int *ids, const T *w_in, double *activations,
                                    double *errors, long long hidden, long long inner, int top_k) {
  const long long pair = blockIdx.x, j = blockIdx.y * blockDim.x + threadIdx.x;
  if (j >= inner) return;
  const T *token = x + pair / top_k * hidden, *weights = w_in + ids[pair] * 2 * inner * hidden;
  const Estimate gate = dot(token, weights + j * hidden, hidden);
  const Estimate up = dot(token, weights + (inner + j) * hidden, hidden);
  const double silu = gate.value / (1 + exp(-gate.value));
  const double silu_error = 1.1 * gate.error + 32 * u * fabs(gate.value);  // no slope is steeper
  const double error = silu_error * (fabs(up.value) + up.error) + fabs(silu) * up.error;
  activations[pair * inner + j] = silu * up.value;
  errors[pair * inner + j] = error + rounding_error<T>(fabs(silu * up.value) + error);
}

// One row of the grid's blocks to a token.
extern "C" __global__ void project(const double *activations, const double *errors, const int *ids,
                                   const float *weights, const T *w_out, double *y, double *bound,
                                   long long hidden, long long inner, int top_k) {
  const long long token = blockIdx.x, column = blockIdx.y * blockDim.x + threadIdx.x;
  if (column >= hidden) return;
  double total = 0, total_error = 0;
  for (long long pair = token * top_k; pair < (token + 1) * top_k; pair++) {
    const T *row = w_out + (ids[pair] * hidden + column) * inner;
    double sum = 0, magnitudes = 0, squares = 0;
    for (long long j = 0; j < inner; j++) {
      const double term = activations[pair * inner + j] * widen(row[j]);
      const double error = errors[pair * inner + j] * widen(row[j]);
      sum += term;
      magnitudes += fabs(term);
      squares += error * error;
    }
    const double error = rounded_sum(sum, magnitudes, inner).error + 4 * sqrt(squares);
    total += weights[pair] * sum;
    total_error += fabs(weights[pair]) * (error + (top_k + 1) * u * fabs(sum));
  }
  y[token * hidden + column] = total;
  bound[token * hidden + column] = total_error;
}
