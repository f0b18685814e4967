"""The CuTe DSL: a @cute.kernel that takes pointers, numbers, and the plan's constants as
cutlass.Constexpr parameters."""

import inspect
import os
import re
import typing
from typing import Any

# These are read on import. kwb has a cache of its own, and each job a folder.
os.environ.update(
    CUTE_DSL_KEEP="ir,ptx,cubin", CUTE_DSL_DUMP_DIR=".", CUTE_DSL_DISABLE_FILE_CACHING="1"
)

import cutlass  # noqa: E402
from cutlass import cute  # noqa: E402
from cutlass.cute.runtime import make_ptr  # noqa: E402

from .job import Compiled, Operand, Refusal, Request, look_up  # noqa: E402

NAMES = {
    "f64": "Float64",
    "f32": "Float32",
    "f16": "Float16",
    "bf16": "BFloat16",
    "e4m3": "Float8E4M3FN",
    "e5m2": "Float8E5M2",
    "e2m1": "Float4E2M1FN",
    "i4": "Int4",
    "e8m0": "Float8E8M0FNU",
    "bool": "Boolean",
    **{f"i{bits}": f"Int{bits}" for bits in (8, 16, 32, 64)},
    **{f"u{bits}": f"Uint{bits}" for bits in (8, 16, 32, 64)},
}
convert = look_up({ours: getattr(cutlass, name) for ours, name in NAMES.items()}, "the CuTe DSL")


def stand_in(operand: Operand) -> Any:
    dtype = convert(operand.dtype)
    if operand.kind == "number":
        return dtype(0)
    return make_ptr(dtype, 0, cutlass.AddressSpace.gmem, assumed_align=operand.alignment)


def compile_kernel(request: Request) -> Compiled:
    function = inspect.unwrap(request.kernel)
    if function is request.kernel:
        raise Refusal(f"`{request.name}` must have @cute.kernel")
    annotations = [p.annotation for p in inspect.signature(function).parameters.values()]
    if cute.Tensor in annotations:
        raise Refusal(
            "take a cute.Pointer in place of a cute.Tensor, and give it its layout in the kernel "
            "with cute.make_tensor",
            function.__code__.co_firstlineno,
        )
    is_constant = [cutlass.Constexpr in (a, typing.get_origin(a)) for a in annotations]
    values = [value for _, value in request.arguments(function, is_constant, convert)]
    cluster = request.cluster if max(request.cluster) > 1 else None

    def call(passed: list[Any], grid: list[Any]) -> None:
        rest = iter(passed)
        arguments = [next(rest) if isinstance(value, Operand) else value for value in values]
        request.kernel(*arguments).launch(grid=grid, block=request.block, cluster=cluster)

    # The DSL compiles a kernel only for a host function that launches it. This one never runs.
    # What is constant in a launch is compiled in, so the grid is an argument.
    def host(passed: list[Any], grid: list[Any]) -> None:
        call(passed, grid)

    compiled = cute.compile(
        cute.jit(host),
        [stand_in(operand) for operand in request.operands],
        [cutlass.Int32(1) for _ in "xyz"],
        options=f"--gpu-arch {request.arch} --generate-line-info",
    )
    [symbol] = compiled.kernel_info
    parameters = [operand.parameter() for operand in request.operands]
    ptx = compiled.__ptx__.rstrip("\0")
    return Compiled(symbol, compiled.__cubin__, parameters, ptx, {"mlir": compiled.__mlir__})


def explain(error: BaseException, source: str) -> tuple[int | None, str] | None:
    message = re.sub(r"\x1b\[[\d;]*m", "", getattr(error, "message", "") or "")
    return (getattr(error, "line", None), message) if message else None
