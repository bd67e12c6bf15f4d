"""Every calculation that comes near an amount, each with the chance that it is the one meant.

Right answers teach the weights without any label, since in them the calculation that was meant gives the amount.
"""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, lru_cache
from heapq import nlargest
from itertools import chain, combinations, product, repeat
from operator import attrgetter
from typing import NamedTuple

from otel_evidence._checker.facts import Fact
from otel_evidence._checker.operands import Operand, Signs
from otel_evidence._checker.operations import NUMBER, PERCENT, class_of, is_constant, may_give, operations

#: A result counts as near within this factor.
_NEAR = 2.0
#: Only an amount that chance would give less often than this is worth a search among all operands.
_PARTICULAR = 0.01
#: Another result that lies these log odds behind the likeliest is not looked at.
_NEGLIGIBLE = 6.0
#: How many operands take part in a first step and in a second, how many first steps go on, and the most in all.
_FOR_ONE_STEP, _FOR_TWO_STEPS, _FIRST_STEPS, _MAX_OPERANDS = 9, 6, 10, 60
#: A price for some days or months is divided by one of these, however seldom other amounts are.
_PRO_RATA = ("12", "30", "365")


class Problem(NamedTuple):
    """One amount that no field gives."""

    size: float
    #: The worth of its last digit, and the least and most that may have been rounded to it.
    step: float
    low: float
    high: float
    kind: str
    #: Its wording, which speaks for one operation or another, and for none.
    cues: Signs
    #: How many of the units that its operands may be in go to its own.
    factors: Sequence[float]
    operands: Sequence[Operand]
    #: Counts, totals and the like, each with its method as its kind.
    ready: Sequence[Operand]


class Formula(NamedTuple):
    size: float
    odds: float
    method: str
    kind: str
    operands: tuple[Operand, ...]
    #: The groups of signs whose weights add up to its log odds.
    parts: tuple[Signs, ...]

    @property
    def name(self) -> str:
        """What a finding calls it."""
        name = self.method.partition(" of ")[0]
        is_plain = name in ("sum", "difference", "product", "average", "median", "share", "growth", "count")
        return name if is_plain and len(self.operands) < 3 else "result"

    @property
    def facts(self) -> tuple[Fact, ...]:
        return tuple(dict.fromkeys(fact for operand in self.operands for fact in operand.facts))[:8]


class Reckoning(NamedTuple):
    """What the formulas make of one amount."""

    problem: Problem
    #: The likeliest formula that gives the amount, and the chance that one which gives it is meant.
    right: Formula | None
    own: float
    #: The same for the likeliest other result.
    rival: Formula | None
    other: float
    #: That none of them is meant, and that the amount is then written just so.
    unknown: float
    coincidence: float


_odds = attrgetter("odds")


def reckon(problem: Problem, weights: Mapping[str, float]) -> Reckoning:
    search = _Search(problem, weights)
    unknown, *near = search.near()
    right = [one for one in near if problem.low <= one.size <= problem.high]
    top = max(one.odds for one in (unknown, *near))
    total = sum([math.exp(one.odds - top) for one in (unknown, *near)])

    def chance(some: Iterable[Formula]) -> float:
        return sum([math.exp(one.odds - top) for one in some]) / total

    coincidence = by_chance(problem)
    if chance(right) < coincidence < _PARTICULAR:
        right += search.far()
    others: dict[int, list[Formula]] = {}
    for one in near:
        if not problem.low <= one.size <= problem.high and one.odds > top - _NEGLIGIBLE:
            others.setdefault(round(one.size / problem.step), []).append(one)
    wrong = max(others.values(), key=chance, default=[])
    best, rival = (max(some, key=_odds, default=None) for some in (right, wrong))
    return Reckoning(problem, best, min(1.0, chance(right)), rival, chance(wrong), chance([unknown]), coincidence)


