"""y = x / sqrt(mean(x^2) + eps) * (w + weight_bias), with one block to a row.

The row is one tile of the next power of two. Loads pad it with zeros, and the store clips it.
"""

import cuda.tile as ct

ZERO = ct.PaddingMode.ZERO


@ct.kernel
def rmsnorm(
    x,
    w,
    y,
    hidden: ct.Constant[int],
    eps: ct.Constant[float],
    weight_bias: ct.Constant[float],
    tile: ct.Constant[int],
    allow_tma: ct.Constant[bool],
):
    place = (ct.bid(0), 0)
    row = ct.load(x, place, (1, tile), padding_mode=ZERO, allow_tma=allow_tma).astype(ct.float32)
    scale = ct.rsqrt(ct.sum(row * row) / hidden + eps)
    weight = ct.load(w, (0,), (tile,), padding_mode=ZERO, allow_tma=allow_tma).astype(ct.float32)
    ct.store(y, place, (row * scale * (weight + weight_bias)).astype(y.dtype), allow_tma=allow_tma)
