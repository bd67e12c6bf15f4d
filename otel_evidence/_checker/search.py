"""Finds the facts that bear on a statement. It starts from the statement's rare words, so cost follows the answer."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from otel_evidence._checker import needles
from otel_evidence._checker.anchors import ABOVE, Anchors, anchors_of
from otel_evidence._checker.evidence import EvidenceIndex, Place
from otel_evidence._checker.facts import SMALL_CHARS, Fact, Holder
from otel_evidence._checker.readings import read_key, token_of
from otel_evidence._checker.sources import Origin, Source
from otel_evidence._checker.statements import Statement
from otel_evidence._model import lazy
from otel_evidence._text.fields import Layout, Record
from otel_evidence._text.values import Sort, Value

_WINDOW_CHARS = 200
_MAX_WINDOWS = 8
_MAX_WINDOWS_OF_VALUE = 6
_RARE_PLACES, _COMMON_PLACES = 3, 12
_MAX_FACTS = 260
_WHOLE_SOURCES = 3

#: A source, and which of its stretches of `_WINDOW_CHARS`.
_Window = tuple[Source, int]


@dataclass(frozen=True, eq=False)
class Found:
    statement: Statement
    anchors: Anchors
    #: Each fact with how near to it each anchor stands, from 0 to 1.
    facts: Mapping[Fact, Mapping[str, float]]

    def fit(self, fact: Fact) -> float:
        weights = self.anchors.weights
        return round(sum([weights[anchor] * level for anchor, level in self.facts[fact].items()]), 6)

    @lazy
    def is_copy(self) -> bool:
        """Whether it has a value, and one record has all its words and values."""
        own = frozenset(self.statement.tokens)
        lacking: dict[Holder, frozenset[str]] = {}
        for fact, reach in self.facts.items() if any(token[0] in "#=@" for token in own) else ():
            if not fact.is_prose and fact.source.origin is Origin.RESULT and fact.holder.record.layout is Layout.OBJECT:
                left = lacking.get(fact.holder, own)
                lacking[fact.holder] = frozenset([token for token in left if reach.get(token, 0.0) < ABOVE])
                if not lacking[fact.holder]:
                    return True
        return False

    def nearest(self, count: int) -> list[Fact]:
        """Of two that fit alike, the later comes first."""
        return self._ranked[:count]

    @lazy
    def _ranked(self) -> list[Fact]:
        return sorted(self.facts, key=lambda fact: (-self.fit(fact), -fact.source.index))


def find_evidence(statement: Statement, evidence: EvidenceIndex) -> Found:
    anchors = anchors_of(statement, evidence.question.tokens)
    if evidence.is_brief:
        return Found(statement, anchors, anchors.reach(_all_facts(evidence)))
    pinned = _pinned(statement, anchors, evidence)
    # What is copied from the one record that has its code needs no search for its words.
    if pinned and len({source for source, _ in pinned}) == 1 and not evidence.writes_after(pinned[0][0]):
        found = Found(statement, anchors, anchors.reach(_facts(pinned, (), evidence)))
        if found.is_copy:
            return found
    # An answer in other words, or in another language, still speaks of the latest short results.
    whole = [source for source in evidence.results[-_WHOLE_SOURCES:] if len(source.text) <= SMALL_CHARS]
    places = _search(statement, anchors, evidence, is_pinned=bool(pinned))
    return Found(statement, anchors, anchors.reach(_facts(places, whole, evidence)))


def _all_facts(evidence: EvidenceIndex) -> dict[Fact, None]:
    """With the keys that are data themselves, as a year or an id that leads to its record is."""
    facts = _facts((), evidence.sources, evidence)
    holders = dict.fromkeys(outer for fact in facts for outer in (fact.holder, fact.holder.parent) if outer)
    keyed = (holder for holder in holders if read_key(holder.record.key)[1])
    return facts | dict.fromkeys(evidence.fact_at(holder.source, holder.record.start) for holder in keyed)


def _facts(places: Iterable[Place], whole: Sequence[Source], evidence: EvidenceIndex) -> dict[Fact, None]:
    facts: dict[Fact, None] = {}
    opened: set[Holder] = set()
    for source, at in dict.fromkeys(places):
        fact = evidence.fact_at(source, at)
        facts[fact] = None
        if len(facts) < _MAX_FACTS:
            facts.update(dict.fromkeys(_around(fact, evidence, opened)))
    for source in whole:
        facts.update(dict.fromkeys(_within(evidence.root(source), evidence, opened)))
    return facts


def _pinned(statement: Statement, anchors: Anchors, evidence: EvidenceIndex) -> list[Place]:
    """The places of those of its codes that are rare enough to say which record is meant."""
    codes = [pair for pair in _values(statement) if pair[1].sort is Sort.CODE and token_of(pair[1]) in anchors.weights]
    each = (_places_of(value, holder, evidence) for holder, value in codes)
    return [place for places in each if len(places) <= _RARE_PLACES for place in places]


def _search(statement: Statement, anchors: Anchors, evidence: EvidenceIndex, *, is_pinned: bool) -> Iterator[Place]:
    places: dict[str, Sequence[Place]] = {}
    own = []
    for holder, value in _values(statement):
        if (token := token_of(value)) and token in anchors.weights and token not in places:
            places[token] = _places_of(value, holder, evidence)
            own += [token] if holder is statement else []
    # Where a code says which record is meant, a word that every record has adds nothing.
    for anchor, spelled in anchors.words.items():
        present = [term for term in spelled if evidence.holders_of(term)]
        if not is_pinned or sum(map(evidence.count, present)) <= _COMMON_PLACES:
            places[anchor] = [place for term in present for place in evidence.places(term)]
    return _best_places(places, anchors, own, is_pinned)


def _values(statement: Statement) -> Iterator[tuple[Statement, Value]]:
    """Its own, then those that it stands under or follows."""
    others = [statement.parent, statement.parent and statement.parent.parent, statement.previous]
    for holder in filter(None, (statement, *others)):
        yield from ((holder, value) for value in holder.values if value.sort not in (Sort.NAME, Sort.STATE))


def _places_of(value: Value, statement: Statement, evidence: EvidenceIndex) -> list[Place]:
    if value not in evidence.places_of_values:
        written = statement.lowered[value.start : value.end]
        each = needles.places_of(value, written, [document for _, document in evidence.searched])
        found = [(source, at) for (source, _), offsets in zip(evidence.searched, each, strict=True) for at in offsets]
        evidence.places_of_values[value] = found
    return evidence.places_of_values[value]


def _best_places(
    places: Mapping[str, Sequence[Place]], anchors: Anchors, values: Sequence[str], is_pinned: bool
) -> Iterator[Place]:
    """The places in those stretches of text where the most and rarest anchors meet, and the best of each value."""
    scores: dict[_Window, float] = {}
    windows: dict[str, dict[_Window, list[int]]] = {}
    rarest = sorted((anchor for anchor in places if places[anchor]), key=lambda anchor: len(places[anchor]))
    for anchor in rarest:
        mine = windows[anchor] = {}
        for source, at in places[anchor]:
            mine.setdefault((source, at // _WINDOW_CHARS), []).append(at)
        worth = anchors.weights[anchor] / math.sqrt(len(mine))
        for window in mine:
            scores[window] = scores.get(window, 0.0) + worth

    def score(window: _Window) -> tuple[float, int]:
        source, at = window
        beside = max(scores.get((source, at - 1), 0.0), scores.get((source, at + 1), 0.0))
        return (scores[window] + 0.5 * beside) * (1.0 if source.is_authority else 0.7), source.index

    ranks = {window: score(window) for window in scores}
    best = sorted(ranks, key=ranks.__getitem__, reverse=True)[:_MAX_WINDOWS]
    for anchor in values if best else ():
        mine = windows.get(anchor, {})
        for window in sorted(mine, key=ranks.__getitem__, reverse=True)[
            : 2 if is_pinned and len(mine) < 9 and best[0] in mine else _MAX_WINDOWS_OF_VALUE
        ]:
            yield from ((window[0], at) for at in mine[window][:4])
    for window in best:
        if ranks[window][0] >= 0.45 * ranks[best[0]][0]:
            present = [windows[anchor][window] for anchor in rarest if window in windows[anchor]]
            yield from ((window[0], at) for offsets in present[:3] for at in offsets[:2])
    for anchor in rarest:
        if len(places[anchor]) <= _RARE_PLACES and anchors.weights[anchor] >= 0.6:
            yield from places[anchor]


def _around(fact: Fact, evidence: EvidenceIndex, opened: set[Holder]) -> Iterator[Fact]:
    """The rest of its record, with that record's small parts, and the fields of the records around it."""
    holder: Holder | None = fact.holder
    for depth in range(4):
        if holder is None or holder in opened:
            return
        record = holder.record
        if record.end - record.start <= SMALL_CHARS and (depth < 2 or record.layout is Layout.OBJECT):
            yield from _within(holder, evidence, opened)
        elif record.layout is Layout.OBJECT:
            opened.add(holder)
            yield from evidence.facts_of(holder)
            for inner in record.records[:12] if not fact.field.is_sentence else ():
                if inner.end - inner.start <= SMALL_CHARS and inner.key:
                    yield from _within(evidence.inner(holder, inner), evidence, opened)
        elif depth == 0 and record.layout is Layout.LIST:  # a table's heading, or a list's key
            for inner in record.records[:6]:
                yield from evidence.facts_of(evidence.inner(holder, inner))
        holder = holder.parent


def _within(holder: Holder, evidence: EvidenceIndex, opened: set[Holder]) -> list[Fact]:
    opened.add(holder)
    facts = evidence.facts_of(holder)
    for inner in holder.record.parts:
        if isinstance(inner, Record) and (below := evidence.inner(holder, inner)) not in opened:
            facts += _within(below, evidence, opened)
    return facts