def formulas(problem: Problem, weights: Mapping[str, float]) -> list[Formula]:
    """More than a check looks at, to fit the weights. The first stands for any way that we do not know."""
    return _Search(problem, weights, breadth=2).near()


def is_near(result: float, size: float, factors: Sequence[float]) -> bool:
    return any(size / _NEAR <= result / factor <= size * _NEAR for factor in factors)


class _Search:
    def __init__(self, problem: Problem, weights: Mapping[str, float], breadth: int = 1) -> None:
        self.problem, self.weights = problem, weights
        self._sums: dict[Signs, float] = {}
        self._wordings: dict[str, Signs] = {}
        self.ranked = sorted((self._alone("copy", one) for one in problem.operands), key=_odds, reverse=True)
        self.best, self.last = self.ranked[: breadth * _FOR_ONE_STEP], self.ranked[: breadth * _FOR_TWO_STEPS]
        if problem.kind == "money" and any(one.kind == "duration" for one in self.best):
            self.last += [one for one in self.ranked[len(self.last) :] if one.kind in _PRO_RATA]
        self.steps = list(self._steps(combinations(self.best, 2), 0.0, math.inf))
        self.first_steps = nlargest(breadth * _FIRST_STEPS, self.steps, key=_odds)

    def near(self) -> list[Formula]:
        """Those of the likeliest operands that come near the amount."""
        problem = self.problem
        low, high = problem.size / _NEAR, problem.size * _NEAR
        whole = [self._alone(one.kind, one)._replace(kind=problem.kind) for one in problem.ready]
        shares = (one for one in self.best if problem.kind == PERCENT and one.kind in (PERCENT, NUMBER))
        whole += [one._replace(size=1 - one.size, method="rest") for one in shares]
        found = [
            self._ended(one, factor)
            for factor in problem.factors
            for one in (*self.steps, *whole, *(self.best if factor != 1 and problem.kind != PERCENT else ()))
            if low * factor <= one.size <= high * factor and may_give(one.kind, problem.kind)
        ]
        found += self._last_steps(product(self.first_steps, self.last), low, high)
        unknown = self._wording("unknown")
        return [Formula(math.nan, self._weigh(unknown), "unknown", problem.kind, (), (unknown,)), *found]

    def far(self) -> Iterator[Formula]:
        """Those that give the very amount, with one of the other operands."""
        pairs = chain(
            product(self.best, self.ranked[_FOR_ONE_STEP:_MAX_OPERANDS]),
            product(self.first_steps, self.ranked[_FOR_TWO_STEPS:_MAX_OPERANDS]),
        )
        return self._last_steps(pairs, self.problem.low, self.problem.high)

    def _alone(self, method: str, one: Operand) -> Formula:
        return Formula(one.size, self._weigh(one.signs), method, one.kind, (one,), (one.signs,))

    def _steps(self, pairs: Iterable[tuple[Formula, Formula]], low: float, high: float) -> Iterator[Formula]:
        wanted = self.problem.kind
        for one, other in pairs:
            a, b, last = one.size, other.size, other.operands[0]
            for method, apply, kind in operations(one.kind, other.kind, wanted):
                size = apply(a, b)
                if low <= size <= high and size > 0 and size != a and _is_news(size, one.operands, last):
                    gap = int(min(3.0, abs(math.log10(a / b)) * 1.5))
                    signs = _of_step(one.method, method, one.kind, other.kind, wanted, gap, size < 1)
                    ties = _of_ties(method, *_ties(one.operands, last))
                    odds = one.odds + other.odds + self._weigh(signs) + self._weigh(ties)
                    parts = (*one.parts, *other.parts, signs, ties)
                    yield Formula(size, odds, method, kind, (*one.operands, last), parts)

    def _last_steps(self, pairs: Iterable[tuple[Formula, Formula]], low: float, high: float) -> Iterator[Formula]:
        return (self._ended(one, 1.0) for one in self._steps(pairs, low, high) if may_give(one.kind, self.problem.kind))

    def _ended(self, one: Formula, factor: float) -> Formula:
        problem, size = self.problem, one.size / factor
        is_rounded = abs(size / problem.step - round(size / problem.step)) > 1e-6
        is_hedged = problem.high - problem.low > 1.5 * problem.step
        ending = _of_ending(one.kind, problem.kind, factor, is_rounded, is_hedged, problem.step)
        wording = self._wording(one.method)
        odds = one.odds + self._weigh(wording) + self._weigh(ending)
        return Formula(size, odds, one.method, one.kind, one.operands, (*one.parts, wording, ending))

    def _wording(self, method: str) -> Signs:
        if method not in self._wordings:
            cued = (f"{method} if {cue}" for cue in self.problem.cues)
            self._wordings[method] = (method, f"{method} for {class_of(self.problem.kind)}", *cued)
        return self._wordings[method]

    def _weigh(self, signs: Signs) -> float:
        odds = self._sums.get(signs)
        if odds is None:
            odds = self._sums[signs] = sum(map(self.weights.get, signs, repeat(0.0)))
        return odds


