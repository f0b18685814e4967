#!/usr/bin/env python3
"""Scores the untuned choice on the swept shapes that are held out of the models' fit.

The sweeps are those that `kwb target --measure --fit` leaves in plans/fitted-models. A score is a
sweep's best time over that of the first choice among its tilings. Unlike the fit's own score, this
one ranks every valid tiling, and so can say how often the sweep has the very first choice.

Usage: benchmarks/sweeps.py [--kwb PATH]
"""

import argparse
import csv
import json
import os
import statistics
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from gemm_shapes import Shape

FITTED = Path(__file__).resolve().parent.parent / "plans/fitted-models"
TILINGS_OF_A_PLAN = 32
NOT_CHOSEN = ("dtype", "stages")  # so a tiling stands for itself with a shorter ring too


class Timing(NamedTuple):
    plan: str
    tiling: dict[str, Any]
    time_us: float


def read_cell(text: str) -> Any:
    return json.loads(text) if text[0].isdigit() or text in ("true", "false") else text


def read_held_out(path: Path) -> dict[Shape, list[Timing]]:
    sweeps: dict[Shape, list[Timing]] = {}
    for row in csv.DictReader(path.read_text().splitlines()):
        if row.pop("held_out") == "true":
            cells = {name: read_cell(text) for name, text in row.items() if text}
            shape = Shape(*(cells.pop(size) for size in Shape._fields))
            plan, time_us = cells.pop("plan"), cells.pop("time_us")
            cells = {name: cell for name, cell in cells.items() if name not in NOT_CHOSEN}
            sweeps.setdefault(shape, []).append(Timing(plan, cells, time_us))
    return sweeps


def call(kwb: str, calls: Sequence[tuple[str, dict[str, Any]]]) -> list[Any]:
    """The results of tools with their arguments, in an empty workspace."""
    lines = "".join(json.dumps({"tool": tool, "args": args}) + "\n" for tool, args in calls)
    with tempfile.TemporaryDirectory() as workspace:
        command = [kwb, "call", "--workspace", workspace]
        output = subprocess.run(command, input=lines, stdout=subprocess.PIPE, text=True).stdout
    replies = [json.loads(line) for line in output.splitlines()]
    for reply in replies:
        if not reply["ok"]:
            raise SystemExit(reply["error"]["message"])
    return [reply["result"] for reply in replies]


def first_choice(sweep: Sequence[Timing], rankings: Sequence[Any]) -> tuple[Timing, bool]:
    """The first of all plans' ranked tilings that the sweep has, and whether that is the first."""
    ranked = [(entry, result["plan"]) for result in rankings for entry in result["ranking"]]
    ranked.sort(key=lambda pair: pair[0]["predicted_us"])
    for place, (entry, plan) in enumerate(ranked):
        for timing in sweep:
            if timing.plan == plan and timing.tiling.items() <= entry["tiling"].items():
                return timing, place == 0
    raise SystemExit(f"the sweep of {rankings[0]['params']} has no likely tiling: take it again")


def report(kwb: str, target: str, sweeps: dict[Shape, list[Timing]]) -> None:
    ranking = {"rank": True, "top": TILINGS_OF_A_PLAN, "target": target}
    calls = {
        shape: [
            ("plan", ranking | {"plan": plan, "params": shape._asdict()})
            for plan in sorted({timing.plan for timing in sweep})
        ]
        for shape, sweep in sweeps.items()
    }
    results = iter(call(kwb, [one for own in calls.values() for one in own]))
    scores, firsts = [], 0
    for shape, sweep in sweeps.items():
        chosen, is_first = first_choice(sweep, [next(results) for _ in calls[shape]])
        scores.append(min(timing.time_us for timing in sweep) / chosen.time_us)
        firsts += is_first
    mean = statistics.mean(scores)
    print(f"| {target} | {len(scores)} | {firsts} | {mean:.1%} | {min(scores):.1%} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--kwb", default=os.environ.get("KWB", "kwb"), help="the kwb binary")
    args = parser.parse_args()
    print("| Target | Shapes held out | With the very first choice timed | Mean score | Worst |")
    print("|---|--:|--:|--:|--:|")
    for path in sorted(FITTED.glob("*.csv")):
        report(args.kwb, path.stem, read_held_out(path))


if __name__ == "__main__":
    main()
