"""An op or a plan as a function on tensors."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor
from torch.compiler import is_compiling, is_dynamo_compiling

from . import _operators
from ._kernel import Kernel
from ._lab import Lab, encode
from ._library import Error
from ._tensors import describe, make_guard

MOST_KERNELS = 1024


class Function:
    """Takes the op's inputs in order or by name, and params and ready outputs by name.

    Returns the op's `out` tensors: one, a tuple of several, or None. Params that are not given are
    inferred from the tensors.
    """

    def __init__(self, lab: Lab, name: str, params: dict[str, Any], tiling: dict[str, Any]) -> None:
        self._lab = lab
        self._name = name
        self._params = params
        self._tiling = tiling
        self._roles = {t["name"]: t["role"] for t in lab.describe({"plan": name})["tensors"]}
        self._inputs = [tensor for tensor, role in self._roles.items() if role != "out"]
        self._kernels: dict[tuple[Any, ...], Kernel] = {}
        self._shortcuts: dict[tuple[Any, ...], tuple[Any, bool, Any]] = {}
        self._recipe = encode(
            {"workspace": lab.root, "name": name, "params": params, "tiling": tiling}
        ).decode()
        _operators.functions[self._recipe] = self

    def __repr__(self) -> str:
        outputs = [tensor for tensor, role in self._roles.items() if role == "out"]
        return f"<kwb {self._name}({', '.join(self._inputs)}) -> ({', '.join(outputs)})>"

    def __reduce__(self) -> tuple[Any, ...]:
        return _operators.function_of, (self._recipe,)

    def __call__(self, /, *args: Any, **named: Any) -> Any:
        if not named and not is_dynamo_compiling():
            try:
                fits, has_grad, run = self._shortcuts[len(args), args[0].numel(), args[-1].numel()]
            except (LookupError, AttributeError, TypeError):
                pass
            else:
                if fits(*args) and not (has_grad and torch.is_grad_enabled()):
                    return run(args)
        if is_compiling():
            return self._call_operator(args, named)
        return self._call_by_facts(args, named)

    def _call_by_facts(self, args: tuple[Any, ...], named: dict[str, Any]) -> Any:
        values = (*args, *named.values())
        facts: list[Any] = [*named]
        has_grad = False
        for value in values:
            if isinstance(value, Tensor):
                has_grad |= value.requires_grad
                facts += (value.shape, value.stride(), value.dtype, value.get_device())
            else:
                facts.append(tuple(value) if isinstance(value, list) else value)
        if has_grad and torch.is_grad_enabled():
            return self._call_operator(args, named)
        key = tuple(facts)
        kernel = self._kernels.get(key)
        if kernel is None:
            kernel = self._open(args, named)
            if len(self._kernels) >= MOST_KERNELS:
                self._kernels.clear()
                self._shortcuts.clear()
            self._kernels[key] = kernel
        if not named and (fits := make_guard(args)):
            self._shortcuts[len(args), args[0].numel(), args[-1].numel()] = (
                fits,
                has_grad,
                kernel.run,
            )
        return kernel.run(values)

    def choice(self, /, *args: Any, **named: Any) -> dict[str, Any]:
        """The `plan` and `tiling` that this call gets, and whether they were `tuned` for it."""
        return self._open(args, named).info

    def _sort(
        self, args: tuple[Any, ...], named: dict[str, Any]
    ) -> tuple[dict[str, Tensor], dict[str, Any]]:
        """A call's tensors and its params."""
        if len(args) > len(self._inputs):
            raise TypeError(f"{self!r} was given {len(args)} arguments in order")
        tensors = {}
        params = {}
        for name, value in zip(self._inputs[: len(args)], args, strict=True):
            if isinstance(value, Tensor):
                tensors[name] = value
            elif value is not None:
                raise TypeError(f"`{name}` must be a tensor, not a {type(value).__name__}")
        for name, value in named.items():
            if isinstance(value, Tensor):
                if name in tensors:
                    raise TypeError(f"{self!r} was given `{name}` twice")
                tensors[name] = value
            elif value is not None:
                params[name] = value
        return tensors, params

    def _describe(self, tensors: Mapping[str, Any], params: Mapping[str, Any]) -> dict[str, Any]:
        """The request for a call, and the op's `tensors` in it. Fails if an input is missing."""
        request = {
            "plan": self._name,
            "params": {**self._params, **params},
            "tiling": self._tiling,
            "tensors": tensors,
        }
        described = self._lab.describe(request)["tensors"]
        for tensor in described:
            if tensor["present"] and tensor["role"] != "out" and tensor["name"] not in tensors:
                raise TypeError(f"{self!r} needs the tensor `{tensor['name']}`")
        return {"request": request, "tensors": described}

    def _open(self, args: tuple[Any, ...], named: dict[str, Any]) -> Kernel:
        tensors, params = self._sort(args, named)
        given = {name: describe(t.dtype, t.shape, t.stride()) for name, t in tensors.items()}
        request = self._describe(given, params)["request"]
        pairs = [*zip(self._inputs, args, strict=False), *named.items()]
        names = [name if isinstance(value, Tensor) else None for name, value in pairs]
        return Kernel(self._lab, {**request, "device": find_device(tensors)}, names)

    def _call_operator(self, args: tuple[Any, ...], named: dict[str, Any]) -> Any:
        tensors, params = self._sort(args, named)
        outputs = _operators.call(self._recipe, self._roles, tensors, params)
        return outputs[0] if len(outputs) == 1 else tuple(outputs) or None


def find_device(tensors: Mapping[str, Tensor]) -> int:
    devices = {tensor.device for tensor in tensors.values()}
    if len(devices) > 1 or any(device.type != "cuda" for device in devices):
        places = ", ".join(f"`{name}` on {tensor.device}" for name, tensor in tensors.items())
        raise Error(
            "bad_input", f"the tensors are not on one GPU: {places}", "move them with .to()"
        )
    return int(devices.pop().index if devices else torch.cuda.current_device())
