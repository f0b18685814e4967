"""Searching the knowledge base, and adding to it."""

import json
import os
import statistics

import pytest

NOTE = "---\ntitle: Quokka tiles\ntags: [marsupial]\n---\n\nA quokka hops over a wombat.\n"
PATH = "knowledge/optimizations/quokka.md"


def found(kwb, query):
    reply = kwb.call("kb_search", query=query)
    assert reply["ok"], reply
    return [entry["id"] for entry in reply["result"]["entries"]]


def test_an_added_entry_is_found_and_shown(kwb):
    title = 'Quokka: "tiles" # & [more]'
    added = kwb.call("kb_add", title=title, text="## When\n---\nA wombat.", trigger="!pdl")[
        "result"
    ]
    assert added["path"] == "knowledge/optimizations/quokka-tiles-more.md" and added["untested"]
    assert added["missing_sections"] == ["Mechanism", "How", "Pitfalls", "Evidence"]
    result = kwb.result("kb", "search", "wombats")
    assert "problems" not in result
    assert [(entry["id"], entry["title"]) for entry in result["entries"]] == [(added["id"], title)]
    assert "**wombat**" in result["entries"][0]["snippet"]
    assert kwb.result("show", added["id"])["text"].endswith("## When\n---\nA wombat.\n")
    assert {"name": added["id"], "summary": title} in kwb.result("list", "knowledge")["knowledge"]


def test_an_entry_is_replaced_only_when_asked(kwb):
    first = kwb.result("kb", "add", "Quokka", "one", "--category", "devices")
    assert kwb.result("kb", "add", "Quokka", "one", "--category", "devices") == first
    assert "exists" in kwb.error("kb", "add", "Quokka", "two")["message"]
    assert "exists" in kwb.error("kb", "add", "Swizzles", "two")["message"]
    assert kwb.result("kb", "add", "Quokka", "two", "--replace")["path"] == first["path"]
    kwb.result("kb", "add", "Swizzles", "quokka", "--replace", "--evidence", "rmsnorm_rows")
    assert found(kwb, "swizzles").count("swizzles") == 1
    assert kwb.result("show", "swizzles")["evidence"] == ["rmsnorm_rows"]


def test_an_entry_that_was_shown_can_be_given_back_with_more(kwb):
    shown = kwb.result("show", "swizzles")
    text = shown["text"] + "\nA wombat.\n"
    assert kwb.call("kb_add", title=shown["title"], text=text, id="swizzles", replace=True)["ok"]
    again = kwb.result("show", "swizzles")
    assert again["evidence"] == shown["evidence"] and again["text"].count("\ntrigger: ") == 1
    assert again["text"].endswith(text.split("---\n", 2)[2]) and found(kwb, "wombat") == [
        "swizzles"
    ]


@pytest.mark.parametrize(
    ("args", "words"),
    [
        ({"id": "../../out"}, "cannot be an entry's id"),
        ({"title": "???"}, "cannot be an entry's id"),
        ({"text": " \n"}, "`text` is empty"),
        ({"category": "tips"}, "optimizations"),
        ({"trigger": "wave < 1"}, "did you mean `waves`"),
        ({"trigger": "waves <"}, "trigger"),
        ({"trigger": "pdl || bound > 1"}, "expected a number"),
        ({"unless": "wave < 1"}, "unless"),
        ({"weight": "limiter"}, "weight"),
        ({"evidence": "rmsnorm_rowz"}, "names plans"),
    ],
)
def test_a_bad_entry_is_refused_and_nothing_is_written(kwb, args, words):
    error = kwb.call("kb_add", **{"title": "Quokka", "text": "x", **args})["error"]
    assert words in error["message"] + error["hint"] and error["hint"]
    assert not (kwb.workspace / "knowledge").exists()


def test_any_text_is_a_query(kwb):
    kwb.write(PATH, NOTE)
    (kwb.workspace / ".kwb").mkdir()
    noise = ['"', "'; DROP TABLE files; --", "NEAR(", "title:", "* ^ -", "{a} NOT", "%_\\", "é→字"]
    for text in [*noise, "\x01\n", "x" * 100_000]:
        found(kwb, text)
        assert "quokka" in found(kwb, f"quokka {text}")
    assert found(kwb, "") == found(kwb, "→") == found(kwb, "xyzzy") == []
    assert found(kwb, "quok") == found(kwb, "MARSUPIAL") == ["quokka"]


def test_a_question_about_something_else_finds_nothing(kwb):
    result = kwb.result("kb", "search", "how to bake sourdough in a kernel")
    assert (result["entries"], result["total"]) == ([], 0)
    assert result["unknown_words"] == ["bake", "sourdough"]
    assert "nothing matches" in kwb.run("kb", "search", "conv backward weight gradient").stdout
    assert (
        found(kwb, "my softmax is slow because of bank conflcts in shared memory")[0] == "swizzles"
    )


def test_a_title_outranks_a_mention(kwb):
    kwb.write("knowledge/devices/a.md", "# Other\n\nSee the quokka.\n")
    kwb.write(PATH, NOTE)
    assert found(kwb, "quokka") == ["quokka", "a"]
    limited = kwb.result("kb", "search", "quokka", "--limit", "1")
    assert len(limited["entries"]) == 1 and limited["total"] == 2


