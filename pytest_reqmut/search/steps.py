"""A candidate test: a few steps of Python source, each with what it gave on the original."""

from __future__ import annotations

import builtins
import re
from collections.abc import Iterable
from functools import lru_cache
from types import CodeType
from typing import Literal, NamedTuple

VARIABLE = re.compile(r"\b_v(\d+)_\b")
"""Stands for the result of the step with that index, until the test is written."""


class Step(NamedTuple):
    """One line of a test. All its texts are source code, apart from `message`."""

    code: str
    role: Literal["call", "data", "probe"] = "call"
    """`data` builds an argument; a `probe` looks at a result after the last call."""
    value: str = ""
    raises: str = ""
    message: str = ""
    warns: str = ""
    awaited: bool = False
    judge: str = ""
    """If a judge decides on the value, its call up to the arguments `expected` and `actual`."""


Script = tuple[Step, ...]


def variable(index: int) -> str:
    return f"_v{index}_"


def uses(step: Step) -> set[int]:
    return set(map(int, VARIABLE.findall(step.code)))


def size(script: Script) -> tuple[int, int]:
    """Measure a script. An empty string counts as long: a reader takes it for the point."""
    text = "".join(step.code + step.message for step in script)
    return len(script), len(text) + 20 * text.count("''")


def pick(script: Script, indices: Iterable[int]) -> Script:
    """Keep these steps and renumber them, but drop those that need a step that is left out."""
    names: dict[int, str] = {}
    steps: list[Step] = []
    for index in sorted(indices):
        if uses(step := script[index]) <= names.keys():
            names[index] = variable(len(steps))
            steps.append(step._replace(code=VARIABLE.sub(lambda m: names[int(m[1])], step.code)))
    return tuple(steps)


def needed(script: Script, index: int) -> set[int]:
    """The step, and those that it cannot run without."""
    found = {index}
    for earlier in range(index, -1, -1):
        found |= uses(script[earlier]) if earlier in found else set()
    return found


def groups(script: Script) -> list[set[int]]:
    """Steps that share objects, directly or through other steps."""
    found: list[set[int]] = []
    for index, step in enumerate(script):
        used = uses(step)
        joined = {index}.union(*(group for group in found if group & used))
        found = [*(group for group in found if not group & used), joined]
    return found


@lru_cache(maxsize=20_000)
def compiled(code: str) -> CodeType:
    """Compile an expression or a statement for `eval`, which gives None for the latter."""
    try:
        return compile(code, "<step>", "eval")
    except SyntaxError:
        return compile(code, "<step>", "exec")


def is_statement(code: str) -> bool:
    return bool(re.match(r"del |_v\d+_(\.\w+|\[.*\]) = ", code))


def statements(script: Script) -> list[str]:
    """The body of the test. Mutants are tried on this very text."""
    used = set().union(*map(uses, script))
    return [_statement(step, variable(n) if n in used else "") for n, step in enumerate(script)]


def _statement(step: Step, name: str) -> str:
    code = f"asyncio.run({step.code})" if step.awaited else step.code
    if name:
        code = f"{name} = {code}"
    elif step.judge:
        code = f"assert {step.judge}, expected={step.value}, actual={code})"
    elif step.value:
        sign = "is" if step.value in vars(builtins) else "=="  # None, True, False, or a type
        code = f"assert ({code}) {sign} {step.value}"
    elif not (is_statement(code) or re.match(r"[\w.]+\(", code)):
        code = f"_ = {code}"
    managers = [f"pytest.warns({step.warns})"] if step.warns else []
    if step.raises:
        pattern = "^" + re.sub(r"[][\\.^$*+?{}|()]", r"\\\g<0>", step.message) + "$"
        match = f", match={pattern!r}" if step.message else ""
        managers.append(f"pytest.raises({step.raises}{match})")
    return f"with {', '.join(managers)}:\n    {code}" if managers else code
