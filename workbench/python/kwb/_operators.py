"""Calls as PyTorch operators, which torch.compile can trace and autograd can refuse to pass.

An operator's arguments cannot be objects. So a function goes in as its recipe, the JSON that
remakes it, and a call as `names`: one word for each tensor, each number and each other param.
"""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

from ._tensors import PAIRS, describe, layout_of

if TYPE_CHECKING:
    from ._function import Function

functions: dict[str, Function] = {}


def function_of(recipe: str) -> Function:
    from . import load

    if recipe in functions:
        return functions[recipe]
    parts = json.loads(recipe)
    return load(
        parts["name"], tiling=parts["tiling"], workspace=parts["workspace"], **parts["params"]
    )


def flatten(params: Mapping[str, Any]) -> tuple[list[str], list[Any]]:
    """Numbers stay apart from the words, because torch.compile may make them symbolic."""
    words = []
    numbers: list[Any] = []
    for name, value in params.items():
        if isinstance(value, (str, torch.dtype)):
            words.append(f"{name}={value}")
        elif isinstance(value, (list, tuple)):
            words.append(f"{name}*{len(value)}")
            numbers.extend(value)
        else:
            words.append(name)
            numbers.append(value)
    return words, numbers


def unflatten(
    names: str, tensors: Sequence[Tensor], numbers: Sequence[Any]
) -> tuple[dict[str, Tensor], dict[str, Any]]:
    words = names.split(",") if names else []
    rest = iter(numbers)
    params: dict[str, Any] = {}
    for word in words[len(tensors) :]:
        if "=" in word:
            name, text = word.split("=", 1)
            params[name] = text
        elif "*" in word:
            name, count = word.split("*")
            params[name] = [next(rest) for _ in range(int(count))]
        else:
            params[word] = next(rest)
    return dict(zip(words, tensors, strict=False)), params


def call(
    recipe: str, roles: Mapping[str, str], tensors: Mapping[str, Tensor], params: Mapping[str, Any]
) -> list[Tensor]:
    """The op's `out` tensors."""
    words, numbers = flatten(params)
    read = [name for name in tensors if roles.get(name, "in") == "in"]
    written = [name for name in tensors if name not in read]
    names = ",".join(read + written + words)
    inputs = [tensors[name] for name in read]
    outputs: list[Tensor]
    if not written:
        outputs = torch.ops.kwb.run(recipe, names, inputs, numbers)
        return outputs

    # An operator that writes its arguments cannot also return a list.
    changed = [tensors[name] for name in written]
    made = torch.ops.kwb.allocate(recipe, names, inputs + changed, numbers)
    torch.ops.kwb.write(recipe, names, inputs, changed, made, numbers)
    outputs = []
    for name, role in roles.items():
        if role == "out" and name in tensors:
            outputs.append(tensors[name])
        elif role == "out":
            placeholder, made = made[0], made[1:]
            if placeholder.shape != ABSENT:
                outputs.append(placeholder)
    return outputs


# The shape of what `allocate` gives for an output that these params do not have. It has more
# dimensions than an op's tensor can.
ABSENT = (0,) * 9


def example(number: Any) -> Any:
    """The value that a symbolic number has in the call being traced, without a guard on it."""
    hint = getattr(getattr(number, "node", None), "hint", None)
    return number if hint is None else hint


def fix(number: Any) -> None:
    """Holds the compiled graph to a symbolic number's present value."""
    if isinstance(number, torch.SymInt):
        int(number)


def missing_outputs(
    recipe: str, names: str, tensors: Sequence[Tensor], numbers: Sequence[Any]
) -> list[Tensor | None]:
    """Empty tensors, real or fake, for the outputs that a call does not bring; None if absent."""
    given, params = unflatten(names, tensors, [example(number) for number in numbers])
    facts = {
        name: describe(t.dtype, [example(n) for n in t.shape], [example(n) for n in t.stride()])
        for name, t in given.items()
    }
    described = function_of(recipe)._describe(facts, params)

    # An output's size that equals the same param as an input's is that very size, symbolic or not.
    sizes = {
        source: size
        for tensor in described
        if tensor["name"] in given and tensor["dtype"] not in PAIRS
        for source, size in zip(tensor["shape_params"], given[tensor["name"]].shape, strict=True)
        if isinstance(source, str)
    }
    device = tensors[0].device if tensors else "cuda"
    outputs: list[Tensor | None] = []
    for tensor in described:
        if tensor["role"] != "out" or tensor["name"] in given:
            continue
        if not tensor["present"]:
            outputs.append(None)
            continue
        shape, strides, dtype = layout_of(tensor)
        sources = tensor["shape_params"]
        dense = (
            torch.empty(shape, device="meta").stride() == strides and tensor["dtype"] not in PAIRS
        )
        if dense and all(source in sizes or isinstance(source, int) for source in sources):
            symbolic = [sizes.get(source, source) for source in sources]
            outputs.append(torch.empty(symbolic, dtype=dtype, device=device))
            continue
        for number in [*numbers, *(size for t in tensors for size in t.shape)]:
            fix(number)
        outputs.append(torch.empty_strided(shape, strides, dtype=dtype, device=device))
    return outputs


def run(recipe: str, names: str, tensors: list[Tensor], numbers: list[Any]) -> list[Tensor]:
    given, params = unflatten(names, tensors, numbers)
    with torch.no_grad():
        outputs = function_of(recipe)(**given, **params)
    return [outputs] if isinstance(outputs, Tensor) else list(outputs)


def run_fake(recipe: str, names: str, tensors: list[Tensor], numbers: list[Any]) -> list[Tensor]:
    return [t for t in missing_outputs(recipe, names, tensors, numbers) if t is not None]


def allocate(recipe: str, names: str, tensors: list[Tensor], numbers: list[Any]) -> list[Tensor]:
    outputs = missing_outputs(recipe, names, tensors, numbers)
    return [tensors[0].new_empty(ABSENT) if t is None else t for t in outputs]


def write(
    recipe: str,
    names: str,
    inputs: list[Tensor],
    changed: list[Tensor],
    made: list[Tensor],
    numbers: list[Any],
) -> None:
    function = function_of(recipe)
    given, params = unflatten(names, inputs + changed, numbers)
    missing = [n for n, role in function._roles.items() if role == "out" and n not in given]
    given |= {name: t for name, t in zip(missing, made, strict=True) if t.shape != ABSENT}
    with torch.no_grad():
        function(**given, **params)


def register() -> None:
    define = torch.library.custom_op
    pure = "(str recipe, str names, Tensor[] tensors, Scalar[] numbers) -> Tensor[]"
    writing = (
        "(str recipe, str names, Tensor[] inputs, Tensor(a!)[] changed, Tensor(b!)[] made,"
        " Scalar[] numbers) -> ()"
    )
    define("kwb::run", run, mutates_args=(), schema=pure).register_fake(run_fake)
    define("kwb::allocate", allocate, mutates_args=(), schema=pure).register_fake(allocate)
    define("kwb::write", write, mutates_args=("changed", "made"), schema=writing)


register()
