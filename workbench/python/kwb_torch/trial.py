"""Trying a problem before it becomes an op: can it be judged, and does PyTorch itself pass?"""

from __future__ import annotations

from dataclasses import dataclass

import torch
from torch import Tensor

from .bounds import Answer, Writes, error_share, error_shares, find_answers
from .cost import Counter
from .problem import Instance, Params, Problem, Tensors
from .refusal import Refusal

NORMAL_SCALES = (1, 4)
REPEATS = 3  # of a function that drew random numbers, to see whether they matter


@dataclass
class Outcome:
    writes: Writes
    outputs: list[str]
    drawn: list[str]  # the inputs that kwb may replace by its own kinds
    error_share: float  # of PyTorch's own result


def same_bits(a: Tensor, b: Tensor) -> bool:
    def bits(tensor: Tensor) -> Tensor:
        return tensor.contiguous().view(-1).view(torch.uint8)

    return a.shape == b.shape and a.dtype == b.dtype and bool(bits(a).equal(bits(b)))


def vary_constant_weights(instance: Instance) -> None:
    """A kernel could leave out a weight that starts as all ones or all zeros."""
    for name in instance.weights:
        weight = instance.tensors[name]
        if not weight.is_floating_point() or not weight.numel():
            continue
        values = weight.float()
        if values.min() == values.max():
            noise = torch.randn_like(values)
            weight.copy_(values * (noise / 4).exp() if values.any() else noise / 2)


def run_eagerly(instance: Instance, writes: Writes) -> Tensors:
    inputs = {n: t.clone() if n in writes.all else t for n, t in instance.tensors.items()}
    return writes.outputs(instance.run(inputs), inputs)


def find_writes(problem: Problem, instance: Instance) -> Writes:
    """Versions miss what batch norm writes, and values miss a write that changes nothing."""
    written = []
    small = {n: t.clone() for n, t in instance.tensors.items() if t.numel() < 1 << 24}
    inputs = instance.tensors | small
    versions = {name: tensor._version for name, tensor in inputs.items()}
    with Counter() as counter:
        instance.run(inputs)
    if counter.is_random:
        raise random_function()
    for name, tensor in inputs.items():
        changed = name in small and not same_bits(tensor, instance.tensors[name])
        if changed or tensor._version != versions[name]:
            written.append(name)
    return Writes(written, written if problem.judges_writes else [])


def random_function() -> Refusal:
    return Refusal(
        "the function is random: the same inputs give other outputs, so none can be called right",
        "call .eval() on a module with dropout, or pass the random numbers as an input",
    )


def run_repeatably(instance: Instance, writes: Writes) -> Tensors:
    state = torch.get_rng_state()
    first = {name: tensor.clone() for name, tensor in run_eagerly(instance, writes).items()}
    if not first:
        raise Refusal("the function returns no tensor and changes none", "return its result")
    for _ in range(1 if torch.get_rng_state().equal(state) else REPEATS):
        again = run_eagerly(instance, writes)
        if not all(same_bits(first[name], again[name]) for name in first):
            raise random_function()
    return first


def passes(values: Tensor, answer: Answer) -> bool:
    """A wrong guess nearly always shows in its first elements, which spares judging them all."""
    return all(share <= 1 for share in error_shares(values, answer))


def guesses_that_pass(inputs: Tensors, answer: Answer) -> set[str]:
    guesses = {"zeros": torch.zeros_like(answer.expected)}
    for source, tensor in inputs.items():
        if tensor.dtype == answer.dtype and tensor.numel() == answer.expected.numel():
            guesses[f"a copy of `{source}`"] = tensor.reshape(answer.expected.shape)
    return {guess for guess, values in guesses.items() if passes(values, answer)}


@dataclass
class Holding:
    """What came of one set of inputs."""

    error_share: float
    guesses: dict[str, set[str]]  # by output
    unjudged: float  # the share of the elements


def hold(instance: Instance, writes: Writes, outputs: Tensors) -> Holding:
    answers = find_answers(instance, instance.tensors, writes, seed=1)
    elements = sum(answer.judged.numel() for answer in answers.values())
    return Holding(
        max(error_share(outputs[name], answer) for name, answer in answers.items()),
        {name: guesses_that_pass(instance.tensors, a) for name, a in answers.items()},
        sum(int((~answer.judged).sum()) for answer in answers.values()) / max(elements, 1),
    )


def hold_on_normal_inputs(
    instance: Instance, writes: Writes, drawn: list[str], scale: float
) -> Holding | None:
    """None if the function needs inputs like its own, as a logarithm needs positive ones."""
    for name in drawn:
        tensor = instance.tensors[name]
        if tensor.dtype.itemsize > 1 and tensor.is_contiguous():
            tensor.normal_(0, scale)
    vary_constant_weights(instance)
    try:
        return hold(instance, writes, run_eagerly(instance, writes))
    except (RuntimeError, ValueError, AssertionError):
        return None


def find_guess(holdings: list[Holding]) -> str | None:
    """What passes on all the inputs, if every output has such a thing."""
    guesses = [
        set.intersection(*(h.guesses[name] for h in holdings)) for name in holdings[0].guesses
    ]
    if not all(guesses):
        return None
    return "zeros" if "zeros" in guesses[0] else min(guesses[0])


def try_problem(problem: Problem, params: Params, noise: list[str], is_quick: bool) -> Outcome:
    """A problem that is not quick to run gets only its own inputs, if those can be judged."""
    instance = problem.instantiate(params, "cpu", seed=1)
    with problem.placed_on("cpu"):
        writes = find_writes(problem, instance)
        outputs = run_repeatably(instance, writes)
        holdings = [hold(instance, writes, outputs)]
        # A function may be flat on small inputs, and do its work on large ones.
        for scale in NORMAL_SCALES if is_quick or find_guess(holdings) else ():
            normal = hold_on_normal_inputs(instance, writes, noise, scale)
            if not normal or normal.unjudged > holdings[0].unjudged:
                noise = noise if len(holdings) > 1 else []
                break
            holdings.append(normal)
            if not find_guess(holdings):
                break

    if holdings[0].unjudged == 1:
        raise Refusal("the outputs are all NaN", "choose inputs for which the function is defined")
    if guess := find_guess(holdings):
        raise Refusal(
            f"{guess} would pass, so a kernel need compute nothing",
            "choose a function, or inputs, whose result takes some work",
        )
    share = max(holding.error_share for holding in holdings)
    if share > 1:
        raise Refusal(
            f"PyTorch's own result errs by {share:.3g} times the bound that kwb derives",
            "record the function with kwb.capture, which takes a tolerance",
        )
    return Outcome(writes, list(outputs), noise, share)
