"""Controls, and the checks that make a verdict final, with scripted workers."""

import itertools

import pytest
from scripted import scripted_verifier
from verifying import judge, mutant, status, statuses

from pytest_reqmut.verify import controls
from pytest_reqmut.verify.question import Question


def outcome(tmp_path, fails, reaching=("t5",), effects=()):
    verifier, _ = scripted_verifier(tmp_path, reaching, fails, effects)
    return status(verifier, 2, "    return 6"), [note.kind for note in verifier.notes()]


def test_a_failure_that_its_control_lacks_is_a_kill(tmp_path):
    assert outcome(tmp_path, lambda test, job, _: test == "t5" and job.edits) == ("killed", [])


def test_a_test_that_fails_without_the_mutant_too_kills_nothing(tmp_path):
    assert outcome(tmp_path, lambda test, *_: test == "t5") == ("uncovered", ["flaky"])


def test_a_test_that_needs_an_earlier_one_gets_it(tmp_path):
    def fails(test, job, before):
        return test == "t5" and "t1" not in before

    assert outcome(tmp_path, fails) == ("survived", ["order"])


def test_a_cause_that_another_worker_finds_meanwhile_does_not_make_a_test_flaky(tmp_path):
    def fails(test, job, before):
        if job.route == "cold" and test == "t5" and not before:  # the last cause to be ruled out
            verifier._jobs.lessons.add_need("earlier tests", 5)
        return test == "t5" and "t1" not in before

    verifier, _ = scripted_verifier(tmp_path, ["t5"], fails)
    assert status(verifier, 2, "    return 6") == "survived"
    assert [note.kind for note in verifier.notes()] == ["order"]


def test_a_kill_that_an_earlier_test_prevents_is_none(tmp_path):
    def fails(test, job, before):
        return test == "t5" and job.edits and "t1" not in before

    assert outcome(tmp_path, fails) == ("survived", [])


def test_a_test_that_never_ran_the_line_can_kill(tmp_path):
    assert outcome(tmp_path, lambda test, job, _: test == "t9" and job.edits) == ("killed", [])


def test_a_test_that_fails_only_in_a_fork_gets_a_new_session(tmp_path):
    def fails(test, job, before):
        return test == "t5" and job.route == "swap"

    assert outcome(tmp_path, fails) == ("survived", ["unforkable"])


def test_a_failure_by_chance_must_recur(tmp_path):
    runs = itertools.count()

    def fails(test, job, before):
        return (
            test == "t5"
            and job.edits
            and ((job.pauses[-1:] and job.pauses[-1].test > 0) or not next(runs))
        )

    assert outcome(tmp_path, fails, effects=["random"]) == ("survived", [])


@pytest.mark.parametrize("is_recent", [True, False])
def test_a_fault_that_begins_after_the_first_control_kills_nothing(
    tmp_path, monkeypatch, is_recent
):
    """A recent control is trusted, and then it is the round's closing control that notices."""
    monkeypatch.setattr(controls, "is_recent", lambda age, cost: is_recent and age < 60)
    runs = itertools.count()

    def fails(test, job, before):
        return test == "t5" and (next(runs) > 1 or job.edits)

    verifier, _ = scripted_verifier(tmp_path, ["t5"], fails)
    assert "killed" not in statuses(verifier, "return 6", "return 7")
    assert verifier.suite.states[5] == "flaky"


def test_an_old_control_is_run_again(tmp_path, monkeypatch):
    def controls_run(is_recent):
        monkeypatch.setattr(controls, "is_recent", lambda age, cost: is_recent)
        verifier, pool = scripted_verifier(tmp_path, ["t5"], lambda test, job, _: job.edits)
        judge(verifier, [mutant(2, f"    return {number}") for number in (6, 7, 8)])
        return sum(not job.edits for job in pool.jobs)

    assert (controls_run(True), controls_run(False)) == (2, 4)


def test_limits_follow_a_tests_time_without_coverage(tmp_path):
    verifier, pool = scripted_verifier(tmp_path, ["t5"], lambda test, job, _: job.edits)
    verifier.suite.seconds[5] = 16.0
    assert pool.shared.usual(5) == 16.0
    assert status(verifier, 2, "    return 6") == "killed"
    assert pool.shared.usual(5) == 0.01  # as its control took


def controls_of(tmp_path, fails=lambda *_: False, workers=1):
    verifier, pool = scripted_verifier(tmp_path, ["t5"], fails)
    pool.size = workers
    return controls.Controls(verifier._jobs), pool


def test_a_recent_control_is_not_run_again(tmp_path):
    checks, pool = controls_of(tmp_path)
    for _ in range(2):
        assert checks.check(Question("swap", (5,)), checks.lessons.version) == "passed"
    assert len(pool.jobs) == 1


def test_a_control_says_nothing_of_a_job_that_ran_before_a_lesson(tmp_path):
    checks, _ = controls_of(tmp_path)
    before = checks.lessons.version
    checks.lessons.add_need("a new session", 5)
    assert checks.check(Question("swap", (5,)), before) == "learned"


def test_a_doubted_test_must_pass_several_times(tmp_path):
    runs = itertools.count(1)
    checks, _ = controls_of(tmp_path, lambda *_: next(runs) == 4)
    assert checks.doubt(Question("swap", (5,)), 5) == "learned"
    assert 5 not in checks.lessons.runnable


def test_a_failed_closing_control_makes_every_control_run_again(tmp_path):
    checks, pool = controls_of(tmp_path, lambda test, job, _: test == "t9")
    questions = [Question("swap", (5,)), Question("swap", (6,))]
    for question in questions:
        checks.check(question, checks.lessons.version)
    assert checks.close_round([9]) == {9}
    pool.jobs.clear()
    for question in questions:
        checks.check(question, checks.lessons.version)
    assert len(pool.jobs) == 2


def test_a_killer_that_fails_only_beside_its_copy_gets_the_machine(tmp_path):
    runs = itertools.count(1)
    checks, _ = controls_of(tmp_path, lambda *_: next(runs) == 2, workers=2)
    assert checks.close_round([5]) == {5}
    assert checks.lessons.needing("the machine") == {5}
