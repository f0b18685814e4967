"""The inference ops as one writes them in PyTorch, for torch.compile to fuse.

Each maker takes a row of the suite's params and returns a function with its arguments, which are
also the op's inputs. Where PyTorch has less to do than the op (it writes out of place, or pads
nothing), it is left so.
"""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from turns import Params, normal

Peer = tuple[Callable[..., Any], tuple[Tensor, ...]]


def rms(x: Tensor, w: Tensor) -> Tensor:
    return F.rms_norm(x, w.shape, w, 1e-6)


def swiglu(x: Tensor) -> Tensor:
    gate, up = x.chunk(2, -1)
    return F.silu(gate) * up


def to_e2m1(values: Tensor) -> Tensor:
    size = values.abs()
    code = torch.minimum(torch.minimum(2 * size, size + 2), size / 2 + 4).clamp_max(7).round()
    nibbles = code.to(torch.uint8) | (values < 0).to(torch.uint8) << 3
    return nibbles[..., 0::2] | nibbles[..., 1::2] << 4


def encode(x: Tensor, form: str, global_scale: Tensor | None = None) -> tuple[Tensor, Tensor]:
    blocks = x.float().unflatten(-1, (-1, {"fp8_1x128": 128, "nvfp4": 16}.get(form, 32)))
    amax = blocks.abs().amax(-1, keepdim=True)
    if form == "fp8_1x128":
        scale = amax.clamp_min(1e-4) / 448
        return (blocks / scale).to(torch.float8_e4m3fn), scale
    if form == "nvfp4":
        scale = (amax * global_scale / 6).clamp(2**-9, 448).to(torch.float8_e4m3fn)
        return to_e2m1(blocks * (global_scale / scale.float())), scale
    exponent = ((amax / (448 if form == "mxfp8" else 6)).view(torch.int32) + 0x7FFFFF) >> 23
    scaled = blocks * ((254 - exponent) << 23).view(torch.float32)
    codes = scaled.to(torch.float8_e4m3fn) if form == "mxfp8" else to_e2m1(scaled)
    return codes, exponent.to(torch.uint8)


def rmsnorm(p: Params) -> Peer:
    def with_residual(x: Tensor, w: Tensor, residual: Tensor) -> tuple[Tensor, Tensor]:
        total = x + residual
        return rms(total, w), total

    x, w = normal(p["tokens"], p["hidden"]), normal(p["hidden"])
    return (with_residual, (x, w, normal(*x.shape))) if p.get("add_residual") else (rms, (x, w))


def layernorm(p: Params) -> Peer:
    tensors = normal(p["tokens"], p["hidden"]), normal(p["hidden"]), normal(p["hidden"])
    return lambda x, w, b: F.layer_norm(x, w.shape, w, b), tensors


def heads(p: Params) -> tuple[Tensor, ...]:
    return tuple(normal(p["tokens"], p[count], p["head_size"]) for count in ("q_heads", "k_heads"))


def qk_norm(p: Params) -> Peer:
    weights = normal(p["head_size"]), normal(p["head_size"])
    return lambda q, k, qw, kw: (rms(q, qw), rms(k, kw)), heads(p) + weights


def rope(p: Params) -> Peer:
    def both(q: Tensor, k: Tensor, positions: Tensor, cos_sin: Tensor) -> list[Tensor]:
        cos, sin = cos_sin[positions][:, None].chunk(2, -1)
        halves = q.chunk(2, -1), k.chunk(2, -1)
        return [
            torch.cat((a * cos - b * sin, a * sin + b * cos), -1).to(q.dtype) for a, b in halves
        ]

    positions = torch.randint(p["max_positions"], (p["tokens"],), dtype=torch.int32)
    return both, (*heads(p), positions, torch.rand(p["max_positions"], p["head_size"]))


def gated_activation(p: Params) -> Peer:
    return swiglu, (normal(p["tokens"], 2 * p["hidden"]),)


def softmax(p: Params) -> Peer:
    return lambda x: x.softmax(-1), (normal(p["rows"], p["columns"]),)


def embedding(p: Params) -> Peer:
    ids = torch.randint(p["vocabulary"], (p["tokens"],), dtype=torch.int32)
    return lambda ids, table: F.embedding(ids, table), (ids, normal(p["vocabulary"], p["hidden"]))


def quantize(p: Params) -> Peer:
    form = p["format"]
    global_scale = [torch.full((1,), 400.0)] if form == "nvfp4" else []
    tensors = normal(p["tokens"], p["hidden"]), *global_scale
    return lambda x, *scale: encode(x, form, *scale), tensors


def rmsnorm_quantize(p: Params) -> Peer:
    form = p["format"]
    return lambda x, w: encode(rms(x, w), form), (
        normal(p["tokens"], p["hidden"]),
        normal(p["hidden"]),
    )


def gated_activation_quantize(p: Params) -> Peer:
    form = p["format"]
    return lambda x: encode(swiglu(x), form), (normal(p["tokens"], 2 * p["hidden"]),)


def moe_dispatch(p: Params) -> Peer:
    def dispatch(x: Tensor, ids: Tensor) -> tuple[Tensor, Tensor]:
        order = ids.flatten().argsort()
        return x[order // ids.shape[1]], order

    ids = torch.rand(p["tokens"], p["experts"]).topk(p["top_k"]).indices.int()
    return dispatch, (normal(p["tokens"], p["hidden"]), ids)


def moe_combine(p: Params) -> Peer:
    def combine(rows: Tensor, slots: Tensor, weights: Tensor) -> Tensor:
        return (rows[slots].float() * weights[..., None]).sum(1).to(rows.dtype)

    pairs = p["tokens"] * p["top_k"]
    slots = torch.randperm(pairs, dtype=torch.int32).view(p["tokens"], -1)
    return combine, (normal(pairs, p["hidden"]), slots, torch.rand(slots.shape))


MAKERS: dict[str, Callable[[Params], Peer]] = {
    maker.__name__: maker
    for maker in (
        *(rmsnorm, layernorm, qk_norm, rope, gated_activation, softmax, embedding),
        *(quantize, rmsnorm_quantize, gated_activation_quantize, moe_dispatch, moe_combine),
    )
}
