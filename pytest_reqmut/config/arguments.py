"""Filters pytest's command line, in which an option and its value may be one word or two."""

from collections.abc import Collection, Iterator, Sequence

SWITCHES = ("--reqmut", "--reqmut-plan", "--reqmut-matrix")
"""Our options that take no value."""


def without_options(arguments: Sequence[str], options: Collection[str]) -> list[str]:
    """Drop these options with their values. Each must be one of ours, or take no value."""
    kept = []
    for words in _grouped(arguments):
        if option_name(words[0]) not in options:
            kept += words
    return kept


def joined(arguments: Sequence[str]) -> list[str]:
    """Write each of our options with its value as one word."""
    return ["=".join(words) for words in _grouped(arguments)]


def option_name(word: str) -> str:
    """Give the `--name` of `--name=value`."""
    return word.partition("=")[0]


def _grouped(arguments: Sequence[str]) -> Iterator[list[str]]:
    """Yield each word by itself, but one of our options together with the value that follows it."""
    words = iter(arguments)
    for word in words:
        if word.startswith("--reqmut-") and "=" not in word and word not in SWITCHES:
            yield [word, next(words, "")]
        else:
            yield [word]
