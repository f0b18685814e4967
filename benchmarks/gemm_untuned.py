#!/usr/bin/env python3
"""Times kwb's untuned GEMM beside cuBLAS, as PyTorch calls it, on shapes drawn by seed.

Both sides get the same random tensors, and must agree. kwb works in an empty workspace unless
another is named, so each shape gets the first choice of the plans' models. With --tune, the shapes
are then tuned and timed again.

Usage: PYTHONPATH=build/share/kwb/python benchmarks/gemm_untuned.py [--seed N] [--count N]
       [--workspace DIR] [--tune [BELOW]]
"""

import argparse
import math
import statistics
import tempfile
from collections.abc import Sequence

import torch
from gemm_shapes import Shape, draw_shapes
from turns import normal, race, require_gpu

import kwb

TOKEN_RANGES = [(1, 63), (64, 256), (257, 1024), (1025, 8192)]


def measure(shapes: Sequence[Shape], workspace: str) -> list[float]:
    """Prints a row for each shape, and gives the speedups."""
    print("| m, n, k | Plan | Tile | kwb, us | cuBLAS, us | Speedup |\n|---|---|---|--:|--:|--:|")
    gemm = kwb.load("gemm", workspace=workspace)

    def speedup(shape: Shape) -> float:
        a, b = normal(shape.m, shape.k), normal(shape.n, shape.k)
        linear = torch.nn.functional.linear
        time_us, peer_us = race(lambda: gemm(a, b), lambda: linear(a, b), shape._asdict())
        choice = gemm.choice(a, b)
        tile = " x ".join(str(choice["tiling"].get(side, "-")) for side in ("block_m", "block_n"))
        print(
            f"| {shape.m}, {shape.n}, {shape.k} | `{choice['plan']}` | {tile} "
            f"| {time_us:.1f} | {peer_us:.1f} | {peer_us / time_us:.3f} |",
            flush=True,
        )
        return peer_us / time_us

    return [speedup(shape) for shape in shapes]


def tune_slow(
    shapes: Sequence[Shape], speedups: Sequence[float], below: float, workspace: str
) -> list[float]:
    """The speedups, once the shapes whose speedup is under `below` have been tuned."""
    result = dict(zip(shapes, speedups, strict=True))
    slow = [shape for shape, speedup in result.items() if speedup < below]
    print(f"\nTuned, {len(slow)} of the shapes:\n")
    torch.cuda.empty_cache()  # judging the largest products needs the room that PyTorch keeps
    for shape in slow:
        kwb.call("tune", plan="gemm", params=shape._asdict(), workspace=workspace)
    result.update(zip(slow, measure(slow, workspace), strict=True))
    return [result[shape] for shape in shapes]


def summarize(shapes: Sequence[Shape], speedups: Sequence[float]) -> None:
    """cuBLAS is slow where n or k is no multiple of 8, so those shapes are also shown apart."""
    rows = list(zip(shapes, speedups, strict=True))
    aligned = [(shape, x) for shape, x in rows if shape.n % 8 == shape.k % 8 == 0]
    groups = {
        "All": rows,
        "n or k no multiple of 8": [row for row in rows if row not in aligned],
        "The others": aligned,
    }
    for low, high in TOKEN_RANGES:
        groups[f"Of those, m from {low} to {high}"] = [r for r in aligned if low <= r[0].m <= high]
    print("\n| Shapes | Count | Geometric mean | Least |\n|---|--:|--:|--:|")
    for name, group in groups.items():
        if values := [speedup for _, speedup in group]:
            mean = statistics.geometric_mean(values)
            print(f"| {name} | {len(values)} | {mean:.3f} | {min(values):.3f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seed", type=int, default=0, help="which shapes to draw")
    parser.add_argument("--count", type=int, default=60, help="how many")
    parser.add_argument("--workspace", help="use its checks and tuned results")
    parser.add_argument(
        "--tune",
        type=float,
        nargs="?",
        const=math.inf,
        metavar="BELOW",
        help="then tune all shapes, or those with a speedup under this",
    )
    args = parser.parse_args()
    require_gpu()
    torch.manual_seed(args.seed)
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}, seed {args.seed}\n")
    shapes = sorted(draw_shapes(args.seed, args.count))
    with tempfile.TemporaryDirectory() as empty:
        workspace = args.workspace or empty
        speedups = measure(shapes, workspace)
        summarize(shapes, speedups)
        if args.tune is not None:
            summarize(shapes, tune_slow(shapes, speedups, args.tune, workspace))


if __name__ == "__main__":
    main()
