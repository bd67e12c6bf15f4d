"""Finds dates, times of day and days of the week."""

import re
from collections.abc import Iterator, Set

from otel_evidence._text.lexicon import any_of
from otel_evidence._text.numerals import chinese_number
from otel_evidence._text.values import Bound, Sort, Value

MONTH_NAMES = (
    "january", "february", "march", "april", "may", "june",
    "july", "august", "september", "october", "november", "december",
)  # fmt: skip
_MONTHS = {name: n for n, full in enumerate(MONTH_NAMES, 1) for name in (full, full[:3])} | {"sept": 9}
WEEKDAY_NAMES = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_WEEKDAYS = {
    **{name: n for n, full in enumerate(WEEKDAY_NAMES) for name in (full, full + "s", full[:3])},
    **{week + day: min(n, 6) for week in ("周", "星期", "礼拜") for n, day in enumerate("一二三四五六日天")},
}

_NAMED_HOURS = {"noon": 12, "midnight": 0}
_NAMED_NUMBERS = _MONTHS | _NAMED_HOURS | {"半": 30}
_WEEK_WORDS = frozenset([*_WEEKDAYS, "week"])
#: The English words that a date or a time may be spelled with.
DATE_WORDS = frozenset([*_MONTHS, *_WEEK_WORDS, *_NAMED_HOURS])

_MONTH = rf"(?P<month>{any_of(_MONTHS)})\b\.?"
_DAY = r"(?P<day>[0-3]?[0-9])(?:st|nd|rd|th)?(?![0-9a-z%]|[.,:][0-9])"
_YEAR = r"(?P<year>[12][0-9]{3})(?![0-9])"
_HAN_NUMBER = "[0-9]{1,2}|[一二两三四五六七八九十]{1,3}"

