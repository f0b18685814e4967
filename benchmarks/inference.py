#!/usr/bin/env python3
"""Times the suite `inference` beside torch.compile and a plain copy, in turns on one GPU.

kwb's plans run untuned, with their default tilings, and are judged first. Both sides then get the
same random tensors.

Usage: PYTHONPATH=build/share/kwb/python benchmarks/inference.py [OP ...]
"""

import argparse
import functools
import multiprocessing
import os
import statistics
import warnings
from typing import Any

import torch
from inference_torch import MAKERS
from turns import Call, Params, describe, normal, require_gpu, suite_rows, times_us

import kwb

Result = dict[str, Any]

SAMPLES = 60
COPY_BYTES = 1 << 30


def evaluate(op: str, design: str, params: Params) -> Result:
    plan = f"{op}_{design}"
    result = kwb.call("evaluate", plan=plan, params=params)
    if result["verdict"] != "pass":
        raise SystemExit(f"{plan} {describe(params)} failed: {result['reason']}")
    return {"op": op, **result}


def compiled_peer(op: str, params: Params) -> functools.partial[Any]:
    with torch.device("cuda"):
        function, tensors = MAKERS[op](params)
    torch.compiler.reset()
    call = functools.partial(torch.compile(function, dynamic=False), *tensors)
    call()
    return call


def calls_for(result: Result) -> tuple[Call, Call]:
    """The plan and tiling that were judged, and their peer."""
    theirs = compiled_peer(result["op"], result["params"])
    function = kwb.load(result["plan"], tiling=result["tiling"], **result["params"])
    ours = functools.partial(function, *theirs.args)
    ours()
    return ours, theirs


def load_compiler() -> None:
    """Inductor's choice among its kernels is not kept, so that it chooses again on an idle GPU."""
    from torch._inductor import compile_fx, config  # noqa: F401

    config.autotune_local_cache = False
    warnings.simplefilter("ignore", UserWarning)


def fill_compile_cache(result: Result) -> None:
    compiled_peer(result["op"], result["params"])


def prepare(rows: list[dict[str, Any]]) -> list[Result]:
    """Returns the judge's results. Once those are in, all cores compile the peers."""
    os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"
    workers = min(len(rows), max(len(os.sched_getaffinity(0)) - 2, 1), 14)
    with multiprocessing.get_context("spawn").Pool(workers, load_compiler) as pool:
        results = [evaluate(row["op"], "wide", row["params"]) for row in rows]
        filling = pool.map_async(fill_compile_cache, results, chunksize=1)
        load_compiler()
        compiled_peer("softmax", {"rows": 1, "columns": 8})  # warms this process meanwhile
        filling.get()
    return results


def copy_bandwidth_gbs() -> float:
    source, copy = normal(COPY_BYTES // 2), normal(COPY_BYTES // 2)
    [time_us] = times_us([lambda: copy.copy_(source)])
    return 2 * COPY_BYTES / time_us / 1e3


def compare_heads(qk_norm: Result) -> None:
    """qk_norm against an RMSNorm that gives each of the same heads a block."""
    params = qk_norm["params"]
    heads = params["tokens"] * (params["q_heads"] + params["k_heads"])
    blocks = evaluate("rmsnorm", "vector", {"tokens": heads, "hidden": params["head_size"]})
    print(
        f"With a block to each head, qk_norm's {heads} heads take {blocks['time_us']:.2f} us: "
        f"{blocks['time_us'] / qk_norm['time_us']:.2f} times as long."
    )


def compare(rows: list[dict[str, Any]]) -> None:
    results = prepare(rows)
    copy_gbs = copy_bandwidth_gbs()
    card = torch.cuda.get_device_name()
    print(f"{card}, PyTorch {torch.__version__}: a copy moves {copy_gbs:.0f} GB/s.\n")
    print("| Op | Params | Judged, us | kwb, us | Of a copy | torch.compile, us | Speedup |")
    print("|---|---|--:|--:|--:|--:|--:|")
    speedups = []
    for row, result in zip(rows, results, strict=True):
        time_us, peer_us = times_us(calls_for(result), SAMPLES)
        speedups.append(peer_us / time_us)
        gbs = result["gbs"] * result["time_us"] / time_us
        print(
            f"| `{row['op']}` | {describe(row['params'])} | {result['time_us']:.2f} "
            f"| {time_us:.2f} | {gbs / copy_gbs:.3f} | {peer_us:.2f} | {speedups[-1]:.3f} |",
            flush=True,
        )
    mean = statistics.geometric_mean(speedups)
    print(f"\nThe speedup is {mean:.2f} as a geometric mean, and at least {min(speedups):.3f}.")
    if norms := [result for result in results if result["op"] == "qk_norm"]:
        compare_heads(norms[-1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("ops", nargs="*", metavar="OP", help="only these ops")
    ops = parser.parse_args().ops or MAKERS
    if unknown := set(ops) - set(MAKERS):
        parser.error(f"unknown op {min(unknown)}; choose from {', '.join(MAKERS)}")
    require_gpu()
    compare([row for row in suite_rows("inference") if row["op"] in ops])


if __name__ == "__main__":
    main()
