"""Judges and tunes an existing CUDA kernel, gated_tanh.cu, against a PyTorch function.

python examples/capture/record.py
"""

import json
from pathlib import Path

import torch
from torch import Tensor

import kwb

HERE = Path(__file__).parent


def gated_tanh(x: Tensor, gate: Tensor, cap: float) -> Tensor:
    return cap * torch.tanh(x / cap) * gate


samples = [
    {"x": scale * torch.randn(257, 1000), "gate": torch.rand(1000), "cap": 30.0}
    for scale in (1, 50)
]
dims = {"x": ["rows", "columns"], "gate": ["columns"], "out": ["rows", "columns"]}
kwb.capture(gated_tanh, samples, dims=dims, replace=True)

result = kwb.call(
    "propose",
    definition=json.loads((HERE / "gated_tanh_rows.json").read_text()),
    source=(HERE / "gated_tanh.cu").read_text(),
)
print(result["plan"], result["verdict"], result.get("reason") or "")
if result["verdict"] != "pass":
    raise SystemExit(1)
if result["measured"]:
    best = kwb.call("tune", plan=result["plan"])["best"]
    print("best:", best["tiling"], best["time_us"], "us")
