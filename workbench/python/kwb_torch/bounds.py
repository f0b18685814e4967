"""The expected value of each element, and how far from it an honest kernel may land."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass

import torch
from torch import Tensor

from .dtypes import rounding_unit
from .problem import Instance, Tensors
from .wide import Wide, WideRun, inner_of, plain_operators

RUNS = 8
# A jump that only one of the runs sees is still within three times their root mean square.
SPREADS = 3
FLOOR_SHARE = 0.25
MOST_SAMPLED = 1 << 16
PART = 1 << 16  # elements that are compared at a time, so that they stay in the cache


@dataclass
class Answer:
    expected: Tensor  # in f64, as is the bound
    bound: Tensor
    judged: Tensor  # false where the function has no stable value
    dtype: torch.dtype


@dataclass
class Writes:
    """The inputs that a function writes to."""

    all: Collection[str] = ()
    judged: Collection[str] = ()

    def outputs(self, returned: Tensors, inputs: Tensors) -> Tensors:
        written = {name: inputs[name] for name in self.judged}
        fresh = {n: t for n, t in returned.items() if all(t is not w for w in written.values())}
        return written | fresh


def compute_dtype(tensors: Tensors) -> torch.dtype:
    """That of the largest floating input. Data of 8 bits is multiplied in bf16 at worst."""
    floats = [tensor for tensor in tensors.values() if tensor.is_floating_point()]
    dtype = max(floats, key=Tensor.numel).dtype if floats else torch.float32
    return torch.bfloat16 if dtype.itemsize == 1 else dtype


def noise_reach(elements: int) -> float:
    """In roundings. A spread from eight runs is too small by a factor f once in about f^8 elements,
    so the noise grows with the eighth root of their number."""
    return float(2.2 * max(elements / 1e4, 1) ** (1 / RUNS))


def run_wide(instance: Instance, tensors: Tensors, writes: Writes, run: WideRun) -> Tensors:
    inputs = {}
    for name, tensor in tensors.items():
        inner = tensor
        if name in writes.all:
            inner = tensor.to(
                run.carrier if tensor.is_floating_point() else tensor.dtype, copy=True
            )
        inputs[name] = Wide(inner, tensor.dtype) if tensor.is_floating_point() else inner
    with plain_operators(), run:
        return writes.outputs(instance.run(inputs), inputs)


def common_spread(spread: Tensor) -> float:
    """A large one among the elements'. It covers those whose runs all fell on the flat side of a
    kink, or agreed by chance. It is 0 where only a few elements ever moved."""
    flat = spread.reshape(-1)
    if len(flat) > MOST_SAMPLED:
        flat = flat[torch.randint(len(flat), (MOST_SAMPLED,), device=flat.device)]
    moved = flat[(flat > 0) & flat.isfinite()]
    return float(moved.quantile(0.9)) if len(moved) > len(flat) / 100 else 0.0


def finish(expected: Tensor, squares: Tensor, dtype: torch.dtype, is_written: bool) -> Answer:
    spread = squares.div_(RUNS).sqrt_()
    floor = 0.0
    if dtype.is_floating_point:
        working = torch.float64 if dtype == torch.float64 else torch.float32
        floor = (
            FLOOR_SHARE * common_spread(spread) + torch.finfo(working).tiny
        )  # denormals may be flushed
    bound = spread.mul_(SPREADS).add_(floor)
    if is_written and dtype.is_floating_point:
        # An operator may update a statistic out of sight.
        bound += expected.abs().nan_to_num_(0, 0) * 4 * rounding_unit(working)
    return Answer(expected, bound, bound.isfinite() & ~expected.isnan(), dtype)


def add_squares(outputs: Tensors, expected: Tensors, squares: Tensors) -> None:
    for name, tensor in outputs.items():
        distance = inner_of(tensor).to(torch.float64, copy=True)
        is_same = distance == expected[name]  # as equal infinities are
        distance.sub_(expected[name]).masked_fill_(is_same, 0)
        squares[name].addcmul_(distance, distance)


def find_answers(
    instance: Instance, tensors: Tensors, writes: Writes, seed: int
) -> dict[str, Answer]:
    compute = compute_dtype(tensors)
    exact = WideRun(torch.float64, 0, compute, seed)
    outputs = run_wide(instance, tensors, writes, exact)
    dtypes = {name: tensor.dtype for name, tensor in outputs.items()}
    expected = {name: inner_of(tensor).double().contiguous() for name, tensor in outputs.items()}
    del outputs

    # The noise is larger than what f32 loses, so the disturbed runs can be the quicker kind.
    needs_f64 = exact.declares_f64 or any(t.dtype == torch.float64 for t in tensors.values())
    carrier = torch.float64 if needs_f64 else torch.float32
    reach = noise_reach(sum(tensor.numel() for tensor in expected.values()))
    squares = {name: torch.zeros_like(tensor) for name, tensor in expected.items()}
    for index in range(RUNS):
        run = WideRun(carrier, reach, compute, seed * RUNS + index)
        add_squares(run_wide(instance, tensors, writes, run), expected, squares)
    return {n: finish(expected[n], squares[n], dtypes[n], n in writes.judged) for n in expected}


def error_share_of_part(got: Tensor, answer: Answer) -> float:
    """The largest error as a share of what is allowed. This mirrors judge/elements.h."""
    got, expected, allowed = got.double(), answer.expected, answer.bound + 0.5
    is_right = got == expected
    if is_right.all():  # as most of a large state is
        return 0.0
    if answer.dtype.is_floating_point:
        limits = torch.finfo(answer.dtype)
        size = (expected.abs() + answer.bound).clamp(limits.tiny, limits.max)
        allowed = answer.bound + size.log2().floor().exp2() * limits.eps / 2
        is_right |= got.isinf() & (expected * got.sign() + allowed >= limits.max)
    shares = ((got - expected).abs() / allowed).nan_to_num(torch.inf, torch.inf)
    shares = shares[answer.judged & ~is_right]
    return float(shares.max()) if len(shares) else 0.0


def error_shares(got: Tensor, answer: Answer) -> Iterator[float]:
    wholes = (got, answer.expected, answer.bound, answer.judged)
    parts = zip(*(whole.reshape(-1).split(PART) for whole in wholes), strict=True)
    for values, expected, bound, judged in parts:
        yield error_share_of_part(values, Answer(expected, bound, judged, answer.dtype))


def error_share(got: Tensor, answer: Answer) -> float:
    return max(error_shares(got, answer))
