"""One version of the project: it is observed, planned and judged."""
