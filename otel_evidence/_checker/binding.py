"""Finds a value in the evidence and makes sure that it belongs there to the thing that the answer gives it to."""

import re
from collections.abc import Sequence
from functools import cache, partial
from typing import NamedTuple

from otel_evidence._checker.budget import Budget
from otel_evidence._checker.claims import Clause
from otel_evidence._checker.equality import comparable, equal, is_part_of, is_plain, may_be_part
from otel_evidence._checker.evidence import Evidence
from otel_evidence._checker.facts import Mention, Origin, Scope, Terms, anchors
from otel_evidence._checker.rivalry import CHANGES, ITEM, Candidate, displaces
from otel_evidence._model import lazy
from otel_evidence._text.spelling import is_chinese, letter_runs
from otel_evidence._text.units import family
from otel_evidence._text.values import Sort, Value
from otel_evidence._text.words import terms

# The "two-year" of "a two-year term", which names the thing.
_MODIFIER = re.compile(r"\w{1,12}-[a-z]{3,6}")
_MAX_MATCHES = 6
_MAX_RIVALS = 150
_MAX_NEAREST = 24
#: Words that fit any value of their sort, and so point to none.
_EMPTY_LABELS = terms("date, time, number, amount, value")
#: Keys under which a bare number may be a measure of something.
_MEASURES = terms(
    "eta, duration, time, wait, delay, window, period, term, age, ttl, timeout, latency, uptime, day, night, month, "
    "length, height, width, depth, distance, elevation, weight, size, area, volume, capacity, dose, warranty, "
    "speed, wind, gust, rain, snow, feels, memory, storage, disk, usage, used, "
    "limit, value, amount, total, maximum, minimum, average, remaining, "
    "result, output, data, left, estimate, interval, notice"
)
_SHARES = terms("rate, ratio, share, percent, change, growth, discount, margin, humidity, chance, probability, value")


class Binding(NamedTuple):
    #: Where the evidence says the same of the same thing.
    match: Mention | None
    #: Failing that, what it says of that thing instead.
    rival: Mention | None = None
    #: The value is in the evidence, but belongs to something else.
    misplaced: bool = False
    #: How many of the words next to the value the match or rival shares.
    shared: int = 0
    #: How many other values fit the answer's words as well as the match does, and how many fit them better.
    equals: int = 0
    betters: int = 0
    #: Among those of its key that fit as well, the match is neither the greatest nor the least.
    is_middling: bool = False


