"""Tells statements of fact from requests, advice, offers, empathy and narration, by their words alone."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import pairwise, repeat

from otel_evidence._checker.statements import Statement
from otel_evidence._text.cues import opens_with, says
from otel_evidence._text.deeds import OWN
from otel_evidence._text.spelling import HAN
from otel_evidence._text.values import Sort

_TOKEN = re.compile(rf"[a-z]+(?:'[a-z]{{1,2}})?|[{HAN}?!:]|[A-Z]+")
_PREAMBLE = re.compile(
    r"\W{0,4}(?:(?:and|but|so|also|however|unfortunately|sorry|i'm sorry|i apologize|抱歉"
    r"|then|next|now|first|finally|但是?|不过|另外|所以)\W{0,2}){0,2}"
)
_ACTS = ("refusal", "echo", "courtesy", "offer", "request", "condition", "instruction")
_SURELY_NO_CLAIM = 0.04
_MAX_TOKENS = 80


def may_claim(statement: Statement, weights: Mapping[str, float]) -> bool:
    """What is surely no claim, and holds no value or deed, is not looked for in the evidence."""
    if statement.citations or any(value.sort is not Sort.STATE for value in statement.values):
        return True
    if any(claim_chance(statement, weights, *clause) > _SURELY_NO_CLAIM for clause in statement.clauses):
        return True
    return any(deed.sureness == OWN for deed in statement.deeds) or says("there is none", statement.lowered) is not None


def claim_chance(statement: Statement, weights: Mapping[str, float], start: int = 0, end: int | None = None) -> float:
    """Of the statement, or of one clause. The bias is the weight of ""."""
    found = cues(statement, start, end)
    return logistic(weights[""] + sum(map(weights.get, found, repeat(0.0))) / len(found) ** 0.25)


def logistic(odds: float) -> float:
    return 1 / (1 + math.exp(-max(-20.0, min(20.0, odds))))


def cues(statement: Statement, start: int = 0, end: int | None = None) -> Sequence[str]:
    """What the gate has weights for: words, pairs of them, how the text opens and what it stands under."""
    return _cues(statement, start, len(statement.text) if end is None else end)


@lru_cache(maxsize=8)
def _cues(statement: Statement, start: int, end: int) -> Sequence[str]:
    tokens = _tokens(statement, start, end)
    found = [*tokens, *map(" ".join, pairwise(["^", *tokens, "$"])), "^ " + " ".join(tokens[:2])]
    found += _shape(statement)
    for left, _ in statement.clauses:
        if start <= left < end:
            found += (f"{act.upper()} {left == start}" for act in acts(statement, left))
    if statement.parent:
        above = _tokens(statement.parent, 0, len(statement.parent.text))
        found += (f"under {token}" for token in above[:14] if statement.is_item)
        found += (f"under {a}{b}" for a, b in pairwise(above[:30]) if statement.is_item and not a.isascii())
    return list(dict.fromkeys(found))


def acts(statement: Statement, start: int) -> tuple[str, ...]:
    """The formulae with which the clause at this place opens."""
    return _acts(statement.lowered[max(start, statement.body) :])


@lru_cache(maxsize=64)
def _acts(rest: str) -> tuple[str, ...]:
    opening = _PREAMBLE.sub("", rest, 1)
    return tuple(act for act in _ACTS if opens_with(act, opening, 0))


def _tokens(statement: Statement, start: int, end: int) -> list[str]:
    """Values stand as their sort, since which date it is says nothing about what the sentence does."""
    parts, at = [], start
    for value in statement.values:
        if at <= value.start < end and value.sort is not Sort.STATE and value.unit != "opening":
            parts += [statement.lowered[at : value.start], f" {value.sort.name} "]
            at = value.end
    return _TOKEN.findall("".join(parts) + statement.lowered[at:end])[:_MAX_TOKENS]


def _shape(statement: Statement) -> Iterator[str]:
    yield "HEADING" if statement.is_heading else "ITEM" if statement.is_item else "PARAGRAPH"
    yield f"LENGTH {min(len(statement.words).bit_length(), 5)}"
    if statement.label:
        yield "LABELLED"
    if statement.items:
        yield "LEADS"
