"""The simulator finds each hazard at its line, and passes the right forms of the same code."""

import re
import shutil

import pytest

import defect_table
from harness import ROOT, Kwb

HAZARDS = ROOT / "tests/hazards"

# A hazard, the verdict and cause, words of the reason, and changes to the stage.
THREADS = [
    ("none", "pass", ""),
    ("same_value", "pass", ""),
    ("with_syncwarp", "pass", ""),
    ("discards_unwritten", "pass", ""),
    ("spin_lock", "pass", ""),
    ("waits_for_last_block", "pass", ""),
    ("waits_for_previous", "pass", "", {"pdl": True}),
    ("past_shared", "fault out_of_bounds", "thread 127 of block 0 writes 4 bytes at byte 512 of"),
    ("past_dynamic", "fault out_of_bounds", "dynamic shared memory, which has 64: "),
    ("past_local", "fault out_of_bounds", "its local memory"),
    ("null_pointer", "fault out_of_bounds", "null pointer"),
    ("peeks", "fault out_of_bounds", "near no tensor"),
    ("misaligned_vector", "fault misaligned", "`spare` with `st.shared.v4.f32`"),
    ("unwritten", "fault uninitialized_shared", "thread 118 of block 0 reads byte 36 of"),
    ("no_barrier", "fault shared_race", "no barrier orders the two"),
    ("reuses_early", "fault shared_race", "kernels/mirror/threads.cu"),
    ("two_writers", "fault shared_race", "which thread 0 wrote"),
    ("no_syncwarp", "fault shared_race", "__syncwarp()"),
    ("early_access", "fault early_access", "`x` before griddepcontrol.wait", {"pdl": True}),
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
    ("reads_back_early", "fault trap", "traps"),
    ("product_unfenced", "fault shared_race", "fence.proxy.async"),
    ("uses_sums_early", "fault early_access", "wgmma.wait_group"),
    ("overwrites_operand", "fault shared_race", "needs wgmma.wait_group"),
    ("leaves_early", "fault block_exited", "shared memory of block 1"),
    ("outlives_neighbour", "fault block_exited", "shared memory of block 0"),
]


@pytest.fixture(scope="module")
def kwb(tmp_path_factory):
    """One workspace for all, so that each reference is compiled once."""
    return Kwb(tmp_path_factory.mktemp("workspace"))


def check(kwb, file, hazard, *words, **stage):
    shutil.copytree(HAZARDS, kwb.workspace, dirs_exist_ok=True)
    source = (HAZARDS / f"kernels/mirror/{file}.cu").read_text()
    names = sorted({"none", hazard, *re.findall(r"HAS\((\w+)\)", source)})
    stage = {"kernel": "mirror", "grid": "rows", "block": 128, "args": ["x", "y", "flags"], **stage}
    plan = {
        "name": file,
        "op": "mirror",
        "tiling": {"hazard": {"default": hazard, "values": names}},
        "scratch": {"flags": {"dtype": "i32", "shape": [4], "init": "zero"}},
        "stages": [{**stage, "smem": 64, "cluster": 2 if file == "copies" else 1}],
    }
    kwb.add_plan(plan, source)
    return kwb.result("check", file, *words, "--device", "sim", "--target", "h100")


def assert_points_at(result, file, hazard):
    """The marked statement may span lines, of which the mark is on one."""
    lines = (HAZARDS / f"kernels/mirror/{file}.cu").read_text().splitlines()
    statement = ""
    for line in lines[result["evidence"]["line"] - 1 :]:
        statement += line + "\n"
        if line.partition("//")[0].rstrip().endswith(";"):
            break
    assert re.search(rf"// at:.* {hazard}\b", statement), result["reason"]
    assert result["reason"].startswith(f"kernels/mirror/{file}.cu:{result['evidence']['line']}: ")


@pytest.mark.parametrize(
    "file, row",
    [("threads", row) for row in THREADS] + [("copies", row) for row in COPIES],
    ids=lambda value: value if isinstance(value, str) else value[0],
)
def test_hazard(kwb, file, row):
    hazard, expected, words, *stage = row
    result = check(kwb, file, hazard, **(stage[0] if stage else {}))
    assert f"{result['verdict']} {result.get('cause', '')}".strip() == expected, result["reason"]
    if expected != "pass":
        assert words in result["reason"]
        assert_points_at(result, file, hazard)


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
