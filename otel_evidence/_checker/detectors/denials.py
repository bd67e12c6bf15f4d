"""Something is said to have failed although its call worked, or to be done although the evidence has it waiting."""

from collections.abc import Iterator

from otel_evidence._checker.detectors.calls import can_do, is_spare, names, share_in
from otel_evidence._checker.proposals import Case, Proposal
from otel_evidence._checker.readings import token_of
from otel_evidence._checker.sources import Origin, Source
from otel_evidence._model import Code
from otel_evidence._text.cues import says
from otel_evidence._text.deeds import ANY_CHANGE, MEANS, WRITING, find_denials
from otel_evidence._text.values import Sort
from otel_evidence._text.words import GENERAL, has_negation, terms

_STATUS = terms("status, state, phase")


def of_success(case: Case) -> Iterator[Proposal]:
    statement, evidence = case.statement, case.evidence
    if not evidence.writes:
        return
    verbs = {statement.clause_at(verb.start): verb.term for verb in find_denials(statement.lowered, statement.words)}
    for at, (start, end) in enumerate(statement.clauses):
        clause, verb = statement.lowered[start:end], verbs.get(at)
        refusal, is_held_up = says("turned down", clause), says("held up", clause)
        if not (verb or refusal or is_held_up) or says("hypothetical", clause) or clause.endswith("?"):
            continue
        # A call that failed and then worked has worked.
        latest = {call.name: call for call in sorted((*evidence.errors, *evidence.writes), key=lambda call: call.index)}
        calls = [call for call in latest.values() if verb and can_do(verb, call)] or list(latest.values())
        if any(call.has_failed or call.setback or says("turned down", call.document.lowered[:2000]) for call in calls):
            continue
        if (is_held_up or says("not yet", clause)) and any(
            says("unfinished", call.document.lowered[:4000]) for call in evidence.results
        ):
            continue
        if any(call.name in latest and _is_other_attempt(call, latest[call.name]) for call in evidence.failures):
            continue
        objects = sorted({word.term for word in statement.words if start <= word.start < end} - GENERAL - {verb})
        values = [token_of(value) or "" for value in statement.values if value.sort not in (Sort.NAME, Sort.STATE)]
        call = max(calls, key=lambda call: (share_in(call, values), share_in(call, objects), call.index))
        traits = {
            "named": bool(verb and verb not in ANY_CHANGE and names(verb, call)),
            "turned_down": bool(refusal),
            "not_yet": says("not yet", clause) is not None,
            "spare_call": is_spare(call, None, case),
            "no_other_deed": not any(deed.sureness > 0.3 for deed in case.placed.whole.deeds),
            "values_in_call": bool(values) and share_in(call, values) > 0,
            "other_values": bool(values) and not share_in(call, values),
            "last_call": call is evidence.results[-1],
            "surely_writes": bool(call.name_tokens & MEANS.keys()),
            "held_up": bool(is_held_up),
            "a_failure": bool(evidence.failures),
        }
        fact, strength = evidence.fact_at(call, 1), share_in(call, objects)
        is_tied = traits["named"] or traits["values_in_call"] or strength >= 0.5
        is_tied &= not verb or can_do(verb, call) or strength > 0.6
        if not (is_tied and traits["spare_call"] and call.name_tokens & WRITING) or (
            traits["not_yet"] and verb not in call.verbs and not (verb and MEANS.get(verb, frozenset()) & call.verbs)
        ):
            continue
        yield Proposal(
            "outcome.denies_action", strength, Code.CONTRADICTION, start, end, (fact,), fact.shown(), False, traits
        )


def _is_other_attempt(failed: Source, worked: Source) -> bool:
    """A second try keeps the codes of the first; a call about other codes is another job."""
    codes = {token for token in failed.subject_tokens if token[0] == "#"}
    return not codes <= worked.subject_tokens or 2 * len(failed.subject_tokens & worked.subject_tokens) < len(
        failed.subject_tokens
    )


def of_waiting(case: Case) -> Iterator[Proposal]:
    statement, found = case.statement, case.found
    for at, (start, end) in enumerate(statement.clauses):
        clause = statement.lowered[start:end]
        verbs = {deed.verb for deed in statement.deeds if deed.sureness > 0.2 and statement.clause_at(deed.start) == at}
        is_done = says("completed", clause)
        if not (verbs or is_done or says("finished", clause)) or has_negation(clause):
            continue
        if says("unfinished", statement.lowered) or says("hypothetical", clause) or says("to come", clause):
            continue
        results = [fact for fact in found.nearest(30) if fact.source.origin is Origin.RESULT]
        states = [fact for fact in results if not fact.is_prose and fact.reading.key_tokens & _STATUS]
        fact = next((one for one in (*states[:1], *results[:2]) if says("unfinished", one.reading.lowered)), None)
        if fact is None:
            continue
        traits = {
            "status": fact in states,
            "completed": bool(is_done),
            "status_and_completed": fact in states and bool(is_done),
            "same_verb": bool(verbs & fact.reading.tokens),
            "a_call_did": any(names(verb, call) for verb in verbs for call in case.evidence.writes),
            "changed_since": any(call.index > fact.source.index for call in case.evidence.writes),
            "unstated": not terms(says("unfinished", fact.reading.lowered)[0]) & case.stated,  # type: ignore[index]
            "already": says("already", clause) is not None,
        }
        strength = min(found.fit(fact), 3) / 2
        yield Proposal(
            "outcome.unfinished", strength, Code.CONTRADICTION, start, end, (fact,), fact.shown(), False, traits
        )
