"""kwb export c. The exported code runs against a driver that only records its calls."""

import itertools
import json
import struct
import subprocess
from pathlib import Path

import pytest

import corpus_table
from exporting import (
    PREPARE,
    STRICT,
    add_center,
    build_runtime,
    cc,
    change_weigh,
    copy_to_h100,
    export,
    record,
    record_in_kwb,
)
from harness import corpus_plans
from toolkit import require_blackwell

GEOMETRY = ("grid", "block", "cluster", "smem_bytes", "cooperative")
REFUSED, BAD_POINTER, WRONG_DEVICE = -1, -2, -3
MAP_OF_F16 = 6
AS_FIRST_RANK = (
    "it_tensors all[8]; for (int i = 0; i < 8; i++) all[i] = tensors;"
    "kwb_network network = {tensors.scratch, tensors.zeros, SIZE_MAX, 0, (int)params.ranks};"
    "tensors.rank = 0; tensors.peers = tensors.multicast = all; tensors.network = &network"
)
WITHOUT_PEERS = AS_FIRST_RANK + "; tensors.peers = NULL"


def geometry(launches):
    return [[launch[key] for key in GEOMETRY] for launch in launches]


def pointer(index):
    return (index + 1) << 40


@pytest.mark.sweep
@pytest.mark.parametrize("plan", corpus_plans())
def test_every_corpus_plan_exports_compiles_and_launches_as_planned(kwb, plan):
    target = corpus_table.target_of(kwb, plan)
    if target != "h100":
        require_blackwell()
    params = ["--target", target, "--params"]
    params.append(json.dumps(corpus_table.usual_params(kwb, plan, target)))
    planned = kwb.result("plan", plan, *params, status=0)
    export(kwb, plan, *params, "--tiling", json.dumps(planned["tiling"]))
    card = {"SMS": str(kwb.result("target", target)["sms"])}
    has_ranks = "rank" in planned["launches"][0]
    first = PREPARE if "prepared_bytes" in planned else ""
    *refused, launch = record(kwb, [WITHOUT_PEERS, AS_FIRST_RANK] if has_ranks else [first], card)
    assert all((one["status"], one["log"]) == (BAD_POINTER, []) for one in refused)
    assert launch["status"] == 0
    own = [one for one in planned["launches"] if not one.get("rank")]
    assert geometry(launch["kernels"][bool(first) :]) == geometry(own)
    if has_ranks:
        return  # the plan counts the scratch of all ranks
    assert launch["scratch_bytes"] + launch["zeros_bytes"] >= planned["scratch_bytes"]


@pytest.mark.slow
def test_tensor_maps_follow_the_shape_and_refused_shapes_launch_nothing(kwb):
    export(kwb, "gemm_hopper", "--defaults")
    shape = "params.m = 300; params.n = 520; params.k = "
    good, odd, other = record(kwb, [shape + "72", shape + "73", 'params.dtype = "f16"'])
    maps = [(call["map"], call["dims"], call["strides"]) for call in good["log"] if "map" in call]
    assert (pointer(0), [72, 300, 1], [144, 144 * 300]) in maps
    assert (pointer(1), [72, 520, 1], [144, 144 * 520]) in maps
    assert (odd["status"], odd["log"]) == (REFUSED, []) and "does not hold" in odd["said"]
    assert (other["status"], other["log"]) == (REFUSED, []) and "`dtype`" in other["said"]


def finished_before(log):
    """For each kernel, and for the caller's stream at the end, the work that surely came first."""
    streams, events, before = {}, {}, {}
    for call in log:
        done = streams.setdefault(call["stream"], set())
        if "wait" in call:
            done |= events[call["wait"]]
        elif "record" in call:
            events[call["record"]] = set(done)
        else:
            names = ("add_up", "count", "apply", "accumulate")
            name = next((name for name in names if name in call.get("kernel", "")), "zero")
            before[name] = set(done)
            done.add(name)
    return {**before, "end": streams[1]}


