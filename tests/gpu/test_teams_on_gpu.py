"""A remote search, and one over several devices, with real timing."""

from serving import FLAWED_COUNTS, SEARCH, flawed_workspace, serve, stored_runs


def test_a_remote_search_on_two_devices_holds_one_last_round(kwb, tmp_path):
    laptop = flawed_workspace(tmp_path, "laptop")
    laptop.env["CUDA_VISIBLE_DEVICES"] = ""
    with serve(kwb) as server:
        result = laptop.result(*server.remote(laptop), *SEARCH, "--device", "cuda:0,cuda:0")
    assert result["measured"] and result["best"]["time_us"] > 0
    assert result["counts"] == FLAWED_COUNTS
    runs = stored_runs(laptop)
    screened = [run for run in runs if run["kind"] == "screen"]
    finals = [run for run in runs if run["kind"] == "final"]
    assert len(screened) == len({str(run["tiling"]) for run in screened}) == 12
    assert len(finals) == 1 + len(result["runners_up"])
    assert min(run["at"] for run in finals) > max(run["at"] for run in screened)
    assert stored_runs(kwb) == []
