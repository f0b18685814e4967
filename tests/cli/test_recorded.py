"""Ops whose reference is a safetensors file. The files are written by hand here."""

import hashlib
import json
import sqlite3
import struct

import pytest

N = 40
SOURCE = """
__global__ void twice(const float *x, int *count, float *y) {
  y[threadIdx.x] = %s;
  if (threadIdx.x == 0) *count += 1;
}"""


def safetensors(tensors):
    index, data = {}, b""
    for name, (dtype, values) in tensors.items():
        packed = struct.pack(f"{len(values)}{dict(F32='f', F64='d', I32='i')[dtype]}", *values)
        offsets = [len(data), len(data) + len(packed)]
        index[name] = {"dtype": dtype, "shape": [len(values)], "data_offsets": offsets}
        data += packed
    return with_index(index, data)


def with_index(index, data=b""):
    text = json.dumps(index).encode()
    return struct.pack("Q", len(text)) + text + data


def samples():
    """Only the second has negative values."""
    tensors = {}
    for sample, sign in enumerate((1, -1)):
        x = [sign * (i + 1) / 4 for i in range(N)]
        tensors[f"{sample}.x"] = ("F32", x)
        tensors[f"{sample}.y.expected"] = ("F64", [2 * value for value in x])
        tensors[f"{sample}.count"] = ("I32", [7 * sample])
        tensors[f"{sample}.count.expected"] = ("I32", [7 * sample + 1])
    return tensors


def add_op(kwb, content=None, reference=None, value="2 * x[threadIdx.x]", **keys):
    content = safetensors(samples()) if content is None else content
    kwb.write("plans/doubled/data.safetensors", content)
    digest = hashlib.sha256(content).hexdigest()
    op = {
        "format": 1,
        "name": "doubled",
        "params": {"n": {"type": "int", "default": N}},
        "tensors": {
            "x": {"role": "in", "dtype": "f32", "shape": ["n"]},
            "count": {"role": "inout", "dtype": "i32", "shape": [1]},
            "y": {"role": "out", "dtype": "f32", "shape": ["n"], "check": {"rtol": 1e-6}},
        },
        "reference": {"recorded": "data.safetensors", "sha256": digest, "samples": 2},
    }
    op["reference"].update(reference or {})
    kwb.write("plans/doubled/op.json", {**op, **keys})
    stage = {"kernel": "twice", "grid": 1, "block": "n", "args": ["x", "count", "y"]}
    plan = {"name": "twice", "op": "doubled", "dynamic": ["n"], "stages": [stage]}
    kwb.add_plan(plan, SOURCE % value)


def test_a_pass_is_labelled_as_resting_on_fixed_inputs(kwb):
    add_op(kwb)
    result = kwb.result("check", "twice", status=0)
    assert result["fixed_inputs"] and result["cases_run"] == 1
    assert "recorded inputs alone" in kwb.run("check", "twice").stdout
    assert "cannot be 41" in kwb.error("check", "twice", "n=41")["message"]


@pytest.mark.parametrize("seed", [0, 1])
def test_every_sample_is_tried(kwb, seed):
    add_op(kwb, value="2 * fabsf(x[threadIdx.x])")
    result = kwb.result("check", "twice", "--seed", seed, status=1)
    assert result["verdict"] == "wrong" and result["evidence"]["distribution"] == "recorded"


def test_another_recording_is_another_question(kwb):
    add_op(kwb)
    kwb.result("check", "twice")
    add_op(kwb, safetensors({**samples(), "unused": ("I32", [1])}))
    kwb.result("check", "twice")
    with sqlite3.connect(kwb.workspace / ".kwb/store.db") as store:
        assert store.execute("SELECT count(DISTINCT op_hash) FROM runs").fetchone() == (2,)


def test_a_changed_file_is_noticed(kwb):
    add_op(kwb)
    file = kwb.workspace / "plans/doubled/data.safetensors"
    file.write_bytes(file.read_bytes()[:-1] + b"\1")
    assert "sha256" in kwb.error("check", "twice")["message"]


def entry(**changes):
    return with_index({"0.x": {"dtype": "F32", "shape": [N], "data_offsets": [0, 160], **changes}})


@pytest.mark.parametrize(
    "content, message",
    [
        (b"", "length of its index"),
        (b"\xff" * 64, "length of its index"),
        (safetensors(samples())[:30], "ends within its index"),
        (safetensors(samples())[:-2], "ends within `1.count.expected`"),
        (with_index([]), "no JSON object"),
        (with_index({}), "no tensor `0.x`"),
        (entry(data_offsets=[-160, 0]), "makes no sense"),
        (entry(shape=[2**62, 2**62]), "makes no sense"),
        (entry(dtype="C64"), "makes no sense"),
        (safetensors({**samples(), "1.x": ("F64", [0] * N)}), "recorded as f64[40]"),
        (safetensors({**samples(), "0.y.expected": ("F64", [0])}), "recorded as f64[1]"),
    ],
    ids=range(11),
)
def test_damaged_recordings(kwb, content, message):
    add_op(kwb, content)
    assert message in kwb.error("plan", "twice")["message"]


@pytest.mark.parametrize(
    "changes, message",
    [
        ({"reference": {"recorded": "../rmsnorm/op.json"}}, "found no recording"),
        ({"reference": {"sha256": "abc"}}, "64 hex digits"),
        ({"reference": {"samples": 0}}, "1 to 5 samples"),
        ({"reference": {"samples": 3}}, "no tensor `2.x`"),
        ({"cases": [{"n": 1}]}, "cannot have `cases`"),
    ],
)
def test_bad_definitions(kwb, changes, message):
    add_op(kwb, **changes)
    assert message in kwb.error("plan", "twice")["message"]
