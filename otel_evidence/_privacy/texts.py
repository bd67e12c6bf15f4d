"""Redacts one text."""

import re
from collections.abc import Mapping
from typing import Any

from otel_evidence._model import Verdict
from otel_evidence._privacy.policy import Privacy

_FIELD = re.compile(r'((?:password|api_key|secret)": ")[^"]+')


def redact_text(text: str, privacy: Privacy, secrets: "Secrets | None" = None) -> str:
    return _FIELD.sub(r"\1[REDACTED]", text) if privacy.redact else text


def span_text(text: str, privacy: Privacy, secrets: "Secrets | None" = None) -> tuple[str | None, int]:
    if privacy.content != "full":
        return None, len(text)
    text = redact_text(text, privacy).encode("utf-8", "replace").decode()
    return text[: privacy.max_text_chars], len(text)


def redact_attributes(
    attributes: Mapping[str, Any], privacy: Privacy, secrets: "Secrets | None" = None
) -> Mapping[str, Any]:
    return {key: redact_text(value, privacy) if isinstance(value, str) else value for key, value in attributes.items()}


def redact_verdict(verdict: Verdict, privacy: Privacy) -> Verdict:
    return verdict


class Secrets:
    """The secrets seen so far in one run."""
