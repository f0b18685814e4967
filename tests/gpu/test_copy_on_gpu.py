"""The op `copy` at full size: its speed beside a plain copy, and offsets past 32 bits."""

import json

import pytest

from harness import ROOT

ROWS = json.loads((ROOT / "plans/suites/copy.json").read_text())["rows"]


def test_a_transpose_and_a_permute_keep_up_with_a_plain_copy(kwb):
    kwb.result("target", "--measure")
    for row in ROWS[:2]:
        params = [f"{name}={value}" for name, value in row["params"].items()]
        result = kwb.result("evaluate", "copy_tiled", *params, status=0)
        print(f"{row['summary']}: {result['time_us']} us, {result['copy_share']} of a copy")
        assert result["copy_share"] >= 0.9


@pytest.mark.parametrize("plan", ["copy_direct", "copy_tiled"])
def test_offsets_past_two_to_the_32(kwb, plan):
    params = ["src=(72,300):(61000000,1)", "dst=(72,300):(1,80)", "dtype=u8"]
    kwb.result("check", plan, *params, status=0)
