"""A value that the evidence does give, but of another subject, another attribute, or in another unit."""

from collections.abc import Iterator

from otel_evidence._checker import calendars
from otel_evidence._checker.alignment import Alignment, Candidate
from otel_evidence._checker.anchors import ABOVE, IN_KEY
from otel_evidence._checker.calculations import is_worked_out
from otel_evidence._checker.detectors.conflicts import conflict, is_direct, kind_of
from otel_evidence._checker.equality import look_alike, share_a_sign
from otel_evidence._checker.proposals import Case, Proposal
from otel_evidence._checker.rivals import rivals_ahead
from otel_evidence._checker.sources import Origin
from otel_evidence._text.rates import names_period, period_after, period_of_key
from otel_evidence._text.units import CURRENCIES, UNITS
from otel_evidence._text.values import Sort, Value
from otel_evidence._text.words import terms


def detect(case: Case) -> Iterator[Proposal]:
    for alignment in case.asserted:
        value, match = alignment.value, alignment.match
        derived = case.derivations.get(value)
        if match is None or (derived and value.sort is Sort.QUANTITY):
            continue
        ahead = rivals_ahead(alignment, case.found, case.alignments)
        if rival := next((one for one in ahead if _is_left_out(alignment, match, one, case)), None):
            yield _swap(alignment, match, rival, case)
        if _is_other_currency(value, match):
            yield conflict("unit.other_currency", 1.0, value, match)
        elif _is_other_period(alignment, case):
            yield conflict("unit.other_period", 1.0, value, match)._replace(seen=match.fact.shown())
        elif value.sort is Sort.TIME and not derived and _is_other_zone(value, match, case):
            yield conflict("unit.other_zone", 1.0, value, match)


def _swap(alignment: Alignment, match: Candidate, rival: Candidate, case: Case) -> Proposal:
    value, ours, theirs, placed = alignment.value, match.fact, rival.fact, case.placed
    lead, lag = alignment.lead(rival, match), alignment.lead(match, rival)
    if placed.is_exchanged(match, rival):
        rule = "swap.exchanged"
    elif ours.is_prose or theirs.is_prose:
        rule = "swap.elsewhere_in_prose"
    elif ours.field.key == theirs.field.key and ours.holder is not theirs.holder:
        rule = "swap.other_subject"
    else:
        rule = "swap.other_field"
    is_same_field = ours.field.key == theirs.field.key and not (ours.is_prose or theirs.is_prose)
    direct = is_same_field and value.sort is not Sort.NAME and not lag and is_direct(alignment, rival, case)
    origins = {other.fact.source.origin for other in alignment.matches}
    subjects = _subjects(alignment, case)
    is_pinned = not _ahead(subjects, match, rival) and (
        _ahead(subjects, rival, match) or rival.support > match.support + 0.7
    )
    traits = {
        kind_of(value): 1.0,
        "lag": min(lag, 2.0),
        "by_subject": _ahead(subjects, rival, match),
        "against_subject": _ahead(subjects, match, rival),
        "by_key": any(
            rival.reach.get(anchor) == IN_KEY > match.reach.get(anchor, 0.0)
            for anchor, weight in alignment.weights.items()
            if weight >= 0.7
        ),
        "pinned": is_pinned,
        "pinned_and_unstated": is_pinned and not placed.is_stated(rival),
        "field_against_prose": ours.is_prose and not theirs.is_prose,
        "small": value.sort is Sort.QUANTITY and value.unit is None and abs(value.number) < 40 and value.step == 1,
        "rival_was_written": theirs.source.index > ours.source.index
        and any(call.index == theirs.source.index for call in case.evidence.writes),
        "no_lag": not lag,
        "direct": direct,
        "implied": alignment.is_implied,
        "attribute": rival.attribute - match.attribute,
        "rival_attribute": rival.attribute,
        "alike": rival.value is not None and look_alike(value, rival.value),
        "support": rival.support - match.support,
        "copied": rival.copied - match.copied,
        "unstated": not placed.is_stated(rival),
        "taken": placed.whole.fits.get((ours, match.value), 0.0) > match.rank + 0.2,
        "derived": value in case.derivations,
        "nearby": placed.is_nearby(rival),
        "same_field": is_same_field,
        "worked_out": value.sort is Sort.QUANTITY and is_worked_out(value, case.statement),
        "matches": min(len(alignment.matches), 4) / 4,
        "many_values": min(sum(other.sort is value.sort for other in case.statement.values), 4) / 4,
        "also_the_users": bool(origins & {Origin.USER, Origin.ARGUMENT}),
        "same_size": rival.value is not None and 0.3 < abs(value.size / (rival.value.size or 1)) < 3,
        "labelled": bool(case.statement.label),
    }
    return conflict(rule, min(lead, 2.5), value, rival, traits, is_direct=direct)


def _subjects(alignment: Alignment, case: Case) -> set[str]:
    """The anchors that name a thing: those of names and codes, and of a short label or heading."""
    statement, parent = case.statement, case.statement.parent
    named = {*statement.subjects(), *(parent.subjects() if parent else ())}
    named.update(*(terms(other.value.name) for other in case.alignments if other.is_implied))
    named.update(parent.tokens() if parent and len(parent.words) <= 4 else ())
    return {anchor for anchor in named if alignment.weights.get(anchor, 0.0) >= 0.55}


def _ahead(anchors: set[str], one: Candidate, other: Candidate) -> bool:
    return any(one.reach.get(anchor, 0.0) >= ABOVE > other.reach.get(anchor, 0.0) for anchor in anchors)


def _is_left_out(alignment: Alignment, match: Candidate, rival: Candidate, case: Case) -> bool:
    """A value that is told of the wrong thing leaves the right one untold, unless the two changed places."""
    placed = case.placed
    if not placed.is_nearby(rival) or placed.is_exchanged(match, rival):
        return True
    # Another thing may have the same value, which is then told of that one.
    is_of_another = (rival.fact, rival.value) not in placed.whole.fits and rival.fact.key == match.fact.key != ""
    return is_of_another and rival.value is not None and _ahead(_subjects(alignment, case), rival, match)


def _is_other_currency(value: Value, match: Candidate) -> bool:
    """The field names no currency, and its result names only others."""
    named = CURRENCIES - {"money"}
    if value.unit not in named or match.value is None or match.value.unit in named or value.number == 1:
        return False
    theirs = {UNITS[mark].dimension for mark in match.fact.source.currencies}
    return bool(theirs) and not any(share_a_sign(value.unit, other) for other in theirs)


def _is_other_period(alignment: Alignment, case: Case) -> bool:
    """It is told as so much a month, and every result that has it says a year."""
    told = period_after(case.statement.lowered, alignment.value.end) if alignment.value.sort is Sort.QUANTITY else None
    given = (
        period_after(one.fact.reading.lowered, one.value.end) or period_of_key(one.fact.key) if one.value else None
        for one in alignment.matches
    )
    return told is not None and all(period and not names_period(case.statement.lowered, period) for period in given)


def _is_other_zone(value: Value, match: Candidate, case: Case) -> bool:
    if match.value is None or sum(other.sort is Sort.TIME for other in case.statement.values) > 1:
        return False
    day = next(filter(None, map(calendars.day_of, match.fact.reading.values)), None)
    hours = calendars.shifts(match.value, match.fact, case.statement.clause_text(value.start), day)
    return hours is not None and 0 not in hours
