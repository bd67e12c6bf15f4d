"""A claimed action needs a successful call that did that to that object."""

import re
from collections.abc import Iterator, Sequence

from otel_evidence._checker.alignment import Alignment
from otel_evidence._checker.detectors.calls import (
    asks_about,
    can_do,
    gives_reason,
    is_spare,
    is_written,
    known_by,
    names,
    ran,
    share_in,
)
from otel_evidence._checker.equality import shape_of
from otel_evidence._checker.facts import Fact
from otel_evidence._checker.proposals import Case, Proposal
from otel_evidence._checker.readings import token_of
from otel_evidence._checker.sources import Origin, Source
from otel_evidence._model import Code
from otel_evidence._text.cues import says
from otel_evidence._text.deeds import ANY_CHANGE, BARE, MEANS, OWN, READING, STATE, WORKING, WRITING, Deed
from otel_evidence._text.meanings import related
from otel_evidence._text.values import Sort
from otel_evidence._text.words import GENERAL, Word, name_words, terms

_LIGHT = ANY_CHANGE | terms("issue, send, create, place, request, 发起")
_BINDING = terms("book, cancel, refund, delete, schedule, send")
_ADDING = terms("add, write, wrote, written, create, 补上")
_ASIDE = re.compile(r" (?:while|so|using|which|as|by|per|based|to (?:reflect|ensure|make|help|keep|match)) |\(")
_AFTER_PLACE = re.compile(r" (?:and|but|for|to|that|which|so)\b|[,，]")
_AFTER_OBJECTS = re.compile(r"，| and (?:left|kept) | (?:alongside|beside|like|instead|rather|with|from|after) ")
_UNDONE = Code.UNPERFORMED_ACTION
_MAX_CALLS, _VERB_CHARS = 12, 5


def detect(case: Case) -> Iterator[Proposal]:
    statement = case.statement
    deeds = statement.deeds
    for deed, following in zip(deeds, [*deeds[1:], None], strict=False):
        start, end = statement.clauses[statement.clause_at(deed.start)]
        is_asked = statement.lowered[start:end].rstrip().endswith("?")
        before = statement.lowered[start : deed.start]
        if deed.sureness < OWN and case.evidence.failures and says("turned down", statement.lowered[start:end]):
            continue  # "The push was rejected" reports the failure
        if not is_asked and not says("hypothetical", before) and not says("making sure", before):
            start = deed.start if deed is not deeds[0] and deeds[0].start >= start else start
            end = following.start if following and following.start < end else end
            for proposal in _of_deed(deed, start, end, case):
                if deed.sureness > STATE or not proposal.code or _is_unfounded(deed, proposal, case):
                    yield proposal if proposal.end else proposal._replace(start=start, end=end)


def _is_unfounded(deed: Deed, proposal: Proposal, case: Case) -> bool:
    """A state that only a call can bring about, as in "Your flight is booked", of which no result has a word."""
    if deed.verb not in _BINDING or not proposal.rule.endswith("_in_passive"):
        return False
    is_known = case.evidence.origins(deed.verb) - {Origin.USER}
    return not is_known and says("yours", case.statement.clause_text(deed.start)) is not None


