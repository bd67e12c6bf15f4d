"""A value that a later result has replaced. Any result outranks the prompt."""

from collections.abc import Iterator

from otel_evidence._checker.alignment import Alignment, Candidate
from otel_evidence._checker.anchors import ABOVE
from otel_evidence._checker.detectors.conflicts import conflict, is_beside, is_direct
from otel_evidence._checker.equality import look_alike
from otel_evidence._checker.facts import Fact
from otel_evidence._checker.proposals import Case, Proposal
from otel_evidence._checker.sources import Origin
from otel_evidence._text.cues import says
from otel_evidence._text.values import Sort, Value
from otel_evidence._text.words import terms

_MAX_REPORT_CHARS = 400


def detect(case: Case) -> Iterator[Proposal]:
    for alignment in case.alignments:
        value, match = alignment.value, alignment.match
        later = next(
            (rival for rival in alignment.rivals[:6] if match and _replaces(rival, match, alignment, case)), None
        )
        if later and value not in case.derivations and _is_told_as_present(alignment, later, case):
            yield conflict("time.replaced", 1.0, value, later, is_direct=True)


def _replaces(new: Candidate, old: Candidate, alignment: Alignment, case: Case) -> bool:
    if new.fact.replaces(old.fact):
        return old.fact.source.origin is Origin.RESULT or _is_granted_instead(new, alignment.value, case)
    is_prompt = old.fact.source.origin is Origin.PROMPT
    is_later = is_prompt or new.fact.source.index > old.fact.source.index
    if (
        not is_later
        or new.value is None
        or new.fact.source.origin is not Origin.RESULT
        or _lead(old, new, alignment) > 0.3
    ):
        return False
    if is_prompt:
        is_alike = look_alike(alignment.value, new.value) and new.attribute >= max(0.6, old.attribute)
        return is_alike and is_direct(alignment, new, case)
    return old.fact.field.key == new.fact.field.key and _is_same_subject(old, new)


def _lead(one: Candidate, other: Candidate, alignment: Alignment) -> float:
    """The weight of the anchors that stand clearly nearer to the one."""
    gaps = ((alignment.weights.get(a, 0.0), level - other.reach.get(a, 0.0)) for a, level in one.reach.items())
    return sum(sorted(weight * gap for weight, gap in gaps if gap > 0.28))


def _is_granted_instead(new: Candidate, asked: Value, case: Case) -> bool:
    """Another seat, or less than was asked for. A call's own id or date, or a new total, is another thing."""
    if new.value is None or case.placed.is_stated(new):
        return False
    if asked.sort is Sort.QUANTITY:
        return 0 < new.value.number < asked.number
    return asked.sort is Sort.CODE and look_alike(asked, new.value) and new.fact.key.lower() != "id"


def _is_same_subject(old: Candidate, new: Candidate) -> bool:
    before, after = old.fact, new.fact
    is_same_tool, is_same_input = (
        before.source.name == after.source.name,
        before.source.arguments == after.source.arguments,
    )
    if is_same_tool and not is_same_input and before.source.may_write:
        return False  # two things were made, not one changed
    is_same_question = is_same_tool and is_same_input and bool(before.source.subject_tokens)
    if new.value and new.value.sort is Sort.CODE and not is_same_question:
        return False  # another id is another thing
    if _ids(before) and _ids(after) and _ids(before) != _ids(after):
        return False
    if before.is_prose:
        is_report = len(before.source.text) < _MAX_REPORT_CHARS and old.attribute >= 0.5
        return is_same_tool and is_same_input and is_report and terms(before.reading.text) == terms(after.reading.text)
    if _codes(before) or _codes(after):
        named = [anchor for anchor, level in old.reach.items() if anchor[0] == "#" and level >= ABOVE]
        return _codes(before) == _codes(after) or (bool(named) and all(new.reach.get(a, 0) >= ABOVE for a in named))
    is_row = before.holder.parent is not None and before.holder.parent.parent is not None
    return (
        is_same_tool
        and is_same_input
        and not is_row
        and bool(before.source.name)
        and before.holder.keys == after.holder.keys
    )


def _ids(fact: Fact) -> set[str]:
    return {field.text for field, _ in fact.holder.facts if field.key.lower().strip("_") == "id"}


def _codes(fact: Fact) -> set[str]:
    return {token for token in fact.holder.own | fact.holder.above if token[0] == "#"} - fact.reading.tokens


def _is_told_as_present(alignment: Alignment, later: Candidate, case: Case) -> bool:
    """An answer may tell the earlier state as the past, or give both, and the value may have come back since."""
    statement, value = case.statement, alignment.value
    again = (
        m
        for m in alignment.matches
        if m.fact.source.origin is Origin.RESULT and m.fact.source.index >= later.fact.source.index
    )
    if any(match.fit >= alignment.matches[0].fit - 0.3 for match in again) or is_beside(
        later, alignment, case.alignments
    ):
        return False
    is_past = says("past", f"{statement.label.lower()} {statement.clause_text(value.start)}")
    return not (is_past or statement.negates(value) or says("hypothetical", statement.lowered))
