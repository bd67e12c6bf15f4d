"""A value that the evidence does give, but of another subject, another attribute, or in another unit."""

from collections.abc import Iterator

from otel_evidence._checker import calendars
from otel_evidence._checker.alignment import Alignment, Candidate
from otel_evidence._checker.derivation import is_worked_out
from otel_evidence._checker.detectors.conflicts import conflict, is_direct, is_stated, kind_of, lack, particularity
from otel_evidence._checker.equality import equal
from otel_evidence._checker.proposals import Case, Proposal
from otel_evidence._checker.rivals import rival_of
from otel_evidence._checker.sources import Origin
from otel_evidence._text.units import CURRENCIES, UNITS
from otel_evidence._text.values import Sort, Value


def detect(case: Case) -> Iterator[Proposal]:
    for alignment in case.asserted:
        value, match = alignment.value, alignment.match
        if match is None or value in case.derivations:
            continue
        is_field = bool(match.fact.reading.key_tokens) and not match.fact.is_prose
        if rival := rival_of(alignment, case.found, case.alignments):
            yield _swap(alignment, match, rival, case)
        elif value.noun and is_field and not match.attribute and value.noun not in match.reach:
            is_new = not case.evidence.origins(value.noun)
            yield conflict("swap.other_noun", float(is_new), value, match, {"small": value.number < 13})
        elif value.sort is Sort.QUANTITY and match.fit < 0.5 and len(alignment.weights) > 1:
            yield lack("swap.out_of_place", 1 / particularity(value), value, {kind_of(value): 1.0})
        if _is_other_currency(value, match):
            yield conflict("unit.other_currency", 1.0, value, match)
        elif value.sort is Sort.TIME and _is_other_zone(value, match, case):
            yield conflict("unit.other_zone", 1.0, value, match)


def _swap(alignment: Alignment, match: Candidate, rival: Candidate, case: Case) -> Proposal:
    value, ours, theirs = alignment.value, match.fact, rival.fact
    lead, lag = alignment.lead(rival, match), alignment.lead(match, rival)
    if ours.is_prose or theirs.is_prose:
        rule = "swap.elsewhere_in_prose"
    elif ours.field.key == theirs.field.key and ours.holder is not theirs.holder:
        rule = "swap.other_subject"
    else:
        rule = "swap.other_field"
    direct = (
        rule == "swap.other_subject" and value.sort is not Sort.NAME and not lag and is_direct(alignment, rival, case)
    )
    origins = {other.fact.source.origin for other in alignment.matches}
    traits = {
        kind_of(value): 1.0,
        "lag": min(lag, 2.0),
        "no_lag": not lag,
        "direct": direct,
        "implied": alignment.is_implied,
        "attribute": rival.attribute - match.attribute,
        "rival_stated": is_stated(rival, case),
        "exchanged": _is_exchanged(alignment, rival, case),
        "worked_out": value.sort is Sort.QUANTITY and is_worked_out(value, case.statement),
        "by_code": any(a[0] == "#" and level - match.reach.get(a, 0) > 0.3 for a, level in rival.reach.items()),
        "matches": min(len(alignment.matches), 4) / 4,
        "weak_match": match.fit < 0.6 * rival.fit,
        "many_values": min(sum(other.sort is value.sort for other in case.statement.values), 4) / 4,
        "also_the_users": bool(origins & {Origin.USER, Origin.ARGUMENT}),
    }
    return conflict(rule, min(lead, 2.5), value, rival, traits, is_direct=direct)


def _is_exchanged(alignment: Alignment, rival: Candidate, case: Case) -> bool:
    """Whether another value of the statement is the rival's, and fits best where this one is."""
    others = [one for one in case.alignments if one is not alignment and rival.value and equal(one.value, rival.value)]
    theirs = (rival_of(other, case.found, case.alignments) for other in others)
    return any(one and one.value and equal(alignment.value, one.value) for one in theirs)


def _is_other_currency(value: Value, match: Candidate) -> bool:
    """The field names no currency, and its result names only others."""
    named = CURRENCIES - {"money"}
    if value.unit not in named or match.value is None or match.value.unit in named:
        return False
    theirs = {UNITS[mark].dimension for mark in match.fact.source.currencies}
    return bool(theirs) and value.unit not in theirs


def _is_other_zone(value: Value, match: Candidate, case: Case) -> bool:
    if match.value is None or sum(other.sort is Sort.TIME for other in case.statement.values) > 1:
        return False
    day = next(filter(None, map(calendars.day_of, match.fact.reading.values)), None)
    hours = calendars.shifts(match.value, match.fact, case.statement.clause_text(value.start), day)
    return hours is not None and 0 not in hours
