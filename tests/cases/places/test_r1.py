import pytest

pytestmark = [pytest.mark.req("R40")]


def test_in_a_named_file():
    assert True