def test_a_pipeline_forks_joins_zeroes_and_packs_its_struct(kwb):
    add_center(kwb)
    export(kwb, "center_stages")
    [launch] = record(kwb, ["params.n = 70000; params.gain = -7"])
    assert finished_before(launch["log"]) == {
        "zero": set(),
        "add_up": {"zero"},
        "count": {"zero"},
        "apply": {"zero", "add_up", "count"},
        "accumulate": {"zero", "add_up", "count", "apply"},
        "end": {"zero", "add_up", "count", "apply", "accumulate"},
    }
    assert launch["log"][0]["zero"] == [pointer(4), 4]
    assert (launch["scratch_bytes"], launch["zeros_bytes"]) == (512, 256)
    assert [kernel["pdl"] for kernel in launch["kernels"]] == [0, 0, 0, 1]
    assert launch["kernels"][2]["grid"] == [274, 1, 1]
    packed = bytes.fromhex(launch["kernels"][2]["args"][0])
    assert struct.unpack("hQQq", packed) == (-7, pointer(0), 0, 70000)


def renumbered(log):
    """The calls, with streams and events numbered as they first appear."""
    numbers = {}
    handles = ("stream", "record", "wait")
    return [
        {k: numbers.setdefault(v, len(numbers)) if k in handles else v for k, v in call.items()}
        for call in log
    ]


def unplaced(log):
    """The calls without their addresses."""
    return [
        {k: None if k in ("map", "zero", "source", "args") else v for k, v in call.items()}
        for call in log
    ]


def assert_launched_alike(kwb, plan, params, launches=None):
    words = [plan, "--params", json.dumps(params)]
    planned = kwb.result("plan", *words, status=0)
    words += ["--tiling", json.dumps(planned["tiling"])]
    kwb.result("check", *words, "--device", "sim", status=0)
    copy_to_h100(kwb, [{}])
    export(kwb, *words)
    [exported] = record(kwb, ["tensors.zeros = (void *)(1UL << 50)"])
    op = kwb.result("show", kwb.result("show", plan)["definition"]["op"])["definition"]
    request = {"plan": plan, "params": params, "tiling": planned["tiling"]}
    executor, runtime = record_in_kwb(kwb, request, len(op["tensors"]))
    assert geometry(exported["kernels"]) == geometry(launches or planned["launches"])
    assert runtime[-1]["stream"] == exported["log"][-1]["stream"] == 1
    assert renumbered(runtime) == renumbered(exported["log"])
    spans = (executor[start : start + len(runtime)] for start in range(len(executor)))
    assert unplaced(renumbered(runtime)) in map(unplaced, map(renumbered, spans))
    return exported


@pytest.mark.slow
def test_the_executor_the_runtime_and_an_export_launch_a_pipeline_alike(kwb):
    add_center(kwb)
    assert_launched_alike(kwb, "center_stages", {"n": 70000})


@pytest.mark.slow
def test_they_encode_tensor_maps_alike(kwb):
    params = {"batch": 1, "height": 15, "channels": 64, "filters": 128, "stride": 2, "dtype": "f16"}
    launch = assert_launched_alike(kwb, "conv2d_hopper", params)
    [image] = [call for call in launch["log"] if call.get("map") == pointer(0)]
    assert (image["dims"], image["steps"]) == ([64, 14, 15, 1], [1, 2, 2, 1])
    assert (image["lower"], image["upper"], image["type"]) == ([-1, -1], [-1, -1], MAP_OF_F16)
    maps = [bytes.fromhex(text) for text in launch["kernels"][0]["args"] if len(text) == 256]
    small_bit_cleared = {
        address: not word >> 21 & 1 for address, word in map(struct.Struct("QQ").unpack_from, maps)
    }
    assert small_bit_cleared == {pointer(0): True, pointer(1): False, pointer(2): True}


