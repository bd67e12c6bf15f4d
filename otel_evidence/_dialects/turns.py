"""Finds the earlier turns of a conversation whose tool results are not among its messages."""

from collections.abc import Iterable

from otel_evidence._dialects.parts import Part, Says
from otel_evidence._dialects.structured import words_for_user
from otel_evidence._model.feedback import OPENING


def unseen_replies(parts: Iterable[Part]) -> list[str]:
    """What the assistant said in the turns before the first that shows a tool's result.

    An application drops the oldest results first, so from that turn on, a reply without any had none.
    """
    replies: list[str] = []
    turn: list[str] = []
    for part in parts:
        if part.says is Says.RESULT:
            break
        if part.says is Says.ASSISTANT and part.text:
            turn.append(words_for_user(part.text))
        elif part.says is Says.USER:
            replies += [] if OPENING in (part.text or "") else turn  # the guard blocked that reply
            turn = []
    return replies
