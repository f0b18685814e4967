// A kernel as it might stand in your own code base: it takes a struct, and is tuned by a macro.
struct Arguments {
  const float *x;
  const float *gate;
  float *out;
  long long columns;
  float cap;
};

__global__ void gated_tanh(Arguments a) {
  const long long row = blockIdx.x * a.columns;
  for (long long i = threadIdx.x; i < a.columns; i += THREADS)
    a.out[row + i] = a.cap * tanhf(a.x[row + i] / a.cap) * a.gate[i];
}