@pytest.mark.slow
def test_they_fill_symbols_and_store_maps_alike(kwb):
    add_center(kwb)
    planned = kwb.result("plan", "weigh_indirect")["launches"]
    launch = assert_launched_alike(kwb, "weigh_indirect", {"taps": 5}, [planned[0], *planned])
    stored_map, stored_settings, weigh = (
        [bytes.fromhex(text) for text in kernel["args"]] for kernel in launch["kernels"]
    )
    assert struct.unpack_from("Q", stored_map[0]) == (pointer(0),) and weigh[0] == stored_map[1]
    assert struct.unpack("if", stored_settings[0]) == (5, 1.5)
    fills = [(call["fill"], call["source"]) for call in launch["log"][-3:-1]]
    assert fills == [([64, 20], pointer(1)), ([8, 8], *struct.unpack("Q", stored_settings[1]))]
    change_weigh(kwb, require=[])
    export(kwb, "weigh_indirect")
    [refused] = record(kwb, ["params.taps = 17"])
    assert (refused["status"], refused["log"]) == (REFUSED, [])


def test_bad_calls_give_a_status_and_launch_nothing(kwb):
    add_center(kwb)
    export(kwb, "center_stages")
    expected = {
        "params.n = 13": (REFUSED, "superstitious"),
        "params.n = 0": (REFUSED, "`n`"),
        "params.n = INT64_MAX": (REFUSED, "`n`"),
        "params.gain = INT64_MIN": (REFUSED, "`gain`"),
        "params.shifted = true": (REFUSED, "`shifted`"),
        "tensors.x = NULL": (BAD_POINTER, ""),
        "tensors.y = (char *)tensors.y + 4": (BAD_POINTER, ""),
        "tensors.zeros = NULL": (BAD_POINTER, ""),
        "tensors.scratch = (char *)tensors.scratch + 16": (BAD_POINTER, ""),
    }
    for launch, (status, words) in zip(record(kwb, expected), expected.values(), strict=True):
        assert (launch["status"], launch["log"]) == (status, []) and words in launch["said"]
    assert record(kwb, ["tensors.offset = NULL"])[0]["status"] == 0
    assert record(kwb, [""], env={"SMS": "114"})[0]["status"] == WRONG_DEVICE


def add_probe(kwb, params, arguments, source, **keys):
    kwb.write(
        "plans/probe/op.json",
        {
            "format": 1,
            "name": "probe",
            "summary": keys.pop("op_summary", ""),
            "params": params,
            "tensors": {"class": {"role": "out", "dtype": "i32", "shape": [1]}},
            "reference": {"stages": [{"kernel": "r", "grid": 1, "block": 1, "args": ["class"]}]},
        },
    )
    kwb.write("kernels/probe/reference.cu", "__global__ void r(double *y) { *y = 1; }")
    stage = {"kernel": "show", "grid": 1, "block": 1, "args": arguments}
    plan = {"name": "shown", "op": "probe", "dynamic": list(params), "stages": [stage], **keys}
    kwb.add_plan(plan, source)


EXPRESSIONS = [
    *(f"a {operator} b" for operator in ("+", "-", "*", "/", "%", "<<", ">>", "&", "|", "^")),
    *(f"a {operator} b" for operator in ("<", "<=", ">", ">=", "==", "!=", "&&", "||")),
    *(f"a {operator} f" for operator in ("+", "-", "*", "/", "%", "<", ">=", "==", "&&")),
    *(f"{name}(a, b)" for name in ["ceil_div", "round_up", "gcd", "min", "max"]),
    *(f"{name}(a)" for name in ["next_pow2", "log2", "sqrt", "abs", "floor", "-", "~", "!"]),
    *(f"{name}(f)" for name in ["log2", "sqrt", "abs", "floor", "ceil", "-", "~"]),
    *(f"{name}(v)" for name in ["sum", "len", "min", "max"]),
    "v[b]",
    "min(a, b, f) / 2",
    "(b ? 3 : 3.0) / 2",
    "b && a / b",
    "sizeof(a > b ? 'f32' : 'e2m1')",
    "(a > b ? 'x' : 'y') == 'x'",
]


