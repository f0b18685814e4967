"""The constants of plans' models: their values on a target, and fitting them to sweeps."""

import csv
import json

import pytest

import scripted
from harness import ROOT

FITTED = "plans/fitted-models/l40s.json"
SWEEPS = "plans/fitted-models/l40s.csv"
TARGET = ("--target", "l40s")
CONSTANTS = {"launch_us": 10, "warp_us": 1, "elements_per_us": 100}
MODEL = {"time_us": "launch_us + warp_us * a + n / (a * elements_per_us)"}


def add_plan(kwb, name="swept", **changes):
    changes = {"constants": CONSTANTS, "model": MODEL, **changes}
    return scripted.add_plan(kwb, name, a=[1, 2, 3, 4], **changes)


def set_fitted(kwb, plan="swept", basis=None, **constants):
    entry = {"constants": constants} | ({"basis": basis} if basis else {})
    kwb.write(FITTED, {"format": 1, "plans": {plan: entry}})


def predicted_us(kwb, plan="swept", target=TARGET):
    return kwb.result("plan", plan, "n=50", "--tiling", "a=1", *target)["predicted_us"]


def extend(kwb, **terms):
    plan = {"format": 1, "name": "heir", "op": "saxpy", "extends": "swept", **terms}
    kwb.write("plans/saxpy/heir.json", plan)
    return "heir"


def test_a_whole_number_is_no_integer_as_a_constant(kwb):
    assert predicted_us(kwb, add_plan(kwb)) == 11.5


def test_a_target_has_its_own_values_and_others_keep_the_plans(kwb):
    add_plan(kwb)
    set_fitted(kwb, launch_us=20, gone=3)
    assert predicted_us(kwb) == 21.5
    assert predicted_us(kwb, target=("--target", "a100")) == 11.5
    set_fitted(kwb, basis="of another model", launch_us=20)
    assert predicted_us(kwb) == 11.5


def test_an_heir_shares_the_values_of_those_that_it_does_not_state(kwb):
    add_plan(kwb)
    set_fitted(kwb, launch_us=20, warp_us=2)
    assert predicted_us(kwb, extend(kwb)) == 22.5
    assert predicted_us(kwb, extend(kwb, constants={"launch_us": 30})) == 32.5
    assert predicted_us(kwb, extend(kwb, let={"launch_us": "n"})) == 52.5
    model = {"time_us": "warp_us"}
    assert predicted_us(kwb, extend(kwb, let={"launch_us": None}, model=model)) == 2


def test_a_constant_that_the_program_reads_keeps_its_value(kwb):
    rule = {"that": "slow < 30", "why": "it reads the constant through a let"}
    add_plan(kwb, let={"slow": "2 * launch_us"}, require=[rule])
    set_fitted(kwb, launch_us=20, warp_us=2)
    assert predicted_us(kwb) == 12.5


@pytest.mark.parametrize("value", [0, -1.5, "2 * n", True])
def test_a_constant_is_a_positive_number(kwb, value):
    add_plan(kwb, constants=CONSTANTS | {"warp_us": value})
    assert "`warp_us` cannot be a constant" in kwb.error("plan", "swept")["message"]
    add_plan(kwb)
    set_fitted(kwb, warp_us=value)
    assert FITTED in kwb.error("plan", "swept", *TARGET)["message"]


def test_a_fit_finds_the_cards_constants_and_changes_the_choice(kwb):
    add_plan(kwb)
    rows = [{"op": "saxpy", "params": {"n": n}} for n in range(32, 288, 32)]
    kwb.write("few.json", {"format": 1, "rows": rows})
    scripted.use(kwb, target="l40s", swept="20 + 0.5 * a + n / (a * 25.0)")
    assert kwb.result("plan", "swept", "n=200")["tiling"]["a"] == 1

    fit = kwb.result("target", "--measure", "--fit", "--suite", "few.json")["fit"]
    assert (fit["file"], fit["problems"], fit["held_out"], fit["constants"]) == (FITTED, 8, 2, 3)
    assert fit["before"]["score"] < 0.95 and fit["after"]["score"] > 0.995
    found = json.loads((kwb.workspace / FITTED).read_text())["plans"]["swept"]["constants"]
    assert found["launch_us"] == pytest.approx(20, rel=0.05)
    assert found["elements_per_us"] == pytest.approx(25, rel=0.2)
    assert kwb.result("plan", "swept", "n=200")["tiling"]["a"] >= 3
    assert kwb.result("history", "swept")["runs"] == []

    again = kwb.result("target", "--measure", "--fit", "--suite", "few.json", "--budget", 1e-9)
    assert again["fit"]["problems"] == 8
    del kwb.env["KWB_SCRIPTED_DEVICE"]
    assert "at worst" in kwb.run("target", "l40s", "--fit").stdout
    add_plan(kwb, constants=CONSTANTS | {"launch_us": 7})
    assert predicted_us(kwb) == 8.5