def test_a_running_server_sees_each_edit_at_once(kwb):
    (kwb.workspace / ".kwb").mkdir()
    with kwb.start("call") as server:

        def ask(query):
            print(json.dumps({"tool": "kb_search", "args": {"query": query}}), file=server.stdin)
            server.stdin.flush()
            return [e["id"] for e in json.loads(server.stdout.readline())["result"]["entries"]]

        for turn in range(1, 20):  # in place, at the same size and with the same time
            file = kwb.write(PATH, NOTE.replace("wombat", f"zq{turn:02}x"))
            os.utime(file, (0, 0))
            assert ask(f"zq{turn:02}x") == ["quokka"] and ask(f"zq{turn - 1:02}x") == []
        file = file.rename(file.with_name("moved.md"))
        assert ask("quokka") == ["moved"]
        file.unlink()
        assert ask("quokka") == []


@pytest.mark.parametrize(
    "content",
    [
        b"\xef\xbb\xbf" + NOTE.replace("\n", "\r\n").encode(),
        "\n" + NOTE.replace("---\n", "--- \n"),
        NOTE.replace("Quokka tiles", ">\n  Quokka\n  tiles\n# a comment\ntrigger:"),
        NOTE.replace("[marsupial]", "marsupial, small"),
        NOTE.encode() + b"caf\xe9",
        "# Quokka tiles\n\nA wombat, and no front matter.",
    ],
)
def test_files_as_people_save_them(kwb, content):
    kwb.write(PATH, content)
    result = kwb.result("kb", "search", "wombat")
    assert [entry["title"] for entry in result["entries"]] == ["Quokka tiles"]
    assert "problems" not in result


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("summary: a: b", "line 3"),
        ("title: again", "given twice"),
        ("triger: pdl", "did you mean `trigger`"),
        ("trigger: !pdl", "quotes"),
        ("trigger: wave > 1", "did you mean `waves`"),
        ("format: 2", "format"),
        ("evidence: " + "[" * 100, "nested"),
    ],
)
def test_a_faulty_entry_is_reported_and_still_found(kwb, line, words):
    kwb.write(PATH, NOTE.replace("tags: [marsupial]", line))
    result = kwb.result("kb", "search", "wombat")
    assert [entry["id"] for entry in result["entries"]] == ["quokka"]
    [problem] = result["problems"]
    assert problem["path"] == PATH and words in problem["message"]


@pytest.mark.parametrize(
    "content",
    [
        NOTE.replace("Quokka tiles", "Numbat tiles: a ring"),
        NOTE.replace("Quokka tiles", "Numbat tiles: a ring").replace("]\n---", "]"),
        NOTE.replace("Quokka tiles", '"Numbat tiles: a ring"').replace("tags", "keywords"),
    ],
)
def test_the_words_of_faulty_front_matter_find_the_entry(kwb, content):
    kwb.write(PATH, content)
    for word in ("numbat", "marsupial", "wombat"):
        result = kwb.result("kb", "search", word)
        assert [entry["title"] for entry in result["entries"]] == ["Numbat tiles: a ring"]
        assert result["problems"][0]["path"] == PATH
    assert "wombat" in kwb.run("show", "quokka").stdout


def test_a_link_out_of_the_workspace_is_not_indexed(kwb, tmp_path):
    (tmp_path / "private.md").write_text("wombat")
    kwb.write(PATH, "").with_name("link.md").symlink_to(tmp_path / "private.md")
    assert found(kwb, "wombat") == []


def test_searching_makes_no_workspace_and_survives_a_damaged_index(kwb):
    assert found(kwb, "swizzle") and not list(kwb.workspace.iterdir())
    kwb.result("kb", "add", "Quokka", "A wombat.")
    [index] = kwb.workspace.glob(".kwb/cache/knowledge*.db")
    for damage in (index.read_bytes()[:5000], b"not a database" * 99):
        index.write_bytes(damage)
        assert found(kwb, "wombat") == found(kwb, "wombat") == ["quokka"]


def test_writers_and_readers_at_once(kwb):
    adders = [kwb.start("kb", "add", f"Quokka {i}", "A wombat.") for i in range(6)]
    readers = [kwb.start("kb", "search", "wombat") for _ in range(6)]
    for process in adders + readers:
        assert not process.communicate()[1] and process.returncode == 0
    assert kwb.result("kb", "search", "wombat")["total"] == 6


@pytest.mark.slow
def test_ten_thousand_entries(kwb):
    for i in range(10_000):
        words = " ".join(f"word{i * step % 997}" for step in range(1, 60))
        kwb.write(f"knowledge/optimizations/e{i}.md", f"---\ntitle: Lesson n{i}\n---\n{words}\n")
    assert found(kwb, "n7777 word5")[0] == "e7777"

    def cpu_seconds():  # not the wall's, which a busy machine stretches
        before = sum(os.times()[2:4])
        for _ in range(5):
            found(kwb, "lesson word5")
        return (sum(os.times()[2:4]) - before) / 5

    assert statistics.median(cpu_seconds() for _ in range(3)) < 0.1
