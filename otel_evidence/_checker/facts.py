"""A fact is the smallest quotable piece of evidence: a sentence, a field, or the length of a list."""

import re
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from otel_evidence._text.clauses import segment
from otel_evidence._text.spelling import lower
from otel_evidence._text.values import Sort, Value
from otel_evidence._text.words import terms

Terms = frozenset[str]
NO_TERMS: Terms = frozenset()

ENDS = {"from": terms("origin, source, sender, depart"), "to": terms("destination, target, recipient, arrive")}
_END_KEYS = NO_TERMS.union(*ENDS.values())
_MAX_SEGMENTS = 16
_CRYPTIC = re.compile(r"[a-z]{1,3}[0-9]{0,3}(?:_[a-z]{1,3}){0,2}")


class Origin(StrEnum):
    RESULT = "result"
    PROMPT = "prompt"
    #: What a successful call was asked.
    ARGUMENT = "argument"
    #: What a failed call said.
    ERROR = "error"
    USER = "user"


class Source(NamedTuple):
    """Where facts come from: an index into `Run.events`, and the tool's name."""

    event: int
    origin: Origin
    name: str | None


@dataclass(slots=True, eq=False)
class Scope:
    """What a group of facts is about: the words of an object's fields, of a heading or of a call's arguments."""

    parent: "Scope | None" = None
    terms: set[str] = field(default_factory=set)

    def all_terms(self) -> set[str]:
        return self.terms | self.parent.all_terms() if self.parent else self.terms


@dataclass(slots=True, eq=False)
class Fact:
    source: Source
    scope: Scope
    #: What to quote, in the event's own text.
    start: int
    end: int
    #: The sentence or the field's value, folded. `values` point into it.
    text: str
    #: Those of the text and of the key.
    terms: Terms
    values: list[Value]
    #: A field's key; None for a sentence.
    key: str | None = None
    #: The terms of the key, and of the key above it.
    label: Terms = NO_TERMS
    #: For the length of a list, the scope of each of its entries.
    entries: tuple[Scope, ...] | None = None
    #: What a yes-or-no field says.
    truth: bool | None = None
    is_null: bool = False

    @property
    def is_cryptic(self) -> bool:
        """Whether the key is too short to say what the value is, as `rh` and `t_f` are."""
        return bool(self.key and _CRYPTIC.fullmatch(self.key)) and not any(value.unit for value in self.values)


class Mention(NamedTuple):
    """A value, and the fact that holds it."""

    value: Value
    fact: Fact

    def label(self) -> Terms:
        """The words that say what the value is."""
        if not 1 < len(self.fact.values) <= _MAX_SEGMENTS or (
            self.fact.key is not None and " " not in self.fact.text and self.fact.text.isascii()
        ):
            return self.fact.terms
        lowered = lower(self.fact.text)
        values = self.fact.values if self.value in self.fact.values else [self.value]
        start, end = segment(lowered, self.value, values)
        if end - start == len(lowered):
            return self.fact.terms
        return terms(lowered[start:end]) | anchors([v for v in values if start <= v.start < end]) | self.fact.label


def anchors(values: list[Value]) -> Terms:
    """Terms for the values that can name a thing: codes, long numbers, dates and lengths of time."""
    if not values:
        return NO_TERMS
    found = []
    for value in values:
        if value.sort is Sort.CODE:
            found.append(f"#{value.name}")
        elif value.sort is Sort.DATE:
            for year, month, day in value.readings:
                found.append(f"#{month}/{day}" if day else f"#{year}/{month}" if month else f"#{year}")
        elif value.sort is Sort.WEEKDAY:
            found.append(f"@{value.readings[0][0]}")
        elif value.unit in (None, "count", "label") and value.number >= 100 and value.step == 1:
            found.append(f"#{value.number:.0f}")
        elif value.sort is Sort.QUANTITY and value.unit == "duration":
            found.append(f"~{value.size:.0f}")
    return frozenset(found)


def denied(term: str) -> str:
    """The term that ties "not waterproof" to `"waterproof": false`."""
    return f"!{term}"


def ends(key: Terms, name: Terms) -> Terms:
    """Terms that tell "Oslo to Cairo" from "Cairo to Oslo", given the terms of a field's key and of its value."""
    if key.isdisjoint(_END_KEYS):
        return NO_TERMS
    return frozenset(f"{end}:{term}" for end, keys in ENDS.items() if key & keys for term in name)
