"""Finds clauses whose words the evidence contradicts: by a negation, a flag, an opposite state or a name."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import combinations, takewhile
from typing import NamedTuple

from otel_evidence._checker.binding import Binder
from otel_evidence._checker.claims import Clause
from otel_evidence._checker.equality import equal
from otel_evidence._checker.evidence import Evidence
from otel_evidence._checker.facts import Fact, Mention, Origin, Scope, Terms
from otel_evidence._checker.faults import Fault, wording
from otel_evidence._model import Code
from otel_evidence._text.acts import says
from otel_evidence._text.folding import is_chinese, lower
from otel_evidence._text.sentences import clauses
from otel_evidence._text.states import find_states
from otel_evidence._text.units import family
from otel_evidence._text.values import Sort, Value
from otel_evidence._text.words import GENERAL, Word, has_negation, name_words, terms, words

# "Insurance: No", "Parking is not available", "Wi-Fi: none": the negation follows what it negates.
_DENIED_AFTER = re.compile(
    r"(?: (?!and )\w{1,20}){0,2}(?:\)?: ?(?:no|none|false|off|not|否|无)\b| (?:is|are|was|were)(?: \w{1,12}ly"
    r"| turned| switched)?"
    r"(?: off\b| disabled| unavailable|(?: not|n't) (?:\w{1,12}ly )?(?:avail|offer|includ|provid|enabl|activ"
    r"|allow|accept|purchas|on\b)))"
    r"|.{0,2}[不没未无]"
)
# "will be shipped", "once it is delivered", "to be cancelled": a state that is not yet so.
_NOT_YET = re.compile(
    r"(?:\b(?:be|being|get|gets|as|if|once|when|until|unless|after|before|or)\b(?: \w{1,12}){0,3} |将|会|如|若)$"
)
(_FREE,), (_PRICE,), (_PAY,) = terms("free"), terms("price"), terms("pay")
_PREFIXES = ("un", "dis", "in")
_ROLES = {"from": terms("origin, source, sender, depart"), "to": terms("destination, target, recipient, arrive")}
#: Words whose negation denies a whole statement: "not eligible for a refund".
_VERDICTS = terms("allowed, eligible, available, possible, accepted, supported, required, included, covered, offered")
#: Families whose words are states only when said of something, not in "pending orders" or "a clear view".
_PREDICATES = ("progress", "standing", "opening", "settlement", "health", "result", "outcome")


def contradictions(clause: Clause, nearest: Sequence[Fact], evidence: Evidence, binder: Binder) -> Iterator[Fault]:
    """`nearest` are the facts that share most words with the clause."""
    yield from _against_states(clause, evidence, binder)
    if not says("hypothetical", clause.lowered):
        yield from _against_flags(clause, evidence)
    yield from _against_sentences(clause, nearest, evidence)
    yield from _against_prices(clause, nearest, evidence)
    yield from _against_roles(clause, evidence)
    yield from _against_prefixes(clause, evidence)


def _against_sentences(clause: Clause, nearest: Sequence[Fact], evidence: Evidence) -> Iterator[Fault]:
    """A clause of the evidence has the claim's words and says the opposite, and none that has them agrees."""
    said = {word.term for word in clause.words}
    parts = [part for fact in nearest if _is_sentence(fact) for part in _parts(fact)]
    for part in parts:
        shared = said & part.terms
        specific = part.terms - GENERAL or part.terms
        is_same_matter = len(shared & specific) >= 0.6 * len(specific) or (said - GENERAL <= shared and len(shared) > 2)
        if not shared or not is_same_matter or not _is_opposite(clause, part):
            continue
        if any(shared <= other.terms and not _is_opposite(clause, other) for other in parts):
            continue
        unexplained = said - GENERAL - part.fact.terms - part.fact.scope.all_terms()
        is_loose = len(part.terms - said) > 2 or len(unexplained) > len(shared)
        if part.fact.source.origin is Origin.PROMPT and (
            is_loose or len(unexplained) > 0 or len(shared - GENERAL) < 2 < len(said)
        ):
            continue  # a prompt is long, and mostly about what the agent should do
        if is_loose and len(shared) < 2:
            continue
        if len(unexplained - evidence.vocabulary) <= len(shared) and not says(
            "proviso", f"{clause.lowered} {part.lowered}"
        ):
            is_weak = bool(unexplained) or len(said) > 8 or len(specific - said) > 1
            yield Fault(Code.CONTRADICTION, clause.shown, part.fact, part.fact.text, is_direct=True, is_weak=is_weak)
            return


