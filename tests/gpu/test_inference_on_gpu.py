"""The inference corpus on a GPU, in the variants that its suite leaves out."""

import subprocess

import pytest

from inference_table import LONG_ROWS, RANKED, VARIANTS, assert_passes, check, repeat_exchange


def gpu_count():
    listed = subprocess.run(["nvidia-smi", "-L"], capture_output=True, text=True, check=True)
    return listed.stdout.count("GPU ")


@pytest.mark.parametrize("line", VARIANTS + LONG_ROWS)
def test_variant_passes(kwb, line):
    assert_passes(check(kwb, line))


@pytest.mark.parametrize("ranks", [2, 4, 8])
@pytest.mark.parametrize("line", RANKED)
def test_ranks_share_a_gpu_for_many_rounds(kwb, line, ranks):
    """Each timed launch is checked, and none resets the flags."""
    name, *params = line.split()
    if ranks < 8 or "all_to_all" not in name:
        repeat_exchange(kwb, name, 2)
    result = kwb.result("evaluate", name, *params, f"ranks={ranks}", "--timeout", 3, status=0)
    assert result["samples"] >= 40
    assert result["ranks_share_gpu"] and "nothing of a link" in result["warning"]


@pytest.mark.parametrize("line", RANKED)
def test_ranks_have_streams_and_memory_of_their_own(kwb, line):
    assert_passes(check(kwb, line, "--device", f"cuda:0+{min(gpu_count() - 1, 1)}", "--timeout", 3))


def test_multimem_needs_a_gpu_for_each_rank(kwb):
    result = check(kwb, "all_reduce_multimem")
    assert result["verdict"] == "unsupported" and "cuda:0+1" in result["reason"]


def test_more_ranks_than_gpus_are_refused(kwb):
    result = check(kwb, "all_reduce_peers ranks=4", "--device", "cuda:0+0")
    assert result["verdict"] == "unsupported" and "joins only 2" in result["reason"]
