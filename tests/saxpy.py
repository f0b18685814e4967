"""The worked example of docs/formats.md, as a small op for tests to bend."""

import json
import re

from harness import ROOT

OP_PATH = "plans/saxpy/op.json"
PLAN_PATH = "plans/saxpy/saxpy_strided.json"
SOURCE_PATH = "kernels/saxpy/saxpy_strided.cu"
PLAN = "saxpy_strided"

# Each listing follows a paragraph that starts with its path.
LISTING = r"^((?:plans|kernels)/saxpy/\S+) [^`]*```\w+\n(.*?)```"
FILES = dict(re.findall(LISTING, (ROOT / "docs/formats.md").read_text(), re.M | re.S))

# The plan's source, made to hold up the compiler for good.
MACROS = "".join(f"#define M{i + 1} M{i} M{i} M{i} M{i}\n" for i in range(30))
ENDLESS_COMPILE = f"#define M0\n{MACROS}M30\n{FILES[SOURCE_PATH]}"


def endless_when(condition, source=FILES[SOURCE_PATH]):
    """The source, made to run for good where the condition holds, as in one tiling of a search."""
    return source.replace("  for (", f"  while ({condition}) *(volatile float *)y = 0;\n  for (")


def op(**changes):
    return {**json.loads(FILES[OP_PATH]), **changes}


def plan(**changes):
    return {**json.loads(FILES[PLAN_PATH]), **changes}


def stage(**changes):
    return {**plan()["stages"][0], **changes}


def install(kwb, code=None, **plan_changes):
    for path, text in FILES.items():
        kwb.write(path, text)
    if plan_changes:
        kwb.write(PLAN_PATH, plan(**plan_changes))
    if code is not None:
        kwb.write(SOURCE_PATH, code)
    return PLAN
