"""The web pages in Chromium, from the server and from a report's files."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

import saxpy
from serving import MARKUP, serve
from team_data import marked_up_workspace


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    return marked_up_workspace(tmp_path_factory.mktemp("browser"))


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture(scope="module", params=["serve", "report"])
def site(request, team):
    if request.param == "serve":
        with serve(team) as server:
            yield server.url
    else:
        team.result("report", team.workspace / "report")
        yield (team.workspace / "report").as_uri()


@pytest.fixture
def page(request, browser, site):
    """A page that must load nothing from elsewhere, and report no trouble."""
    context = browser.new_context(bypass_csp=hasattr(request, "param"))
    page = context.new_page()
    troubles = []

    def admit(route):
        if route.request.url.startswith(site):
            route.continue_()
        else:
            troubles.append(route.request.url)
            route.abort()

    page.route("**/*", admit)
    page.on("console", lambda message: troubles.append(message.text))
    page.on("pageerror", lambda error: troubles.append(error))
    yield page
    context.close()
    assert troubles == []


@pytest.mark.parametrize("page", ["without the security policy"], indirect=True)
def test_markup_is_shown_as_text(page, site):
    def check():
        assert MARKUP in page.locator("main").inner_text()
        assert page.title() != "ran" and page.locator("main img, main script").count() == 0

    for path in (
        f"plan/{saxpy.PLAN}",
        "op/saxpy",
        "runs",
        "knowledge/zebras",
        f"devlog/{saxpy.PLAN}",
    ):
        page.goto(f"{site}/{path}.html")
        check()
    assert page.locator("article a[rel]").all_inner_texts() == ["web"]
    page.goto(f"{site}/op/saxpy.html")
    page.locator(".lineage").get_by_role("link", name=MARKUP).click()
    expect(page.locator("h1")).to_have_text(MARKUP)
    check()


def test_a_point_of_the_roofline_leads_to_its_leaderboard(page, site):
    page.goto(f"{site}/index.html")
    page.locator("section", has_text="Made-up GPU").locator(".dot").click()
    expect(page.locator("h1")).to_have_text("saxpy n=64")
    widths = [bar.bounding_box()["width"] for bar in page.locator(".bar i:not(.yardstick)").all()]
    assert sorted(width / min(widths) * 8 for width in widths) == pytest.approx([8, 10, 20], 0.02)
    expect(page.locator(".map .best")).to_have_text("10.00 µs")


def test_searching_the_knowledge(page, site):
    page.goto(f"{site}/knowledge.html")
    assert page.locator(".entry:visible").count() > 1
    page.get_by_role("searchbox").fill("okapis")
    page.keyboard.press("Enter")
    expect(page.locator(".entry:visible")).to_have_count(1)
    page.locator(".entry:visible a").click()
    expect(page.locator("h1")).to_contain_text("Zebras")


def test_both_themes_and_a_narrow_screen(page, site):
    page.set_viewport_size({"width": 390, "height": 800})
    colors = set()
    for theme, path in [("light", "index"), ("dark", "layouts"), ("dark", f"plan/{saxpy.PLAN}")]:
        page.emulate_media(color_scheme=theme)
        page.goto(f"{site}/{path}.html")
        colors.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
        assert page.locator("html").evaluate("html => html.scrollWidth") == 390
    assert len(colors) == 2
