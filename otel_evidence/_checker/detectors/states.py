"""A state that rules out the one in the evidence, such as "delivered" against "pending"."""

from collections.abc import Iterator, Set

from otel_evidence._checker.alignment import Alignment, Candidate, is_of_subject
from otel_evidence._checker.anchors import IN_RECORD
from otel_evidence._checker.detectors.calls import can_do
from otel_evidence._checker.detectors.conflicts import chances_of, conflict, is_beside, lack
from otel_evidence._checker.facts import Fact
from otel_evidence._checker.proposals import Case, Proposal
from otel_evidence._text.cues import says
from otel_evidence._text.deeds import WRITING
from otel_evidence._text.values import Sort, Value
from otel_evidence._text.words import GENERAL, negates, spell_out, terms

#: Families of words that are seldom a field's value, and so say little unless the sentences are much alike.
_LOOSE = ("party", "sequence", "cadence", "trend", "bearing")
_WORKED = ("succeeded", "completed", "confirmed", "processed")


def detect(case: Case) -> Iterator[Proposal]:
    statement = case.statement
    for alignment in case.alignments:
        value, match = alignment.value, alignment.match
        if value.sort is not Sort.STATE or statement.supposes(value.start):
            continue
        is_to_come = statement.lowered.startswith(("后", "之后"), value.end)
        if is_to_come or says("not so now", statement.lowered[: value.start]):
            continue
        is_loose = value.unit in _LOOSE
        rival = alignment.rival if match else next(iter(alignment.rivals), None)
        if statement.negates(value):
            if match and not rival and _is_denied(match, alignment, case):
                yield conflict("state.denied", min(match.fit, 3.0) / 2, value, match, {"alone": not alignment.rivals})
            continue
        if match:
            yield Proposal("state.matched", facts=(match.fact,))
        if rival and not is_beside(rival, alignment, case.alignments) and not _is_borne_out(value, rival, case):
            if not _is_of_any_row(rival) and (rival.attribute >= 0.5 or not (rival.fact.is_prose or is_loose)):
                yield _against(alignment, rival, case)
        elif not alignment.matches and not is_loose:
            is_known = any(map(case.evidence.origins, terms(statement.lowered[value.start : value.end])))
            is_known |= value.unit == "standing" and any(fact.reading.truth is not None for fact in case.found.facts)
            is_known |= value.name in _WORKED and any(call.is_of_change for call in case.evidence.writes)
            yield from () if is_known else [lack("state.unexplained", 1.0, value, {value.unit or "": 1.0})]


def _is_denied(match: Candidate, alignment: Alignment, case: Case) -> bool:
    """The state itself is denied, and not what it describes, as in "none of the open issues"."""
    said, lowered = alignment.value, case.statement.lowered
    if says("set aside", lowered[: said.start]) or not says("just denied", lowered[: said.start]):
        return False
    is_of_failure = said.name == "succeeded" and case.evidence.failures
    return not is_of_failure and not _is_of_any_row(match) and _is_current_field(match, alignment, case)


def is_dated(steps: Set[str], state: Fact) -> bool:
    """Whether its record has a date for one of these steps, as `approved: 2024-12-02`, whatever came next."""
    dated = (one for _, one in state.holder.facts if any(value.sort is Sort.DATE for value in one.values))
    return any(steps & one.key_tokens for one in dated)


def _is_borne_out(said: Value, rival: Candidate, case: Case) -> bool:
    """A refund that has succeeded is refunded, and what a later call approved is approved."""
    written, source = case.statement.lowered[said.start : said.end], rival.fact.source
    own = terms(written)
    is_success = rival.value is not None and rival.value.name in _WORKED
    later = (call for call in case.evidence.writes if call.index > source.index and call.is_of_change)
    if any(own & call.name_tokens and negates(spell_out(call.name)) == negates(written) for call in later):
        return True
    if source.is_of_change and (own & source.name_tokens if is_success else _is_its_end(said, rival.fact)):
        return True
    return is_dated(own, rival.fact) or any(_records_step(fact, own, case) for fact in case.found.facts)


def _is_its_end(said: Value, state: Fact) -> bool:
    """A call to refund that answers "refunded" has succeeded."""
    return said.name in _WORKED and bool(state.reading.tokens & state.source.name_tokens & WRITING)


def _records_step(fact: Fact, step: Set[str], case: Case) -> bool:
    """As `manager_approved: true` and `approved_by: Kim` do, of the one record that was asked for."""
    reading = fact.reading
    is_yes = reading.truth or (fact.key.lower().endswith("by") and not reading.is_null)
    if not is_yes or reading.key_tokens.isdisjoint(step) or fact.holder.is_one_of_many:
        return False
    whose = reading.key_tokens - step - GENERAL
    return not whose or any(case.found.anchors.among(whose))


def _is_of_any_row(state: Candidate) -> bool:
    """Nothing picks its row from the list, as when the statement sums up other rows."""
    holder = state.fact.holder
    is_listed = holder.is_one_of_many and holder.parent is not None and len(holder.parent.record.parts) > 1
    named = (anchor for anchor, level in state.reach.items() if level == IN_RECORD and anchor[0] not in "@=")
    is_picked = state.support >= 0.7 or any(anchor not in GENERAL for anchor in named)
    return is_listed and not state.fact.is_prose and not is_picked


def _against(alignment: Alignment, rival: Candidate, case: Case) -> Proposal:
    value = alignment.value
    direct = _is_current_field(rival, alignment, case) and rival.fit > 0.5
    traits = chances_of(alignment) | {
        value.unit or "": 1.0,
        "direct": direct,
        "changed_since": _is_changed_since(rival, case),
        "attribute": rival.attribute,
        "support": rival.support / 2,
        "names_a_kind": says("of a kind", case.statement.lowered[value.end :]) is not None,
        "both_told": case.placed.is_nearby(rival),
        "unstated": not case.placed.is_stated(rival),
        "sure": direct and not alignment.matches and not case.placed.is_stated(rival),
        "said_by_user": bool(alignment.matches),
        "of_a_deed": value.name in (*_WORKED, "approved") and _is_of_a_deed(value, rival, case),
    }
    rule = "state.conflict_in_prose" if rival.fact.is_prose else "state.conflict"
    return conflict(rule, min(rival.fit, 3.0) / 2, value, rival, traits, is_direct=direct and alignment.match is None)


def _is_of_a_deed(said: Value, rival: Candidate, case: Case) -> bool:
    """In "the refund is confirmed" it is a call that went through, whatever state that leaves the order in."""
    if says("unfinished", rival.fact.reading.lowered) or says("setback", rival.fact.reading.lowered):
        return False
    named = terms(case.statement.clause_text(said.start))
    return any(
        call.is_of_change and can_do(term, call) for call in case.evidence.writes[-3:] for term in named & WRITING
    )


def _is_current_field(state: Candidate, alignment: Alignment, case: Case) -> bool:
    is_field = not state.fact.is_prose and not state.fact.negates
    return is_field and is_of_subject(state, alignment, case.found) and not _is_changed_since(state, case)


def _is_changed_since(state: Candidate, case: Case) -> bool:
    source = state.fact.source
    return any(call.index > source.index and call.name != source.name for call in case.evidence.writes)
