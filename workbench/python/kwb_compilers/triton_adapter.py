"""Triton and Gluon: a jit function, whose tl.constexpr parameters are the plan's constants."""

from __future__ import annotations

import ast
import os
from typing import Any

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource, CompilationError
from triton.experimental.gluon._runtime import GluonASTSource
from triton.experimental.gluon.language import NVMMASharedLayout
from triton.runtime.autotuner import Autotuner, Heuristics
from triton.runtime.cache import triton_key
from triton.runtime.jit import JITFunction, KernelParam

from .job import ALIGNMENT, Compiled, Operand, Refusal, Request, look_up, numbers
from .triton_script import needed_part

NAMES = {
    "f64": "fp64",
    "f32": "fp32",
    "f16": "fp16",
    "bf16": "bf16",
    "e4m3": "fp8e4nv",
    "e5m2": "fp8e5",
    "e2m1": "u8",
    "e8m0": "u8",
    "i4": "u8",
    "u4": "u8",
    "bool": "i1",
} | {f"{sign}{bits}": f"{sign}{bits}" for sign in "iu" for bits in (8, 16, 32, 64)}
type_name = look_up(NAMES, "Triton")

triton_key()  # hashes the whole compiler, which each fork would otherwise do again


class AbsentDriver:
    """Sources ask for the target when they choose their configurations."""

    def __init__(self, arch: str) -> None:
        self.target = GPUTarget("cuda", int(arch.strip("sm_af")), 32)

    def get_current_target(self) -> GPUTarget:
        return self.target


def prepare(module: ast.Module, kernel: str, arch: str) -> ast.Module:
    triton.runtime.driver.set_active(AbsentDriver(arch))
    return needed_part(module, kernel)


def unwrap(name: str, kernel: Any) -> tuple[JITFunction, list[dict[str, Any]], dict[str, Any]]:
    """The function, its autotuner's configurations, and its heuristics in their order."""
    configs, heuristics = [], {}
    while isinstance(kernel, Autotuner | Heuristics):
        if isinstance(kernel, Autotuner):
            configs = [config.all_kwargs() for config in kernel.configs]
        else:
            heuristics.update(kernel.values)
        kernel = kernel.fn
    if not isinstance(kernel, JITFunction):
        raise Refusal(f"`{name}` must have @triton.jit, and besides only autotune or heuristics")
    return kernel, configs, heuristics


def complete_from_config(request: Request, configs: list[dict[str, Any]]) -> None:
    """What the plan leaves open comes from the first configuration that agrees with it."""
    given = {name.lower(): value for name, value in request.constants.items()}
    for config in configs:
        if config.get("num_ctas", 1) != given.get("num_ctas", 1):
            continue  # it shapes the grid, which only the plan can do
        if all(given.get(name.lower(), value) == value for name, value in config.items()):
            request.constants = {**config, **request.constants}
            return


def apply_heuristics(request: Request, kernel: JITFunction, heuristics: dict[str, Any]) -> None:
    given = {name.lower(): value for name, value in request.constants.items()}
    known = {name: given[name.lower()] for name in kernel.arg_names if name.lower() in given}
    passed = [parameter.name for parameter in kernel.params if not parameter.is_constexpr]
    for name, operand in zip(passed, request.operands, strict=False):
        if operand.value is not None:
            known[name] = operand.value
    for name, heuristic in heuristics.items():
        if name.lower() in given:
            continue
        try:
            request.constants[name] = known[name] = heuristic(known)
        except KeyError as error:
            raise Refusal(
                f"the heuristic for `{name}` reads {error}, which is a tensor or is dynamic; "
                f"give the plan a `let` named `{name}`"
            ) from None


