"""kwb audit finds what a check would miss."""

import pytest

import saxpy

SMALL = ("n=64", "--seed", 1)

# No case has an n of 999, and no op can see a prefetch.
SOURCE = """// A comment with a + b, and "a < b".
__global__ void saxpy(const float *x, float *y, long long n, float alpha) {
  const long long stride = (long long)gridDim.x * cfg::threads;
  if (n == 999) {
    y[threadIdx.x] = 5;
  }
  for (long long i = blockIdx.x * cfg::threads + threadIdx.x; i < n; i += stride) {
    asm volatile("prefetch.global.L2 [%0];" ::"l"(y + i));
    y[i] += alpha * x[i];
  }
}

__global__ void unused(float *y) {
  y[0] = y[1] + 1;
}
"""


def test_a_check_names_the_lines_that_no_case_ran(kwb):
    plan = saxpy.install(kwb, SOURCE)
    result = kwb.result("check", plan, *SMALL, "--device", "sim", status=0)
    assert result["never_run"] == [{"file": saxpy.SOURCE_PATH, "line": 5}]
    assert f"{saxpy.SOURCE_PATH}:5" in kwb.run("check", plan, *SMALL, "--device", "sim").stdout
    kwb.write(saxpy.SOURCE_PATH, SOURCE.replace("y[threadIdx.x] = 5", "__nanosleep(1)"))
    kwb.write(saxpy.OP_PATH, saxpy.op(cases=[{"n": 999}]))
    assert kwb.result("check", plan, *SMALL, "--device", "sim", status=0)["never_run"] == []


def test_survivors_are_named_and_nothing_is_stored(kwb):
    plan = saxpy.install(kwb, SOURCE)
    result = kwb.result("audit", plan, *SMALL, "--mutants", 0, status=0)
    # A slip in the code around a hint could be a wrong one, so only the dropped call is excused.
    survivors = {(s["line"], s["change"][:7]) for s in result["survivors"]}
    assert (8, "`-` for") in survivors and (8, "without") not in survivors
    assert not {line for line, _ in survivors} & {1, 4, 5, 9, 14}
    assert [(s["line"], s["change"][:11]) for s in result["only_hints"]] == [(8, "without `as")]
    mutants = result["mutants"]
    assert mutants["made"] - mutants["rejected"] == len(result["survivors"])
    assert mutants["rejected"] >= 5 and result["complete"]
    assert result["never_run"] == [{"file": saxpy.SOURCE_PATH, "line": 5}]
    assert kwb.result("history")["runs"] == []
    assert (kwb.workspace / saxpy.SOURCE_PATH).read_text() == SOURCE


def test_a_call_that_does_more_than_hint_is_counted(kwb):
    source = SOURCE.replace("[%0];", "[%0]; fence.sc.gpu;").replace("(y + i)", "(y)")
    result = kwb.result("audit", saxpy.install(kwb, source), *SMALL, "--mutants", 0, status=0)
    assert 8 in [s["line"] for s in result["survivors"]] and not result["only_hints"]


@pytest.mark.slow
def test_a_change_that_the_assembler_undoes_is_not_counted(kwb):
    unused = 'asm volatile("{ .reg .b32 t; mov.b32 t, %0; }" ::"r"(int(n) + 3));\n  for ('
    plan = saxpy.install(kwb, saxpy.FILES[saxpy.SOURCE_PATH].replace("for (", unused))
    result = kwb.result("audit", plan, *SMALL, "--mutants", 0, status=0)
    assert ["[+] 3" in mutant["change"] for mutant in result["same_machine_code"]] == [True]
    assert any(mutant["change"].startswith("without `asm") for mutant in result["survivors"])


@pytest.mark.slow
def test_a_survivor_is_tried_with_other_tilings(kwb):
    # Only in a block of more than 256 threads does the second term matter.
    index = "threadIdx.x % 256 + threadIdx.x / 256 * 256"
    source = saxpy.FILES[saxpy.SOURCE_PATH].replace("threadIdx.x", index)
    tiling = {"warps": {"default": 8, "values": [8, 16]}}
    plan = saxpy.install(kwb, source, tiling=tiling)
    result = kwb.result("audit", plan, *SMALL, "--mutants", 0, status=0)
    [mutant] = [m for m in result["rejected_elsewhere"] if "256 [+] thread" in m["change"]]
    assert mutant["tiling"] == {"warps": 16}
    mutants = result["mutants"]
    assert mutants["made"] - mutants["rejected"] == len(result["survivors"])


@pytest.mark.slow
def test_a_survivor_names_the_hazard_that_it_gets(kwb):
    exchange = """__shared__ volatile float words[cfg::threads];
  words[threadIdx.x] = alpha;
  __syncwarp();
  alpha = words[threadIdx.x ^ 1];
  for ("""
    plan = saxpy.install(kwb, saxpy.FILES[saxpy.SOURCE_PATH].replace("for (", exchange))
    result = kwb.result("audit", plan, *SMALL, "--mutants", 0, status=0)
    [survivor] = [s for s in result["survivors"] if s["change"] == "without `__syncwarp();`"]
    assert survivor["hazard"] == "warp_synchronous"


def test_a_loose_bound_lets_more_through(kwb):
    def passes_subtraction():
        result = kwb.result("audit", saxpy.PLAN, *SMALL, "--mutants", 0, status=0)
        return any("[+] 1e-4f" in survivor["change"] for survivor in result["survivors"])

    source = saxpy.FILES[saxpy.SOURCE_PATH].replace("alpha * x[i]", "alpha * x[i] + 1e-4f")
    saxpy.install(kwb, source)
    reference = saxpy.FILES["kernels/saxpy/reference.cu"].replace("+ y[i];", "+ y[i] + 1e-4;")
    for slack, expected in (("1e-6", False), ("1e-3", True)):
        loose = reference.replace("0x1p-23 *", f"{slack} + 0x1p-21 *")
        kwb.write("kernels/saxpy/reference.cu", loose)
        assert passes_subtraction() == expected


def test_a_header_that_the_reference_shares_changes_only_the_plan(kwb):
    saxpy.install(kwb)
    kwb.write(
        "kernels/saxpy/sum.cuh",
        "template <class T>\n__device__ T sum(T a, T b) {\n  return a + b;\n}\n",
    )
    for path, old, new in (
        (saxpy.SOURCE_PATH, "y[i] += alpha * x[i]", "y[i] = sum(alpha * x[i], y[i])"),
        ("kernels/saxpy/reference.cu", "alpha * x[i] + y[i]", "sum<double>(alpha * x[i], y[i])"),
    ):
        kwb.write(path, '#include "sum.cuh"\n' + saxpy.FILES[path].replace(old, new))
    result = kwb.result("audit", saxpy.PLAN, *SMALL, "--mutants", 0, status=0)
    assert not [s for s in result["survivors"] if s["file"].endswith("sum.cuh")]
    assert result["mutants"]["rejected"] >= 5


def test_only_a_plan_that_passes_and_has_lines_is_audited(kwb):
    plan = saxpy.install(kwb, saxpy.FILES[saxpy.SOURCE_PATH].replace("+= alpha", "-= alpha"))
    result = kwb.result("audit", plan, *SMALL, status=1)
    assert result["verdict"] == "wrong" and "mutants" not in result
    assert "no lines" in kwb.error("audit", "rmsnorm_ptx", "tokens=2", "hidden=1024")["message"]
