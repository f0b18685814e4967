// The reference for rope, in f64, with one warp to a head, launched for Q and again for K.
// The bound allows two f32 products and their sum.
#include <kwb/reference.cuh>

using T = cfg::dtype;
using namespace kwb::reference;

extern "C" __global__ void reference(const T *x, const int *positions, const float *cos_sin,
                                     double *y, double *bound, long long token_step,
                                     long long head_step, int head_size, bool interleaved) {
  const long long start = blockIdx.x * token_step + blockIdx.y * head_step;
  const float *angles = cos_sin + (long long)positions[blockIdx.x] * head_size;
  const int pairs = head_size / 2;
  for (int pair = threadIdx.x; pair < pairs; pair += 32) {
    const long long first = start + (interleaved ? 2 * pair : pair);
    const long long second = first + (interleaved ? 1 : pairs);
    const double a = widen(x[first]), b = widen(x[second]);
    const double cosine = angles[pair], sine = angles[pairs + pair];
    y[first] = a * cosine - b * sine;
    y[second] = a * sine + b * cosine;
    bound[first] = 3 * u * (fabs(a * cosine) + fabs(b * sine));
    bound[second] = 3 * u * (fabs(a * sine) + fabs(b * cosine));
  }
}
