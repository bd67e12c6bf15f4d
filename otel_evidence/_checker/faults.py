"""What the rules find wrong with a clause, and how they say it."""

from typing import NamedTuple

from otel_evidence._checker.facts import Fact, Mention, Origin
from otel_evidence._model import Code, Run

_MAX_SHOWN_CHARS = 160


class Fault(NamedTuple):
    code: Code
    #: The words of the answer that are wrong.
    said: str
    #: What the evidence holds instead, or comes nearest with, and its words.
    fact: Fact | None = None
    seen: str | None = None
    #: The evidence says otherwise of this very thing, so that evidence we lost elsewhere could not mend it.
    is_direct: bool = False
    #: Sure enough in a short reply, but in an essay on long documents only a doubt for the model to weigh.
    is_weak: bool = False

    def message(self, run: Run) -> str:
        said = f"the answer says {shorten(self.said)}"
        if self.code is Code.NO_OBSERVATION:
            return f"{said}; there is no evidence, since no call before it returned any"
        if self.code is Code.UNPERFORMED_ACTION:
            return f"{said}; no successful call did that"
        if self.fact is None or self.seen is None:
            return f"{said}; no evidence says so"
        return f"{said}; {speaker(run, self.fact)} {shorten(self.seen)}"


def speaker(run: Run, fact: Fact) -> str:
    event = run.events[fact.source.event]
    name = (event.source or "a tool") + (f" ({event.call_id})" if event.call_id else "")
    return f"{name} was called with" if fact.source.origin is Origin.ARGUMENT else f"{name} says"


def wording(mention: Mention) -> str:
    """A value as the evidence gives it: with its key if it is a field."""
    value, fact = mention
    if fact.entries is not None:
        return f"{fact.key or 'the list'} has {len(fact.entries)}"
    if value.start == value.end:
        return fact.key or ""
    return f"{fact.key}: {fact.text}" if fact.key else fact.text[value.start : value.end]


def shorten(text: str) -> str:
    """Cuts only between words, so that no part of a secret is left in a form that redaction would miss."""
    text = " ".join(text.split()).rstrip(".。!")
    if len(text) <= _MAX_SHOWN_CHARS:
        return text
    cut = max(text.rfind(mark, 0, _MAX_SHOWN_CHARS) for mark in " ，、")
    return text[:cut].rstrip("0123456789 -") + "…" if cut > 0 else text
