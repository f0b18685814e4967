"""Layouts as values in the expressions of plans."""

import json
import re

import pytest

import saxpy
from harness import ROOT

COLUMN = "(32, 1):(1, 0)"


def install(kwb, let, **changes):
    return saxpy.install(kwb, let={**saxpy.plan().get("let", {}), **let}, **changes)


def test_expressions_make_and_take_apart_layouts(kwb):
    let = {
        "rows": 8,
        "tile": "(rows, 4 * 16):(rows * 8, 1)",
        "mode": "tile[1]",
        "single": "(rows,):(2,)",
        "chosen": "rows > 4 ? (rows:2) : 3:1",
        "nested_choice": "rows ? rows < 4 ? 1 : 2 : 3",
        "quoted": "compose('(_6,_2):(_8,_2)', (4, 3):(3, 1))",
        "by_mode": "compose(tile, (_, 4:2))",
        "extents": "shape(tile)",
        "number": "cosize(swizzle(tile, 3, 3, 3)) + extents[0]",
        "cost": "banks(tile, ((8, 4), 8):((1, 64), 8), sizeof(bf16))",
        "ways": "cost.ways",
        "same": "coalesce((2, 4):(1, 2)) == (8:1)",
    }
    values = kwb.result("plan", install(kwb, let))["let"]
    assert {name: values[name] for name in let} == {
        "rows": 8,
        "tile": "(8,64):(64,1)",
        "mode": "64:1",
        "single": "(8):(2)",
        "chosen": "8:2",
        "nested_choice": 2,
        "quoted": "((2,2),3):((24,2),8)",
        "by_mode": "(8,4):(64,2)",
        "extents": [8, 64],
        "number": 520,
        "cost": "{ways=8 wavefronts=32 ideal=4}",
        "ways": 8,
        "same": True,
    }


def test_require_demands_an_access_free_of_conflicts(kwb):
    tiling = {**saxpy.plan()["tiling"], "pad": {"default": 0, "values": [0, 1, 2, 3]}}
    rule = {"that": f"banks(smem, {COLUMN}, 4).ways == 1", "why": "no bank conflicts"}
    plan = install(kwb, {"smem": "(32, 32):(32 + pad, 1)"}, tiling=tiling, require=[rule])
    result = kwb.result("plan", plan, status=1)
    assert result["violations"][0]["values"] == {
        f"banks(smem, {COLUMN}, 4).ways": 32,
        "smem": "(32,32):(32,1)",
    }
    assert result["space"]["valid"] * 2 == result["space"]["total"]
    assert kwb.result("plan", plan, "--tiling", "pad=3")["valid"]


@pytest.mark.parametrize(("depth", "swizzle"), [(16, "1,3,3"), (32, "2,3,3"), (64, "3,3,3")])
def test_the_manual_s_plan_derives_the_swizzles_of_tma(kwb, depth, swizzle):
    page = (ROOT / "docs/layouts.md").read_text()
    part = json.loads(re.search(r"```json\n(.*?)```", page, re.S)[1])
    tiling = {**saxpy.plan()["tiling"], **part["tiling"]}
    plan = install(kwb, part["let"], tiling=tiling, require=part["require"])
    values = kwb.result("plan", plan, "--tiling", f"depth={depth}", status=0)["let"]
    assert values["smem"] == f"Sw<{swizzle}> o 0 o (64,{depth}):({depth},1)"


def test_a_refusal_points_at_its_place_in_the_plan(kwb):
    rule = {"that": "1 + size(compose((4, 6):(1, 5), 6:1))", "why": "it exists"}
    error = kwb.error("plan", install(kwb, {}, require=[rule]))
    assert "require[0].that: compose: shape divisibility" in error["message"]
    assert error["message"].endswith("\n" + " " * 13 + "^")