_NUMERIC_DATES = (
    # "2026-03-05", "2026/3/5"
    re.compile(
        rf"(?<![\w-])(?<![0-9]\.){_YEAR}[-/.](?P<month>[01]?[0-9])[-/.](?P<day>[0-3]?[0-9])(?![0-9])t?", re.ASCII
    ),
    # "3/5/2026", which may be March or May; not "3/5"
    re.compile(rf"(?<![\w./-])(?P<either>[0-3]?[0-9])[-/.](?P<other>[0-3]?[0-9])[-/.]{_YEAR}", re.ASCII),
    # "date(2026, 3, 5", from a Python repr
    re.compile(rf"date(?:time)?\({_YEAR}, (?P<month>[01]?[0-9]), (?P<day>[0-3]?[0-9])"),
    # "2026-03"; not "2026-27"
    re.compile(rf"(?<![\w.-]){_YEAR}-(?P<month>0[1-9]|1[0-2])(?![\w-])", re.ASCII),
)
_SHORT_DATES = (
    # "07/21/90"; not "Java 11/17/21" or "6/12/24 months"
    re.compile(
        r"(?<![\w./-])(?:(?=0|[0-9]{1,2}/0)|(?<=\bon )|(?<=\bdue )|(?<=\bby )|^(?=.{6,8}$))"
        r"(?P<either>[0-3]?[0-9])/(?P<other>[0-3]?[0-9])/[0-9]{2}(?![0-9a-z/])"
    ),
)
_ENGLISH_DATES = (
    # "2026, March 5"
    re.compile(rf"\b{_YEAR}, {_MONTH}(?: {_DAY})?(?!,? [0-9])"),
    # "March 5th, 2026", "March 5-7"
    re.compile(rf"\b{_MONTH} (?:the )?{_DAY}(?: ?- ?(?P<last>[0-3]?[0-9])\b(?!:[0-9]))?(?:,? {_YEAR})?"),
    # "10-12 July"
    re.compile(rf"(?<![\w$.:-]){_DAY} ?- ?(?P<last>[0-3]?[0-9])(?:st|nd|rd|th)? {_MONTH}(?:,? {_YEAR})?"),
    # "5 March", "the 5th of March 2026"
    re.compile(rf"(?<![\w$.:]){_DAY}[ -](?:of )?{_MONTH}(?! (?:be|not|have)\b)(?:,?[ -]{_YEAR})?"),
    # "March 2026"
    re.compile(rf"\b{_MONTH},? (?:of )?{_YEAR}"),
    # "in May", "April deliveries"; not "may" or "jan" elsewhere
    re.compile(
        rf"(?:(?<=\bin )|(?<=since )|(?<=until )|^(?=[a-z]{{3}}$)"
        rf"|(?<![\w./@-])(?!may)(?={any_of(MONTH_NAMES)}(?![\w@]|\.\w)))"
        rf"{_MONTH}(?<!\.)"
    ),
)
_CHINESE_DATES = (
    # 7月15-25日
    re.compile(r"(?<![0-9年])(?P<month>[01]?[0-9])月(?P<day>[0-3]?[0-9])[-~至到](?P<last>[0-3]?[0-9])[日号]"),
    # 2026年3月5日, 三月五号, 3月; not 3个月
    re.compile(
        rf"(?<![0-9])(?:{_YEAR} ?年 ?)?(?P<month>{_HAN_NUMBER}) ?月(?!台)份?(?: ?(?P<day>{_HAN_NUMBER}) ?[日号]"
        r"(?:[-至到](?P<last>[0-9]{1,2})[日号])?)?"
    ),
    re.compile(rf"(?<![0-9]){_YEAR} ?年"),
)
_HAS_YEAR = re.compile("[12][0-9][0-9][0-9]")
_HALF = r"(?: ?(?P<half>[ap])(?:m\b|\.m\b\.?)| (?P<part>in the (?:morning|afternoon|evening)|at night))"
_PERIOD = r"(?:(?<!最)(?P<period>凌晨|早上|早晨|上午|中午|下午|傍晚|晚上|晚|早) ?)?"
_CLOCK_TIMES = (
    # "14:30", "2:30 pm", "09:00:00+02:00", 下午2:30; not "16:9"
    re.compile(
        rf"{_PERIOD}(?<![0-9.×])(?:(?<![0-9]:)|(?<=[0-9]{{3}}:))(?P<hour>[0-2]?[0-9]):(?P<minute>[0-5][0-9]|0)(?![0-9])"
        rf"(?::[0-5][0-9](?:\.[0-9]{{1,9}})?(?:z|[+-][01][0-9]:?[03]0(?!:))?)?(?:\+1\b)?(?:{_HALF})?"
    ),
)
_HOURS = (
    # "3.30 pm", and the 2.00 of "2.00-3.30 pm"
    re.compile(rf"(?<![\w:.$])(?P<hour>[01]?[0-9])\.(?P<minute>[0-5][0-9])(?:{_HALF}|(?= ?- ?[0-9.]{{4,5}} ?[ap]m\b))"),
    # "9 am", and the 9 of "9-11 am"
    re.compile(rf"(?<![\w:.$])(?P<hour>[01]?[0-9])(?:{_HALF}|(?= ?(?:-|to) ?[01]?[0-9] ?[ap]\.?m\b))"),
)
_CHINESE_TIMES = (
    # 下午三点半, 9点15分; not 一点 ("a little") or 三点五
    re.compile(
        rf"{_PERIOD}(?<![0-9.第])(?P<hour>(?(period)(?:{_HAN_NUMBER})|(?:[0-9]{{1,2}}|十[一二]?|"
        r"(?<=[在到于从至是])[两三四五六七八九](?![点时][:建意原理要上方])|"
        r"[两三四五六七八九](?=[点时][半整钟二三四五十0-9到至前后左开]))))"
        rf"[点时](?:(?P<minute>半|[0-9]{{2}}|[二三四五]?十[一二三四五六七八九]?)分?|[整钟])?(?![一二三四五六七八九])"
    ),
)
_OTHER_TIMES = (
    # What is left of "datetime(2026, 3, 5, 14, 30)" once its date is struck out
    re.compile(r"(?<=\x00), (?P<hour>[0-2]?[0-9]), (?P<minute>[0-5]?[0-9])(?=[,)])"),
    re.compile(r"\b(?P<hour>noon|midnight)\b"),
)
# "PT1H30M", "P1DT2H"; not "P1"
PERIOD = re.compile(r"\bp(?:([0-9]{1,3})d)?t(?:([0-9]{1,3})h)?(?:([0-9]{1,4})m)?(?:([0-9]{1,6})s)?\b")
# "7h10", "2h 5m"
HOURS_AND_MINUTES = re.compile(
    r"(?<![\w.])()([0-9]{1,2})h(?: (?=[0-9]{1,2}m))?([0-5]?[0-9](?=m)|[0-5][0-9])()(?:min|m)?\b"
)
# "2m14.503s", "1h2m3s"
WITH_SECONDS = re.compile(r"(?<![\w.])()(?:([0-9]{1,2})h ?)?([0-9]{1,3})m ?([0-5]?[0-9](?:\.[0-9]{1,9})?)s\b")
# "52:05", which no clock shows. Without a word of time it is a line and a column.
STOPWATCH = re.compile(r"(?<![\w.:+-])()()(2[5-9]|[3-9][0-9]):([0-5][0-9])(?![\w:])")
_ABOUT = ("about ", "around ", "roughly ", "approximately ", "大约", "大概")
_HAS_HALF = re.compile(r"[0-9](?: ?[ap]\.?m\b| in the [mae]| at night)")
_WEEKDAY = any_of(_WEEKDAYS)
_HAS_WEEKDAY = re.compile(r"day|mon|fri|sat|sun|tue|thu|wed|周|星期|礼拜")
_WHOLE_WEEK = re.compile(r"(?:7|seven) days a week|every day of the week|(?<=open )(?:daily|every day)")
# "Monday", "Mon-Fri", 周一至周五
_WEEKDAY_RANGE = re.compile(
    rf"(?<![a-z一两每])(?P<first>{_WEEKDAY})(?: ?(?:-|to|through|至|到) ?(?P<last>{_WEEKDAY}))?(?![a-z次])"
)


