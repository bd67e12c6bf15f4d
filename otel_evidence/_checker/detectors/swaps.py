"""A value that the evidence does give, but of another subject, another attribute, or in another unit."""

import math
import re
from collections.abc import Iterator

from otel_evidence._checker import calendars
from otel_evidence._checker.alignment import Alignment, Candidate
from otel_evidence._checker.anchors import ABOVE, IN_KEY
from otel_evidence._checker.calculations import is_told_as_result, is_worked_out
from otel_evidence._checker.detectors import hours, tallies
from otel_evidence._checker.detectors.conflicts import (
    chances_of,
    conflict,
    is_beside,
    is_direct,
    kind_of,
    reckoned,
    sureness_of,
)
from otel_evidence._checker.equality import look_alike, shape_of, share_a_sign
from otel_evidence._checker.proposals import Case, Proposal
from otel_evidence._checker.sources import Origin
from otel_evidence._text.rates import names_period, period_after, period_of_key
from otel_evidence._text.units import CURRENCIES, UNITS
from otel_evidence._text.values import Sort, Value
from otel_evidence._text.words import terms

#: These name one currency, where "$" and "¥" name several.
_NO_SIGN = re.compile(r"us[d$]|us dollar|美[元金]")
_OF, _WHOLES = (" of ", " of your ", " of the "), terms("size, total, limit, capacity, quota, allowance")
_FROM = ("from ", "from `", "从", "由")
# Between two things of a list: " or ", '", "', "/"
_LISTING = re.compile(r"""["'`]?(?:,? (?:and|or) |, |[/、和或])["'`]?""")


def detect(case: Case) -> Iterator[Proposal]:
    for alignment in case.asserted:
        value, match, rival = alignment.value, alignment.match, alignment.rival
        if match is None or (rival and value.sort in (Sort.TIME, Sort.WEEKDAY) and hours.are_borne_out(case)):
            continue
        if (
            rival
            and value.sort is Sort.QUANTITY
            and (_is_the_whole(value, match, case) or tallies.is_borne_out(value, case))
        ):
            continue
        if rival and _is_former(value, match, rival, case):
            continue
        is_derived = value in case.derivations
        # What is told as a result, and is one, is right wherever else its digits stand.
        if rival and not (is_derived and value.sort is Sort.QUANTITY and is_told_as_result(value, case.statement)):
            yield _swap(alignment, match, rival, case)
        if is_derived:
            continue
        if _is_other_currency(value, match, case.statement.lowered):
            yield conflict("unit.other_currency", 1.0, value, match)
        elif _is_other_period(alignment, case):
            yield conflict("unit.other_period", 1.0, value, match)._replace(seen=match.fact.shown())
        elif value.sort is Sort.TIME and _is_other_zone(value, match, case):
            yield conflict("unit.other_zone", 1.0, value, match)


def _is_the_whole(value: Value, match: Candidate, case: Case) -> bool:
    """As in "63 GB free out of 500 GB", from the same record as the part."""
    if not case.statement.lowered.endswith(_OF, 0, value.start) or match.fact.reading.key_tokens.isdisjoint(_WHOLES):
        return False
    parts = (one.match for one in case.alignments if one.value.sort is Sort.QUANTITY and one.value.end < value.start)
    return any(part and part.fact.holder is match.fact.holder for part in parts)


def _is_former(value: Value, match: Candidate, rival: Candidate, case: Case) -> bool:
    """In "changed from 3 to 6" the first is rightly that of the earlier result."""
    is_earlier = match.fact.source.index < rival.fact.source.index and case.evidence.writes_after(match.fact.source)
    return is_earlier and case.statement.lowered.endswith(_FROM, 0, value.start) and case.placed.is_nearby(rival)


