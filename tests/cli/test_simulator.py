"""The simulator finds each hazard at its line, and passes the right forms of the same code."""

import json
import os
import re
import shutil

import pytest

import defect_table
from harness import ROOT, Kwb

HAZARDS = ROOT / "tests/hazards"

# A defect, the verdict and cause, words of the reason, and changes to the stage. The verdict
# "hazard" stands for a pass that names one.
THREADS = [
    ("none", "pass", ""),
    ("same_value", "pass", ""),
    ("with_syncwarp", "pass", ""),
    ("discards_unwritten", "pass", ""),
    ("widened_load", "pass", ""),
    ("spin_lock", "pass", ""),
    ("waits_for_last_block", "pass", ""),
    ("waits_for_previous", "pass", "", {"pdl": True}),
    ("past_shared", "fault out_of_bounds", "thread 127 of block 0 writes 4 bytes at byte 512 of"),
    ("past_dynamic", "fault out_of_bounds", "dynamic shared memory, which has 64: "),
    ("uses_padding", "fault out_of_bounds", "which has 12: 4 bytes past its end"),
    ("past_local", "fault out_of_bounds", "its local memory"),
    ("null_pointer", "fault out_of_bounds", "null pointer"),
    ("peeks", "fault out_of_bounds", "near no tensor"),
    ("misaligned_vector", "fault misaligned", "`spare` with `st.shared.v4.f32`"),
    ("unwritten", "fault uninitialized_shared", "thread 118 of block 0 reads byte 36 of"),
    ("no_barrier", "fault shared_race", "no barrier orders the two"),
    ("reuses_early", "fault shared_race", "kernels/mirror/threads.cu"),
    ("two_writers", "fault shared_race", "which thread 0 wrote"),
    ("no_syncwarp", "fault shared_race", "__syncwarp()"),
    ("early_access", "fault early_access", "mark it `constant` in the op", {"pdl": True}),
    ("barrier_count", "timeout deadlock", "barrier 1, which 128 of 160 threads have reached"),
    ("split_warp", "timeout deadlock", "for lanes of its warp that are elsewhere"),
    ("unknown_instruction", "unsupported instruction", "`pmevent`"),
]
COPIES = [
    ("none", "pass", ""),
    ("waits_for_copies", "pass", ""),
    ("reads_back", "pass", ""),
    ("waits_for_too_few", "fault shared_race", "needs cp.async.wait_group"),
    ("barrier_is_no_wait", "fault shared_race", "wait for the phase of its mbarrier"),
    ("expects_too_little", "fault shared_race", "expects all its bytes"),
    ("expects_too_much", "timeout deadlock", "lacks 0 of 1 arrivals and has 512 bytes outstanding"),
    ("init_unpublished", "fault shared_race", "the shared `full`"),
    ("store_unfenced", "fault shared_race", "fence.proxy.async"),
    ("store_unawaited", "fault shared_race", "needs cp.async.bulk.wait_group"),
    ("reads_back_early", "fault global_race", "wait_group, without .read"),
    ("product_unfenced", "fault shared_race", "fence.proxy.async"),
    ("uses_sums_early", "fault early_access", "wgmma.wait_group"),
    ("overwrites_operand", "fault shared_race", "needs wgmma.wait_group"),
    ("leaves_early", "fault block_exited", "shared memory of block 1"),
    ("outlives_neighbour", "fault block_exited", "shared memory of block 0"),
]
BLOCKS = [
    ("none", "pass", ""),
    ("one_thread_fences", "pass", ""),
    ("acquire_and_release", "pass", ""),
    ("resets_counter", "pass", ""),
    ("same_value", "pass", ""),
    ("compares_and_swaps", "pass", ""),
    ("no_release", "fault global_race", "__threadfence() before it is written"),
    ("narrow_release", "fault global_race", "__threadfence() before it is written"),
    ("signals_early", "fault global_race", "of `staged`"),
    ("no_acquire", "fault global_race", "needs an acquire of the scope .gpu"),
    ("narrow_acquire", "fault global_race", "needs an acquire of the scope .gpu"),
    ("narrow_atomic", "fault global_race", "does not include the other thread"),
    ("two_writers", "fault global_race", "byte 4 of `flags`, which thread 0 of block 0 wrote"),
    ("first_block_clears", "fault global_race", "blocks run in any order"),
    ("no_acquire_past_l1", "hazard missing_fence", "needs an acquire"),
    ("read_only_load", "hazard stale_read", "ld.global.nc"),
    ("looks_before_atomic", "hazard stale_read", "may give an old value"),
]
LANES = [
    ("none", "pass", ""),
    ("halves_meet_apart", "pass", ""),
    ("ignores_absent_lane", "pass", ""),
    ("registers_fit", "pass", "", {"block": 384}),
    ("half_meets", "fault shared_race", "__syncwarp()"),
    ("halves_of_a_word", "fault global_race", "thread 0 of block 0 reads byte 2 of `staged`"),
    ("not_in_mask", "fault bad_operand", "mask 0xffff, which leaves out its own lane"),
    ("uses_absent_lane", "fault absent_lane", "lane 16, which its mask leaves out"),
    ("too_many_registers", "timeout deadlock", "setmaxnreg for 240", {"block": 384}),
    ("volatile_lanes", "hazard warp_synchronous", "volatile does not keep"),
    ("one_lane_signals", "hazard warp_synchronous", "is another lane's"),
    ("unfenced_flag", "hazard missing_fence", "__threadfence_block()"),
    ("masks_differ", "hazard divergent_collective", "must give the same"),
    ("split_barrier", "hazard divergent_collective", "the same __syncthreads()"),
]
PROXIES = [
    ("none", "pass", ""),
    ("fences_before_relaxed", "pass", ""),
    ("global_unfenced", "fault global_race", "fence.proxy.async that covers global memory"),
    ("others_commit", "fault shared_race", "cp.async.wait_group by the thread that made it"),
    ("other_lane_waits", "fault shared_race", "bulk.wait_group by the thread that made it"),
    ("overwrites_a", "fault early_access", "may still be reading as its A"),
    ("greets_too_early", "fault block_not_started", "block 1, which may not have started"),
    ("relaxed_arrival", "fault shared_race", "only a relaxed arrival orders the two"),
    ("refill_unfenced", "hazard missing_proxy_fence", "fence.proxy.async"),
    ("reads_copy_of_neighbour", "hazard warp_synchronous", "__syncwarp()"),
    ("exits_while_storing", "hazard unfinished_store", "wait_group.read"),
    ("no_wgmma_fence", "hazard missing_wgmma_fence", "wgmma.fence"),
    ("init_unfenced", "hazard missing_fence", "fence.mbarrier_init"),
    ("narrow_arrival", "hazard missing_fence", ".release.cluster"),
]
TABLES = {
    "threads": THREADS,
    "copies": COPIES,
    "blocks": BLOCKS,
    "lanes": LANES,
    "proxies": PROXIES,
}


