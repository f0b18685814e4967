"""Validation, the roofline and the space of tilings."""

import itertools
import random
import time

import pytest

import saxpy


def test_roofline_follows_from_the_op_and_the_target(kwb):
    result = kwb.result("plan", "gemm_simple", "m=4096", "n=4096", "k=4096", "--target", "h100")
    assert (result["flops"], result["bytes"]) == (2 * 4096**3, 3 * 2 * 4096**2)
    assert result["intensity"] == pytest.approx(4096 / 3, rel=1e-4)
    assert result["bound"] == "compute" and result["measured"] is False
    assert result["floor_us"] == pytest.approx(2 * 4096**3 / 989.4e6, rel=1e-4)
    decode = kwb.result("plan", "gemm_simple", "m=1", "n=4096", "k=4096", "--target", "h100")
    assert decode["bound"] == "memory"
    assert decode["floor_us"] == pytest.approx(2 * (4096**2 + 2 * 4096) / 3350e3, rel=1e-4)


@pytest.mark.parametrize(("target", "ridge"), [("h100", 295), ("h200", 206), ("a100", 153)])
def test_each_card_has_its_own_ridge(kwb, target, ridge):
    assert round(kwb.result("plan", "gemm_simple", "--target", target)["ridge"]) == ridge


def test_every_target_names_its_sources(kwb):
    targets = kwb.result("list", "targets")["targets"]
    assert len(targets) >= 7
    for target in targets:
        assert kwb.result("show", target["name"], "--kind", "target")["definition"]["sources"]


def test_a_card_without_stated_peaks_gets_no_floor(kwb):
    card = kwb.result("show", "h100", "--kind", "target")["definition"]
    for rate in ("peak_tflops", "bandwidth_gbs", "device_names"):
        del card[rate]
    kwb.write("plans/targets.json", {"format": 1, "targets": {"mystery": card}})
    result = kwb.result("plan", "rmsnorm_rows", "--target", "mystery")
    assert result["valid"] and result["floor_us"] is None and result["bound"] is None


def test_a_violation_gives_its_rule_values_reason_and_the_nearest_tiling(kwb):
    words = ["plan", "rmsnorm_rows", "hidden=256", "--tiling", "warps=32,blocks_per_sm=2"]
    result = kwb.result(*words, status=1)
    (violation,) = result["violations"]
    assert violation["rule"] == "threads <= max(hidden, 128)"
    assert violation["values"] == {"threads": 1024, "hidden": 256}
    assert "idle" in violation["why"] and "rmsnorm_rows.json:" in violation["place"]
    assert result["nearest_tiling"] == {"warps": 8, "blocks_per_sm": 2}
    assert result["space"] == {"total": 18, "valid": 12}


@pytest.mark.parametrize(
    ("changes", "why"),
    [
        ({"block": 2048}, "more threads"),
        ({"smem": 300000}, "more shared memory"),
        ({"grid": [1, 70000]}, "cannot be larger"),
        ({"grid": 0}, "cannot be empty"),
        ({"grid": 3, "cluster": 2}, "whole clusters"),
        ({"grid": 64, "cluster": 64}, "more blocks"),
        ({"grid": 100000, "cooperative": True}, "resident"),
    ],
)
def test_device_limits_hold_unasked(kwb, changes, why):
    plan = saxpy.install(kwb, stages=[saxpy.stage(**changes)])
    result = kwb.result("plan", plan, "--target", "h100", status=1)
    assert why in result["violations"][0]["why"]


@pytest.mark.parametrize(
    ("changes", "why"),
    [
        ({"box": [257]}, "box cannot be larger"),
        ({"box": [3]}, "multiple of 16 bytes"),
        ({"box": [64], "swizzle": 128}, "wider than the swizzle"),
        ({"box": [4, 4], "shape": [8, 6]}, "outer stride"),
        ({"box": [4], "shape": ["n + 4"]}, "inside the tensor"),
    ],
)
def test_tensor_map_rules_hold_unasked(kwb, changes, why):
    plan = saxpy.install(kwb, maps={"tile": {"tensor": "x", **changes}})
    result = kwb.result("plan", plan, "--target", "h100", status=1)
    assert why in " ".join(violation["why"] for violation in result["violations"])


def test_a_plan_needs_its_architecture(kwb):
    result = kwb.result("plan", "gemm_hopper", "--target", "a100", status=1)
    assert "sm_90a" in result["violations"][0]["why"]


