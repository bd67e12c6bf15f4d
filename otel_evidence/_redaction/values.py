"""Where a value ends, and whether it looks like a secret."""

import re
from collections.abc import Iterator

from otel_evidence._model.names import PLACEHOLDER
from otel_evidence._redaction.hits import Work

#: A quote at any depth of JSON inside JSON.
QUOTE = r"""\\{0,7}["']"""
# `{"a"`, `["a"` and `[1, 2`; not "[INFO] started" or a Python repr.
JSON_START = re.compile(
    r"""\s{0,40}(?:[\[{][\s\[\]{},]{0,200}(?:"|(?:-?[\d.]{1,30}|true|false|null)\s{0,40}[,\]])|")"""
)
_STEP_WORK = 100
_MAX_BACKSLASHES = 64
_STRUCTURE = re.compile(r"""["'{}\[\]()]""")

# No credentials, though they stand where one would.
_EMPTY_WORDS = frozenset(
    """none null nil true false undefined yes no n/a required optional missing invalid expired valid ok set unset
    hidden redacted __redacted__ string str bearer basic""".split()  # noqa: SIM905
)
# Words that follow "password:" or "password is" in instructions and reports.
_PROSE_WORDS = frozenset(
    """a an the your my our their his her its this that it you we i to at in on for of if and or not never now still
    also only too very is are was must should can cannot may will please use click go open enter see visit follow
    choose select contact call ask check try type tap minimum maximum wrong incorrect correct weak strong short long
    empty blank secure insecure safe unknown same different new old reset sent ready good bad fine right temporary
    mandatory necessary private secret confidential case-sensitive error success failure due active below above here
    lost stolen forgotten unique simple easy important""".split()  # noqa: SIM905
)
# "Swordfish" and "case-sensitive", but not "hunter2" or "sWordfish".
_PLAIN_WORD = re.compile(r"(?:[A-Z]?[a-z]++(?:[-'/][a-z]{1,20}){0,2}|[A-Z]++)[!?:]?")
_ADJECTIVE = re.compile(r"[a-z]{3}(?:ed|ing|ly|ive|[ai]ble|less)$")
# "8", "8-20", "256-bit", a date or an address: facts about a credential.
_MEASURE = re.compile(r"\d{1,3}(?:[-~–]\d{1,3}|\+|-?[a-z]{3,12})?|\d{4}-\d\d-\d\d\S{0,30}|https?://\S*+")
# "***", "<your key>", "${API_KEY}" and "{password}": someone has hidden it already.
_STAND_IN = re.compile(r"[*•.…\s-]*+|<[a-zA-Z _-]{1,40}>|\$?\{\{?[a-zA-Z_. ]{1,40}\}?\}")
_TOKEN = re.compile(r"[\w+/=%.~:-]++", re.ASCII)
_DIGIT, _LETTER = re.compile(r"[0-9]"), re.compile(r"[A-Za-z]")


def string_end(text: str, start: int, quote: str, work: Work) -> int:
    """Where the string that `quote` opened closes, or the end of the text if it never does."""
    # At depth 0, 1, 2 a quote has 0, 1, 3 backslashes, and each backslash in the string is written as 2, 4, 8.
    own = len(quote) - 1
    # JSON around a Python repr doubles its backslashes, but adds none to its quotes.
    period = 4 if quote == "'" and JSON_START.match(text) else 2 * own + 2
    at = start
    while (at := text.find(quote[-1], at)) >= 0 and work.left > 0:
        before = text[max(start, at - _MAX_BACKSLASHES) : at]
        backslashes = len(before) - len(before.rstrip("\\"))
        if backslashes % period == own:
            return at - own
        if (backslashes + 1) % (own + 1):  # the string around this one has closed
            return at - backslashes
        work.left -= _STEP_WORK
        at += 1
    return len(text)


def container(text: str, start: int, work: Work) -> tuple[int, list[tuple[str, int, int]]]:
    """Where the list or object at `start` ends, and its string values as (key, start, end)."""
    strings = []
    depth, at, key = 0, start, ""
    while (mark := _STRUCTURE.search(text, at)) and work.left > 0:
        work.left -= 2 * _STEP_WORK
        at = mark.end()
        if mark[0] in "\"'":
            before = text[max(start, at - 8) : at - 1]
            quote = before[len(before.rstrip("\\")) :] + mark[0]
            end = string_end(text, at, quote, work)
            if text.startswith(":", end + len(quote)):
                key = text[at:end]
            else:
                strings.append((key, at, end))
            at = end + len(quote)
        elif not (depth := depth + (1 if mark[0] in "{[(" else -1)):
            return at, strings
    # It was cut, or we ran out of work: all that follows may belong to it.
    return len(text), [*strings, ("", at, len(text))] if mark else strings


def is_empty(value: str) -> bool:
    return len(value) < 80 and bool(
        value.lower() in _EMPTY_WORDS or _STAND_IN.fullmatch(value) or PLACEHOLDER.fullmatch(value)
    )


def looks_random(value: str, min_chars: int) -> bool:
    """Letters and digits, long and unbroken: not a word, a number, a date or a file name."""
    if len(value) < min_chars or not _TOKEN.fullmatch(value) or _MEASURE.fullmatch(value):
        return False
    return bool(_DIGIT.search(value) and _LETTER.search(value)) and "." not in value[-5:]


def is_prose(value: str, *, may_be_a_word: bool) -> bool:
    """Is the word after "password:" or "password is" just the sentence going on?"""
    if _MEASURE.fullmatch(value) or not value[0].isascii():
        return True
    if not _PLAIN_WORD.fullmatch(value):
        return False
    word = value.lower().rstrip("!?:")
    return not may_be_a_word or word in _PROSE_WORDS or bool(_ADJECTIVE.search(word[-8:]))


def cookie_values(header: str) -> Iterator[str]:
    """Short ones are settings such as `theme=dark`."""
    return (value for part in header.split(";", 50) if len(value := part.partition("=")[2].strip()) >= 8)
