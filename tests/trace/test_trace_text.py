"""A requirement's text is whole, what a spec defines is an ID, and nothing is skipped silently."""

import random
import textwrap

import pytest
from tracing import function_with, noted, parents, tags, texts, traced

from pytest_reqmut.trace import words

RULE = "- R1: Orders ship free.\n"


def test_every_part_under_a_heading_is_kept(project):
    content = """\
## R1: List tickets
**Priority**: high

It takes
these:
- `type`: one of bug, task
- Author: a known user
  1. by name
- `max_size`: At most 50.
  - or 10
- R2 applies too

| Field | Default |
|-|-|
| q | none |

### Example

```
GET /tickets
```

### R1a: Paging

Ten a page.

### Notes

Ask Ann.

## R2: Close tickets
"""
    assert texts(traced(project.write({"SPEC.md": content}))) == {
        "R1": "List tickets. It takes these:\n- type: one of bug, task\n- Author: a known user\n"
        "  1. by name\n- max_size: At most 50.\n  - or 10\n- R2 applies too\n\n"
        "Field | Default\nq | none\n\nExample\n\nGET /tickets\n\nNotes\n\nAsk Ann.\n\n"
        "Priority: high",
        "R1a": "Paging. Ten a page.",
        "R2": "Close tickets",
    }


@pytest.mark.parametrize(
    "content, wanted",
    [
        ("**R1: Free**\n\nOne.\n\nTwo.\n\n---\n\nFooter.\n", "Free. One.\n\nTwo."),
        ("- One. [R1]\n  - Two.\n", "One.\n- Two."),
        ("- R1: One.\n\n  Two.\n\nFooter.\n", "One.\n\nTwo."),
        ("- R1: It has:\n  - id: 42\n  - Source: web\n", "It has:\n- id: 42\n- Source: web"),
        ("## R1: It has\n\n- ID: TCK-1\n- version: 2\n", "It has.\n- ID: TCK-1\n- version: 2"),
        ("- R1: It gives:\n  - Top-3 hints\n", "It gives:\n- Top-3 hints"),
        ("| ID | Text |\n|-|-|\n| R1 | From ~~50~~ 75 |\n| ~~R2~~ | Gone |\n", "From 75"),
        ("<table><tr><th>ID<th>Text</tr>\n<tr><td>R1</td><td>One.</td></tr></table>\n", "One."),
        ("```{req} Free\n:id: R1\n:status: open\n\nOne.\n```\n\nFooter.\n", "Free. One."),
        (":::{req} Free\n:id: R1\nOne.\n:::\n", "Free. One."),
    ],
)
def test_where_a_text_ends(project, content, wanted):
    assert texts(traced(project.write({"SPEC.md": content}))) == {"R1": wanted}


@pytest.mark.parametrize(
    "table, line",
    [
        (
            "+--+--+\n| ID | Text |\n+==+==+\n| R2 | It |\n| | wraps. |\n"
            "+--+--+\n| R3 | C |\n+--+--+",
            6,
        ),
        ("+--+--+\n| ID | Text |\n+--+--+\n| R2 | It wraps. |\n| R3 | C |\n+--+--+", 6),
        (
            ".. list-table::\n\n  * - ID\n    - Text\n"
            "  * - R2\n    - It\n      wraps.\n  * - R3\n    - C",
            7,
        ),
        ("|===\n|ID |Text\n\n|R2\n|It\nwraps.\n\n|R3 |C\n|===", 6),
        ("===  ====\nID   Text\n===  ====\nR2   It\n     wraps.\nR3   C\n===  ====", 6),
    ],
)
def test_tables_drawn_in_text(project, table, line):
    result = traced(project.write({"spec.rst": f"R1: A\n\n{table}\n\nR4: D\n"}))
    found = texts(result)
    assert (list(found), found["R2"], found["R3"]) == (["R1", "R2", "R3", "R4"], "It wraps.", "C")
    assert result.requirements[1].line == line


@pytest.mark.parametrize("name", ["SPEC.md", "spec.txt"])
@pytest.mark.parametrize("form", ["- {}: ", "{}. ", "**{}** "])
def test_wrapping_changes_nothing(project, name, form):
    rng = random.Random(5)
    parts = ["`some_name` Holds it.", "(Compare R21.)", "(as in rule R2.)", "It is the fee.", "ok"]
    for _ in range(15):
        lines = [
            form.format(f"R{n}") + "Start. " + " ".join(rng.choices(parts, k=12)) for n in (1, 2)
        ]
        wanted = texts(traced(project.write({name: "\n\n".join(lines)})))
        wrapped = (
            textwrap.fill(line, rng.randint(70, 100), subsequent_indent="  ") for line in lines
        )
        assert texts(traced(project.write({name: "\n\n".join(wrapped)}))) == wanted
        assert list(wanted) == ["R1", "R2"]


