"""`# reqmut: ignore` and `# pragma: no mutate`."""

import pytest
from planning import Planned

from pytest_reqmut.mutate.comments import ignore_comments


def ignored(code):
    planned = Planned(code, operators=["noise"])
    assert planned.plan.notes == ()
    return {(m.line, m.operator, m.verdict.reason) for m in planned.mutants if m.verdict}


# REQ-26
@pytest.mark.parametrize(
    "comment",
    [
        "# reqmut: ignore[boundary] both agree",
        "#reqmut:ignore [Boundary, order]: both agree",
        "# noqa: E501  # REQMUT: ignore[boundary] - both agree  # type: ignore",
    ],
)
def test_named_operators_are_ignored_with_the_reason(comment):
    assert ignored(f"x = a + 1 > b  {comment}\ny = a > b\n") == {(1, "boundary", "both agree")}


# REQ-26
def test_a_comment_above_covers_the_statement_and_one_on_a_def_its_body():
    code = """
        # reqmut: ignore sizes
        x = [1,
             2]
        def f():  # reqmut: ignore[number] tuning
            return 3
        y = 4
        """
    assert ignored(code) == {
        (2, "number", "sizes"),
        (3, "number", "sizes"),
        (5, "number", "tuning"),
    }


# REQ-26
def test_pragmas():
    code = """
        a = 1  # pragma: no mutate
        b = 2
        def f():  # pragma: no mutate block
            return 3
        # pragma: no mutate start
        c = 4
        # pragma: no mutate end
        d = 5
        e = "# pragma: no mutate"
        f = 6  # pragma: no cover, no mutate
        """
    assert {line for line, _, _ in ignored(code)} == {1, 4, 6, 10}


# REQ-26
@pytest.mark.parametrize(
    "comment, problem",
    [
        ("# reqmut: ignore[number]", "give a reason"),
        ("# reqmut: ignore[numbr] fine", "did you mean number?"),
        ("# reqmut: ignore[number fine", "not closed"),
        ("# pragma: no mutate start", "no `end`"),
    ],
)
def test_a_faulty_comment_ignores_nothing_and_is_named(comment, problem):
    planned = Planned(f"import a\nx = 1  {comment}\n")
    ((item,),) = [note.items for note in planned.plan.notes]
    assert item.startswith("app.py:2: ")
    assert problem in item
    assert [m.verdict for m in planned.mutants] == [None]


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_file_lists_its_comments_with_reason_and_extent(newline):
    code = [
        "a = 'é'  # reqmut: ignore[text] a label",
        "def f():  # reqmut: ignore tuning",
        "    if a:  # pragma: no mutate block",
        "        return '# pragma: no mutate'",
        "# pragma: no mutate start: generated",
        "b = 1",
        "c = 2",
        "# pragma: no mutate end",
        "d = 3  # reqmut: ignore",
        "e = 4  # pragma: no mutate  # noqa: E501",
    ]
    found = ignore_comments(newline.join(code))
    assert [(i.line, i.reason, i.lines, i.extent) for i in found] == [
        (1, "a label", (1,), "statement"),
        (2, "tuning", (2, 3, 4), "function"),
        (3, "", (3, 4), "block"),
        (5, "generated", (5, 6, 7, 8), "block"),
        (9, "", (), "statement"),
        (10, "", (10,), "statement"),
    ]
