"""y = x / sqrt(mean(x^2) + eps) * (w + weight_bias), with one block to a row.

A row is laid out as (width, packs of the row). Thread t holds the packs t, t + threads and so on in
registers, so the row is read once, in accesses of `width` elements.
"""

import cutlass
from cutlass import Constexpr, Float32, cute


@cute.jit
def block_sum(value: Float32, warps: Constexpr) -> Float32:
    thread, _, _ = cute.arch.thread_idx()
    sums = cutlass.memory.SmemAllocator().allocate_tensor(Float32, cute.make_layout(warps))
    value = cute.arch.warp_reduction_sum(value)
    if thread % 32 == 0:
        sums[thread // 32] = value
    cute.arch.barrier()  # every warp's sum is written
    total = Float32(0)
    for warp in cutlass.range_constexpr(warps):
        total += sums[warp]
    return total


@cute.kernel
def rmsnorm(
    x: cute.Pointer,
    w: cute.Pointer,
    y: cute.Pointer,
    dtype: Constexpr,
    hidden: Constexpr,
    eps: Constexpr,
    weight_bias: Constexpr,
    warps: Constexpr,
    width: Constexpr,
    packs: Constexpr,
):
    thread, _, _ = cute.arch.thread_idx()
    token, _, _ = cute.arch.block_idx()
    start = cute.assume(cutlass.Int64(token) * hidden, divby=width)
    layout = cute.make_layout((width, hidden // width))
    row = cute.make_tensor(x + start, layout)
    weights = cute.make_tensor(w, layout)
    result = cute.make_tensor(y + start, layout)

    held = cute.make_rmem_tensor((width, packs), dtype)
    held.fill(0)
    for i in cutlass.range_constexpr(packs):
        pack = thread + i * warps * 32
        if pack < hidden // width:
            cute.autovec_copy(row[None, pack], held[None, i])
    values = held.load().to(Float32)
    squares = (values * values).reduce(cute.ReductionOp.ADD, 0.0, 0)
    scale = cute.math.rsqrt(block_sum(squares, warps) / hidden + eps)

    staged = cute.make_rmem_tensor(width, dtype)
    for i in cutlass.range_constexpr(packs):
        pack = thread + i * warps * 32
        if pack < hidden // width:
            cute.autovec_copy(weights[None, pack], staged)
            weight = staged.load().to(Float32) + weight_bias
            staged.store((held[None, i].load().to(Float32) * scale * weight).to(dtype))
            cute.autovec_copy(staged, result[None, pack])
