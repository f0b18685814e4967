"""The store loses nothing, and overwrites nothing that it cannot read."""

import contextlib
import json
import os
import random
import resource
import signal
import sqlite3
import time
from pathlib import Path

import pytest

import saxpy
from harness import Kwb
from toolkit import NVRTC

SMALL = ["n=64", "--device", "sim"]


def store_path(kwb):
    return kwb.workspace / ".kwb/store.db"


def query(kwb, sql):
    with contextlib.closing(sqlite3.connect(store_path(kwb))) as store:
        return store.execute(sql).fetchall()


def runs(kwb):
    return kwb.result("history", "--limit", "0")["runs"]


def processes_of(kwb):
    mark = f"KWB_WORKSPACE={kwb.workspace}\0".encode()
    found = []
    for path in Path("/proc").glob("[0-9]*/environ"):
        with contextlib.suppress(OSError):
            found += [path.parent.name] if mark in path.read_bytes() else []
    return found


def assert_no_process_is_left(kwb):
    deadline = time.monotonic() + 10
    while processes_of(kwb) and time.monotonic() < deadline:
        time.sleep(0.02)
    assert not processes_of(kwb)


@pytest.fixture
def used(kwb):
    """A workspace with one run in its store."""
    kwb.result("check", saxpy.install(kwb), *SMALL, status=0)
    return kwb


@pytest.fixture
def other(tmp_path):
    (tmp_path / "other").mkdir()
    return Kwb(tmp_path / "other")


def test_a_run_is_stored_with_all_that_it_rests_on(used):
    (listed,) = runs(used)
    run = used.result("show", listed["id"][:12])["definition"]
    assert (run["plan"], run["verdict"], run["tiling"]) == (saxpy.PLAN, "pass", {"warps": 8})
    assert run["toolchain"].startswith(NVRTC) and run["device"] and run["judge"] >= 1
    assert (saxpy.FILES[saxpy.SOURCE_PATH],) in query(used, "SELECT text FROM sources")
    assert query(used, "PRAGMA journal_mode") == [("wal",)]


def test_only_a_changed_question_changes_the_op_s_hash(used):
    def op_hash(**changes):
        used.write(saxpy.OP_PATH, saxpy.op(**changes))
        run = used.result("check", saxpy.PLAN, *SMALL)["run"]
        return used.result("show", run)["definition"]["op_hash"]

    feature = {**saxpy.op()["params"], "relu": {"type": "bool", "default": False, "feature": True}}
    assert op_hash() == op_hash(summary="Prose.", cases=[], params=feature)
    assert op_hash() != op_hash(flops="3 * n")


def test_eight_processes_create_and_write_at_once(kwb):
    plan = saxpy.install(kwb)
    processes = [kwb.start("check", plan, *SMALL, "--json") for _ in range(8)]
    replies = [json.loads(process.communicate()[0]) for process in processes]
    assert all(reply["ok"] for reply in replies), replies
    assert {run["id"] for run in runs(kwb)} == {reply["result"]["run"] for reply in replies}


def test_kill_9_loses_no_answered_result(used):
    call = {"tool": "check", "args": {"plan": saxpy.PLAN, "params": {"n": 64}, "device": "sim"}}
    answered = set()
    draw = random.Random(9)
    for _ in range(6):
        process = used.start("call")
        process.stdin.write((json.dumps(call) + "\n") * 200)
        process.stdin.flush()
        lines = [process.stdout.readline()]
        time.sleep(draw.uniform(0, 0.1))
        process.kill()
        lines += process.stdout.readlines()
        answered |= {json.loads(line)["result"]["run"] for line in lines if line.endswith("\n")}
    assert answered <= {run["id"] for run in runs(used)}
    assert query(used, "PRAGMA integrity_check") == [("ok",)]
    assert_no_process_is_left(used)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL], ids=["ctrl_c", "kill_9"])
def test_a_stopped_tune_resumes(used, stop):
    tiling = {"stalls": {"values": [0, 1]}, "warps": {"values": list(range(1, 17))}}
    saxpy.install(used, saxpy.endless_when("cfg::stalls"), tiling=tiling)
    words = ["tune", saxpy.PLAN, *SMALL, "--exhaustive"]
    process = used.start(*words)
    while query(used, "SELECT count(*) FROM runs") < [(3,)]:
        assert process.poll() is None
        time.sleep(0.002)
    process.send_signal(stop)
    process.communicate()
    assert_no_process_is_left(used)
    assert not list(used.workspace.glob("devlogs/.*"))
    resumed = used.result(*words, "--tiling", "stalls=0", status=0)
    assert resumed["reused"] >= 2 and resumed["counts"] == {"pass": 16}


