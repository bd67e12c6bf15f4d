"""Hours that are told of several days, and are not those of each."""

from collections.abc import Iterator, Sequence

from otel_evidence._checker.equality import equal
from otel_evidence._checker.facts import Fact, Holder
from otel_evidence._checker.proposals import Case, Proposal
from otel_evidence._model import Code
from otel_evidence._text.cues import says
from otel_evidence._text.timetables import Hours, timetable
from otel_evidence._text.values import Sort, Value

#: Fewer days than this are some events, and no timetable.
_LEAST_DAYS = 4

_Week = dict[int, tuple[Fact, Sequence[Value]]]
#: What was told, the line of the timetable, and whether that has the day at all.
_Fault = tuple[Hours, Fact, bool]


def detect(case: Case) -> Iterator[Proposal]:
    faults = _first_faults(case)
    if all(faults) and (fault := next(iter(faults), None)):
        hours, fact, is_given = fault
        place = (hours.times[0].start, hours.times[-1].end)
        seen = fact.shown() if is_given else "nothing of one of those days"
        traits = {"days": len(hours.days) / 7, "one_timetable": len(faults) == 1}
        yield Proposal("hours.conflict", is_given, Code.VALUE_MISMATCH, *place, (fact,), seen, False, traits)


def are_borne_out(case: Case) -> bool:
    """Whether the statement gives hours by the day, and a timetable has them all."""
    return None in _first_faults(case)


def _first_faults(case: Case) -> list[_Fault | None]:
    """One for each timetable that the statement may speak of."""
    statement = case.statement
    if sum(value.sort is Sort.TIME for value in statement.values) < 2 or says("exception", statement.lowered):
        return []
    told = timetable(statement.lowered, statement.values)
    return [next(_faults(told, week), None) for week in _weeks(case)] if told else []


def _weeks(case: Case) -> list[_Week]:
    """The timetables near the statement, the nearest first."""
    weeks: dict[Holder, _Week] = {}
    dated = (fact for fact in case.found.nearest(40) if any(one.sort is Sort.WEEKDAY for one in fact.reading.values))
    for holder in dict.fromkeys(fact.holder for fact in dated if fact.is_authority):
        for fact in case.evidence.facts_of(holder):
            for hours in timetable(fact.reading.lowered, fact.reading.values):
                for day in hours.days:
                    week = weeks.setdefault(holder, {})
                    week[day] = (fact, [*week.get(day, (fact, ()))[1], *hours.times])
    return [week for week in weeks.values() if len(week) >= _LEAST_DAYS]


def _faults(told: Sequence[Hours], week: _Week) -> Iterator[_Fault]:
    """What is said of a day by name stands over what is said of the whole week."""
    of_day = {day: hours for hours in sorted(told, key=lambda hours: -len(hours.days)) for day in hours.days}
    for day, hours in sorted(of_day.items(), key=lambda pair: pair[0] not in week):
        if day not in week:
            yield from [(hours, next(iter(week.values()))[0], False)] if hours.times else ()
        elif not all(any(equal(said, seen) for seen in week[day][1]) for said in hours.times):
            yield hours, week[day][0], True
