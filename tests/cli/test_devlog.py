"""Devlogs: the author's notes, and tables that come only from stored runs."""

import json
import re
import uuid

import pytest

from harness import ROOT

PARENT, CHILD = "draft", "draft_v2"
CARD = "NVIDIA H100 80GB HBM3"


@pytest.fixture
def log(kwb):
    """Two versions of a design, and the path of its devlog."""
    stages = [{"kernel": "k", "grid": [1], "block": [1], "args": []}]
    for name, more in ((PARENT, {}), (CHILD, {"parent": PARENT})):
        kwb.add_plan({"name": name, "op": "rmsnorm", "stages": stages, **more}, "// " + name)
    return kwb.workspace / "devlogs/draft.md"


@pytest.fixture
def store(kwb):
    """Imports a run of a plan's present source, as if a machine with a GPU had exported it."""
    judge = int(
        re.search(r"JUDGE_VERSION = (\d+)", (ROOT / "workbench/judge/judge.h").read_text())[1]
    )
    stamps = iter(range(10, 60))

    def add(plan, time_us, **changes):
        run = {
            **{
                "id": uuid.uuid4().hex,
                "at": f"2030-01-01T00:00:{next(stamps)}Z",
                "kind": "evaluate",
            },
            **{"op": "rmsnorm", "op_hash": "question", "params": {"tokens": 7}, "tiling": {}},
            **{"plan": plan, "plan_hash": kwb.result("show", plan)["hash"], "program_hash": plan},
            **{"target": "h100", "device": CARD, "toolchain": "nvrtc", "judge": judge},
            **{"verdict": "pass", "checked": True, "cache": "cold", "time_us": time_us},
            **{"detail": {}, **changes},
        }
        lines = [{"format": 1, "runs": 1}, {"runs": run}]
        kwb.result("import", "runs", kwb.write("runs.jsonl", "\n".join(map(json.dumps, lines))))

    return add


def rows(kwb, plan=CHILD):
    section = kwb.result("devlog", "add", plan, "A note.")["section"]
    lines = [line for line in section.splitlines() if line.startswith("| tokens")]
    return [[cell.strip() for cell in re.split(r"(?<!\\)\|", line)[1:-1]] for line in lines]


def test_a_section_has_the_notes_and_then_the_table(kwb, log, store):
    assert "evaluate draft" in kwb.result("devlog", "add", PARENT, "The first.")["next"]
    store(CHILD, 20, detail={"roofline_share": 0.9, "speedup": 1.5, "baseline": "cublaslt"})
    assert "evaluate draft at" in kwb.result("devlog", "add", CHILD, "Wider loads.")["next"]
    store(PARENT, 30)
    store(CHILD, 21, kind="profile", detail={"bottleneck": "memory", "bottleneck_reason": "full"})
    assert "next" not in kwb.result("devlog", "add", CHILD, "More warps.", "--refuted")
    order = [
        *("# draft\n", "## draft\n", "The first.", "| 30.00 us | - |"),
        *("## draft_v2\n", "Wider loads.", "**Refuted.** More warps."),
        f"| tokens=7 | {CARD} | 20.00 us | 1.500x (30.00 us) | 90% |",
        "| 1.500x cublaslt | memory: full |",
    ]
    places = [log.read_text().index(part) for part in order]
    assert places == sorted(places)


def test_only_runs_that_hold_are_shown(kwb, log, store):
    store(CHILD, 1, op_hash="the op as it was")
    store(CHILD, 2, checked=False)
    store(CHILD, 3, judge=0)
    store(CHILD, 4, plan_hash="another source")
    store(CHILD, 5, program_hash="caught out")
    store(CHILD, None, program_hash="caught out", verdict="wrong")
    store(CHILD, 20)
    store(
        CHILD,
        25,
        program_hash="another tiling",
        detail={"bottleneck": "x", "bottleneck_reason": "y"},
    )
    store(PARENT, 30, device="NVIDIA H200")
    store(PARENT, 30, cache="warm")
    store(PARENT, 30, op_hash="the op as it was")
    assert [row[2:7] for row in rows(kwb)] == [["20.00 us", "-", "-", "-", "-"]]


def test_a_failed_version_shows_its_verdict(kwb, log, store):
    store(CHILD, None, verdict="wrong", checked=False, device="a | <b>")
    assert rows(kwb)[0][1:3] == [r"a \| \<b\>", "wrong"]


def test_rows_from_elsewhere_stay_until_the_source_changes(kwb, log, store):
    store(CHILD, 20)
    measured = rows(kwb)
    for file in kwb.workspace.glob(".kwb/store.db*"):
        file.unlink()
    store(CHILD, None, kind="check")
    assert rows(kwb) == measured
    kwb.write(f"kernels/rmsnorm/{CHILD}.cu", "// changed")
    assert rows(kwb) == [] and "20.00" not in log.read_text() and "A note." in log.read_text()


def test_a_person_s_edits_survive(kwb, log, store):
    store(CHILD, 20)
    rows(kwb, PARENT)
    rows(kwb)
    edits = [
        "An opening.\n",
        "## draft_v2, the wide one",
        "| my | table |",
        "Inside.",
        "## Ideas\n\nLater.",
    ]
    text = log.read_text().replace("# draft\n", f"# draft\n\n{edits[0]}", 1)
    text = text.replace("## draft_v2", f"{edits[1]}\n\n{edits[2]}")
    text = text.replace("<!-- /kwb:table -->", "", 1)
    log.write_text(text.replace("<!-- /kwb", f"{edits[3]}\n<!-- /kwb") + "\n" + edits[4])
    store(CHILD, 10)
    kwb.result("devlog", "add", CHILD, "Faster.")
    text = log.read_text()
    assert [text.count(edit) for edit in edits] == [1] * len(edits)
    assert text.count("10.00 us") == 1 and "20.00 us" not in text
    assert text.count("<!-- kwb:table") == text.count("<!-- /kwb:table") == 2
    kwb.result("devlog", "add", CHILD, "Faster.")
    assert log.read_text() == text


def test_a_note_cannot_pose_as_a_section_or_a_table(kwb, log):
    digest = kwb.result("show", PARENT)["hash"][:12]
    forged = (
        f"## draft\n<!-- kwb:table draft {digest} -->\n| tokens=1 | x | 1 us |\n<!-- /kwb:table -->"
    )
    for note in (forged, f"```\n{forged}", forged.replace("\n", "\r"), f"x\n\r{forged}"):
        kwb.result("devlog", "add", CHILD, note)
    assert rows(kwb, PARENT) == []
    text = log.read_text()
    assert re.findall(r"^## (.*)", text, re.M) == [CHILD, PARENT]
    assert len(re.findall(r"^<!--", text, re.M)) == 4 and text.count("```") == 2


def test_notes_from_several_at_once_are_all_kept(kwb, log):
    for writer in [kwb.start("devlog", "add", CHILD, f"Note {i}.") for i in range(8)]:
        assert not writer.communicate()[1]
    assert len(re.findall(r"Note \d", log.read_text())) == 8


def test_bad_input_writes_nothing(kwb, log):
    assert "draft" in kwb.error("devlog", "add", "drafd", "x")["hint"]
    assert "empty" in kwb.error("devlog", "add", CHILD, " ")["message"]
    assert "longer" in kwb.error("devlog", "add", CHILD, "x" * 70_000)["message"]
    assert "op" in kwb.error("devlog", "add", "rmsnorm", "x")["message"]
    assert not log.exists()
