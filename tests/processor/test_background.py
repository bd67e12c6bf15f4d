"""The caller only records. Checks and redaction run in the background, and lose nothing by it."""

import json
import random
import threading
import time
from contextlib import contextmanager

import pytest
from opentelemetry import trace
from opentelemetry.sdk.trace import ConcurrentMultiSpanProcessor, SpanProcessor, TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from opentelemetry.sdk.trace.sampling import ParentBasedTraceIdRatio

import otel_evidence as ev
from otel_evidence._delivery import Worker
from otel_evidence._health import counts
from otel_evidence._instrument import writer
from otel_evidence._judging import publish
from otel_evidence._processor import shared
from tests.tracing import lookup, support


class Judges:
    """Notes the thread of each check that ends, and holds checks back until `go` is set."""

    def __init__(self, monkeypatch):
        self.threads, self.go, self.delay_s = [], threading.Event(), 0
        verdict_on = publish.verdict_on

        def watched(*args, **kwargs):
            assert self.go.wait(60)
            time.sleep(self.delay_s)
            self.threads.append(threading.current_thread().name)
            return verdict_on(*args, **kwargs)

        monkeypatch.setattr(publish, "verdict_on", watched)


@pytest.fixture
def judges(monkeypatch):
    judges = Judges(monkeypatch)
    yield judges
    judges.go.set()


def test_a_run_returns_before_its_check_and_a_flush_waits_for_it(traced, judges):
    assert support("退款14天") == "退款14天"
    assert not traced.processor.force_flush(20)
    judges.go.set()
    assert (traced.verdict.status, len(traced.alerts)) == ("unsupported", 1)
    assert judges.threads == ["otel_evidence checks"]


def test_each_text_is_redacted_off_the_callers_thread_and_its_span_keeps_its_true_end(traced, monkeypatch):
    seen, span_text = [], writer.span_text

    def watched(text, *rules):
        seen.append((text, threading.current_thread().name))
        return span_text(text, *rules)

    monkeypatch.setattr(writer, "span_text", watched)
    with ev.run():
        ev.final(lookup() + "。")
    ended_ns = time.time_ns()
    assert all(span.end_time <= ended_ns + 10_000 for span in traced.spans())
    assert set(seen) == {(text, "otel_evidence spans") for text in ('{"topic": "refund"}', "退款7天", "退款7天。")}


def test_a_burst_of_a_thousand_runs_is_not_overload(tracing, judges):
    traced = tracing(owns_exporter=True)
    for _ in range(1000):
        support("退款7天")
    judges.go.set()
    traced.provider.shutdown()
    assert (len(traced.verdicts), len(traced.spans()), traced.losses) == (1000, 5000, {})


@pytest.mark.parametrize("limits", [{"waiting_runs": 2}, {"waiting_bytes": 30_000}])
def test_under_overload_checks_are_shed_and_counted_and_the_spans_still_go_out(tracing, judges, limits):
    traced = tracing(limits=limits)
    for _ in range(5):
        support("退款14天")
    judges.go.set()
    assert (len(traced.verdicts), len(traced.spans("final")), traced.losses) == (2, 5, {"check_shed": 3})


def test_a_follow_up_is_not_blamed_for_a_turn_that_was_shed(tracing, judges):
    traced = tracing(limits={"waiting_runs": 1})
    support("退款7天")
    with ev.run(session="a"):
        ev.observe("退款7天")
    judges.go.set()
    assert len(traced.verdicts) == 1
    with ev.run(session="a"):
        ev.final("退款7天")
    assert (traced.verdicts[-1].status, traced.losses) == ("unverifiable", {"check_shed": 1})


@contextmanager
def run_with_room(goal=None, **caps):
    """A run whose spans wait for a worker with these caps."""
    worker, run = Worker("spans", shared._finish_spans, batch_items=9, gather_s=60, **caps), ev.run(goal)
    run.run.writer = writer.SpanWriter(worker)
    with run:
        yield
    assert worker.close(60) == 0


