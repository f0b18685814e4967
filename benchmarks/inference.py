#!/usr/bin/env python3
"""Times the suite `inference` beside torch.compile and a plain copy, in one run on one GPU.

kwb's plans run untuned, with their default tilings, and are checked first. Both sides are timed by
CUPTI on random data, with L2 emptied by a read before each call. kwb's time runs from its first
kernel's start to its last one's end; the gaps between PyTorch's kernels are left out.

Usage: benchmarks/inference.py [--kwb PATH] [OP ...]
"""

import argparse
import functools
import json
import multiprocessing
import os
import statistics
import subprocess
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from inference_torch import MAKERS, normal
from torch.profiler import ProfilerActivity, profile

Row = dict[str, Any]

SUITE = Path(__file__).resolve().parent.parent / "plans/suites/inference.json"
SAMPLES = 25
COPY_BYTES = 1 << 30


def evaluate(kwb: str, rows: list[Row]) -> list[Row]:
    calls = [
        {
            "tool": "evaluate",
            "args": {"plan": row.get("plan", f"{row['op']}_wide"), "params": row["params"]},
        }
        for row in rows
    ]
    lines = "".join(json.dumps(call) + "\n" for call in calls)
    output = subprocess.run([kwb, "call"], input=lines, stdout=subprocess.PIPE, text=True).stdout
    replies = [json.loads(line) for line in output.splitlines()]
    for row, reply in zip(rows, replies, strict=True):
        if not reply["ok"] or reply["result"]["verdict"] != "pass":
            raise SystemExit(f"{row} failed: {reply.get('error') or reply['result']['reason']}")
    return [reply["result"] for reply in replies]


def compiled_peer(op: str, params: Row) -> Callable[[], Any]:
    with torch.device("cuda"):
        function, tensors = MAKERS[op](params)
    torch.compiler.reset()
    call = functools.partial(torch.compile(function, dynamic=False), *tensors)
    call()
    return call


def fill_compile_cache(op: str, params: Row) -> None:
    compiled_peer(op, params)


def time_us(call: Callable[[], Any], flush: torch.Tensor) -> float:
    """The median time during which one of the call's kernels runs."""
    call()
    with profile(activities=[ProfilerActivity.CUDA]) as trace:
        for _ in range(SAMPLES):
            flush.max()
            torch.cuda._sleep(1)  # a marker on either side
            call()
            torch.cuda._sleep(1)
        torch.cuda.synchronize()
    kernels = [e for e in trace.events() if e.device_type == torch.autograd.DeviceType.CUDA]
    samples: list[float] = []
    inside = False
    for kernel in sorted(kernels, key=lambda event: event.time_range.start):
        if "spin_kernel" in kernel.name:
            inside = not inside
            samples += [0.0] * inside
        elif inside:
            samples[-1] += kernel.time_range.elapsed_us()
    return statistics.median(samples)


def load_compiler() -> None:
    """Inductor's choice among its kernels is not kept, so that it chooses again on an idle GPU."""
    from torch._inductor import compile_fx, config  # noqa: F401

    config.autotune_local_cache = False
    warnings.simplefilter("ignore", UserWarning)


def prepare(kwb: str, rows: list[Row]) -> list[Row]:
    """Returns kwb's results. Once those are in, all cores compile the peers into the cache."""
    os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"
    workers = min(len(rows), max(len(os.sched_getaffinity(0)) - 2, 1), 14)
    with multiprocessing.get_context("spawn").Pool(workers, load_compiler) as pool:
        results = evaluate(kwb, rows)
        jobs = [(row["op"], result["params"]) for row, result in zip(rows, results, strict=True)]
        filling = pool.starmap_async(fill_compile_cache, jobs, chunksize=1)
        load_compiler()
        compiled_peer("softmax", {"rows": 1, "columns": 8})  # warms this process meanwhile
        filling.get()
    return results


def copy_bandwidth_gbs(flush: torch.Tensor) -> float:
    with torch.device("cuda"):
        source, copy = normal(COPY_BYTES // 2), normal(COPY_BYTES // 2)
    return 2 * COPY_BYTES / time_us(lambda: copy.copy_(source), flush) / 1e3


def compare_heads(kwb: str, qk_norm: Row) -> None:
    """qk_norm against an RMSNorm that gives each of the same heads a block."""
    params = qk_norm["params"]
    heads = params["tokens"] * (params["q_heads"] + params["k_heads"])
    shape = {"tokens": heads, "hidden": params["head_size"]}
    [blocks] = evaluate(kwb, [{"op": "rmsnorm", "plan": "rmsnorm_vector", "params": shape}])
    print(
        f"With a block to each head, qk_norm's {heads} heads take {blocks['time_us']:.2f} us: "
        f"{blocks['time_us'] / qk_norm['time_us']:.2f} times as long."
    )


def compare(kwb: str, rows: list[Row]) -> None:
    results = prepare(kwb, rows)
    flush = torch.ones(64 << 20, dtype=torch.int32, device="cuda")
    copy_gbs = copy_bandwidth_gbs(flush)
    card = torch.cuda.get_device_name()
    print(f"{card}, PyTorch {torch.__version__}: a copy moves {copy_gbs:.0f} GB/s.\n")
    print("| Op | Params | kwb, us | Of a copy | torch.compile, us | Speedup |")
    print("|---|---|--:|--:|--:|--:|")
    speedups = []
    for row, result in zip(rows, results, strict=True):
        peer_us = time_us(compiled_peer(row["op"], result["params"]), flush)
        speedups.append(peer_us / result["time_us"])
        params = " ".join(f"{name}={value}".lower() for name, value in row["params"].items())
        print(
            f"| `{row['op']}` | {params} | {result['time_us']:.2f} "
            f"| {result['gbs'] / copy_gbs:.3f} | {peer_us:.2f} | {speedups[-1]:.3f} |",
            flush=True,
        )
    mean = statistics.geometric_mean(speedups)
    print(f"\nThe speedup is {mean:.2f} as a geometric mean, and at least {min(speedups):.3f}.")
    if norms := [result for result in results if result["plan"] == "qk_norm_wide"]:
        compare_heads(kwb, norms[-1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("ops", nargs="*", metavar="OP", help="only these ops")
    parser.add_argument("--kwb", default=os.environ.get("KWB", "kwb"), help="the kwb binary")
    args = parser.parse_args()
    if unknown := set(args.ops) - set(MAKERS):
        parser.error(f"unknown op {min(unknown)}; choose from {', '.join(MAKERS)}")
    if not torch.cuda.is_available():
        raise SystemExit("timing needs a GPU, and a PyTorch that was built for CUDA")

    rows = [
        row for row in json.loads(SUITE.read_text())["rows"] if row["op"] in (args.ops or MAKERS)
    ]
    compare(args.kwb, rows)


if __name__ == "__main__":
    main()
