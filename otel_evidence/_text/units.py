"""Units of measure and currencies, as written after a number or in a field's name."""

import re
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
#: The units of numbers that name a thing or a line, and measure nothing.
NAMING = ("label", "line")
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


_YEARS = ("year", "fiscal year", "fy", "年份", "年度")
#: "USD millions", "$M", "revenue_k", 万元.
_SCALES = {"k": 1e3, "000s": 1e3, "m": 1e6, "mm": 1e6, "mn": 1e6, "b": 1e9, "bn": 1e9}
_SCALES |= {word + s: size for word, size in (("thousand", 1e3), ("million", 1e6), ("billion", 1e9)) for s in ("", "s")}
_SCALES |= {"千": 1e3, "万": 1e4, "百万": 1e6, "亿": 1e8}
_PART = re.compile(r"[a-z0-9]+|[$€£¥]|百万|[千万亿]|[美欧港日]?元")


@cache
def family(dimension: str | None) -> str | None:
    """What all currencies have in common, and all scales of temperature."""
    return "money" if dimension in CURRENCIES else "degrees" if dimension in TEMPERATURES else dimension


def scaled_money(name: str) -> Unit | None:
    """The unit of sums that are given in thousands or millions, if the name says so."""
    parts = _PART.findall(spell_out(name))
    scale = next((part for part in reversed(parts) if part in _SCALES), None)
    if scale is None:
        return None
    currency = next((UNITS[part] for part in parts if part in UNITS and UNITS[part].dimension in CURRENCIES), None)
    if currency is None and (len(scale) > 5 or terms(" ".join(parts)) & _MONEY_TERMS):
        currency = Unit("money", 1)
    return currency and Unit(currency.dimension, _SCALES[scale])


@lru_cache(maxsize=4096)
def unit_of_key(key: str) -> Unit | None:
    """The unit that a field's name implies: `eta_days`, `temp_c`, `price`, `row_count`."""
    if scaled := scaled_money(key):
        return scaled
    parts = spell_out(key).replace("(", " ").replace(")", " ").split()
    named = terms(" ".join(parts))
    if "temperatur" in named:
        return UNITS["°" + (parts[-1] if parts[-1] in ("c", "f") else "")]
    if parts and (parts[-1] in _LABELS or " ".join(parts) in _YEARS or key.endswith(("号", "楼层"))):
        return Unit("label", 1)
    if parts in (["line"], ["lineno"]):
        return Unit("line", 1)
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
