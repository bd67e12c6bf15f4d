"""Where a value ends, and whether it is a secret, given what its name holds."""

import re

from otel_evidence._redaction import looks, names, personal
from otel_evidence._redaction.detectors import Basis, Scan, Secret, credential, regex
from otel_evidence._redaction.names import Holds
from otel_evidence._redaction.search import BLANK

#: A quote at any depth of JSON inside JSON.
QUOTE = r"""\\{0,7}["']"""
#: "Bearer ". After one of the last three, the rest of the line is secret.
SCHEME = regex(r"(?i:bearer|basic|token|bot|apikey|negotiate|(digest|oauth|aws4-hmac-sha256)) {1,8}")
#: "x", b'x', SecretStr('x') and String::from("x").
STRING_START = regex(
    rf"(?:[bfruNE@]|(?:[A-Z]\w{{1,30}}(?:::(?:from|new|make))?|\[\]byte|md5|sha\d{{1,3}})\()?({QUOTE})"
)
_COOKIE_VALUE = regex(r"=([^\s;]{8,}+)")
_MAX_BACKSLASHES = 64


def secrets_in(scan: Scan, start: int, end: int, holds: Holds) -> list[Secret]:
    """What is secret in a value whose extent is known."""
    text = scan.text
    if holds in names.NUMBERS:
        return personal.named_number(text, start, end, holds)
    if holds is Holds.HEADER and (scheme := SCHEME.match(text, start, end)):
        start = scheme.end()
    value = text[start:end].rstrip("\r\f\n")
    end = start + len(value)
    scan.spend(len(value) // 100)
    if value and not value.strip(BLANK):  # redacted before, so that nothing else is taken for the value now
        return [Secret(start, end, "", Basis.HARMLESS)]
    if looks.is_empty(value):
        return []
    if holds in (Holds.LIKELY, Holds.MAYBE) and not (
        looks.is_like_a_key(value) or (holds is Holds.LIKELY and looks.may_be_a_password(value))
    ):
        return []
    found = [credential(text, start, end)]
    if holds is Holds.HEADER:  # each cookie may come again alone; short ones are settings such as `theme=dark`
        found += (credential(text, *cookie.span(1)) for cookie in _COOKIE_VALUE.finditer(text, start, end))
    return found


def doubtful(holds: Holds) -> Holds:
    """For a place that may not be the name's own: the value must then look the part."""
    return Holds.LIKELY if holds in (*names.CERTAIN, Holds.HEADER) else holds


def end_of(pattern: re.Pattern[str], text: str, at: int) -> int:
    match = pattern.match(text, at)
    return match.end() if match else at


def string_end(scan: Scan, start: int, quote: str, latest: int | None = None) -> int:
    """Where the string that `quote` opened closes, or the end of the text if it never does."""
    # At depth 0, 1, 2 a quote has 0, 1, 3 backslashes, and each backslash in the string is written as 2, 4, 8.
    text, own = scan.text, len(quote) - 1
    # JSON around a Python repr doubles its backslashes, but adds none to its quotes.
    period = 4 if quote == "'" and scan.is_json else 2 * own + 2
    at = start
    while (at := text.find(quote[-1], at, latest)) >= 0:
        if text[at - 1] != "\\" and not own:
            return at
        before = text[max(start, at - _MAX_BACKSLASHES) : at]
        backslashes = len(before) - len(before.rstrip("\\"))
        if backslashes % period == own:
            return at - own
        if (backslashes + 1) % (own + 1):  # the string around this one has closed
            return at - backslashes
        scan.spend(1)
        at += 1
    return len(text)
