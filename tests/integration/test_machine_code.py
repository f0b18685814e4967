"""What NVIDIA's assembler makes of the shipped kernels, as its disassembler shows."""

import importlib.metadata
import re
from pathlib import Path

import pytest

from inference_table import SERVING


def disassemble(kwb, *words):
    package = importlib.metadata.distribution("nvidia-cuda-nvdisasm")
    program = next(file for file in package.files if file.name == "nvdisasm")
    env = {**kwb.env, "PATH": f"{Path(program.locate()).parent}:{kwb.env['PATH']}"}
    return kwb.run("compile", *words, "--target=h100", "--emit=sass", "--output=-", env=env).stdout


@pytest.mark.parametrize(
    "params",
    [
        "chained=true",
        SERVING[0].split(maxsplit=1)[1],
        "batch=9 tokens=36 q_heads=8 kv_heads=4 head_dim=256 page_size=256 table_width=9 dtype=f16",
    ],
)
def test_no_hinted_copy_becomes_an_illegal_instruction(kwb, params):
    """ptxas gets a copy's cache policy wrong where its shared address has a uniform part."""
    copies = re.findall(r"LDGSTS.*", disassemble(kwb, "paged_attention_decode", *params.split()))
    assert copies
    assert [copy for copy in copies if re.search(r"desc\[UR\d*[13579]\]", copy)] == []


@pytest.mark.parametrize(
    ("m", "tiling"),
    [(13, "block_n=128,split=2,depth=4"), (29, "block_n=64,split=2,share=2,depth=1")],
)
def test_lanes_that_skip_a_store_meet_the_others_again(kwb, m, tiling):
    """BSSY and BSYNC enclose code in which lanes part. At these tilings ptxas may drop them."""
    code = disassemble(kwb, "gemm_decode", f"m={m}", "n=4096", "k=4096", "--tiling", tiling)
    outside = re.sub(r"BSSY.*?BSYNC", "BSYNC", code, flags=re.S)
    blocks = re.split(r"^\.L_x_\d+:", outside, flags=re.M)
    assert "STG" in code
    assert [block for block in blocks if re.search(r"@!?P\d BRA[^:]*STG", block)] == []


@pytest.mark.parametrize(
    "tiling", ["block_m=128,block_n=128,cluster_n=2", "block_m=128,block_n=192,cluster_m=2"]
)
def test_no_comparison_is_folded_into_a_clamp(kwb, tiling):
    """ptxas gets such a comparison backwards, and a block then takes the wrong tensor map."""
    code = disassemble(kwb, "gemm_hopper", "m=4096", "n=4096", "k=512", "--tiling", tiling)
    assert "MNMX.RELU" in code
    assert re.findall(r"MNMX\.RELU R\d+, P\d.*", code) == []
