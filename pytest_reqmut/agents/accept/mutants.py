"""Proposed mutants: patches that should each break one clause of a requirement.

A mutant is confirmed by its witness, and then meets the suite as it was. If the suite misses it,
the witness joins the suite.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Literal

from pytest_reqmut.agents.accept.new_file import checked_source, witness_path
from pytest_reqmut.agents.accept.new_patch import is_same_change, read_patch, special_case_warning
from pytest_reqmut.agents.accept.reviews import OpenReviews
from pytest_reqmut.agents.accept.trial import Trial, check_passes, contradiction
from pytest_reqmut.agents.accept.witnesses import Witness, join_suite
from pytest_reqmut.agents.answers import (
    ProposedMutant,
    Rejected,
    Reply,
    each,
    listed,
    sentence,
)
from pytest_reqmut.agents.files import check_new, confirm_patch, write_new
from pytest_reqmut.agents.workspace import TaskWorkspace
from pytest_reqmut.core.diffs import unified_diff
from pytest_reqmut.core.drafts import state_file
from pytest_reqmut.core.model import Edit, Mutant, Requirement, Verdict
from pytest_reqmut.core.node_ids import without_parameters
from pytest_reqmut.mutate.patches import KEPT, UNCONFIRMED, PatchReader
from pytest_reqmut.own.mapfile import printable

BROAD_PERCENT = 20
NARROWINGS = 3

_BROKEN_PATCH = re.compile(r"\s*(NameError|UnboundLocalError|ModuleNotFoundError)\b")


@dataclass
class _Proposal:
    """One item of an answer on its way through the checks, which end when it has a reply."""

    item: ProposedMutant
    requirement: Requirement
    clause_text: str = ""
    mutant: Mutant | None = None
    """None for a witness that is sent alone, to show a contradiction."""
    is_kept: bool = False
    """The project has this patch already, so the suite is not blind to it."""
    witness: Edit | None = None
    verdict: Verdict = field(default_factory=lambda: Verdict("planned"))
    reply: Reply | None = None

    @property
    def is_caught(self) -> bool:
        return self.verdict.status == "killed"

    @property
    def needs_its_witness(self) -> bool:
        """Whether no test of its own requirement kills it. Other tests do so by chance."""
        return not (self.is_caught and self.verdict.by_own)


def accept_mutants(
    space: TaskWorkspace, reviews: OpenReviews, items: Sequence[object]
) -> list[Reply]:
    return _Checker(space, reviews).accept(items)


class _Checker:
    """Checks the mutants that one answer proposes."""

    def __init__(self, space: TaskWorkspace, reviews: OpenReviews) -> None:
        self.space, self.reviews = space, reviews
        self.reader = PatchReader(space.root, space.tree.trace)
        self.proposals: list[_Proposal] = []

    def accept(self, items: Sequence[object]) -> list[Reply]:
        space = self.space
        outcomes = each("mutants", items, self._read)
        space.result = replace(
            space.result, sources={**space.result.sources, **self.reader.sources}
        )
        self._confirm_by_witnesses()
        self._try_the_suite()
        joined = self._add_witnesses()
        for proposal in self._open():
            self._step(proposal, lambda one: self._keep(one, joined))
        replies = [each if isinstance(each, Reply) else each.reply for each in outcomes]
        return [reply for reply in replies if reply]

    def _open(self) -> list[_Proposal]:
        return [proposal for proposal in self.proposals if not proposal.reply]

    def _step(self, proposal: _Proposal, check: Callable[[_Proposal], Reply | None]) -> None:
        try:
            proposal.reply = check(proposal)
        except Rejected as rejection:
            proposal.reply = Reply("rejected", str(rejection))

    def _read(self, item: ProposedMutant) -> _Proposal:
        """Make the checks that need no run."""
        space = self.space
        proposal = _Proposal(item, space.requirement(item.requirement))
        if item.clause is not None:
            clauses = self.reviews.current(proposal.requirement).clauses
            if not 1 <= item.clause <= len(clauses):
                name = proposal.requirement.id
                raise Rejected(f"{name} has no clause {item.clause}. Clauses count from 1.")
            proposal.clause_text = clauses[item.clause - 1]
        elif self.reviews.is_started(proposal.requirement):
            raise Rejected("It names no `clause`. Give the number of the one that it breaks.")
        if item.diff.strip() or not item.witness.strip():
            self._read_patch(proposal)
        if item.witness.strip():
            folder = item.folder or space.test_folder(proposal.requirement)
            path = witness_path(space.settings, folder, f"reqmut_witness_{len(self.proposals) + 1}")
            tag = space.tag_for(proposal.requirement)
            try:
                source = checked_source(path, item.witness, tag, proposal.clause_text)
            except Rejected as rejection:
                raise Rejected(f"Its witness is refused. {rejection}") from None
            proposal.witness = Edit(path, 1, 0, source)
        self.proposals.append(proposal)
        return proposal

    def _read_patch(self, proposal: _Proposal) -> None:
        """Read the diff, and find out whether the answer or the project has it already."""
        written_id = self.space.written_id(proposal.requirement)
        mutant = read_patch(self.reader, proposal.item, proposal.requirement, written_id)
        for earlier in self.proposals:
            if earlier.mutant and is_same_change(self.reader, earlier.mutant, mutant):
                raise Rejected(f"{earlier.mutant.name} of this answer makes the same change.")
        for kept in self.space.mutants_of(proposal.requirement.id):
            if kept.name and is_same_change(self.reader, kept, mutant):
                self.reviews.repeat(kept.name)
                gains_a_clause = proposal.item.clause not in (None, self.reviews.clause_of(kept))
                gains_a_witness = kept.unconfirmed and proposal.item.witness.strip()
                if not (gains_a_clause or gains_a_witness):
                    raise Rejected(f"{kept.name} makes the same change.")
                proposal.mutant, proposal.is_kept = replace(kept, verdict=None), True
                return
        check_new(self.space.root, f"{KEPT}/{mutant.name}")
        if any(other.mutant and other.mutant.name == mutant.name for other in self.proposals):
            raise Rejected("An earlier item of this answer has the same name.")
        proposal.mutant = mutant

    def _confirm_by_witnesses(self) -> None:
        proposals = [proposal for proposal in self.proposals if proposal.witness]
        if not proposals:
            return
        verifier = self.space.verifier
        verifier.progress.stage("running the witnesses")
        trial = Trial(self.space, [proposal.witness for proposal in proposals if proposal.witness])

        def for_each(check: Callable[[Trial, _Proposal], Reply | None]) -> None:
            waiting = [proposal for proposal in proposals if not proposal.reply]
            waiting.sort(key=lambda one: not (one.mutant and verifier.can_swap(one.mutant)))
            verifier.map(lambda one: self._step(one, partial(check, trial)), waiting)

        # Runs in forks come first, since a worker that collects anew loses the shared collection.
        for_each(self._passes_on_original)
        for_each(self._fails_on_mutant)

    def _passes_on_original(self, trial: Trial, proposal: _Proposal) -> Reply | None:
        space, witness = self.space, proposal.witness
        assert witness
        try:
            run = trial.on_original(witness)
            found = contradiction(
                space, proposal.requirement, witness, run, proposal.clause_text, proposal.item.name
            )
            if not found:
                check_passes(space, run)
        except Rejected as rejection:
            raise Rejected(f"Its witness is refused. {rejection}") from None
        return found

    def _fails_on_mutant(self, trial: Trial, proposal: _Proposal) -> Reply | None:
        witness = proposal.witness
        assert witness
        if not proposal.mutant:
            raise Rejected("It has no `diff`, and its witness passes, so it contradicts nothing.")
        run = trial.on_mutant(witness, proposal.mutant)
        if run.status == "passed":
            raise Rejected(
                "Its witness passes on the mutant too. "
                "Give the witness an input on which the mutant breaks the clause."
            )
        for failure in run.failures:
            if failure.how == "import" or _BROKEN_PATCH.match(failure.message):
                message = failure.message.strip()[-300:]
                raise Rejected(f"The code fails at import or lacks a name with it: {message}")
        return None

    def _try_the_suite(self) -> None:
        """Judge the mutants before any witness has joined the suite."""
        mutants = [proposal.mutant for proposal in self._open() if proposal.mutant]
        verdicts = self.space.tree.judge(mutants, every_killer=True) if mutants else {}
        for proposal in self._open():
            assert proposal.mutant
            no_time = Verdict("error", reason="the time ran out")
            proposal.verdict = verdicts.get(proposal.mutant.id, no_time)
            self._step(proposal, self._check_subtle)

    def _check_subtle(self, proposal: _Proposal) -> Reply | None:
        space, requirement, verdict = self.space, proposal.requirement, proposal.verdict
        if verdict.status in ("error", "skipped", "ignored"):
            raise Rejected(f"It could not be run: {sentence(verdict.reason)}")
        if verdict.status == "timeout" or verdict.how in ("import", "crash"):
            what = {"import": "fails at import", "crash": "crashes"}.get(verdict.how or "", "hangs")
            raise Rejected(f"The code {what} with it, which says nothing about {requirement.id}.")
        related = {
            test
            for other in space.result.requirements
            if requirement.id in (other.id, other.parent) or other.id == requirement.parent
            for test in other.tests
        }
        unrelated = space.valid_tests.keys() - related
        killers = [test for test in verdict.killed_by if test in unrelated]
        if 100 * len(killers) > BROAD_PERCENT * len(unrelated):
            raise Rejected(
                f"It is blunt, or too broad: {len(killers)} of {len(unrelated)} tests that are not "
                f"{requirement.id}'s kill it: {listed(map(without_parameters, killers))}. "
                f"{self._advice_on_narrowing(proposal)}"
            )
        return None

    def _advice_on_narrowing(self, proposal: _Proposal) -> str:
        assert proposal.mutant
        tally = state_file(self.space.root, f"too-broad/{proposal.mutant.name}.count")
        with tally.open("ab") as file:
            file.write(b".")
        tries = tally.stat().st_size
        if tries > NARROWINGS:
            return f"It has gone back {NARROWINGS} times already, so drop it."
        return f"Narrow it and send it under the same name ({tries} of {NARROWINGS})."

    def _add_witnesses(self) -> dict[str, Witness]:
        """Add the witnesses that the suite needs, and give them by the ID of their mutant."""
        witnesses = {
            proposal.mutant.id: Witness(proposal.requirement, proposal.mutant, proposal.witness)
            for proposal in self._open()
            if proposal.mutant and proposal.witness and proposal.needs_its_witness
        }
        join_suite(self.space, list(witnesses.values()))
        return witnesses

    def _keep(self, proposal: _Proposal, witnesses: dict[str, Witness]) -> Reply:
        assert proposal.mutant
        witness = witnesses.get(proposal.mutant.id)
        if witness and witness.problem:
            if not proposal.is_caught:
                raise Rejected(f"Its witness is refused. {witness.problem}")
            witness = None
        path = self._write_patch(proposal, is_confirmed=proposal.is_caught or bool(witness))
        if proposal.item.clause:
            self.reviews.add(
                proposal.requirement.id,
                proposal.mutant.name,
                proposal.item.clause,
                self._first_try(proposal),
                witness.tests if witness else (),
            )
        reason = _outcome(proposal, witness)
        warning = special_case_warning(self.reader, proposal.mutant, proposal.requirement)
        if witness:
            warning = f"{warning} {witness.warning}".strip()
        return Reply("accepted", reason, path, warning, test_file=witness.path if witness else "")

    def _first_try(self, proposal: _Proposal) -> Literal["caught", "missed"] | None:
        """Say how the suite did.

        A kill by a witness that an earlier answer gave for the same review is no catch.
        """
        if proposal.is_kept:
            return None
        killers = set(map(without_parameters, proposal.verdict.killed_by))
        if killers and killers <= self.reviews.witnesses(proposal.requirement.id):
            return "missed"
        return "caught" if proposal.is_caught else "missed"

    def _write_patch(self, proposal: _Proposal, *, is_confirmed: bool) -> str:
        space, item, mutant = self.space, proposal.item, proposal.mutant
        assert mutant
        path = f"{KEPT}/{mutant.name}"
        if not proposal.is_kept:
            head = [] if is_confirmed else [UNCONFIRMED]
            broken = space.written_id(proposal.requirement)
            head.append(f"# Breaks {broken}. {printable(item.why)[:500]}".rstrip())
            if proposal.clause_text:
                head.append(f"# Clause: {proposal.clause_text}")
            diff = unified_diff(mutant.edits, space.result.sources)
            write_new(space.root, path, "\n".join([*head, diff]))
        elif is_confirmed:
            confirm_patch(space.root, mutant)
        verdict = Verdict("killed") if is_confirmed and not proposal.is_caught else proposal.verdict
        judged = replace(mutant, verdict=verdict, unconfirmed=not is_confirmed)
        others = [other for other in space.result.mutants if other.id != mutant.id]
        space.result = replace(space.result, mutants=(*others, judged))
        return path


def _outcome(proposal: _Proposal, witness: Witness | None) -> str:
    killers = listed(map(without_parameters, proposal.verdict.killed_by), 3)
    if witness and proposal.is_caught:
        others = f"Killed by {killers}, but by no test of {proposal.requirement.id}."
        return f"{others} Its witness is now {listed(witness.tests)}."
    if witness:
        return f"The suite missed it. Its witness is now {listed(witness.tests)}."
    if proposal.is_caught and proposal.witness:
        return f"Killed by {killers}. Its witness is not kept."
    if proposal.is_caught:
        return f"Killed by {killers}."
    return "It survives. Gates count it once a test kills it, or a person keeps it."
