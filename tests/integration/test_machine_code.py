"""What NVIDIA's assembler makes of the shipped kernels, as its disassembler shows."""

import importlib.metadata
import re
from pathlib import Path

import pytest

from inference_table import SERVING


@pytest.fixture(scope="module")
def disassembler():
    package = importlib.metadata.distribution("nvidia-cuda-nvdisasm")
    program = next(file for file in package.files if file.name == "nvdisasm")
    return Path(program.locate()).parent


@pytest.mark.parametrize(
    "params",
    [
        "chained=true",
        SERVING[0].split(maxsplit=1)[1],
        "batch=9 tokens=36 q_heads=8 kv_heads=4 head_dim=256 page_size=256 table_width=9 dtype=f16",
    ],
)
def test_no_hinted_copy_becomes_an_illegal_instruction(kwb, disassembler, params):
    """ptxas gets a copy's cache policy wrong where its shared address has a uniform part."""
    words = (
        "paged_attention_decode",
        *params.split(),
        "--target=h100",
        "--emit=sass",
        "--output=-",
    )
    env = {**kwb.env, "PATH": f"{disassembler}:{kwb.env['PATH']}"}
    copies = re.findall(r"LDGSTS.*", kwb.run("compile", *words, env=env).stdout)
    assert copies
    assert [copy for copy in copies if re.search(r"desc\[UR\d*[13579]\]", copy)] == []
