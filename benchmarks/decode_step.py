#!/usr/bin/env python3
"""Times a decode step of Llama 3 8B: the example's decoder beside cuBLAS and torch.compile.

The weights are random, and each request has 1,024 tokens in the cache. All sides share both, are
CUDA graphs, take turns, and must agree on the logits. The peer is timed with each attention at
hand: PyTorch's two, those of paged_peers.py that are installed, and kwb's own.

Usage: PYTHONPATH=build/share/kwb/python:examples/decoder benchmarks/decode_step.py [BATCH ...]
"""

import argparse
import statistics
from collections.abc import Callable, Sequence
from functools import partial

import torch
import torch.nn.functional as F
from checkpoint import Layer, Model, rotary_frequencies
from decoder import Batch, Decoder
from paged_peers import Attention, Requests, installed_peers
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel
from turns import normal, require_gpu

import kwb

HIDDEN, INNER, VOCABULARY, LAYERS = 4096, 14336, 128256, 32
Q_HEADS, KV_HEADS, HEAD_DIM, EPS = 32, 8, 128, 1e-5
CACHED = 1024


def random_model(layers: int = LAYERS) -> Model:
    def matrix(rows: int, columns: int) -> Tensor:
        return normal(rows, columns).mul_(columns**-0.5)

    def norm() -> Tensor:
        return 1 + normal(HIDDEN) / 10

    def layer() -> Layer:
        return Layer(
            attention_norm=norm(),
            qkv=matrix((Q_HEADS + 2 * KV_HEADS) * HEAD_DIM, HIDDEN),
            out=matrix(HIDDEN, HIDDEN),
            mlp_norm=norm(),
            gate_up=matrix(2 * INNER, HIDDEN),
            down=matrix(HIDDEN, INNER),
        )

    return Model(
        q_heads=Q_HEADS,
        kv_heads=KV_HEADS,
        head_dim=HEAD_DIM,
        eps=EPS,
        frequencies=rotary_frequencies({"rope_theta": 500000.0}, HEAD_DIM),
        embedding=normal(VOCABULARY, HIDDEN),
        layers=[layer() for _ in range(layers)],
        norm=norm(),
        head=matrix(VOCABULARY, HIDDEN),
    )


def start_step(model: Model, requests: int) -> tuple[Decoder, Batch]:
    decoder = Decoder(model, requests, CACHED + 1)
    for cache in decoder.caches:
        for pool in cache:
            pool.normal_()
    ids = torch.randint(VOCABULARY, (requests, 1)).tolist()
    return decoder, decoder.batch(ids, [CACHED] * requests)


def add_and_norm(x: Tensor, more: Tensor, weight: Tensor) -> tuple[Tensor, Tensor]:
    x = x + more
    return x, F.rms_norm(x, weight.shape, weight, EPS)


def rotate_and_append(
    qkv: Tensor, cos_sin: Tensor, positions: Tensor, slots: Tensor, keys: Tensor, values: Tensor
) -> Tensor:
    q, k, v = qkv.view(len(qkv), -1, HEAD_DIM).split([Q_HEADS, KV_HEADS, KV_HEADS], dim=1)
    cos, sin = cos_sin[positions, None].chunk(2, dim=2)

    def rotate(heads: Tensor) -> Tensor:
        low, high = heads.chunk(2, dim=2)
        return torch.cat([low * cos - high * sin, high * cos + low * sin], dim=2).to(qkv.dtype)

    keys[slots] = rotate(k)
    values[slots] = v
    return rotate(q)


def swiglu(x: Tensor) -> Tensor:
    gate, up = x.chunk(2, dim=1)
    return F.silu(gate) * up


