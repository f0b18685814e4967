#!/usr/bin/env python3
"""Times the suites `grouped_gemm`, `gemm_w4a16` and `conv2d` beside PyTorch, in turns on one GPU.

Both sides get the same random tensors, and must agree. kwb uses the workspace's best tiling, else
the shipped one.

Usage: PYTHONPATH=build/share/kwb/python benchmarks/matrix_peers.py [SUITE ...]
"""

import argparse

import torch
from turns import Call, Params, normal, print_races, require_gpu, suite_rows

import kwb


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


def four_bit_calls(params: Params) -> tuple[Call, Call]:
    m, n, k = (params[name] for name in ("m", "n", "k"))
    group = params.get("group", 128)
    a, scales = normal(m, k), normal(k // group, n)
    b = torch.randint(256, (n, k // 2), dtype=torch.uint8, device="cuda")
    ours = kwb.load("gemm_w4a16", group=group)
    # PyTorch has the first code of a byte in the high bits, and an offset beside each scale.
    packed = torch._convert_weight_to_int4pack(b << 4 | b >> 4, 8)
    pairs = torch.stack([scales, torch.zeros_like(scales)], dim=-1)
    return lambda: ours(a, b, scales), lambda: torch._weight_int4pack_mm(a, packed, group, pairs)


def convolution_calls(params: Params) -> tuple[Call, Call]:
    x = normal(*(params[name] for name in ("batch", "height", "width", "channels")))
    w = normal(params["filters"], 3, 3, params["channels"])
    ours = kwb.load("conv2d", stride=1, padding=1, dilation=1)

    def theirs() -> torch.Tensor:
        y = torch.nn.functional.conv2d(x.permute(0, 3, 1, 2), w.permute(0, 3, 1, 2), padding=1)
        return y.permute(0, 2, 3, 1)

    return lambda: ours(x, w), theirs


MAKERS = {"grouped_gemm": grouped_calls, "gemm_w4a16": four_bit_calls, "conv2d": convolution_calls}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=" or ".join(MAKERS))
    suites = parser.parse_args().suites or list(MAKERS)
    if unknown := set(suites) - set(MAKERS):
        parser.error(f"unknown suite {min(unknown)}; choose from {', '.join(MAKERS)}")
    require_gpu()
    torch.backends.cudnn.benchmark = True
    torch.manual_seed(0)
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}\n")
    for suite in suites:
        print_races(suite, "Peer", [row["params"] for row in suite_rows(suite)], MAKERS[suite])


if __name__ == "__main__":
    main()
