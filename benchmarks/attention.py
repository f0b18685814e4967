#!/usr/bin/env python3
"""Times the forward rows of the suite `attention` beside cuDNN, in turns on one GPU.

Both sides get the same random tensors, and must agree. kwb also writes each row's log-sum-exp.

Usage: PYTHONPATH=build/share/kwb/python benchmarks/attention.py
"""

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import scaled_dot_product_attention
from turns import Call, Params, normal, print_races, require_gpu, suite_rows

import kwb


def calls_for(params: Params) -> tuple[Call, Call]:
    q, k, v = (normal(params["batch"], 16, params["s"], 128) for _ in range(3))
    ours = kwb.load("attention", group=1, t=0, **params)

    def theirs() -> torch.Tensor:
        with sdpa_kernel(SDPBackend.CUDNN_ATTENTION):
            return scaled_dot_product_attention(q, k, v, is_causal=params.get("causal", False))

    return lambda: ours(q, k, v)[0], theirs


def main() -> None:
    require_gpu()
    print(f"{torch.cuda.get_device_name()}, cuDNN {torch.backends.cudnn.version()}\n")
    problems = [row["params"] for row in suite_rows("attention") if row["op"] == "attention"]
    print_races("attention", "cuDNN", problems, calls_for)


if __name__ == "__main__":
    main()
