"""The matrix kernels and their baseline on an sm_90 card."""

import pytest

from gemm_table import ALL, LAYOUTS, assert_passes


@pytest.fixture(autouse=True)
def needs_hopper(kwb):
    if kwb.result("target")["arch"] != "sm_90a":
        pytest.skip("needs a Hopper GPU")


@pytest.mark.parametrize(("plan", "params", "tiling"), ALL)
def test_variant_passes(kwb, plan, params, tiling):
    assert_passes(kwb, "cuda:0", plan, params, tiling)


@pytest.mark.parametrize(
    "problem",
    [
        "gemm_simple m=256 n=512 k=53248",
        "gemm_simple m=16 n=512 k=4096 dtype=f16",
        # At unaligned sizes the library's epilogue is less precise than the op allows.
        "gemm_hopper m=256 n=512 k=1024 alpha=2 beta=0.5 with_bias=true activation=relu",
        f"gemm_hopper m=256 n=512 k=1024 batch=3 {LAYOUTS[-1]}",
        "gemm_fp8_hopper m=256 n=512 k=4096",
        "gemm_fp8_hopper m=4096 n=16384 k=512 scaling=block",
    ],
)
def test_cublaslt_passes_the_bound(kwb, problem):
    result = kwb.result("check", *problem.split(), "--baseline")
    assert (result["plan"], result["verdict"]) == ("cublaslt", "pass"), result
    assert result["cases_run"] >= 2


def test_a_tune_is_kept_and_found_by_a_new_workspace(kwb, tmp_path):
    shape = ["m=1536", "n=1280", "k=512"]
    kwb.write("shapes.csv", "m,n,k\n1536,1280,512\n")
    tuned = kwb.result("tune", "gemm", *shape, "--top", 3)
    assert tuned["best"]["speedup"] > 0.8 and "gemm_simple" in tuned["left_out"]
    assert kwb.result("export", "tuned", "shapes.csv")["rows"] == 1
    (kwb.workspace / ".kwb").rename(tmp_path / "old_store")
    assert kwb.result("plan", "gemm", *shape)["tiling"] == tuned["best"]["tiling"]


def test_a_search_without_top_polishes_its_winner(kwb):
    held = "--tiling=block_m=128,block_n=128,cluster_m=1,cluster_n=1,pingpong=true,split=1"
    assert kwb.result("tune", "gemm_hopper", "k=512", held)["tried"] == 8
    assert kwb.result("tune", "gemm_hopper", "k=512", held, "--top", 4)["tried"] == 1


def test_a_search_without_a_model_learns_in_rounds(kwb):
    search = ("tune", "rmsnorm_rows", "tokens=2048")
    learned = kwb.result(*search, "--top", 8)
    assert learned["counts"] == {"pass": 8} and learned["valid_tilings"] > 16
    assert learned["best"]["time_us"] < 1.1 * kwb.result(*search, "--exhaustive")["best"]["time_us"]
