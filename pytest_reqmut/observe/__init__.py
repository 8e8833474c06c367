"""The unchanged suite, run in a worker: coverage, and the health of each test."""
