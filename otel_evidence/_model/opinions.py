"""What a judge says of an answer, and what came of asking it."""

from dataclasses import KW_ONLY, asdict, dataclass
from enum import StrEnum
from typing import Any

OPINION_STATUSES = ("supported", "unsupported", "no_claim")


@dataclass(frozen=True, slots=True)
class Opinion:
    """A judge's word on `text`, which is any stretch of the answer.

    `status` is "supported", "unsupported" or "no_claim". "supported" counts only if `quote` is in the evidence.

    >>> Opinion("a week", "supported", quote="7 days", reason="A week is 7 days.").status
    'supported'
    """

    text: str
    status: str
    _: KW_ONLY
    quote: str | None = None
    reason: str = ""

    def __post_init__(self) -> None:
        if self.status not in OPINION_STATUSES:
            raise ValueError(f'status must be "supported", "unsupported" or "no_claim", not {self.status!r}')
        if not (isinstance(self.text, str) and isinstance(self.quote, str | None) and isinstance(self.reason, str)):
            raise TypeError("an opinion's text, quote and reason must be strings")


class Outcome(StrEnum):
    """With any but the first two, the rules' verdict stands."""

    ANSWERED = "answered"
    CACHED = "cached"
    TIMEOUT = "timeout"
    RATE_LIMITED = "rate_limited"
    MALFORMED = "malformed"
    TOO_LONG = "too_long"
    REFUSED = "refused"
    UNREACHABLE = "unreachable"
    ERROR = "error"
    CAP_SPENT = "cap_spent"
    BUSY = "busy"
    SHUTDOWN = "shutdown"

    @property
    def is_failure(self) -> bool:
        return self not in (Outcome.ANSWERED, Outcome.CACHED)


@dataclass(frozen=True, slots=True)
class Review:
    """One answer's turn with the judge. It holds no text of the run."""

    model: str
    outcome: Outcome
    #: The status that the rules alone gave.
    rules_status: str
    input_tokens: int = 0
    output_tokens: int = 0
    #: Opinions that did not count: their text or quote was not found, or they went against a direct conflict.
    rejected: int = 0

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"outcome": self.outcome.value}

    def __str__(self) -> str:
        if self.outcome.is_failure:
            return f"{self.model} gave no opinion ({self.outcome}), so the rules' verdict stands"
        tokens = self.input_tokens + self.output_tokens
        notes = [
            f"the rules said {self.rules_status}",
            "cached" if self.outcome is Outcome.CACHED else f"{tokens:,} tokens" if tokens else "",
            f"{self.rejected} of its opinions did not count" if self.rejected else "",
        ]
        return f"{self.model} ({', '.join(filter(None, notes))})"
