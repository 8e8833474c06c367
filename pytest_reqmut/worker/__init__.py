"""Workers: each runs pytest on a private copy of the project, with or without edits.

`pool` runs in the controller. `runtime` and `guard` run beside the user's tests, and import nothing
of ours outside this package and `core`. The modules here are what both sides share.
"""
