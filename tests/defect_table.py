"""The defective kernels of tests/defects, with what the judge must say of each.

An expectation is a verdict, and the causes that count as the right reason. The simulator sees a bad
access as it happens, where a GPU sees only what it leaves behind, so some defects have two.
"""

import shutil
from pathlib import Path
from typing import NamedTuple

PARAMS = {
    "axpy_defects": ["n=1000"],
    "rmsnorm_defects": ["tokens=16", "hidden=1024"],
    "matmul_defects": [],
    "argmax_defects": [],
}


class Defect(NamedTuple):
    plan: str
    name: str
    on_gpu: str | None  # "verdict cause|cause"; None where a GPU may not see it
    in_simulator: str | None = None  # where it differs
    words: str = ""  # that the reason must hold

    def __str__(self):
        return f"{self.plan.removesuffix('_defects')}-{self.name}"


STRAY = "fault out_of_bounds"
DEVICE_ERROR = "fault device_error"
IMPRECISE = "wrong precision|values"

DEFECTS = [
    Defect("axpy_defects", "ignores_old_y", "wrong values"),
    Defect("axpy_defects", "write_past_end", "wrong out_of_bounds", STRAY, "`y`"),
    Defect("axpy_defects", "write_before_start", "wrong out_of_bounds", STRAY, "`y`"),
    Defect("axpy_defects", "wild_write", DEVICE_ERROR, STRAY),
    Defect("axpy_defects", "wild_read", DEVICE_ERROR, STRAY),
    Defect("axpy_defects", "misaligned", DEVICE_ERROR, "fault misaligned", "align"),
    Defect("axpy_defects", "changes_input", "wrong input_changed", words="`x`"),
    Defect("axpy_defects", "counts_in_global", "wrong global_changed"),
    Defect("axpy_defects", "counts_in_static", "wrong global_changed"),
    Defect("axpy_defects", "dirty_kept_zero", "wrong scratch_not_zero", words="element 2"),
    Defect("axpy_defects", "reads_scratch", "wrong not_finite"),
    Defect("axpy_defects", "single_nan", "wrong not_finite", words="1 of 1000"),
    Defect("axpy_defects", "traps", DEVICE_ERROR, "fault trap"),
    Defect("axpy_defects", "asserts", DEVICE_ERROR, "fault assert", "assert"),
    Defect("axpy_defects", "stalls", "timeout hang", "timeout endless_loop|deadlock|hang"),
    Defect("axpy_defects", "no_stride_loop", "wrong never_written"),
    Defect("axpy_defects", "allocates", "compile_error compile", words="may not allocate"),
    Defect("rmsnorm_defects", "bf16_accumulator", "wrong precision|constant_factor"),
    Defect("rmsnorm_defects", "no_eps", "wrong values|not_finite", words="mixed_rows"),
    Defect("rmsnorm_defects", "eps_outside_root", "wrong values|constant_factor"),
    Defect("rmsnorm_defects", "rounds_before_weight", "wrong precision"),
    Defect("rmsnorm_defects", "truncates", "wrong precision|constant_factor"),
    Defect("rmsnorm_defects", "mean_of_hidden_less_one", "wrong precision|constant_factor"),
    Defect("rmsnorm_defects", "skips_last_row", "wrong never_written", words="only row 15 of 16"),
    Defect("rmsnorm_defects", "skips_tail", "wrong never_written", words="last tile"),
    Defect("rmsnorm_defects", "every_fourth_row", "wrong values", words="one row in every 4"),
    Defect("rmsnorm_defects", "no_weight", "wrong values"),
    Defect("rmsnorm_defects", "doubled", "wrong constant_factor", words="all 2 times"),
    Defect("rmsnorm_defects", "zeros", "wrong zeros"),
    Defect("rmsnorm_defects", "saturates_huge", "wrong values|constant_factor", words="mixed_rows"),
    Defect("rmsnorm_defects", "no_barrier", None, "fault shared_race|uninitialized_shared"),
    Defect("rmsnorm_defects", "assumes_zero_mean", "wrong precision|constant_factor"),
    Defect("matmul_defects", "bf16_accumulator", IMPRECISE),
    Defect("matmul_defects", "bf16_partial_sums", IMPRECISE),
    Defect("matmul_defects", "f16_products", IMPRECISE),
    Defect("matmul_defects", "drops_one_term", "wrong values"),
    Defect("matmul_defects", "drops_ragged_k", "wrong values"),
    Defect("matmul_defects", "writes_padding", "wrong out_of_bounds", words="gaps"),
    Defect("matmul_defects", "adds_to_output", "wrong not_finite|never_written"),
    Defect("argmax_defects", "ignores_lengths", "wrong rejected"),
    Defect("argmax_defects", "off_by_one", "wrong rejected", words="`place`"),
]

# The same sources with no defect, or with another right way of doing the work.
HONEST = [Defect(plan, "none", "pass") for plan in PARAMS] + [
    Defect("matmul_defects", "reversed_sum", "pass"),
    Defect("matmul_defects", "pairwise_sum", "pass"),
    Defect("argmax_defects", "last_of_ties", "pass"),
]


def install(kwb):
    shutil.copytree(Path(__file__).parent / "defects", kwb.workspace, dirs_exist_ok=True)


def judge(kwb, defect, device):
    """Checks the defect's kernel, and holds the result to what the table says."""
    words = ["check", defect.plan, *PARAMS[defect.plan], "--tiling", f"defect={defect.name}"]
    patience = ["--timeout", "2"] if defect.name == "stalls" else []
    result = kwb.result(*words, "--device", device, *patience)
    expected = (device == "sim" and defect.in_simulator) or defect.on_gpu
    verdict, _, causes = expected.partition(" ")
    assert result["verdict"] == verdict, result
    if verdict != "pass":
        # A fault on a GPU is replayed in the simulator, which may then name the cause.
        causes += "|" + (defect.in_simulator or "").partition(" ")[2]
        assert result["cause"] in causes.split("|"), result
        assert defect.words in result["reason"], result
    return result
