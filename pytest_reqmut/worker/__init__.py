"""Workers: each runs pytest on a private copy of the project, with or without edits.

`pool`, `supervisor` and `workspace` run in the controller. The rest runs beside the user's tests,
and imports nothing of ours outside this package and `core`.
"""
