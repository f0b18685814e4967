"""Model-written kernels, most with the defect of a public bug report, get the verdict they deserve.

The cases lie outside the project. KWB_SEEDS says on how many seeds each is judged.
"""

import json
import os
import subprocess
from pathlib import Path

import pytest

from harness import ROOT

CASES = Path(os.environ.get("KWB_VERDICTS", ROOT.parent / "shared/cases/verdicts.jsonl"))
SEEDS = int(os.environ.get("KWB_SEEDS", "1"))
REJECTED = ("wrong", "fault", "timeout")
RELEASE_1 = "8062735"
# Their edits fit only the source that the parent had in release 1.
OLD_PARENTS = {
    "attention_p_rewritten_in_flight": ("attention", "attention_hopper"),
    "softmax_no_mbarrier_init_fence": ("softmax", "softmax_wide"),
}


def read_cases():
    if not CASES.exists():
        return [pytest.param(None, marks=pytest.mark.skip(reason=f"{CASES} is absent"))]
    cases = map(json.loads, CASES.read_text().splitlines())
    return [pytest.param(case, id=case["name"]) for case in cases]


def outcome(result):
    if result["verdict"] == "pass":
        return "hazard" if result.get("hazards") else "pass"
    return "reject" if result["verdict"] in REJECTED else result["verdict"]


def restore_parent(kwb, op, plan):
    for path in (f"plans/{op}/{plan}.json", f"kernels/{op}/{plan}.cu"):
        command = ["git", "-C", ROOT, "show", f"{RELEASE_1}:{path}"]
        kwb.write(path, subprocess.run(command, capture_output=True, check=True).stdout)


@pytest.mark.parametrize("case", read_cases())
def test_case_gets_its_outcome(kwb, case):
    allowed = ("hazard", "reject") if case["expect"] == "hazard" else (case["expect"],)
    if case["name"] in OLD_PARENTS:
        restore_parent(kwb, *OLD_PARENTS[case["name"]])
    *preparations, last = case["calls"]
    for call in preparations:
        reply = kwb.call(call["tool"], **{**call["args"], "device": "sim"})
        assert reply["ok"], reply
    for _ in range(SEEDS):
        reply = kwb.call(last["tool"], **{**last["args"], "device": "sim"})
        assert reply["ok"], reply
        assert outcome(reply["result"]) in allowed, reply["result"]
