"""A verifier whose workers follow a script, so that its rules can be tested with no process."""

import pickle
import threading
from contextlib import nullcontext
from types import SimpleNamespace

from pytest_reqmut.core.description import Description
from pytest_reqmut.core.harmless import Harmless
from pytest_reqmut.core.launch import Launch
from pytest_reqmut.core.model import Trace
from pytest_reqmut.core.progress import Progress
from pytest_reqmut.observe.baseline import ObservedRun
from pytest_reqmut.observe.project import Project
from pytest_reqmut.observe.suite import Suite
from pytest_reqmut.verify.verifier import Verifier
from pytest_reqmut.worker import events, messages
from pytest_reqmut.worker.mirror import Mirror

APP = "def fee():\n    return 5\n"


class ScriptedPool:
    """`fails` is asked about each test that a job runs, with the tests that ran before it."""

    size = 1

    def __init__(self, project, names, fails):
        self.mirror = Mirror(f"{project.root}-worker", project.copies)
        self.shared, self.stop = SimpleNamespace(disposable=()), threading.Event()
        self.harmless = Harmless(project.root)
        self.keys, self.fails, self.jobs = messages.keys_of(names), fails, []

    def worker(self):
        return nullcontext(0)

    def map(self, work, items):
        return [work(item) for item in items]

    def run(self, job):
        self.jobs.append(job)
        outcome = messages.Outcome(collected=True)
        outcome.mirror = self.mirror
        trunk = max((pause.test for pause in job.pauses), default=0)
        before = [name for name, _ in self.keys[: max(trunk, 0)]]
        for key in job.tests if job.tests is not None else self.keys:
            if key in job.skip:
                continue
            state = "failed" if self.fails(key[0], job, before) else "passed"
            number = self.keys.index(key)
            outcome.results.append(
                messages.TestResult(number, key, state, "assertion", "", "", 0.01)
            )
            before.append(key[0])
            if state == "failed":
                outcome.status = "failed"
                if not job.keep_going:
                    break
        return outcome


def scripted_verifier(root, reaching, fails, effects=()):
    """Tests `t0` to `t29` were observed to pass. Those in `reaching` run `fee`, with `effects`."""
    (root / "app.py").write_text(APP)
    project = Project(root, Launch((), str(root), str(root), {}, ()), ())
    names = [f"t{number}" for number in range(30)]
    pool = ScriptedPool(project, names, lambda *_: False)
    observed, file = pool.run(messages.Job("cold")), f"{pool.mirror.root}/app.py"
    described = pickle.dumps(([Description(name, "test_a.py") for name in names], []))
    observed.events = [events.Collected(pool.keys), events.Described(described)]
    for key in pool.keys:
        seen = [events.Covered({file: ((-1, 2), (2, -1))}, 0), *map(events.Effect, effects)]
        observed.events += [events.TestStarted(key), events.ScopeOpened()]
        observed.events += [*(seen if key[0] in reaching else ()), events.ScopeClosed()]
    pool.fails, pool.jobs = fails, []
    return Verifier(Suite(ObservedRun(observed, "cold"), project), pool, Trace(), Progress()), pool