def _swap(alignment: Alignment, match: Candidate, rival: Candidate, case: Case) -> Proposal:
    value, ours, theirs, placed = alignment.value, match.fact, rival.fact, case.placed
    is_same_field = ours.field.key == theirs.field.key and not (ours.is_prose or theirs.is_prose)
    if placed.is_exchanged(match, rival):
        rule = "swap.exchanged"
    elif ours.is_prose or theirs.is_prose:
        rule = "swap.elsewhere_in_prose"
    else:
        rule = "swap.other_subject" if is_same_field and ours.holder is not theirs.holder else "swap.other_field"
    subjects, derived = _subjects(alignment, case), case.derivations.get(value)
    by_subject, against_subject = _ahead(subjects, rival, match), _ahead(subjects, match, rival)
    lags = any(level > rival.reach.get(a, 0.0) + 0.28 for a, level in match.reach.items() if a in alignment.weights)
    direct = (
        is_same_field and value.sort is not Sort.NAME and not (lags or derived) and is_direct(alignment, rival, case)
    )
    of_user = (one for one in alignment.matches if one.fact.source.origin is Origin.USER)
    is_pinned = not against_subject and (by_subject or rival.support > match.support + 0.7)
    # That a total is the sum of two prices does not make it a price.
    is_worked = value.sort is Sort.QUANTITY and is_worked_out(value, case.statement)
    traits = (
        chances_of(alignment)
        | (reckoned(alignment, case) if is_worked else {})
        | {
            kind_of(value): 1.0,
            "by_subject": by_subject,
            "against_subject": against_subject,
            "by_key": any(
                rival.reach.get(anchor) == IN_KEY > match.reach.get(anchor, 0.0)
                for anchor, weight in alignment.weights.items()
                if weight >= 0.7
            ),
            "pinned": is_pinned,
            "pinned_and_unstated": is_pinned and not placed.is_stated(rival),
            "field_against_prose": ours.is_prose and not theirs.is_prose,
            "small": value.sort is Sort.QUANTITY and value.unit is None and abs(value.number) < 40 and value.step == 1,
            "rival_was_written": theirs.source.index > ours.source.index and theirs.source.is_of_change,
            "was_written": not theirs.source.is_of_change
            and any(m.fact.source.is_of_change for m in alignment.matches),
            "no_lag": not lags,
            "direct": direct,
            "implied": alignment.is_implied,
            "attribute": rival.attribute - match.attribute,
            "rival_attribute": rival.attribute,
            "alike": rival.value is not None and look_alike(value, rival.value),
            "untied": not (is_same_field or rival.attribute or rival.copied),
            "support": (rival.support - match.support) / 2,
            "copied": rival.copied - match.copied,
            "unstated": not placed.is_stated(rival),
            "derived": sureness_of(derived),
            "same_look": rival.value is not None and _look(value) == _look(rival.value),
            "nearby": rule != "swap.exchanged" and placed.is_nearby(rival),
            "beside": rule != "swap.exchanged" and is_beside(rival, alignment, case.alignments),
            "same_field": is_same_field,
            "worked_out": is_worked,
            "matches": min(len(alignment.matches), 4) / 4,
            "many_values": min(sum(other.sort is value.sort for other in case.statement.values), 4) / 4,
            "also_the_users": any(m.fact.source.origin in (Origin.USER, Origin.ARGUMENT) for m in alignment.matches),
            "as_the_user_said": max((min(1.5, m.attribute + m.copied) for m in of_user), default=0.0),
            "listed_together": _are_listed_together(value, rival, case),
            "same_size": rival.value is not None and 0.3 < abs(value.size / (rival.value.size or 1)) < 3,
            "labelled": bool(case.statement.label),
            # Where many values seem out of place, it is we who have lost our way.
            "others_displaced": math.log(max(1, len(placed.whole.displaced) - (rule == "swap.exchanged"))),
        }
    )
    return conflict(rule, traits["other_expected"], value, rival, traits, is_direct=direct)


def _look(value: Value) -> tuple[object, ...]:
    """A value that was taken from the wrong place is mostly written like the right one."""
    return value.unit, value.step, len(f"{value.number:.0f}"), shape_of(value.name) if value.sort is Sort.CODE else ""


def _are_listed_together(value: Value, rival: Candidate, case: Case) -> bool:
    """In "4G or 5G" neither has the other's place."""
    lowered = case.statement.lowered
    others = (one.value for one in case.alignments if any(match.told == rival.told for match in one.matches))
    gaps = (lowered[min(value.end, one.end) : max(value.start, one.start)] for one in others if one is not value)
    return "respectively" not in lowered and any(map(_LISTING.fullmatch, gaps))


def _subjects(alignment: Alignment, case: Case) -> set[str]:
    """The anchors that name a thing: those of names and codes, and of a short label or heading."""
    statement, parent = case.statement, case.statement.parent
    named = {*statement.subjects(), *(parent.subjects() if parent else ())}
    named.update(*(terms(other.value.name) for other in case.alignments if other.is_implied))
    named.update(parent.tokens if parent and len(parent.words) <= 4 else ())
    return {anchor for anchor in named - terms(alignment.value.name) if alignment.weights.get(anchor, 0.0) >= 0.55}


def _ahead(anchors: set[str], one: Candidate, other: Candidate) -> bool:
    return any(one.reach.get(anchor, 0.0) >= ABOVE > other.reach.get(anchor, 0.0) for anchor in anchors)


def _is_other_currency(value: Value, match: Candidate, lowered: str) -> bool:
    """The field names no currency, and its result names only others."""
    named = CURRENCIES - {"money"}
    if value.unit not in named or match.value is None or match.value.unit in named or value.number == 1:
        return False
    theirs = {UNITS[mark].dimension for mark in match.fact.source.currencies}
    if _NO_SIGN.search(lowered, value.start, value.end):
        return bool(theirs) and value.unit not in theirs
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
    times = [other for other in case.statement.values if other.sort is Sort.TIME]
    is_span = len(times) == 2 and case.statement.lowered[times[0].end : times[1].start].strip() in (
        "to",
        "-",
        "and",
        "至",
        "到",
    )
    if match.value is None or (len(times) > 1 and not is_span):
        return False
    day = next(filter(None, map(calendars.day_of, match.fact.reading.values)), None)
    hours = calendars.shifts(match.value, match.fact, case.statement.clause_text(value.start), day)
    return hours is not None and 0 not in hours
