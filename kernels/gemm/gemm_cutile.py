"""d = a b^T, with one block to a tile of d.

Loads pad the edges with zeros, and the store clips them. Blocks walk down `group` rows of tiles at
a time, so that those running together share their operands in L2.
"""

import cuda.tile as ct

ZERO = ct.PaddingMode.ZERO


@ct.kernel
def gemm(
    a,
    b,
    d,
    tile_m: ct.Constant[int],
    tile_n: ct.Constant[int],
    tile_k: ct.Constant[int],
    group: ct.Constant[int],
    latency: ct.Constant[int],
):
    band_tiles = group * ct.cdiv(d.shape[1], tile_n)
    first_row = ct.bid(0) // band_tiles * group
    within = ct.bid(0) % band_tiles
    rows = min(ct.cdiv(d.shape[0], tile_m) - first_row, group)
    row = first_row + within % rows
    column = within // rows

    sums = ct.zeros((tile_m, tile_n), ct.float32)
    for step in range(ct.cdiv(a.shape[1], tile_k)):
        left = ct.load(a, (row, step), (tile_m, tile_k), padding_mode=ZERO, latency=latency)
        right = ct.load(b, (column, step), (tile_n, tile_k), padding_mode=ZERO, latency=latency)
        sums = ct.mma(left, ct.transpose(right), sums)
    ct.store(d, (row, column), sums.astype(d.dtype))
