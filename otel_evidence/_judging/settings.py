"""The options that the processor, the file commands and the service share, and their environment variables."""

import math
import os
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any, Literal, TypedDict

from otel_evidence._judging.mutes import Mutes
from otel_evidence._model import Opinion, Verdict
from otel_evidence._redaction import Content, Privacy

if TYPE_CHECKING:
    from otel_evidence._judging.asking import Judge


class CheckOptions(TypedDict, total=False):
    threshold: float | None
    trace_url: str
    redact: bool
    redact_personal: bool
    redact_patterns: Sequence[str]
    drop_fields: Sequence[str]
    redact_key: str | bytes | None
    mutes: str | os.PathLike[str] | None
    judge: str | Callable[[Verdict], Iterable[Opinion] | Awaitable[Iterable[Opinion]]] | None
    judge_when: Literal["doubt", "always"]
    judge_timeout_s: float


class SharedOptions(CheckOptions, total=False):
    prompt_evidence: bool
    ignore: Sequence[str]
    content: Content
    max_text_chars: int
    judge_concurrency: int
    judge_per_minute: float


@dataclass(frozen=True, slots=True)
class Settings:
    #: None is the checker's own default.
    threshold: float | None = None
    prompt_evidence: bool = True
    #: Shell-style patterns for the names of spans and agents whose model calls are neither answers nor evidence.
    ignore: tuple[str, ...] = ()
    mutes: Mutes | None = None
    judge: "Judge | None" = None
    judge_when: str = "doubt"
    judge_per_minute: float = 60
    trace_url: str = "http://localhost:16686/trace/{trace_id}?uiFind={span_id}"
    privacy: Privacy = field(default_factory=Privacy)

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> "Settings":
        """From flat keyword options, the privacy options among them."""
        if unknown := sorted(options.keys() - SharedOptions.__annotations__.keys()):
            raise TypeError(f"unknown option {unknown[0]!r}")
        _validate(options)
        rest = dict(options)
        privacy = Privacy(**{option.name: rest.pop(option.name) for option in fields(Privacy) if option.name in rest})
        ignore = rest.get("ignore", ())
        rest["ignore"] = tuple(ignore) if isinstance(ignore, Iterable) and not isinstance(ignore, str) else (ignore,)
        if not all(isinstance(pattern, str) for pattern in rest["ignore"]):
            raise TypeError(f"ignore must be a list of span or agent names, not {ignore!r}")
        rest["mutes"] = Mutes(rest["mutes"]) if rest.get("mutes") else None
        limits = (rest.pop("judge_timeout_s", 30.0), rest.pop("judge_concurrency", 4))
        if (judge := rest.pop("judge", None)) not in (None, ""):
            from otel_evidence._judging.asking import Judge

            rest["judge"] = Judge(judge, *limits)
        return cls(**rest, privacy=privacy)


def settings_from(**options: Any) -> Settings:
    """Settings from options, and from OTEL_EVIDENCE_* variables for those left out or None."""
    return Settings.of(with_environment(options, SharedOptions.__annotations__))


def with_environment(options: Mapping[str, Any], known: Iterable[str]) -> dict[str, Any]:
    """The options that are not None, and those among the `known` whose variable is set."""
    values = {name: value for name, value in options.items() if value is not None}
    for name in set(known) - values.keys():
        variable = f"OTEL_EVIDENCE_{name.upper()}"
        if text := os.environ.get(variable, "").strip():
            parse, expected, _ = _RULES.get(name, (str, "text", None))
            try:
                values[name] = parse(text)
            except (KeyError, ValueError):
                raise ValueError(f"{variable} must be {expected}, not {text!r}") from None
    _validate(values)
    return values


def _validate(options: Mapping[str, Any]) -> None:
    for name in _RULES.keys() & options.keys():
        _, expected, is_valid = _RULES[name]
        with suppress(AttributeError, LookupError, TypeError, ValueError):
            if is_valid is None or is_valid(options[name]):
                continue
        raise ValueError(f"{name} must be {expected}, not {options[name]!r}")


_BOOLEANS = {"true": True, "1": True, "yes": True, "on": True, "false": False, "0": False, "no": False, "off": False}
_BOOLEAN = (lambda text: _BOOLEANS[text.lower()], "true or false", None)
#: How an option's variable is read, what the option must be, and the test of that unless `Privacy` has it.
_RULES: dict[str, tuple[Callable[[str], object], str, Callable[[Any], object] | None]] = {
    "threshold": (float, "a number from 0 to 1", lambda n: n is None or 0 <= n <= 1),
    "check_rate": (float, "a number from 0 to 1", lambda n: 0 <= n <= 1),
    "idle_timeout_s": (float, "a number above 0", lambda n: n > 0),
    "judge_timeout_s": (float, "a number above 0", lambda n: 0 < n < math.inf),
    "judge_per_minute": (float, "a number from 0 up", lambda n: n >= 0),
    "judge_concurrency": (int, "a whole number from 1 to 256", lambda n: type(n) is int and 0 < n <= 256),
    "judge_when": (str.lower, '"doubt" or "always"', lambda text: text in ("doubt", "always")),
    "trace_url": (
        str,
        "text whose only fields are {trace_id} and {span_id}",
        lambda text: isinstance(text.format(trace_id="", span_id=""), str),
    ),
    **dict.fromkeys(("prompt_evidence", "redact", "redact_personal"), _BOOLEAN),
    "max_text_chars": (int, "a whole number", None),
    "content": (str.lower, "text", None),
    "drop_fields": (lambda text: text.replace(",", " ").split(), "names", None),
    "ignore": (lambda text: tuple(filter(None, map(str.strip, text.split(",")))), "names", None),
    # Commas and spaces mean something in a pattern.
    "redact_patterns": (lambda text: tuple(filter(None, text.splitlines())), "patterns", None),
}
