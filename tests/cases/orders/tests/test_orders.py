import pytest

from orders import IllegalMove, Order, State


def after(*events):
    order = Order(100)
    for event in events:
        order.handle(*event)
    return order


def test_pay():
    """FR-001"""
    assert after(("pay", 100)).state is State.PAID


def test_too_little():
    """FR-002"""
    with pytest.raises(ValueError):
        after(("pay", 50))


def test_ship():
    """FR-003"""
    assert after(("pay", 100), ("ship", 7)).tracking == "T000007"


def test_cancel_new():
    """FR-004"""
    assert after(("cancel",)).state is State.CANCELLED


def test_cancel_paid():
    """FR-004"""
    assert after(("pay", 100), ("cancel",)).refund == 100


def test_return():
    """FR-005"""
    assert after(("pay", 100), ("ship", 1), ("deliver",), ("return", 5)).refund == 90


def test_history():
    """FR-006"""
    assert len(after(("pay", 100), ("ship", 1), ("deliver",), ("return", 5)).log) == 4


def test_illegal():
    """FR-007"""
    with pytest.raises(IllegalMove):
        after(("ship", 1))
