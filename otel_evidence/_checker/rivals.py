"""Whether another value in the evidence fits a statement better than the one that it gives."""

import re
from collections.abc import Iterator, Sequence

from otel_evidence._checker.alignment import Alignment, Candidate, are_of_one_thing
from otel_evidence._checker.equality import equal, look_alike
from otel_evidence._checker.readings import token_of
from otel_evidence._checker.search import Found
from otel_evidence._text.values import Sort

#: Words of other clauses weigh less than this. They may speak for a value, but not against it.
_OWN_CLAUSE = 0.56
_RANGE = re.compile(r" ?(?:[-~/至到]|to|or|and) ?")


def rival_of(alignment: Alignment, found: Found, alignments: Sequence[Alignment]) -> Candidate | None:
    """The other value that fits clearly better than the statement's own, if there is one."""
    return next(rivals_ahead(alignment, found, alignments), None)


def rivals_ahead(alignment: Alignment, found: Found, alignments: Sequence[Alignment]) -> Iterator[Candidate]:
    match = alignment.match
    for rival in alignment.rivals[:4]:
        if match is None or (
            rival.rank > match.rank - 0.5
            and alignment.lead(rival, match, _OWN_CLAUSE) > alignment.lead(match, rival) + 0.2
            and _may_be_confused(alignment, match, rival, found)
            and not is_beside(rival, alignment, alignments)
        ):
            yield rival


def _may_be_confused(alignment: Alignment, match: Candidate, rival: Candidate, found: Found) -> bool:
    value = alignment.value
    changes = (other.fact.source.is_of_change and other.fact.is_authority for other in alignment.matches)
    if not rival.fact.source.is_of_change and any(changes):
        return False  # it is what a call put in the rival's place
    if any(_is_news(other, rival) for other in alignment.matches):
        return False
    if value.noun and value.number <= 12 and not (match.attribute or rival.attribute or rival.copied):
        return False  # a count that some field happens to share
    if any(other.rank >= rival.rank and not other.fact.source.is_authority for other in alignment.matches[:3]):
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
    is_named = value.sort is Sort.QUANTITY and rival.attribute >= 0.5
    if is_named and rival.fact.is_prose and not rival.copied:
        is_named = 0.1 < abs(value.size / (rival.value.size or 1)) < 10
    return is_same_key or is_named or look_alike(value, rival.value)


def _is_news(match: Candidate, rival: Candidate) -> bool:
    """Whether a later result says so under the same key, however much more the earlier one has of the subject."""
    new, old = match.fact, rival.fact
    is_later = new.key == old.key != "" and new.source.index > old.source.index and new.is_authority
    return new.replaces(old) or (is_later and match.value is not None and are_of_one_thing(match, rival))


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
