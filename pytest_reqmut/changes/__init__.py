"""The analysis of change, which the cache, --reqmut-diff, the baseline and the gate share.

`blocks` divides a file into functions and top-level statements, and tells which differ and which
use them. `affected` and `impact` turn that into tests. `statements` recognises a statement after a
rename, move or new layout, and `mutants` and `history` do so for mutants and for stored addresses.
"""
