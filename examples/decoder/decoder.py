"""A decoder's forward pass on kwb's kernels alone: six launches a layer, over a paged cache."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

import torch
from checkpoint import Layer, Model
from torch import Tensor

import kwb

PAGE_SIZE = 16


@dataclass
class Batch:
    """The new tokens of all requests, one request after another."""

    ids: Tensor
    positions: Tensor
    slots: Tensor  # in the cache
    page_table: Tensor
    kv_lengths: Tensor
    q_starts: Tensor

    def advance(self, ids: Tensor) -> None:
        """For a batch of one token a request. It works in place, so a CUDA graph may hold it."""
        self.ids.copy_(ids)
        self.positions += 1
        self.slots += 1
        self.kv_lengths += 1


class Decoder:
    """Serves `requests` requests of up to `length` tokens each.

    Each request owns a run of pages here. A server would hand them out as they are needed, which
    changes only `slots` and `page_table`.
    """

    def __init__(self, model: Model, requests: int, length: int) -> None:
        self.model = model
        self.device = model.embedding.device
        self.request_pages = -(-length // PAGE_SIZE)
        shape = (2, requests * self.request_pages, PAGE_SIZE, model.kv_heads, model.head_dim)
        self.caches = [model.embedding.new_zeros(shape).unbind() for _ in model.layers]
        angles = torch.outer(torch.arange(length, dtype=torch.float64), model.frequencies)
        self.cos_sin = torch.cat([angles.cos(), angles.sin()], dim=1).float().to(self.device)

        # Chained kernels read their weights early, so nothing may still be writing those.
        torch.cuda.synchronize()
        self.embed = kwb.load("embedding", chained=True)
        self.project = kwb.load("linear", eps=model.eps, chained=True)
        self.norm_heads = kwb.load("qk_norm", eps=model.eps, chained=True)
        self.append = kwb.load("paged_append", chained=True)
        self.attend = kwb.load("paged_attention", chained=True)
        self.expand = kwb.load("linear", eps=model.eps, gated=True, chained=True)
        self.add_projection = kwb.load("linear", chained=True)

    def batch(self, tokens: Sequence[Sequence[int]], cached: Sequence[int]) -> Batch:
        """For each request, its new tokens, and how many of its tokens the cache already holds."""
        spans = [range(start, start + len(new)) for start, new in zip(cached, tokens, strict=True)]
        if max(span.stop for span in spans) > len(self.cos_sin):
            raise ValueError(f"this decoder takes requests of up to {len(self.cos_sin)} tokens")

        def integers(values: Sequence[int]) -> Tensor:
            return torch.tensor(values, dtype=torch.int32, device=self.device)

        room = self.request_pages * PAGE_SIZE
        return Batch(
            ids=integers([token for new in tokens for token in new]),
            positions=integers([place for span in spans for place in span]),
            slots=integers([i * room + place for i, span in enumerate(spans) for place in span]),
            page_table=integers(range(len(spans) * self.request_pages)).view(len(spans), -1),
            kv_lengths=integers([span.stop for span in spans]),
            q_starts=integers([0, *accumulate(map(len, spans))]),
        )

    def run_layer(self, x: Tensor, layer: Layer, cache: Sequence[Tensor], batch: Batch) -> Tensor:
        model = self.model
        qkv = self.project(x, layer.qkv, norm_weight=layer.attention_norm, bias=layer.qkv_bias)
        heads = qkv.view(len(x), -1, model.head_dim)
        q, k, v = heads.split([model.q_heads, model.kv_heads, model.kv_heads], dim=1)
        if layer.q_norm is not None:
            self.norm_heads(q, k, layer.q_norm, layer.k_norm)
        self.append(q, k, v, batch.positions, self.cos_sin, batch.slots, *cache)
        o, _ = self.attend(q, *cache, batch.page_table, batch.kv_lengths, batch.q_starts)
        x = self.add_projection(o.flatten(1), layer.out, bias=layer.out_bias, residual=x)
        inner = self.expand(x, layer.gate_up, norm_weight=layer.mlp_norm, bias=layer.gate_up_bias)
        return self.add_projection(inner, layer.down, bias=layer.down_bias, residual=x)

    def logits(self, batch: Batch) -> Tensor:
        """Adds the batch to the cache, and gives the logits after each request's last token."""
        x = self.embed(batch.ids, self.model.embedding)
        for layer, cache in zip(self.model.layers, self.caches, strict=True):
            x = self.run_layer(x, layer, cache, batch)
        if len(x) > len(batch.kv_lengths):
            x = x[batch.q_starts[1:] - 1]
        logits = self.project(x, self.model.head, norm_weight=self.model.norm)
        return logits[:, : len(self.model.embedding)]
