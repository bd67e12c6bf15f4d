import contextvars
import gc
import threading
import weakref

import pytest
from opentelemetry import trace
from opentelemetry.sdk.trace import ReadableSpan, TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from opentelemetry.sdk.trace.sampling import ALWAYS_OFF, ALWAYS_ON, ParentBased
from opentelemetry.trace import SpanContext, StatusCode

import otel_evidence as ev
from otel_evidence._health import counts
from tests.tracing import lookup, support


@pytest.mark.parametrize("owns_exporter", [False, True])
def test_a_wrong_answer_gets_a_red_verdict_span_and_an_alert(tracing, owns_exporter):
    traced = tracing(owns_exporter=owns_exporter)
    support("退款14天")
    span, final, seen = traced.span("verdict"), traced.span("final"), traced.span("observation")
    assert (span.context.trace_id, span.parent.span_id) == (final.context.trace_id, final.context.span_id)
    assert (span.start_time, span.end_time, span.resource) == (final.start_time, final.end_time, final.resource)
    assert (span.attributes["evidence.status"], span.status.status_code) == ("unsupported", StatusCode.ERROR)
    assert span.attributes["evidence.score"] > 0.5
    assert all(part in span.attributes["evidence.explanation"] for part in ("14天", "7天", "policy"))
    assert [link.context.span_id for link in span.links] == [seen.context.span_id]
    assert [event.name for event in span.events] == ["gen_ai.evaluation.result"]
    [alert] = traced.alerts
    assert (
        alert.link == f"http://localhost:16686/trace/{final.context.trace_id:032x}?uiFind={span.context.span_id:016x}"
    )


def test_a_right_answer_reaches_sinks_but_not_alerts(traced):
    support("退款7天")
    assert traced.span("verdict").status.status_code is StatusCode.UNSET
    assert (traced.verdict.status, traced.alerts) == ("supported", [])


def test_with_no_answer_the_verdict_hangs_from_the_run(traced):
    support(None)
    assert traced.span("verdict").parent.span_id == traced.span("run").context.span_id


@pytest.mark.parametrize("ours_first", [True, False])
@pytest.mark.parametrize("finish", ["shutdown", "force_flush"])
def test_the_verdict_is_exported_on_either_side_of_a_batch_processor(no_provider, ours_first, finish):
    exporter, provider, alerts = InMemorySpanExporter(), TracerProvider(shutdown_on_exit=False), []
    processors = [ev.EvidenceProcessor(alerts=[alerts.append]), BatchSpanProcessor(exporter)]
    for processor in processors if ours_first else reversed(processors):
        provider.add_span_processor(processor)
    trace.set_tracer_provider(provider)
    with ev.run():
        ev.final("退款14天")
        straggler = provider.get_tracer("app").start_span("background")
    getattr(provider, finish)()
    assert "verdict unsupported" in [span.name for span in exporter.get_finished_spans()]
    assert len(alerts) == 1
    assert straggler.is_recording()


@pytest.mark.parametrize("prefix", ["", "evidence."])
@pytest.mark.parametrize(("answer", "status"), [("退款7天", "supported"), ("退款14天", "unsupported")])
def test_spans_made_by_hand_are_read(traced, prefix, answer, status):
    with traced.tracer.start_as_current_span("task"):
        for kind, text in (("action", ""), ("observation", "退款7天"), ("final", answer)):
            fields = {"kind": kind, "source": "policy", "call_id": "c1", "text": text}
            with traced.tracer.start_as_current_span(kind) as span:
                span.set_attributes({prefix + key: value for key, value in fields.items()})
    assert traced.verdict.status == status


def test_a_run_closes_with_its_agent_span_not_with_the_trace(tracing):
    arrived = threading.Semaphore(0)
    traced = tracing(sinks=[lambda _: arrived.release()])
    with traced.tracer.start_as_current_span("websocket"):
        support("退款7天")
        assert arrived.acquire(timeout=10)
        ev.agent(lambda: "退款7天")()
    assert [verdict.status for verdict in traced.verdicts] == ["supported", "unsupported"]


def test_a_run_waits_for_a_tool_that_outlives_it(traced):
    elsewhere, late = contextvars.Context(), ev.action("slow")
    with ev.run():
        ev.final(lookup())
        elsewhere.run(ev.bind(late.__enter__))
    assert not [span for span in traced.exporter.get_finished_spans() if span.name.startswith("verdict")]
    elsewhere.run(late.__exit__, None, None, None)
    assert (traced.verdict.status, traced.verdict.actions) == ("supported", 2)
    assert traced.processor._runs.is_empty()


def test_a_run_stops_waiting_after_the_idle_timeout(tracing):
    arrived, before = threading.Event(), counts("evidence.runs.closed")
    traced = tracing(idle_timeout_s=0.02, sinks=[lambda _: arrived.set()])
    with ev.run():
        ev.final(lookup())
        straggler = traced.tracer.start_span("background")
    assert arrived.wait(10)
    straggler.end()
    assert traced.verdict.status == "supported"
    assert counts("evidence.runs.closed") - before == {"idle": 1}


def test_a_late_span_starts_no_phantom_run(traced):
    with ev.run():
        ev.final(lookup())
        late_final = ev.bind(ev.final)
        late_span = ev.bind(traced.tracer.start_span)
    late_final("退款14天")
    late_span("final", attributes={"kind": "final", "text": "退款14天"}).end()
    assert (traced.verdict.status, traced.losses["late_span"]) == ("supported", 2)