def descriptor_type(operand: Operand, with_layout: bool) -> str:
    """Gluon's descriptors state their layout, for which we take the widest swizzle that fits."""
    name = type_name(operand.dtype)
    box = f"{name}[{', '.join(map(str, operand.box))}]"
    if not with_layout:
        return f"tensordesc<{box}>"
    layout = NVMMASharedLayout.get_default_for(list(operand.box), tl.str_to_ty(name, None))
    return f"tensordesc<{box},{layout!r}>"


def declare(operand: Operand, parameter: KernelParam, folds_ones: bool) -> tuple[str, bool]:
    """As Triton's JIT does: its type or "constexpr", and whether it is a multiple of 16."""
    name = type_name(operand.dtype)
    aligns = not (parameter.do_not_specialize or parameter.do_not_specialize_on_alignment)
    if operand.kind == "tensor":
        return f"*{name}", aligns and operand.alignment == ALIGNMENT
    if name[0] not in "iu" or name == "i1" or operand.value is None:
        return name, False
    may_fold = folds_ones and not (parameter.do_not_specialize or parameter.annotation_type)
    if operand.value == 1 and may_fold:
        return "constexpr", False
    return name, aligns and operand.value % 16 == 0


def find_needs(metadata: Any, request: Request) -> dict[str, Any]:
    maps = getattr(metadata, "tensordesc_meta", None) or []
    if len(maps) != sum(operand.kind == "map" for operand in request.operands):
        raise Refusal(f"Triton has no TMA on {request.arch}; give the plan an `arch` that has")
    if any(m.get("fp4_padded") for m in maps):
        raise Refusal("a plan's map cannot pad 4-bit elements; load that operand through a pointer")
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
    kernel, configs, heuristics = unwrap(request.name, request.kernel)
    complete_from_config(request, configs)
    apply_heuristics(request, kernel, heuristics)
    try:
        return compile_function(request, kernel, folds_ones=True)
    except CompilationError:
        # A constant lacks a number's methods, such as `to`, so some kernels compile only unfolded.
        if all(operand.value != 1 for operand in request.operands):
            raise
        return compile_function(request, kernel, folds_ones=False)


def compile_function(request: Request, kernel: JITFunction, folds_ones: bool) -> Compiled:
    signature, constants, attributes = {}, {}, {}
    is_constant = [parameter.is_constexpr for parameter in kernel.params]
    arguments = request.arguments(
        kernel.fn, is_constant, lambda d: tl.str_to_ty(type_name(d), None)
    )
    parameters: list[dict[str, Any]] = []
    folded: list[int] = []  # the places among kwb's arguments of those that became constants
    for index, (name, value) in enumerate(arguments):
        if not isinstance(value, Operand):
            signature[name], constants[name] = "constexpr", value
            continue
        if value.kind == "map":
            signature[name], divisible = descriptor_type(value, kernel.is_gluon()), False
        else:
            signature[name], divisible = declare(value, kernel.params[index], folds_ones)
        if divisible:
            attributes[index,] = [["tt.divisibility", 16]]
        if signature[name] == "constexpr":
            constants[name] = 1
            folded.append(len(parameters) + len(folded))
            continue
        parameters.append(value.parameter())
        parameters += numbers("i32", len(value.box)) + numbers("i64", len(value.box))

    options = request.hints("num_warps", "num_stages", "num_ctas")
    options["maxnreg"] = request.options.get("max_registers", request.constants.get("maxnreg"))
    target = AbsentDriver(request.arch).target
    os.environ["TRITON_CACHE_DIR"] = os.getcwd()  # kwb has a cache of its own
    source = GluonASTSource if kernel.is_gluon() else ASTSource
    compiled = triton.compile(source(kernel, signature, constants, attributes), target, options)
    return Compiled(
        compiled.metadata.name,
        compiled.asm["cubin"],
        parameters + [Operand("tensor", "u8").parameter()] * 2,
        compiled.asm["ptx"],
        {form: compiled.asm[form] for form in ("ttir", "ttgir", "llir") if form in compiled.asm},
        {**find_needs(compiled.metadata, request), "folded": folded},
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
