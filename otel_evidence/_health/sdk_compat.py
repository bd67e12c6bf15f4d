"""The private members of OpenTelemetry that we use, each because there is no public way."""

import functools
from collections.abc import Callable
from typing import Any, Protocol
from weakref import WeakSet

from opentelemetry import context, trace
from opentelemetry.context import Context

from otel_evidence._health.process import countdown

#: Instrumentations start no span under this key. Only their own package offers it, and we do not depend on that.
SUPPRESS_KEY: str = context._SUPPRESS_INSTRUMENTATION_KEY
_OURS = context.create_key("otel_evidence.worker")
#: In the context, inside `ev.ignore()`.
IGNORED = context.create_key("otel_evidence.ignored")
#: Some frameworks trace whatever that key says, and a judge built on one must not be judged in its turn.
UNTRACED = Context({SUPPRESS_KEY: True, _OURS: True, IGNORED: True})


def is_our_thread() -> bool:
    """Whether the caller is one of our workers, which must not wait for each other in a circle."""
    return _OURS in context.get_current()


class Producer(Protocol):
    """Something that may still have spans to send through a provider."""

    #: It is flushed, and the provider is about to flush its processors.
    is_provider_flushing: bool

    def flush(self, timeout_s: float) -> bool: ...

    def close(self) -> None: ...


def processors_of(span: object) -> Any:
    """The object that calls the processors of a span's provider. A processor is never told who added it."""
    return getattr(span, "_span_processor", None)


def go_first(processors: Any, producer: Producer) -> None:
    """Has `producer` finish before these processors flush or shut down.

    The SDK goes through them in the order they were added, so an exporter added before us would miss our last spans.
    """
    if processors is None:
        return
    ours: WeakSet[Producer] = WeakSet([producer])
    if (known := vars(processors).setdefault("_otel_evidence_first", ours)) is not ours:
        known.add(producer)
        return
    force_flush, shutdown = processors.force_flush, processors.shutdown

    def flush_after_us(timeout_millis: int = 30_000) -> Any:
        left, producers = countdown(timeout_millis / 1000), [] if is_our_thread() else list(ours)
        try:
            for each in producers:
                # Half the time at most, since the SDK skips the exporters once it is up.
                each.is_provider_flushing = each.flush(max(0.0, left() - timeout_millis / 2000))
            return force_flush(max(1, int(left() * 1000)))
        finally:
            for each in producers:
                each.is_provider_flushing = False

    def shut_down_after_us() -> None:
        for each in list(ours):
            each.close()
        shutdown()

    processors.force_flush, processors.shutdown = flush_after_us, shut_down_after_us


def max_attribute_chars(span: object) -> int | None:
    """The length at which the SDK cuts this span's values, which it does without leaving a mark."""
    return getattr(getattr(span, "_attributes", None), "max_value_len", None)


def when_provider_is_set(callback: Callable[[], None]) -> None:
    """The API has no hook for this. Every way of importing `set_tracer_provider` leads to the private function."""
    set_provider = trace._set_tracer_provider

    @functools.wraps(set_provider)
    def set_and_call(*args: Any, **kwargs: Any) -> None:
        trace._set_tracer_provider = set_provider
        set_provider(*args, **kwargs)
        callback()

    trace._set_tracer_provider = set_and_call
