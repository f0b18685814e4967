"""What the shipped entries, the primitives' reference and the skills say is so."""

import json
import os
import re
import subprocess

import pytest

from harness import BINARY, HAS_GPU, LANGUAGES, ROOT, corpus_plans

ENTRIES = sorted(ROOT.glob("knowledge/*/*.md"))
SKILLS = sorted(ROOT.glob("skills/*/SKILL.md"))
HEADERS = sorted(ROOT.glob("kernels/include/kwb/*.cuh"))


def blocks(path, language):
    return re.findall(rf"^```{language}\n(.*?)^```", path.read_text(), re.M | re.S)


def test_every_entry_is_sound_and_whole(kwb):
    assert len(ENTRIES) >= 30
    (kwb.workspace / ".kwb").mkdir()  # so that the index is made only once
    assert "problems" not in kwb.result("kb", "search", "kernel")
    ids = {path.stem for path in ENTRIES}
    for path in ENTRIES:
        text = path.read_text()
        assert kwb.result("show", path.stem)["text"] == text, "something else has this name"
        sections = re.findall(r"^## (.*)", text, re.M)
        assert sections == ["When", "Mechanism", "How", "Pitfalls", "Evidence"], path
        plans = re.findall(r"\w+", re.search(r"^evidence: (.*)", text, re.M)[1])
        assert set(plans) <= set(corpus_plans(LANGUAGES)), path
        assert bool(plans) != ("## Evidence\n\nUntested" in text), path
        assert set(re.findall(r"\b[Ss]ee\s([a-z0-9]+(?:-[a-z0-9]+)+)", text)) <= ids, path
        for fragment in blocks(path, "json"):
            assert json.loads(fragment)


def test_plans_name_techniques_that_exist():
    for path in ROOT.glob("plans/*/*.json"):
        techniques = json.loads(path.read_text()).get("techniques", [])
        assert set(techniques) <= {entry.stem for entry in ENTRIES}, path


@pytest.mark.parametrize(
    ("query", "wanted"),
    [
        ("prefill vs decode", "prefill-and-decode"),
        ("__launch_bounds__", "launch-bounds"),
        ("vectorized loads float4", "vector-width"),
        ("sub-warp reduction", "sub-warp-reduction"),
        ("grid.sync() or a second kernel launch?", "grid-barrier"),
        ("PDL", "dependent-launch"),
        ("double buffering", "multi-buffering"),
        ("shared memory bank conflicts", "swizzles"),
        ("warp specialization", "warp-specialisation"),
        ("one block per SM", "one-block-per-sm"),
        ("thread vs grid synchronization", "synchronisation-scope"),
        ("when is cuTile not enough", "block-level-languages"),
        ("tma_store_commit", "tma.cuh"),
    ],
)
def test_a_plain_question_finds_its_answer(kwb, query, wanted):
    assert wanted in [entry["id"] for entry in kwb.result("kb", "search", query)["entries"][:2]]


@pytest.mark.slow
@pytest.mark.parametrize("path", [p for p in ENTRIES if blocks(p, "cuda")], ids=lambda p: p.stem)
def test_snippets_compile(kwb, path):
    stage = {"kernel": "probe", "grid": [1], "block": [1], "args": []}
    for snippet in blocks(path, "cuda"):
        assert "__global__" in snippet  # or its inline PTX would never reach the assembler
        source = snippet + 'extern "C" __global__ void probe() {}\n'
        kwb.add_plan({"name": "snippet", "op": "rmsnorm", "stages": [stage]}, source)
        result = kwb.result("compile", "snippet", "--target", "h100")
        assert (result["verdict"], result["diagnostics"]) == ("pass", [])


def test_the_reference_has_every_public_function_and_no_body(kwb):
    reference = kwb.result("show", "primitives")["text"]
    code = "".join(re.findall(r"```cuda\n(.*?)```", reference, re.S))
    assert "asm" not in code and "return " not in code and "#" not in code
    for header in HEADERS:
        public = re.sub(
            r"namespace (kwb::)?detail .*?// namespace \S+", "", header.read_text(), flags=re.S
        )
        for name in re.findall(r"^__device__ [^(]*?(\w+)\(", public, re.M):
            assert f"{name}(" in code, f"{header.name}: {name}"


def test_prose_names_only_primitives_that_exist(kwb):
    reference = kwb.result("show", "primitives")["text"]
    for path in ENTRIES + SKILLS:
        for name in re.findall(r"kwb::(\w+)", path.read_text()):
            assert re.search(rf"\b{name}\b", reference), f"{path}: {name}"


def test_the_reference_follows_a_workspace_s_own_header(kwb):
    kwb.write(
        "kernels/include/kwb/mine.cuh",
        "// Mine.\n#pragma once\nnamespace kwb {\n\n// Adds {one}.\ntemplate <int N = 1>\n"
        '__device__ int bump(int x) {\n  asm("{ ;");  // }\n  return x + N;\n}\n\n'
        "class Box {\n public:\n  __device__ Box(int x) : kept(x) {}\n\n"
        " private:\n  int kept;\n};\n}\n",
    )
    assert kwb.result("show", "kwb::bump")["text"] == (
        "## `#include <kwb/mine.cuh>`\n\nMine.\n\n"
        "```cuda\n// Adds {one}.\ntemplate <int N = 1>\n__device__ int bump(int x);\n```\n"
    )
    assert (
        "class Box {\n public:\n  __device__ Box(int x);\n};" in kwb.result("show", "Box")["text"]
    )
    kwb.write("kernels/include/kwb/mine.cuh", "namespace kwb { struct A { void f( { '\" /*")
    assert "warp_sum" in kwb.result("show", "primitives")["text"]


def test_skills_are_listed_and_have_a_contract(kwb):
    listed = kwb.result("list", "skills")["skills"]
    assert [skill["name"] for skill in listed] == [path.parent.name for path in SKILLS]
    assert len(listed) >= 5 and all("Use " in skill["summary"] for skill in listed)
    for path in SKILLS:
        text = kwb.result("show", path.parent.name)["text"]
        assert json.loads(re.search(r"## Output contract.*```json\n(.*)```", text, re.S)[1])


@pytest.mark.slow
@pytest.mark.parametrize("path", SKILLS, ids=lambda path: path.parent.name)
def test_a_skill_s_commands_run(kwb, path):
    env = {**kwb.env, "PATH": f"{BINARY.parent}{os.pathsep}{kwb.env['PATH']}"}
    assert blocks(path, "sh")
    for script in blocks(path, "sh"):
        if script.startswith("# needs its package"):
            continue  # tests/integration/test_python_languages.py runs these
        done = subprocess.run(
            ["bash", "-ec", script], cwd=kwb.workspace, env=env, capture_output=True, text=True
        )
        lacks_gpu = script.startswith("# needs a GPU") and not HAS_GPU
        expected = 3 if lacks_gpu else 1 if script.startswith("# must fail") else 0
        assert done.returncode == expected, script + done.stdout + done.stderr
