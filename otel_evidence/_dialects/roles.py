"""Says what part a span plays in a run, without reading its content."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from fnmatch import translate
from functools import lru_cache

from otel_evidence._dialects.conventions.adk import ADK
from otel_evidence._dialects.conventions.any_agent import ANY_AGENT
from otel_evidence._dialects.conventions.dialect import Dialect, Role
from otel_evidence._dialects.conventions.genai import GENAI, has_generated_session
from otel_evidence._dialects.conventions.langfuse import LANGFUSE
from otel_evidence._dialects.conventions.langsmith import LANGSMITH
from otel_evidence._dialects.conventions.mlflow import MLFLOW
from otel_evidence._dialects.conventions.openinference import OPENINFERENCE
from otel_evidence._dialects.conventions.openllmetry import OPENLLMETRY
from otel_evidence._dialects.conventions.own import OWN
from otel_evidence._dialects.conventions.spring_ai import SPRING_AI
from otel_evidence._dialects.conventions.vercel import VERCEL
from otel_evidence._model import Span, names

#: Where a span speaks several, the first decides.
DIALECTS = (VERCEL, OPENINFERENCE, LANGSMITH, SPRING_AI, GENAI, OPENLLMETRY, ADK, ANY_AGENT, LANGFUSE, MLFLOW)
#: A span with none of these attributes has nothing to do with an agent.
MARKS = OWN.marks.union({names.IGNORE}, *(dialect.marks for dialect in DIALECTS))
#: The roles whose spans bound a run.
BOUNDS = (Role.AGENT, Role.CHAIN)
CALLS = (Role.TOOL, Role.RETRIEVAL)

#: The best first.
_SESSION_KEYS = (names.SESSION, "session.id", *(key for dialect in DIALECTS for key in dialect.session))
_HAND_OFFS = ("transfer_to_", "handoff", "hand_off")


def recognise(span: Span) -> tuple[Role, tuple[Dialect, ...]] | None:
    """A span's role and the dialects that it speaks. None if it plays no part in a run."""
    may_be_ours, dialects = _dialects_marked(MARKS.intersection(span.attributes))
    if may_be_ours and (role := OWN.role(span)):
        return role, (OWN,)
    for dialect in dialects:
        if role := dialect.role(span):
            return role, dialects
    return None


def role_of(span: Span) -> Role | None:
    """The role of a span that may still be open, and so may lack its attributes."""
    if not is_marked(span):
        return next(filter(None, (dialect.role_while_open(span) for dialect in DIALECTS)), None)
    known = recognise(span)
    return known[0] if known else None


def is_marked(span: Span) -> bool:
    return not MARKS.isdisjoint(span.attributes)


def without_unread(span: Span) -> Span:
    """Of the attributes of a span that has nothing to do with an agent, only a session is ever read."""
    if is_marked(span):
        return span
    return replace(span, attributes={key: span.attributes[key] for key in _SESSION_KEYS if key in span.attributes})


def is_tool(span: Span) -> bool:
    """Whether a span, which may still be open, is a tool call."""
    return role_of(span) is Role.TOOL


def is_hand_off(span: Span) -> bool:
    """Whether a tool call passes the conversation on, so that an agent below it speaks to the user."""
    return any(name.startswith(_HAND_OFFS) for name in _labels(span, "tool"))


def has_steps_beside(span: Span) -> bool:
    return any(dialect.has_steps_beside(span) for dialect in DIALECTS)


def is_ignored(span: Span, patterns: Sequence[str]) -> bool:
    """Whether the user said that what models say at or below this span is not for us."""
    if span.attributes.get(names.IGNORE) in (True, "true", "True"):
        return True
    return bool(patterns) and any(map(_any_of(tuple(patterns)).match, (span.name, *_labels(span, "agent"))))


def sessions_in(*attributes: Mapping[str, object]) -> set[str]:
    """Every session that spans with these attributes name."""
    return {str(each[key]) for each in attributes for key in _SESSION_KEYS if each.get(key, "") != ""}


def session_of(spans: Iterable[Span], *, or_generated: bool = False) -> str | None:
    """The first session that these spans name. An id that a framework generated counts only when asked for."""
    for span in spans:
        for key in filter(span.attributes.__contains__, _SESSION_KEYS):
            if key == names.SESSION and not or_generated and has_generated_session(span):
                continue
            if isinstance(session := span.attributes[key], str | int) and session != "":
                return str(session).strip('"')  # MLflow writes it as JSON
    return None


def _labels(span: Span, field: str) -> list[str]:
    known = recognise(span)
    keys = (key for dialect in (known[1] if known else ()) for key in getattr(dialect, field))
    return [value for key in keys if isinstance(value := span.attributes.get(key), str)]


@lru_cache(maxsize=256)
def _dialects_marked(marks: frozenset[str]) -> tuple[bool, tuple[Dialect, ...]]:
    """Whether ours is among them, and the others."""
    return not marks.isdisjoint(OWN.marks), tuple(one for one in DIALECTS if not marks.isdisjoint(one.marks))


@lru_cache(maxsize=16)
def _any_of(patterns: tuple[str, ...]) -> re.Pattern[str]:
    # A name such as "invoke_agent [titles]" also matches itself, although a pattern gives brackets a meaning.
    return re.compile("|".join(f"{translate(pattern)}|{re.escape(pattern)}$" for pattern in patterns), re.IGNORECASE)