@pytest.mark.parametrize("prefix", ["CP-", "HTTP-", "BASE-", "auth-", "ПФ-", "3DS-", "P"])
@pytest.mark.parametrize("form", ["- {}: It shall work.", "| {} | It shall work. |"])
def test_a_spec_may_use_any_prefix(project, prefix, form):
    names = [f"{prefix}{number}" for number in (1, 2, 3)]
    header = "| Name | Rule |\n|-|-|\n" * form.startswith("|")
    project.write({"SPEC.md": RULE + "\n" + header + "\n".join(map(form.format, names))})
    assert list(texts(traced(project))) == ["R1", *names]
    project.write({"test_a.py": function_with(names[1], "above")})
    assert tags(traced(project)) == {"test_it": names[1]}


@pytest.mark.parametrize("prefix", ["HTTP-", "rule-"])
def test_a_doubtful_series_counts_once_a_test_names_it(project, prefix):
    project.write({"SPEC.md": f"## {prefix}10 Free\n\n## {prefix}20 Cash\n"})
    assert noted(traced(project)) == ["SPEC.md"]
    project.write({"test_a.py": function_with(f"{prefix}20", "above")})
    assert texts(traced(project)) == {f"{prefix}10": "Free", f"{prefix}20": "Cash"}


def test_a_file_named_like_pips_may_hold_prose(project):
    project.write({"requirements.txt": "PAY-1: Refunds are whole.\n"})
    assert texts(traced(project)) == {"PAY-1": "Refunds are whole."}


@pytest.mark.parametrize(
    "rows, wanted",
    [
        ('PAY-1,"Related:\nPAY-2,PAY-3 too"\n', {"PAY-1": "Related:\nPAY-2,PAY-3 too"}),
        ('PAY-1,"Free" for all\n', {"PAY-1": "Free for all"}),
        ('"1,10",Free\nTotal,1\n', {"1.10": "Free"}),
        ('12,"<div>It <b>has</b></div><ul><li>a</li></ul>"\n', {"12": "It has\n- a"}),
        (
            "R1,Shows <b>it</b> as typed in Zu\u0308rich\n",
            {"R1": "Shows <b>it</b> as typed in Zürich"},
        ),
    ],
)
def test_cells(project, rows, wanted):
    assert texts(traced(project.write({"reqs.csv": f"Issue key,Summary\n{rows}"}))) == wanted


def test_doors_absolute_numbers(project):
    project.write({"reqs.csv": "Absolute Number,Object Heading,Object Text\n1,Fees,\n2,,Free.\n"})
    project.write({"test_a.py": function_with("Requirement 2", "above")})
    result = traced(project)
    assert (texts(result), tags(result)) == ({"2": "Free."}, {"test_it": "2"})


@pytest.mark.parametrize(
    "name, content, item",
    [
        ("docs/requirements.md", "Orders ship free.\n", "docs/requirements.md"),
        ("specs/cart.md", "## 1. Carts\n", "specs/cart.md"),
        ("docs/spec.md", "- R2: B.\n\n```\nx\n\n- R3: C.\n", "line 3: a code fence or comment"),
        ("docs/spec.md", "- R2: B.\n\n<!-- x\n\n## R3: C\n", "never closed, so it hides R3"),
        ("docs/spec.md", "- R2: B.\n\n## Related\n- R1: It must.\n- R3: It must.\n", "line 5: R3"),
        ("docs/spec.md", "| ID | Text |\n|-|-|\n| R2 | B |\n| | C |\n", "line 4: it has no ID"),
        ("reqs.yaml", "- id: REQ-2\n  text: B\n", ".yaml files are not read"),
        ("reqs.csv", "ID,Text\n02-Jan,Two.\n", "line 2: its ID has become the date 02-Jan"),
        ("reqs.csv", "Who,What\nAnn,Orders\n", "reqs.csv"),
        ("reqs.csv", "ID,Text\nR2,Two.\n,Three.\n", "line 3: it has no ID"),
        ("reqs.csv", "ID,Text\nR2,Two.\nto do,Three.\n", "line 3: 'to do' is no ID"),
        (
            "a.sdoc",
            "[REQUIREMENT]\nUID: R2\n\n[REQUIREMENT]\n",
            "line 4: a requirement with no UID",
        ),
    ],
)
def test_what_gives_no_requirement_is_named(project, name, content, item):
    result = traced(project.write({"SPEC.md": RULE, name: content}))
    (found,) = noted(result)
    assert item in found
    assert not any(note.broken for note in result.notes)


