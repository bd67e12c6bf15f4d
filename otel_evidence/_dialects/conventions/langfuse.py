"""The attributes of Langfuse's SDK: `@observe`, its model clients and its LangChain handler."""

from otel_evidence._dialects.conventions.dialect import Dialect, Role
from otel_evidence._model import Span

_PREFIX = "langfuse.observation."
_TYPE, _INPUT, _OUTPUT = _PREFIX + "type", _PREFIX + "input", _PREFIX + "output"
_ROLES = {
    "agent": Role.AGENT,
    "chain": Role.CHAIN,
    "span": Role.CHAIN,
    "generation": Role.MODEL,
    "tool": Role.TOOL,
    "retriever": Role.RETRIEVAL,
    "guardrail": Role.GUARDRAIL,
    "evaluator": Role.GUARDRAIL,
}


def _failure(span: Span) -> object:
    is_error = span.attributes.get(_PREFIX + "level") == "ERROR"
    return (span.attributes.get(_PREFIX + "status_message") or "failed") if is_error else None


LANGFUSE = Dialect(
    name="Langfuse",
    marks=frozenset({_TYPE}),
    role=lambda span: _ROLES.get(str(span.attributes.get(_TYPE)).lower()),
    switch="leave capture_input and capture_output on in Langfuse's @observe",
    traces_any_function=True,
    is_inner_step=lambda span: _PREFIX + "metadata.langgraph_node" in span.attributes,
    session=("langfuse.session.id",),
    model=(_PREFIX + "model.name",),
    given=(_INPUT, "langfuse.trace.input"),
    returned=(_OUTPUT, "langfuse.trace.output"),
    arguments=(_INPUT,),
    result=(_OUTPUT,),
    failure=(_failure,),
)
