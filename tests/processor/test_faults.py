"""In each fault the host's result is unchanged, our loss is counted, and it never becomes an alert."""

import asyncio
import contextvars
import gc
import json
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from opentelemetry import trace
from opentelemetry.sdk.trace import SpanLimits, TracerProvider
from opentelemetry.sdk.trace.export import SpanExporter, SpanExportResult

import otel_evidence as ev
from otel_evidence._health import count_loss, counts
from otel_evidence._instrument.recordings import Recording, RunState
from otel_evidence._instrument.writer import SpanWriter
from tests.tracing import lookup, support


@ev.tool
def days(n):
    return f"Refunds take {n} days."


def test_64_threads_each_get_their_own_verdict(traced):
    start = threading.Barrier(64)

    def work(n):
        start.wait()
        return [ev.agent(days)(n) for _ in range(3)]

    with ThreadPoolExecutor(64) as pool:
        answers = [answer for three in pool.map(work, range(64)) for answer in three]
    assert sorted(verdict.answer for verdict in traced.verdicts) == sorted(answers)
    assert {(verdict.status, verdict.actions) for verdict in traced.verdicts} == {("supported", 1)}
    assert traced.processor._runs.is_empty()


class Exporter(SpanExporter):
    def __init__(self, export):
        self.export = export


@pytest.mark.parametrize("export", [lambda _: 1 / 0, lambda _: SpanExportResult.FAILURE])
def test_an_exporter_that_fails_is_counted(tracing, export):
    traced = tracing(exporter=Exporter(export), owns_exporter=True)
    assert support("退款7天") == "退款7天"
    assert (traced.verdict.status, traced.losses["export_failed"]) == ("supported", 5)


def test_an_exporter_that_hangs_holds_up_neither_the_host_nor_alerts(tracing, monkeypatch):
    monkeypatch.setenv("OTEL_BSP_MAX_QUEUE_SIZE", "8")
    release, alerted = threading.Event(), threading.Event()
    traced = tracing(
        exporter=Exporter(lambda _: release.wait()),
        owns_exporter=True,
        alerts=[lambda _: alerted.set()],
        limits={"stall_s": 0.3},
    )
    assert [support("退款14天") for _ in range(10)] == ["退款14天"] * 10
    assert alerted.wait(10)
    assert traced.processor.force_flush(20) is False
    traced.processor.shutdown()
    assert traced.losses["export_queue_full"] + traced.losses["export_timed_out"] >= 50 - 8
    release.set()


def test_a_sink_that_hangs_or_raises_holds_up_nothing(tracing):
    release, arrived = threading.Event(), threading.Event()
    traced = tracing(sinks=[lambda _: release.wait(), lambda _: 1 / 0, lambda _: arrived.set()])
    assert support("退款7天") == "退款7天"
    assert arrived.wait(10)
    assert traced.processor.force_flush(20) is False
    release.set()
    assert (traced.verdict.status, traced.losses.total()) == ("supported", 1)


@pytest.mark.parametrize("limits", [{"max_span_attributes": 2}, {"max_span_attribute_length": 3}])
def test_attribute_limits_do_not_change_the_decorators_verdict(tracing, limits):
    traced = tracing(provider=TracerProvider(span_limits=SpanLimits(**limits)))
    support("退款7天")
    support("退款14天")
    assert [verdict.status for verdict in traced.verdicts] == ["supported", "unsupported"]


def test_a_value_cut_by_the_length_limit_raises_no_alarm(tracing):
    traced = tracing(provider=TracerProvider(span_limits=SpanLimits(max_span_attribute_length=30)))
    with traced.tracer.start_as_current_span("task"):
        for kind, text in (
            ("observation", "Welcome to our shop, dear guest. Refunds take 7 days."),
            ("final", "Refunds take 7 days."),
        ):
            traced.tracer.start_span(kind, attributes={"kind": kind, "text": text}).end()
    assert traced.verdict.status == "unverifiable"


def test_seeded_ids_do_not_mix_runs_or_calls(traced):
    @ev.tool
    async def seeded(text):
        await asyncio.sleep(0)
        random.seed(2)
        return text

    @ev.agent
    async def answer(n):
        return await seeded(f"Refunds take {n} days.") + " " + await seeded(f"Parcels weigh {n} kg.")

    async def task(n):
        random.seed(1)
        return await answer(n)

    async def main():
        return await asyncio.gather(task(3), task(4))

    answers = asyncio.run(main()) + asyncio.run(main())
    random.seed()
    assert len({verdict.trace_id for verdict in traced.verdicts}) == 1
    assert [(v.status, v.answer, v.actions) for v in traced.verdicts] == [("supported", a, 2) for a in answers]


class WithClock(Recording):
    """A block in which the calls of our decorators, outside any run of ours, read this clock."""

    def __init__(self, clock_ns):
        self._clock_ns = clock_ns

    def _start(self, outer):
        self.run = RunState(closed=True, writer=SpanWriter(clock_ns=self._clock_ns))
        self.span = trace.NonRecordingSpan(trace.get_current_span().get_span_context())


