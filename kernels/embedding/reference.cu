// The reference for embedding, with one block to a token.
using T = cfg::dtype;

extern "C" __global__ void reference(const int *ids, const T *table, double *y, long long hidden,
                                     long long vocabulary) {
  const long long id = ids[blockIdx.x];
  const bool known = id >= 0 && id < vocabulary;
  for (long long i = threadIdx.x; i < hidden; i += blockDim.x) {
    y[blockIdx.x * hidden + i] = known ? float(table[id * hidden + i]) : 0;
  }
}
