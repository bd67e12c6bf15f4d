"""How long a run waits for more spans, and what it may still lack when the wait is over."""

import re
from collections import OrderedDict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from hashlib import blake2b
from typing import NamedTuple

from otel_evidence._dialects import Progress, is_blank, progress_of
from otel_evidence._model import Kind, Run, names
from otel_evidence._service.limits import Limits
from otel_evidence._service.tree import Tree

#: Multiples of the settle time. By default 14 s, which covers the SDK's interval and a Collector's first retry, and
#: 48 s, which covers the longest wait between a Collector's retries.
_FIRST_RETRY, _ANY_RETRY = 1.75, 6.0
_MAX_REFUSED_RECORDS = 100
_MALFORMED = "malformed"

# The ids of a span or a log record in JSON and in protobuf. They are found even in a body that cannot be parsed.
_JSON_IDS = re.compile(rb'trace(?:Id|_id)": ?"([0-9a-fA-F]{32})"(?:[^{}]{0,80}?span(?:Id|_id)": ?"([0-9a-fA-F]{16})")?')
_SPAN_IDS = re.compile(rb"\x0a\x10(.{16})\x12\x08(.{8})", re.DOTALL)
_LOG_IDS = re.compile(rb"\x4a\x10(.{16})\x52\x08(.{8})", re.DOTALL)


@dataclass(slots=True)
class Outlook:
    #: How long the run must be silent before it is judged. None for one that is still going.
    wait_s: float | None
    #: What shows that a span of it has not come.
    hole: str | None
    #: Why we may have missed earlier spans of it, though nothing shows that we did.
    doubt: str | None
    #: What we ourselves dropped of it.
    lost: str | None


class Refusal(NamedTuple):
    at_ns: int
    is_retried: bool
    #: The spans and log records that have not come again.
    records: list[str]


class Patience:
    """Knows what the service has missed. Times are on the wall clock, like those of spans."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        #: By trace, the oldest first.
        self.refused: OrderedDict[str, Refusal] = OrderedDict()
        #: The traces whose entry there has changed, for whoever keeps a copy.
        self.changed: set[str] | None = None
        #: A run that began after this has lost nothing to us, unless its trace is among the refused.
        self.blind_until_ns = self._blind_since_ns = self._interrupted_ns = 0
        self._blindness = ""

    def interrupt(self, now_ns: int) -> None:
        """Senders were turned away until now, and will try again."""
        self._interrupted_ns = now_ns

    def miss_any(self, until_ns: int, why: str, since_ns: int = 0) -> None:
        """Spans were lost, and we cannot tell of which traces. Runs that ended before `since_ns` lost none."""
        if until_ns > self.blind_until_ns:
            self.blind_until_ns, self._blindness, self._blind_since_ns = until_ns, why, since_ns

    def refuse(self, body: bytes, now_ns: int, *, is_retried: bool) -> None:
        """A whole request was refused."""
        for trace_id, record in _records_in(body):
            self._refuse(trace_id, record, now_ns, is_retried)

    def refuse_part(self, trace_ids: Iterable[str], now_ns: int) -> None:
        """Records of these traces were malformed."""
        for trace_id in trace_ids:
            self._refuse(trace_id, _MALFORMED, now_ns, False)

    def accept(self, body: bytes, trace_ids: Iterable[str]) -> None:
        """A request was taken, which may bring what we refused before."""
        if self.refused and not self.refused.keys().isdisjoint(trace_ids):
            for trace_id, record in _records_in(body):
                if (refusal := self.refused.get(trace_id)) and record in refusal.records:
                    refusal.records.remove(record)
                    self._note(trace_id, refusal if refusal.records else None)

    def last_loss_ns(self) -> int:
        """When we may last have missed a whole run, or 0."""
        requests = (one.at_ns for one in reversed(self.refused.values()) if one.records != [_MALFORMED])
        return max(self.blind_until_ns, next(requests, 0))

    def outlook(self, run: Run, tree: Tree, *, spans_a_loss: bool) -> Outlook:
        """`spans_a_loss` says that spans of the trace came both before and after some were lost.

        Spans are sent as they end. So only then may a lost result be newer than one that came, and overrule it.
        """
        progress, top = progress_of(run, tree.spans), tree.top_of(run)
        # Without the span that covers it, a run may have begun long before the first span that we have.
        began_ns = (run.start_ns or 0) - (0 if top else int(self._limits.idle_timeout_s * 1e9))
        hole = _hole_in(run, tree)
        promised = top.attributes.get(names.OBSERVATIONS) if top else None
        is_short = isinstance(promised, int) and promised > sum(e.kind is Kind.OBSERVATION for e in run.events)
        refusal = self.refused.get(run.trace_id or "")

        if refusal and refusal.is_retried:
            factor = _ANY_RETRY
        elif hole or is_short or progress is Progress.ANSWERED or began_ns < self._interrupted_ns or is_blank(run):
            factor = _FIRST_RETRY
        else:
            factor = 1.0
        was_blind = began_ns < self.blind_until_ns > 0 and (run.end_ns or 0) >= self._blind_since_ns
        doubt = self._blindness if was_blind else None
        return Outlook(
            wait_s=None if progress is Progress.OPEN else factor * self._limits.settle_s,
            hole=hole,
            doubt=doubt,
            lost="the service refused or lost spans of this trace" if refusal else doubt if spans_a_loss else None,
        )

    def _refuse(self, trace_id: str, record: str, now_ns: int, is_retried: bool) -> None:
        records = self.refused[trace_id].records if trace_id in self.refused else []
        records = [*dict.fromkeys([*records, record if len(records) < _MAX_REFUSED_RECORDS else "many"])]
        self._note(trace_id, Refusal(now_ns, is_retried, records))
        if len(self.refused) > self._limits.max_refused_traces:
            oldest = next(iter(self.refused))
            self.miss_any(self.refused[oldest].at_ns, "the service refused many requests")
            self._note(oldest, None)

    def _note(self, trace_id: str, refusal: Refusal | None) -> None:
        self.refused.pop(trace_id, None)
        if refusal:
            self.refused[trace_id] = refusal
        if self.changed is not None:
            self.changed.add(trace_id)


def _hole_in(run: Run, tree: Tree) -> str | None:
    """What shows that a span of the run has not come."""
    for call in run.calls:
        if not call.observations and call.action is not None and not run.events[call.action].inherited:
            return "the result of a call never reached the service"
    if any(tree.orphans_during(run)):
        return "the parent of a span never reached the service"
    return None


def _records_in(body: bytes) -> Iterator[tuple[str, str]]:
    """The trace id of each record, and a name that it keeps when it is sent again."""
    kind, whole = "log " if b'"logRecords"' in body else "", blake2b(body, digest_size=8).hexdigest()
    for match in _JSON_IDS.finditer(body):
        yield match[1].decode().lower(), kind + (match[2].decode().lower() if match[2] else whole)
    for kind, pattern in (("", _SPAN_IDS), ("log ", _LOG_IDS)):
        yield from ((match[1].hex(), kind + match[2].hex()) for match in pattern.finditer(body))
