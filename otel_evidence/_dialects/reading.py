"""The ways in. The readers of frameworks' spans and of messages load when they are first needed."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from otel_evidence._dialects.conventions.own import run_id_of
from otel_evidence._dialects.decorated import read_decorated
from otel_evidence._model import Run, Span, names


def read_runs(
    spans: Iterable[Span], *, prompt_evidence: bool = True, ignore: Sequence[str] = (), above: Sequence[Span] = ()
) -> list[Run]:
    """The runs in the spans of one trace, ordered by their ends. Spans may come in any order, twice, or not at all.

    `ignore` holds shell-style patterns for the names of spans and agents whose model calls are neither answers nor
    evidence. `above` holds the open spans above these, the nearest first, which may name the session.
    """
    spans = list(spans)
    if run := read_decorated(spans, prompt_evidence, ignore, above):
        return [run]
    from otel_evidence._dialects.runs import read_trace

    return read_trace(spans, prompt_evidence, ignore, above)


def read_chat(
    messages: Sequence[Any],
    chat_id: str,
    *,
    prompt_evidence: bool = True,
    times_ns: Sequence[int | None] | None = None,
    **about: Any,
) -> Iterator[Run]:
    """A run for each reply to the user in one conversation. `about` holds other fields of `Run`."""
    from otel_evidence._dialects.chats import runs_of_chat

    return runs_of_chat(messages, chat_id, prompt_evidence, times_ns, about)


def is_chat_message(value: object) -> bool:
    """Whether a value is a message or an item of some provider's conversation."""
    from otel_evidence._dialects.messages import is_message

    return is_message(value)


def judged_run_ids(spans: Iterable[Span]) -> set[str]:
    """The ids of the runs that have a verdict span already."""
    verdicts = (span for span in spans if span.attributes.get(names.KIND) == names.VERDICT_KIND)
    return set(filter(None, map(run_id_of, verdicts)))
