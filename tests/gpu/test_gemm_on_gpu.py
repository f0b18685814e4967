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
        # At unaligned sizes the library adds its bias to a sum that it has already rounded.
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
