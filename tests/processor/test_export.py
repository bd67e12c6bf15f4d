import pytest
from opentelemetry import context, trace
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import SpanLimits, TracerProvider
from opentelemetry.sdk.trace.export import SpanExporter, SpanExportResult
from opentelemetry.sdk.trace.sampling import ParentBasedTraceIdRatio
from opentelemetry.trace import NonRecordingSpan, SpanContext

import otel_evidence as ev
from tests.tracing import lookup, support


def exporting(ratio):
    return TracerProvider(ev.EvidenceSampler(ParentBasedTraceIdRatio(ratio)), shutdown_on_exit=False)


def request(traced, reply):
    with traced.tracer.start_as_current_span("request"):
        traced.tracer.start_span("before").end()
        support(reply)
        traced.tracer.start_span("after").end()


def test_every_answer_is_checked_and_only_the_flagged_trace_is_exported_whole(tracing):
    traced = tracing(provider=exporting(0), owns_exporter=True)
    request(traced, "退款7天")
    request(traced, "退款14天")
    assert [verdict.status for verdict in traced.verdicts] == ["supported", "unsupported"]
    assert {f"{span.context.trace_id:032x}" for span in traced.spans()} == {traced.alerts[0].trace_id}
    assert len(traced.spans()) == 8
    assert all(span.context.trace_flags.sampled for span in traced.spans())
    assert traced.processor._checks.export.unsampled._traces == {}


def test_without_the_exporter_the_flagged_verdict_span_alone_is_kept(tracing):
    traced = tracing(provider=exporting(0))
    request(traced, "退款7天")
    request(traced, "退款14天")
    assert [span.name for span in traced.spans()] == ["verdict unsupported"]


def test_a_caller_that_did_not_sample_hides_no_answer(tracing):
    traced = tracing(provider=exporting(1), owns_exporter=True)
    with trace.use_span(NonRecordingSpan(SpanContext(1, 1, is_remote=True))):
        support("退款7天")
    assert (traced.verdict.status, traced.spans()) == ("supported", [])


def test_unsampled_spans_are_held_up_to_a_cap(tracing):
    traced = tracing(provider=exporting(0), owns_exporter=True, limits={"unsampled_bytes": 18_000})
    with traced.tracer.start_as_current_span("socket"):
        for _ in range(6):
            traced.tracer.start_span("query").end()
    assert traced.losses["unsampled_trace_evicted"] == 6


def test_another_librarys_span_is_redacted_and_keeps_its_dropped_count(tracing):
    traced = tracing(provider=TracerProvider(span_limits=SpanLimits(max_span_attributes=1)), owns_exporter=True)
    with pytest.raises(ValueError, match="hunter2"), traced.tracer.start_as_current_span("query\ud800", None) as span:
        span.set_attributes({"a": "postgres://me:hunter2x@db", "b": "postgres://me:hunter2x@db"})
        raise ValueError("no route to postgres://me:hunter2x@db")
    [exported] = traced.spans()
    assert "hunter2" not in exported.to_json()
    assert exported.name.encode().startswith(b"query")
    assert exported.dropped_attributes == 1


def test_the_resource_of_every_exported_span_is_redacted(tracing):
    about = {"process.command_args": ("app", "--password", "hunter2x"), "process.command_line": "app --token=hunter3x"}
    resource = Resource({**about, "service.name": "support", "process.pid": 7}, "https://shop.test/schema")
    traced = tracing(provider=TracerProvider(resource=resource), owns_exporter=True, content="quotes")
    traced.tracer.start_span("query").end()
    support("退款14天")
    assert {"query", "verdict unsupported"} < {span.name for span in traced.spans()}
    [shown] = {span.resource for span in traced.spans()}
    assert "hunter" not in shown.to_json()
    assert shown.attributes["process.command_args"][:2] == ("app", "--password")
    assert (shown.attributes["service.name"], shown.attributes["process.pid"]) == ("support", 7)
    assert shown.schema_url == resource.schema_url


def test_the_sampler_takes_a_sampler():
    with pytest.raises(TypeError, match="ParentBasedTraceIdRatio"):
        ev.EvidenceSampler(0.1)


def test_a_runs_secrets_are_remembered_through_many_other_traces(tracing):
    traced = tracing(owns_exporter=True)
    with ev.run():
        lookup({"api_key": "hunter2x"})
        for _ in range(1100):
            traced.tracer.start_span("other", context.Context()).end()
        traced.tracer.start_span("GET", attributes={"url.full": "https://example.com/hunter2x"}).end()
    [request] = [span for span in traced.spans() if span.name == "GET"]
    assert "hunter2x" not in request.to_json()


@pytest.mark.parametrize("ratio", [0, 1])
def test_nothing_is_kept_for_spans_that_have_nothing_to_do_with_an_agent(tracing, ratio):
    traced = tracing(provider=exporting(ratio), owns_exporter=True)
    with traced.tracer.start_as_current_span("request"):
        traced.tracer.start_span("query", attributes={"db.system": "sqlite"}).end()
    assert traced.processor._runs.is_empty()
    assert traced.processor._checks.export.unsampled._traces == {}
    assert [span.name for span in traced.spans()] == ["query", "request"] * ratio


