// A convolution as an implicit GEMM, in the frame of gemm_hopper: a row for each output pixel, a
// column for each filter, and a step along k for each tap and each 64 channels.
//
// TMA's im2col mode gathers a tap's pixels straight from the image, and pads them with zeros.
#include "../gemm/schedule.cuh"

static_assert(cfg::cluster_n == 1, "blocks share filters, and no pixels");

struct Convolution : Schedule {
  using Input = cfg::dtype;
  using Output = cfg::dtype;
  static constexpr auto a_major = kwb::Major::k, b_major = kwb::Major::k;

  const kwb::TensorMap &a, &b, &d;

  __device__ void load(Shared &shared, int slot, kwb::Mbarrier &full, const Piece &piece,
                       unsigned step) const {
    Stage &stage = shared.stages[slot];
    const unsigned tap = step / cfg::tap_steps, channel = step % cfg::tap_steps * 64;
    const unsigned pixel = piece.row, line = pixel / cfg::out_width;
    kwb::tma_load_im2col(stage.a, a, full, line / cfg::out_height,
                         line % cfg::out_height * cfg::stride - cfg::padding,
                         pixel % cfg::out_width * cfg::stride - cfg::padding, channel,
                         tap / cfg::filter_width * cfg::dilation,
                         tap % cfg::filter_width * cfg::dilation);
    sharing_b().load(stage.b, b, full, tap, piece.column, channel);
  }

  __device__ bool finish(Sums &sums, const Piece &piece) const {
    return merge(sums, piece);
  }
};

extern "C" __global__ void __launch_bounds__(cfg::threads, 1)
    conv2d_hopper(const __grid_constant__ kwb::TensorMap x,
                  const __grid_constant__ kwb::TensorMap w,
                  const __grid_constant__ kwb::TensorMap y, Schedule schedule) {
  run_persistent(Convolution{schedule, x, w, y});
}
