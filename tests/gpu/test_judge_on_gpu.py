"""The judge, the timer and the search on a real GPU."""

import json
import shutil
import subprocess
import sys

import pytest

import corpus_table
import defect_table
from harness import corpus_plans

VISIBLE = [defect for defect in defect_table.DEFECTS if defect.on_gpu] + defect_table.HONEST

SLEEPER = """
// axpy, slowed down by `delay`. Where `delay` is a multiple of 5 it can also fault or stall.
#include "../defect.cuh"
extern "C" __global__ void axpy(const float* x, float* y, const int* flag, int n, float alpha) {
  if (cfg::hostile && cfg::delay % 10 == 5) __trap();
  if (cfg::hostile && cfg::delay % 10 == 0) stall(flag);
  const long long start = clock64();
  while (clock64() - start < cfg::delay * 4000) {}
  for (int i = threadIdx.x; i < n; i += blockDim.x) y[i] += alpha * x[i];
}
"""

HOARDER = """
// axpy, with loads that ask L2 to keep their lines if `hoard` is set.
extern "C" __global__ void axpy(const float* x, float* y, int n, float alpha) {
  const auto load = [](const float* from) {
    if (!cfg::hoard) return *from;
    float value;
    asm("{ .reg .b64 policy; createpolicy.fractional.L2::evict_last.b64 policy, 1.0;"
        "  ld.global.L2::cache_hint.f32 %0, [%1], policy; }" : "=f"(value) : "l"(from));
    return value;
  };
  for (int i = threadIdx.x; i < n; i += blockDim.x) y[i] = load(y + i) + alpha * load(x + i);
}
"""


def add_sleeper(kwb):
    defect_table.install(kwb)
    delays = [9, 10, 4, 5, 7, 3, 8, 6, 11, 12]
    plan = {
        "name": "sleeper",
        "op": "axpy",
        "dynamic": ["n", "alpha"],
        "tiling": {"delay": {"default": 9, "values": delays}, "hostile": {"default": False}},
        "scratch": {"flag": {"dtype": "i32", "shape": [1], "init": "zero"}},
        "stages": [
            {
                "kernel": "axpy",
                "grid": [1],
                "block": [256],
                "args": ["x", "y", "flag", "n", "alpha"],
            }
        ],
    }
    return kwb.add_plan(plan, SLEEPER)


def serve(kwb, calls):
    """The results of several calls to one process."""
    lines = "".join(json.dumps({"tool": tool, "args": args}) + "\n" for tool, args in calls)
    replies = [json.loads(line) for line in kwb.run("call", input=lines).stdout.splitlines()]
    assert len(replies) == len(calls) and all(reply["ok"] for reply in replies), replies
    return [reply["result"] for reply in replies]


@pytest.mark.parametrize("defect", VISIBLE, ids=str)
def test_defect_gets_its_verdict(kwb, defect):
    defect_table.install(kwb)
    defect_table.judge(kwb, defect, "cuda:0")


@pytest.mark.parametrize("plan", corpus_plans())
def test_corpus_plan_passes_on_twenty_seeds(kwb, plan):
    if "multimem" in plan:
        pytest.skip("multicast needs a GPU for each rank")
    if "network" in plan:
        pytest.skip("test_nodes_on_gpu.py gives each node a process")
    target = kwb.result("target")["name"]
    if not corpus_table.admits(kwb, plan, target):
        pytest.skip("it is written for another architecture")
    params = corpus_table.small_params(kwb, plan, target)
    first = int(kwb.env["KWB_TEST_SEED"])
    checks = [{"plan": plan, "params": params, "seed": first + 1000 * i} for i in range(20)]
    results = serve(kwb, [("check", check) for check in checks])
    assert [result["verdict"] for result in results] == ["pass"] * 20, results
    assert len({result["seed"] for result in results}) == 20


def test_search_survives_faults_and_stalls(kwb):
    plan = add_sleeper(kwb)
    calm = kwb.result("tune", plan)
    hostile = kwb.result("tune", plan, "--tiling", "hostile=true", "--timeout", "1.5")
    assert calm["counts"] == {"pass": 10}
    assert hostile["counts"] == {"pass": 8, "fault": 1, "timeout": 1}
    assert hostile["best"]["tiling"]["delay"] == calm["best"]["tiling"]["delay"] == 3


def test_a_repeat_comes_from_the_store_and_a_stopped_search_goes_on(kwb):
    plan = add_sleeper(kwb)
    first = kwb.result("tune", plan, "--budget", "0.001")
    assert not first["complete"] and first["tried"] < 10
    second = kwb.result("tune", plan)
    assert second["complete"] and second["reused"] == first["tried"] and not second["from_store"]
    third = kwb.result("tune", plan)
    assert third["from_store"] and third["best"] == second["best"]
    assert "delay=3" in (kwb.workspace / "devlogs/sleeper.md").read_text()


def test_server_answers_after_a_fault(kwb):
    defect_table.install(kwb)
    calls = [
        ("check", {"plan": "axpy_defects", "tiling": {"defect": d}}) for d in ("traps", "none")
    ]
    assert [result["verdict"] for result in serve(kwb, calls)] == ["fault", "pass"]


