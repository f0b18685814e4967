"""`kwb --remote`, against a server on loopback."""

import base64
import json
import os
import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

import saxpy
from serving import (
    FLAWED_COUNTS,
    SEARCH,
    TOKEN,
    candidates,
    essence,
    flawed_workspace,
    serve,
    stored_runs,
    workspace,
)

SMALL = ("n=64", "--device", "sim")
DEVLOG = f"devlogs/{saxpy.PLAN}.md"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    root = tmp_path_factory.mktemp("remote")
    host = workspace(root, "host")
    scratch = root / "scratch"
    scratch.mkdir()
    host.env["TMPDIR"] = str(scratch)
    with serve(host) as running:
        yield running
    assert stored_runs(host) == [] and content(host) == {} and list(scratch.iterdir()) == []


def content(kwb):
    files = (path for path in kwb.workspace.glob("[!.]*/**/*") if path.is_file())
    return {str(path.relative_to(kwb.workspace)): path.read_bytes() for path in files}


def has_a_socket(process):
    """The client opens one only after it has packed its files."""
    assert process.poll() is None
    for fd in Path(f"/proc/{process.pid}/fd").iterdir():
        with suppress(FileNotFoundError):  # closed since it was listed
            if os.readlink(fd).startswith("socket:"):
                return True
    return False


@contextmanager
def unanswered_call(server, kwb, *words):
    """A client that has packed its files. The server stands still until the block ends."""
    server.process.send_signal(signal.SIGSTOP)
    try:
        process = kwb.start(*server.remote(kwb), *words, "--json")
        while not has_a_socket(process):
            time.sleep(0.01)
        yield process
    finally:
        server.process.send_signal(signal.SIGCONT)


def edit(old, new, parent=saxpy.PLAN):
    edits = json.dumps([{"file": f"kernels/saxpy/{parent}.cu", "old": old, "new": new}])
    return "propose", parent, *SMALL, "--seed", 1, "--edits", edits


def test_propose_and_tune_give_what_they_give_locally(server, tmp_path):
    here, laptop = flawed_workspace(tmp_path, "here"), flawed_workspace(tmp_path, "laptop")
    laptop.env["KWB_CUDA"] = str(tmp_path / "no-toolkit")
    second = "saxpy_strided_v2"
    steps = [
        (edit("alpha * x[i]", "2 * x[i]"), "wrong", second),
        (edit("2 * x[i]", "x[i] * alpha", second), "pass", second),
        (edit("x[i] * alpha", "(x[i] * alpha)", second), "pass", "saxpy_strided_v3"),
    ]
    for words, verdict, name in steps:
        result = laptop.result(*server.remote(laptop), *words)
        assert (result["verdict"], result["plan"]) == (verdict, name)
        assert essence(result) == essence(here.result(*words))
        assert laptop.result("show", result["run"])["definition"]["verdict"] == verdict
    for from_store in (False, True):
        result = laptop.result(*server.remote(laptop), *SEARCH, "--device", "sim")
        assert (result["counts"], result["from_store"]) == (FLAWED_COUNTS, from_store)
        assert essence(result) == essence(here.result(*SEARCH, "--device", "sim"))
    assert candidates(laptop) == candidates(here)
    assert content(laptop) == content(here) and DEVLOG in content(laptop)


def test_a_base_and_a_retirement_travel(server, kwb):
    saxpy.install(kwb)
    thin = {"format": 1, "name": "saxpy_thin", "op": "saxpy", "extends": saxpy.PLAN}
    kwb.write("plans/saxpy/saxpy_thin.json", thin)
    for retired, other in [("saxpy_thin", saxpy.PLAN), (saxpy.PLAN, "saxpy_thin")]:
        kwb.result("retire", retired)
        kwb.result("retire", other, "--undo")
        checked = kwb.result(*server.remote(kwb), "check", "saxpy", *SMALL)
        assert (checked["plan"], checked["verdict"]) == (other, "pass")


def test_a_suite_file_and_large_files_travel(server, kwb, tmp_path):
    saxpy.install(kwb)
    kwb.write("kernels/saxpy/large.bin", bytes(range(256)) * (7 << 12))
    suite = tmp_path / "mine.json"
    rows = [{"op": "saxpy", "params": {"n": n}} for n in (5, 6)]
    suite.write_text(json.dumps({"format": 1, "rows": rows}))
    before = content(kwb)
    result = kwb.result(*server.remote(kwb), "bench", suite, "--top", 1, "--device", "sim")
    assert [(row["params"]["n"], row["verdict"]) for row in result["rows"]] == [
        (5, "pass"),
        (6, "pass"),
    ]
    assert content(kwb) == {**before, DEVLOG: content(kwb)[DEVLOG]}
    kwb.env["KWB_TOKEN"] = "wrong"
    assert kwb.error("--remote", server.url, "check", saxpy.PLAN)["code"] == "denied"


@pytest.mark.slow
def test_fifty_remote_clients_in_one_workspace_lose_no_result(server, kwb):
    saxpy.install(kwb)
    words = (*server.remote(kwb), "check", saxpy.PLAN, "--device", "sim")
    with ThreadPoolExecutor(50) as clients:
        results = list(clients.map(lambda n: kwb.result(*words, f"n={n}"), range(1, 51)))
    assert {(run["id"], run["params"]["n"], run["verdict"]) for run in stored_runs(kwb)} == {
        (result["run"], n, "pass") for n, result in enumerate(results, 1)
    }


