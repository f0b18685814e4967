"""The Python package as far as it goes without PyTorch, and through it libkwb."""

import json
import textwrap

import pytest

import saxpy
from exporting import add_center, python
from harness import HAS_GPU

# A library that is built with the sanitizers cannot be loaded into a plain Python.
pytestmark = pytest.mark.slow


def evaluate(kwb, code):
    prelude = "import json, sys, kwb\nshow = lambda value: print(json.dumps(value))\n"
    return list(map(json.loads, python(kwb, "-c", prelude + textwrap.dedent(code)).splitlines()))


def test_tools_answer_as_on_the_command_line(kwb):
    result, version, imported, error = evaluate(
        kwb,
        """
        show(kwb.call("plan", plan="rmsnorm_rows", params={"tokens": 7}, tiling={"warps": 2}))
        show(kwb.__version__)
        show("torch" in sys.modules)
        try:
            kwb.call("plan", plan="rmsnorm_row")
        except kwb.Error as error:
            show([error.code, error.hint])
        """,
    )
    assert result == kwb.result("plan", "rmsnorm_rows", "tokens=7", "--tiling", "warps=2")
    assert kwb.run("--version").stdout == f"kwb {version}\n" and not imported
    assert error[0] == "not_found" and "rmsnorm_rows" in error[1]


def test_the_host_s_locale_changes_nothing(kwb, german):
    plan = saxpy.install(kwb)
    planned, checked, afterwards = evaluate(
        kwb,
        f"""
        import locale
        locale.setlocale(locale.LC_ALL, "de_DE")
        show(kwb.call("plan", plan="gemm_simple", params={{"alpha": 2.5}}))
        show(kwb.call("check", plan="{plan}", params={{"n": 64, "alpha": "2.5"}}, device="sim"))
        show(locale.str(2.5))
        """,
    )
    assert planned == kwb.result("plan", "gemm_simple", "alpha=2.5")
    assert (checked["verdict"], checked["params"]["alpha"]) == ("pass", 2.5)
    assert afterwards == "2,5"


def test_threads_share_a_workspace_and_ctrl_c_cancels(kwb):
    endless = "__global__ void spin(volatile int *y) { while (true) *y = 1; }"
    add_center(kwb)
    stage = {"kernel": "spin", "grid": 1, "block": 1, "args": ["y"]}
    kwb.add_plan({"name": "endless", "op": "center", "stages": [stage]}, endless)
    tokens, seconds, after = evaluate(
        kwb,
        """
        import os, signal, threading, time
        from concurrent.futures import ThreadPoolExecutor
        plan = lambda n: kwb.call("plan", plan="rmsnorm", params={"tokens": n})["params"]["tokens"]
        show(list(ThreadPoolExecutor(4).map(plan, range(1, 13))))
        # The tests may run in the background, where a shell has Ctrl-C ignored.
        signal.signal(signal.SIGINT, signal.default_int_handler)
        start = time.monotonic()
        threading.Timer(1, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            kwb.call("check", plan="endless", timeout=100)
        except KeyboardInterrupt:
            show(time.monotonic() - start)
        show(plan(5))
        """,
    )
    assert tokens == list(range(1, 13)) and seconds < 20 and after == 5


OP = {
    "format": 1,
    "name": "gated",
    "params": {
        "rows": {"type": "int", "default": 1, "min": 1},
        "width": {"type": "int", "default": 8, "min": 1},
        "k": {"type": "int", "default": 128},
        "pitch": {"type": "int", "default": 64},
        "dtype": {"type": "dtype", "default": "bf16", "values": ["bf16", "f32"]},
        "biased": {"type": "bool", "default": False, "feature": True},
    },
    "let": {"both": "2 * width"},
    "tensors": {
        "x": {"role": "in", "dtype": "dtype", "shape": ["rows", "both"], "layout": ["pitch", 1]},
        "scales": {"role": "in", "dtype": "f32", "shape": ["ceil_div(k, 128)"]},
        "bias": {"role": "in", "dtype": "dtype", "shape": ["width"], "when": "biased"},
        "y": {"role": "out", "dtype": "i32", "shape": ["rows", "width"]},
    },
    "reference": {"stages": [{"kernel": "r", "grid": 1, "block": 1, "args": ["y"]}]},
}


def describe(kwb, *requests):
    kwb.write("plans/gated/op.json", OP)
    kwb.write("kernels/gated/reference.cu", "")
    return evaluate(
        kwb,
        f"""
        from kwb._lab import open_lab
        for request in {requests!r}:
            try:
                show(open_lab(None).describe({{"plan": "gated", **request}}))
            except kwb.Error as error:
                show(error.message if error.hint else "no hint")
        """,
    )


def tensor(dtype, *shape, **more):
    return {"dtype": dtype, "shape": list(shape), **more}


