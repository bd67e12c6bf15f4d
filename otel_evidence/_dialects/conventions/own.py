"""Our decorators' spans, and spans made by hand with `evidence.*` or the same names without the prefix."""

from collections.abc import Mapping
from typing import Any

from otel_evidence._dialects.conventions.dialect import Dialect, Role
from otel_evidence._dialects.payloads import LISTS, as_text, decode, error_of, media_gap, strings_in
from otel_evidence._model import Event, Kind, Span, names

_ROLES = {kind.value: Role.EVENT for kind in Kind} | {names.RUN_KIND: Role.AGENT, Kind.ACTION.value: Role.TOOL}
# Other software has a `kind` too, so the bare name counts only beside one of these.
_COMPANIONS = frozenset({"source", "call_id", "text", "run_id", "reason", names.SOURCE, names.TEXT, names.RUN_ID})
_PREFIX = "evidence."
_ARGUMENTS, _REASON = _PREFIX + "arguments", _PREFIX + "reason"
_WHEREABOUTS = frozenset({names.DOCUMENT, names.POSITION, names.VERSION, names.REF})
_BARE = frozenset(
    key.removeprefix(_PREFIX)
    for key in (
        names.RUN_ID,
        names.TEXT,
        names.SOURCE,
        names.CALL_ID,
        names.STOP_REASON,
        names.ERROR,
        _ARGUMENTS,
        _REASON,
        *_WHEREABOUTS,
    )
)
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
    return as_text(_stated(span).get(names.RUN_ID)) or None


def events_of(span: Span) -> tuple[list[Event], list[str]]:
    """A span's events, and the gaps that belong to none of them."""
    kind = kind_of(span)
    if kind is None:
        return [], [] if names.KIND in span.attributes else [_DROPPED]  # a blocked draft is no event, and no loss
    attributes, span_id = _stated(span), span.span_id
    get = attributes.get
    text, gap = _content(span, get(names.TEXT))
    if kind in (names.RUN_KIND, "stop"):
        reason = as_text(get(names.STOP_REASON)) or as_text(get(_REASON)) or (None if span.error is None else "error")
        events = (
            [Event(Kind.STOP, None, None, None, span.end_ns, span_id, error=failure_of(span), reason=reason)]
            if reason
            else []
        )
        # `evidence.gap` here is about the whole run, while a text that is cut or hidden is only its goal.
        stated = get(names.GAP)
        if kind == names.RUN_KIND and (text is not None or (gap and not stated)):
            events.append(Event(Kind.GOAL, text, time_ns=span.start_ns, span_id=span_id, gap=None if stated else gap))
        return events, [str(stated)] if stated else []
    if kind == "goal":
        return [Event(Kind.GOAL, text, time_ns=span.start_ns, span_id=span_id, gap=gap)], []
    if kind == "final":
        if text is None and gap is None:
            gap = 'the final span has no text; set its "evidence.text" attribute'
        sources, calls = _cited(get(names.SOURCE)), _cited(get(names.CALL_ID))
        final = Event(Kind.FINAL, text, None, None, span.end_ns, span_id, gap, cited_sources=sources, cited_calls=calls)
        return [final], []

    source, call_id = as_text(get(names.SOURCE)) or None, as_text(get(names.CALL_ID)) or None
    if kind == "action":
        arguments = as_text(get(_ARGUMENTS)) or text
        return [Event(Kind.ACTION, None, source, call_id, span.start_ns, span_id, gap, arguments=arguments)], []
    seen = Event(Kind.OBSERVATION, text, source, call_id, span.end_ns, span_id, gap or media_gap(text))
    if span.error is not None or get(names.ERROR):
        seen.error = failure_of(span)
    if not _WHEREABOUTS.isdisjoint(attributes):
        seen.document, seen.ref = as_text(get(names.DOCUMENT)) or None, as_text(get(names.REF)) or None
        seen.position, seen.version = _place(get(names.POSITION)), _place(get(names.VERSION))
    return [seen], []


def missing_spans(run: Span, observed: int) -> list[str]:
    """The gap, if a run's span counts more observations than the `observed` that we have."""
    made = run.attributes.get(names.OBSERVATIONS)
    return [_NEVER_ARRIVED] if isinstance(made, int) and made > observed else []


def failure_of(span: Span) -> str | None:
    error = _stated(span).get(names.ERROR)
    return "failed" if error is True else as_text(error) if error else error_of(span)


def _stated(span: Span) -> Mapping[str, Any]:
    """The attributes, with each bare name also under its full one."""
    attributes = span.attributes
    if span.scope == names.SCOPE or _BARE.isdisjoint(attributes):
        return attributes
    stated = {key: value for key, value in attributes.items() if value is not None}
    return {_PREFIX + key: stated[key] for key in _BARE.intersection(stated)} | stated


def _content(span: Span, value: Any) -> tuple[str | None, str | None]:
    text, length = as_text(value), span.attributes.get(names.LENGTH)
    if gap := span.attributes.get(names.GAP):
        return text, str(gap)
    if isinstance(length, int):
        chars = len(value if isinstance(value, str) else text or "")  # `as_text` shortens escapes
        return text, None if chars >= length else _HIDDEN if text is None else _CUT
    if text is None:
        return None, _DROPPED if span.dropped else None
    is_cut = (limit := span.max_attribute_chars) and limit in map(len, strings_in(value))
    return text, f"{_CUT}; raise OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT" if is_cut else None


def _place(value: Any) -> str | int | None:
    return value if isinstance(value, int) else as_text(value)


def _cited(value: Any) -> tuple[str, ...]:
    if isinstance(value, str) and value.startswith('["'):
        value = decode(value)  # Jaeger and Zipkin turn a list into its JSON
    return tuple(filter(None, map(as_text, value if isinstance(value, LISTS) else [value])))
