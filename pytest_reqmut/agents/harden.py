"""`reqmut harden`: takes tasks, asks a proposer and verifies its answers, weakest rows first."""

from __future__ import annotations

import json
import os
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import msgspec
import pytest

from pytest_reqmut.agents.accept.mutants import NARROWINGS
from pytest_reqmut.agents.answers import TASKS, json_text, read_answer
from pytest_reqmut.agents.client import Client
from pytest_reqmut.agents.config import project_config
from pytest_reqmut.agents.keys import keys_in_use
from pytest_reqmut.core.clauses import review_gap
from pytest_reqmut.core.drafts import state_file
from pytest_reqmut.core.model import Result
from pytest_reqmut.own.mapped import KnownIds
from pytest_reqmut.report.figures import Figures, Row, weakest_first
from pytest_reqmut.report.files import write_whole
from pytest_reqmut.report.text import contradiction_lines, paragraphs, plural

_BATCH = 3
"""Requirements to a task, so that an answer fits in one reply. A review takes one at a time."""
_CHARACTERS_A_TOKEN = 3
"""On the low side, so that the cap is kept."""
_AGAIN = (
    "Our replies, in the order of your answer, are below. Answer again with only the items that "
    "you can mend or add, or with {} if there are none.\n"
)


@dataclass(frozen=True)
class Orders:
    """The options of `reqmut harden`."""

    ids: Sequence[str]
    kinds: Sequence[str]
    model: str | None
    base_url: str | None
    max_tokens: int
    reply_tokens: int
    max_seconds: int
    max_chars: int
    dry_run: bool


class _Journal(msgspec.Struct):
    """How far the loop has come. It is stored after each step, so that it can be resumed."""

    orders: str
    before: dict[str, str]
    """The rows that are worked on."""
    steps: list[tuple[str, list[str]]]
    """What is left: the kind of each task, and its IDs."""
    turns: list[str] = []
    """For the first of them: the task, an answer, our replies, another answer, and so on."""
    files: list[str] = []
    tokens: int = 0
    contradicted: bool = False


def harden(client: Client, orders: Orders) -> pytest.ExitCode:
    return _Loop(client, orders).run()


