// Small uses of the shared primitives. tests/cli/test_primitives.py says what each must give.
#include <kwb/exchange.cuh>
#include <kwb/merge.cuh>
#include <kwb/ragged.cuh>
#include <kwb/tile.cuh>
#include <kwb/tma.cuh>

// The lanes' running sums, and then the lane that holds each position, up to one beyond the end.
__global__ void scan(const int *x, int *y) {
  const int end = kwb::warp_running_sum(x[threadIdx.x]);
  y[threadIdx.x] = end;
  for (int position = 0; position <= __shfl_sync(~0u, end, 31); position++) {
    const auto stretch = kwb::warp_find(x[threadIdx.x], position);
    if (threadIdx.x == 0) y[32 + position] = stretch.lane;
  }
}

struct Lengths {
  const int *lengths;
  int items;

  __device__ int count() const {
    return items;
  }

  __device__ int units(int index) const {
    return lengths[index];
  }
};

// For each position on the line: its item, that item's start, its block, and who owns it.
__global__ void ragged(Lengths lengths, int4 *y) {
  kwb::RaggedLine<Lengths> line(lengths);
  const kwb::EvenParts parts(line.total(), gridDim.x);
  for (int position = parts.start(blockIdx.x); position < parts.start(blockIdx.x + 1); position++) {
    const auto place = line.seek(position);
    if (threadIdx.x == 0)
      y[position] = {place.item, place.start, int(blockIdx.x), parts.owner(position)};
  }
}

// x has a value and a log-sum-exp for each part; a value of 0 marks a part that saw no key.
// y gets the merged two in thousandths, with -1 for minus infinity.
__global__ void merge(const int2 *x, int *y, int parts) {
  const float none = __uint_as_float(0xFF800000);
  const kwb::Attended all = kwb::merge_attended<2>(parts, [&](int i) {
    const float value = x[i].x;
    return kwb::Attended{{value, 0, 0, -value}, value ? float(x[i].y) : none};
  });
  y[0] = __float2int_rn(500 * (all.o.x - all.o.w));
  y[1] = all.lse == none ? -1 : __float2int_rn(1000 * all.lse);
}

constexpr int blocks = 4;

// Each block of a cluster lists the numbers of all.
__global__ void gather_once(const int *x, int *y) {
  __shared__ kwb::ClusterGather<blocks> gathering;
  gathering.open();
  const float4 *all = gathering.gather({0, 0, 0, float(x[blockIdx.x])});
  if (threadIdx.x < blocks) y[blockIdx.x * blocks + threadIdx.x] = all[threadIdx.x].w;
}

// In each of three rounds, a block adds the number of the next block to its own.
__global__ void gather_again(const int *x, int *y) {
  using Exchange = kwb::ClusterExchange<blocks, 4>;
  __shared__ Exchange::Memory memory;
  Exchange exchange(memory);
  unsigned own = x[blockIdx.x];
  for (int round = 0; round < 3; round++) {
    if (threadIdx.x < 4) exchange.outbox()[threadIdx.x] = own;
    own += exchange.gather()[(blockIdx.x + 1) % blocks][3];
  }
  if (threadIdx.x == 0) y[blockIdx.x] = own;
}

// TMA fills a tile of 16 rows, and y gets its transpose.
template <int Columns>
__global__ void transpose(const __grid_constant__ kwb::TensorMap map, int *y) {
  using Tile = kwb::SharedTile<int, 16, Columns>;
  __shared__ Tile tile;
  __shared__ kwb::Mbarrier landed;
  if (threadIdx.x == 0) {
    landed.init(1);
    kwb::fence_mbarrier_init();
    landed.arrive_expecting(sizeof tile);
    for (int box = 0; box < Tile::boxes; box++)
      kwb::tma_load(tile.box(box), map, landed, 0, box * Tile::box_columns);
  }
  __syncthreads();  // the barrier is ready
  landed.wait(0);
  for (int i = threadIdx.x; i < 16 * Columns; i += blockDim.x) {
    const int row = i % 16, column = i / 16;
    const bool agree = kwb::shared_address(&tile.at(row, column)) == tile.address(row, column);
    y[i] = agree ? tile.at(row, column) : -1;
  }
}