def _is_sentence(fact: Fact) -> bool:
    return (
        fact.key is None
        or fact.text.count(" ") > 1
        or (is_chinese(fact.text) and (len(fact.text) > 8 or has_negation(fact.text)))
    )


class _Part(NamedTuple):
    """One clause of a fact."""

    fact: Fact
    lowered: str
    words: list[Word]
    terms: set[str]


def _parts(fact: Fact) -> Iterator[_Part]:
    return (_Part(fact, *part) for part in _read_clauses(fact.text))


@lru_cache(maxsize=256)
def _read_clauses(sentence: str) -> list[tuple[str, list[Word], set[str]]]:
    lowered = lower(sentence)
    parts = [(part, words(part)) for part in (lowered[start:end] for start, end in clauses(lowered, 0, len(lowered)))]
    return [(part, seen, {word.term for word in seen}) for part, seen in parts]


def _is_opposite(clause: Clause, part: _Part) -> bool:
    """One side negates a shared word, or a word such as "eligible" that leads up to one; the other negates nothing."""
    shared = part.terms & clause.terms
    sides: tuple[Clause | _Part, ...] = (clause, part)
    for negating, plain in (sides, sides[::-1]):
        if not any(word.opposite for word in plain.words) and not has_negation(plain.lowered):
            affirmed = {word.term for word in negating.words if not word.negated}
            subject = {word.term for word in takewhile(lambda word: not word.negated, negating.words)} - GENERAL
            if subject and subject.isdisjoint(shared):
                return False  # it is denied of something else
            negated = [word for word in negating.words if word.negated and (word.negation or 0) <= 1]
            if any(
                word.term in shared - affirmed or (word.term in _VERDICTS and not word.negation) for word in negated
            ):
                return all(word.term in shared or word.term in GENERAL or word.negation for word in negated)
    return False


def _against_flags(clause: Clause, evidence: Evidence) -> Iterator[Fault]:
    """A yes-or-no field that the clause names, in the record that the clause is about, says the opposite."""
    for key, flags in _flags_named(clause, evidence).items():
        named = [word for word in clause.words if word.term in _flag_terms(key, evidence.common_key_terms)]
        denies = _denies(named, clause) if named else None
        inverted = any(word.negated for word in name_words(key))
        if denies is not None and all(flag.truth is not None and (flag.truth != inverted) == denies for flag in flags):
            wanted = {word.term for word in named}
            is_disputed = any(fact.key is None and wanted <= fact.terms for fact in evidence.facts)
            seen = f"{key}: {flags[0].text}"
            yield Fault(Code.CONTRADICTION, clause.shown, flags[0], seen, is_direct=True, is_weak=is_disputed)


def _denies(named: Sequence[Word], clause: Clause) -> bool | None:
    """Whether the clause denies the thing that these words name, or affirms it; None if that is unclear."""
    if any(word.negated and (word.negation or 0) <= 2 for word in named):
        return None if re.search(r"can(?:not|'t)|unable", clause.lowered) and len(clause.words) > 4 else True
    if _DENIED_AFTER.match(clause.lowered, named[-1].end):
        return True
    rest = re.split(r"\band\b|\bbut\b", clause.lowered[named[-1].end :])[0]
    before = clause.lowered[: named[0].start]
    is_unclear = (
        has_negation(rest)
        or any(word.opposite for word in words(rest))
        or (has_negation(before) and " but " not in before)
    )
    return None if is_unclear else False


def rests_on_null(clause: Clause, evidence: Evidence) -> bool:
    """Whether the clause speaks of a field that has no value."""
    return any(all(flag.is_null for flag in flags) for flags in _flags_named(clause, evidence).values())


def _flags_named(clause: Clause, evidence: Evidence) -> dict[str, list[Fact]]:
    """By key, the flags that the clause names, from the records that fit it best."""
    by_key: dict[str, list[Fact]] = {}
    for flag in evidence.flags:
        wanted = _flag_terms(flag.key or "", evidence.common_key_terms)
        if wanted and wanted <= clause.terms and flag.source.origin is Origin.RESULT:
            by_key.setdefault(flag.key or "", []).append(flag)
    for key, flags in by_key.items():
        rings = [ring - _flag_terms(key) for ring in (clause.terms, *clause.context)]
        fits = [[len(ring & flag.scope.all_terms()) for ring in rings] for flag in flags]
        by_key[key] = [flag for flag, fit in zip(flags, fits, strict=True) if fit == max(fits)]
    return by_key


