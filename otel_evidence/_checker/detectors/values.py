"""A value is matched, derived, in conflict or unexplained."""

import math
import re
from collections.abc import Iterator
from operator import ne

from otel_evidence._checker.alignment import Alignment, Candidate
from otel_evidence._checker.anchors import IN_KEY
from otel_evidence._checker.calculations import is_count, is_worked_out
from otel_evidence._checker.derivation import Derivation
from otel_evidence._checker.detectors import names, tallies
from otel_evidence._checker.detectors.conflicts import (
    chances_of,
    conflict,
    is_direct,
    kind_of,
    lack,
    particularity,
    reckoned,
    sureness_of,
)
from otel_evidence._checker.documents import Document
from otel_evidence._checker.equality import is_near_miss, look_alike
from otel_evidence._checker.equations import is_relative
from otel_evidence._checker.proposals import Case, Proposal
from otel_evidence._checker.sources import Origin
from otel_evidence._model import Code
from otel_evidence._text.cues import pattern, says
from otel_evidence._text.units import CURRENCIES, family
from otel_evidence._text.values import Bound, Sort, Value
from otel_evidence._text.words import spell_out

#: A derivation that chance would give less often than this is taken as certain.
_NO_CHANCE = 0.004
#: From these chances up another result is held against an amount, and named in the finding.
_EXPECTED, _SURELY_EXPECTED = 0.25, 0.6
#: From this chance that no field was meant, no field contradicts a value outright.
_WORKED_OUT = 0.9
_FLOORS, _CEILINGS = (Bound.ABOVE, Bound.AT_LEAST), (Bound.BELOW, Bound.AT_MOST)
_UNIT = re.compile(r"(?<=[0-9])[^0-9]{1,20}$")
_HTTP_ERRORS = frozenset([*range(400, 430), *range(500, 505)])
#: Those that an answer may name from common knowledge, and that are no round number.
_HTTP_STATUSES = frozenset([201, 204, 301, 302, 304, 401, 403, 404, 408, 409, 422, 429, 502, 503, 504])


def detect(case: Case) -> Iterator[Proposal]:
    for alignment in case.asserted:
        value = alignment.value
        if derived := case.derivations.get(value):
            yield from _of_derived(alignment, derived, case)
        elif alignment.match:
            yield Proposal("value.matched", facts=(alignment.match.fact,))
        elif rival := _other_half(alignment):
            yield conflict("unit.other_half", 1.0, value, rival, is_direct=True)
        elif rival := _within_bound(alignment):
            yield Proposal("value.matched", facts=(rival.fact,))
        elif summary := tallies.summed_in(value, case):
            yield Proposal("value.derived", facts=(summary,))
        elif alignment.matches:
            yield from _of_hearsay(alignment, case)
        elif value.sort is Sort.NAME:
            yield from names.of_unmatched(alignment, case)
        elif _is_redacted(alignment, case):
            yield Proposal("value.redacted")
        else:
            yield _unexplained(alignment, case)
            if rival := _free_rival(alignment, case):
                yield _against(alignment, rival, case, "value.conflict")
            yield from _of_other_result(value, case)


def _other_half(alignment: Alignment) -> Candidate | None:
    """A field with the same time of the clock, twelve hours away."""
    said = alignment.value
    if said.sort is not Sort.TIME:
        return None
    hour, minute = said.readings[0]
    mirrored = (((hour + 12) % 24, minute),)
    return next((one for one in alignment.rivals[:2] if one.value and one.value.readings == mirrored), None)


def _within_bound(alignment: Alignment) -> Candidate | None:
    """The field that it names, if "over 10,000" or "under 100 ms" is true of that, however loosely."""
    said, rival = alignment.value, next(iter(alignment.rivals), None)
    if said.bound not in (Bound.ABOVE, Bound.BELOW) or rival is None or rival.value is None or rival.attribute < 0.5:
        return None
    seen = rival.value
    size = seen.size if seen.unit else seen.number * said.scale
    is_true = size > said.size if said.bound is Bound.ABOVE else size < said.size
    return rival if is_true and not rival.fact.is_prose and not _is_limit(rival) else None


def _is_limit(one: Candidate) -> bool:
    return says("limit", spell_out(one.fact.key)) is not None or (
        one.value is not None and one.value.bound is not Bound.EXACT
    )


