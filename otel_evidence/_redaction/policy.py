"""What may leave the process."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields
from typing import Literal

from otel_evidence._model.laziness import lazy

Content = Literal["full", "quotes", "none"]
_LEAST_CONTENT_FIRST: tuple[Content, ...] = ("none", "quotes", "full")


@dataclass(frozen=True)
class Privacy:
    """The field names are the public option names. A wrong value raises at once."""

    #: Credentials, by field name and by shape.
    redact: bool = True
    #: E-mail addresses and phone, card, bank account and identity numbers.
    redact_personal: bool = True
    #: A match is replaced, or only its group `secret` if it has one.
    redact_patterns: Sequence[str | re.Pattern[str]] = ()
    #: Fields whose whole value is replaced, whatever it is.
    drop_fields: Sequence[str] = ()
    content: Content = "full"
    max_text_chars: int = 4000
    #: Processes that share it give equal values equal placeholders. None is this process's own random key.
    redact_key: str | bytes | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        for name in ("redact", "redact_personal"):
            if not isinstance(getattr(self, name), bool):
                raise TypeError(f"{name} must be True or False, not {getattr(self, name)!r}")
        if self.content not in _LEAST_CONTENT_FIRST:
            raise ValueError(f'content must be "full", "quotes" or "none", not {self.content!r}')
        if type(self.max_text_chars) is not int or self.max_text_chars < 1:
            raise ValueError(f"max_text_chars must be a whole number above 0, not {self.max_text_chars!r}")
        if not isinstance(self.redact_key, str | bytes | None):
            raise TypeError(f"redact_key must be text or bytes, not {type(self.redact_key).__name__}")
        if self.redact_key is not None and not self.redact_key.strip():
            raise ValueError("redact_key is empty; give a long random text, or leave the option out")
        object.__setattr__(self, "redact_patterns", tuple(map(_pattern, _many(self, "redact_patterns"))))
        object.__setattr__(self, "drop_fields", tuple(map(_field, _many(self, "drop_fields"))))

    def __hash__(self) -> int:
        return self._hash

    @lazy
    def _hash(self) -> int:
        """It keys the memory of searches, and so is asked for with every text."""
        return hash(tuple(getattr(self, option.name) for option in fields(self)))

    @property
    def redacts(self) -> bool:
        return bool(self.redact or self.redact_personal or self.redact_patterns or self.drop_fields)


def strictest(privacies: Iterable[Privacy]) -> Privacy:
    """The settings that hide whatever any of these hides; the defaults if there are none."""
    distinct = list(dict.fromkeys(privacies))
    if len(distinct) < 2:
        return distinct[0] if distinct else Privacy()
    return Privacy(
        redact=any(privacy.redact for privacy in distinct),
        redact_personal=any(privacy.redact_personal for privacy in distinct),
        redact_patterns=tuple(dict.fromkeys(p for privacy in distinct for p in privacy.redact_patterns)),
        drop_fields=tuple(dict.fromkeys(name for privacy in distinct for name in privacy.drop_fields)),
        content=min((privacy.content for privacy in distinct), key=_LEAST_CONTENT_FIRST.index),
        max_text_chars=min(privacy.max_text_chars for privacy in distinct),
        redact_key=next((privacy.redact_key for privacy in distinct if privacy.redact_key), None),
    )


def _many(privacy: Privacy, option: str) -> Iterable[object]:
    """One string stands for a list of one, not for its letters."""
    value = getattr(privacy, option)
    if isinstance(value, str | re.Pattern):
        return (value,)
    if not isinstance(value, Iterable):
        raise TypeError(f"{option} must be a list of strings, not {value!r}")
    return value


def _pattern(given: object) -> re.Pattern[str]:
    if not isinstance(given, str | re.Pattern) or not isinstance(getattr(given, "pattern", given), str):
        raise TypeError(f"redact_patterns must hold regular expressions for text, not {given!r}")
    try:
        pattern: re.Pattern[str] = re.compile(given)
    except re.error as error:
        raise ValueError(f"redact_patterns: {given!r} is not a regular expression: {error}") from None
    if pattern.fullmatch(""):
        raise ValueError(f"redact_patterns: {pattern.pattern!r} matches empty text; use + where it has * or ?")
    return pattern


def _field(given: object) -> str:
    if not isinstance(given, str) or not any(map(str.isalnum, given)):
        raise ValueError(f"drop_fields must hold field names, not {given!r}")
    return given.strip()
