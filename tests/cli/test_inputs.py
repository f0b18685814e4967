"""The inputs and the dynamic values of a check find defects, and leave right kernels alone."""

import pytest

SEEDS = (1, 2, 3)
SIZE = {"type": "int", "min": 1}


def add_op(kwb, tensors, reference, args, grid="n", **keys):
    """The op `it`, whose reference has a thread for each of `grid` blocks."""
    stage = {"kernel": "reference", "grid": grid, "block": 1, "args": args}
    op = {"format": 1, "name": "it", "params": {"n": {**SIZE, "default": 64}}, "flops": "n"}
    kwb.write(
        "plans/it/op.json", {**op, "tensors": tensors, "reference": {"stages": [stage]}, **keys}
    )
    kwb.write("kernels/it/reference.cu", reference)


def check(kwb, source, args, *words, grid="n", dynamic=("n",)):
    stage = {"kernel": "answer", "grid": grid, "block": 1, "args": args}
    kwb.add_plan({"name": "answer", "op": "it", "dynamic": dynamic, "stages": [stage]}, source)
    return kwb.result("check", "answer", "--device", "sim", *words)


def vectors(x, y, **x_keys):
    return {
        "x": {"role": "in", "dtype": x, "shape": ["n"], **x_keys},
        "y": {"role": "out", "dtype": y, "shape": ["n"]},
    }


def elementwise(kernel, x, y, formula, more=""):
    return f"""__global__ void {kernel}(const {x} *from, {y} *y{more}) {{
      const auto x = from[blockIdx.x];
      y[blockIdx.x] = {formula};
    }}"""


@pytest.mark.parametrize(
    ("dtype", "c_type", "right", "wrong"),
    [
        ("u32", "unsigned", "x >> 1", "(x & 0xFFFFFF) >> 1"),
        ("i64", "long long", "x / 3", "int(x) / 3"),
        ("u8", "unsigned char", "x / 2", "(x + 1 & 255) / 2 - x % 2"),
        ("i32", "int", "x * 3LL", "int(float(x) * 3)"),
    ],
)
def test_integers_fill_their_words(kwb, dtype, c_type, right, wrong):
    reference = elementwise("reference", c_type, "double", right)
    add_op(kwb, vectors(dtype, dtype), reference, ["x", "y"])
    passed = check(kwb, elementwise("answer", c_type, c_type, right), ["x", "y"])
    assert passed["verdict"] == "pass" and not passed["skipped"]
    failed = check(kwb, elementwise("answer", c_type, c_type, wrong), ["x", "y"])
    assert failed["evidence"]["distribution"] == "whole_range"


@pytest.mark.parametrize("end", [-1, 1000000])
def test_both_ends_of_a_range_are_drawn(kwb, end):
    reference = elementwise("reference", "int", "double", "x + 2")
    add_op(kwb, vectors("i32", "i32", range=[-1, 1000000]), reference, ["x", "y"])
    source = elementwise("answer", "int", "int", f"x == {end} ? 0 : x + 2")
    assert check(kwb, source, ["x", "y"])["verdict"] == "wrong"


def test_an_op_that_counts_on_small_integers_still_works_and_is_told(kwb):
    table = {"role": "in", "dtype": "i32", "shape": [201]}
    lookup = ("table[x]", ", const int *table")
    args = ["x", "y", "table"]
    reference = elementwise("reference", "unsigned", "double", *lookup)
    add_op(kwb, {**vectors("u32", "i32"), "table": table}, reference, args)
    result = check(kwb, elementwise("answer", "unsigned", "int", *lookup), args)
    [skipped] = result["skipped"]
    assert result["verdict"] == "pass" and "`range`" in skipped["why"]


ROWS = {
    "x": {"role": "in", "dtype": "f32", "shape": ["n", 100]},
    "y": {"role": "out", "dtype": "f32", "shape": ["n"], "check": {"rtol": 1e-5, "atol": 1e-5}},
}


def log_sum_exp(kernel, number, top):
    return f"""__global__ void {kernel}(const float *x, {number} *y) {{
      x += blockIdx.x * 100;
      {number} top = {top}, sum = 0;
      for (int i = 0; i < 100; i++) top = x[i] > top ? x[i] : top;
      for (int i = 0; i < 100; i++) sum += exp(x[i] - top);
      y[blockIdx.x] = top + log(sum + 1e-30f);
    }}"""


