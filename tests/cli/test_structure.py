"""Rules of the source tree that a compiler does not hold."""

import re
import subprocess

import pytest

from harness import BINARY, ROOT

WORKBENCH = ROOT / "workbench"


def test_a_folder_uses_only_those_before_it():
    table = (ROOT / "docs/architecture.md").read_text()
    order = re.findall(r"^\| `(\w+)/` \|", table, re.M)
    sources = sorted(WORKBENCH.glob("*/**/*.[ch]"))
    assert len(sources) > 100
    for source in sources:
        own = source.relative_to(WORKBENCH).parts[0]
        assert own in order, f"docs/architecture.md does not list {own}/"
        for used in re.findall(r'^#include "(\w+)/', source.read_text(), re.M):
            assert order.index(used) <= order.index(own), f"{source} includes {used}/"


def test_the_binary_needs_no_library_of_nvidia_s():
    needed = subprocess.run(["ldd", BINARY], capture_output=True, text=True, check=True).stdout
    assert "libc.so" in needed and not re.search(r"lib(cuda|cupti|cublas|nvrtc|nvidia)", needed)


@pytest.mark.parametrize("page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=str)
def test_links_lead_somewhere(page):
    prose = re.sub(r"`[^`\n]*`", "", page.read_text())
    for link in re.findall(r"\]\((?!https?:)([^)#]+)", prose):
        assert (page.parent / link).exists(), link
