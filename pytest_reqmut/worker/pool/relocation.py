"""Turns the user's start of pytest into a worker's, in which paths lead into the copy."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from dataclasses import replace

from pytest_reqmut.core.launch import Launch
from pytest_reqmut.worker.guard.addresses import LOOPBACK, plain_host
from pytest_reqmut.worker.mirror import Mirror, place_of

_URL_OF_A_FILE = re.compile(r"(\bfile://|\bsqlite[\w+]*:///)$")
_BEFORE_A_PATH = "=:;, \"'"
_ONE_LETTER_OPTION = re.compile(r"(^|\s)-\w$")


def starts_a_path(before: str) -> bool:
    """Tell whether a path can begin after this text.

    With the project at `/app`, neither `/srv/app` nor `postgresql://db/app` leads into it.
    """
    word = re.split(r"[\s\"',]", before)[-1]
    if "://" in word:
        return bool(_URL_OF_A_FILE.search(word))
    return not before or before[-1] in _BEFORE_A_PATH or bool(_ONE_LETTER_OPTION.search(before))


def relocated(launch: Launch, mirror: Mirror, temp: str, disposable: Sequence[str]) -> Launch:
    """Point pytest's arguments, variables and paths at a worker's copy of the project.

    `temp` is the worker's temporary folder, and `disposable` the user's list of servers.
    """
    roots = sorted({launch.root, mirror.copies[0].original}, key=len, reverse=True)
    into_project = re.compile(rf"(?:{'|'.join(map(re.escape, roots))})(?:[/\\][^:;]*|(?![^:;]))")

    def move(text: str) -> str:
        def copy_of(match: re.Match[str]) -> str:
            return mirror.copy_of(match[0]) if starts_a_path(text[: match.start()]) else match[0]

        return into_project.sub(copy_of, text)

    env = {"PYTHONHASHSEED": "0"}
    if disposable and all(map(_is_local, disposable)):
        env["PGSSLMODE"] = "allow"  # try without TLS first, so that the guard can read statements
    env.update({name: move(value) for name, value in launch.env.items()})
    env.update(TMPDIR=temp, TEMP=temp, TMP=temp, REQMUT_WORKER=os.path.basename(mirror.folder))
    cwd = os.path.join(mirror.folder, place_of(os.path.realpath(launch.cwd)))
    cwd = cwd if os.path.isdir(cwd) else launch.cwd
    # Pytest refuses a path with brackets, and a link may have hidden some from it.
    args = (arg.removeprefix(os.path.join(cwd, "")) or arg for arg in map(move, launch.args))
    return replace(
        launch,
        args=tuple(args),
        cwd=cwd,
        env=env,
        sys_path=tuple(entry and mirror.copy_of(entry) for entry in launch.sys_path),
    )


def _is_local(server: str) -> bool:
    return "/" in server or plain_host(server.rpartition(":")[0]) == LOOPBACK
