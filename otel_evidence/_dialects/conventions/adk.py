"""The `gcp.vertex.agent.*` attributes of Google ADK."""

from otel_evidence._dialects.conventions.dialect import Dialect, Place, Role
from otel_evidence._model import Span, names

_SCOPE = "gcp.vertex.agent"
_PREFIX = _SCOPE + "."


def _role(span: Span) -> Role | None:
    # Tool spans carry an empty request too.
    return None if names.TOOL_NAME in span.attributes or names.OPERATION in span.attributes else Role.MODEL


def _role_while_open(span: Span) -> Role | None:
    return Role.TOOL if span.name.partition(" ")[0] == "execute_tool" else None


def _is_inner_step(span: Span) -> bool:
    """Each agent is below an invocation or a workflow."""
    return span.scope == _SCOPE and span.attributes.get(names.OPERATION) == "invoke_agent"


def _content(name: str) -> Place:
    """With capture off, each attribute is there as an empty object."""
    return lambda span: None if (value := span.attributes.get(_PREFIX + name)) == "{}" else value


ADK = Dialect(
    name="Google ADK",
    marks=frozenset({_PREFIX + "llm_request", _PREFIX + "tool_response"}),
    role=_role,
    switch="set ADK_CAPTURE_MESSAGE_CONTENT_IN_SPANS=true",
    role_while_open=_role_while_open,
    is_inner_step=_is_inner_step,
    session=(_PREFIX + "session_id",),
    inputs=(_content("llm_request"),),
    outputs=(_content("llm_response"),),
    arguments=(_content("tool_call_args"),),
    result=(_content("tool_response"),),
)