def _flag_terms(key: str, common: Terms = frozenset()) -> Terms:
    """The words that name a flag, less those that it shares with its neighbours or with any answer."""
    named = frozenset(word.term for word in name_words(key))
    return named - GENERAL - common or named - common or named


def _against_states(clause: Clause, evidence: Evidence, binder: Binder) -> Iterator[Fault]:
    states = list(find_states(clause.lowered))
    for state in states:
        if state.unit in _PREDICATES and not _is_predicate(state, clause):
            continue
        held = [mention for mention in evidence.states if mention.value.unit == state.unit]
        if not held:
            continue
        affirmed = [mention for mention in held if not _is_negated(mention.value, mention.fact.text)]
        if _is_negated(state, clause.text):
            if len(held) == len(affirmed) == 1 and equal(state, held[0].value) and _is_status(held[0]):
                yield Fault(Code.CONTRADICTION, clause.shown, held[0].fact, wording(held[0]), is_direct=True)
            continue
        near = clause.near(state, states)
        binding = binder.bind_among(state, clause, [near, *clause.context[-1:]] if not near else [near], affirmed)
        rival = binding.rival
        if state.unit == "colour" and (binding.misplaced or any(word.negated for word in clause.words)):
            continue  # a list of variants has each colour many times over
        if rival is None or (not binding.misplaced and _is_shown_otherwise(state, clause, evidence)):
            continue
        if _is_status(rival) or binding.shared >= max(1, 0.7 * len(near - GENERAL)):
            yield Fault(
                Code.CONTRADICTION,
                clause.show(state),
                rival.fact,
                wording(rival),
                is_direct=True,
                is_weak=binding.misplaced or not _is_status(rival),
            )


def _is_status(mention: Mention) -> bool:
    """Whether the state is a field's whole value, or nearly."""
    value, fact = mention
    return fact.key is not None and len(fact.text) - (value.end - value.start) <= 10


def _is_predicate(state: Value, clause: Clause) -> bool:
    if _NOT_YET.search(clause.lowered, max(0, state.start - 40), state.start):
        return False
    before_noun = any(word.start == state.end + 1 and word.term not in GENERAL for word in clause.words)
    return not (
        before_noun or re.search(r"\b(?:the|a|an|your|for|of|all|any|only) $", clause.lowered[: state.start][-8:])
    )


def _is_negated(state: Value, text: str) -> bool:
    return has_negation(re.split("[,;，]| but ", text[max(0, state.start - 24) : state.start])[-1])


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


def _against_prices(clause: Clause, nearest: Sequence[Fact], evidence: Evidence) -> Iterator[Fault]:
    """The clause calls a thing free and the evidence gives it a price, or the other way round."""
    subject = clause.terms - {_FREE, _PRICE, _PAY} - GENERAL
    if clause.values or not subject:
        return
    if not _is_free(clause.words):
        charges = any(word.term in (_PRICE, _PAY) for word in clause.words) and not has_negation(clause.lowered)
        for fact in nearest[:1] if charges and not says("proviso", clause.lowered) else ():
            is_plain = (
                not fact.terms & {_PRICE, _PAY}
                and not has_negation(fact.text)
                and not says("condition of price", fact.text.lower())
            )
            if _FREE in fact.terms and is_plain and len(subject & fact.terms) * 2 > len(subject):
                yield Fault(Code.CONTRADICTION, clause.shown, fact, fact.text, is_direct=True, is_weak=True)
        return
    if any(
        subject & fact.terms and _is_free(words(fact.text)) for fact in evidence.facts if fact.terms & {_FREE, _PRICE}
    ):
        return
    for mention in evidence.mentions[Sort.QUANTITY]:
        is_price = family(mention.value.unit) == "money" or (
            _PRICE in mention.fact.terms and mention.value.unit in (None, "percent")
        )
        if is_price and len(subject & mention.label()) * 2 > len(subject):
            if mention.value.number:
                yield Fault(Code.CONTRADICTION, clause.shown, mention.fact, wording(mention), is_direct=True)
            return


def _is_free(said: Sequence[Word]) -> bool:
    return any(word.term == (_PRICE if word.negated else _FREE) for word in said)


def _against_prefixes(clause: Clause, evidence: Evidence) -> Iterator[Fault]:
    """The clause says "armed" and a field "disarmed", or the other way round."""
    for word in clause.words:
        said = clause.lowered[word.start : word.end]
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
    return _ROLES[before[0]] if before and before[0] in _ROLES else clause.near(name, names)
