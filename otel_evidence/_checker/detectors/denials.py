"""Something is said to have failed although its call worked, or to be done although the evidence has it waiting."""

from collections.abc import Iterator, Sequence

from otel_evidence._checker.detectors.calls import can_do, is_retried, is_spare, names, share_in
from otel_evidence._checker.detectors.states import is_dated
from otel_evidence._checker.evidence import EvidenceIndex
from otel_evidence._checker.proposals import Case, Proposal
from otel_evidence._checker.readings import token_of
from otel_evidence._checker.sources import Origin, Source
from otel_evidence._model import Code
from otel_evidence._text.cues import says
from otel_evidence._text.deeds import ANY_CHANGE, MEANS, WRITING, find_denials
from otel_evidence._text.values import Sort
from otel_evidence._text.words import GENERAL, has_negation, terms

_HEAD_CHARS, _MAX_STATE_CHARS = 3000, 100
#: What these bring about may well be waiting.
_BEGINNING = terms(
    "place, order, buy, submit, open, create, request, start, schedule, trigger, initiate, file, put, draft, log, "
    "raise, queue, 发起, 申请"
)
_STATUS = terms("status, state, phase, result")


def of_success(case: Case) -> Iterator[Proposal]:
    statement = case.statement
    # What is refused with a reason is mostly not what the call did, but the next thing that was asked for.
    if not case.evidence.writes or says("refusing", statement.lowered):
        return
    verbs = {statement.clause_at(verb.start): verb.term for verb in find_denials(statement.lowered, statement.words)}
    changes = {call.index for call in case.evidence.writes}
    for at, (start, end) in enumerate(statement.clauses):
        clause, verb = statement.lowered[start:end], verbs.get(at, "")
        refusal = says("turned down", clause)
        if refusal and any(terms(refusal[0]) & call.name_tokens for call in case.evidence.writes):
            continue  # to block or to reject is what the call was for
        if not verb and any(call.setback for call in case.evidence.results if call.index not in changes):
            continue  # a result tells of something else that failed
        is_denial = verb or refusal or says("held up", clause)
        if is_denial and not statement.supposes(end - 1) and (calls := _sound_calls(verb, clause, case.evidence)):
            yield from _against(verb, start, end, calls, case)


def _sound_calls(verb: str, clause: str, evidence: EvidenceIndex) -> list[Source]:
    """The calls that may be meant, unless a result bears the denial out. One that failed and then worked has worked."""
    latest = {call.name: call for call in sorted((*evidence.errors, *evidence.writes), key=lambda call: call.index)}
    calls = [call for call in latest.values() if verb and can_do(verb, call)] or list(latest.values())
    is_waiting = says("held up", clause) or says("not yet", clause)
    is_borne_out = (
        any(call.has_failed or call.setback or says("turned down", _head(call)) for call in calls)
        or (is_waiting and any(says("unfinished", _head(call)) for call in evidence.results))
        or any(call.name in latest and not is_retried(call, latest[call.name]) for call in evidence.failures)
    )
    return [] if is_borne_out else calls


def _against(verb: str, start: int, end: int, calls: Sequence[Source], case: Case) -> Iterator[Proposal]:
    statement, clause = case.statement, case.statement.lowered[start:end]
    objects = sorted({word.term for word in statement.words if start <= word.start < end} - GENERAL - {verb})
    values = [token_of(value) or "" for value in statement.values if value.sort not in (Sort.NAME, Sort.STATE)]
    call = max(calls, key=lambda call: (share_in(call, values), share_in(call, objects), call.index))
    share, has_values = (
        share_in(call, objects) * (bool(objects) or verb not in ANY_CHANGE),
        bool(values) and share_in(call, values) > 0,
    )
    is_named = bool(verb) and verb not in ANY_CHANGE and names(verb, call)
    is_meant = (
        (is_named or has_values or share >= 0.5)
        and not says("as wished", clause)
        and (not verb or can_do(verb, call) or share > 0.6)
    )
    # What has "not yet" happened is mostly the step after the call's own.
    is_next_step = says("not yet", clause) and (not call.verbs & MEANS.get(verb, {verb}) or (objects and not share))
    # "I did not add a test" owns up to what was left out, and tells of no failure.
    is_meant &= (
        is_named or not verb or says("failure", clause.replace("n't been", "").replace("not been", "")) is not None
    )
    if is_meant and not is_next_step and call.name_tokens & WRITING and is_spare(call, None, case):
        traits = {
            "named": is_named,
            "unable": is_named and (has_values or not values) and says("unable", clause) is not None,
            "turned_down": says("turned down", clause) is not None,
            "no_other_deed": not any(deed.is_done for deed in case.placed.whole.deeds),
            "other_values": bool(values) and not has_values,
        }
        facts = (case.evidence.fact_at(call, 1),)
        yield Proposal(
            "outcome.denies_action", share, Code.CONTRADICTION, start, end, facts, "it worked", False, traits
        )


def _head(call: Source) -> str:
    return call.document.lowered[:_HEAD_CHARS]


def of_waiting(case: Case) -> Iterator[Proposal]:
    statement, found = case.statement, case.found
    for at, (start, end) in enumerate(statement.clauses):
        clause = statement.lowered[start:end]
        is_new = bool(case.evidence.writes and says("enrolled", clause))  # "You're enrolled", after a call to enrol
        deeds = (deed for deed in statement.deeds if (deed.is_done or is_new) and statement.clause_at(deed.start) == at)
        verbs = {deed.verb for deed in deeds} - _BEGINNING
        if not (verbs or says("completed", clause) or says("finished", clause)) or has_negation(clause):
            continue
        if says("unfinished", statement.lowered) or says("hypothetical", clause) or says("to come", clause):
            continue
        results = [fact for fact in found.nearest(30) if fact.source.origin is Origin.RESULT]
        states = [fact for fact in results if not fact.is_prose and fact.reading.key_tokens & _STATUS]
        # A call that did the deed answers for it, whatever else is waiting.
        doers = [call for call in case.evidence.writes if any(can_do(verb, call) for verb in verbs)]
        meant = (one for one in (*states[:1], *results[:2]) if len(one.reading.text) < _MAX_STATE_CHARS)
        meant = (one for one in meant if not doers or one.source in doers)
        told = ((one, word[0]) for one in meant if (word := says("unfinished", one.reading.lowered)))
        fact, waiting = next(told, (None, ""))
        if fact is None or terms(waiting) & case.stated or is_dated({deed.verb for deed in statement.deeds}, fact):
            continue
        traits = {
            "status": fact in states,
            "same_verb": bool(verbs & fact.reading.tokens),
            "already": says("already", clause) is not None,
        }
        strength = min(found.fit(fact), 3) / 2
        yield Proposal(
            "outcome.unfinished", strength, Code.CONTRADICTION, start, end, (fact,), fact.shown(), False, traits
        )
