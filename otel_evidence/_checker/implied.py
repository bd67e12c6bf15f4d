"""Finds the words of a statement that stand for a field, although no capital, quote or digit marks them as a value."""

import re
from collections.abc import Iterator, Sequence

from otel_evidence._checker.facts import Fact
from otel_evidence._checker.search import Found
from otel_evidence._checker.sources import Origin
from otel_evidence._checker.statements import Statement
from otel_evidence._text.values import Sort, Value
from otel_evidence._text.words import GENERAL, terms

#: The forms of such a name: some field has the same words, or they are all that a cell holds.
IMPLIED, CELL = "implied", "cell"
_NUMBERING = (Sort.QUANTITY, Sort.CODE)
# "meeting room 2", "office 44a"; not "2 rooms"
_NUMBERED = re.compile(r"[^\W0-9][^0-9]{0,60} [0-9]{1,6}[a-z]?")
_MAX_NAME_TERMS, _MAX_CELL_WORDS = 5, 3


def values_of(found: Found) -> list[Value]:
    """The statement's own values and those that it implies, in order. A numbered name replaces its parts."""
    numbered = _numbered_names(found)
    parts = (*found.statement.values, *_whole_fields(found))
    values = [*numbered, *(one for one in parts if not any(n.start < one.end and one.start < n.end for n in numbered))]
    return sorted((*values, *_cell(found.statement, values)), key=lambda value: value.start)


def holds_name(fact: Fact) -> bool:
    reading = fact.reading
    is_typed = any(
        value.sort is not Sort.STATE and 2 * (value.end - value.start) >= len(reading.text) and value.unit != "mail"
        for value in reading.values
    )
    return (
        bool(fact.field.key)
        and not fact.is_prose
        and not is_typed
        and any(token[0] not in "#=@" for token in reading.tokens)
    )


def _is_state(fact: Fact) -> bool:
    return any(value.unit == "progress" for value in fact.reading.values)


def _whole_fields(found: Found) -> Iterator[Value]:
    """Words that are the whole of some field, as "economy" or 北京 may be, are a value although nothing marks them."""
    statement = found.statement
    free = {
        word.term: word
        for word in statement.words
        if not word.negated and not any(value.start < word.end and word.start < value.end for value in statement.values)
    }
    for fact in found.facts if free else ():
        tokens = fact.reading.tokens
        if 0 < len(tokens) <= _MAX_NAME_TERMS and fact.source.origin is Origin.RESULT and not tokens <= GENERAL:
            named = set(found.anchors.among(tokens))
            if len(named) == len(tokens) and named <= free.keys() and holds_name(fact) and not _is_state(fact):
                words = [free.pop(term) for term in named]
                start, end = min(word.start for word in words), max(word.end for word in words)
                if end - start <= len(fact.field.text) + 8:
                    yield Value(Sort.NAME, start, end, IMPLIED, name=statement.lowered[start:end])


def _numbered_names(found: Found) -> list[Value]:
    """The whole of a field such as "Meeting Room 2", whose parts would otherwise each bear the other out."""
    lowered, names = found.statement.lowered, {}
    for fact in found.facts if any(value.sort in _NUMBERING for value in found.statement.values) else ():
        name = fact.reading.lowered
        is_said = " " in name and name in lowered and _NUMBERED.fullmatch(name) and holds_name(fact)
        # Not the "room 2" of "bathroom 2", "room 25" or "room 2.5"
        if is_said and (said := re.search(rf"(?<![a-z]){re.escape(name)}(?![a-z0-9%]|[.,:/-][0-9])", lowered)):
            names[name] = Value(Sort.NAME, *said.span(), IMPLIED, name=name)
    return list(names.values())


def _cell(statement: Statement, values: Sequence[Value]) -> list[Value]:
    """A few words under a label stand for a field, as "In review" does, whether or not any field has them."""
    words = [word for word in statement.words if word.start >= statement.body]
    has_value = any(one.end > statement.body and one.sort is not Sort.STATE for one in values)
    if not statement.label or has_value or not 0 < len(words) <= _MAX_CELL_WORDS:
        return []
    name = statement.lowered[words[0].start : words[-1].end]
    return [Value(Sort.NAME, words[0].start, words[-1].end, CELL, name=name)] if terms(name) else []