def test_exported_arithmetic_is_the_plan_s(kwb):
    number = {"type": "int", "default": 1}
    params = {"which": number, "a": number, "b": number, "f": {"type": "float", "default": 1}}
    params["v"] = {"type": "list", "default": [1]}
    chosen = "".join(f"which == {i} ? ({text}) : " for i, text in enumerate(EXPRESSIONS)) + "0"
    source = "__global__ void show(double value) {}"
    add_probe(kwb, params, ["chosen"], source, let={"chosen": chosen})
    export(kwb, "shown")

    points = [(7, 2, 2.5, [4, -1, 9]), (-7, 2, -0.5, []), (5, 0, 0.0, [3]), (2**62, 3, 1e300, [1])]
    points += [(-(2**63), -1, 3.0, [2**62, 2**62])]
    grid = list(itertools.product(range(len(EXPRESSIONS)), points))
    requests, calls = [], []
    for which, (a, b, f, v) in grid:
        given = {"which": which, "a": a, "b": b, "f": f, "v": v}
        requests.append(json.dumps({"tool": "plan", "args": {"plan": "shown", "params": given}}))
        calls.append(
            f"int64_t v[] = {{{', '.join(map(str, [*v, 0]))}}}; params = (it_params)"
            f"{{{which}, (int64_t){a % 2**64}U, {b}, {f}, {{v, {len(v)}}}}}"
        )
    replies = map(json.loads, kwb.run("call", input="\n".join(requests)).stdout.splitlines())
    refusals = 0
    for case, reply, launch in zip(grid, replies, record(kwb, calls), strict=True):
        about = EXPRESSIONS[case[0]], case[1]
        assert (launch["status"] == 0) == reply["ok"], about
        refusals += not reply["ok"]
        if reply["ok"]:
            [value] = struct.unpack("d", bytes.fromhex(launch["kernels"][0]["args"][0]))
            assert value == pytest.approx(float(reply["result"]["let"]["chosen"]), 1e-4), about
    assert 30 < refusals < len(grid) / 2


def test_a_number_that_does_not_fit_its_parameter_is_refused(kwb):
    params = {"a": {"type": "int", "default": 1}, "f": {"type": "float", "default": 1}}
    add_probe(kwb, params, ["a", "f"], "__global__ void show(unsigned short a, float f) {}")
    export(kwb, "shown")
    calls = ["params.a = 65535", "params.a = 65536", "params.a = -1", "params.f = 1e39"]
    assert [launch["status"] for launch in record(kwb, calls)] == [0, REFUSED, REFUSED, REFUSED]


@pytest.mark.slow
def test_launch_attributes_are_alike_and_no_stage_overlaps_the_caller_s_work(kwb):
    stage = {"kernel": "show", "grid": 16, "block": 1, "args": ["class"]}
    stages = [
        {**stage, "when": "a > 1"},
        {**stage, "pdl": True, "cluster": 16, "smem": 100000},
        {**stage, "pdl": True, "smem": 60000},
        {**stage, "cooperative": True},
    ]
    params = {"a": {"type": "int", "default": 1}}
    source = """__global__ void show(int *y) {
      asm volatile("griddepcontrol.wait;" ::: "memory");
      atomicExch(y, 1);
    }"""
    add_probe(kwb, params, [], source, stages=stages)
    launch = assert_launched_alike(kwb, "shown", {"a": 1})
    assert [kernel["pdl"] for kernel in launch["kernels"]] == [0, 1, 0]
    [launch] = record(kwb, ["params.a = 2"])
    assert [kernel["pdl"] for kernel in launch["kernels"]] == [0, 1, 1, 0]


def test_users_text_stays_text_in_c_and_cpp(kwb):
    nasty = 'a "quote" %s $name ??/\n#error escaped */ \\'
    params = {"default": {"type": "int", "default": 1, "summary": nasty}}
    rules = [{"that": "default > 0", "why": nasty.replace("\n", " ")}]
    add_probe(kwb, params, [], "__global__ void show() {}", require=rules, op_summary=nasty)
    export(kwb, "shown")
    [launch] = record(kwb, ["params.default_ = 0; (void)tensors.class_"])
    assert launch["said"].endswith(nasty.replace("\n", " "))
    header = kwb.workspace / "export/it.h"
    subprocess.run(["c++", "-fsyntax-only", "-Werror", "-xc++", header], check=True)


