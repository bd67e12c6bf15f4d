"""Reads one observation into facts, as what it is: prose, JSON, a Python repr or a table."""

import re
from collections.abc import Generator, Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import lru_cache

from otel_evidence._checker.facts import NO_TERMS, Fact, Scope, Source, Terms, anchors, denied, ends
from otel_evidence._checker.old_records import (
    Field,
    Record,
    is_structured,
    positions,
    read_fragment,
    read_tables,
    unescape,
)
from otel_evidence._text.scanning import find_values
from otel_evidence._text.sentences import Place, sentences
from otel_evidence._text.spelling import fold
from otel_evidence._text.units import CURRENCIES, UNITS, Unit, scaled_money, unit_of_key
from otel_evidence._text.values import Sort, Value
from otel_evidence._text.words import name_words, spell_out, terms

_TRUTHS = {"true": True, "yes": True, "是": True, "false": False, "no": False, "否": False}
_STOCK_KEYS = ("stock", "in_stock", "inventory", "available", "库存")
_NULLS = ("null", "none", "nan", "n/a", "")
_NUMBER = re.compile(r"-?[0-9]{1,15}(?:\.([0-9]{1,20}))?(?:e[+-]?[0-9]{1,2})?")
# Above a table: "(in millions of USD)", "单位：万元".
_SCALE_NOTE = re.compile(r"(?:[A-Z]{3} |\$ ?)?(?:in )?(?:thousand|million|billion)s\b[^\n]{0,20}|单位: ?\w{1,6}")
_MAX_LABEL_CHARS = 80
_EPOCH_SECONDS = range(10**9, 2 * 10**9)
_TIME_TERMS = terms("time, timestamp, date, dt, ts, created, updated, expires, epoch")


def read_facts(text: str, places: Sequence[Place], source: Source, about: Scope) -> Iterator[Fact]:
    """The facts in these parts of an observation's text. `about` is what its call was about."""
    structured = is_structured(text)
    for start, end in places:
        if structured:
            yield from _Fields(text, source).read(read_fragment(text, start, end), about, None)
        elif "\\u" in text[start:end] or (text.startswith('"') and text.endswith('"') and "\\" in text[start:end]):
            yield from _escaped_prose(text, start, end, source, about, NO_TERMS)
        else:
            yield from _document(text[start:end], start, source, about)


def _document(text: str, offset: int, source: Source, about: Scope) -> Iterator[Fact]:
    """Prose, and the tables in it."""
    at = 0
    offsets = range(offset, offset + len(text) + 1)
    for table in read_tables(text, 0, len(text)):
        yield from _prose(text[at : table.start], offsets[at:], source, about, NO_TERMS)
        note = _SCALE_NOTE.search(fold(text[max(at, table.start - 300) : table.start]))
        for fact in _Fields(text, source).read(table, about, note and scaled_money(note[0])):
            fact.start, fact.end = fact.start + offset, fact.end + offset
            yield fact
        at = table.end
    yield from _prose(text[at:], offsets[at:], source, about, NO_TERMS)


def _escaped_prose(text: str, start: int, end: int, source: Source, about: Scope, label: Terms) -> Iterator[Fact]:
    return _prose(unescape(text[start:end]), positions(text, start, end), source, about, label)


def _prose(text: str, offsets: Sequence[int], source: Source, about: Scope, label: Terms) -> Iterator[Fact]:
    folded = fold(text)
    scope = about
    for start, end in sentences(folded):
        sentence = folded[start:end]
        own, values = _read_sentence(sentence)
        found = own | label if label else own
        yield Fact(source, scope, offsets[start], offsets[end], sentence, found, values, label=label)
        if len(sentence) < _MAX_LABEL_CHARS and (sentence[0] == "#" or sentence[-1] == ":"):
            scope = Scope(about, set(found))


@lru_cache(maxsize=1024)
def _read_sentence(sentence: str) -> tuple[Terms, list[Value]]:
    """A prompt with today's date in it, or a passage at another rank, is new as a whole but not by the sentence."""
    values = find_values(sentence)
    return terms(sentence) | anchors(values), values


