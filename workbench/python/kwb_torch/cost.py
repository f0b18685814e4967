"""Counting the arithmetic of a run."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import torch

from . import operators
from .problem import Interceptor, operator_name, tensors_in


@dataclass
class Term:
    """The FLOPs of one operator: the product of these sizes."""

    sizes: list[int]
    is_product: bool
    is_tf32: bool = False

    @property
    def flops(self) -> int:
        return math.prod(self.sizes)


def check_channels(name: str, args: Any, result: Any) -> None:
    """On the meta device these take a bias or a statistic of any length."""
    if name == "convolution":
        channels, vectors = result.shape[1], args[2:3]
    elif name.endswith(("batch_norm", "batch_norm_legit", "group_norm")):
        channels, vectors = args[0].shape[1], args[1:5]
    else:
        return
    if any(vector.numel() != channels for vector in tensors_in(vectors)):
        raise RuntimeError(f"{name} needs one value for each of its {channels} channels")


class Counter(Interceptor):
    """A product takes two FLOPs for each term, and any other arithmetic one for each element."""

    def __init__(self, most_terms: float = math.inf, most_reads: float = math.inf) -> None:
        super().__init__()
        self.most_terms = most_terms
        self.reads_left = most_reads  # elements
        self.terms: list[Term] = []
        self.is_random = False

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name, kwargs = operator_name(func), kwargs or {}
        if len(self.terms) > self.most_terms:
            raise OverflowError("too many operators")
        if self.reads_left < math.inf and not operators.is_view(func):
            self.reads_left -= sum(tensor.numel() for tensor in tensors_in(args))
        if self.reads_left < 0:
            raise OverflowError("too many elements")
        result = func(*args, **kwargs)
        check_channels(name, args, result)
        self.is_random |= name in operators.RANDOM
        if name == "convolution":
            # A transposed one spreads each element of its input, and the other kind gathers.
            each = args[0] if args[6] else result
            is_tf32 = result.dtype == torch.float32 and torch.backends.cudnn.allow_tf32
            self.terms.append(Term([2, *each.shape, *args[1].shape[1:]], True, is_tf32))
        elif name in operators.PRODUCTS:
            self.terms.append(Term([2, *result.shape, *operators.product_terms(name, args)], True))
        elif not (
            operators.is_view(func)
            or name in operators.BLANKS
            or operators.is_move(name, func, args, kwargs)
        ):
            floats = [tensor for tensor in tensors_in((args, result)) if tensor.is_floating_point()]
            if floats:
                self.terms.append(Term(list(max(floats, key=torch.numel).shape), False))
        return result
