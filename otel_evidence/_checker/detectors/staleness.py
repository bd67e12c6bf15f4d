"""A value that a later result has replaced. Any result outranks the prompt."""

from collections.abc import Iterator

from otel_evidence._checker.alignment import Alignment, Candidate
from otel_evidence._checker.anchors import ABOVE
from otel_evidence._checker.detectors.conflicts import conflict, is_beside, is_direct
from otel_evidence._checker.equality import look_alike
from otel_evidence._checker.facts import Fact
from otel_evidence._checker.proposals import Case, Proposal
from otel_evidence._checker.sources import Origin
from otel_evidence._model import Code
from otel_evidence._text.cues import says
from otel_evidence._text.values import Sort, Value
from otel_evidence._text.words import terms

_MAX_REPORT_CHARS = 400
_OVER = ("succeeded", "completed", "failed", "cancelled")
_CHANGE, _MAKING = terms("change, set"), terms("create, copy, clone, duplicate, book, place")


def detect(case: Case) -> Iterator[Proposal]:
    for alignment in case.alignments:
        value, match = alignment.value, alignment.match
        later = next(
            (rival for rival in alignment.rivals[:6] if match and _replaces(rival, match, alignment, case)), None
        )
        if not later and match and value.sort is Sort.STATE and (ended := _ended(match.fact, value, case)):
            yield Proposal(
                "time.replaced", 1.0, Code.CONTRADICTION, value.start, value.end, (ended,), ended.shown(), True
            )
        if later and value not in case.derivations and _is_told_as_present(alignment, later, case):
            yield conflict("time.replaced", 1.0, value, later, is_direct=True)


def _ended(state: Fact, said: Value, case: Case) -> Fact | None:
    """A job is said to be still running, and the same call has since answered that it is over."""
    source, evidence = state.source, case.evidence
    if not says("still", case.statement.lowered[: said.end]) or state.is_prose or _is_inner(state):
        return None
    last = [one for one in evidence.results if (one.name, one.arguments) == (source.name, source.arguments)][-1:]
    fields = (fact for one in last if one is not source for fact in evidence.fields_of(evidence.root(one)))
    over = (fact for fact in fields if fact.key == state.key and any(v.name in _OVER for v in fact.reading.values))
    return next((fact for fact in over if not _is_inner(fact) and not fact.reading.tokens & case.stated), None)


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
    if _is_rewritten(before, after):
        return True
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
    return (
        is_same_tool
        and is_same_input
        and not _is_inner(before)
        and bool(before.source.name)
        and before.holder.keys == after.holder.keys
    )


def _is_rewritten(before: Fact, after: Fact) -> bool:
    """A change answers with the record that was looked up, or with the very field that it is named for."""
    read, written = before.source, after.source
    if read.may_write or written.command or not written.is_of_change:
        return False
    if before.is_prose or _is_inner(before) or _is_inner(after):
        return False
    if not read.subject_tokens <= written.subject_tokens or _ids(before) != _ids(after) or before.key.lower() == "id":
        return False
    keys = [[part.key for part in fact.holder.record.parts] for fact in (before, after)]
    is_changed = bool(written.name_tokens & _CHANGE and written.name_tokens & after.reading.key_tokens)
    return is_changed or (keys[0] == keys[1] and len(keys[0]) > 2 and written.name_tokens.isdisjoint(_MAKING))


def _is_inner(fact: Fact) -> bool:
    return fact.holder.parent is not None and fact.holder.parent.parent is not None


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