def test_a_span_for_which_the_worker_has_no_room_ends_without_its_text(traced):
    with run_with_room(max_items=1):
        ev.final(lookup())
    assert "evidence.text" not in traced.span("final").attributes
    assert "overloaded" in traced.span("final").attributes["evidence.gap"]
    assert (traced.verdict.status, traced.losses["span_text_shed"] > 0) == ("supported", True)


def test_shutdown_waits_for_as_long_as_checks_make_progress(tracing, judges):
    traced = tracing(limits={"stall_s": 1.0})
    judges.go.set()
    support("退款7天")
    assert traced.verdict  # the checker is loaded
    judges.delay_s = 0.05
    for _ in range(40):
        support("退款7天")
    traced.provider.shutdown()
    assert (len(traced.verdicts), traced.losses) == (41, {})


def test_shutdown_gives_up_on_checks_that_stall_and_counts_each_once(tracing, judges):
    traced = tracing(limits={"stall_s": 0.05})
    for _ in range(3):
        support("退款14天")
    traced.provider.shutdown()
    assert traced.losses["run_lost"] == 3


def test_check_rate_chooses_a_share_and_keeps_a_sessions_turns_together(tracing):
    traced, before = tracing(check_rate=0.25), counts("evidence.runs.closed")
    for session in [*range(200)] * 2:
        with ev.run(session=session):
            ev.final("你好")
    sessions = [verdict.session for verdict in traced.verdicts]
    assert 60 < len(sessions) < 140
    assert {sessions.count(session) for session in sessions} == {2}
    assert counts("evidence.runs.closed") - before == {"ended": len(sessions), "unchecked": 400 - len(sessions)}


def test_the_hosts_random_numbers_are_not_drawn_on_in_the_background(traced, judges):
    support("退款14天")
    state = random.getstate()
    judges.go.set()
    assert traced.span("verdict")
    assert random.getstate() == state


@pytest.mark.parametrize("finish", ["shutdown", "force_flush"])
@pytest.mark.parametrize("pooled", [False, True])
def test_a_batch_processor_that_was_added_first_still_gets_the_verdict(no_provider, judges, finish, pooled):
    processors = ConcurrentMultiSpanProcessor(num_threads=1) if pooled else None
    exporter, provider = (
        InMemorySpanExporter(),
        TracerProvider(active_span_processor=processors, shutdown_on_exit=False),
    )
    provider.add_span_processor(BatchSpanProcessor(exporter))
    provider.add_span_processor(ev.EvidenceProcessor(alerts=[]))
    trace.set_tracer_provider(provider)
    support("退款14天")
    threading.Timer(0.1, judges.go.set).start()
    getattr(provider, finish)()
    assert "verdict unsupported" in [span.name for span in exporter.get_finished_spans()]


def test_an_unsampled_trace_waits_for_its_verdict(tracing, judges):
    provider = TracerProvider(ev.EvidenceSampler(ParentBasedTraceIdRatio(0)), shutdown_on_exit=False)
    traced = tracing(provider=provider, owns_exporter=True)
    for reply in ("退款14天", "退款7天"):
        with traced.tracer.start_as_current_span("request"):
            support(reply)
    judges.go.set()
    assert len(traced.spans("action")) == 1
    assert traced.processor._checks.export.unsampled._traces == {}


def test_a_second_setup_leaves_a_waiting_run_its_settings(no_provider, judges):
    first, second = InMemorySpanExporter(), InMemorySpanExporter()
    ev.setup(exporter=first, content="none", alerts=[])
    support("退款14天")
    support("退款15天")
    threading.Timer(0.1, judges.go.set).start()
    ev.setup(exporter=second, content="full").shutdown()
    assert [span.name for span in first.get_finished_spans()].count("verdict unsupported") == 2
    assert second.get_finished_spans() == ()


