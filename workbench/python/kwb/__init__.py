"""kwb from Python: every tool, and the best stored kernels as functions on PyTorch tensors.

All but `call` need PyTorch, and it is imported when they are first called.
"""

from __future__ import annotations

import importlib.util
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from ._lab import Folder, open_lab
from ._library import Error, library

if TYPE_CHECKING:
    from ._breakdown import Breakdown
    from ._function import Function

__all__ = [
    "Error",
    "__version__",
    "breakdown",
    "call",
    "capture",
    "define",
    "load",
    "prepare_again",
]
__version__: str = library.kwb_version().decode()


def require_pytorch() -> None:
    if "torch" not in sys.modules and not importlib.util.find_spec("torch"):
        raise Error("missing", "this needs PyTorch, which is not installed", "`pip install torch`")


def call(tool: str, /, *, workspace: Folder | None = None, **args: Any) -> dict[str, Any]:
    """The result of a tool, such as `call("tune", plan="gemm", params={"m": 128})`.

    A kernel that fails is a result with its `verdict`. Anything else that fails raises `Error`.
    """
    return open_lab(workspace).call(tool, args)


def load(
    name: str,
    /,
    *,
    tiling: Mapping[str, Any] | None = None,
    workspace: Folder | None = None,
    **params: Any,
) -> Function:
    """An op or a plan as a function on CUDA tensors. `params` hold for all its calls.

    Any op takes `chained=True`, which lets a call start before the kernel ahead of it has ended.
    That kernel must then not write the weights.
    """
    require_pytorch()
    from ._function import Function

    return Function(open_lab(workspace), name, params, dict(tiling or {}))


def prepare_again(*weights: Any) -> None:
    """Renews the copies that plans with `prepare` have made of these tensors, where they lie.

    Call it after a change that PyTorch does not count, and before replaying a graph after any.
    """
    require_pytorch()
    from ._prepared import fill_copies_of

    fill_copies_of(weights)


def capture(
    fn: Callable[..., Any],
    inputs: Mapping[str, Any] | Sequence[Any],
    *,
    name: str | None = None,
    outputs: Sequence[str] | None = None,
    dims: Mapping[str, Sequence[str]] | None = None,
    rtol: float | None = None,
    atol: float | None = None,
    flops: float | str | None = None,
    replace: bool = False,
    workspace: Folder | None = None,
) -> dict[str, Any]:
    """Records what a PyTorch function makes of these inputs as an op, and returns its definition.

    `inputs` are the arguments, by name or in order, or a list of up to five dicts of them.
    Tensors become the op's tensors, and numbers its params. `dims` names the sizes of tensors.
    """
    require_pytorch()
    from ._capture import Wishes, record_op

    wishes = Wishes(name or getattr(fn, "__name__", ""), outputs, dims or {}, rtol, atol, flops)
    return record_op(open_lab(workspace), fn, inputs, wishes, replace)


def define(
    fn: Callable[..., Any],
    inputs: Any,
    *,
    name: str | None = None,
    dims: Mapping[str, Sequence[str | None]] | None = None,
    outputs: Sequence[str] | None = None,
    submodule: str | None = None,
    size_limit: float | None = None,
    replace: bool = False,
    workspace: Folder | None = None,
) -> dict[str, Any]:
    """Makes an op whose reference is this PyTorch function or module, and returns its definition.

    `inputs` are sample arguments, by name or in order, or a function that makes them from sizes.
    `dims` names the sizes of sample tensors. With `submodule`, the op is that part of the module,
    on the arguments that it gets when the whole runs on `inputs`.
    """
    require_pytorch()
    from ._define import default_name, sample_submodule, write_source

    if submodule is not None:
        fn, inputs = sample_submodule(fn, inputs, submodule)
    name = name or default_name(fn)
    source = write_source(fn, inputs, dims or {}, outputs or ())
    lab = open_lab(workspace)
    limits = {"size_limit": size_limit} if size_limit else {}
    lab.call(
        "define_op", {"definition": {"name": name}, "python": source, "replace": replace} | limits
    )
    definition: dict[str, Any] = lab.call("show", {"name": name, "kind": "op"})["definition"]
    return definition


def breakdown(model: Callable[..., Any], inputs: Any, *, runs: int = 3) -> Breakdown:
    """Where a module's time goes on these inputs, by submodule. Print it, or read its `rows`."""
    require_pytorch()
    from ._breakdown import measure

    return measure(model, inputs, runs)