def test_params_are_inferred_from_tensors(kwb):
    x = tensor("torch.float32", 5, 24, strides=[32, 1])
    plain, biased = describe(
        kwb,
        {"tensors": {"x": x}},
        {"tensors": {"x": x, "bias": tensor("f32", 12), "scales": tensor("f32", 3)}}
        | {"params": {"k": 300}},
    )
    assert plain["params"] == {"rows": 5, "width": 12, "k": 128, "pitch": 32, "dtype": "f32"}
    assert [t["shape"] for t in plain["tensors"]] == [[5, 24], [1], [], [5, 12]]
    assert biased["params"] == {**plain["params"], "k": 300, "biased": True}


def test_sizes_are_found_behind_features_at_their_defaults(kwb):
    tensors = {"a": tensor("f16", 6, 40), "b": tensor("f16", 24, 40)}
    plain, batched = describe(
        kwb,
        {"plan": "gemm", "tensors": tensors},
        {"plan": "gemm", "tensors": tensors, "params": {"batch": 2}},
    )
    assert plain["params"] == {"m": 6, "n": 24, "k": 40, "dtype": "f16"}
    assert [t["shape_params"] for t in plain["tensors"][:3]] == [["m", "k"], ["n", "k"], ["m", "n"]]
    assert batched["params"] == {**plain["params"], "m": 3, "n": 12, "batch": 2}
    assert batched["tensors"][2]["shape_params"] == [None, "n"]


def test_views_give_strides_and_dense_tensors_the_defaults(kwb):
    def norm(rows, pitch):
        return {"plan": "rmsnorm", "tensors": {"x": tensor("bf16", rows, 64, strides=[pitch, 1])}}

    replies = describe(kwb, norm(5, 192), norm(5, 64), norm(1, 192), norm(5, 32))
    assert [reply["params"].get("x_stride") for reply in replies[:3]] == [192, None, None]
    assert "`x` has the strides [32,1]" in replies[3]


def test_a_pool_has_any_size_and_a_table_any_width(kwb):
    def latent(pages, **params):
        tensors = {"cache": tensor("bf16", pages, 64, 576), "table": tensor("i32", 2, 3)}
        return {"plan": "mla_decode", "tensors": tensors, "params": params}

    replies = describe(kwb, latent(800_000), latent(1), latent(6), latent(6, t=150))
    found = [(reply["params"]["pool_pages"], reply["params"]["t"]) for reply in replies]
    assert found == [(800_000, 192), (1, 192), (0, 192), (0, 150)]


def test_tensors_that_do_not_fit_are_errors(kwb):
    x = tensor("f32", 5, 24)
    cases = {
        "has the shape [5,25]": {"tensors": {"x": tensor("f32", 5, 25)}},
        "has the shape [3]": {"tensors": {"scales": tensor("f32", 3)}},
        "has the shape [24]": {"tensors": {"x": tensor("f32", 24)}},
        "has the strides [64,2]": {"tensors": {"x": {**x, "strides": [64, 2]}}},
        "`bias` holds bf16": {"tensors": {"x": x, "bias": tensor("bf16", 12)}},
        "cannot be f16": {"tensors": {"x": tensor("f16", 5, 24)}},
        "no dtype of kwb's": {"tensors": {"x": tensor("complex64", 5, 24)}},
        "`rows` cannot be 0": {"tensors": {"x": tensor("f32", 0, 24)}},
        "only when `biased`": {"tensors": {"bias": tensor("bf16", 8)}, "params": {"biased": False}},
        "no tensor `z`": {"tensors": {"z": x}},
        "here [6,24]": {"tensors": {"x": x}, "params": {"rows": 6}},
        "has the shape [5,null]": {"tensors": {"x": tensor("f32", 5, None)}},
    }
    for words, message in zip(cases, describe(kwb, *cases.values()), strict=True):
        assert words in message


@pytest.mark.skipif(HAS_GPU, reason="needs a machine without a GPU")
def test_loading_a_kernel_without_a_gpu_says_so(kwb):
    [error] = evaluate(
        kwb,
        """
        import ctypes
        from kwb._lab import open_lab
        from kwb._library import ErrorBuffer, library
        error = ErrorBuffer()
        library.kwb_kernel_open(open_lab(None).handle, b'{"plan": "rmsnorm"}', ctypes.byref(error))
        show(error.exception().args)
        """,
    )
    assert error[0] == "missing" and "GPU" in error[1] and error[2]


def test_a_replaced_file_keeps_its_link_and_its_mode(kwb):
    real, outside = kwb.write("plans/mine/real", "old"), kwb.write("../outside", "old")
    real.chmod(0o640)
    real.with_name("op.json").symlink_to(real)
    real.with_name("out.json").symlink_to(outside)
    codes = evaluate(
        kwb,
        f"""
        from pathlib import Path
        from kwb._files import put_in_place
        folder = Path({str(real.parent)!r})
        for name in ("op.json", "out.json"):
            (folder / "staged").write_text("new")
            try:
                put_in_place(folder / "staged", folder / name)
            except kwb.Error as error:
                show(error.code)
        """,
    )
    assert codes == ["denied"] and (real.read_text(), outside.read_text()) == ("new", "old")
    assert real.with_name("op.json").is_symlink() and real.stat().st_mode & 0o777 == 0o640
