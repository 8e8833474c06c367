"""The HTML and Stryker reports in a headless browser.

That is Chromium, unless REQMUT_FIREFOX names a Firefox program such as `firefox-esr`. Playwright
drives a stock Firefox over WebDriver BiDi, which works with its release 1.57.
"""

import os
import shutil
import subprocess
from dataclasses import replace
from urllib.parse import quote

import pytest
from report_samples import (
    CHANGES,
    CONTRADICTION,
    HOSTILE,
    PROVENANCE,
    compared,
    flat,
    hostile,
    large,
    mutant,
    node_module,
    planned,
    requirement,
    reviewed,
    shop,
    unsettled,
    written,
)

from pytest_reqmut.core import model

sync_api = pytest.importorskip("playwright.sync_api", reason="needs playwright")
expect = sync_api.expect
FIREFOX = os.environ.get("REQMUT_FIREFOX")
EMULATES_MEDIA = pytest.mark.skipif(bool(FIREFOX), reason="only Chromium emulates media")


@pytest.fixture(scope="module")
def tab():
    names = [FIREFOX] if FIREFOX else ["chromium", "chromium-browser"]
    program = next(filter(None, map(shutil.which, names)), None)
    if not program:
        pytest.skip(f"needs {names[0]}")
    with sync_api.sync_playwright() as playwright:
        if FIREFOX:
            browser = playwright.firefox.launch(channel="moz-firefox", executable_path=program)
        else:
            browser = playwright.chromium.launch(executable_path=program)
        yield browser.new_context(offline=not FIREFOX).new_page()
        browser.close()


@pytest.fixture
def open_report(tab, tmp_path):
    """A script error, or a request for anything but the page, fails the test."""
    path, errors, requests = tmp_path / "report.html", [], []
    listeners = {"pageerror": lambda e: errors.append(e), "request": lambda r: requests.append(r)}

    def open_report(result, fragment=""):
        written(result, "html", tmp_path)
        tab.goto("about:blank")
        tab.goto(path.as_uri() + fragment)
        return tab

    for event, listener in listeners.items():
        tab.on(event, listener)
    yield open_report
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    tab.set_viewport_size({"width": 1280, "height": 720})
    tab.emulate_media(color_scheme="light")
    assert errors == []
    assert {request.url.partition("#")[0] for request in requests} <= {path.as_uri()}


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


def test_grid(open_report):
    page = open_report(shop())
    visit(page, "combinations", "Combinations")
    page.locator(".grid button").first.focus()
    expect(page.locator(".pair")).to_contain_text("R1 + R2: never tested together")
    page.keyboard.press("ArrowRight")
    expect(page.locator(".pair")).to_contain_text("t.py::test_free")


@EMULATES_MEDIA
def test_dark_mode(open_report):
    page = open_report(shop())

    def brightness(scheme):
        page.emulate_media(color_scheme=scheme)
        return page.evaluate("+getComputedStyle(document.body).backgroundColor.match(/\\d+/)")

    assert brightness("dark") < 50 < 200 < brightness("light")


def test_users_text_stays_text(open_report):
    page = open_report(hostile())
    expect(page.locator("#requirements")).to_contain_text(HOSTILE[0])
    views = {
        f"requirement/{quote(HOSTILE[0])}": HOSTILE[0],
        "matrix": "Traceability matrix",
        "mutant/abcde0": "Mutant abcde0",
        "mutants": "Mutants",
        "combinations": "Combinations",
        "file/shop.py?line=1": "shop.py",
    }
    for fragment, title in views.items():
        visit(page, fragment, title)
        expect(page.locator("#view")).to_contain_text(HOSTILE[0])
        assert page.locator("img").count() == 0
    assert page.evaluate("window.hit") is None
    for link in page.locator("#requirements a").evaluate_all("all => all.map(a => a.hash)"):
        page.evaluate("hash => { location.hash = hash }", link)
        expect(page.locator("#view .mutant")).to_have_count(1)


def test_an_empty_result(open_report):
    page = open_report(model.Result(notes=(model.Note("x", "no code found", broken=True),)))
    expect(page.locator(".banner")).to_have_text("no code found")
    for name in ("Mutants", "Combinations", "Files"):
        visit(page, name.lower(), name)


