"""JUnit XML with a case for each requirement. As in the exit status, only gates fail a case."""

from collections.abc import Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from pytest_reqmut.report.excerpts import Excerpts
from pytest_reqmut.report.figures import Figures, Row
from pytest_reqmut.report.findings import about_run, caveats, unfit_reasons, with_reasons
from pytest_reqmut.report.gates import GateOutcome
from pytest_reqmut.report.reviews import review_lines
from pytest_reqmut.report.survivors import fold
from pytest_reqmut.report.text import (
    contradiction_lines,
    first_of,
    heading,
    one_line,
    paragraphs,
    visible,
)

MOST_SURVIVORS = 50


def render(figures: Figures, outcomes: Sequence[GateOutcome], root: Path) -> str:
    excerpts = Excerpts(figures.result.sources)
    suite = Element("testsuite", name="reqmut", time=f"{figures.result.seconds:.3f}")
    suite.extend([_case(row, outcomes, excerpts) for row in figures.requirements])

    # What is wrong with the run as a whole gets a case too, or a failed job would look green.
    names = {row.id for row in figures.requirements}
    failed = [outcome for outcome in outcomes if not outcome.passed]
    unplaced = [
        each for each in failed if not each.by_requirement or each.by_requirement.keys() - names
    ]
    reasons = unfit_reasons(figures)
    if reasons or unplaced:
        case = SubElement(suite, "testcase", classname="reqmut", name="(whole run)")
        lines = reasons or [text for each in unplaced for text in (each.line, *each.items)]
        _problem(case, "error" if reasons else "failure", lines)

    about = [*caveats(figures), *about_run(figures)]
    if about:
        SubElement(suite, "system-out").text = "\n".join(map(one_line, about))

    suite.set("tests", str(len(suite.findall("testcase"))))
    for count, tag in (("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
        suite.set(count, str(len(suite.findall(f"testcase/{tag}"))))
    suites = Element("testsuites")
    suites.append(suite)
    indent(suites)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(suites, encoding="unicode")}\n'


def _case(row: Row, outcomes: Sequence[GateOutcome], excerpts: Excerpts) -> Element:
    case = Element("testcase", classname="reqmut", name=visible(row.id))
    errors = with_reasons(row.mutants, "error")
    faults = [each.by_requirement[row.id] for each in outcomes if row.id in each.by_requirement]
    if errors:
        _problem(case, "error", errors)
    elif faults:
        _problem(case, "failure", faults)
    elif row.obstacle:
        SubElement(case, "skipped", message=row.rate)
    SubElement(case, "system-out").text = _output(row, excerpts)
    return case


def _output(row: Row, excerpts: Excerpts) -> str:
    """Describe a requirement: its text, its review, its figures and what is still open."""
    counts = f"{row.tally.killed}/{row.tally.mutants} killed, {row.valid}/{row.tests} tests valid"
    if row.pending:
        counts += f", {row.pending} not run"
    if row.tally.skipped:
        counts += f", {row.tally.skipped} skipped"
    survivors = [
        f"{visible(heading(g.first))}\n{excerpts.as_text(g.first, 12)}\n{visible(g.advice)}"
        for g in fold(row.survivors())
    ]
    blocks = [
        paragraphs(row.text),
        "\n".join(review_lines(row)),
        f"kill rate: {row.rate} ({counts})",
    ]
    blocks += ["\n".join(map(one_line, contradiction_lines(each))) for each in row.contradictions]
    skipped = [f"skipped: {one_line(line)}" for line in with_reasons(row.mutants, "skipped")]
    blocks.append("\n".join(first_of(skipped, MOST_SURVIVORS)))
    blocks += first_of(survivors, MOST_SURVIVORS)
    return "\n\n".join(filter(None, blocks))


def _problem(case: Element, tag: str, lines: Sequence[str]) -> None:
    SubElement(case, tag, message=one_line(lines[0])).text = "\n".join(map(one_line, lines))
