"""What the decorators and the processors in this process share."""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Protocol
from weakref import ref

from opentelemetry.trace import Span

from otel_evidence._delivery import Worker
from otel_evidence._health import report_bug
from otel_evidence._health.process import BetweenForks
from otel_evidence._model import Run
from otel_evidence._redaction import Secrets

if TYPE_CHECKING:  # decorators alone need not load the dialects
    from otel_evidence._judging.settings import Settings
    from otel_evidence._live.open_runs import OpenRuns

_working = BetweenForks()


class Processor(Protocol):
    _runs: "OpenRuns"

    @property
    def _settings(self) -> "Settings": ...

    def _end_own(self, span: Span, end_ns: int) -> None: ...

    def _with_earlier_turns(self, run: Run) -> Run: ...


def _finish_spans(jobs: list[Callable[[], None]]) -> None:
    with _working:
        for job in jobs:
            try:
                job()
            except Exception:
                report_bug("finishing a span")


#: Redacts the text of the decorators' spans and ends them, with their true times.
span_worker = Worker("spans", _finish_spans, max_items=50_000, max_bytes=128 << 20, batch_items=128, gather_s=0.1)

_processors: list[ref[Processor]] = []
_secrets: dict[int, ref[Secrets]] = {}  # a WeakValueDictionary, which is Python, would cost each trace far more


def register(processor: Processor) -> None:
    _processors.append(ref(processor, _processors.remove))


def processors() -> list[Processor]:
    return [processor for weak in _processors.copy() if (processor := weak()) is not None]


@lru_cache(maxsize=1024)
def secrets_of(trace_id: int) -> Secrets:
    """A secret that one span of a trace named is also taken out of the spans that merely repeat it."""
    # The cache serves exporters. A run that outlasts it holds on to its own, which is found again here.
    weak = _secrets.get(trace_id)
    if weak is None or (secrets := weak()) is None:
        secrets = Secrets()
        _secrets[trace_id] = ref(secrets, partial(_secrets.pop, trace_id))
    return secrets
