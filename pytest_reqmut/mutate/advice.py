"""Wording that hints share, whether an operator wrote them or a probe measured them."""

UNMEASURED = "No test failed."
"""All that a hint may claim before its mutant has been probed. What to try comes after it."""
_QUOTE_LIMIT = 60


def quoted(code: str) -> str:
    text = " ".join(code[: 8 * _QUOTE_LIMIT].split())
    return f"`{text}`" if len(text) <= _QUOTE_LIMIT else f"`{text[: _QUOTE_LIMIT - 3]}...`"
