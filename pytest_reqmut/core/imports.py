"""The block of imports at the top of a test file that we write."""

from __future__ import annotations

import sys
from collections import defaultdict
from collections.abc import Iterable

_WIDTH = 88


def import_block(statements: Iterable[str]) -> str:
    """Sort and join imports of one name each, such as `import os` and `from shop import Cart`."""
    names: defaultdict[tuple[bool, str], list[str]] = defaultdict(list)
    for statement in sorted(set(statements)):
        if statement.startswith("from "):
            module, _, name = statement.removeprefix("from ").partition(" import ")
            names[True, module].append(name)
        else:
            names[False, statement.removeprefix("import ")] = []
    sections: defaultdict[int, list[str]] = defaultdict(list)
    for (is_from, module), members in sorted(names.items()):
        line = _from_import(module, members) if is_from else f"import {module}"
        sections[_section(module)].append(line)
    return "\n\n".join("\n".join(sections[number]) for number in sorted(sections))


def _from_import(module: str, names: list[str]) -> str:
    line = f"from {module} import {', '.join(names)}"
    if len(line) <= _WIDTH:
        return line
    return "\n".join([f"from {module} import (", *(f"    {name}," for name in names), ")"])


def _section(module: str) -> int:
    top = module.partition(" ")[0].partition(".")[0]
    if top == "__future__":
        return 0
    if top in sys.stdlib_module_names:
        return 1
    if top == "pytest":
        return 2
    return 3 if top else 4
