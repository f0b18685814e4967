// y = activation(gate) * up, where a row of x is gate followed by up.
//
// The output is one flat list of packs, so a short row wastes no lane and a single token still
// spreads over many SMs. A thread loads all its packs of gate and up before it uses the first.
#include "gate.cuh"

extern "C" __global__ void __launch_bounds__(cfg::warps * 32)
    gated_activation_wide(const T *x, T *y, long long elements) {
  gate<cfg::x_step>(x, elements, [&](long long element, const Floats &values, bool inside) {
    if (inside) kwb::stream_out(y + element, kwb::narrow<T>(values));
  });
}
