"""A transformer block with kwb's RMSNorm and GEMM in place of PyTorch's: results and time.

python examples/transformer_block.py [--tokens 4096] [--hidden 4096] [--tune]
"""

import argparse
import statistics
from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

import kwb

HEAD_SIZE = 128
EPS = 1e-6
Operator = Callable[[Tensor, Tensor], Tensor]


def make_weights(hidden: int) -> dict[str, Tensor]:
    shapes = {"qkv": (3, 1), "out": (1, 1), "gate_up": (6, 1), "down": (1, 3)}
    weights = {
        name: torch.randn(rows * hidden, columns * hidden, device="cuda")
        * (columns * hidden) ** -0.5
        for name, (rows, columns) in shapes.items()
    }
    weights |= {name: 1 + torch.randn(hidden, device="cuda") / 10 for name in ("norm1", "norm2")}
    return {name: weight.bfloat16() for name, weight in weights.items()}


def block(x: Tensor, w: dict[str, Tensor], norm: Operator, linear: Operator) -> Tensor:
    tokens, hidden = x.shape
    qkv = linear(norm(x, w["norm1"]), w["qkv"])
    q, k, v = qkv.view(1, tokens, 3, -1, HEAD_SIZE).permute(2, 0, 3, 1, 4)
    heads = F.scaled_dot_product_attention(q, k, v, is_causal=True)
    x = x + linear(heads.transpose(1, 2).reshape(tokens, hidden), w["out"])
    gate, up = linear(norm(x, w["norm2"]), w["gate_up"]).chunk(2, dim=1)
    return x + linear(F.silu(gate) * up, w["down"])


def torch_norm(x: Tensor, weight: Tensor) -> Tensor:
    return F.rms_norm(x, weight.shape, weight, EPS)


def time_in_turns(runs: dict[str, Callable[[], Tensor]], rounds: int = 30) -> dict[str, float]:
    """Median microseconds as CUDA graphs. A GPU's speed drifts, so the contenders take turns."""
    graphs = {name: torch.cuda.CUDAGraph() for name in runs}
    for name, graph in graphs.items():
        with torch.cuda.graph(graph):
            runs[name]()
    marks = []
    for _ in range(rounds):
        for name, graph in graphs.items():
            start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
            start.record()
            graph.replay()
            end.record()
            marks.append((name, start, end))
    torch.cuda.synchronize()
    return {
        name: statistics.median(a.elapsed_time(b) * 1e3 for whose, a, b in marks if whose == name)
        for name in runs
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tokens", type=int, default=4096)
    parser.add_argument("--hidden", type=int, default=4096, help=f"a multiple of {HEAD_SIZE}")
    parser.add_argument("--tune", action="store_true", help="tune each shape first")
    options = parser.parse_args()
    x = torch.randn(options.tokens, options.hidden, device="cuda").bfloat16()
    weights = make_weights(options.hidden)

    if options.tune:
        kwb.call("tune", plan="rmsnorm", params={"tokens": len(x), "hidden": options.hidden})
        for n, k in (weight.shape for weight in weights.values() if weight.dim() == 2):
            kwb.call("tune", plan="gemm", params={"m": len(x), "n": n, "k": k})
    rmsnorm, gemm = kwb.load("rmsnorm", eps=EPS), kwb.load("gemm")

    runs: dict[str, Callable[[], Tensor]] = {
        "PyTorch": lambda: block(x, weights, torch_norm, F.linear),
        "kwb": lambda: block(x, weights, rmsnorm, gemm),
    }
    exact = block(x.float(), {name: w.float() for name, w in weights.items()}, torch_norm, F.linear)
    errors = {name: ((run() - exact).norm() / exact.norm()).item() for name, run in runs.items()}
    print(f"{options.tokens} tokens of {options.hidden}, bf16, on {torch.cuda.get_device_name()}")
    for name, time_us in time_in_turns(runs).items():
        print(f"{name:>8}: {time_us:8.1f} us, relative error against f32 {errors[name]:.2e}")
    if not errors["kwb"] < 1.5 * errors["PyTorch"]:
        raise SystemExit("kwb's block is less exact than PyTorch's")


if __name__ == "__main__":
    main()
