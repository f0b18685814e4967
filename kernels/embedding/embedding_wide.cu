// y[t] = table[ids[t]], or zeros for an id outside the table.
//
// The output is one flat list of packs. A thread reads all its ids, then all its packs, so that it
// waits for memory twice however many it has.
#include <kwb/launch.cuh>
#include <kwb/stream.cuh>

using T = cfg::dtype;

extern "C" __global__ void __launch_bounds__(cfg::warps * 32)
    embedding_wide(const int *ids, const T *table, T *y, long long elements) {
  const auto element_of = [](int p) -> unsigned long long {
    return kwb::flat_item<cfg::packs>(p) * cfg::width;
  };
  unsigned words[cfg::packs];  // a negative id becomes too large
  kwb::wait_for_previous_kernel();
#pragma unroll
  for (int p = 0; p < cfg::packs; p++) {
    words[p] = element_of(p) < elements ? ids[element_of(p) / cfg::hidden] : -1;
  }
  kwb::release_next_kernel();

  kwb::Pack<T, cfg::width> held[cfg::packs];
#pragma unroll
  for (int p = 0; p < cfg::packs; p++) {
    const T *row = table + (long long)words[p] * cfg::hidden;
    const bool known = words[p] < cfg::vocabulary;
    held[p] = kwb::stream_in_if<cfg::width>(known, row + element_of(p) % cfg::hidden);
  }
#pragma unroll
  for (int p = 0; p < cfg::packs; p++) {
    if (element_of(p) < elements) kwb::stream_out(y + element_of(p), held[p]);
  }
}
