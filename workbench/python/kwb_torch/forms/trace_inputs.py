"""Inputs for a declared problem. Neither benchmark says what a tensor means but by its name."""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor

from ..dtypes import parse_dtype
from ..problem import Tensors
from ..refusal import Refusal

CHUNK = 1 << 24
# From one matrix of an overlapped stack to the next, in elements. A prime seldom divides a row's
# length, so no row of one matrix is a row of another.
OVERLAP_STEP = 67


@dataclass
class Wanted:
    name: str
    shape: list[int]
    dtype: torch.dtype
    axes: dict[str, int]
    constraints: list[str]
    cuts: dict[int, Tensor]  # by their number, shared so that long queries get long keys
    may_overlap: bool

    def axis(self, *names: str) -> int:
        for name in names:
            if name in self.axes:
                return self.axes[name]
        raise Refusal(
            f"`{self.name}` holds indices, and no axis `{names[0]}` says into what",
            "give the definition a `custom_inputs_entrypoint`",
        )


def offsets(wanted: Wanted) -> Tensor:
    """Rising from 0 to the axis that a constraint such as `total == name[-1].item()` names."""
    pattern = rf"(\w+) == {wanted.name}\[-1\]"
    totals = [found[1] for text in wanted.constraints if (found := re.match(pattern, text))]
    total = wanted.axis(*totals, "total")
    parts = wanted.shape[0] - 1
    if parts not in wanted.cuts:
        lengths = torch.rand(parts, dtype=torch.float64) + 0.05
        wanted.cuts[parts] = torch.cat([lengths.new_zeros(1), lengths.cumsum(0) / lengths.sum()])
    least = min(total // max(parts, 1), 1)
    return (wanted.cuts[parts] * (total - least * parts)).round() + least * torch.arange(parts + 1)


def distinct(wanted: Wanted, limit: int) -> Tensor:
    count = math.prod(wanted.shape)
    return torch.randperm(limit).repeat(-(-count // limit))[:count].reshape(wanted.shape)


def routing(wanted: Wanted) -> Tensor:
    """An expert in the upper half of each word, and its weight in bf16 in the lower half."""
    scores = torch.randn(wanted.shape[0], wanted.axis("num_experts"))
    chosen = scores.topk(wanted.shape[1])
    return chosen.indices << 16 | chosen.values.softmax(-1).bfloat16().view(torch.int16).long()


def weight(wanted: Wanted) -> Tensor:
    is_scaled = len(wanted.shape) > 1 and wanted.dtype.itemsize > 1

    def draw(shape: list[int]) -> Tensor:
        values = noise(replace(wanted, shape=shape))
        return values.div_(math.sqrt(wanted.shape[-1])) if is_scaled else values

    if not wanted.may_overlap or len(wanted.shape) != 3:
        return draw(wanted.shape)
    count, rows, columns = wanted.shape
    stream = draw([count * OVERLAP_STEP + rows * columns])
    return stream.as_strided(wanted.shape, [OVERLAP_STEP, columns, 1])


def noise(wanted: Wanted) -> Tensor:
    if wanted.dtype == torch.bool:
        return torch.randint(2, wanted.shape)
    if not wanted.dtype.is_floating_point:
        limit = min(torch.iinfo(wanted.dtype).max, 1023)
        return torch.randint(
            max(torch.iinfo(wanted.dtype).min, -limit - 1), limit + 1, wanted.shape
        )
    if wanted.dtype.itemsize > 1:
        return torch.randn(wanted.shape, dtype=wanted.dtype)
    values = torch.empty(wanted.shape, dtype=wanted.dtype)
    if values.is_meta:
        return values
    for part in values.view(-1).split(CHUNK):  # in f32 they would take four times the room
        part.copy_(torch.randn(part.shape).clamp_(-2, 2))
    return values


Rule = tuple[str, Callable[[Wanted], Tensor]]

INTEGER_RULES: list[Rule] = [
    (r".*indptr|cu_seqlens.*", offsets),
    (r"kv_indices|block_table|page_table", lambda w: distinct(w, w.axis("num_pages"))),
    (r".*last_page_len", lambda w: torch.randint(w.axis("page_size"), w.shape) + 1),
    (r"sparse_indices", lambda w: distinct(w, w.axis("num_pages") * w.axis("page_size"))),
    (r".*state.*_indices", lambda w: distinct(w, w.axis("pool_size", "state_cache_size"))),
    (
        r"seq_lens",
        lambda w: torch.randint(w.axis("max_num_pages") * w.axis("page_size"), w.shape) + 1,
    ),
    (r"positions", lambda w: torch.randint(w.axis("max_seq_len"), w.shape)),
    (r"top_k", lambda w: torch.randint(1, 100, w.shape)),
    (r"topk_ids", routing),
]

FLOAT_RULES: list[Rule] = [
    (r"probs|(attn|attention|routing)_weights", lambda w: (4 * torch.randn(w.shape)).softmax(-1)),
    (r"top_p", lambda w: (0.5 + 0.45 * torch.rand(w.shape)).clamp(max=1)),
    (r"uniform", lambda w: torch.rand(w.shape).clamp(min=0)),
    (r"(.*_)?(rstd|std|var|variance)\d*", lambda w: torch.randn(w.shape).abs() + 0.1),
    (r"A_log", lambda w: (-1 - 4 * torch.rand(w.shape)).clamp(max=0)),
    (r"(.*_)?(weights?|projs?)\d*", weight),
]


def draw_inputs(
    specs: dict[str, Any], axes: dict[str, int], constraints: list[str], may_overlap: bool
) -> Tensors:
    """A rule that ends in more than a scaling makes its tensor one that kwb does not redraw."""
    cuts: dict[int, Tensor] = {}
    inputs = {}
    for name, spec in specs.items():
        shape = [axes[size] if size in axes else int(size) for size in spec["shape"]]
        dtype = parse_dtype(spec["dtype"])
        wanted = Wanted(name, shape, dtype, axes, constraints, cuts, may_overlap)
        rules = FLOAT_RULES if wanted.dtype.is_floating_point else INTEGER_RULES
        draw = next((rule for pattern, rule in rules if re.fullmatch(pattern, name)), noise)
        inputs[name] = draw(wanted).to(wanted.dtype)
    return inputs
