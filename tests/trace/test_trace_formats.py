"""The same two requirements, in every way that a spec may give them."""

import csv
import io
import random

import pytest
from tracing import tags, texts, traced

from pytest_reqmut import trace
from pytest_reqmut.core.settings import Settings

FREE, FEE = "Orders of $75 ship free.", "Cash costs 3%, at least $2."
BOTH = {"R1": FREE, "R2": FEE}

LINES = [
    "- [{id}] {text}",
    "- {id}: {text}",
    "* **{id}**: {text}",
    "- **{id}:** {text}",
    "- **{id}** {text}",
    "- **[{id}]** {text}",
    "- __{id}__ - {text}",
    "- `{id}` {text}",
    "- \\[{id}\\] {text}",
    "- ({id}) {text}",
    "- [ ] {id} \N{EM DASH} {text}",
    "- [x] **{id}**. {text}",
    "- \N{WHITE HEAVY CHECK MARK} {id}: {text}",
    '- <a id="x"></a>**{id}**: {text}',
    "- <b>{id}</b>: {text}",
    "- {text} [{id}]",
    "- {text} ({id})",
    "- **{id}**\n  {text}",
    "1. {id}) {text}",
    "> {id}: {text}",
    "    - {id}: {text}",
    "{id}. {text}",
    "{id} {text}",
    "{id}\t{text}",
    "Requirement {id}: {text}",
    "**{id}**  {text}\n",
    "**{id}**\n\n{text}\n",
    "{id}\n: {text}\n",
    "## {id}: {text}",
    "## 3.1 {id} - {text}",
    "## {id}\n\n{text}\n",
    "## [{id}]\n\n### Description\n\n{text}\n",
    "## {text} ({id})",
    "## {text}\n\n**ID**: {id}\n",
    "## {id}\n\n- **{id}**: {text}\n",
]
MENTIONS = [
    "R1 applies only to couriers, and R9 is gone.",
    "**R1** applies only to couriers.",
    "R1 and R2 interact.",
    "R1, R2: both are old.",
    "- R1-R2 are old.",
    "- R1's threshold is new.",
    "This is described in\nR9. It matters.",
    "- Ask about the limit (R9)",
    "- [R9](other.md): elsewhere",
    "- ~~R9: withdrawn~~",
    "```\n- R1: an example\n- R9: another\n```",
    "<!--\n- R9: a draft\n-->",
    "## Changelog\n\n- R1: was $50.\n- R9: removed.",
    "## Notes\n\n- R1: ask sales.\n- R1: ask again.",
    "## Notes on R1\n\nNone.",
    "## Checks\n\n| ID | Test | Status |\n|-|-|-|\n| R1 | test_a | done |\n| R9 | test_b | no |",
    "## At a glance\n\n| ID | Summary |\n|-|-|\n| R1 | Free |",
    "## Contents\n\n- [R1](#r1)",
    "## Terms\n\n- **UTF-8**: text.\n- **S3**: storage.\n- **max_size**: a limit.",
    "## Later\n\n- Q1: Who pays?\n- Q2: When?\n- T001 Write it",
    "## 2.1 Scope\n\n1. First\n2. Second",
]
TABLES = [
    'ID,Text\nR1,{0}\nR2,"{1}"\n',
    "\ufeffid;description;status\r\nR1;{0};done\r\n\r\n;;\r\nR2;{1};open\r\n",
    "sep=;\nRequirement ID;Requirement\nR1;{0}\nR2;{1}\n",
    'Shipping rules,,\nExported today,,\n,,\n#,Req ID,Statement\n1,R1,{0}\n2,R2,"{1}"\n',
    "Parent\tText\tKey\nSYS-1\t{0}\tR1\nSYS-1\t{1}\tR2\n",
    "Kennung;Anforderung;Wer\nR1;{0};Ann\nR2;{1};Bo\n",
    "Requirement,Description\nR1,{0}\nR2,{1}\n",
    'R1, "{0}"\nR2, "{1}"',
    ',ID,Text\n,Delivery,\n, R1 ,{0}\n,ID,Text\n,R2,"{1}"\n',
]


def spec(project, name, content, **options):
    return texts(traced(project.write({name: content.encode()}), **options))


def both(form):
    return "".join(form.format(id=name, text=text) + "\n" for name, text in BOTH.items())


@pytest.mark.parametrize("form", LINES)
def test_markdown(project, form):
    assert spec(project, "SPEC.md", "# Shipping\n\n" + both(form)) == BOTH


@pytest.mark.parametrize("mention", MENTIONS)
def test_a_mention_is_not_a_definition(project, mention):
    rules = "## Rules\n\n" + both("- {id}: {text}")
    for content in (f"# Shipping\n\n{mention}\n\n{rules}", f"# Shipping\n\n{rules}\n{mention}\n"):
        assert spec(project, "SPEC.md", content, specs=["SPEC.md"]) == BOTH


