import json
import threading
from collections import namedtuple
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from enum import Enum
from types import SimpleNamespace

import pytest
from openai.types.chat import ChatCompletion
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from pydantic import BaseModel

import otel_evidence as ev
from otel_evidence._instrument.values import capture, capture_answer


@dataclass
class Order:
    total: Decimal
    key: str = field(default="hidden", repr=False)


class Item(BaseModel):
    due: date


class Odd:
    def __init__(self):
        self.lock, self.me, self.name = threading.Lock(), self, "odd"

    @property
    def boom(self):
        raise AssertionError("a property was run")

    def __repr__(self):
        raise AssertionError("repr was run")


def cyclic():
    value = {"days": 7}
    value["self"] = value
    return value


def nested(depth):
    value = []
    for _ in range(depth):
        value = [value]
    return value


@pytest.mark.parametrize(
    ("value", "text"),
    [
        ({"政策": "退款7天"}, '{"政策": "退款7天"}'),
        (None, "null"),
        (Order(Decimal("1.50")), '{"total": "1.50", "key": "hidden"}'),
        ([Item(due=date(2026, 3, 5))], '[{"due": "2026-03-05"}]'),
        (namedtuple("Row", "city temp")("Oslo", 4), '{"city": "Oslo", "temp": 4}'),
        ({date(2026, 3, 5): {Enum("State", {"A": "shipped"}).A}}, '{"2026-03-05": ["shipped"]}'),
        ("退款".encode(), "退款"),
    ],
)
def test_values_become_readable_text(value, text):
    assert capture(value) == (text, None)


@pytest.mark.parametrize("make", [Odd, cyclic, lambda: nested(100_000), lambda: 10**5000, lambda: b"\xff"])
def test_odd_values_pass_through_with_a_placeholder_and_raise_no_alarm(traced, make):
    value = make()
    with ev.run():
        assert ev.tool(lambda value: value)(value) is value
        ev.final("The warranty covers accidental damage.")
    assert len(traced.span("observation").attributes["evidence.text"]) < 200
    assert (traced.verdict.status, traced.losses["unreadable_value"]) == ("unverifiable", 1)


def test_megabytes_are_capped_on_the_span_and_raise_no_alarm(traced):
    text = "Nothing to see. " * 400_000 + "Refunds take 7 days."
    with ev.run():
        assert ev.tool(lambda: text)() is text
        ev.final("Refunds take 7 days.")
    attributes = traced.span("observation").attributes
    assert len(attributes["evidence.text"]) < 20_000 < attributes["evidence.length"] == len(text)
    assert (traced.verdict.status, traced.losses["text_too_long"]) == ("unverifiable", 1)


def test_the_check_sees_more_than_the_span_shows(tracing):
    traced = tracing(max_text_chars=100)
    with ev.run():
        ev.tool(lambda: "Nothing to see. " * 50 + "Refunds take 7 days.")()
        ev.final("Refunds take 7 days.")
    assert "Refunds" not in traced.span("observation").attributes["evidence.text"]
    assert traced.verdict.status == "supported"


@pytest.mark.parametrize("owns_exporter", [False, True])
def test_lone_surrogates_lose_no_span(tracing, caplog, owns_exporter):
    traced, bad = tracing(owns_exporter=owns_exporter), "x\ud800"
    with ev.run(bad, run_id=bad) as run:
        with pytest.raises(ValueError, match="x"), ev.action(bad, call_id=bad, arguments={bad: bad}):
            ev.observe(f"退款7天{bad}", document=bad, position=2**70)
            raise ValueError(bad)
        ev.final(f"退款14天{bad}")
        run.stop(bad)
    assert encode_spans(traced.spans()).SerializeToString().count(b"evidence.kind") == 6
    assert (traced.verdict.status, caplog.records) == ("unsupported", [])


COMPLETION = {"id": "c-123", "created": 1, "model": "m", "object": "chat.completion"}
MESSAGE = {"role": "assistant", "content": "退款7天"}


@pytest.mark.parametrize(
    "reply",
    [
        ChatCompletion(**COMPLETION, choices=[{"index": 0, "finish_reason": "stop", "message": MESSAGE}]),
        {"messages": [{"role": "user", "content": "?"}, MESSAGE]},
        SimpleNamespace(role="assistant", content=[SimpleNamespace(type="text", text="退款7天")], id="msg_1"),
        SimpleNamespace(final_output="退款7天"),
    ],
)
def test_the_answer_is_taken_from_a_reply_object(reply):
    assert capture_answer(reply) == ("退款7天", None)


def test_a_structured_answer_is_checked_as_json():
    assert capture_answer(Order(Decimal(7))) == ('{"total": "7"}', None)


def test_a_lazy_proxy_is_not_woken(traced):
    woken = []

    class Lazy:
        @property
        def __class__(self):
            woken.append(True)
            return dict

    ev.agent(ev.tool(lambda user: user))(Lazy())
    assert (woken, traced.verdict.status) == ([], "unverifiable")


def test_plain_values_are_written_as_the_json_module_would():
    value = {"政策": ['a "b"\n', 1.5, float("nan"), None, True, (1, 2)], 3: {}}
    assert capture(value) == (json.dumps(value, ensure_ascii=False), None)
    value["itself"] = value
    assert "cyclic" in capture(value).gap


def test_json_with_escaped_letters_is_not_taken_for_a_text_that_was_cut(traced):
    with ev.run(json.dumps({"question": "退款要几天？"})):
        ev.observe(json.dumps({"policy": "退款7天"}), source="policy")
        ev.final("退款14天")
    assert (traced.verdict.status, [event.gap for event in traced.verdict.run.events if event.gap]) == (
        "unsupported",
        [],
    )
