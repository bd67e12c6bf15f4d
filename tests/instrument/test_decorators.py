import asyncio
import contextvars
import functools
import gc
import inspect
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest
from opentelemetry import trace
from opentelemetry.trace import StatusCode

import otel_evidence as ev
from tests.tracing import lookup, support


def test_a_run_is_four_spans_and_a_verdict(traced):
    assert support("退款7天") == "退款7天"
    run, action, seen, final = (traced.span(kind) for kind in ("run", "action", "observation", "final"))
    assert [span.parent.span_id for span in (action, seen, final)] == [
        span.context.span_id for span in (run, action, run)
    ]
    assert (run.name, run.attributes["gen_ai.operation.name"]) == ("invoke_agent support", "invoke_agent")
    assert (action.name, action.attributes["gen_ai.operation.name"]) == ("execute_tool policy", "execute_tool")
    assert action.attributes["evidence.text"] == '{"topic": "refund"}'
    assert (seen.attributes["evidence.text"], seen.attributes["evidence.source"]) == ("退款7天", "policy")
    assert seen.attributes["evidence.call_id"] == action.attributes["evidence.call_id"]
    assert {span.attributes["evidence.run_id"] for span in traced.spans()} == {f"{run.context.span_id:016x}"}
    assert (traced.verdict.status, traced.verdict.stop_reason) == ("supported", "answered")


def test_functions_work_with_no_provider_at_all(no_provider):
    assert support("退款14天") == "退款14天"
    assert not trace.get_current_span().get_span_context().is_valid


def plain(sku: str, *, n: int = 1) -> float:
    """Doc."""


async def coroutine(sku: str) -> float: ...


def generator(sku: str):
    yield


async def async_generator(sku: str):
    yield


@pytest.mark.parametrize("decorate", [ev.tool, ev.tool(), ev.tool(source="s"), ev.agent, ev.agent(name="n")])
@pytest.mark.parametrize("function", [plain, coroutine, generator, async_generator])
def test_a_decorated_function_looks_the_same(decorate, function):
    wrapped = decorate(function)
    for look in (inspect.signature, inspect.getdoc, inspect.iscoroutinefunction, inspect.isgeneratorfunction):
        assert look(wrapped) == look(function)
    assert inspect.isasyncgenfunction(wrapped) == inspect.isasyncgenfunction(function)


def test_methods_work_in_either_order_of_decorators(traced):
    class Shop:
        @ev.tool
        def method(self, sku):
            return sku

        @ev.tool
        @staticmethod
        def static(sku):
            return sku

        @ev.tool
        @classmethod
        def above(cls, sku):
            return sku

        @classmethod
        @ev.tool
        def below(cls, sku):
            return sku

    assert [Shop().method("a"), Shop().static("a"), Shop.above("a"), Shop.below("a")] == ["a"] * 4
    assert [span.attributes["evidence.text"] for span in traced.spans("action")] == ['{"sku": "a"}'] * 4


def test_partials_and_callable_objects_are_named_and_awaited(traced):
    class Search:
        async def __call__(self):
            return "found"

    assert asyncio.run(ev.tool(Search())()) == "found"
    ev.tool(functools.partial(plain, "a"))()
    assert [span.attributes["evidence.source"] for span in traced.spans("observation")] == ["Search", "plain"]


@pytest.mark.parametrize("target", ["policy", dict])
def test_misuse_is_refused_when_decorating(target):
    with pytest.raises(TypeError, match=r"use @tool\(source="):
        ev.tool(target)


def test_a_wrong_call_raises_the_functions_own_error(traced):
    with pytest.raises(TypeError, match=r"plain\(\) missing 1 required"):
        ev.tool(plain)()


@pytest.mark.parametrize(
    ("error", "reason"),
    [(KeyError("x"), "error"), (TimeoutError(), "timeout"), (KeyboardInterrupt(), "cancelled")],
)
def test_an_exception_passes_through_and_names_the_stop_reason(traced, error, reason):
    @ev.agent
    def failing():
        raise error

    with pytest.raises(type(error)) as raised:
        failing()
    assert raised.value is error
    assert (traced.verdict.status, traced.verdict.stop_reason) == ("no_answer", reason)


def test_a_failed_call_is_recorded_and_supports_nothing(traced):
    @ev.tool
    def refund():
        raise TimeoutError("timed out after 30 seconds")

    with ev.run():
        with pytest.raises(TimeoutError):
            refund()
        ev.final("Refunds take 30 days.")
    assert traced.span("action").status.status_code is StatusCode.ERROR
    assert "in refund" in traced.span("action").events[0].attributes["exception.stacktrace"]
    assert traced.verdict.status == "unsupported"


def test_parallel_calls_pair_by_id_and_have_their_own_durations(traced):
    async def main():
        cairo_done = asyncio.Event()

        @ev.tool
        async def weather(city):
            if city == "Oslo":
                await cairo_done.wait()
            cairo_done.set()
            return f"sunny in {city}"

        with ev.run():
            await asyncio.gather(weather("Oslo"), weather("Cairo"))

    asyncio.run(main())
    run = traced.verdict.run
    oslo, cairo = run.calls
    assert [run.events[call.observations[0]].text for call in run.calls] == ["sunny in Oslo", "sunny in Cairo"]
    assert oslo.duration_ms > cairo.duration_ms > 0


