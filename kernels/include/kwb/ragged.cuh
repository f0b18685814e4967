// Sharing out work whose sizes only the device knows, such as requests of different lengths.
//
// The items' units of work are laid end to end on a line. A block then takes an equal part of the
// line, or claims its units one by one, and looks up the item that a position falls in.
#pragma once

#include <kwb/scan.cuh>

namespace kwb {

// A line of `total` units, cut into at most `most_parts` parts that differ by at most one unit.
class EvenParts {
 public:
  __device__ EvenParts(unsigned total, unsigned most_parts)
      : each(total / most_parts), longer(total % most_parts) {}

  // Where a part begins. One that begins where the next does is empty; such parts come last.
  __device__ int start(unsigned part) const {
    return part * each + min(part, longer);
  }

  // The part that holds a position on the line.
  __device__ int owner(unsigned position) const {
    return position < longer * (each + 1) ? position / (each + 1) : (position - longer) / each;
  }

 private:
  unsigned each, longer;
};

// Finds the items at rising positions on the line. `Items` has `count()`, and `units(index)`, which
// may be 0. The units of all items must add up to less than 2^31. A whole warp calls everything,
// with the same arguments: its lanes look at 32 items at a time.
template <class Items>
class RaggedLine {
  static_assert(
      requires(const Items &all) { int(all.count()), int(all.units(0)); },
      "the items need the const functions count() and units(index)");

 public:
  struct Place {
    int item;   // -1 beyond the end of the line
    int start;  // of that item on the line
  };

  __device__ explicit RaggedLine(const Items &items) : items(items), end(ends_from(0, 0)) {}

  __device__ int total() const {
    int later = 0;
#pragma unroll 4
    for (int i = first + 32 + threadIdx.x % 32; i < items.count(); i += 32) later += items.units(i);
    return __shfl_sync(~0u, end, 31) + __reduce_add_sync(~0u, later);
  }

  // `position` must not be less than in the call before.
  __device__ Place seek(int position) {
    while (!__any_sync(~0u, end > position)) {
      if (first + 32 >= items.count()) return {-1};
      first += 32;
      start = __shfl_sync(~0u, end, 31);
      end = ends_from(first, start);
    }
    const int lane = __popc(__ballot_sync(~0u, end <= position));
    const int end_before = __shfl_sync(~0u, end, max(lane - 1, 0));
    return {first + lane, lane ? end_before : start};
  }

 private:
  __device__ int ends_from(int item, int position) const {
    const int own = item + threadIdx.x % 32;
    return position + warp_running_sum(own < items.count() ? items.units(own) : 0);
  }

  const Items &items;
  int first = 0;  // the item of lane 0
  int start = 0;  // of that item
  int end;        // of this lane's item
};

}  // namespace kwb
