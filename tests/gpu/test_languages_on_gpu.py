"""The shipped plans in other languages, judged and timed on a GPU."""

import pytest

from harness import LANGUAGES, corpus_plans


@pytest.mark.parametrize("plan", corpus_plans(LANGUAGES[1:]))
def test_a_plan_passes_and_is_timed(kwb, plan):
    reply = kwb.call("evaluate", plan=plan)
    if not reply["ok"] and reply["error"]["code"] == "missing":
        pytest.skip(reply["error"]["message"])
    assert reply["result"]["verdict"] == "pass", reply
    assert reply["result"]["time_us"] < 3 * reply["result"]["floor_us"]
