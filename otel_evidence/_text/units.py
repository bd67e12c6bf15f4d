"""Units of measure and currencies, as written after a number or in a field's name."""

from functools import cache, lru_cache
from typing import NamedTuple

from otel_evidence._text.lexicon import rows
from otel_evidence._text.words import spell_out, terms


class Unit(NamedTuple):
    dimension: str
    scale: float


UNITS = {
    spelling: Unit(head.split()[0], float(head.split()[1]))
    for head, row in rows("units")
    for spelling in row.split(", ")
}
CURRENCIES = frozenset(["money", "usd", "eur", "gbp", "cny", "jpy", "inr", "krw", "hkd", "cad", "aud", "chf"])
TEMPERATURES = frozenset(["degrees", "celsius", "fahrenheit"])

_MONEY_TERMS = terms("price, balance, refund, pay, revenue, profit, salary, deposit, tax, subtotal, budget, fee") - {
    "total"
}
_COUNT_TERMS = terms("count, quantity")
_COUNTED = frozenset(["stock", "seats", "bags", "baggages", "guests", "passengers", "items", "points"])
# In a name these are more often other words: `temp_min`, `second_name`, `day`.
_AMBIGUOUS = frozenset(["min", "second", "day", "night", "week", "month", "year", "m", "l", "h", "mo", "degree"])
_LETTERS = {"m": "m", "s": "sec", "h": "h", "l": "l", "c": "°c", "f": "°f"}
#: A number under one of these names a thing and measures nothing.
_LABELS = frozenset(["id", "ids", "number", "no", "code", "status", "floor", "page", "zip", "version", "index", "rank"])


@cache
def family(dimension: str | None) -> str | None:
    """What all currencies have in common, and all scales of temperature."""
    return "money" if dimension in CURRENCIES else "degrees" if dimension in TEMPERATURES else dimension


@lru_cache(maxsize=4096)
def unit_of_key(key: str) -> Unit | None:
    """The unit that a field's name implies: `eta_days`, `temp_c`, `price`, `row_count`."""
    parts = spell_out(key).replace("(", " ").replace(")", " ").split()
    named = terms(" ".join(parts))
    if "temperatur" in named:
        return UNITS["°" + (parts[-1] if parts[-1] in ("c", "f") else "")]
    if parts and (parts[-1] in _LABELS or key.endswith(("号", "楼层"))):
        return Unit("label", 1)
    if parts[-1:] == ["age"] or key == "年龄":
        return UNITS["years"]
    if len(parts) > 1 and parts[-1] in _LETTERS:
        return UNITS[_LETTERS[parts[-1]]]
    if parts[-1:] == ["min"] and named & terms("duration, time, eta, delay, wait"):
        return UNITS["min"]
    for part in reversed(parts):
        if part in UNITS and part not in _AMBIGUOUS and "per" not in parts:
            return UNITS[part]
    is_count = named & _COUNT_TERMS or (parts and parts[-1] in _COUNTED)
    if is_count and not named & _MONEY_TERMS:
        return Unit("count", 1)
    if named & _MONEY_TERMS and not named & terms("rate, ratio, id, number, window, period, growth, change, margin"):
        return Unit("money", 1)
    return None
