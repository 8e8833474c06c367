"""The two recorders of arcs agree, each in a process of its own."""

import ast
import sys

import pytest

APP = """
    import asyncio, contextlib, sys, threading

    def branches(n):
        if n > 1: return "many"
        for each in range(n):
            if each:
                break
        else:
            n = [
                each for each in range(3) if each
            ]
        return n

    def recursive(n):
        if n:
            recursive(n - 1)
            return 1
        return 0

    def raises():
        try:
            {}[1]
        finally:
            branches(0)

    def numbers():
        try:
            yield 1
            yield from branches(1)
        except KeyError:
            yield 3

    def closed_early():
        if branches(2): yield 1

    async def waits():
        await asyncio.sleep(0)
        return branches(1)

    def endless():
        endless()

    def main():
        recursive(3), (lambda: branches(5))(), list(numbers()), asyncio.run(waits())
        with contextlib.suppress(KeyError):
            raises()
        thrown, closed = numbers(), closed_early()
        next(thrown), thrown.throw(KeyError), next(closed), closed.close()
        thread = threading.Thread(target=recursive, args=[1])
        thread.start(), thread.join()
        with contextlib.suppress(RecursionError):
            endless()
        return branches(3)

    left_open = numbers()
    next(left_open)
"""
RECORD = """
    import importlib, os, sys

    module = importlib.import_module(f"pytest_reqmut.worker.runtime.arcs_by_{sys.argv[1]}")
    folder = os.path.abspath("code_of") + os.sep
    recorder = getattr(module, f"ArcsBy{sys.argv[1].title()}")([folder])
    from code_of import app
    print([sorted(arcs) for arcs in recorder.take().values()])
    app.main()
    print([sorted(arcs) for arcs in recorder.take().values()])
    print(list(recorder.take()))
"""
pytestmark = pytest.mark.skipif(sys.version_info < (3, 12), reason="sys.monitoring is new in 3.12")


def recorded(project, app, way):
    """The arcs of each file: at import, in `main`, and afterwards."""
    project.write({"code_of/app.py": app, "record.py": RECORD})
    stages = map(ast.literal_eval, project.python("record.py", way).out.splitlines())
    # Only a trace function is told when a loop goes round within one line.
    return [[{(a, b) for a, b in arcs if a != b} for arcs in stage] for stage in stages]


def test_monitoring_gives_the_arcs_that_coverage_gives(project):
    at_import, in_main, afterwards = recorded(project, APP, "monitoring")
    assert [at_import, in_main, afterwards] == recorded(project, APP, "coverage")
    assert len(in_main[0]) > 40
    assert afterwards == []


def test_each_greenlet_keeps_its_own_place(project):
    app = """
        from greenlet import getcurrent, greenlet
        def switches(other):
            if other is not None:
                other.switch(None)
                return "first"
            getcurrent().parent.switch()
            return "second"
        def main(): switches(other := greenlet(switches)), other.switch()
    """
    first, second = {(-2, 3), (3, 4), (4, 5), (5, -2)}, {(3, 6), (6, 7), (7, -2)}
    assert recorded(project, app, "monitoring")[1] == [first | second | {(-8, 8), (8, -8)}]
