"""Evens out spellings that mean the same, one character for one, so that offsets still hold."""

import re
import unicodedata
from string import ascii_lowercase, ascii_uppercase

from otel_evidence._text.lexicon import lines

HAN = "\u3400-\u9fff"
_HAS_HAN = re.compile(f"[{HAN}]")
SLACK = re.compile(rf"(?<= ) +| +(?=[{HAN}])(?<=[0-9 ] )|(?<=[{HAN}]) +(?=[0-9])")
_SURROGATE = re.compile("[\ud800-\udfff]")

_FOLDED = {
    # The Chinese comma stays: unlike ours it never groups digits.
    **{code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F) if chr(code) != "，"},
    **str.maketrans("‘’“”−‐‑–￥〜\u00a0\u2009\u202f\u3000\0", "''\"\"----¥~     "),
    **{code: bare for code in range(0xC0, 0x250) if (bare := ord(unicodedata.normalize("NFD", chr(code))[0])) < 128},
    **{ord(pair[0]): ord(pair[1]) for line in lines("simplified") for pair in line.split()},
}
_LOWER = str.maketrans(ascii_uppercase, ascii_lowercase)
_LETTERS = bytes(ord(chr(byte).lower()) if byte < 128 and chr(byte).isalpha() else ord(" ") for byte in range(256))


def fold(text: str) -> str:
    """Full-width and accented forms become ASCII, and traditional characters simplified. Lone surrogates go."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text).translate(_FOLDED)


def lower(text: str) -> str:
    """Lower case of the same length, which `str.lower` does not give for "İ"."""
    lowered = text.lower()
    return lowered if len(lowered) == len(text) else text.translate(_LOWER)


def letter_runs(text: str) -> list[str]:
    """The runs of ASCII letters, in lower case. A regular expression takes five times as long."""
    return text.encode("ascii", "replace").translate(_LETTERS).decode().split()


def is_chinese(text: str) -> bool:
    return not text.isascii() and _HAS_HAN.search(text) is not None


def tighten(text: str) -> str:
    """Without the spaces that wrapped lines leave, or that some put around Chinese: "7 月 14 日"."""
    return SLACK.sub("", text) if "  " in text or not text.isascii() else text
