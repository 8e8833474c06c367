import pytest

from slugs import slugify


@pytest.mark.req("R1")
def test_lower_case():
    assert slugify("Hello") == "hello"


@pytest.mark.req("R2")
def test_accents():
    assert slugify("café") == "cafe"


@pytest.mark.req("R3")
def test_ampersand():
    assert slugify("salt & pepper") == "salt-and-pepper"


@pytest.mark.req("R4")
def test_separators():
    assert slugify("one,  two") == "one-two"


@pytest.mark.req("R5")
def test_articles():
    assert slugify("the end") == "end"


@pytest.mark.req("R6")
def test_long_title():
    assert len(slugify("x" * 90)) == 40


@pytest.mark.req("R7")
def test_collision():
    assert slugify("news", {"news"}) == "news-2"


@pytest.mark.req("R8")
def test_empty():
    assert slugify("!!!") == "untitled"
