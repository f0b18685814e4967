"""The slow kernels of tests/bottlenecks, with what a profile must say of each."""

import shutil
from pathlib import Path

# The flaw, the bottleneck, and the entry that must be suggested first with its figure.
FLAWS = [
    ("stride", "locality", "uncoalesced-access", "sector_efficiency"),
    ("banks", "locality", "swizzles", "bank_conflicts"),
    ("one_block_per_sm", "latency", "one-block-per-sm", "blocks"),
]


def install(kwb):
    shutil.copytree(Path(__file__).parent / "bottlenecks", kwb.workspace, dirs_exist_ok=True)


def profile(kwb, flaw, *more):
    install(kwb)
    return kwb.result("profile", "mirror_flawed", "--tiling", f"flaw={flaw}", *more, status=0)