@pytest.fixture(scope="module")
def kwb(tmp_path_factory):
    """One workspace for all, so that each reference is compiled once."""
    return Kwb(tmp_path_factory.mktemp("workspace"))


def check(kwb, file, hazard, *words, **stage):
    shutil.copytree(HAZARDS, kwb.workspace, dirs_exist_ok=True)
    source = (HAZARDS / f"kernels/mirror/{file}.cu").read_text()
    names = sorted({"none", hazard, *re.findall(r"HAS\((\w+)\)", source)})
    scratch = {"flags": {"dtype": "i32", "shape": [4], "init": "zero"}}
    if "staged" in source:
        scratch["staged"] = {"dtype": "f32", "shape": ["rows", 128]}
    stage = {
        "kernel": "mirror",
        "grid": "rows",
        "block": 128,
        "args": ["x", "y", *scratch],
        **stage,
    }
    plan = {
        "name": file,
        "op": "mirror",
        "tiling": {"hazard": {"default": hazard, "values": names}},
        "scratch": scratch,
        "stages": [{**stage, "smem": 64, "cluster": 2 if file in ("copies", "proxies") else 1}],
    }
    kwb.add_plan(plan, source)
    target = () if "--target" in words else ("--target", "h100")
    return kwb.result("check", file, *words, "--device", "sim", *target)


