"""The inference plans on other architectures, rank counts and lengths, without a GPU."""

import pytest

from harness import ROOT
from inference_table import LAYER, LONG_ROWS, RANKED, assert_passes, check, repeat_exchange, spoil

SIM = ("--device", "sim")
PORTABLE = [path.stem for path in sorted(ROOT.glob("plans/*/*_wide.json"))] + [
    "softmax_rows",
    *(line.split()[0] for line in RANKED),
]


@pytest.mark.parametrize("target", ["a100", "b200", "rtx5090"])
def test_every_plan_compiles_cleanly(kwb, target):
    for plan in PORTABLE + ["all_reduce_multimem"] * (target != "a100"):
        result = kwb.result("compile", plan, "--target", target)
        assert (result["verdict"], result["diagnostics"]) == ("pass", []), plan
        assert not any(kernel["spill_bytes"] for kernel in result["kernels"]), plan


@pytest.mark.parametrize("ranks", [2, 4, 8])
@pytest.mark.parametrize("line", [*RANKED, "all_reduce_multimem tokens=9 hidden=72 dtype=f16"])
def test_ranks_pass_rounds_in_a_row(kwb, line, ranks):
    if ranks < 8 or "all_to_all" not in line:
        repeat_exchange(kwb, line.split()[0], 2)
    assert_passes(check(kwb, line, f"ranks={ranks}", *SIM))


@pytest.mark.parametrize("line", LONG_ROWS)
def test_the_longest_rows_are_read_once(kwb, line):
    assert_passes(check(kwb, line, *SIM))


def test_the_layer_s_bound_sees_an_activation_that_is_slightly_off(kwb):
    assert_passes(check(kwb, LAYER, *SIM))
    spoil(
        kwb, "gated_activation/gate.cuh", "return x * sigmoid(x);", "return x * sigmoid(1.7f * x);"
    )
    assert check(kwb, LAYER, *SIM)["verdict"] == "wrong"
