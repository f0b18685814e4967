"""The web pages, as text. tests/integration/test_browser.py opens them in Chromium."""

import re
from html.parser import HTMLParser

import pytest

import saxpy
from serving import MARKUP, serve
from team_data import marked_up_workspace


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.path = path
        self.elements = []
        self.text = ""
        self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    return marked_up_workspace(tmp_path_factory.mktemp("pages"))


@pytest.fixture(scope="module")
def pages(team):
    folder = team.workspace / "report"
    team.result("report", folder)
    return {str(path.relative_to(folder)): Page(path) for path in folder.glob("**/*.html")}


def test_no_markup_gets_through(pages):
    for name, page in pages.items():
        for tag, attributes in page.elements:
            assert tag != "img" and not any(key.startswith("on") for key in attributes), name
            assert tag != "script" or attributes["src"].endswith("site.js"), name
    marked = {name.split("/")[0] for name, page in pages.items() if MARKUP in page.text}
    assert marked >= {"index.html", "board", "op", "plan", "version", "run", "devlog", "knowledge"}


def test_every_link_leads_to_a_page_of_the_report_or_the_web(pages):
    for page in pages.values():
        assert not re.search("Not found|This page cannot be made", page.text[:200]), page.path
        for link in (a["href"] for tag, a in page.elements if tag == "a"):
            assert link.startswith(("https://", "http://")) or (page.path.parent / link).is_file()


def test_layouts_are_drawn(pages):
    for name, drawings in (("layouts.html", 4), ("drawing/saxpy_child-tile.html", 1)):
        classes = [attributes.get("class") for _, attributes in pages[name].elements]
        assert classes.count("scroll drawing") == drawings and "problem-note" not in classes


def test_a_leaderboard_ranks_passes_beside_lineage_and_landscape(pages):
    (board,) = (p for name, p in pages.items() if name.startswith("board/") and "8.00 µs" in p.text)
    ranking = board.text[board.text.index("Leaderboard") : board.text.index("Lineage")]
    assert ranking.index("8.00 µs") < ranking.index("10.00 µs") < ranking.index("20.00 µs")
    assert "flaw=1" not in ranking and ranking.count("other source") == 1
    assert "1.25× its parent" in board.text
    assert f"{saxpy.PLAN}: 12 tilings, 8 of them failed" in board.text


def test_the_server_gives_the_same_pages_and_answers_forms(team, pages):
    with serve(team) as server:
        for name, page in pages.items():
            if name.split("/")[0] in ("index.html", "board", "devlog"):
                assert server.request("GET", f"/{name}").text == page.path.read_text()
        assert "knowledge/zebras.html" in server.request("GET", "/knowledge.html?q=okapi%22*").text
        hits = server.request("GET", "/knowledge.html?q=warp_sum").text
        assert "<mark>" in hits and all(
            link in pages for link in re.findall(r'<h3><a href="(.*?)"', hits)
        )
        assert "zebras" not in server.request("GET", "/knowledge.html?q=tensor").text
        assert (
            "(2,2):(8,1)"
            in server.request("GET", "/layouts.html?q=compose((2,8):(8,1),(2,2):(1,2))").text
        )
        for path in (
            "/layouts.html?q=%3Cb%3E%22",
            "/knowledge.html?q=%3Cb%3E%22",
            "/plan/%3Cb%3E.html",
        ):
            text = server.request("GET", path).text
            assert "&lt;b&gt;" in text and "<b>" not in text
        assert "default-src 'none'" in server.request("GET", "/").getheader(
            "Content-Security-Policy"
        )


def test_a_report_replaces_only_an_earlier_report(kwb):
    folder = kwb.workspace / "out"
    mine = kwb.write("out/index.html", "mine")
    kwb.error("report", folder)
    assert mine.read_text() == "mine"
    mine.unlink()
    devlog = kwb.write("devlogs/passing.md", "# passing\n")
    kwb.result("report", folder)
    assert (folder / "devlog/passing.html").exists() and "No results yet" in mine.read_text()
    devlog.unlink()
    extra = kwb.write("out/devlog/extra.html", "mine")
    kwb.result("report", folder)
    assert not (folder / "devlog/passing.html").exists() and extra.exists()
    assert not (kwb.workspace / ".kwb/store.db").exists()
