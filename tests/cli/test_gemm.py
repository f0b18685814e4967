"""The matrix ops without a GPU: which plan answers, and a sample of paths on the simulator."""

import pytest

from gemm_table import ALL, SAMPLE, assert_passes


@pytest.mark.sweep
@pytest.mark.parametrize(("plan", "params", "tiling"), SAMPLE)
def test_variant_passes(kwb, plan, params, tiling):
    assert_passes(kwb, "sim", plan, params, tiling)


def test_every_listed_variant_is_valid(kwb):
    for plan, params, tiling in ALL:
        result = kwb.result("plan", plan, *params.split(), f"--tiling={tiling}", "--target=h100")
        assert result["valid"], (plan, params, result["violations"])


@pytest.mark.parametrize(
    ("problem", "plans"),
    [
        ("m=4096 n=4096 k=3072 --target=h100", ["gemm_hopper"]),
        ("m=258 n=12288 k=4096 --target=h100", ["gemm_flipped"]),
        ("m=2048 n=50257 k=768 --target=h100", ["gemm_hopper"]),
        ("m=3000 n=3000 k=3000 --target=a100", ["gemm_portable"]),
        ("m=3000 n=3000 k=3001 --target=h100", ["gemm_copied"]),
        ("m=3000 n=3000 k=3001 --target=a100", ["gemm_simple"]),
        ("m=4 n=4097 k=4099 --target=h100", ["gemm_skinny"]),
        ("m=16 n=1153 k=4304 --target=h100", ["gemm_decode"]),
        ("m=4 n=5120 k=8192 --target=h100", ["gemm_skinny", "gemm_decode"]),
        ("m=4 n=5120 k=8192 --target=a100", ["gemm_skinny"]),
        ("m=24 n=5120 k=8192 --target=h100", ["gemm_decode"]),
    ],
)
def test_an_untuned_op_gets_a_fitting_plan(kwb, problem, plans):
    assert kwb.result("plan", "gemm", *problem.split())["plan"] in plans


@pytest.mark.parametrize("plan", ["gemm_decode", "gemm_hopper", "gemm_flipped"])
def test_a_product_starts_early_only_when_chained(kwb, plan):
    for chained in (False, True):
        words = ("m=64", f"chained={str(chained).lower()}", "--target=h100")
        (launch,) = kwb.result("plan", plan, *words)["launches"]
        assert launch["pdl"] == chained


def test_bands_are_evened_out(kwb):
    """A last band of one row would share no tile of b among its blocks."""
    for rows, band in [(9, 9), (13, 7), (32, 8)]:
        words = (f"m={64 * rows}", "--tiling=block_m=64,group=8", "--target=h100")
        assert kwb.result("plan", "gemm_hopper", *words)["let"]["band"] == band


@pytest.mark.sweep
@pytest.mark.parametrize(("n", "parts", "turns"), [(96, 2, 2), (224, 3, 2)])
def test_spare_blocks_take_the_ends_of_several_tiles(kwb, n, parts, turns):
    """A card of few SMs keeps the product small. The second has whole tiles as well."""
    card = {"extends": "h100", "device_names": [], "sms": 5}
    kwb.write("plans/targets.json", {"format": 1, "targets": {"small": card}})
    tiling = "--tiling=block_m=64,block_n=32,split=3"
    words = ("gemm_hopper", "m=9", f"n={n}", "k=3072", tiling, "--target=small")
    lets = kwb.result("plan", *words)["let"]
    assert (lets["parts"], lets["turns"]) == (parts, turns)
    result = kwb.result("check", *words, "--device", "sim")
    assert result["verdict"] == "pass" and not result.get("cases_skipped")


def test_the_baseline_cannot_be_checked_without_a_gpu(kwb):
    error = kwb.error("check", "gemm", "--baseline", "--device", "sim", status=3)
    assert "needs a GPU" in error["message"]
