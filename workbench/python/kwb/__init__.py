"""kwb from Python: every tool, and the best stored kernels as functions on PyTorch tensors.

Only `load` and `capture` need PyTorch, and it is imported when they are first called.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from ._lab import Folder, open_lab
from ._library import Error, library

if TYPE_CHECKING:
    from ._function import Function

__all__ = ["Error", "__version__", "call", "capture", "load"]
__version__: str = library.kwb_version().decode()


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
    """An op or a plan as a function on CUDA tensors. `params` hold for all its calls."""
    from ._function import Function

    return Function(open_lab(workspace), name, params, dict(tiling or {}))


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
    from ._capture import Wishes, record_op

    wishes = Wishes(name or getattr(fn, "__name__", ""), outputs, dims or {}, rtol, atol, flops)
    return record_op(open_lab(workspace), fn, inputs, wishes, replace)
