"""Traces with no GPU: the simulator's counts, and whole timelines from the scripted device."""

import itertools
import json
import re

import pytest

import bottleneck_table
import marked
import preparing
import saxpy

SIM = ("--device", "sim")


def counts(role):
    return {name: region["count"] for name, region in role["regions"].items()}


def use_scripted_device(kwb):
    script = {"name": "card", "target": "h100", "args": [], "time_us": "10"}
    kwb.env["KWB_SCRIPTED_DEVICE"] = str(kwb.write("../device.json", script))


def test_the_simulator_counts_each_role_s_regions_and_gives_no_time(kwb):
    result = kwb.result("trace", marked.install(kwb), "n=200", *SIM, status=0)
    roles = marked.roles(result)
    assert [role["warps"] for role in roles.values()] == ["0", "1", "2"]
    assert counts(roles["worker"]) == {"(unmarked)": 1, "add": 1, "spin": 5, "barrier": 5}
    assert counts(roles[marked.IDLER]) == {"(unmarked)": 1, "barrier": 5}
    assert counts(roles["(no role)"]) == {"(unmarked)": 1}
    assert roles["worker"]["regions"]["barrier"]["waits"] and result["notes"] == []
    assert result["overhead"] is roles["worker"]["regions"]["spin"]["total_us"] is None
    assert not kwb.result("show", result["run"])["definition"]["checked"]
    assert "GPU" in kwb.error("trace", "marked", "--perfetto", "a", *SIM, status=3)["message"]


def test_marks_that_are_off_leave_the_code_as_it_was(kwb):
    def code():
        ptx = kwb.run("compile", "marked", "n=64", "--emit", "ptx", "--output", "-").stdout
        return re.sub(r"\s*\.loc\s.*", "", ptx[ptx.index(".entry") : ptx.rindex("ret;")])

    marked.install(kwb)
    with_marks = code()
    source = kwb.workspace / "kernels/saxpy/marked.cu"
    source.write_text(re.sub(r".*(KWB_TRACE|trace.cuh).*", "", source.read_text()))
    assert code() == with_marks and "bar.sync" in with_marks


@pytest.mark.sweep
def test_a_timeline_reaches_the_terminal_perfetto_and_the_pages(kwb):
    marked.install(kwb, blocks=1, rounds=2)
    use_scripted_device(kwb)
    shown = kwb.run("trace", "marked", "n=64", "--perfetto", "trace.json").stdout
    assert "Overhead +0.0%" in shown and re.search(r"0 worker +\.+A+B+a*B+", shown)

    events = json.loads((kwb.workspace / "trace.json").read_text())["traceEvents"]
    worker = next(e for e in events if e.get("args") == {"name": "warp 0: worker"})
    track = (worker["pid"], worker["tid"])
    slices = [e for e in events if e["ph"] == "X" and (e["pid"], e["tid"]) == track]
    assert [e["name"] for e in slices] == ["(unmarked)", "add", *["spin", "barrier"] * 2]
    for before, after in itertools.pairwise(slices):
        assert before["ts"] + before["dur"] == pytest.approx(after["ts"])

    kwb.result("report", "site")
    (page,) = (path.read_text() for path in kwb.workspace.glob("site/run/*.html"))
    assert page.count("<title>spin</title>") == 2 and marked.IDLER not in page


def test_a_log_grows_until_it_holds_every_mark(kwb):
    result = kwb.result("trace", marked.install(kwb, 2500, blocks=1, cycles=1), "n=64", *SIM)
    assert counts(marked.roles(result)["worker"])["spin"] == 2500 and result["notes"] == []


def test_a_mark_that_was_not_inlined_is_named(kwb):
    result = kwb.result("trace", marked.install(kwb, inlining="__noinline__"), "n=64", *SIM)
    assert "add" not in counts(marked.roles(result)["worker"])
    assert "left out: add; make the functions __forceinline__" in result["notes"][0]


def test_a_wrong_kernel_gets_a_verdict_and_no_trace(kwb):
    result = kwb.result("trace", marked.install(kwb, error=1), "n=64", *SIM, status=1)
    assert result["verdict"] == "wrong" and "traced" not in result


def test_stages_without_marks_are_traced_too(kwb):
    bottleneck_table.install(kwb)
    result = kwb.result("trace", "mirror_steps", "n=64", "--tiling", "joint=pdl", *SIM, status=0)
    assert [stage["blocks_logged"] for stage in result["traced"]] == [4, 4, 4]
    assert result["traced"][2]["roles"][0]["warps"] == "0-7" and "no marks" in result["notes"][0]


@pytest.mark.sweep
def test_a_plan_s_preparation_runs_and_is_not_traced(kwb):
    preparing.install(kwb)
    result = kwb.result("trace", preparing.PLAN, *SIM, status=0)
    assert [stage["kernel"] for stage in result["traced"]] == ["multiply"]


@pytest.mark.parametrize("stages", [1, 2])
def test_blocks_and_warps_are_found_along_every_axis(kwb, stages):
    """A kernel's probes have its grid built in, unless two stages give it different ones."""
    marked.install(kwb)
    source = """
    #include <kwb/trace.cuh>
    __global__ void marked(const float *x, float *y, long long n, float alpha) {
      if (threadIdx.z == 2) KWB_TRACE_ROLE("top");
      for (int i = 0; i < blockIdx.z; i++) KWB_TRACE_WORK("round");
      if (blockIdx.x + blockIdx.y + blockIdx.z + threadIdx.x + threadIdx.y + threadIdx.z) return;
      for (int i = 0; i < n; i++) y[i] += alpha * x[i];
    }
    """
    first = {"kernel": "marked", "grid": [2, 3, 5], "block": [16, 4, 3]}
    second = {"kernel": "marked", "grid": [1, 2, 3], "block": [8, 4, 4]}
    first["args"], second["args"] = ["x", "y", "n", "alpha"], ["x", "y", 0, "alpha"]
    kwb.add_plan({"name": "marked", "op": "saxpy", "stages": [first, second][:stages]}, source)
    found = []
    for stage in kwb.result("trace", "marked", "n=8", *SIM, status=0)["traced"]:
        (top,) = (role for role in stage["roles"] if role["name"] == "top")
        found.append((stage["blocks_logged"], top["warps"], top["regions"][-1]["count"]))
    assert found == [(30, "4-5", 2), (6, "2", 1)][:stages]


@pytest.mark.sweep
def test_a_large_grid_is_sampled(kwb):
    saxpy.install(kwb, stages=[saxpy.stage(grid=2100, block=1024)])
    stage = kwb.result("trace", saxpy.PLAN, "n=64", *SIM, status=0)["traced"][0]
    assert (stage["blocks"], stage["blocks_logged"]) == (2100, 1050)


@pytest.mark.sweep
@pytest.mark.parametrize("plan", ["gemm_hopper", "gemm_fp8_hopper"])
def test_the_persistent_frame_has_its_roles(kwb, plan):
    roles = marked.roles(kwb.result("trace", plan, "m=256", "n=256", "k=512", *SIM, status=0))
    assert roles["producer"]["regions"]["free stage"]["count"] >= 1 and "consumer" in roles
