"""Each private member that we use still does what we need. CI runs this on the oldest and the newest SDK."""

import re
from pathlib import Path

from opentelemetry import context, trace
from opentelemetry.sdk.trace import SpanLimits, SpanProcessor, TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor, SpanExporter

import otel_evidence
from otel_evidence._health import sdk_compat


def test_the_key_is_the_one_with_which_the_sdk_turns_tracing_off():
    seen = []

    class Exporter(SpanExporter):
        def export(self, spans):
            seen.append(context.get_value(sdk_compat.SUPPRESS_KEY))

    provider = TracerProvider(shutdown_on_exit=False)
    provider.add_span_processor(SimpleSpanProcessor(Exporter()))
    provider.get_tracer("app").start_span("span").end()
    assert seen == [True]


def test_we_go_before_a_processor_that_was_added_first():
    calls = []

    class First(SpanProcessor):
        def force_flush(self, timeout_millis=0):
            calls.append(("their flush", ours.is_provider_flushing))
            return True

        def shutdown(self):
            calls.append("their shutdown")

    class Ours:
        def flush(self, timeout_s):
            calls.append("our flush")
            return True

        def close(self):
            calls.append("our shutdown")

    provider, ours = TracerProvider(shutdown_on_exit=False), Ours()
    provider.add_span_processor(First())
    for _ in range(2):
        sdk_compat.go_first(sdk_compat.processors_of(provider.get_tracer("app").start_span("span")), ours)
    assert provider.force_flush()
    provider.shutdown()
    assert calls == ["our flush", ("their flush", True), "our shutdown", "their shutdown"]
    assert not ours.is_provider_flushing


def test_the_length_limit_can_be_read():
    provider = TracerProvider(span_limits=SpanLimits(max_span_attribute_length=30), shutdown_on_exit=False)
    assert sdk_compat.max_attribute_chars(provider.get_tracer("app").start_span("span")) == 30


def test_we_hear_when_a_provider_is_set(no_provider):
    seen, provider = [], TracerProvider()
    sdk_compat.when_provider_is_set(lambda: seen.append(trace.get_tracer_provider()))
    trace.set_tracer_provider(provider)
    assert seen == [provider]


def test_no_other_module_reads_a_private_member_of_the_sdk():
    private = re.compile(r"\b(?:trace|context|span|provider|tracer|attributes)\._[A-Za-z]|opentelemetry\S* import.* _")
    files = Path(otel_evidence.__file__).parent.rglob("*.py")
    texts = {file: file.read_text(encoding="utf-8") for file in files}
    readers = [file.name for file, text in texts.items() if "opentelemetry" in text and private.search(text)]
    assert readers == ["sdk_compat.py"]
