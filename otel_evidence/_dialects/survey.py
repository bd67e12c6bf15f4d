"""Says what each span was taken for, so that a user can see what we see."""

from collections.abc import Iterator, Sequence

from otel_evidence._dialects.cast import cast_of
from otel_evidence._dialects.conventions.dialect import Role
from otel_evidence._dialects.conventions.own import kind_of
from otel_evidence._dialects.groups import group_spans
from otel_evidence._model import Span

SIDE_CALL, IGNORED = "side call", "ignored"


def survey(spans: list[Span], ignore: Sequence[str]) -> Iterator[tuple[str, Span, str]]:
    """The convention and the role of each span that plays a part in a run."""
    for group in group_spans(spans, ignore):
        apart = dict.fromkeys(cast_of(group).side_calls, SIDE_CALL) | dict.fromkeys(group.ignored, IGNORED)
        for step in (*group.steps, *group.ignored):
            role = apart.get(step) or (kind_of(step.span) if step.role is Role.EVENT else None) or step.role.value
            yield " + ".join(dialect.name for dialect in step.dialects), step.span, role
