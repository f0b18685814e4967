"""Importing the four benchmarks' problems, scoring them, and exporting solutions."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from exporting import FILES, cc, toolkit
from harness import BINARY, ROOT, Kwb
from live import LAYER, LAYER_PARAMS, LAYER_STAGE, MODEL, SCALED, package

POOLED = """
import torch

class Model(torch.nn.Module):
    def __init__(self, channels, groups):
        super().__init__()
        self.conv = torch.nn.Conv1d(3, channels, kernel_size, stride=2)
        self.norm = torch.nn.GroupNorm(groups, channels)
        self.scale = torch.nn.Parameter(torch.tensor(scale))

    def forward(self, x):
        return torch.max_pool1d(self.norm(self.conv(x)), 3).flatten(1) * self.scale

input_shape = (3, 4096)
batch_size, channels, groups, kernel_size, scale = 512, 40, 5, 4, 2.0
get_inputs = lambda: [torch.rand(batch_size, *input_shape)]
get_init_inputs = lambda: [channels, groups]
"""


@pytest.fixture(scope="module")
def layer(bench):
    op = bench.import_layer()
    result = bench.propose(op, "layer", LAYER, LAYER_STAGE, LAYER_PARAMS)
    assert result["verdict"] == "pass" and result["benchmark"]["error_share"] < 0.1
    return op


def test_a_model_s_constants_are_params(bench, layer):
    shown = bench.call("show", name=layer)
    op = shown["definition"]
    assert layer == "level1_7_layer" and shown["sources"] == {
        f"kernels/{layer}/reference.py": MODEL
    }
    assert {n: p["default"] for n, p in op["params"].items()} == dict(
        zip(LAYER_PARAMS, (24, 256, 40, 0.5), strict=True)
    )
    assert op["tensors"]["linear_weight"]["shape"] == ["out_features", "in_features"]
    assert op["flops"].startswith("2 * batch_size * in_features * out_features")


@pytest.mark.parametrize(
    "name, old, new",
    [
        ("short", "j = 0", "j = k > 100"),
        (
            "narrow",
            "sum = sum + x[i / n * k + j] * w[i % n * k + j]",
            "sum = __nv_bfloat16(sum + x[i / n * k + j] * w[i % n * k + j])",
        ),
        ("ungained", " * gain[i % n]", ""),
        ("unshifted", "+ shift", "+ 0.5f"),
    ],
)
def test_a_careless_kernel_fails(bench, layer, name, old, new):
    result = bench.propose(
        layer, f"layer_{name}", LAYER.replace(old, new), LAYER_STAGE, LAYER_PARAMS
    )
    bench.call("retire", plan=f"layer_{name}", reason="wrong")
    assert result["verdict"] == "wrong" and result["benchmark"]["name"] == "kernelbench"


def test_sizes_are_found_through_pools_groups_and_lists(bench):
    [name] = bench.call("import_kernelbench", path=bench.write("pooled.py", POOLED), name="mine")[
        "ops"
    ]
    op = bench.call("show", name=name)["definition"]
    assert op["params"]["kernel_size"]["values"] == [4] and "scale_" in op["params"]
    assert {"channels % 5 == 0", "input_shape[0] == 3"} <= {rule["that"] for rule in op["require"]}
    params = {"batch_size": 2, "channels": 15, "input_shape": [3, 101], "scale_": 3}
    assert bench.call("check", plan=name, params=params, baseline=True)["verdict"] == "pass"


def test_a_folder_says_what_it_skips(bench, layer):
    bench.write("folder/1_Marked.py", b"\xef\xbb\xbf" + MODEL.replace("\n", "\r\n").encode())
    bench.write("folder/2_Noisy.py", MODEL.replace("torch.relu", "nn.functional.dropout"))
    bench.write(
        "folder/3_Broken.py", MODEL.replace("def forward(self, x):", "def forward(self, x)")
    )
    bench.write("folder/4_Exits.py", "import os\nos._exit(3)\n")
    bench.write("folder/5_Needy.py", "import no_such_package\n")
    bench.write("folder/10_Empty.py", "")
    result = bench.call("import_kernelbench", path=bench.folder / "folder")
    assert result["ops"] == ["problem_1_marked"] and result["rows"] == 2
    reasons = [
        "random",
        "SyntaxError",
        "exit status 3",
        "pip install no_such",
        "does not define `Model`",
    ]
    assert all(r in s["why"] for r, s in zip(reasons, result["skipped"], strict=True))


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"axes": SCALED["axes"] | {"columns": {"type": "const", "value": "48"}}}, "`columns`"),
        ({"name": "padded\0"}, "`name`"),
        ({"name": None}, "`name`"),
    ],
)
def test_a_spoiled_definition_is_skipped_with_its_cause(bench, changes, words):
    file = bench.write("spoiled/definition.json", json.dumps(SCALED | changes))
    assert words in bench.call("import_sol", path=file)["skipped"][0]["why"]


def test_inputs_reach_the_reference_by_name(bench):
    text = json.dumps(SCALED | {"name": "sorted_keys"}, sort_keys=True)
    result = bench.call("import_sol", path=bench.write("sorted/definition.json", text))
    assert result["ops"] == ["sorted_keys"]


def test_an_op_that_a_plan_has_passed_is_not_replaced(bench, layer):
    assert bench.import_layer() == layer
    changed = bench.write("other/level1/7_Layer.py", MODEL.replace("relu", "tanh"))
    assert "exists" in bench.call("import_kernelbench", path=changed)["skipped"][0]["why"]


@pytest.mark.parametrize(
    ("name", "chosen", "is_tried"),
    [
        ("picks", "weights[e]", True),
        ("reads_all", "(2 * weights)[e]", False),
        ("needs_dense", "weights.view(-1, 256).split(256)[e]", False),
    ],
)
def test_vast_weights_are_tried_if_few_of_them_are_read(bench, name, chosen, is_tried):
    experts = SCALED | {
        "name": name,
        "axes": {
            "tokens": {"type": "var"},
            "experts": {"type": "const", "value": 8192},
            "hidden": {"type": "const", "value": 256},
        },
        "inputs": {
            "x": {"shape": ["tokens", "hidden"], "dtype": "float32"},
            "logits": {"shape": ["tokens", "experts"], "dtype": "float32"},
            "weights": {"shape": ["experts", "hidden", "hidden"], "dtype": "float32"},
        },
        "outputs": {"y": {"shape": ["tokens", "hidden"], "dtype": "float32"}},
        "reference": "import torch\ndef run(x, logits, weights):\n"
        "    assert not torch.equal(weights[0, 1], weights[1, 1])\n"
        "    pairs = zip(x, logits.argmax(1).tolist())\n"
        f"    return torch.stack([{chosen} @ row for row, e in pairs])\n",
    }
    result = bench.call("import_sol", path=bench.write(f"{name}/definition.json", experts))
    assert result["ops"] == [name]
    assert bool(result["untried"]) != is_tried


def test_a_ragged_definition_gets_offsets_and_a_sampler_its_draws(bench):
    ragged = SCALED | {
        "name": "ragged",
        "axes": {n: {"type": "var"} for n in ("batch", "len_indptr", "total")},
        "constraints": ["len_indptr == batch + 1", "total == indptr[-1].item()", "total >= 20"],
        "inputs": {
            "x": {"shape": ["total"], "dtype": "bfloat16"},
            "indptr": {"shape": ["len_indptr"], "dtype": "int32"},
        },
        "outputs": {"sums": {"shape": ["batch"], "dtype": "float32"}},
        "reference": "import torch\ndef run(x, indptr):\n    assert indptr[-1] == len(x)\n"
        "    parts = x.float().split(indptr.diff().tolist())\n"
        "    return torch.stack([part.sum() for part in parts])\n",
    }
    sampler = SCALED | {
        "name": "sampler",
        "op_type": "sampling",
        "inputs": {"probs": {"shape": ["rows", "columns"], "dtype": "float32"}},
        "outputs": {"samples": {"shape": ["rows"], "dtype": "int64"}},
        "reference": "import torch\nrun = lambda probs: torch.multinomial(probs, 1)[:, 0]\n",
    }
    for definition in (ragged, sampler):
        bench.write(f"set/definitions/any/{definition['name']}.json", definition)
    result = bench.call("import_flashinfer", folder=bench.folder / "set", name="own")
    assert result["ops"] == ["ragged", "sampler"] and not result["skipped"]
    assert bench.call("check", plan="ragged", baseline=True)["verdict"] == "pass"
    source = """__global__ void k(const float *p, const float *u, long long *out) {
      float sum = 0; int i = 0; p += blockIdx.x * cfg::columns;
      while (i < cfg::columns - 1 && (sum += p[i]) <= %s) i++;
      out[blockIdx.x] = i; }"""
    stage = {"kernel": "k", "grid": "rows", "block": 1, "args": ["probs", "uniform", "out"]}
    assert bench.propose("sampler", "fair", source % "u[blockIdx.x]", stage)["verdict"] == "pass"
    assert bench.propose("sampler", "median", source % "0.5f", stage)["verdict"] == "wrong"


def test_bench_times_pytorch_and_gives_the_scores(bench, layer):
    op = bench.solve_scaled("sol")
    kwb = Kwb(bench.workspace)
    kwb.write("script.json", {"name": "card", "target": "h100", "args": [], "time_us": "0.01"})
    kwb.env |= {
        "KWB_SCRIPTED_DEVICE": str(bench.workspace / "script.json"),
        "KWB_PYTHON": sys.executable,
    }
    unsolved = bench.call("import_kernelbench", path=bench.write("open.py", MODEL), name="open")[
        "ops"
    ][0]
    rows = [
        {"op": layer, "params": {"batch_size": 1, "in_features": 8}},
        {"op": unsolved},
        {"op": op},
    ]
    kwb.write("plans/suites/mixed.json", {"format": 1, "rows": rows})
    result = kwb.result("bench", "mixed")
    first, second, third = result["rows"]
    assert first["baseline"] == "pytorch" and first["speedup"] > 2 and first["compiled_speedup"] > 2
    assert second["verdict"] == "unsupported" and 0.9 < third["sol_score"] <= 1
    assert result["scores"][0] == {
        "benchmark": "kernelbench",
        "rows": 2,
        "fast_0": 0.5,
        "fast_1": 0.5,
        "fast_2": 0.5,
    }
    assert result["scores"][1]["sol_score"] == third["sol_score"]


# Runs a solution on the CPU's tensors, with a driver that prints each launch.
STAGE = """
import subprocess, sys, types, torch
from torch.utils import cpp_extension
from kwb_torch.forms.gpumode import without_gpu

