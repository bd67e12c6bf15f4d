"""Whether a value in the answer says the same as one in the evidence."""

import re
from collections.abc import Callable
from datetime import date
from itertools import product
from math import log

from otel_evidence._checker.facts import Mention
from otel_evidence._text.units import CURRENCIES, family
from otel_evidence._text.values import Bound, Sort, Value
from otel_evidence._text.words import GENERAL

_SHORT_SIZE = re.compile(r"([0-9]{1,6}(?:\.[0-9]{1,3})?)([KMGT])i?\b")
_DIGIT_RUN = re.compile("[0-9]+")
#: The most that rounding may change a value, and the most by which a value may pass "over" or "under".
_ROUNDING, _BEYOND = 0.05, 1.5
_LOOSE = frozenset([Bound.ABOUT, Bound.ABOVE, Bound.BELOW])
_CONVERTED = frozenset(["percent", "celsius", "fahrenheit", "data", "money"])
_IMPLIED_STATES = {("shipped", "delivered"), ("pending", "processing"), ("processing", "pending")}
_ALIKE_STATES = ({"approved", "confirmed", "completed", "succeeded"}, {"rejected", "failed"}, {"inactive", "suspended"})


def comparable(said: Value, seen: Value) -> bool:
    """Whether the two could be values of the same thing."""
    if said.sort is not seen.sort:
        return False
    if said.unit == seen.unit or said.sort is not Sort.QUANTITY:
        return said.unit == seen.unit
    if seen.unit == "label":
        return said.unit in (None, "count", "label")
    if said.unit is None or seen.unit is None or family(said.unit) == family(seen.unit):
        return True
    if seen.unit_is_guessed:
        return family(said.unit) != "money"
    # A number before a word is taken for a count, but "187.44 today" counts nothing.
    count = said if said.unit == "count" else seen if seen.unit == "count" else None
    return count is not None and (count.step < 1 or count.noun in GENERAL or (count is said and said.number >= 100))


def is_plain(said: Value) -> bool:
    """Whether `equal` is quick for it. A bound or a unit that may be converted takes five times as long."""
    return said.unit not in _CONVERTED and said.bound not in _LOOSE


def equal(said: Value, seen: Value) -> bool:
    rule = _RULES.get((said.sort, seen.sort))
    return rule is not None and rule(said, seen)


def may_be_part(said: Value) -> bool:
    """Whether `is_part_of` can hold for this value at all."""
    if said.sort is Sort.QUANTITY:
        return (said.unit in (None, "count") and said.step == 1) or said.unit == "data" or said.scale == 60
    return said.name.isdigit() if said.sort is Sort.CODE else said.sort is Sort.DATE and not said.readings[0][1]


def is_part_of(said: Value, seen: Mention) -> bool:
    """Whether a bare number is a date's year or day, an hour, or the digits of a code; or a code's digits a number."""
    other = seen.value
    if said.sort is Sort.CODE:
        return other.sort is Sort.QUANTITY and said.name == f"{other.number:.0f}"
    if said.sort is Sort.DATE:
        return other.sort is Sort.QUANTITY and said.readings == ((other.number, 0, 0),)
    if not may_be_part(said):
        return False
    if said.unit == "data":  # as `du` and Kubernetes write it: "296G", "2Gi"
        size = _SHORT_SIZE.match(seen.fact.text, other.start)
        return size is not None and (float(size[1]), 1000 ** "BKMGT".index(size[2])) == (said.number, said.scale)
    if said.unit == "duration":  # "47m"
        return other.unit == "length" and seen.fact.text[other.start : other.end] == f"{said.number:g}m"
    if other.sort is Sort.DATE:
        return any(said.number == year or (said.number == day and not said.unit) for year, _, day in other.readings)
    if other.sort is Sort.TIME:
        return not said.unit and any(said.number in (hour, hour - 12) for hour, _ in other.readings)
    digits = f"{abs(said.number):.0f}"
    if other.sort is Sort.QUANTITY:
        return len(digits) in (3, 4) and other.number > 10**7 and f"{other.number:.0f}".endswith(digits.zfill(4))
    runs = _DIGIT_RUN.findall(seen.fact.text, other.start, other.end)
    return any(run.lstrip("0") == digits or (len(digits) > 2 and run.endswith(digits.zfill(4))) for run in runs)


