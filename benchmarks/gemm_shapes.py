#!/usr/bin/env python3
"""Products as real models have them, drawn by seed.

As a program it prints a suite of those that are quick to sweep, for `kwb target --measure --fit`.

Usage: benchmarks/gemm_shapes.py SEED COUNT
"""

import argparse
import json
import math
import random
from typing import NamedTuple

MOST_TOKENS = 8192
MOST_SWEPT_FLOPS = 6e11
MOST_SWEPT_ELEMENTS = 3e8


class Shape(NamedTuple):
    m: int
    n: int
    k: int

    def is_quick(self) -> bool:
        m, n, k = self
        return 2 * m * n * k <= MOST_SWEPT_FLOPS and n * k + 4 * m * n <= MOST_SWEPT_ELEMENTS


class Model(NamedTuple):
    hidden: int
    qkv: int  # queries, keys and values together
    attended: int  # what attention gives its output projection
    feed_forward: int
    gated: bool
    vocabulary: int | None = None

    def layers(self) -> list[tuple[int, int]]:
        """Each linear layer's n and k. A gate and its up projection are one layer."""
        layers = [
            (self.qkv, self.hidden),
            (self.hidden, self.attended),
            (self.feed_forward * (2 if self.gated else 1), self.hidden),
            (self.hidden, self.feed_forward),
        ]
        return layers + ([(self.vocabulary, self.hidden)] if self.vocabulary else [])


MODELS = {
    "BERT large": Model(1024, 3072, 1024, 4096, False, 30522),
    "EVA-02 large": Model(1024, 3072, 1024, 2730, True),
    "Falcon 7B": Model(4544, 4672, 4544, 18176, False, 65024),
    "Gemma 2 2B": Model(2304, 4096, 2048, 9216, True, 256000),
    "Gemma 3 27B": Model(5376, 8192, 4096, 21504, True, 262208),
    "GLM-4 9B": Model(4096, 4608, 4096, 13696, True, 151552),
    "GPT-2": Model(768, 2304, 768, 3072, False, 50257),
    "GPT-2 XL": Model(1600, 4800, 1600, 6400, False, 50257),
    "Granite 3.0 8B": Model(4096, 6144, 4096, 12800, True, 49155),
    "Llama 2 7B": Model(4096, 12288, 4096, 11008, True, 32000),
    "Llama 2 13B": Model(5120, 15360, 5120, 13824, True, 32000),
    "Llama 3 70B": Model(8192, 10240, 8192, 28672, True, 128256),
    "Llama 3.2 1B": Model(2048, 3072, 2048, 8192, True, 128256),
    "Phi-3 mini": Model(3072, 9216, 3072, 8192, True, 32064),
    "Qwen2.5 0.5B": Model(896, 1152, 896, 4864, True, 151936),
    "Qwen2.5 1.5B": Model(1536, 2048, 1536, 8960, True, 151936),
    "Qwen2.5 7B": Model(3584, 4608, 3584, 18944, True, 152064),
    "Qwen2.5 32B": Model(5120, 7168, 5120, 27648, True, 152064),
    "Qwen2.5-VL's vision tower": Model(1280, 3840, 1280, 3420, True),
    "SigLIP so400m": Model(1152, 3456, 1152, 4304, False),
    "Whisper large-v3": Model(1280, 3840, 1280, 5120, False, 51866),
}
LAYERS = sorted({layer for model in MODELS.values() for layer in model.layers()})


def draw_shapes(seed: int, count: int) -> list[Shape]:
    """Every layer is equally likely, and m is spread evenly in its logarithm."""
    generator = random.Random(seed)
    return [
        Shape(round(math.exp(generator.uniform(0, math.log(MOST_TOKENS)))), *layer)
        for layer in generator.choices(LAYERS, k=count)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("seed", type=int, help="which shapes to draw")
    parser.add_argument("count", type=int, help="how many, before the slow ones are left out")
    args = parser.parse_args()
    shapes = [shape for shape in draw_shapes(args.seed, args.count) if shape.is_quick()]
    rows = ",\n".join(f"  {json.dumps({'op': 'gemm', 'params': s._asdict()})}" for s in shapes)
    summary = f"Products to fit the models to, from gemm_shapes.py {args.seed} {args.count}."
    print(f'{{"format": 1, "summary": "{summary}", "rows": [\n{rows}\n]}}')


if __name__ == "__main__":
    main()