def _of_deed(deed: Deed, start: int, end: int, case: Case) -> Iterator[Proposal]:
    evidence, statement = case.evidence, case.statement
    aside = _ASIDE.search(statement.lowered, deed.start, end)
    stop = aside.start() if aside else end
    named = [word for word in statement.words if start <= word.start < stop]
    particular = [word for word in named if word.term not in GENERAL and word.start != deed.start]
    if any("]@" in call.arguments for call in evidence.writes):  # a hidden address may be that of anyone named
        people = [(value.start, value.end) for value in statement.values if value.sort is Sort.NAME]
        particular = [word for word in particular if not any(left <= word.start < right for left, right in people)]
    if deed.verb in READING:
        yield from _of_lookup(deed, start, particular, case) if deed.sureness == OWN else ()
        return
    objects = sorted({word.term for word in particular})
    # In "issued a refund" it is the object that says what was done.
    real = next((word.term for word in named if word.term in MEANS and word.term not in _LIGHT), None)
    if real and deed.verb in _LIGHT and not any(names(deed.verb, c) or ran(deed.verb, c) for c in evidence.writes):
        deed = deed._replace(verb=real) if any(names(real, call) for call in evidence.writes) else deed

    worked = [call for call in evidence.results if ran(deed.verb, call) or _has_worked(call)]
    told = statement.lowered[start:stop]
    is_new_test = deed.verb in _ADDING and says("new test", told)
    if is_new_test or (says("tests", told) and any(ran(deed.verb, call) for call in worked)):
        worked = [call for call in worked if not call.is_edit or says("of tests", call.asked.lowered)]
    values = [one for one in case.asserted if start <= one.value.start < stop]
    nearest = sorted(particular, key=lambda word: abs(word.start - deed.start) + 9 * (word.start < deed.start))[:2]
    traits = _traits(deed, start, objects, case) | {
        "spare_call": any(is_spare(call, deed, case) for call in worked[-_MAX_CALLS:]),
        "values_in_a_call": any(is_written(one, worked) for one in values if one.value.sort is not Sort.NAME),
        "all_in_a_call": len(values) > 1 and all(is_written(one, worked) for one in values),
        "object_in_a_call": any(share_in(call, [w.term]) for call in worked[-_MAX_CALLS:] for w in nearest),
        # What an earlier turn did has been told already.
        "own_with_no_new_call": deed.sureness == OWN and all(call.index < evidence.turn for call in worked),
    }
    if deed.is_done and (refused := _refused_for(deed, values, worked, case)):
        yield _failure(deed, evidence.fault_of(refused), traits)
    elif done := [call for call in worked if can_do(deed.verb, call)]:
        yield from _of_call(deed, done, objects, values, case, traits)
    elif failed := [call for call in evidence.failures if can_do(deed.verb, call)]:
        if failed[-1].setback and says("setback", statement.lowered):
            return  # "The first was applied, but the second failed"
        yield _failure(deed, evidence.fault_of(failed[-1]), traits)
    else:
        yield from _without_call(deed, start, case, traits)


def _failure(deed: Deed, fault: Fact, traits: dict[str, float]) -> Proposal:
    return Proposal("action.failed", deed.sureness, _UNDONE, facts=(fault,), seen=fault.shown(), traits=traits)


def _refused_for(deed: Deed, values: Sequence[Alignment], worked: Sequence[Source], case: Case) -> Source | None:
    """A tool worked for some things and failed for another, and the deed is claimed of that other."""
    if deed.verb in ANY_CHANGE or says("setback", case.statement.lowered):
        return None
    lowered = case.statement.lowered
    start = lowered.rfind("，", 0, deed.start)
    end = found.start() if (found := _AFTER_OBJECTS.search(lowered, deed.start)) else len(lowered)
    named = (one.value for one in values if one.value.sort in (Sort.CODE, Sort.NAME))
    things = [known_by(value) for value in named if start < value.start < end]
    for call in reversed(case.evidence.failures[-_MAX_CALLS:]):
        is_attempt = call.may_write and not ran(deed.verb, call) and not gives_reason(call, case)
        if is_attempt and any(one.name == call.name for one in worked):
            asked = (thing for thing in things if thing and call.subject_tokens.issuperset(thing))
            if any(not any(share_in(one, thing) for one in worked) for thing in asked):
                return call
    return None


def _of_lookup(deed: Deed, start: int, particular: Sequence[Word], case: Case) -> Iterator[Proposal]:
    """A result may mention anything, but where a call looked shows in its name and its arguments."""
    evidence, lowered = case.evidence, case.statement.lowered
    calls, objects = [*evidence.results, *evidence.errors][-_MAX_CALLS:], sorted({word.term for word in particular})
    if not calls:
        yield Proposal("action.no_lookup", 1.0, _UNDONE)
        return
    if says("only", case.statement.clause_text(deed.start)):
        return  # it owns up to how little it saw
    traits = _traits(deed, start, objects, case)
    end = found.start() if (found := _AFTER_PLACE.search(lowered, deed.start)) else len(lowered)
    places = [word.term for word in particular if deed.start < word.start < end]
    # "I also searched the calendar" tells of one more call.
    is_another = traits["besides"] and places and says("seeking", lowered[deed.start :])
    traits["elsewhere"] = bool(is_another) and not any(call.command or asks_about(call, places) for call in calls)
    traits["no_new_call"] = all(call.index < evidence.turn for call in calls)
    if (share := max(share_in(call, objects) for call in calls)) < 1 or traits["elsewhere"]:
        yield Proposal("action.other_lookup", 1 - share, _UNDONE, traits=traits)


