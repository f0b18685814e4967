"""The quantiser and its verifier against ml_dtypes, in the simulator."""

import ml_dtypes
import numpy as np
import pytest

from inference_table import FORMATS, assert_passes, definition

E4M3, E2M1, E8M0 = ml_dtypes.float8_e4m3fn, ml_dtypes.float4_e2m1fn, ml_dtypes.float8_e8m0fnu
BLOCKS = {"fp8_1x128": 128, "mxfp8": 32, "mxfp4": 32, "nvfp4": 16}
CASES = [(form, "up") for form in FORMATS] + [("mxfp8", "floor"), ("mxfp4", "floor")]
GLOBAL_SCALE = 4


def element_of(form):
    return E2M1 if form.endswith("4") else E4M3


def awkward_blocks(form):
    """Every code, every tie between two, and both neighbours of each tie, at several scales."""
    element = element_of(form)
    count = 8 if element is E2M1 else 127
    codes = np.arange(count, dtype=np.uint8).view(element).astype(np.float32)
    ties = (codes[1:] + codes[:-1]) / 2
    values = np.concatenate([codes, ties, np.nextafter(ties, 0), np.nextafter(ties, 999)])
    values = np.concatenate([values, -values])
    others = BLOCKS[form] - 1
    body = np.resize(values, (-(-len(values) // others), others))
    # Ties are exact only where the scale is a power of two. The MX formats see to that themselves.
    tops = [codes[-1]]
    if form.startswith("mx"):
        tops += [np.nextafter(codes[-1], 999), codes[-1] * 1.125, codes[-1] * 1.5]
    blocks = np.concatenate([np.insert(body, 5, top, axis=1) for top in tops])
    return np.concatenate([blocks * 2.0**power for power in (-7, 0, 5)] + [0 * blocks[:1]])


def encode(x, form, rounding):
    """The codes and the scales, with ml_dtypes doing every rounding."""
    element = element_of(form)
    largest = float(ml_dtypes.finfo(element).max)
    amax = np.abs(x).max(axis=1, keepdims=True).astype(np.float64)
    if form == "fp8_1x128":
        scales = (np.maximum(amax, 1e-4) / largest).astype(np.float32)
    elif form == "nvfp4":
        scales = (GLOBAL_SCALE * amax / largest).astype(E4M3)
    else:
        amax = np.maximum(amax, 2.0**-200)
        up = np.ceil(np.log2(amax / largest))
        floor = np.floor(np.log2(amax)) - np.floor(np.log2(largest))
        scales = (2 ** np.maximum(up if rounding == "up" else floor, -127)).astype(E8M0)
    divisor = scales.astype(np.float64) / (GLOBAL_SCALE if form == "nvfp4" else 1)
    scaled = np.divide(x, divisor, out=np.zeros(x.shape), where=divisor > 0)
    return np.clip(scaled, -largest, largest).astype(element), scales


def array(kind, name, values):
    items = (float(v).hex() if kind == "double" else str(v) for v in values.flatten())
    return f"__device__ const {kind} {name}[] = {{{', '.join(items)}}};\n"


def stage(kernel, *args):
    return [{"kernel": kernel, "grid": 1, "block": 1, "args": list(args)}]


def fix_inputs(kwb, x):
    """The shipped op, on x instead of random numbers."""
    kwb.write(
        "kernels/quantize/inputs.cu",
        array("double", "X", x) + "__global__ void inputs(float *x, float *global_scale) {\n"
        f"  for (int i = 0; i < {x.size}; i++) x[i] = X[i];\n"
        f"  if (global_scale) *global_scale = {GLOBAL_SCALE};\n}}",
    )
    setup = {"source": "inputs.cu", "stages": stage("inputs", "x", "global_scale")}
    fixed = [{"that": f"tokens == {len(x)}", "why": "the inputs are fixed"}]
    return definition("quantize", "op") | {"setup": setup, "cases": [], "require": fixed}


def params(x, form, rounding):
    shape = f"tokens={len(x)} hidden={x.shape[1]} dtype=f32"
    return [*shape.split(), f"format={form}", f"scale_rounding={rounding}", "--device", "sim"]


@pytest.mark.parametrize("target", ["a100", "h100", "b200"])
@pytest.mark.parametrize(("form", "rounding"), CASES)
def test_the_kernel_gives_the_codes_and_scales_of_ml_dtypes(kwb, form, rounding, target):
    x = awkward_blocks(form)
    codes, scales = encode(x, form, rounding)
    kwb.write(
        "kernels/quantize/answers.cu",
        array("double", "Q", codes) + array("double", "S", scales) + "__global__ void answers("
        f"double *q, double *scales) {{\n  for (int i = 0; i < {codes.size}; i++) q[i] = Q[i];\n"
        f"  for (int i = 0; i < {scales.size}; i++) scales[i] = S[i];\n}}",
    )
    op = fix_inputs(kwb, x) | {"check": "exact"}
    op["reference"] = {"source": "answers.cu", "stages": stage("answers", "q", "scales")}
    del op["verify"]
    if form == "fp8_1x128":  # the floor under an empty block's maximum is itself rounded
        op["tensors"]["scales"]["check"] = {"rtol": 2**-23}
    kwb.write("plans/quantize/op.json", op)
    assert_passes(
        kwb.result("check", "quantize_wide", *params(x, form, rounding), "--target", target)
    )


@pytest.mark.parametrize("spoilt", [False, True])
@pytest.mark.parametrize(("form", "rounding"), CASES)
def test_the_verifier_accepts_ml_dtypes_and_no_neighbouring_code(kwb, form, rounding, spoilt):
    x = awkward_blocks(form)
    codes, scales = (np.array(part).view(np.uint8).flatten() for part in encode(x, form, rounding))
    codes[2] += spoilt
    if element_of(form) is E2M1:
        codes = codes[0::2] | codes[1::2] << 4
    kwb.write("plans/quantize/op.json", fix_inputs(kwb, x))
    kwb.add_plan(
        {"name": "recorded", "op": "quantize", "stages": stage("recorded", "q", "scales")},
        array("unsigned char", "Q", codes)
        + array("unsigned char", "S", scales)
        + "__global__ void recorded(unsigned char *q, unsigned char *scales) {\n"
        f"  for (int i = 0; i < {codes.size}; i++) q[i] = Q[i];\n"
        f"  for (int i = 0; i < {scales.size}; i++) scales[i] = S[i];\n}}",
    )
    result = kwb.result("check", "recorded", *params(x, form, rounding))
    assert result["verdict"] == ("wrong" if spoilt else "pass"), result["reason"]
    assert not spoilt or result["reason"].startswith("1 of")
