"""The `layout` tool: known answers, refusals, bad input and pictures."""

import json
import os
import pty
import re
import shlex
import subprocess
from random import Random
from xml.etree import ElementTree

import pytest

from harness import ROOT
from layout_oracle import Calculator, Layout

CASES = ROOT.parent / "shared/cases/layout.jsonl"
NESTED = "(4,(2,3)):(6,(3,1))"
LDMATRIX = "((8,4),8):((1,64),8)"


@pytest.fixture
def ask(kwb):
    calculator = Calculator(kwb)
    yield calculator
    calculator.close()


@pytest.mark.skipif(not CASES.exists(), reason="the recorded answers of CuTe are not here")
def test_answers_as_cute_does(ask):
    cases = [json.loads(line) for line in CASES.read_text().splitlines()]
    assert len(cases) > 400
    for case in cases:
        result = ask.result(case["fn"], *case["args"]) or {}
        assert result.get("value") == case.get("result"), case
        assert result.get("offset") == case.get("offset"), case


ANSWERS = {
    "(_4,8):(_1,_-4)": "(4,8):(1,-4)",
    " ( _4 ) : ( _2 ) ": "(4):(2)",
    "(_4,_6):(_1@0,_1@1)": "(4,6):(1@0,1@1)",
    "Sw<3,3,3> o _0 o (_8,_64):(_64,_1)": "Sw<3,3,3> o 0 o (8,64):(64,1)",
    "Sw<3,4,3> o smem_ptr[16b](unset) o (_8,_64):(_64,_1)": "Sw<3,3,3> o 0 o (8,64):(64,1)",
    "eval(ArithTuple(_3,_0) o (4,6):(1@0,1@1), 5)": "(4,1)",
    f"(size({NESTED}), cosize({NESTED}), rank({NESTED}), depth({NESTED}))": "(24,24,2,2)",
    f"(eval({NESTED}, 13), eval({NESTED}, (1,3)), eval({NESTED}, (1,(1,1))))": "(10,10,10)",
    "eval((4,2):(1,10), 9)": "21",
    f"({NESTED})[0][1]": "(2,3):(3,1)",
    f"eval(slice({NESTED}, (_,(1,_))), (1,1))": "10",
    "layout((4,(2,3)))": "(4,(2,3)):(1,(4,8))",
    "layout(4:2, row_major((2,3)))": "(4,(2,3)):(2,(3,1))",
    "compose((12,(4,8)):(59,(13,1)), <3:4,8:2>)": "(3,(2,4)):(236,(26,1))",
    "compose((8,6,2):(6,1,48), (_,3))": "(8,3,2):(6,1,48)",
    "compose((8,8):(100,1), (4,8):(2@1,1@0))": "(4,8):(2,100)",
    "complement((2,2):(1,5), 20)": "(2,2):(2,10)",
    "greatest_common_domain((5,3,4), (10,6))": "(5,2):(1,30)",
    "greatest_common_domain((6,35), (15,14))": "(3,7):(1,30)",
    "greatest_common_domain((5,3), (3,5))": "(1):(0)",
    "identity((4,(2,3)))": "(4,(2,3)):(1@0,(1@0@1,1@1@1))",
    "eval(zipped_divide((10,6), (4,2)), ((3,1),(2,0)))": "(11,1)",
    "cosize(Sw<1,0,1> o 0 o 3:1)": "4",
    "(eval(4:F3, 1), eval(4:F3, 2), eval(4:F3, 3))": "(3,6,5)",
    "f2(Sw<3,3,3> o 0 o (8,64):(64,1))": "(8,64):(F72,F1)",
    "right_inverse((8,8):(F9,F1))": "(8,8):(F8,F9)",
    "compose(Sw<3,3,3> o 0 o 512:1, Sw<3,3,3> o 0 o 512:1)": "512:F1",
    "einfold('(ab)c -> a(bc)', ((2,3),4):((1,2),6))": "(2,(3,4)):(1,(2,6))",
    "einfold('ij -> ji', (4,5,6):(1,4,20))": "(5,4,6):(4,1,20)",
    "einfold('i -> (i)', (4,5):(1,4))": "((4,5)):((1,4))",
    "einfold('ij -> j', (4,5):(1,4))": "5:4",
    "im2col((1,4,4,1):(16,4,1,1), 2)": "((1,(3,3)),((2,2),1)):((16,(4,1)),((4,1),1))",
    "plan_copy((8,4):(1,16), (4,8):(1,4), 2).run": "8",
    "plan_copy((4,8):(1,4), (4,8):(8,1), 2).run": "1",
    "plan_copy((4,3):(1,0), (4,3):(1,0), 4).dst": "(4):(1)",
    "plan_copy((8,4):(1,12), (8,4):(1,8), 2).vector": "4",
    "copy_tile((256,3136,64):(3136,1,802816), (256,3136,64):(1,256,802816), 64, 32)": "(32,64,1)",
    "solve_swizzle((32,32):(32,1), 4, (32,1):(1,0), (32,1):(32,0)).swizzle": "(5,0,5)",
    f"solve_swizzle((8,64):(64,1), 2, {LDMATRIX}, ((8,4),8):((64,1),8)).swizzle": "(3,3,3)",
    "banks((32,32):(32,1), (32,1,32):(1,0,32), 4).wavefronts": "1024",
    "conflict_free((32,32):(33,1), (32,1):(1,0), 4)": "1",
    "fragment('wgmma.m64nNk16.bf16.c', 128).tile": "(64,128)",
}


