"""An amount is told as one side of a pair, such as left and used, and its field is of the other side."""

import re
from collections.abc import Iterator

from otel_evidence._checker.alignment import Alignment, Candidate
from otel_evidence._checker.detectors.conflicts import conflict
from otel_evidence._checker.proposals import Case, Proposal
from otel_evidence._text.clauses import segment
from otel_evidence._text.cues import says
from otel_evidence._text.lexicon import WORD_EDGE, rows
from otel_evidence._text.values import Sort
from otel_evidence._text.words import spell_out

_SIDES = [
    re.compile("|".join(f"{WORD_EDGE}({side.replace(', ', '|')}){WORD_EDGE}" for side in pair))
    for pair in rows("contrasts")
]
_ANY = re.compile("|".join(pair.pattern for pair in _SIDES))
_NEAR_CHARS = 32


def detect(case: Case) -> Iterator[Proposal]:
    statement = case.statement
    for one in case.asserted:
        value, match = one.value, one.match
        if value.sort is not Sort.QUANTITY or match is None or not _ANY.search(_label(match)):
            continue
        start, end = segment(statement.lowered, value, statement.values)
        left, right = statement.clauses[statement.clause_at(value.start)]
        near = statement.lowered[
            max(start, left, value.start - _NEAR_CHARS) : min(end, right, value.end + _NEAR_CHARS // 2)
        ]
        near = f"{statement.label.lower()} {near}" if statement.is_cell else near
        if any(_are_opposed(pair, near, one) for pair in _SIDES) and not (says("leaving out", near) or _is_half(match)):
            yield conflict("unit.other_side", 1.0, value, match)._replace(seen=match.fact.shown())


def _label(match: Candidate) -> str:
    """Its key or, in a line of text, the words just before it."""
    reading = match.fact.reading
    is_line = not match.fact.is_prose or (len(reading.values) == 1 and len(reading.text) < 2 * _NEAR_CHARS)
    before = reading.lowered[: match.value.start] if match.value and is_line else ""
    return f"{spell_out(reading.key.lstrip('#'))} {before[-_NEAR_CHARS:]}"


def _are_opposed(pair: re.Pattern[str], near: str, one: Alignment) -> bool:
    def sides(text: str) -> set[int | None]:
        return {found.lastindex for found in pair.finditer(text)}

    told = sides(near)
    given = (sides(_label(match)) for match in one.matches if match.fact.is_authority)
    return len(told) == 1 and all(side and side.isdisjoint(told) for side in given)


def _is_half(match: Candidate) -> bool:
    """Where half is used, as much is left."""
    whole = 2 * match.value.number if match.value else 0
    return whole == 100 or any(
        value.number == whole for _, reading in match.fact.holder.facts for value in reading.values
    )
