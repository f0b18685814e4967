"""The attention ops mean what PyTorch means.

A loaded kernel has passed its op's reference, so its agreeing with PyTorch vouches for that too.
"""

import sys

import pytest

from exporting import PYTHON_PATH
from harness import HAS_GPU

if not HAS_GPU:
    pytest.skip("needs a GPU: run `make test-gpu` on one", allow_module_level=True)
torch = pytest.importorskip("torch")
if torch.cuda.get_device_capability() != (9, 0):
    pytest.skip("needs a Hopper GPU", allow_module_level=True)
sys.path.insert(0, str(PYTHON_PATH))
import kwb as package  # noqa: E402


def normal(*shape, dtype=torch.bfloat16):
    return torch.randn(*shape, device="cuda").to(dtype)


def assert_attends(o, lse, q, k, v, scale, causal):
    """For q, k and v of shape [heads, tokens, depth]."""
    s, t = q.shape[1], k.shape[1]
    scores = q.double() @ k.double().mT * scale
    if causal:
        scores.masked_fill_(torch.ones(s, t, device="cuda").triu(t - s + 1).bool(), -torch.inf)
    expected = scores.softmax(-1).nan_to_num() @ v.double()
    torch.testing.assert_close(lse.double(), scores.logsumexp(-1), rtol=1e-5, atol=1e-3)
    assert (o - expected).norm() <= 0.006 * expected.norm()


@pytest.mark.parametrize(
    ("s", "t", "head_dim", "causal", "dtype", "size"),
    [
        (333, 1000, 128, False, torch.bfloat16, 1),
        (700, 450, 64, True, torch.float16, 1),
        (333, 1000, 128, True, torch.bfloat16, 1000),
        (3000, 3000, 128, True, torch.bfloat16, 1),  # blocks take several tiles
    ],
)
def test_attention_agrees_with_pytorch(kwb, s, t, head_dim, causal, dtype, size):
    q = normal(1, 6, s, head_dim, dtype=dtype) * size
    k, v = (normal(1, 2, t, head_dim, dtype=dtype) for _ in range(2))
    attention = package.load("attention", workspace=kwb.workspace, group=3, t=t, causal=causal)
    o, lse = attention(q, k, v)
    k, v = (tensor[0].repeat_interleave(3, 0) for tensor in (k, v))
    assert_attends(o[0], lse[0], q[0], k, v, head_dim**-0.5, causal)


MIXED_LENGTHS = [0, 1, 2, 64, 65, 4001, 130]


@pytest.mark.parametrize(
    ("plan", "lengths", "dtype", "q_size", "cache_size"),
    [
        ("mla_paged_v4", MIXED_LENGTHS, torch.bfloat16, 1, 1),
        ("mla_paged_v4", MIXED_LENGTHS, torch.bfloat16, 1000, 1),
        ("mla_paged_v5", MIXED_LENGTHS, torch.bfloat16, 1000, 1),
        ("mla_paged_v5", MIXED_LENGTHS, torch.float16, 1, 1),
        # Partial sums that f16 could not hold without their scales.
        ("mla_paged_v5", MIXED_LENGTHS, torch.bfloat16, 2**-40, 2**40),
        ("mla_paged_v5", MIXED_LENGTHS, torch.bfloat16, 2**40, 2**-40),
        # Each lane of the planner adds up more than 32 requests.
        ("mla_paged_v5", [i * 37 % 190 for i in range(1300)], torch.bfloat16, 1, 1),
    ],
    ids=["v4", "v4_sharp", "sharp", "f16", "huge_cache", "tiny_cache", "many_requests"],
)
def test_mla_decode_agrees_with_pytorch(kwb, plan, lengths, dtype, q_size, cache_size):
    s, heads, width = 2, 64, -(-max(lengths) // 64)
    q = normal(len(lengths), s, heads, 576, dtype=dtype) * q_size
    tokens = normal(len(lengths), width * 64, 576, dtype=dtype) * cache_size
    for request, length in enumerate(lengths):
        tokens[request, length:] = torch.nan
    table = torch.randperm(len(lengths) * width, device="cuda")
    cache = tokens.view(-1, 64, 576)[table.argsort()]
    decode = package.load(plan, workspace=kwb.workspace, t=width * 64, scale=0.05)
    o, lse = decode(q, cache, table.int().view(-1, width), torch.tensor(lengths).int().cuda())
    for i, length in enumerate(lengths):
        keys = tokens[None, i, :length]
        by_head = (tensor[i].transpose(0, 1) for tensor in (o, lse, q))
        assert_attends(*by_head, keys, keys[..., :512], 0.05, causal=True)
