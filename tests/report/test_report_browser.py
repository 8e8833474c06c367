"""The HTML and Stryker reports in headless Chromium."""

import shutil

import pytest
from report_samples import HOSTILE, hostile, large, node_module, shop, written

from pytest_reqmut.core import model

sync_api = pytest.importorskip("playwright.sync_api")
expect = sync_api.expect


@pytest.fixture(scope="module")
def tab():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        pytest.skip("chromium is not on PATH")
    with sync_api.sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program)
        yield browser.new_context(offline=True).new_page()
        browser.close()


@pytest.fixture
def open_report(tab, tmp_path):
    """A script error, or a request for anything but the page, fails the test."""
    path, errors, requests = tmp_path / "report.html", [], []
    listeners = {"pageerror": lambda e: errors.append(e), "request": lambda r: requests.append(r)}

    def open_report(result):
        written(result, "html", tmp_path)
        tab.goto(path.as_uri())
        return tab

    for event, listener in listeners.items():
        tab.on(event, listener)
    yield open_report
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert errors == []
    assert [request.url for request in requests] == [path.as_uri()]


def visit(page, fragment, title):
    page.evaluate("fragment => { location.hash = fragment }", fragment)
    expect(page.locator("#view h1")).to_have_text(title)


def test_from_the_weakest_requirement_to_its_code_by_keyboard(open_report):
    page = open_report(shop())
    names = page.locator("#requirements tbody th:visible")
    expect(names).to_have_text(["R3", "R2", "R1", "(untraced)", "(shared)"])
    page.select_option("#kind", "untested")
    expect(names).to_have_text(["R3"])
    page.select_option("#kind", "")
    page.locator("h1").focus()
    page.keyboard.type("/$75")
    expect(names).to_have_text(["R1"])
    while page.evaluate("document.activeElement.tagName") != "A":
        page.keyboard.press("Tab")
    page.keyboard.press("Enter")

    view = page.locator("#view")
    expect(view.locator("h1")).to_be_focused()
    for text in ("Free from $75.", "t.py::test_free", "No test sits on the threshold."):
        expect(view).to_contain_text(text)
    expect(view.locator("mark")).to_have_text([">=", ">"])
    expect(view.locator(".mine code")).to_have_text(["if total >= 75:", "rate = 0"])
    view.locator(".missed button").press("Enter")
    expect(view.locator(".opened .badge")).to_have_text(["survived", "killed"])
    page.keyboard.press("Escape")
    expect(page.get_by_role("link", name="R1")).to_be_focused()


def test_grid_and_dark_mode(open_report):
    page = open_report(shop())
    visit(page, "combinations", "Combinations")
    page.locator(".grid button").first.focus()
    expect(page.locator(".pair")).to_contain_text("R1 + R2: never tested together")
    page.keyboard.press("ArrowRight")
    expect(page.locator(".pair")).to_contain_text("t.py::test_free")

    def brightness(scheme):
        page.emulate_media(color_scheme=scheme)
        return page.evaluate("+getComputedStyle(document.body).backgroundColor.match(/\\d+/)")

    assert brightness("dark") < 50 < 200 < brightness("light")


def test_users_text_stays_text(open_report):
    page = open_report(hostile())
    expect(page.locator("#requirements")).to_contain_text(HOSTILE[0])
    views = {
        "requirement/0": HOSTILE[0],
        "mutants": "Mutants",
        "combinations": "Combinations",
        "file/0/1": "shop.py",
    }
    for fragment, title in views.items():
        visit(page, fragment, title)
        expect(page.locator("#view")).to_contain_text(HOSTILE[0])
        assert page.locator("img").count() == 0
    assert page.evaluate("window.hit") is None


def test_an_empty_result(open_report):
    page = open_report(model.Result(notes=(model.Note("x", "no code found", broken=True),)))
    expect(page.locator(".banner")).to_have_text("no code found")
    for name in ("Mutants", "Combinations", "Files"):
        visit(page, name.lower(), name)


def test_20000_mutants_are_drawn_a_page_at_a_time(open_report):
    page = open_report(large(500, 20_000))
    visit(page, "combinations", "Combinations")
    assert page.locator("#view *").count() < 3000
    visit(page, "mutants", "Mutants")
    page.get_by_text("Show more").click()
    expect(page.locator(".mutant")).to_have_count(50)
    page.get_by_label("Status").select_option(label="All mutants")
    page.get_by_label("Filter mutants").fill("limit=19999")
    expect(page.locator("#view [role=status]")).to_have_text("1 of 20,000 mutants")


def test_stryker_opens_in_mutation_testing_elements(tab, tmp_path):
    script = node_module("mutation-testing-elements", "dist", "mutation-test-elements.js")
    report = written(shop(), "stryker", tmp_path)
    (tmp_path / "viewer.html").write_text("<mutation-test-report-app></mutation-test-report-app>")
    tab.goto((tmp_path / "viewer.html").as_uri())
    tab.add_script_tag(path=script)
    app = tab.locator("mutation-test-report-app")
    app.evaluate("(app, text) => { app.report = JSON.parse(text) }", report)
    expect(app).to_contain_text("57.14")
    app.get_by_role("link", name="shop.py").click()
    marked = app.locator("span.mutant.Survived")
    expect(marked.first).to_be_attached()
    assert "".join(marked.all_text_contents()) == ">="
