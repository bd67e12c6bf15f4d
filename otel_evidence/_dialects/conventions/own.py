"""Our decorators' spans, and spans made by hand with `evidence.*` or the same names without the prefix."""

from typing import Any

from otel_evidence._dialects.conventions.dialect import Dialect, Role
from otel_evidence._dialects.payloads import as_text, decode, error_of, media_gap, strings_in
from otel_evidence._model import Event, Kind, Span, names

_ROLES = {kind.value: Role.EVENT for kind in Kind} | {names.RUN_KIND: Role.AGENT, Kind.ACTION.value: Role.TOOL}
# Other software has a `kind` too, so the bare name counts only beside one of these.
_COMPANIONS = frozenset({"source", "call_id", "text", "run_id", "reason", names.SOURCE, names.TEXT, names.RUN_ID})
_PREFIX = "evidence."
_HIDDEN = 'the text was left off the span; give setup() content="full" to export it'
_DROPPED = "the span's attribute limit dropped evidence; raise OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT"
_NEVER_ARRIVED = "spans of the run never arrived; an exporter's queue may have overflowed"
_CUT = "the span holds only the start of the text"


def kind_of(span: Span) -> str | None:
    attributes = span.attributes
    kind = attributes.get(names.KIND)
    if kind is None and not _COMPANIONS.isdisjoint(attributes):
        kind = attributes.get("kind")
    return kind if isinstance(kind, str) and (kind := kind.strip().lower()) in _ROLES else None


def _role(span: Span) -> Role | None:
    if kind := kind_of(span):
        return _ROLES[kind]
    return Role.EVENT if span.scope == names.SCOPE and span.dropped and names.KIND not in span.attributes else None


OWN = Dialect(
    name="otel_evidence",
    marks=frozenset({names.KIND, "kind", names.LENGTH}),
    role=_role,
    switch=_HIDDEN,
    agent=(names.AGENT_NAME,),
)


def run_id_of(span: Span) -> str | None:
    return _label(span, names.RUN_ID)


def events_of(span: Span) -> tuple[list[Event], list[str]]:
    """A span's events, and the gaps that belong to none of them."""
    kind = kind_of(span)
    if kind is None:
        return [], [] if names.KIND in span.attributes else [_DROPPED]  # a blocked draft is no event, and no loss
    text, gap = _content(span)
    span_id = span.span_id
    if kind in (names.RUN_KIND, Kind.STOP):
        reason = _label(span, names.STOP_REASON) or _label(span, _PREFIX + "reason")
        reason = reason or ("error" if span.error is not None else None)
        stop = Event(Kind.STOP, time_ns=span.end_ns, span_id=span_id, error=failure_of(span), reason=reason)
        events = [stop] if reason else []
        # `evidence.gap` here is about the whole run, while a text that is cut or hidden is only its goal.
        stated = span.attributes.get(names.GAP)
        if kind == names.RUN_KIND and (text is not None or (gap and not stated)):
            events.append(Event(Kind.GOAL, text, time_ns=span.start_ns, span_id=span_id, gap=None if stated else gap))
        return events, [str(stated)] if stated else []
    if kind == Kind.GOAL:
        return [Event(Kind.GOAL, text, time_ns=span.start_ns, span_id=span_id, gap=gap)], []
    if kind == Kind.FINAL:
        if text is None and gap is None:
            gap = 'the final span has no text; set its "evidence.text" attribute'
        sources, calls = _cited(span, names.SOURCE), _cited(span, names.CALL_ID)
        final = Event(Kind.FINAL, text, None, None, span.end_ns, span_id, gap, cited_sources=sources, cited_calls=calls)
        return [final], []

    source, call_id = _label(span, names.SOURCE), _label(span, names.CALL_ID)
    if kind == Kind.ACTION:
        arguments = as_text(_get(span, _PREFIX + "arguments")) or text
        return [Event(Kind.ACTION, None, source, call_id, span.start_ns, span_id, gap, arguments=arguments)], []
    observation = Event(
        Kind.OBSERVATION,
        text,
        source,
        call_id,
        span.end_ns,
        span_id,
        gap or media_gap(text),
        error=failure_of(span),
        document=_label(span, names.DOCUMENT),
        position=_place(span, names.POSITION),
        version=_place(span, names.VERSION),
        ref=_label(span, names.REF),
    )
    return [observation], []


def missing_spans(run: Span, observed: int) -> list[str]:
    """The gap, if a run's span counts more observations than the `observed` that we have."""
    made = run.attributes.get(names.OBSERVATIONS)
    return [_NEVER_ARRIVED] if isinstance(made, int) and made > observed else []


def failure_of(span: Span) -> str | None:
    error = _get(span, names.ERROR)
    return "failed" if error is True else as_text(error) if error else error_of(span)


def _content(span: Span) -> tuple[str | None, str | None]:
    text = as_text(_get(span, names.TEXT))
    length = span.attributes.get(names.LENGTH)
    if gap := span.attributes.get(names.GAP):
        return text, str(gap)
    if isinstance(length, int):
        return text, None if len(text or "") >= length else _HIDDEN if text is None else _CUT
    if text is None:
        return None, _DROPPED if span.dropped else None
    is_cut = bool(limit := span.max_attribute_chars) and any(
        len(s) == limit for s in strings_in(_get(span, names.TEXT))
    )
    return text, f"{_CUT}; raise OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT" if is_cut else None


def _get(span: Span, key: str) -> Any:
    value = span.attributes.get(key)
    return span.attributes.get(key[len(_PREFIX) :]) if value is None else value


def _label(span: Span, key: str) -> str | None:
    value = _get(span, key)
    return None if value is None else as_text(value) or None


def _place(span: Span, key: str) -> str | int | None:
    value = _get(span, key)
    return value if isinstance(value, int) else as_text(value)


def _cited(span: Span, key: str) -> tuple[str, ...]:
    value = _get(span, key)
    if isinstance(value, str) and value.startswith('["'):
        value = decode(value)  # Jaeger and Zipkin turn a list into its JSON
    return tuple(filter(None, map(as_text, value if isinstance(value, list | tuple) else [value])))
