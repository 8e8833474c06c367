"""Finds the databases whose tables a MySQL statement may change, as in `DELETE FROM shop.orders`.

A dot also joins a table and its column, so only names in the places of tables count.
"""

import re
from collections.abc import Iterator

_TOKEN = re.compile(
    r"""
    '(?:[^'\\]+|\\.)*'? | "(?:[^"\\]+|\\.)*"?  # a text, which the end of the message may cut off
    | /\*(?!!).*?(?:\*/|\Z) | (?:--\s|\#)[^\n]*  # a comment
    | \d+\.\d+
    | (`[^`]+`|[\w$]+|[.;()])
    """,
    re.DOTALL | re.VERBOSE,
)
_READS = {"select", "show", "describe", "explain"}
_BEFORE_TABLES = {
    *("insert", "replace", "into", "update", "from", "join", "using", "truncate"),
    *("table", "tables", "view", "index", "trigger", "procedure", "function", "event", "call"),
}
_AFTER_TABLES = {"set", "where", "on", "select", "values", "order", "group", "returning", "(", ")"}
_ONLY_DESCRIBE = ("information_schema", "performance_schema")


def databases_of_changed_tables(text: str) -> Iterator[str]:
    """Yield each database that is named before a table, in the statements that are no query."""
    statement: list[str] = []
    for token in (*filter(None, _TOKEN.findall(text)), ";"):
        if token != ";":
            statement.append(token)
            continue
        if statement and statement[0].lower() not in _READS:
            yield from _named_before_tables(statement)
        statement = []


def _named_before_tables(tokens: list[str]) -> Iterator[str]:
    is_among_tables, opened_by = False, ""
    for before, token, after in zip(["", *tokens], tokens, [*tokens[1:], ""], strict=False):
        word = token.lower()
        if before == ".":
            continue
        if after == ".":
            name = token.strip("`")
            if is_among_tables and name.lower() not in _ONLY_DESCRIBE:
                yield name
        elif word in _BEFORE_TABLES:
            is_among_tables, opened_by = before.lower() != "key", word  # ON DUPLICATE KEY UPDATE
        elif word in _AFTER_TABLES:
            is_among_tables = word == "on" and opened_by in ("index", "trigger")
