"""What a pass covers: problems too large to simulate, the range of an export, and tolerances."""

import json
import re
from pathlib import Path

import pytest

import defect_table
import saxpy
from exporting import build_runtime, copy_to_h100, export, record

SIM = ["--device", "sim"]
REFUSED = -1

ROW_NORM = """#include <cuda_bf16.h>
#include <kwb/reduce.cuh>
using T = cfg::dtype;
__global__ void row_norm(const T *x, const T *w, T *y, long long tokens) {
  const long long row = ROW;
  for (long long r = row; r < tokens; r += STEP) {
    const T *from = x + READ(r) * cfg::hidden;
    float sum = 0;
    for (int i = threadIdx.x; i < cfg::hidden; i += 32) sum += float(from[i]) * float(from[i]);
    const float scale = rsqrtf(kwb::warp_sum(sum) / cfg::hidden + float(cfg::eps));
    for (int i = threadIdx.x; i < cfg::hidden; i += 32)
      y[WRITE(r) * cfg::hidden + i] = float(from[i]) * scale * float(w[i]);
  }
}"""
RIGHT = {"ROW": "blockIdx.x", "STEP": "gridDim.x", "READ": "size_t", "WRITE": "size_t"}
VAST = ["tokens=9000000", "hidden=512"]


def add_norm(kwb, grid="tokens", **changes):
    source = ROW_NORM
    for word, text in {**RIGHT, **changes}.items():
        source = source.replace(word, text)
    stage = {"kernel": "row_norm", "grid": grid, "block": 32, "args": ["x", "w", "y", "tokens"]}
    plan = {"name": "norm", "op": "rmsnorm", "dynamic": ["tokens"], "stages": [stage]}
    return kwb.add_plan(plan, source)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"READ": "int"}, "before its start"),
        ({"READ": "int", "grid": "min(tokens, 8 * target.sms)"}, "before its start"),
        ({"READ": "unsigned"}, "at the full size, element"),
        ({"READ": "unsigned", "WRITE": "unsigned"}, "overflowed 32 bits"),
        ({"grid": "min(tokens, 65535)", "STEP": "tokens"}, "a larger grid, or a loop"),
    ],
)
def test_chosen_blocks_find_what_only_the_full_size_shows(kwb, changes, words):
    size = ["tokens=6000000", "hidden=512"] if "start" in words else VAST
    result = kwb.result("check", add_norm(kwb, **changes), *size, *SIM, status=1)
    assert result["case"]["origin"] == "blocks" and words in result["reason"], result


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"grid": "min(tokens, 65535)"},
        {"grid": "min(tokens, 16 * target.sms)"},
        {"ROW": "gridDim.x - 1 - blockIdx.x"},
    ],
)
def test_chosen_blocks_leave_a_right_kernel_alone(kwb, changes):
    result = kwb.result("check", add_norm(kwb, **changes), *VAST, *SIM, status=0)
    assert result["cases"][-1]["blocks"] >= 5 and result["covers"]["tokens"][1] < 9000000


def test_a_capped_grid_is_found_in_place_too(kwb):
    source = saxpy.FILES[saxpy.SOURCE_PATH].replace("i += stride", "i += n")
    stage = saxpy.stage(grid="min(ceil_div(n, threads), 65535)")
    plan = saxpy.install(kwb, source, stages=[stage])
    result = kwb.result("check", plan, "n=100000000", *SIM, status=1)
    assert result["case"]["origin"] == "blocks"


def check_short_sum(kwb, terms, *flags):
    """Checks a product, too large to simulate, whose sums stop after so many of 4,096 terms."""
    defect_table.install(kwb)
    source = """#include <cuda_bf16.h>
    __global__ void matmul(const __nv_bfloat16 *a, const __nv_bfloat16 *b, __nv_bfloat16 *d, int n,
                           int k) {
      for (int column = threadIdx.x; column < n; column += 32) {
        float sum = 0;
        for (int i = 0; i < min(k, TERMS); i++)
          sum += float(a[blockIdx.x * k + i]) * float(b[column * k + i]);
        d[blockIdx.x * (n + 3) + column] = sum;
      }
    }"""
    stage = {"kernel": "matmul", "grid": "m", "block": 32, "args": ["a", "b", "d", "n", "k"]}
    plan = {"name": "short", "op": "matmul", "dynamic": ["m", "n", "k"], "stages": [stage]}
    shape = ["m=100", "n=100", "k=4096", "--size-limit", "0.1"]
    name = kwb.add_plan(plan, source.replace("TERMS", str(terms)))
    return kwb.result("check", name, *shape, *SIM, *flags, status=1)["case"]


def test_a_thin_case_keeps_one_size_whole(kwb):
    case = check_short_sum(kwb, 4000, "--seed", 1)
    assert case["origin"] == "thin" and case["params"] == {"m": 1, "n": 1, "k": 4096}


def test_lost_terms_that_cancel_in_one_sum_are_found_in_a_wider_case(kwb):
    case = check_short_sum(kwb, 4000, "--seed", 51500888858956)
    assert case["origin"] == "thin" and case["params"] == {"m": 8, "n": 8, "k": 4096}


