"""Helpers for tests of the verifier."""

from pytest_reqmut.core.model import Edit, Mutant
from pytest_reqmut.verify.scheduler import JudgingRequest

HARMLESS = "def act():\n    pass\n"
PADDING = {"test_zz.py": "".join(f"def test_{n}(): assert {n} < 25\n" for n in range(25))}


def mutant(line, text, path="app.py"):
    return Mutant(text, path, line, "number", (Edit(path, line, line, f"{text}\n"),), (line,))


def judge(verifier, mutants):
    request = JudgingRequest(mutants)
    verifier.judge(request)
    return {name: evidence.verdict for name, evidence in request.done.items()}


def status(verifier, line, text):
    return judge(verifier, [mutant(line, text)])[text].status


def verdicts(verifier, *statements):
    """Judge mutants of `HARMLESS`, each of which runs one of these statements."""
    found = judge(verifier, [mutant(2, f"    {statement}") for statement in statements])
    return [found[f"    {statement}"] for statement in statements]


def statuses(verifier, *statements):
    return [verdict.status for verdict in verdicts(verifier, *statements)]
