"""Instrumentation for code that is not one function."""

from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from typing import Any, TypeVar

from otel_evidence._health import catching_bugs
from otel_evidence._instrument import orphans, recordings
from otel_evidence._instrument.recordings import ActionRecording, RunRecording
from otel_evidence._instrument.values import NOTHING, capture, capture_answer
from otel_evidence._instrument.writer import label
from otel_evidence._model import names

T = TypeVar("T")


def run(goal: object = None, *, run_id: object = None, session: object = None) -> RunRecording:
    """One run: `agent` for code that is not one function. Give its answer to `final`.

    Runs with the same `session` are turns of one conversation, and earlier tool results count as evidence.

    >>> with run("How long do refunds take?") as current:
    ...     current.stop("max_steps")
    """
    return RunRecording("run", goal, None if run_id is None else label(run_id, names.RUN_ID), session=session)


def action(source: str, *, call_id: object = None, arguments: object = None) -> AbstractContextManager[object, None]:
    """One request to `source`. Give what comes back to `observe`; an exception is recorded as a failed call.

    >>> with action("policy", call_id="call_1", arguments={"topic": "refund"}):
    ...     observe("退款7天")
    '退款7天'
    """
    return ActionRecording(label(source), arguments, None if call_id is None else label(call_id, names.CALL_ID))


def observe(
    value: T,
    *,
    source: str | None = None,
    call_id: object = None,
    document: object = None,
    position: object = None,
    version: object = None,
    ref: str | None = None,
) -> T:
    """Records `value` as evidence and returns it. In a tool it replaces the result, once for each document.

    >>> observe("Refunds take 7 days.", source="handbook", document="refunds.md", position=3)
    'Refunds take 7 days.'
    """
    with catching_bugs("recording an observation"):
        labels = {names.SOURCE: source, names.CALL_ID: call_id, names.DOCUMENT: document, names.REF: ref}
        about: dict[str, Any] = {key: label(item, key) for key, item in labels.items() if item is not None}
        for key, item in ((names.POSITION, position), (names.VERSION, version)):
            if item is not None:
                about[key] = item if type(item) is int and abs(item) < 2**63 else label(item, key)
        recording = recordings.current()
        recording.observed = True
        if not (recording.run.run_id or recording.call):
            orphans.note(about.get(names.SOURCE, "ev.observe"))
        recording.record_observation(capture(value), about)
    return value


def final(text: T, *, source: str | Sequence[str] | None = None, call_id: str | Sequence[str] | None = None) -> T:
    """Records what the user sees and returns it. An answer that cites sources or calls is checked against those alone.

    >>> final("退款7天", source="policy")
    '退款7天'
    """
    with catching_bugs("recording an answer"):
        if (answer := capture_answer(text)) != NOTHING:
            recordings.current().record_final(answer, citations(source, call_id))
    return text


def citations(source: object, call_id: object) -> dict[str, Any]:
    """What an answer cites, as attributes."""
    return {
        key: [label(item, key) for item in cited]
        if isinstance(cited, Iterable) and not isinstance(cited, str)
        else label(cited, key)
        for key, cited in ((names.SOURCE, source), (names.CALL_ID, call_id))
        if cited
    }
