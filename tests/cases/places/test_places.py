# R99: a header tags nothing
import enum
import sys
import unittest
from unittest import mock

import pytest
from hypothesis import given, strategies

from mixins import Contract


def bare(function):
    def wrapper():
        function()

    return wrapper


def covers(*ids):
    return lambda function: function


class Req(enum.Enum):
    LOGIN = "REQ-1"


# R1


def test_after_a_blank_line():
    assert True
    # R2


def test_after_an_indented_comment():
    assert True


# R3
@pytest.fixture
def helper():
    return 1


def test_after_a_tagged_fixture(helper):
    assert helper


# R4
@bare
def test_bare_decorator():
    assert sum(
        [1, 2],
    )


@mock.patch("os.getcwd")  # R5
# R6
def test_among_decorators(getcwd):
    assert getcwd


# R7
@given(strategies.none())
def test_property(value):
    assert value is None


@covers("R8")
def test_plain_decorator():
    assert True


@pytest.mark.req(["R1", "R2"], "R3, R4", "checks the totals")
@pytest.mark.requirement(id="PAY-1", reason="R9")
def test_marker_arguments():
    assert True


@pytest.mark.req(Req.LOGIN, "R1-R2")
def test_computed_marker():
    assert True


@pytest.mark.REQ_2
@pytest.mark.requirements("numpy", "scipy>=1.0")
@pytest.mark.bucket("R2")
@pytest.mark.issue("SHOP-12")
@pytest.mark.skipif(False, reason="R3")
def test_other_markers():
    assert True


@pytest.mark.parametrize(
    "a",
    [
        1,  # R1
        2,
    ],
)
@pytest.mark.parametrize(
    ("b", "c"),
    [
        # R2
        (1, 1),
        (1, 2),
        # the rest
        (1, 3),
        pytest.param(1, 4, id="R3-last"),
    ],
)
def test_stacked(a, b, c):
    assert a


ROWS = [
    "R1",  # R4
    "R2",
]


@pytest.mark.parametrize("text", ROWS)  # R5
def test_rows_from_a_constant(text):
    assert text


if sys.version_info >= (3,):
    # R9
    def test_under_a_condition():
        assert True


class TestMixed(Contract):
    def test_replaced(self):
        assert self


class TestSummary(unittest.TestCase):
    """Covers R1 and R2."""

    def test_takes_all(self):
        assert self

    def test_picks_one(self):
        """R2: only this."""


class TestOuter:
    # R10

    def test_outer(self):
        assert self

    # --- R11 ---

    class TestInner:
        @staticmethod
        def test_inner():  # R12
            assert True


class TestREQ001:
    def test_in_a_named_class(self):
        assert self


def test_r2_r3_together():
    assert True


def test_free_shipping_r4():
    assert True


def test_r2_score():
    assert True


def test_upload_to_r2():
    assert True


def test_r77_is_confirmed_by_nothing():
    assert True


def test_mention_alone():
    # newest first (R5)
    assert True


# ===== R13 =====
# R14
def test_on_a_banner():
    assert True


def test_further_down():
    assert True
