"""A verdict as the page's script reads it. Offsets change here from code points to JavaScript's UTF-16 units."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from otel_evidence._diagnosis import first_calls, is_failure
from otel_evidence._diagnosis.facets import Facets, ended_ms, facets, rank
from otel_evidence._model import Event, Kind, Quote, Verdict
from otel_evidence._report.timeline import Bar, Timeline, open_share, run_error, timeline

#: A longer text keeps its start and the surroundings of its quotes.
MAX_TEXT_CHARS = 50_000
_CONTEXT_CHARS = 500
_GIST_CHARS = 200

_Range = tuple[int, int]


class Texts(dict[str, int]):
    """Numbers each distinct text, so that a prompt or document that many runs share is in the page once."""

    def __missing__(self, text: str) -> int:
        self[text] = len(self)
        return self[text]


def cell(about: Facets) -> dict[str, Any]:
    """What the page counts and filters by."""
    who = {"service": about.service, "agent": about.agent, "release": about.release, "model": about.model}
    return _present(status=about.status, muted=about.muted, **who, blames=about.findings)


def row(verdict: Verdict) -> dict[str, Any]:
    """What the list shows of a run."""
    blamed = (verdict.claims[f.claim].text for f in verdict.findings if f.claim is not None)
    goals = (event.text for event in reversed(verdict.run.events) if event.kind is Kind.GOAL)
    gist = next(filter(None, (*blamed, verdict.answer, *goals)), verdict.run_id)[:_GIST_CHARS]
    return cell(facets(verdict)) | _present(id=verdict.run_id, ended=ended_ms(verdict), rank=rank(verdict), gist=gist)


def record(verdict: Verdict, texts: Texts) -> dict[str, Any]:
    """The whole run."""
    run = verdict.run
    quotes: dict[int, list[Quote]] = defaultdict(list)
    for claim in verdict.claims:
        for quote in claim.quotes:
            quotes[quote.event].append(quote)
    events, places = [], {}
    for index, event in enumerate(run.events):
        text, found = _passage(event, quotes.get(index, []))
        places.update(found)
        shown = {} if text is None or index == verdict.final else {"text": texts[text]}
        events.append(_event(event) | shown)

    answer, ranges = _answer(verdict)
    line = timeline(verdict)
    calls = {} if all(finding.code.on_answer for finding in verdict.findings) else first_calls(run)
    return row(verdict) | _present(
        trace=verdict.trace_id,
        span=verdict.span_id,
        session=verdict.session,
        link=verdict.link,
        score=verdict.score,
        mutedFor=verdict.muted,
        judge=verdict.judge and verdict.judge.to_dict() | {"failed": verdict.judge.outcome.is_failure},
        stop=verdict.stop_reason,
        error=run_error(verdict),
        ms=line.duration_ms,
        answer=answer,
        answerAt=line.answer,
        final=verdict.final,
        claims=[
            {"status": claim.status, "range": where, "quotes": [[q.event, *places[q]] for q in claim.quotes]}
            | _present(judged=claim.decided_by == "judge", reason=claim.reason)
            for claim, where in zip(verdict.claims, ranges, strict=True)
        ],
        findings=[f.to_dict() | _present(isFault=f.code.is_fault, call=calls.get(f)) for f in verdict.findings],
        events=events,
        calls=[_call(run.events, bar, texts) for bar in line.bars],
        waits=_waits(verdict, line),
        rest=None if line.duration_ms is None else round(1 - open_share(line.bars), 6),
        used=verdict.diagnosis.used,
        ignored=verdict.diagnosis.ignored,
    )


def _waits(verdict: Verdict, line: Timeline) -> list[list[object]]:
    """For each source: its calls, their time in all and on the critical path, and their share of the run."""
    bars = defaultdict(list)
    for bar in line.bars:
        bars[bar.call.source].append(bar)
    return [
        [wait.source, wait.calls, wait.total_ms, wait.critical_ms, line.duration_ms and open_share(bars[wait.source])]
        for wait in verdict.diagnosis.waits
    ]


def _event(event: Event) -> dict[str, Any]:
    return _present(
        kind=event.kind,
        source=event.source,
        call=event.call_id,
        document=event.document,
        position=None if event.position is None else str(event.position),
        version=None if event.version is None else str(event.version),
        ref=event.ref,
        gap=event.gap,
        failed=event.kind is Kind.OBSERVATION and is_failure(event),
        inherited=event.inherited,
        cites=[*event.cited_sources, *event.cited_calls] or None,
    )


def _call(events: tuple[Event, ...], bar: Bar, texts: Texts) -> dict[str, Any]:
    call = bar.call
    arguments = None if call.action is None else events[call.action].arguments
    return _present(
        source=call.source,
        id=call.call_id,
        action=call.action,
        arguments=None if arguments is None else texts[_excerpt(arguments, [])[0]],
        results=call.observations,
        ms=call.duration_ms,
        outcome=bar.outcome,
        inherited=bar.inherited,
        critical=bar.critical,
        parallel=bar.parallel,
        start=round(bar.start, 4),
        end=round(bar.end, 4),
    )


def _present(**values: Any) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value is not None and value is not False}


def _answer(verdict: Verdict) -> tuple[str | None, list[_Range]]:
    if verdict.answer is None and not verdict.claims:
        return None, []
    return _locate(verdict.answer or "", [(claim.start, claim.text) for claim in verdict.claims])


def _passage(event: Event, quotes: list[Quote]) -> tuple[str | None, dict[Quote, _Range]]:
    """The text to show for an event, and where each quote lies in it."""
    text = event.arguments if event.kind is Kind.ACTION and quotes else event.text
    lead = ""
    if event.error and text not in (None, event.error):
        lead = f"{event.error}\n"
    elif event.error:
        text = event.error
    if text is None and not quotes:
        return None, {}
    slices = [(q.start + (0 if lead.startswith(q.text, q.start) else len(lead)), q.text) for q in quotes]
    text, ranges = _locate(lead + (text or ""), slices)
    return text, dict(zip(quotes, ranges, strict=True))


def _locate(text: str, slices: list[tuple[int, str]]) -> tuple[str, list[_Range]]:
    """The text to show and the range of each (start, words) in it. Words whose surroundings are gone are appended."""
    ranges = []
    for start, wanted in slices:
        if not text.startswith(wanted, start) and (start := text.find(wanted)) < 0:
            text += "\n…\n" if text else ""
            start = len(text)
            text += wanted
        ranges.append((start, start + len(wanted)))
    text, ranges = _excerpt(text, ranges)
    units = _utf16_offsets(text, (offset for pair in ranges for offset in pair))
    return text, [(units[start], units[end]) for start, end in ranges]


def _excerpt(text: str, ranges: list[_Range]) -> tuple[str, list[_Range]]:
    if len(text) <= MAX_TEXT_CHARS:
        return text, ranges
    shown, kept_to = text[:MAX_TEXT_CHARS], MAX_TEXT_CHARS
    moved = {}
    for start, end in sorted(ranges):
        window_start, window_end = max(kept_to, start - _CONTEXT_CHARS), min(len(text), end + _CONTEXT_CHARS)
        if window_end > kept_to:
            shown += _omission(window_start - kept_to) + text[window_start:window_end]
            kept_to = window_end
        shift = len(shown) - kept_to
        moved[start, end] = (start + shift, end + shift)
    return shown + _omission(len(text) - kept_to), [moved[pair] for pair in ranges]


def _omission(chars: int) -> str:
    return f"\n[… {chars:,} characters left out …]\n" if chars else ""


def _utf16_offsets(text: str, offsets: Iterable[int]) -> dict[int, int]:
    converted, previous, units = {}, 0, 0
    for offset in sorted(offsets):
        units += len(text[previous:offset].encode("utf-16-le", "surrogatepass")) // 2
        converted[offset], previous = units, offset
    return converted
