"""The arithmetic that one statement shows: "2 x $180 + $95 = $455", "34% (428 of 1,260)", "from 80 to 92, up 15%"."""

import math
import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import combinations, islice, permutations, takewhile
from operator import add, sub

from otel_evidence._checker.expectations import Expected, amounts, kind, summed, worked
from otel_evidence._checker.statements import Statement
from otel_evidence._text.cues import opens_with, says
from otel_evidence._text.values import Sort, Value

# What stands between two numbers of a sum: " nights x ", "/kg + ", " + 儿童"
_JOINT = re.compile(r"(?:/?[^\W0-9]{1,12}| [^\W0-9]{1,12}){0,2}? ?([-+×*/÷]|(?<= )x(?= )) ?(?:[^\W0-9]{1,12} ?){0,2}")
_EQUALS = re.compile(r"(?:/?[^\W0-9]{1,12}| [^\W0-9]{1,12}){0,2} ?[=≈] ?(?:约|about )?")
# An operator that is spelled out: " nights at ", " plus ", 晚每晚
_IN_WORDS = re.compile(r"[^,:;=]{0,24}(?:\b(?:at|plus|minus|less|times|and|of|by)\b|[@加减乘除每按和])[^,:;=]{0,16}")
_MORE = re.compile(r"[-+×*/÷()^²]|\bx\b")
# Between a part and its whole, either way round: "428 of the 1,260", "10/650", 263笔订单中有28笔
_OF = re.compile(r"(?: [a-z]{2,12})? (?:out )?of (?:the |all |your )?| ?/ ?|[^\W0-9]{0,5}[中里]，?[有共]?")
# Between such a pair and its percentage: " rows (", " of rides (", ", or about "
_GLOSS = re.compile(r"[^,;:()0-9]{0,30}(?:\(|, or |, an? [a-z ]{0,12}rate of )(?:about |约)?")
# Between a whole and its first part
_PARTS_FOLLOW = re.compile(r"[^,，;0-9]{0,40}(?::|，其中|[里中]，)[^,，;0-9]{0,12}")
_LISTED = re.compile(r"[^,，:]{0,40}:(?![0-9])(.+)|[^,，:(0-9]{0,16}\(([^()0-9]{3,200})\)")
_ASIDE = re.compile(r"\([^)]{0,80}\)|\"[^\"]{0,80}\"")
_AND = re.compile(r",? and |, |、|和|以及")
_MORE_THINGS = re.compile(r"\b(?:both|including|such as|e\.g|etc|others)\b|等")
_MAX_AMOUNTS, _FEW = 7, 12


def expected(said: Value, statement: Statement) -> Iterator[Expected]:
    """What the other amounts of its statement give, or those just before it."""
    own = [value for value in amounts(statement) if value is not said and value.number]
    own = sorted(own, key=lambda value: abs(value.start - said.start))[:_MAX_AMOUNTS]
    own.sort(key=lambda value: value.start)
    for pair in combinations(own, 2) if said.unit == "percent" else ():
        if kind(pair[0]) == kind(pair[1]) != "percent":
            is_only = sum(kind(value) == kind(pair[0]) for value in own) == 2
            yield from percentages(said, statement, pair, is_only=is_only)
    alike = [value for value in own if kind(value) == kind(said)]
    yield from _totals(said, statement, alike)
    yield from (worked("sum", add, *pair) for pair in combinations(alike, 2))

    is_gap = is_relative(said, statement)
    earlier = [value for value in _before(statement) if kind(value) == kind(said)] if is_gap and len(alike) < 2 else []
    is_plain = len(alike or earlier) == 2 and (bool(alike) or said.unit != "percent")
    for pair in combinations([*alike, *earlier[:4]], 2):
        is_few = kind(said) is None and pair[0].number <= _FEW
        yield worked("difference", sub, *pair, binds=is_gap and is_plain and not is_few)
    if kind(said) == "money" and says("total", statement.clause_text(said.start)):
        near = own if len(own) > 1 else [*own, *islice(_before(statement), 2)]
        for price, times in permutations(near, 2):
            if kind(price) == "money" and kind(times) in (None, "duration") and times.step == 1:
                product = worked("product", float(times.number).__mul__, price)
                yield product._replace(operands=(price, times), binds=len(near) == 2)


def _before(statement: Statement) -> Iterator[Value]:
    """The amounts of the two statements before it, the latest first."""
    for earlier in filter(None, (statement.previous, statement.previous and statement.previous.previous)):
        yield from (value for value in reversed(amounts(earlier)) if value.number)


def enumerated(said: Value, statement: Statement) -> int:
    """How many things it goes on to name, as in "three meetings: A, B and C" or "two votes (Ann, Bo)"; else 0."""
    if statement.items:
        return statement.items
    listed = _LISTED.match(statement.lowered, said.end)
    things = _ASIDE.sub("", listed[1] or listed[2]) if listed else ""
    return len(_AND.split(things)) if (", " in things or "、" in things) and not _MORE_THINGS.search(things) else 0


