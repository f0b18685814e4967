#!/usr/bin/env python3
"""What a server's changing batch costs: the host's time for the first call at each of 325 sizes.

One GEMM is called once at each size, in an empty workspace: without a warm-up, with one, and with a
copy of the workspace that the warm-up left. Some sizes are then timed on the GPU, with the binary
that the warm-up gives them beside the one that each gets by itself.

Usage: PYTHONPATH=build/share/kwb/python benchmarks/many_sizes.py [--n N] [--k K] [--parts ...]
"""

import argparse
import random
import shutil
import statistics
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import torch
from torch import Tensor
from turns import normal, require_gpu, times_us

import kwb
from kwb._function import Function

MOST_TOKENS = 8192
PARTS = ["shuffled", "rising", "warm", "loss"]


def draw_sizes(draw: random.Random) -> list[int]:
    """Every decode batch up to 256, and prefills that are spread evenly in the logarithm."""
    sizes = {*range(1, 257), MOST_TOKENS}
    while len(sizes) < 325:
        sizes.add(round(256 * (MOST_TOKENS / 256) ** draw.random()))
    return sorted(sizes)


def seconds_of(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def call_each(
    title: str,
    gemm: Function,
    a: Tensor,
    b: Tensor,
    sizes: Sequence[int],
) -> None:
    """Prints a row. The results are compared with PyTorch's afterwards."""
    seconds = [seconds_of(partial(gemm, a[:m], b)) for m in sizes]
    expected = torch.nn.functional.linear(a, b).float()
    for m in sizes:
        if not (gemm(a[:m], b) - expected[:m]).norm() < 0.01 * expected[:m].norm():
            raise SystemExit(f"kwb and PyTorch disagree at m={m}")
    print(
        f"| {title} | {sum(seconds):.2f} | {statistics.median(seconds) * 1e3:.3f} "
        f"| {max(seconds) * 1e3:.3f} | {sum(s > 1e-3 for s in seconds)} |",
        flush=True,
    )


def print_losses(
    warm: Function, a: Tensor, b: Tensor, sizes: Sequence[int], workspace: Path
) -> None:
    """A size that gets its own best binary from the warm-up loses nothing, and is not timed."""
    print("\n| m | After the warm-up, us | By itself, us | Ratio |\n|--:|--:|--:|--:|")
    ratios = []
    for m in sizes:
        served = warm.choice(a[:m], b)
        best = kwb.call("plan", plan="gemm", params=served["params"], workspace=workspace)
        if all(served[key] == best[key] for key in ("plan", "tiling")):
            ratios.append(1.0)
            print(f"| {m} | The same binary | | 1 |")
            continue
        calls = [partial(gemm, a[:m], b) for gemm in (warm, kwb.load("gemm", workspace=workspace))]
        for call in calls:
            call()
        warm_us, own_us = times_us(calls)
        ratios.append(warm_us / own_us)
        print(f"| {m} | {warm_us:.1f} | {own_us:.1f} | {ratios[-1]:.3f} |", flush=True)
    print(f"\nGeometric mean {statistics.geometric_mean(ratios):.3f}, at most {max(ratios):.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--n", type=int, default=4096)
    parser.add_argument("--k", type=int, default=4096)
    parser.add_argument("--seed", type=int, default=0, help="which sizes to draw, and their order")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--timed", type=int, default=16, help="how many sizes to time on the GPU")
    args = parser.parse_args()
    require_gpu()
    draw = random.Random(args.seed)
    rising = draw_sizes(draw)
    shuffled = draw.sample(rising, len(rising))
    a, b = normal(MOST_TOKENS, args.k), normal(args.n, args.k)
    # As in a server, PyTorch's allocator already holds memory for small and for large outputs.
    primed = [normal(2 * MOST_TOKENS, args.n), normal(1), *(normal(1 << 19) for _ in range(4))]
    del primed

    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}, n={args.n} k={args.k}\n")
    print(
        "| First calls | In all, s | Median, ms | Slowest, ms | Over 1 ms |\n|---|--:|--:|--:|--:|"
    )
    with tempfile.TemporaryDirectory() as folder:

        def load(name: str) -> Function:
            Path(folder, name).mkdir(exist_ok=True)
            return kwb.load("gemm", workspace=Path(folder, name))

        def warm_up(name: str, title: str) -> Function:
            gemm, start = load(name), time.perf_counter()
            done = gemm.warm_up(a, b, m=range(1, MOST_TOKENS + 1))
            cost = f"{time.perf_counter() - start:.2f} s, {len(done['binaries'])} binaries"
            call_each(f"{title} ({cost}, {done['checks']} checks)", gemm, a, b, shuffled)
            return gemm

        for order, sizes in (("shuffled", shuffled), ("rising", rising)):
            if order in args.parts:
                call_each(f"No warm-up, sizes {order}", load(order), a, b, sizes)
        if {"warm", "loss"} & {*args.parts}:
            warm = warm_up("built", "After a warm-up")
        if "warm" in args.parts:
            shutil.copytree(Path(folder, "built"), Path(folder, "shipped"))
            warm_up("shipped", "After one in a copy of that workspace")
        if "loss" in args.parts:
            steps = ((step + draw.random()) / args.timed for step in range(args.timed))
            timed = sorted({round(4 * (MOST_TOKENS / 4) ** step) for step in steps})
            print_losses(warm, a, b, timed, Path(folder, "built"))


if __name__ == "__main__":
    main()
