// Draws the lengths and the page table of mla_decode, and fills the cache's unused slots with NaN.
using T = cfg::dtype;

constexpr int page_tokens = 64;
constexpr int depth = 576;
constexpr unsigned long long prime = 2654435761;  // above any number of pages, so it shuffles them

__device__ int draw_length(int request, int longest, unsigned long long seed) {
  if (request < 3) return request == 0 ? longest : request - 1;
  const unsigned long long mixed = (seed + request) * prime;
  return ((mixed ^ mixed >> 29) * prime >> 20) % (longest + 1ULL);
}

__device__ unsigned long long pages_for(int tokens) {
  return (tokens + page_tokens - 1) / page_tokens;
}

// A block to a request. Requests share pages if the pool is too small for them, but none has a page
// twice. `used` starts as zero, and gets the number of slots of each page that some request needs.
extern "C" __global__ void draw_requests(int *table, int *lengths, int *used, int table_width,
                                         int pool, int first_length, int other_length, bool ragged,
                                         unsigned long long seed) {
  const int request = blockIdx.x;
  const int longest = request == 0 ? first_length : other_length;
  const int length = ragged ? draw_length(request, longest, seed) : longest;
  const unsigned long long earlier_pages =
      request == 0 ? 0 : pages_for(first_length) + (request - 1) * pages_for(other_length);
  if (threadIdx.x == 0) lengths[request] = length;
  for (int entry = threadIdx.x; entry < table_width; entry += blockDim.x) {
    const int slots = min(length - entry * page_tokens, page_tokens);
    const int page = ((earlier_pages + entry) % pool * prime + seed) % pool;
    table[request * table_width + entry] = slots > 0 ? page : -1;
    if (slots > 0) atomicMax(&used[page], slots);
  }
}

// A block to a page.
extern "C" __global__ void spoil_unused_slots(T *cache, const int *used) {
  uint4 *slots = reinterpret_cast<uint4 *>(cache + (long long)blockIdx.x * page_tokens * depth);
  const int first = used[blockIdx.x] * depth / 8;
  for (int i = first + threadIdx.x; i < page_tokens * depth / 8; i += blockDim.x) {
    slots[i] = {~0u, ~0u, ~0u, ~0u};
  }
}
