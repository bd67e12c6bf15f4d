"""Builds the spans of one trace as a tree, with a clock that steps at each start and end."""

import itertools
import json

from otel_evidence._dialects import read_runs
from otel_evidence._model import Span

QUESTION = "How long do I have to return headphones?"
POLICY = "Electronics may be returned within 7 days."
ANSWER = "Electronics can be returned within 14 days."


def span(attributes=None, *children, name="span", **fields):
    return {"attributes": attributes or {}, "name": name, **fields}, children


def trace(*roots):
    clock, spans = itertools.count(1_000, 1_000), []

    def add(node, parent_id):
        fields, children = node
        made = Span(**{"parent_id": parent_id, **fields}, trace_id="t", span_id=f"s{len(spans)}", start_ns=0, end_ns=0)
        spans.append(made)
        made.start_ns = next(clock)
        for child in children:
            add(child, made.span_id)
        made.end_ns = next(clock)

    for root in roots:
        add(root, None)
    return spans


def runs(*roots, **options):
    return read_runs(trace(*roots), **options)


def run(*roots, **options):
    [only] = runs(*roots, **options)
    return only


def answers(run):
    return [event.text for event in run.events if event.kind == "final"]


def goals(run):
    return [event.text for event in run.events if event.kind == "goal"]


def evidence(run):
    return [(event.source, event.text) for event in run.events if event.kind == "observation" and event.text]


def errors(run):
    return [(event.source, event.error) for event in run.events if event.error]


def gaps(run):
    return " | ".join([*run.gaps, *(event.gap for event in run.events if event.gap)])


# The GenAI convention


def says(role, text):
    return {"role": role, "parts": [{"type": "text", "content": text}]}


def asks(name="policy", call_id="call_1", **arguments):
    return {"role": "assistant", "parts": [{"type": "tool_call", "id": call_id, "name": name, "arguments": arguments}]}


def told(result, call_id="call_1"):
    return {"role": "tool", "parts": [{"type": "tool_call_response", "id": call_id, "response": result}]}


USER = says("user", QUESTION)


def chat(inputs, reply, **fields):
    reply = says("assistant", reply) if isinstance(reply, str) else reply
    messages = {"gen_ai.input.messages": json.dumps(inputs), "gen_ai.output.messages": json.dumps([reply])}
    return span({"gen_ai.operation.name": "chat", **messages}, **fields)


def tool(result, *children, name="policy", call_id="call_1", arguments="{}", **fields):
    about = {"name": name, "call.id": call_id, "call.arguments": arguments, "call.result": result}
    attributes = {f"gen_ai.tool.{key}": value for key, value in about.items() if value is not None}
    return span({"gen_ai.operation.name": "execute_tool", **attributes}, *children, **fields)


def agent(*children, name="support", attributes=(), **fields):
    about = {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": name, **dict(attributes)}
    return span(about, *children, **fields)


def loop(result=POLICY, answer=ANSWER, between=None, name="policy"):
    """A model asks for a tool, is told the result, and answers. `between` replaces the tool's span."""
    middle = [tool(result, name=name)] if between is None else between
    return [chat([USER], asks(name)), *middle, chat([USER, asks(name), told(result)], answer)]


# OpenInference, and our own


def oi(kind, *children, given=None, returned=None, attributes=(), **fields):
    values = {key: value for key, value in (("input.value", given), ("output.value", returned)) if value is not None}
    values = {key: value if isinstance(value, str) else json.dumps(value) for key, value in values.items()}
    about = {"openinference.span.kind": kind, **values, **dict(attributes)}
    return span(about, *children, scope="openinference.instrumentation.x", **fields)


def llm(inputs, reply, **fields):
    """`inputs` are pairs of role and text."""
    flat = {}
    for side, messages in (("input", inputs), ("output", [("assistant", reply)])):
        for number, (role, text) in enumerate(messages):
            prefix = f"llm.{side}_messages.{number}.message"
            flat |= {f"{prefix}.role": role, f"{prefix}.content": text}
    return oi("LLM", attributes=flat, **fields)


def ours(kind, *children, failure=None, **attributes):
    about = {f"evidence.{key}": value for key, value in {"kind": kind, **attributes}.items()}
    return span(about, *children, scope="otel_evidence", error=failure)


def our_tool(result, *children, source="policy", call_id="c1", arguments="{}", **more):
    call = {"source": source, "call_id": call_id, **more}
    return ours("action", *children, ours("observation", text=result, **call), text=arguments, **call)
