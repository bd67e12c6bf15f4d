"""any-agent, which follows the GenAI convention but for its model calls and its `gen_ai.output`."""

from otel_evidence._dialects.conventions.dialect import Dialect, Gathered, Role
from otel_evidence._dialects.payloads import decode
from otel_evidence._model import Span, names

_OUTPUT, _EARLY_OUTPUT, _ARGUMENTS = "gen_ai.output", "genai.output", "gen_ai.tool.args"


def _is_call(item: object) -> bool:
    return isinstance(item, dict) and ("tool.name" in item or "function" in item)


def _reply(span: Span) -> Gathered | None:
    """The output is either text or a list of tool calls."""
    if (output := span.attributes.get(_OUTPUT, span.attributes.get(_EARLY_OUTPUT))) is None:
        return None
    listed = decode(output)
    if isinstance(listed, list) and listed and all(map(_is_call, listed)):
        calls = [{"name": call.get("tool.name"), "arguments": call.get("tool.args"), **call} for call in listed]
        return Gathered([{"role": "assistant", "tool_calls": calls}])
    return Gathered([{"role": "assistant", "content": output}])


ANY_AGENT = Dialect(
    name="any-agent",
    marks=frozenset({_OUTPUT, _EARLY_OUTPUT, _ARGUMENTS}),
    role=lambda span: Role.MODEL if span.attributes.get(names.OPERATION) == "call_llm" else None,
    switch="keep any-agent's default callbacks, which record the content",
    outputs=(_reply,),
    arguments=(_ARGUMENTS,),
    result=(_OUTPUT, _EARLY_OUTPUT),
)
