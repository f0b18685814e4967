#!/usr/bin/env python3
"""How soon a running kwb gives a changed kernel its verdict and its time. It needs a GPU.

Usage: benchmarks/proposals.py [KWB]
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from typing import Any

PROPOSALS = 5


def call(server: subprocess.Popen[str], tool: str, **args: Any) -> dict[str, Any]:
    assert server.stdin and server.stdout
    print(json.dumps({"tool": tool, "args": args}), file=server.stdin, flush=True)
    reply = json.loads(server.stdout.readline())
    if not reply["ok"]:
        raise SystemExit(reply["error"]["message"])
    result: dict[str, Any] = reply["result"]
    if not result.get("time_us"):
        raise SystemExit(f"no time was taken: {result['reason'] or 'this needs a GPU'}")
    return result


def time_proposals(server: subprocess.Popen[str]) -> list[float]:
    parent = call(server, "evaluate", plan="rmsnorm_vector")["plan"]
    seconds = []
    for step in range(PROPOSALS):
        edit = {"old": "using T =", "new": f"constexpr int step{step} = {step};\nusing T ="}
        start = time.monotonic()
        parent = call(server, "propose", parent=parent, edits=[edit])["plan"]
        seconds.append(time.monotonic() - start)
    return seconds


def main() -> None:
    kwb = sys.argv[1] if len(sys.argv) > 1 else "build/bin/kwb"
    with tempfile.TemporaryDirectory() as workspace:
        command = [kwb, "call", "--workspace", workspace]
        pipe = subprocess.PIPE
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as server:
            seconds = time_proposals(server)
    print(f"median {statistics.median(seconds):.2f} s, slowest {max(seconds):.2f} s")


if __name__ == "__main__":
    main()