def test_10000_mutants_are_drawn_a_page_at_a_time(open_report):
    page = open_report(large(300, 10_000))
    visit(page, "combinations", "Combinations")
    assert page.locator("#view *").count() < 3000
    visit(page, "matrix", "Traceability matrix")
    expect(page.locator(".matrix")).to_have_count(25)
    visit(page, "mutants", "Mutants")
    page.get_by_text("Show more").click()
    expect(page.locator(".mutant")).to_have_count(50)
    page.get_by_label("Status").select_option(label="All mutants")
    page.get_by_label("Filter mutants").fill("limit=9999")
    expect(page.locator("#view [role=status]")).to_have_text("1 of 10,000 mutants")


def test_back_and_reload_return_to_the_same_place(open_report):
    page = open_report(large(5, 400), "#mutants")
    page.get_by_label("Filter mutants").fill("compute")
    page.get_by_label("Status").select_option("survived")
    page.get_by_text("Show more").click()
    assert page.url.endswith("#mutants?q=compute&status=survived&shown=50")
    link = page.locator(".mutant a[href^='#file']").nth(40)
    link.scroll_into_view_if_needed()
    position = page.evaluate("scrollY")
    assert position > 1000
    link.click()
    expect(page.locator(".target")).to_be_in_viewport()
    for come_back in (page.go_back, page.reload):
        come_back()
        expect(page.locator(".mutant")).to_have_count(50)
        expect(page.get_by_label("Filter mutants")).to_have_value("compute")
        expect(page.get_by_label("Status")).to_have_value("survived")
        expect(link).to_be_focused()
        assert page.evaluate("scrollY") == position


def test_links_outlive_the_report_and_each_view_has_a_title(open_report):
    page = open_report(shop(), "#mutants")
    card = page.locator(".mutant", has_text="bb0003")
    links = card.locator(".head a").evaluate_all("all => all.map(a => a.hash)")
    assert links == ["#requirement/R1", "#file/shop.py?line=3", "#mutant/bb0003"]

    sources = {"a.py": model.Source(""), **shop().sources}
    later = shop(requirements=(requirement("R0"), *shop().requirements), sources=sources)
    for link, title in zip(links, ("R1", "shop.py", "Mutant bb0003"), strict=True):
        expect(open_report(later, link)).to_have_title(f"{title} · shop · reqmut")
    for link in (*links, "#requirement/%E0%A4", "#nowhere"):
        expect(open_report(model.Result(), link).locator("#view h1")).to_have_text("Not found")


def test_a_source_link_puts_the_focus_on_its_line(open_report):
    reasons = {"shop.py": {5: ("declared", "The map says so.")}}
    page = open_report(shop(reasons=reasons), "#mutants")
    page.get_by_role("link", name="shop.py:6").press("Enter")
    expect(page.locator("[data-line='6']")).to_be_focused()
    page.keyboard.press("Tab")
    expect(page.locator("[data-line='6'] button")).to_be_focused()
    page.locator("[data-line='5'] button").press("Enter")
    page.reload()
    expect(page.locator(".opened")).to_have_text("Owned by R2 (declared). The map says so.")


def test_the_arrow_keys_reach_every_cell_and_escape_leaves_the_search(open_report):
    names = [requirement(name) for name in ("R1", "R2", "R3", "R4")]
    pairs = model.Pair("R1", "R2"), model.Pair("R3", "R4")
    page = open_report(shop(requirements=tuple(names), pairs=pairs), "#combinations")
    page.keyboard.type("/R")
    page.keyboard.press("Escape")
    expect(page.locator("#view input")).not_to_be_focused()
    expect(page.locator("#view input")).to_have_value("R")
    page.keyboard.press("Tab")
    cells = page.locator(".grid button").all()
    assert len(cells) == 4
    for key, order in (("ArrowRight", cells), ("ArrowUp", cells[::-1])):
        for cell in order:
            expect(cell).to_be_focused()
            page.keyboard.press(key)


def test_whatever_a_card_shows_can_be_found(open_report):
    page = open_report(shop(), "#mutants?status=all")
    for query, found in {
        "R1, R2": ["aa0002"],
        "drop-rule": ["cc0004"],
        "survived boundary": ["bb0003"],
        "[AA0001]": ["aa0001"],
        "test_free": ["bb0003", "aa0001", "ee0006", "ee0007"],
        "whole dollars": ["dd0005"],
        "shares 75": ["bb0003"],
    }.items():
        page.get_by_label("Filter mutants").fill(query)
        expect(page.locator(".head > :last-child")).to_have_text([f"[{n}]" for n in found])


