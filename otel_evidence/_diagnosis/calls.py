"""Findings on a run's calls. Messages name sources and call ids only, so they hold nothing to redact."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator

from otel_evidence._model import Call, Code, Event, Finding, Run, names
from otel_evidence._text import is_error

MIN_REPEATS = 3
_MAX_NAMED_CALLS = 3
_MAX_FINDINGS_PER_CODE = 20
# An error says so at once, and searching on costs 0.1 ms for each kB of JSON.
_ERROR_HEAD_CHARS = 250
# Parsing costs more than all the rest. Beyond these, arguments are compared as they were written.
_MAX_PARSED_CHARS = 2000
_MAX_PARSED_ARGUMENTS = 100

# What stands in for hidden text, ours and other tools': "[REDACTED]", "__REDACTED__", "[Scrubbed due to 'auth']",
# "****". It leaves "[REDACTED:1f3a9c0b]" alone, since equal tags mean equal secrets.
_MASK = re.compile(r"REDACTED(?!:[0-9a-z]{1,32}\])|[\[<][Rr]edacted[\]>]|\[Scrubbed|\[Filtered\]|\*{4}")

_Result = tuple[tuple[str | None, str | None, str | int | None], ...]


def faults(run: Run, calls: Collection[Call], failures: set[int]) -> Iterator[tuple[Finding, Call]]:
    """What went wrong with the run's own calls, each with the first call that shows it. `failures` index its events."""
    failed, answered = [], []
    for call in calls:
        if not failures.isdisjoint(call.observations):
            failed.append(call)
        elif call.action is not None and call.observations:
            answered.append(call)

    for group in _loops(run, answered)[:_MAX_FINDINGS_PER_CODE]:
        yield _finding(
            Code.REPEATED_ACTION, group, f"was called {len(group)} times with the same arguments and the same result"
        )
    for group in _by_source(failed, MIN_REPEATS):
        yield _finding(Code.REPEATED_FAILURE, group, f"failed {len(group)} times")
    if run.gaps:  # the missing half of a call may be among what we lost
        return
    for group in _by_source(
        call for call in calls if call.action is not None and not call.observations and not run.events[call.action].gap
    ):
        yield _finding(Code.UNANSWERED_CALL, group, f"never answered {_count(group, 'call')}")
    for group in _by_source(call for call in calls if call.action is None):
        yield _finding(Code.ORPHAN_OBSERVATION, group, f"returned {_count(group, 'result')} that no action asked for")


def is_inherited(run: Run, call: Call) -> bool:
    """Whether the call belongs to an earlier turn, the prompt or a sub-agent."""
    if call.action is not None:
        return run.events[call.action].inherited
    return call.source == names.PROMPT_SOURCE or run.events[call.observations[0]].inherited


def is_lost(run: Run, call: Call) -> bool:
    """Whether a call that has no result may have had one that we did not see."""
    return bool(run.gaps or (call.action is not None and run.events[call.action].gap))


def is_failure(observation: Event) -> bool:
    """Whether the tool raised, or returned what is plainly an error."""
    return observation.error is not None or (
        observation.text is not None and is_error(observation.text[:_ERROR_HEAD_CHARS])
    )


def _loops(run: Run, calls: list[Call]) -> list[list[Call]]:
    """Groups of identical calls. Only a request's last result counts: polling that ends in a new one got somewhere."""
    if len(calls) < MIN_REPEATS:
        return []
    results = [_result(run, call) for call in calls]
    times = Counter(zip([call.source for call in calls], results, strict=True))
    suspects = {source for (source, _), count in times.items() if count >= MIN_REPEATS}

    canonical: dict[str | None, str | None] = {}
    by_request: dict[tuple[str | None, str | None], list[tuple[Call, _Result]]] = defaultdict(list)
    for call, result in zip(calls, results, strict=True):
        if call.source in suspects and call.action is not None and not (action := run.events[call.action]).gap:
            if len(canonical) < _MAX_PARSED_ARGUMENTS and action.arguments not in canonical:
                canonical[action.arguments] = _canonical(action.arguments)
            by_request[call.source, canonical.get(action.arguments, action.arguments)].append((call, result))

    loops = []
    for (_, arguments), attempts in by_request.items():
        if len(attempts) < MIN_REPEATS:
            continue
        last = attempts[-1][1]
        same = [call for call, result in attempts if result == last]
        if len(same) >= MIN_REPEATS and _is_legible(arguments or "", *(text for text, _, _ in last)):
            loops.append(same)
    return loops


def _result(run: Run, call: Call) -> _Result:
    observations = map(run.events.__getitem__, call.observations)
    return tuple([(None if seen.gap else seen.text, seen.document, seen.position) for seen in observations])


def _canonical(arguments: str | None) -> str | None:
    """Models vary the order of keys and the spacing from one attempt to the next."""
    if not arguments or len(arguments) > _MAX_PARSED_CHARS:
        return arguments
    try:
        return json.dumps(json.loads(arguments), sort_keys=True)
    except (ValueError, RecursionError):
        return arguments


def _is_legible(*texts: str | None) -> bool:
    return all(text is not None and not _MASK.search(text) for text in texts)


def _by_source(calls: Iterable[Call], at_least: int = 1) -> list[list[Call]]:
    groups: dict[str | None, list[Call]] = defaultdict(list)
    for call in calls:
        groups[call.source].append(call)
    return [group for group in groups.values() if len(group) >= at_least][:_MAX_FINDINGS_PER_CODE]


def _count(group: list[Call], noun: str) -> str:
    return f"a {noun}" if len(group) == 1 else f"{len(group)} {noun}s"


def _finding(code: Code, group: list[Call], did: str) -> tuple[Finding, Call]:
    ids = list(dict.fromkeys(call.call_id for call in group if call.call_id))
    named = ", ".join(ids[:_MAX_NAMED_CALLS]) + (", ..." if len(ids) > _MAX_NAMED_CALLS else "")
    first = group[0]
    message = f"{first.source or 'an unnamed source'} {did}" + (f" ({named})" if named else "")
    return Finding(code, message, source=first.source, call_id=first.call_id), first
