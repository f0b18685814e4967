"""FlashInfer Trace: workloads in, and traces out."""

import json

import pytest

from team_data import flashinfer_data_set, time_the_norms

NORM = "definitions/rmsnorm/rmsnorm_h64.json"
NORM_WORKLOADS = "workloads/rmsnorm/rmsnorm_h64.jsonl"


def rows_of(kwb, name="flashinfer"):
    return kwb.result("show", name, "--kind", "suite")["definition"]["rows"]


def test_workloads_become_a_suite(kwb):
    result = kwb.result("import", "flashinfer", flashinfer_data_set(kwb))
    assert (result["workloads"], result["rows"], list(result["skipped"])) == (4, 3, ["top_k_v100"])
    gemm, *norms = rows_of(kwb)
    assert (gemm["op"], gemm["params"]) == ("gemm", {"m": 3, "n": 32, "k": 16, "dtype": "f16"})
    assert [
        [row["params"][key] for key in ("tokens", "hidden", "dtype", "eps")] for row in norms
    ] == [
        [2, 64, "bf16", 1e-5],
        [5, 64, "bf16", 1e-5],
    ]


def test_an_import_replaces_its_own_damaged_suite(kwb):
    folder = flashinfer_data_set(kwb)
    kwb.result("import", "flashinfer", folder)
    suite = kwb.workspace / "plans/suites/flashinfer.json"
    whole = suite.read_text()
    suite.write_text(whole[:-20])
    kwb.result("import", "flashinfer", folder)
    assert suite.read_text() == whole


def test_a_workspace_adds_rules_and_keeps_its_own_suites(kwb):
    folder = flashinfer_data_set(kwb)
    tensors = {"hidden_states": "x", "weight": "w", "output": "y"}
    rule = {
        "definitions": "rms*",
        "op": "rmsnorm",
        "tensors": tensors,
        "params": {"weight_bias": 1},
    }
    kwb.write("plans/flashinfer.json", {"format": 1, "rules": [rule]})
    for _ in range(2):
        kwb.result("import", "flashinfer", folder, "--name", "mine")
    assert [row["params"].get("weight_bias") for row in rows_of(kwb, "mine")] == [None, 1, 1]
    own = kwb.write("plans/suites/own.json", {"format": 1, "rows": []})
    kwb.error("import", "flashinfer", folder, "--name", "own")
    assert json.loads(own.read_text())["rows"] == []


@pytest.mark.parametrize(
    "old, new, reason",
    [
        ("EPS = 1e-5", "EPS = tiny()", "does not set EPS"),
        ('"weight": {', '"scale": {', "tensors are not those"),
        ('"name": "rmsnorm_h64"', '"name": "rmsnorm_h65"', "no file defines it"),
        ("bfloat16", "int8", "norm-2"),
        ('"op_type": "rmsnorm"', '"op_type": "../up"', "names"),
    ],
)
def test_a_definition_that_differs_from_the_op_is_skipped(kwb, old, new, reason):
    folder = flashinfer_data_set(kwb)
    (folder / NORM).write_text((folder / NORM).read_text().replace(old, new))
    result = kwb.result("import", "flashinfer", folder)
    assert result["rows"] == 1 and reason in result["skipped"]["rmsnorm_h64"]


@pytest.mark.parametrize(
    "line", ["{", "[]", '{"definition": "rmsnorm_h64", "workload": {"uuid": "u"}}']
)
def test_a_faulty_workload_is_placed(kwb, line):
    folder = flashinfer_data_set(kwb)
    with (folder / NORM_WORKLOADS).open("a") as file:
        file.write(f"\r\n{line}")
    assert "rmsnorm_h64.jsonl:5" in kwb.error("import", "flashinfer", folder)["message"]
    assert "no definition" in kwb.error("import", "flashinfer", kwb.workspace)["message"]


def test_traces_are_added_once_and_only_for_timed_runs(kwb, tmp_path):
    folder = flashinfer_data_set(kwb)
    assert kwb.result("export", "flashinfer", folder)["untimed"] == 4
    assert not (folder / "traces").exists()
    time_the_norms(kwb, tmp_path)
    file = kwb.write("set/traces/rmsnorm/rmsnorm_h64.jsonl", '{"of": "another tool"}')
    for added in (3, 0):
        result = kwb.result("export", "flashinfer", folder)
        assert (result["traces"], result["already_there"], result["untimed"]) == (
            added,
            3 - added,
            1,
        )
    other, *traces = map(json.loads, file.read_text().splitlines())
    assert other == {"of": "another tool"}
    times = {t["workload"]["uuid"]: t["evaluation"]["performance"]["latency_ms"] for t in traces}
    assert times == {"norm-0": 0.003, "norm-1": 0.0075, "norm-2": 0.003}
