"""`kwb bench --chain`: a suite's rows back to back, on the scripted device."""

import json

import pytest

import scripted
from chains import add_link, column, write_layer
from stored import query

# An SM of this test has room for a block of 1024 bytes beside another, and not beside one of 2048.
SHARES_SM = "smem_before >= 0 && smem + smem_before <= 2048"


def chosen(kwb, n):
    result = kwb.result("plan", "saxpy", f"n={n}")
    return result["tiling"]["a"], result["chosen_by"]


def test_a_lap_has_every_joint_and_its_shares_add_up(kwb):
    add_link(kwb, "early")
    add_link(kwb, "late", pdl=False)
    scripted.use(kwb, "n")
    scripted.overlap(kwb, 2)
    write_layer(kwb, 10, 20, 30, plans=["early", "late", "early"])
    result = kwb.result("bench", "layer", "--chain")
    assert column(result, "time_us") == [10, 20, 30]
    assert column(result, "overlap_us") == [2, 0, 2]  # the first overlaps the last
    assert column(result, "share_us") == [8, 20, 28]
    chain = result["chain"]
    assert (chain["time_us"], chain["alone_us"]) == (56, 60)
    assert chain["floor_us"] == pytest.approx(sum(column(result, "floor_us")), rel=1e-3)
    assert query(kwb, "SELECT DISTINCT time_us FROM runs ORDER BY 1") == [(10,), (20,), (30,)]
    assert "56.00 us for a lap, and 60.00 us for" in kwb.run("bench", "layer", "--chain").stdout


def test_tilings_that_lose_alone_and_win_only_together_are_found_and_chosen(kwb):
    add_link(kwb, "one", a=[2, 1])
    scripted.use(kwb, f"n - a - ({SHARES_SM} ? 3 : 0)")
    write_layer(kwb, 10, 20)
    assert kwb.result("tune", "saxpy", "n=10")["best"]["tiling"]["a"] == 2
    result = kwb.result("bench", "layer", "--chain", "--tune")
    assert (result["chain"]["before_us"], result["chain"]["time_us"]) == (26, 22)
    assert (column(result, "time_us"), column(result, "chosen_by")) == ([9, 19], ["chain"] * 2)
    assert chosen(kwb, 10) == chosen(kwb, 20) == (1, "chain")
    assert kwb.result("bench", "layer", "--chain")["chain"]["time_us"] == 22

    kwb.result("export", "tuned", "layer")
    rows = json.loads((kwb.workspace / "plans/saxpy/tuned/h100.json").read_text())["rows"]
    assert [(row["tiling"]["a"], row["time_us"]) for row in rows] == [(1, 9), (1, 19)]
    variants = kwb.result("export", "c", "saxpy")["variants"]
    assert {(one["tiling"]["a"], one["chosen_by"]) for one in variants} == {(1, "chain")}

    # The later search decides, though its answer was stored before.
    assert kwb.result("tune", "saxpy", "n=10")["best"]["time_us"] == 8
    assert (chosen(kwb, 10), chosen(kwb, 20)) == ((2, "stored"), (1, "chain"))


def test_a_search_takes_no_wrong_tiling_and_gives_equal_rows_one(kwb):
    # The fastest is wrong in the chain, and the next only in a case of the full check.
    wrong = "a == 4 || (a == 3 && n == 7)"
    add_link(kwb, "one", a=[1, 2, 3, 4], wrong=wrong, cases=[{"n": 7}])
    scripted.use(kwb, "10 - a")
    write_layer(kwb, 16, 16)
    result = kwb.result("bench", "layer", "--chain", "--tune")
    assert [tiling["a"] for tiling in column(result, "tiling")] == [2, 2]
    failed = query(kwb, "SELECT tiling ->> 'a' FROM runs WHERE verdict = 'wrong' ORDER BY 1")
    assert failed == [(3,), (4,)]


def test_a_wrong_link_is_named_and_nothing_is_chosen(kwb):
    add_link(kwb, "one", a=[1, 2], wrong="n == 20")
    scripted.use(kwb)
    write_layer(kwb, 10, 20)
    result = kwb.result("bench", "layer", "--chain", "--tune", status=1)
    assert column(result, "verdict") == ["pass", "wrong"] and "chain" not in result
    assert not query(kwb, "SELECT id FROM runs WHERE kind = 'chain' AND checked")


def test_a_budget_ends_the_search_and_a_disturbed_one_decides_nothing(kwb):
    add_link(kwb, "one", a=[1, 2])
    scripted.use(kwb, "10 + 40 * (uniform < 0.5) * (smem_before >= 0)")
    write_layer(kwb, 10)
    result = kwb.result("bench", "layer", "--chain", "--tune", "--budget", "1e-6")
    assert (result["complete"], result["chain"]["tried"]) == (False, 0)
    assert "scatter" in result["chain"]["disturbed"]
    assert chosen(kwb, 10) == (1, "stored")


def test_without_a_gpu_the_links_are_checked_and_the_floor_is_given(kwb):
    add_link(kwb, "one")
    write_layer(kwb, 10, 20)
    chain = kwb.result("bench", "layer", "--chain", "--device", "sim")["chain"]
    assert (chain["measured"], chain["time_us"]) == (False, None) and chain["floor_us"] > 0
    refused = kwb.error("bench", "layer", "--chain", "--tune", "--device", "sim", status=3)
    assert "no GPU" in refused["message"]


def test_what_cannot_be_a_chain_is_refused(kwb):
    add_link(kwb, "one")
    write_layer(kwb, 10, 20)
    assert "--chain" in kwb.error("bench", "layer", "--tune")["hint"]
    assert "one device" in kwb.error("bench", "layer", "--chain", "--shard", "1/2")["message"]
    write_layer(kwb, *range(1, 18))
    assert "17 rows" in kwb.error("bench", "layer", "--chain")["message"]
