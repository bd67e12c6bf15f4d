"""Tells what a clause does: states something, or only greets, asks, offers, refuses or repeats a request."""

import re
from enum import StrEnum

from otel_evidence._text.lexicon import rows


class Act(StrEnum):
    QUESTION = "question"
    REFUSAL = "refusal"
    ECHO = "echo"
    COURTESY = "courtesy"
    OFFER = "offer"
    REQUEST = "request"
    #: "If the box is opened，", cut from what follows by a Chinese comma.
    CONDITION = "condition"
    STATEMENT = "statement"


def _formulae() -> dict[str, re.Pattern[str]]:
    grouped: dict[str, list[str]] = {}
    for head, row in rows("acts"):
        grouped.setdefault(head, []).append(row)
    return {head: re.compile(f"(?:{'|'.join(patterns)})(?![a-z])") for head, patterns in grouped.items()}


_FORMULAE = _formulae()
_BY_FORMULA = [(act, _FORMULAE[act.value]) for act in Act if act.value in _FORMULAE]
_GAP = re.compile(r"[\W_]{0,9}")
_STATEMENT_FOLLOWS = re.compile(r", (?=(?:your|the|order) (?:\S{1,30} ){1,4}(?:is|are|was|were|has|have|will)\b)")
_MAX_PREAMBLES = 4


def act_of(lowered: str) -> tuple[Act, int]:
    """What the clause does, and where its substance starts after "however," and "if you like,"."""
    at = _skip(lowered, 0)
    for _ in range(_MAX_PREAMBLES):
        found = _FORMULAE["preamble"].match(lowered, at)
        if not found:
            break
        at = _skip(lowered, found.end())
    if at >= len(lowered):
        return Act.COURTESY, at
    frame = _FORMULAE["frame"].match(lowered, at)
    for start in (at, _skip(lowered, frame.end())) if frame else (at,):
        if start > at and (again := _FORMULAE["preamble"].match(lowered, start)):
            start = _skip(lowered, again.end())
        for act, formula in _BY_FORMULA:
            if formula.match(lowered, start) and not (frame and act is Act.CONDITION):
                return _after_courtesy(lowered, start) if act is Act.COURTESY else (act, start)
    return Act.STATEMENT, at


def _after_courtesy(lowered: str, start: int) -> tuple[Act, int]:
    """In "Thanks for waiting, your order has shipped" a statement follows the courtesy."""
    if found := _STATEMENT_FOLLOWS.search(lowered, start):
        return Act.STATEMENT, found.end()
    return Act.COURTESY, start


def says(formula: str, lowered: str) -> re.Match[str] | None:
    """Where the clause holds one of the formulae that tables/acts.txt lists under this name."""
    return _FORMULAE[formula].search(lowered)


def _skip(lowered: str, at: int) -> int:
    gap = _GAP.match(lowered, at)
    return gap.end() if gap else at
