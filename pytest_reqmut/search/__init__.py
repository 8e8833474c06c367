"""The input search: finds calls that tell survivors from the original, and makes tests of them.

`suggest` is the way in. It and `rounds` drive the verifier, whose workers run `explore` on the
original and `compare` on each mutant. Every such job imports this package anew, so it is empty.
"""
