"""`make demo`."""

import subprocess

from harness import BINARY, HAS_GPU, ROOT

DEMO = ROOT / "scripts/demo"


def test_the_demo_plays_its_round_and_leaves_nothing_behind(tmp_path):
    command = ["env", f"TMPDIR={tmp_path}", DEMO, BINARY]
    shown = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    assert "Wrong my_norm_v2" in shown and "Passed my_norm_v2" in shown
    assert ("Measured" in shown) == HAS_GPU
    assert not list(tmp_path.iterdir())
