"""Times taken beside other work, on a hot card, or with wide scatter are never ranked."""

import pytest

import scripted


@pytest.fixture(autouse=True)
def plans(kwb):
    scripted.add_plan(kwb, "one", a=[1, 2])
    scripted.add_plan(kwb, "two")
    scripted.use(kwb, one="10 * a", two=30)


def ranked_times(kwb):
    boards = kwb.result("history", "one")["leaderboards"]
    return [entry["time_us"] for board in boards for entry in board["entries"] if entry["time_us"]]


def test_a_time_beside_other_work_is_reported_and_not_ranked(kwb):
    scripted.disturb(kwb, other_work=0.5)
    result = kwb.result("evaluate", "one")
    assert (result["verdict"], result["time_us"]) == ("pass", 10)
    assert result["disturbed"] == "another program had the GPU for 50% of the time"
    assert ranked_times(kwb) == []


@pytest.mark.parametrize(
    "conditions",
    [
        {"other_work": 0.5},
        {"throttled": ["power_cap", "hardware_thermal"]},
        {"throttled": ["thermal"], "sm_mhz_min": 1200, "sm_mhz_max": 1900},
    ],
)
def test_a_disturbance_that_passes_is_waited_out(kwb, conditions):
    scripted.use(kwb, "launches < 64 ? 50 : 10")
    scripted.disturb(kwb, until=64, **conditions)
    result = kwb.result("evaluate", "one")
    assert "disturbed" not in result and ranked_times(kwb) == [10]


@pytest.mark.parametrize(
    "conditions",
    [
        {"other_work": 0.03},
        {"throttled": ["power_cap"], "sm_mhz_min": 1200, "sm_mhz_max": 1900},
        {"throttled": ["thermal"], "sm_mhz_min": 1200, "sm_mhz_max": 1230},
    ],
)
def test_a_card_s_usual_state_is_no_disturbance(kwb, conditions):
    scripted.disturb(kwb, **conditions)
    assert "disturbed" not in kwb.result("evaluate", "one")
    assert ranked_times(kwb) == [10]


def test_scatter_disturbs_only_the_plan_that_has_it(kwb):
    # The turns are shuffled, so with uneven odds both quartiles are now and then the same.
    scripted.use(kwb, one="uniform < 0.5 ? 1344 : 3202", two=2000)
    result = kwb.result("compare", "one", "two")
    assert "quartiles of 1344 and 3202 us" in result["a"]["disturbed"]
    assert "disturbed" not in result["b"] and result["outcome"] is None
    assert ranked_times(kwb) == [2000]


def test_a_short_kernel_may_scatter_by_microseconds(kwb):
    scripted.use(kwb, "2 + 3 * uniform")
    assert "disturbed" not in kwb.result("evaluate", "one")


def test_a_search_on_a_busy_card_says_so_and_is_done_again(kwb):
    scripted.use(kwb, "30 - 10 * a")
    scripted.disturb(kwb, throttled=["power_brake"])
    best = kwb.result("tune", "one")["best"]
    assert (best["tiling"]["a"], best["disturbed"]) == (2, "the card slowed itself (power_brake)")
    scripted.use(kwb, "10 * a")
    again = kwb.result("tune", "one")
    assert (again["reused"], again["best"]["tiling"]["a"]) == (0, 1)
    assert "disturbed" not in again["best"]