def test_a_wrong_tiling_is_named_and_gets_no_time(kwb):
    add_plan(kwb, wrong="a == 2")
    kwb.write("one.json", {"format": 1, "rows": [{"op": "saxpy"}]})
    scripted.use(kwb, target="l40s")
    fit = kwb.result("target", "--measure", "--fit", "--suite", "one.json")["fit"]
    assert fit["skipped"] == 1 and '"a":2' in fit["failure"]


def write_sweeps(kwb, *rows):
    kwb.write(SWEEPS, "\n".join(["plan,held_out,time_us,n,a", *rows]) + "\n")


def test_sweeps_that_are_held_out_or_outdated_move_no_constant(kwb):
    add_plan(kwb)
    write_sweeps(
        kwb, "swept,false,11.5,50,1", "swept,true,99,60,1", "gone,false,1,50,1", "swept,false,1,0,1"
    )
    fit = kwb.result("target", "l40s", "--fit")["fit"]
    assert (fit["timings"], fit["skipped"]) == (2, 2)
    assert predicted_us(kwb) == pytest.approx(11.5)


@pytest.mark.parametrize("row", ["swept,false,soon,50,1", "swept,false,0,50,1", "swept", "a,b,1"])
def test_a_damaged_sweep_is_named(kwb, row):
    add_plan(kwb)
    write_sweeps(kwb, "swept,false,11.5,50,1", row)
    assert f"{SWEEPS}:3" in kwb.error("target", "l40s", "--fit")["message"]


def test_outdated_sweeps_are_explained_and_outlive_new_ones(kwb):
    add_plan(kwb)
    write_sweeps(kwb, "gone,false,1.5,50,1", ",,,,")
    assert "no plan `gone`" in kwb.error("target", "l40s", "--fit")["message"]
    kwb.write("one.json", {"format": 1, "rows": [{"op": "saxpy", "params": {"n": 32}}]})
    scripted.use(kwb, target="l40s", swept="20 + a")
    kwb.result("target", "--measure", "--fit", "--suite", "one.json")
    rows = list(csv.DictReader((kwb.workspace / SWEEPS).read_text().splitlines()))
    assert [(row["time_us"], row["n"]) for row in rows if row["plan"] == "gone"] == [("1.5", "50")]


def test_a_fit_says_what_it_lacks(kwb):
    assert "--measure --fit" in kwb.error("target", "l40s", "--fit")["hint"]
    assert "add `measure` and `fit`" in kwb.error("target", "--budget", 5)["hint"]
    add_plan(kwb, constants={}, model={"time_us": "a"})
    write_sweeps(kwb, "swept,false,11.5,50,1")
    assert "`constants`" in kwb.error("target", "l40s", "--fit")["hint"]


SHIPPED = sorted((ROOT / "plans/fitted-models").glob("*.json"))


@pytest.mark.parametrize("path", SHIPPED, ids=lambda path: path.stem)
def test_the_shipped_values_belong_to_todays_models(kwb, path):
    for plan, entry in json.loads(path.read_text())["plans"].items():
        lets = kwb.result("plan", plan, "m=16", "--defaults", "--target", path.stem)["let"]
        used = {name: lets[name] for name in entry["constants"]}
        assert used == pytest.approx(entry["constants"]), f"run kwb target {path.stem} --fit"


@pytest.mark.sweep
@pytest.mark.parametrize("path", SHIPPED, ids=lambda path: path.stem)
def test_the_shipped_values_follow_from_the_shipped_sweeps(kwb, path):
    fit = kwb.result("target", path.stem, "--fit")["fit"]
    rows = list(csv.DictReader(path.with_suffix(".csv").read_text().splitlines()))
    assert (fit["timings"], fit["skipped"]) == (len(rows), 0)
    assert fit["after"] == pytest.approx(fit["before"], abs=0.01)
