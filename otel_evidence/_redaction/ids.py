"""Redacts the ids of runs, calls and sessions, and the names of agents, each by itself so that equal ids stay equal."""

from functools import lru_cache

from otel_evidence._redaction.detectors import regex
from otel_evidence._redaction.known import Secrets
from otel_evidence._redaction.looks import UUID
from otel_evidence._redaction.policy import Privacy
from otel_evidence._redaction.search import Search, searches
from otel_evidence._redaction.texts import apply

# Our own ids, those of spans and traces, and numbers as long as no card in use and no Chinese identity number.
_GENERATED = regex(r"c\d{1,6}|(?!\d+$)[0-9a-f]{12,32}|(?!62|86|\d{6}(?:19|20)\d{9}.$)(?:\d{13}|\d{17,19})")
# In text, the number in "user_13800138000" or "3-13800138000" is part of a code. An id is made of such parts.
_JOINT = regex(r"[_/#]|(?<=[A-Za-z])[.-]|-(?=[A-Za-z+]|\d{11})")


@lru_cache(maxsize=1024)
def redact_id(name: str, privacy: Privacy) -> str:
    if _GENERATED.fullmatch(name):
        return name
    found_in = searches(privacy)
    parts = _JOINT.sub(":", UUID.sub(lambda uuid: "x" * len(uuid[0]), name))
    as_text, in_parts = found_in[name], found_in[parts]
    if not (as_text or in_parts):
        return name
    numbers = [secret for secret in in_parts.secrets if secret.hint] if in_parts else []
    whole, known = Search(name, [*(as_text.secrets if as_text else ()), *numbers]), Secrets()
    if as_text and not as_text.is_whole:
        whole = as_text
    known.learn(whole)
    return (apply(whole, privacy, known) or whole).text
