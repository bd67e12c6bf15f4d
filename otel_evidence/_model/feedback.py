"""What a model is told about its blocked draft."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from otel_evidence._model.names import PLACEHOLDER, PROMPT_SOURCE
from otel_evidence._model.runs import Kind, Run

if TYPE_CHECKING:
    from otel_evidence._model.verdicts import Claim, Finding

OPENING = "Your draft was not sent, because the evidence does not support it."
_CLOSING = "Write the answer again from the tool results alone, and do not mention this message."
_HIDDEN = "A REDACTED mark hides a value from this message only: take the value from the tool results."
_MAX_FAULTS = 10
_MAX_CHARS = 400
#: Feedback as it comes back to us in a prompt, also where that was cut.
FEEDBACK = re.compile(f"{re.escape(OPENING)}.*?(?:{re.escape(_CLOSING)}|\\Z)", re.S)


def feedback(faults: Sequence["Finding"], claims: Sequence["Claim"]) -> str:
    lines = []
    for fault in faults[:_MAX_FAULTS]:
        if fault.claim is None:
            lines.append(f"- Problem: {_line(fault.message)}")
            continue
        claim = claims[fault.claim]
        lines += [f'- You wrote: "{_line(claim.text)}"', f"  Problem: {_line(fault.message)}"]
        lines += [
            f'  Nearest evidence, from {_line(q.source or "a tool")}: "{_line(q.text)}"' for q in claim.quotes[:1]
        ]
    hidden = [_HIDDEN] if any(map(PLACEHOLDER.search, lines)) else []
    return "\n".join([OPENING, *lines, *hidden, _CLOSING])


def without_feedback(run: Run) -> Run:
    """Feedback repeats a wrong claim, which must not come back in a prompt as evidence for itself."""
    events = list(run.events)
    for at, event in enumerate(events):
        if (event.kind is Kind.GOAL or event.source == PROMPT_SOURCE) and event.text and OPENING in event.text:
            events[at] = replace(event, text=FEEDBACK.sub("", event.text))
            run = replace(run, events=tuple(events))
    return run


def _line(text: str) -> str:
    text = " ".join(text.replace(_CLOSING, "").split())
    return text[:_MAX_CHARS] + ("…" if len(text) > _MAX_CHARS else "")
