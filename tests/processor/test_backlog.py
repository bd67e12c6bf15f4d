"""Large and slow runs are judged off the caller's thread, and lose nothing by it."""

import json
import threading

import pytest
from opentelemetry import trace
from opentelemetry.sdk.trace import ConcurrentMultiSpanProcessor, SpanProcessor, TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from opentelemetry.sdk.trace.sampling import ParentBasedTraceIdRatio

import otel_evidence as ev
from otel_evidence._processor import backlog, judging
from tests.tracing import lookup, support


class Judges:
    """Notes the thread of each check that ends, and holds back those in the background until `go` is set."""

    def __init__(self, monkeypatch):
        self.threads, self.go = [], threading.Event()
        judge = judging.judge

        def watched(*args, **kwargs):
            if threading.current_thread() is not threading.main_thread():
                assert self.go.wait(10)
            verdict = judge(*args, **kwargs)
            self.threads.append(threading.current_thread().name)
            return verdict

        monkeypatch.setattr(judging, "judge", watched)


@pytest.fixture
def judges(monkeypatch):
    judges = Judges(monkeypatch)
    yield judges
    judges.go.set()


@ev.agent
def busy(reply):
    for _ in range(80):
        lookup()
    return reply


def test_a_small_run_is_judged_at_once_however_slow_the_machine(traced, judges, monkeypatch):
    monkeypatch.setattr(backlog, "MAX_INLINE_S", -1)
    support("退款14天")
    assert judges.threads == ["MainThread"]


def test_a_large_run_returns_before_its_check_and_a_flush_waits_for_it(traced, judges):
    assert busy("退款14天") == "退款14天"
    assert not traced.processor.force_flush(20)
    judges.go.set()
    assert (traced.verdict.status, len(traced.alerts)) == ("unsupported", 1)
    assert judges.threads == ["otel_evidence backlog"]


def test_a_check_that_turns_out_slow_moves_to_the_background_with_the_same_verdict(traced, judges, monkeypatch):
    judges.go.set()
    for limit_s in (60, -1):
        monkeypatch.setattr(backlog, "MAX_INLINE_S", limit_s)
        with ev.run():
            ev.observe([{"order": f"A-{n}", "kg": n} for n in range(500)], source="orders", ref="r")
            ev.final("Order A-7 weighs 7 kg, and order A-8 weighs 900 kg.")
    inline, moved = traced.verdicts
    assert judges.threads == ["MainThread", "otel_evidence backlog"]
    assert (moved.status, moved.claims) == ("unsupported", inline.claims)


@pytest.mark.parametrize("finish", ["shutdown", "force_flush"])
def test_a_batch_processor_that_was_added_first_still_gets_the_verdict(no_provider, judges, finish):
    exporter, provider = InMemorySpanExporter(), TracerProvider(shutdown_on_exit=False)
    provider.add_span_processor(BatchSpanProcessor(exporter))
    provider.add_span_processor(ev.EvidenceProcessor(alerts=[]))
    trace.set_tracer_provider(provider)
    busy("退款14天")
    threading.Timer(0.1, judges.go.set).start()
    getattr(provider, finish)()
    assert "verdict unsupported" in [span.name for span in exporter.get_finished_spans()]


def test_an_unsampled_trace_waits_for_its_verdict(tracing, judges):
    provider = TracerProvider(ev.EvidenceSampler(ParentBasedTraceIdRatio(0)), shutdown_on_exit=False)
    traced = tracing(provider=provider, owns_exporter=True)
    for reply in ("退款14天", "退款7天"):
        with traced.tracer.start_as_current_span("request"):
            busy(reply)
    judges.go.set()
    assert len(traced.spans("action")) == 80
    assert traced.processor._export._held == {}


def test_the_runs_of_one_trace_keep_their_order(traced, judges):
    with traced.tracer.start_as_current_span("socket"):
        busy("退款14天")
        support("退款7天")
    support("你好")
    judges.go.set()
    assert [verdict.answer for verdict in traced.verdicts] == ["你好", "退款14天", "退款7天"]


def test_with_the_backlog_full_the_caller_does_the_work(traced, judges, monkeypatch):
    monkeypatch.setattr(backlog, "MAX_BYTES", 1000)
    busy("退款14天")
    assert (judges.threads, traced.verdict.status) == (["MainThread"], "unsupported")


def test_a_provider_that_calls_processors_from_a_pool_gets_its_verdict_at_once(tracing, judges):
    pooled = ConcurrentMultiSpanProcessor(num_threads=1)
    traced = tracing(provider=TracerProvider(active_span_processor=pooled, shutdown_on_exit=False))
    judges.go.set()
    host = threading.Thread(target=busy, args=["退款14天"], daemon=True)
    host.start()
    host.join(20)
    assert not host.is_alive()
    assert traced.span("verdict").name == "verdict unsupported"
    assert judges.threads != ["otel_evidence backlog"]


def test_a_second_setup_leaves_a_waiting_run_its_settings(no_provider, judges):
    first, second = InMemorySpanExporter(), InMemorySpanExporter()
    ev.setup(exporter=first, content="none", alerts=[])
    busy("退款14天")
    busy("退款15天")
    threading.Timer(0.1, judges.go.set).start()
    ev.setup(exporter=second, content="full").shutdown()
    assert [span.name for span in first.get_finished_spans()].count("verdict unsupported") == 2
    assert second.get_finished_spans() == ()


def test_sub_agents_that_wait_are_not_judged_again_with_the_run_above(traced, judges):
    ask = ev.tool(source="ask")(busy)
    with ev.run():
        ask("退款7天")
        ask("退款14天")
        straggler = traced.tracer.start_span("background")
        ev.final("你好")
    sweep = threading.Thread(target=traced.processor._judge, args=[traced.processor._buffer.sweep(0, "idle")])
    sweep.start()
    threading.Timer(0.2, judges.go.set).start()
    sweep.join()
    assert sorted(verdict.answer for verdict in traced.verdicts) == ["你好", "退款14天", "退款7天"]
    straggler.end()


def test_shutdown_waits_once_and_counts_each_dropped_run_once(traced, judges, monkeypatch):
    monkeypatch.setattr(backlog, "FINISH_TIMEOUT_S", 0.05)
    for _ in range(3):
        busy("退款14天")
    traced.provider.shutdown()
    assert traced.losses["run_lost"] == 2


def test_a_flush_that_we_cannot_finish_still_reaches_the_hosts_exporter(no_provider, judges):
    exporter, provider = InMemorySpanExporter(), TracerProvider(shutdown_on_exit=False)
    provider.add_span_processor(BatchSpanProcessor(exporter))
    provider.add_span_processor(ev.EvidenceProcessor(alerts=[]))
    trace.set_tracer_provider(provider)
    busy("退款14天")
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
    busy("退款14天")
    assert (traced.verdict.status, flushed) == ("unsupported", [True])


def test_runs_that_share_a_root_get_one_verdict_each_when_the_second_is_slow(traced, judges, monkeypatch):
    monkeypatch.setattr(backlog, "MAX_INLINE_S", -1)
    judges.go.set()
    orders = json.dumps([{"order": f"A-{n}", "kg": n} for n in range(500)])
    with traced.tracer.start_as_current_span("batch"):
        for run_id, seen, answer in (("r1", "退款7天", "退款7天"), ("r2", orders, "Order A-7 weighs 7 kg.")):
            for kind, text in (("observation", seen), ("final", answer)):
                traced.tracer.start_span(kind, attributes={"kind": kind, "run_id": run_id, "text": text}).end()
    assert [verdict.run_id for verdict in traced.verdicts] == ["r1", "r2"]