def _unexplained(alignment: Alignment, case: Case) -> Proposal:
    """What may have been worked out in a way that we do not know is far more often right than what must be copied."""
    value, traits = alignment.value, _traits(alignment, case)
    rule = "value.not_derived" if traits["worked_out"] and traits.get("has_operands") else "value.unexplained"
    return lack(rule, particularity(value), value, traits)


def _of_derived(alignment: Alignment, derived: Derivation, case: Case) -> Iterator[Proposal]:
    yield Proposal("value.derived", facts=derived.facts)
    if alignment.match or derived.method == "equation":
        return
    traits, rival = _traits(alignment, case), _free_rival(alignment, case)
    if alignment.matches and not rival:
        return
    # Among round amounts many sums come out round, however many decimals they are written with.
    is_round = alignment.value.sort is Sort.QUANTITY and alignment.value.significant_digits < 3
    is_told = traits["worked_out"] or derived.method.startswith("count")
    if derived.chance > _NO_CHANCE or is_round or not is_told or traits.get("own_result", 1) < 0.7:
        yield from _of_other_result(alignment.value, case)
        operands = [fact.reading.tokens for fact in derived.facts]
        traits |= {
            derived.method: 1.0,
            "operands_nearby": sum(bool(tokens & case.placed.nearby) for tokens in operands) / (len(operands) or 1),
            "said_by_user": bool(alignment.matches),
            "round": is_round,
            "sureness": sureness_of(derived),
        }
        yield lack("value.derived_by_chance", derived.chance**0.5, alignment.value, traits)
        is_length = (
            alignment.value.sort is Sort.TIME and derived.method == "calendar" and alignment.value.readings[0][0] < 6
        )
        if (
            rival
            and not is_length
            and not (traits["worked_out"] and rival.fact in derived.facts and not rival.attribute)
            and rival.fact not in derived.facts[2:]
            and not (alignment.matches and rival.fact.is_prose)
        ):
            against = _against(alignment, rival, case, "value.conflict_or_derived")
            is_operand = rival.fact in derived.facts
            weight = min(1.0, 0.25 + 2 * derived.chance) * (0.5 if is_operand or alignment.matches else 1.0)
            yield against._replace(traits={name: weight * size for name, size in against.traits.items()})


def _free_rival(alignment: Alignment, case: Case) -> Candidate | None:
    """Of those that fit best, one that the answer does not give beside this value."""
    best = [rival for rival in alignment.rivals[:4] if 3 * rival.chance >= alignment.rivals[0].chance]
    return next((rival for rival in best if not case.placed.is_nearby(rival)), next(iter(best), None))


def _of_other_result(value: Value, case: Case) -> Iterator[Proposal]:
    """A calculation was expected here, and it gives another amount."""
    reckoning = case.reckonings.get(value)
    if reckoning is None or reckoning.rival is None or reckoning.other < max(_EXPECTED, 10 * reckoning.own):
        return
    formula, problem = reckoning.rival, reckoning.problem
    if value.bound in (_FLOORS if formula.size > problem.size else _CEILINGS):
        return  # "over $1,500" is true of $2,200
    mine, theirs = (f"{size / problem.step:.0f}" for size in (problem.size, formula.size))
    changed = sum(map(ne, mine, theirs)) if len(mine) == len(theirs) and len(mine.strip("0")) > 2 else 0
    traits = {
        "one_digit": changed == 1 or (changed == 2 and sorted(mine) == sorted(theirs)),
        "told": f"={int(theirs) * value.step:.10g}" in case.stated,
        "counted": formula.method.startswith("count"),
        "of_a_list": len(formula.operands) == 1,
    }
    is_sure = (reckoning.other > _SURELY_EXPECTED or traits["one_digit"]) and not traits["told"]
    # Formulas know no signs, so with a negative operand their result may not be the one to name.
    is_plain = bool(formula.facts) and not any(one.number < 0 for fact in formula.facts for one in fact.reading.values)
    number = _in_unit(formula.size * value.step / problem.step, value, case.statement.text)
    seen = f"the {formula.name} is {number}" if is_sure and is_plain else None
    where = (value.start, value.end, formula.facts[:4], seen)
    yield Proposal("value.other_result", reckoning.other, Code.VALUE_MISMATCH, *where, traits=traits)


def _in_unit(number: float, said: Value, text: str) -> str:
    """With the unit that ends what was said, as "minutes" ends "3 hours 10 minutes", but never with "million"."""
    unit = _UNIT.search(text, said.start, said.end) if said.unit not in CURRENCIES and said.step <= 1 else None
    return f"{round(number, 2 if said.step >= 0.01 else 6):,.12g}{unit[0] if unit else ''}"


