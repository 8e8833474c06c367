"""A module that is run statement by statement equals the edited file, run whole."""

import random

from pytest_reqmut.worker.pieces import Pieces

MODULE = '''\
#!/usr/bin/env python
"""The docstring."""
from __future__ import annotations

A = 1; B = 2
"Not the docstring."
C: Undefined = [
    3,
]

@staticmethod
def f(x: Undefined = A):
    return x
if A:
    D = 4
# a remark
else:
    D = 5
E = 6'''
NEW_LINES = [
    "",
    "Z = 7\n",
    "    D = 8\n",
    "    9,\n",
    '"Text."\n',
    "if B:\n",
    "@classmethod\n",
    ")\n",
]


def outcome(codes):
    space = {}
    try:
        for code in codes:
            exec(code, space)
    except (NameError, TypeError) as error:
        return repr(error)
    return {
        k: v if k != "f" else type(v) for k, v in space.items() if k.isupper() or k in "f__doc__"
    }


def test_random_edits():
    lines = MODULE.splitlines(keepends=True)
    pieces, rng, compared = Pieces(lines, "app.py"), random.Random(3), 0
    assert outcome(pieces.with_edits([])) == outcome([compile(MODULE, "app.py", "exec")])
    for _ in range(600):
        start = rng.randint(5, len(lines))
        end, text = min(start + rng.randint(-1, 1), len(lines)), rng.choice(NEW_LINES)
        edited = "".join([*lines[: start - 1], text, *lines[end:]])
        if codes := pieces.with_edits([("app.py", start, end, text)]):
            assert outcome(codes) == outcome([compile(edited, "app.py", "exec")]), edited
            compared += 1
    assert compared > 100
