"""Secrets that their shape gives away, wherever they stand.

Each pattern starts with a literal, which `re` finds quickly, and looks behind it for the rest of the prefix.
"""

import re
from collections.abc import Iterable

from otel_evidence._redaction import values
from otel_evidence._redaction.hits import Detector, Hit, Work

_LETTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
_MIN_KEY_CHARS = 16
_KEY_BYTES = bytes(b"x"[0] if chr(byte) in _LETTERS + "0123456789_-" else 0 for byte in range(256))
_KEY_SIZED = b"x" * _MIN_KEY_CHARS

# The letters before the first "-" or "_" of a vendor's keys, and what follows that mark.
_DASHED = {
    "xox[abeprs]": r"\d[\w-]{9}",  # Slack
    "xapp": r"\d[\w-]{9}",
    "glpat": r"[\w-]{16}",  # GitLab
    "pypi": r"AgE[\w-]{16}",
    "GOCSPX": r"[\w-]{16}",  # Google OAuth
    "xai": r"\w{20}",
    "pplx": r"\w{20}",
    "tvly": r"[\w-]{20}",
    "nvapi": r"[\w-]{20}",
}
_UNDERSCORED = {
    "[sr]k": r"(?:live_|test_)\w{8}|[A-Za-z0-9]{24}",  # Stripe
    "whsec": r"\w{16}",
    "gh[pousr]": r"\w{16}",  # GitHub
    "github": r"pat_\w{16}",
    "hf": r"[A-Za-z0-9]{20}",  # Hugging Face
    "npm": r"[A-Za-z0-9]{30}",
    "gsk": r"[A-Za-z0-9]{20}",  # Groq
    "lsv2": r"\w{20}",  # LangSmith
    "shpat": r"\w{20}",  # Shopify
}


def may_hold_key(ascii_text: bytes) -> bool:
    """Most text has no word as long as a key, and is spared the search for each vendor's."""
    return _KEY_SIZED in ascii_text.translate(_KEY_BYTES)


def _vendors(mark: str, table: dict[str, str]) -> str:
    choices = "|".join(rf"(?<=(?<![A-Za-z0-9]){prefix}{mark})(?:{body})" for prefix, body in table.items())
    last = "[" + "".join(prefix.rpartition("[")[2][:-1] if prefix[-1] == "]" else prefix[-1] for prefix in table) + "]"
    return rf"{mark}(?<={last}{mark})(?=[\w-]{{10}})(?:{choices})[\w-]*+"


def _read_key(text: str, match: re.Match[str], work: Work) -> Iterable[Hit]:
    """Takes in the letters of the prefix. Keys have digits or capitals; "sk-learn-compatible-api" has neither."""
    if match[0].islower() and not any(map(str.isdigit, match[0][:200])) and match[0].count("-") > 2:
        return ()
    before = text[max(0, match.start() - 8) : match.start()]
    return (Hit(match.start() - len(before) + len(before.rstrip(_LETTERS + "2")), match.end()),)


def _read_group(text: str, match: re.Match[str], work: Work) -> Iterable[Hit]:
    return (Hit(*match.span(match.lastindex or 0)),)


def _read_named(text: str, match: re.Match[str], work: Work) -> Iterable[Hit]:
    """The place gives this one away, so it would not be recognised anywhere else."""
    start, end = match.span(match.lastindex or 0)
    return () if values.is_empty(text[start:end]) else (Hit(start, end, named=(text[start:end],)),)


def _read_private_key(text: str, match: re.Match[str], work: Work) -> Iterable[Hit]:
    return (Hit(match.start(1), match.start(1) + len(match[1].rstrip("\\ \t\r\n"))),)


def _read_bearer(text: str, match: re.Match[str], work: Work) -> Iterable[Hit]:
    start, end = match.span(1)
    value = text[start:end].rstrip(".")
    if not value or values.is_prose(value, may_be_a_word=False):
        return ()
    return (Hit(start, start + len(value), named=(value,)),)


_SK = r"k-(?<=(?<![A-Za-z0-9])sk-)(?![0-9]{8,12}\b)(?:[\w-]{13}|(?=[\w-]{0,11}\d)[\w-]{8})[\w-]*+"
_SLASH = r"\\{0,3}/"
# The password of postgres://bob:p@ss@db/x, or a token in the user's place; not https://host:8080/a@b.
_URL = rf""":{_SLASH}{_SLASH}(?:[^\s/:"'?\#]{{0,128}}+:(?!\d{{1,5}}[/?,])((?:[^\s"@:]|[@:](?!{_SLASH})){{1,256}}?)
    @(?=[\w.\[-]{{1,255}}+(?![\w.!$%^*-]{{0,64}}+@|:[a-z][\w/]{{0,64}}+@))|([\w-]{{20,256}}+)@)"""
# The body of a PEM or PGP private key, to its END line or as far as it looks like one.
_PRIVATE_KEY = r"""-----BEGIN\ [A-Z0-9\ ]{0,20}PRIVATE\ KEY(?:\ BLOCK)?-----[\s\\]*+
    ((?:[\w+/=:,.()\s\\]++|-(?!----)|",\s{0,40}"(?=[\w+/=]{16}))++)"""

#: Searched in every text.
ANYWHERE = (
    Detector(re.compile(_URL, re.ASCII | re.VERBOSE), _read_named, needs="@"),
    Detector(re.compile(_PRIVATE_KEY, re.ASCII | re.VERBOSE), _read_private_key, needs="V"),
    # OpenAI, Anthropic, DeepSeek and many more; not "risk-assessment" or the article number "sk-10023456".
    Detector(re.compile(_SK, re.ASCII), _read_key, needs="-"),
    # "Bearer 9f8e7d6c", not "bearer bonds".
    Detector(re.compile(r"bearer {1,8}([\w.~+/=-]{6,}+)"), _read_bearer, folded=True, needs="b"),
)
#: Searched where `may_hold_key`.
KEYS = (
    Detector(re.compile(_vendors("-", _DASHED), re.ASCII), _read_key),
    Detector(re.compile(_vendors("_", _UNDERSCORED), re.ASCII), _read_key),
    # AWS, Google and Tencent Cloud keys, and Alibaba Cloud's LTAI.
    Detector(re.compile(r"A(?<!\wA)(?:[KS]IA[A-Z0-9]{16}\b|Iza[\w-]{30,}+|KID\w{28,}+)", re.ASCII), _read_group),
    Detector(re.compile(r"LTAI(?<!\wLTAI)[A-Za-z0-9]{12,}+", re.ASCII), _read_group),
    # A JSON Web Token.
    Detector(re.compile(r"eyJ(?<![\w-]eyJ)[\w-]{8,}+(?:\.[\w-]{2,}+){1,4}", re.ASCII), _read_group),
    # Google access tokens and SendGrid keys.
    Detector(re.compile(r"ya29\.[\w.-]{20,}+", re.ASCII), _read_group),
    Detector(re.compile(r"SG\.(?<!\wSG\.)[\w-]{16,64}+\.[\w-]{16,}+", re.ASCII), _read_group),
    # The path of a Slack, Feishu or Discord webhook is its key.
    Detector(
        re.compile(r"hook(?:s\.slack\.com/services|(?<=/v2/hook)|s(?<=/api/webhooks))/([\w/-]{20,}+)"), _read_group
    ),
)
