"""Whether a value in the answer says the same as one in the evidence, and whether the two are of one kind at all."""

import re
from functools import lru_cache

from otel_evidence._checker.readings import as_date
from otel_evidence._model.names import KEY_LETTERS
from otel_evidence._text.quantities import PAID_SHARE
from otel_evidence._text.units import CURRENCIES, TEMPERATURES, UNITS, family
from otel_evidence._text.values import Bound, Sort, Value
from otel_evidence._text.words import terms

#: The most that rounding may change a value, and the most by which a value may pass "over" or "under".
_ROUNDING, _BEYOND = 0.06, 0.35
_ABOUT_MINUTES = 10
MAGNITUDES = (1e3, 1e4, 1e6, 1e8, 1e9)
#: The power that makes 1,024 of each 1,000.
_BINARY = 1.0034333
_METRES_A_SECOND = 3.6
_AMOUNTS = (None, "count", "money")
_SHAPE = str.maketrans("abcdefghijklmnopqrstuvwxyz0123456789", "a" * 26 + "9" * 10)
_IMPLIED_STATES = {("shipped", "delivered"), ("pending", "processing"), ("processing", "pending")}
_ALIKE_STATES = (
    {"approved", "confirmed", "completed", "succeeded", "accepted", "processed", "merged"},
    {"pending", "requested", "needs action", "tentative", "draft"},
    {"processing", "requested", "processed"},
    {"rejected", "failed"},
    {"inactive", "suspended"},
)
_ONE_SIGN = ({"cny", "jpy"}, {"usd", "cad"}, {"usd", "aud"}, {"usd", "hkd"})
# A commit's hash, which may be cut anywhere; not "ab1234567", which counts up.
_HASH = re.compile("(?![a-f]*[0-9]*$)[0-9a-f]{8,}")
#: "47m" and "16 pounds" each have two readings.
_SPELLED_ALIKE = ({UNITS["min"], UNITS["m"]}, {UNITS["£"], UNITS["pounds"]})
_LINES, _CORES = {None, *terms("lines, rows, 行")}, terms("cores, cpu, vcpu, 核")
_DIGIT_RUN = re.compile("[0-9]+")


def equal(said: Value, seen: Value) -> bool:
    if said.sort is not seen.sort:
        return _equal_across_sorts(said, seen)
    if said.sort is Sort.QUANTITY:
        return any(close(said, number) for number in _in_unit_of(said, seen)) or _is_rescaled(said, seen)
    if said.sort is Sort.CODE:
        return _equal_codes(said, seen)
    if said.sort is Sort.STATE:
        pair = (said.name, seen.name)
        return pair[0] == pair[1] or pair in _IMPLIED_STATES or any(alike >= {*pair} for alike in _ALIKE_STATES)
    if said.sort is Sort.DATE:
        return any(_same_day(mine, other) for mine in said.readings for other in seen.readings)
    if said.sort is Sort.TIME and said.bound is not Bound.EXACT:
        gaps = (60 * (h - hour) + m - minute for hour, minute in said.readings for h, m in seen.readings)
        return any(0 <= gap < 60 if said.bound is Bound.ABOVE else abs(gap) <= _ABOUT_MINUTES for gap in gaps)
    return not set(said.readings).isdisjoint(seen.readings)


def comparable(said: Value, seen: Value) -> bool:
    """Whether the two could be values of the same thing."""
    if said.sort is not seen.sort:
        return said.sort is Sort.WEEKDAY and seen.sort is Sort.DATE and as_date(seen.readings[0]) is not None
    if said.sort is Sort.QUANTITY:
        plain = (None, "count", "label")
        if "line" in (said.unit, seen.unit):
            return said.unit in (None, seen.unit)
        if said.unit == "percent" and seen.unit is None:
            return abs(seen.number) <= 1 or seen.step < 1
        return family(said.unit) == family(seen.unit) or seen.unit is None or (said.unit in plain and _is_open(seen))
    if said.unit == "secret":  # tags made with different keys say nothing of each other
        return seen.unit == "secret" and len(said.name) > 8 and said.name[:KEY_LETTERS] == seen.name[:KEY_LETTERS]
    return said.sort is Sort.TIME or said.unit == seen.unit


