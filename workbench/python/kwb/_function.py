"""An op or a plan as a function on tensors."""

from __future__ import annotations

import ctypes
import gc
import weakref
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor
from torch.compiler import is_compiling, is_dynamo_compiling

from . import _operators
from ._kernel import Kernel
from ._lab import Lab, encode
from ._library import Error, ErrorBuffer, library
from ._tensors import describe, layout_of, lies_within, make_guard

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
        error = ErrorBuffer()
        request = encode({"plan": name, "tiling": tiling})
        self._handle = library.kwb_function_open(lab.handle, request, ctypes.byref(error))
        if not self._handle:
            raise error.exception()
        weakref.finalize(self, library.kwb_function_close, self._handle).atexit = False
        described = lab.describe({"plan": name})
        usual = described["tensors"]
        self._chained = params.get("chained") is True
        if "chained" in params and not has_param(lab, described["op"], "chained"):
            self._params = {key: value for key, value in params.items() if key != "chained"}
        self._roles = {t["name"]: t["role"] for t in usual}
        self._inputs = [tensor for tensor, role in self._roles.items() if role != "out"]
        self._usual_inputs = {t["name"] for t in usual if t["present"] and t["role"] != "out"}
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
        has_grad = any(isinstance(value, Tensor) and value.requires_grad for value in values)
        if has_grad and torch.is_grad_enabled():
            return self._call_operator(args, named)
        kernel = self._find_kernel(args, named)
        # Many a size comes only once, so the second call makes the shortcut.
        if kernel.was_called and not named and (fits := make_guard(args)):
            key = (len(args), args[0].numel(), args[-1].numel())
            remember(self._shortcuts, key, (fits, has_grad, kernel.run))
        kernel.was_called = True
        return kernel.run(values)

    def _find_kernel(self, args: tuple[Any, ...], named: dict[str, Any]) -> Kernel:
        facts: list[Any] = [*named]
        for value in (*args, *named.values()):
            if isinstance(value, Tensor):
                facts += (*value.shape, *value.stride(), value.dtype, value.get_device())
            else:
                facts.append(tuple(value) if isinstance(value, list) else value)
        key = tuple(facts)
        kernel = self._kernels.get(key)
        if kernel is None:
            kernel = self._open(args, named)
            remember(self._kernels, key, kernel)
        return kernel

    def choice(self, /, *args: Any, **named: Any) -> dict[str, Any]:
        """The `plan` and `tiling` that this call gets, and whether they were `tuned` for it."""
        return self._find_kernel(args, named).info()

    def warm_up(self, /, *args: Any, **named: Any) -> dict[str, Any]:
        """Gets ready for all calls like this one whose sizes lie in some ranges, as in
        `gemm.warm_up(a, b, m=range(1, 8193))`. Params may stand in for the tensors."""
        tensors, params = self._sort(args, named)
        ranges = {name: params.pop(name) for name in [*params] if isinstance(params[name], range)}
        if empty := [name for name, sizes in ranges.items() if not sizes]:
            raise ValueError(f"the range of `{empty[0]}` is empty")
        ends = {name: sorted((sizes[0], sizes[-1])) for name, sizes in ranges.items()}
        call = self._request(tensors, params)
        request = encode({**call, "ranges": ends})
        result = self._lab.wait_for(lambda: library.kwb_function_warm_up(self._handle, request))
        gc.collect()  # importing PyTorch leaves a full collection due, which would stall some call
        for binary in result["binaries"]:
            self._rehearse({**call, "tensors": {}, "params": binary["params"]}, tensors)
        return result

    def _rehearse(self, request: dict[str, Any], examples: Mapping[str, Tensor]) -> None:
        """A binary's first launch is slow, so it is made now if it can do no harm: if it only reads
        the examples, stays within them, and takes none of them for an index."""
        kernel = Kernel(self._handle, request, [*examples])
        is_harmless = not kernel.lacks and all(
            tensor["role"] == "in"
            and example.is_floating_point()
            and lies_within(layout_of(tensor), example)
            for tensor in kernel.info()["tensors"]
            if (example := examples.get(tensor["name"])) is not None
        )
        if examples and is_harmless and not torch.cuda.is_current_stream_capturing():
            kernel.run([*examples.values()])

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

    def _request(self, tensors: Mapping[str, Tensor], params: Mapping[str, Any]) -> dict[str, Any]:
        return {
            "params": {**self._params, **params},
            "tensors": {
                name: describe(t.dtype, t.shape, t.stride()) for name, t in tensors.items()
            },
            "device": find_device(tensors),
            "chained": self._chained,
        }

    def _complain_of(self, tensor: str) -> TypeError:
        return TypeError(f"{self!r} needs the tensor `{tensor}`")

    def _describe(self, tensors: Mapping[str, Any], params: Mapping[str, Any]) -> Any:
        """The op's tensors in a call. Fails if an input is missing."""
        request = {"plan": self._name, "params": {**self._params, **params}, "tensors": tensors}
        described = self._lab.describe(request)["tensors"]
        for tensor in described:
            if tensor["present"] and tensor["role"] != "out" and tensor["name"] not in tensors:
                raise self._complain_of(tensor["name"])
        return described

    def _open(self, args: tuple[Any, ...], named: dict[str, Any]) -> Kernel:
        tensors, params = self._sort(args, named)
        request = self._request(tensors, params)
        # A missing input should be told before a check, not after. Describing takes a millisecond,
        # so it is left out where the inputs are plainly all there.
        if not self._usual_inputs <= tensors.keys():
            self._describe(request["tensors"], params)
        pairs = [*zip(self._inputs, args, strict=False), *named.items()]
        names = [name if isinstance(value, Tensor) else None for name, value in pairs]
        kernel = Kernel(self._handle, request, names)
        if kernel.lacks:
            raise self._complain_of(kernel.lacks)
        return kernel

    def _call_operator(self, args: tuple[Any, ...], named: dict[str, Any]) -> Any:
        tensors, params = self._sort(args, named)
        outputs = _operators.call(self._recipe, self._roles, tensors, params)
        return outputs[0] if len(outputs) == 1 else tuple(outputs) or None


def remember(cache: dict[Any, Any], key: Any, value: Any) -> None:
    """The oldest entry makes room: to drop them all would stall one call."""
    if len(cache) >= MOST_KERNELS and key not in cache:
        cache.pop(next(iter(cache.copy())), None)  # a copy, since another thread may add to it
    cache[key] = value


def has_param(lab: Lab, op: str, param: str) -> bool:
    return param in lab.call("show", {"name": op, "kind": "op"})["definition"].get("params", {})


def find_device(tensors: Mapping[str, Tensor]) -> int:
    devices = {tensor.device for tensor in tensors.values()}
    if len(devices) > 1 or any(device.type != "cuda" for device in devices):
        places = ", ".join(f"`{name}` on {tensor.device}" for name, tensor in tensors.items())
        raise Error(
            "bad_input", f"the tensors are not on one GPU: {places}", "move them with .to()"
        )
    return int(devices.pop().index if devices else torch.cuda.current_device())