def assert_points_at(result, file, hazard):
    """Of a result or a hazard. The marked statement may span lines, one of which has the mark."""
    number = result.get("evidence", result)["line"]
    lines = (HAZARDS / f"kernels/mirror/{file}.cu").read_text().splitlines()
    statement = ""
    for line in lines[number - 1 :]:
        statement += line + "\n"
        if line.partition("//")[0].rstrip().endswith(";"):
            break
    assert re.search(rf"// at:.* {hazard}\b", statement), result["reason"]
    assert result["reason"].startswith(f"kernels/mirror/{file}.cu:{number}: ")


@pytest.mark.parametrize(
    "file, row",
    [(file, row) for file, table in TABLES.items() for row in table],
    ids=lambda value: value if isinstance(value, str) else value[0],
)
def test_hazard(kwb, file, row):
    hazard, expected, words, *stage = row
    result = check(kwb, file, hazard, **(stage[0] if stage else {}))
    if result["verdict"] == "pass" and result["hazards"]:
        result = {"verdict": "hazard", **result["hazards"][0]}
    assert f"{result['verdict']} {result.get('cause', '')}".strip() == expected, result["reason"]
    if expected != "pass":
        assert words in result["reason"]
        assert_points_at(result, file, hazard)


def test_a_hazard_is_shown_and_kept_with_its_run(kwb):
    result = check(kwb, "lanes", "volatile_lanes")
    [hazard] = result["hazards"]
    assert hazard["file"] == "kernels/mirror/lanes.cu"
    assert f"Hazard {hazard['reason']}" in kwb.run("check", "lanes", "--device", "sim").stdout
    assert hazard["reason"] in kwb.run("show", result["run"]).stdout


def test_a_wait_that_needs_blocks_to_start_in_order_is_a_hazard(kwb):
    h100 = json.loads((ROOT / "plans/targets.json").read_text())["targets"]["h100"]
    small = {**h100, "sms": 1, "device_names": []}
    kwb.write("plans/targets.json", {"format": 1, "targets": {"small": small}})
    words = ("rows=20", "--target", "small")
    [hazard] = check(kwb, "blocks", "waits_for_lower_block", *words)["hazards"]
    assert hazard["cause"] == "block_order"
    assert_points_at(hazard, "blocks", "waits_for_lower_block")
    by_ticket = check(kwb, "blocks", "waits_for_lower_ticket", *words)
    assert (by_ticket["verdict"], by_ticket["hazards"]) == ("pass", [])


def test_the_seed_chooses_the_order_of_blocks_and_warps(kwb):
    def orders(seed):
        lines = check(kwb, "threads", "announces", "--seed", seed)["output"].split()
        return [lines[start : start + 16] for start in range(0, len(lines), 16)]

    ascending = [f"{block}.{warp}" for block in range(4) for warp in range(4)]
    first, second, *drawn = orders(1)
    assert (first, second) == (ascending, ascending[::-1])
    assert drawn and all(sorted(order) == ascending for order in drawn)
    assert orders(1)[2:] == drawn != orders(2)[2:]


START = "  barrier.sync();  // every x is written, and every y is free\n"
END = "  barrier.sync();  // no peer still reads our x, or writes our y\n"


@pytest.mark.parametrize(
    "edit, words",
    [
        ({"old": START, "new": ""}, "rank 1's `x`, which that rank's previous kernel may still"),
        ({"old": END, "new": ""}, "may have gone on to its next kernel"),
        ({"file": "kwb/ranks.cuh", "old": "release.sys", "new": "relaxed.sys"}, "next kernel"),
        ({"file": "kwb/ranks.cuh", "old": "release.sys", "new": "release.gpu"}, "scope .sys"),
    ],
    ids=["no_start", "no_end", "relaxed", "narrow"],
)
def test_ranks_must_meet_before_and_after_they_use_each_others_tensors(kwb, edit, words):
    params = {"tokens": 4, "hidden": 256, "ranks": 2}
    reply = kwb.call(
        "propose", parent="all_reduce_peers", edits=[edit], params=params, device="sim"
    )
    assert reply["result"]["cause"] == "global_race" and words in reply["result"]["reason"], reply


