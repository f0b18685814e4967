"""What tuning tries first: by a model, from shipped results, and from nearby shapes."""

import itertools
import json
import subprocess
import sys

import pytest

import saxpy
from harness import BINARY, ROOT

SHIPPED = "plans/saxpy/tuned/h100.json"
MODEL = {"idle": "abs(log2(warps) - 2)", "time_us": "1 + idle + warps / 100.0"}


def tried(kwb, *words):
    """A shard lists its candidates in the order in which they were tried."""
    result = kwb.result("tune", "saxpy", "--device", "sim", "--shard", "1/1", *words)
    return [candidate["tiling"]["warps"] for candidate in result["candidates"]]


def ship(kwb, **changes):
    row = {"params": {"n": 4096}, "plan": saxpy.PLAN, "tiling": {"warps": 16}, **changes}
    kwb.write(SHIPPED, {"format": 1, "rows": [row]})


def import_runs(kwb, changes):
    """Stores copies of one real run, as if a GPU had timed them."""
    kwb.result("check", saxpy.PLAN, "--device", "sim")
    kwb.result("export", "runs", "runs.jsonl")
    heading, *records = map(json.loads, (kwb.workspace / "runs.jsonl").read_text().splitlines())
    run = next(record["runs"] for record in records if "runs" in record)
    timed = run | {"device": "NVIDIA H100 80GB HBM3", "cache": "cold", "kind": "screen"}
    added = [{"runs": timed | change | {"id": f"{i:032x}"}} for i, change in enumerate(changes)]
    heading["runs"] += len(added)
    kwb.write("runs.jsonl", "".join(json.dumps(x) + "\n" for x in [heading, *records, *added]))
    kwb.result("import", "runs", "runs.jsonl")


def test_the_models_rank_sweeps_that_they_were_not_fitted_to():
    command = [sys.executable, ROOT / "benchmarks/ranking.py", "--kwb", BINARY]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    first, top_eight = (float(cell.strip(" %")) for cell in lines[-1].split("|")[5:7])
    assert len(lines) - 3 >= 12
    assert first >= 95 and top_eight >= 99


@pytest.mark.slow
def test_the_untuned_choice_among_all_plans_is_near_the_best_on_shapes_held_out():
    command = [sys.executable, ROOT / "benchmarks/sweeps.py", "--kwb", BINARY]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    assert lines[2:]
    for line in lines[2:]:
        shapes, with_first, mean, worst = (float(c.strip(" %")) for c in line.split("|")[2:6])
        assert shapes >= 25 and with_first >= 0.75 * shapes
        assert mean >= 96 and worst >= 80


@pytest.mark.parametrize("target", ["h100", "h200"])
def test_the_untuned_fp8_choice_is_near_the_best_on_shapes_held_out(kwb, target):
    sweeps = (ROOT / f"tests/sweeps/gemm_fp8/{target}.csv").read_text()
    kwb.write(f"plans/fitted-models/{target}.csv", sweeps)
    fit = kwb.result("target", target, "--fit")["fit"]
    assert fit["held_out"] >= 8 and fit["skipped"] == 0
    assert fit["before"]["score"] >= 0.96 and fit["before"]["worst_score"] >= 0.85


def test_rank_shows_terms_in_order_and_builds_nothing(kwb):
    plan = saxpy.install(kwb, model=MODEL)
    ranking = kwb.result("plan", plan, "--rank", "--top", 3)["ranking"]
    assert [entry["tiling"]["warps"] for entry in ranking] == [4, 2, 8]
    assert ranking[1]["terms"] == {"idle": 1, "time_us": 2.02}
    assert "idle" in kwb.run("plan", plan, "--rank").stdout
    assert not (kwb.workspace / ".kwb").exists()
    assert tried(kwb, "--top", 2) == [4, 2]


def test_a_polish_field_does_not_crowd_the_ranking(kwb):
    tiling = saxpy.plan()["tiling"] | {"order": {"default": 1, "values": [0, 1], "polish": True}}
    plan = saxpy.install(kwb, model=MODEL, tiling=tiling)
    assert [e["tiling"]["order"] for e in kwb.result("plan", plan, "--rank")["ranking"]] == [1] * 4
    assert sorted(tried(kwb, "--exhaustive")) == [2, 2, 4, 4, 8, 8, 16, 16]


def test_shipped_results_come_first_and_are_still_checked(kwb):
    saxpy.install(kwb, model=MODEL)
    ship(kwb)
    assert kwb.result("plan", "saxpy")["tiling"] == {"warps": 16}
    assert kwb.result("plan", "saxpy", "n=4097")["tiling"] == {"warps": 4}
    assert kwb.result("plan", "saxpy", "--target", "h200")["tiling"] == {"warps": 4}
    assert tried(kwb, "--top", 2) == [16, 4]
    assert tried(kwb, "--top", 2, "--no-shipped") == [4, 2]

    kwb.write("suite.json", {"format": 1, "rows": [{"op": "saxpy"}]})
    kwb.write(saxpy.SOURCE_PATH, saxpy.FILES[saxpy.SOURCE_PATH].replace("+= alpha", "-= alpha"))
    (row,) = kwb.result("bench", "suite.json", "--device", "sim")["rows"]
    assert (row["verdict"], row["tiling"]) == ("wrong", {"warps": 16})


