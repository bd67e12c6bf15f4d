"""LangSmith's runs, as its SDK exports them to OpenTelemetry."""

from otel_evidence._dialects.conventions.dialect import Dialect, Role

KIND = "langsmith.span.kind"
_METADATA = "langsmith.metadata."
# They hold whatever a function took and returned, where the GenAI convention once had messages.
_INPUT, _OUTPUT = "gen_ai.prompt", "gen_ai.completion"
_ROLES = {
    "chain": Role.CHAIN,
    "prompt": Role.CHAIN,  # although its operation is "chat"
    "parser": Role.CHAIN,
    "llm": Role.MODEL,
    "tool": Role.TOOL,
    "retriever": Role.RETRIEVAL,
}

LANGSMITH = Dialect(
    name="LangSmith",
    marks=frozenset({KIND}),
    role=lambda span: _ROLES.get(str(span.attributes.get(KIND)).lower()),
    switch="unset LANGSMITH_HIDE_INPUTS and LANGSMITH_HIDE_OUTPUTS",
    traces_any_function=True,
    is_inner_step=lambda span: _METADATA + "langgraph_node" in span.attributes,
    session=tuple(_METADATA + key for key in ("session_id", "thread_id", "conversation_id")),
    model=("gen_ai.response.model", _METADATA + "ls_model_name"),
    given=(_INPUT,),
    returned=(_OUTPUT,),
    arguments=(_INPUT,),
    result=(_OUTPUT,),
)
