"""Profiles with no GPU: what the launch, the code and the simulator's counts tell."""

import re

import pytest

import bottleneck_table
import saxpy
from harness import ROOT

SIM = ("--device", "sim")


@pytest.mark.parametrize(("flaw", "bottleneck", "entry", "figure"), bottleneck_table.FLAWS)
def test_a_flaw_is_named_without_counters(kwb, flaw, bottleneck, entry, figure):
    result = bottleneck_table.profile(kwb, flaw, *SIM)
    assert (result["bottleneck"], result["basis"]) == (bottleneck, "predicted")
    assert result["time_us"] is result["roofline_share"] is result["stages"][0]["counters"] is None
    assert len(result["suggestions"]) == 3 and result["no_counters"]
    assert result["suggestions"][0]["id"] == entry
    assert next(iter(result["suggestions"][0]["because"])) == figure


def test_the_figures_of_a_launch_and_the_entries_that_they_trigger(kwb):
    kwb.result("kb", "add", "Mine", "x", "--trigger", "waves > 15 && !pdl", "--weight", "2")
    kwb.result("kb", "add", "Unknown", "x", "--trigger", "!(dram_share > 0)", "--weight", "3")
    result = bottleneck_table.profile(kwb, "none", *SIM)
    stage = result["stages"][0]
    assert (stage["blocks"], stage["threads"], stage["blocks_per_sm"]) == (16384, 256, 8)
    assert stage["waves"] == pytest.approx(16384 / (8 * 132), rel=1e-4)
    assert stage["wave_efficiency"] == pytest.approx(stage["waves"] / 16, rel=1e-4)
    assert (stage["load_bytes"], stage["instructions"]["barrier"]) == (4, 2)
    assert result["bottleneck"] == "memory"
    mine, second, _ = result["suggestions"]
    assert (mine["id"], mine["because"]) == ("mine", {"waves": stage["waves"]})
    assert second["id"] == "vector-width"

    plan = kwb.result("show", "mirror_flawed")["definition"]
    kwb.write("plans/mirror/mirror_flawed.json", {**plan, "techniques": ["mine"]})
    assert kwb.result("profile", "mirror_flawed", *SIM)["suggestions"][0] == second


def test_a_figure_that_speaks_against_an_entry_rules_it_out_if_it_is_known(kwb):
    for name, unless in (("Refuted", "waves > 1"), ("Open", "dram_share > 0")):
        kwb.result("kb", "add", name, "x", "--trigger", "!pdl", "--unless", unless, "--weight", "2")
    suggested = [
        entry["id"] for entry in bottleneck_table.profile(kwb, "none", *SIM)["suggestions"]
    ]
    assert suggested[0] == "open" and "refuted" not in suggested


def test_a_few_bad_accesses_beside_many_good_ones_are_no_finding(kwb):
    source = """
    __global__ void saxpy(const float *x, float *y, long long n, float alpha) {
      __shared__ volatile float column[32][32];
      column[threadIdx.x % 32][0] = 0;
      for (long long i = threadIdx.x; i < n; i += 32) y[i] += alpha * x[i];
    }"""
    saxpy.install(kwb, source, stages=[saxpy.stage(grid=1, block=32)])
    result = kwb.result("profile", saxpy.PLAN, "n=4096", *SIM, status=0)
    counts = result["stages"][0]["counts"]
    assert counts["bank_conflicts"] == 32 and counts["conflict_traffic"] < 0.1
    assert result["bottleneck"] != "locality"
    assert "swizzles" not in [entry["id"] for entry in result["suggestions"]]


def test_a_profile_reaches_the_terminal_and_the_devlog(kwb):
    bottleneck_table.install(kwb)
    kwb.result("devlog", "add", "mirror_steps", "Three launches.")
    shown = kwb.run("profile", "mirror_steps", "n=64", *SIM).stdout
    assert len(re.findall(r"^  step ", shown, re.M)) == 3
    assert "latency (predicted)" in shown and "dependent-launch" in shown
    log = (kwb.workspace / "devlogs/mirror_steps.md").read_text()
    assert "| n=64 | simulated h100 | checked, not timed |" in log and "latency (predicted)" in log


def test_a_wrong_kernel_gets_a_verdict_and_no_advice(kwb):
    bottleneck_table.install(kwb)
    tile = kwb.workspace / "kernels/mirror/tile.cuh"
    tile.write_text(tile.read_text().replace("= tile[threadIdx.x]", "= -tile[threadIdx.x]"))
    result = kwb.result("profile", "mirror_flawed", "n=64", *SIM, status=1)
    assert result["verdict"] == "wrong" and "suggestions" not in result


def test_the_manual_and_the_triggers_know_the_same_figures():
    source = (ROOT / "workbench/knowledge/trigger.c").read_text()
    known = re.findall(r'"([\w.]+)"', re.search(r"FIGURES\[\] = \{(.*?)NULL", source, re.S)[1])
    manual = (ROOT / "docs/profiling.md").read_text().split("## Figures")[1]
    assert len(known) > 50
    for figure in known:
        assert f"`{figure.split('.')[-1]}`" in manual, figure