def test_changes_evidence_and_plans_are_on_the_page(open_report):
    run = compared(*CHANGES, run=shop(contradictions=(CONTRADICTION,), provenance=PROVENANCE))
    page = open_report(run)
    titles = ["Worse than main", "For the reviewer", "Better than main", "Gaps and notes"]
    expect(page.locator("#overview h2")).to_have_text(titles)
    expect(page.locator("#overview .mutant")).to_contain_text("if total > 75:")
    expect(page.locator("#requirements tbody tr").first).to_contain_text("expected: 15")
    visit(page, "matrix", "Traceability matrix")
    first, second = (page.locator(".matrix").nth(n) for n in (0, 1))
    for text in ("shop.py:3-4 (inferred)", "t.py::test_freekills shop.py:3 [aa0001]", "[bb0003]"):
        expect(first).to_contain_text(text)
    for text in ("same for whole dollars", "expected: 15; actual: 5"):
        expect(second).to_contain_text(text)
    expect(page.locator("footer")).to_contain_text(PROVENANCE.commit)
    expect(page.locator("#glossary")).to_contain_text("Moves a threshold")
    expect(open_report(planned(), "#requirement/R1").locator(".mutant")).to_have_count(3)


@EMULATES_MEDIA
def test_printed_pages_hold_everything(open_report, tmp_path):
    if not shutil.which("pdftotext"):
        pytest.skip("needs pdftotext")

    def printed():
        page.pdf(path=tmp_path / "page.pdf", format="A4")
        command = ["pdftotext", "-raw", tmp_path / "page.pdf", "-"]
        return flat(subprocess.run(command, capture_output=True, text=True, check=True).stdout)

    run = large(2, 160)
    tests = [f"test_number_{n}_of_many" for n in range(22)]
    text = "It takes many words to say. " * 20 + "Last words.\n\n- an item"
    rows = (requirement("FR-000", *tests, text=text), requirement("a/long/folder/" * 5 + "spec.md"))
    rows += (run.requirements[1],)
    page = open_report(
        replace(run, requirements=rows, untagged=tuple(tests), provenance=PROVENANCE)
    )
    page.emulate_media(color_scheme="dark")
    overview = printed()
    for part in ("kill rate", page.locator("tfoot .rate b").inner_text(), "Last words", *tests):
        assert part in overview
    assert overview.index(PROVENANCE.commit) < overview.index("kill rate")
    assert "Moves a threshold" in overview
    expect(page.locator("details.untagged")).not_to_have_attribute("open", "")

    visit(page, "requirement/FR-000", "FR-000")
    missed = [m.id for m in run.mutants[:80] if m.verdict.status != "killed"]
    pages = printed()
    assert len(missed) > 25
    assert [part for part in (*tests, *missed) if part not in pages] == []
    expect(page.locator(".mutant")).to_have_count(25)
    assert "Last words.\n\n- an item" in page.locator(".lead").inner_text()
    page.emulate_media(media="print")
    expect(page.locator("body")).to_have_css("background-color", "rgb(255, 255, 255)")
    page.keyboard.press("Escape")
    assert page.locator("td.text").first.bounding_box()["width"] > 600
    page.emulate_media(media="null")


def test_a_phone_shows_the_rate_beside_the_id(open_report):
    page = open_report(large(5, 100))
    page.set_viewport_size({"width": 390, "height": 800})
    row = page.locator("#requirements tbody tr").first
    name, rate = (row.locator(part).bounding_box() for part in ("th", ".rate b"))
    assert abs(name["y"] - rate["y"]) < 10
    assert rate["x"] + rate["width"] <= 390
    visit(page, "requirement/FR-000", "FR-000")
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_a_phone_shows_the_change_and_each_line_with_its_owner(open_report):
    line = f"total = {'price + ' * 12}max(rate, 75)\n"
    change = mutant("ab", "survived", "R1", line=1, becomes=line.replace("75", "76"))
    sources, owners = {"shop.py": model.Source(line)}, {"shop.py": {1: ("R1",)}}
    page = open_report(shop(mutants=(change,), sources=sources, owners=owners), "#requirement/R1")
    page.set_viewport_size({"width": 390, "height": 800})
    for part in ("mark >> nth=0", "mark >> nth=1", ".code-line code", ".owners a"):
        box = page.locator(part).bounding_box()
        assert 0 <= box["x"] < box["x"] + box["width"] <= 390


