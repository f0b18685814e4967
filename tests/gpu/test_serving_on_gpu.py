"""The ops of a decode step mean what PyTorch means, on tensors laid out as a server has them.

A loaded kernel has passed its op's reference, so its agreeing with PyTorch vouches for that too.
"""

import sys

import pytest

from exporting import PYTHON_PATH
from harness import HAS_GPU
from inference_table import EVERY_FEATURE, SERVING, assert_passes

if not HAS_GPU:
    pytest.skip("needs a GPU: run `make test-gpu` on one", allow_module_level=True)
torch = pytest.importorskip("torch")
if torch.cuda.get_device_capability() != (9, 0):
    pytest.skip("needs a Hopper GPU", allow_module_level=True)
sys.path.insert(0, str(PYTHON_PATH))
import kwb as package  # noqa: E402

Q_HEADS, KV_HEADS, DEPTH, PAGE, WIDTH, POOL = 12, 2, 128, 16, 64, 401


BATCHES = [
    "batch=300 tokens=700 table_width=40 lengths=mixed",
    "batch=33 table_width=70 lengths=ragged chained=true",
    f"batch=9 tokens=1000 q_heads=28 kv_heads=4 page_size=1 table_width=900 {EVERY_FEATURE}",
    "batch=9 tokens=36 q_heads=8 kv_heads=4 head_dim=256 page_size=256 table_width=9 window=700"
    " lengths=ragged dtype=f16",
    "batch=9 tokens=400 q_heads=71 kv_heads=1 head_dim=64 page_size=24 lengths=mixed window=200",
    "batch=2 q_heads=8 kv_heads=1 head_dim=256 table_width=2000 cache_dtype=e5m2 dtype=f16",
]
LARGE = [
    *(f"paged_attention_{plan} {batch}" for plan in ("decode", "prefill") for batch in BATCHES),
    "sample_radix rows=3 vocabulary=262144 filters=mixed",
    "sample_radix rows=40 vocabulary=50257 filters=mixed dtype=f16",
]


@pytest.mark.parametrize("line", SERVING + LARGE)
def test_variant_passes(kwb, line):
    assert_passes(kwb.result("check", *line.split()))


def integers(values):
    return torch.tensor(values, dtype=torch.int32, device="cuda")


def rotated(x, angles):
    """As complex numbers, whose real parts are the first half of a head."""
    turned = torch.complex(*x.double().chunk(2, -1)) * torch.exp(1j * angles[:, None])
    return torch.cat([turned.real, turned.imag], -1)


