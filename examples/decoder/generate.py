"""Continues prompts with a Llama or Qwen checkpoint, on kwb's kernels.

python examples/decoder/generate.py FOLDER "The capital of France is" "def fibonacci(n):"

FOLDER holds config.json, tokenizer.json and the .safetensors files. It needs the packages
safetensors and tokenizers.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

import torch
from checkpoint import Model, load_model
from decoder import Decoder
from tokenizers import Tokenizer
from torch import Tensor

import kwb


def generate(
    model: Model, prompts: Sequence[Sequence[int]], count: int, temperature: float, top_p: float
) -> list[list[int]]:
    """`count` more tokens for each prompt."""
    requests = len(prompts)
    decoder = Decoder(model, requests, max(map(len, prompts)) + count)
    sample = kwb.load("sample")
    settings = [
        torch.full((requests,), value, dtype=dtype, device="cuda")
        for value, dtype in ((temperature, torch.float32), (0, torch.int32), (top_p, torch.float32))
    ]

    def draw(logits: Tensor) -> Tensor:
        return sample(logits, *settings, torch.rand(requests, device="cuda"))

    drawn = [draw(decoder.logits(decoder.batch(prompts, [0] * requests)))]
    batch = decoder.batch(drawn[0][:, None].tolist(), [len(prompt) for prompt in prompts])
    step = torch.cuda.CUDAGraph()
    with torch.cuda.graph(step):
        batch.advance(draw(decoder.logits(batch)))
    for _ in range(count - 1):
        step.replay()
        drawn.append(batch.ids.clone())
    tokens: list[list[int]] = torch.stack(drawn, dim=1).tolist()
    return tokens


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("prompts", nargs="+")
    parser.add_argument("--tokens", type=int, default=32, help="how many to add to each prompt")
    parser.add_argument("--temperature", type=float, default=0, help="0 takes the likeliest token")
    parser.add_argument("--top-p", type=float, default=1)
    options = parser.parse_args()
    if not torch.cuda.is_available():
        raise SystemExit("error: this needs a Hopper GPU, and a PyTorch that was built for CUDA")
    try:
        model = load_model(options.folder)
        tokenizer = Tokenizer.from_str((options.folder / "tokenizer.json").read_text("utf-8"))
        prompts = [tokenizer.encode(prompt).ids for prompt in options.prompts]
        if not all(prompts) or options.tokens < 1:
            raise ValueError("each prompt, and --tokens, must have at least one token")
        answers = generate(model, prompts, options.tokens, options.temperature, options.top_p)
    except (OSError, ValueError, kwb.Error) as error:
        raise SystemExit(f"error: {error}") from error
    for prompt, answer in zip(prompts, answers, strict=True):
        print(tokenizer.decode(prompt + answer), end="\n\n")


if __name__ == "__main__":
    main()
