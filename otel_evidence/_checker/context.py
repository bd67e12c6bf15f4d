"""Reads each statement in the light of its neighbours: which record they describe, and which values they give."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from typing import NamedTuple

from otel_evidence._checker.alignment import Alignment, Candidate, align
from otel_evidence._checker.evidence import EvidenceIndex
from otel_evidence._checker.facts import Fact, Holder
from otel_evidence._checker.gate import acts
from otel_evidence._checker.readings import NOTHING, Tokens, token_of
from otel_evidence._checker.rivals import rivals_ahead
from otel_evidence._checker.search import Found
from otel_evidence._checker.statements import Statement
from otel_evidence._text.deeds import Deed
from otel_evidence._text.values import Sort, Value
from otel_evidence._text.words import GENERAL

#: How much a value says about which record is meant.
_WORTH = {Sort.CODE: 1.2, Sort.NAME: 0.9, Sort.DATE: 0.7, Sort.TIME: 0.7, Sort.QUANTITY: 0.7}
#: How likely a neighbour is to speak of the same record.
_SAME_BLOCK, _NEXT_TO = 0.8, 0.35
_MAX_NEIGHBOURS = 6
_MAX_SUPPORT = 2.0
_DIRECTING = frozenset(["instruction", "request", "condition"])


class _Vote(NamedTuple):
    statement: Statement
    clause: int
    #: Of the value that points at the record.
    token: str
    thing: Holder
    worth: float


class Whole(NamedTuple):
    """What the answer says in all."""

    #: Its tokens, and those of the evidence's values that it gives in another form.
    stated: Tokens
    deeds: Sequence[Deed]
    #: For each value in the evidence, the best fit of any of the answer's values that rests on it.
    fits: Mapping[tuple[Fact, Value | None], float]
    #: Each value that it gives, paired with those that would fit better there.
    displaced: Set[tuple[str, str]]
    #: How many claims it makes, how many amounts it gives, and how many of those are in no result.
    claims: int
    amounts: int
    new_amounts: int


@dataclass(frozen=True, slots=True, eq=False)
class Placed:
    found: Found
    alignments: Sequence[Alignment]
    #: The tokens that it and its neighbours state.
    nearby: Tokens
    #: How strongly their values point at each record.
    support: Mapping[Holder, float]
    #: The share of them that tell the reader what to do.
    instructs: float
    whole: Whole

    def is_nearby(self, other: Candidate) -> bool:
        return _is_among(other, self.nearby)

    def is_exchanged(self, match: Candidate, rival: Candidate) -> bool:
        """Whether the answer gives the rival too, and just where this value would fit better."""
        return (_place(rival), _place(match)) in self.whole.displaced

    def is_stated(self, other: Candidate) -> bool:
        return _is_among(other, self.whole.stated)


def place(found: Sequence[Found], aligned: Sequence[Sequence[Alignment]], evidence: EvidenceIndex) -> list[Placed]:
    statements = [one.statement for one in found]
    stated = {one: _stated(one, alignments) for one, alignments in zip(statements, aligned, strict=True)}
    votes = {one: _votes(one, alignments) for one, alignments in zip(statements, aligned, strict=True)}
    instructions = {one for one in statements if not _DIRECTING.isdisjoint(acts(one, 0))}
    children: dict[Statement | None, list[Statement]] = {}
    for statement in statements:
        children.setdefault(statement.parent, []).append(statement)

    parts = []
    for one, alignments in zip(found, aligned, strict=True):
        neighbours = [pair for pair in _neighbours(one.statement, children) if pair[0] in votes]
        cast = [(vote, near) for other, near in neighbours if near for vote in votes[other]]
        support = _support(cast, None, one.statement)
        instructs = sum(other in instructions for other, _ in neighbours) / len(neighbours)
        wider = _with_record(one, support, evidence)
        weighed = [
            alignment.supported(_support(cast, alignment.value, one.statement))
            for alignment in (alignments if wider is one else align(wider))
        ]
        parts.append((wider, weighed, NOTHING.union(*[stated[other] for other, _ in neighbours]), support, instructs))
    whole = _whole(stated, [(wider, weighed) for wider, weighed, *_ in parts])
    return [Placed(*part, whole) for part in parts]


def _neighbours(
    statement: Statement, children: Mapping[Statement | None, Sequence[Statement]]
) -> Iterator[tuple[Statement, float]]:
    """Items with labels of their own describe one thing together, until a label comes again."""
    yield statement, 1.0
    if parent := statement.parent:
        yield parent, _SAME_BLOCK
        yield from [(parent.parent, _NEXT_TO)] if parent.parent else ()
    yield from (
        (child, _SAME_BLOCK if child.label else _NEXT_TO) for child in children.get(statement, ())[:_MAX_NEIGHBOURS]
    )
    siblings = children[parent]
    at = siblings.index(statement)
    labels = {statement.label}
    for side in (siblings[max(0, at - _MAX_NEIGHBOURS) : at][::-1], siblings[at + 1 : at + 1 + _MAX_NEIGHBOURS]):
        for step, other in enumerate(side):
            if statement.label and other.label and other.label not in labels:
                labels.add(other.label)
                yield other, _SAME_BLOCK
            elif step < 3:
                yield other, _NEXT_TO if step == 0 and not (statement.is_item and other.is_item) else 0.0
            else:
                break


def _votes(statement: Statement, alignments: Sequence[Alignment]) -> list[_Vote]:
    """A value that several records of one result share says less about each."""
    votes = []
    for alignment in alignments:
        if worth := _WORTH.get(alignment.value.sort):
            things = dict.fromkeys(match.fact.holder.thing for match in alignment.matches)
            shared = Counter(thing.source for thing in things) if len(things) > 1 else None
            voter = (statement, statement.clause_at(alignment.value.start), _key(alignment.value))
            votes += [_Vote(*voter, thing, worth / shared[thing.source] if shared else worth) for thing in things]
    return votes


def _support(cast: Sequence[tuple[_Vote, float]], value: Value | None, statement: Statement) -> dict[Holder, float]:
    """No value votes for its own place, and one that is repeated votes once."""
    best: dict[tuple[str, Holder], float] = {}
    own, clause = (_key(value), statement.clause_at(value.start)) if value else (None, None)
    # A name or a code may bring in a new subject, so a sentence that is merely next to it says nothing.
    least = _SAME_BLOCK if value and value.sort in (Sort.NAME, Sort.CODE) else 0.0
    for (voter, at, key, thing, worth), nearness in cast:
        near = _NEXT_TO if voter is statement and value and at != clause else nearness
        if key != own and near >= least and near * worth > best.get((key, thing), 0.0):
            best[key, thing] = near * worth
    support: dict[Holder, float] = {}
    for (_, thing), worth in best.items():
        support[thing] = min(_MAX_SUPPORT, support.get(thing, 0.0) + worth)
    return support


def _with_record(found: Found, support: Mapping[Holder, float], evidence: EvidenceIndex) -> Found:
    """Adds the fields of the record that the neighbours describe, which the statement's own words may not lead to."""
    if not found.statement.label and not found.statement.values:
        return found
    things = sorted(support, key=support.__getitem__, reverse=True)[:2]
    facts = [
        fact
        for thing in things
        if support[thing] >= _SAME_BLOCK
        for fact in evidence.fields_of(thing)
        if fact not in found.facts
    ]
    return replace(found, facts={**found.facts, **found.anchors.reach(facts)}) if facts else found


