"""Where a value ends, and whether it is a secret, given what its name holds."""

import re
from collections.abc import Iterator

from otel_evidence._redaction import names, personal
from otel_evidence._redaction.detectors import Scan, Secret, credential, regex
from otel_evidence._redaction.names import Holds

#: A quote at any depth of JSON inside JSON.
QUOTE = r"""\\{0,7}["']"""
#: "Bearer ". After one of the last three, the rest of the line is secret.
SCHEME = regex(r"(?i:bearer|basic|token|bot|apikey|negotiate|(digest|oauth|aws4-hmac-sha256)) {1,8}")
#: "x", b'x' and SecretStr('x').
STRING_START = regex(rf"(?:[bfruNE]|[A-Z]\w{{1,30}}\()?({QUOTE})")
# What stands before a name that starts its line or string, with its indentation as the group.
LINE_START = regex(r"""(?:^|[\n"'])( *+(?:[-*] )?)[*\w.-]*+(?: \w*+)?\Z""")
REST_OF_LINE = regex(r"""(?:[^\r\n\f"'\\]++|(?<==)\\{0,7}"[^"\r\n]{0,500}"(?=[,;\s]|$)|(?<=\w)'(?=\w))*+""")
_STRUCTURE = regex(rf"""(?<!\w\w){QUOTE}|[{{}}\[\](),]""")
_COOKIE_VALUE = regex(r"=([^\s;]{8,}+)")
_MAX_BACKSLASHES = 64

# No credentials, though they stand where one would.
_EMPTY_WORDS = frozenset(
    """none null nil nan true false undefined yes no n/a required optional missing invalid expired valid ok set unset
    hidden redacted __redacted__ string str int bytes text bearer basic""".split()  # noqa: SIM905
)
# Words that follow "password:" or "password is" in instructions and reports.
_PROSE_WORDS = frozenset(
    """a an the your my our their his her its this that it you we i to at in on for of if and or not never now still
    also only too very is are was must should can cannot may will please use click go open enter see visit follow
    choose select contact call ask check try type tap minimum maximum wrong incorrect correct weak strong short long
    empty blank secure insecure safe unknown same different new old reset sent ready good bad fine right temporary
    mandatory necessary private secret confidential case-sensitive error success failure due active below above here
    lost stolen forgotten unique simple easy important be been has have with from by as no last least every days
    ok characters password security code key token user account""".split()  # noqa: SIM905
)
# "Swordfish" and "case-sensitive", but not "hunter2" or "sWordfish".
_PLAIN_WORD = regex(r"(?:[A-Z]?[a-z]++(?:[-'’/][a-z]{1,20}){0,2}|[A-Z]++)[!?:]?")
_ADJECTIVE = regex(r"[a-z]{3}(?:ed|ing|ly|ive|[ai]ble|less)$")
# "8", "8-20", "256-bit", a date or an address: facts about a credential.
_MEASURE = regex(r"\$?\d{1,3}(?:[-~–.:]\d{1,3}|[+%]|-?[a-z]{2,12})?|\d{4}-\d\d-\d\d\S{0,30}|https?://\S*+")
# "***", "<your key>", "${API_KEY}", "$TOKEN", "%s" and "{password}": someone has hidden it already.
_STAND_IN = regex(r"[*•.…?,/\0\s-]*+|<[a-zA-Z _-]{1,40}>|\$?\{\{?[a-zA-Z_. ]{1,60}\}?\}|\$[A-Z_]{2,40}|%s|<<-?[A-Z]{3}")
_TOKEN = regex(r"[\w+/=%.~:-]++", re.ASCII)
# "reports/2026/first-quarter" and "user:1042:profile"
_PATH = regex(r"[A-Za-z][a-z]{2,}+(?:[/:_-](?:[A-Za-z][a-z]*+|[a-z]?\d++))++")
_RUN = regex(r"[A-Z]?[a-z]++|[A-Z]++|[0-9]++")
_DIGIT, _LETTER = regex(r"[0-9]"), regex(r"[A-Za-z]")


def holds_of(scan: Scan, name: str) -> Holds | None:
    """What a name holds, as far as this search is after it."""
    privacy = scan.privacy
    holds = names.what_it_holds(name, privacy.drop_fields)
    is_wanted = privacy.redact_personal if holds in names.NUMBERS else privacy.redact or holds is Holds.DROPPED
    return holds if is_wanted else None


