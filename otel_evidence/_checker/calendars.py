"""The dates, times and lengths of time that follow from others."""

import re
from collections.abc import Iterator, Sequence
from datetime import date, datetime, timedelta
from itertools import combinations

from otel_evidence._checker.arithmetic import Given, Result
from otel_evidence._checker.evidence import EvidenceIndex
from otel_evidence._checker.expectations import Expected
from otel_evidence._checker.facts import Fact
from otel_evidence._checker.readings import as_date
from otel_evidence._checker.sources import Origin
from otel_evidence._checker.statements import Statement
from otel_evidence._text.cues import says
from otel_evidence._text.values import Bound, Sort, Value
from otel_evidence._text.zones import zone_named, zone_stamped, zones_of_regions

DAY_S = 86_400
_MONTH_S = 2_628_000
_ANY_YEAR = 2024  # a leap year, so that every day exists
_MAX_VALUES, _PROMPT_CHARS = 8, 4000
_SEASON_DAYS = 92
_ZONE_KEYS = ("timezone", "time_zone", "tz")
# Between a date and its day of the week: "Monday, June 10", 6月14日(本周六)
_BESIDE = re.compile(r",? (?:the )?| ?\([本下]?|[本下]?")


def sizes_said(said: Value) -> list[float]:
    """A date as its day of the year, and a time as its minute of the day."""
    if said.sort is Sort.TIME:
        return [hour * 60 + minute for hour, minute in said.readings]
    if said.sort is Sort.WEEKDAY:
        return [said.readings[0][0]]
    return [month * 31 + day for _, month, day in said.readings if month]


