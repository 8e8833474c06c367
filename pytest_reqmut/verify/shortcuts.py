"""The ways in which a job may differ from plain pytest, and that can be switched off.

The others are its being a fork, and the options that `worker/runtime/quiet.py` overrides.

A control run takes the same ways as the mutant's job. If it fails, they are switched off one by one
in this order, and the first without which it passes stays off.
"""

from typing import Literal, get_args

Shortcut = Literal[
    "trunk",  # the job is forked from a session that has run the earlier tests
    "few items",  # pytest makes items only of the job's tests
    "libraries at import",  # the suite's libraries are loaded before the project's first file
    "libraries",  # they are loaded before the pause after collection
    "xdist name",  # the worker goes by `gw0` or the like, to get a database of its own
    "memory cap",
]
SHORTCUTS: tuple[Shortcut, ...] = get_args(Shortcut)
