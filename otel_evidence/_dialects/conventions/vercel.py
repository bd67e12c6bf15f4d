"""The `ai.*` attributes of the Vercel AI SDK."""

from otel_evidence._dialects.conventions.dialect import Dialect, Gathered, Role
from otel_evidence._dialects.payloads import decode
from otel_evidence._model import Span

_OPERATION = "ai.operationId"
_AGENTS = ("ai.generateText", "ai.streamText", "ai.generateObject", "ai.streamObject")


def _role(span: Span) -> Role | None:
    operation = str(span.attributes.get(_OPERATION))
    if operation == "ai.toolCall":
        return Role.TOOL
    if operation in _AGENTS:
        return Role.AGENT
    return Role.MODEL if operation.startswith(_AGENTS) else None


def _reply(span: Span) -> Gathered | None:
    attributes = span.attributes
    text = attributes.get("ai.response.text") or attributes.get("ai.response.object")
    # The outer span lists the calls of every step, beside the text of the last.
    calls = None if attributes.get(_OPERATION) in _AGENTS else decode(attributes.get("ai.response.toolCalls"))
    return Gathered([{"role": "assistant", "content": text, "tool_calls": calls}]) if text or calls else None


VERCEL = Dialect(
    name="Vercel AI",
    marks=frozenset({_OPERATION}),
    role=_role,
    switch="set recordInputs and recordOutputs to true in the call's telemetry options",
    session=("ai.telemetry.metadata.sessionId",),
    agent=("ai.telemetry.functionId",),
    model=("ai.response.model", "ai.model.id"),
    inputs=("ai.prompt.messages", "ai.prompt"),
    outputs=(_reply,),
    finish=("ai.response.finishReason",),
    tool=("ai.toolCall.name",),
    call_id=("ai.toolCall.id",),
    arguments=("ai.toolCall.args", "ai.toolCall.input"),
    result=("ai.toolCall.result", "ai.toolCall.output"),
)