def attention(q, k, v, window, soft_cap):
    """For one request's tensors of shape [tokens, heads, depth]."""
    k, v = (x.repeat_interleave(Q_HEADS // KV_HEADS, 1) for x in (k, v))
    scores = torch.einsum("shd,thd->hst", q.double(), k) * DEPTH**-0.5
    if soft_cap:
        scores = soft_cap * (scores / soft_cap).tanh()
    places = torch.arange(len(k), device="cuda")
    age = places[len(k) - len(q) :, None] - places
    scores.masked_fill_((age < 0) | (age >= (window or len(k))), -torch.inf)
    return torch.einsum("hst,thd->shd", scores.softmax(-1), v), scores.logsumexp(-1).T


@pytest.mark.parametrize("plan", ["paged_attention_decode", "paged_attention_prefill"])
@pytest.mark.parametrize(
    ("layout", "cache_dtype", "window", "soft_cap"),
    [("nhd", torch.bfloat16, 0, 0), ("hnd", torch.float8_e4m3fn, 100, 2)],
    ids=["plain", "with_every_feature"],
)
def test_appended_tokens_are_attended_to(kwb, plan, layout, cache_dtype, window, soft_cap):
    lengths, queries = [1, 700, 33, 1024, 300], [1, 1, 33, 4, 170]
    table = torch.randperm(POOL, device="cuda")[: len(lengths) * WIDTH].view(-1, WIDTH).int()
    positions = torch.cat([torch.arange(length, device="cuda") for length in lengths])
    requests = torch.repeat_interleave(integers(lengths))
    slots = table[requests, positions // PAGE] * PAGE + positions % PAGE
    frequencies = 1e4 ** -torch.linspace(0, 1, DEPTH // 2, dtype=torch.float64, device="cuda")
    angles = torch.arange(max(lengths), device="cuda")[:, None] * frequencies
    qkv = torch.randn(sum(lengths), Q_HEADS + 2 * KV_HEADS, DEPTH, device="cuda").bfloat16()
    q, k, v = qkv.split([Q_HEADS, KV_HEADS, KV_HEADS], 1)
    page = (PAGE, KV_HEADS) if layout == "nhd" else (KV_HEADS, PAGE)
    pool = torch.full((POOL, 2, *page, DEPTH), torch.nan, device="cuda").to(cache_dtype)
    shared = {"workspace": kwb.workspace, "cache_layout": layout, "k_scale": 0.5, "v_scale": 0.25}

    def as_cached(x, scale):
        return (x / scale).to(cache_dtype).double() * scale

    expected_q = rotated(q, angles[positions])
    keys, values = as_cached(rotated(k, angles[positions]), 0.5), as_cached(v, 0.25)
    cos_sin = torch.cat([angles.cos(), angles.sin()], -1).float()
    package.load("paged_append", **shared)(q, k, v, positions, cos_sin, slots, *pool.unbind(1))
    torch.testing.assert_close(q.double(), expected_q, rtol=2**-8, atol=1e-5)

    newest = positions >= (integers(lengths) - integers(queries))[requests]
    new_q = qkv[newest][:, :Q_HEADS]
    attend = package.load(plan, window=window, soft_cap=soft_cap, **shared)
    q_starts = integers([0, *queries]).cumsum(0).int()
    o, lse = attend(new_q, *pool.unbind(1), table, integers(lengths), q_starts)
    by_request = [x.split(queries) for x in (o, lse, new_q)]
    by_request += [x.split(lengths) for x in (keys, values)]
    for own_o, own_lse, *inputs in zip(*by_request, strict=True):
        expected_o, expected_lse = attention(*inputs, window, soft_cap)
        assert (own_o - expected_o).norm() <= 0.006 * expected_o.norm()
        torch.testing.assert_close(own_lse.double(), expected_lse, rtol=0, atol=5e-3)


def sample_by_sorting(logits, temperature, top_k, top_p, uniform):
    if temperature == 0:
        return logits.argmax().item()
    scaled = logits.double() / temperature
    if top_k > 0:
        scaled[scaled < scaled.topk(top_k).values[-1]] = -torch.inf
    ordered = scaled.sort(descending=True).values
    larger = ordered.softmax(0).cumsum(0) - ordered.softmax(0)
    scaled[scaled < ordered[larger < top_p][-1]] = -torch.inf
    return torch.searchsorted(scaled.softmax(0).cumsum(0), uniform, right=True).item()


@pytest.mark.parametrize(("dtype", "repeats"), [(torch.float32, 1), (torch.bfloat16, 20)])
def test_sample_agrees_with_a_sort(kwb, dtype, repeats):
    """The logits are as peaked as a model's, and the seed leaves no draw within the op's slack."""
    torch.manual_seed(0)
    settings = [(0, 0, 1), (1, 0, 1), (0.7, 50, 1), (1, 0, 0.9), (2, 20, 0.5)] * repeats
    logits = (5 * torch.randn(len(settings), 128256, device="cuda")).to(dtype)
    temperature, top_k, top_p = torch.tensor(settings, device="cuda").T.contiguous()
    uniform = torch.rand(len(settings), device="cuda")
    tensors = logits, temperature.clone(), top_k.int(), top_p.clone(), uniform
    tokens = package.load("sample", workspace=kwb.workspace)(*tensors)
    rows = zip(logits, settings, uniform.tolist(), strict=True)
    assert tokens.tolist() == [sample_by_sorting(row, *own, draw) for row, own, draw in rows]


@pytest.mark.parametrize("tokens", [3, 300])
def test_linear_is_norm_product_gate_residual_and_quantisation(kwb, tokens):
    functional = torch.nn.functional
    a, b = torch.randn(tokens, 512, device="cuda"), torch.randn(768, 512, device="cuda") / 20
    parts = {"norm_weight": [512], "bias": [768], "residual": [tokens, 384]}
    parts = {name: torch.randn(shape, device="cuda").bfloat16() for name, shape in parts.items()}
    a, b = a.bfloat16(), b.bfloat16()
    normed = functional.rms_norm(a.float(), [512], parts["norm_weight"].float(), eps=0.5)
    gate, up = (normed @ b.float().T + parts["bias"]).chunk(2, dim=1)
    expected = functional.silu(gate) * up + parts["residual"]

    linear = package.load("linear", eps=0.5, gated=True, workspace=kwb.workspace)
    assert (linear(a, b, **parts) - expected).norm() < 0.01 * expected.norm()
    codes, scales = linear(a, b, **parts, quantized=True)
    decoded = codes.float() * scales.repeat_interleave(128, dim=1)
    assert (decoded - expected).norm() < 0.04 * expected.norm()