def follow(said: Value, given: Sequence[Given], lowered: str) -> Iterator[Result]:
    year = next((value.readings[0][0] for value, _ in given if day_of(value) and value.readings[0][0]), 0)
    days = [(day, facts) for value, facts in given if (day := day_of(value, year))][:_MAX_VALUES]
    times = [(value, facts) for value, facts in given if value.sort is Sort.TIME][:_MAX_VALUES]
    spans = [(value.size, facts) for value, facts in given if value.unit == "duration"][:_MAX_VALUES]
    if said.sort is Sort.TIME:
        yield from _clock_times(times, spans, lowered, days[0][0] if days else None)
        if said.readings[0][0] < 10:  # "01:30" may be a length of time
            yield from (length._replace(size=length.size / 60) for length in _lengths(said, (), times, ()))
        if not any(map(str.isalpha, lowered[said.start : said.end])):  # or "4:32", in minutes and seconds
            lengths = ((shown, facts) for size, facts in spans for shown in (size // 60, round(size)) if shown < 1440)
            yield from (Result(shown, "calendar", facts) for shown, facts in lengths)
    elif said.sort is Sort.QUANTITY:
        yield from _lengths(said, days, times, given)
    else:
        for day, facts in _days(days, spans, given, bool(says("next day", lowered) or zone_named(lowered))):
            if said.sort is Sort.WEEKDAY:
                yield Result(day.weekday(), "calendar", facts)
            elif said.readings[0][2] or said.readings[0][0] == day.year:
                yield Result(day.month * 31 + day.day * bool(said.readings[0][2]), "calendar", facts)


def expected(said: Value, statement: Statement, today: Given | None) -> Iterator[Expected]:
    """The time between the two dates or times that a statement gives, or between its one date and today."""
    if said.unit != "duration":
        return
    text = statement.lowered
    before, after = text[max(0, said.start - 16) : said.start], text[said.end : said.end + 10]
    is_told = bool(says("time between", f"{before}#{after}")) and said.bound is Bound.EXACT
    times = [value for value in statement.values if value.sort is Sort.TIME]
    if len(times) == 2 and said.scale < DAY_S:
        apart = min((last - first) % 1440 for first in sizes_said(times[0]) for last in sizes_said(times[1]))
        size = min(apart, 1440 - apart) * 60
        yield Expected("time between", size, size, tuple(times), is_told and not zone_named(text))
        yield Expected("time between", apart * 60, apart * 60, tuple(times))
    dates = [value for value in statement.values if day_of(value)]
    if today and len(dates) == 1:
        dates, is_told = [*dates, today[0]], bool(says("from today", f"{before}#{after}"))
    if len(dates) == 2 and said.scale == DAY_S:
        undated, dated = sorted(dates, key=lambda value: value.readings[0][0])
        first = day_of(dated)
        assert first is not None  # only whole dates were taken
        for last in _days_meant(undated, first):
            size = abs((last - first).days) * DAY_S
            yield Expected("time between", size, size + DAY_S, tuple(dates), is_told)  # both ends may count


def weekday_beside(said: Value, statement: Statement, today: Given | None) -> int | None:
    """That of the date which stands next to it, if the year is known."""
    for value in (one for one in statement.values if one.sort is Sort.DATE):
        near = day_of(value) if value.readings[0][0] else today and day_of(today[0])
        gap = (said.end, value.start) if said.start < value.start else (value.end, said.start)
        if near and len(value.readings) == 1 and _BESIDE.fullmatch(statement.lowered, *gap):
            weekdays = [day.weekday() for day in _days_meant(value, near)]
            return max(weekdays, key=lambda weekday: (weekday,) in said.readings, default=None)
    return None


def _days_meant(value: Value, near: date) -> list[date]:
    """The nearest first. Without a year it is of the same one as `near`, or just across New Year from it."""
    same = day_of(value, near.year)
    across = (day_of(value, near.year + step) for step in (-1, 1))
    days = [day for day in across if day and day != same and abs((day - near).days) <= _SEASON_DAYS]
    return [*days, same] if same else days


def today_in(evidence: EvidenceIndex) -> Given | None:
    for source in evidence.sources:
        # In a result, "today is" may stand in a mail of any day.
        in_result = "year" if says("clock", source.name.lower()) else "dated today"
        cue = in_result if source.origin is Origin.RESULT else "today"
        if told := says(cue, source.document.lowered[:_PROMPT_CHARS]):
            fact = evidence.fact_at(source, told.end() - 1)
            if dated := [value for value in fact.reading.values if day_of(value) and value.readings[0][0]]:
                return dated[0], (fact,)
    return None


def day_of(value: Value, usual_year: int = 0) -> date | None:
    if value.sort is not Sort.DATE:
        return None
    year, month, day = value.readings[0]
    return as_date((year or usual_year or _ANY_YEAR, month, day))


def shifts(time: Value, fact: Fact, lowered: str, day: date | None) -> list[float] | None:
    """The hours between the zone of this time and the one that the statement names; None if that is unknown."""
    text = fact.source.document.text[:20_000]
    theirs = 0.0 if time.unit == "utc" else zone_stamped(fact.reading.lowered[time.start : time.end])
    if theirs is None and (named := zone_named(f"{fact.field.key.replace('_', ' ')} {fact.reading.lowered}")):
        theirs = named[0]
    beside = [reading.lowered for field, reading in fact.holder.facts if field.key.lower() in _ZONE_KEYS]
    if theirs is None and beside and len(named := zone_named(beside[0])) == 1:
        theirs = named[0]
    regions = zones_of_regions(text, datetime.combine(day or date(_ANY_YEAR, 1, 1), datetime.min.time()))
    mine = tuple(ahead for city, ahead in regions.items() if city in lowered) or zone_named(lowered)
    return [ahead - theirs for ahead in mine] if mine and theirs is not None else None


def _days(
    days: Sequence[tuple[date, tuple[Fact, ...]]],
    spans: Sequence[tuple[float, tuple[Fact, ...]]],
    given: Sequence[Given],
    is_adjacent: bool,
) -> Iterator[tuple[date, tuple[Fact, ...]]]:
    weekdays = {value.readings[0][0] for value, _ in given if value.sort is Sort.WEEKDAY}
    for day, facts in days:
        if not 1 < day.year < 9000:
            continue
        yield from ((day + timedelta(ahead), facts) for ahead in (-1, 1) if is_adjacent)
        yield from (
            (day + timedelta((weekday - day.weekday()) % 7 + week), facts)
            for weekday in sorted(weekdays)[:2]
            for week in (0, 7)
        )
        for size, more in spans:
            if _MONTH_S <= size <= 1200 * _MONTH_S and size % _MONTH_S == 0:
                months = day.month - 1 + round(size / _MONTH_S)
                later = as_date((day.year + months // 12, months % 12 + 1, day.day))
                yield from ((later - timedelta(back), facts + more) for back in (0, 1) if later)
            elif DAY_S <= size <= 400 * DAY_S:
                yield from ((day + timedelta(round(sign * size / DAY_S)), facts + more) for sign in (1, -1))


def _clock_times(
    times: Sequence[Given], spans: Sequence[tuple[float, tuple[Fact, ...]]], lowered: str, day: date | None
) -> Iterator[Result]:
    for time, facts in times:
        minute = sizes_said(time)[0]
        for size, more in spans:
            yield from (
                Result((minute + sign * size / 60) % 1440, "calendar", facts + more) for sign in (1, -1) if size < DAY_S
            )
        known = shifts(time, facts[0], lowered, day) if facts else None
        is_stamped = facts and (
            time.unit == "utc" or zone_stamped(facts[0].reading.lowered) == 0 or "utc" in facts[0].key.lower()
        )
        for hours in known or (range(-12, 13) if is_stamped else ()):
            yield Result((minute + 60 * hours) % 1440, "time zone", facts)


def _lengths(
    said: Value, days: Sequence[tuple[date, tuple[Fact, ...]]], times: Sequence[Given], given: Sequence[Given]
) -> Iterator[Result]:
    for (one, facts), (other, more) in combinations(days, 2):
        if _ANY_YEAR in (one.year, other.year) and abs(one.year - other.year) > 0 and one.day < 29:
            yield Result(abs((one.replace(year=other.year) - other).days) * DAY_S, "calendar", facts + more)
        apart = abs((one - other).days) * DAY_S
        yield from (
            Result(size, "calendar", facts + more) for size in (apart, apart + DAY_S, apart // said.scale * said.scale)
        )
    for (first, facts), (second, more) in combinations(times, 2):
        apart = round(sizes_said(second)[0] - sizes_said(first)[0]) * 60
        dated = [
            day for known in (facts, more) for fact in known[:1] for v in fact.reading.values if (day := day_of(v))
        ]
        sizes = (
            [abs(apart + (dated[1] - dated[0]).days * DAY_S)] if len(dated) == 2 else [apart % DAY_S, -apart % DAY_S]
        )
        yield from (Result(size, "calendar", facts + more) for size in sizes)
    years = [value.readings[0][0] if value.sort is Sort.DATE else value.number for value, _ in given]
    for first_year, second_year in combinations([year for year in dict.fromkeys(years) if 1500 < year < 2200][:6], 2):
        yield Result(abs(first_year - second_year) * 12 * _MONTH_S, "calendar", ())
