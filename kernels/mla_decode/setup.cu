// Makes the lengths and the page table of mla_decode, and fills the cache's unused slots with NaN.
// There is one block for each entry of the table.
using T = cfg::dtype;

constexpr int page_tokens = 64;
constexpr int depth = 576;
constexpr unsigned long long prime = 2654435761;  // above any number of pages, so it shuffles them

__device__ int draw_length(int request, int t, unsigned long long seed) {
  if (request < 3) return request == 0 ? t : request - 1;
  const unsigned long long mixed = (seed + request) * prime;
  return ((mixed ^ mixed >> 29) * prime >> 20) % (t + 1ULL);
}

extern "C" __global__ void setup(T *cache, int *table, int *lengths, int table_width, int t,
                                 bool ragged, unsigned long long seed) {
  const int request = blockIdx.x / table_width;
  const int first_token = blockIdx.x % table_width * page_tokens;
  const int length = ragged ? draw_length(request, t, seed) : t;
  const long long page = (blockIdx.x * prime + seed) % gridDim.x;
  if (threadIdx.x == 0) {
    table[blockIdx.x] = first_token < length ? page : -1;
    if (first_token == 0) lengths[request] = length;
  }
  uint4 *slots = reinterpret_cast<uint4 *>(cache + page * page_tokens * depth);
  const int used = min(max(length - first_token, 0), page_tokens);
  for (int i = used * depth / 8 + threadIdx.x; i < page_tokens * depth / 8; i += blockDim.x) {
    slots[i] = {~0u, ~0u, ~0u, ~0u};
  }
}
