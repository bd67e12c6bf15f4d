"""Finds clauses whose words the evidence contradicts."""

import re
from collections.abc import Iterator, Sequence
from itertools import combinations, islice

from otel_evidence._checker.binding import Binder, Binding
from otel_evidence._checker.claims import Clause
from otel_evidence._checker.equality import equal
from otel_evidence._checker.evidence import Evidence
from otel_evidence._checker.facts import ENDS, Fact, Mention, Scope, Terms
from otel_evidence._checker.faults import Fault, wording
from otel_evidence._checker.flags import against_flags
from otel_evidence._checker.negations import against_sentences
from otel_evidence._checker.superlatives import against_ranking
from otel_evidence._model import Code
from otel_evidence._text.acts import says
from otel_evidence._text.states import find_states
from otel_evidence._text.units import family
from otel_evidence._text.values import Sort, Value
from otel_evidence._text.words import GENERAL, Word, has_negation, name_words, terms, words

# "will be shipped", "once it is delivered", "to be cancelled": a state that is not yet so.
_NOT_YET = re.compile(
    r"(?:\b(?:be|being|get|gets|as|if|once|when|until|unless|after|before|or)\b(?: \w{1,12}){0,3} |将|会|如|若)$"
)
(_FREE,), (_PRICE,), (_PAY,) = terms("free"), terms("price"), terms("pay")
#: These have states of their own, which an order's status says nothing about.
_SIDE_MATTERS = terms("refund, payment, return, exchange, change, address, card, upgrade")
# "the delayed flight", "for pending ones"
_ATTRIBUTIVE = re.compile(r"\b(?:the|a|an|your|for|of|all|any|only) $")
_CLAUSE_BREAK = re.compile("[,;，]| but ")
_MAX_STATES, _MAX_HELD = 8, 40
_PREFIXES = ("un", "dis", "in")
#: Families whose words are states only when said of something, not in "pending orders" or "a clear view".
_PREDICATES = ("progress", "standing", "opening", "settlement", "health", "result", "outcome")


def contradictions(clause: Clause, nearest: Sequence[Fact], evidence: Evidence, binder: Binder) -> Iterator[Fault]:
    """`nearest` are the facts that share most words with the clause."""
    yield from _against_states(clause, evidence, binder)
    if evidence.flags and not says("hypothetical", clause.lowered):
        yield from against_flags(clause, evidence)
    yield from against_sentences(clause, nearest, evidence)
    yield from _against_prices(clause, evidence) if _is_free(clause.words) else _against_free(clause, nearest)
    yield from _against_roles(clause, evidence)
    yield from against_ranking(clause, evidence)
    yield from _against_single_words(clause, evidence)


def _against_states(clause: Clause, evidence: Evidence, binder: Binder) -> Iterator[Fault]:
    """The clause gives a thing one state of a family, and the evidence gives it another."""
    states = list(find_states(clause.lowered))
    for state in states[:_MAX_STATES]:
        held = [mention for mention in evidence.states if mention.value.unit == state.unit][-_MAX_HELD:]
        if not held or (state.unit in _PREDICATES and not _is_predicate(state, clause)):
            continue
        affirmed = [mention for mention in held if not _is_negated(mention.value, mention.fact.text)]
        if _is_negated(state, clause.text):
            if len(held) == len(affirmed) == 1 and equal(state, held[0].value) and _is_status(held[0]):
                yield Fault(Code.CONTRADICTION, clause.shown, held[0].fact, wording(held[0]), is_direct=True)
            continue
        near = clause.near(state, states)
        binding = binder.bind_among(state, clause, [near] if near else [near, *clause.context[-1:]], affirmed)
        rival = binding.rival
        if rival is None or not _rules_out(rival, binding, state, near, clause):
            continue
        if binding.misplaced or not _is_shown_otherwise(state, clause, evidence):
            is_weak = binding.misplaced or not _is_status(rival)
            yield Fault(Code.CONTRADICTION, clause.show(state), rival.fact, wording(rival), True, is_weak)


def _rules_out(rival: Mention, binding: Binding, state: Value, near: Terms, clause: Clause) -> bool:
    """Whether the other state is said of the same thing."""
    if state.unit == "colour" and (binding.misplaced or any(word.negated for word in clause.words)):
        return False  # a list of variants has each colour many times over
    if says("partly", rival.fact.text[: rival.value.start].lower()):
        return False
    if (state.name, rival.value.name) == ("delayed", "shipped"):
        return False  # a parcel can be both
    if state.unit == "progress" and (near & _SIDE_MATTERS) - rival.fact.terms - rival.fact.scope.all_terms():
        return False
    return _is_status(rival) or binding.shared >= max(1, 0.7 * len(near - GENERAL))


def _is_status(mention: Mention) -> bool:
    """Whether the state is a field's whole value, or nearly."""
    value, fact = mention
    return fact.key is not None and len(fact.text) - (value.end - value.start) <= 10


def _is_predicate(state: Value, clause: Clause) -> bool:
    before = clause.before(state, 40)
    if (
        clause.lowered.startswith((":", " you", " it ", " this ", " on your ", " along"), state.end)
        or _NOT_YET.search(before)
        or _ATTRIBUTIVE.search(before)
    ):
        return False
    return not any(word.start == state.end + 1 and word.term not in GENERAL for word in clause.words)


