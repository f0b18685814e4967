"""A problem: PyTorch code that makes inputs at given params, and computes outputs from them."""

from __future__ import annotations

import contextlib
import functools
import inspect
import itertools
import re
import sys
import types
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode

from .refusal import SOURCE_NAME, Refusal

Params = dict[str, Any]
Tensors = dict[str, Tensor]

LONGEST_NAME = 50
MODULE_NUMBERS = itertools.count()


class Interceptor(TorchDispatchMode):  # type: ignore[misc]
    """A mode that does not import torch.compile's tracer, which takes seconds."""

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False


@functools.cache
def operator_name(func: Any) -> str:
    """`add` for aten.add_.Tensor."""
    return str(func.overloadpacket.__name__).removesuffix("_")


def tensors_in(value: Any) -> Iterator[Tensor]:
    if isinstance(value, Tensor):
        yield value
    elif isinstance(value, (tuple, list, dict)):
        for item in value.values() if isinstance(value, dict) else value:
            yield from tensors_in(item)


def map_tensors(change: Callable[[Tensor], Any], value: Any) -> Any:
    if isinstance(value, Tensor):
        return change(value)
    if isinstance(value, dict):
        return {key: map_tensors(change, item) for key, item in value.items()}
    if not isinstance(value, (tuple, list)) or isinstance(value, torch.Size):
        return value
    items = [map_tensors(change, item) for item in value]
    return type(value)(*items) if hasattr(value, "_fields") else type(value)(items)


def plain_name(text: str) -> str:
    return re.sub(r"\W", "_", text, flags=re.ASCII)[-LONGEST_NAME:]


def leaves(value: Any, name: str, place: str) -> Iterator[tuple[str, str, Any]]:
    """What tuples, lists and dicts hold, each with a name and the expression that reaches it."""
    if isinstance(value, Mapping):
        for key, item in value.items():
            yield from leaves(item, f"{name}_{key}", f"{place}[{key!r}]")
    elif isinstance(value, (tuple, list)):
        for index, item in enumerate(value):
            yield from leaves(item, f"{name}_{index}", f"{place}[{index}]")
    else:
        yield plain_name(name), place, value


def argument_names(function: Callable[..., Any], count: int) -> list[str]:
    names = []
    with contextlib.suppress(TypeError, ValueError):  # a built-in function has no signature
        parameters = inspect.signature(getattr(function, "forward", function)).parameters.values()
        names = [p.name for p in parameters if p.kind < p.VAR_POSITIONAL]
    return names[:count] + [f"input{index}" for index in range(len(names), count)]


@dataclass
class Slot:
    """Where a module keeps a weight."""

    holder: dict[str, Any]
    key: str
    path: str  # as in a state dict

    @property
    def place(self) -> str:
        owner = self.path.rpartition(".")[0]
        return f"self.get_submodule({owner!r}).{self.key}" if owner else f"self.{self.key}"


def weight_slots(module: torch.nn.Module) -> Iterator[Slot]:
    """Its parameters, its buffers, and the tensors that it keeps as plain attributes."""
    for prefix, owner in module.named_modules():
        for holder in (owner._parameters, owner._buffers, vars(owner)):
            for key, value in holder.items():
                if isinstance(value, Tensor):
                    yield Slot(holder, key, f"{prefix}.{key}" if prefix else key)


