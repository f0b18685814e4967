#!/usr/bin/env python3
"""Times paged_attention beside its peers, in turns on one GPU: decoding, then a ragged prefill.

All sides get the same cache, with its pages shuffled, and must agree. Each row names the fastest of
the peers in paged_peers.py that are installed.

Usage: PYTHONPATH=build/share/kwb/python benchmarks/paged_attention.py
"""

import statistics
from collections.abc import Sequence
from functools import partial
from itertools import accumulate

import torch
from paged_peers import Requests, installed_peers
from turns import normal, race, require_gpu

import kwb

Q_HEADS, KV_HEADS, HEAD_DIM, PAGE_SIZE = 32, 8, 128, 16
DECODES = [(1, 4096), (1, 65536), (16, 1024), (64, 4096), (256, 1024)]
PROMPTS = [64, 3000, 700, 1500, 4096, 33, 2048, 900] * 2


def integers(values: Sequence[int]) -> torch.Tensor:
    return torch.tensor(values, dtype=torch.int32, device="cuda")


def measure(label: str, queries: Sequence[int], lengths: Sequence[int]) -> float:
    """Prints the row of requests with these numbers of queries and of cached tokens."""
    counts = [-(-length // PAGE_SIZE) for length in lengths]
    pages = torch.randperm(sum(counts), dtype=torch.int32, device="cuda")
    q = normal(sum(queries), Q_HEADS, HEAD_DIM)
    cache = [normal(len(pages), PAGE_SIZE, KV_HEADS, HEAD_DIM) for _ in range(2)]
    table = torch.nn.utils.rnn.pad_sequence(list(pages.split(counts)), batch_first=True)
    requests = Requests(table, integers(lengths), integers([0, *accumulate(queries)]))
    attend = kwb.load("paged_attention")
    races = {
        name: race(
            lambda: attend(q, *cache, *requests)[0],
            partial(peer, q, cache),
            {"row": label, "peer": name},
        )
        for name, peer in installed_peers(requests, Q_HEADS, cache[0]).items()
    }
    if not races:
        raise SystemExit("no peer is installed: `pip install flashinfer-python`")
    name, (time_us, peer_us) = min(races.items(), key=lambda item: item[1][1])
    print(f"| {label} | {time_us:.1f} | {peer_us:.1f} | {name} | {peer_us / time_us:.3f} |")
    return peer_us / time_us


def main() -> None:
    require_gpu()
    print(f"{torch.cuda.get_device_name()}\n")
    print("| Requests x tokens | kwb, us | Peer, us | Peer | Speedup |\n|---|--:|--:|---|--:|")
    speedups = [measure(f"{count} x {t}", [1] * count, [t] * count) for count, t in DECODES]
    print(f"| Geometric mean of decoding | | | | {statistics.geometric_mean(speedups):.3f} |")
    measure(f"Prefill of {len(PROMPTS)} prompts", PROMPTS, PROMPTS)


if __name__ == "__main__":
    main()
