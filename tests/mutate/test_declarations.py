"""Rules that stand in annotations, fields, columns and decorators."""

import sys

import pytest
from planning import Planned


@pytest.mark.parametrize(
    "declaration, rule, changed",
    [
        ("a: Annotated[int, Field({})]", "ge=18", ["ge=17", "ge=19"]),
        ("a: float = Field({})", "gt=0", ["gt=-1", "gt=1", "ge=0"]),
        ("a: constr({})", "min_length=0", ["min_length=1"]),
        ("a: list[Annotated[int, Field({})]] | None", "le=MOST", ["le=MOST - 1", "le=MOST + 1"]),
        ("A = Annotated[str, {}]", "MaxLen(20)", ["MaxLen(19)", "MaxLen(21)"]),
        ("A: TypeAlias = Annotated[Literal['x'], {}]", "Gt(0.5)", ["Gt(0.4)", "Gt(0.6)"]),
        ("def f(n: Annotated[int, Query({})]): ...", "le=100", ["le=99", "le=101"]),
        ("a = Column({})", "String(50)", ["String(49)", "String(51)"]),
        ("a = CharField({})", "max_length=9", ["max_length=8", "max_length=10"]),
        ("a = Q({})", "age__gte=18", ["age__gte=17", "age__gte=19", "age__gt=18"]),
        ("a = CheckConstraint('{} AND b <> 1')", "a >= 0", ["a > 0"]),
    ],
)
def test_a_declared_bound_is_stepped_both_ways(declaration, rule, changed):
    code = f"from __future__ import annotations\nclass Model:\n    {declaration.format(rule)}\n"
    assert Planned(code).changes("boundary") == [declaration.format(each) for each in changed]


@pytest.mark.parametrize(
    "declaration, changed",
    [
        ("a: constr(strict=s, pattern=P)", "a: constr(strict=s)"),
        ("a = CharField(validators=[v], null=n)", "a = CharField(null=n)"),
        ("a: Annotated[str, AfterValidator(tidy)]", "a: Annotated[str, None]"),
        ("a: Annotated[str, Field(default='x')]", "a: Annotated[str, Field(default='XXxXX')]"),
        ("a = mapped_column(default=State.NEW)", "a = mapped_column(default=None)"),
        ("a = Column(Text, unique=True)", "a = Column(Text, unique=False)"),
        ("@field_validator(n)\n    def f(): ...", "@(lambda function: function)"),
        ("@auth.login_required\n    def f(): ...", "@(lambda function: function)"),
    ],
)
def test_a_constraint_is_dropped_and_a_default_changed(declaration, changed):
    assert changed in Planned(f"class Model:\n    {declaration}\n").changes()


def test_types_and_annotations_that_never_run_stay():
    code = (
        "A = Annotated[Literal[1, 'a'] | None, unit(m)]\ndef f():\n    x: Annotated[int, Gt(3)]\n"
    )
    assert Planned(code).changes() == []


def test_a_type_statement_is_an_alias_like_any_other():
    alias = "type A" if sys.version_info >= (3, 12) else "A"
    assert len(Planned(f"{alias} = Annotated[int | None, Gt(3)]").changes()) == 2


def test_a_comment_that_ignores_the_number_still_covers_its_step_up():
    planned = Planned("a = Field(max_length=4)  # reqmut: ignore[number] arbitrary\n")
    assert [bool(m.verdict) for m in planned.mutants] == [False, True]
