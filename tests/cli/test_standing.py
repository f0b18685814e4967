"""Every tool gives the same answer to "has it passed?", and no evidence is ever erased."""

import json
import re

import pytest

import saxpy
import scripted
from harness import ROOT
from stored import append, query

REFERENCE = "kernels/saxpy/reference.cu"


def entries(kwb, key="leaderboards"):
    boards = kwb.result("history", "saxpy").get(key, [])
    return [
        (board["params"]["n"], entry["tiling"]["a"], entry.get("changed"))
        for board in boards
        for entry in board["entries"]
    ]


def version(kwb, plan="one"):
    return next(node for node in kwb.result("history", "saxpy")["lineage"] if node["plan"] == plan)


def table(kwb, plan="one"):
    """The Time cells of the plan's devlog."""
    section = kwb.result("devlog", "add", plan, "A note.")["section"]
    return [line.split("|")[3].strip() for line in section.splitlines() if line.startswith("| n=")]


@pytest.fixture
def tuned(kwb):
    """A plan that was tuned to a=4, which takes 11 us."""
    scripted.add_plan(kwb, "one", a=[1, 2, 4])
    scripted.use(kwb, "15 - a")
    assert kwb.result("tune", "one")["best"]["time_us"] == 11
    return kwb


@pytest.fixture
def caught(kwb):
    """A plan whose fastest binary passes at n=64, and is then found wrong at n=500."""
    scripted.add_plan(kwb, "one", a=[1, 2], wrong="a == 2 && n == 500")
    scripted.use(kwb, "15 - a")
    kwb.result("evaluate", "one", "--tiling", "a=1", status=0)
    kwb.result("evaluate", "one", "--tiling", "a=2", status=0)
    assert entries(kwb) == [(64, 2, None)]
    assert kwb.result("check", "one", "n=500", "--tiling", "a=2")["verdict"] == "wrong"
    return kwb


def test_a_pass_of_an_op_that_has_changed_is_no_pass(tuned):
    reference = tuned.workspace / REFERENCE
    reference.write_text(reference.read_text().replace("+ y[i]", "- y[i]"))
    node = version(tuned)
    assert (node["verdict"], node["earlier_verdict"], node["changed"]) == (None, "pass", ["op"])
    assert entries(tuned) == [] and entries(tuned, "earlier_leaderboards") == [(64, 4, ["op"])]
    assert all(run["changed"] == ["op"] for run in tuned.result("history", "one")["runs"])
    assert "was pass (op changed since)" in tuned.run("history", "one").stdout
    tuned.result("check", "one", status=1)
    assert version(tuned)["verdict"] == "wrong"
    assert table(tuned) == ["wrong", "11.00 us (op changed since)"]


def test_a_binary_that_fails_at_one_size_stands_at_none(caught):
    assert entries(caught) == [(64, 1, None)]
    assert caught.result("plan", "one")["tiling"]["a"] == 1
    assert "14.00 us" in table(caught) and "13.00 us" not in table(caught)
    assert "wrong at" in caught.error("export", "c", "one", "--tiling", "a=2")["message"]
    caught.result("export", "t4", "one", "t4.json", "n=64", "--target", "h100")
    results = json.loads((caught.workspace / "t4.json").read_text())["results"]
    assert {r["configuration"]["a"]: r["invalidity"] for r in results} == {
        1: "correct",
        2: "correctness",
    }
    caught.result("report", "site")
    assert "13.00 µs" not in (caught.workspace / "site/index.html").read_text()


def test_a_later_pass_of_a_failed_binary_says_that_it_is_overruled(caught):
    again = caught.result("check", "one", "--tiling", "a=2")
    assert caught.result("show", again["overruled_by"])["definition"]["params"]["n"] == 500
    for fresh in ([], ["--fresh"]):
        result = caught.result("tune", "one", *fresh)
        assert (result["best"]["tiling"]["a"], result["counts"]) == (1, {"pass": 1, "wrong": 1})


def test_a_failure_outlives_an_edit_that_leaves_the_program_as_it_was(caught):
    path = caught.workspace / "plans/saxpy/one.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"model": {"time_us": "a"}}))
    assert "wrong at" in caught.error("export", "c", "one", "--tiling", "a=2")["message"]
    assert entries(caught) == [(64, 1, None)]


def test_a_failure_at_other_static_params_is_another_binary_s(kwb):
    scripted.add_plan(kwb, "one", wrong="n == 500", dynamic=[])
    scripted.use(kwb)
    kwb.result("evaluate", "one", status=0)
    kwb.result("check", "one", "n=500", status=1)
    assert entries(kwb) == [(64, 1, None)]


@pytest.mark.parametrize("verdict", ["fault", "wrong"])
def test_a_failure_under_another_compiler_bars_nothing(caught, verdict):
    sql = "UPDATE runs SET toolchain = 'nvrtc 12.4', verdict = ? WHERE verdict = 'wrong'"
    query(caught, sql, verdict)
    assert entries(caught) == [(64, 2, None)]
    caught.result("export", "c", "one", "--tiling", "a=2", status=0)


def test_what_an_earlier_judge_caught_counts_until_this_one_passes_it(tuned):
    run = tuned.result("check", "one", "n=500", "--tiling", "a=4")["run"]
    query(tuned, "UPDATE runs SET verdict = 'fault', checked = 0, judge = 1 WHERE id = ?", run)
    assert "fault at" in tuned.error("export", "c", "one", "--tiling", "a=4")["message"]
    tuned.result("check", "one", "n=500", "--tiling", "a=4", status=0)
    tuned.result("export", "c", "one", "--tiling", "a=4", status=0)