TWO_KERNELS = """\
extern "C" __global__ void put(const float *x, float *staged) {
  staged[blockIdx.x * 128 + threadIdx.x] = x[blockIdx.x * 128 + threadIdx.x];
}
extern "C" __global__ void take(const float *staged, float *y) {
  y[blockIdx.x * 128 + threadIdx.x] = staged[blockIdx.x * 128 + 127 - threadIdx.x];
}
"""


def test_stages_race_only_if_they_are_concurrent(kwb):
    shutil.copytree(HAZARDS, kwb.workspace, dirs_exist_ok=True)
    put = {"kernel": "put", "grid": "rows", "block": 128, "args": ["x", "staged"]}
    take = {**put, "kernel": "take", "args": ["staged", "y"]}
    plan = {"op": "mirror", "scratch": {"staged": {"dtype": "f32", "shape": ["rows", 128]}}}
    kwb.add_plan({**plan, "name": "serial", "stages": [put, take]}, TWO_KERNELS)
    kwb.add_plan({**plan, "name": "beside", "stages": [{"concurrent": [put, take]}]}, TWO_KERNELS)
    assert kwb.result("check", "serial", "--device", "sim")["verdict"] == "pass"
    result = kwb.result("check", "beside", "--device", "sim")
    assert result["cause"] == "global_race" and "concurrent stage `put`" in result["reason"]


NARROW_ADDRESS = """\
extern "C" __global__ void mirror(const float *x, float *y) {
  asm("{ .reg .b32 at; .reg .b64 wide; mov.b32 at, mirror_param_0; cvt.u64.u32 wide, at;"
      "cvta.param.u64 wide, wide; ld.u64 %0, [wide]; }" : "=l"(x));
  asm("{ .reg .b32 at; mov.b32 at, mirror_param_1; ld.param.u64 %0, [at]; }" : "=l"(y));
  y[blockIdx.x * 128 + threadIdx.x] = x[blockIdx.x * 128 + 127 - threadIdx.x];
}
"""


def test_the_address_of_a_parameter_may_be_held_in_32_bits(kwb):
    shutil.copytree(HAZARDS, kwb.workspace, dirs_exist_ok=True)
    stage = {"kernel": "mirror", "grid": "rows", "block": 128, "args": ["x", "y"]}
    kwb.add_plan({"name": "narrow", "op": "mirror", "stages": [stage]}, NARROW_ADDRESS)
    assert kwb.result("check", "narrow", "--device", "sim")["verdict"] == "pass"


# It prints, it has a hazard, and with a low limit only a later kind of input finds it wrong.
LATE_FAILURE = """\
extern "C" __global__ void mirror(const float *x, float *y) {
  __shared__ volatile float row[128];
  row[threadIdx.x] = x[blockIdx.x * 128 + 127 - (threadIdx.x ^ 1)];
  y[blockIdx.x * 128 + threadIdx.x] = fminf(row[threadIdx.x ^ 1], LIMIT);
  if (blockIdx.x + threadIdx.x == 0) printf("%g\\n", x[0]);
}
"""


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="there is only one core")
@pytest.mark.parametrize("limit, verdict", [("1e30f", "pass"), ("100", "wrong")])
def test_a_seed_gives_the_same_result_on_any_number_of_cores(kwb, limit, verdict):
    shutil.copytree(HAZARDS, kwb.workspace, dirs_exist_ok=True)
    stage = {"kernel": "mirror", "grid": "rows", "block": 128, "args": ["x", "y"]}
    plan = {"name": "late", "op": "mirror", "dynamic": ["rows"], "stages": [stage]}
    kwb.add_plan(plan, LATE_FAILURE.replace("LIMIT", limit))
    words = ("check", "late", "rows=90", "--device", "sim", "--seed", "7")
    one_core = {min(os.sched_getaffinity(0))}
    alone = kwb.result(*words, preexec_fn=lambda: os.sched_setaffinity(0, one_core))
    together = kwb.result(*words)
    assert alone["verdict"] == verdict and alone["hazards"] and alone["output"].count("\n") > 1
    assert {**together, "run": None} == {**alone, "run": None}