def test_a_files_name_finds_its_survivors_and_so_does_the_link_in_files(open_report):
    other = mutant("ab", "survived", "R1", path="my_shop.py", why="As in shop.py.", specificity=-1)
    sources = {**shop().sources, "my_shop.py": shop().sources["shop.py"]}
    page = open_report(shop(mutants=(*shop().mutants, other), sources=sources), "#mutants")
    page.get_by_label("Filter mutants").fill("shop.py")
    statuses = page.locator(".mutant .badge")
    expect(statuses).to_have_text(["survived", "uncovered", "uncovered"])
    expect(page.get_by_label("Status").locator("option:checked")).to_have_text("Survivors")
    page.get_by_text("Show 5 more with another status").click()
    expect(statuses).to_have_count(8)
    visit(page, "files", "Files")
    page.get_by_role("link", name="3", exact=True).click()
    expect(statuses).to_have_text(["survived", "uncovered", "uncovered"])


def test_a_rate_finds_its_row_in_the_matrix(open_report):
    page = open_report(reviewed(), "#matrix?q=91%25")
    expect(page.locator(".matrix h2 a")).to_have_text(["R3"])


def test_a_link_leads_to_its_opened_line(open_report):
    page = open_report(large(2, 900), "#file/src/app/module_0.py")
    page.locator("[data-line='400'] button").click()
    fragment = page.evaluate("location.hash")
    expect(open_report(large(2, 900), fragment).locator(".opened")).to_be_in_viewport()


def test_the_overviews_lists_stay_as_they_were_after_a_reload(open_report):
    page = open_report(shop(untagged=tuple(f"t.py::test_{n}" for n in range(20))))
    for name in ("untagged", "untested"):
        page.locator(f".{name} summary").click()
    page.reload()
    expect(page.locator(".untagged li").first).to_be_visible()
    expect(page.locator(".untested li")).to_be_hidden()


def test_and_34_more_lists_them(open_report):
    same = [mutant(f"ab{n}", "survived", "R1", same_cure_as="bb0003") for n in range(38)]
    killers = {"killed_by": tuple(f"t.py::test_{n}" for n in range(39))}
    killed = mutant("cd", "killed", "R1", verdict=killers)
    page = open_report(shop(mutants=(*shop().mutants, *same, killed)), "#mutants")
    page.get_by_text("and 34 more").click()
    expect(page.get_by_role("link", name="[ab37]")).to_be_visible()
    visit(page, "mutant/cd", "Mutant cd")
    page.get_by_text("and 34 more").click()
    expect(page.locator("code.test")).to_have_count(39)


def test_a_value_keeps_its_spaces(open_report, tmp_path):
    value = f"'{' ' * 13}'"
    run = shop(mutants=(mutant("ab", "survived", "R1", hint=f"It was {value}, or `{value}`."),))
    assert open_report(run, "#mutants").locator(".mutant").inner_text().count(value) == 2
    assert written(run, "markdown", tmp_path).count(value) == 2


def test_clauses_lead_a_reviewed_row_and_link_to_their_faults(open_report):
    page = open_report(reviewed())
    expect(page.locator("#requirements tbody tr").first).to_contain_text(
        'missed: "only by courier"'
    )
    page.select_option("#kind", "unreviewed")
    expect(page.locator("#requirements tbody th:visible")).to_have_text(["R1"])
    visit(page, "requirement/R1", "R1")
    expect(page.locator("#view .banner")).to_have_text("Not reviewed: operators only.")
    visit(page, "requirement/R3", "R3")
    expect(page.locator(".clauses .badge")).to_have_text(["missed", "caught", "in no clause"])
    expect(page.locator(".review-panel")).to_contain_text("first try: 1 of 2")
    page.locator(".clauses a").first.click()
    expect(page.locator(".mutant")).to_contain_text("It breaks the clause “only by courier”.")


def test_skipped_and_provisional_mutants_are_listed_with_the_survivors(open_report):
    skipped = mutant("cd", "skipped", "R1", line=6, verdict={"reason": "it strayed"})
    run = unsettled()
    page = open_report(replace(run, mutants=(*run.mutants, skipped)), "#requirement/R1")
    expect(page.locator(".mutant .badge")).to_have_text(["provisional", "provisional", "skipped"])
    expect(page.locator(".mutant").last).to_contain_text("it strayed")
    expect(page.locator("[data-line='6'] button")).to_have_attribute("title", "1 mutant: 1 skipped")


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
