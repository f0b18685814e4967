"""Shell completion and the man page, which both come from the table of tools."""

import re
import subprocess

import pytest

from exporting import add_center
from harness import BINARY


@pytest.mark.parametrize(
    "line, words",
    [
        ("kwb tun", ["tune"]),
        ("kwb kb ", ["add", "search"]),
        ("kwb export c cent", ["center", "center_stages"]),
        ("kwb check center_stages ", ["gain=", "n=", "shifted="]),
        ("kwb check  rmsnorm_rows tokens=1 dtype=f1", ["dtype=f16"]),
        ("kwb check center_stages --til", ["--tiling"]),
        ("kwb check center_stages --tiling a=1,t", ["a=1,threads="]),
        ("kwb check center --device s", ["sim"]),
        ("kwb completion z", ["zsh"]),
        ("kwb export c center --out ", []),
        ("kwb nonsense ", []),
    ],
)
def test_words(kwb, line, words):
    add_center(kwb)
    assert sorted(kwb.run("completion", f"--line={line}").stdout.split()) == words


def test_bash_gets_only_what_follows_its_own_word_break(kwb):
    script = kwb.run("completion", "bash").stdout
    call = 'COMP_LINE="kwb check rmsnorm dtype=bf"; COMP_POINT=${#COMP_LINE}; _kwb "$1" bf ='
    command = ["bash", "-c", f'{script}\n{call}; echo "${{COMPREPLY[@]}}"', "bash", BINARY]
    assert subprocess.check_output(command, env=kwb.env, text=True) == "bf16\n"
    assert "tcsh" in kwb.error("completion", "tcsh")["message"]


def test_the_man_page_has_every_command(kwb):
    page = kwb.run("tools", "--format", "man").stdout
    reference = kwb.run("tools", "--format", "markdown").stdout
    commands = re.findall(r"^### (\w+)$", reference, re.M)
    assert len(commands) > 20
    for command in commands:
        assert f".SS \\&kwb {command.replace('_', ' ')} " in page
    assert ".B \\&\\-\\-tiling a=1,b=2\n" in page