class _Loop:
    def __init__(self, client: Client, orders: Orders) -> None:
        self.client, self.orders = client, orders
        self.deadline = time.monotonic() + orders.max_seconds
        self.tokens = 0
        """Those used since this start, which the cap is on."""
        if orders.model:
            client.withheld = keys_in_use(orders.model, orders.base_url)
        self.propose = self._proposer()
        self.path = state_file(client.config.rootpath, "harden.json")
        self._show_progress, client.while_waiting = client.while_waiting, self._check_time

    def _proposer(self) -> Callable[[Sequence[str]], str | None]:
        if self.orders.dry_run:
            return lambda turns: "{}"
        if self.orders.model:
            from pytest_reqmut.agents.model import ChatModel

            self.model = ChatModel(self.orders.model, self.orders.base_url)
            return self._ask_model
        with pytest.MonkeyPatch.context() as patch:
            patch.chdir(self.client.folder)
            hook = project_config(self.client.arguments).hook.pytest_reqmut_propose
        if not hook.get_hookimpls():
            raise pytest.UsageError("name a model with --model, or implement pytest_reqmut_propose")

        def ask_hook(turns: Sequence[str]) -> str:
            replies = json.loads(turns[-1].removeprefix(_AGAIN)) if turns[1:] else None
            return json.dumps(hook(task=json.loads(turns[0]), replies=replies) or {})

        return ask_hook

    def _ask_model(self, turns: Sequence[str]) -> str | None:
        orders = self.orders
        room = orders.max_tokens - self.tokens - sum(map(len, turns)) // _CHARACTERS_A_TOKEN
        if room < orders.reply_tokens:
            raise pytest.UsageError("the next request could pass the cap on tokens (--max-tokens)")
        said = self.model.complete(turns, orders.reply_tokens, self.deadline - time.monotonic())
        if said is None:
            return None
        self.tokens += said.tokens
        self.journal.tokens += said.tokens
        if said.saw_a_part:
            self._say("  the server read only a part of the task; give the model a longer context")
            return None
        if said.cut_off:
            self._say(f"  the answer was cut off at {orders.reply_tokens} tokens (--reply-tokens)")
        return self._without_keys(said.text) or "(nothing)"

    def _check_time(self, line: str = "") -> None:
        self._show_progress(line)
        if time.monotonic() > self.deadline:
            raise pytest.UsageError("the time is up (--max-seconds)")

    def _without_keys(self, text: str) -> str:
        """Hide the keys in a text. Some servers repeat a key in their errors."""
        for name in self.client.withheld:
            if len(key := os.environ[name]) >= 8:
                text = text.replace(key, f"${name}")
        return text

    def _say(self, text: str) -> None:
        print(paragraphs(self._without_keys(text)), flush=True)

    def run(self) -> pytest.ExitCode:
        self.journal = journal = self._resumed() or self._started()
        if self.orders.dry_run:
            while journal.steps:
                self._say(self._task(*journal.steps[0]))
                del journal.steps[0]
            return pytest.ExitCode.OK
        status = pytest.ExitCode.OK
        try:
            while journal.steps:
                self._check_time()
                self._step(*journal.steps[0])
                write_whole(self.path, msgspec.json.encode(journal).decode())
            self.path.unlink(missing_ok=True)
        except (pytest.UsageError, KeyboardInterrupt) as error:
            self._say(f"stopped: {str(error) or 'interrupted'}")
            self._say("What was accepted is kept. Repeat the command to go on.")
            if isinstance(error, KeyboardInterrupt):
                raise
            status = pytest.ExitCode.TESTS_FAILED
        self._summarise()
        return status

    def _resumed(self) -> _Journal | None:
        with suppress(OSError, msgspec.DecodeError):
            journal = msgspec.json.decode(self.path.read_bytes(), type=_Journal)
            if journal.orders == self._fingerprint() and not self.orders.dry_run:
                self._say(f"resuming, with {plural(len(journal.steps), 'task')} left")
                return journal
        return None

    def _fingerprint(self) -> str:
        return json.dumps([self.orders.ids, self.orders.kinds, self.client.arguments])

    def _measure(self, ids: Sequence[str]) -> Result:
        return self.client.run(*(f"--reqmut-only={name}" for name in ids))[1]

    def _started(self) -> _Journal:
        result = self._measure(self.orders.ids)
        if not result.requirements and (broken := [n.text for n in result.notes if n.broken]):
            raise pytest.UsageError(broken[0])
        if result.stand_ins:  # a person must apply the spec before anything can build on it
            return _Journal(self._fingerprint(), {}, [("spec", [])])
        known = KnownIds(result.requirements)
        named = {found for name in self.orders.ids for found in known.matches(name)}
        rows = weakest_first(Figures(result).requirements)
        unreviewed = [row.id for row in rows if _needs_review(row, row.id in named)]
        if "review" not in self.orders.kinds:
            unreviewed = []
        weak = [row.id for row in rows if row.id in named or row.has_findings or row.obstacle]
        rows = [row for row in rows if row.id in (*unreviewed, *weak)]
        steps: list[tuple[str, list[str]]] = []
        for start in range(0, len(rows), _BATCH):
            batch = [row.id for row in rows[start : start + _BATCH]]
            for kind in (kind for kind in TASKS if kind in self.orders.kinds):
                if kind == "review":
                    steps += [(kind, [name]) for name in batch if name in unreviewed]
                elif ids := [name for name in batch if name in weak]:
                    steps.append((kind, ids))
        before = {row.id: _score(row) for row in rows}
        return _Journal(
            self._fingerprint(), before, steps, contradicted=bool(result.contradictions)
        )

    def _task(self, kind: str, ids: Sequence[str]) -> str:
        """Take the first step's task. The requirements that do not fit become the next step."""
        task = self.client.task(kind, ids, max_chars=self.orders.max_chars)
        if rest := task.get("next"):
            self.journal.steps[:1] = [(kind, [n for n in ids if n not in rest]), (kind, rest)]
        return json_text(task)

    def _step(self, kind: str, ids: Sequence[str]) -> None:
        """Add one turn to the conversation about the first task, or end it."""
        turns = self.journal.turns
        if not turns:
            self._say(f"{kind} {' '.join(ids)}")
            turns.append(self._task(kind, ids))
            more = json.loads(turns[0]).get("candidates") != []
        elif len(turns) % 2:
            if more := (text := self.propose(turns)) is not None:
                turns.append(text or "")
            elif len(turns) == 1 and len(ids) > 1:
                self._say("  too long for this model; taking one requirement at a time")
                self.journal.steps[1:1] = [(kind, [name]) for name in ids]
            else:
                self._say("  too long for this model; going on with the next task (--max-chars)")
        else:
            replies, unfinished = self._verify(turns[-1])
            turns.append(_AGAIN + json.dumps(replies, ensure_ascii=False))
            more = unfinished and len(turns) // 2 <= NARROWINGS
        if not more:
            del self.journal.steps[0], turns[:]

    def _verify(self, text: str) -> tuple[dict[str, Any], bool]:
        """The replies, and whether another answer could add something."""
        try:
            answer = read_answer(text.encode("utf-8", "replace"))
        except pytest.UsageError as error:
            self._say(f"  cannot read the answer: {error}")
            return {"error": f"Cannot read the answer: {error}."}, True
        replies = self.client.verify(answer)
        items = [item for kind in answer for item in replies[kind]]
        counts = Counter(item["status"] for item in items)
        if counts:
            self._say("  " + ", ".join(f"{count} {status}" for status, count in counts.items()))
        self.journal.contradicted |= "contradiction" in counts
        written = [item[key] for item in items for key in ("file", "test_file") if key in item]
        self.journal.files = list(dict.fromkeys((*self.journal.files, *written)))
        return replies, any(item["status"] != "accepted" or "details" in item for item in items)

    def _summarise(self) -> None:
        journal = self.journal
        self.client.while_waiting = self._show_progress
        lines = [""]
        if journal.before:
            result = Result()
            after = journal.before
            if journal.files or journal.contradicted:
                result = self._measure(list(journal.before))
                after = {row.id: _score(row) for row in Figures(result).requirements}
            lines += _table(journal.before, after, result)
            for found in result.contradictions:
                lines.append(f"{found.requirement} " + "\n  ".join(contradiction_lines(found)))
            lines.append(f"contradictions: {len(result.contradictions)}")
        lines.append("\n  ".join([f"files written: {len(journal.files)}", *journal.files]))
        self._say("\n".join([*lines, f"tokens used: {journal.tokens:,}"]))


def _needs_review(row: Row, is_named: bool) -> bool:
    requirement = row.requirement
    return bool(requirement and requirement.text and (is_named or review_gap(requirement)))


def _score(row: Row) -> str:
    return row.obstacle or f"{row.tally.killed}/{row.tally.mutants}"


def _table(before: Mapping[str, str], after: Mapping[str, str], result: Result) -> list[str]:
    tries = {
        each.id: f"{each.first_try.caught}/{each.first_try.total}"
        for each in result.requirements
        if each.first_try
    }
    rows = [("requirement", "killed before", "killed after", "first try" if tries else "")]
    rows += [(name, old, after.get(name, "-"), tries.get(name, "")) for name, old in before.items()]
    width = max(len(row[0]) for row in rows)
    return [
        f"{name:{width}}  {old:>16}  {new:>16}  {first:>9}".rstrip()
        for name, old, new, first in rows
    ]
