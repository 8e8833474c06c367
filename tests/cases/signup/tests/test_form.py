from datetime import date

from signup.form import validate

GOOD = dict(
    username="ada",
    email="ada@site.example",
    password="correct horse 9",
    born=date(1990, 5, 1),
    terms=True,
)


def codes(**changes):
    return [p.code for p in validate({**GOOD, **changes}, date(2025, 1, 1))]


# REQ-1
def test_too_short():
    assert codes(username="ab") == ["length"]


# REQ-1
def test_fine():
    assert codes(username="abcd") == []


# REQ-2
def test_admin():
    assert codes(username="Admin") == ["taken"]


# REQ-3
def test_no_at_sign():
    assert codes(email="nope") == ["format"]


# REQ-4
def test_burner():
    assert codes(email="a@trash.example") == ["provider"]


# REQ-5
def test_short_password():
    assert codes(password="abc1") == ["short"]


# REQ-6
def test_letters_only():
    assert codes(password="abcdefghijklmn") == ["weak"]


# REQ-7
def test_child():
    assert codes(born=date(2015, 1, 1)) == ["young"]


# REQ-8
def test_everything_at_once():
    assert codes(username="x", email="y", password="z") == ["format", "short", "weak", "length"]
