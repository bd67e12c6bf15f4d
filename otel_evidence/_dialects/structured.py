"""Takes a structured answer apart: the words for the user, and the other fields that state a fact."""

import re
from collections.abc import Iterable
from typing import Any

from otel_evidence._dialects.payloads import as_text, decode, words

SURE_ANSWER_KEYS = ("final_answer", "answer", "reply", "response")
ANSWER_KEYS = (*SURE_ANSWER_KEYS, "message", "text")
# A field with such a word in its name is the model's own judgement or bookkeeping, which no tool could support.
# It leaves "credit_score" and "booking_reference" alone.
_OPINION = re.compile(
    r"confiden|certainty|probabilit|likelihood|relevance|risk|priority|severity|urgency|sentiment|category|reasoning"
    r"|thought|rationale|citation|follow_?up|suggest|^(?:score$|intent|source|references)"
    r"|置信|优先级|类别|意图|推理|来源",
    re.IGNORECASE,
)
# Where "refundDays" has a second word. Not within "ETA".
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_DIGIT = re.compile(r"\d")
_MAX_DEPTH = 4
_MAX_CHARS = 50_000
_MAX_RESULTS = 16


def words_for_user(text: str) -> str:
    """A structured answer's only string, or the one that is named as the answer. Any other stays JSON."""
    value = _opened(text)
    if not isinstance(value, dict):
        return (value if isinstance(value, str) else text).strip()
    if key := _answer_key(value):
        return str(value[key]).strip()
    facts = _without_opinions(value)
    return text.strip() if len(facts) in (0, len(value)) else as_text(facts) or text


def other_facts(text: str, results: Iterable[str]) -> str | None:
    """The fields beside the answer's own that hold a figure, date or id, as JSON.

    Labels and flags are left out, since a schema makes the model choose them. So is a bare number, unless the
    `results` speak of what its field is named for.
    """
    value = _opened(text)
    if not isinstance(value, dict) or (answer_key := _answer_key(value)) is None:
        return None
    known = {word for result in list(results)[-_MAX_RESULTS:] for word in words(result)}
    facts = {
        key: field
        for key, field in _without_opinions(value).items()
        if key != answer_key
        and _DIGIT.search(as_text(field) or "")
        and not (isinstance(field, int | float) and known.isdisjoint(words(_HUMP.sub(" ", key))))
    }
    return as_text(facts) if facts else None


def answer_in(text: str) -> str:
    """The field of a structured reply that is named as the answer, or else the whole reply."""
    fields = fields_of(text)
    return str(fields[key]).strip() if fields and (key := _answer_key(fields)) else text


def fields_of(text: str) -> dict[str, Any] | None:
    """The fields of a reply that is JSON. A list's are its items, by number."""
    value = _parsed(text)
    return {str(n): item for n, item in enumerate(value)} if isinstance(value, list) else value


def _parsed(text: str) -> Any:
    """The JSON object or list in a text, without a code fence. None if there is none."""
    text = text.strip()
    if text.startswith("```") and text.endswith("```"):
        text = text[3:-3].removeprefix("json").strip()
    if text[:1] not in ("{", "[") or len(text) > _MAX_CHARS or (value := decode(text)) is text:
        return None
    return value


def _opened(text: str) -> Any:
    """The same, without containers that hold one thing."""
    value = _parsed(text)
    for _ in range(_MAX_DEPTH):
        if isinstance(value, list | dict) and len(value) == 1:
            [value] = value.values() if isinstance(value, dict) else value
    return value


def _answer_key(fields: dict[str, Any]) -> str | None:
    return next((key for key in ANSWER_KEYS if isinstance(fields.get(key), str)), None)


def _without_opinions(fields: dict[str, Any]) -> dict[str, Any]:
    return {key: field for key, field in fields.items() if not _OPINION.search(key)}
