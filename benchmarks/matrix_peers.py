#!/usr/bin/env python3
"""Times the suites `grouped_gemm` and `conv2d` beside PyTorch and cuDNN, in turns on one GPU.

Both sides get the same random tensors, must agree, and are timed by CUPTI with L2 emptied by a read
before each call. The gaps between a peer's kernels are left out. kwb uses the workspace's best
tiling, else the shipped one.

Usage: PYTHONPATH=build/share/kwb/python benchmarks/matrix_peers.py [SUITE ...]
"""

import argparse
import json
import statistics
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch.profiler import ProfilerActivity, profile

import kwb

Params = dict[str, Any]
Call = Callable[[], torch.Tensor]

SUITES = Path(__file__).resolve().parent.parent / "plans/suites"
ROUNDS = 20


def normal(*shape: int) -> torch.Tensor:
    return torch.randn(shape, dtype=torch.bfloat16, device="cuda")


def grouped_calls(params: Params) -> tuple[Call, Call]:
    groups, m, n, k = (params[name] for name in ("groups", "m", "n", "k"))
    weights = torch.ones(groups)
    if params["routing"] == "uneven":  # as the op draws them
        weights = (torch.randint(20, (groups,)) - 4).clamp(min=0)
    ends = (weights.long().cumsum(0) * m // weights.long().sum()).int().cuda()
    sizes = ends.diff(prepend=ends.new_zeros(1))
    a, b = normal(m, k), normal(groups, n, k)
    ours = kwb.load("grouped_gemm", **params)
    return lambda: ours(a, b, sizes), lambda: torch._grouped_mm(a, b.mT, ends)


def convolution_calls(params: Params) -> tuple[Call, Call]:
    x = normal(*(params[name] for name in ("batch", "height", "width", "channels")))
    w = normal(params["filters"], 3, 3, params["channels"])
    ours = kwb.load("conv2d", stride=1, padding=1, dilation=1)

    def theirs() -> torch.Tensor:
        y = torch.nn.functional.conv2d(x.permute(0, 3, 1, 2), w.permute(0, 3, 1, 2), padding=1)
        return y.permute(0, 2, 3, 1)

    return lambda: ours(x, w), theirs


def times_us(calls: tuple[Call, Call]) -> list[float]:
    """Each call's median. They go first in turn."""
    flush = torch.ones(64 << 20, dtype=torch.int32, device="cuda")
    order = [0, 1, 1, 0] * (ROUNDS // 2)
    with profile(activities=[ProfilerActivity.CUDA]) as trace:
        for side in order:
            flush.max()
            torch.cuda._sleep(1)  # a marker on either side
            calls[side]()
            torch.cuda._sleep(1)
        torch.cuda.synchronize()
    kernels = [e for e in trace.events() if e.device_type == torch.autograd.DeviceType.CUDA]
    kernels.sort(key=lambda event: event.time_range.start)
    marks = [i for i, kernel in enumerate(kernels) if "spin_kernel" in kernel.name]
    samples: list[list[float]] = [[], []]
    for side, start, end in zip(order, marks[::2], marks[1::2], strict=True):
        samples[side].append(sum(k.time_range.elapsed_us() for k in kernels[start + 1 : end]))
    return [statistics.median(side) for side in samples]


MAKERS = {"grouped_gemm": grouped_calls, "conv2d": convolution_calls}


def run_suite(suite: str) -> None:
    speedups = []
    print(f"| `{suite}` | kwb, us | Peer, us | Speedup |\n|---|--:|--:|--:|")
    for row in json.loads((SUITES / f"{suite}.json").read_text())["rows"]:
        calls = MAKERS[suite](row["params"])
        ours, theirs = (call().float() for call in calls)
        if not (ours - theirs).norm() < 0.01 * theirs.norm():
            raise SystemExit(f"kwb and its peer disagree at {row['params']}")
        time_us, peer_us = times_us(calls)
        speedups.append(peer_us / time_us)
        params = " ".join(f"{name}={value}" for name, value in row["params"].items())
        print(f"| {params} | {time_us:.1f} | {peer_us:.1f} | {speedups[-1]:.3f} |")
    print(f"\nGeometric mean {statistics.geometric_mean(speedups):.3f}\n", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=" or ".join(MAKERS))
    suites = parser.parse_args().suites or list(MAKERS)
    if unknown := set(suites) - set(MAKERS):
        parser.error(f"unknown suite {min(unknown)}; choose from {', '.join(MAKERS)}")
    if not torch.cuda.is_available():
        raise SystemExit("timing needs a GPU, and a PyTorch that was built for CUDA")
    torch.backends.cudnn.benchmark = True
    torch.manual_seed(0)
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}\n")
    for suite in suites:
        run_suite(suite)


if __name__ == "__main__":
    main()
