import pytest

from tickets import order


# R1
def test_seat_prices():
    assert order([30]) == 12
    assert order([30], seat="recliner") == 18


# R2
def test_box():
    assert order([30], seat="box") > 18


# R3
def test_child():
    assert order([6]) == 6


# R4
def test_matinee():
    assert order([30], hour=14) == 9


# R5
def test_3d():
    assert order([30], screen="3d") == 14.5


# R6
def test_group():
    assert order([30] * 10) < 120


# R7
def test_online():
    assert order([30], online=True) == 13.25


# R8
def test_too_young():
    with pytest.raises(ValueError):
        order([10], rating="R")
