"""A fact is one field or sentence of a source, with all that tells what it is about."""

import re
from functools import lru_cache

from otel_evidence._checker.readings import NOTHING, Reading, Tokens, read_field, read_key, tokens_of
from otel_evidence._checker.siblings import read_fields
from otel_evidence._checker.sources import Origin, Source
from otel_evidence._model import Quote, lazy
from otel_evidence._model.names import USER_SOURCE
from otel_evidence._text.fields import Field, Layout, Record
from otel_evidence._text.values import Value
from otel_evidence._text.words import negates, terms

#: A record up to this long counts as a detail of the one that holds it.
SMALL_CHARS = 700
_MAX_QUOTE_CHARS = 600
_PERIOD = re.compile(r"(?<![0-9.])20[0-9]{2}(?:-[0-9]{2}){0,2}(?![0-9.])|(?<![a-z])[qh][1-4](?![0-9])")
_MESSAGE_KEYS = frozenset(["body", "text", "message", "comment", "note", "内容", "正文", "备注"])


_terms = lru_cache(maxsize=1024)(terms)


class Holder:
    """A record in its source, and the tokens around its fields, from the farthest to the nearest."""

    def __init__(self, source: Source, record: Record, parent: "Holder | None") -> None:
        self.source, self.record, self.parent = source, record, parent

    @lazy
    def facts(self) -> "list[tuple[Field, Reading]]":
        return read_fields(self.record)

    @lazy
    def own(self) -> Tokens:
        """The values of its fields, if they describe one thing."""
        if self.record.layout is not Layout.OBJECT:
            return NOTHING
        return NOTHING.union(*[reading.tokens for _, reading in self.facts])

    @lazy
    def below(self) -> Tokens:
        """What its small records say."""
        if self.record.layout is not Layout.OBJECT:
            return NOTHING
        small = [part for part in self.record.records[:12] if part.end - part.start <= SMALL_CHARS]
        return NOTHING.union(*[read_field(field.key, field.text).tokens for part in small for field, _ in part.walk()])

    @lazy
    def above(self) -> Tokens:
        """What the records around it, and the call, are about."""
        return self.source.subject_tokens if self.parent is None else self.parent.above | self.parent.own

    @property
    def thing(self) -> "Holder":
        """The record that it is a detail of, or else itself: an item of a list, a block of lines, a whole result."""
        return self._detail_of or self

    @lazy
    def _detail_of(self) -> "Holder | None":
        parent, record = self.parent, self.record
        if parent is None or not record.key or (parent.record.layout, record.layout) == (Layout.LIST, Layout.OBJECT):
            return None
        return None if len(parent.record.parts) > 1 and not parent.facts else parent.thing

    @lazy
    def is_one_of_many(self) -> bool:
        """Whether it is a list, or in one, and so not all that its result is about."""
        parent, record = self.parent, self.record
        is_block = parent is not None and not record.key and len(parent.record.parts) > 1
        return record.layout is Layout.LIST or is_block or (parent is not None and parent.is_one_of_many)

    @lazy
    def keys(self) -> Tokens:
        own = read_key(self.record.key)[0]
        return own if self.parent is None else own | self.parent.keys


class Fact:
    def __init__(self, holder: Holder, field: Field, reading: Reading) -> None:
        self.holder, self.field, self.reading, self.source = holder, field, reading, holder.source
        #: It is running text, whether or not it stands under a key.
        self.is_prose = field.is_sentence or field.text.count(" ") > 5 or (len(field.text) > 14 and "，" in field.text)

    @property
    def key(self) -> str:
        return self.reading.key

    @lazy
    def period(self) -> tuple[str, ...]:
        """The dates, years and quarters of its key or record, which sort by time."""
        beside = " ".join(
            field.text for field, _ in self.holder.facts if field is not self.field and len(field.text) < 26
        )
        keys = f"{self.key} {self.holder.record.key}"
        return tuple(sorted(_PERIOD.findall(keys.lower()) or _PERIOD.findall(beside.lower())))

    @property
    def is_authority(self) -> bool:
        """That the agent wrote something into a mail or a note does not make it so."""
        return self.source.is_authority and not (
            self.source.result and (self.is_prose or self.key.lower() in _MESSAGE_KEYS)
        )

    @property
    def is_redacted(self) -> bool:
        return "[REDACTED" in self.reading.text

    @property
    def negates(self) -> bool:
        return negates(self.reading.lowered)

    @property
    def nearby(self) -> Tokens:
        """The words before and after it."""
        return _terms(self.source.document.text[max(0, self.field.start - 160) : self.field.end + 80])

    def replaces(self, other: "Fact") -> bool:
        """Whether it is that very field, read again by the same call, or given back by the call that asked for it."""
        mine, theirs = self.source, other.source
        if not self.key or self.key != other.key or self.is_prose or other.is_prose or mine.origin is not Origin.RESULT:
            return False
        if self.holder.is_one_of_many or other.holder.is_one_of_many or self.holder.keys != other.holder.keys:
            return False
        if theirs.result is mine:
            return True
        is_same_call = (mine.name, mine.arguments) == (theirs.name, theirs.arguments) and bool(mine.subject_tokens)
        is_later = theirs.origin is Origin.RESULT and mine.index > theirs.index
        return is_same_call and is_later and not mine.may_write

    def tokens_between(self, start: int, end: int) -> Tokens:
        valued = (tokens_of(value) for value in self.reading.values if start <= value.start < end)
        return terms(self.reading.text[start:end]).union(*valued)

    def shown(self, value: Value | None = None) -> str:
        """The value as the source gives it: with its key if it is a field."""
        text = self.reading.text
        if value and value.end and (self.is_prose or not self.field.key or self.field.key.startswith("#")):
            return text[value.start : value.end]
        return f"{self.field.key}: {text}" if self.field.key and not self.field.key.startswith("#") else text

    def quote(self) -> Quote:
        source, event = self.source, self.source.event
        if source.origin is Origin.ARGUMENT:  # a quote is of what came back
            raw = event.error or event.text or ""
            start, end = 0, min(len(raw), _MAX_QUOTE_CHARS)
        else:
            raw = source.text
            start, end = map(source.document.raw_offset, (self.field.start, self.field.end))
        name = USER_SOURCE if source.origin is Origin.USER else event.source
        where = (event.document, event.position, event.version, event.ref)
        return Quote(source.index, start, min(end, len(raw)), raw[start:end], name, event.call_id, *where)
