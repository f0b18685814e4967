// The reference for mla_decode. reference_rows.cuh has the arithmetic and the bound.
#include "../attention/reference_rows.cuh"

using namespace attention_reference;

struct Request {
  const T *cache;
  const int *pages;
  int length, s, heads, first_row;

  __device__ int keys_seen(int row) const {
    return length - (s - 1 - (first_row + row) / heads);
  }
  __device__ const T *key(unsigned index) const {
    return cache + (pages[index / 64] * 64LL + index % 64) * 576;
  }
  __device__ const T *value(unsigned index) const {
    return key(index);
  }
};

extern "C" __global__ void reference(const T *q, const T *cache, const int *table,
                                     const int *lengths, Answers answers, int s, int heads,
                                     int table_width, double scale) {
  const int blocks_per_request = (s * heads + rows - 1) / rows;
  const long long request = blockIdx.x / blocks_per_request;
  const int row = blockIdx.x % blocks_per_request * rows;
  const Request problem = {cache, table + request * table_width, lengths[request], s, heads, row};
  attend<576, 512>(problem, q, answers, request * s * heads + row, min(rows, s * heads - row),
                   scale);
}
