"""Results built directly, for the tests of reports and gates."""

import hashlib
import json
import os
import random
from dataclasses import replace
from importlib.resources import files
from pathlib import Path

import jsonschema
import pytest

from pytest_reqmut.config.options import REPORT_KINDS
from pytest_reqmut.core import model
from pytest_reqmut.core.comparison import Change, Comparison
from pytest_reqmut.core.contradiction import Contradiction
from pytest_reqmut.core.provenance import Provenance
from pytest_reqmut.core.settings import Gates, Report
from pytest_reqmut.report import publish

CODE = """\
def cost(total, heavy):
    rate = 10
    if total >= 75:
        rate = 0
    if heavy:
        rate += 5
    return rate
"""
HOSTILE = (
    "</script><img src=x onerror=window.hit=1>",
    "a | b",
    "=1+1",
    "::error::boom",
    "##[error]boom",
    "\x1b[31mred\x1b]0;title\x07",
    "[bold]x[/bold] [/nope] :smile:",
    "```\r\n::warning::x",
    "]]> \x00 \ud800 \u202e 100%0A",
)


def requirement(name, *tests, text="", **fields):
    links = tuple(model.Link(f"t.py::{test}", "t.py", 3, "comment") for test in tests)
    return model.Requirement(name, text, links=links, **fields)


def mutant(
    name, status, /, *owners, line=3, becomes="    if total > 75:\n", verdict=None, **fields
):
    verdict = {"by_own": status in ("killed", "timeout") and bool(owners), **(verdict or {})}
    fields = {"path": "shop.py", "operator": "boundary", **fields}
    fields.setdefault("edits", (model.Edit(fields["path"], line, line, becomes),))
    return model.Mutant(
        name, line=line, requirements=owners, verdict=model.Verdict(status, **verdict), **fields
    )


def many(name, killed, survived):
    statuses = ["killed"] * killed + ["survived"] * survived
    prefix = hashlib.sha256(name.encode()).hexdigest()[:6]
    return [mutant(f"{prefix}{n:x}", status, name) for n, status in enumerate(statuses)]


def result(requirements=(), mutants=(), states=None, **fields):
    """Every linked test is valid, unless `states` says otherwise."""
    tests = {test: "valid" for each in requirements for test in each.tests}
    tests.update({f"t.py::{test}": state for test, state in (states or {}).items()})
    fields.setdefault("sources", {"shop.py": model.Source(CODE)})
    fields.setdefault("scope", model.Scope(planned=len(mutants)))
    return model.Result(
        requirements=tuple(requirements),
        mutants=tuple(mutants),
        tests=tuple(model.CheckedTest(test, state) for test, state in tests.items()),
        **fields,
    )


def shop(**fields):
    """R1 kills 2 of 3, R2 kills 1 of 2, R3 has no test; 4 of 7 in all."""
    whole, half = model.Share(2, 2), model.Share(1, 2)
    requirements = [
        requirement(
            "R1", "test_free", text="Free from $75.", path="SPEC.md", lines=whole, branches=half
        ),
        requirement("R2", "test_heavy", "test_later", text="Heavy costs $5 more.", lines=whole),
        requirement("R3", text="Free wins over heavy.", path="SPEC.md", line=3),
    ]
    killed = {"killed_by": ("t.py::test_free",), "how": "assertion"}
    mutants = [
        mutant("aa0001", "killed", "R1", becomes="    if True:\n", verdict=killed),
        mutant("aa0002", "timeout", "R1", "R2", line=4, becomes="        rate = 1\n"),
        mutant(
            "bb0003",
            "survived",
            "R1",
            hint="No test sits on the threshold.",
            missing="threshold",
            why="It shares 75 with the text.",
            verdict={"nearest": "t.py::test_free"},
        ),
        mutant("cc0004", "uncovered", "R2", line=6, becomes="        pass\n", operator="drop-rule"),
        mutant("dd0005", "ignored", "R2", verdict={"reason": "same for whole dollars"}),
        mutant("ee0006", "killed", line=2, becomes="    rate = 11\n", verdict=killed),
        mutant("ee0007", "killed", line=2, becomes="    rate = 9\n", verdict=killed),
        mutant("ff0008", "uncovered", line=7, becomes="    return None\n", untraced=True),
    ]
    built = result(
        requirements,
        mutants,
        states={"test_later": "skipped"},
        owners={"shop.py": {3: ("R1",), 4: ("R1",), 5: ("R2",), 6: ("R2",)}},
        pairs=(model.Pair("R1", "R2"), model.Pair("R1", "R3", ("t.py::test_free",))),
        lines=model.Share(5, 6),
        branches=model.Share(3, 4),
        command=("-k", "not slow"),
    )
    return replace(built, **fields)


PROVENANCE = Provenance("0.1.0", "2026-01-02T03:04:05Z", "c0ffee" * 6, True, ("-k", "not slow"))
CONTRADICTION = Contradiction(
    "R2", "kept/test_r2.py", "test_five_more", "cost(80, True)", "15", "5"
)
CHANGES = (
    Change("better", "killed", "1 survivor is now killed", "R2", mutants=("aa0002", "gone")),
    Change("worse", "survivor", "1 new survivor", "R1", "shop.py", 3, ("bb0003",)),
    Change("review", "ignore", "a new ignore", "R2", "shop.py", 5),
    Change(
        "worse", "text", "its text changed", "R3", details=("was: Heavy wins.", "now: Free wins.")
    ),
)


def compared(*changes, run=None):
    return replace(run or shop(), comparison=Comparison("main", "beef" * 10, changes))


def planned(**fields):
    mutants = [replace(each, verdict=model.Verdict("planned")) for each in shop().mutants]
    scope = model.Scope(plan=True, planned=len(mutants))
    return shop(mutants=tuple(mutants), scope=scope, **fields)


