"""The simulator against the hardware: the same launches on both, compared bit by bit."""

import json
import math
import os
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import corpus_table
import defect_table
import probe_table
from harness import corpus_plans

# What leaves bits open: approximations, products that ptxas may fuse, and sums in any order.
INEXACT = re.compile(r"\.approx|div\.full|\bmul(\.ftz)?\.b?f\d|\b(atom|red|cp\.reduce)\S*\.b?f\d")


@pytest.fixture
def hopper(kwb):
    if kwb.result("target")["arch"] != "sm_90a":
        pytest.skip("the probes are written for sm_90a")
    return kwb


def within_bound(part, ours, theirs):
    ours, theirs = part.value(ours), part.value(theirs)
    if not (math.isfinite(ours) and math.isfinite(theirs)):
        largest = min(abs(ours), abs(theirs))
        return ours * theirs > 0 and largest > 3.4e38  # one side may have just overflowed
    least = 1 if part.absolute else 2.0**-126
    return abs(ours - theirs) <= part.bound * max(abs(ours), least)


def differences(simulated, measured):
    for (name, part, ours), (_, _, theirs) in zip(simulated, measured, strict=True):
        pairs = enumerate(zip(ours, theirs, strict=True)) if ours != theirs else []
        places = [
            i
            for i, (a, b) in pairs
            if a != b and not (part and part.bound and within_bound(part, a, b))
        ]
        if places:
            at = places[0]
            given = part.sources(at) if hasattr(part, "sources") else f"word {at}"
            yield f"{name}: {len(places)} differ; {given} gives {ours[at]:x}, not {theirs[at]:x}"


def test_every_instruction_family_agrees(hopper):
    def compare(probe):
        measured = probe_table.run(hopper, probe, "cuda:0")
        found = list(differences(probe_table.run(hopper, probe, "sim"), measured))
        return found, probe_table.digests(measured)

    for probe in probe_table.PROBES:
        probe_table.install(hopper, probe)
    with ThreadPoolExecutor() as pool:
        results = list(pool.map(compare, probe_table.PROBES))
    digests = {name: digest for _, some in results for name, digest in some.items()}
    if "KWB_RECORD_PROBES" in os.environ:
        Path(os.environ["KWB_RECORD_PROBES"]).write_text(json.dumps(digests, indent=0) + "\n")
    assert [line for found, _ in results for line in found] == []
    assert digests == json.loads((probe_table.FOLDER / "h100.json").read_text())


def compare_plan(kwb, plan):
    """Whether the outputs are the same to the bit, or None if this GPU cannot run the plan."""
    params = corpus_table.usual_params(kwb, plan)
    measured, theirs = probe_table.dump(kwb, "cuda:0", plan, params)
    simulated, ours = probe_table.dump(kwb, "sim", plan, params)
    assert simulated["verdict"] == "pass", (plan, simulated)
    if measured["verdict"] == "unsupported":
        return None
    assert measured["verdict"] == "pass", (plan, measured)
    inexact = INEXACT.search((ours / "code.ptx").read_text())
    identical = True
    for name, tensor in simulated["tensors"].items():
        if (ours / name).read_bytes() == (theirs / name).read_bytes():
            continue
        identical = False
        assert tensor["verified"] or (tensor["floating"] and inexact), (plan, name)
    return identical


def test_every_corpus_plan_agrees(hopper):
    plans = corpus_plans()
    with ThreadPoolExecutor(8) as pool:
        results = dict(zip(plans, pool.map(lambda p: compare_plan(hopper, p), plans), strict=True))
    for outcome, words in ((True, "identical"), (False, "within bounds"), (None, "not run")):
        print(f"{words}:", *(plan for plan in plans if results[plan] is outcome))
    assert sum(outcome is not None for outcome in results.values()) > len(plans) / 2


def test_a_fault_is_replayed_to_say_where(kwb):
    defect_table.install(kwb)
    words = ["check", "axpy_defects", "--device", "cuda:0", "--tiling"]
    result = kwb.result(*words, "defect=wild_write")
    assert (result["verdict"], result["cause"]) == ("fault", "out_of_bounds"), result
    assert "axpy_defects.cu:9: thread 0 of block 0 writes" in result["reason"]
    assert result["evidence"]["cuda_error"] == "CUDA_ERROR_ILLEGAL_ADDRESS"

    result = kwb.result(*words, "defect=stalls", "n=50000000", "--timeout", "1.5")
    assert (result["verdict"], result["cause"]) == ("timeout", "deadlock"), result
    assert "polls byte 0 of `flags`" in result["reason"] and "a smaller problem" in result["reason"]
    assert result["evidence"]["replay"]["params"]["n"] < 1e6