def test_an_agent_started_after_its_parent_closed_is_a_run_of_its_own(traced):
    with ev.run():
        later = ev.bind(support)
    later("退款14天")
    assert [verdict.status for verdict in traced.verdicts] == ["no_answer", "unsupported"]


def test_a_flush_does_not_cut_a_run_that_outlives_its_request(traced):
    elsewhere, run = contextvars.copy_context(), ev.run()
    request = traced.tracer.start_span("request")
    inside = trace.use_span(request)
    elsewhere.run(inside.__enter__)
    elsewhere.run(run.__enter__)
    elsewhere.run(lookup)
    request.end()
    assert traced.verdicts == []
    elsewhere.run(ev.final, "退款7天")
    elsewhere.run(run.__exit__, None, None, None)
    elsewhere.run(inside.__exit__, None, None, None)
    assert traced.verdict.status == "supported"


def test_shutdown_judges_a_run_that_is_still_open(traced):
    with ev.run():
        lookup()
        ev.final("退款14天")
        traced.processor.shutdown()
    assert (traced.verdict.status, traced.verdict.stop_reason, len(traced.alerts)) == ("unsupported", "shutdown", 1)


def test_nothing_is_kept_for_a_span_that_has_nothing_to_do_with_an_agent(traced):
    with traced.tracer.start_as_current_span("socket"):
        span = traced.tracer.start_span("query")
        span.end()
        ended = weakref.ref(traced.exporter.get_finished_spans()[0])
        traced.exporter.clear()
        gc.collect()
        assert ended() is None
    assert traced.processor._runs.is_empty()
    assert traced.verdicts == []


def test_a_tool_in_its_own_process_gets_no_verdict(traced):
    lookup()
    assert (traced.verdicts, len(traced.processor._runs)) == ([], 0)


def test_the_strictest_privacy_of_two_processors_wins(traced):
    traced.provider.add_span_processor(ev.EvidenceProcessor(content="none", alerts=[]))
    support("退款7天")
    assert "evidence.text" not in traced.span("observation").attributes
    assert traced.verdict.status == "supported"


@pytest.mark.parametrize("why", ["the sampler dropped it", "the provider came later"])
def test_a_run_whose_own_span_is_not_recorded_keeps_to_the_privacy_options(tracing, why):
    def set_up(sampler):
        return tracing(provider=TracerProvider(sampler, shutdown_on_exit=False), content="none")

    traced = why == "the sampler dropped it" and set_up(ParentBased(ALWAYS_OFF, local_parent_not_sampled=ALWAYS_ON))
    with ev.run():
        traced = traced or set_up(ALWAYS_ON)
        ev.final(lookup())
    assert [span.attributes.get("evidence.text") for span in traced.spans()] == [None] * 3
    assert traced.alerts == []


@pytest.mark.parametrize(
    ("options", "error", "cause"),
    [
        ({"threshold": 2}, ValueError, "threshold must be"),
        ({"content": "some"}, ValueError, "content"),
        ({"trace_url": "{trace}"}, ValueError, "trace_url"),
        ({"idle_timeout_s": 0}, ValueError, "idle_timeout_s"),
        ({"check_rate": 10}, ValueError, "check_rate"),
        ({"ignore": [1]}, TypeError, "ignore"),
        ({"mutes": "no-such-file.toml"}, ValueError, "no-such-file"),
        ({"alert": [print]}, TypeError, "unknown option 'alert'"),
        ({"exporter": print}, TypeError, "SpanExporter"),
    ],
)
def test_a_wrong_option_is_refused_at_once(options, error, cause):
    with pytest.raises(error, match=cause):
        ev.EvidenceProcessor(**options)


@pytest.mark.parametrize("by_hand", [False, True])
def test_a_task_that_outlives_the_span_it_was_started_from_is_still_evidence(traced, by_hand):
    def observe_by_hand():
        traced.tracer.start_span("seen", attributes={"kind": "observation", "text": "退款7天"}).end()

    with ev.run():
        with traced.tracer.start_as_current_span("plan"):
            task = ev.bind(observe_by_hand if by_hand else lookup)
        task()
        ev.final("退款7天")
    assert (traced.verdict.status, traced.losses) == ("supported", {})


def test_a_busy_background_task_does_not_postpone_the_verdict(tracing):
    arrived = threading.Event()
    traced = tracing(idle_timeout_s=0.2, sinks=[lambda _: arrived.set()])
    with ev.run():
        ev.final(lookup())
        poller = traced.tracer.start_span("poller")
    with trace.use_span(poller, end_on_exit=True):
        for _ in range(400):
            lookup()
            if arrived.wait(0.02):
                break
        assert arrived.is_set()


def test_a_span_without_the_sdks_inner_fields_takes_the_long_way(traced):
    span = ReadableSpan("query", SpanContext(1, 1, is_remote=False), attributes={"db.system": "sqlite"})
    traced.processor.on_start(span)
    traced.processor.on_end(span)
    assert traced.processor._runs.is_empty()


def test_content_none_keeps_the_answer_out_of_the_log(tracing, caplog):
    traced = tracing(content="none", alerts=None)
    support("退款14天")
    assert traced.verdict.status == "unsupported"
    assert caplog.text
    assert "14天" not in caplog.text