@pytest.mark.parametrize(
    ("top", "verdict"), [("x[0]", "pass"), ("0", "wrong"), ("-1e4f", "wrong"), ("-5e4f", "wrong")]
)
def test_rows_lie_far_below_zero(kwb, top, verdict):
    add_op(kwb, ROWS, log_sum_exp("reference", "double", "x[0]"), ["x", "y"])
    for seed in SEEDS:
        result = check(kwb, log_sum_exp("answer", "float", top), ["x", "y"], "--seed", seed)
        assert result["verdict"] == verdict


def test_a_reference_that_overflows_far_from_zero_rejects_no_right_kernel(kwb):
    naive = log_sum_exp("reference", "double", "0").replace("top = x[i] >", "0 && x[i] >")
    add_op(kwb, ROWS, naive.replace(" + 1e-30f", ""), ["x", "y"])
    result = check(kwb, log_sum_exp("answer", "float", "x[0]"), ["x", "y"])
    assert result["verdict"] == "pass"


def normalize(kernel, number, variance):
    return f"""#include <cuda_bf16.h>
    __global__ void {kernel}(const __nv_bfloat16 *all, {number} *y) {{
      const auto x = [&](int i) {{ return {number}(float(all[blockIdx.x * 100 + i])); }};
      {number} mean = 0, squares = 0, centred = 0;
      for (int i = 0; i < 100; i++) mean += x(i), squares += x(i) * x(i);
      mean /= 100;
      for (int i = 0; i < 100; i++) centred += (x(i) - mean) * (x(i) - mean);
      y[blockIdx.x] = (x(0) - mean) / sqrt({variance} + 1e-5f);
    }}"""


@pytest.mark.parametrize(
    ("variance", "verdict"), [("centred / 100", "pass"), ("squares / 100 - mean * mean", "wrong")]
)
def test_a_variance_that_cancels_shows_in_sixteen_bits(kwb, variance, verdict):
    tensors = {"x": {**ROWS["x"], "dtype": "bf16"}, "y": {**ROWS["y"], "check": {"atol": 1e-3}}}
    add_op(kwb, tensors, normalize("reference", "double", "centred / 100"), ["x", "y"])
    for seed in SEEDS:
        result = check(kwb, normalize("answer", "float", variance), ["x", "y"], "--seed", seed)
        assert result["verdict"] == verdict


@pytest.mark.parametrize(
    ("formula", "verdict"),
    [
        ("flip ? -x * gain : x * gain + step", "pass"),
        ("flip ? -x * 2 : x * 2 + step", "wrong"),
        ("flip ? -x * int(gain) : x * int(gain) + step", "wrong"),
        ("x * gain + step", "wrong"),
        ("flip ? -x * gain : x * gain + n", "wrong"),
        ("flip ? -x * gain : x * gain + min(step, 4 * n)", "wrong"),
    ],
)
def test_dynamic_params_vary_apart(kwb, formula, verdict):
    params = {
        "n": {**SIZE, "default": 8},
        "step": {**SIZE, "default": 8},
        "gain": {"type": "float", "default": 2},
        "flip": {"type": "bool", "default": False, "feature": True},
    }
    more, args = ", int n, int step, float gain, bool flip", ["x", "y", *params]
    right = "flip ? -x * gain : x * gain + step"
    reference = elementwise("reference", "float", "double", right, more)
    add_op(kwb, vectors("f32", "f32"), reference, args, params=params, check="exact")
    stage = {"kernel": "answer", "grid": "n", "block": 1, "args": args}
    plan = {"name": "answer", "op": "it", "dynamic": [*params], "supports": ["flip"]}
    kwb.add_plan(
        {**plan, "stages": [stage]}, elementwise("answer", "float", "float", formula, more)
    )
    result = kwb.result("check", "answer", "--device", "sim")
    assert result["verdict"] == verdict
    covers = {"n": [1, 130], "step": [1, 139], "gain": [0.5, 8], "flip": [0, 1]}
    assert result.get("covers") == (covers if verdict == "pass" else None)


def test_an_op_need_not_answer_at_sizes_that_nobody_asked_for(kwb):
    params = {"n": {**SIZE, "default": 8}, "pool": {**SIZE, "default": 8}}
    tensors = vectors("i32", "i32", shape=["pool"], range=[0, 99])
    reference = elementwise("reference", "int", "double", "x + 1")
    add_op(kwb, tensors, reference, ["x", "y"], params=params)
    source = elementwise("answer", "int", "int", "x + 1")
    result = check(kwb, source, ["x", "y"], dynamic=["n", "pool"])
    assert result["verdict"] == "pass" and "reference failed" in result["skipped"][0]["why"]


