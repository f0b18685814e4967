"""A name that kwb ships after its first release gives way to one of the user's."""

import pytest

from agent_round import OP, PLAN, REFERENCE, SOURCE, add_op
from team_data import flashinfer_data_set

LATER = ["sample", "gemm_flipped"]  # an op and a plan


def listed(kwb):
    ops = [(op["name"], None) for op in kwb.result("list", "ops")["ops"]]
    return ops + [(plan["name"], plan["op"]) for plan in kwb.result("list", "plans")["plans"]]


def assert_is_the_users(kwb, name, op=OP["name"]):
    assert [entry for entry in listed(kwb) if entry[0] == name] == [(name, op)]
    assert "gives_way" not in kwb.result("show", name)
    assert kwb.result("check", name, "n=50", status=0)["params"] == {"n": 50}


def define(kwb, name):
    return kwb.call("define_op", definition={**OP, "name": name}, source=REFERENCE)


def propose(kwb, name, op=OP["name"]):
    return kwb.call("propose", definition={**PLAN, "name": name, "op": op}, source=SOURCE)


@pytest.mark.parametrize("name", LATER)
def test_a_plan_that_was_stored_before_an_upgrade_keeps_its_name(kwb, name):
    add_op(kwb)
    kwb.add_plan({**PLAN, "name": name}, SOURCE)
    assert_is_the_users(kwb, name)
    assert name not in kwb.result("show", "gemm")["plans"]
    assert (("sample_radix", "sample") in listed(kwb)) == (name != "sample")


@pytest.mark.parametrize("name", LATER)
def test_an_op_may_be_defined_under_a_later_name(kwb, name):
    assert kwb.result("show", name)["gives_way"]
    assert define(kwb, name)["ok"] and propose(kwb, "mine", name)["ok"]
    assert_is_the_users(kwb, name, op=None)


@pytest.mark.parametrize("name", LATER)
@pytest.mark.parametrize("tool", ["propose", "clone", "adopt"])
def test_a_plan_may_be_made_under_a_later_name(kwb, tool, name):
    add_op(kwb)
    if tool == "propose":
        assert propose(kwb, name)["ok"]
    elif tool == "clone":
        kwb.add_plan(PLAN, SOURCE)
        kwb.result("clone", PLAN["name"], name)
    else:
        kwb.write("mine.cu", SOURCE)
        launch = ("--grid", "ceil_div(n, 128)", "--block", 128)
        kwb.result("adopt", "mine.cu", OP["name"], "--name", name, *launch, status=0)
    assert_is_the_users(kwb, name)


@pytest.mark.parametrize("name", ["rmsnorm", "rmsnorm_vector"])
def test_the_first_release_s_names_are_reserved(kwb, name):
    add_op(kwb)
    assert "gives_way" not in kwb.result("show", name)
    assert not define(kwb, name)["ok"] and not propose(kwb, name)["ok"]
    kwb.add_plan({**PLAN, "name": name}, SOURCE)
    assert f"are named `{name}`" in kwb.error("check", name)["message"]


def test_a_shipped_op_keeps_its_name_once_the_user_builds_on_it(kwb):
    assert "is taken" in kwb.error("clone", "sample_radix", "sample")["message"]
    kwb.result("clone", "sample_radix", "mine")
    assert "exists already" in define(kwb, "sample")["error"]["message"]
    assert "is taken" in kwb.error("clone", "rmsnorm_vector", "sample")["message"]


def test_a_suite_may_be_imported_under_a_later_name(kwb):
    folder = flashinfer_data_set(kwb)
    assert kwb.result("show", "serving", "--kind", "suite")["definition"]["rows"]
    for _ in range(2):
        kwb.result("import", "flashinfer", folder, "--name", "serving")
    rows = kwb.result("show", "serving", "--kind", "suite")["definition"]["rows"]
    assert [row["op"] for row in rows] == ["gemm", "rmsnorm", "rmsnorm"]
    assert "exists" in kwb.error("import", "flashinfer", folder, "--name", "core")["message"]


def assert_is_the_users_entry(kwb, name):
    assert "wombat" in kwb.result("show", name)["text"]
    names = [entry["name"] for entry in kwb.result("list", "knowledge")["knowledge"]]
    assert names.count(name) == 1


def test_an_entry_that_was_stored_before_an_upgrade_keeps_its_id(kwb):
    assert "wombat" not in kwb.result("show", "prefix-sums")["text"]
    kwb.write("knowledge/team/prefix-sums.md", "# Prefix sums\n\nA wombat.\n")
    assert_is_the_users_entry(kwb, "prefix-sums")


@pytest.mark.parametrize("category", ["optimizations", "devices"])
def test_an_entry_may_be_added_under_a_later_id(kwb, category):
    added = kwb.result("kb", "add", "Prefix sums", "A wombat.", "--category", category)
    assert added["path"] == f"knowledge/{category}/prefix-sums.md"
    assert_is_the_users_entry(kwb, "prefix-sums")
    assert "exists" in kwb.error("kb", "add", "Prefix sums", "A quokka.")["message"]
