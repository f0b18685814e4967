"""The attention ops reject what they should, and their models show where the regimes change."""

import pytest

from harness import ROOT
from inference_table import SERVING, assert_passes, check, check_alone, spoil

SMALL_MLA = ["batch=3", "heads=2", "s=2", "t=70", "ragged=true", "--device", "sim"]


def test_a_sweep_shows_where_latent_attention_turns(kwb):
    words = ["plan", "mla_paged_v4", "s=1,2,170,171", "--target", "h100"]
    rows = kwb.result(*words)["sweep"]["rows"]
    assert [row["value"] for row in rows] == [1, 2, 170, 171]
    assert [row["bound"] for row in rows] == ["memory", "compute", "compute", "compute"]
    assert [row["terms"]["decompressed_is_cheaper"] for row in rows] == [False, False, False, True]
    assert "bound is compute from s=2 on" in kwb.run(*words).stdout
    reply = kwb.call("plan", plan="mla_paged_v4", params={"s": [1, 2, 170, 171]}, target="h100")
    assert reply["result"]["sweep"]["rows"] == rows


@pytest.mark.parametrize(
    ("params", "message"), [(["s=1,2", "t=3,4"], "both"), (["s=1,x"], "x"), (["s=1,0"], "0")]
)
def test_a_bad_sweep_is_refused(kwb, params, message):
    assert message in kwb.error("plan", "mla_paged_v4", *params)["message"]


@pytest.mark.parametrize(("s", "t"), [(5, 5), (3, 9), (9, 3)])
def test_a_causal_mask_counts_only_the_pairs_that_it_leaves(kwb, s, t):
    pairs = sum(key <= query + t - s for query in range(s) for key in range(t))
    words = ["batch=1", "heads=1", f"s={s}", f"t={t}", "causal=true"]
    assert kwb.result("plan", "attention_hopper", *words)["flops"] == 4 * 128 * pairs


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "right", "wrong"),
    [
        ("mla_paged_v2.cu", "clear_unused_values<256>(page, length);", ""),
        ("split.cuh", "max(s - 1 - row / heads, 0)", "0"),
        ("results.cuh", "o[i].x * weight", "o[i].x"),
    ],
    ids=["stale_nan", "not_causal", "unweighted_parts"],
)
def test_a_flawed_mla_is_wrong(kwb, file, right, wrong):
    source = (ROOT / "kernels/mla_decode" / file).read_text()
    assert right in source
    kwb.write(f"kernels/mla_decode/{file}", source.replace(right, wrong))
    assert kwb.result("check", "mla_paged_v2", *SMALL_MLA)["verdict"] == "wrong"


@pytest.mark.parametrize(
    ("params", "plan", "tiling"),
    [
        ("attention batch=32 heads=32 group=4 s=512 causal=true", "attention_hopper_v2", {}),
        ("attention batch=3 s=3520", "attention_hopper_v2", {"block_keys": 128}),
        ("mla_decode batch=200 heads=64 t=1024", "mla_paged_v5", {}),
        ("mla_decode batch=64 s=2 t=8192", "mla_paged_v5", {"even": True}),
        ("mla_decode batch=48 s=2 heads=32 t=6144 dtype=f16", "mla_paged_v5", {"cluster": 1}),
    ],
)
def test_an_untuned_shape_gets_the_version_that_was_measured_fastest(kwb, params, plan, tiling):
    result = kwb.result("plan", *params.split(), "--target", "h100")
    assert result["plan"] == plan
    assert tiling.items() <= result["tiling"].items()


@pytest.mark.sweep
@pytest.mark.parametrize(
    "line",
    [
        "attention_hopper_v2 batch=1 heads=3 group=3 s=200 causal=true",
        "attention_hopper_v2 batch=1 heads=2 group=2 s=200 causal=true head_dim=64 dtype=f16",
        "mla_paged_v5 batch=3 s=3 heads=24 t=200 ragged=true dtype=f16",
    ],
    ids=["narrow_steps", "three_consumers", "partials_in_f32"],
)
def test_a_variant_of_the_latest_version_passes(kwb, line):
    assert_passes(check(kwb, line, "--device", "sim"))


@pytest.mark.parametrize(("tokens", "window"), [(1, 0), (3, 0), (3, 4), (9, 4), (12, 20)])
def test_paged_attention_costs_what_its_queries_see(kwb, tokens, window):
    length = 9
    ends = range(length - tokens + 1, length + 1)
    pairs = sum(min(max(end, 0), window or length) for end in ends)
    words = ["batch=1", f"tokens={tokens}", f"t={length}", f"window={window}"]
    assert kwb.result("plan", "paged_attention", *words)["flops"] == 4 * 128 * 32 * pairs


@pytest.mark.parametrize(
    ("params", "plan"),
    [
        ("batch=1", "decode"),
        ("batch=256 table_width=64", "decode"),
        ("batch=32 tokens=128", "decode"),
        ("batch=1 tokens=512 table_width=32", "prefill"),
        ("batch=16 tokens=24000", "prefill"),
        ("batch=16 tokens=24000 --target a100", "decode"),
    ],
)
def test_paged_attention_takes_the_plan_that_suits_the_batch(kwb, params, plan):
    assert (
        kwb.result("plan", "paged_attention", *params.split())["plan"] == f"paged_attention_{plan}"
    )


@pytest.mark.sweep
@pytest.mark.parametrize("line", SERVING, ids=lambda line: line.split()[0])
def test_a_variant_for_serving_passes(kwb, line):
    assert_passes(check_alone(kwb, line, "--device", "sim"))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("line", "path", "right", "wrong"),
    [
        (
            "paged_attention_decode batch=1 q_heads=1 kv_heads=1 head_dim=64 table_width=1 t=5",
            "paged_attention/paged_attention_decode.cu",
            *("batch.v_cache + from, inside", "batch.v_cache + from, true"),
        ),
        (
            "sample_radix rows=24 vocabulary=77 filters=top_p",
            *("sample/sample_radix.cu", "double(top_p) * total", "1.02 * top_p * total"),
        ),
    ],
    ids=["reads_an_unused_slot", "keeps_too_much"],
)
def test_a_flawed_kernel_for_serving_is_wrong(kwb, line, path, right, wrong):
    spoil(kwb, path, right, wrong)
    assert check_alone(kwb, line, "--device", "sim")["verdict"] == "wrong"
