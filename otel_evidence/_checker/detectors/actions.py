"""A claimed action needs a successful call that did that to that object."""

import re
from collections.abc import Iterator

from otel_evidence._checker.equality import shape_of
from otel_evidence._checker.facts import Fact
from otel_evidence._checker.proposals import Case, Proposal
from otel_evidence._checker.readings import token_of
from otel_evidence._checker.sources import Origin, Source
from otel_evidence._model import Code
from otel_evidence._text.cues import says
from otel_evidence._text.deeds import ANY_CHANGE, MEANS, READING, WRITING, Deed, find_denials
from otel_evidence._text.meanings import related
from otel_evidence._text.values import Sort
from otel_evidence._text.words import GENERAL, terms

_CALLS = (Origin.RESULT, Origin.ERROR)
_LIGHT = ANY_CHANGE | terms("issue, send, create, place, request, 发起")
_ASIDE = re.compile(r" (?:while|so|using|which|as|by|per|based|to (?:reflect|ensure|make|help|keep|match)) |\(")
_UNDONE = Code.UNPERFORMED_ACTION


def detect(case: Case) -> Iterator[Proposal]:
    statement = case.statement
    deeds = case.deeds
    for deed, following in zip(deeds, [*deeds[1:], None], strict=False):
        start, end = statement.clauses[statement.clause_at(deed.start)]
        is_asked = statement.lowered[start:end].rstrip().endswith("?")
        if not is_asked and not says("hypothetical", statement.lowered[start : deed.start]):
            start = deed.start if deed is not deeds[0] and deeds[0].start >= start else start
            end = following.start if following and following.start < end else end
            yield from (proposal._replace(start=start, end=end) for proposal in _of_deed(deed, start, end, case))


def denials(case: Case) -> Iterator[Proposal]:
    """The reverse: it is said to have failed, and the last call that did it worked."""
    for verb in find_denials(case.statement.lowered, case.statement.words):
        calls = [
            call
            for call in case.evidence.sources
            if call.origin in _CALLS and verb.term in call.name_tokens and call.may_write
        ]
        codes = _codes(case, 0, len(case.statement.text))
        if calls and _share(calls[-1], codes) and not any(call.has_failed or call.setback for call in calls):
            fact = case.evidence.fact_at(calls[-1], 1)
            start, end = case.statement.clauses[case.statement.clause_at(verb.start)]
            objects = sorted({w.term for w in case.statement.words if start <= w.start < end} - GENERAL)
            yield Proposal(
                "outcome.denies_action",
                _share(calls[-1], objects),
                Code.CONTRADICTION,
                start,
                end,
                (fact,),
                fact.shown(),
            )


def _of_deed(deed: Deed, start: int, end: int, case: Case) -> Iterator[Proposal]:
    evidence, statement = case.evidence, case.statement
    aside = _ASIDE.search(statement.lowered, deed.start, end)
    named = [word.term for word in statement.words if start <= word.start < (aside.start() if aside else end)]
    objects = sorted(set(named) - GENERAL - {deed.verb})
    # In "issued a refund" it is the object that says what was done.
    if deed.verb in _LIGHT and (real := next((term for term in named if term in MEANS and term not in _LIGHT), None)):
        deed = (
            deed
            if any(_names(deed, call) for call in evidence.writes)
            or not any(_names(deed._replace(verb=real), call) for call in evidence.writes)
            else deed._replace(verb=real)
        )
    traits: dict[str, float] = {
        "first_person": deed.sureness == 1,
        "unknown_verb": deed.verb not in MEANS,
        "any_change": deed.verb in ANY_CHANGE,
        "new_verb": not evidence.origins(deed.verb),
        "new_objects": sum(not evidence.origins(term) for term in objects) / (len(objects) or 1),
    }
    if deed.verb in READING:
        calls = [*evidence.results, *evidence.errors]
        if deed.sureness == 1 and not calls:
            yield Proposal("action.no_lookup", 1.0, _UNDONE)
        elif deed.sureness == 1 and (share := max(_share(call, objects) for call in calls[-12:])) < 1:
            yield Proposal("action.other_lookup", 1 - share, _UNDONE, traits=traits)
        return
    done = [call for call in evidence.writes if not call.has_failed and _can_do(deed, call)]
    failed = [call for call in (*evidence.errors, *evidence.results) if call.has_failed and _can_do(deed, call)]
    if done:
        yield from _of_call(deed, done, objects, _codes(case, start, end), case, traits)
    elif failed:
        fact = evidence.fact_at(failed[-1], failed[-1].setback.start if failed[-1].setback else 0)
        yield Proposal("action.failed", deed.sureness, _UNDONE, facts=(fact,), seen=fact.shown(), traits=traits)
    else:
        told = next((fact for fact in case.found.nearest(20) if _tells(deed, fact)), None)
        if told:
            yield Proposal("action.told", facts=(told,))
        traits |= {
            "told": bool(told),
            "told_in_field": bool(told and not told.is_prose),
            "told_as_passive": bool(told) and deed.sureness < 1,
        }
        yield Proposal(
            "action.other_call" if any(call.verbs & WRITING for call in evidence.writes) else "action.no_call",
            deed.sureness,
            _UNDONE,
            traits=traits,
        )


