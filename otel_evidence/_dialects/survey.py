"""Says what each span was taken for, so that a user can see what we see."""

from collections.abc import Iterable, Iterator

from otel_evidence._dialects.conventions.dialect import Role
from otel_evidence._dialects.conventions.own import kind_of
from otel_evidence._dialects.steps import step_of
from otel_evidence._model import Span


def survey(spans: Iterable[Span]) -> Iterator[tuple[str, str, str]]:
    """The convention, instrumentation scope and role of each span that plays a part in a run."""
    for step in filter(None, map(step_of, spans)):
        role = (kind_of(step.span) if step.role is Role.EVENT else None) or step.role.value
        yield " + ".join(dialect.name for dialect in step.dialects), step.span.scope, role
