"""How a value might be written in the evidence, so that a plain search of the text can find it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from otel_evidence._checker.documents import Document
from otel_evidence._checker.equality import MAGNITUDES, tolerance
from otel_evidence._text.dates import MONTH_NAMES, WEEKDAY_NAMES
from otel_evidence._text.numerals import ENGLISH
from otel_evidence._text.quantities import PAID_SHARE
from otel_evidence._text.units import UNITS, family
from otel_evidence._text.values import Sort, Value

_WORDS = {number: word for word, number in ENGLISH.items()}
_MAX_NUMBERS = 12
_QUARTER = re.compile("(20[0-9]{2})q([1-4])")


def places_of(value: Value, written: str, documents: Sequence[Document]) -> Sequence[Sequence[int]]:
    """In each document. `written` is the value as the answer has it, in lower case. A place is only a hint."""
    for needle in _exact_needles(value, written):
        found = [one.places_of(needle) if needle in one.lowered else () for one in documents]
        if any(found):
            whole = [
                [at for at in places if one.ends_token(at + len(needle))]
                for one, places in zip(documents, found, strict=True)
            ]
            return whole if value.sort is Sort.CODE and any(whole) else found
    loose = list(_calendar_needles(value))
    return [
        [
            at
            for needle in (_number_needles(value, one) if value.sort is Sort.QUANTITY else loose)
            for at in one.places_of(needle)
        ]
        for one in documents
    ]


def _exact_needles(value: Value, written: str) -> Iterator[str]:
    """Those too particular to be there by chance, so that the first to be found ends the search."""
    if value.sort is Sort.CODE:
        yield from filter(None, _code_needles(value, written))
    elif value.sort is Sort.QUANTITY and len((plain := f"{abs(value.number):.12g}").strip("0.")) >= 3:
        yield plain


def _number_needles(value: Value, document: Document) -> Iterable[str]:
    number, room = abs(value.number), tolerance(value)
    needles = [
        written
        for factor in _factors(value)
        for written in document.numbers_between((number - room) * factor, (number + room) * factor)[:_MAX_NUMBERS]
    ]
    if number in _WORDS:
        needles += [_WORDS[int(number)] + " ", _WORDS[int(number)] + "-"]
    if number.is_integer() and 0 < number < 100 and not document.text.isascii():
        needles += _numerals(int(number))
    if (value.unit, value.scale) == UNITS["日"] and number < 32:
        needles.append(f"-{number:02.0f}")  # it may be a day of the month
    if value.unit == "duration" and 60 <= value.size < 86_400:
        clocks = (divmod(int(size), 60) for size in (value.size, value.size // 60) if size < 1440)
        needles += (f"{hour:0{width}}:{minute:02}" for hour, minute in clocks for width in (1, 2) if minute)
    if value.noun == PAID_SHARE:
        needles.append(f"{1 - number / 100:g}")
    if number.is_integer() and number >= 1000:
        needles.append(f"{number:.0f}")
    return dict.fromkeys(needles)


def _factors(value: Value) -> list[float]:
    """What the number may be multiplied by to give the one that is written."""
    factors = [1.0]
    if value.unit == "percent" or family(value.unit) == "money":
        factors.append(0.01 if value.unit == "percent" else 100)
    if value.unit and family(value.unit) != "money":
        factors += (value.scale / scale for scale in _scales(value.unit) if scale != value.scale)
    if value.unit == "count" and value.step < 1:
        factors.append(1000)  # cores
    if value.unit == "data":
        factors += (1.024**power * 1000**power for power in (1, 2, 3))
    if value.step <= 1 and abs(value.number) >= 100 * value.step:
        factors += MAGNITUDES
    return factors + [1 / size for size in MAGNITUDES if abs(value.number) >= size / 10]


@cache
def _scales(dimension: str) -> list[float]:
    return sorted({unit.scale for unit in UNITS.values() if unit.dimension == dimension})


def _numerals(number: int) -> list[str]:
    tens, ones = divmod(number, 10)
    digits = " 一二三四五六七八九"
    written = (digits[tens] if tens > 1 else "") + ("十" if tens else "") + digits[ones].strip()
    return [written, "两"] if number == 2 else [written]


def _code_needles(value: Value, written: str) -> Iterator[str]:
    yield value.name if value.unit in ("link", "file") else written.lstrip("#")
    yield value.name
    if value.unit == "secret":
        return
    if quarter := _QUARTER.fullmatch(value.name):
        yield from (f"{quarter[1]}-{3 * int(quarter[2]) - back:02}" for back in range(3))
    if value.unit == "file":
        yield value.name.rpartition("/")[2]
    elif value.unit == "phone":
        yield value.name[-4:]
    elif digits := written.lstrip("abcdefghijklmnopqrstuvwxyz#_- "):
        yield digits


def _calendar_needles(value: Value) -> Iterator[str]:
    if value.sort is Sort.WEEKDAY:
        day = value.readings[0][0]
        yield from (WEEKDAY_NAMES[day][:3], "周" + "一二三四五六日"[day], "星期" + "一二三四五六日"[day])
    elif value.sort is Sort.TIME:
        for hour, minute in value.readings:
            for shown in dict.fromkeys((hour, hour % 12 or 12)):
                yield from (f"{shown}:{minute:02}", f"{shown:02}:{minute:02}", f"{shown}点", f"{hour:02}{minute:02}")
                yield from (
                    (f"{shown}:0", f"{shown} am", f"{shown} pm", f"{shown}am", f"{shown}pm") if not minute else ()
                )
    elif value.sort is Sort.DATE:
        for year, month, day in value.readings:
            if not month:
                yield str(year)
                continue
            yield from (MONTH_NAMES[month - 1][:3], f"{month}月", f"{month} 月")
            if day:
                yield from (f"{month:02}{mark}{day:02}" for mark in "-/.")
                yield from (f"{month}/{day}", f"{day:02}/{month:02}", f"{day:02}.{month:02}", f", {month}, {day}")
                yield from [f"{year}{month:02}{day:02}"] if year else ()
            else:
                yield f"-{month:02}"
