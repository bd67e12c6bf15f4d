"""What one field or sentence says: its terms and its typed values."""

import re
from datetime import UTC, date, datetime
from functools import lru_cache
from typing import NamedTuple

from otel_evidence._text.codes import squash
from otel_evidence._text.dates import MONTH_NAMES
from otel_evidence._text.escapes import opened
from otel_evidence._text.names import find_names
from otel_evidence._text.scanning import find_values
from otel_evidence._text.spelling import lower, tighten
from otel_evidence._text.states import find_states
from otel_evidence._text.units import unit_of_key
from otel_evidence._text.values import Sort, Value
from otel_evidence._text.words import name_words, terms

#: Terms, and the tokens that stand for values.
Tokens = frozenset[str]
NOTHING: Tokens = frozenset()

_NUMBER = re.compile(r"-?[0-9]{1,15}(?:\.([0-9]{1,20}))?(?:[eE][-+]?[0-9]{1,2})?")
_ISO_DATE = re.compile(r"([12][0-9]{3})-([01][0-9])-([0-3][0-9])")
# "A-1042", "W2378156": the commonest ids, which are spared the search for values
_CODE = re.compile("(?!USD|EUR|GBP|RMB|CNY)[A-Z]{1,6}-?[0-9]{3,20}")
_TRUTHS = dict.fromkeys(["true", "yes", "y", "on", "enabled", "是", "有"], True)
_TRUTHS |= dict.fromkeys(["false", "no", "n", "off", "disabled", "否", "无", "[]"], False)
_IS_FLAG = re.compile(r"^(?:is|has|can)_|(?:ed|ive|able|paid|admin)$")
_NULLS = frozenset(["null", "none", "nan", "n/a", ""])
# A column such as "SUM(delay<=15)", whose numbers are no data; not "Price(2025)".
_EXPRESSION = re.compile(r"[\w.*/+ -]{1,40}\([A-Za-z_'*]", re.ASCII)
_CLOCK_KEYS = terms("dep, arr, departure, arrival, std, sta, etd, opens, closes")
_MAX_SEARCHED_CHARS = 600
_EPOCH_S = range(10**9, 22 * 10**8)


class Reading(NamedTuple):
    key: str
    text: str
    lowered: str
    values: tuple[Value, ...]
    tokens: Tokens
    key_tokens: Tokens
    #: For a field that holds only yes or no.
    truth: bool | None = None

    @property
    def is_null(self) -> bool:
        return self.lowered in _NULLS


@lru_cache(maxsize=6000)
def read_field(key: str, text: str) -> Reading:
    text = tighten(text if text.isprintable() else opened(text))
    lowered = lower(text)
    keyed, key_values = read_key(key)
    if text in ("t", "f") and _IS_FLAG.search(key):  # as PostgreSQL prints them
        lowered = "true" if text == "t" else "false"
    if lowered in _TRUTHS or lowered in _NULLS:
        return Reading(key, text, lowered, key_values, NOTHING, keyed, _TRUTHS.get(lowered))
    if number := _NUMBER.fullmatch(text):
        values, words = _bare_number(key, text, len(number[1] or "")), NOTHING
    elif day := _ISO_DATE.fullmatch(text):
        values, words = [Value(Sort.DATE, 0, len(text), readings=(tuple(map(int, day.groups())),))], NOTHING
    elif _CODE.fullmatch(text):
        values, words = [Value(Sort.CODE, 0, len(text), "identifier", name=squash(text))], terms(text)
    else:
        values, words = find_values(text), terms(text)
        if (
            len(values) == 1
            and key
            and values[0].sort is Sort.QUANTITY
            and values[0].end - values[0].start == len(text)
        ):
            _take_unit(values[0], key)
        values += find_states(lowered)
    tokens = words.union(*map(tokens_of, values)) if values else words
    return Reading(key, text, lowered, (*values, *key_values), tokens, keyed)


@lru_cache(maxsize=4096)
def read_key(key: str) -> tuple[Tokens, tuple[Value, ...]]:
    """A key may be data itself, as a date or an id that leads to its record is."""
    if key.startswith("#") or not key:
        return NOTHING, ()
    is_plain = key.isidentifier() and key.islower() and not key[-2:].isdigit() and key not in MONTH_NAMES
    values = () if is_plain else tuple(find_values(key))
    for value in values:
        value.start = value.end = 0
    words = frozenset(word.term for word in name_words(key))
    return words.union(terms(key), *map(tokens_of, values)), () if _EXPRESSION.match(key) else values


@lru_cache(maxsize=1024)
def names_in(text: str) -> tuple[Value, ...]:
    return tuple(sorted(find_names(text[:_MAX_SEARCHED_CHARS]), key=lambda name: name.start))


def token_of(value: Value) -> str | None:
    """What a value is known by, so that it can tie another to its record as a word does."""
    if value.sort is Sort.QUANTITY:
        return f"={abs(value.number):.10g}"
    if value.sort is Sort.CODE:
        return f"#{value.name}"
    if value.sort is Sort.DATE:
        year, month, day = value.readings[0]
        return f"@{month}-{day}" if day else f"@{month}" if month else f"={year}"
    if value.sort is Sort.TIME:
        return f"@{value.readings[0][0] % 12}:{value.readings[0][1]}"
    return f"@w{value.readings[0][0]}" if value.sort is Sort.WEEKDAY else None


def tokens_of(value: Value) -> list[str]:
    """Its own token and those of its parts: a date is also of its month, its year and its day of the week."""
    token = token_of(value)
    if token is None:
        return []
    if value.unit == "file":
        return [token, "#" + value.name.rpartition("/")[2]]
    if value.sort is not Sort.DATE:
        return [token]
    year, month, _ = value.readings[0]
    day = as_date(value.readings[0])
    return [token, f"@{month}", f"={year}", *([f"@w{day.weekday()}"] if day else [])]


def as_date(reading: tuple[int, ...]) -> date | None:
    try:
        return date(*reading)
    except ValueError:
        return None


def _bare_number(key: str, text: str, decimals: int) -> list[Value]:
    value = Value(Sort.QUANTITY, 0, len(text), number=float(text), step=10.0**-decimals)
    _take_unit(value, key)
    if text.isdigit() and (time := _time_of_day(key, text)):
        return [value, Value(Sort.TIME, 0, len(text), readings=(time,))]
    seconds = int(value.number / (1000 if value.number > 1e12 else 1))
    if seconds not in _EPOCH_S or value.unit not in (None, "duration"):
        return [value]
    moment = datetime.fromtimestamp(seconds, UTC)
    day = Value(Sort.DATE, 0, len(text), readings=((moment.year, moment.month, moment.day),))
    return [value, day, Value(Sort.TIME, 0, len(text), "utc", readings=((moment.hour, moment.minute),))]


def _time_of_day(key: str, digits: str) -> tuple[int, int] | None:
    """As a timetable writes it, `dep: 2000`."""
    is_time = len(digits) == 4 and digits < "2400" and digits[2] < "6" and read_key(key)[0] & _CLOCK_KEYS
    return divmod(int(digits), 100) if is_time else None


def _take_unit(value: Value, key: str) -> None:
    if value.unit is None and (unit := unit_of_key(key)):
        value.unit, value.scale = unit
        value.unit_is_guessed = True