def test_a_full_disk_is_said_and_costs_no_earlier_result(used):
    def fill_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    before = runs(used)
    error = used.error("check", saxpy.PLAN, *SMALL, status=3, preexec_fn=fill_disk)
    assert "full" in error["hint"] and runs(used) == before


def make_newer(kwb):
    query(kwb, "PRAGMA user_version = 999")


def make_foreign(kwb):
    query(kwb, "PRAGMA application_id = 7")


def scribble_on_heading(kwb):
    store_path(kwb).write_bytes(b"not a database, " * 8 + store_path(kwb).read_bytes()[128:])


def cut_short(kwb):
    store_path(kwb).write_bytes(store_path(kwb).read_bytes()[:6000])


@pytest.mark.parametrize(
    ("harm", "hint"),
    [
        (make_newer, "upgrade"),
        (make_foreign, "move it"),
        (scribble_on_heading, "damaged"),
        (cut_short, "damaged"),
    ],
)
def test_a_store_that_cannot_be_read_is_left_as_it_is(used, harm, hint):
    harm(used)
    before = store_path(used).read_bytes()
    for words in (["history"], ["check", saxpy.PLAN, *SMALL], ["tune", saxpy.PLAN, *SMALL]):
        assert hint in used.error(*words, status=3)["hint"]
    assert store_path(used).read_bytes() == before


def test_runs_move_whole_and_importing_twice_changes_nothing(used, other, tmp_path):
    used.write(saxpy.SOURCE_PATH, '// it\'s "odd"; DROP TABLE runs; -- \u00e9\nbroken')
    used.result("check", saxpy.PLAN, *SMALL, status=1)
    first, second = tmp_path / "first.jsonl", tmp_path / "second.jsonl"
    assert used.result("export", "runs", first)["runs"] == 2
    assert other.result("import", "runs", first)["runs"] == 2
    again = other.result("import", "runs", first)
    assert (again["runs"], again["already_there"]) == (0, 2)
    other.result("export", "runs", second)
    assert second.read_text() == first.read_text()


@pytest.mark.parametrize(
    "harm",
    [
        lambda text: text[:-40],
        lambda text: text[: text.rindex("\n", 0, -1)],
        lambda text: text.replace("alpha * x", "alpha + x"),
        lambda text: text.replace('"verdict":"pass"', '"verdict":"great"'),
        lambda text: text.replace('"format":1', '"format":2', 1),
    ],
    ids=["torn", "line_lost", "source_changed", "verdict", "newer"],
)
def test_a_harmed_file_imports_nothing(used, other, tmp_path, harm):
    file = tmp_path / "runs.jsonl"
    used.result("export", "runs", file)
    file.write_text(harm(file.read_text()))
    assert "runs.jsonl" in other.error("import", "runs", file)["message"]
    assert runs(other) == []


@pytest.mark.parametrize("column", ["toolchain", "device", "target", "judge", "op_hash"])
def test_a_result_is_reused_only_where_all_else_is_equal(used, column):
    words = ["tune", saxpy.PLAN, *SMALL, "--top"]
    assert [used.result(*words, top)["reused"] for top in (1, 2)] == [0, 1]
    with contextlib.closing(sqlite3.connect(store_path(used))) as store, store:
        store.execute(f"UPDATE runs SET {column} = 0")
    assert used.result(*words, 3)["reused"] == 0


@pytest.mark.parametrize(
    ("program", "source"),
    [("kwb-nvrtc", saxpy.ENDLESS_COMPILE), ("kwb-worker", saxpy.endless_when("n"))],
    ids=["compiler", "worker"],
)
def test_a_process_that_is_ended_from_outside_leaves_no_verdict(used, program, source):
    def busy_children():
        for pid in processes_of(used):
            with contextlib.suppress(OSError):
                fields = Path(f"/proc/{pid}/stat").read_text().split()
                if fields[1] == f"({program})" and int(fields[13]) > os.sysconf("SC_CLK_TCK"):
                    yield int(pid)

    before = runs(used)
    used.write(saxpy.SOURCE_PATH, source)
    # On several cores, the busy process might be working on a case whose turn never comes.
    one_core = {"preexec_fn": lambda: os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])}
    process = used.start("check", saxpy.PLAN, *SMALL, "--json", **one_core)
    while not (victims := list(busy_children())):
        assert process.poll() is None
        time.sleep(0.05)
    os.kill(victims[0], signal.SIGTERM)
    assert "from outside" in json.loads(process.communicate()[0])["error"]["message"]
    assert runs(used) == before
