"""Many sizes through one function of libkwb, on a stand-in driver that passes every check."""

import json
import shutil
import subprocess

import pytest

import saxpy
import scripted
from exporting import build_on_stand_in, export, record
from inference_table import definition
from toolkit import needs_blackwell

# A library that is built with the sanitizers cannot be linked into a plain program.
pytestmark = pytest.mark.slow

# The best `a` grows with the root of n, and all tilings share one compile.
TILES = [1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96]


def predicted(n, a):
    return 10 + a + n / a


def add_plan(kwb, **changes):
    model = {"time_us": "10 + a + 1.0 * n / a"}
    return scripted.add_plan(kwb, "tiled", a=TILES, **{"model": model, **changes})


def serve(kwb, plan, requests, workspace=None):
    """The replies to the requests. A number stands for a call with that n."""
    program, env = build_on_stand_in(kwb, "server", "lenient")
    env |= {"DRIVER_LOG": "/dev/null", "KWB_WORKSPACE": str(workspace or kwb.workspace)}
    requests = [{"params": {"n": one}} if isinstance(one, int) else one for one in requests]
    lines = "".join(f"{one if isinstance(one, str) else json.dumps(one)}\n" for one in requests)
    command = [program, json.dumps({"plan": plan})]
    done = subprocess.run(command, input=lines, env=env, capture_output=True, text=True, check=True)
    return [json.loads(line) for line in done.stdout.splitlines()]


def on_stand_in(kwb):
    kwb.env = build_on_stand_in(kwb, "server", "lenient")[1] | {"DRIVER_LOG": "/dev/null"}
    return ["--device", "cuda:0"]


def passes(kwb):
    """What each stored check says, by its run."""
    file = kwb.workspace / "runs.jsonl"
    kwb.result("export", "runs", file)
    lines = [json.loads(line) for line in file.read_text().splitlines()[1:]]
    return {line["runs"]["id"]: line["runs"] for line in lines if "runs" in line}


def as_object(value):
    return json.loads(value) if isinstance(value, str) else value


def assert_vouched_for(kwb, kernels):
    runs = passes(kwb)
    for kernel in kernels:
        run = runs[kernel["run"]]
        low, high = as_object(run["detail"])["covers"]["n"]
        assert low <= kernel["params"]["n"] <= high
        assert as_object(run["tiling"]) == kernel["tiling"]


def test_a_warm_up_serves_every_size_near_its_best_and_can_be_shipped(kwb, tmp_path):
    plan, sizes = add_plan(kwb), range(1, 3001)
    warm_up = {"ranges": {"n": [1, 3000]}}
    reply, *kernels = serve(kwb, plan, [warm_up, *sizes])
    done = reply["result"]
    assert 2 < len(done["binaries"]) == done["checks"] == len(passes(kwb)) < len(TILES)
    assert_vouched_for(kwb, kernels)
    for n, kernel in zip(sizes, kernels, strict=True):
        assert predicted(n, kernel["tiling"]["a"]) <= 1.06 * min(predicted(n, a) for a in TILES)

    shipped = shutil.copytree(kwb.workspace, tmp_path / "shipped", ignore=lambda *_: ["export"])
    images = sorted(shipped.glob(".kwb/cache/**/*"))
    again, kernel = serve(kwb, plan, [warm_up, 777], shipped)
    assert again["result"] == {**done, "checks": 0} and kernel == kernels[776]
    assert sorted(shipped.glob(".kwb/cache/**/*")) == images


def test_a_call_outside_a_warm_up_gets_a_check(kwb):
    plan = add_plan(kwb)
    other_alpha = {"params": {"n": 5, "alpha": 1000}}
    _, *kernels = serve(kwb, plan, [{"ranges": {"n": [1, 200]}}, 201, 70_000, other_alpha])
    assert_vouched_for(kwb, kernels)
    assert as_object(passes(kwb)[kernels[2]["run"]]["detail"])["covers"]["alpha"][1] >= 1000


