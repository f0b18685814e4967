"""Plans in other languages than CUDA, as far as they go without their Python packages."""

import json
import re
import sys

import pytest

from harness import ROOT
from mcp_client import McpClient
from serving import serve

SMALL = ["tokens=3", "hidden=256"]
PTX = """.version 8.0
.target sm_80
.address_size 64
/* .entry fill(.param .u8 decoy) */
.visible .entry fill (.param .u64 y, .param .s32 n,\t.param .f32 eps) { // .global .u32 decoy;
  .reg .b32 %r;
  %s
}
"""


@pytest.fixture
def ptxas(kwb):
    checks = {check["name"]: check for check in kwb.result("doctor")["checks"]}
    if not checks["ptx"]["ok"]:
        pytest.skip("needs ptxas")


@pytest.fixture
def bare(kwb, tmp_path):
    """kwb with a Python that has no packages."""
    python = tmp_path / "python"
    python.write_text(f'#!/bin/sh\nexec "{sys.executable}" -I -S "$@"\n')
    python.chmod(0o755)
    kwb.env["KWB_PYTHON"] = str(python)
    return kwb


def add(kwb, language, source, /, **keys):
    stage = {"kernel": "fill", "grid": 1, **keys.pop("stage")}
    plan = {"format": 1, "name": "mine", "op": "rmsnorm", "language": language, "stages": [stage]}
    kwb.write("plans/rmsnorm/mine.json", {**plan, **keys})
    kwb.write(f"kernels/rmsnorm/mine.{'ptx' if language == 'ptx' else 'py'}", source)


def test_ptx_is_judged_and_takes_its_constants(kwb, ptxas):
    result = kwb.result("check", "rmsnorm_ptx", *SMALL, "eps=0.25", "--tiling", "warps=3", status=0)
    assert result["cases_run"] > 3
    edit = {"old": "cfg::share, cfg::eps", "new": "cfg::share, 0f00000000"}
    wrong = kwb.result("propose", "rmsnorm_ptx", *SMALL, "eps=0.25", "--edits", json.dumps([edit]))
    assert wrong["verdict"] == "wrong"
    assert (kwb.workspace / f"kernels/rmsnorm/{wrong['plan']}.ptx").exists()


def test_ptx_errors_name_their_line_and_arguments_must_fit(kwb, ptxas):
    def compiled(body="ret;", args=("y", "tokens", "eps"), kernel="fill"):
        stage = {"block": 1, "args": args, "kernel": kernel}
        add(kwb, "ptx", PTX.replace("%s", body), stage=stage)
        return kwb.result("compile", "mine")

    assert compiled()["verdict"] == "pass"
    error = compiled("mov.b32 %r, %nothing;")["diagnostics"][0]
    assert (error["file"], error["line"]) == ("kernels/rmsnorm/mine.ptx", 7)
    assert "no `.entry other" in compiled(kernel="other")["reason"]
    assert "takes 3 arguments" in compiled(args=["y"])["reason"]
    assert "takes a number" in compiled(args=["y", "x", "eps"])["reason"]
    assert "16 bytes" in compiled(args=[{"struct": ["x", "y"]}, "tokens", "eps"])["reason"]


def test_ptx_that_a_compiler_made_is_a_plan_as_it_stands(kwb, ptxas):
    ptx = kwb.result("compile", "rmsnorm_rows", *SMALL, "--emit", "ptx")["ptx"]
    plan = kwb.result("show", "rmsnorm_rows")["definition"]
    stage = {**plan["stages"][0], "kernel": re.search(r"\.entry (\w+)", ptx)[1]}
    keys = {key: plan[key] for key in ("dynamic", "tiling", "let")}
    rule = {"that": "hidden == 256 && dtype == 'bf16'", "why": "that is compiled in"}
    add(kwb, "ptx", ptx, stage=stage, require=[rule], **keys)
    assert kwb.result("check", "mine", *SMALL)["verdict"] == "pass"


