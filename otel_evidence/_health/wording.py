"""Makes text fit for whatever shows it: a log, an alert, a span, a page or a terminal."""

import re

from otel_evidence._model.verdicts import one_line

# As `json.dumps` writes 退, also in JSON within JSON: \u9000, \\u9000. Not the escapes of ASCII, such as \u001b.
_ESCAPE = re.compile(r"\\{1,8}u(?!00[0-7])([0-9a-fA-F]{4})")


def clip(text: str, max_chars: int, mark: str = "…") -> str:
    """At most `max_chars`, of which the last are `mark` if anything was cut."""
    return text if len(text) <= max_chars else text[: max_chars - len(mark)] + mark


def short_line(text: str, max_chars: int, mark: str = "…") -> str:
    """One printable line, at a cost that does not grow with the text."""
    # Joining white space shortens a text, so more is read than is kept.
    return clip(one_line(clip(text, 4 * max_chars, mark)), max_chars, mark)


def escape_surrogates(text: str) -> str:
    """UTF-8 has no form for a lone surrogate. Its Python escape is also its JSON escape."""
    return text.encode("utf-8", "backslashreplace").decode()


def unescaped(text: str) -> str:
    """The text with its escaped characters written out, for people to read and search."""
    units = _ESCAPE.sub(lambda escape: chr(int(escape[1], 16)), text)
    return units.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "surrogatepass")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