def _of_hearsay(alignment: Alignment, case: Case) -> Iterator[Proposal]:
    """Only the user, a call's arguments or an error gave this value."""
    value, lowered, best = alignment.value, case.statement.lowered, alignment.matches[0]
    rival = next(iter(alignment.rivals), None)
    origins = {match.fact.source.origin: match.fact for match in reversed(alignment.matches)}
    argument = origins.get(Origin.ARGUMENT)
    is_corrected = rival and any(other.match and other.match.value is rival.value for other in case.alignments)
    if argument and any(call.index == argument.source.index for call in case.evidence.writes):
        yield Proposal("value.matched", facts=(argument,))
    elif value.sort in (Sort.CODE, Sort.NAME) or is_corrected or says("attribution", lowered):
        return
    elif set(origins) == {Origin.ERROR}:
        is_alike = best.value is not None and family(best.value.unit) == family(value.unit)
        is_repeated = (is_alike and best.attribute >= 0.5) or (best.attribute == 1 and not best.fact.is_prose)
        others = (one.matches for one in case.alignments if one is not alignment and one.value.sort is not Sort.STATE)
        is_repeated |= is_alike and any(match.fact is best.fact for matches in others for match in matches)
        is_repeated |= value.unit is None and value.number in _HTTP_ERRORS
        if not says("failure", lowered) and (not is_repeated or says("permission", lowered)):
            is_told = case.evidence.has_results or value.sort is not Sort.QUANTITY
            yield lack("value.from_error", 1.0, value) if is_told else _unexplained(alignment, case)
    elif (
        rival
        and rival.value
        and rival.attribute >= 0.5
        and (not _is_limit(rival) or says("limit", case.statement.clause_text(value.start)))
        and (not rival.fact.is_prose or rival.value.scale == value.scale)
    ):
        yield conflict("value.from_user", 1 + rival.attribute, value, rival)
        yield (against := _against(alignment, rival, case, "value.conflict"))
        if rival.fact.source.origin is Origin.RESULT and against.traits["displaces"] and against.traits["direct"]:
            yield conflict("user.overruled", rival.attribute, value, rival, is_direct=True)
    elif Origin.USER in origins or case.evidence.has_results or says("nothing", lowered) or says("failure", lowered):
        yield lack("value.from_user", 0.5, value)
    else:
        yield _unexplained(alignment, case)


def _is_redacted(alignment: Alignment, case: Case) -> bool:
    """Whether a placeholder stands for the value, or where the one that would settle it should be."""
    value = alignment.value
    if value.unit == "secret":
        # The answer's wording may have given away a number that the evidence still shows.
        last = case.statement.text[value.start : value.end].partition("]")[2]
        shown = (seen.name for fact in case.found.facts for seen in fact.reading.values if seen.unit != "secret")
        return not alignment.rivals or (last.isdigit() and any(len(name) > 6 and name.endswith(last) for name in shown))
    if value.sort not in (Sort.CODE, Sort.QUANTITY):
        return False
    is_long = value.sort is Sort.QUANTITY and value.number >= 1e8 and value.step == 1
    hidden = (reach for fact, reach in case.found.facts.items() if fact.is_redacted)
    is_given = any(rival.attribute >= 0.5 for rival in alignment.rivals[:1])
    return not is_given and any(is_long or value.unit in ("mail", "phone") or IN_KEY in one.values() for one in hidden)