@pytest.mark.parametrize(
    "stale",
    [{"plan": "gone"}, {"plan": "gemm_simple"}, {"tiling": {"warps": 64}}, {"params": {"q": 1}}],
)
def test_a_stale_shipped_row_is_passed_over(kwb, stale):
    saxpy.install(kwb, model=MODEL)
    ship(kwb, **stale)
    assert kwb.result("plan", "saxpy")["tiling"] == {"warps": 4}


def test_a_damaged_shipped_file_is_named(kwb):
    saxpy.install(kwb)
    ship(kwb, tilling={})
    assert SHIPPED in kwb.error("plan", "saxpy")["message"]


def test_every_shipped_row_is_valid_and_covers_its_suite(kwb):
    calls, wanted = [], []
    for op in ("gemm", "gemm_fp8", "grouped_gemm", "conv2d"):
        rows = json.loads((ROOT / f"plans/{op}/tuned/h100.json").read_text())["rows"]
        for row in json.loads((ROOT / f"plans/suites/{op}.json").read_text())["rows"]:
            wanted.append(next(r for r in rows if row["params"].items() <= r["params"].items()))
            args = {"plan": op, "params": row["params"], "target": "h100"}
            calls.append(json.dumps({"tool": "plan", "args": args}) + "\n")
    replies = kwb.run("call", input="".join(calls)).stdout.splitlines()
    assert len(wanted) > 60
    for row, reply in zip(wanted, replies, strict=True):
        result = json.loads(reply)["result"]
        assert (result["valid"], result["plan"], result["tiling"]) == (
            True,
            row["plan"],
            row["tiling"],
        )


def test_without_a_model_the_nearest_shape_leads(kwb):
    tiling = {
        "warps": {"default": 8, "values": [1, 2, 4, 8, 16, 32]},
        "spare": {"values": [1, 2, 4]},
    }
    saxpy.install(kwb, tiling=tiling)
    search = ("tune", saxpy.PLAN, "--device", "sim", "--top", 1, "--fresh")
    assert kwb.result(*search)["best"]["tiling"] == {"warps": 8, "spare": 1}
    runs = []
    for (n, best), warps, spare in itertools.product(
        [(8192, 2), (1 << 24, 32)], [2, 8, 32], [1, 4]
    ):
        time_us = 10 + 5 * (warps != best) + 4 / spare
        runs.append(
            {"params": {"n": n}, "tiling": {"warps": warps, "spare": spare}, "time_us": time_us}
        )
    import_runs(kwb, runs)
    assert kwb.result(*search)["best"]["tiling"] == {"warps": 2, "spare": 4}


def test_an_order_with_neither_times_nor_a_model_is_called_unranked(kwb):
    search = ("tune", saxpy.PLAN, "--device", "sim", "--top", 2)
    saxpy.install(kwb)
    assert "Unranked" in kwb.run(*search).stdout
    saxpy.install(kwb, model=MODEL)
    printed = kwb.run(*search).stdout
    assert "by the plan's model" in printed and "Unranked" not in printed


def test_t4_has_each_tiling_once_and_keeps_failures(kwb):
    plan = saxpy.install(kwb)
    assert "has not been timed" in kwb.error("export", "t4", plan, "out.json")["message"]
    import_runs(
        kwb,
        [
            {"tiling": {"warps": 2}, "time_us": 9.0, "at": "2026-01-01T00:00:00Z"},
            {"tiling": {"warps": 2}, "time_us": 12.5, "at": "2026-01-02T00:00:00Z"},
            {"tiling": {"warps": 4}, "verdict": "wrong", "at": "2026-01-01T00:00:00Z"},
            {"tiling": {"warps": 4}, "time_us": 1.0, "at": "2026-01-02T00:00:00Z"},
            {"tiling": {"warps": 16}, "time_us": 1.0, "cache": "warm"},
        ],
    )
    kwb.result("export", "t4", plan, "out.json")
    file = json.loads((kwb.workspace / "out.json").read_text())
    results = {result["configuration"]["warps"]: result for result in file["results"]}
    assert (file["schema_version"], len(file["results"]), set(results)) == ("1.0.0", 2, {2, 4})
    assert results[2]["measurements"] == [{"name": "time", "value": 0.0125, "unit": "ms"}]
    assert (results[4]["invalidity"], results[4]["correctness"]) == ("correctness", 0)


def test_a_plan_for_other_shapes_is_left_out_aloud(kwb):
    saxpy.install(kwb, model=MODEL)
    slow = saxpy.plan(name="saxpy_slow", source=f"{saxpy.PLAN}.cu", model={"time_us": 5})
    kwb.write("plans/saxpy/saxpy_slow.json", slow)
    result = kwb.result("tune", "saxpy", "--device", "sim", "--top", 1)
    assert result["tried"] == 1 and "4.8 times as long" in result["left_out"]["saxpy_slow"]


def test_tilings_that_one_run_answers_are_listed_once(kwb):
    tiling = {"warps": {"default": 8, "values": [8]}, "spare": {"default": 0, "values": [0, 1, 2]}}
    result = kwb.result("tune", saxpy.install(kwb, tiling=tiling), "n=300", "--device", "sim")
    assert result["tried"] == 3 and result["runners_up"] == []
