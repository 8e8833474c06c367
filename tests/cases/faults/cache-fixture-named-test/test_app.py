import pytest  # noqa: F401

import app


def test_total():  # R1
    assert app.total(2) == 10


def test_zero():  # R2
    assert app.total(0) == 0
