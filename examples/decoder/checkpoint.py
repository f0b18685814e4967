"""Reading a Llama, Qwen2 or Qwen3 checkpoint, as the transformers package saves it."""

import json
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor

MODEL_TYPES = ("llama", "qwen2", "qwen3")


@dataclass
class Layer:
    """The projections that read the same input are stacked, so that each group is one product."""

    attention_norm: Tensor
    qkv: Tensor
    out: Tensor
    mlp_norm: Tensor
    gate_up: Tensor
    down: Tensor
    qkv_bias: Tensor | None = None
    out_bias: Tensor | None = None
    gate_up_bias: Tensor | None = None
    down_bias: Tensor | None = None
    q_norm: Tensor | None = None
    k_norm: Tensor | None = None


@dataclass
class Model:
    q_heads: int
    kv_heads: int
    head_dim: int
    eps: float
    frequencies: Tensor  # of the rotary embedding
    embedding: Tensor
    layers: list[Layer]
    norm: Tensor
    head: Tensor  # may have more rows than there are tokens


def rotary_frequencies(config: dict[str, Any], head_dim: int) -> Tensor:
    rope = config.get("rope_parameters") or config.get("rope_scaling") or {}
    theta = rope.get("rope_theta", config.get("rope_theta", 10000.0))
    frequencies = theta ** -(torch.arange(0, head_dim, 2, dtype=torch.float64) / head_dim)
    kind = rope.get("rope_type", rope.get("type", "default"))
    if kind == "default":
        return frequencies
    if kind != "llama3":
        raise ValueError(f"rotary scaling `{kind}` is not implemented; only `llama3` is")
    # Pairs that turn only a few times within the trained length are slowed down.
    turns = frequencies * rope["original_max_position_embeddings"] / (2 * math.pi)
    low, high = rope["low_freq_factor"], rope["high_freq_factor"]
    kept = ((turns - low) / (high - low)).clamp(0, 1)
    return frequencies * (kept + (1 - kept) / rope["factor"])


def read_config(folder: Path) -> dict[str, Any]:
    config: dict[str, Any] = json.loads((folder / "config.json").read_bytes())
    if config.get("model_type") not in MODEL_TYPES:
        raise ValueError(f"{folder} holds a `{config.get('model_type')}`, not one of {MODEL_TYPES}")
    if config.get("use_sliding_window") or config.get("hidden_act", "silu") != "silu":
        raise ValueError("sliding windows, and activations other than silu, are not implemented")
    if "quantization_config" in config:
        raise ValueError(f"{folder} is quantised; use the checkpoint with 16-bit weights")
    return config


def take_layer(tensors: dict[str, Tensor], index: int) -> Layer:
    """Removes the layer's tensors, so that the model is never held twice."""

    def take(kind: str, *modules: str) -> Tensor:
        return torch.cat([tensors.pop(f"model.layers.{index}.{name}.{kind}") for name in modules])

    def take_if_any(kind: str, *modules: str) -> Tensor | None:
        is_there = f"model.layers.{index}.{modules[0]}.{kind}" in tensors
        return take(kind, *modules) if is_there else None

    qkv = [f"self_attn.{name}_proj" for name in "qkv"]
    gate_up = ["mlp.gate_proj", "mlp.up_proj"]
    return Layer(
        attention_norm=take("weight", "input_layernorm"),
        qkv=take("weight", *qkv),
        out=take("weight", "self_attn.o_proj"),
        mlp_norm=take("weight", "post_attention_layernorm"),
        gate_up=take("weight", *gate_up),
        down=take("weight", "mlp.down_proj"),
        qkv_bias=take_if_any("bias", *qkv),
        out_bias=take_if_any("bias", "self_attn.o_proj"),
        gate_up_bias=take_if_any("bias", *gate_up),
        down_bias=take_if_any("bias", "mlp.down_proj"),
        q_norm=take_if_any("weight", "self_attn.q_norm"),
        k_norm=take_if_any("weight", "self_attn.k_norm"),
    )


def pad_rows(weight: Tensor) -> Tensor:
    """`linear` takes multiples of 8 rows, and fine-tuning often adds a token or two."""
    missing = -len(weight) % 8
    return torch.nn.functional.pad(weight, (0, 0, 0, missing)) if missing else weight


def load_model(folder: Path, device: str = "cuda") -> Model:
    config = read_config(folder)
    tensors: dict[str, Tensor] = {}
    for file in sorted(folder.glob("*.safetensors")):
        tensors |= {name: tensor.bfloat16() for name, tensor in load_file(file, device).items()}
    if not tensors:
        raise ValueError(f"{folder} has no .safetensors file")
    q_heads = config["num_attention_heads"]
    head_dim = config.get("head_dim") or config["hidden_size"] // q_heads
    embedding = tensors["model.embed_tokens.weight"]
    head = embedding if config.get("tie_word_embeddings") else tensors["lm_head.weight"]
    return Model(
        q_heads=q_heads,
        kv_heads=config.get("num_key_value_heads") or q_heads,
        head_dim=head_dim,
        eps=config["rms_norm_eps"],
        frequencies=rotary_frequencies(config, head_dim),
        embedding=embedding,
        layers=[take_layer(tensors, index) for index in range(config["num_hidden_layers"])],
        norm=tensors["model.norm.weight"],
        head=pad_rows(head),
    )
