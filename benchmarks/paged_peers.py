"""Other libraries' attention over a paged cache: FlashInfer's and FlashAttention-3's.

Each plans its work beforehand, as a server does once for all layers, and that is not timed.
"""

import importlib.util
from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

Attention = Callable[[Tensor, Sequence[Tensor]], Tensor]  # of q, and the keys' and values' pools
WORKSPACE_BYTES = 256 << 20


class Requests(NamedTuple):
    page_table: Tensor
    kv_lengths: Tensor
    q_starts: Tensor

    def most_queries(self) -> int:
        return int(self.q_starts.diff().max())


def flashinfer_kernels(requests: Requests, q_heads: int, pool: Tensor) -> dict[str, Attention]:
    import flashinfer

    _, page_size, kv_heads, head_dim = pool.shape
    counts = (requests.kv_lengths + page_size - 1) // page_size
    used = torch.arange(requests.page_table.shape[1], device="cuda") < counts[:, None]
    in_last_page = (requests.kv_lengths - 1) % page_size + 1
    pages = (F.pad(counts.cumsum(0), (1, 0)).int(), requests.page_table[used], in_last_page)
    shape = (q_heads, kv_heads, head_dim, page_size)

    def workspace() -> Tensor:
        return torch.zeros(WORKSPACE_BYTES, dtype=torch.uint8, device="cuda")

    def decode(tensor_cores: bool) -> Attention:
        peer = flashinfer.BatchDecodeWithPagedKVCacheWrapper(
            workspace(), use_tensor_cores=tensor_cores
        )
        peer.plan(*pages, *shape, q_data_type=pool.dtype)
        return lambda q, cache: peer.run(q, tuple(cache))

    if requests.most_queries() == 1:
        return {"FlashInfer": decode(True), "FlashInfer without tensor cores": decode(False)}
    prefill = flashinfer.BatchPrefillWithPagedKVCacheWrapper(workspace(), backend="fa3")
    prefill.plan(requests.q_starts, *pages, *shape, causal=True, q_data_type=pool.dtype)
    return {"FlashInfer": lambda q, cache: prefill.run(q, tuple(cache))}


def flash_attention_3(requests: Requests, q_heads: int, pool: Tensor) -> Attention:
    from flash_attn_interface import flash_attn_with_kvcache, get_scheduler_metadata

    _, page_size, kv_heads, head_dim = pool.shape
    count, width = requests.page_table.shape
    shared = {
        "cache_seqlens": requests.kv_lengths,
        "cu_seqlens_q": requests.q_starts,
        "max_seqlen_q": requests.most_queries(),
        "causal": True,
    }
    schedule = get_scheduler_metadata(
        batch_size=count,
        max_seqlen_k=width * page_size,
        num_heads_q=q_heads,
        num_heads_kv=kv_heads,
        headdim=head_dim,
        page_size=page_size,
        **shared,
    )
    return lambda q, cache: flash_attn_with_kvcache(
        q, *cache, page_table=requests.page_table, scheduler_metadata=schedule, **shared
    )


def installed_peers(requests: Requests, q_heads: int, pool: Tensor) -> dict[str, Attention]:
    peers: dict[str, Attention] = {}
    if importlib.util.find_spec("flashinfer"):
        peers |= flashinfer_kernels(requests, q_heads, pool)
    if importlib.util.find_spec("flash_attn_interface"):
        peers["FlashAttention-3"] = flash_attention_3(requests, q_heads, pool)
    return peers
