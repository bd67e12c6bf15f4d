import asyncio
import contextvars
import gc
from contextlib import suppress

import pytest
from opentelemetry import trace

import otel_evidence as ev
from tests.tracing import lookup


@ev.agent
def streamed(*chunks):
    lookup()
    yield from chunks


@ev.agent
async def streamed_async(*chunks):
    lookup()
    for chunk in chunks:
        await asyncio.sleep(0)
        yield chunk


def test_a_streamed_answer_is_its_chunks_joined(traced):
    assert list(streamed("退款1", "4天")) == ["退款1", "4天"]
    assert (traced.verdict.status, traced.verdict.answer) == ("unsupported", "退款14天")


def test_send_throw_and_the_return_value_pass_through(traced):
    @ev.tool
    def echo():
        try:
            yield (yield "first")
        except KeyError:
            yield "caught"
        return "last"

    stream = echo()
    assert [next(stream), stream.send("sent"), stream.throw(KeyError())] == ["first", "sent", "caught"]
    with pytest.raises(StopIteration, match="last"):
        next(stream)


def test_nested_async_generators_last_until_exhaustion(traced):
    @ev.tool
    async def inner():
        yield "a"
        yield "b"

    @ev.agent
    async def outer():
        async for chunk in inner():
            yield chunk

    async def main():
        return [(chunk, trace.get_current_span()) async for chunk in outer()]

    assert asyncio.run(main()) == [("a", trace.INVALID_SPAN), ("b", trace.INVALID_SPAN)]
    assert traced.span("action").parent.span_id == traced.span("run").context.span_id
    assert traced.span("observation").attributes["evidence.text"] == traced.verdict.answer == "ab"


@pytest.mark.parametrize("kept_until_the_loop_ends", [False, True])
def test_breaking_out_of_an_async_stream_is_quiet_and_raises_no_alarm(traced, caplog, kept_until_the_loop_ends):
    kept = []

    async def main():
        with traced.tracer.start_as_current_span("request") as request:
            stream = streamed_async("退款1", "4天", "。")
            if kept_until_the_loop_ends:
                kept.append(stream)
            async for _ in stream:
                break
            del stream
            assert trace.get_current_span() is request
        await asyncio.sleep(0)

    asyncio.run(main())
    assert (traced.verdict.status, traced.verdict.stop_reason) == ("unverifiable", "cancelled")
    assert len(traced.spans("run")) == 1
    assert [record for record in caplog.records if record.name != "otel_evidence"] == []


def test_whole_sentences_of_an_abandoned_stream_are_still_checked(traced):
    stream = streamed("退款14天。运费", "全免。")
    next(stream)
    del stream
    gc.collect()
    assert traced.verdict.answer == "退款14天。"


def test_an_answer_may_rest_on_a_stream_that_is_still_open(traced):
    @ev.tool
    def pages():
        yield "退款7天"
        yield "more"

    with ev.run():
        stream = pages()
        ev.final(next(stream))
        stream.close()
    assert traced.verdict.status == "supported"


def test_a_block_may_stay_open_across_a_yield(traced):
    @ev.agent
    def narrated():
        with ev.action("policy"):
            yield ""
            policy = ev.observe("退款7天")
        yield policy

    for _ in narrated():
        assert trace.get_current_span() is trace.INVALID_SPAN
    assert traced.verdict.claims[0].quotes[0].source == "policy"


def test_a_returned_stream_is_not_consumed(traced):
    stream = ev.agent(lambda: iter(["退款14天"]))()
    assert list(stream) == ["退款14天"]
    assert traced.verdict.status == "unverifiable"


def test_a_tool_that_returns_a_stream_makes_no_alert(traced):
    with ev.run():
        ev.final(next(ev.tool(lambda: (row for row in ["Refunds take 7 days."]))()))
    assert traced.verdict.status == "unverifiable"


def test_a_cancelled_task_stops_its_run(traced):
    @ev.tool
    async def slow():
        await asyncio.Event().wait()

    @ev.agent
    async def waiting():
        await slow()

    async def main():
        task = asyncio.create_task(waiting())
        await asyncio.sleep(0)
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task

    asyncio.run(main())
    assert (traced.verdict.status, traced.verdict.stop_reason, traced.alerts) == ("no_answer", "cancelled", [])


def test_a_dropped_coroutine_leaves_the_collectors_context_alone(traced):
    @ev.agent
    async def waiting():
        await asyncio.sleep(0)

    started = waiting()
    contextvars.copy_context().run(started.send, None)
    with traced.tracer.start_as_current_span("other") as other:
        started.close()
        assert trace.get_current_span() is other
    assert traced.verdict.stop_reason == "cancelled"


def test_closing_a_stream_with_a_block_still_open_inside_gives_the_consumer_its_context_back(traced):
    async def steps():
        with ev.action("policy"):
            yield "退款7天。"

    async def main():
        inner = steps()

        @ev.agent
        async def narrated():
            async for step in inner:
                yield step

        with traced.tracer.start_as_current_span("request") as request:
            stream = narrated()
            await anext(stream)
            await stream.aclose()
            assert trace.get_current_span() is request
            await inner.aclose()
            assert trace.get_current_span() is request

    asyncio.run(main())
    assert traced.verdict.stop_reason == "cancelled"


def test_a_stream_that_swallows_its_closing_is_still_unfinished(traced):
    @ev.agent
    def quiet():
        lookup()
        with suppress(GeneratorExit):
            yield "退款1"

    stream = quiet()
    next(stream)
    stream.close()
    assert (traced.verdict.status, traced.verdict.stop_reason) == ("unverifiable", "cancelled")