def _of_call(
    deed: Deed, done: list[Source], objects: list[str], codes: list[str], case: Case, traits: dict[str, float]
) -> Iterator[Proposal]:
    call = max(done, key=lambda call: (_share(call, codes), _names(deed, call), _share(call, objects), call.index))
    is_named, share = _names(deed, call), _share(call, objects)
    yield Proposal("action.done", facts=(case.evidence.fact_at(call, len(call.document.text) // 8),))
    shapes = {shape_of(token) for token in call.subject_tokens if token[0] == "#"}
    if (
        codes
        and not _share(call, codes)
        and shapes.intersection(map(shape_of, codes))
        and deed.verb not in ANY_CHANGE
        and is_named
        and deed.sureness > 0.5
    ):
        yield Proposal("action.other_code", deed.sureness, _UNDONE)
    elif not is_named or share < 1:
        # A call whose own verb the answer has used for another deed is unlikely to have done this one too.
        is_taken = not is_named and bool(call.name_tokens & MEANS.keys() & case.stated)
        is_of_kind = bool(set(case.found.anchors.among(call.name_tokens)).intersection(objects))
        traits |= {
            "loosely": not is_named,
            "call_is_taken": is_taken,
            "kind_named": is_of_kind,
            "no_object": share == 0,
        }
        yield Proposal("action.other_object", (1 - share) * deed.sureness, _UNDONE, traits=traits)


def _codes(case: Case, start: int, end: int) -> list[str]:
    return [
        token_of(value) or ""
        for value in case.statement.values
        if value.sort is Sort.CODE and start <= value.start < end
    ]


def _names(deed: Deed, call: Source) -> bool:
    """Whether the tool's name, its command or its short report has the very verb."""
    verbs = {deed.verb, *related(deed.verb)}
    if verbs & call.verbs:
        return True
    is_report = len(call.text) < 400 and call.origin is Origin.RESULT and any(map(call.document.has, verbs))
    return is_report and (bool(call.name_tokens & WRITING) or not says("permission", call.document.lowered))


def _can_do(deed: Deed, call: Source) -> bool:
    if deed.verb in ANY_CHANGE or _names(deed, call):
        return call.may_write
    means = MEANS.get(deed.verb)
    return call.may_write and (
        call.is_edit or not call.name if means is None else bool(means & call.verbs) or not call.name
    )


def _share(call: Source, tokens: list[str]) -> float:
    """How many of these the call names or its result has."""

    def has(token: str) -> bool:
        if token[0] == "#":
            return token in call.subject_tokens or token[1:] in call.squashed
        return any(
            term in call.name_tokens or call.document.has(term) or call.asked.has(term)
            for term in (token, *related(token))
        )

    return sum(map(has, tokens)) / len(tokens) if tokens else 1.0


def _tells(deed: Deed, fact: Fact) -> bool:
    """Whether a result says that this has happened, and not only that it can."""
    reading = fact.reading
    if fact.source.origin is not Origin.RESULT or not (reading.tokens | reading.key_tokens) & {
        deed.verb,
        *related(deed.verb),
    }:
        return False
    return not fact.is_prose or (not says("permission", reading.lowered) and bool(says("happened", reading.lowered)))