class _Fields:
    def __init__(self, text: str, source: Source) -> None:
        self.text, self.source = text, source

    def read(self, record: Record, outer: Scope, unit: Unit | None) -> Generator[Fact, None, Scope]:
        """Yields a record's facts and returns its scope. `unit` is what a field such as "currency" declared."""
        scope = Scope(outer, set(_key_terms(record.key)))
        unit = _declared_unit(record) or unit
        is_collection = record.is_list or (len(record.children) > 1 and not record.fields)
        entries = []
        for field in record.fields:
            entries.append(Scope(scope) if record.is_list and not _is_row(record) else scope)
            yield from self._field(field, entries[-1], unit)
        for child in record.children:
            if not record.is_list and (named := _key_values(child.key)):
                label = _key_terms(child.key)
                yield Fact(self.source, scope, child.start, child.end, "", label, named, child.key, label)
            entries.append((yield from self.read(child, scope, unit)))
            if not is_collection and not child.is_list and not child.children:
                scope.terms |= entries[-1].terms - _key_terms(child.key)  # an item's options describe the item
        if is_collection:
            size = Value(Sort.QUANTITY, 0, 0, "count", len(entries))
            label = _key_terms(record.key or self.source.name or "")
            yield Fact(
                self.source, scope, record.start, record.end, "", label, [size], record.key, label, tuple(entries)
            )
        return scope

    def _field(self, field: Field, scope: Scope, unit: Unit | None) -> Iterable[Fact]:
        if len(field.text) > 30 and ("。" in field.text or (len(field.text) > _MAX_LABEL_CHARS and " " in field.text)):
            return self._long_field(field, scope)
        record = field.record
        is_entry = record.parent is not None and record.parent.is_list
        text, label, own, found, values = _read_field(
            field.key, record.key, is_entry, field.text[:600], field.quoted, unit
        )
        fact = Fact(self.source, scope, field.start, field.end, text, found, values, field.key, label)
        if not own and not values:
            fact.truth, fact.is_null = _TRUTHS.get(text.lower()), text.lower() in _NULLS
            if fact.truth is not None:
                own = _key_terms(field.key) if fact.truth else frozenset(map(denied, _key_terms(field.key)))
        elif field.key in _STOCK_KEYS and text.isdigit():
            fact.truth = text != "0"
        scope.terms |= own
        return (fact,)

    def _long_field(self, field: Field, scope: Scope) -> Iterator[Fact]:
        """Prose in a string. Where it was escaped more than once, the quote is the whole string."""
        label = _key_terms(field.key) | _key_terms(field.record.key)
        end = field.end - field.quoted
        if len(unescape(self.text[field.value_start : end])) == len(field.text):
            yield from _escaped_prose(self.text, field.value_start, end, self.source, scope, label)
            return
        for fact in _prose(field.text, range(len(field.text) + 1), self.source, scope, label):
            fact.start, fact.end = field.value_start, end
            yield fact


@lru_cache(maxsize=4096)
def _read_field(
    key: str, outer_key: str, is_entry: bool, written: str, quoted: bool, unit: Unit | None
) -> tuple[str, Terms, Terms, Terms, list[Value]]:
    """A short field's folded text, its label, its own terms, both together, and its values. Records repeat fields."""
    text = fold(written)
    lowered = text.lower()
    label = _key_terms(key) | _key_terms(outer_key)
    if lowered in _TRUTHS or lowered in _NULLS:
        return text, label, NO_TERMS, label, []
    number = _NUMBER.fullmatch(lowered)
    values = _number_values(number, label) if number else find_values(text)
    # In {"prices": {"economy": 96}} the outer key gives the unit; in {"nights": [{"rate": 295}]} it does not.
    inherits = not is_entry and not (quoted and text.isdigit())
    _give_units(values, unit_of_key(key) or (unit_of_key(outer_key) if inherits else None), unit)
    if number:
        own = anchors(values) if quoted or values[0].unit in ("label", "duration") else NO_TERMS
        own |= {f"={text}"} if len(text) < 3 else NO_TERMS  # a table's row may be named by a small number
    else:
        own = terms(text) | anchors(values) | (NO_TERMS if text.islower() else terms(spell_out(text)))
        own |= ends(label, own)
    return text, label, own, label | own, values + _key_values(key)


@lru_cache(maxsize=4096)
def _key_values(key: str) -> list[Value]:
    """The day or code that a key may be, as in a timetable or an object keyed by id."""
    values = find_values(fold(key[:_MAX_LABEL_CHARS]))
    kept = [value for value in values if value.sort is not Sort.QUANTITY or value.end - value.start == len(key)]
    return [replace(value, start=0, end=0) for value in kept]


@lru_cache(maxsize=4096)
def _key_terms(key: str) -> Terms:
    key = fold(key[:_MAX_LABEL_CHARS])
    return frozenset(word.term for word in name_words(key)) | anchors(_key_values(key))


def _number_values(number: re.Match[str], label: Terms) -> list[Value]:
    end = number.end()
    value = Value(Sort.QUANTITY, 0, end, number=float(number[0]), step=10.0 ** -len(number[1] or ""))
    seconds = int(value.number / 1000 if value.number > 10**12 else value.number)
    if seconds not in _EPOCH_SECONDS or not label & _TIME_TERMS:
        return [value]
    moment = datetime.fromtimestamp(seconds, UTC)
    return [
        value,
        Value(Sort.DATE, 0, end, readings=((moment.year, moment.month, moment.day),)),
        Value(Sort.TIME, 0, end, readings=((moment.hour, moment.minute),)),
    ]


def _is_row(record: Record) -> bool:
    """Whether a list is one thing's values, as ("Biology", 64) is, rather than many things."""
    return record.parent is not None and record.parent.is_list and len({field.quoted for field in record.fields}) > 1


def _declared_unit(record: Record) -> Unit | None:
    for field in record.fields:
        if field.key.lower() in ("currency", "currency_code", "unit", "units", "币种", "单位"):
            return UNITS.get(field.text.lower()) or scaled_money(fold(field.text[:_MAX_LABEL_CHARS]))
    return None


def _give_units(values: list[Value], named: Unit | None, declared: Unit | None) -> None:
    """A bare number takes the unit that its key names, or that its object declares."""
    if named and declared and named.dimension == "money" and declared.dimension in CURRENCIES:
        named = Unit(declared.dimension, declared.scale if named.scale == 1 else named.scale)
    for value in values:
        if value.sort is Sort.QUANTITY and value.unit is None:
            if named and (named.dimension != "count" or value.step == 1):
                value.unit, value.scale = named
            elif declared:
                value.unit, value.scale = declared
                value.unit_is_guessed = True