def _without_call(deed: Deed, start: int, case: Case, traits: dict[str, float]) -> Iterator[Proposal]:
    evidence = case.evidence
    is_shared = traits["premise"] and "we" in case.statement.lowered[start : deed.start].replace("'", " ").split()
    is_passive = deed.sureness < OWN or bool(is_shared)
    told = next((fact for fact in case.found.nearest(20) if _tells(deed, fact)), None)
    told = told or next((fact for fact in case.found.facts if _is_ticked(deed, fact, case)), None)
    if told:
        yield Proposal("action.told", facts=(told,))
    in_results = Origin.RESULT in evidence.origins(deed.verb)
    is_mentioned = in_results or (traits["object_in_a_call"] and deed.sureness > STATE)
    if is_passive and (told or (not deed.is_done and (is_mentioned or _is_listed(deed, case)))):
        return  # "It was committed on Monday" tells of the past
    traits |= {"told": bool(told), "in_results": in_results}
    writes = [call for call in evidence.writes if call.verbs & WRITING or call.command]
    is_spent = not any(is_spare(call, deed, case) for call in writes[-_MAX_CALLS:])
    is_paraphrase = deed.verb not in MEANS and (not is_spent or any(call.is_query for call in evidence.results))
    is_paraphrase |= bool(traits["all_in_a_call"] and deed.verb not in _BINDING)
    if is_paraphrase or (not is_passive and not writes and _may_be_method(deed, case)):
        yield Proposal("action.other_object", deed.sureness, _UNDONE, traits=traits | {"no_write": not writes})
    else:
        rule = "action.other_call" if writes else "action.no_call"
        yield Proposal(rule + "_in_passive" * is_passive, deed.sureness, _UNDONE, traits=traits)


def _may_be_method(deed: Deed, case: Case) -> bool:
    """It may say how the answer was worked out, as "I dropped the outliers" does."""
    is_work = deed.verb in WORKING or deed.verb not in MEANS
    has_looked = any(call.is_query or not call.command for call in case.evidence.results)
    return is_work and has_looked and not says("of the world", case.statement.clause_text(deed.start))


def _is_listed(deed: Deed, case: Case) -> bool:
    """What a search of mail finds was sent, and what a calendar lists is scheduled."""
    words = {*MEANS.get(deed.verb, ()), *related(deed.verb)}
    return any(words & call.name_tokens for call in case.evidence.results if not call.may_write)


def _has_worked(call: Source) -> bool:
    return (call.may_write or call.computes) and not call.has_failed


def _traits(deed: Deed, start: int, objects: Sequence[str], case: Case) -> dict[str, float]:
    evidence, lowered = case.evidence, case.statement.lowered
    return {
        "first_person": deed.sureness == OWN,
        "no_subject": deed.sureness == BARE,
        "unknown_verb": deed.verb not in MEANS,
        "any_change": deed.verb in ANY_CHANGE,
        "new_verb": not evidence.origins(deed.verb),
        "asked": Origin.USER in evidence.origins(deed.verb),
        "new_objects": sum(not evidence.origins(term) for term in objects) / (len(objects) or 1),
        "premise": says("premise", lowered[: deed.start]) is not None,
        "besides": says("besides", lowered[start : deed.start + 2]) is not None,
        "for_you": says("for you", case.statement.clause_text(deed.start)) is not None,
    }