def _is_negated(state: Value, text: str) -> bool:
    return has_negation(_CLAUSE_BREAK.split(text[max(0, state.start - 24) : state.start])[-1])


def _is_shown_otherwise(state: Value, clause: Clause, evidence: Evidence) -> bool:
    """Whether a key or a tool's name has the state: "cancelled_at", `cancel_order`."""
    own = terms(clause.lowered[state.start : state.end])
    stem = clause.lowered[state.start : state.end]
    if any(own & {word.term for word in name_words(seen.source.name or "")[:1]} for seen in evidence.outcomes):
        return True
    return any(
        fact.key and stem in fact.key.lower() and fact.truth is not False and not fact.is_null
        for fact in evidence.facts
    )


def _against_prices(clause: Clause, evidence: Evidence) -> Iterator[Fault]:
    """The clause calls a thing free, and the evidence gives it a price."""
    subject = _priced_thing(clause)
    on_price = (fact for fact in evidence.facts if fact.terms & {_FREE, _PRICE} and subject & fact.terms)
    if not subject or any(_is_free(words(fact.text)) for fact in islice(on_price, 8)):
        return
    for mention in evidence.mentions[Sort.QUANTITY]:
        value, fact = mention
        is_price = family(value.unit) == "money" or (_PRICE in fact.terms and value.unit in (None, "percent"))
        if is_price and subject & fact.terms and len(subject & mention.label()) * 2 > len(subject):
            if value.number:
                yield Fault(Code.CONTRADICTION, clause.shown, fact, wording(mention), is_direct=True)
            return


def _against_free(clause: Clause, nearest: Sequence[Fact]) -> Iterator[Fault]:
    """The clause has one pay for a thing that the evidence calls free, on no condition."""
    if not nearest or clause.terms.isdisjoint((_PRICE, _PAY)) or _FREE not in nearest[0].terms:
        return
    fact, subject = nearest[0], _priced_thing(clause)
    both = f"{clause.lowered} {fact.text.lower()}"
    is_plain = not (fact.terms & {_PRICE, _PAY} or has_negation(both) or says("condition of price", both))
    if is_plain and len(subject & fact.terms) * 2 > len(subject):
        yield Fault(Code.CONTRADICTION, clause.shown, fact, fact.text, is_direct=True, is_weak=True)


def _priced_thing(clause: Clause) -> Terms:
    return frozenset() if clause.values else clause.terms - {_FREE, _PRICE, _PAY} - GENERAL


def _is_free(said: Sequence[Word]) -> bool:
    return any(word.term == (_PRICE if word.negated else _FREE) for word in said)


def _against_single_words(clause: Clause, evidence: Evidence) -> Iterator[Fault]:
    """The clause says "armed" and a field "disarmed", or "contains no peanuts" and the list `contains` has them."""
    for word in clause.words if evidence.single_words else ():
        said = clause.lowered[word.start : word.end]
        listed = evidence.single_words.get(said) if word.negation == 0 else None
        if (
            listed
            and listed.label
            and listed.label <= clause.terms
            and len(evidence.lists) == 1 == len(evidence.outcomes)
        ):
            yield Fault(Code.CONTRADICTION, clause.shown, listed, f"{listed.key}: {listed.text}", True, is_weak=True)
        if len(said) > 4 and word.negation is None and said not in evidence.single_words:
            opposites = [
                said.removeprefix(prefix) if said.startswith(prefix) else prefix + said for prefix in _PREFIXES
            ]
            if fact := next(filter(None, map(evidence.single_words.get, opposites)), None):
                yield Fault(Code.CONTRADICTION, said, fact, f"{fact.key}: {fact.text}", is_direct=True, is_weak=True)


def _against_roles(clause: Clause, evidence: Evidence) -> Iterator[Fault]:
    """Two names of one record, each in the other's place, and no record that has them as the clause does."""
    by_record: dict[Scope, list[tuple[Value, Fact]]] = {}
    for fact in evidence.names if len(clause.words) > 2 else ():
        if (at := clause.text.find(fact.text)) >= 0:
            by_record.setdefault(fact.scope, []).append((Value(Sort.STATE, at, at + len(fact.text)), fact))
    swapped = None
    for named in by_record.values():
        for one, other in combinations(sorted(named, key=lambda pair: pair[0].start)[:4], 2):
            roles = [_role(name, clause, [one[0], other[0]]) for name, _ in (one, other)]
            own = [one[1].label - other[1].label, other[1].label - one[1].label]
            if roles[0] & own[0] or roles[1] & own[1]:
                return
            if roles[0] & own[1] and roles[1] & own[0]:
                swapped = one[1]
    if swapped:
        yield Fault(Code.CONTRADICTION, clause.shown, swapped, f"{swapped.key}: {swapped.text}", is_direct=True)


def _role(name: Value, clause: Clause, names: Sequence[Value]) -> Terms:
    before = clause.lowered[: name.start].split()[-1:]
    return ENDS[before[0]] if before and before[0] in ENDS else clause.near(name, names)
