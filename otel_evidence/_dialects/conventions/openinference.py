"""The OpenInference convention."""

from otel_evidence._dialects.conventions.dialect import Dialect, Gathered, Role, flattened
from otel_evidence._model import Span

_SCOPE_PREFIX = "openinference.instrumentation."
_LLAMA_INDEX_ENTRIES = (".run", ".query", ".aquery", ".chat", ".achat")
_KIND = "openinference.span.kind"
_ROLES = {
    "AGENT": Role.AGENT,
    "CHAIN": Role.CHAIN,
    "LLM": Role.MODEL,
    "TOOL": Role.TOOL,
    "RETRIEVER": Role.RETRIEVAL,
    "GUARDRAIL": Role.GUARDRAIL,
    "EVALUATOR": Role.GUARDRAIL,
}
# The kind is written last, so it is the first to go when a long history meets the limit on attributes.
_SIGNS_OF_A_MODEL = frozenset({"llm.input_messages.0.message.role", "llm.output_messages.0.message.role"})


def _role(span: Span) -> Role | None:
    if not isinstance(kind := span.attributes.get(_KIND), str):
        return None if _SIGNS_OF_A_MODEL.isdisjoint(span.attributes) else Role.MODEL
    if span.name.startswith("handoff") and "tool.name" not in span.attributes:
        return None  # OpenAI Agents records a hand-off as a tool
    return _ROLES.get(kind.upper())


def _role_while_open(span: Span) -> Role | None:
    """Any open span may turn out to be a chain, and a run below it can still be judged when it ends."""
    return Role.CHAIN if span.scope.startswith(_SCOPE_PREFIX) else None


def _is_inner_step(span: Span) -> bool:
    framework = span.scope.removeprefix(_SCOPE_PREFIX)
    return (
        "langgraph_node" in str(span.attributes.get("metadata"))
        or "graph.node.id" in span.attributes  # one of several agents that hand over to each other
        or (framework in ("openai_agents", "smolagents") and span.attributes.get(_KIND) == "CHAIN")
        or (framework == "llama_index" and not span.name.endswith(_LLAMA_INDEX_ENTRIES))
    )


def _prompts(span: Span) -> Gathered | None:
    """The input of a model that completes text instead of chatting."""
    prompts = span.attributes.get("llm.prompts")
    return Gathered({"content": prompt} for prompt in prompts) if isinstance(prompts, list | tuple) else None


OPENINFERENCE = Dialect(
    name="OpenInference",
    marks=_SIGNS_OF_A_MODEL | {_KIND},
    role=_role,
    switch="unset OPENINFERENCE_HIDE_INPUTS, OPENINFERENCE_HIDE_OUTPUTS and the other OPENINFERENCE_HIDE_* variables",
    role_while_open=_role_while_open,
    is_inner_step=_is_inner_step,
    # The request is written first, so it is the first to go.
    seems_shortened=lambda span: "input.value" not in span.attributes and _role(span) is Role.MODEL,
    agent=("agent.name",),
    model=("llm.model_name",),
    inputs=(flattened("llm.input_messages"), flattened("llm.prompts"), _prompts),
    outputs=(flattened("llm.output_messages"), flattened("llm.choices")),
    given=("input.value",),
    returned=("output.value",),
    finish=("llm.finish_reason",),
    parameters=("llm.invocation_parameters",),
    tool=("tool.name",),
    call_id=("tool.id", "tool_call.id"),
    arguments=("input.value",),
    result=("output.value",),
    documents=(flattened("retrieval.documents"),),
)
