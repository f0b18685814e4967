"""The example's decoder gives the logits of the transformers package, for Llama and Qwen."""

import sys

import pytest

from exporting import PYTHON_PATH
from harness import HAS_GPU, ROOT

if not HAS_GPU:
    pytest.skip("needs a GPU: run `make test-gpu` on one", allow_module_level=True)
torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")
if torch.cuda.get_device_capability() != (9, 0):
    pytest.skip("needs a Hopper GPU", allow_module_level=True)
sys.path[:0] = [str(PYTHON_PATH), str(ROOT / "examples/decoder")]
from checkpoint import load_model  # noqa: E402
from decoder import Decoder  # noqa: E402
from generate import generate  # noqa: E402

SIZES = {
    "vocab_size": 1001,
    "hidden_size": 384,
    "intermediate_size": 704,
    "num_hidden_layers": 3,
    "num_attention_heads": 6,
    "num_key_value_heads": 2,
    "head_dim": 64,
    "rms_norm_eps": 1e-5,
}
LLAMA_3_ROPE = {
    "rope_type": "llama3",
    "rope_theta": 500000.0,
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 64,
}
FAMILIES = {
    "llama": {"rope_parameters": LLAMA_3_ROPE},
    "qwen2": {"tie_word_embeddings": True},
    "qwen3": {},
}
LENGTHS = [150, 1, 37]


@pytest.fixture(scope="module", autouse=True)
def workspace(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KWB_WORKSPACE", str(tmp_path_factory.mktemp("workspace")))
        yield


@pytest.fixture(scope="module", params=FAMILIES)
def models(request, tmp_path_factory):
    """Theirs in f32 and ours, from a checkpoint in which every weight and bias matters."""
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(request.param, **SIZES, **FAMILIES[request.param])
    theirs = transformers.AutoModelForCausalLM.from_config(config).float().eval()
    with torch.no_grad():
        for name, weight in theirs.named_parameters():
            spread = weight.shape[1] ** -0.5 if weight.dim() == 2 else 0.3
            weight.copy_(weight.normal_(float("norm" in name), spread).bfloat16())
    folder = tmp_path_factory.mktemp(request.param)
    theirs.save_pretrained(folder)
    return theirs.cuda(), load_model(folder)


@torch.no_grad()
def all_logits(theirs, tokens):
    return theirs(torch.tensor([tokens], device="cuda")).logits[0]


def random_texts(extra):
    return [torch.randint(SIZES["vocab_size"], (length + extra,)).tolist() for length in LENGTHS]


def test_logits_of_a_ragged_prefill_and_of_decode_steps(models):
    theirs, ours = models
    steps = 3
    texts = random_texts(steps)
    expected = [all_logits(theirs, text) for text in texts]
    decoder = Decoder(ours, len(texts), max(LENGTHS) + steps)
    cached = [0] * len(texts)
    for step in range(steps + 1):
        ends = [length + step for length in LENGTHS]
        new = [text[start:end] for text, start, end in zip(texts, cached, ends, strict=True)]
        logits = decoder.logits(decoder.batch(new, cached))
        for got, rows, end in zip(logits, expected, ends, strict=True):
            assert (got - rows[end - 1]).norm() < 0.02 * rows[end - 1].norm()
        cached = ends


def test_greedy_generation_in_a_graph_takes_the_likeliest_tokens(models):
    theirs, ours = models
    prompts = random_texts(0)
    answers = generate(ours, prompts, 8, temperature=0, top_p=1)
    for prompt, answer in zip(prompts, answers, strict=True):
        logits = all_logits(theirs, prompt + answer)[len(prompt) - 1 : -1]
        taken = logits[range(8), answer]
        assert (logits.max(dim=1).values - taken).max() < 0.1 * logits.std()
