"""Which wordings in a comment or docstring are tags."""

import random

import pytest
from tracing import function_with, tags, traced

TAGS = """
R1 | R1
R1. | R1
R12a | R12a
R1.2: nested | R1.2
R-7 | R-7
(R1) | R1
[R1][R2] | R1 R2
[R1, R2] both rules | R1 R2
@R1 @R2 | R1 R2
**R1**: bold | R1
`FR-001` | FR-001
R1 - free above the threshold | R1
R1 -- free | R1
R1 \N{EM DASH} free | R1
R1 -> free | R1
R1 (boundary) | R1
R1 Courier delivery is free | R1
R1: the score is capped at 10 | R1
R1: not free below the threshold | R1
R4: 40 lb | R4
R1; R2 | R1 R2
R1 R2 | R1 R2
R1,R2 | R1 R2
R1 & R2 | R1 R2
R1+R2: together | R1 R2
R1 + R2 | R1 R2
R1 x R2 | R1 R2
R1, R2, and R3 | R1 R2 R3
R1 (free), R2 (discount) | R1 R2
R1: free; R2: discount | R1 R2
R1: free, unlike R2 | R1
R6: the discount comes before the fee (R3) | R6
R1..R3 | R1 R2 R3
R1..3 | R1 R2 R3
R1 .. R3 | R1 R2 R3
R1\N{EN DASH}R3 | R1 R2 R3
R1 - R3 | R1 R2 R3
R1-3, R7 | R1 R2 R3 R7
R9-11 | R10 R11 R9
R1 through R3 | R1 R2 R3
FR-001 to FR-003 | FR-001 FR-002 FR-003
FR-001-FR-003 | FR-001 FR-002 FR-003
FR-009-011: short end | FR-009 FR-010 FR-011
FR-001..003 | FR-001 FR-002 FR-003
FR-001/002 | FR-001 FR-002
FR-001, 002 | FR-001 FR-002
FR-001, 3 items | FR-001
FR-001 - 100 rows | FR-001
FR-001/AC-2 | AC-2 FR-001
FR\N{NON-BREAKING HYPHEN}001 | FR-001
FR-001 rejects short passwords | FR-001
REQ-AUTH-001 | REQ-AUTH-001
REQ_001 | REQ_001
REQ001 | REQ001
AC1: first | AC1
NFR-P1 | NFR-P1
Covers R1 | R1
covers:R1 | R1
Covers: [R1, R2] | R1 R2
COVERS: R1 | R1
Verifies requirement R1. | R1
This test verifies FR-001 and FR-002. | FR-001 FR-002
Tests for FR-001: passwords | FR-001
Test that FR-001 holds | FR-001
Requirement: R1 | R1
Requirement ID: PAY-12 | PAY-12
Requirement(s): R1, R2 | R1 R2
Req: R1 | R1
req=R1 | R1
@req R1 | R1
@requirement: R1 | R1
:requirement: R1 | R1
Traces to: R1 | R1
Spec: FR-001 | FR-001
Free shipping. Covers R1. | R1
Requirement 1.2 | 1.2
Requirement 1.2: titles match | 1.2
Requirement 3 | 3
Req 1.2 | 1.2
Req. 1.2 | 1.2
_Requirements: 1.1, 2.3_ | 1.1 2.3
**Validates:** Requirements 1.2 and 3.4 | 1.2 3.4
Requirements 1.1-1.3 | 1.1 1.2 1.3
Requirement 1.2, Requirement 1.4 | 1.2 1.4
Feature: search, Property 2: case. Validates: Requirements 1.2 | 1.2
Empty rows are left out (FR-003). | FR-003
Empty rows are left out (Requirement 1.2). | 1.2
Is not free for pickup [R2] | R2
T012: colours (T118, FR-038) | FR-038
T012 [US1] FR-001: passwords | FR-001
Unit tests - FR-443: the limit | FR-443
Locks the account per FR-002 | FR-002
Free shipping - R1 | R1
Users can see related items (FR-003) | FR-003
Adding a todo stores it (FR-003) | FR-003
Free for couriers, not for pickup (R1) | R1
R1\N{FULLWIDTH COLON}free | R1
REQ-3-10 | REQ-3-10
noqa: E501  # R3 | R3
@relation(A-1, B.2, scope=function) | A-1 B.2
[utest~x~1->req~a~1, req~b~2] | req~a~1 req~b~2
Covers:\\n  - R1: free\\n  - R2: discount | R1 R2
Requirements:\\n  - 1.2: free\\n  - 1.3 | 1.2 1.3
Validates: Requirements 1.1,\\n1.2 | 1.1 1.2
Covers: R1\\nSee also:\\n  - R2: discount | R1
"""

NOT_TAGS = """
R1 = 5 ohm
R1=10k, R2=4k7
R1 == R2
R1 + R2 = 10
R1 > R2
R1: 10k
R1 (5 ohm) in the divider
R2: 0.95
R2 score of the fit
R2 Score
R2 should be close to 1
R2 is the pull-up
R1 and R2 in series
R1/R2 ratio
R2 bucket
R2-D2
R^2
Check R2 score
Test R2 upload to the bucket
coefficient of determination (R2)
upload to Cloudflare (R2)
stored in S3/R2
uploaded to Cloudflare R2
load into R1
Windows Server 2012 R2
r1
R1705
noqa: R504
ruff: noqa: R1
pylint: disable-next=R0201
flake8: noqa R504
NOSONAR R1234
E501
Python 3.10
1.2
3 items
Tests 3 items
Requirements: 3 items in the cart
Requirement: 2.5 seconds at most
Covers: UTF-8
SHA-256: digest
PROJ-1234: regression
T131: a task
US-EAST-1
see R5
See also FR-003.
See: FR-003
cf. FR-003
same as requirement 1.2
It is kept (see FR-003)
Unlike FR-003, this keeps them
This is not about FR-003
not FR-003
TODO: FR-003
TODO(FR-003): write it
FR-003 is covered elsewhere
FR-003: not tested here
R3 is tested in test_other
Related: FR-003
Does not cover: FR-003
it used to break FR-003 badly
https://example.org/FR-003
assert total(R1) == 2
x = [R1, R2]
R1.value
$R1
as is described in\\nFR-003 and later
Args:\\n    R1: the first one
"""