@pytest.mark.sweep
def test_a_batch_that_keeps_changing_is_warmed_up_unasked(kwb):
    plan = add_plan(kwb)
    far_apart = serve(kwb, plan, [4, 64, 1024, 9216])
    assert [kernel["tiling"]["a"] for kernel in far_apart] == [2, 8, 32, 96]
    assert len(passes(kwb)) == 4
    kernels = serve(kwb, plan, range(1, 2001))
    assert_vouched_for(kwb, kernels)
    assert len({kernel["run"] for kernel in kernels}) < len(TILES)
    assert len({kernel["tiling"]["a"] for kernel in kernels}) < TILES.index(48) + 1


@pytest.mark.sweep
def test_a_size_that_a_rule_refuses_gets_another_binary(kwb):
    rule = {"that": "a == 1 || n % 4 == 0", "why": "a tile takes four at a time"}
    plan, sizes = add_plan(kwb, require=[rule]), range(1, 600)
    reply, *kernels = serve(kwb, plan, [{"ranges": {"n": [1, 600]}}, *sizes])
    assert [kernel["tiling"]["a"] == 1 for kernel in kernels[8:]] == [n % 4 > 0 for n in sizes[8:]]
    assert len(passes(kwb)) == reply["result"]["checks"]


@pytest.mark.sweep
def test_a_plan_is_warmed_up_as_far_as_its_rules_go(kwb):
    plan = add_plan(kwb, require=[{"that": "n <= 64", "why": "it is for decoding"}])
    near, beyond = ({"ranges": {"n": ends}} for ends in ([1, 500], [100, 500]))
    reply, refusal, *kernels, too_large = serve(kwb, plan, [near, beyond, *range(1, 66)])
    assert_vouched_for(kwb, kernels)
    assert len(passes(kwb)) == reply["result"]["checks"]
    assert "for decoding" in refusal["error"]["message"] and "for decoding" in too_large["error"]


@pytest.mark.sweep
def test_a_tuned_shape_keeps_its_tiling(kwb):
    plan = add_plan(kwb)
    row = {"params": {"n": 100}, "plan": plan, "tiling": {"a": 96}}
    kwb.write("plans/saxpy/tuned/h100.json", {"format": 1, "rows": [row]})
    _, tuned, beside = serve(kwb, plan, [{"ranges": {"n": [1, 128]}}, 100, 101])
    assert (tuned["tiling"]["a"], tuned["chosen_by"]) == (96, "shipped")
    assert beside["tiling"]["a"] < 24 and beside["chosen_by"] == "model"


@pytest.mark.sweep
def test_a_wrong_binary_fails_the_warm_up_and_is_then_passed_over(kwb):
    scripted.add_plan(kwb, "tiled", a=[1, 2], wrong="a == 2", model={"time_us": "3 - a"})
    words = ["warm_up", "saxpy", "--ranges", "n=1..64", "--device", "sim"]
    assert "wrong" in kwb.error(*words)["message"]
    assert [binary["tiling"]["a"] for binary in kwb.result(*words)["binaries"]] == [1]
    assert "a=1,b=1,c=1 for n 1 to 64" in kwb.run(*words).stdout


@pytest.mark.parametrize(
    ("ranges", "words"),
    [
        ("n=9..2", "empty"),
        ("n=7", "no range"),
        ("n=0..4", "cannot be 0"),
        ("m=1..4", "no param `m`"),
        ("alpha=1..2", "no integer"),
        ("n=1..4", "compiled into"),
    ],
)
def test_a_bad_range_is_refused(kwb, ranges, words):
    plan = add_plan(kwb, dynamic=[])
    assert words in kwb.error("warm_up", plan, "--ranges", ranges, "--device", "sim")["message"]


