"""kwb.load as a server uses it: views, many sizes, and a pool that fills the GPU."""

import sys

import pytest

from exporting import PYTHON_PATH
from harness import HAS_GPU
from inference_table import spoil

if not HAS_GPU:
    pytest.skip("needs a GPU: run `make test-gpu` on one", allow_module_level=True)
torch = pytest.importorskip("torch")
sys.path.insert(0, str(PYTHON_PATH))
import kwb as package  # noqa: E402


@pytest.fixture
def load(kwb):
    return lambda name, **params: package.load(name, workspace=kwb.workspace, **params)


@pytest.fixture
def most_memory():
    """80% of the GPU, as elements of bf16."""
    yield int(0.8 * torch.cuda.mem_get_info()[1]) // 2
    torch.cuda.empty_cache()


def normal(*shape):
    return torch.randn(*shape, device="cuda").bfloat16()


def integers(values):
    return torch.tensor(values, dtype=torch.int32, device="cuda")


def attend(q, k, v, scale):
    return ((q.double() @ k.double().mT) * scale).softmax(-1) @ v.double()


def assert_near(got, expected):
    assert (got - expected).norm() <= 0.006 * expected.norm()


def test_a_view_is_normed_at_every_size_after_one_warm_up(kwb, load):
    rmsnorm, w, x = load("rmsnorm"), normal(512), normal(600, 1536)[:, 1024:]
    checks = rmsnorm.warm_up(x, w, tokens=range(1, 601))["checks"]
    expected = torch.nn.functional.rms_norm(x.double(), w.shape, w.double(), 1e-6)
    for tokens in range(1, 601):
        assert_near(rmsnorm(x[:tokens], w), expected[:tokens])
    assert len(kwb.result("history", "rmsnorm")["runs"]) == checks


def test_latent_attention_in_a_pool_that_fills_the_gpu(load, most_memory):
    pages = most_memory // (64 * 576)
    cache = torch.empty(pages, 64, 576, dtype=torch.bfloat16, device="cuda")
    table = integers([[pages - 1, 0, pages // 2], [7, pages - 2, -1]])
    cache[table.flatten()] = normal(6, 64, 576)
    q, lengths = normal(2, 1, 16, 576), [150, 70]
    o, _ = load("mla_decode", scale=0.05)(q, cache, table, integers(lengths))
    for request, length in enumerate(lengths):
        keys = cache[table[request]].flatten(0, 1)[:length]
        assert_near(o[request], attend(q[request], keys, keys[:, :512], 0.05))


def test_a_step_in_a_pool_that_fills_the_gpu(load, most_memory):
    pages = most_memory // (2 * 16 * 8 * 128)
    pool = torch.empty(pages, 2, 16, 8, 128, dtype=torch.bfloat16, device="cuda")
    table = integers([[pages // 2, pages - 1]])
    pool[table[0]] = normal(2, 2, 16, 8, 128)
    qkv = normal(1, 48, 128)
    q, k, v = qkv[:, :32], qkv[:, 32:40], qkv[:, 40:]
    unturned = torch.cat([torch.ones(32, 64), torch.zeros(32, 64)], 1).cuda()
    slots = integers([(pages - 1) * 16 + 15])
    load("paged_append")(q, k, v, integers([31]), unturned, slots, pool[:, 0], pool[:, 1])
    assert torch.equal(pool[-1, :, 15], torch.cat([k, v]))

    o, _ = load("paged_attention")(
        q, pool[:, 0], pool[:, 1], table, integers([9, 32])[1:], integers([0, 1])
    )
    keys, values = (pool[table[0], side].flatten(0, 1).transpose(0, 1) for side in (0, 1))
    assert_near(o.view(8, 4, 128), attend(q.view(8, 4, 128), keys, values, 128**-0.5))


def test_an_offset_that_overflows_in_a_vast_pool_is_caught(kwb):
    spoil(kwb, "mla_decode/mla_paged.cu", "const size_t index", "const unsigned index")
    words = ["check", "mla_paged", "batch=2", "heads=2", "t=100"]
    assert kwb.result(*words, "pool_pages=1000")["verdict"] == "pass"
    vast = kwb.result(*words, "pool_pages=2000000")
    assert vast["verdict"] in ("wrong", "fault") and vast["case"]["first_page"] > 1900000