def edit_source(kwb):
    append(kwb, "kernels/saxpy/one.cu", "// A comment.\n")


def edit_reference(kwb):
    append(kwb, REFERENCE, "// A comment.\n")


def upgrade_judge(kwb):
    query(kwb, "UPDATE runs SET judge = 1")
    query(kwb, "DELETE FROM notes")
    log = kwb.workspace / "devlogs/one.md"
    log.write_text(re.sub(r"judge=\d+", "judge=1", log.read_text()))


CHANGES = {"source": edit_source, "op": edit_reference, "judge": upgrade_judge}


@pytest.mark.parametrize("what", CHANGES)
def test_an_outdated_tiling_stays_and_is_tried_first(tuned, what):
    CHANGES[what](tuned)
    assert entries(tuned) + entries(tuned, "earlier_leaderboards") == [(64, 4, [what])]
    assert table(tuned) == [f"11.00 us ({what} changed since)"]
    chosen = tuned.result("plan", "one")
    assert (chosen["tiling"]["a"], chosen["chosen_by"]) == (4, "stored")
    (variant,) = tuned.result("export", "c", "one")["variants"]
    assert (variant["tiling"]["a"], variant["checked"], variant["time_us"]) == (4, False, None)

    scripted.use(tuned, "16 - a")
    again = tuned.result("tune", "one", "--top", 1)
    assert (again["tried"], again["reused"], again["best"]["time_us"]) == (1, 0, 12)
    assert table(tuned) == ["12.00 us", f"11.00 us ({what} changed since)"]


@pytest.mark.parametrize("what", CHANGES)
def test_a_row_from_another_machine_stays_and_is_marked(tuned, what):
    CHANGES[what](tuned)
    for file in tuned.workspace.glob(".kwb/store.db*"):
        file.unlink()
    assert table(tuned) == table(tuned) == [f"11.00 us ({what} changed since)"]


def test_a_comment_in_a_shipped_header_erases_no_shipped_row(kwb):
    def times():
        log = kwb.result("show", "rmsnorm_wide", "--kind", "devlog")["text"]
        return sorted(
            line.split("|")[3].strip()
            for line in log.splitlines()
            if " us" in line and line.startswith("| tokens")
        )

    before = times()
    header = "kernels/include/kwb/vector.cuh"
    kwb.write(header, (ROOT / header).read_text() + "// A comment.\n")
    kwb.result("devlog", "add", "rmsnorm_wide", "A note.")
    assert before and [time.split(" (")[0] for time in times()] == [
        t.split(" (")[0] for t in before
    ]
    assert all("(source" in time for time in times())


def test_sorting_a_plan_s_keys_changes_nothing(tuned):
    path = tuned.workspace / "plans/saxpy/one.json"
    path.write_text(json.dumps(json.loads(path.read_text()), sort_keys=True))
    assert entries(tuned) == [(64, 4, None)] and table(tuned) == ["11.00 us"]
    assert version(tuned)["verdict"] == "pass"


def test_removing_a_run_by_hand_leaves_the_next_best(caught):
    query(caught, "DELETE FROM runs WHERE json_extract(tiling, '$.a') = 2")
    assert entries(caught) == [(64, 1, None)]
    assert query(caught, "SELECT * FROM totals") == [(1, 0)]
    query(caught, "DELETE FROM runs")
    assert entries(caught) == []


def test_a_verdict_that_kwb_does_not_know_is_no_pass(tuned):
    query(tuned, "UPDATE runs SET verdict = 'great'")
    assert entries(tuned) == [] and version(tuned)["verdict"] == "fault"


def test_pruning_takes_only_old_screening_times_and_images(kwb):
    scripted.add_plan(kwb, "one", a=[1, 2, 4], wrong="a == 2")
    scripted.use(kwb, "15 - a")
    kwb.result("tune", "one")
    assert (kwb.result("prune")["runs"], kwb.result("prune")["images"]) == (0, 0)
    counted = kwb.result("prune", "--days", 0, "--dry-run")
    assert counted["runs"] == 2 and counted["images"] > 0
    assert kwb.result("prune", "--days", 0) == counted | {"dry_run": False}
    assert not list(kwb.workspace.glob(".kwb/cache/??/*"))
    left = query(kwb, "SELECT kind, verdict FROM runs ORDER BY 1")
    assert left == [("final", "pass"), ("screen", "wrong")]
    assert entries(kwb) == [(64, 4, None)]


def test_answers_stay_short_with_many_versions(kwb):
    names = ["many", *(f"many_v{number}" for number in range(2, 81))]
    for parent, name in zip([None, *names], names, strict=False):
        kwb.write(
            f"plans/saxpy/{name}.json",
            saxpy.plan(name=name, parent=parent, source="saxpy_strided.cu"),
        )
    saxpy.install(kwb)
    history = kwb.result("history", "many_v3")
    shown = [node["plan"] for node in history["lineage"]]
    assert shown == ["many_v3", *names[-30:]] and history["more_versions"] == 49
    assert [node["depth"] for node in history["lineage"]] == list(range(31))
    assert len(kwb.result("history", "many", "--limit", 0)["lineage"]) == 80

    result = kwb.result("tune", "saxpy", "n=64", "--device", "sim", "--budget", 0.001)
    assert (result["verdict"], result["tried"], result["complete"]) == ("pass", 1, False)
    assert "one of 65 older versions" in result["left_out"]["many"]
