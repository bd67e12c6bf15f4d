"""A chat model's reply becomes opinions."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from otel_evidence._model import Opinion
from otel_evidence._model.opinions import OPINION_STATUSES, Outcome


class Reply(NamedTuple):
    outcome: Outcome
    opinions: tuple[Opinion, ...] = ()
    input_tokens: int = 0
    output_tokens: int = 0


class JudgeError(Exception):
    """The message is safe to log. The tokens are those that the failure cost."""

    def __init__(self, outcome: Outcome, why: str, *tokens: int) -> None:
        super().__init__(why)
        self.reply = Reply(outcome, (), *tokens)


def read_reply(text: str, statements: Sequence[str]) -> list[Opinion]:
    """The opinions in a reply to a request that numbered these statements. Raises `ValueError` if it is malformed."""
    text = text.rpartition("</think>")[2]  # some servers leave a model's reasoning in
    try:
        items = json.JSONDecoder(strict=False).raw_decode(text, text.index("{"))[0]["opinions"]
    except (ValueError, KeyError, RecursionError):
        items = None
    if not (isinstance(items, list) and all(isinstance(item, dict) for item in items)):
        raise ValueError('the reply is not JSON with a list of "opinions"')
    found = [_opinion(item, statements) for item in items if _status(item) != "unsure"]
    if found and not any(found):
        raise ValueError("no opinion in the reply names a statement and a status")
    return [opinion for opinion in found if opinion]


def _opinion(item: dict[str, Any], statements: Sequence[str]) -> Opinion | None:
    numbered = {str(number): statement for number, statement in enumerate(statements, 1)}
    text, quote, reason = numbered.get(str(item.get("number")), item.get("text")), item.get("quote"), item.get("reason")
    if not isinstance(text, str) or _status(item) not in OPINION_STATUSES:
        return None
    return Opinion(text, _status(item), quote=None if quote is None else str(quote), reason=str(reason or ""))


def _status(item: dict[str, Any]) -> str:
    return str(item.get("status")).strip().lower().replace(" ", "_")
