"""The options that the processor, the file commands and the service share, and their environment variables."""

import math
import os
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any, Literal, TypedDict

from otel_evidence._model import Opinion, Verdict
from otel_evidence._redaction import Content, Privacy

if TYPE_CHECKING:
    from otel_evidence._judging.asking import Judge
    from otel_evidence._judging.mutes import Mutes

_JUDGE_TIMEOUT_S = 30.0
_JUDGE_CONCURRENCY = 4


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
    mutes: "Mutes | None" = None
    judge: "Judge | None" = None
    judge_when: str = "doubt"
    judge_per_minute: float = 60
    trace_url: str = "http://localhost:16686/trace/{trace_id}?uiFind={span_id}"
    privacy: Privacy = field(default_factory=Privacy)

    def __post_init__(self) -> None:
        if self.threshold is not None and not (isinstance(self.threshold, int | float) and 0 <= self.threshold <= 1):
            raise ValueError(f"threshold must be a number from 0 to 1, not {self.threshold!r}")
        if self.judge_when not in ("doubt", "always"):
            raise ValueError(f'judge_when must be "doubt" or "always", not {self.judge_when!r}')
        if not (isinstance(self.judge_per_minute, int | float) and self.judge_per_minute >= 0):
            raise ValueError(f"judge_per_minute must be a number from 0 up, not {self.judge_per_minute!r}")
        try:
            self.trace_url.format(trace_id="", span_id="")
        except (AttributeError, LookupError, ValueError):
            raise ValueError("trace_url must be text whose only fields are {trace_id} and {span_id}") from None

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> "Settings":
        """From flat keyword options, the privacy options among them."""
        if unknown := sorted(options.keys() - SharedOptions.__annotations__.keys()):
            raise TypeError(f"unknown option {unknown[0]!r}")
        private = {option.name for option in fields(Privacy)}
        privacy = Privacy(**{name: value for name, value in options.items() if name in private})
        rest = {name: value for name, value in options.items() if name not in private}
        ignore = rest.get("ignore", ())
        rest["ignore"] = tuple(ignore) if isinstance(ignore, Iterable) and not isinstance(ignore, str) else (ignore,)
        if not all(isinstance(pattern, str) for pattern in rest["ignore"]):
            raise TypeError(f"ignore must be a list of span or agent names, not {ignore!r}")
        if path := rest.pop("mutes", None):
            from otel_evidence._judging.mutes import Mutes

            rest["mutes"] = Mutes(path)
        limits = (rest.pop("judge_timeout_s", _JUDGE_TIMEOUT_S), rest.pop("judge_concurrency", _JUDGE_CONCURRENCY))
        rest["judge"] = _judge(rest.get("judge"), *limits)
        return cls(**rest, privacy=privacy)


def _judge(given: object, timeout_s: object, concurrency: object) -> "Judge | None":
    if not (isinstance(timeout_s, int | float) and 0 < timeout_s < math.inf):
        raise ValueError(f"judge_timeout_s must be a number above 0, not {timeout_s!r}")
    if type(concurrency) is not int or not 0 < concurrency <= 256:
        raise ValueError(f"judge_concurrency must be a whole number from 1 to 256, not {concurrency!r}")
    if given is None or given == "":
        return None
    from otel_evidence._judging.asking import Judge

    return Judge(given, timeout_s, concurrency)


def settings_from(**options: Any) -> Settings:
    """Settings from options, and from OTEL_EVIDENCE_* variables for those left out or None."""
    given = {name: value for name, value in options.items() if value is not None}
    return Settings.of(from_environment(*SharedOptions.__annotations__.keys() - given.keys()) | given)


def from_environment(*options: str) -> dict[str, Any]:
    """The value of each of these options whose variable is set."""
    values = {}
    for option in options:
        variable = f"OTEL_EVIDENCE_{option.upper()}"
        if text := os.environ.get(variable, "").strip():
            parse, expected = _PARSERS.get(option, (str, "text"))
            try:
                values[option] = parse(text)
            except (KeyError, ValueError):
                raise ValueError(f"{variable} must be {expected}, not {text!r}") from None
    return values


_BOOLEANS = {"true": True, "1": True, "yes": True, "on": True, "false": False, "0": False, "no": False, "off": False}
_BOOLEAN = (lambda text: _BOOLEANS[text.lower()], "true or false")
_PARSERS: dict[str, tuple[Callable[[str], object], str]] = {
    "threshold": (float, "a number"),
    "idle_timeout_s": (float, "a number"),
    "check_rate": (float, "a number"),
    "judge_timeout_s": (float, "a number"),
    "judge_per_minute": (float, "a number"),
    "judge_concurrency": (int, "a whole number"),
    "judge_when": (str.lower, "text"),
    "max_text_chars": (int, "a whole number"),
    "prompt_evidence": _BOOLEAN,
    "redact": _BOOLEAN,
    "redact_personal": _BOOLEAN,
    "content": (str.lower, "text"),
    "drop_fields": (lambda text: tuple(text.replace(",", " ").split()), "names"),
    "ignore": (lambda text: tuple(filter(None, map(str.strip, text.split(",")))), "names"),
    # Commas and spaces mean something in a pattern.
    "redact_patterns": (lambda text: tuple(filter(None, text.splitlines())), "patterns"),
}