class Binder:
    def __init__(self, evidence: Evidence, budget: Budget, clauses: Sequence[Clause]) -> None:
        self._evidence, self._budget, self._clauses = evidence, budget, clauses
        self._surroundings: dict[Mention, tuple[Terms, Terms, Terms]] = {}
        self._taken: dict[Mention, Clause] = {}
        self._above = cache(Scope.all_terms)

    def bind(self, value: Value, clause: Clause) -> Binding:
        rings = [clause.near(value) - _EMPTY_LABELS, *clause.context]
        if mark := "/" if value.sort is Sort.DATE else "~" if value.unit == "duration" else "":
            rings = [frozenset(term for term in ring if mark not in term) for ring in rings]  # none names its own kind
        mentions = self._evidence.mentions[value.sort]
        if taken := {other.number for other in clause.beside(value)} - {value.number, 0}:
            mentions = [mention for mention in mentions if mention.value.number not in taken]  # no words part the two
        self._budget.spend(len(mentions) * 0.4)
        if value.sort is Sort.QUANTITY:
            mentions = [m for m in mentions if m.value.unit == value.unit or comparable(value, m.value)]
        elif value.sort is Sort.CODE and value.name:
            mentions = [mention for mention in mentions if mention.value.name == value.name] or mentions
        binding = self.bind_among(value, clause, rings, mentions)
        if binding.match is None and not binding.misplaced and (part := self._as_part(value)):
            return Binding(part)
        return binding

    def bind_among(self, value: Value, clause: Clause, rings: Sequence[Terms], mentions: Sequence[Mention]) -> Binding:
        """`rings` are the terms around the value in the answer, nearest first. The mentions are all comparable."""
        self._budget.spend(25 + len(mentions) * (0.6 if is_plain(value) else 2))
        matches: list[Mention] = []
        others: list[Mention] = []
        for mention in mentions:
            is_match = equal(value, mention.value) and _is_plausible(value, mention, rings[0])
            (matches if is_match else others).append(mention)

        if any(mention.fact.key and mention.fact.source.origin is Origin.RESULT for mention in matches):
            matches = [mention for mention in matches if not _is_operand(mention)]
        placed = self._place(matches[-_MAX_RIVALS:], rings)
        if len(placed) > 1:
            placed.sort(key=lambda candidate: candidate.fit, reverse=True)
        if placed and _needs_no_place(value, clause, placed[0].mention):
            return Binding(placed[0].mention, shared=1)
        if not placed:
            self._budget.spend(len(others) * 0.5)
            others.sort(key=partial(_first_impression, value, rings[0]))
            nearest = max(self._place(others[-_MAX_NEAREST:], rings), key=partial(_likelihood, value), default=None)
            return Binding(None, nearest.mention, shared=len(nearest.shared[0])) if nearest else Binding(None)

        best = None
        near = rings[0].union(*[ring & CHANGES for ring in rings[1:3]])  # a list of differences holds no prices
        for match in placed[:_MAX_MATCHES]:
            rivals = self._place(self._contenders(match, others[-_MAX_RIVALS:]), rings)
            winners = [r for r in rivals if displaces(r, match, near) and not self._is_off_topic(r, match)]
            # In "$1.20, compared with $0.96" the first is spoken for, however well the words fit it.
            winners = [rival for rival in winners if self._taken.get(rival.mention) is not clause]
            if clause.before(value, 5) == "from ":
                winners = [rival for rival in winners if not _is_later_reading(rival.mention, match.mention)]
            if not winners:
                self._taken[match.mention] = clause
                return _holding(match, rivals)
            best = best or max(winners, key=lambda candidate: candidate.fit)
        assert best is not None  # there was a match, and it lost
        return Binding(None, best.mention, misplaced=True, shared=len(best.shared[0]))

    def _is_off_topic(self, rival: Candidate, match: Candidate) -> bool:
        """Whether the answer's codes pick out the match's result, and none of them the rival's from the same tool."""
        theirs, ours = rival.mention.fact.source, match.mention.fact.source
        if theirs.name != ours.name or theirs.event == ours.event:
            return False
        return self._codes_in[theirs.event] < self._codes_in[ours.event]

    @lazy
    def _codes_in(self) -> dict[int, Terms]:
        """For each result, the answer's codes and long numbers that it has."""
        named = anchors([v for clause in self._clauses for v in clause.values if v.name or v.number >= 10**6])
        return {seen.source.event: named & seen.vocabulary for seen in self._evidence.outcomes}

    def _contenders(self, match: Candidate, others: Sequence[Mention]) -> list[Mention]:
        """Those that share with the answer all that the match shares in the nearest ring, as a winner must."""
        self._budget.spend(len(others) * 0.5)
        needed, above = match.shared[0] - ITEM, self._above
        if not needed or match.mention.fact.source.origin is Origin.ARGUMENT:
            return list(others)
        return [mention for mention in others if needed - mention.fact.terms <= above(mention.fact.scope)]

    def _place(self, mentions: Sequence[Mention], rings: Sequence[Terms]) -> list[Candidate]:
        self._budget.spend(len(mentions) * (2 + len(rings) * 0.5))
        placed = []
        for mention in mentions:
            label, own, around = self._around(mention)
            placed.append(Candidate(mention, label, [ring & around for ring in rings], [ring & own for ring in rings]))
        return placed

    def _around(self, mention: Mention) -> tuple[Terms, Terms, Terms]:
        """The terms of a mention's label, those of its record as well, and those of all that lies above it too."""
        known = self._surroundings.get(mention)
        if known is None:
            fact = mention.fact
            self._budget.spend(3 + (len(fact.values) > 1) * (15 + len(fact.text) * 0.4))
            label = mention.label()
            own = label if fact.key is None else label.union(fact.scope.terms)
            known = self._surroundings[mention] = label, own, label.union(fact.terms, self._above(fact.scope))
        return known

    def _as_part(self, value: Value) -> Mention | None:
        mentions = self._evidence.mentions
        if value.sort is Sort.WEEKDAY:
            return next((mention for mention in mentions[Sort.DATE] if equal(value, mention.value)), None)
        if not may_be_part(value):
            return None
        self._budget.spend(sum(map(len, mentions.values())) * 0.6)
        return next((mention for found in mentions.values() for mention in found if is_part_of(value, mention)), None)


