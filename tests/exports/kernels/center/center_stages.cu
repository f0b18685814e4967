#include <kwb/launch.cuh>

struct Inputs {
  short gain;
  const int *x, *offset;
  long long n;
};

template <typename Term>
__device__ void add_terms(const int *x, long long n, int *result, Term term) {
  int sum = 0;
  for (long long i = blockIdx.x * cfg::threads + threadIdx.x; i < n; i += gridDim.x * cfg::threads)
    sum += term(x[i]);
  for (int lanes = 16; lanes > 0; lanes /= 2) sum += __shfl_xor_sync(~0U, sum, lanes);
  if (threadIdx.x % 32 == 0) atomicAdd(result, sum);
}

__global__ void add_up(const int *x, int *sum, long long n) {
  add_terms(x, n, sum, [](int value) { return value; });
}

// The last block to end hands the count on, and leaves the counters zero.
__global__ void count(const int *x, int *counters, int *positives, long long n) {
  add_terms(x, n, &counters[0], [](int value) { return int(value > 0); });
  __threadfence();
  __syncthreads();  // this block's count is in
  if (threadIdx.x != 0 || atomicAdd(&counters[1], 1) != gridDim.x - 1) return;
  __threadfence();
  *positives = atomicExch(&counters[0], 0);
  atomicExch(&counters[1], 0);
}

__global__ void apply(Inputs in, const int *sum, const int *positives, int *y) {
  const long long i = 1LL * blockIdx.x * cfg::threads + threadIdx.x;
  if (i < in.n) y[i] = in.gain * in.x[i] - *sum + *positives + (in.offset ? in.offset[i] : 0);
}

__global__ void accumulate(const int *sum, int *total) {
  kwb::wait_for_previous_kernel();
  *total += *sum;
}