def test_a_cited_source_must_have_been_observed(traced):
    @ev.agent
    def citing():
        lookup()
        return ev.final("退款7天", source=["other"])

    citing()
    assert len(traced.spans("final")) == 1
    assert traced.verdict.findings[0].code == "unknown_source"


def test_a_result_other_than_the_recorded_final_is_checked_too(traced):
    @ev.agent
    def chatty():
        ev.final("One moment, please.")
        lookup()
        return "退款14天"

    chatty()
    assert (traced.verdict.status, traced.verdict.answer) == ("unsupported", "退款14天")


def test_observe_replaces_the_result_with_each_document(traced):
    @ev.tool
    def retrieve():
        ev.observe("Parcels leave within 2 days.", document="shipping.md")
        ev.observe("Refunds take 7 days.", document="refunds.md", position=3, version="v2")
        return "ignored"

    with ev.run("How long?", run_id="mine"):
        retrieve()
        ev.final("Refunds take 7 days.")
    quote = traced.verdict.claims[0].quotes[0]
    assert (quote.source, quote.document, quote.position, quote.version) == ("retrieve", "refunds.md", 3, "v2")
    assert (len(traced.spans("observation")), traced.verdict.run_id) == (2, "mine")


def test_a_hand_rolled_loop_keeps_its_ids_and_stop_reason(traced):
    result = {"政策": "退款7天"}
    with ev.run("q") as run:
        with ev.action("policy", call_id="call_9", arguments={"topic": "refund"}):
            assert ev.observe(result) is result
        run.stop("max_steps")
    assert traced.span("observation").attributes["evidence.text"] == '{"政策": "退款7天"}'
    assert (traced.verdict.run.calls[0].call_id, traced.verdict.stop_reason) == ("call_9", "max_steps")


def test_a_tool_outside_any_run_is_no_evidence_for_the_last_one(traced):
    ev.agent(lambda: "Hello!")()
    lookup()
    assert "evidence.run_id" not in traced.span("action").attributes
    assert traced.verdict.actions == 0


def test_directly_nested_agents_are_one_run_with_the_outer_answer(traced):
    @ev.agent
    def outer():
        support("a draft that says 退款14天")
        return "退款7天"

    outer()
    assert (traced.verdict.status, traced.verdict.answer, traced.verdict.agent) == ("supported", "退款7天", "outer")


def test_an_inner_answer_stands_when_the_outer_agent_returns_none(traced):
    ev.agent(lambda: print(support("退款14天")))()
    assert traced.verdict.status == "unsupported"


def test_a_sub_agents_wrong_answer_is_no_evidence_and_alerts_once(traced):
    ev.agent(lambda: ev.tool(source="expert")(support)("退款14天"))()
    assert [verdict.status for verdict in traced.verdicts] == ["unsupported", "unsupported"]
    traced.processor.shutdown()
    assert len(traced.alerts) == 1


def test_the_outer_run_inherits_a_sub_agents_observations(traced):
    ev.agent(lambda: ev.tool(source="expert")(support)("退款7天"))()
    assert [verdict.claims[0].quotes[0].source for verdict in traced.verdicts] == ["policy", "policy"]


def test_bound_tools_in_a_pool_are_evidence(traced):
    with ev.run(), ThreadPoolExecutor(2) as pool:
        ev.final(max(pool.map(ev.bind(lookup), ["a", "b"])))
    assert (traced.verdict.status, traced.verdict.actions) == ("supported", 2)


def test_unbound_tools_in_a_pool_are_reported_not_blamed_on_the_agent(traced, caplog):
    with ev.run(), ThreadPoolExecutor(2) as pool:
        ev.final(pool.submit(lookup).result())
    assert traced.verdict.status == "unverifiable"
    assert "ev.bind" in traced.verdict.explanation
    assert "orphaned tool call: policy" in caplog.text
    assert traced.losses["orphaned_call"] == 1


def test_a_sink_that_calls_an_agent_makes_no_further_verdict(tracing):
    traced = tracing(sinks=[lambda verdict: support("退款14天")])
    support("退款7天")
    traced.processor.force_flush()
    assert len(traced.verdicts) == 1


def test_a_bug_of_ours_never_reaches_the_host(traced, guarded, monkeypatch, caplog):
    def broken(*args, **kwargs):
        raise RuntimeError("the user's text")

    monkeypatch.setattr("otel_evidence._instrument.writer.span_text", broken)
    monkeypatch.setattr("otel_evidence._processor.checks.read_runs", broken)
    assert support("退款7天") == "退款7天"
    assert (traced.verdicts, traced.losses["internal_error"] > 0) == ([], True)
    assert "RuntimeError" in caplog.text
    assert "the user's text" not in caplog.text


