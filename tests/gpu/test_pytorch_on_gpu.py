"""kwb.load on real tensors."""

import copy
import sys
import threading

import pytest

from exporting import PYTHON_PATH, add_center, python
from harness import HAS_GPU, LANGUAGES, ROOT, Kwb

if not HAS_GPU:
    pytest.skip("needs a GPU: run `make test-gpu` on one", allow_module_level=True)
torch = pytest.importorskip("torch")
sys.path.insert(0, str(PYTHON_PATH))
import kwb as package  # noqa: E402


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    kwb = Kwb(tmp_path_factory.mktemp("workspace"))
    add_center(kwb)
    return kwb


@pytest.fixture
def load(shared):
    return lambda name, **params: package.load(name, workspace=shared.workspace, **params)


def normal(*shape):
    return torch.randn(*shape, device="cuda").bfloat16()


def integers(n):
    return torch.randint(-2, 3, (n,), dtype=torch.int32, device="cuda")


def assert_normed(y, x, w, eps=1e-6):
    exact = torch.nn.functional.rms_norm(x.double(), w.shape, w.double(), eps)
    torch.testing.assert_close(y.double(), exact, rtol=2**-7, atol=1e-6)


def centered(x, gain=3):
    return gain * x - x.sum() + (x > 0).sum()


def test_a_miss_is_checked_once_and_serves_other_sizes(kwb):
    rmsnorm, w = package.load("rmsnorm_rows", workspace=kwb.workspace), normal(1024)
    for tokens, checks in [(7, 1), (100, 1), (300, 2), (512, 3), (2000, 3), (1, 3)]:
        x = normal(tokens, 1024)
        assert_normed(rmsnorm(x, w), x, w)
        assert len(kwb.result("history", "rmsnorm")["runs"]) == checks
    assert_normed(rmsnorm(x, w, eps=0.5), x, w, 0.5)
    y = torch.empty_like(x)
    assert rmsnorm(w=w, x=x, y=y) is y
    assert_normed(y, x, w)
    assert_normed(copy.deepcopy(rmsnorm)(x, w), x, w)


def test_the_best_stored_tiling_is_used_near_its_shape(load, shared):
    params = {"tokens": 64, "hidden": 512}
    best = package.call("tune", plan="rmsnorm", params=params, top=2, workspace=shared.workspace)
    exact, near = (load("rmsnorm").choice(normal(n, 512), normal(512)) for n in (64, 100))
    assert exact["tuned"] and not near["tuned"]
    for choice in (exact, near):
        assert (choice["plan"], choice["tiling"]) == (best["best"]["plan"], best["best"]["tiling"])


def test_wrong_tensors_raise(load):
    rmsnorm, x, w = load("rmsnorm"), normal(8, 1024), normal(1024)
    rmsnorm(x, w)
    for arguments, words in [
        ((x, w.float()), "holds f32"),
        ((normal(1024, 8).T, w), "strides"),
        ((x.cpu(), w), "not on one GPU"),
        ((x, normal(1025)[1:]), "not aligned"),
    ]:
        with pytest.raises(package.Error, match=words):
            rmsnorm(*arguments)
    with pytest.raises(package.Error, match="overlap"):
        rmsnorm(x, w, y=x)
    y = rmsnorm(x, torch.nn.Parameter(w))
    assert_normed(y.detach(), x, w)
    with pytest.raises(RuntimeError, match="autograd"):
        y.sum().backward()


def test_a_wrong_kernel_never_runs_in_the_caller_s_context(load, shared):
    stage = {"kernel": "stray", "grid": 1, "block": 1, "args": ["y"]}
    plan = {"name": "a_stray", "op": "center", "stages": [stage]}
    shared.add_plan(plan, "__global__ void stray(int *y) { y[1LL << 40] = 1; }")
    with pytest.raises(package.Error, match="fault"):
        load("a_stray")(integers(64), integers(1))
    torch.cuda.synchronize()


def test_pipelines_on_several_streams_and_threads(load):
    center, x = load("center_stages"), integers(1 << 22)
    offset, total = integers(1 << 22), integers(1)
    before = total.item()
    assert torch.equal(center(x, total, offset, gain=-5), centered(x, -5) + offset)
    assert total.item() == before + x.sum().item()
    center(x, total)
    expected, verdicts = centered(x), []
    torch.cuda.synchronize()

    def work():
        with torch.cuda.stream(torch.cuda.Stream()):
            late = torch.zeros_like(x)
            torch.cuda._sleep(10_000_000)
            late.copy_(x)
            results = [center(late, total.clone()) for _ in range(10)]
            verdicts.append(all(torch.equal(y, expected) for y in results))

    threads = [threading.Thread(target=work) for _ in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert verdicts == [True] * 3


def test_cuda_graphs_even_with_a_miss_inside(load):
    rmsnorm, center = load("rmsnorm"), load("center_stages")
    x, w, n, total = normal(5, 768), normal(768), integers(9000), integers(1)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        y, z = rmsnorm(x, w), center(n, total)
    for _ in range(2):
        x.copy_(normal(5, 768))
        n.copy_(integers(9000))
        graph.replay()
        assert_normed(y, x, w)
        assert torch.equal(z, centered(n))


@pytest.mark.parametrize("language", LANGUAGES[1:])
def test_other_languages_load_too(load, language):
    x, w = normal(33, 7168), normal(7168)
    try:
        y = load(f"rmsnorm_{language}")(x, w)
    except package.Error as error:
        if error.code != "missing":
            raise
        pytest.skip(error.message)
    assert_normed(y, x, w)


@pytest.mark.parametrize(
    "options",
    [{"backend": "aot_eager"}, {}, {"mode": "reduce-overhead"}],
    ids=["traced", "inductor", "cudagraphs"],
)
def test_torch_compile(load, options):
    rmsnorm, center, w = load("rmsnorm"), load("center_stages"), normal(1024)

    def model(x, n, total):
        return rmsnorm(x, w, eps=0.5), center(n, total, gain=2)

    torch.compiler.reset()
    compiled = torch.compile(model, fullgraph=True, dynamic=True, **options)
    total = torch.zeros(1, dtype=torch.int32, device="cuda")
    torch._dynamo.mark_static_address(total)
    for size in (8, 8, 8, 20):
        x, n = normal(size, 1024), integers(size * 100)
        total.fill_(1)
        with torch._dynamo.config.patch(error_on_recompile=True):
            y, z = compiled(x, n, total)
        assert_normed(y, x, w, 0.5)
        assert torch.equal(z, centered(n, 2)) and total.item() == 1 + n.sum().item()


def test_the_transformer_example(kwb):
    printed = python(kwb, ROOT / "examples/transformer_block.py")
    print(printed)
    assert "kwb:" in printed


def test_the_capture_example(kwb):
    printed = python(kwb, ROOT / "examples/capture/record.py")
    print(printed)
    assert "pass" in printed and "best:" in printed
