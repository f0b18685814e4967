"""Searches and suites in shards, and over several devices."""

import json

import pytest

import saxpy
from serving import FLAWED_COUNTS, SEARCH, candidates, essence, flawed_workspace, stored_runs


def test_shards_split_a_search_and_devices_merge_it(tmp_path):
    kwb = flawed_workspace(tmp_path, "workspace")
    shards = [
        kwb.result(*SEARCH, "--device", "sim", "--shard", f"{i}/5", status=0) for i in range(1, 6)
    ]
    assert [len(shard["candidates"]) for shard in shards] == [3, 3, 2, 2, 2]
    assert all(shard["best"] is None for shard in shards)
    assert not (kwb.workspace / "devlogs").exists()
    listed = [
        (c["plan"], json.dumps(c["tiling"]), c["verdict"]) for s in shards for c in s["candidates"]
    ]

    (kwb.workspace / ".kwb/store.db").unlink()
    single = kwb.result(*SEARCH, "--device", "sim")
    assert sorted(listed) == sorted(candidates(kwb)) and single["counts"] == FLAWED_COUNTS

    (kwb.workspace / ".kwb/store.db").unlink()
    merged = kwb.result(*SEARCH, "--device", "sim,sim,sim")
    assert sorted(listed) == sorted(candidates(kwb))
    assert essence(merged) == essence({**single, "device": "sim,sim,sim", "reused": 4})


def test_a_suite_keeps_its_order(kwb):
    saxpy.install(kwb)
    rows = [{"op": "saxpy", "params": {"n": n}} for n in range(1, 6)]
    kwb.write("plans/suites/five.json", {"format": 1, "rows": rows})

    def sizes(*words):
        result = kwb.result("bench", "five", "--top", 1, *words, status=0)
        assert result["complete"]
        return [row["params"]["n"] for row in result["rows"]]

    assert sizes("--device", "sim,sim") == [1, 2, 3, 4, 5]
    assert len(stored_runs(kwb)) == 5
    assert sizes("--device", "sim", "--shard", "2/3") == [2, 5]
    assert sizes("--device", "sim", "--shard", "7/7") == []


@pytest.mark.parametrize("shard", ["0/4", "5/4", "1", "1/", "a/b", "1/4x", "-1/4", "1/1001", ""])
def test_a_bad_shard_is_explained(kwb, shard):
    assert "is no shard" in kwb.error("tune", "rmsnorm", "--shard", shard)["message"]


def test_bad_combinations_are_explained(kwb, tmp_path):
    assert "is no device" in kwb.error("tune", "rmsnorm", "--device", "sim,gpu")["message"]
    kwb.error("tune", "rmsnorm", "--device", "sim,sim", "--shard", "1/2")
    kwb.error("tune", "rmsnorm", "--slurm", "--shard", "1/2")
    kwb.error("tune", "rmsnorm", "--slurm=0")
    kwb.error("tune", "rmsnorm", "--slurm", "--sbatch", "'open")
    kwb.error("tune", "rmsnorm", "--sbatch", "--time=1")
    kwb.error("check", "rmsnorm", "--slurm")
    kwb.env["PATH"] = str(tmp_path)
    assert "tokns" in kwb.error("tune", "rmsnorm", "tokns=1", "--slurm")["message"]
    assert "sbatch" in kwb.error("tune", "rmsnorm", "--slurm", 2, status=3)["message"]
