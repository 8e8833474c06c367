import pytest

from lending import Member, Refused


@pytest.fixture
def member():
    member = Member("Ada")
    member.borrow("Emma", today=0)
    return member


def test_due_date():
    """REQ-1"""
    assert Member("Ada").borrow("Emma", today=0) == 21


def test_fourth_book(member):
    """REQ-2"""
    with pytest.raises(Refused):
        for title in "ABCDE":
            member.borrow(title, today=1)


def test_debtor():
    """REQ-3"""
    with pytest.raises(Refused):
        Member("Bo", owed=40).borrow("Emma", today=0)


def test_atlas(member):
    """REQ-4"""
    with pytest.raises(Refused):
        member.borrow("Atlas", today=0, reference=True)


def test_on_time(member):
    """REQ-5"""
    member.give_back("Emma", today=5)
    assert not member.loans


def test_too_late(member):
    """REQ-6"""
    assert member.give_back("Emma", today=31) > 0


def test_longer(member):
    """REQ-7"""
    assert member.renew("Emma") > 21


def test_settles():
    """REQ-8"""
    assert Member("Bo", owed=5).pay(2) == 3


def test_listing(member):
    """REQ-9"""
    assert member.overdue(today=40) == ["Emma"]
