"""Reading an answer, before anything is run."""

import json
import random

import pytest

from pytest_reqmut import cli
from pytest_reqmut.agents.answers import MAX_BYTES, read_answer

ANSWER = {"tests": [{"requirement": "R1", "path": "t.py", "source": 'é = """\n```\n"""\n'}]}
TEXT = json.dumps(ANSWER, indent=1, ensure_ascii=False)


@pytest.mark.parametrize(
    "data",
    [
        TEXT.encode(),
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),  # as PowerShell redirects it
        TEXT.replace("\n", "\r\n").encode(),
        f"Here it is:\n```json\n{TEXT}\n```\nAnything else?".encode(),
        json.dumps({**ANSWER, "mutants": None, "notes": "more keys are welcome"}).encode(),
    ],
)
def test_an_answer_as_it_is_really_saved(data):
    assert read_answer(data) == ANSWER


@pytest.mark.parametrize(
    "data, cause",
    [
        (b"", "it is empty"),
        (TEXT[:-30].encode(), "cut off"),
        (f"```json\n{TEXT[:-30]}".encode(), "cut off"),
        (b'{\n"tests": [],\n}', "line 3 is not JSON"),
        (b"[]", "one JSON object"),
        (b'{"schema": 2}', '"schema": 1'),
        (b'{"tests": {}}', '"tests" must be a list'),
        (b'{"Tests": [{}]}', 'write "tests", not "Tests"'),
        (json.dumps(ANSWER["tests"][0]).encode(), "one JSON object"),
        (json.dumps({"mutants": [{}] * 101}).encode(), "over 100 mutants"),
        pytest.param(b"[" * 100_000, "nested too deeply", id="deep"),
        pytest.param(b" " * (MAX_BYTES + 1), "over the limit", id="large"),
    ],
)
def test_an_unreadable_answer_gets_its_cause(data, cause, tmp_path, capsys):
    (tmp_path / "a.json").write_bytes(data)
    assert cli.main(["answer", str(tmp_path / "a.json")]) == 4
    out, err = capsys.readouterr()
    assert not out and "a.json" in err and cause in err


def test_damaged_answers_are_read_or_refused():
    chance, refused = random.Random(1), 0
    for _ in range(2000):
        data = bytearray(TEXT.encode())
        start = chance.randrange(len(data))
        data[start : start + chance.randrange(4)] = chance.randbytes(chance.randrange(3))
        try:
            assert all(isinstance(items, list) for items in read_answer(bytes(data)).values())
        except pytest.UsageError:
            refused += 1
    assert 500 < refused < 2000