ONLINE_SOFTMAX = """#include <cuda_bf16.h>
__global__ void answer(const cfg::dtype *x, cfg::dtype *y) {
  x += blockIdx.x * cfg::columns, y += blockIdx.x * cfg::columns;
  const float lowest = __int_as_float(0xFF800000);
  float top = lowest, sum = 0;
  for (int i = 0; i < cfg::columns; i++) {
    if (float(x[i]) == lowest) SKIP;
    const float next = fmaxf(top, x[i]);
    sum = sum * expf(top - next) + expf(float(x[i]) - next), top = next;
  }
  for (int i = 0; i < cfg::columns; i++) y[i] = expf(float(x[i]) - top) / sum;
}"""


@pytest.mark.parametrize(
    ("skip", "verdict"),
    [("continue", "pass"), ("{}", "wrong"), ("if (sum) break; else continue", "wrong")],
)
def test_softmax_is_masked_at_the_front_and_in_between(kwb, skip, verdict):
    stage = {"kernel": "answer", "grid": "rows", "block": 1, "args": ["x", "y"]}
    plan = {"name": "answer", "op": "softmax", "stages": [stage]}
    kwb.add_plan(plan, ONLINE_SOFTMAX.replace("SKIP", skip))
    result = kwb.result("check", "answer", "rows=7", "columns=24", "--device", "sim")
    assert result["verdict"] == verdict


@pytest.mark.parametrize(
    ("wrong", "is_last_tile"),
    [("i >= 96", True), ("i == 99", False), ("i >= 53", False), ("i == 96 || i == 99", False)],
)
def test_the_last_tile_is_blamed_only_when_it_is_that(kwb, wrong, is_last_tile):
    reference = elementwise("reference", "int", "double", "x + 1")
    add_op(kwb, vectors("i32", "i32"), reference, ["x", "y"])
    formula = wrong.replace("i ", "blockIdx.x ") + " ? x : x + 1"
    result = check(kwb, elementwise("answer", "int", "int", formula), ["x", "y"], "n=100")
    assert ("last tile" in result["reason"]) == is_last_tile
    assert (result["evidence"]["pattern"] == "last_tile") == is_last_tile


FORMULAS = [
    ("x / (1 + exp(-x))", "__fdividef(x, 1 + __expf(-x))"),
    ("log(1 + fabs(x)) * rsqrt(1 + x * x)", "__logf(1 + fabsf(x)) / sqrtf(1 + x * x)"),
    (
        "tanh(x) + erf(x) * sqrt(fmax(x, 1) - fmin(x, 0))",
        "tanhf(x) + erff(x) * sqrtf(fmaxf(x, 1) - fminf(x, 0))",
    ),
]


@pytest.mark.parametrize(("mathematics", "in_f32"), FORMULAS)
def test_a_bounded_number_admits_f32_and_no_less(kwb, mathematics, in_f32):
    reference = f"""#include <kwb/bounded.cuh>
    __global__ void reference(const float *from, double *y, double *bound) {{
      const kwb::reference::Bounded x = from[blockIdx.x];
      ({mathematics}).write(y[blockIdx.x], bound[blockIdx.x]);
    }}"""
    add_op(kwb, vectors("f32", "f32"), reference, ["x", "y", "y.bound"])
    for formula, verdict in [(in_f32, "pass"), (f"({in_f32}) * (1 + 0x1p-18f)", "wrong")]:
        result = check(kwb, elementwise("answer", "float", "float", formula), ["x", "y"], "n=999")
        assert result["verdict"] == verdict, result


@pytest.mark.parametrize("limits", [[-1, 1], [0.5, 3.5], [-7.5, -2.5]])
def test_sums_of_integers_stay_exact_inside_a_narrow_range(kwb, limits):
    tensors = vectors("f32", "f32", range=limits)
    reference = elementwise("reference", "float", "double", "x + 1000.0")
    keys = {"exact_on_integers": True, "check": {"rtol": 1e-3, "atol": 0}}
    add_op(kwb, tensors, reference, ["x", "y"], **keys)
    rounds_twice = elementwise("answer", "float", "float", "(x + 4000) - 3000")
    assert check(kwb, rounds_twice, ["x", "y"])["verdict"] == "pass"
