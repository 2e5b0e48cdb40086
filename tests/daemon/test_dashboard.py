"""The dashboard in a real browser."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from harness import until

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
HOSTILE = "<img src=x onerror=document.title='taken'>"
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="no Chromium on PATH")
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def page(browser, live):
    page, faults = browser.new_page(base_url=live.worker.url), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("request", lambda request: request.url.startswith(live.worker.url) or faults.append(request.url))
    yield page
    page.close()
    assert faults == []


def test_the_overview_shows_crawled_text_as_text(page, live):
    live.send(
        [{"id": "x", "url": "javascript:alert(1)", "title": HOSTILE, "text": "espresso", "labels": [f"Food/{HOSTILE}"]}]
    )
    page.goto("/")
    expect(page.get_by_role("row").filter(has_text=HOSTILE)).to_contain_text("labelled")
    expect(page.get_by_role("img", name="Throughput over time")).to_be_visible()
    assert page.locator("main img, a[href^=javascript]").count() == 0


def test_the_tree_works_by_keyboard_and_by_search(page):
    page.goto("/#hierarchy")
    page.get_by_role("treeitem").first.focus()
    page.keyboard.press("ArrowDown")
    page.keyboard.press("ArrowRight")
    expect(page.get_by_role("tree")).to_contain_text("Biology")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.locator(".meter", has_text="telescope")).to_be_visible()
    page.get_by_label("Search").fill("coff")
    expect(page.get_by_role("treeitem")).to_have_count(1)


def test_trying_a_page(page):
    page.goto("/#try")
    page.get_by_label("Text or HTML").fill("<p>Knead the dough with yeast</p>")
    page.get_by_role("button", name="Classify").click()
    expect(page.locator(".meter").first).to_contain_text("Food › Baking")
    expect(page.locator(".meter", has_text="yeast")).to_be_visible()


def test_a_correction_shows_its_effect(page, live):
    live.send([{"id": "zebra", "title": "Zebra stripes", "text": "savanna herds"}])
    until(lambda: live.worker.call("/v1/review")["total"])
    page.goto("/#review")
    card = page.get_by_role("article").filter(has_text="Zebra stripes")
    card.get_by_label("Another node").fill("Science/Biology")
    card.get_by_role("button", name="File there").click()
    expect(card).to_contain_text("now ranks first: Science › Biology")


def test_accepting_a_suggestion_creates_its_node(page, live):
    live.send({"id": f"m{n}", "text": f"violin sonata opus{n}"} for n in range(8))
    until(lambda: live.worker.call("/v1/review")["total"] >= 8)
    page.goto("/#suggestions")
    page.get_by_label("Name").fill("Music")
    page.get_by_role("button", name="Create with").click()
    expect(page.get_by_text("labelled 8 pages")).to_be_visible()
    until(lambda: live.worker.call("/v1/node?id=Music")["node"]["pages"] == 8)


@pytest.mark.parametrize("view", ["overview", "hierarchy/Food", "try", "review", "suggestions"])
def test_no_view_overflows_a_narrow_screen(page, view):
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(f"/#{view}")
    expect(page.locator("#state")).to_have_text("ready")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
