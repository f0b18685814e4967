"""Traces with real clocks."""

import pytest

import bottleneck_table
import marked


def test_regions_take_the_cycles_that_they_spin_for(kwb):
    result = kwb.result("trace", marked.install(kwb, rounds=20, cycles=20_000), "n=4096", status=0)
    stage, roles = result["traced"][0], marked.roles(result)
    spin = roles["worker"]["regions"]["spin"]
    assert spin["count"] == 20
    assert spin["typical_us"] * stage["clock_mhz"] == pytest.approx(20_000, rel=0.02)
    assert roles[marked.IDLER]["wait_share"] > 0.95 > 0.05 > roles["worker"]["wait_share"]
    assert stage["time_us"] == pytest.approx(result["traced_us"], rel=0.05)
    assert result["overhead_low"] <= result["overhead"] <= result["overhead_high"]
    assert stage["sms"] == 3


def test_stages_lie_on_one_time_axis(kwb):
    bottleneck_table.install(kwb)
    result = kwb.result("trace", "mirror_steps", "n=2048", status=0)
    first, second, third = result["traced"]
    assert first["start_us"] == 0 and first["time_us"] <= second["start_us"] < third["start_us"]
    assert third["start_us"] + third["time_us"] == pytest.approx(result["traced_us"], rel=0.2)
