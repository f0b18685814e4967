"""y = x / sqrt(mean(x^2) + eps) * (w + weight_bias), with one program to a row.

The row is read once, as a block of the next power of two, and the lanes beyond it are masked.
"""

import triton
import triton.language as tl


@triton.jit
def rmsnorm(
    x,
    w,
    y,
    hidden: tl.constexpr,
    eps: tl.constexpr,
    weight_bias: tl.constexpr,
    BLOCK: tl.constexpr,
):
    start = tl.program_id(0).to(tl.int64) * hidden
    columns = tl.arange(0, BLOCK)
    inside = columns < hidden
    row = tl.load(x + start + columns, inside, other=0.0).to(tl.float32)
    scale = tl.rsqrt(tl.sum(row * row) / hidden + eps)
    weight = tl.load(w + columns, inside).to(tl.float32) + weight_bias
    tl.store(y + start + columns, (row * scale * weight).to(y.dtype.element_ty), inside)
