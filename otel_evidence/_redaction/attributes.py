"""Redacts the attributes of other libraries' spans and events."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import Any

from otel_evidence._redaction import names, values
from otel_evidence._redaction.detectors import Scan, credential, regex
from otel_evidence._redaction.known import Secrets
from otel_evidence._redaction.names import Holds
from otel_evidence._redaction.policy import Privacy
from otel_evidence._redaction.search import Search
from otel_evidence._redaction.texts import Searches, apply, encodable, redact_id, searches

HIDDEN = "[REDACTED]"
_MAX_DEPTH, _MAX_KEYS = 30, 4096
_ORDINARY = (None, False)
_HARMLESS_NUMBERS = ((Holds.REFERENCE, False), (Holds.PLAIN_NUMBER, False))

# Keys under which the tracing conventions for agents put what was said, asked or returned.
_CONTENT = regex(
    r"""(?:^|[._])(?:text|contents?|messages?|prompts?|completions?|inputs?|outputs?|arguments|args|parameters|results?
        |response|request|query|statement|documents?|body|instructions|variables|template|metadata|stacktrace|error
        |object|tool_?calls|reasoning|value|values|events)(?:\.\d{1,9})?$""",
    re.VERBOSE | re.IGNORECASE,
)
# Back ends group spans by these, and they hold no content.
_LABEL = regex(r"(?:^|[._])(?:id|kind|role|type|model|status|source|operation\.name|tool\.name)$")
_LINK = regex(r"(?i)(?:run|call|session|conversation|thread)[._]?id$|agent[._]name$")


def is_harmless(name: str, attributes: Mapping[str, Any], privacy: Privacy) -> bool:
    """The usual case: redaction changes nothing in this span, unless it repeats a known secret."""
    found_in, keys = searches(privacy), _keys(privacy)
    for key, value in (("", name), *attributes.items()):
        if (kind := keys[key]) is not _ORDINARY and kind not in _HARMLESS_NUMBERS:
            if kind[0] is Holds.LINK and redact_id(str(value), privacy) == encodable(str(value)) == str(value):
                continue
            return False
        if type(value) is str:
            if found_in[value] or not (value.isascii() or encodable(value) is value):
                return False
        elif type(value) in (tuple, list):
            if not _is_harmless_list(value, found_in):
                return False
        elif type(value) not in (int, float, bool):
            return False
    return True


def redact_attributes(
    attributes: Mapping[str, Any], privacy: Privacy, secrets: Secrets | None = None
) -> Mapping[str, Any]:
    """A copy without secrets, and without content unless that is "full". Text is not capped: it may be JSON."""
    known, found_in, keys = Secrets() if secrets is None else secrets, searches(privacy), _keys(privacy)

    def learn(key: str, value: object) -> object:
        holds, is_hidden = keys[key]
        if isinstance(value, bytes):
            value = value.decode(errors="replace") if holds else HIDDEN  # it cannot be searched
        if isinstance(value, bool) or value is None or not (holds or isinstance(value, str)):
            return value
        if holds is Holds.LINK:
            return value if (shown := redact_id(str(value), privacy)) == str(value) else shown
        if found := _named(str(value), holds, privacy) if holds else found_in[str(value)]:
            known.learn(found)
        return HIDDEN if is_hidden else found or value

    def redact(key: str, value: object) -> object:
        # A label is not searched for repeats: one weak password would wipe every "user" role.
        if isinstance(value, str) and known and value is not HIDDEN and not _LABEL.search(key):
            value = Search(value)
        if isinstance(value, Search):
            if _CONTENT.search(key):
                known.learn_result(value, privacy)
            value = (apply(value, privacy, known) or value).text
        return encodable(value) if isinstance(value, str) else value

    for value in attributes.values():
        if type(value) in (tuple, list) and (command := found_in[_as_command(value)]):
            known.learn(command)
    # Two passes, since a later attribute may name a secret that an earlier one repeats.
    searched = {key: _each(key, value, learn, keys) for key, value in attributes.items()}
    return {key: _each(key, value, redact, keys) for key, value in searched.items()}


class _Keys(dict[str, tuple[Holds | None, bool]]):
    """What an attribute holds by its key, and whether it is content that may not be shown."""

    def __init__(self, privacy: Privacy) -> None:
        self._privacy = privacy

    def __missing__(self, key: str) -> tuple[Holds | None, bool]:
        privacy = self._privacy
        is_hidden = privacy.content != "full" and bool(_CONTENT.search(key))
        holds = None if ".usage." in key or "token_count" in key else names.holds_of(key, privacy)
        holds = Holds.LINK if _LINK.search(key) else None if holds is Holds.MAYBE else holds
        if any(re.search(rf"(?:^|\.){names.field_pattern(name)}(?:\.|$)", key.lower()) for name in privacy.drop_fields):
            holds = Holds.DROPPED
        if len(self) >= _MAX_KEYS:
            self.clear()
        return self.setdefault(key, (holds, is_hidden) if holds or is_hidden else _ORDINARY)


_keys = lru_cache(maxsize=8)(_Keys)


def _is_harmless_list(items: Sequence[object], found_in: Searches) -> bool:
    return not found_in[_as_command(items)] and all(
        not found_in[item] and encodable(item) is item if type(item) is str else type(item) in (int, float, bool)
        for item in items
    )


def _each(key: str, value: Any, change: Callable[[str, object], object], keys: _Keys, depth: int = 0) -> Any:
    if isinstance(value, str | int | float | Search) or not isinstance(value, Mapping | list | tuple):
        return change(key, value)
    if depth > _MAX_DEPTH:
        return HIDDEN
    if not isinstance(value, Mapping):
        return tuple(_each(key, item, change, keys, depth + 1) for item in value)
    # What lies under a secret or under content is the same, whatever its own key.
    holds, is_hidden = keys[key]
    inherit = is_hidden or (holds and holds not in names.NUMBERS)
    return {
        name: _each(key if inherit else f"{key}.{name}", item, change, keys, depth + 1) for name, item in value.items()
    }


def _named(text: str, holds: Holds, privacy: Privacy) -> Search | None:
    """The search of a value whose name is the attribute's key."""
    alone, found = searches(privacy)[text], Search(text)
    if alone and not alone.is_whole:
        return Search(text, [credential(found.readable, 0, found.end)])
    named = values.secrets_in(Scan(found.readable, privacy), 0, found.end, holds)
    found.secrets = [*(alone.secrets if alone else ()), *named]
    return found if found.secrets else None


def _as_command(items: Any) -> str:
    """In `process.command_args`, one item names the secret in the next."""
    return json.dumps(items) if len(items) > 1 and all(type(item) is str for item in items) else ""
