"""All the sources before one answer, searched as one."""

import re
from collections.abc import Sequence
from typing import Any

from otel_evidence._checker.citations import Passage, numbered_passages
from otel_evidence._checker.facts import SMALL_CHARS, Fact, Holder
from otel_evidence._checker.readings import NOTHING, Reading, Tokens, read_field
from otel_evidence._checker.sources import Origin, Source
from otel_evidence._model import lazy
from otel_evidence._text.fields import Field, Layout, Record
from otel_evidence._text.meanings import related
from otel_evidence._text.spelling import is_chinese
from otel_evidence._text.values import Value
from otel_evidence._text.words import GENERAL, spellings

_BRIEF_CHARS = 400
_MAX_ROW_FIELDS, _HEAD_CHARS = 60, 2000
_MESSAGE = re.compile(r"""(?:msg|message|error|detail|reason)\W: ?["'\x01]""")

#: An offset in a source's document.
Place = tuple[Source, int]


class EvidenceIndex:
    def __init__(self, sources: Sequence[Source]) -> None:
        self.sources = sources
        self.results = [source for source in sources if source.origin is Origin.RESULT]
        self.errors = [source for source in sources if source.origin is Origin.ERROR]
        #: So little that reading all of it is quicker than searching.
        self.is_brief = sum(len(source.text) for source in sources) <= _BRIEF_CHARS
        self.has_results = any(not source.is_empty for source in self.results)
        self.places_of_values: dict[Value, list[Place]] = {}
        self.tables: dict[Holder | str, Any] = {}
        self._counts: dict[str, int] = {}
        self._lacking: dict[Tokens, float] = {}
        self._origins: dict[str, frozenset[Origin]] = {}
        self._with_term: dict[str, Sequence[Source]] = {}
        #: Of a result that came again and again only the last is searched, or its copies would crowd out the rest.
        last = {(source.origin, source.name, source.arguments, source.text): source for source in sources}
        kept = set(last.values())
        self.searched = [(source, source.document) for source in sources if source in kept]
        self._is_ascii = all(document.text.isascii() for _, document in self.searched)
        self._tool_terms = NOTHING.union(*[source.name_tokens for source in sources])
        self._holders: dict[tuple[Source, Record], Holder] = {}
        self._facts: dict[Holder, dict[Field, Fact]] = {}

    def origins(self, term: str) -> frozenset[Origin]:
        """The kinds of source that have this term, or a relative of it."""
        if term not in self._origins:
            found = [source.origin for word in (term, *related(term)) for source in self.holders_of(word)]
            self._origins[term] = frozenset([*found, Origin.RESULT] if term in self._tool_terms else found)
        return self._origins[term]

    def holders_of(self, term: str) -> Sequence[Source]:
        found = self._with_term.get(term)
        if found is None:
            is_possible = term in self._terms or spellings(term, self._is_ascii)
            found = [source for source, text in self.searched if text.has(term)] if is_possible else []
            self._with_term[term] = found
        return found

    def count(self, term: str) -> int:
        if term not in self._counts:
            self._counts[term] = sum(source.document.count(term) for source in self.holders_of(term))
        return self._counts[term]

    def places(self, term: str) -> list[Place]:
        return [(source, at) for source in self.holders_of(term) for at in source.document.places_of_term(term)]

    def fact_at(self, source: Source, offset: int) -> Fact:
        """Between fields, as in a record's key or a table's heading, it is that key or line."""
        field, path = source.document.root.find(offset)
        holder = self._holder(source, path)
        if field is None:
            record = holder.record
            text = source.document.text
            start = text.rfind("\n", max(0, offset - 60), offset) + 1 or max(record.start, offset - 60)
            is_key = record.key and offset - record.start <= len(record.key) + 2
            line = record.key if is_key else text[start : offset + 60].partition("\n")[0]
            start = record.start if is_key else start
            field = Field(start, start + len(line) + 2 * text.startswith(('"', "'"), start), "", line, start)
        elif holder.record.layout is Layout.OBJECT and field in (facts := self._facts_by_field(holder)):
            return facts[field]
        known = self._facts.setdefault(holder, {}) if holder.record.layout is not Layout.OBJECT else {}
        return known.get(field) or known.setdefault(field, Fact(holder, field, read_field(field.key, field.text)))

    def fault_of(self, call: Source) -> Fact:
        """Where a call says what went wrong."""
        message = None if call.setback else _MESSAGE.search(call.document.lowered, 0, _HEAD_CHARS)
        return self.fact_at(call, message.end() if message else call.setback.start if call.setback else 0)

    def facts_of(self, holder: Holder) -> list[Fact]:
        return list(self._facts_by_field(holder).values())

    def fields_of(self, holder: Holder) -> list[Fact]:
        """Its own, and those of its first small parts."""
        facts = self.facts_of(holder)
        for part in holder.record.records[:8]:
            if len(facts) < _MAX_ROW_FIELDS and (part.end - part.start <= SMALL_CHARS or not facts):
                facts += self.fields_of(self.inner(holder, part))
        return facts

    def root(self, source: Source) -> Holder:
        return self._holder(source, (source.document.root,))

    def inner(self, holder: Holder, record: Record) -> Holder:
        key = (holder.source, record)
        return self._holders.get(key) or self._holders.setdefault(key, Holder(holder.source, record, holder))

    @lazy
    def _terms(self) -> Tokens:
        return NOTHING.union(*[document.words for _, document in self.searched])

    @lazy
    def question(self) -> Reading:
        """What the user said last."""
        asked = [source.document.text for source in self.sources if source.origin is Origin.USER]
        return read_field("", asked[-1][:300] if asked else "")

    @lazy
    def writes(self) -> list[Source]:
        """The results of calls that may have changed something."""
        return [source for source in self.results if source.may_write]

    @lazy
    def turn(self) -> int:
        """Where the user spoke last."""
        return max((source.index for source in self.sources if source.origin is Origin.USER), default=-1)

    def is_current(self, source: Source) -> bool:
        """Whether it is a result after which nothing was changed."""
        return source.origin is Origin.RESULT and not self.writes_after(source)

    def writes_after(self, source: Source) -> bool:
        return any(later.may_write for later in self.results if later.index > source.index)

    @lazy
    def failures(self) -> list[Source]:
        return [*self.errors, *(source for source in self.results if source.has_failed)]

    @lazy
    def fruitless(self) -> list[Source]:
        """The calls that failed in whole or in part, or found nothing."""
        return [*self.errors, *(source for source in self.results if source.is_empty or source.setback)]

    @lazy
    def passages(self) -> dict[str, list[Passage]]:
        return numbered_passages(self.results)

    @lazy
    def is_prose(self) -> bool:
        """Whether the results are running text more than fields."""
        sample = "".join(source.document.text[:1500] for source in self.results[-6:])
        return (
            150 * (sample.count(":") + sample.count("|") + sample.count("',"))
            < len(sample) + 2 * sample.count("，") * 15
        )

    def share_lacking(self, tokens: Tokens) -> float:
        """Of an answer's particular words."""
        if tokens not in self._lacking:
            words = [token for token in tokens - GENERAL if token[0] not in "#=@"]
            self._lacking[tokens] = sum(not self.origins(term) for term in words) / (len(words) + 2)
        return self._lacking[tokens]

    @lazy
    def size(self) -> int:
        return sum(len(source.text) for source in self.results)

    @lazy
    def is_chinese(self) -> bool:
        """Whether the results, or else the prompt, are mostly in Chinese."""
        told = [s for s in self.results if not s.is_empty] or [s for s in self.sources if s.is_authority]
        sample = "".join(source.document.text[:600] for source in told[-8:])
        return is_chinese(sample) and len(sample.encode(errors="replace")) > 1.25 * len(sample)

    def _holder(self, source: Source, path: Sequence[Record]) -> Holder:
        key = (source, path[0])
        holder = self._holders.get(key) or self._holders.setdefault(key, Holder(source, path[0], None))
        for record in path[1:]:
            holder = self.inner(holder, record)
        return holder

    def _facts_by_field(self, holder: Holder) -> dict[Field, Fact]:
        facts = self._facts.setdefault(holder, {})
        if len(facts) < len(holder.facts):
            for field, reading in holder.facts:
                if field not in facts:
                    facts[field] = Fact(holder, field, reading)
        return facts
