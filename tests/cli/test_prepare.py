"""A plan's untimed `prepare`: what it may see, how it is judged, and how an export runs it."""

import json
import subprocess
from pathlib import Path

import pytest

import exporting
import preparing
from preparing import PLAN, PREPARE, STAGE

BAD_POINTER, NOT_PREPARED = -2, -4
CANNOT_CAPTURE = 900


def with_stage(**changes):
    return {**PREPARE, "stages": [{**STAGE, **changes}]}


def test_only_the_other_stages_are_timed_and_listed(kwb):
    preparing.install(kwb)
    script = {"name": "card", "target": "h100", "time_us": "kernel == 'reverse' ? 100 : 7"}
    kwb.env["KWB_SCRIPTED_DEVICE"] = str(kwb.write("../device.json", script))
    result = kwb.result("evaluate", PLAN, status=0)
    assert (result["time_us"], len(result["stages"])) == (7, 1)
    planned = kwb.result("plan", PLAN)
    assert [launch["kernel"] for launch in planned["launches"]] == ["multiply"]
    assert (planned["prepared_bytes"], planned["scratch_bytes"]) == (164, 0)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"prepare": with_stage(args=["x", "reversed", "n"])}, "`x` is neither"),
        ({"prepare": with_stage(args=["w", "y", "n"])}, "`y` is neither"),
        ({"prepare": with_stage(args=[{"struct": [{"tensor": "x"}]}])}, "`x` is neither"),
        (
            {
                "prepare": with_stage(args=["w", "kept", "n"]),
                "scratch": {"kept": {"dtype": "f32", "shape": ["n"]}},
            },
            "`kept` is neither",
        ),
        (
            {
                "prepare": with_stage(args=["x_map"]),
                "maps": {"x_map": {"tensor": "x", "box": [1, 8]}},
            },
            "x_map",
        ),
        ({"prepare": with_stage(symbols={"table": "x"})}, "has no `symbols`"),
        ({"prepare": {**PREPARE, "stages": [{"id": "all", "plan": PLAN}]}}, "has no `plan`"),
        ({"ranks": 1}, "`ranks`"),
    ],
)
def test_prepare_is_given_nothing_but_constants(kwb, changes, words):
    preparing.install(kwb, **changes)
    assert words in kwb.error("plan", PLAN)["message"]


def test_a_parent_may_bind_only_a_constant_to_what_is_prepared(kwb):
    preparing.install(kwb)
    child = {"id": "inner", "plan": PLAN, "params": {"rows": "rows", "n": "n"}}
    parent = {"name": "outer", "op": "rescale", "dynamic": ["rows", "n"], "stages": [child]}
    kwb.add_plan(parent, "")
    kwb.result("check", "outer", "--device", "sim", status=0)
    kwb.add_plan({**parent, "stages": [{**child, "bind": {"w": "x"}}]}, "")
    assert "`x` is neither" in kwb.error("plan", "outer")["message"]


@pytest.mark.parametrize(
    ("when_preparing", "when_timed", "verdict", "cause"),
    [
        ("", "reversed[n] = 1", "wrong", "prepared_changed"),
        ("if (threadIdx.x == 0) w[0] = 77", "", "wrong", "input_changed"),
        ("if (threadIdx.x == 0) remembered = w", "", "wrong", "global_changed"),
        ("if (threadIdx.x == 0) reversed[n + 1] = 0", "", "fault", "out_of_bounds"),
        ("", "if (threadIdx.x == 0) y[blockIdx.x * n] += 0 * reversed[n]", "wrong", "not_finite"),
    ],
)
def test_what_is_prepared_is_judged(kwb, when_preparing, when_timed, verdict, cause):
    preparing.install(kwb, when_preparing, when_timed)
    result = kwb.result("check", PLAN, "--device", "sim", status=1)
    assert (result["verdict"], result["cause"]) == (verdict, cause)


def test_the_arguments_of_prepare_must_fit_its_kernel(kwb):
    preparing.install(kwb, prepare=with_stage(args=["w", "reversed"]))
    assert kwb.result("check", PLAN, "--device", "sim", status=1)["verdict"] == "invalid"


def test_an_export_launches_only_what_was_prepared_for_its_params(kwb):
    preparing.install(kwb)
    exporting.export(kwb, PLAN)
    prepare = exporting.PREPARE
    captured = prepare.replace("(CUstream)1", "(CUstream)2")
    unprepared, shared, resized, without_memory, in_graph = exporting.record(
        kwb,
        [
            "",
            f"tensors.y = NULL; {prepare}; tensors.y = (void *)256; tensors.w = 0; params.rows = 9",
            f"{prepare}; params.n = 41",
            f"tensors.prepared.memory = NULL; if ({prepare} != {BAD_POINTER}) return 1",
            f"if ({captured} != {CANNOT_CAPTURE}) return 1",
        ],
    )
    reverse, multiply = shared["kernels"]
    assert shared["status"] == 0 and multiply["grid"] == [9, 1, 1]
    assert reverse["kernel"] == "reverse" and reverse["args"][1] == multiply["args"][1]
    assert (resized["status"], len(resized["kernels"])) == (NOT_PREPARED, 1)
    for refused in (unprepared, without_memory, in_graph):
        assert (refused["status"], refused["log"]) == (NOT_PREPARED, [])


@pytest.mark.slow
def test_the_library_launches_only_what_was_prepared_for_its_params(kwb):
    preparing.install(kwb)
    kwb.result("check", PLAN, "--device", "sim", status=0)
    exporting.copy_to_h100(kwb, [{}])
    program, env = exporting.build_on_stand_in(kwb, "prepared")
    done = subprocess.run(program, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    said = dict(line.split(": ", 1) for line in done.stdout.splitlines())
    assert said == {
        "bytes": "256",
        "plain": "this plan needs its weights prepared",
        "too early": "this plan needs its weights prepared",
        "no memory": "the memory for the prepared weights is missing, or not aligned to 256 bytes",
        "no weights": "`w` is missing",
        "prepare": "ok",
        "other rows": "ok",
        "other n": "the weights were prepared for another shape or plan",
    }
    reverse, multiply = map(json.loads, Path(env["DRIVER_LOG"]).read_text().splitlines())
    assert (reverse["kernel"], multiply["grid"]) == ("reverse", [2, 1, 1])
    assert reverse["args"][1] == multiply["args"][1] == (4 << 40).to_bytes(8, "little").hex()


def test_a_version_gets_its_own_copy_of_a_prepare_that_it_changes(kwb):
    preparing.install(kwb)
    for name in ("reverse", PLAN):
        path = f"kernels/rescale/{name}.cu"
        source = (kwb.workspace / path).read_text().replace("n - 1 - i", "PLACE")
        kwb.write(path, '#include "place.cuh"\n' + source)
    kwb.write("kernels/rescale/place.cuh", "#define PLACE (n - 1 - i)\n")

    def propose(parent, **edit):
        return kwb.call("propose", parent=parent, edits=[edit], device="sim")["result"]

    moved = propose(PLAN, file="place.cuh", old="n - 1 - i", new="n - i")
    assert moved["verdict"] == "pass"
    assert (
        propose(moved["plan"], file=f"{moved['plan']}.reverse.cu", old="= w[i]", new="= -w[i]")[
            "verdict"
        ]
        == "wrong"
    )
    assert "-w" not in (kwb.workspace / f"kernels/rescale/{moved['plan']}.reverse.cu").read_text()
