"""Profiles with real times, and with Nsight Compute's counters where they can be read."""

import pytest

import bottleneck_table


@pytest.mark.parametrize("flaw", [*bottleneck_table.FLAWS, ("arithmetic", "compute")], ids=str)
def test_counters_name_the_flaw(kwb, flaw):
    result = bottleneck_table.profile(kwb, flaw[0])
    if result["basis"] != "counters":
        pytest.skip(result["no_counters"])
    assert result["bottleneck"] == flaw[1] and result["roofline_share"] < 0.6
    assert 0.5 < result["dram_traffic"] < 1.5 and 0.45 < result["l2_traffic"] < 0.6
    if len(flaw) > 2:
        assert result["suggestions"][0]["id"] == flaw[2]
    hottest, *others = result["stages"][0]["counters"]["lines"]
    assert hottest["file"].startswith("kernels/mirror/") and 0.1 < hottest["share"] <= 1
    if flaw[0] == "arithmetic":
        # The loop fills the multiplier, so new warps also wait long at their first product.
        assert "state * state" in hottest["text"] + others[0]["text"]
        assert hottest["instruction"] == "IMAD" and hottest["stalls"]["math"] > 0.1


def test_stages_overlap_only_with_dependent_launch(kwb):
    bottleneck_table.install(kwb)
    if kwb.result("target")["compute_capability"] < 90:
        pytest.skip("needs sm_90")
    command = ("profile", "mirror_steps", "n=1024", "--counters=false", "--tiling")
    apart, early = (kwb.result(*command, f"joint={joint}") for joint in ("launch", "pdl"))
    assert apart["overlap_share"] < 0.05 and early["overlap_share"] > 0.15
    assert apart["basis"] == "timing" and apart["bottleneck"] == "latency"
    assert [stage["counters"] for stage in apart["stages"]] == [None] * 3
    assert "dependent-launch" in [entry["id"] for entry in apart["suggestions"]]
    assert "dependent-launch" not in [entry["id"] for entry in early["suggestions"]]
