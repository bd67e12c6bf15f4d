"""What may leave the process."""

from dataclasses import dataclass
from typing import Literal

Content = Literal["full", "quotes", "none"]


@dataclass(frozen=True, slots=True)
class Privacy:
    redact: bool = True
    redact_personal: bool = False
    redact_patterns: tuple[str, ...] = ()
    drop_fields: tuple[str, ...] = ()
    content: Content = "full"
    max_text_chars: int = 4000
