"""cuTile: a @ct.kernel, whose ct.Constant parameters are the plan's constants."""

from __future__ import annotations

import io
import math
import os
from typing import Any

# These are read on import. kwb has a cache of its own, and each job a folder.
os.environ.update(CUDA_TILE_CACHE_DIR="off", CUDA_TILE_TEMP_DIR=".")

import cuda.tile as ct  # noqa: E402
from cuda.tile import compilation  # noqa: E402

from .cubin import Cubin  # noqa: E402
from .job import ALIGNMENT, Compiled, Operand, Refusal, Request, look_up, numbers  # noqa: E402

NAMES = {
    "f64": "float64",
    "f32": "float32",
    "f16": "float16",
    "bf16": "bfloat16",
    "e4m3": "float8_e4m3fn",
    "e5m2": "float8_e5m2",
    "e8m0": "float8_e8m0fnu",
    "bool": "bool_",
    **{f"i{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
    **{f"u{bits}": f"uint{bits}" for bits in (8, 16, 32, 64)},
}
convert = look_up({ours: getattr(ct, name) for ours, name in NAMES.items()}, "cuTile")


def constrain(operand: Operand, index: str) -> Any:
    """The compiler picks wide loads and TMA by what it knows to be multiples of 16 bytes."""
    if operand.kind == "number":
        return compilation.ScalarConstraint(convert(operand.dtype))
    unit = ALIGNMENT // operand.element_bytes
    return compilation.ArrayConstraint(
        convert(operand.dtype),
        len(operand.shape),
        index_dtype=convert(index),
        stride_lower_bound_incl=0,
        alias_groups=(),
        may_alias_internally=0 in operand.strides,
        stride_constant=[1 if stride == 1 else None for stride in operand.strides],
        stride_divisible_by=[math.gcd(unit, stride or 1) for stride in operand.strides],
        shape_divisible_by=[math.gcd(ALIGNMENT, size or 1) for size in operand.shape],
        base_addr_divisible_by=operand.alignment,
    )


def index_dtype(annotation: Any) -> str:
    array = getattr(annotation, "array", None)
    return "i64" if array and array.index_dtype == ct.int64 else "i32"


def debug_text(cubin: Cubin, prefix: str) -> str:
    """The line tables carry the Tile IR and the PTX, with a zero byte after each line."""
    texts = [cubin.section(name).data for name in cubin.names if name.startswith(prefix)]
    return b"".join(texts).replace(b"\0", b"\n").decode(errors="replace")


def compile_kernel(request: Request) -> Compiled:
    if not isinstance(request.kernel, ct.kernel):
        raise Refusal(f"`{request.name}` must have @ct.kernel")
    function = request.kernel._annotated_function
    annotations = function.parameter_annotations
    is_constant = [getattr(annotation, "constant", False) for annotation in annotations]
    arguments = request.arguments(function.pyfunc, is_constant, convert)
    constraints, parameters = [], []
    for annotation, (_, value) in zip(annotations, arguments, strict=True):
        if not isinstance(value, Operand):
            constraints.append(compilation.ConstantConstraint(value))
            continue
        constraints.append(constrain(value, index_dtype(annotation)))
        parameters += [value.parameter(), *numbers(index_dtype(annotation), 2 * len(value.shape))]

    convention = compilation.CallingConvention.cutile_python_v3()
    binary = io.BytesIO()
    compilation.export_kernel(
        request.kernel.replace_hints(**request.hints("num_ctas", "occupancy", "num_worker_warps")),
        [compilation.KernelSignature(constraints, convention, request.name)],
        binary,
        gpu_code=request.arch.rstrip("af"),
        output_format="cubin",
    )
    # The driver chooses the block and makes the tensor maps, so this PTX is only for reading.
    cubin = Cubin(binary.getvalue(), request.name)
    forms = {"tileir": ".nv.tileir.debug_txt", "ptx": ".nv_debug_ptx_txt"}
    texts = {form: debug_text(cubin, prefix) for form, prefix in forms.items()}
    return Compiled(
        request.name, binary.getvalue(), parameters, intermediates=texts, driver_sets_block=True
    )


def explain(error: BaseException, source: str) -> tuple[int | None, str] | None:
    return (error.loc.line, error.message) if isinstance(error, ct.TileError) else None
