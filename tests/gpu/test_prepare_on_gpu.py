"""Prepared weights through kwb.load, with gemm_w4a16."""

import gc
import sys

import pytest

from exporting import PYTHON_PATH
from harness import HAS_GPU, Kwb

if not HAS_GPU:
    pytest.skip("needs a GPU: run `make test-gpu` on one", allow_module_level=True)
torch = pytest.importorskip("torch")
sys.path.insert(0, str(PYTHON_PATH))
import kwb as package  # noqa: E402

N, K, GROUP = 320, 512, 128


@pytest.fixture(scope="module")
def linear(tmp_path_factory):
    kwb = Kwb(tmp_path_factory.mktemp("workspace"))
    if kwb.result("target")["arch"] != "sm_90a":
        pytest.skip("needs a Hopper GPU")
    return package.load("gemm_w4a16", workspace=kwb.workspace)


def small(*shape):
    """Sums of these are exact."""
    return torch.randint(-2, 3, shape, device="cuda").bfloat16()


def codes(rows, columns):
    return torch.randint(256, (rows, columns // 2), dtype=torch.uint8, device="cuda")


def weights():
    return codes(N, K), small(K // GROUP, N)


def unpacked(pairs):
    return torch.stack([pairs & 15, pairs >> 4], dim=-1).flatten(1).double()


def product(a, b, scales, zeros=None):
    zero = 8 if zeros is None else unpacked(zeros).T.repeat_interleave(GROUP, dim=1)
    w = (unpacked(b) - zero) * scales.double().T.repeat_interleave(GROUP, dim=1)
    return (a.double() @ w.T).bfloat16()


def test_a_gptq_layer_needs_only_a_transpose(linear):
    a, scales = small(3, K), small(K // GROUP, N)
    values = torch.randint(16, (K, N), device="cuda")
    zero_values = torch.randint(16, (K // GROUP, N), device="cuda")
    shifts = torch.arange(0, 32, 4, device="cuda")
    qweight = (values.view(K // 8, 8, N) << shifts[:, None]).sum(1).int()
    qzeros = (zero_values.view(-1, N // 8, 8) << shifts).sum(2).int()

    d = linear(a, qweight.T.contiguous().view(torch.uint8), scales, qzeros.view(torch.uint8))
    w = (values - zero_values.repeat_interleave(GROUP, 0)) * scales.repeat_interleave(GROUP, 0)
    assert torch.equal(d, (a.double() @ w.double()).bfloat16())


def test_one_copy_serves_every_m_and_goes_with_its_weights(linear):
    b, scales = weights()
    inputs = [small(m, K) for m in (3, 300)]
    expected = [product(a, b, scales) for a in inputs]
    gc.collect()
    before = torch.cuda.memory_allocated()
    assert torch.equal(linear(inputs[0], b, scales), expected[0])
    copy_bytes = torch.cuda.memory_allocated() - before
    assert b.nbytes < copy_bytes < 1.1 * b.nbytes

    b_bytes = b.nbytes
    b.untyped_storage().resize_(0)
    assert torch.equal(linear(inputs[1], b, scales), expected[1])
    assert torch.cuda.memory_allocated() == before + copy_bytes - b_bytes
    with pytest.raises(package.Error, match="have been freed"):
        package.prepare_again(b)
    del b, scales
    gc.collect()
    assert torch.cuda.memory_allocated() < before - b_bytes


def test_changed_and_new_weights_are_prepared(linear):
    a = small(3, K)
    for _ in range(3):  # new tensors get the addresses of those before
        b, scales = weights()
        assert torch.equal(linear(a, b, scales), product(a, b, scales))
        scales.neg_()
        assert torch.equal(linear(a, b, scales), product(a, b, scales))
        del b, scales


def test_a_graph_reads_the_copy_and_never_makes_one(linear):
    a = small(3, K)
    with torch.inference_mode():
        b, scales = weights()
    with (
        pytest.raises(package.Error, match="during a capture"),
        torch.cuda.graph(torch.cuda.CUDAGraph()),
    ):
        linear(a.clone(), b, scales)

    first = linear(a, b, scales)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        d = linear(a, b, scales)
    with torch.inference_mode():
        b.copy_(codes(N, K))
    graph.replay()
    assert torch.equal(d, first)
    package.prepare_again(b)
    graph.replay()
    assert torch.equal(d, product(a, b, scales))


def test_under_torch_compile_with_graphs(linear):
    class Layer(torch.nn.Module):
        def __init__(self):
            super().__init__()
            for name, tensor in zip(
                ("b", "scales", "zeros"), (*weights(), codes(K // GROUP, N)), strict=True
            ):
                self.register_buffer(name, tensor)

        def forward(self, a):
            return linear(a, self.b, self.scales, self.zeros)

    layer = Layer()
    compiled = torch.compile(layer, mode="reduce-overhead", fullgraph=True)
    for _ in range(4):
        a = small(3, K)
        assert torch.equal(compiled(a), product(a, layer.b, layer.scales, layer.zeros))
