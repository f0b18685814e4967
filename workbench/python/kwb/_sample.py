"""Running a PyTorch function once, and keeping what went in and what came out."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from ._library import Error


def refusal(message: str, hint: str) -> Error:
    return Error("bad_input", message, hint)


@dataclass
class Sample:
    numbers: dict[str, Any]
    inputs: dict[str, Tensor]
    results: dict[str, Tensor]  # as the function gave them, with the inputs that it changed
    expected: dict[str, Tensor]  # the same, as exactly as they can be had
    widened: bool

    def form(self) -> tuple[Any, ...]:
        tensors = [*self.inputs.items(), *self.results.items()]
        return self.numbers, [(name, tensor.shape, tensor.dtype) for name, tensor in tensors]


@dataclass
class Arguments:
    values: dict[str, Any]
    by_name: bool


def name_arguments(fn: Callable[..., Any], given: Any) -> Arguments:
    if isinstance(given, Mapping):
        return Arguments(dict(given), by_name=True)
    values = [given] if isinstance(given, Tensor) else list(given)
    try:
        parameters = list(inspect.signature(getattr(fn, "forward", fn)).parameters.values())
    except (TypeError, ValueError):
        parameters = []
    names = [p.name for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    names += [f"input{index}" for index in range(len(names), len(values))]
    return Arguments(dict(zip(names, values, strict=False)), by_name=False)


def name_results(returned: Any, names: Sequence[str] | None) -> dict[str, Tensor]:
    if isinstance(returned, Mapping):
        names, values = names or list(returned), list(returned.values())
    else:
        values = list(returned) if isinstance(returned, (tuple, list)) else [returned]
        values = [] if returned is None else values
    if names is None:
        names = ["out"] if len(values) == 1 else [f"out{index}" for index in range(len(values))]
    if len(names) != len(values) or not all(isinstance(value, Tensor) for value in values):
        kinds = [type(value).__name__ for value in values]
        raise refusal(
            f"the function returns {kinds}, for the outputs {list(names)}",
            "return one tensor for each name in outputs=",
        )
    return dict(zip(names, values, strict=True))


def run(
    fn: Callable[..., Any], arguments: Arguments, outputs: Sequence[str] | None, widen: bool
) -> dict[str, Tensor]:
    """The results, and the inputs that were written to. It works on copies."""
    values = dict(arguments.values)
    with torch.inference_mode(False), torch.no_grad():
        copies = {
            name: value.to(
                torch.float64 if widen and value.is_floating_point() else value.dtype, copy=True
            )
            for name, value in values.items()
            if isinstance(value, Tensor)
        }
        versions = {name: copy._version for name, copy in copies.items()}
        values |= copies
        returned = fn(**values) if arguments.by_name else fn(*values.values())
    changed = {name: copy for name, copy in copies.items() if copy._version != versions[name]}
    results = {
        name: result
        for name, result in name_results(returned, outputs).items()
        if not any(result is copy for copy in changed.values())
    }
    if clashes := [name for name in results if name in values]:
        raise refusal(f"`{clashes[0]}` names an input and an output", "rename it with outputs=")
    return {name: t.detach().to("cpu", copy=True) for name, t in (changed | results).items()}


def sharpen(result: Tensor, wide: Tensor) -> Tensor:
    """f32 holds enough of a wide value to judge a 16-bit one by."""
    if not result.is_floating_point():
        return result
    return wide.to(torch.float32 if result.element_size() < 4 else torch.float64)


def take_sample(
    fn: Callable[..., Any], arguments: Arguments, outputs: Sequence[str] | None
) -> Sample:
    numbers = {}
    inputs = {}
    for name, value in arguments.values.items():
        if isinstance(value, Tensor) and not value.is_contiguous():
            raise refusal(
                f"`{name}` is not contiguous",
                "pass it as it lies in memory, and transpose or slice it inside the function",
            )
        if isinstance(value, Tensor):
            inputs[name] = value.detach().to("cpu", copy=True)
        elif isinstance(value, (bool, int, float, str)):
            numbers[name] = value
        elif value is not None:
            raise refusal(
                f"`{name}` is a {type(value).__name__}",
                "pass tensors, numbers and strings, and bind anything else with functools.partial",
            )

    results = run(fn, arguments, outputs, widen=False)
    if not results:
        raise refusal("the function returns no tensor and changes none", "return its result")
    try:
        wide = run(fn, arguments, outputs, widen=True)
    except (RuntimeError, TypeError, ValueError, AssertionError):
        wide = {}  # such as a module with 16-bit weights
    widened = [(n, t.shape) for n, t in wide.items()] == [(n, t.shape) for n, t in results.items()]
    expected = {n: sharpen(t, wide[n]) for n, t in results.items()} if widened else results
    for name, tensor in expected.items():
        if tensor.is_floating_point() and tensor.double().isnan().any():
            raise refusal(f"`{name}` holds NaN", "choose inputs for which the function is defined")
    return Sample(numbers, inputs, results, expected, widened)