def is_relative(said: Value, statement: Statement) -> bool:
    """Whether it is told as a distance from another amount or a share of one, and so is not that amount itself."""
    lowered = statement.lowered
    return said.sort is Sort.QUANTITY and bool(
        opens_with("by so much", lowered, said.end + lowered.startswith(" ", said.end))
        or says("differs by", lowered[max(0, said.start - 24) : said.start])
    )


def percentages(said: Value, statement: Statement, pair: tuple[Value, Value], *, is_only: bool) -> Iterator[Expected]:
    """`is_only` if no other two amounts can be meant."""
    text = statement.lowered
    start, end = statement.clauses[statement.clause_at(said.start)]
    before, after = text[max(start, said.start - 26) : said.start], text[said.end : end][:12]
    small, large = sorted(pair, key=lambda value: abs(value.size))
    is_own = all(value in statement.values for value in pair)
    is_of = is_own and _OF.fullmatch(text, pair[0].end, pair[1].start)
    gap = (pair[1].end, said.start) if pair[1].end <= said.start else (said.end, pair[0].start)
    is_share = (is_of or (is_only and abs(large.number) > _FEW)) and says("share", before)
    is_told = bool(is_share or (is_of and _GLOSS.fullmatch(text, *gap)))
    rose = bool(says("up", before + after[:8]) or says("above", after) or before.endswith("+"))
    fell = bool(says("down", before + after[:8]) or says("below", after))

    if is_told or not (rose or fell):
        yield worked("share", lambda a, b: 100 * a / b, small, large, binds=is_told)
        yield worked("share", lambda a, b: 100 * b / a, small, large)
        yield worked("share", lambda a, b: 100 - 100 * a / b, small, large)
        if not is_of:
            yield worked("growth", _growth, small, large)
        if is_own and not is_of:  # "30 won and 10 lost"
            yield from (worked("share", lambda a, b: 100 * a / (a + b), *both) for both in (pair, pair[::-1]))
    elif is_own and is_relative(small, statement):  # the change itself, and where it began or ended
        is_start = says("starting from", text[: large.start]) is not None
        for sign in [0] if is_start else [-1] * rose + [1] * fell:
            if abs(large.size) > 3 * abs(small.size) or sign >= 0:
                yield worked("growth", partial(_of_start, sign), small, large, binds=is_only)
    else:  # a rise is reckoned from the smaller, and a fall from the larger
        for old, new in [(small, large)] * rose + [(large, small)] * fell:
            yield worked("growth", _growth, old, new, binds=is_only)


def _growth(old: float, new: float) -> float:
    return 100 * (new - old) / old


def _of_start(sign: int, change: float, end: float) -> float:
    return 100 * change / (end + sign * change)


def _totals(said: Value, statement: Statement, alike: Sequence[Value]) -> Iterator[Expected]:
    """Of the parts that follow it, as in "64 crew: 26, 14, 14 and 10", or of those before a word for a total."""
    text = statement.lowered
    before = [value for value in alike if value.start < said.start]
    after = list(takewhile(lambda value: abs(value.size) <= abs(said.size), alike[len(before) :]))
    if len(after) > 1:
        yield summed(after, binds=_PARTS_FOLLOW.fullmatch(text, said.end, after[0].start) is not None)
    if len(before) > 1:
        yield summed(before, binds=says("total", text[before[-1].end : said.start]) is not None)


def result_before(said: Value, statement: Statement) -> float | None:
    """None unless the whole of a plain sum stands before the value's equals sign, and nothing is added after it."""
    text = statement.lowered
    if (
        said.sort is not Sort.QUANTITY
        or ("=" not in text and "≈" not in text)
        or _MORE.match(text[said.end :].lstrip())
    ):
        return None
    terms = [value for value in statement.values if value.end <= said.start and value.sort is Sort.QUANTITY]
    if not terms or not _EQUALS.fullmatch(text, terms[-1].end, said.start):
        return None
    chain = [terms.pop()]
    signs: list[str] = []
    while terms and (joint := _JOINT.fullmatch(text, terms[-1].end, chain[0].start)):
        chain.insert(0, terms.pop())
        signs.insert(0, joint[1])
    is_cut = _MORE.search(text[: chain[0].start].rpartition(":")[2][-4:]) or (
        terms and _IN_WORDS.fullmatch(text, terms[-1].end, chain[0].start)
    )
    is_mixed = len({value.scale for value in (*chain, said) if value.unit == said.unit}) > 1
    is_rate = any(
        value.unit == "percent" != said.unit and sign in "+-" for sign, value in zip(signs, chain[1:], strict=True)
    )
    return _evaluate(chain, signs, said) if signs and not (is_cut or is_mixed or is_rate) else None


def _evaluate(chain: Sequence[Value], signs: Sequence[str], said: Value) -> float | None:
    first, *rest = (value.number / (100 if value.unit == "percent" != said.unit else 1) for value in chain)
    terms = [first]
    for sign, number in zip(signs, rest, strict=True):
        if sign in "+-":
            terms.append(number if sign == "+" else -number)
        elif sign in "/÷":
            if not number:
                return None
            terms[-1] /= number
        else:
            terms[-1] *= number
    return total if math.isfinite(total := sum(terms)) else None
