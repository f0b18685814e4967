"""Layouts at work in kernels: as index functions, as fragments, and in the op `copy`.

These run on the GPU where there is one, and otherwise in the simulator.
"""

import json
import math
import shutil
from dataclasses import replace
from random import Random

import pytest

from harness import ROOT
from layout_oracle import Layout, random_layout, random_swizzle


@pytest.fixture
def kwb(kwb):
    shutil.copytree(ROOT / "tests/layouts", kwb.workspace, dirs_exist_ok=True)
    return kwb


def check(kwb, plan, **params):
    result = kwb.call("check", plan=plan, params=params)
    assert result["ok"], result
    return result["result"]


def passes(kwb, plan, **params):
    result = check(kwb, plan, **params)
    assert result["verdict"] == "pass", result
    return result


@pytest.mark.parametrize(
    "text",
    [
        "((3,2),(2,5)):((7,100),(0,21))",
        "40 o (4,(3,2)):(-3,(1,-50))",
        "(3,5):(3000000000,-1)",
        "Sw<3,3,3> o 0 o (8,64):(64,1)",
        "Sw<2,1,-3> o 5 o (6,(2,4)):(8,(4,1))",
        "((2,4),8):((F7,F40),F3)",
    ],
)
def test_the_kernel_s_function_is_the_layout(kwb, text):
    passes(kwb, "table_by_layout", map=text, expected=Layout.read(text).values())


def test_a_function_that_differs_is_caught(kwb):
    assert check(kwb, "table_by_layout", expected=[0, 1, 2, 3])["verdict"] == "wrong"


def test_coordinates_reach_the_kernel_flattened(kwb):
    expected = [x for k in range(3) for j in range(2) for i in range(4) for x in (i - 1, j, 2 * k)]
    layout = "(-1,0) o (4,(2,3)):(1@0,(1@0@1,2@1@1))"
    passes(kwb, "table_by_layout", map=layout, expected=expected)


def operands(first, count):
    return "{" + ", ".join(f"%{first + i}" for i in range(count)) + "}"


def bound(constraint, array, count):
    return ", ".join(f'"{constraint}"({array}[{i}])' for i in range(count))


def write_plan(kwb, op, threads, args, let, header):
    stage = {"kernel": op, "grid": [1], "block": [threads], "args": args}
    plan = {"format": 1, "name": f"{op}_test", "op": op, "source": f"{op}.cu", "stages": [stage]}
    kwb.write(f"plans/{op}/{op}_test.json", {**plan, "let": {"threads": threads, **let}})
    kwb.write(f"kernels/{op}/instruction.cuh", header)
    return plan["name"]


def product_plan(kwb, name, threads, header):
    extents = {"a": "m, k", "b": "n, k", "d": "m, n"}
    let = {
        f"{operand}_at": f"compose(row_major(({extents[operand]})), fragment('{name}.{operand}'))"
        for operand in ("abd" if threads == 32 else "ad")
    }
    return write_plan(kwb, "product", threads, ["a", "b", "d"], let, header)


# The PTX type, the dtype that holds it, its bytes, and k.
MMA_FORMS = [
    ("bf16", "bf16", 2, 16),
    ("f16", "f16", 2, 8),
    ("tf32", "f32", 4, 8),
    ("tf32", "f32", 4, 4),
    ("e4m3", "e4m3", 1, 32),
    ("s8", "i8", 1, 32),
    ("s8", "i8", 1, 16),
]


@pytest.mark.parametrize(("kind", "dtype", "size", "k"), MMA_FORMS)
def test_mma_fragments(kwb, kind, dtype, size, k):
    b_count = k * size // 16
    total, sum_type, constraint = ("s32", "int", "+r") if kind == "s8" else ("f32", "float", "+f")
    lists = [operands(0, 4), operands(4, 2 * b_count), operands(4 + 2 * b_count, b_count)]
    header = f"""using Sum = {sum_type};
    #define MULTIPLY asm("mma.sync.aligned.m16n8k{k}.row.col.{total}.{kind}.{kind}.{total} " \\
      "{", ".join([*lists, lists[0]])};" : {bound(constraint, "sums", 4)} \\
      : {bound("r", "a_held.of", 2 * b_count)}, {bound("r", "b_held.of", b_count)})
    """
    passes(kwb, product_plan(kwb, f"mma.m16n8k{k}.{kind}", 32, header), k=k, dtype=dtype)


