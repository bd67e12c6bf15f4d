"""Reads each statement in the light of its neighbours: which record they describe, and which values they give."""

from collections import Counter
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, replace
from typing import NamedTuple

from otel_evidence._checker.alignment import Alignment, Candidate, align
from otel_evidence._checker.evidence import EvidenceIndex
from otel_evidence._checker.facts import Fact, Holder
from otel_evidence._checker.gate import acts
from otel_evidence._checker.mates import Aligned, neighbours
from otel_evidence._checker.readings import NOTHING, Tokens, token_of
from otel_evidence._checker.search import Found
from otel_evidence._checker.statements import Statement
from otel_evidence._text.cues import says
from otel_evidence._text.deeds import Deed
from otel_evidence._text.values import Sort
from otel_evidence._text.words import GENERAL, terms

#: How much a value says about which record is meant.
_WORTH = {Sort.CODE: 1.2, Sort.NAME: 0.9, Sort.DATE: 0.7, Sort.TIME: 0.7, Sort.QUANTITY: 0.7}
#: How likely a neighbour is to speak of the same record.
_SAME_BLOCK, _NEXT_TO = 0.8, 0.35
_NEARNESS = dict.fromkeys(["row", "parent", "detail", "cell", "block"], _SAME_BLOCK)
_NEARNESS |= dict.fromkeys(["grandparent", "child", "before", "after"], _NEXT_TO)
_MAX_SUPPORT = 2.0
_DIRECTING = frozenset(["instruction", "request", "condition"])

#: For a value's token and a record that has the value, how strongly it points there.
_Votes = Mapping[tuple[str, Holder], float]
Support = Mapping[Holder, float]


class Whole(NamedTuple):
    """What the answer says in all."""

    #: Its tokens, and those of the evidence's values that it gives in another form.
    stated: Tokens
    deeds: Sequence[Deed]
    #: The facts that its values rest on.
    quoted: Set[Fact]
    #: Each value that it gives, paired with the one that was expected there.
    displaced: Set[tuple[str, str]]
    #: How many claims it makes, how many amounts it gives, and how many of those are in no result.
    claims: int
    amounts: int
    new_amounts: int
    #: How many different names it gives that are in no result.
    new_names: int
    #: It describes something in running text, and hardly speaks of the writer or to the reader.
    is_report: bool


@dataclass(frozen=True, slots=True, eq=False)
class Placed:
    found: Found
    alignments: Sequence[Alignment]
    #: The tokens that it and its neighbours state.
    nearby: Tokens
    #: How strongly their values point at each record.
    support: Support
    #: The share of them that tell the reader what to do.
    instructs: float
    whole: Whole

    def is_nearby(self, other: Candidate) -> bool:
        return _is_among(other, self.nearby)

    def is_exchanged(self, match: Candidate, rival: Candidate) -> bool:
        """Whether the answer gives the rival too, and just where this value was expected."""
        return (rival.told, match.told) in self.whole.displaced

    def is_stated(self, other: Candidate) -> bool:
        return _is_among(other, self.whole.stated)


def align_together(found: Sequence[Found], evidence: EvidenceIndex) -> tuple[list[Aligned], list[Support]]:
    """Aligns each statement, and does so again if its neighbours lead to a record that its own words do not."""
    first = [align(one) for one in found]
    votes = {one.statement: _votes(alignments) for one, alignments in zip(found, first, strict=True)}
    answer, supports = [], []
    for one, alignments, around in zip(found, first, neighbours(list(votes)), strict=True):
        cast = [(votes[other], _NEARNESS[relation]) for relation, other in around if relation in _NEARNESS]
        supports.append(_support([(votes[one.statement], 1.0), *cast]))
        wider = _with_record(one, supports[-1], evidence)
        answer.append(Aligned(wider, alignments if wider is one else align(wider), around))
    return answer, supports


def place(answer: Sequence[Aligned], supports: Sequence[Support]) -> list[Placed]:
    stated = {one.found.statement: _stated(one.found.statement, one.alignments) for one in answer}
    instructions = {one for one in stated if not _DIRECTING.isdisjoint(acts(one, 0))}
    whole = _whole(stated, [alignment for one in answer for alignment in one.alignments])
    placed = []
    for one, support in zip(answer, supports, strict=True):
        group = [one.found.statement, *(other for _, other in one.neighbours)]
        nearby, instructs = NOTHING.union(*map(stated.__getitem__, group)), len(instructions.intersection(group))
        placed.append(Placed(one.found, one.alignments, nearby, support, instructs / len(group), whole))
    return placed


def _votes(alignments: Sequence[Alignment]) -> _Votes:
    """A value that several records of one result share says less about each."""
    votes = {}
    for alignment in alignments:
        if worth := _WORTH.get(alignment.value.sort):
            things = dict.fromkeys(match.fact.holder.thing for match in alignment.matches)
            shared = Counter(thing.source for thing in things) if len(things) > 1 else None
            token = token_of(alignment.value) or alignment.value.name
            votes.update({(token, thing): worth / shared[thing.source] if shared else worth for thing in things})
    return votes


def _support(cast: Sequence[tuple[_Votes, float]]) -> Support:
    """A value that is repeated votes once."""
    best: dict[tuple[str, Holder], float] = {}
    for votes, nearness in cast:
        for vote, worth in votes.items():
            best[vote] = max(best.get(vote, 0.0), nearness * worth)
    support: dict[Holder, float] = {}
    for (_, thing), worth in best.items():
        support[thing] = min(_MAX_SUPPORT, support.get(thing, 0.0) + worth)
    return support


def _with_record(found: Found, support: Support, evidence: EvidenceIndex) -> Found:
    """Adds the fields of the record that the neighbours describe."""
    if not found.statement.label and not found.statement.values:
        return found
    things = sorted(support, key=support.__getitem__, reverse=True)[:2]
    facts = [
        fact
        for thing in things
        if support[thing] >= 0.7
        for fact in evidence.fields_of(thing)
        if fact not in found.facts
    ]
    return replace(found, facts={**found.facts, **found.anchors.reach(facts)}) if facts else found


def _stated(statement: Statement, alignments: Sequence[Alignment]) -> Tokens:
    return frozenset([*statement.tokens, *(one.matches[0].told for one in alignments if one.matches)])


def _whole(stated: Mapping[Statement, Tokens], alignments: Sequence[Alignment]) -> Whole:
    displaced = {(one.matches[0].told, one.rival.told) for one in alignments if one.matches and one.rival}
    amounts = [one for one in alignments if one.value.sort is Sort.QUANTITY]
    deeds = [deed for statement in stated for deed in statement.deeds]
    names = {
        one.value.name for one in alignments if one.value.sort is Sort.NAME and not (one.matches or one.is_implied)
    }
    counts = (len(stated), len(amounts), sum(not one.matches for one in amounts), len(names))
    quoted = {one.matches[0].fact for one in alignments if one.matches}
    return Whole(NOTHING.union(*stated.values()), deeds, quoted, displaced, *counts, _is_report(list(stated)))


def _is_report(claims: Sequence[Statement]) -> bool:
    running = sum(not one.is_item and not one.is_heading for one in claims)
    if running < max(3, 0.6 * len(claims)):
        return False
    return 8 * sum(says("person", one.lowered) is not None for one in claims) <= running


def _is_among(other: Candidate, tokens: Tokens) -> bool:
    if other.value and other.value.sort is not Sort.NAME:
        return other.told in tokens
    own = terms(other.value.name) if other.value else other.fact.reading.tokens
    own = own - GENERAL or own
    return 2 * len(own & tokens) > len(own)