def _traits(alignment: Alignment, case: Case) -> dict[str, float]:
    value, statement = alignment.value, case.statement
    is_amount, whole = value.sort is Sort.QUANTITY, case.placed.whole
    is_worked = is_amount and is_worked_out(value, statement)
    others = [other for other in case.alignments if other is not alignment and other.value.sort is not Sort.STATE]
    missing = sum(not other.matches and other.value not in case.derivations for other in others)
    return (
        chances_of(alignment)
        | {
            kind_of(value): 1.0,
            "worked_out": is_worked,
            "relative": is_relative(value, statement),
            "hedged": value.bound is not Bound.EXACT,
            "in_brackets": statement.is_in_brackets(value.start),
            "no_rival": not alignment.rivals,
            "no_operands": value.sort is Sort.QUANTITY and len(alignment.rivals) < 2,
            "many_operands": is_worked and len(alignment.rivals) > 5,
            "others_matched": min(2, sum(bool(other.matches) for other in others)) / 2,
            "others_missing": min(3, missing) / 3,
            "new_amounts": is_amount * math.log(max(1, whole.new_amounts)),
            "copied_amounts": is_amount * math.log1p(whole.amounts - whole.new_amounts) / 2,
            "operands_here": is_amount * min(2, sum(other.value.sort is Sort.QUANTITY for other in others)) / 2,
            "digits_given": is_amount and any(_has_digits(value, source.document) for source in case.evidence.sources),
            "labelled": bool(statement.label),
            "one": is_amount and value.number == 1,
            "http_status": is_count(value) and value.number in _HTTP_STATUSES,
            "standard": pattern("standard").fullmatch(statement.lowered, value.start, value.end) is not None,
            "in_words": is_amount and statement.spells_out(value),
            "scaled_alike": is_amount and _is_scaled_alike(alignment, case),
        }
        | reckoned(alignment, case)
    )


def _is_scaled_alike(alignment: Alignment, case: Case) -> bool:
    """Whether it is the amount that fits best times a round factor, in an answer that has many new ones."""
    seen = next((rival.value for rival in alignment.rivals[:1] if rival.value and rival.value.size), None)
    factor = alignment.value.size / seen.size if seen else 0.0
    return case.placed.whole.new_amounts > 2 and factor > 0 and (2 * factor).is_integer()


def _has_digits(value: Value, document: Document) -> bool:
    """Whether the number stands anywhere, with whatever unit."""
    size, room = abs(value.number), value.step / 2
    return (size > 12 or value.step < 1) and bool(document.numbers_between(size - room, size + room))


def _is_field_but_for(said: Value, rival: Candidate, lowered: str) -> bool:
    text, seen = rival.fact.reading.lowered, rival.value
    if seen is None or rival.fact.is_prose or not seen.end or len(text) - (seen.end - seen.start) < 5:
        return False
    return lowered.endswith(text[: seen.start], 0, said.start) and lowered.startswith(text[seen.end :], said.end)


def _against(alignment: Alignment, rival: Candidate, case: Case, rule: str) -> Proposal:
    value, seen, placed = alignment.value, rival.value, case.placed
    assert seen is not None  # only names have rivals without a value
    direct, is_alike, is_free = is_direct(alignment, rival, case), look_alike(value, seen), not placed.is_nearby(rival)
    free = [other.value for other in alignment.rivals[:5] if other.value and not placed.is_nearby(other)]
    is_same_size = value.sort is Sort.QUANTITY and 0.5 <= abs(value.size / (seen.size or 1)) <= 2
    traits = {
        "attribute": rival.attribute,
        "direct": direct,
        "prose": rival.fact.is_prose,
        "alike": is_alike,
        # The answer gives the value of the place that fits best nowhere, so this one stands in its stead.
        "displaces": is_free and is_alike,
        "displaces_directly": is_free and direct,
        "unstated": not placed.is_stated(rival),
        "a_limit": seen.bound is not Bound.EXACT and value.bound is not seen.bound,
        "untied": not (rival.attribute or rival.copied or is_alike),
        "near_miss": any(is_near_miss(value, other) for other in free),
        "same_size": is_free and is_same_size,
        "copied": is_free * rival.copied,
        # The rest of that very field or sentence is given, as the 18:00 of "18:00 - 21:00" is.
        "rest_is_given": is_free
        and is_alike
        and any(one.match and one.match.fact is rival.fact for one in case.alignments),
        # "Meeting Room 7" for "Meeting Room 2"
        "rest_is_copied": is_free and _is_field_but_for(value, rival, case.statement.lowered),
        "support": is_free * rival.support / 2,
        "chance": is_free * rival.chance,
    }
    is_of_a_field = rule == "value.conflict" and (alignment.chances is None or alignment.chances.none < _WORKED_OUT)
    proposal = conflict(rule, min(rival.fit, 4) / 2, value, rival, traits, is_direct=direct and is_of_a_field)
    # A value that nothing ties to the statement is only the nearest, and is not held against it in words.
    is_tied = (
        rival.attribute > 0
        or (rival.chance > 0.5 and rival.support > 0)
        or rival.copied > 0
        or traits["near_miss"]
        or (traits["displaces"] and (rival.fit > 1 or not rival.fact.is_prose))
    )
    return proposal if is_tied else proposal._replace(code=Code.UNSUPPORTED_CLAIM, seen=None)
