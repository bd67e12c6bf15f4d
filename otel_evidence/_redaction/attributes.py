"""Redacts the attributes of other libraries' spans and events."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import Any

from otel_evidence._redaction import names, values
from otel_evidence._redaction.hits import Work
from otel_evidence._redaction.known import Secrets
from otel_evidence._redaction.names import Holds
from otel_evidence._redaction.placeholders import placeholder
from otel_evidence._redaction.policy import Privacy
from otel_evidence._redaction.search import Search, is_plainly_clean
from otel_evidence._redaction.texts import encodable, finish

HIDDEN = "[REDACTED]"
_MAX_DEPTH = 30

# Keys under which the tracing conventions for agents put what was said, asked or returned.
_CONTENT = re.compile(
    r"""(?:^|[._])(?:text|contents?|messages?|prompts?|completions?|inputs?|outputs?|arguments|args|parameters|results?
        |response|request|query|statement|documents?|body|instructions|variables|template|metadata|stacktrace|error
        |object|tool_?calls|reasoning|value|values|events)(?:\.\d{1,9})?$""",
    re.VERBOSE | re.IGNORECASE,
)
# Back ends group spans by these, and they hold no content.
_LABEL = re.compile(r"(?:^|[._])(?:id|kind|role|type|model|status|source|operation\.name|tool\.name)$")
_HEADER_SCHEME = re.compile(r"(?i)(?:bearer|basic|token) ")


def is_harmless(name: str, attributes: Mapping[str, Any], privacy: Privacy) -> bool:
    """The usual case, told in one search: redaction changes nothing in this span, unless it repeats a known secret."""
    if privacy.redact_patterns:  # a user's pattern may be anchored to the ends of one value
        return False
    texts = [name]
    for key, value in attributes.items():
        if _is_hidden(key, privacy):
            return False
        for item in value if type(value) is tuple else (value,):
            if type(item) is str:
                texts.append(item)
            elif type(item) not in (int, float, bool):
                return False
    text = "\n".join(texts)
    return is_plainly_clean(text, privacy) and encodable(text) is text


def redact_attributes(
    attributes: Mapping[str, Any], privacy: Privacy, secrets: Secrets | None = None
) -> Mapping[str, Any]:
    """A copy without secrets, and without content unless that is "full". Text is not capped: it may be JSON."""
    known = Secrets() if secrets is None else secrets
    work, repeats_work = Work(), Work()

    def search(key: str, value: object) -> object:
        if _is_secret(key, privacy.redact, privacy.drop_fields):
            return _hide(value, known, work, privacy) if value is not None and not isinstance(value, bool) else value
        if isinstance(value, bytes):
            return HIDDEN  # it cannot be searched
        if not isinstance(value, str):
            return value
        # A label is searched for shapes, but not for repeats: one weak password would wipe every "user" role.
        found = Search(value, privacy, known, work) if privacy.redacts else None
        if privacy.content != "full" and _is_content(key):
            return HIDDEN
        if found is None:
            return encodable(value)
        return finish(found, Secrets(), repeats_work, privacy)[0] if _LABEL.search(key) else found

    def redact(_: str, value: object) -> object:
        return finish(value, known, repeats_work, privacy)[0] if isinstance(value, Search) else value

    # Two passes, since a later attribute may name a secret that an earlier one repeats.
    searched = {key: _each(key, value, search, privacy) for key, value in attributes.items()}
    return {key: _each(key, value, redact, None) for key, value in searched.items()}


def _each(
    key: str, value: Any, change: Callable[[str, object], object], privacy: Privacy | None, depth: int = 0
) -> Any:
    if not isinstance(value, Mapping | list | tuple):
        return change(key, value)
    if depth > _MAX_DEPTH:
        return HIDDEN
    if not isinstance(value, Mapping):
        return tuple(_each(key, item, change, privacy, depth + 1) for item in value)
    # What lies under a secret or under content is the same, whatever its own key.
    inherit = privacy is not None and _is_hidden(key, privacy)
    return {
        name: _each(key if inherit else f"{key}.{name}", item, change, privacy, depth + 1)
        for name, item in value.items()
    }


def _hide(value: object, known: Secrets, work: Work, privacy: Privacy) -> str:
    text = value.decode(errors="replace") if isinstance(value, bytes) else str(value)
    if values.is_empty(text):
        return text
    scheme = _HEADER_SCHEME.match(text)
    prefix = scheme[0] if scheme else ""
    secret = text.removeprefix(prefix)
    if values.is_empty(secret):
        return text
    known.learn((secret, *values.cookie_values(secret)), work)
    return prefix + placeholder(secret, privacy.redact_key)


def _is_hidden(key: str, privacy: Privacy) -> bool:
    return _is_secret(key, privacy.redact, privacy.drop_fields) or (privacy.content != "full" and _is_content(key))


@lru_cache(maxsize=4096)
def _is_secret(key: str, credentials: bool, drop_fields: Sequence[str]) -> bool:
    if any(re.search(rf"(?:^|\.){names.field_pattern(name)}(?:\.|$)", key.lower()) for name in drop_fields):
        return True
    if not credentials or ".usage." in key or "token_count" in key:
        return False
    chinese = key.endswith(names.CHINESE_PASSWORDS + names.CHINESE_TOKENS)
    return chinese or names.what_it_holds(key[-100:]) not in (None, Holds.MAYBE)


@lru_cache(maxsize=4096)
def _is_content(key: str) -> bool:
    return bool(_CONTENT.search(key))