@pytest.mark.parametrize("sampled", [True, False])
@pytest.mark.parametrize("strict_first", [True, False])
def test_a_span_that_waits_at_a_second_setup_gets_the_stricter_privacy(no_provider, monkeypatch, sampled, strict_first):
    monkeypatch.setenv("OTEL_TRACES_SAMPLER", "always_on" if sampled else "always_off")
    monkeypatch.setenv("OTEL_BSP_SCHEDULE_DELAY", "600000")
    monkeypatch.setenv("OTEL_RESOURCE_ATTRIBUTES", "db.password=hunter3x")
    exporter, tracer = InMemorySpanExporter(), trace.get_tracer("app")
    ev.setup(exporter=exporter, alerts=[], redact=strict_first)
    with tracer.start_as_current_span("request"):
        tracer.start_span("query", attributes={"db.url": "postgres://me:hunter2x@db"}).end()
        processor = ev.setup(redact=not strict_first)
        support("退款14天")
    assert processor.force_flush()
    shown = {span.name: span.to_json() for span in exporter.get_finished_spans()}
    assert ("hunter" in shown["query"], "hunter" in shown["request"]) == (False, strict_first)


def test_a_span_that_ends_while_a_second_setup_waits_for_the_first_exporter_goes_to_the_second(no_provider):
    class Slow(InMemorySpanExporter):
        def export(self, spans):
            host = threading.Thread(target=lambda: trace.get_tracer("app").start_span("meanwhile").end())
            host.start()
            host.join()
            return super().export(spans)

    first, second, before = Slow(), InMemorySpanExporter(), counts()
    ev.setup(exporter=first)
    trace.get_tracer("app").start_span("before").end()
    assert ev.setup(exporter=second).force_flush()
    assert [[span.name for span in each.get_finished_spans()] for each in (first, second)] == [
        ["before"],
        ["meanwhile"],
    ]
    assert (counts() - before, first._stopped) == ({}, True)


def test_an_exporter_that_hangs_does_not_hold_up_the_one_that_replaces_it(tracing):
    release, second = threading.Event(), InMemorySpanExporter()

    class Hanging(InMemorySpanExporter):
        def export(self, spans):
            release.wait(60)

    traced = tracing(exporter=Hanging(), owns_exporter=True, limits={"stall_s": 0.05})
    traced.tracer.start_span("before").end()
    traced.processor._configure(second, {})
    traced.tracer.start_span("after").end()
    assert traced.processor.force_flush()
    release.set()
    assert ([span.name for span in second.get_finished_spans()], traced.losses) == (["after"], {"export_timed_out": 1})


def test_a_run_that_goes_on_after_shutdown_leaves_no_thread_behind(traced):
    with ev.run():
        lookup()
        traced.processor.shutdown()
        before = set(threading.enumerate())
        ev.final(lookup())
    assert [thread.name for thread in set(threading.enumerate()) - before] == []


def test_a_flush_that_we_cannot_finish_still_reaches_the_hosts_exporter(no_provider, judges):
    exporter, provider = InMemorySpanExporter(), TracerProvider(shutdown_on_exit=False)
    provider.add_span_processor(BatchSpanProcessor(exporter))
    provider.add_span_processor(ev.EvidenceProcessor(alerts=[]))
    trace.set_tracer_provider(provider)
    support("退款14天")
    provider.get_tracer("app").start_span("checkout").end()
    assert not provider.force_flush(400)
    assert "checkout" in [span.name for span in exporter.get_finished_spans()]


def test_a_flush_from_the_background_does_not_wait_for_itself(traced, judges):
    flushed = []

    class FlushesOnVerdicts(SpanProcessor):
        def on_end(self, span):
            if span.name.startswith("verdict"):
                flushed.append(traced.provider.force_flush(3000))

        def force_flush(self, timeout_millis=0):
            return True  # older SDKs take the default, None, for a failure

    traced.provider.add_span_processor(FlushesOnVerdicts())
    judges.go.set()
    support("退款14天")
    assert (traced.verdict.status, flushed) == ("unsupported", [True])


