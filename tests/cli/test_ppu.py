"""T-Head's PPU: targets for planning and simulating, and the rules of its tile load."""

import pytest

from inference_table import assert_passes, check_alone

TARGETS = ["ppu0010", "ppu0015"]
TILE = {"tensor": "a", "unit": "aiu", "box": [32, 64]}


def add_tiled(kwb, **changes):
    stage = {"kernel": "tiled", "grid": 1, "block": 32, "args": ["tile"]}
    plan = {"name": "tiled", "op": "gemm", "maps": {"tile": TILE | changes}, "stages": [stage]}
    kwb.add_plan(plan, "__global__ void tiled() {}\n")


def shape(rows, columns):
    return {"shape": [rows, columns]}


@pytest.mark.parametrize("target", TARGETS)
def test_nothing_is_predicted_and_what_is_assumed_is_said(kwb, target):
    described = kwb.result("target", target)
    assert described["bandwidth_gbs"] is None and "peak_tflops" not in described
    planned = kwb.result("plan", "gemm_portable", "--target", target, status=0)
    assert planned["floor_us"] is None and planned.get("predicted_us") is None
    assert ("sms" in planned["assumed"]) == (target == "ppu0015")
    assert "not published" in kwb.run("plan", "gemm_portable", "--target", target).stdout
    assert not kwb.result("plan", "gemm_hopper", "--target", target)["valid"]


def test_a_user_s_peaks_give_a_roofline(kwb):
    mine = {"extends": "ppu0010", "bandwidth_gbs": 1000, "peak_tflops": {"bf16": 100}}
    kwb.write("plans/targets.json", {"format": 1, "targets": {"mine": mine}})
    assert kwb.result("plan", "gemm_portable", "--target", "mine")["ridge"] == 100


@pytest.mark.parametrize("command", ["compile", "export c"])
@pytest.mark.parametrize("target", TARGETS)
def test_binaries_need_the_vendor_s_sdk(kwb, target, command):
    error = kwb.error(*command.split(), "gemm_portable", "--target", target, status=3)
    assert "SAIL SDK" in error["message"] and "--device sim" in error["hint"]


@pytest.mark.slow
@pytest.mark.parametrize("target", TARGETS)
def test_a_plan_for_sm_80_is_checked_in_the_simulator(kwb, target):
    assert_passes(check_alone(kwb, "gemm_portable m=64 n=64 k=64", "--target", target))


@pytest.mark.parametrize(
    ("changes", "why"),
    [
        ({"box": [24, 64]}, "a multiple of 16"),
        ({"box": [32, 8]}, "a row of the box is a multiple of 32 bytes"),
        ({"offset": 8}, "the offset is a multiple of 32 bytes"),
        ({"dtype": "f64"}, "8, 16 or 32 bits"),
        ({"strides": [128, 2]}, "must be contiguous"),
        ({"box": [1024, 256]}, "fit shared memory"),
        ({"offset": 1 << 40}, "inside the tensor"),
    ],
)
def test_each_rule_of_the_tile_load_is_checked(kwb, changes, why):
    add_tiled(kwb, **shape(64, 64), **changes)
    [violation] = kwb.result("plan", "tiled", "--target", "ppu0010", status=1)["violations"]
    assert why in violation["why"]


def test_a_tile_load_is_planned_only_for_a_ppu_and_never_run(kwb):
    add_tiled(kwb, **shape(64, 64), box=[512, 16])  # more rows than TMA takes
    assert kwb.result("plan", "tiled", "--target", "ppu0015")["valid"]
    [violation] = kwb.result("plan", "tiled", "--target", "h100")["violations"]
    assert "only a PPU" in violation["why"]
    checked = kwb.result("check", "tiled", "--target", "ppu0015")
    assert checked["verdict"] == "unsupported" and "SDK" in checked["reason"]


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"swizzle": 128, **shape(64, 64)}, "has no `swizzle`"),
        ({"shape": [2, 64, 64], "box": [1, 32, 64]}, "two dimensions"),
        ({"unit": "dma", **shape(64, 64)}, "dma"),
        ({"when": "nonesuch", "unit": "dma"}, "nonesuch"),  # the first error sticks
    ],
)
def test_what_the_unit_lacks_is_refused(kwb, changes, words):
    add_tiled(kwb, **changes)
    assert words in kwb.error("plan", "tiled", "--target", "ppu0010")["message"]