@dataclass
class Instance:
    """A problem at one set of params, with inputs from its own generator."""

    function: Callable[..., Any]
    arguments: Sequence[Any]
    keywords: dict[str, Any] = field(default_factory=dict)
    output_names: Sequence[str] = ()  # for several outputs; otherwise out0, out1 and so on
    tensors: Tensors = field(default_factory=dict)
    numbers: dict[str, Any] = field(default_factory=dict)
    places: dict[str, str] = field(default_factory=dict)  # where a solution finds each of those
    weights: dict[str, list[Slot]] = field(default_factory=dict)
    names: dict[int, str] = field(default_factory=dict)  # of `originals`, by their id
    originals: list[Tensor] = field(default_factory=list)

    def add(self, name: str, place: str, tensor: Tensor) -> str:
        if id(tensor) not in self.names:
            name = name if name[0].isalpha() else f"weight_{name.lstrip('_')}"
            while name in self.tensors:
                name += "_"
            self.names[id(tensor)] = name
            self.originals.append(tensor)
            self.tensors[name] = tensor.detach()
            self.places[name] = place
        return self.names[id(tensor)]

    def add_argument(self, name: str, value: Any, place: str | None = None) -> None:
        for leaf_name, leaf_place, leaf in leaves(value, name, place or name):
            if isinstance(leaf, Tensor):
                self.add(leaf_name, leaf_place, leaf)
            elif isinstance(leaf, (int, float)):
                self.numbers[leaf_name] = leaf
                self.places[leaf_name] = leaf_place

    def add_weights(self) -> None:
        if not isinstance(self.function, torch.nn.Module):
            return
        for slot in weight_slots(self.function):
            name = self.add(plain_name(slot.path), slot.place, slot.holder[slot.key])
            self.weights.setdefault(name, []).append(slot)

    def bind(self, tensors: Tensors) -> tuple[Sequence[Any], dict[str, Any]]:
        """Gives the function these weights, and returns its arguments with these inputs."""
        for name, slots in self.weights.items():
            for slot in slots:
                slot.holder[slot.key] = tensors[name]

        def replace(tensor: Tensor) -> Tensor:
            # What is no input is a buffer for the function to write to.
            name = self.names.get(id(tensor))
            return tensors[name] if name else torch.zeros_like(tensor)

        return map_tensors(replace, self.arguments), map_tensors(replace, self.keywords)

    def name_outputs(self, returned: Any) -> Tensors:
        if isinstance(returned, Mapping):
            named = [(str(key), value) for key, value in returned.items()]
        else:
            values = list(returned) if isinstance(returned, (tuple, list)) else [returned]
            names = self.output_names or [f"out{index}" for index in range(len(values))]
            named = list(zip(names, values, strict=True))
        found = {
            n: v for key, value in named for n, _, v in leaves(value, key, "") if v is not None
        }
        for value in found.values():
            if not isinstance(value, Tensor):
                raise Refusal(
                    f"the function returns a {type(value).__name__}",
                    "return tensors, or tuples and dicts of them",
                )
        if len(found) == 1 and not isinstance(returned, Mapping):
            found = dict(zip(["out"], found.values(), strict=True))
        return {f"{n}_" if n in self.tensors else n: value for n, value in found.items()}

    def run(self, tensors: Tensors, function: Callable[..., Any] | None = None) -> Tensors:
        """The outputs for these inputs. `function` is another form of the instance's own."""
        arguments, keywords = self.bind(tensors)
        function = self.function if function is None else function
        with torch.no_grad():
            return self.name_outputs(function(*arguments, **keywords))


@dataclass
class Declaration:
    """What a problem says of its own shapes, in an op's terms."""

    tensors: dict[str, dict[str, Any]]
    sizes: list[str]  # the params that may have any value
    lets: dict[str, str]
    rules: list[str]
    cases: list[Params]  # small ones
    bytes: str | None


class Problem(ABC):
    defaults: Params
    workloads: Sequence[Params] = ()
    anonymous: Sequence[str] = ()  # params that nobody named; they stay only if they can vary
    declaration: Declaration | None = None
    judges_writes = False  # whether what it writes to its inputs is part of the answer
    # Whether a stack of weights may be windows on one stream of noise, which take the room of one
    # matrix. That is enough to try the problem, but a kernel is judged on independent numbers.
    overlaps_weights = False

    @abstractmethod
    def build(self, params: Params) -> Instance:
        """Draws from PyTorch's global generator, on its default device."""

    def start(self) -> Params:
        """Params at which it is known to run, and as small as are known."""
        return self.defaults

    def placed_on(self, device: str) -> contextlib.AbstractContextManager[Any]:
        # Naming the CPU would only slow each call down.
        return contextlib.nullcontext() if device == "cpu" else torch.device(device)

    def instantiate(self, params: Params, device: str, seed: int = 0) -> Instance:
        if device != "meta":
            torch.default_generator.manual_seed(seed)
        if device == "cuda":
            torch.cuda.manual_seed(seed)
        with self.placed_on(device), torch.no_grad():
            instance = self.build(self.defaults | params)
        instance.tensors = {name: tensor.to(device) for name, tensor in instance.tensors.items()}
        return instance


def run_source(source: str | types.CodeType, name: str | None = None, **given: Any) -> Any:
    """Each run gets a module of its own, since torch.compile finds globals by the module's name."""
    if isinstance(source, str):
        source = compile(source, f"{name}.py" if name else SOURCE_NAME, "exec", dont_inherit=True)
    name = name or f"kwb_reference_{next(MODULE_NUMBERS)}"
    module = sys.modules[name] = types.ModuleType(name)
    vars(module).update(given)
    exec(source, vars(module))
    return module


def demand(module: Any, *names: str) -> None:
    if missing := [name for name in names if not hasattr(module, name)]:
        raise Refusal(
            f"the Python source does not define `{missing[0]}`",
            f"define {', '.join(names)}; `kwb show pytorch` has examples",
        )
