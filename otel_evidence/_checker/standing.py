"""How much a field matters to the run, whatever the answer says: how late it came, and who asked about its record."""

import math

from otel_evidence._checker.evidence import EvidenceIndex
from otel_evidence._checker.facts import Fact, Holder
from otel_evidence._checker.hints import Features
from otel_evidence._text.words import GENERAL

_LATEST_RESULTS, _LATEST_CALLS, _MANY_ROWS = 3, 12, 20


class Standing:
    def __init__(self, evidence: EvidenceIndex) -> None:
        self._ages = {source: f"age {age}" for age, source in enumerate(evidence.results[::-1][:_LATEST_RESULTS])}
        self._asked = evidence.question.tokens - GENERAL
        self._named = frozenset(token for token in self._asked if token[0] in "#@")
        self._calls = evidence.results[-_LATEST_CALLS:]
        self._known: dict[Holder, Features] = {}

    def of(self, fact: Fact) -> Features:
        holder = fact.holder
        if holder not in self._known:
            self._known[holder] = self._of_record(holder)
        return self._known[holder] | {"key asked": not self._asked.isdisjoint(fact.reading.key_tokens)}

    def _of_record(self, holder: Holder) -> Features:
        found: Features = {self._ages.get(holder.source, "age"): 1.0}
        found["asked about"] = not (self._named.isdisjoint(holder.above) and self._named.isdisjoint(holder.own))
        thing = holder.thing
        if holder.is_one_of_many and thing.parent and (rows := thing.parent.record.records):
            later = (call.subject_tokens & thing.own for call in self._calls if call.index > holder.source.index)
            found["acted on"] = any(token[0] in "#=" and len(token) > 2 for shared in later for token in shared)
            found["row asked"] = min(3, len(self._asked & thing.own)) / 3
            found["first row"], found["last row"] = rows[0] is thing.record, rows[-1] is thing.record
            found["rows"] = math.log(min(len(rows), _MANY_ROWS)) / 2
        return found
