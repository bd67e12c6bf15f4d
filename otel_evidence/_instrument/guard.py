"""Stops an unsupported answer before it is sent, and has the model try again."""

import inspect
import re
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, TypeVar

from otel_evidence._health import catching_bugs, warn_once
from otel_evidence._health.metrics import count_draft
from otel_evidence._instrument import recordings
from otel_evidence._instrument.drafts import averify, verify
from otel_evidence._instrument.recordings import RunRecording
from otel_evidence._instrument.values import capture_answer
from otel_evidence._model import Status, Verdict, names

T = TypeVar("T")
F = TypeVar("F")

_SORRY: Any = object()
_CHINESE = re.compile(r"[\u4e00-\u9fff]")
_KANA = re.compile(r"[\u3040-\u30ff]")


def guard(
    generate: Callable[[str | None], T],
    *,
    retries: int = 1,
    fallback: Callable[[Verdict], F] | F = _SORRY,
    source: str | Sequence[str] | None = None,
) -> T | F:
    """The first draft from `generate(feedback)` that is not unsupported, or else the fallback. Call it inside a run.

    `feedback` is None at first, and then tells the model what was wrong. `fallback` is a value, or a callable that
    takes the last verdict. By default it is an apology, in English or Chinese as the draft was.

    >>> import otel_evidence as ev
    >>> with ev.testing.Evidence(), ev.run():
    ...     _ = ev.observe("Refunds take 7 days.", source="policy")
    ...     guard(lambda feedback: f"Refunds take {7 if feedback else 14} days.")
    'Refunds take 7 days.'
    """
    feedback = None
    for _ in range(_attempts(retries)):
        draft = generate(feedback)
        if inspect.isawaitable(draft):
            getattr(draft, "close", bool)()
            raise TypeError("generate is async; use `await ev.aguard(generate)`")
        if _passes(draft, verdict := verify(draft, source=source)):
            return _sent(draft, "passed")
        feedback = verdict.feedback()
    return _sent(_fallback(fallback, verdict), "fallback")  # type: ignore[no-any-return]


async def aguard(
    generate: Callable[[str | None], Awaitable[T] | T],
    *,
    retries: int = 1,
    fallback: Callable[[Verdict], Awaitable[F] | F] | F = _SORRY,
    source: str | Sequence[str] | None = None,
) -> T | F:
    """`guard` for async code. `generate` and `fallback` may be async, and the check does not block the event loop.

    >>> import asyncio
    >>> import otel_evidence as ev
    >>> with ev.testing.Evidence(), ev.run():
    ...     asyncio.run(aguard(lambda feedback: "Refunds take 14 days.", fallback="Let me ask a colleague."))
    'Let me ask a colleague.'
    """
    feedback = None
    for _ in range(_attempts(retries)):
        draft = await _awaited(generate(feedback))
        if _passes(draft, verdict := await averify(draft, source=source)):
            return _sent(draft, "passed")  # type: ignore[no-any-return]
        feedback = verdict.feedback()
    return _sent(await _awaited(_fallback(fallback, verdict)), "fallback")  # type: ignore[no-any-return]


async def _awaited(result: Any) -> Any:
    return await result if inspect.isawaitable(result) else result


def _attempts(retries: int) -> int:
    if type(retries) is not int or retries < 0:
        raise ValueError(f"retries must be a whole number from 0 up, not {retries!r}")
    return retries + 1


def _passes(draft: object, verdict: Verdict) -> bool:
    """A draft that does not is put on the trace."""
    if verdict.status is Status.UNVERIFIABLE:
        warn_once(f"ev.guard let a draft pass unchecked: {verdict.explanation}")
    if verdict.status is not Status.UNSUPPORTED or verdict.muted:
        return True
    with catching_bugs("recording a blocked draft"):
        count_draft("blocked")
        codes = tuple(dict.fromkeys(finding.code.value for finding in verdict.findings if finding.code.is_fault))
        attributes = {names.KIND: names.DRAFT_KIND, names.FINDINGS: codes, names.EXPLANATION: verdict.explanation}
        recordings.current().record("blocked draft", attributes, capture_answer(draft))
    return False


def _fallback(fallback: Any, verdict: Verdict) -> Any:
    if fallback is not _SORRY:
        return fallback(verdict) if callable(fallback) else fallback
    answer = verdict.answer or ""
    is_chinese = 5 * len(_CHINESE.findall(answer)) > len(answer) and not _KANA.search(answer)
    return "抱歉，我没能找到可靠的答案。" if is_chinese else "I'm sorry, I can't help with that right now."


def _sent(answer: T, outcome: str) -> T:
    """If the run gives no other answer, this is it, and not the model's last draft."""
    with catching_bugs("recording a guarded answer"):
        count_draft(outcome)
        if isinstance(recording := recordings.current(), RunRecording):
            recording.run.passed_up = capture_answer(answer)
    return answer
