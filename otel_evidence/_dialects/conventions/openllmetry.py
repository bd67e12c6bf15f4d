"""OpenLLMetry: its decorators, and the flattened messages that it wrote before it took up the GenAI attributes."""

from otel_evidence._dialects.conventions.dialect import Dialect, Role, flattened
from otel_evidence._model import Span, names

# Below a tool, its span for a graph is beside the graph's steps instead of above them (0.62).
_LANGCHAIN_SCOPE = "opentelemetry.instrumentation.langchain"
_KIND, _REQUEST = "traceloop.span.kind", "llm.request.type"
_NAME, _INPUT, _OUTPUT = "traceloop.entity.name", "traceloop.entity.input", "traceloop.entity.output"
_ROLES = {"agent": Role.AGENT, "workflow": Role.CHAIN, "tool": Role.TOOL}
_SIGNS_OF_A_MODEL = frozenset({"gen_ai.prompt.0.role", "gen_ai.completion.0.role", "gen_ai.completion.0.content"})


def _role(span: Span) -> Role | None:
    attributes = span.attributes
    if attributes.get(names.OPERATION) == "vector_db_retrieve":
        return Role.RETRIEVAL
    if attributes.get(_REQUEST) in ("chat", "completion") or not _SIGNS_OF_A_MODEL.isdisjoint(attributes):
        return Role.MODEL
    return _ROLES.get(str(attributes.get(_KIND)))


OPENLLMETRY = Dialect(
    name="OpenLLMetry",
    marks=_SIGNS_OF_A_MODEL | {_KIND, _REQUEST},
    role=_role,
    switch="set TRACELOOP_TRACE_CONTENT=true",
    is_inner_step=lambda span: (
        span.name.endswith(".workflow") and span.attributes.get(names.OPERATION) == "invoke_agent"
    ),
    has_steps_beside=lambda span: span.scope == _LANGCHAIN_SCOPE,
    seems_shortened=lambda span: "gen_ai.prompt.0.role" not in span.attributes and _role(span) is Role.MODEL,
    session=("traceloop.association.properties.session_id", "traceloop.association.properties.thread_id"),
    agent=(_NAME,),
    model=("gen_ai.response.model", "gen_ai.request.model"),
    inputs=(flattened("gen_ai.prompt"),),
    outputs=(flattened("gen_ai.completion"),),
    given=(_INPUT,),
    returned=(_OUTPUT,),
    finish=("gen_ai.completion.0.finish_reason",),
    tool=(_NAME,),
    arguments=(_INPUT,),
    result=(_OUTPUT,),
    documents=(_OUTPUT,),
)