def test_an_endless_loop_is_located_before_the_watchdog_fires(kwb):
    result = check(kwb, "threads", "endless", "--timeout", "3")
    assert (result["verdict"], result["cause"]) == ("timeout", "endless_loop"), result
    assert_points_at(result, "threads", "endless")


@pytest.mark.slow
def test_blocks_that_cannot_all_be_resident_deadlock(kwb):
    result = check(kwb, "threads", "waits_for_last_block", "rows=2200")
    assert (result["verdict"], result["cause"]) == ("timeout", "deadlock"), result
    assert "polls byte 0 of `flags`" in result["reason"]
    assert "holds only 2112 of the 2200 blocks" in result["reason"]


def test_unwritten_memory_is_not_blamed_for_another_fault(kwb):
    assert check(kwb, "threads", "wrong_beside_unwritten")["cause"] == "constant_factor"


@pytest.mark.slow
def test_a_long_loop_that_also_reads_a_flag_is_no_deadlock(kwb):
    assert check(kwb, "threads", "walks_while_polling", "rows=1")["verdict"] == "pass"


def test_printf(kwb):
    assert " 1.50|-5  |text|10000000000|z|%\n" in check(kwb, "threads", "prints")["output"]


@pytest.mark.parametrize("defect", defect_table.DEFECTS + defect_table.HONEST, ids=str)
def test_defect_is_rejected_for_the_right_reason(kwb, defect):
    defect_table.install(kwb)
    defect_table.judge(kwb, defect, "sim")


def ran(result, origin):
    return [case["params"] for case in result["cases"] if case["origin"] == origin]


def test_a_large_problem_is_shrunk_along_its_dynamic_params(kwb):
    result = kwb.result("check", "rmsnorm_rows", "tokens=100000", "--device", "sim", status=0)
    [shrunk] = ran(result, "shrunk")
    assert shrunk["hidden"] == 4096 and 32 < shrunk["tokens"] < 256
    assert result["skipped"][0]["params"]["tokens"] == 100000
    assert result["exact_binary"] and not ran(result, "request")


@pytest.mark.slow
def test_a_static_size_is_shrunk_only_if_it_must_be_and_the_result_says_so(kwb):
    result = kwb.result("check", "rmsnorm_rows", "hidden=4194304", "--device", "sim", status=0)
    assert all(params["hidden"] < 4194304 for params in ran(result, "shrunk"))
    assert ran(result, "shrunk") and not result["exact_binary"]


STRIDED = """\
extern "C" __global__ void mirror(const float *x, float *y) {
  __shared__ float tile[128 * 32];
  const int t = threadIdx.x, scattered = t % 16 * 8 + t / 16;
  tile[t * 32] = x[blockIdx.x * 128 + t];
  __syncthreads();
  y[blockIdx.x * 128 + scattered] = tile[(127 - scattered) * 32];
}
"""


def test_profile_counts_bytes_sectors_and_bank_conflicts_by_line(kwb):
    shutil.copytree(HAZARDS, kwb.workspace, dirs_exist_ok=True)
    stage = {"kernel": "mirror", "grid": "rows", "block": 128, "args": ["x", "y"]}
    kwb.add_plan({"name": "strided", "op": "mirror", "stages": [stage]}, STRIDED)
    result = kwb.result("profile", "strided", "--device", "sim", status=0)
    counts = result["stages"][0]["counts"]
    lines = {(line["line"], line["instruction"][:9]): line for line in counts["lines"]}
    load, store = lines[4, "ld.global"], lines[6, "st.global"]
    assert (load["read_bytes"], load["sectors"], load["width_bytes"]) == (2048, 64, 4)
    assert (store["written_bytes"], store["sectors"]) == (2048, 256)
    assert (lines[4, "st.shared"]["wavefronts"], counts["bank_conflicts"]) == (16 * 32, 32)
    assert (counts["sector_efficiency"], counts["active_lanes"]) == (0.4, 32)
    counted = result["counted"]
    assert (counted["bytes"], counted["sector_bytes"], counted["op_bytes"]) == (4096, 10240, 4096)
