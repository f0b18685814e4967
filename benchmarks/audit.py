"""Audits the corpus, and prints the share of mutants that each plan's check rejects.

    python3 benchmarks/audit.py [--seed N] [--keep FOLDER] [MUTANTS [PLAN...]]

It needs no GPU. Each plan is audited on the first target and at the first params that it admits, of
its op's defaults and those with one param taken from the plan's cases.
"""

import argparse
import json
import os
import random
import subprocess
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
BINARY = os.environ.get("KWB", str(ROOT / "build/bin/kwb"))
TARGETS = ("h100", "b200", "rtx5090")


def call(workspace: str, tool: str, **args: object) -> dict[str, Any]:
    line = json.dumps({"tool": tool, "args": args})
    command = [BINARY, "call", "--workspace", workspace]
    done = subprocess.run(command, input=line, capture_output=True, text=True, check=False)
    reply = json.loads(done.stdout)
    return dict(reply["result"] if reply["ok"] else reply["error"])


def find_request(workspace: str, plan: str, definition: dict[str, Any]) -> dict[str, Any]:
    cases = definition.get("cases", [])
    choices = [{}, *({key: case[key]} for case in cases for key in case)]
    requests = [{"plan": plan, "target": t, "params": p} for t in TARGETS for p in choices]
    return next((r for r in requests if call(workspace, "plan", **r).get("valid")), requests[0])


def audit(workspace: str, plan: str, options: argparse.Namespace) -> dict[str, Any] | None:
    """None for a plan in another language."""
    definition = call(workspace, "show", name=plan, kind="plan")["definition"]
    if definition.get("language", "cuda") != "cuda":
        return None
    # With one seed for all, plans that share a header would draw the same mutants of it.
    seed = random.Random(f"{plan} {options.seed}").getrandbits(31)
    mutants = options.mutants
    kept = Path(options.keep or workspace) / f"{plan}-{mutants}-{seed}.json"
    if not kept.exists():
        request = find_request(workspace, plan, definition)
        result = call(workspace, "audit", **request, mutants=mutants, seed=seed)
        kept.parent.mkdir(parents=True, exist_ok=True)
        kept.write_text(json.dumps(result))
    return dict(json.loads(kept.read_text()))


def report(plan: str, result: dict[str, Any]) -> Counter[str]:
    if "mutants" not in result:
        print(f"{plan}: not audited: {result.get('reason') or result.get('message')}")
        return Counter()
    counts = Counter(result["mutants"], plans=1)
    print(f"{plan}: {counts['rejected']} of {counts['made']}")
    for kind in ("survivors", "rejected_elsewhere", "only_hints", "same_machine_code"):
        counts[kind] = len(result[kind])
        for mutant in result[kind]:
            print(f"  {kind}: {mutant['file']}:{mutant['line']}: {mutant['change']}")
    counts["hazards"] = sum("hazard" in mutant for mutant in result["survivors"])
    unrun = [f"{Path(line['file']).name}:{line['line']}" for line in result["never_run"]]
    print(f"  never run: {' '.join(unrun) or 'none'}", flush=True)
    return counts


def share(part: int, whole: int) -> str:
    return f"{part} of {whole}, {part / max(whole, 1):.1%}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("mutants", type=int, nargs="?", default=20, help="of each plan")
    parser.add_argument("plans", nargs="*", help="by default, all in CUDA")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--keep", help="a folder for the results; those in it are not made again")
    options = parser.parse_args()
    total: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as workspace:
        shipped = [plan["name"] for plan in call(workspace, "list", kind="plans")["plans"]]
        for plan in options.plans or shipped:
            if result := audit(workspace, plan, options):
                total += report(plan, result)
    made, rejected = total["made"], total["rejected"]
    here = rejected - total["rejected_elsewhere"]
    print(f"In all, over {total['plans']} plans: {share(rejected, made)}")
    print(f"Survivors that get a hazard: {total['hazards']} of {total['survivors']}")
    print(f"By the request's own check: {share(here, made)}")
    uncounted = total["only_hints"] + total["same_machine_code"]
    print(f"The same, with the uncounted as survivors: {share(here, made + uncounted)}")


if __name__ == "__main__":
    main()
