#!/usr/bin/env python3
"""Times attention and mla_decode beside their peers, in turns on one GPU.

The peers are cuDNN, which comes with PyTorch, and FlashAttention-3 and FlashMLA if they are
installed. Both sides get the same random tensors, and must agree. FlashMLA plans its work in its
first call, which is not timed.

Usage: PYTHONPATH=build/share/kwb/python benchmarks/attention.py
"""

import importlib.util

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import scaled_dot_product_attention
from turns import Call, Params, normal, print_races, require_gpu, suite_rows

import kwb

HEAD_DIM, PAGE_SIZE, LATENT, ROTARY = 128, 64, 512, 64
MLA_SCALE = 192**-0.5

FORWARD: list[Params] = [
    {"batch": 4, "heads": 16, "group": 1, "s": 4096, "causal": False},
    {"batch": 4, "heads": 16, "group": 1, "s": 4096, "causal": True},
    {"batch": 32, "heads": 32, "group": 4, "s": 512, "causal": True},
    {"batch": 2, "heads": 28, "group": 7, "s": 3000, "causal": True},
]
RAGGED: list[Params] = [
    {"batch": 128, "s": 1, "heads": 128, "t": 8192, "ragged": True},
    {"batch": 48, "s": 2, "heads": 32, "t": 6144, "ragged": True},
    {"batch": 200, "s": 1, "heads": 64, "t": 1024, "ragged": True},
]


def forward(params: Params) -> tuple[Call, list[torch.Tensor]]:
    """kwb's call, and its q, k and v. kwb also writes each row's log-sum-exp."""
    q_heads, kv_heads = params["heads"], params["heads"] // params["group"]
    qkv = [normal(params["batch"], n, params["s"], HEAD_DIM) for n in (q_heads, kv_heads, kv_heads)]
    attend = kwb.load("attention", t=0, **params)
    return lambda: attend(*qkv)[0], qkv


def beside_cudnn(params: Params) -> tuple[Call, Call]:
    ours, qkv = forward(params)

    def theirs() -> torch.Tensor:
        with sdpa_kernel(SDPBackend.CUDNN_ATTENTION):
            return scaled_dot_product_attention(*qkv, is_causal=params["causal"], enable_gqa=True)

    return ours, theirs


def beside_flash_attention(params: Params) -> tuple[Call, Call]:
    from flash_attn_interface import flash_attn_func

    ours, qkv = forward(params)
    by_token = [tensor.transpose(1, 2).contiguous() for tensor in qkv]  # the peer's own layout
    return ours, lambda: flash_attn_func(*by_token, causal=params["causal"]).transpose(1, 2)


def beside_flash_mla(params: Params) -> tuple[Call, Call]:
    """The pages are shuffled. Ragged lengths are uniform from t/16 to t."""
    from flash_mla import flash_mla_with_kvcache, get_mla_metadata

    batch, t = params["batch"], params["t"]
    shortest = t // 16 if params.get("ragged") else t
    lengths = torch.randint(shortest, t + 1, (batch,), dtype=torch.int32, device="cuda")
    table = torch.randperm(batch * t // PAGE_SIZE, dtype=torch.int32, device="cuda").view(batch, -1)
    q = normal(batch, params["s"], params["heads"], LATENT + ROTARY)
    cache = normal(table.numel(), PAGE_SIZE, LATENT + ROTARY)
    decode = kwb.load("mla_decode", scale=MLA_SCALE, **params)
    schedule = get_mla_metadata()
    theirs = (q, cache.unsqueeze(2), table, lengths, LATENT, *schedule)
    return (
        lambda: decode(q, cache, table, lengths)[0],
        lambda: flash_mla_with_kvcache(*theirs, softmax_scale=MLA_SCALE, causal=True)[0],
    )


def main() -> None:
    require_gpu()
    torch.manual_seed(0)
    print(f"{torch.cuda.get_device_name()}, cuDNN {torch.backends.cudnn.version()}\n")
    print_races("attention", "cuDNN", FORWARD, beside_cudnn)
    if importlib.util.find_spec("flash_attn_interface"):
        print_races("attention", "FlashAttention-3", FORWARD, beside_flash_attention)
    if importlib.util.find_spec("flash_mla"):
        equal = [row["params"] for row in suite_rows("attention") if row["op"] == "mla_decode"]
        print_races("mla_decode", "FlashMLA", equal + RAGGED, beside_flash_mla)


if __name__ == "__main__":
    main()