def test_sub_agents_that_wait_are_not_judged_again_with_the_run_above(traced, judges):
    ask = ev.tool(source="ask")(support)
    with ev.run():
        ask("退款7天")
        ask("退款14天")
        ev.final("你好")
    judges.go.set()
    assert [verdict.answer for verdict in traced.verdicts] == ["退款7天", "退款14天", "你好"]


def test_runs_that_share_a_root_get_one_verdict_each(traced):
    with traced.tracer.start_as_current_span("batch"):
        for run_id, text in (("r1", "退款7天"), ("r2", "退款9天")):
            for kind in ("observation", "final"):
                traced.tracer.start_span(kind, attributes={"kind": kind, "run_id": run_id, "text": text}).end()
    assert [verdict.run_id for verdict in traced.verdicts] == ["r1", "r2"]


def test_a_secret_that_was_shed_does_not_come_out_in_a_later_span(traced):
    with (
        run_with_room("Log in", max_bytes=500),
        ev.action("login", arguments={"password": "hunter2x", "note": "x" * 500}),
    ):
        ev.observe("hunter2x was refused")
    assert [span.name for span in traced.spans() if "hunter2x" in span.to_json()] == []
    assert traced.losses["span_text_shed"] == 3


def test_a_flush_reaches_the_provider_for_verdicts_also_after_that_was_flushed_by_itself(no_provider):
    exporter, spans, verdicts = InMemorySpanExporter(), TracerProvider(), TracerProvider(shutdown_on_exit=False)
    verdicts.add_span_processor(BatchSpanProcessor(exporter, schedule_delay_millis=600_000))
    spans.add_span_processor(processor := ev.EvidenceProcessor(alerts=[], tracer_provider=verdicts))
    trace.set_tracer_provider(spans)
    for flushed in (verdicts, processor):
        support("退款14天")
        assert flushed.force_flush()
    assert len(exporter.get_finished_spans()) == 2
    verdicts.shutdown()


def model_call(traced, tracer, *answer):
    attributes = {"gen_ai.operation.name": "chat"}
    for text in answer:
        message = {"role": "assistant", "parts": [{"type": "text", "content": text}]}
        attributes["gen_ai.output.messages"] = json.dumps([message])
    return traced.provider.get_tracer(tracer).start_span("chat", attributes=attributes)


def test_a_tracer_without_content_that_ends_first_gives_no_second_verdict(tracing):
    traced = tracing(limits={"copy_wait_s": 600})
    readable, blank = model_call(traced, "framework", "退款14天"), model_call(traced, "client")
    time.sleep(0.1)
    for span in (blank, readable):
        span.end()
    assert traced.verdict.answer == "退款14天"


def test_a_run_without_content_gets_its_verdict_without_a_flush(tracing):
    arrived = threading.Event()
    traced = tracing(limits={"copy_wait_s": 0.01}, idle_timeout_s=0.04, sinks=[lambda _: arrived.set()])
    model_call(traced, "client").end()
    assert arrived.wait(60)
    assert traced.verdict.status == "unverifiable"


def test_a_flush_waits_for_a_run_without_content_whose_check_has_begun(tracing, judges):
    traced, before = tracing(limits={"copy_wait_s": 0}, idle_timeout_s=0.04), counts("evidence.runs.closed")
    model_call(traced, "client").end()
    while counts("evidence.runs.closed") == before:
        time.sleep(0.01)
    assert not traced.processor.force_flush(50)
    judges.go.set()
    assert traced.verdict.status == "unverifiable"


def test_a_flush_waits_for_a_run_that_the_idle_timeout_is_closing(tracing, monkeypatch):
    traced, closing = tracing(idle_timeout_s=0.02), threading.Event()
    sweep = traced.processor._runs.sweep

    def slow(idle_s, reason):
        if closed := sweep(idle_s, reason):
            closing.set()
            time.sleep(0.2)
        return closed

    monkeypatch.setattr(traced.processor._runs, "sweep", slow)
    with ev.run():
        ev.final(lookup())
        straggler = traced.tracer.start_span("background")
    assert closing.wait(60)
    assert traced.verdict.status == "supported"
    straggler.end()
