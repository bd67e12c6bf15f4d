"""The spans of an open run wait for it to close, since a later call may name a secret that they repeat."""

import json
import threading

import pytest
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from opentelemetry.sdk.trace.sampling import ALWAYS_OFF

import otel_evidence as ev
from otel_evidence._live.held_spans import HeldSpan, HeldSpans
from otel_evidence._processor import shared
from otel_evidence._redaction import Secrets
from tests.tracing import lookup

SECRET = "harbour-lantern"
NAMED, REPEATED = json.dumps({"password": SECRET}), f"The note says {SECRET}."
tool = ev.tool(source="notes")(lambda text: text)


def exported(traced):
    """What has left once the workers are idle, with no flush of the processor."""
    shared.release_spans(of_open_runs=False)
    assert shared.span_worker.flush(30)
    assert traced.processor._checks.export.worker.flush(30)
    return [span.name for span in traced.exporter.get_finished_spans()]


def shown(traced):
    return "".join(span.to_json() for span in traced.spans())


def framework_tool(traced, result):
    about = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "notes", "gen_ai.tool.call.result": result}
    traced.tracer.start_span("execute_tool notes", attributes=about).end()


def framework_agent(traced, **about):
    return traced.tracer.start_as_current_span("agent", attributes={"gen_ai.operation.name": "invoke_agent", **about})


def call(traced, maker, text):
    if maker == "ours":
        tool(text)
    elif maker == "framework":
        framework_tool(traced, text)
    else:
        traced.tracer.start_span("SELECT", attributes={"db.row": text}).end()


@pytest.mark.parametrize("namer", ["ours", "framework", "host"])
@pytest.mark.parametrize("repeater", ["ours", "framework", "host"])
def test_a_secret_that_a_later_call_names_is_on_no_earlier_span(tracing, repeater, namer):
    traced = tracing(owns_exporter=True)
    with ev.run():
        call(traced, repeater, REPEATED)
        assert exported(traced) == []
        call(traced, namer, NAMED)
    assert "The note says [REDACTED:" in shown(traced)
    assert SECRET not in shown(traced)


@pytest.mark.parametrize(("maker", "owns_exporter"), [("ours", False), ("ours", True), ("framework", True)])
def test_the_same_holds_in_a_frameworks_run(tracing, maker, owns_exporter):
    traced = tracing(owns_exporter=owns_exporter)
    with framework_agent(traced):
        call(traced, maker, REPEATED)
        assert exported(traced) == []
        call(traced, maker, NAMED)
    assert "execute_tool notes" in exported(traced)
    assert SECRET not in shown(traced)


def test_the_same_holds_for_an_unsampled_trace_that_is_flagged(tracing):
    provider = TracerProvider(ev.EvidenceSampler(ALWAYS_OFF), shutdown_on_exit=False)
    traced = tracing(owns_exporter=True, provider=provider)
    with ev.run():
        framework_tool(traced, REPEATED)
        framework_tool(traced, NAMED)
        ev.final("Refunds take 14 days.")
    assert "The note says [REDACTED:" in shown(traced)
    assert SECRET not in shown(traced)


@pytest.mark.parametrize("way", ["argument", "request", "framework"])
def test_a_later_turns_spans_do_not_show_what_its_session_named(tracing, way):
    traced = tracing(owns_exporter=way == "framework")
    for text in (NAMED, REPEATED):
        session = {"session.id": f"ann by {way}"}
        if way == "framework":
            with framework_agent(traced, **session):
                framework_tool(traced, text)
        else:
            request = traced.tracer.start_as_current_span("POST", attributes=session if way == "request" else {})
            with request, ev.run(session="ann" if way == "argument" else None):
                tool(text)
    assert "The note says [REDACTED:" in shown(traced)
    assert SECRET not in shown(traced)


@pytest.mark.parametrize("maker", ["ours", "framework"])
def test_a_later_turns_verdict_does_not_show_what_a_turn_too_large_to_remember_named(tracing, maker):
    traced = tracing()
    for text in (NAMED + " " * 300_000, REPEATED):
        with framework_agent(traced, **{"session.id": f"large by {maker}"}):
            call(traced, maker, text)
    run = traced.verdicts[-1].run
    assert "The note says [REDACTED:" in repr(run)
    assert SECRET not in repr((run, run.credentials))


def test_held_spans_reach_their_exporter_before_another_takes_its_place(tracing):
    traced = tracing(owns_exporter=True)
    with ev.run():
        framework_tool(traced, REPEATED)
        traced.processor._configure(InMemorySpanExporter(), {})
    assert [span.name for span in traced.spans()] == ["execute_tool notes"]


def test_no_more_spans_wait_than_a_small_export_queue_can_take(tracing, monkeypatch):
    monkeypatch.setenv("OTEL_BSP_MAX_QUEUE_SIZE", "20")
    traced = tracing(owns_exporter=True)
    with ev.run():
        for _ in range(30):
            framework_tool(traced, REPEATED)
            exported(traced)
    assert (len(traced.spans()), traced.losses) == (32, {})


@pytest.mark.parametrize("maker", ["ours", "framework", "host"])
def test_a_server_that_only_runs_tools_holds_nothing_back(tracing, maker):
    traced = tracing(owns_exporter=True)
    with traced.tracer.start_as_current_span("socket"):
        call(traced, maker, REPEATED)
        assert len(exported(traced)) == (2 if maker == "ours" else 1)


@pytest.mark.parametrize("owns_exporter", [False, True])
@pytest.mark.parametrize("end", ["force_flush", "shutdown"])
@pytest.mark.parametrize("of", ["provider", "processor"])
def test_a_flush_or_shutdown_sends_the_spans_of_an_open_run(tracing, owns_exporter, end, of):
    traced = tracing(owns_exporter=owns_exporter)
    with ev.run():
        lookup()
        call(traced, "host", "1")
        getattr(getattr(traced, of), end)()
        sent = {span.name for span in traced.exporter.get_finished_spans()}
    assert sent >= {"observe policy", "execute_tool policy", "SELECT"}


def test_spans_leave_by_themselves_when_a_frameworks_run_has_closed(tracing):
    traced, has_left = tracing(), threading.Event()
    with framework_agent(traced):
        lookup()
        assert exported(traced) == []
        traced.exporter.export = lambda spans: spans[0].name == "execute_tool policy" and has_left.set()
    assert has_left.wait(60)


@pytest.mark.parametrize(
    ("count", "size_bytes", "now_s", "left"),
    [(1499, 1, 59, 0), (1500, 1, 0, 1500), (2, 40 << 20, 0, 2), (1, 1, 61, 1)],
    ids=["within the caps", "too many", "too large", "too old"],
)
def test_beyond_a_cap_the_oldest_trace_leaves(count, size_bytes, now_s, left):
    held = HeldSpans(lambda: [1, 2], lambda: 0)
    for _ in range(count):
        held.add(HeldSpan(1, Secrets(), size_bytes, set, str, print))
    held.clock = lambda: now_s
    held.add(HeldSpan(2, Secrets(), 1, set, str, print))
    assert [span.trace_id for span in held.due(0)] == [1] * left
