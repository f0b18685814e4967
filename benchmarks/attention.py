#!/usr/bin/env python3
"""Times the forward rows of the suite `attention` beside cuDNN, in turns on one GPU.

Both sides get the same random tensors, and must agree. kwb also writes each row's log-sum-exp.

Usage: PYTHONPATH=build/share/kwb/python benchmarks/attention.py
"""

import json
import statistics

import torch
from matrix_peers import SUITES, Call, Params, normal, times_us
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import scaled_dot_product_attention

import kwb


def calls_for(params: Params) -> tuple[Call, Call]:
    q, k, v = (normal(params["batch"], 16, params["s"], 128) for _ in range(3))
    ours = kwb.load("attention", group=1, t=0, **params)

    def theirs() -> torch.Tensor:
        with sdpa_kernel(SDPBackend.CUDNN_ATTENTION):
            return scaled_dot_product_attention(q, k, v, is_causal=params.get("causal", False))

    return lambda: ours(q, k, v)[0], theirs


def main() -> None:
    if not torch.cuda.is_available():
        raise SystemExit("timing needs a GPU, and a PyTorch that was built for CUDA")
    print(f"{torch.cuda.get_device_name()}, cuDNN {torch.backends.cudnn.version()}\n")
    print("| `attention` | kwb, us | cuDNN, us | Speedup |\n|---|--:|--:|--:|")
    speedups = []
    for row in json.loads((SUITES / "attention.json").read_text())["rows"]:
        if row["op"] != "attention":
            continue
        calls = calls_for(row["params"])
        ours, theirs = (call().float() for call in calls)
        if not (ours - theirs).norm() < 0.01 * theirs.norm():
            raise SystemExit(f"kwb and cuDNN disagree at {row['params']}")
        time_us, peer_us = times_us(calls)
        speedups.append(peer_us / time_us)
        params = " ".join(f"{name}={value}".lower() for name, value in row["params"].items())
        print(f"| {params} | {time_us:.1f} | {peer_us:.1f} | {speedups[-1]:.3f} |", flush=True)
    print(f"\nGeometric mean {statistics.geometric_mean(speedups):.3f}")


if __name__ == "__main__":
    main()
