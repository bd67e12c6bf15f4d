"""Finds clauses that affirm what a sentence of the evidence denies, or deny what it affirms."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple

from otel_evidence._checker.claims import Clause
from otel_evidence._checker.evidence import Evidence
from otel_evidence._checker.facts import Fact, Origin
from otel_evidence._checker.faults import Fault
from otel_evidence._model import Code
from otel_evidence._text.acts import says
from otel_evidence._text.clauses import clauses
from otel_evidence._text.spelling import is_chinese, lower
from otel_evidence._text.words import GENERAL, Word, has_negation, terms, words

#: Words whose negation denies a whole statement: "not eligible for a refund".
_VERDICTS = terms("allowed, eligible, available, possible, accepted, supported, required, included, covered, offered")
_MAX_PARTS = 6


def against_sentences(clause: Clause, nearest: Sequence[Fact], evidence: Evidence) -> Iterator[Fault]:
    """A clause of the evidence has the claim's words and says the opposite, and none that has them agrees."""
    said = {word.term for word in clause.words}
    sentences = list(filter(_is_sentence, nearest))
    parts = [_Part(fact, *part) for fact in sentences for part in _read_clauses(fact.text)[:_MAX_PARTS]]
    denied = {word.term for word in clause.words if word.negated}
    related = [part for part in parts if len(said & part.terms) > 1] if denied else []
    if any(word.negated and word.term in denied for part in related for word in part.words):
        return  # the evidence denies it too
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
        if part.fact.source.origin is Origin.PROMPT and says("lack", clause.lowered):
            continue  # a rule about a thing does not say that the user has one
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
        negated = [word for word in negating.words if word.negated and (word.negation or 0) <= 1]
        if negated and not any(word.opposite for word in plain.words) and not has_negation(plain.lowered):
            affirmed = {word.term for word in negating.words if not word.negated}
            subject = {word.term for word in takewhile(lambda word: not word.negated, negating.words)} - GENERAL
            if subject and subject.isdisjoint(shared):
                return False  # it is denied of something else
            if any(
                word.term in shared - affirmed or (word.term in _VERDICTS and not word.negation) for word in negated
            ):
                return all(word.term in shared or word.term in GENERAL or word.negation for word in negated)
    return False
