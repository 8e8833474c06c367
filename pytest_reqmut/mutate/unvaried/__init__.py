"""Operators for misreadings that equal the original on simple inputs.

Each is made from the source alone, so a mutant keeps its ID while the tests change. They apply
only inside functions.
"""
