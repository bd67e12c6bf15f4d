"""Sums, differences and products that remember the facts they were made from."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice, product
from typing import NamedTuple

from otel_evidence._checker.facts import Fact

DAY = 86400
MAX_RUN = 8
_MAX_CHANGES = 250


class Operand(NamedTuple):
    size: float
    facts: tuple[Fact, ...]
    #: The sizes that went into it. None may go in twice, or a + b - a would explain b.
    parts: frozenset[float]


def plain(size: float, facts: tuple[Fact, ...]) -> Operand:
    return Operand(size, facts, frozenset([abs(size)]))


def worked_out(size: float, facts: tuple[Fact, ...]) -> Operand:
    return Operand(size, facts, frozenset())


def total(operands: Sequence[Operand]) -> Operand:
    facts = tuple(fact for operand in operands[:MAX_RUN] for fact in operand.facts)
    return Operand(sum(operand.size for operand in operands), facts, frozenset().union(*(o.parts for o in operands)))


def pairs(operands: Sequence[Operand], adds: bool, subtracts: bool) -> Iterator[Operand]:
    """Sums and differences of two, those of the first operands first."""
    for at, one in enumerate(operands if adds or subtracts else ()):
        for other in operands[:at]:
            if one.parts.isdisjoint(other.parts):
                if adds:
                    yield Operand(one.size + other.size, other.facts + one.facts, one.parts | other.parts)
                if subtracts:
                    yield difference(other, one)


def products(operands: Sequence[Operand], factors: Sequence[Operand]) -> Iterator[Operand]:
    """Those of the first operands and factors first. A share leaves its base free, as in a price plus its tax."""
    for first, second in sorted(product(range(len(operands)), range(len(factors))), key=sum):
        one, factor = operands[first], factors[second]
        if one.size not in (factor.size, factor.size * DAY):
            yield Operand(one.size * factor.size, one.facts + factor.facts, (one if factor.size > 1 else factor).parts)


def quotients(operands: Sequence[Operand], counts: Sequence[Operand]) -> Iterator[Operand]:
    for whole, count in product(operands, counts):
        yield worked_out(whole.size / count.size, whole.facts + count.facts)


def variant_changes(columns: Sequence[list[Operand]], amounts: Sequence[Operand]) -> Iterator[Operand]:
    """What it costs to change the items that one tool shows for variants that another lists, and the new total."""
    tools: dict[float, set[str | None]] = defaultdict(set)
    for column in columns:
        for operand in column:
            tools[operand.size].add(operand.facts[0].source.name)
    choices = []
    for column in columns:
        held = [operand for operand in column if len(tools[operand.size]) > 1]
        if len(held) == 1 and len({operand.facts[0].source for operand in column}) == 1:
            choices.append([worked_out(new.size - held[0].size, new.facts + held[0].facts) for new in column[:12]])
    changes = [total(chosen) for chosen in islice(product(*choices[:3]), _MAX_CHANGES)] if choices else []
    yield from changes
    for paid in sorted(amounts, key=lambda amount: -amount.size)[:1]:
        yield from (total([paid, change]) for change in changes)


def difference(one: Operand, other: Operand) -> Operand:
    return Operand(abs(abs(one.size) - abs(other.size)), one.facts + other.facts, one.parts | other.parts)
