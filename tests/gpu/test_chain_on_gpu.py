"""Chains on a GPU: dependent launches overlap across plans, and every lap is judged."""

import pytest

PRODUCT = {"op": "gemm", "plan": "gemm_decode", "params": {"m": 8, "n": 4096, "k": 4096}}
NORM = {"op": "rmsnorm", "plan": "rmsnorm_wide", "params": {"tokens": 8, "add_residual": True}}


def bench_chain(kwb, rows, *words):
    if kwb.result("target")["arch"] != "sm_90a":
        pytest.skip("needs a Hopper GPU")
    kwb.write("plans/suites/layer.json", {"format": 1, "rows": rows})
    return kwb.result("bench", "layer", "--chain", "--top", 1, *words, status=0)


def test_only_a_dependent_launch_starts_before_the_link_ahead_of_it_ends(kwb):
    result = bench_chain(kwb, [NORM, PRODUCT, NORM])
    if result["chain"]["timer"] != "cupti":
        pytest.skip("needs CUPTI")
    first, product, _ = result["rows"]
    assert first["overlap_us"] > 0 >= product["overlap_us"]
    shares_us = sum(row["share_us"] for row in result["rows"])
    assert shares_us == pytest.approx(result["chain"]["time_us"], rel=0.05)


def test_a_tuned_chain_s_tilings_are_chosen(kwb):
    chained = {**PRODUCT, "params": {**PRODUCT["params"], "chained": True}}
    row = bench_chain(kwb, [chained, NORM], "--tune", "--budget", 1)["rows"][0]
    chosen = kwb.result("plan", "gemm", "m=8", "n=4096", "k=4096", "chained=true")
    assert (chosen["tiling"], chosen["chosen_by"]) == (row["tiling"], "chain")
