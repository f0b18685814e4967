"""Timing PyTorch calls in turns on one GPU: by CUPTI, with L2 emptied before each."""

import ctypes
import json
import statistics
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import torch
from torch.profiler import ProfilerActivity, profile

Params = dict[str, Any]
Call = Callable[[], Any]

SUITES = Path(__file__).resolve().parent.parent / "plans/suites"
FLUSH_BYTES = 256 << 20
LEAD_CYCLES = 500_000  # for the host to queue a call before the GPU gets there


def require_gpu() -> None:
    if not torch.cuda.is_available():
        raise SystemExit("timing needs a GPU, and a PyTorch that was built for CUDA")


def suite_rows(suite: str) -> list[dict[str, Any]]:
    return list(json.loads((SUITES / f"{suite}.json").read_text())["rows"])


def normal(*shape: int) -> torch.Tensor:
    return torch.randn(shape, dtype=torch.bfloat16, device="cuda")


def describe(params: Params) -> str:
    return " ".join(f"{name}={value}".lower() for name, value in params.items())


def empty_cache(flush: torch.Tensor) -> None:
    """Reading alone would leave the lines marked evict-last, as torch.compile marks many."""
    torch.cuda.synchronize()
    if status := ctypes.CDLL("libcuda.so.1").cuCtxResetPersistingL2Cache():
        raise SystemExit(f"cannot empty L2: the driver answered {status}")
    flush.max()


def busy_us(kernels: Sequence[Any]) -> float:
    """How long any of the kernels runs: a gap does not count, and an overlap counts once."""
    busy = end = 0.0
    for kernel in kernels:
        span = kernel.time_range
        busy += max(span.end - max(span.start, end), 0)
        end = max(end, span.end)
    return busy


def middle_mean(samples: Sequence[float]) -> float:
    """The mean of the middle half. A median moves in the timer's steps: 2% of a short kernel."""
    quarter = len(samples) // 4
    return statistics.mean(sorted(samples)[quarter : len(samples) - quarter])


def times_us(calls: Sequence[Call], samples: int = 20) -> list[float]:
    """Each call's time. Every other round takes them in reverse."""
    flush = torch.ones(FLUSH_BYTES // 4, dtype=torch.int32, device="cuda")
    sides = range(len(calls))
    order = [*sides, *reversed(sides)] * (samples // 2)
    with profile(activities=[ProfilerActivity.CUDA], acc_events=True) as trace:
        for side in order:
            empty_cache(flush)
            torch.cuda._sleep(LEAD_CYCLES)  # a marker on either side
            calls[side]()
            torch.cuda._sleep(1)
        torch.cuda.synchronize()
    kernels = [e for e in trace.events() if e.device_type == torch.autograd.DeviceType.CUDA]
    kernels.sort(key=lambda event: event.time_range.start)
    marks = [i for i, kernel in enumerate(kernels) if "spin_kernel" in kernel.name]
    times: list[list[float]] = [[] for _ in calls]
    for side, start, end in zip(order, marks[::2], marks[1::2], strict=True):
        times[side].append(busy_us(kernels[start + 1 : end]))
    return [middle_mean(side) for side in times]


def race(ours: Call, theirs: Call, params: Params) -> list[float]:
    """The times of two calls, once they are seen to give the same tensor."""
    got, expected = ours().float(), theirs().float()
    if not (got - expected).norm() < 0.01 * expected.norm():
        raise SystemExit(f"kwb and its peer disagree at {describe(params)}")
    return times_us([ours, theirs])


def print_races(
    title: str, peer: str, problems: Iterable[Params], calls_for: Callable[[Params], Sequence[Call]]
) -> None:
    """A table with a row for each problem. `calls_for` gives kwb's call, and then the peer's."""
    print(f"| `{title}` | kwb, us | {peer}, us | Speedup |\n|---|--:|--:|--:|")
    speedups = []
    for params in problems:
        ours, theirs = calls_for(params)
        time_us, peer_us = race(ours, theirs, params)
        speedups.append(peer_us / time_us)
        print(f"| {describe(params)} | {time_us:.1f} | {peer_us:.1f} | {speedups[-1]:.3f} |")
    print(f"\nGeometric mean {statistics.geometric_mean(speedups):.3f}\n", flush=True)