def load_inline(name, source, **options):
    command = ["c++", "-std=c++17", "-shared", "-fPIC", "-xc++", "-", "-xnone", "-o", f"{name}.so"]
    subprocess.run([*command, *sys.argv[3:]], input=source, text=True, check=True)
    return f"./{name}.so"

cpp_extension.load_inline, cpp_extension.CUDA_HOME = load_inline, sys.argv[2]
torch.cuda.current_stream = lambda: types.SimpleNamespace(cuda_stream=0)
with without_gpu("cpu"):
    exec(sys.stdin.read())
    print(list(eval(sys.argv[1]).shape))
"""


def launch(tmp_path, text, call):
    cc("-shared", "-fPIC", "-xc", FILES / "driver.c.in", "-o", "libdriver.so", cwd=tmp_path)
    nvrtc = next(toolkit().resolve().glob("lib*/libnvrtc.so.13"))
    flags = [
        f"-I{toolkit()}/include",
        tmp_path / "libdriver.so",
        nvrtc,
        f"-Wl,-rpath,{nvrtc.parent}",
    ]
    env = os.environ | {"PYTHONPATH": str(Path(package.__file__).parent.parent)}
    command = [sys.executable, "-c", STAGE, call, toolkit(), *flags]
    done = subprocess.run(
        command, input=text, cwd=tmp_path, env=env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    *log, shape = map(json.loads, done.stdout.splitlines())
    return [entry["grid"] for entry in log if "kernel" in entry], shape


def test_a_kernelbench_solution_needs_no_kwb(bench, layer, tmp_path):
    result = bench.call("export_solution", plan=layer)
    text = Path(result["path"]).read_text()
    assert result["path"].endswith("level_1_problem_7_sample_0_kernel.py") and result["is_source"]
    code = re.sub("(#|//).*", "", text)
    assert "__global__" in code and not re.search(r"\b(pass|try|import kwb)\b", code)
    assert launch(tmp_path, text, "ModelNew(256, 40, 0.5)(torch.rand(24, 256))") == (
        [[15, 1, 1]],
        [24, 40],
    )


@pytest.mark.parametrize(
    "benchmark, call",
    [
        ("flashinfer", "run(torch.rand(9, 48), 3.0)"),
        ("gpumode", "custom_kernel((torch.rand(9, 48), None))"),
    ],
)
def test_the_other_python_solutions_launch(bench, benchmark, call, tmp_path):
    path = Path(bench.call("export_solution", plan=bench.solve_scaled(benchmark))["path"])
    text = path.read_text()
    text = json.loads(text)["sources"][0]["content"] if benchmark == "flashinfer" else text
    assert launch(tmp_path, text, call) == ([[7, 1, 1]], [9, 48])


def test_only_an_imported_op_has_a_solution(bench):
    with pytest.raises(package.Error, match="not imported"):
        bench.call("export_solution", plan="rmsnorm")


def test_the_skill_s_commands_run(kwb):
    text = (ROOT / "skills/solve-benchmark/SKILL.md").read_text()
    env = kwb.env | {"PATH": f"{BINARY.parent}:{kwb.env['PATH']}", "KWB_PYTHON": sys.executable}
    script = "".join(re.findall(r"```sh\n(.*?)```", text, re.S))
    done = subprocess.run(["bash", "-ec", script], cwd=kwb.workspace, env=env, capture_output=True)
    assert done.returncode == 0 and list(kwb.workspace.glob("export/*.py")), done.stderr
