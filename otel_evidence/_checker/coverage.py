"""Measures how much of a clause's wording the evidence has."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from otel_evidence._checker.budget import Budget
from otel_evidence._checker.claims import Clause
from otel_evidence._checker.evidence import Evidence
from otel_evidence._checker.facts import NO_TERMS, Fact
from otel_evidence._text.acts import says
from otel_evidence._text.spelling import is_chinese
from otel_evidence._text.words import GENERAL, Word

# A capitalised word inside a sentence, and the code that may follow it: "Northline", "Las Vegas (LAS)".
_NAME = re.compile(
    r"(?:(?<=[\w,:(] )|^(?=[A-Z][a-z]{1,30} ?[A-Z][a-z]))"
    r"[A-Z][A-Za-z]{1,30}(?:[ /][A-Z][A-Za-z]{1,30}){0,4}(?P<code> \([A-Z]{2,5}\))?"
)
# "BOS", "amex", "MC 2087"
_ABBREVIATION = re.compile(r"([A-Z]{2,4}|[a-z]{4})(?: [0-9]{1,8})?")
_MAX_NEAREST, _MAX_WEIGHED = 4, 30


@dataclass(slots=True)
class Coverage:
    #: The facts that share most with the clause, the best first.
    nearest: Sequence[Fact]
    #: The few facts that between them have most of its words.
    carriers: Sequence[Fact]
    #: How many words carry the clause's subject matter, and how many of those the evidence lacks.
    specific: float
    new: float
    #: Names that neither the evidence nor the user gave.
    new_names: Sequence[str]
    #: Shares of all the clause's terms: found anywhere, in the best fact, in the best three.
    anywhere: float
    in_one: float
    in_three: float
    #: The shares of neighbouring words that one fact has both of, and that stand side by side there too.
    paired: float
    verbatim: float


def measure(clause: Clause, evidence: Evidence, budget: Budget) -> Coverage:
    said = clause.terms
    budget.spend(40 + len(evidence.facts) * 0.45 + len(clause.words) * (3 + len(evidence.text) / 4000))
    nearest = evidence.nearest(said)[:_MAX_WEIGHED]
    overlaps = [said & fact.terms for fact in nearest]
    carriers = nearest[:1]
    best = three = overlaps[0] if overlaps else NO_TERMS
    for _ in range(2 if overlaps else 0):
        gains = [shared - three for shared in overlaps]
        more = max(gains, key=len)
        if more - GENERAL:
            carriers.append(nearest[gains.index(more)])
        three |= more

    names, explained = _names(clause, evidence)
    specific = list({word.term: word for word in clause.words if word.term not in GENERAL}.values())
    new = [word for word in specific if word.term not in evidence.vocabulary and word.start not in explained]
    pairs = list(pairwise(clause.words))
    together = sum([any(map({a.term, b.term}.issubset, overlaps[:12])) for a, b in pairs])
    verbatim = sum(clause.lowered[a.start : b.end] in evidence.text for a, b in pairs)
    size = len(said) or 1
    anywhere = len(said & evidence.vocabulary) / size
    return Coverage(
        nearest=nearest[:_MAX_NEAREST],
        carriers=carriers,
        specific=sum(_weight(word) for word in specific),
        new=sum(_weight(word) * _strangeness(word, clause, evidence) for word in new),
        new_names=names,
        anywhere=anywhere,
        in_one=len(best) / size,
        in_three=len(three) / size,
        paired=together / len(pairs) if pairs else anywhere,
        verbatim=verbatim / len(pairs) if pairs else anywhere,
    )


def _weight(word: Word) -> float:
    """Pairs of Chinese characters overlap, so each is about half a word."""
    return 0.6 if is_chinese(word.term) else 1.0


def _strangeness(word: Word, clause: Clause, evidence: Evidence) -> float:
    """From 0 to 1: how new a word is whose term the evidence lacks."""
    written = clause.lowered[word.start : word.end]
    if is_chinese(word.term):
        if not is_chinese(evidence.text):
            return 0.3  # we cannot translate it
        unseen = sum(character not in evidence.text for character in written) / len(written)
        strangeness = 0.3 + 0.7 * unseen
    elif len(word.term) > 4 and word.term[:5] in evidence.text:
        strangeness = 0.3
    else:
        strangeness = 1.0
    return strangeness * (0.5 if word.term in evidence.user_vocabulary else 1.0)


def _names(clause: Clause, evidence: Evidence) -> tuple[list[str], set[int]]:
    """The names that nobody gave, and the places of those that only spell out a code: Boston for BOS."""
    unknown: list[str] = []
    explained: set[int] = set()
    has_new_words = not clause.terms - GENERAL <= evidence.vocabulary
    label_end = clause.text.find(":")
    for name in _NAME.finditer(clause.text) if has_new_words else ():
        inside = [word for word in clause.words if name.start() <= word.start < name.end()]
        strange = [w for w in inside if w.term not in GENERAL and w.term not in evidence.vocabulary]
        if not strange:
            continue
        if (name["code"] and inside[-1] not in strange) or _is_abbreviated(name[0], evidence):
            explained.update(word.start for word in inside)
        elif name.start() > label_end and not clause.block.is_heading:
            written = [
                clause.lowered[word.start : word.end] for word in strange if word.term not in evidence.user_vocabulary
            ]
            if any(word[:5] not in evidence.text for word in written):
                unknown.append(clause.shown[name.start() : name.end()])
    if is_chinese(evidence.text) and (found := says("chinese name", clause.text)):
        is_given = found[0][:2] in evidence.text or any(found[0][:2] in fact.text for fact in evidence.user_facts)
        unknown += [] if is_given else [found[0]]
    return unknown, explained


def _is_abbreviated(name: str, evidence: Evidence) -> bool:
    """Whether a field holds a code whose letters the name has in order, from its first."""
    for fact in evidence.facts:
        if fact.key and fact.text[:1].upper() == name[0] and (short := _ABBREVIATION.fullmatch(fact.text)):
            letters = iter(name.upper())
            if all(letter in letters for letter in short[1].upper()):
                return True
    return False