def test_known_answers(ask):
    assert {text: ask.result(text)["value"] for text in ANSWERS} == ANSWERS


def test_results_beside_the_value(ask):
    assert ask.result("stencil_divide", "5:1", 3, 2, 1, (1, 1)) == {
        "value": "(3,3):(2,1)",
        "offset": -1,
    }
    assert ask.result("slice", "Sw<3,3,3> o 0 o (8,64):(64,1)", (3, "_")) == {
        "value": "Sw<3,3,3> o 192 o (64):(1)",
        "offset": 0,
    }
    cost = ask.result("banks", "(8,64):(64,1)", LDMATRIX, 2)
    assert cost == {"ways": 8, "wavefronts": 32, "ideal": 4}


def test_fragments_are_those_of_the_ptx_isa(ask):
    def places(name):
        result = ask.result("fragment", name)
        layout, rows = Layout.read(result["value"]), int(result["tile"][1:].split(",")[0])
        threads = layout.modes[0].size
        for index, at in enumerate(layout.values()):
            warp, lane = divmod(index % threads, 32)
            yield (warp, *divmod(lane, 4), index // threads), (at % rows, at // rows)

    for name in ("mma.m16n8k16.f16.a", "mma.m16n8k16.f16.c", "wgmma.m64n256k16.bf16.d"):
        for (warp, g, q, i), place in places(name):
            assert place == (16 * warp + g + 8 * (i >> 1 & 1), 8 * (i >> 2) + 2 * q + (i & 1))
    for (_, g, q, i), place in places("mma.m16n8k16.bf16.b"):
        assert place == (g, 8 * (i >> 1) + 2 * q + (i & 1))


HUGE = 2**62
REFUSALS = {
    "compose((4,6,8):(2,3,5), 6:3)": "stride divisibility",
    "compose((4,6):(1,5), 6:1)": "shape divisibility",
    "compose((6,2):(1,7), (3,2):(2,3))": "the carry condition",
    "compose(8:1, 4:-1)": "negative stride",
    "compose(8:1, (2,2))": "more modes",
    "compose((4,4):(1,5), 8:F3)": "not linear over F2",
    "complement((2,2):(1,1), 8)": "overlap",
    "left_inverse((2,2):(2,5))": "2 does not divide 5",
    "right_inverse(Sw<1,0,1> o 0 o 3:1)": "power of two",
    "right_inverse(slice((4,4):(1,4), (_,1)))": "origin",
    "zipped_divide((4,4):(1,4), (_,2))": "no tile",
    "einfold('ii -> i', (2,2):(1,2))": "twice",
    "einfold('ij -> k', (2,2):(1,2))": "`k` does not stand on the left",
    "einfold('(ab)c -> a', (2,2):(1,2))": "does not fit",
    "stencil_divide(2:1, 3)": "fit nowhere",
    "plan_copy((4,3):(1,4), (4,3):(1,0), 4)": "write after write",
    "plan_copy((4,3):(1,4), (4,3):(1,3), 4)": "both go to the destination 3",
    "plan_copy(4:1, 5:1, 4)": "4 elements and the destination 5",
    "banks(64:1, (16,1):(1,0), 4)": "16 lanes",
    "banks(256:1, (32,8):(8,1), 4)": "not 8 values of 4",
    "banks(256:1, (32,2):(1,32), 4)": "lane 0 touches the offsets (0,32)",
    "banks(16:1, (32,1):(1,0), 4)": "outside",
    "solve_swizzle((32,2):(1,0), 4, (32,1):(1,0))": "twice",
    "fragment('wgmma.m64n12k16.bf16.c')": "no instruction",
    "(4,8):(1,4,2)": "do not match",
    "(4,0):(1,4)": "0 is no extent",
    "(4,4):(1,F4)": "mixes kinds",
    "(4,4):(1@0,1@1@0)": "both a number and a tuple",
    "Sw<3,3,2> o 0 o 8:1": "no swizzle",
    "Sw<1,0,1> o smem_ptr[16b](unset) o 8:1": "tear",
    "eval((4,4):(1,4), (1,2,3))": "no coordinate",
    "(4,8:(1,4)": "do not match",
    "(4,8):(1,4": "expected `)`\n    (4,8):(1,4\n              ^",
    "4:1 o 2:1": "use compose()",
    "": "expected a layout",
    "size(4, 5)": "cannot take 2 arguments",
    "99999999999999999999:1": "overflows",
    f"({HUGE},2):(0,0)": "overflows",
    f"cosize(4:{HUGE})": "overflows",
    f"eval(4:{HUGE}, 2)": "overflows",
    f"eval(4:F{HUGE}, 2)": "overflows",
    f"compose(4:{HUGE}, 2:2)": "overflows",
    f"logical_product({HUGE}:1, 4)": "overflows",
    "(" * 40 + "1" + ")" * 40: "nested",
    "(" * 4000 + "1" + ")" * 4000: "nested",
    "flatten(" * 900 + "1" + ")" * 900: "nested",
    f"einfold('a -> {'(' * 4000}a', 4:1)": "cannot go on",
    "einfold('a -> aaaa', " * 20 + "1:0" + ")" * 20: "more than 256 leaves",
    "1," * 5000: "longer than",
}


def test_a_refusal_says_what_failed(ask):
    for text, problem in REFUSALS.items():
        error = ask.reply(text).get("error", {})
        assert problem in error.get("message", "") and error["hint"], (text[:80], error)


def test_mutated_text_is_answered_or_refused(ask):
    random = Random(1)
    texts = [*ANSWERS, *(text for text in REFUSALS if len(text) < 100)]
    tokens = [re.findall(r"\w+|.", text) for text in texts if text]
    numbers = ["0", "1", "-1", "3", "64", str(HUGE), str(2**63 - 1), str(-(2**63))]
    answered = 0
    for _ in range(4000):
        mutant = list(random.choice(tokens))
        place = random.randrange(len(mutant))
        pool = numbers if mutant[place].isdigit() else random.choice(tokens)
        mutant[place] = random.choice(pool)
        answered += ask.reply("".join(mutant))["ok"]
    assert 400 < answered < 3600


def test_the_command_line_takes_words_expressions_and_names(kwb):
    expected = "((2,2),3):((24,2),8)\n"
    assert kwb.run("layout", "compose", "(6,2):(8,2)", "(4,3):(3,1)").stdout == expected
    names = ["A=(6,2):(8,2)", "T=(3,4):(4,1)", "B=right_inverse(T)"]
    assert kwb.run("layout", "compose(A, B)", *names).stdout == expected
    assert "`compose`" in kwb.error("layout", "compse", "4:1", "2:1")["hint"]
    assert "compose(A, tiler)" in kwb.run("layout").stdout
    assert kwb.call("layout", fn="eval", args=[NESTED, [1, 3]])["result"] == {"value": "10"}
    assert not (kwb.workspace / ".kwb").exists()


def test_pictures(kwb):
    def labels(*words):
        return kwb.result("layout", *words, "--draw", "grid")["picture"]["labels"]

    assert labels("(2,3):(3,1)") == [["0", "1", "2"], ["3", "4", "5"]]
    assert labels("identity((1,2))") == [["(0,0)", "(0,1)"]]
    assert labels("((2,2),2):((1,0),2)", "--tile", "(2,3)")[1] == ["T1V0+", "T1V1+", ""]
    assert labels("fragment", "mma.m16n8k16.bf16.c")[9][:3] == ["T4V2", "T4V3", "T5V2"]
    wavefronts = labels("banks", "64:1", "(32,1):(2,0)", "4")
    assert [row[:3] for row in wavefronts] == [["0", "", "1"], ["16", "", "17"]]
    assert "corner" in kwb.error("layout", "(999,999):(1,999)", "--draw", "grid")["hint"]
    assert "outside" in kwb.error("layout", "(4,4):(1,4)", "--tile", "(2,2)")["message"]


def test_svg_is_well_formed_and_keeps_text_as_text(kwb):
    text = "Sw<1,0,1> o 0 o (2,2):(2,1)"
    svg = ElementTree.fromstring(kwb.run("layout", text, "--draw", "svg").stdout)
    assert svg.find("{*}title").text == text
    assert [x.text for x in svg.findall("{*}text") if x.get("fill") == "#000"][1:] == list("0132")


def test_only_a_terminal_gets_colours(kwb):
    words = ["layout", "(2,2):(2,1)", "--draw", "grid"]
    assert kwb.run(*words).stdout == "(2,2):(2,1)\n     0 1\n  0  0 1\n  1  2 3\n"
    reader, writer = pty.openpty()
    environment = {**kwb.env, "TERM": "xterm", "NO_COLOR": ""}
    subprocess.run(kwb.command(*words), stdout=writer, env=environment, check=True)
    os.close(writer)
    with os.fdopen(reader, "rb", buffering=0) as terminal:
        assert len(set(re.findall(rb"48;5;\d+m", terminal.read(4096)))) == 4


def test_the_manual_shows_real_output(kwb):
    page = (ROOT / "docs/layouts.md").read_text()
    examples = re.findall(r"^\$ kwb (layout .*)\n((?:[^$`].*\n)+)", page, re.M)
    assert len(examples) >= 10
    for command, output in examples:
        done = kwb.run(*shlex.split(command))
        assert done.stdout + done.stderr == output
