"""Ops that ask too little, seeds, and candidates that must cost no more than themselves."""

import json

import pytest

import saxpy

SMALL = ["n=64", "--device", "sim"]
SOURCE = saxpy.FILES[saxpy.SOURCE_PATH]
REFERENCE_PATH = "kernels/saxpy/reference.cu"


@pytest.mark.parametrize(
    ("bound", "guess"), [("1e9", "zeros"), ("1.01 * fabs(alpha * x[i])", "a copy of `y`")]
)
def test_an_op_that_a_guess_would_pass_is_refused(kwb, bound, guess):
    plan = saxpy.install(kwb)
    reference = saxpy.FILES[REFERENCE_PATH].replace("0x1p-23 * fabs(alpha * x[i])", bound)
    kwb.write(REFERENCE_PATH, reference)
    kwb.write(saxpy.OP_PATH, saxpy.op(cases=[{"n": 1001}]))
    kwb.write(saxpy.PLAN_PATH, saxpy.plan(dynamic=[]))
    assert f"{guess} would pass" in kwb.error("check", plan, *SMALL)["message"]


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [("i >= n", "i >= n - 1", "unwritten"), ("y[i];", "y[i + 100000];", "reference")],
)
def test_a_faulty_reference_is_the_op_s_fault(kwb, right, wrong, message):
    plan = saxpy.install(kwb)
    kwb.write(REFERENCE_PATH, saxpy.FILES[REFERENCE_PATH].replace(right, wrong))
    assert message in kwb.error("check", plan, *SMALL)["message"]


def test_seeds_are_fresh_and_replay(kwb):
    del kwb.env["KWB_TEST_SEED"]
    plan = saxpy.install(kwb, SOURCE.replace("+= alpha", "-= alpha"))
    first, second = (kwb.result("check", plan, *SMALL, status=1) for _ in range(2))
    assert first["seed"] != second["seed"] and first["reason"] != second["reason"]
    replayed = kwb.result("check", plan, *SMALL, "--seed", first["case"]["seed"])
    assert replayed["reason"] == first["reason"]


def test_a_plan_cannot_escape_the_cases_through_its_rules(kwb):
    whole_blocks = SOURCE.replace("i < n;", "i < n / 256 * 256;")
    rule = {"that": "n % 8 == 0", "why": "a test"}
    plan = saxpy.install(kwb, whole_blocks, require=[rule])
    result = kwb.result("check", plan, "n=512", "--device", "sim", status=1)
    assert result["verdict"] == "wrong" and result["case"]["params"]["n"] == 8


def test_a_search_outlives_every_kind_of_failure(kwb):
    mischief = """
      static_assert(cfg::warps != 2);
      if (cfg::warps == 3) __trap();
      if (cfg::warps == 4) y[-4096] = 0;
      while (cfg::warps == 5 && *(volatile const float *)x == *(volatile const float *)x) {}
      if (cfg::warps == 6) return;
      const long long stride"""
    tiling = {"warps": {"default": 2, "values": [2, 3, 4, 5, 6, 7]}}
    plan = saxpy.install(kwb, SOURCE.replace("  const long long stride", mischief), tiling=tiling)
    result = kwb.result("tune", plan, *SMALL, "--exhaustive", status=0)
    assert result["counts"] == {"compile_error": 1, "fault": 2, "timeout": 1, "wrong": 1, "pass": 1}
    assert result["best"]["tiling"] == {"warps": 7}


def test_calls_go_on_after_a_worker_is_killed_on_time(kwb):
    saxpy.install(kwb)
    kwb.add_plan(saxpy.plan(name="endless"), saxpy.endless_when("n"))
    kwb.result("compile", "endless", status=0)
    calls = [{"plan": saxpy.PLAN}, {"plan": "endless", "timeout": 1}, {"plan": saxpy.PLAN}]
    lines = [{"tool": "check", "args": {"params": {"n": 64}, "device": "sim", **c}} for c in calls]
    done = kwb.run("call", input="".join(json.dumps(line) + "\n" for line in lines))
    verdicts = [json.loads(line)["result"]["verdict"] for line in done.stdout.splitlines()]
    assert verdicts == ["pass", "timeout", "pass"]


def test_a_missing_toolkit_gets_its_remedy(kwb):
    kwb.env["KWB_CUDA"] = str(kwb.workspace / "nothing")
    assert "make setup" in kwb.error("compile", "rmsnorm_rows", status=3)["hint"]
    assert "make setup" in kwb.run("doctor").stdout