@pytest.mark.parametrize("tool", ["ours", "theirs"])
def test_a_clock_that_stands_still_for_a_whole_run_keeps_its_order(tracing, tool):
    now_ns = time.time_ns()
    traced = tracing(limits={"clock_ns": lambda: now_ns})

    @contextmanager
    def span(operation, **attributes):
        attributes = {f"gen_ai.{key.replace('_', '.')}": value for key, value in attributes.items()}
        attributes["gen_ai.operation.name"] = operation
        with trace.use_span(traced.tracer.start_span(operation, attributes=attributes, start_time=now_ns)) as started:
            yield
        started.end(now_ns)

    def reply(**part):
        with span("chat", output_messages=json.dumps([{"role": "assistant", "parts": [part]}])):
            pass

    for _ in range(20):
        with span("invoke_agent"):
            reply(type="tool_call", id="1", name="days")
            if tool == "ours":
                with WithClock(lambda: now_ns):
                    days(7)
            else:
                with span("execute_tool", tool_name="days", tool_call_result="Refunds take 7 days."):
                    pass
            reply(type="text", content="Refunds take 7 days.")
    assert [verdict.status for verdict in traced.verdicts] == ["supported"] * 20
    assert {(span.start_time, span.end_time) for span in traced.spans("verdict")} == {(now_ns, now_ns)}


class Clock:
    behind_ns = 0

    def __call__(self):
        return time.time_ns() - self.behind_ns

    def step_back(self):
        self.behind_ns += 3600 * 10**9


def test_a_clock_that_steps_back_does_not_reorder_our_spans(tracing):
    clock, run = Clock(), ev.run()
    traced, run.run.writer = tracing(limits={"clock_ns": clock}), SpanWriter(clock_ns=clock)
    with run:
        policy = lookup()
        clock.step_back()
        ev.final(policy)
    assert traced.verdict.status == "supported"


def test_a_clock_that_steps_back_under_other_spans_raises_no_alarm(tracing):
    traced = tracing(limits={"clock_ns": (clock := Clock())})
    with traced.tracer.start_as_current_span("task"):
        for kind in ("observation", "final"):
            traced.tracer.start_span(kind, attributes={"kind": kind, "text": "退款7天"}, start_time=clock()).end(
                clock()
            )
            clock.step_back()
    assert (traced.verdict.status, traced.losses["clock_stepped_back"]) == ("unverifiable", 1)


@pytest.mark.parametrize(
    ("limit", "value", "loss"),
    [
        ("run_spans", 10, "run_too_large"),
        ("run_bytes", 30_000, "run_too_large"),
        ("open_bytes", 30_000, "buffer_full"),
    ],
)
def test_evidence_dropped_at_a_cap_raises_no_alarm(tracing, limit, value, loss):
    traced = tracing(limits={limit: value})
    with ev.run():
        first = days(7)
        for _ in range(20):
            days(30)
        ev.final(first)
    assert traced.verdict.status == "unverifiable"
    assert [finding.code for finding in traced.verdict.findings if finding.code.on_answer] == []
    assert traced.losses[loss] > 0
    assert traced.processor._runs.kept_bytes == 0


def start_and_forget():
    ev.run().__enter__()
    lookup()


def test_runs_that_the_host_let_go_of_are_closed_and_counted(traced):
    before = counts("evidence.runs.closed")
    for _ in range(3):
        contextvars.copy_context().run(start_and_forget)
    gc.collect()
    assert [(verdict.status, verdict.stop_reason) for verdict in traced.verdicts] == [("no_answer", "abandoned")] * 3
    assert counts("evidence.runs.closed") - before == {"abandoned": 3}
    assert traced.processor._runs.is_empty()


def test_runs_that_never_end_are_evicted_oldest_first(tracing):
    traced = tracing(limits={"open_spans": 10})
    held = [contextvars.copy_context() for _ in range(30)]
    for context in held:
        context.run(start_and_forget)
    assert len(traced.verdicts) == traced.losses["too_many_open_spans"] >= 20
    assert len(traced.processor._runs) <= 10
    held[0].run(ev.final, "退款7天")
    assert traced.alerts == []


def test_a_signal_handler_or_finaliser_that_interrupts_a_count_can_flush(traced):
    flushed = []

    class Interrupting(str):
        def __hash__(self):
            if not flushed:
                support("退款14天")
                flushed.append(traced.processor.force_flush(10_000))
            return super().__hash__()

    count_loss(Interrupting("late_span"))
    assert flushed == [True]


def test_a_flush_works_when_no_thread_can_start(traced, monkeypatch):
    def refuse(_):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(threading.Thread, "start", refuse)
    with ev.run():
        ev.final(lookup())
        straggler = traced.tracer.start_span("background")
    assert traced.processor.force_flush()
    straggler.end()
    assert traced.verdict.status == "supported"