def found(project, text, place):
    project.write({"test_a.py": function_with(text.replace("\\n", "\n"), place)})
    return tags(traced(project)).get("test_it", "")


# REQ-20
@pytest.mark.parametrize("row", TAGS.strip().splitlines())
def test_tags(project, row):
    text, wanted = row.split(" | ")
    for place in ("above", "docstring"):
        assert found(project, text, place) == wanted, place


# REQ-21
@pytest.mark.parametrize("text", NOT_TAGS.strip().splitlines())
def test_look_alikes_and_mentions(project, text):
    project.write({"test_b.py": "# R1, R2, R3, R5, FR-003\ndef test_other(): pass\n"})
    for place in ("above", "docstring", "body"):
        assert found(project, text, place) == "", place
    project.write({"SPEC.md": "- R1: Free.\n- R2: Cheap.\n- FR-003: Short.\n- 1.2: It shall.\n"})
    assert found(project, text, "body") == ""


@pytest.mark.parametrize(
    "text, wanted",
    [
        ("R2 pickup gets cheaper", "R2"),
        ("R2 whatever that is", ""),
        ("PAY-1", "PAY-1"),
        ("PAY-9", "PAY-9"),
        ("pay-01", "PAY-1"),
        ("PAY 1: refunds", "PAY-1"),
        ("JIRA-1, SHOP-1", ""),
        ("auth.lockout", "auth.lockout"),
        ("Covers: auth.lockout, R2", "R2 auth.lockout"),
        ("calls auth.lockout twice", ""),
        ("Requirement 2", "R2"),
        ("req 2", ""),
        ("R2-R5", "R2 R5"),
    ],
)
def test_what_a_spec_adds(project, text, wanted):
    spec = "- R2: Pickup is 10% off.\n- R5: Zones.\n- PAY-1: Refunds.\n- [auth.lockout] Locks.\n"
    project.write({"SPEC.md": spec})
    assert found(project, text, "body") == wanted


@pytest.mark.parametrize(
    "pattern, text, wanted",
    [
        (r"[\w/]+#[\w-]+", "SPEC: cli/init#makes-dirs", "cli/init#makes-dirs"),
        (r"SPEC: (\S+)", "SPEC: cli/init#makes-dirs", "cli/init#makes-dirs"),
        (r"<(?P<id>\w+)>", "about <login>", "login"),
        (r"(shop|cart)_\d+", "shop_1, cart_2", "cart_2 shop_1"),
        (r"story(\d+)", "story12: checkout", "story12"),
        (r"PROJ-\d+", "PROJ-1234: regression", "PROJ-1234"),
        (r"PROJ-\d+", "see PROJ-1234", ""),
        (r"PROJ-\d+", "Refunds work (PROJ-7)", "PROJ-7"),
    ],
)
def test_own_patterns(project, pattern, text, wanted):
    project.write({"test_a.py": function_with(text, "above")})
    assert tags(traced(project, patterns=(pattern,))).get("test_it", "") == wanted


# REQ-20
@pytest.mark.parametrize("text", ["R1-R999", "R4-R1", "FR-001 to FR-999999999"])
def test_a_bad_range_is_named_and_tags_nothing(project, text):
    project.write({"test_a.py": function_with(text, "above")})
    result = traced(project)
    assert tags(result) == {}
    assert [note.items for note in result.notes] == [(f"test_a.py:1: {text}",)]


# REQ-20
def test_random_lists_are_read_in_full(project):
    rng = random.Random(1)
    wanted, source = {}, ""
    for number in range(200):
        shape = rng.choice(["R{}", "FR-{:03}", "REQ-AUTH-{}", "SRS{:02}"])
        names = [shape.format(n) for n in rng.sample(range(1, 99), rng.randint(1, 4))]
        text = rng.choice(["{}", "[{}]", "Covers: {}", "{}: a remark", "Verifies {}."]).format(
            rng.choice([", ", ",", " ", "/", " and ", "; ", " & "]).join(names)
        )
        source += function_with(
            text, rng.choice(["above", "body", "docstring"]), f"test_n{number}x"
        )
        wanted[f"test_n{number}x"] = " ".join(sorted(names))
    assert tags(traced(project.write({"test_a.py": source}))) == wanted


# REQ-21
def test_noise_gives_links_only_to_its_own_lines(project):
    rng = random.Random(2)
    pieces = [
        "R1",
        "FR-002",
        "1.2",
        "9" * 10,
        "..",
        " to ",
        "Covers",
        "@relation(",
        *"-,/:()[]a#~_é",
    ]
    lines = ("".join(rng.choices([*pieces, " ", " "], k=12)) for _ in range(500))
    source = "".join(function_with(text, "body", f"test_{n}") for n, text in enumerate(lines))
    result = traced(project.write({"test_a.py": source}))
    links = [link for row in result.requirements for link in row.links if link.form == "comment"]
    assert links
    assert all(link.line == 3 * int(link.test.rpartition("_")[2]) + 2 for link in links)
