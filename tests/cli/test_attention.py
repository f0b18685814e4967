"""The attention ops reject what they should, and their models show where the regimes change."""

import pytest

from harness import ROOT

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