def test_a_missing_package_is_named_with_its_remedy(bare):
    error = bare.error("compile", "rmsnorm_triton", status=3)
    assert "triton is not installed" in error["message"] and "pip install triton" in error["hint"]
    doctor = bare.result("doctor", status=0)
    remedies = {check["name"]: check["remedy"] for check in doctor["checks"]}
    assert "cuda-tile" in remedies["cutile"] and "nvidia-cutlass-dsl" in remedies["cute"]
    assert bare.result("plan", "gemm_triton")["valid"]
    bare.env["KWB_PYTHON"] = "/no/such/python"
    assert "no such Python" in bare.error("compile", "rmsnorm_cute", status=3)["message"]


def test_an_op_s_name_never_stands_for_python_unasked(bare):
    request = ["tune", "rmsnorm", *SMALL, "--top", "1", "--device", "sim"]
    assert "triton" not in json.dumps(bare.result(*request, status=0))
    left_out = bare.result(*request, "--all-languages", status=0)["left_out"]
    assert {"rmsnorm_triton", "rmsnorm_cutile", "rmsnorm_cute"} <= set(left_out)


def test_a_model_may_read_python_plans_but_not_write_or_compile_them(bare):
    definition = json.loads((ROOT / "plans/rmsnorm/rmsnorm_triton.json").read_text())
    never_valid = {**definition, "name": "mine", "require": [{"that": "false", "why": "no"}]}
    calls = [
        ("compile", {"plan": "rmsnorm_triton"}),
        ("tune", {"plan": "rmsnorm_cute"}),
        ("clone", {"plan": "rmsnorm_cutile", "name": "mine"}),
        ("propose", {"definition": never_valid, "source": "print()"}),
    ]
    with McpClient(bare) as client:
        assert "triton.jit" in json.dumps(client.reply("show", name="rmsnorm_triton"))
        for tool, arguments in calls:
            assert "--allow-python" in client.reply(tool, **arguments)["error"]["hint"], tool
    assert not list(bare.workspace.rglob("mine*"))
    with McpClient(bare, "--allow-python") as client:
        assert "not installed" in client.reply("compile", plan="rmsnorm_triton")["error"]["message"]


def test_a_server_compiles_python_only_if_its_user_allows_it(bare):
    for flags, code, status in [((), "denied", 2), (("--allow-python",), "missing", 3)]:
        with serve(bare, *flags) as server:
            assert server.call("compile", plan="rmsnorm_triton")[1]["error"]["code"] == code
            remote = server.remote(bare)
            assert bare.error("check", "rmsnorm_triton", *remote, status=status)["code"] == code


MAP = {"x_map": {"tensor": "x", "box": [1, 64]}}


@pytest.mark.parametrize(
    "language, keys, message",
    [
        ("triton", {"stage": {"args": [], "block": 32}}, "the compiler decides `block`"),
        ("cutile", {"stage": {"args": [], "smem": 32}}, "the compiler decides `smem`"),
        ("cute", {"stage": {"args": []}}, "`block` is missing"),
        ("cute", {"stage": {"args": [], "block": "tokens"}, "dynamic": ["tokens"]}, "compiled in"),
        ("triton", {"stage": {"args": [{"struct": ["x"]}]}}, "cannot take this argument"),
        ("cutile", {"stage": {"args": ["x_map"]}, "maps": MAP}, "cannot take this argument"),
        ("cutile", {"stage": {"args": [None]}}, "cannot take this argument"),
        ("triton", {"stage": {"args": []}, "defines": {"A": 1}}, "has no `defines`"),
        ("triton", {"stage": {"args": []}, "source": "reference.cu"}, "ends in .py"),
        (
            "triton",
            {"stage": {"args": ["x_map"]}, "maps": {"x_map": {**MAP["x_map"], "swizzle": 128}}},
            "cannot be a Triton tensor descriptor",
        ),
        ("triton", {"stage": {"args": []}, "ranks": 2}, "cannot be in triton"),
        ("trition", {"stage": {"args": []}}, "trition"),
    ],
)
def test_what_a_language_cannot_take_is_an_error(kwb, language, keys, message):
    add(kwb, language, "", **dict(keys))
    assert message in kwb.error("plan", "mine")["message"]