def close(said: Value, number: float) -> bool:
    """Whether what was said is this number, given in the same unit, as far as it was rounded or bounded."""
    stated = said.number
    if family(said.unit) != "degrees" and (stated >= 0 or said.unit in CURRENCIES):
        stated, number = abs(stated), abs(number)  # the direction is in the words: "down 1.2%", "a refund of $5"
    off = abs(stated - number)
    if off <= said.step * 0.5001 and (
        said.step < 1 or off <= _ROUNDING * abs(number) or family(said.unit) == "degrees"
    ):
        return True
    if said.bound is Bound.ABOUT:
        return off <= max(said.step / 2, min(2 * _ROUNDING * abs(number), _last_place(said)))
    if said.bound is Bound.ABOVE:
        return stated < number <= stated * _BEYOND
    return said.bound is Bound.BELOW and stated / _BEYOND <= number < stated


def as_date(reading: tuple[int, ...]) -> date | None:
    try:
        return date(*reading)
    except ValueError:
        return None


def _last_place(said: Value) -> float:
    """The worth of the last digit that is not zero: 100 in "about 1,200"."""
    digits = f"{abs(said.number):.0f}"
    return max(said.step, 10.0 ** (len(digits) - len(digits.rstrip("0")))) if said.step >= 1 else said.step


def _in_unit_of(said: Value, seen: Value) -> tuple[float, ...]:
    """What the value seen may be in the unit that was said."""
    if seen.bound in (Bound.ABOVE, Bound.BELOW) and said.bound is seen.bound and said.size != seen.size:
        return ()  # two limits, not a value and its bound
    if said.unit == "percent" and (seen.unit is None or seen.unit_is_guessed) and abs(seen.number) <= 1:
        return seen.number, seen.number * 100
    if said.unit == "money" and seen.unit is None:
        return seen.number, seen.number / said.scale  # "20 cents"
    if said.unit == "data" and seen.unit is None and seen.step >= 1000:
        return (seen.size / said.scale,)  # "512M"
    if said.unit in (None, "count") or family(said.unit) != family(seen.unit):
        return seen.number, seen.size
    if said.unit == "data":
        return seen.size / said.scale, seen.number * 1024 ** round(log(seen.scale / said.scale, 1000))
    if {said.unit, seen.unit} == {"celsius", "fahrenheit"}:
        return (seen.number * 1.8 + 32 if seen.unit == "celsius" else (seen.number - 32) / 1.8,)
    if (
        said.unit != seen.unit
        and not {said.unit, seen.unit} & {"money", "degrees"}
        and {said.unit, seen.unit} != {"cny", "jpy"}
    ):
        return ()  # another currency
    return (seen.size / said.scale,)


def _same_quantity(said: Value, seen: Value) -> bool:
    is_apart = abs(abs(said.number) - abs(seen.number)) > said.step
    if is_apart and (said.scale == seen.scale or seen.unit is None) and is_plain(said):
        return False  # the common case, and much the quickest
    return comparable(said, seen) and any(close(said, size) for size in _in_unit_of(said, seen))


def _same_date(said: Value, seen: Value) -> bool:
    """A date may leave parts out. It may add a year to a day, since the year is usually plain."""
    for (year, month, day), (seen_year, seen_month, seen_day) in product(said.readings, seen.readings):
        if day in (0, seen_day) and month in (0, seen_month) and (year in (0, seen_year) or (month and not seen_year)):
            return True
    return False


def _same_reading(said: Value, seen: Value) -> bool:
    return not set(said.readings).isdisjoint(seen.readings)


def _falls_on(weekday: Value, seen: Value) -> bool:
    return any((day := as_date(reading)) and (day.weekday(),) in weekday.readings for reading in seen.readings)


def _same_state(said: Value, seen: Value) -> bool:
    names = {said.name, seen.name}
    return len(names) == 1 or (said.name, seen.name) in _IMPLIED_STATES or any(names <= s for s in _ALIKE_STATES)


def _same_code(said: Value, seen: Value) -> bool:
    if said.unit == "phone" == seen.unit:
        return said.name.endswith(seen.name) or seen.name.endswith(said.name)  # with or without the country
    if said.unit == "link" == seen.unit and "/" not in said.name:
        return seen.name.partition("/")[0] == said.name
    return bool(said.name) and said.name.removeprefix("v") == seen.name.removeprefix("v")


_RULES: dict[tuple[Sort, Sort], Callable[[Value, Value], bool]] = {
    (Sort.QUANTITY, Sort.QUANTITY): _same_quantity,
    (Sort.DATE, Sort.DATE): _same_date,
    (Sort.TIME, Sort.TIME): _same_reading,
    (Sort.WEEKDAY, Sort.WEEKDAY): _same_reading,
    (Sort.WEEKDAY, Sort.DATE): _falls_on,
    (Sort.CODE, Sort.CODE): _same_code,
    (Sort.STATE, Sort.STATE): _same_state,
}