def _stated(statement: Statement, alignments: Sequence[Alignment]) -> Tokens:
    seen = (alignment.matches[0].value for alignment in alignments if alignment.matches)
    return frozenset([*statement.tokens(), *(token_of(value) or value.name for value in seen if value)])


def _whole(stated: Mapping[Statement, Tokens], read: Sequence[tuple[Found, Sequence[Alignment]]]) -> Whole:
    fits: dict[tuple[Fact, Value | None], float] = {}
    displaced: set[tuple[str, str]] = set()
    for found, alignments in read:
        for alignment in alignments:
            if match := alignment.match:
                fits[match.fact, match.value] = max(match.rank, fits.get((match.fact, match.value), 0.0))
                displaced.update((_place(match), _place(rival)) for rival in rivals_ahead(alignment, found, alignments))
    amounts = [one for _, alignments in read for one in alignments if one.value.sort is Sort.QUANTITY]
    deeds = [deed for statement in stated for deed in statement.deeds]
    counts = (len(stated), len(amounts), sum(not one.matches for one in amounts))
    return Whole(NOTHING.union(*stated.values()), deeds, fits, displaced, *counts)


def _place(candidate: Candidate) -> str:
    return _key(candidate.value) if candidate.value else candidate.fact.reading.lowered


def _key(value: Value) -> str:
    return token_of(value) or value.name


def _is_among(other: Candidate, tokens: Tokens) -> bool:
    if other.value:
        return _key(other.value) in tokens
    own = other.fact.reading.tokens
    own = own - GENERAL or own
    return 2 * len(own & tokens) > len(own)
