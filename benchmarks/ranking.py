#!/usr/bin/env python3
"""Holds the plans' models to recorded sweeps, in which every tiling was timed.

The sweeps are in tests/sweeps/<plan>.csv: m, n, k, tiling fields and time_us. No model was fitted
to their shapes. A score is the sweep's best time over the best among the first choices. If
nvidia-matmul-heuristics is installed, it is scored too.

Usage: benchmarks/ranking.py [--kwb PATH] [--record]
"""

import argparse
import csv
import importlib
import os
import statistics
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sweeps import call, read_cell

SWEEPS = Path(__file__).resolve().parent.parent / "tests/sweeps"
SIZES = ("m", "n", "k")
EVERY_TILING = 10000

Tiling = tuple[str, ...]


@dataclass
class Sweep:
    plan: str
    shape: Tiling
    fields: list[str]
    times_us: dict[Tiling, float]

    def request(self) -> dict[str, Any]:
        """Fields that have one value throughout were held."""
        columns = zip(self.fields, zip(*self.times_us, strict=True), strict=True)
        held = {field: read_cell(values[0]) for field, values in columns if len(set(values)) == 1}
        sizes = dict(zip(SIZES, map(int, self.shape), strict=True))
        return {"plan": self.plan, "params": sizes, "tiling": held}

    def key(self, tiling: dict[str, Any]) -> Tiling:
        return tuple(str(tiling[field]).lower() for field in self.fields)

    def score(self, choices: list[Tiling]) -> float:
        return min(self.times_us.values()) / min(self.times_us[choice] for choice in choices)


def read_sweeps() -> Iterator[Sweep]:
    for path in sorted(SWEEPS.glob("*.csv")):
        heading, *rows = csv.reader(path.read_text().splitlines())
        sweeps: dict[Tiling, Sweep] = {}
        for row in rows:
            shape = tuple(row[:3])
            sweep = sweeps.setdefault(shape, Sweep(path.stem, shape, heading[3:-1], {}))
            sweep.times_us[tuple(row[3:-1])] = float(row[-1])
        yield from sweeps.values()


def our_choices(kwb: str, sweep: Sweep) -> list[Tiling]:
    """The first eight among the sweep's tilings: a plan may have gained values since."""
    (result,) = call(kwb, [("plan", sweep.request() | {"target": "h100", "top": 32})])
    choices = [sweep.key(entry["tiling"]) for entry in result["ranking"]]
    return [choice for choice in choices if choice in sweep.times_us][:8]


def nvidia_choices(sweep: Sweep) -> list[Tiling]:
    """Its tiles and clusters, as far as the sweep has them, with the faster kind of consumers."""
    try:
        nv = importlib.import_module("nvMatmulHeuristics")
    except ImportError:
        return []
    flags = nv.NvMatmulHeuristicsFlags.PERF_MODEL_BASED_AUTO_TUNING
    library = nv.NvMatmulHeuristicsInterface(
        nv.NvMatmulHeuristicsTarget.CUTLASS3, "TST", None, flags
    )
    gpu = library.createHardwareDescriptor()
    library.setHardwarePredefinedGpu(gpu, nv.NvMatmulHeuristicsNvidiaGpu.H100_SXM)
    layout = nv.NvMatmulHeuristicsMatmulLayout.TN_ROW_MAJOR
    library.loadInternalDiscoverySet(layout, gpu)
    choices: list[Tiling] = []
    for found in library.get_with_mnk(*map(int, sweep.shape), layout, 128, gpu):
        kernel = found["kernel"]
        wanted = {
            "block_m": kernel.cta_tile_m,
            "block_n": kernel.cta_tile_n,
            "cluster_m": kernel.cluster_m,
            "cluster_n": kernel.cluster_n,
            "split": kernel.split_k,
        }
        keys = [sweep.key(wanted | {"pingpong": pingpong}) for pingpong in (False, True)]
        timed = sorted((sweep.times_us[key], key) for key in keys if key in sweep.times_us)
        choices += [key for _, key in timed[:1] if key not in choices]
    library.destroyHardwareDescriptor(gpu)
    library.handle = None  # version 0.1.0.27 crashes when it frees this
    return choices[:8]


def record(kwb: str) -> None:
    """Times the same sweeps again, which needs a GPU."""
    tables: dict[str, list[list[Any]]] = {}
    for sweep in read_sweeps():
        table = tables.setdefault(sweep.plan, [[*SIZES, *sweep.fields, "time_us"]])
        search = {"top": EVERY_TILING, "shard": "1/1", "no_shipped": True}
        (result,) = call(kwb, [("tune", sweep.request() | search)])
        for found in result["candidates"]:
            if found["time_us"]:
                table.append([*sweep.shape, *sweep.key(found["tiling"]), found["time_us"]])
    for plan, table in tables.items():
        with open(SWEEPS / f"{plan}.csv", "w") as file:
            csv.writer(file, lineterminator="\n").writerows(table)


def report(kwb: str) -> None:
    print("| Plan | m, n, k | Tilings | Best, us | First | Top 8 | NVIDIA's first | Its top 8 |")
    print("|---|---|--:|--:|--:|--:|--:|--:|")
    columns: list[list[float]] = [[], [], [], []]
    for sweep in read_sweeps():
        ours = our_choices(kwb, sweep)
        theirs = nvidia_choices(sweep) if sweep.plan == "gemm_hopper" else []
        cells = [f"`{sweep.plan}`", ", ".join(sweep.shape), str(len(sweep.times_us))]
        cells.append(f"{min(sweep.times_us.values()):.1f}")
        for column, choices in zip(columns, (ours[:1], ours, theirs[:1], theirs), strict=True):
            column += [sweep.score(choices)] if choices else []
            cells.append(f"{column[-1]:.1%}" if choices else "-")
        print(f"| {' | '.join(cells)} |")
    means = [f"{statistics.mean(column):.1%}" if column else "-" for column in columns]
    print(f"| Mean | | | | {' | '.join(means)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--kwb", default=os.environ.get("KWB", "kwb"), help="the kwb binary")
    parser.add_argument("--record", action="store_true", help="time the sweeps again first")
    args = parser.parse_args()
    if args.record:
        record(args.kwb)
    report(args.kwb)


if __name__ == "__main__":
    main()