def test_an_id_that_stands_only_in_a_modules_docstring_is_named(project):
    source = '"""Fees.\n\nRequirements: R1, R2\n"""\n' + function_with("R2", "above")
    result = traced(project.write({"SPEC.md": RULE + "- R2: B.\n", "test_a.py": source}))
    assert (tags(result), noted(result)) == ({"test_it": "R2"}, ["test_a.py: R1"])


def test_files_that_lose_nothing_are_not_named(project):
    files = {
        "specs/api.yaml": "summary: Meets R1\n",
        "requirements.yml": "roles: []\n",
        "docs/guide.sdoc": "[DOCUMENT]\nTITLE: Guide\n",
    }
    assert traced(project.write({"SPEC.md": RULE, **files})).notes == ()


@pytest.mark.parametrize("more", ["", " In detail."])
def test_a_summary_is_no_rival_of_the_details(project, more):
    titles = {f"R{n}": f"Rule number {n}." for n in range(1, 5)}
    details = {name: text + more for name, text in titles.items() if name != "R4"}
    for file, rows in (("specs/all.md", titles), ("specs/fees.md", details)):
        project.write({file: "".join(f"- {name}: {text}\n" for name, text in rows.items())})
    assert texts(traced(project)) == titles | details


def test_copies_of_a_spec_leave_one(project):
    content = "- R1: One.\n- R2: Two.\n- R3: Three.\n"
    result = traced(project.write({f"specs/{name}.md": content for name in "abc"}))
    assert (list(texts(result)), result.specs) == (["R1", "R2", "R3"], ("specs/a.md",))


def test_a_format_with_no_reader_is_named(project):
    (note,) = traced(project.write({"SPEC.md": RULE, "docs/SRS.pdf": b"%PDF"})).notes
    assert ("docs/SRS.pdf: .pdf files are not read" in note.text, note.broken) == (True, False)


def test_links_that_point_at_themselves(project):
    project.write({"specs/a.md": RULE})
    for name in ("specs/loop", "specs/b.md", "loop", "loop_test.py"):
        (project.root / name).symlink_to(project.root / name)
    result = traced(project)
    assert list(texts(result)) == ["R1"]
    assert [note.text.partition(":")[0] for note in result.notes] == ["spec specs/b.md"]


def test_parents_from_ids_and_from_structure(project):
    content = (
        "- FR-1: A.\n- FR-1a: B.\n- FR-2a: C.\n- FR-2b: D.\n- FR-3a: E.\n- FR-4: F.\n  - FR-5: G.\n"
        "\n## FR-6: H\n\n- AC-1: I.\n\n## Other\n\n- AC-2: J.\n"
        "\nAC-3: K.\n\n| ID | Text |\n|-|-|\n| AC-4 | L |\n"
    )
    assert parents(traced(project.write({"SPEC.md": content}))) == {
        "FR-1a": "FR-1",
        "FR-2a": "FR-2",
        "FR-2b": "FR-2",
        "FR-5": "FR-4",
        "AC-1": "FR-6",
    }


def test_a_parent_that_is_no_row_has_a_name_of_its_own_and_a_text(project):
    kiro = "### Requirement 1: {0}\n\n#### Acceptance Criteria\n\n1. {0} works.\n"
    project.write({f".kiro/specs/{n}/requirements.md": kiro.format(n) for n in ("cart", "login")})
    assert [(row.id, row.parent, row.parent_text) for row in traced(project).requirements] == [
        ("cart:1.1", "cart:1", "cart"),
        ("login:1.1", "login:1", "login"),
    ]


def test_deep_lists(project):
    content = "".join(f"{'  ' * depth}- R{depth + 1}: It is.\n" for depth in range(15))
    assert len(texts(traced(project.write({"SPEC.md": content})))) == 15


def test_parents_form_no_cycle(project):
    project.write({"reqs.csv": "ID,Text,Parent\nR1,A,R2\nR2,B,R1\nR3,C,R3\n"})
    assert parents(traced(project)) == {"R1": "R2"}


@pytest.mark.parametrize(
    "text, language, other",
    [
        ("The system shall apply the discounts", "english", "applied_discount"),
        ("El sistema debe validar las órdenes", "spanish", "OrdenValidada"),
        ("Das System muss die Bestellungen prüfen", "german", "prufe_bestellung"),
    ],
)
def test_words_are_stemmed_in_the_specs_language(text, language, other):
    assert words.language_of([text]) == language
    assert words.stems(text, language) == words.stems(other, language)
