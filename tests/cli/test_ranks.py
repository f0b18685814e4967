"""Plans with several ranks: their launches, their mistakes, and the simulator's multicast."""

import json

import pytest

from exporting import build_runtime
from inference_table import assert_passes, check, definition, repeat_exchange, spoil
from network_table import add_protocols
from rank_launches import Program, pointer, words_of

SIM = ("--device", "sim")
PEERS = "all_reduce_peers tokens=3 hidden=72"
MULTIMEM = "all_reduce_multimem tokens=3 hidden=72 ranks=4"


def overlay(kwb, name, **changes):
    plan = {key: value for key, value in (definition(name) | changes).items() if value is not None}
    kwb.write(f"plans/{plan['op']}/{name}.json", plan)


def with_args(name, *args):
    [stage] = definition(name)["stages"]
    return [stage | {"args": [*args, *stage["args"][len(args) :]]}]


def test_each_rank_follows_only_its_own_stages(kwb):
    planned = kwb.result("plan", "moe_combine_all_reduce_fused", "ranks=2", "tokens=100", status=0)
    assert [(one["kernel"], one["rank"], one["after"]) for one in planned["launches"]] == [
        ("moe_combine_wide", 0, []),
        ("moe_combine_wide", 1, []),
        ("all_reduce_peers", 0, [0]),
        ("all_reduce_peers", 1, [1]),
    ]


def test_eight_ranks_pass_five_rounds_in_a_row(kwb):
    repeat_exchange(kwb, "all_reduce_peers", 5)
    assert_passes(check(kwb, PEERS, "ranks=8", *SIM))


def test_multimem_sums_over_the_ranks_and_reaches_them_all(kwb):
    assert_passes(check(kwb, MULTIMEM, *SIM))


@pytest.mark.parametrize(
    ("line", "args", "words"),
    [
        (MULTIMEM, ["x"], "an ordinary address"),
        (PEERS, [{"struct": [{"multicast": "x"}] * 8}], "only multimem instructions may"),
    ],
)
def test_multicast_and_plain_addresses_do_not_mix(kwb, line, args, words):
    name = line.split()[0]
    overlay(kwb, name, stages=with_args(name, *args))
    result = check(kwb, line, *SIM)
    assert result["verdict"] == "fault" and words in result["reason"]


def test_scratch_is_not_written_while_a_peer_reads_it_in_the_launch_before(kwb):
    spoil(kwb, "all_reduce/all_reduce_peers.cu", "barrier.sync();  // no peer", "// no peer")
    result = check(kwb, "moe_combine_all_reduce_fused tokens=70 hidden=24 top_k=2", *SIM)
    assert result["cause"] == "global_race" and "`inbox`" in result["reason"]


@pytest.mark.slow
def test_a_rank_that_never_arrives_is_reported(kwb):
    spoil(kwb, "include/kwb/ranks.cuh", "threadIdx.x >= Ranks)", "threadIdx.x >= Ranks || rank)")
    result = check(kwb, PEERS, *SIM)
    assert result["verdict"] == "timeout" and "polls byte 4 of `arrivals`" in result["reason"]


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"ranks": None}, "no other ranks to reach"),
        ({"dynamic": ["ranks"]}, "cannot be dynamic"),
        ({"maps": {"m": {"tensor": "x", "box": [1, 1, 8]}}}, "cannot have tensor maps"),
        ({"stages": with_args("all_reduce_peers", {"peers": "z"})}, "no tensor `z`"),
        (
            {"ranks": None, "stages": [{"id": "inner", "plan": "all_reduce_multimem"}]},
            "a stage of one that has none",
        ),
    ],
)
def test_a_misuse_of_ranks_is_explained(kwb, changes, words):
    overlay(kwb, "all_reduce_peers", **changes)
    assert words in kwb.error("plan", "all_reduce_peers", "ranks=8")["message"]


@pytest.mark.parametrize(("ranks", "why"), [(3, "outermost dimension"), (9, "more ranks")])
def test_the_ranks_must_fit_the_tensors(kwb, ranks, why):
    overlay(kwb, "all_reduce_peers", ranks=ranks)
    violations = kwb.result("plan", "all_reduce_peers", "ranks=2", status=1)["violations"]
    assert any(why in violation["why"] for violation in violations)


@pytest.mark.parametrize("device", ["cuda:0+", "cuda:+1", "cuda:0+x", "cuda:0" + "+1" * 8])
def test_a_malformed_list_of_gpus_is_refused(kwb, device):
    assert "cuda:0+1" in kwb.error("check", "all_reduce_peers", "--device", device)["hint"]


@pytest.mark.slow
def test_the_runtime_and_an_export_give_a_rank_its_peers(kwb):
    program = Program(kwb, "all_reduce_peers", ranks=4, tokens=3, hidden=72)
    [launched], _ = program.finish(2, program.start(2))
    x, y, barrier = (words_of(argument) for argument in launched["args"][:3])
    assert x == [pointer(peer, 0) for peer in range(4)] + [0] * 4
    assert y[:4] == [pointer(peer, 1) for peer in range(4)]
    assert barrier == [pointer(peer, 3) for peer in range(4)] + [0] * 4 + [2]
    assert "in peer 1: `x` is missing" in program.start(2, LOSE_PEER="1").communicate()[1]
    assert "a rank from 0 to 3" in program.start(4).communicate()[1]
    launch, _ = build_runtime(kwb)
    assert "addresses of its peers" in launch(json.loads(program.request), 2).stderr


def test_a_stored_program_keeps_its_hash(kwb):
    """The hash is the one that this launch had while each rank's stages were copied into it."""
    add_protocols(kwb)
    stage = {"kernel": "idle", "grid": 1, "block": 32}
    stage["args"] = ["y", {"peers": "x"}, {"multicast": "y"}, "rank"]
    source = "struct P { int *p[8]; };\n__global__ void idle(int *, P, int *, int) {}\n"
    kwb.add_plan({"name": "idle", "op": "shift", "ranks": "ranks", "stages": [stage] * 2}, source)
    kwb.result("check", "idle", *SIM)
    kwb.result("export", "runs", "runs.jsonl")
    assert "8cbd8dd86a4766f1c187db64b917b41d" in (kwb.workspace / "runs.jsonl").read_text()
