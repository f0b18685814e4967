"""Triton: a @triton.jit function, whose tl.constexpr parameters are the plan's constants."""

from __future__ import annotations

import os
from typing import Any

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource, CompilationError
from triton.runtime.cache import triton_key
from triton.runtime.jit import JITFunction

from .job import ALIGNMENT, Compiled, Operand, Refusal, Request, look_up, numbers

NAMES = {
    "f64": "fp64",
    "f32": "fp32",
    "f16": "fp16",
    "bf16": "bf16",
    "e4m3": "fp8e4nv",
    "e5m2": "fp8e5",
    "e2m1": "u8",
    "e8m0": "u8",
    "bool": "i1",
} | {f"{sign}{bits}": f"{sign}{bits}" for sign in "iu" for bits in (8, 16, 32, 64)}
type_name = look_up(NAMES, "Triton")

triton_key()  # hashes the whole compiler, which each fork would otherwise do again


def declare(operand: Operand) -> tuple[str, bool]:
    """Its type, and whether it is known to be a multiple of 16."""
    name = type_name(operand.dtype)
    if operand.kind == "tensor":
        return f"*{name}", operand.alignment == ALIGNMENT
    if operand.kind == "map":
        return f"tensordesc<{name}[{', '.join(map(str, operand.box))}]>", False
    return name, name[0] in "iu" and name != "i1" and (operand.value or 1) % 16 == 0


def find_needs(metadata: Any, request: Request) -> dict[str, Any]:
    maps = getattr(metadata, "tensordesc_meta", None) or []
    if len(maps) != sum(operand.kind == "map" for operand in request.operands):
        raise Refusal(f"Triton has no TMA on {request.arch}; give the plan an `arch` that has")
    if metadata.global_scratch_size or metadata.profile_scratch_size:
        raise Refusal(
            "the kernel needs Triton's own scratch, as tl.make_tensor_descriptor does; "
            "declare the descriptor in the plan's `maps`, and take it as a parameter"
        )
    return {
        "threads": 32 * metadata.num_warps,
        "smem_bytes": metadata.shared,
        "maps": [
            {"box": m["block_size"], "swizzle": 16 << m["swizzle"] if m["swizzle"] else 0}
            for m in maps
        ],
    }


def compile_kernel(request: Request) -> Compiled:
    kernel = request.kernel
    if not isinstance(kernel, JITFunction):
        raise Refusal(
            f"`{request.name}` must have @triton.jit and no other decorator; "
            "the plan's `tiling` and `let` take the place of autotune and heuristics"
        )
    signature, constants, attributes = {}, {}, {}
    is_constant = [parameter.is_constexpr for parameter in kernel.params]
    arguments = request.arguments(
        kernel.fn, is_constant, lambda d: tl.str_to_ty(type_name(d), None)
    )
    for index, (name, value) in enumerate(arguments):
        if not isinstance(value, Operand):
            signature[name], constants[name] = "constexpr", value
            continue
        signature[name], divisible = declare(value)
        if divisible:
            attributes[index,] = [["tt.divisibility", 16]]

    options = request.hints("num_warps", "num_stages", "num_ctas")
    options["maxnreg"] = request.options.get("max_registers")
    target = GPUTarget("cuda", int(request.arch.strip("sm_af")), 32)
    os.environ["TRITON_CACHE_DIR"] = os.getcwd()  # kwb has a cache of its own
    compiled = triton.compile(ASTSource(kernel, signature, constants, attributes), target, options)

    parameters = []
    for operand in request.operands:
        parameters.append(operand.parameter())
        parameters += numbers("i32", len(operand.box)) + numbers("i64", len(operand.box))
    return Compiled(
        compiled.metadata.name,
        compiled.asm["cubin"],
        parameters + [Operand("tensor", "u8").parameter()] * 2,
        compiled.asm["ptx"],
        {form: compiled.asm[form] for form in ("ttir", "ttgir", "llir")},
        find_needs(compiled.metadata, request),
    )


def explain(error: BaseException, source: str) -> tuple[int | None, str] | None:
    """Triton nests an error for each call, and counts lines from the function's `def`."""
    if not isinstance(error, CompilationError):
        return None
    line, message = None, ""
    cause: BaseException | None = error
    while cause:
        if not isinstance(cause, CompilationError):
            message = f"{type(cause).__name__}: {cause}"
        else:
            message = cause.error_message or message
            start = source.find(cause.src.splitlines()[0]) if cause.src else -1
            if start >= 0 and hasattr(cause.node, "lineno"):
                line = source.count("\n", 0, start) + cause.node.lineno
        cause = cause.__cause__
    return line, message
