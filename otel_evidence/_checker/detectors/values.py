"""A value is matched, derived, in conflict or unexplained."""

from collections.abc import Iterator

from otel_evidence._checker.alignment import Alignment, Candidate
from otel_evidence._checker.anchors import IN_KEY
from otel_evidence._checker.derivation import Derivation, is_worked_out
from otel_evidence._checker.detectors import names
from otel_evidence._checker.detectors.conflicts import conflict, is_direct, is_stated, kind_of, lack, particularity
from otel_evidence._checker.equality import is_near_miss, look_alike
from otel_evidence._checker.proposals import Case, Proposal
from otel_evidence._checker.sources import Origin
from otel_evidence._model import Code
from otel_evidence._text.cues import says
from otel_evidence._text.values import Bound, Sort

#: A derivation that chance would give less often than this is taken as certain.
_NO_CHANCE = 0.004


def detect(case: Case) -> Iterator[Proposal]:
    for alignment in case.asserted:
        value = alignment.value
        if derived := case.derivations.get(value):
            yield from _of_derived(alignment, derived, case)
        elif alignment.match:
            yield Proposal("value.matched", facts=(alignment.match.fact,))
        elif alignment.matches:
            yield from _of_hearsay(alignment, case)
        elif value.sort is Sort.NAME:
            yield from names.of_unmatched(alignment, case)
        elif _is_redacted(alignment, case):
            yield Proposal("value.redacted")
        else:
            yield _unexplained(alignment, case)
            yield from (_against(alignment, rival, case, 1.0) for rival in alignment.rivals[:1])


def _unexplained(alignment: Alignment, case: Case) -> Proposal:
    return lack("value.unexplained", particularity(alignment.value), alignment.value, _traits(alignment, case))


def _of_derived(alignment: Alignment, derived: Derivation, case: Case) -> Iterator[Proposal]:
    yield Proposal("value.derived", facts=derived.facts)
    if derived.chance > _NO_CHANCE and alignment.match is None:
        traits = _traits(alignment, case) | {derived.method: 1.0}
        yield lack("value.derived_by_chance", derived.chance**0.5, alignment.value, traits)
        for rival in alignment.rivals[:1]:
            against = _against(alignment, rival, case, 0.5)
            if against.traits["near_miss"] or (against.traits["displaces_directly"] and derived.chance > 0.05):
                yield against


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
        is_repeated = best.value and best.value.unit == value.unit and best.attribute >= 0.5
        if not says("failure", lowered) and (not is_repeated or says("permission", lowered)):
            yield lack("value.from_error", 1.0, value) if case.evidence.has_results else _unexplained(alignment, case)
    elif rival and rival.value and rival.attribute >= 0.5:
        yield conflict("value.from_user", 1 + rival.attribute, value, rival)
        yield (against := _against(alignment, rival, case, 0.9))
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
    hidden = (reach for fact, reach in case.found.facts.items() if "[REDACTED" in fact.reading.text)
    is_given = any(rival.attribute >= 0.5 for rival in alignment.rivals[:1])
    return not is_given and any(is_long or value.unit in ("mail", "phone") or IN_KEY in one.values() for one in hidden)


def _traits(alignment: Alignment, case: Case) -> dict[str, float]:
    value, statement = alignment.value, case.statement
    is_worked = value.sort is Sort.QUANTITY and is_worked_out(value, statement)
    others = [other for other in case.alignments if other is not alignment and other.value.sort is not Sort.STATE]
    missing = sum(not other.matches and other.value not in case.derivations for other in others)
    return {
        kind_of(value): 1.0,
        "worked_out": is_worked,
        "hedged": value.bound is not Bound.EXACT,
        "in_brackets": statement.text.count("(", 0, value.start) > statement.text.count(")", 0, value.start),
        "no_rival": not alignment.rivals,
        "no_operands": value.sort is Sort.QUANTITY and len(alignment.rivals) < 2,
        "many_operands": is_worked and len(alignment.rivals) > 5,
        "others_matched": min(2, sum(bool(other.matches) for other in others)) / 2,
        "others_missing": is_worked * min(3, missing) / 3,
    }


def _against(alignment: Alignment, rival: Candidate, case: Case, sureness: float) -> Proposal:
    value, seen = alignment.value, rival.value
    assert seen is not None  # only names have rivals without a value
    direct, is_alike, is_free = is_direct(alignment, rival, case), look_alike(value, seen), not is_stated(rival, case)
    free = [other.value for other in alignment.rivals[:5] if other.value and not is_stated(other, case)]
    traits = {
        "attribute": rival.attribute,
        "direct": direct,
        "prose": rival.fact.is_prose,
        "alike": is_alike,
        # The answer gives the value of the place that fits best nowhere, so this one stands in its stead.
        "displaces": is_free and is_alike,
        "displaces_directly": is_free and direct,
        "near_miss": any(is_near_miss(value, other) for other in free),
        "same_size": value.sort is Sort.QUANTITY and 0.5 < abs(value.size / (seen.size or 1)) < 2,
    }
    weighed = {name: sureness * size for name, size in traits.items()}
    strength = sureness * min(rival.fit, 4) / 2
    proposal = conflict("value.conflict", strength, value, rival, weighed, is_direct=direct and sureness == 1)
    # A value that nothing ties to the statement is only the nearest, and is not held against it in words.
    is_tied = (
        rival.attribute > 0
        or traits["near_miss"]
        or (traits["displaces"] and (rival.fit > 1 or not rival.fact.is_prose))
    )
    return proposal if is_tied else proposal._replace(code=Code.UNSUPPORTED_CLAIM, seen=None)
