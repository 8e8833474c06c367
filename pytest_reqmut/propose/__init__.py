"""Proposers of tests, mutants and owners. Nothing counts until the verifier has run it."""
