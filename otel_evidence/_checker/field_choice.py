"""Chooses the field that each value should have been copied from, by all that stands around it.

Every candidate gets a chance, and so does "no field at all". Right answers teach the weights without any label, since
in them the field that has the value is the one that was meant.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import repeat
from operator import mul
from typing import NamedTuple

from otel_evidence._checker.alignment import Alignment, Candidate, Chances
from otel_evidence._checker.choice_features import (
    contrasts,
    extremes,
    kinds_of_anchor,
    of_field,
    of_no_field,
    roles_of,
    surroundings_of,
    unlikeness,
)
from otel_evidence._checker.equality import look_alike
from otel_evidence._checker.evidence import EvidenceIndex
from otel_evidence._checker.facts import Fact
from otel_evidence._checker.gate import logistic
from otel_evidence._checker.hints import Features, Hints
from otel_evidence._checker.mates import Aligned, Mates
from otel_evidence._checker.standing import Standing
from otel_evidence._text.values import Sort, Value


class FieldWeights(NamedTuple):
    #: The weights of the features, for each sort of value.
    linear: Mapping[str, Mapping[str, float]] = {}
    #: What each feature adds to the units of a small network, for what counts only together. The first half of the
    #: units speak for a field, and the rest against it.
    hidden: Mapping[str, Sequence[float]] = {}


_MAX_MATCHES, _MAX_RIVALS = 6, 14
#: The network is asked only if the features by themselves leave the value less chance than this.
_SURE = 0.8
#: Below this chance, a rival that nothing else ties to the value is dropped.
_UNLIKELY = 0.1
#: How far ahead two values must be together, each in the other's place, for an exchange to be as likely as not.
_EXCHANGE_ODDS = 0.4
_FAR_AHEAD = 0.4


class Choice(NamedTuple):
    """What one value may have been copied from."""

    alignment: Alignment
    matches: Sequence[Candidate]
    rivals: Sequence[Candidate]
    #: For each of those in turn, and last for no field: what the words say, what the other values add to that, and
    #: log odds that are added whatever the weights.
    by_words: Sequence[Features]
    by_values: Sequence[Features]
    offsets: Sequence[float]
    hints: Hints


def choose_fields(answer: Sequence[Aligned], evidence: EvidenceIndex, weights: FieldWeights) -> list[Aligned]:
    weighed = [_weighed(choice, weights) for choice in choices(answer, evidence, _is_open)]
    leanings = {(one.matches[0].told, told): odds for one in weighed for told, odds in one.leanings.items()}
    chosen = {one.alignment: _chosen(one, leanings) for one in weighed}
    return [one._replace(alignments=[chosen.get(each, each) for each in one.alignments]) for one in answer]


def _has_rival(alignment: Alignment, _: Aligned) -> bool:
    return bool(alignment.rivals)


def _is_open(alignment: Alignment, claim: Aligned) -> bool:
    """Where one record has the whole statement, and the value's own field fits far best, the weights would agree."""
    match, rivals = alignment.match, alignment.rivals
    if not rivals or match is None or match.fact.is_prose or not claim.found.is_copy:
        return bool(rivals)
    near = (one for one in rivals if one.fit + _FAR_AHEAD >= match.fit and not _is_apart(one, match, claim))
    return any(near) or any(one.attribute > match.attribute for one in rivals)


def _is_apart(rival: Candidate, match: Candidate, claim: Aligned) -> bool:
    """The statement gives it too, and a plain word such as "packed" does not change places with a name such as DHL."""
    mine, theirs = match.fact.reading, rival.fact.reading
    is_unlike = rival.value is None and mine.text.islower() != theirs.text.islower()
    return is_unlike and theirs.tokens.issubset(claim.found.statement.tokens)


def choices(
    answer: Sequence[Aligned], evidence: EvidenceIndex, is_wanted: Callable[[Alignment, Aligned], bool] = _has_rival
) -> Iterator[Choice]:
    contested = [(claim, some) for claim in answer if (some := [a for a in claim.alignments if is_wanted(a, claim)])]
    if not contested:
        return
    mates = Mates(answer)
    told = Counter(place for claim in answer for one in claim.alignments for place in _places(one))
    standing = Standing(evidence)
    for claim, alignments in contested:
        statement, kinds = claim.found.statement, kinds_of_anchor(claim)
        for alignment in alignments:
            value, around = alignment.value, list(mates.of(alignment, claim))
            hints, roles = Hints(value, around), roles_of(alignment, claim, kinds)
            # Only an authority can be a rival, so any other match would win just by being there.
            told_by = (one for one in alignment.matches if one.fact.is_authority)
            matches = sorted(told_by, key=hints.rank, reverse=True)[:_MAX_MATCHES]
            rivals = sorted(alignment.rivals, key=hints.rank, reverse=True)[:_MAX_RIVALS]
            every = [*matches, *rivals]
            beside = surroundings_of(value, statement)
            by_words = [of_field(value, one, roles, beside) | standing.of(one.fact) for one in every]
            by_values = list(map(hints.features, every))
            contrasts(every, by_words)
            extremes(every, by_words, beside)
            own = _places(alignment)
            last = {one.fact.key: one.fact.source.index for one in sorted(every, key=_time)}
            for one, worded, valued in zip(every, by_words, by_values, strict=True):
                fact, place = one.fact, (one.fact, one.value)
                valued["told elsewhere"] = told[place] > (place in own)
                if fact.key and fact.source.index < last[fact.key]:
                    worded["read again of many" if fact.holder.is_one_of_many else "read again"] = 1.0
            by_words.append(of_no_field(value, statement, around, evidence))
            offsets = [*(0.0 for _ in matches), *(unlikeness(value, one.value) for one in rivals), 0.0]
            yield Choice(alignment, matches, rivals, by_words, [*by_values, {}], offsets, hints)