def test_a_layout_cannot_depend_on_a_dynamic_param(kwb):
    error = kwb.error("plan", install(kwb, {"vector": "n:1"}, dynamic=["n"]))
    assert "let.vector" in error["message"] and "dynamic" in error["message"]


def test_a_layout_param_is_stored_in_its_canonical_form(kwb):
    params = ["src=row_major((_8, _4))", "dst=(8,4)"]
    result = kwb.result("plan", "copy_direct", *params)
    assert result["params"] == {"src": "(8,4):(4,1)", "dst": "(8,4):(1,8)", "dtype": "bf16"}
    assert "src" in kwb.error("plan", "copy_direct", "src=(8,4):(1")["message"]
    assert "size(src)" in kwb.error("plan", "copy_direct", "src=8:1")["message"]
    clash = kwb.error("plan", "copy_direct", "src=8:1", "dst=(4,2):(1,0)")
    assert "write after write" in clash["message"]


def test_a_layout_is_a_constant_expression_in_the_kernel(kwb):
    checks = """
    static_assert(cfg::smem(3, 8) == 208 && cfg::smem(67) == 208);
    static_assert(cfg::smem.size == 512 && cfg::smem.cosize == 512 && cfg::smem.rank == 2);
    static_assert(sizeof cfg::smem(0) == 4 && sizeof cfg::far(0) == 8);
    static_assert(cfg::far(65535, 65535) == 4294967295);
    """
    let = {"smem": "swizzle((8, 64):(64, 1), 3, 3, 3)", "far": "row_major((65536, 65536))"}
    plan = install(kwb, let, code=checks + saxpy.FILES[saxpy.SOURCE_PATH])
    assert kwb.result("compile", plan)["verdict"] == "pass"
    install(kwb, {**let, "smem": "(8, 64):(64, 1)"}, code=checks + saxpy.FILES[saxpy.SOURCE_PATH])
    assert kwb.result("compile", plan)["verdict"] == "compile_error"


def walk(kwb, fields, let, that):
    """The valid tilings, and the CPU seconds that counting them takes in 50 MB."""
    tiling = {name: {"values": list(range(1, 11))} for name in fields}
    let = {"threads": 32, **let}
    plan = saxpy.install(kwb, tiling=tiling, let=let, require=[{"that": that, "why": "a test"}])
    result, seconds = kwb.result_within(50, "plan", plan)
    return result["space"]["valid"], seconds


@pytest.mark.slow
def test_a_million_tilings_with_layouts_take_under_two_seconds(kwb):
    let = {"smem": "(32, 32 * e):(32 * e + f, 1)"}
    that = f"conflict_free(smem, {COLUMN}, 4) && cosize(smem) * a * b * c * d > 0"
    valid, seconds = walk(kwb, "abcdef", let, that)
    assert valid == 500_000 and seconds < 2


@pytest.mark.slow
def test_layouts_that_differ_in_every_tiling_do_not_pile_up(kwb):
    valid, _ = walk(kwb, "abcde", {}, "size(row_major((a, b, c, d, e))) % 2")
    assert valid == 5**5


def test_an_index_function_is_only_shifts_and_masks(kwb):
    code = """extern "C" __global__ void index(float *y) {
      y[cfg::smem(threadIdx.x, threadIdx.y)] = 0;
    }"""
    stages = [{"kernel": "index", "grid": [1], "block": [8, 64], "args": ["y"]}]
    plan = install(kwb, {"smem": "swizzle((8, 64):(64, 1), 3, 3, 3)"}, code=code, stages=stages)
    kwb.result("compile", plan, "--emit", "ptx", "--output", "index.ptx")
    ptx = (kwb.workspace / "index.ptx").read_text()
    used = set(re.findall(r"^\s+([a-z]+(?:\.param|\.wide)?)[\w.]*\s+[%\[]", ptx, re.M))
    addressing = {"ld.param", "cvta", "mov", "mul.wide", "st"}
    assert "xor" in used and used - addressing <= {"shl", "shr", "and", "xor", "add"}
