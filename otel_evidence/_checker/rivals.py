"""Whether another value in the evidence fits a statement better than the one that it gives."""

import re
from collections.abc import Sequence

from otel_evidence._checker.alignment import Alignment, Candidate
from otel_evidence._checker.equality import equal, look_alike
from otel_evidence._checker.readings import token_of
from otel_evidence._checker.search import Found
from otel_evidence._text.values import Sort

_RANGE = re.compile(r" ?(?:[-~/至到]|to|or|and) ?")


def rival_of(alignment: Alignment, found: Found, alignments: Sequence[Alignment]) -> Candidate | None:
    """The other value that fits clearly better than the statement's own, if there is one."""
    match = alignment.match
    if match is None:
        return next(iter(alignment.rivals), None)
    for rival in alignment.rivals[:4]:
        is_ahead = alignment.lead(rival, match) > alignment.lead(match, rival) + 0.2
        if (
            is_ahead
            and _may_be_confused(alignment, match, rival, found)
            and not is_beside(rival, alignment, alignments)
        ):
            return rival
    return None


def _may_be_confused(alignment: Alignment, match: Candidate, rival: Candidate, found: Found) -> bool:
    value = alignment.value
    if any(other.fit >= rival.fit and not other.fact.source.is_authority for other in alignment.matches[:3]):
        return False  # it is what the user or the call said, in just this sense
    if (
        rival.value
        and any(
            equal(other, rival.value)
            and _RANGE.fullmatch(
                found.statement.lowered, *sorted((value.start, value.end, other.start, other.end))[1:3]
            )
            for other in found.statement.values
        )
        and rival.fact.holder is match.fact.holder
    ):
        return False
    is_same_key = bool(match.fact.key) and match.fact.key == rival.fact.key
    if match.value and (match.value.unit == "label" or match.value.sort is not value.sort):
        return is_same_key  # a year or a room's number is no amount
    is_other_role = rival.fact.holder is match.fact.holder and rival.attribute == 1 and not match.attribute
    if value.sort in (Sort.NAME, Sort.CODE) and not is_other_role:
        # Things that are named together each pull the other to its own record. An exchange shows in their figures.
        own = set(found.statement.tokens())
        if token_of(rival.value) in own if rival.value else set(found.anchors.among(rival.fact.reading.tokens)) & own:
            return False
    if rival.value is None:
        is_of_field = rival.attribute == 1 and not match.attribute and not alignment.is_implied
        return not match.fact.is_prose and (is_same_key or is_of_field)
    return is_same_key or look_alike(value, rival.value) or (value.sort is Sort.QUANTITY and rival.attribute >= 0.5)


def is_beside(rival: Candidate, alignment: Alignment, alignments: Sequence[Alignment]) -> bool:
    """Whether the statement gives that value too in the same breath, as "from 10:00 to 11:00" does."""
    for other in alignments:
        if other is not alignment and other.value.sort is alignment.value.sort:
            is_same_part = alignment.value.sort is Sort.STATE or _is_settled(other)
            if is_same_part and any(match.fact is rival.fact and match.value is rival.value for match in other.matches):
                return True
    return False


def _is_settled(other: Alignment) -> bool:
    """Whether the rival is also where the other value fits best, so that the two were not exchanged."""
    best = other.match
    return best is not None and not any(
        other.lead(rival, best) > other.lead(best, rival) + 0.2 for rival in other.rivals[:2]
    )
