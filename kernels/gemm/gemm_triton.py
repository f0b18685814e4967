"""d = a b^T, with one program to a tile of d.

The tensor descriptors move whole tiles by TMA, and fill or clip them at the edges, so nothing is
masked. Programs walk down GROUP rows of tiles at a time, so that those running together share
their operands in L2.
"""

import triton
import triton.language as tl


@triton.jit
def gemm(
    a,
    b,
    d,
    m,
    n,
    k,
    BLOCK_M: tl.constexpr,
    BLOCK_N: tl.constexpr,
    BLOCK_K: tl.constexpr,
    GROUP: tl.constexpr,
):
    band_tiles = GROUP * tl.cdiv(n, BLOCK_N)
    first_row = tl.program_id(0) // band_tiles * GROUP
    within = tl.program_id(0) % band_tiles
    rows = tl.minimum(tl.cdiv(m, BLOCK_M) - first_row, GROUP)
    top = (first_row + within % rows) * BLOCK_M
    left = within // rows * BLOCK_N

    sums = tl.zeros((BLOCK_M, BLOCK_N), tl.float32)
    for depth in range(0, k, BLOCK_K):
        sums = tl.dot(a.load([top, depth]), b.load([left, depth]).T, sums)
    d.store([top, left], sums.to(d.dtype))