def look_alike(said: Value, seen: Value) -> bool:
    """Whether they are of one kind by their own look, whatever they stand under."""
    if said.sort is Sort.CODE and said.unit == "identifier":
        return shape_of(said.name) == shape_of(seen.name)
    if said.sort is Sort.QUANTITY:
        return family(said.unit) == family(seen.unit) and said.unit is not None and said.noun == seen.noun
    return True


def shape_of(code: str) -> str:
    """Codes of one kind have letters and digits in the same places; all mail addresses are of one kind."""
    return "@" if "@" in code else code.translate(_SHAPE)


def is_near_miss(said: Value, seen: Value) -> bool:
    """Whether the two differ as a slip of the pen does: in one character, or in two neighbours."""
    if said.unit == "secret" or seen.unit == "secret":
        return False
    one, other = (
        v.name or (f"{abs(v.number):.10g}" if v.sort is Sort.QUANTITY else str(v.readings[0][-2:]))
        for v in (said, seen)
    )
    head = shared_head(one, other)
    tail = shared_head(one[head:][::-1], other[head:][::-1])
    longer = max(len(one), len(other))
    return longer > 2 and longer - head - tail <= (1 if longer < 4 else 2 if longer < 10 else longer // 3)


@lru_cache(maxsize=64)
def tolerance(said: Value) -> float:
    """How far off a number may be and still be what was said."""
    if said.bound in (Bound.ABOVE, Bound.BELOW):
        return abs(said.number) * _BEYOND
    digits = f"{abs(said.number):.0f}"
    last_place = max(said.step, 10.0 ** (len(digits) - len(digits.rstrip("0")))) if said.step >= 1 else said.step
    if said.bound is Bound.ABOUT:
        return max(said.step * 0.999, min(2 * _ROUNDING * abs(said.number), last_place * 0.999))
    if said.step < 1 or family(said.unit) == "degrees":
        return said.step * 0.5001
    return min(said.step * 0.5001, _ROUNDING * abs(said.number))


def close(said: Value, number: float) -> bool:
    """Whether what was said is this number, given in the same unit, as far as it was rounded or bounded."""
    stated = said.number
    if family(said.unit) != "degrees":
        stated, number = abs(stated), abs(number)  # the direction is in the words: "down 1.2%", "a refund of $5"
    if (said.bound is Bound.ABOVE and number < stated) or (said.bound is Bound.BELOW and number > stated):
        return False
    return abs(stated - number) <= tolerance(said)


def unnamed_units(said: Value) -> list[float]:
    """How many of the units that tools leave unnamed, such as cents, seconds or megabytes, go to the one said."""
    if said.unit == "data":
        factors = [(said.scale / size) ** power for size in (1, 1e3, 1e6) for power in (1, _BINARY)]
    elif said.unit == "duration":
        factors = [said.scale, said.scale * 1000] if said.scale < 86_400 else []
    elif family(said.unit) == "money":
        factors = [said.scale, *([100] if said.step <= 1 else [])]
    elif said.unit == "speed":
        return [said.scale / _METRES_A_SECOND]
    else:
        factors = [said.scale] if said.unit == "length" else []
    return [factor for factor in factors if factor > 1]


def ends_code(said: Value, written: str) -> bool:
    """Whether a bare number is the last digits of a code, as those of a card are."""
    digits, runs = f"{abs(said.number):.0f}", _DIGIT_RUN.findall(written)
    return bool(runs) and (runs[-1].lstrip("0") == digits or (len(digits) > 2 and runs[-1].endswith(digits.zfill(4))))


def is_release_of(written: str, version: str) -> bool:
    """Whether it is the head of a version, as "2.10" is of "v2.10.3"."""
    return version.removeprefix("v").startswith(f"{written}.")


def abbreviates(short: str, name: str) -> bool:
    """As MA does Massachusetts, and HND Haneda."""
    if not (1 < len(short) < 4 and short.isalpha() and short.isupper() and len(name) > len(short) + 1):
        return False
    letters = iter(name)
    return short[0].lower() == name[0] and all(letter in letters for letter in short.lower())


def stands_alone(written: str, text: str) -> bool:
    """Whether the text has these characters other than as part of a longer number or id."""
    at = text.find(written)
    before, after = text[max(0, at - 2) : at].rjust(2), text[at + len(written) :][:2].ljust(2)
    after = "  " if after[0] == "v" and after[1].isdigit() else after  # a paper's revision
    if at < 0 or any(mark.isalnum() and mark.isascii() for mark in (before[1], after[0])):
        return False
    is_tail = (
        before[1] in "-_.,"
        and before[0].isalnum()
        and written[0].isdigit()
        and not (before[0].isalpha() and ("." in written or written[0] == "0"))
    )
    return not is_tail and not (after[0] in "-_.," and after[1].isdigit() and written[-1].isdigit())


def share_a_sign(currency: str | None, other: str | None) -> bool:
    return currency == other or {currency, other} in _ONE_SIGN


def shared_head(one: str, other: str) -> int:
    return next((at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), min(len(one), len(other)))


def _is_open(seen: Value) -> bool:
    return seen.unit in ("count", "label") or seen.unit_is_guessed


def _in_unit_of(said: Value, seen: Value) -> tuple[float, ...]:
    """What the value seen may be in the unit that was said."""
    number = seen.number
    if seen.bound in (Bound.ABOVE, Bound.BELOW) and said.bound is seen.bound and said.size != seen.size:
        return ()  # two limits, not a value and its bound
    if "line" in (said.unit, seen.unit):
        is_line = said.unit in ("line", None, "count") and said.noun in _LINES
        return (number,) if is_line else ()
    if said.unit in TEMPERATURES and seen.unit in TEMPERATURES:
        if {said.unit, seen.unit} != {"celsius", "fahrenheit"}:
            celsius = number - 273.15  # if it is in kelvins
            return number, *([celsius, celsius * 1.8 + 32] if number > 200 else [])
        return (number * 1.8 + 32 if seen.unit == "celsius" else (number - 32) / 1.8,)
    if said.unit is not None and family(said.unit) == family(seen.unit):
        if said.unit in CURRENCIES and said.unit != seen.unit and "money" not in (said.unit, seen.unit):
            return (number,) if share_a_sign(said.unit, seen.unit) else ()
        converted = seen.size / said.scale
        if seen.unit == "money" and seen.unit_is_guessed and said.step <= 1 == seen.step:
            is_rounded = said.step == 1 and said.bound is Bound.EXACT and abs(said.number) < 100 and number % 100
            return (converted,) if is_rounded else (converted, converted / 100)  # cents
        if said.unit == "data" and seen.scale != said.scale:
            return converted, number * (seen.scale / said.scale) ** _BINARY
        if said.unit == "percent" and seen.unit_is_guessed:
            return number, number * 100
        return (converted,)
    if said.noun == PAID_SHARE and seen.unit is None and 0 < number < 1:
        return 100 * number, 100 - 100 * number
    if said.unit == "percent":
        is_open = seen.unit is None or (seen.unit_is_guessed and said.step < 1)
        return () if not is_open else (number, number * 100) if abs(number) <= 10 and seen.step < 1 else (number,)
    if said.noun in _CORES and (seen.unit, seen.scale) == ("length", 1):
        return number, number / 1000  # "500m"
    if said.unit in (None, "count"):
        return (number, seen.size) if family(seen.unit) == "money" else (number,)
    if (
        seen.unit is None
        or (seen.unit_is_guessed and seen.unit in ("count", "money") and seen.step >= said.step)
        or (seen.unit == "count" and seen.noun)
    ):
        return number, *(number / factor for factor in unnamed_units(said) if seen.unit != "count")
    return (number,) if {(said.unit, said.scale), (seen.unit, seen.scale)} in _SPELLED_ALIKE else ()


def _is_rescaled(said: Value, seen: Value) -> bool:
    """Tables give sums in thousands, 万 or millions under a heading that says so, and answers do the same."""
    if (
        seen.step > 1
        or seen.scale > 1
        or not seen.number
        or family(said.unit) not in _AMOUNTS
        or family(seen.unit) not in _AMOUNTS
    ):
        return False
    ratio = abs(said.number / seen.number)
    if ratio < 0.002:
        is_exact = said.step <= 1 and abs(said.number) >= 100 * said.step
        return is_exact and any(close(said, seen.number / size) for size in MAGNITUDES)
    return (
        ratio > 500
        and (abs(seen.number) < 1e4 or abs(said.number) >= 100 * said.step)
        and said.step > 1
        and (seen.unit is None or seen.unit_is_guessed or abs(seen.number) >= 10)
        and any(close(said, seen.number * size) for size in MAGNITUDES)
    )


def _equal_codes(said: Value, seen: Value) -> bool:
    if said.name == seen.name:
        return bool(said.name)
    if said.unit == seen.unit == "file":
        return ("/" + seen.name).endswith("/" + said.name) or ("/" + said.name).endswith("/" + seen.name)
    if "phone" in (said.unit, seen.unit):
        return min(len(said.name), len(seen.name)) >= 7 and (
            seen.name.endswith(said.name) or said.name.endswith(seen.name)
        )
    is_long = len(seen.name) >= 12 or _HASH.fullmatch(seen.name) is not None
    return len(said.name) >= 7 and is_long and seen.name.startswith(said.name) and said.unit == "identifier"


def _same_day(said: tuple[int, ...], seen: tuple[int, ...]) -> bool:
    """A year that the evidence leaves out is the answer's to add; a day is not."""
    return (not said[0] or said[0] == seen[0] or (not seen[0] and said[1] > 0)) and all(
        not mine or mine == other for mine, other in zip(said[1:], seen[1:], strict=True)
    )


def _equal_across_sorts(said: Value, seen: Value) -> bool:
    if said.sort is Sort.WEEKDAY and seen.sort is Sort.DATE:
        day = as_date(seen.readings[0])
        return day is not None and (day.weekday(),) in said.readings
    if said.sort is Sort.DATE and seen.sort is Sort.QUANTITY:
        year, month, day_of_month = said.readings[0]
        its_year, its_day = divmod(seen.number, 10_000)  # 20250921
        if day_of_month and 1900 < its_year < 2200:
            return year in (0, its_year) and its_day == month * 100 + day_of_month
        return not month and seen.number == year
    if said.sort is Sort.CODE and seen.sort is Sort.DATE:
        year, quarter = seen.readings[0][0], f"q{(seen.readings[0][1] + 2) // 3}"
        return said.name in (quarter, f"{year}{quarter}", f"{quarter}{year}")
    if said.sort is Sort.CODE and seen.sort is Sort.QUANTITY:
        digits = f"{seen.number:.0f}"
        if seen.unit == "money" and said.name in (f"r{digits}", f"rm{digits}", f"rs{digits}"):
            return True  # rand, ringgit and rupees
        return said.name.lstrip("0") == digits or (said.unit == "phone" and digits.endswith(said.name))
    if said.sort is Sort.TIME and seen.sort is Sort.QUANTITY and seen.unit is None and seen.end - seen.start == 4:
        is_time = seen.number < 1000 or seen.start == len("0900-")
        return is_time and seen.step == 1 and divmod(seen.number, 100) in said.readings  # "0930", "0900-1730"
    if said.unit == "duration" and seen.sort is Sort.TIME:
        hours, minutes = seen.readings[0]
        size, is_short = 60 * hours + minutes, seen.end - seen.start <= len("02:30")  # which may be minutes and seconds
        is_length = minutes > 0 and (is_short or (seen.end - seen.start == len("00:15:00") and hours < 3))
        return is_length and said.size in (60 * size, size * is_short)
    if said.sort is Sort.QUANTITY and said.unit in (None, "count"):
        if seen.sort is Sort.DATE:
            return any(said.number == year > 0 for year, _, _ in seen.readings)
        return seen.sort is Sort.CODE and seen.name in (f"{said.number:.0f}", f"fy{said.number - 2000:.0f}")
    return False
