"""Changes that neither the tests nor this plugin read, and that therefore need no comparison."""

from collections.abc import Callable, Iterable, Sequence

from pytest_reqmut.changes.impact import Impact
from pytest_reqmut.compare.merge_base import MergeBase
from pytest_reqmut.core.git import FileChange, real_path
from pytest_reqmut.core.model import Result
from pytest_reqmut.core.settings import Settings
from pytest_reqmut.mutate.patches import KEPT
from pytest_reqmut.own.mapfile import MAP_NAME
from pytest_reqmut.run.contradictions import stored_files
from pytest_reqmut.run.tree import Tree
from pytest_reqmut.trace import parse_spec


def stored_plan_if_unread(
    head: Tree, open_base: Callable[[], MergeBase], changes: Sequence[FileChange]
) -> tuple[Result, Impact] | None:
    """Give the merge base's stored plan, if it shows without a run that no change is read.

    A file that comes or goes may matter without having been read, so it does not qualify.
    """
    settings = head.settings
    if settings.audit or settings.suggest or settings.gates.has_rates or stored_files(head.root):
        return None  # these need the work tree's workers
    ours = {real_path(head.root, path) for path in head.our_files}
    if any(not c.blob or c.path.endswith(".py") or c.path in ours for c in changes):
        return None
    user = head.user
    if not user.seconds or user.failed or user.uncollected:
        return None
    snapshot = open_base().snapshot
    if not snapshot or snapshot.unloaded or snapshot.left_out:
        return None
    if user.seconds.keys() != {test.id for test in snapshot.plan.tests}:
        return None
    impact = Impact(head.root, changes, snapshot.plan, snapshot.usage.read, [MAP_NAME])
    return (snapshot.plan, impact) if is_unread(changes, impact, settings) else None


def is_unread(changes: Iterable[FileChange], impact: Impact, settings: Settings) -> bool:
    return impact.is_none and not any(_is_read(change, impact, settings) for change in changes)


def _is_read(change: FileChange, impact: Impact, settings: Settings) -> bool:
    """Whether pytest or this plugin reads the file, or may have read it before."""
    return (
        change.path.endswith((".py", ".patch", ".diff", MAP_NAME))
        or change.path.startswith(f"{KEPT}/")
        or impact.config.differ
        or change.path in impact.specs
        or change.path != change.old_path
        or not change.exists
        or bool(parse_spec(settings.root / change.path, change.old, settings))
    )