def test_a_kernel_is_no_different_from_itself(kwb):
    args = {"a": "rmsnorm_vector", "b": "rmsnorm_vector", "params": {"tokens": 2048}}
    outcomes = [result["outcome"] for result in serve(kwb, [("compare", args)] * 20)]
    print("no difference in", outcomes.count("no difference"), "of 20")
    assert outcomes.count("no difference") >= 19, outcomes


def test_compare_sees_a_real_difference(kwb):
    plan = add_sleeper(kwb)
    result = kwb.result("compare", plan, plan, "--tiling-a", "delay=11", "--tiling-b", "delay=12")
    assert result["outcome"] == "faster"
    assert 1.02 < result["interval"][0] <= result["speedup"] <= result["interval"][1] < 1.12


def test_the_flush_is_not_in_the_time_and_warm_is_labelled(kwb):
    tiny = kwb.result("evaluate", "rmsnorm_vector", "tokens=1", "hidden=8")
    assert tiny["timer"] == "cupti" and tiny["time_us"] < 4
    assert tiny["q1_us"] <= tiny["time_us"] <= tiny["q3_us"] and tiny["samples"] >= 40
    assert tiny["conditions"]["sm_mhz_min"] > 0 and tiny["distribution"] == "normal"
    cold = kwb.result("evaluate", "rmsnorm_vector", "tokens=1024")
    warm = kwb.result("evaluate", "rmsnorm_vector", "tokens=1024", "--warm")
    assert (cold["cache"], warm["cache"]) == ("cold", "warm")
    assert warm["time_us"] < 0.95 * cold["time_us"]
    assert "warning" not in cold and "warning" not in warm


def test_a_kernel_cannot_keep_its_inputs_in_a_cold_cache(kwb):
    """One warp walks the tensors, so its time is the latency of the memory that holds them."""
    defect_table.install(kwb)
    stage = {"kernel": "axpy", "grid": [1], "block": [32], "args": ["x", "y", "n", "alpha"]}
    tiling = {"hoard": {"default": False}}
    plan = {"name": "hoarder", "op": "axpy", "tiling": tiling, "stages": [stage]}
    kwb.add_plan({**plan, "dynamic": ["n", "alpha"]}, HOARDER)

    def time_us(*words):
        return kwb.result("evaluate", "hoarder", "n=4096", *words, status=0)["time_us"]

    cold, warm, hoarding = time_us(), time_us("--warm"), time_us("--tiling", "hoard=true")
    print(f"cold {cold} us, warm {warm} us, cold with evict_last {hoarding} us")
    assert warm < 0.8 * cold
    assert hoarding > 0.95 * cold


def test_an_impossible_time_is_flagged(kwb):
    defect_table.install(kwb)
    op = json.loads((kwb.workspace / "plans/axpy/op.json").read_text())
    kwb.write("plans/axpy/op.json", {**op, "flops": "1e12"})
    assert "roofline" in kwb.result("evaluate", "axpy_defects")["warning"]


def test_pipelines_fork_join_and_overlap(kwb):
    defect_table.install(kwb)
    source = """
    #include <kwb/launch.cuh>
    template <int Half> __global__ void scale(const float* x, float* t, int n, float alpha) {
      const long long start = clock64();
      while (clock64() - start < 60000) {}
      for (int i = 2 * threadIdx.x + Half; i < n; i += 2 * blockDim.x) t[i] += alpha * x[i];
    }
    __global__ void add(const float* t, float* y, int n) {
      kwb::wait_for_previous_kernel();
      for (int i = threadIdx.x; i < n; i += blockDim.x) y[i] += t[i];
    }
    __global__ void rest() {}
    """
    shape = {"grid": [1], "block": [256]}
    halves = [{"kernel": f"scale<{h}>", **shape, "args": ["x", "t", "n", "alpha"]} for h in (0, 1)]
    plan = {
        "name": "forked",
        "op": "axpy",
        "scratch": {"t": {"dtype": "f32", "shape": ["n"], "init": "zero"}},
        "stages": [
            {"concurrent": halves},
            {"kernel": "rest", **shape, "args": [], "cooperative": True},
            {"kernel": "add", **shape, "args": ["t", "y", "n"], "pdl": True},
        ],
    }
    result = kwb.result("evaluate", kwb.add_plan(plan, source), status=0)
    first, second, _, last = result["stages"]
    assert result["time_us"] < first["time_us"] + second["time_us"]
    assert last["start_us"] >= first["start_us"] + first["time_us"] - 1
    assert result["busy_us"] <= result["time_us"]


def test_tensors_past_two_to_the_31_elements(kwb):
    shape = ["tokens=175000", "hidden=12288", "dtype=f16"]
    source = kwb.result("show", "rmsnorm_vector")
    (text,) = source["sources"].values()
    narrow = text.replace("long long row = (long long)", "int row = (int)")
    assert narrow != text
    plan = {**source["definition"], "name": "narrow"}
    assert kwb.result("check", kwb.add_plan(plan, narrow), *shape)["verdict"] in ("fault", "wrong")
    assert kwb.result("check", "rmsnorm_vector", *shape)["verdict"] == "pass"