@pytest.mark.parametrize(
    "form",
    [
        "{id}: {text}",
        "  {id}    {text}\n",
        "\N{BULLET} {id} \N{EN DASH} {text}",
        "[{id}] {text}",
        "{id}\n    {text}\n",
        "{id}\n-----\n\n{text}\n",
        ".. req:: {text}\n   :id: {id}\n   :status: open\n",
    ],
)
def test_plain_text(project, form):
    content = f"\ufeffShipping\n========\n\n{both(form)}".replace("\n", "\r\n")
    assert spec(project, "spec.txt", content) == BOTH


# REQ-22
@pytest.mark.parametrize("form", TABLES)
def test_csv(project, form):
    assert spec(project, "requirements.csv", form.format(FREE, FEE)) == BOTH


# REQ-22
def test_random_csv_exports_round_trip(project):
    rng = random.Random(3)
    for _ in range(60):
        words = ["free", "a,b", "x;y", '"so"', "50%", "é", "line\nbreak", "|", "R1"]
        wanted = {f"REQ-{n}": "It " + " ".join(rng.choices(words, k=5)) for n in range(1, 6)}
        columns = rng.sample(["ID", "Description", "Status"], 3)
        file = io.StringIO()
        quoting = rng.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL])
        writer = csv.DictWriter(file, columns, delimiter=rng.choice(",;\t"), quoting=quoting)
        writer.writeheader()
        writer.writerows({"ID": k, "Description": v, "Status": "open"} for k, v in wanted.items())
        assert spec(project, "reqs.csv", file.getvalue()) == wanted


def test_markdown_table(project):
    table = "| # | Priority | Req | Rule |\n|-|-|-|-|\n" + both("| 1 | P1 | **{id}** | {text} |")
    assert spec(project, "SPEC.md", table) == BOTH


def test_a_table_with_no_header(project):
    assert spec(project, "SPEC.md", f"| R1 | {FREE} |\n|-|-|\n| R2 | {FEE} |\n") == BOTH


def test_an_untidy_list(project):
    content = "- R1: One.\n- R2 orders are *(very)* cheap\n- **REQ-LOGIN**: In.\n- R9 was dropped\n"
    wanted = {"R1": "One.", "R2": "orders are (very) cheap", "REQ-LOGIN": "In."}
    assert spec(project, "SPEC.md", content) == wanted


def test_text_that_continues(project):
    content = """\
- **R1** (must): Orders ship free
  from $75, for:
  - couriers
  - **R1a**: Bikes too.
- **R2: Cash** Costs `2 * fee_rate`.

Not part of it.
"""
    assert spec(project, "SPEC.md", content) == {
        "R1": "(must): Orders ship free from $75, for:\n- couriers",
        "R1a": "Bikes too.",
        "R2": "Cash. Costs 2 * fee_rate.",
    }


@pytest.mark.parametrize(
    "heading, label, numbers",
    [
        ("### Requirement 2: Export", "#### Acceptance Criteria", ("1.", "2.")),
        ("### Requirement 2", "**Acceptance Criteria:**", ("1.", "1.")),
        ("## 2. Export", "### Acceptance criteria", ("1)", "2)")),
        ("### Requirement 2 - Export", "", ("2.1", "2.2")),
    ],
)
def test_kiro(project, heading, label, numbers):
    content = (
        f"# Requirements\n\n## Glossary\n\n1. A term\n\n{heading}\n\n**User Story:** As a clerk.\n"
        f"\n{label}\n\n{numbers[0]} {FREE}\n{numbers[1]} {FEE}\n\n## Later\n\n1. Nothing\n"
    )
    assert spec(project, ".kiro/specs/export/requirements.md", content) == {"2.1": FREE, "2.2": FEE}


def test_names_and_section_numbers_count_once_a_test_uses_them(project):
    content = (
        "## 1.1 Free\n## 1.2 Cash\n## 2 Terms\n- **auth.lock**: Locks.\n- **auth.ban**: Bans.\n"
    )
    assert spec(project, "SPEC.md", content) == {}
    project.write({"test_a.py": "# auth.lock\ndef test_a(): pass\n"})
    assert list(texts(traced(project))) == ["auth.lock", "auth.ban"]
    project.write({"test_a.py": "# Requirement 1.2\ndef test_a(): pass\n"})
    assert list(texts(traced(project))) == ["1.1", "1.2"]


def test_a_hook_reads_another_format(project):
    class Reader:
        @pytest.hookimpl
        def pytest_reqmut_read_spec(self, path):
            return [("free", path.read_text(), 1)] if path.suffix == ".toml" else None

    project.write({"spec.toml": FREE, "test_a.py": "# Covers: free\ndef test_a(): pass\n"})
    result = traced(project, Reader())
    assert (texts(result), tags(result)) == ({"free": FREE}, {"test_a": "free"})


def test_an_older_version_of_a_spec(tmp_path):
    path, settings = tmp_path / "SPEC.md", Settings(tmp_path)
    data = both("- {id}: {text}").encode()
    assert trace.parse_spec(path, data, settings) == [("R1", FREE, 1), ("R2", FEE, 2)]
    assert trace.parse_spec(path, b"\xff", settings) == []
