"""Reads which hours a text gives for which days of the week."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from otel_evidence._text.values import Sort, Value

_DAYS = {
    range(7): r"every ?day|daily|(?:seven|7) days a week|all week|throughout the week|each day|每天|每日",
    range(5): r"weekdays|工作日",
    range(5, 7): r"weekends?|周末",
}
_NAMED_DAYS = [(days, re.compile(pattern)) for days, pattern in _DAYS.items()]
# Between the days of "Monday, Tuesday and Friday"; not the "and on" that starts other hours.
_JOINS_DAYS = re.compile(r"[ ,、和及&/]{0,3}(?:and )?")


class Hours(NamedTuple):
    days: frozenset[int]
    #: None of them for days that are closed.
    times: Sequence[Value]


class _Mark(NamedTuple):
    start: int
    end: int
    days: Sequence[int]
    time: Value | None = None


def timetable(lowered: str, values: Sequence[Value]) -> list[Hours]:
    """Nothing, unless days and their hours take turns so that each has one reading."""
    marks = sorted(_marks(lowered, values), key=lambda mark: (mark.start, mark.end))
    groups = [part for is_days, run in groupby(marks, lambda m: bool(m.days)) for part in _parts(list(run), lowered)]
    pairs = list(zip(groups[::2], groups[1::2], strict=False))
    if len(groups) % 2 or any(bool(one[0].days) == bool(other[0].days) for one, other in pairs):
        return []
    both = [[*one, *other] for one, other in pairs]
    return [Hours(frozenset(d for m in some for d in m.days), [m.time for m in some if m.time]) for some in both]


def _marks(lowered: str, values: Sequence[Value]) -> Iterator[_Mark]:
    for value in values:
        if value.sort is Sort.WEEKDAY:
            yield _Mark(value.start, value.end, value.readings[0])
        elif value.sort is Sort.TIME or (value.sort is Sort.STATE and value.name == "closed"):
            yield _Mark(value.start, value.end, (), value if value.sort is Sort.TIME else None)
    for days, pattern in _NAMED_DAYS:
        yield from (_Mark(*found.span(), days) for found in pattern.finditer(lowered))


def _parts(run: Sequence[_Mark], lowered: str) -> Iterator[Sequence[_Mark]]:
    """Days that words stand between belong to different hours, and so do times with a "closed" among them."""
    start = 0
    for at in range(1, len(run)):
        before, mark = run[at - 1], run[at]
        if mark.days:
            is_apart = before.end < mark.start and not _JOINS_DAYS.fullmatch(lowered, before.end, mark.start)
        else:
            is_apart = before.time is None or mark.time is None
        if is_apart:
            yield run[start:at]
            start = at
    yield run[start:]