def test_a_secret_outside_the_attributes_is_redacted_too(tracing):
    traced, secret = tracing(owns_exporter=True), {"note": "password=hunter2x"}
    spans = [traced.tracer.start_span(name) for name in ("event", "status", "password=hunter2x")]
    spans[0].add_event("log", secret)
    spans[1].set_status(trace.StatusCode.ERROR, secret["note"])
    spans.append(traced.tracer.start_span("link", links=[trace.Link(spans[0].get_span_context(), secret)]))
    for span in spans:
        span.end()
    assert ["hunter2x" in span.to_json() for span in traced.spans()] == [False] * 4


class Receiver(SpanExporter):
    """Refuses a request over its limit, as a proxy does with 413."""

    def __init__(self, max_bytes):
        self.max_bytes, self.sizes, self.names = max_bytes, [], []

    def export(self, spans):
        self.sizes.append(encode_spans(spans).ByteSize())
        if self.sizes[-1] > self.max_bytes:
            return SpanExportResult.FAILURE
        self.names += [span.name for span in spans]
        return SpanExportResult.SUCCESS


def send(tracing, receiver, texts):
    traced = tracing(exporter=receiver, owns_exporter=True, redact=False, redact_personal=False)
    for n, text in enumerate(texts):
        traced.tracer.start_span(str(n), attributes={"note": text}).end()
    assert traced.processor.force_flush()
    return traced.losses


@pytest.mark.parametrize("text", ["some words " * 4000, "退款七天" * 4000], ids=["ascii", "chinese"])
def test_batches_stay_under_a_mebibyte(tracing, text):
    receiver = Receiver(2**20)
    assert send(tracing, receiver, [text] * 100) == {}
    assert (len(receiver.names), max(receiver.sizes) < 2**20) == (100, True)


def test_a_refused_batch_is_split_and_only_a_span_that_is_too_large_alone_is_lost(tracing):
    receiver = Receiver(100_000)
    assert send(tracing, receiver, ["x" * 200_000] + ["x" * 10_000] * 60) == {"export_failed": 1}
    assert sorted(map(int, receiver.names)) == list(range(1, 61))


def test_a_receiver_that_is_down_is_not_tried_once_for_each_span(tracing):
    receiver = Receiver(0)
    assert send(tracing, receiver, ["x" * 10_000] * 60) == {"export_failed": 60}
    assert len(receiver.sizes) == 2


def test_a_secret_in_an_open_calls_arguments_is_taken_out_of_the_span_below_it(tracing, monkeypatch):
    monkeypatch.setenv("OTEL_BSP_MAX_EXPORT_BATCH_SIZE", "1")
    traced = tracing(owns_exporter=True)
    with ev.action("login", arguments={"password": "hunter2x"}):
        traced.tracer.start_span("GET", attributes={"url.full": "https://example.com/hunter2x"}).end()
        [request] = traced.spans()
    assert "hunter2x" not in request.to_json()


def test_what_the_host_adds_to_a_span_of_ours_is_redacted_too(tracing):
    traced = tracing(owns_exporter=True)
    with ev.run("How long?"):
        trace.get_current_span().set_attribute("db.url", "postgres://me:hunter2x@db")
        with ev.action("policy"):
            trace.get_current_span().record_exception(ValueError("password=hunter3x"))
    assert not [span.name for span in traced.spans() if "hunter" in span.to_json()]
    assert traced.span("run").attributes["evidence.text"] == "How long?"


@pytest.mark.parametrize("other", ["request", "task"])
def test_a_flagged_trace_is_whole_though_another_part_of_it_ended_first(tracing, other):
    traced = tracing(provider=exporting(0), owns_exporter=True)
    caller = trace.set_span_in_context(NonRecordingSpan(SpanContext(1, 1, is_remote=True)))
    with traced.tracer.start_as_current_span("first request", caller):
        with traced.tracer.start_as_current_span("plan") as plan:
            pass
        traced.tracer.start_span(other, caller if other == "request" else trace.set_span_in_context(plan)).end()
        support("退款14天")
    assert {"first request", "plan", other, "verdict unsupported"} < {span.name for span in traced.spans()}


def test_unsampled_spans_count_by_their_size_and_the_largest_trace_goes_first(tracing):
    traced = tracing(provider=exporting(0), owns_exporter=True, limits={"unsampled_bytes": 100_000})
    with traced.tracer.start_as_current_span("request"):
        traced.tracer.start_span("before").end()
        with traced.tracer.start_as_current_span("upload", context.Context()):
            traced.tracer.start_span("chunk", attributes={"body": "x" * 100_000}).end()
        support("退款14天")
    assert "before" in [span.name for span in traced.spans()]
    assert traced.losses == {"unsampled_trace_evicted": 1}
