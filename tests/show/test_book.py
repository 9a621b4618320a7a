"""The built book in headless Chromium, opened as files and with every other request refused."""

import os
import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

import nbformat
import pytest
from bs4 import BeautifulSoup
from filelock import FileLock
from playwright.sync_api import expect

from htmlib import Store
from htmlib.batch.running import choose_notebooks, run_series
from htmlib.book.chapters import UNDESCRIBED
from htmlib.study.scorecard import scorecard

ROOT = Path(__file__).parent.parent.parent
LIVE = "03"  # run afresh, for its sliders; the other chapters are the committed ones
# Tables and code that stick out of the page or of a box, unless a reader can scroll that box.
OUT_OF_REACH = """(canScroll) => [...document.querySelectorAll("article :is(table, pre)")].filter((item) => {
  let right = item.getBoundingClientRect().left + item.scrollWidth;
  for (let box = item; box !== document.body; box = box.parentElement) {
    const overflow = getComputedStyle(box).overflowX, edge = box.getBoundingClientRect().right;
    if (overflow === "visible" || right <= edge + 1) continue;
    if (!canScroll || !["auto", "scroll"].includes(overflow) || !box.closest("article")) return true;
    right = edge;
  }
  return right > document.documentElement.clientWidth + 1;
}).map((item) => item.textContent.trim().slice(0, 80))"""
ALL_BUT_ANSWERS_SHOW = """[...document.querySelectorAll("article pre")].every(
  (code) => code.checkVisibility() === !code.closest("details:not(.hide)"))"""
UNFOLD = "document.querySelectorAll('details').forEach((fold) => fold.open = true)"


@pytest.fixture(scope="module")
def book(tmp_path_factory):
    """One book for all of pytest's workers. Set HTMLIB_BOOK to test a folder that `htmlib run` wrote."""
    if folder := os.environ.get("HTMLIB_BOOK"):
        return Path(folder).absolute()
    base = tmp_path_factory.getbasetemp()
    out = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "book"
    with FileLock(out.with_suffix(".lock")):
        if not out.exists():
            out.mkdir()
            for source in set(choose_notebooks([])) - set(choose_notebooks([LIVE])):
                notebook = nbformat.read(source, 4)
                notebook.metadata.papermill = {}
                nbformat.write(notebook, out / source.name)
            run_series([LIVE], "digits", out, False, {}, 600)
    return out


def pages(book):
    found = sorted([*book.glob("*.html"), *book.glob("docs/*.html")])
    assert {source.stem for source in choose_notebooks([])} < {path.stem for path in found}
    return found


@pytest.fixture
def page(browser):
    faults, page = [], browser.new_page(viewport={"width": 1280, "height": 800})
    page.route(re.compile("^(?!file:)"), lambda route: route.abort())
    page.on("requestfailed", lambda request: faults.append(request.url))
    page.on("pageerror", faults.append)
    yield page
    page.close()
    assert not faults


def test_no_column_or_line_is_out_of_reach_and_every_equation_is_set(book, page):
    for path in pages(book):
        page.goto(path.as_uri())
        page.wait_for_function("!document.querySelector('.math:not(:has(mjx-container))')")
        assert not page.locator("[data-mjx-error]").count(), path
        page.emulate_media(media="print")
        page.set_viewport_size({"width": 700, "height": 800})  # A4 within its margins
        assert page.evaluate(ALL_BUT_ANSWERS_SHOW), path
        assert not page.evaluate(OUT_OF_REACH, False), path
        page.evaluate(UNFOLD)
        page.emulate_media(media="screen")
        page.set_viewport_size({"width": 390, "height": 800})
        assert not page.evaluate(OUT_OF_REACH, True), path
        page.set_viewport_size({"width": 1280, "height": 800})
        assert page.locator("article pre").evaluate_all("all => all.every((c) => c.scrollWidth <= c.clientWidth + 1)")


@pytest.fixture(scope="module")
def parsed(book):
    return {path: BeautifulSoup(path.read_text(), "html.parser") for path in pages(book)}


def test_every_figure_is_described(parsed):
    words = [(path.name, figure.get("alt", "")) for path in parsed for figure in parsed[path].select("article img")]
    assert words and not [(name, alt) for name, alt in words if len(alt.split()) < 5 or alt == UNDESCRIBED]


def test_no_link_is_dead_and_no_page_names_a_folder(book, parsed):
    places = {path: {"", *(tag["id"] for tag in soup.select("[id]"))} for path, soup in parsed.items()}
    for path, soup in parsed.items():
        for link in (urlsplit(tag["href"]) for tag in soup.select("[href]")):
            target = Path(os.path.normpath(path.parent / unquote(link.path))) if link.path else path
            is_there = target.is_file() and unquote(link.fragment) in places.get(target, {""})
            assert link.scheme or is_there, (path, link)
        assert not soup.select(".xref.myst"), path
    for path in [*parsed, book / "searchindex.js"]:
        assert not re.search(rf"({re.escape(str(book))}|{re.escape(str(ROOT))})\b", path.read_text("utf-8")), path


def test_a_slider_changes_its_picture(book, page):
    page.goto((book / f"{choose_notebooks([LIVE])[0].stem}.html").as_uri())
    picture, caption = page.locator(".slides img"), page.locator(".slides pre")
    before = picture.screenshot(), caption.text_content()
    page.locator(".slides input").last.press("ArrowLeft")
    expect(picture).to_be_visible()
    assert picture.screenshot() != before[0] and caption.text_content() != before[1]
    moved = caption.text_content()
    page.goto((book / "index.html").as_uri())
    page.go_back()
    expect(caption).to_have_text(moved)


def test_a_tap_enlarges_a_figure_paper_is_light_and_the_reference_keeps_its_underscores(book, page):
    page.goto((book / "index.html").as_uri())
    expect(page.locator(".playing img")).to_be_visible()
    page.goto((book / f"{choose_notebooks(['07'])[0].stem}.html").as_uri())
    expect(page.locator(".bd-sidebar-secondary a").first).to_be_in_viewport()
    page.set_viewport_size({"width": 390, "height": 800})
    figure = page.locator("img.figure").first
    figure.click()
    assert figure.bounding_box()["width"] > 390
    theme = "document.documentElement.dataset.theme"
    assert page.evaluate(f"{theme} = 'dark'; dispatchEvent(new Event('beforeprint')); {theme}") == "light"
    assert "distortion_" in (book / "reference.html").read_text()


def test_the_scorecard_opens_with_its_counts_and_links_each_claim_to_its_evidence(book, page):
    card = scorecard(Store(book / "results"))
    page.goto((book / "scorecard.html").as_uri())
    for verdict, count in card.verdict.value_counts().items():
        expect(page.locator(".counts").get_by_text(f"{count} {verdict}", exact=True)).to_be_in_viewport()
    assert "not reproduced" not in set(card.verdict)  # or that would come first
    expect(page.locator(".claim").first).to_contain_text("partly reproduced")
    expect(page.locator(".claim a")).to_have_count(len(card))
    claim = page.locator(".claim strong").first.text_content()
    page.locator(".claim a").first.click()
    expect(page.locator("table", has_text=claim).first).to_be_in_viewport()


def test_on_a_phone_the_contents_open_and_search_finds_a_chapter(book, page):
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto((book / "index.html").as_uri())
    page.locator(".primary-toggle:visible").click()
    expect(page.get_by_role("dialog").get_by_role("link", name="Scorecard", exact=True)).to_be_in_viewport()
    page.goto((book / "search.html").as_uri() + "?q=McNemar")
    expect(page.locator("#search-results a[href^='11_']").first).to_be_visible()
