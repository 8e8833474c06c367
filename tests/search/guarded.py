"""Runs statements under the search's guard, which cannot be taken out of a process again."""

import json
import sys
from pathlib import Path

from pytest_reqmut.core.testcode import TestCode
from pytest_reqmut.search.api import Api, ProjectFiles
from pytest_reqmut.search.guard import Refused, ScriptGuard


def main(statements):
    variables = {"folder": Path.cwd()}
    guard = ScriptGuard(Api(ProjectFiles(frozenset(), TestCode(()), ()), lambda filename: None))
    found = dict.fromkeys(statements, "allowed")
    for statement in statements:
        try:
            with guard.watch():
                exec(compile(statement, "<step>", "exec"), variables)
        except Refused as error:
            found[statement] = str(error)
    return found


if __name__ == "__main__":
    print(json.dumps(main(sys.argv[1:])), file=sys.__stdout__)
