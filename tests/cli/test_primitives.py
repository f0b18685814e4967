"""The primitives that serving kernels share, each held to a few lines of Python.

These run on the GPU where there is one, and otherwise in the simulator.
"""

import math
import shutil
from itertools import accumulate

import pytest

from harness import ROOT


@pytest.fixture
def kwb(kwb):
    shutil.copytree(ROOT / "tests/primitives", kwb.workspace, dirs_exist_ok=True)
    if kwb.result("target")["compute_capability"] < 90:
        pytest.skip("needs clusters and TMA")
    return kwb


def assert_gives(kwb, kernel, given, expected, maps=None, **stage):
    stage = {"kernel": kernel, "grid": 1, "block": 32, "args": ["x", "y"], **stage}
    plan = {"format": 1, "name": "use", "op": "answer", "source": "primitives.cu"}
    kwb.write("plans/answer/use.json", {**plan, "maps": maps or {}, "stages": [stage]})
    reply = kwb.call("check", plan="use", params={"given": given, "expected": expected})
    assert reply["ok"] and reply["result"]["verdict"] == "pass", reply


def owners(lengths):
    return [item for item, length in enumerate(lengths) for _ in range(length)]


def test_a_scan_sums_lanes_and_finds_positions(kwb):
    lengths = [lane * 5 % 3 for lane in range(32)]
    assert_gives(kwb, "scan", lengths, [*accumulate(lengths), *owners(lengths), -1])


@pytest.mark.parametrize(
    ("lengths", "parts"), [([3, 0, 9, *[0] * 70, 1, 2, *[1] * 30, 0], 7), ([0, 2, 1], 5)]
)
def test_a_ragged_line_is_cut_evenly_and_each_unit_taken_once(kwb, lengths, parts):
    each, longer = divmod(sum(lengths), parts)
    blocks = owners([each + (part < longer) for part in range(parts)])
    expected = []
    for item, block in zip(owners(lengths), blocks, strict=True):
        expected += [item, sum(lengths[:item]), block, block]
    args = [{"struct": ["x", {"i32": "len(given)"}]}, "y"]
    assert_gives(kwb, "ragged", lengths, expected, grid=parts, args=args)


@pytest.mark.parametrize(
    "parts", [[(0, 0), (0, 0), (3, 100), (5, 102), (7, 101)], [(2, -200)], [(0, 0)] * 3]
)
def test_parts_merge_by_their_log_sum_exps_and_empty_ones_count_for_nothing(kwb, parts):
    weighed = [(value, math.exp(lse)) for value, lse in parts if value]
    total = sum(weight for _, weight in weighed)
    mean = sum(value * weight / total for value, weight in weighed)
    expected = [round(1000 * mean), round(1000 * math.log(total)) if total else -1]
    given = [number for part in parts for number in part]
    assert_gives(kwb, "merge", given, expected, args=["x", "y", len(parts)])


def test_every_block_of_a_cluster_hears_from_all(kwb):
    numbers = [1, 10, 100, 1000]
    cluster = {"grid": 4, "cluster": 4, "block": 64}
    assert_gives(kwb, "gather_once", numbers, numbers * 4, **cluster)
    assert_gives(kwb, "gather_again", numbers, [1331, 3311, 3113, 1133], **cluster)


@pytest.mark.parametrize("columns", [8, 16, 64])
def test_a_shared_tile_finds_what_tma_wrote(kwb, columns):
    box_columns = min(columns, 32)
    view = {"tensor": "x", "shape": [16, columns], "strides": [columns, 1]}
    maps = {"tiles": {**view, "box": [16, box_columns], "swizzle": 4 * box_columns}}
    turned = [row * columns + column for column in range(columns) for row in range(16)]
    given = list(range(16 * columns))
    assert_gives(kwb, f"transpose<{columns}>", given, turned, maps, args=["tiles", "y"])


def test_a_misuse_does_not_compile_and_is_explained(kwb):
    misuses = {
        "kwb::SharedTile<float, 8, 48>": "a multiple of 128",
        "kwb::SharedTile<float, 12, 32>": "eight rows",
        "kwb::ClusterGather<32>": "at most 16 blocks",
        "kwb::ClusterExchange<2, 6>": "16 bytes at a time",
        "kwb::RaggedLine<float4>": "count() and units(index)",
    }
    source = '#include "primitives.cu"\n'
    source += "".join(f"static_assert(sizeof({misuse}));\n" for misuse in misuses)
    stage = {"kernel": "scan", "grid": 1, "block": 32, "args": ["x", "y"]}
    kwb.add_plan({"name": "misuse", "op": "answer", "stages": [stage]}, source)
    said = str(kwb.result("compile", "misuse", status=1)["diagnostics"])
    assert [why for why in misuses.values() if why not in said] == []
