"""The simulator runs every shipped plan, and gives the bits that an H100 gave for every probe."""

import json

import pytest

import corpus_table
import probe_table
from harness import corpus_plans


def check(kwb, plan, params, target="h100"):
    reply = kwb.call("check", plan=plan, params=params, device="sim", target=target)
    assert reply["ok"] and reply["result"]["verdict"] == "pass", reply
    return reply["result"]


@pytest.mark.slow
@pytest.mark.parametrize("plan", corpus_plans())
def test_plan_passes(kwb, plan):
    assert check(kwb, plan, corpus_table.small_params(kwb, plan))["cases_run"] >= 2


@pytest.mark.parametrize("probe", probe_table.PROBES, ids=str)
def test_probe_gives_what_an_h100_gave(kwb, probe):
    recorded = json.loads((probe_table.FOLDER / "h100.json").read_text())
    probe_table.install(kwb, probe)
    digests = probe_table.digests(probe_table.run(kwb, probe, "sim"))
    assert [name for name, digest in digests.items() if digest != recorded[name]] == []
