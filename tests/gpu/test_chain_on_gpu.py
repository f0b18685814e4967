"""Chains on a GPU: dependent launches overlap across plans, and every lap is judged."""

import pytest

from chains import add_link, column, write_layer


def test_only_a_dependent_launch_starts_before_the_link_ahead_of_it_ends(kwb):
    if kwb.result("target")["compute_capability"] < 90:
        pytest.skip("needs dependent launch")
    add_link(kwb, "early", a=[1, 2])
    add_link(kwb, "late", pdl=False)
    add_link(kwb, "zeroing", scratch={"zeros": {"dtype": "u32", "shape": [64], "init": "zero"}})
    write_layer(kwb, 640, 650, 660, 670, plans=["early", "late", "zeroing", "early"])
    result = kwb.result("bench", "layer", "--chain", "--tune", status=0)
    assert column(result, "chosen_by") == ["chain"] * 4
    if result["chain"]["timer"] != "cupti":
        pytest.skip("needs CUPTI")
    assert None not in column(result, "overlap_us"), result
    assert [overlap > 0 for overlap in column(result, "overlap_us")] == [True, False, False, True]
    assert sum(column(result, "share_us")) == pytest.approx(result["chain"]["time_us"], rel=0.05)