@pytest.mark.sweep
def test_views_may_interleave_but_not_overlap(kwb):
    def call(rows, y_offset):
        view = {"dtype": "f32", "shape": [rows, 8], "strides": [24, 1]}
        return f"{json.dumps({'tensors': {'x': view, 'y': view}})}@0 {y_offset}"

    plan = add_plan(kwb)
    op = saxpy.op(cases=[])
    op["params"]["pitch"] = {"type": "int", "default": 8, "min": 8}
    for tensor in op["tensors"].values():
        tensor.update(shape=["n", 8], layout=["pitch", 1])
    kwb.write(saxpy.OP_PATH, op)
    warm_up = {"ranges": {"n": [1, 9]}, "params": {"pitch": 24}}
    offsets = [32, 64, 96 + 32, 0, 16, 80, 96]
    reply, alone, *launches = serve(
        kwb, plan, [warm_up, call(1, 32), *(call(5, o) for o in offsets)]
    )
    assert ["overlap" in one.get("error", "") for one in launches] == [False] * 3 + [True] * 4
    assert "run" in alone and len(passes(kwb)) == reply["result"]["checks"]


def test_an_input_may_start_at_any_element_if_the_plan_says_so(kwb):
    def launch(plan):
        return serve(kwb, plan, [json.dumps({"params": {"n": 8}}) + "@4 4096"])[0]

    assert "`x` is not aligned to 16" in launch(add_plan(kwb))["error"]
    assert "run" in launch(add_plan(kwb, any_alignment=["x"]))
    assert "must keep" in kwb.error("plan", add_plan(kwb, any_alignment=["y"]))["message"]


@pytest.mark.sweep
def test_a_false_claim_of_any_alignment_is_caught(kwb):
    pairs = "__device__ float element(float2 pair, bool odd) { return odd ? pair.y : pair.x; }\n"
    read = "(n % 2 ? x[i] : element(__ldg((const float2 *)x + i / 2), i % 2))"
    code = pairs + saxpy.FILES[saxpy.SOURCE_PATH].replace("x[i]", read)
    words = ["check", saxpy.PLAN, "n=64", "--device", "sim"]
    saxpy.install(kwb, code)
    assert kwb.result(*words)["verdict"] == "pass"
    saxpy.install(kwb, code, any_alignment=["x"])
    result = kwb.result(*words)
    assert result["verdict"] == "fault" and "any_alignment" in result["reason"]


@needs_blackwell
@pytest.mark.sweep
def test_only_wide_accesses_need_more_alignment(kwb):
    def statuses(hidden):
        export(kwb, "rmsnorm_wide", f"hidden={hidden}", "--target", "b200")
        calls = [f"tensors.w = (char *)tensors.w + {offset}" for offset in (16, 32)]
        return [launch["status"] for launch in record(kwb, calls, {"SMS": "148"})]

    assert (statuses(528), statuses(520)) == ([-2, 0], [0, 0])


@pytest.mark.sweep
def test_a_vast_pool_is_checked_at_its_far_end(kwb):
    result = kwb.result("check", "mla_paged", "batch=2", "pool_pages=900000", *on_stand_in(kwb))
    assert result["covers"]["pool_pages"][1] == 900_000
    assert 880_000 < result["cases"][0]["first_page"] < 900_000


@pytest.mark.parametrize(
    ("tensor", "changes", "words"),
    [
        ("cache", {"pool": "scale"}, "cannot count the pages"),
        ("table", {"per_page": None}, "go together"),
        ("o", {"per_page": 1}, "only a tensor that is read"),
        ("q", {"per_page": 1}, "i32 or i64"),
    ],
)
def test_a_badly_declared_pool_is_refused(kwb, tensor, changes, words):
    op = definition("mla_decode", "op")
    merged = op["tensors"][tensor] | changes
    op["tensors"][tensor] = {key: value for key, value in merged.items() if value is not None}
    kwb.write("plans/mla_decode/op.json", op)
    assert words in kwb.error("plan", "mla_paged")["message"]
