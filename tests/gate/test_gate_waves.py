"""The order and the amount of the gate's work, with verdicts from a table and no process."""

from types import SimpleNamespace

from pytest_reqmut.compare.doubts import Recheck
from pytest_reqmut.compare.versions import Versions
from pytest_reqmut.compare.waves import Waves
from pytest_reqmut.core.model import Mutant, Result, Verdict


class Table:
    """Stands for a version. The whole suite reverses the verdicts of those in `late`."""

    def __init__(self, survivors, late=(), at_import=()):
        self.verifier = SimpleNamespace(can_swap=lambda mutant: mutant.id not in at_import)
        self.survivors, self.late = set(survivors), set(late)
        self.verdicts, self.provisional = {}, {}
        self.run, self.confirmed = [], []

    def judge(self, mutants, final_checks=True):
        survivors = self.survivors ^ self.late if final_checks else self.survivors
        for id in (mutant.id for mutant in mutants):
            (self.confirmed if final_checks else self.run).append(id)
            if id not in survivors:
                self.verdicts[id] = Verdict("killed")
            elif final_checks:
                self.verdicts[id] = Verdict("survived")
            else:
                self.provisional[id] = Verdict("survived")
        return self.verdicts

    def answer(self, mutants, cached):
        self.judge(mutants, final_checks=False)
        return self.provisional | self.verdicts


def search(tmp_path, head, base, new="", required="", spare="", tests=1, suite=0, **options):
    """A mutant's ID is its line, a dot and a number."""

    def mutants(ids):
        return [Mutant(id, "a.py", int(id.split(".")[0]), "number", ()) for id in ids.split()]

    is_limited, at_import = options.get("is_limited", True), options.get("at_import", False)
    old = tuple(mutants(f"{required} {spare}"))
    versions = Versions(
        tmp_path, [], Result(mutants=old), Result(mutants=old, tests=(None,) * suite)
    )
    versions.in_new_code = lambda mutant: mutant.id in new.split()
    rechecks = [Recheck(m, m.id in required.split(), tests, 0, at_import) for m in old]
    waves = Waves(versions, head, SimpleNamespace(verdicts=base.answer), {})
    waves.run(mutants(new), rechecks, is_limited, options.get("excused", ()))
    return waves


def test_a_statement_stops_at_its_first_survivor_unless_the_whole_suite_kills_that(tmp_path):
    head, base = Table({"1.2", "1.3", "2.1", "2.3"}, late={"2.1"}), Table(())
    waves = search(tmp_path, head, base, new="1.1 1.2 1.3 2.1 2.2 2.3 2.4")
    assert head.run == ["1.1", "2.1", "1.2", "2.2", "2.3"]
    assert (sorted(head.confirmed), base.run) == (sorted(head.run), [])
    assert (waves.after_first, waves.cut_off) == (2, {})


def test_mutants_that_act_at_import_come_last(tmp_path):
    head = Table((), at_import={"1.1", "1.2"})
    search(tmp_path, head, Table(()), new="1.1 1.2 2.1 2.2")
    assert head.run == ["2.1", "2.2", "1.1", "1.2"]


def test_only_a_survivor_is_run_at_the_base_and_an_old_one_is_not_confirmed(tmp_path):
    head, base = Table({"1.2", "1.3"}), Table({"1.2"})
    search(tmp_path, head, base, new="2.1", required="1.1 1.2 1.3 1.4")
    assert head.run == ["2.1", "1.1", "1.2", "1.3"]
    assert (base.run, head.confirmed) == (["1.2", "1.3"], ["2.1", "1.1", "1.3"])


def test_a_kill_that_the_whole_suite_takes_back_is_a_survivor_like_any_other(tmp_path):
    head = Table((), late={"1.1"})
    waves = search(tmp_path, head, Table(()), required="1.1 2.1")
    assert (head.verdicts["1.1"].status, waves.before) == ("survived", {"1.1": Verdict("killed")})


def test_required_rechecks_have_a_limit_only_while_new_code_fails_the_change(tmp_path):
    many = " ".join(f"{line}.1" for line in range(2, 302))

    def rechecked(head, **options):
        waves = search(tmp_path, head, Table(()), new="1.1", required=many, **options)
        assert len(head.run) - 1 + waves.over_limit == 300
        return len(head.run) - 1

    assert rechecked(Table({"1.1"})) == 40
    assert rechecked(Table({"1.1"}, late={"1.1"})) == 300
    assert rechecked(Table({"1.1"}), excused={"1.1"}) == 300
    assert rechecked(Table({"1.1"}), is_limited=False) == 300


def test_a_wave_of_costly_survivors_does_not_overrun_the_limit(tmp_path):
    many = " ".join(f"{line}.1" for line in range(1, 21))
    head = Table(many.split())
    search(tmp_path, head, Table(many.split()), spare=many, tests=400)
    assert len(head.run) == 3  # each takes 840 of the 2,000


def test_only_rechecks_that_are_not_required_have_a_limit_and_the_rest_is_counted(tmp_path):
    many = " ".join(f"{line}.1" for line in range(1, 301))
    head = Table(())
    waves = search(tmp_path, head, Table(()), spare=many)
    assert 0 < waves.over_limit == 300 - len(head.run) < 300
    for unlimited in ({"required": many}, {"spare": many, "is_limited": False}):
        head = Table(())
        assert (search(tmp_path, head, Table(()), **unlimited).over_limit, len(head.run)) == (
            0,
            300,
        )


def test_a_recheck_at_import_counts_as_a_collection_of_the_suite(tmp_path):
    many = " ".join(f"{line}.1" for line in range(1, 21))
    head = Table(())
    search(tmp_path, head, Table(()), spare=many, suite=900, at_import=True)
    assert len(head.run) == 4  # each takes 1,000 of the 3,800