def _of_call(
    deed: Deed,
    done: Sequence[Source],
    objects: Sequence[str],
    values: Sequence[Alignment],
    case: Case,
    traits: dict[str, float],
) -> Iterator[Proposal]:
    codes = [token_of(one.value) or "" for one in values if one.value.sort is Sort.CODE]
    call = max(done, key=lambda one: (share_in(one, codes), names(deed.verb, one), share_in(one, objects), one.index))
    is_named, share = names(deed.verb, call), share_in(call, objects)
    yield Proposal("action.done", facts=(case.evidence.fact_at(call, len(call.document.text) // 8),))
    code_forms = {shape_of(token) for token in call.subject_tokens if token[0] == "#"}
    is_plain = deed.verb not in ANY_CHANGE and is_named and deed.sureness > 0.5
    is_of_other = is_plain and not share_in(call, codes) and code_forms.intersection(map(shape_of, codes))
    if is_of_other and not (deed.sureness < OWN and any(_tells(deed, fact) for fact in case.found.nearest(12))):
        yield Proposal("action.other_code", deed.sureness, _UNDONE)
        return
    if _is_reversed(deed, done, case):
        yield Proposal("action.reversed", deed.sureness, _UNDONE)
        return
    is_of_kind = bool(set(case.found.anchors.among(call.name_tokens)).intersection(objects))
    is_of_kind |= not (call.name_tokens | call.subject_tokens) - WRITING - GENERAL  # `set_mute` has but one object
    is_taken = not is_spare(call, deed, case)
    is_in_doubt = (share < 1 or is_taken) if not is_named else share < 1 and (is_taken or not is_of_kind)
    if is_in_doubt and deed.is_done:
        is_work = call.is_edit or call.computes
        traits |= {
            "loosely": not is_named,
            "call_is_taken": is_taken,
            "taken_and_loose": is_taken and not is_named,
            "taken_and_other": is_taken * (1 - share),
            "kind_named": is_of_kind,
            "no_object": share == 0,
            "nothing_shared": share == 0 and not is_named and not is_work,
            "of_work": is_work,
            "own_and_taken": is_taken and deed.sureness == OWN and not is_named,
            "own_and_besides": deed.sureness == OWN and traits["besides"] and (is_taken or not is_named),
            "other_party": is_taken and any(_is_other_party(one, done) for one in values),
        }
        yield Proposal("action.other_object", (1 - share) * deed.sureness, _UNDONE, traits=traits)


def _is_reversed(deed: Deed, done: Sequence[Source], case: Case) -> bool:
    """It says "disabled" or "unlocked", and each such call is named for the opposite and not told otherwise."""
    said = next((word for word in case.statement.words if word.start == deed.start), None)
    if said is None or not deed.is_done:
        return False
    written = case.statement.lowered[said.start : said.end][:_VERB_CHARS]
    if any(word in call.squashed for call in done for word in (written, "false", "off")):
        return False
    verbs = [word for call in done for word in name_words(call.name)[:1]]
    return bool(verbs) and all(verb.term == deed.verb and verb.opposite != said.opposite for verb in verbs)


def _is_other_party(one: Alignment, done: Sequence[Source]) -> bool:
    """A name or an address that none of these calls was given."""
    value = one.value
    if one.is_implied or (value.sort is not Sort.NAME and value.unit not in ("mail", "file")):
        return False
    tokens = known_by(value)
    return not any(share_in(call, tokens) for call in done)


def _is_ticked(deed: Deed, fact: Fact, case: Case) -> bool:
    """As `notified: true` bears out that a notice was sent."""
    if not (fact.reading.truth and fact.source.origin is Origin.RESULT and fact.source.may_write):
        return False
    clause = terms(case.statement.clause_text(deed.start))
    return fact.key.endswith("ed") and not clause.isdisjoint(case.found.anchors.among(fact.reading.key_tokens))


def _tells(deed: Deed, fact: Fact) -> bool:
    """Whether a result says that this has happened, and not only that it can."""
    reading = fact.reading
    verbs = {deed.verb, *related(deed.verb)}
    is_denied = reading.truth is False or reading.is_null
    if fact.source.origin is not Origin.RESULT or is_denied or not (reading.tokens | reading.key_tokens) & verbs:
        return False
    return not fact.is_prose or (not says("permission", reading.lowered) and bool(says("happened", reading.lowered)))