def _places(alignment: Alignment) -> list[tuple[Fact, Value | None]]:
    return [(match.fact, match.value) for match in alignment.matches if match.fact.is_authority][:2]


def _time(one: Candidate) -> int:
    return one.fact.source.index


class _Weighed(NamedTuple):
    alignment: Alignment
    matches: Sequence[Candidate]
    rivals: Sequence[Candidate]
    none: float
    #: For each rival value that the words alone put ahead of the one that was said, by what log odds.
    leanings: Mapping[str, float]


def _weighed(choice: Choice, weights: FieldWeights) -> _Weighed:
    sort, count = choice.alignment.value.sort, len(choice.matches)
    weight = weights.linear.get(sort, {}).get
    by_words, by_values = (
        [sum(map(mul, map(weight, features, repeat(0.0)), features.values())) for features in each]
        for each in (choice.by_words, choice.by_values)
    )
    odds = list(map(sum, zip(by_words, by_values, choice.offsets, strict=True)))
    shares = _shares(odds)
    if sum(shares[:count]) < _SURE:
        every_feature = (
            {sort: 1.0} | words | values for words, values in zip(choice.by_words, choice.by_values, strict=True)
        )
        shares = _shares(
            [one + _network(features, weights.hidden) for one, features in zip(odds, every_feature, strict=True)]
        )
    every = [
        one._replace(support=choice.hints.support(one), chance=round(share, 6))
        for one, share in zip((*choice.matches, *choice.rivals), shares, strict=False)
    ]
    own = max(by_words[:count], default=math.inf)
    ahead = sorted(
        (size - own, one.told) for size, one in zip(by_words[count:], choice.rivals, strict=False) if size > own
    )
    matches, rivals = (
        sorted(some, key=lambda one: (-one.chance, -_time(one))) for some in (every[:count], every[count:])
    )
    return _Weighed(choice.alignment, matches, rivals, shares[-1], {told: gap for gap, told in ahead})


def _shares(odds: Sequence[float]) -> list[float]:
    top = max(odds)
    shares = [math.exp(one - top) for one in odds]
    total = sum(shares)
    return [share / total for share in shares]


def _network(features: Features, hidden: Mapping[str, Sequence[float]]) -> float:
    present = [name for name, size in features.items() if size and name in hidden]
    sizes = [features[name] for name in present]
    units = [max(0.0, sum(map(mul, unit, sizes))) for unit in zip(*map(hidden.__getitem__, present), strict=True)]
    return sum(units[: len(units) // 2]) - sum(units[len(units) // 2 :])


def _chosen(weighed: _Weighed, leanings: Mapping[tuple[str, str], float]) -> Alignment:
    """Two values that changed places each take the other's field for granted, so those are told by the words alone."""
    alignment, matches, rivals, none, _ = weighed
    value, own = alignment.value, sum(one.chance for one in matches)
    chances: dict[str, float] = {}
    for one in rivals:
        chances[one.told] = chances.get(one.told, 0.0) + one.chance
    for told, mine in weighed.leanings.items():
        if theirs := leanings.get((told, matches[0].told)):
            exchanged = logistic(mine + theirs - _EXCHANGE_ODDS)
            chances[told], own, none = max(chances[told], exchanged), min(own, 1 - exchanged), min(none, 1 - exchanged)
    best = max(rivals, key=lambda one: chances[one.told])
    keys = {match.fact.field.key for match in matches} - {""}

    def is_tied(one: Candidate) -> bool:
        is_alike = one.value is not None and one.value.sort is not Sort.NAME and look_alike(value, one.value)
        return bool(chances[one.told] > _UNLIKELY or one.attribute or one.copied or is_alike or one.fact.key in keys)

    weighed_facts = {one.fact for one in matches}
    matches = [*matches, *(one for one in alignment.matches if one.fact not in weighed_facts)]
    rivals = list(filter(is_tied, [best, *(one for one in rivals if one is not best)]))
    return replace(alignment, matches=matches, rivals=rivals, chances=Chances(own, chances[best.told], none))
