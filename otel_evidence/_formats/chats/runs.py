"""The messages of one conversation become runs."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate

from otel_evidence._dialects.chats import read_chat
from otel_evidence._formats.records import Message
from otel_evidence._model import Kind, Run


def chat_runs(messages: list[Message], *, prompt_evidence: bool) -> Iterator[Run]:
    """A run for each reply. A conversation with calls and no reply at all is one run, without an answer."""
    chat = messages[-1].chat
    times_ns = _rising([message.time_ns for message in messages])
    models = {time_ns: m.chat.model for time_ns, m in zip(times_ns, messages, strict=True) if m.chat.model}
    about = {"session": chat.session, "agent": chat.agent, "release": chat.release}
    values = [message.value for message in messages]
    last, has_replied = None, False
    for run in read_chat(values, chat.chat_id, prompt_evidence=prompt_evidence, times_ns=times_ns, **about):
        last = replace(run, model=models.get(run.end_ns))
        if _has_reply(run) and not chat.is_one_request:
            has_replied = True
            yield last
    if last and not has_replied and (_has_reply(last) if chat.is_one_request else last.actions):
        yield last


def _has_reply(run: Run) -> bool:
    return any(event.kind is Kind.FINAL for event in run.events)


def _rising(times_ns: Sequence[int | None]) -> Sequence[int | None]:
    """The order of the log stands, though its clock may be coarse and some messages have no time."""
    start_ns = next((time_ns for time_ns in times_ns if time_ns is not None), None)
    if start_ns is None:
        return times_ns
    return [*accumulate(times_ns, lambda before, now: max((before or 0) + 1, now or 0), initial=start_ns - 1)][1:]
