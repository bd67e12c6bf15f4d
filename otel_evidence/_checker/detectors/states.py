"""A state that rules out the one in the evidence, such as "delivered" against "pending"."""

from collections.abc import Iterator

from otel_evidence._checker.alignment import Alignment, Candidate, is_of_subject
from otel_evidence._checker.detectors.conflicts import conflict, lack
from otel_evidence._checker.proposals import Case, Proposal
from otel_evidence._checker.rivals import is_beside, rival_of
from otel_evidence._text.cues import says
from otel_evidence._text.values import Sort
from otel_evidence._text.words import terms

#: Families of words that are seldom a field's value, and so say little unless the sentences are much alike.
_LOOSE = ("party", "sequence", "cadence", "trend", "bearing")


def detect(case: Case) -> Iterator[Proposal]:
    statement = case.statement
    for alignment in case.alignments:
        value, match = alignment.value, alignment.match
        if value.sort is not Sort.STATE or statement.supposes(value.start):
            continue
        rival = rival_of(alignment, case.found, case.alignments)
        if statement.negates(value):
            is_set_aside = says("set aside", statement.lowered[: value.start])
            if match and not rival and not is_set_aside and _is_current_field(match, alignment, case):
                yield conflict("state.denied", min(match.fit, 3.0) / 2, value, match, {"alone": not alignment.rivals})
            continue
        if match:
            yield Proposal("state.matched", facts=(match.fact,))
        if rival and not is_beside(rival, alignment, case.alignments):
            if rival.attribute >= 0.5 or not (rival.fact.is_prose or value.unit in _LOOSE):
                yield _against(alignment, rival, case)
        elif not alignment.matches and value.unit not in _LOOSE:
            is_known = any(map(case.evidence.origins, terms(statement.lowered[value.start : value.end])))
            is_known |= value.unit == "standing" and any(fact.reading.truth is not None for fact in case.found.facts)
            yield from () if is_known else [lack("state.unexplained", 1.0, value, {value.unit or "": 1.0})]


def _against(alignment: Alignment, rival: Candidate, case: Case) -> Proposal:
    value = alignment.value
    direct = _is_current_field(rival, alignment, case) and rival.fit > 0.5
    traits = {
        value.unit or "": 1.0,
        "direct": direct,
        "changed_since": _is_changed_since(rival, case),
        "attribute": rival.attribute,
        "support": rival.support / 2,
        "both_told": case.placed.is_nearby(rival),
        "unstated": not case.placed.is_stated(rival),
        "sure": direct and not alignment.matches and not case.placed.is_stated(rival),
        "said_by_user": bool(alignment.matches),
    }
    rule = "state.conflict_in_prose" if rival.fact.is_prose else "state.conflict"
    return conflict(rule, min(rival.fit, 3.0) / 2, value, rival, traits, is_direct=direct and alignment.match is None)


def _is_current_field(state: Candidate, alignment: Alignment, case: Case) -> bool:
    is_field = not state.fact.is_prose and not state.fact.negates
    return is_field and is_of_subject(state, alignment, case.found) and not _is_changed_since(state, case)


def _is_changed_since(state: Candidate, case: Case) -> bool:
    source = state.fact.source
    return any(call.index > source.index and call.name != source.name for call in case.evidence.writes)
