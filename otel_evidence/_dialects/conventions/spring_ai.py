"""The `spring.ai.*` attributes of Spring AI, whose model calls follow the GenAI convention."""

from otel_evidence._dialects.conventions.dialect import Dialect, Role
from otel_evidence._model import Span

_KIND = "spring.ai.kind"
_ROLES = {"chat_client": Role.CHAIN, "tool_call": Role.TOOL}


def _role(span: Span) -> Role | None:
    kind = str(span.attributes.get(_KIND))
    is_search = kind == "vector_store" and span.attributes.get("db.operation.name") == "query"
    return Role.RETRIEVAL if is_search else _ROLES.get(kind)


SPRING_AI = Dialect(
    name="Spring AI",
    marks=frozenset({_KIND}),
    role=_role,
    switch="set spring.ai.tools.observations.include-content=true",
    session=("spring.ai.chat.client.conversation.id",),
    tool=("spring.ai.tool.definition.name",),
    call_id=("spring.ai.tool.call.id",),
    arguments=("spring.ai.tool.call.arguments", "db.vector.query.content"),
    result=("spring.ai.tool.call.result",),
    documents=("db.vector.query.response.documents",),
)
