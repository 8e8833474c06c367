import lib


def test_f():
    assert lib.f(1) == 2