def _is_operand(mention: Mention) -> bool:
    """A number in what a calculator was given, which no longer says whose it is."""
    fact = mention.fact
    return fact.source.origin is Origin.ARGUMENT and len(fact.values) > 1 and not letter_runs(fact.text)


def _is_later_reading(one: Mention, other: Mention) -> bool:
    """In "fell from 6% to 1%" the first is what an earlier call to the tool gave."""
    later, earlier = one.fact.source, other.fact.source
    return later.name == earlier.name and later.event > earlier.event and one.fact.key == other.fact.key


def _is_plausible(value: Value, mention: Mention, near: Terms) -> bool:
    """A bare field is no percentage, and a list's length no amount, unless its name says so. Nor is it rounded."""
    fact = mention.fact
    if fact.entries is not None:
        return value.unit in (None, "count")
    if fact.is_cryptic or (abs(value.number) >= 100 * value.step and value.step > 1):
        return True  # "$1.20M" is too many digits to be chance
    if value.unit == "percent" and mention.value.unit is None and fact.key:
        return bool(fact.label & (_SHARES | near))
    if family(value.unit) not in (None, "count", "money") and mention.value.unit is None and fact.key:
        is_foreign = is_chinese(fact.key) != any(map(is_chinese, near))
        if not (is_foreign or fact.label & (_MEASURES | near) or not fact.label):
            return False
    if value.unit not in (None, "count") and mention.value.unit is None and value.step >= 1 > mention.value.step:
        return value.number == mention.value.number or not near or bool(near & (fact.terms | fact.scope.all_terms()))
    return True


def _needs_no_place(value: Value, clause: Clause, match: Mention) -> bool:
    """Codes name things themselves, as does the 8 of "Pixel 8". We do not follow the pairing of "respectively"."""
    if value.sort is Sort.WEEKDAY:
        return match.fact.key is None or match.value.start == match.value.end or len(clause.values) > 1
    if value.sort is Sort.CODE or "respectively" in clause.lowered or "分别" in clause.lowered:
        return True
    if value.unit == "duration" and match.fact.key is None and _MODIFIER.fullmatch(clause.show(value)):
        return True
    if value.sort is not Sort.QUANTITY or value.unit not in (None, "count"):
        return False
    before, after = clause.text[max(0, value.start - 4) : value.end], clause.text[value.start : value.end + 4]
    is_phrase = (value.start > 2 and before in match.fact.text) or (
        value.end + 4 <= len(clause.text) and after in match.fact.text
    )
    return (value.number >= 10**7 and value.step == 1) or (is_phrase and match.fact.key is not None)


def _holding(match: Candidate, rivals: Sequence[Candidate]) -> Binding:
    value, fact = match.mention
    leads = [len(rival.own[0]) - len(match.own[0]) for rival in rivals]
    sizes = [rival.mention.value.size for rival in rivals if fact.key and rival.mention.fact.key == fact.key]
    return Binding(
        match.mention,
        shared=len(match.shared[0]),
        equals=leads.count(0),
        betters=sum(lead > 0 for lead in leads),
        is_middling=bool(sizes) and min(sizes) < value.size < max(sizes),
    )


def _first_impression(value: Value, near: Terms, rival: Mention) -> int:
    """A quick stand-in for `_likelihood`, to choose the few rivals that are worth placing."""
    is_alike = family(rival.value.unit) == family(value.unit)
    return len(near & rival.fact.terms) + len(near & rival.fact.scope.terms) + 2 * is_alike


def _likelihood(value: Value, rival: Candidate) -> tuple[float, ...]:
    """Orders rivals by how likely each is to be what the answer should have said."""
    other = rival.mention.value
    if value.sort is Sort.CODE:
        return sum(a == b for a, b in zip(value.name, other.name, strict=False)), *rival.fit
    is_alike = family(value.unit) == family(other.unit)
    return (
        is_alike and value.unit is not None,
        bool(rival.label & rival.own[0]),
        *rival.fit,
        -abs(value.size - other.size),
    )
