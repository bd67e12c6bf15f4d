"""Redacts the attributes of other libraries' spans and events."""

import json
import re
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

from otel_evidence._redaction import names, values
from otel_evidence._redaction.detectors import Scan, regex
from otel_evidence._redaction.known import Secrets
from otel_evidence._redaction.names import Holds
from otel_evidence._redaction.policy import Privacy
from otel_evidence._redaction.search import Search, search
from otel_evidence._redaction.texts import apply, encodable

HIDDEN = "[REDACTED]"
_MAX_DEPTH = 30

# Keys under which the tracing conventions for agents put what was said, asked or returned.
_CONTENT = regex(
    r"""(?:^|[._])(?:text|contents?|messages?|prompts?|completions?|inputs?|outputs?|arguments|args|parameters|results?
        |response|request|query|statement|documents?|body|instructions|variables|template|metadata|stacktrace|error
        |object|tool_?calls|reasoning|value|values|events)(?:\.\d{1,9})?$""",
    re.VERBOSE | re.IGNORECASE,
)
# Back ends group spans by these, and they hold no content.
_LABEL = regex(r"(?:^|[._])(?:id|kind|role|type|model|status|source|operation\.name|tool\.name)$")


def is_harmless(name: str, attributes: Mapping[str, Any], privacy: Privacy) -> bool:
    """The usual case: redaction changes nothing in this span, unless it repeats a known secret."""
    for key, value in (("", name), *attributes.items()):
        holds, is_hidden = _about(key, privacy)
        if is_hidden or (holds and holds not in (Holds.REFERENCE, Holds.PLAIN_NUMBER)):
            return False
        is_list = type(value) in (tuple, list)
        for item in (*value, _as_command(value)) if is_list else (value,):
            if type(item) is str:
                if not search(item, privacy).is_clean or not (item.isascii() or encodable(item) is item):
                    return False
            elif type(item) not in (int, float, bool):
                return False
    return True


def redact_attributes(
    attributes: Mapping[str, Any], privacy: Privacy, secrets: Secrets | None = None
) -> Mapping[str, Any]:
    """A copy without secrets, and without content unless that is "full". Text is not capped: it may be JSON."""
    known = Secrets() if secrets is None else secrets

    def learn(key: str, value: object) -> object:
        holds, is_hidden = _about(key, privacy)
        if isinstance(value, bytes):
            value = value.decode(errors="replace") if holds else HIDDEN  # it cannot be searched
        if isinstance(value, bool) or value is None or not (holds or isinstance(value, str)):
            return value
        found = _named(str(value), holds, privacy) if holds else search(str(value), privacy)
        known.learn(found)
        return HIDDEN if is_hidden else value if not isinstance(value, str) and found.is_clean else found

    def redact(key: str, value: object) -> object:
        if not isinstance(value, Search):
            return value
        # A label is not searched for repeats: one weak password would wipe every "user" role.
        if value.is_clean and (not known or _LABEL.search(key)):
            return encodable(value.text)
        redacted = apply(value, privacy, known)
        return encodable(redacted.text if redacted else value.text)

    for value in attributes.values():
        if isinstance(value, list | tuple):
            known.learn(search(_as_command(value), privacy))
    # Two passes, since a later attribute may name a secret that an earlier one repeats.
    searched = {key: _each(key, value, learn, privacy) for key, value in attributes.items()}
    return {key: _each(key, value, redact, privacy) for key, value in searched.items()}


def _each(key: str, value: Any, change: Callable[[str, object], object], privacy: Privacy, depth: int = 0) -> Any:
    if not isinstance(value, Mapping | list | tuple):
        return change(key, value)
    if depth > _MAX_DEPTH:
        return HIDDEN
    if not isinstance(value, Mapping):
        return tuple(_each(key, item, change, privacy, depth + 1) for item in value)
    # What lies under a secret or under content is the same, whatever its own key.
    holds, is_hidden = _about(key, privacy)
    inherit = is_hidden or (holds and holds not in names.NUMBERS)
    return {
        name: _each(key if inherit else f"{key}.{name}", item, change, privacy, depth + 1)
        for name, item in value.items()
    }


def _named(text: str, holds: Holds, privacy: Privacy) -> Search:
    """The search of a value whose name is the attribute's key."""
    found = Search(text, privacy)
    found.secrets += values.secrets_in(Scan(found.view.text, privacy), 0, len(found.view.text), holds)
    return found


def _as_command(items: Any) -> str:
    """In `process.command_args`, one item names the secret in the next."""
    return json.dumps(items) if len(items) > 1 and all(type(item) is str for item in items) else ""


@lru_cache(maxsize=4096)
def _about(key: str, privacy: Privacy) -> tuple[Holds | None, bool]:
    """What an attribute holds by its key, and whether it is content that may not be shown."""
    is_hidden = privacy.content != "full" and bool(_CONTENT.search(key))
    if any(re.search(rf"(?:^|\.){names.field_pattern(name)}(?:\.|$)", key.lower()) for name in privacy.drop_fields):
        return Holds.DROPPED, is_hidden
    holds = None if ".usage." in key or "token_count" in key else names.what_it_holds(key[-100:])
    is_wanted = privacy.redact_personal if holds in names.NUMBERS else privacy.redact and holds is not Holds.MAYBE
    return holds if is_wanted else None, is_hidden
