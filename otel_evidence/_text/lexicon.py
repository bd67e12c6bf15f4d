"""Reads the language tables, which are text files beside this one."""

from collections.abc import Iterable, Iterator
from importlib.resources import files
from itertools import groupby
from re import escape

#: Anywhere but between two letters of an English word. Chinese has no spaces to respect.
WORD_EDGE = "(?<![a-z](?=[a-z]))"


def lines(table: str) -> Iterator[str]:
    """A table's lines, less comments and blank ones."""
    text = (files(__package__) / "tables" / f"{table}.txt").read_text(encoding="utf-8")
    return (line for line in text.splitlines() if line and not line.startswith("#"))


def rows(table: str) -> Iterator[tuple[str, str]]:
    """Each line as what stands before its first colon and what stands after."""
    for line in lines(table):
        head, _, rest = line.partition(":")
        yield head, rest.strip()


def any_of(phrases: Iterable[str]) -> str:
    """A pattern for the longest of the phrases. It shares prefixes, since `re` tries alternatives one by one."""
    ordered = sorted(set(phrases))
    branches = [
        escape(first) + any_of(phrase[1:] for phrase in group)
        for first, group in groupby(filter(None, ordered), key=lambda phrase: phrase[0])
    ]
    if not branches:
        return ""
    if "" in ordered:
        return f"(?:{'|'.join(branches)})?"
    return branches[0] if len(branches) == 1 else f"(?:{'|'.join(branches)})"
