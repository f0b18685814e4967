"""PyTorch's tensors in kwb's terms, and back."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import torch

TORCH_NAMES = {
    "f64": "float64",
    "f32": "float32",
    "f16": "float16",
    "bf16": "bfloat16",
    "e4m3": "float8_e4m3fn",
    "e5m2": "float8_e5m2",
    "e2m1": "float4_e2m1fn_x2",
    "e8m0": "float8_e8m0fnu",
    "i64": "int64",
    "i32": "int32",
    "i16": "int16",
    "i8": "int8",
    "u64": "uint64",
    "u32": "uint32",
    "u16": "uint16",
    "u8": "uint8",
}
KWB_NAMES = {f"torch.{theirs}": ours for ours, theirs in TORCH_NAMES.items()} | {"torch.bool": "u8"}

# PyTorch counts a pair of these as one element. It has no dtype for the integers' pairs but bytes.
PAIRS = {"e2m1": "e2m1", "i4": "i8", "u4": "u8"}

PLAIN_TYPES = (torch.Tensor, torch.nn.Parameter)

Layout = tuple[tuple[int, ...], tuple[int, ...], torch.dtype]


def make_guard(tensors: Sequence[Any]) -> Callable[..., bool] | None:
    """A test of whether other tensors are like these in all but their values and addresses.

    It is the one that torch.compile uses, and much quicker than asking each tensor.
    """
    guards = getattr(getattr(torch._C._dynamo, "guards", None), "TensorGuards", None)
    distinct = {id(tensor) for tensor in tensors if type(tensor) in PLAIN_TYPES}
    if not guards or not tensors or len(distinct) < len(tensors):
        return None
    check: Callable[..., bool] = guards(
        *tensors, dynamic_dims_sizes=None, dynamic_dims_strides=None
    ).check
    return check


def dtype_name(dtype: torch.dtype) -> str:
    return KWB_NAMES.get(str(dtype), str(dtype))


def describe(dtype: torch.dtype, shape: Sequence[int], strides: Sequence[int]) -> dict[str, Any]:
    name = dtype_name(dtype)
    if name in PAIRS and shape:
        shape = [*shape[:-1], 2 * shape[-1]]
        strides = [*(2 * stride for stride in strides[:-1]), strides[-1]]
    return {"dtype": name, "shape": list(shape), "strides": list(strides)}


def layout_of(tensor: dict[str, Any]) -> Layout:
    """The shape, strides and dtype for one of the tensors that kwb describes."""
    shape, strides = tensor["shape"], tensor["strides"]
    if tensor["dtype"] in PAIRS and shape:
        shape = [*shape[:-1], (shape[-1] + 1) // 2]
        strides = [*(stride // 2 for stride in strides[:-1]), strides[-1]]
    name = PAIRS.get(tensor["dtype"], tensor["dtype"])
    return tuple(shape), tuple(strides), getattr(torch, TORCH_NAMES[name])


def lies_within(layout: Layout, tensor: torch.Tensor) -> bool:
    """Whether a tensor of this layout at the other's address would end no later than that one."""

    def last(shape: Sequence[int], strides: Sequence[int]) -> int:
        return sum((size - 1) * stride for size, stride in zip(shape, strides, strict=True))

    return last(layout[0], layout[1]) <= last(tensor.shape, tensor.stride())
