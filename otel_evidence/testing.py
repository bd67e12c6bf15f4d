"""Fails a test when an agent says what its tools never did. Under pytest, use the `evidence` fixture."""

import math
import sys
import threading
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Self, Unpack
from weakref import WeakKeyDictionary

from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.sdk.trace import ReadableSpan, Span, SpanLimits, SpanProcessor, TracerProvider
from opentelemetry.sdk.trace.sampling import ALWAYS_ON

from otel_evidence._judging.settings import SharedOptions
from otel_evidence._live.limits import Limits
from otel_evidence._model import Status, Verdict
from otel_evidence._processor.processor import EvidenceProcessor
from otel_evidence._processor.shared import running
from otel_evidence._report import describe

__all__ = ["Evidence"]

_MAX_STORIES = 10
_WAIT_MS = 600_000
_NOTHING_CHECKED = (
    "no answer was checked. Did the agent run, and finish, inside this test? It needs @ev.agent, ev.run or an "
    "instrumented framework, and a tracer provider that records its spans."
)


class Evidence:
    """Collects the verdicts on the runs made inside its `with` block. It sends no alert and exports nothing.

    It listens to `tracer_provider`, by default the global one, which it sets if there is none. Runs are judged and
    redacted with the given `options`, or else with those of the application's `EvidenceProcessor`.

    >>> import otel_evidence as ev
    >>> with Evidence() as evidence, ev.run():
    ...     _ = ev.final(ev.observe("Refunds take 7 days.", source="policy"))
    >>> evidence.assert_supported()
    """

    def __init__(
        self, *, tracer_provider: trace.TracerProvider | None = None, **options: Unpack[SharedOptions]
    ) -> None:
        self._provider, self._options = tracer_provider, options
        self._verdicts: list[Verdict] = []
        self._listener: _Listener | None = None

    def __enter__(self) -> Self:
        self._switch = _switch_on(self._provider or _global_provider())
        self._listener = _Listener(self._verdicts, self._options)
        self._switch.listeners.append(self._listener)
        return self

    def __exit__(self, *_: object) -> None:
        if self._listener is not None and self._listener in self._switch.listeners:
            self._listener.force_flush()  # a run that has ended is judged as such, whatever is still open below it
            self._switch.listeners.remove(self._listener)
            self._listener.shutdown()

    @property
    def verdicts(self) -> list[Verdict]:
        """One for each run that has ended, oldest first."""
        if self._listener is not None and self._listener in running:
            self._listener.force_flush(_WAIT_MS)
            for other in running:  # so that the test finds the application's verdict spans too
                other._checks.flush(_WAIT_MS / 1000)
        return list(self._verdicts)

    def assert_supported(
        self, *, allow: Iterable[str] | str = ("abstained",), min_rate: float = 1.0, strict: bool = False
    ) -> None:
        """Raises `AssertionError` unless there was an answer, and every run is supported or has a status in `allow`.

        With `min_rate`, such as 0.95, only that share of the runs has to be. A muted verdict passes, and so does an
        uncertain one unless `strict`.
        """
        __tracebackhide__ = True
        if not 0 <= min_rate <= 1:
            raise ValueError(f"min_rate must be a share from 0 to 1, such as 0.95, not {min_rate!r}")
        allowed = {Status.SUPPORTED, Status.UNCERTAIN, *map(Status, [allow] if isinstance(allow, str) else allow)}
        allowed -= {Status.UNCERTAIN} if strict else set()
        verdicts = self.verdicts
        failed = [verdict for verdict in verdicts if verdict.status not in allowed and not verdict.muted]
        if failed and (rate := (len(verdicts) - len(failed)) / len(verdicts)) < min_rate:
            head = f"not supported: {len(failed)} of {len(verdicts)} runs"
            head += f" ({rate:.1%} passed, and {min_rate:.1%} must)" if min_rate < 1 else ""
            raise AssertionError("\n\n".join([head, *map(describe, failed[:_MAX_STORIES])]))
        if all(verdict.status in (Status.NO_ANSWER, Status.UNVERIFIABLE) for verdict in verdicts):
            raise AssertionError(_NOTHING_CHECKED)


class _Listener(EvidenceProcessor):
    """One for each test, so that nothing is carried over. It checks every run, however many wait."""

    _is_applications = False

    def __init__(self, verdicts: list[Verdict], options: SharedOptions) -> None:
        quiet: Any = {"alerts": (), "store": "", "tracer_provider": trace.NoOpTracerProvider(), "trace_url": ""}
        quiet["judge_per_minute"] = math.inf
        limits = Limits(waiting_runs=sys.maxsize, waiting_bytes=sys.maxsize, sheds_reviews=False)
        super().__init__(sinks=verdicts.append, check_rate=1, _limits=limits, **quiet | options)
        self._follows_application = not options

    def on_start(self, span: Span, parent_context: Context | None = None) -> None:
        # The application may call `setup` at any point in the test.
        for other in [each for each in running if each._is_applications][-1:] if self._follows_application else ():
            self._checks.settings = replace(other._checks.settings, trace_url="", judge_per_minute=math.inf)
        super().on_start(span, parent_context)


class _Switch(SpanProcessor):
    """A provider cannot let go of a processor, so this one stays and the listeners come and go."""

    def __init__(self) -> None:
        self.listeners: list[_Listener] = []
        #: For each open span, the listeners that saw it start.
        self._seen_by: dict[int, list[_Listener]] = {}

    def on_start(self, span: Span, parent_context: Context | None = None) -> None:
        listeners = self.listeners.copy()
        if span.parent and (earlier := self._seen_by.get(span.parent.span_id)) and set(earlier).isdisjoint(listeners):
            listeners = earlier  # an earlier test left its parent open, so it is none of this one's
        self._seen_by[span.context.span_id] = listeners
        for listener in listeners:
            listener.on_start(span, parent_context)

    def on_end(self, span: ReadableSpan) -> None:
        for listener in self._seen_by.pop(span.context.span_id, ()):
            listener.on_end(span)

    def force_flush(self, timeout_millis: int = 30_000) -> bool:
        return True


_lock = threading.Lock()
_switches: WeakKeyDictionary[trace.TracerProvider, _Switch] = WeakKeyDictionary()


def _global_provider() -> trace.TracerProvider:
    if isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider):
        limits = SpanLimits(max_span_attributes=SpanLimits.UNSET)
        trace.set_tracer_provider(TracerProvider(ALWAYS_ON, span_limits=limits))
    return trace.get_tracer_provider()


def _switch_on(provider: Any) -> _Switch:
    if not hasattr(provider, "add_span_processor"):
        raise TypeError(
            f"the tracer provider, a {type(provider).__name__}, takes no processors; use the SDK's in tests"
        )
    with _lock:
        if provider not in _switches:
            _switches[provider] = _Switch()
            provider.add_span_processor(_switches[provider])
        return _switches[provider]