def test_a_feature_needs_support(kwb):
    plan = saxpy.install(kwb)
    op = saxpy.op()
    op["params"]["relu"] = {"type": "bool", "default": False, "feature": True}
    kwb.write(saxpy.OP_PATH, op)
    assert kwb.result("plan", plan)["valid"]
    assert "supports" in kwb.result("plan", plan, "relu=true", status=1)["violations"][0]["why"]
    kwb.write(saxpy.PLAN_PATH, saxpy.plan(supports=["relu"]))
    assert kwb.result("plan", plan, "relu=true")["valid"]


def test_stages_fork_join_and_nest(kwb):
    plan = saxpy.install(kwb)
    inner = {"plan": plan, "params": {"n": "n", "alpha": "alpha / 4"}}
    stages = [
        {"id": "first", **inner},
        {"concurrent": [{"id": "left", **inner}, {"id": "right", **inner, "when": "n > 9"}]},
        {"id": "last", **inner, "tiling": {"warps": 2}},
    ]
    kwb.write(
        "plans/saxpy/outer.json", {"format": 1, "name": "outer", "op": "saxpy", "stages": stages}
    )
    result = kwb.result("plan", "outer", "--tiling", "left.warps=16")
    assert [launch["after"] for launch in result["launches"]] == [[], [0], [0], [1, 2]]
    assert [launch["block"][0] for launch in result["launches"]] == [256, 512, 256, 64]
    assert result["space"]["total"] == 4**3
    assert len(kwb.result("plan", "outer", "n=9")["launches"]) == 3

    before = kwb.result("show", "outer")["hash"]
    kwb.write(saxpy.SOURCE_PATH, saxpy.FILES[saxpy.SOURCE_PATH].replace("+= alpha", "-= alpha"))
    assert kwb.result("show", "outer")["hash"] != before


@pytest.mark.parametrize("seed", range(8))
def test_the_valid_count_is_that_of_brute_force(kwb, seed):
    draw = random.Random(seed)
    fields = {name: draw.sample(range(1, 40), draw.randint(1, 6)) for name in "abcd"}
    forms = ["{} * {} <= 400", "({} + {}) % 3 != 0", "{} >= {} / 2 - 0.25", "min({}, {}) < 25"]
    rules = [form.format(*draw.sample("abcd", 2)) for form in draw.sample(forms, 3)]
    rules = [rule.replace("/ 2", "/ 2.0") for rule in rules]
    plan = saxpy.install(
        kwb,
        tiling={name: {"values": values} for name, values in fields.items()},
        let={"threads": 32},
        require=[{"that": rule, "why": "a test"} for rule in rules],
    )
    tilings = [dict(zip(fields, row, strict=True)) for row in itertools.product(*fields.values())]
    valid = [tiling for tiling in tilings if all(eval(rule, {}, tiling) for rule in rules)]
    assert kwb.result("plan", plan)["space"] == {"total": len(tilings), "valid": len(valid)}


@pytest.mark.slow
def test_a_million_tilings_take_under_two_seconds_and_100_mb(kwb):
    plan = saxpy.install(
        kwb,
        tiling={name: {"values": list(range(1, 11))} for name in "abcdef"},
        let={"threads": "32 * a", "smem": "(a * b + c * d) * e * f * 16"},
        require=[{"that": "smem <= target.smem_per_block / 2", "why": "two blocks share an SM"}],
    )
    result, seconds = kwb.result_within(100, "plan", plan)
    assert result["space"]["total"] == 10**6 and 0 < result["space"]["valid"] < 10**6
    assert seconds < 2


def test_an_endless_space_is_refused_at_once(kwb):
    tiling = {f"f{i}": {"values": list(range(100))} for i in range(20)}
    plan = saxpy.install(kwb, tiling=tiling, let={"threads": 32})
    start = time.monotonic()
    assert kwb.result("plan", plan)["space"]["valid"] is None
    assert "tilings" in kwb.error("tune", plan, "--device", "sim")["message"]
    assert time.monotonic() - start < 20


def test_looking_creates_nothing(kwb):
    for words in (["list"], ["plan", "rmsnorm"], ["show", "gemm"], ["target"], ["history"]):
        assert kwb.run(*words).returncode == 0
    assert not list(kwb.workspace.iterdir())


def test_a_pipe_gets_no_colour(kwb):
    output = kwb.run("plan", "rmsnorm_rows").stdout
    assert "Valid" in output and "\x1b" not in output