def sampled(**rows):
    """A run that its budget ended. Each row is (killed, survived, pending)."""
    mutants = [each for name, row in rows.items() for each in many(name, *row[:2])]
    pending = {name: row[2] for name, row in rows.items() if row[2]}
    return result(
        [requirement(name, f"test_{name}") for name in rows],
        mutants,
        scope=model.Scope(budget=60, planned=len(mutants) + sum(pending.values())),
        pending=sum(pending.values()),
        pending_by_row=pending,
    )


def unsettled():
    """A sample in which R1 has eight kills, and two survivors that lack the whole-suite check."""
    waiting = tuple(mutant(f"ab0{line}", "survived", "R1", line=line) for line in (4, 5))
    return replace(sampled(R1=(8, 0, 2), R2=(5, 1, 0)), provisional=waiting)


def reviewed():
    """R1 is not reviewed, R2's clauses are all caught, and R3 has a missed one. All score well."""
    caught = model.Clause("Free from $75", "caught", 1, 1)
    missed = model.Clause("only by courier", "missed", 1, 1)
    about = {"path": "SPEC.md", "text": "Free from $75, only by courier, in town."}
    rows = [
        requirement("R1", "test_one", line=1, **about),
        requirement(
            "R2", "test_two", line=2, **about, clauses=(caught,), first_try=model.FirstTry(0, 1)
        ),
        requirement(
            "R3",
            "test_three",
            line=3,
            **about,
            clauses=(caught, missed),
            first_try=model.FirstTry(1, 2),
            unquoted=("in town",),
        ),
    ]
    patches = [
        mutant(f"fa{n}", status, owner, operator="patch", name=f"{owner}-{n}.patch", clause=clause)
        for n, (owner, clause, status) in enumerate(
            [("R2", 1, "killed"), ("R3", 1, "killed"), ("R3", 2, "survived")]
        )
    ]
    return result(rows, [*many("R1", 9, 0), *many("R2", 9, 0), *many("R3", 9, 0), *patches])


def hostile():
    """Each awkward text as an ID, a requirement's text, a test, a hint, a note and source."""
    code = [f"{' '.join(text.splitlines())}\n".replace("\ud800", "") for text in HOSTILE]
    requirements = [requirement(text, text, text=text, path=text) for text in HOSTILE]
    mutants = [
        mutant(
            f"abcde{n}",
            "survived",
            text,
            line=n + 1,
            becomes=f"{code[n].rstrip()} + 1\n",
            hint=text,
            why=text,
            verdict={"nearest": f"t.py::{text}"},
        )
        for n, text in enumerate(HOSTILE)
    ]
    return result(
        requirements,
        mutants,
        sources={"shop.py": model.Source("".join(code))},
        owners={"shop.py": {n + 1: (text,) for n, text in enumerate(HOSTILE)}},
        notes=tuple(model.Note("odd", text, HOSTILE) for text in HOSTILE),
        pairs=(model.Pair(*HOSTILE[:2]),),
    )


def large(requirement_count, mutant_count):
    dice = random.Random(0)
    names = [f"FR-{n:03}" for n in range(requirement_count)]
    text = "The system shall do a thing that takes a good many words to describe. " * 3
    requirements = [requirement(name, f"test_{name}", text=text) for name in names]
    code = "".join(f"value_{n} = compute({n}, limit=75)\n" for n in range(1, 501))
    paths = [f"src/app/module_{n}.py" for n in range(max(mutant_count // 1000, 1))]
    mutants = []
    for n in range(mutant_count):
        line = n // 2 % 500 + 1
        mutants.append(
            mutant(
                f"{n:08x}",
                dice.choice(["killed", "killed", "survived", "uncovered"]),
                names[n * requirement_count // mutant_count],
                path=paths[n // 1000 % len(paths)],
                line=line,
                becomes=f"value_{line} = compute({line}, limit={n})\n",
                hint="No test sits exactly on the threshold.",
                why="Only this requirement's tests run the line.",
            )
        )
    pairs = [
        model.Pair(name, other, ("t.py::test_both",) * dice.randrange(2))
        for n, name in enumerate(names)
        for other in names[n + 1 : n + 6]
    ]
    sources = {path: model.Source(code) for path in paths}
    return result(requirements, mutants, sources=sources, pairs=tuple(pairs))


def published(result, *reports, verbosity=0, width=80, color=False, root=Path("shop"), **gates):
    """Whether it passes, and what the terminal shows."""
    pieces = []
    passed = publish(
        result,
        reports,
        Gates(**gates),
        root=root,
        write=pieces.append,
        verbosity=verbosity,
        width=width,
        color=color,
    )
    return passed, "".join(pieces)


def shown(result, **options):
    return published(result, **options)[1]


def flat(text):
    return " ".join(text.split())


def written(result, kind, folder, **options):
    path = folder / f"report.{kind}"
    published(result, Report(kind, path), **options)
    return path.read_bytes().decode()


FILE_KINDS = [kind for kind in REPORT_KINDS if kind != "github"]


def validate(document):
    """Against the published schema, made strict so that no field goes undescribed."""

    def strict(part):
        return {**part, "additionalProperties": False} if "properties" in part else part

    text = (files("pytest_reqmut.report") / "schema.json").read_text()
    jsonschema.Draft202012Validator(json.loads(text, object_hook=strict)).validate(document)


def node_module(*parts):
    if not os.environ.get("REQMUT_NODE_MODULES"):
        pytest.skip(f"needs {parts[0]}, in a node_modules folder named by REQMUT_NODE_MODULES")
    return Path(os.environ["REQMUT_NODE_MODULES"], *parts)
