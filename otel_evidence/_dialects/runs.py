"""Finds the runs in the spans of one trace."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from otel_evidence._assembly import assemble
from otel_evidence._model import Event, Kind, Run, Span, names

MARKS = frozenset({names.KIND, "kind"})


def _get(span: Span, key: str) -> Any:
    return span.attributes.get(key if names.KIND in span.attributes else key.removeprefix("evidence."))


def _kind(span: Span) -> str | None:
    kind = _get(span, names.KIND)
    return kind.lower() if isinstance(kind, str) and kind.lower() in {"run", *Kind} else None


def is_tool(span: Span) -> bool:
    return _kind(span) == "action"


def closes_run(span: Span, ancestors: Iterable[Span]) -> bool:
    return _kind(span) == "run" and next((k for k in map(_kind, ancestors) if k in ("run", "action")), None) != "run"


def judged_run_ids(spans: Iterable[Span]) -> set[str]:
    return {str(s.attributes.get(names.RUN_ID)) for s in spans if s.attributes.get(names.KIND) == names.VERDICT_KIND}


def read_runs(spans: Iterable[Span], *, prompt_evidence: bool = True) -> list[Run]:
    by_id = {span.span_id: span for span in spans}
    groups: dict[Any, list[Span]] = {}
    for span in sorted(by_id.values(), key=lambda s: (s.start_ns, -s.end_ns)):
        if _kind(span):
            groups.setdefault(_get(span, names.RUN_ID), []).append(span)
    runs = []
    for run_id, group in groups.items():
        head = next((s for s in group if _kind(s) == "run"), None)
        if head is None and not any(_kind(s) == "final" for s in group):
            continue
        head = head or group[-1]
        events = [event for span in group for event in _events(span)]
        about = {"trace_id": head.trace_id, "span_id": head.span_id, "service": head.service, "end_ns": head.end_ns}
        runs.append(assemble(str(run_id or head.span_id), events, agent=head.attributes.get(names.AGENT_NAME), **about))
    return sorted(runs, key=lambda run: run.end_ns or 0)


def _events(span: Span) -> list[Event]:
    kind, text = _kind(span), _get(span, names.TEXT)
    source, call_id = _get(span, names.SOURCE), _get(span, names.CALL_ID)
    event = Event(Kind.GOAL, text, time_ns=span.start_ns, span_id=span.span_id, gap=_get(span, names.GAP))
    if kind == "run":
        return [event, Event(Kind.STOP, reason=_get(span, names.STOP_REASON), time_ns=span.end_ns)]
    if kind == "final":
        cited = [(v,) if isinstance(v, str) else tuple(v or ()) for v in (source, call_id)]
        return [replace(event, kind=Kind.FINAL, cited_sources=cited[0], cited_calls=cited[1], time_ns=span.end_ns)]
    event = replace(event, kind=Kind(str(kind)), source=source, call_id=call_id)
    if kind == "action":
        return [replace(event, text=None, arguments=text)]
    return [replace(event, time_ns=span.end_ns, error=_get(span, names.ERROR), ref=_get(span, names.REF))]