def store_timed(kwb, runs):
    """Files runs as if an H100 had made them: (params, tiling, verdict, time)."""
    for params, tiling, _, _ in runs:
        kwb.result(
            "check", "center_stages", params, "--tiling", tiling, "--device", "sim", status=0
        )
    copy_to_h100(kwb, [{"cache": "cold", "verdict": v, "time_us": us} for _, _, v, us in runs])


@pytest.mark.slow
def test_the_nearest_tuned_shape_chooses_and_a_failed_binary_never_leaves(kwb):
    add_center(kwb)
    assert not export(kwb, "center")["variants"][0]["checked"]
    assert "NOT CHECKED" in (kwb.workspace / "export/it.h").read_text()
    store_timed(
        kwb,
        [
            ("n=100", "threads=128", "pass", 2.0),
            ("n=100", "threads=256", "pass", 3.0),
            ("n=9000", "threads=256", "pass", 4.0),
        ],
    )
    result = export(kwb, "center")
    variants = [
        (v["params"]["n"], v["tiling"]["threads"], v["time_us"]) for v in result["variants"]
    ]
    assert variants == [(100, 128, 2.0), (9000, 256, 4.0)] and "warning" not in result
    *launches, beyond = record(kwb, [f"params.n = {n}" for n in (1, 130, 1000, 9000, 10**8)])
    assert beyond["status"] == REFUSED and "cover only" in beyond["said"]
    assert [launch["kernels"][0]["block"][0] for launch in launches] == [128, 128, 256, 256]
    assert len(export(kwb, "center", "n=9000")["variants"]) == 1

    store_timed(kwb, [("n=777", "threads=256", "wrong", None)])
    assert [v["tiling"] for v in export(kwb, "center")["variants"]] == [{"threads": 128}]
    error = kwb.error("export", "c", "center_stages", "--tiling", "threads=256")
    assert "has failed a check" in error["message"]


def test_two_exports_link_into_one_program(kwb):
    for plan in ("rmsnorm_rows", "rmsnorm_vector"):
        kwb.result("export", "c", plan, "--out", kwb.workspace / "a folder")
    sources = ["rmsnorm_rows.c", "rmsnorm_vector.c"]
    cc(*STRICT, "-shared", "-fPIC", *sources, cwd=kwb.workspace / "a folder")


def test_a_file_that_is_no_export_is_kept(kwb):
    mine = kwb.write("export/rmsnorm.c", "int mine;\n")
    assert "no earlier export" in kwb.error("export", "c", "rmsnorm")["message"]
    assert mine.read_text() == "int mine;\n" and not mine.with_suffix(".h").exists()


@pytest.mark.parametrize(
    "words, message",
    [
        (["center_stages", "n=13"], "superstitious"),
        (["center_stages", "m=1"], "no param `m`"),
        (["center_stages", "--name", "../up"], "cannot be a name"),
        (["centre"], "centre"),
    ],
)
def test_bad_requests(kwb, words, message):
    add_center(kwb)
    assert message in kwb.error("export", "c", *words)["message"]
    assert not (kwb.workspace / "export").exists()


@pytest.mark.slow
@pytest.mark.parametrize("chained", [False, True])
def test_a_plan_overlaps_the_caller_s_work_only_when_chained(kwb, chained):
    params = {"tokens": 4, "hidden": 64}
    kwb.result("check", "rmsnorm_wide", "--params", json.dumps(params), "--device=sim", status=0)
    copy_to_h100(kwb, [{}])
    launch, env = build_runtime(kwb)
    done = launch({"plan": "rmsnorm_wide", "params": params, "chained": chained}, 4)
    assert done.returncode == 0, done.stderr
    last = Path(env["DRIVER_LOG"]).read_text().split("LAUNCH\n")[-1]
    assert json.loads(last.splitlines()[0])["pdl"] == chained
