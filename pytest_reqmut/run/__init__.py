"""Mutants to verdicts."""
