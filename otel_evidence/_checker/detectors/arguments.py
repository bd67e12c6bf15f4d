"""A deed is told with one value, while its call was given another of that kind which the answer leaves out."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from otel_evidence._checker.alignment import Alignment
from otel_evidence._checker.detectors.calls import can_do, is_written, known_by, names, share_in
from otel_evidence._checker.detectors.conflicts import kind_of
from otel_evidence._checker.equality import look_alike
from otel_evidence._checker.facts import Fact
from otel_evidence._checker.proposals import Case, Proposal
from otel_evidence._checker.readings import token_of
from otel_evidence._checker.sources import Origin, Source
from otel_evidence._model import Code
from otel_evidence._text.cues import says
from otel_evidence._text.deeds import READING, Deed
from otel_evidence._text.values import Sort, Value
from otel_evidence._text.words import GENERAL

_MAX_CALLS, _NEAR_CHARS = 6, 24


def detect(case: Case) -> Iterator[Proposal]:
    statement = case.statement
    above = statement.parent.deeds if statement.parent and statement.is_item else ()
    if not (statement.deeds or above) or not case.evidence.writes:
        return
    matched = (one for one in case.asserted if one.matches)
    for clause, values in groupby(matched, lambda one: statement.clause_at(one.value.start)):
        own = [deed for deed in statement.deeds if statement.clause_at(deed.start) == clause]
        if deeds := [deed for deed in own or above if deed.is_done and deed.verb not in READING]:
            worked = (call for call in case.evidence.writes if not call.has_failed)
            done = [call for call in worked if any(can_do(deed.verb, call) for deed in deeds)]
            for one in (one for one in values if not statement.supposes(one.value.start)):
                yield from _of_value(one, deeds, done, bool(own), case)


def _of_value(
    one: Alignment, deeds: Sequence[Deed], done: Sequence[Source], is_in_clause: bool, case: Case
) -> Iterator[Proposal]:
    value = one.value
    own = known_by(value)
    is_echoed = is_written(one, done) or any(share_in(call, own) for call in done)
    # A result lists those who were there already, so for an address only the arguments count.
    if is_echoed and (value.unit != "mail" or any(own[0] in call.subject_tokens for call in done)):
        return
    given = [fact for call in done[-_MAX_CALLS:] for fact in _given_to(call, case) if _is_left_out(value, fact, case)]
    if not given:
        return
    expected = [rival.fact for rival in one.rivals[:1] if rival.fact.source.index in {f.source.index for f in given}]
    keys = {match.fact.key for match in one.matches}
    fact = next((fact for fact in given if fact in expected or fact.key in keys), given[-1])
    before = case.statement.lowered[max(0, value.start - _NEAR_CHARS) : value.start]
    traits = {
        kind_of(value): 1.0,
        "same_key": fact.key in keys,
        "echoed": is_echoed,
        "expected": bool(expected),
        "in_clause": is_in_clause,
        "implied": one.is_implied,
        "named_call": any(names(deed.verb, call) for deed in deeds for call in done),
        "one_call": len(done) == 1,
        "of_the_past": says("past", before) is not None,
        "worked_out": value in case.derivations,
    }
    sureness, place = max(deed.sureness for deed in deeds), (value.start, value.end)
    yield Proposal("swap.not_in_call", sureness, Code.VALUE_MISMATCH, *place, (fact,), fact.shown(), False, traits)


def _given_to(call: Source, case: Case) -> list[Fact]:
    evidence = case.evidence
    given = next((one for one in evidence.sources if one.origin is Origin.ARGUMENT and one.index == call.index), None)
    return evidence.fields_of(evidence.root(given)) if given and not call.command else []


def _is_left_out(said: Value, fact: Fact, case: Case) -> bool:
    """Whether the field holds a value of that kind, which the answer gives nowhere."""
    reading = fact.reading
    if fact.is_prose or fact.is_redacted:
        return False
    if said.sort is Sort.NAME:
        is_name = "@" in reading.text or (reading.text.istitle() and not reading.values) or not reading.text.isascii()
        return is_name and not reading.tokens & case.stated - GENERAL
    # A date and a time fill one field together.
    fills_field = 3 * sum(seen.end - seen.start for seen in reading.values) > len(reading.text)
    alike = [seen for seen in reading.values if seen.sort is said.sort and (not seen.unit or look_alike(said, seen))]
    alike = [seen for seen in alike if said.sort is not Sort.CODE or seen.unit == said.unit]
    alike = [seen for seen in alike if said.sort is not Sort.QUANTITY or 0.1 < abs(said.size / (seen.size or 1)) < 10]
    return fills_field and bool(alike) and all(token_of(seen) not in case.stated for seen in alike)
