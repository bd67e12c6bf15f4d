"""The OpenTelemetry GenAI convention, whose content may be in attributes, span events or log records."""

from collections.abc import Iterator, Mapping
from typing import Any

from otel_evidence._dialects.conventions import langsmith
from otel_evidence._dialects.conventions.dialect import Dialect, Gathered, Place, Role
from otel_evidence._dialects.payloads import decode
from otel_evidence._model import Span, names

_ROLES = {
    "invoke_agent": Role.AGENT,
    "invoke_workflow": Role.CHAIN,
    "chat": Role.MODEL,
    "chat.completions": Role.MODEL,  # Semantic Kernel before 1.36
    "chat.streaming_completions": Role.MODEL,
    "generate_content": Role.MODEL,
    "text_completion": Role.MODEL,
    "execute_tool": Role.TOOL,
    "retrieval": Role.RETRIEVAL,
    "search_memory": Role.RETRIEVAL,
    "guardrail_check": Role.GUARDRAIL,
}
_INPUT, _OUTPUT, _SYSTEM = "gen_ai.input.messages", "gen_ai.output.messages", "gen_ai.system_instructions"
_FINISH = "gen_ai.response.finish_reasons"
_SPEAKERS = {f"gen_ai.{role}.message": role for role in ("system", "developer", "user", "assistant", "tool")}
_COMPACTED = "gen_ai.conversation.compacted"
_CHOICE = "gen_ai.choice"
_REPLY_EVENTS = (_CHOICE, "gen_ai.content.completion")
_MESSAGE_KEYS = frozenset({"role", "content", "tool_calls"})
_MODEL = "gen_ai.request.model"
# The convention's first form, as attributes of the span or of an event.
_PROMPT, _COMPLETION = "gen_ai.prompt", "gen_ai.completion"
# All that marks the agent span of early Pydantic AI.
_AGENT_HISTORIES = ("pydantic_ai.all_messages", "all_messages_events")


def _role(span: Span) -> Role | None:
    attributes = span.attributes
    if attributes.get(names.TOOL_NAME) in ("(merged tools)", "(merged)"):
        return None  # Google ADK's summary of parallel calls, each of which has its own span
    if isinstance(operation := attributes.get(names.OPERATION), str):
        return _ROLES.get(operation) or (Role.MODEL if _MODEL in attributes and _OUTPUT in attributes else None)
    if names.TOOL_NAME in attributes:
        return Role.TOOL
    if any(key in attributes for key in _AGENT_HISTORIES):
        return Role.AGENT
    has_messages = _FINISH in attributes or _INPUT in attributes or _OUTPUT in attributes or _COMPLETION in attributes
    return Role.MODEL if has_messages or any(event.name in _REPLY_EVENTS for event in span.events) else None


def has_generated_session(span: Span) -> bool:
    """Pydantic AI gives a run a new version 7 UUID if it has no other, which must not displace the application's id."""
    session = str(span.attributes.get(names.SESSION))
    return span.scope == "pydantic-ai" and len(session) == 36 and session[13:15] == "-7"


def _on_event(key: str) -> Place:
    """An attribute that is on an event or a log record instead of the span."""

    def gather(span: Span) -> Any:
        if not span.events:
            return None
        holders = (holder for event in span.events for holder in (event.attributes, event.attributes.get("body")))
        values = [holder[key] for holder in holders if isinstance(holder, Mapping) and key in holder]
        return values[0] if len(values) == 1 else Gathered(map(decode, values)) or None

    return gather


def _message_events(span: Span) -> Iterator[tuple[str, Mapping[str, Any]]]:
    """The convention's earlier form: one event for each message."""
    for event in span.events:
        if event.name in _SPEAKERS or event.name == _CHOICE:
            body = decode(event.attributes.get("body") or event.attributes.get("gen_ai.event.content"))
            yield event.name, body if isinstance(body, dict) else event.attributes
    # Logfire and early Pydantic AI list the same events in one attribute.
    if isinstance(listed := decode(span.attributes.get("events")), list):
        yield from ((str(item.get("event.name")), item) for item in listed if isinstance(item, dict))


def _split(span: Span) -> tuple[Gathered, Gathered]:
    inputs, outputs = Gathered(), Gathered()
    if not span.events and "events" not in span.attributes:
        return inputs, outputs
    for name, body in _message_events(span):
        if name in _SPEAKERS:
            inputs.append({"content": None, **body, "role": _SPEAKERS[name]})
        elif name == _CHOICE and not outputs:
            said = body.get("message")
            # An event's attribute cannot hold a map, so a whole message may be there as JSON.
            whole = decode(said)
            is_message = isinstance(whole, dict) and (whole is said or not _MESSAGE_KEYS.isdisjoint(whole))
            outputs.append({"role": "assistant", **(whole if is_message else {"content": said})})
    if not outputs and not span.events:
        # Logfire's list for the Responses API ends with the reply instead of a choice.
        while inputs and inputs[-1]["role"] == "assistant":
            outputs.insert(0, inputs.pop())
    return inputs, outputs


def _early(key: str) -> Place:
    return lambda span: None if langsmith.KIND in span.attributes else span.attributes.get(key)


def _is_responses_api(span: Span) -> bool | None:
    """The official instrumentation (1.3b0) records no previous response, item reference or stored prompt."""
    return span.attributes.get("openai.api.type") == "responses" or None


def _event_field(name: str, key: str) -> Place:
    return lambda span: next((event.attributes.get(key) for event in span.events if event.name == name), None)


GENAI = Dialect(
    name="OpenTelemetry GenAI",
    marks=frozenset({names.OPERATION, names.TOOL_NAME, _INPUT, _OUTPUT, _FINISH, _MODEL, *_AGENT_HISTORIES}),
    role=_role,
    switch="set OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=SPAN_ONLY",
    agent=(names.AGENT_NAME, "gen_ai.workflow.name"),
    model=("gen_ai.response.model", _MODEL),
    system=(_SYSTEM, _on_event(_SYSTEM)),
    inputs=(_INPUT, _on_event(_INPUT), lambda span: _split(span)[0] or None, _on_event(_PROMPT), _early(_PROMPT)),
    outputs=(
        _OUTPUT,
        _on_event(_OUTPUT),
        lambda span: _split(span)[1] or None,
        _on_event(_COMPLETION),
        _early(_COMPLETION),
    ),
    answer=("final_result",),  # Pydantic AI
    choices=("gen_ai.request.choice.count",),
    finish=(_FINISH, "gen_ai.response.finish_reason"),
    continues=("gen_ai.request.previous_response.id", "gen_ai.request.previous_response_id", _COMPACTED),
    may_continue=(_is_responses_api,),
    tool=(names.TOOL_NAME,),
    call_id=(names.TOOL_CALL_ID,),
    # The second of each is early Pydantic AI's. On Strands' tool spans, the "tool message" is the arguments.
    arguments=(
        "gen_ai.tool.call.arguments",
        "tool_arguments",
        _event_field("gen_ai.tool.message", "content"),
        "gen_ai.retrieval.query.text",
        "gen_ai.memory.query.text",
    ),
    result=("gen_ai.tool.call.result", "tool_response", _event_field(_CHOICE, "message")),
    failure=("error.type", lambda span: "error" if span.attributes.get("gen_ai.tool.status") == "error" else None),
    documents=("gen_ai.retrieval.documents", "gen_ai.memory.records"),
)