def secrets_in(scan: Scan, start: int, end: int, holds: Holds) -> list[Secret]:
    """What is secret in a value whose extent is known."""
    text = scan.text
    if holds in names.NUMBERS:
        return personal.named_number(text, start, end, holds)
    if holds is Holds.HEADER and (scheme := SCHEME.match(text, start, end)):
        start = scheme.end()
    value = text[start:end]
    scan.spend(len(value) // 100)
    if is_empty(value) or (holds is Holds.MAYBE and not _may_be_a_key(value)):
        return []
    found = [credential(text, start, end)]
    if holds is Holds.HEADER:  # each cookie may come again alone; short ones are settings such as `theme=dark`
        found += (credential(text, *cookie.span(1)) for cookie in _COOKIE_VALUE.finditer(text, start, end))
    return found


def end_of(pattern: re.Pattern[str], text: str, at: int) -> int:
    match = pattern.match(text, at)
    return match.end() if match else at


def string_end(scan: Scan, start: int, quote: str) -> int:
    """Where the string that `quote` opened closes, or the end of the text if it never does."""
    # At depth 0, 1, 2 a quote has 0, 1, 3 backslashes, and each backslash in the string is written as 2, 4, 8.
    text, own = scan.text, len(quote) - 1
    # JSON around a Python repr doubles its backslashes, but adds none to its quotes.
    period = 4 if quote == "'" and scan.is_json else 2 * own + 2
    at = start
    while (at := text.find(quote[-1], at)) >= 0:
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


def items(scan: Scan, start: int) -> Iterator[tuple[int, int]]:
    """What stands between the commas of the bracket at `start`. One that never closes ends with the text."""
    text, depth, at, item_start = scan.text, 0, start, start + 1
    while mark := _STRUCTURE.search(text, at):
        scan.spend(2)
        at = mark.end()
        if mark[0][-1] in "\"'":
            at = string_end(scan, at, mark[0]) + len(mark[0])
            continue
        depth += (mark[0] in "{[(") - (mark[0] in "}])")
        if depth == 0 or (depth == 1 and mark[0] == ","):
            yield item_start, at - 1
            item_start = at
        if depth == 0:
            return
    yield item_start, len(text)


def stripped(scan: Scan, start: int, end: int) -> tuple[int, int]:
    """An item without the white space and quotes around it."""
    item = scan.text[start:end]
    start += len(item) - len(item.lstrip())
    if opening := STRING_START.match(scan.text, start, end):
        return opening.end(), max(opening.end(), start + len(item.strip().removesuffix(")").removesuffix(opening[1])))
    return start, start + len(item.strip())


def is_empty(value: str) -> bool:
    return len(value) < 80 and bool(value.lower() in _EMPTY_WORDS or _STAND_IN.fullmatch(value))


def looks_random(value: str, min_chars: int) -> bool:
    """Letters and digits, long and unbroken: not a word, a number, a date or a file name."""
    if len(value) < min_chars or not _TOKEN.fullmatch(value) or _MEASURE.fullmatch(value):
        return False
    return bool(_DIGIT.search(value) and _LETTER.search(value)) and "." not in value[-5:]


def is_jumbled(word: str) -> bool:
    """Capitals, small letters and digits in no order: "Xk3mQ9vL", but not "OAuth2Client", a hash or an order number."""
    if len(word) < 8 or word.islower() or word.isupper() or not _DIGIT.search(word):
        return False
    return bool(_LETTER.search(word)) and len(_RUN.findall(word[:40])) > 0.45 * len(word[:40])


def _may_be_a_key(value: str) -> bool:
    return (looks_random(value, 16) and not _PATH.fullmatch(value)) or (looks_random(value, 10) and is_jumbled(value))


def is_prose(value: str, *, may_be_a_word: bool) -> bool:
    """Is the word after "password:" or "password is" just the sentence going on?"""
    if _MEASURE.fullmatch(value) or not value[:1].isascii():
        return True
    if not _PLAIN_WORD.fullmatch(value):
        return False
    word = value.lower().rstrip("!?:")
    return not may_be_a_word or word in _PROSE_WORDS or bool(_ADJECTIVE.search(word[-8:]))


def is_sentence(phrase: str) -> bool:
    """Tells "must be at least 8 characters" from the passphrase "correct horse battery staple"."""
    words = [word for word in (word.strip(".,;:()*`") for word in phrase.split()[:20]) if word]
    if any(looks_random(word, 6) for word in words):
        return False
    return len(words) > 12 or 2 * sum(is_prose(word, may_be_a_word=True) for word in words) >= len(words)
