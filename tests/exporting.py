"""Building exported code, and using the Python package, against the binary under test."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from harness import BINARY, ROOT

FILES = ROOT / "tests/exports"
TREE = BINARY.parent.parent
PYTHON_PATH = TREE / "share/kwb/python"
H100 = "NVIDIA H100 80GB HBM3"
STRICT = ["-std=c11", "-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Wconversion", "-Werror"]
PREPARE = "it_prepare(kernel, &params, &tensors, (CUstream)1)"  # as a piece for `record`


def toolkit():
    roots = [TREE / "cuda", os.environ.get("CUDA_HOME", "/usr/local/cuda"), "/usr"]
    return next(Path(root) for root in roots if Path(root, "include/cuda.h").exists())


def add_center(kwb):
    """An op whose plan, center_stages, has all that a pipeline can have."""
    for folder in ("plans", "kernels"):
        shutil.copytree(FILES / folder, kwb.workspace / folder, dirs_exist_ok=True)


def change_weigh(kwb, **changes):
    """Changes keys of the plan that comes with `add_center` and fills symbols, and returns it."""
    path = "plans/weigh/weigh_indirect.json"
    plan = {**json.loads((kwb.workspace / path).read_text()), **changes}
    kwb.write(path, plan)
    return plan


def cc(*words, cwd):
    command = ["cc", "-isystem", toolkit() / "include", "-I.", f"-I{TREE}/include", *words]
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def export(kwb, *words):
    """Exports under the name `it`, and compiles that without a warning."""
    result = kwb.result("export", "c", *words, "--name", "it")
    cc(*STRICT, "-c", "it.c", cwd=kwb.workspace / "export")
    return result


def record(kwb, calls, env=None):
    """Launches the export once for each piece of C in `calls`, which may change `params` and
    `tensors`. Gives each launch's status and needs, with the driver's calls in `log`."""
    folder = kwb.workspace / "export"
    (folder / "calls.h").write_text("".join(f"CALL({call})\n" for call in calls))
    sources = [FILES / "recorder.c.in", FILES / "driver.c.in"]
    cc("it.o", "-xc", *sources, "-lm", "-o", "recorder", cwd=folder)
    done = subprocess.run(
        [folder / "recorder"], capture_output=True, text=True, check=True, env=env
    )
    said = iter(done.stderr.splitlines())
    launches, log = [], []
    for line in map(json.loads, done.stdout.splitlines()):
        if "status" not in line:
            log.append(line)
            continue
        kernels = [entry for entry in log if "kernel" in entry]
        launches.append({**line, "log": log, "kernels": kernels, "said": next(said)})
        log = []
    return launches


def copy_to_h100(kwb, changes):
    """Files the simulator's latest runs again as an H100's, each with its changes."""
    file = kwb.workspace / "runs.jsonl"
    kwb.result("export", "runs", file)
    lines = [json.loads(line) for line in file.read_text().splitlines()]
    simulated = [line["runs"] for line in lines[1:] if "runs" in line]
    latest = sorted(simulated, key=lambda run: run["at"])
    latest = [run for run in latest if run["device"] == "sim"][-len(changes) :]
    for run, change in zip(latest, changes, strict=True):
        run.update(id=run["id"][::-1], device=H100, **change)
    file.write_text("".join(json.dumps(line) + "\n" for line in lines))
    kwb.result("import", "runs", file)


def build_on_stand_in(kwb, program, *more_driver):
    """Builds a program of tests/exports with libkwb, and a driver that runs nothing.
    Gives its path and its environment."""
    folder = kwb.workspace / "export"
    folder.mkdir(exist_ok=True)
    parts = [FILES / f"{part}.c.in" for part in ("driver", "idle", *more_driver)]
    cc("-shared", "-fPIC", f"-I{ROOT}/workbench", "-xc", *parts, "-o", "libcuda.so.1", cwd=folder)
    library = [f"-I{TREE}/include", f"-L{TREE}/lib", f"-Wl,-rpath,{TREE}/lib", "-lkwb"]
    cc("-xc", FILES / f"{program}.c.in", *library, "-o", program, cwd=folder)
    env = {**kwb.env, "LD_LIBRARY_PATH": str(folder), "DRIVER_LOG": str(folder / "driver.log")}
    return folder / program, env


def build_runtime(kwb):
    """A program that launches through libkwb, on a driver that runs nothing.
    Gives a function that runs it, and its environment."""
    program, env = build_on_stand_in(kwb, "runtime")

    def launch(request, tensor_count):
        command = [program, json.dumps(request), str(tensor_count)]
        return subprocess.run(command, env=env, capture_output=True, text=True)

    return launch, env


def record_in_kwb(kwb, request, tensor_count):
    """The driver's calls in a check of the request, and in libkwb's second launch of it."""
    launch, env = build_runtime(kwb)
    done = launch(request, tensor_count)
    assert done.returncode == 0, done.stderr
    log = Path(env["DRIVER_LOG"])
    warm = log.read_text().split("LAUNCH\n")[2]
    log.unlink()
    # No kernel runs, so the verdict says nothing.
    call = {"tool": "check", "args": {**request, "device": "cuda:0"}}
    kwb.run("call", input=json.dumps(call), env=env)
    return [[json.loads(line) for line in text.splitlines()] for text in (log.read_text(), warm)]


def python(kwb, *words, **options):
    """Runs Python with the package on its path, and gives what it printed."""
    env = {**kwb.env, "PYTHONPATH": str(PYTHON_PATH), "PYTHONDONTWRITEBYTECODE": "1"}
    command = [sys.executable, *map(str, words)]
    done = subprocess.run(
        command, cwd=kwb.workspace, env=env, capture_output=True, text=True, **options
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
