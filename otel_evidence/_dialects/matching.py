"""Matches the calls that a model was told of with those that have spans, so that each counts once."""

from bisect import bisect_left
from collections import defaultdict, deque
from collections.abc import Callable, Hashable
from dataclasses import replace

from otel_evidence._dialects.calls import ToolCall
from otel_evidence._dialects.payloads import numbers, words
from otel_evidence._model import Event

# The surest first. Ids may be missing, repeated, or differ between a span and the messages.
_KEYS: tuple[Callable[[ToolCall], Hashable], ...] = (
    lambda call: call.call_id and call.arguments and (call.call_id, call.name, call.arguments.replace(" ", "")),
    lambda call: call.arguments and (call.name, *sorted(words(call.arguments))),
    lambda call: call.call_id,
    lambda call: call.text and (call.name, call.text),
    lambda call: call.text and (call.name, *words(call.text)),
    lambda call: call.name,
    # Our decorator's source need not be the name that the model knows the tool by.
    lambda call: call.text and tuple(words(call.text)),
    lambda call: call.arguments and tuple(sorted(words(call.arguments))),
)


def add_history(calls: list[ToolCall], told: list[ToolCall]) -> list[ToolCall]:
    """All of a run's calls: those with spans, completed from the messages, and those found in messages alone."""
    unmatched = dict.fromkeys(calls)
    left = dict.fromkeys(call for call in told if not call.inherited)
    pairs = []
    for key_of in _KEYS:
        if not left or not unmatched:
            break
        by_key: dict[Hashable, deque[ToolCall]] = defaultdict(deque)
        for call in unmatched:
            by_key[key_of(call)].append(call)
        for copy in list(left):
            if (key := key_of(copy)) and by_key[key]:
                pairs.append((call := by_key[key].popleft(), copy))
                del unmatched[call], left[copy]
    # What is left may still be one call under two names, such as a block of code and the tool that it ran.
    spare = sorted(unmatched, key=lambda call: call.start_ns or 0)
    starts = [call.start_ns or 0 for call in spare]
    for copy in list(left):
        at = bisect_left(starts, copy.start_ns or 0)
        if at < len(spare) and starts[at] <= (copy.end_ns or 0) and spare[at] in unmatched:
            pairs.append((spare[at], copy))
            del unmatched[spare[at]], left[copy]

    known: set[str] | None = None
    for call, copy in pairs:
        if _complete(call, copy) and (new := numbers(copy.text) - numbers(call.text)):
            known = known or {number for other in calls for number in numbers(other.text)}
            if not new <= known:
                call.results += copy.results
    return [*(copy for copy in told if copy.inherited or copy in left), *calls]


def with_known_citations(final: Event, calls: list[ToolCall]) -> Event:
    """An answer may cite a call by the name or id that the framework has for it, where ours differ."""
    if not (final.cited_sources or final.cited_calls):
        return final
    sources = _resolved(final.cited_sources, [(call.name, call.aliases) for call in calls])
    call_ids = _resolved(final.cited_calls, [(call.call_id, call.aliases) for call in calls])
    return replace(final, cited_sources=sources, cited_calls=call_ids)


def _resolved(cited: tuple[str, ...], labels: list[tuple[str | None, tuple[str | None, ...]]]) -> tuple[str, ...]:
    meant: dict[str | None, list[str]] = defaultdict(list)
    for label, aliases in labels:
        for alias in (label, *aliases):
            meant[alias] += [label] if label else []
    return tuple(dict.fromkeys(label for name in cited for label in meant[name] or [name]))


def _complete(call: ToolCall, copy: ToolCall) -> bool:
    """Fills in what a span lacks from what the model was told. True if the model may have been told more."""
    call.call_id = call.call_id or copy.call_id
    call.aliases += (copy.name, copy.call_id)
    if call.name == copy.name and copy.arguments and not (call.arguments or "").startswith('{"'):
        call.arguments = copy.arguments
    if call.failed or (copy.results[0].gap and (call.text or not copy.text)):
        return False
    if not call.results or all(result.gap for result in call.results) or copy.failed:
        span_id = call.steps[0].span.span_id
        call.results = [replace(copy.results[0], time_ns=call.end_ns, span_id=span_id)]
        return False
    return call.action is None and call.text != copy.text