class Peer:
    """cuBLAS for the products, and one compiled function for all that lies between two of them."""

    def __init__(self, decoder: Decoder, batch: Batch) -> None:
        self.decoder, self.batch = decoder, batch
        self.add_and_norm = torch.compile(add_and_norm, dynamic=False)
        self.rotate_and_append = torch.compile(rotate_and_append, dynamic=False)
        self.swiglu = torch.compile(swiglu, dynamic=False)
        # Tensors of their own, since torch.compile writes in place only to what is not a view.
        self.pools = [[pool.flatten(0, 1).detach() for pool in cache] for cache in decoder.caches]

    def logits(self, attention: Attention) -> Tensor:
        model, batch = self.decoder.model, self.batch
        x = F.embedding(batch.ids, model.embedding)
        more = torch.zeros_like(x)
        for layer, cache, pools in zip(model.layers, self.decoder.caches, self.pools, strict=True):
            x, normed = self.add_and_norm(x, more, layer.attention_norm)
            qkv = F.linear(normed, layer.qkv)
            places = (self.decoder.cos_sin, batch.positions, batch.slots)
            o = attention(self.rotate_and_append(qkv, *places, *pools), cache)
            x, normed = self.add_and_norm(x, F.linear(o.flatten(1), layer.out), layer.mlp_norm)
            more = F.linear(self.swiglu(F.linear(normed, layer.gate_up)), layer.down)
        return F.linear(self.add_and_norm(x, more, model.norm)[1], model.head)

    def attentions(self) -> dict[str, Attention]:
        requests = Requests(self.batch.page_table, self.batch.kv_lengths, self.batch.q_starts)
        attend = kwb.load("paged_attention")
        return {
            "cuDNN": dense_attention(SDPBackend.CUDNN_ATTENTION),
            "FlashAttention-2": dense_attention(SDPBackend.FLASH_ATTENTION),
            **installed_peers(requests, Q_HEADS, self.decoder.caches[0][0]),
            "kwb's attention": lambda q, cache: attend(q, *cache, *requests)[0],
        }


def dense_attention(backend: SDPBackend) -> Attention:
    """A request's pages follow one another, so they can be seen as one dense cache."""

    def attend(q: Tensor, cache: Sequence[Tensor]) -> Tensor:
        rows = [pool.view(len(q), -1, KV_HEADS, HEAD_DIM)[:, : CACHED + 1] for pool in cache]
        k, v = (tensor.transpose(1, 2) for tensor in rows)
        with sdpa_kernel(backend):
            return F.scaled_dot_product_attention(q[:, :, None], k, v, enable_gqa=True)

    return attend


def capture(step: Callable[[], Tensor]) -> tuple[torch.cuda.CUDAGraph, Tensor]:
    step()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        logits = step()
    return graph, logits


def replay_us(graphs: Sequence[torch.cuda.CUDAGraph], rounds: int = 20) -> list[float]:
    """Each graph's median. A step reads far more than L2 holds, so nothing is flushed."""
    marks = [torch.cuda.Event(enable_timing=True) for _ in range(rounds * len(graphs) + 1)]
    for graph in graphs:
        graph.replay()
    marks[0].record()
    for mark, graph in zip(marks[1:], list(graphs) * rounds, strict=True):
        graph.replay()
        mark.record()
    torch.cuda.synchronize()
    times = [1e3 * start.elapsed_time(end) for start, end in zip(marks, marks[1:], strict=False)]
    return [statistics.median(times[side :: len(graphs)]) for side in range(len(graphs))]


def measure(model: Model, requests: int) -> None:
    decoder, batch = start_step(model, requests)
    peer = Peer(decoder, batch)
    sides = {"kwb": capture(lambda: decoder.logits(batch))}
    for name, attention in peer.attentions().items():
        sides[f"PyTorch with {name}"] = capture(partial(peer.logits, attention))
    times = replay_us([graph for graph, _ in sides.values()])
    ours = sides["kwb"][1].float()
    for (name, (_, logits)), time_us in zip(sides.items(), times, strict=True):
        difference = float((logits - ours).norm() / ours.norm())
        if not difference < 0.05:
            raise SystemExit(f"the logits of kwb and {name} differ by {difference:.1%}")
        print(f"| {requests} | {name} | {time_us:.0f} | {time_us / times[0]:.3f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("batches", nargs="*", type=int, default=[1, 32])
    options = parser.parse_args()
    require_gpu()
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}\n")
    print("| Batch | Side | us | Over kwb's time |\n|--:|---|--:|--:|")
    model = random_model()
    for requests in options.batches:
        measure(model, requests)


if __name__ == "__main__":
    main()