def test_proposals_at_once_become_different_versions(server, kwb):
    saxpy.install(kwb)
    proposals = [
        (*server.remote(kwb), *edit("alpha *", f"/* {i} */ (alpha + {i} * 0) *")) for i in range(3)
    ]
    with ThreadPoolExecutor(3) as clients:
        names = {result["plan"] for result in clients.map(lambda p: kwb.result(*p), proposals)}
    assert names == {f"saxpy_strided_v{i}" for i in (2, 3, 4)}


def test_a_returned_file_does_not_replace_a_link(server, kwb):
    saxpy.install(kwb)
    link = kwb.workspace / "kernels/saxpy/saxpy_strided_v2.cu"
    link.symlink_to("../../../unmounted.cu")
    error = kwb.error(*server.remote(kwb), *edit("alpha *", "(alpha) *"))
    returned = Path(error["hint"].split()[-1]) / "kernels/saxpy" / link.name
    assert link.is_symlink() and not link.exists() and "(alpha) *" in returned.read_text()


def test_a_file_that_changed_on_both_sides_is_kept_twice(server, kwb):
    saxpy.install(kwb)
    with unanswered_call(server, kwb, *edit("alpha *", "(alpha) *")) as process:
        mine = kwb.write("kernels/saxpy/saxpy_strided_v2.cu", "// mine")
    error = json.loads(process.communicate()[0])["error"]
    assert mine.read_text() == "// mine" and len(stored_runs(kwb)) == 1
    returned = Path(error["hint"].split()[-1])
    assert "(alpha) *" in (returned / "kernels/saxpy/saxpy_strided_v2.cu").read_text()


def test_calls_of_other_fronts_go_there_too(server, kwb):
    kwb.env["KWB_CUDA"] = str(kwb.workspace / "no-toolkit")
    call = json.dumps({"tool": "compile", "args": {"plan": saxpy.install(kwb)}})
    assert json.loads(kwb.run("call", call).stdout)["error"]["code"] == "missing"
    assert json.loads(kwb.run(*server.remote(kwb), "call", call).stdout)["ok"]


def test_an_interrupted_search_keeps_its_runs(server, kwb):
    tiling = {"warps": {"default": 1, "values": [1, 2, 4, 8]}}
    saxpy.install(kwb, saxpy.endless_when("cfg::warps == 8"), tiling=tiling)
    process = kwb.start(*server.remote(kwb), *SEARCH, "--device", "sim", "--json")
    while len(stored_runs(kwb)) < 3:
        assert process.poll() is None
        time.sleep(0.01)
    process.send_signal(signal.SIGINT)
    assert json.loads(process.communicate()[0])["error"]["code"] == "cancelled"
    assert sorted(run["tiling"]["warps"] for run in stored_runs(kwb)) == [1, 2, 4]


def test_what_is_written_into_a_devlog_meanwhile_stays(server, kwb):
    saxpy.install(kwb)
    with unanswered_call(server, kwb, *SEARCH, "--device", "sim") as process:
        kwb.write(DEVLOG, "# saxpy_strided\n\nA thought in between.\n")
    assert json.loads(process.communicate()[0])["ok"]
    devlog = (kwb.workspace / DEVLOG).read_text()
    assert "A thought in between." in devlog and "n=64" in devlog


def test_refusals_and_absent_servers_are_explained(server, kwb):
    kwb.env.pop("KWB_TOKEN", None)
    error = kwb.error("--remote", server.url, "check", "rmsnorm_rows")
    assert error["code"] == "denied" and "KWB_TOKEN" in error["hint"]
    assert "URL" in kwb.error("--remote", "gpu-host", "target")["message"]
    assert kwb.error(*server.remote(kwb), "check", "rmsnorm_row") == kwb.error(
        "check", "rmsnorm_row"
    )
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unused.getsockname()[1]}"
        assert not json.loads(kwb.run("--remote", url, "target", "--json").stdout)["ok"]
        assert kwb.result("--remote", url, "history") == {"runs": []}


def send_parcel(server, *lines, **changes):
    call = {"format": 1, "kwb": "0", "corpus": "0", "tool": "list", "args": {}, **changes}
    body = "".join(json.dumps(line) + "\n" for line in [{"call": call}, *lines])
    answer = server.request("POST", "/api/parcel", body, TOKEN).text.splitlines()
    return json.loads(answer[-1])["reply"]["error"]


def test_faulty_parcels_are_refused(server):
    assert "ships other plans" in send_parcel(server)["message"]
    assert "format" in send_parcel(server, format=2)["message"]
    for line in (
        {"runs": {"id": 1}},
        {"other": 1},
        [],
        {"file": {"path": "plans/a", "base64": "!"}},
    ):
        assert send_parcel(server, line)["code"] == "bad_input"
    for path in ("../x", "/x", "plans/../../x", ".kwb/store.db", "plans", "plans/.x"):
        file = {"path": path, "base64": base64.b64encode(b"x").decode()}
        assert send_parcel(server, {"file": file})["code"] == "denied", path