def test_personal_data_in_a_source_or_a_ref_is_redacted_and_the_citation_still_holds(traced):
    source = "mailbox/kim.lee@shop.test"
    with ev.run():
        with ev.action(source):
            ev.observe("Refunds take 7 days.", ref="crm/kim.lee@shop.test")
        ev.final("Refunds take 7 days.", source=[source])
    assert traced.verdicts[0].status == "supported"
    assert traced.span("action").name.endswith("]@shop.test")
    assert not [span.name for span in traced.spans() if "kim.lee" in span.to_json()]


def test_a_password_in_a_source_is_redacted_and_the_citation_still_holds(traced):
    source = "postgres://shop:hunter2x@db/orders"
    with ev.run():
        with ev.action(source):
            ev.observe("退款7天")
        ev.final("退款7天", source=source)
    assert not [span.name for span in traced.spans() if "hunter2x" in span.to_json()]
    assert traced.verdict.status == "supported"


@pytest.mark.parametrize(
    ("wrap", "status"),
    [(lambda text: f"{text}。运费25元。", "unsupported"), (lambda text: {"reply": text, "tokens": 812}, "supported")],
)
def test_more_text_around_a_final_is_checked_but_an_envelope_is_not(traced, wrap, status):
    ev.agent(lambda: wrap(ev.final(lookup())))()
    assert traced.verdict.status == status


def test_a_nested_agents_draft_is_no_answer_when_the_run_gives_one(traced):
    with ev.run():
        with traced.tracer.start_as_current_span("drafting"):
            support("退款14天")
        ev.final("退款7天")
    assert (traced.verdict.status, len(traced.spans("final"))) == ("supported", 1)


def test_an_agent_below_a_frameworks_tool_span_is_a_run_of_its_own(traced):
    attributes = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "expert"}
    with ev.run(), traced.tracer.start_as_current_span("execute_tool expert", attributes=attributes):
        support("退款14天")
    assert [verdict.status for verdict in traced.verdicts] == ["unsupported", "no_answer"]


def test_an_agents_only_argument_is_redacted_by_its_name(traced):
    ev.agent(lambda api_key: None)("hunter2x")
    assert not [span.name for span in traced.spans() if "hunter2x" in span.to_json()]
    assert "hunter2x" not in repr(traced.verdict.run)


def test_an_agents_only_argument_is_redacted_if_its_name_makes_a_number_personal(traced):
    ev.agent(lambda ssn: None)("078051120")
    assert not [span.name for span in traced.spans() if "078051120" in span.to_json()]


@pytest.mark.parametrize("options", [{"drop_fields": ["diagnosis"]}, {"redact_patterns": [r'"diagnosis": "[^"]+']}])
def test_an_agents_only_argument_is_redacted_if_the_user_named_it(tracing, options):
    traced = tracing(**options)
    ev.agent(lambda diagnosis: None)("measles")
    assert not [span.name for span in traced.spans() if "measles" in span.to_json()]


@pytest.mark.parametrize("secret", ["postgres://shop:hunter2x@db/orders", "ghp_" + "hunter2x" * 4 + "A1b2"])
def test_a_credential_in_any_id_or_label_is_on_no_span_and_in_no_verdict(traced, secret):
    with ev.run(run_id=secret) as run:
        with ev.action(secret, call_id=secret):
            ev.observe("退款7天", document=secret, position=secret, version=secret, ref=secret)
        ev.final("退款7天", source=secret, call_id=secret)
        run.stop(secret)
    assert not [span.name for span in traced.spans() if "hunter2x" in span.to_json()]
    assert (traced.verdict.status, "hunter2x" in repr(traced.verdict)) == ("supported", False)


def test_a_finished_call_is_freed_without_the_garbage_collector(traced):
    spans = []
    gc.disable()
    try:
        ev.tool(lambda: spans.append(weakref.ref(trace.get_current_span())))()
        assert traced.processor.force_flush()
        assert spans[0]() is None
    finally:
        gc.enable()


def test_bind_carries_the_run_into_a_generator_that_another_thread_reads(traced):
    def pages():
        yield lookup()

    with ev.run(), ThreadPoolExecutor() as pool:
        ev.final(*pool.submit(list, ev.bind(pages)()).result())
    assert (traced.verdict.status, traced.verdict.actions) == ("supported", 1)


def test_a_block_that_a_function_leaves_open_does_not_outlast_the_call(traced):
    ev.agent(lambda: ev.action("forgotten").__enter__() and None)()
    assert not trace.get_current_span().get_span_context().is_valid


def test_blocks_that_end_out_of_order_leave_neither_current(traced):
    run, action = ev.run().__enter__(), ev.action("policy").__enter__()
    run.__exit__(None, None, None)
    action.__exit__(None, None, None)
    assert not trace.get_current_span().get_span_context().is_valid


def test_a_run_does_not_keep_alive_the_run_that_started_it(traced):
    with ev.run() as first:
        later = contextvars.copy_context()
    second = ev.run()
    later.run(second.__enter__)
    later.run(second.__exit__, None, None, None)
    earlier = weakref.ref(first)
    del first, later
    assert earlier() is None
