"""Mutation testing by requirement. The public surface is the options, the marker and the hooks.

Workers import this package before pytest starts, which pytest accepts on seeing
PYTEST_DONT_REWRITE.
"""