# With A in shared memory, the accumulator's fragment is held to the instruction on its own.
@pytest.mark.parametrize(
    ("dtype", "k", "n", "a_in_registers"),
    [("bf16", 16, 24, False), ("bf16", 16, 64, True), ("e4m3", 32, 16, True)],
)
def test_wgmma_fragments(kwb, dtype, k, n, a_in_registers):
    count = n // 2
    a = operands(count + 1, 4) if a_in_registers else f"%{count + 1}"
    a_input = bound("r", "a_held.of", 4) if a_in_registers else '"l"(a_place)'
    transposes = ", 0" * (0 if dtype == "e4m3" else 1 if a_in_registers else 2)
    header = f"""using Sum = float;
    #define WARPGROUP 1
    #define MULTIPLY asm volatile("wgmma.fence.sync.aligned;" \\
      "wgmma.mma_async.sync.aligned.m64n{n}k{k}.f32.{dtype}.{dtype} " \\
      "{operands(0, count)}, {a}, %{count}, 1, 1, 1{transposes};" \\
      "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;" \\
      : {bound("+f", "sums", count)} : "l"(b_place), {a_input} : "memory")
    """
    plan = product_plan(kwb, f"wgmma.m64n{n}k{k}.{dtype}", 128, header)
    passes(kwb, plan, m=64, n=n, k=k, dtype=dtype)


@pytest.mark.parametrize("instruction", ["ldmatrix", "stmatrix"])
@pytest.mark.parametrize(("count", "trans"), [(1, ""), (2, ".trans"), (4, ""), (4, ".trans")])
def test_matrix_move_fragments(kwb, instruction, count, trans):
    stores = instruction == "stmatrix"
    pair = [operands(0, count), f"[%{count}]"]
    header = f"""#define STORES {int(stores)}
    #define MOVE asm volatile("{instruction}.sync.aligned.m8n8.x{count}{trans}.shared.b16 " \\
      "{", ".join(pair[::-1] if stores else pair)};" \\
      : {bound("+r", "held", count)} : "r"(address) : "memory")
    """
    let = {
        "held_at": f"compose((rows, 8):(8, 1), fragment('{instruction}.x{count}{trans}'))",
        "row_at": f"compose((rows, 8):(8, 1), fragment('{instruction}.x{count}.rows'))",
    }
    passes(kwb, write_plan(kwb, "widen", 32, ["x", "y"], let, header), rows=8 * count)


COPIES = [
    ("Sw<3,3,3> o 0 o (16,64):(64,1)", "8 o (16,64):(1,24)", "e4m3"),
    ("(8,64):(F72,F1)", "(8,64):(64,1)", "f64"),
    ("(24,16):(1,24)", "(24,16):(1,24)", "f32"),
    ("1:0", "3 o 1:0", "i32"),
]


@pytest.mark.slow
@pytest.mark.parametrize("plan", ["copy_direct", "copy_tiled"])
def test_copies(kwb, plan):
    assert not passes(kwb, plan, src="(128,192):(192,1)", dst="(128,192):(1,128)")["cases_skipped"]
    shorten_the_op_s_cases(kwb)
    for src, dst, dtype in COPIES:
        passes(kwb, plan, src=src, dst=dst, dtype=dtype)


def shorten_the_op_s_cases(kwb):
    op = json.loads((ROOT / "plans/copy/op.json").read_text())
    kwb.write("plans/copy/op.json", {**op, "cases": [{"src": "(2,3):(3,1)", "dst": "(2,3)"}]})


def random_copy(random):
    extents = random.choices([2, 3, 4, 8, 12, 24, 40, 67, 136], k=random.randint(1, 3))
    extents[0] = extents[0] if math.prod(extents) < 30000 else 2
    other = random.choice([extents, extents, random.sample(extents, len(extents))])
    src = random_layout(random, extents, (1, 1, 1, 2))
    src = replace(src, swizzle=random.choice([None, None, None, random_swizzle(random)]))
    return {"src": str(src), "dst": str(random_layout(random, other, (1, 1, 1, 2), wild=0))}


@pytest.mark.slow
def test_random_copies(kwb):
    shorten_the_op_s_cases(kwb)
    for seed in range(4):
        passes(kwb, "copy_tiled", **random_copy(Random(seed)))


def test_every_copy_has_a_tiled_plan(kwb):
    tiling = {"read_run": 64, "write_run": 32}
    for seed in range(30):
        params = random_copy(Random(seed))
        reply = kwb.call("plan", plan="copy_tiled", params=params, tiling=tiling)
        assert reply["ok"] and reply["result"]["valid"], (params, reply)