def test_scratch_that_does_not_fit_costs_one_candidate(kwb):
    defect_table.install(kwb)
    plan = json.loads((kwb.workspace / "plans/axpy/axpy_defects.json").read_text())
    plan["tiling"] = {"defect": plan["tiling"]["defect"], "size": {"values": [1 << 40, 1]}}
    plan["scratch"]["spare"]["shape"] = ["size"]
    kwb.write("plans/axpy/axpy_defects.json", plan)
    result = kwb.result("tune", "axpy_defects", "--tiling", "defect=none")
    assert result["counts"] == {"unsupported": 1, "pass": 1}


def test_printf_is_captured(kwb):
    defect_table.install(kwb)
    path = kwb.workspace / "kernels/axpy/axpy_defects.cu"
    path.write_text(
        path.read_text().replace("misbehave(x, y, flags, n);", 'printf("n=%lld\\n", n);')
    )
    assert "n=1000\n" in kwb.result("check", "axpy_defects", status=0)["output"]


@pytest.mark.skipif(not shutil.which("compute-sanitizer"), reason="needs compute-sanitizer")
def test_sanitizer_names_the_line(kwb):
    defect_table.install(kwb)
    result = kwb.result("check", "axpy_defects", "--tiling", "defect=wild_read", "--sanitize")
    assert result["verdict"] == "fault" and "axpy_defects.cu" in result["reason"]
    assert "compute-sanitizer" in json.dumps(result)


def test_two_processes_take_turns(kwb):
    words = ["evaluate", "rmsnorm_vector", "tokens=16384", "--json"]
    alone = kwb.result(*words[:-1])["time_us"]
    for process in [kwb.start(*words) for _ in range(3)]:
        assert json.loads(process.communicate()[0])["result"]["time_us"] < 1.1 * alone


LOAD = """
import sys, torch
a = torch.randn(8192, 8192, device="cuda", dtype=torch.bfloat16)
(a @ a).sum().item()
print(flush=True)
sys.stdin.readline()
while True:
    (a @ a @ a @ a).sum().item()
"""


def test_another_program_s_work_is_noticed_and_its_idle_memory_is_not(kwb):
    pytest.importorskip("torch")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", LOAD], **pipes) as other:
        try:
            other.stdout.readline()
            idle = kwb.result("evaluate", "gemm")
            other.stdin.close()
            busy = kwb.result("evaluate", "gemm")
        finally:
            other.kill()
    print("idle", idle["time_us"], idle["conditions"], "busy", busy["time_us"], busy["conditions"])
    assert "disturbed" not in idle and idle["conditions"]["other_work"] < 0.02
    assert "another program" in busy["disturbed"] and busy["speedup"] is None
    runs = kwb.result("history", "gemm")["runs"]
    assert [run["time_us"] for run in runs] == [None, idle["time_us"]]


def test_results_are_not_served_for_another_target(kwb):
    other = "a100" if kwb.result("target")["name"] != "a100" else "h200"
    assert kwb.result("tune", "rmsnorm_vector", "tokens=4", "--top", "1")["measured"]
    assert (
        "leave out --target"
        in kwb.error("tune", "rmsnorm", "--target", other, "--device", "cuda:0")["hint"]
    )


def test_plan_answers_without_starting_the_driver(kwb, tmp_path):
    def loads_the_driver(command):
        logs = {"LD_DEBUG": "files", "LD_DEBUG_OUTPUT": str(tmp_path / command)}
        kwb.result(command, "rmsnorm_vector", status=0, env={**kwb.env, **logs})
        return any("libcuda.so" in log.read_text() for log in tmp_path.glob(f"{command}.*"))

    assert loads_the_driver("check")
    assert not loads_the_driver("plan")


def test_measured_ceilings_are_near_the_datasheet(kwb):
    target = kwb.result("target", "--measure")
    if target["bandwidth_gbs"] is None:
        pytest.skip("this card is not in plans/targets.json")
    assert 0.82 < target["measured"]["copy_gbs"] / target["bandwidth_gbs"] < 1
    assert kwb.result("target")["measured"] == target["measured"]


def test_rates_derived_from_the_driver_are_near_the_datasheet_s(kwb):
    stated = kwb.result("target")
    if "derived" in stated:
        pytest.skip("no target gives this card's rates")
    unnamed = {**kwb.result("show", stated["name"])["definition"], "device_names": []}
    kwb.write("plans/targets.json", {"format": 1, "targets": {stated["name"]: unnamed}})
    card = kwb.result("target")
    assert sorted(card["derived"]) == ["bandwidth_gbs", "clock_mhz", "peak_tflops"]
    assert card["bandwidth_gbs"] == pytest.approx(stated["bandwidth_gbs"], rel=0.07)
    assert 1 <= card["clock_mhz"] / stated["clock_mhz"] < 1.3
    assert card["peak_tflops"]["bf16"] >= 0.99 * stated["peak_tflops"]["bf16"]
