import pytest

pytest.importorskip("not_installed")


def test_g():
    pass