def date_patterns(text: str, spelled: Set[str]) -> tuple[re.Pattern[str], ...]:
    """The patterns worth trying on this lower-case text, in order. `spelled` has those of `DATE_WORDS` that it has."""
    return (
        (_NUMERIC_DATES if _HAS_YEAR.search(text) else ())
        + (_SHORT_DATES if text.count("/") > 1 else ())
        + (() if _MONTHS.keys().isdisjoint(spelled) else _ENGLISH_DATES)
        + (_CHINESE_DATES if "月" in text or "年" in text else ())
    )


def time_patterns(text: str, spelled: Set[str]) -> tuple[re.Pattern[str], ...]:
    return (
        (_CLOCK_TIMES if ":" in text else ())
        + (_HOURS if _HAS_HALF.search(text) else ())
        + (_CHINESE_TIMES if "点" in text or "时" in text else ())
        + (_OTHER_TIMES if "\0, " in text or not _NAMED_HOURS.keys().isdisjoint(spelled) else ())
    )


def may_name_weekday(spelled: Set[str]) -> bool:
    return not _WEEK_WORDS.isdisjoint(spelled)


def read_date(match: re.Match[str]) -> Iterator[Value]:
    parts = {name: _integer(written) for name, written in match.groupdict().items() if written}
    year = parts.get("year", 0)
    if "either" in parts:
        readings = [(year, parts["either"], parts["other"]), (year, parts["other"], parts["either"])]
    else:
        readings = [(year, parts.get("month", 0), parts.get("day", 0))]
    if valid := tuple(reading for reading in readings if reading[1] <= 12 and reading[2] <= 31):
        end = match.end() - (
            match[0][-1] == "." or (match[0][-1] == "t" and match[0][-2].isdigit() and "-" in match[0])
        )
        yield Value(Sort.DATE, match.start(), end, readings=valid)
        if "last" in parts:
            yield Value(Sort.DATE, match.start(), end, readings=((year, parts["month"], parts["last"]),))


def read_time(match: re.Match[str]) -> Iterator[Value]:
    parts = match.groupdict()
    hour, minute = _integer(parts["hour"]), _integer(parts.get("minute") or "0")
    half, period = parts.get("half"), parts.get("period")
    if part := parts.get("part"):
        half = "a" if part.endswith("morning") or (part == "at night" and hour % 12 < 6) else "p"
    if hour > 24 or minute > 59:
        return
    if hour > 12 or parts["hour"] in _NAMED_HOURS or period == "中午":
        hours = [hour % 24 if hour > 2 or not period else hour + 12]
    elif period in ("晚上", "晚") and hour % 12 < 4:
        hours = [hour % 12]
    elif half or period:
        hours = [hour % 12 + 12 * (half == "p" or period in ("下午", "傍晚", "晚上", "晚"))]
    else:
        hours = [hour] if parts["hour"][0] == "0" else [hour, (hour + 12) % 24]
    text, (start, end) = match.string, match.span()
    is_rough = minute % 5 == 0 and (text.endswith(_ABOUT, 0, start) or text.startswith(("左右", "前后"), end))
    bound = Bound.ABOVE if text.startswith("点多", end - 1) else Bound.ABOUT if is_rough else Bound.EXACT
    yield Value(Sort.TIME, start, end, bound=bound, readings=tuple((hour, minute) for hour in hours))


def read_period(match: re.Match[str]) -> Iterator[Value]:
    """A length of time in days, hours, minutes and seconds, as a number of the smallest of them."""
    parts = [(float(count), scale) for count, scale in zip(match.groups(), (86400, 3600, 60, 1), strict=True) if count]
    if parts:
        scale = parts[-1][1]
        yield Value(Sort.QUANTITY, *match.span(), "duration", sum(n * size for n, size in parts) / scale, scale)


def find_weekdays(text: str) -> Iterator[Value]:
    """A range gives each of its days. A short name such as "sat" counts only in a range, or before a date or time."""
    if not _HAS_WEEKDAY.search(text):
        return
    for match in _WHOLE_WEEK.finditer(text):
        yield from (Value(Sort.WEEKDAY, *match.span(), readings=((day,),)) for day in range(7))
    for match in _WEEKDAY_RANGE.finditer(text):
        is_short = match["first"].isascii() and len(match["first"]) == 3 < len(text)
        if match["last"] or not is_short or text.startswith((" \0", ", \0"), match.end()):
            first, last = _WEEKDAYS[match["first"]], _WEEKDAYS[match["last"] or match["first"]]
            for ahead in range((last - first) % 7 + 1):
                yield Value(Sort.WEEKDAY, *match.span(), readings=(((first + ahead) % 7,),))


def _integer(written: str) -> int:
    if written in _NAMED_NUMBERS:
        return _NAMED_NUMBERS[written]
    return int(written) if written.isascii() else int(chinese_number(written) or 99)