@cache
def _of_step(before: str, method: str, one: str, other: str, wanted: str, gap: int, is_fraction: bool) -> Signs:
    pair = (one, other)
    roles = sorted("own" if kind == wanted else "constant" if is_constant(kind) else class_of(kind) for kind in pair)
    aim, step = f"for {class_of(wanted)}", method if before == "copy" else f"{before} then {method}"
    constants = (
        f"{way} by {kind} {aim}" for kind in filter(is_constant, pair) for way in dict.fromkeys((method, step))
    )
    signs = (f"{method} of {' '.join(roles)}", f"{method} gap {gap}", f"{method} {is_fraction} {aim}", *constants)
    return signs if before == "copy" else (*signs, "two steps", step, f"two steps {aim}")


def _is_news(size: float, operands: Sequence[Operand], last: Operand) -> bool:
    """A step uses no number twice and no second constant, and does not lead back to a number that it started from."""
    first, second = operands[0], operands[-1]
    if last is first or last is second:
        return False
    if is_constant(last.kind) and (is_constant(first.kind) or is_constant(second.kind)):
        return False
    return min(abs(size - first.size), abs(size - second.size), abs(size - last.size)) > 1e-9 * size


def _ties(some: Sequence[Operand], last: Operand) -> tuple[bool, bool, bool]:
    first, second = some[0], some[-1]
    return (
        last.statement != 0 and last.statement in (first.statement, second.statement),
        last.record != 0 and last.record in (first.record, second.record),
        last.key != "" and last.key in (first.key, second.key),
    )


@cache
def _of_ties(method: str, *ties: bool) -> Signs:
    names = [name for name, is_so in zip(("told together", "one record", "one key"), ties, strict=True) if is_so]
    return tuple(sign for name in names or ["untied"] for sign in (name, f"{method} {name}"))


@lru_cache(maxsize=4096)
def _of_ending(kind: str, wanted: str, factor: float, is_rounded: bool, is_hedged: bool, step: float) -> Signs:
    gives = f"gives {'own' if kind == wanted else class_of(kind)} for {class_of(wanted)}"
    scaled = ("scaled", f"scaled {factor > 1} {class_of(kind)} for {class_of(wanted)}") * (factor != 1)
    rounded = ("rounded", f"rounded {class_of(wanted)} {step < 1}", f"rounded {is_hedged} {step > 1}") * is_rounded
    return gives, *scaled, *rounded


def by_chance(problem: Problem) -> float:
    """That a number which follows from nothing is written just so. People choose round numbers more often."""
    units = round(problem.size / problem.step)
    grains = [grain for power in range(12) for grain in (10**power, 5 * 10**power) if grain <= max(units, 1)]
    grain = problem.step * sum(grain for grain in grains if units % grain == 0) / len(grains)
    return min(1.0, max(grain, problem.high - problem.low) / (problem.size * 2 * math.log(_NEAR)))