def test_one_lost_term_of_a_long_sum_is_found_on_every_seed(kwb):
    origins = {check_short_sum(kwb, 4095, "--seed", seed)["origin"] for seed in range(8)}
    assert origins == {"thin"}


@pytest.mark.slow
def test_a_rescale_between_pages_is_run_however_far_the_request_shrinks(kwb):
    edit = {"old": "kwb::scale_rows(sums, decay);", "new": ";"}
    reply = kwb.call("propose", parent="mla_paged_v2", edits=[edit], device="sim", target="h100")
    assert reply["result"]["verdict"] == "wrong"


def test_the_headline_names_the_shape_that_ran_and_the_limit_is_a_flag(kwb):
    words = ["check", add_norm(kwb), "tokens=256", "hidden=256", *SIM]
    assert "tokens=256" in kwb.run(*words).stdout.splitlines()[0]
    headline = kwb.run(*words, "--size-limit", "0.06").stdout.splitlines()[0]
    assert "tokens=64 " in headline and "too large" in headline
    assert "too small" in kwb.error(*words, "--size-limit", "0")["message"]


def test_an_export_keeps_to_what_its_checks_cover(kwb):
    plan = saxpy.install(kwb)
    calls = ["params.n = 1001", "params.n = 1002", "params.n = 5000", "params.alpha = 100"]

    def statuses():
        export(kwb, plan, "n=64")
        return [launch["status"] for launch in record(kwb, calls)]

    assert statuses() == [0, 0, 0, 0]  # it is marked NOT CHECKED, and nothing is known of it
    covers = kwb.result("check", plan, "n=64", *SIM)["covers"]
    assert covers == {"n": [1, 1001], "alpha": [0.625, 10]}
    assert statuses() == [0, REFUSED, REFUSED, REFUSED]
    assert "n 1 to 1001" in record(kwb, calls)[1]["said"]
    kwb.result("check", plan, "n=5000", *SIM)
    assert statuses() == [0, 0, 0, REFUSED]


@pytest.mark.slow
def test_the_runtime_checks_again_outside_what_is_covered(kwb):
    """On this driver no check can pass, so only a call that needs none is launched."""
    plan = saxpy.install(kwb)
    kwb.result("check", plan, "n=64", *SIM, status=0)
    copy_to_h100(kwb, [{}])
    launch, env = build_runtime(kwb)
    calls = [{"n": 1001}, {"n": 7, "alpha": -1}, {"n": 1100}]
    assert [launch({"plan": plan, "params": p}, 2).returncode for p in calls] == [0, 1, 1]
    log = map(json.loads, re.findall("^{.*", Path(env["DRIVER_LOG"]).read_text(), re.M))
    blocks = {call["grid"][0] for call in log if "saxpy" in call.get("kernel", "")}
    assert max(blocks) == 2048 // 256


TWICE = ["rmsnorm_defects", "tokens=4", "hidden=256", *SIM]
ROUNDS_TWICE = [*TWICE, "--tiling", "defect=rounds_before_weight"]
LOOSE = ["--tolerance", "rtol=1e-2"]


def test_a_tolerance_is_labelled_and_ranked_apart(kwb):
    defect_table.install(kwb)
    assert kwb.result("check", *ROUNDS_TWICE)["verdict"] == "wrong"
    result = kwb.result("check", *ROUNDS_TWICE, *LOOSE, status=0)
    assert result["tolerance"] == {"rtol": 0.01, "atol": 0} and "overruled_by" not in result
    assert "tolerance" in kwb.run("show", result["run"]).stdout
    history = kwb.result("history", "rmsnorm_defects")
    [board] = history["leaderboards"]
    assert board["tolerance"] == result["tolerance"] and board["entries"][0]["current"]
    assert history["lineage"][-1]["verdict"] == "wrong"
    assert (
        "has failed" in kwb.error("export", "c", *ROUNDS_TWICE[:3], *ROUNDS_TWICE[-2:])["message"]
    )


def test_a_failure_by_a_tolerance_overrules_no_pass(kwb):
    defect_table.install(kwb)
    doubled = [*TWICE, "--tiling", "defect=doubled"]
    assert kwb.result("check", *doubled, *LOOSE)["verdict"] == "wrong"
    plan = saxpy.install(kwb)
    assert (
        kwb.result("check", plan, *SIM, "--tolerance", "rtol=0", "alpha=0.1")["verdict"] == "wrong"
    )
    assert "overruled_by" not in kwb.result("check", plan, *SIM, "alpha=0.1", status=0)


@pytest.mark.parametrize(
    ("tolerance", "words"), [("rtol=-1", "negative"), ("rtl=1", "rtl"), ("rtol=2", "zeros would")]
)
def test_a_bad_tolerance_is_refused(kwb, tolerance, words):
    plan = saxpy.install(kwb)
    assert words in kwb.error("check", plan, *SIM, "--tolerance", tolerance)["message"]
