"""The rule for any wording or syntax: near a credential's name or a login, what looks like a password is one.

The closer the tie, the less a value must look the part. One that another key or word claims is left alone.
"""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from otel_evidence._redaction import fields, looks, names
from otel_evidence._redaction.detectors import Detector, Scan, Secret, credential, regex
from otel_evidence._redaction.names import Holds
from otel_evidence._redaction.search import BLANK
from otel_evidence._redaction.values import QUOTE, end_of, secrets_in


class Tests(NamedTuple):
    """What a value must look like in quotes in the same statement, and as a word of the same sentence."""

    in_quotes: Callable[[str], bool]
    in_sentence: Callable[[str], bool]


#: For a name without a value, a name that has one, a word as vague as "token", and a word such as "login".
OPEN = Tests(looks.may_be_a_password, looks.is_like_a_password)
ANSWERED = Tests(looks.may_be_a_password, looks.is_generated)
VAGUE = Tests(looks.is_generated, looks.is_generated)
LOGIN = Tests(looks.is_generated, looks.is_complex)

_REACH = 200
_CHAR = r"""[^\s"'\\`,;|(){}\[\]<>=\x7f-\U0010ffff]"""
_REST_OF_WORD = regex(rf"(?>(?:{_CHAR}|\)(?=\w)){{0,4096}})=*+")
_SIGN, _DIGIT_OR_SIGN = regex(r"[!@#$*](?<=\w.)(?![\w-]++\.[a-z])"), regex(r"[0-9!@#$%^&*\0]")
_BESIDE_A_LETTER = regex(r"[0-9!@#$%^&*\0](?:(?<=[A-Za-z_].)|(?<=[A-Za-z]\W.)|[A-Za-z\0])")
# A word with a digit or a sign in it, without the "bob:" or "G-" before it; not a function or a key.
_WORD = regex(
    rf"(?<!{_CHAR})[*:]*+(?:[a-z][a-z0-9.@-]*+[:/](?!/)|[A-Z]-(?=\d))?(?={_CHAR}*?[\d!@#$%^&*\0])"
    rf"(?>((?:{_CHAR}|\)(?=\w)){{4,}}(?<![*:.])=*+)[*:.]*+)"
    rf"(?!\((?!String)|{QUOTE}:|(?<=:) \w|(?<==)[A-Za-z0-9])(?=(?P<quote>{QUOTE})|)"
)
_FEW_WORDS = regex(r"(?!, |.*\w, )[^\w\n]*+(?:\w++[^\w\n]++){0,2}")
_MAY_FOLLOW_ITS_VALUE = regex(r"""['"|>]| (?:is|as|into) """)
# A statement ends with its record, or with its line unless the next goes on with it.
_STATEMENT_END = regex(r"(?<![,(\[\\\r\f])[\r\f]*+\n(?!\s*+(?:SELECT|VALUES)|.{0,12}[Pp]aram)|; |\},|&(?=\w++=)")
_CLAUSE_END = regex(r"[\r\f\n。，]|\w, |(?:\S++\s++){11}")
_PROSE = regex(r"(?: [a-z]++){4} ")
# A key claims the value after it. A quoted one, or one in a list of fields, claims all up to the next key.
_KEY = regex(rf"""["']([\w.-]++){QUOTE}:|([^\W\d][\w.-]*+)(?:=| = )b?(?:{QUOTE})?[\w/]*+\Z|, ([\w.-]++): """)
_LABEL = regex(rf"(--)?([\w-]++)(?: as| my)? ++(?:{QUOTE}|[`\[])?\Z")
# The end of a string that holds more than the name, as `old_string` does before `new_string`.
_OTHER_STRING = regex(r'[\w=:].*", ?\\*"')
_SETTING = regex(rf"--[a-z-]++|(?<![\w@:/.?-])[A-Za-z_][\w.-]*+(?={QUOTE}:|: |=| = )")
# What leads from a name to its password's place: "bob:x", "bob / x", "as bob with x" and a statement's parameters.
_AFTER_USER = regex(r"""(?:[^"']\b\w++/|\w:|\S / |(?:as|user) \S++ (?:with|using) |[Pp]arameters: .*)\Z""")
# The first argument of a login is its host or its user.
_LATER_ARGUMENT, _NEXT_STRING = regex(rf"(?s)[\w.]*+\(.*,\s*+b?{QUOTE}"), regex(rf"{QUOTE}, ?b?{QUOTE}")
# What leads from a value to its name: "x is your", "Use x as the", and `echo x >`.
_IS_THE = regex(r"""[`"'\\*]*+ (?:is|as|into) (?:the|your|my|our|a) (?:[\w-]++ ){0,3}""")
_ECHO = regex(rf"(?:echo|printf) (?:-[ne] )?(?:{QUOTE})?(?:\w++:)?\Z")
_INTO = regex(r"""(?:\f++\n\w++)?["'\\]*+ ?[|>][^\n;&]*+""")
# The rest of a line that leads to the next: signs alone, or words up to a colon, a here-document or a reply.
_LEAD_IN = regex(
    r"""(?:[^\w\r\f\n]{0,20}+|[^\r\f\n]{1,200}?(?::|EO[FT]|[.?](?=\s++(?:Customer|User):)))"""
    r"""(?=[ *'"\\]*+[\r\f\n])[ *'"\\]*+"""
)
# A word alone on the next line, perhaps in a code fence, in quotes, as an item of a list or in reply to a question.
_NEXT_LINE = regex(
    r"""(?:(?<=[.?])\s{1,9}+(?:\w++: )?(?:\w++, )?(?i:it(?:'s| is| was) )?"""
    r"""|\s{1,80}+(?:```\w{0,12}\s{1,9}+|`|\d++[.)] |[-*] )?)"""
    rf"""(?:{QUOTE})?(\d{{3,4}} \d{{3,4}}|[^\s"'\\`]++)(?<!,)(?=[\r\f\n"'\\`]|$)"""
)
# A PIN, or a code for one use: "4821 9930" and "a1b2c-3d4e5", but not a date.
_SHORT_CODE = regex(r"\d{4,8}|\d{3} \d{3}|(?=.*\d)[^\W_]{4,5}[ -][^\W_]{4,5}")


def around(scan: Scan, start: int, end: int, holds: Holds, tests: Tests) -> Iterator[Secret]:
    """The secrets near the name or login at `text[start:end]`."""
    text, sign = scan.text, _DIGIT_OR_SIGN if holds is Holds.PASSWORD else _BESIDE_A_LETTER
    earliest, latest = max(0, start - _REACH), end_of(_REST_OF_WORD, text, end + _REACH)
    if tests is LOGIN:  # where the word comes again, it is read again
        earliest = max(earliest, text.rfind(text[start:end], earliest, start))
        latest = again if (again := text.find(text[start:end], end + 40, latest)) > 0 else latest
    else:
        yield from _under_value_key(scan, end, holds)
        yield from _in_next_lines(scan, start, end, holds, tests)
    yield from (_secret(word) for word in _words(scan, earliest, latest, _SIGN) if looks.is_complex(word[1]))
    if _MAY_FOLLOW_ITS_VALUE.search(text, max(0, start - 80), start):
        for word in _words(scan, max(earliest, start - 100), start, sign):
            if _is_secret_before(word, text[word.end() : start], holds, tests, is_set=text.startswith("=", end)):
                yield _secret(word)
    stop = _STATEMENT_END.search(text, end, latest)
    for word in _words(scan, end, stop.start() if stop else latest, sign):
        if is_secret := _is_secret_after(word, text[end : word.start(1)], holds, tests):
            yield _secret(word)
        if tests is OPEN and (is_secret or word[1][0] == BLANK) and not text.startswith(" to ", word.end()):
            tests = ANSWERED


def _words(scan: Scan, at: int, end: int, sign: re.Pattern[str]) -> Iterator[re.Match[str]]:
    """`re` finds a digit or a sign many times faster than the start of a word that has one."""
    text = scan.text
    while found := sign.search(text, at, end):
        scan.spend(15)
        start = max(at, text.rfind(" ", at, found.start()), text.rfind('"', at, found.start()))
        at = end_of(_REST_OF_WORD, text, found.end())
        yield from (word for word in _WORD.finditer(text, start, at + 9) if word.start() < at and word.end() <= end)


def _secret(word: re.Match[str]) -> Secret:
    return credential(word.string, *word.span(1))


def _is_secret_after(word: re.Match[str], between: str, holds: Holds, tests: Tests) -> bool:
    if word[1].isdecimal():  # a code for one use
        return len(word[1]) == 6 and holds is Holds.PASSWORD and bool(_FEW_WORDS.fullmatch(between))
    if not looks.may_be_a_password(word[1]):
        return False
    is_in_clause = not _CLAUSE_END.search(between)
    if _AFTER_USER.search(between[-60:]) and (is_in_clause or "aram" in between) and tests is not VAGUE:
        is_like = True
    elif word["quote"] and between.endswith(('"', "'")) and not _PROSE.search(between):
        if tests is LOGIN and "," not in between and _NEXT_STRING.match(word.string, word.end()):
            return False
        is_like = (holds is Holds.LIKELY and bool(_LATER_ARGUMENT.fullmatch(between))) or tests.in_quotes(word[1])
    else:
        is_like = is_in_clause and tests.in_sentence(word[1])
    is_own = re.fullmatch(r" \w+ = ", between)  # `PASSWORD bob = x`
    return is_like and not _is_claimed(word, "" if is_own else between)


def _is_secret_before(word: re.Match[str], between: str, holds: Holds, tests: Tests, *, is_set: bool) -> bool:
    value, before = word[1], word.string[max(0, word.start(1) - 50) : word.start(1)]
    if (_INTO.fullmatch(between) and _ECHO.search(before)) or (tests is not LOGIN and _IS_THE.fullmatch(between)):
        return (len(value) <= 8 and holds is Holds.PASSWORD) if value.isdecimal() else looks.may_be_a_password(value)
    is_tied = word["quote"] and before.endswith(('"', "'")) and not (is_set or '":' in between)
    if not is_tied or _STATEMENT_END.search(between):
        return False
    return tests.in_quotes(value) and not _is_claimed(word, " ".join(before.split(" ")[-3:]))


def _is_claimed(word: re.Match[str], lead: str) -> bool:
    """Whether the word before a value, or the last key in its lead, calls it something else, such as a host."""
    text, at, keys = word.string, word.start(1), _KEY.findall(lead)
    label = _LABEL.search(text, max(0, at - 40), at)
    if label and (label[2].lower() in names.listed("elsewhere") or (label[1] and names.is_a("about", label[2]))):
        return not (label[2] == "from" and text.startswith(" to ", word.end()))
    key = "".join(keys[-1]) if keys else "value"
    return not (names.is_a("value", key) or names.is_a("content", key)) or text.endswith("{", 0, at)


def _under_value_key(scan: Scan, at: int, holds: Holds) -> list[Secret]:
    """`--name db/password --value x`, where even a plain word is the secret."""
    for key in () if scan.text.startswith("=", at) else _SETTING.finditer(scan.text, at, at + 60):
        if _STATEMENT_END.search(scan.text, at, key.start()) or _OTHER_STRING.search(scan.text, at, key.start()):
            break
        if names.is_a("value", key[0]) or key[0] == "--body":
            return fields.value_after(scan, *key.span(), holds)
        if key[0][0] != "-" and key.start() > at + 2:  # not the type in `api_key: str = Field(default=`
            break
    return []


def _in_next_lines(scan: Scan, start: int, end: int, holds: Holds, tests: Tests) -> Iterator[Secret]:
    if not (lead := _LEAD_IN.match(scan.text, end)):
        return
    at, is_sure = lead.end(), tests is OPEN or bool(lead[0].strip(" )]}'\"\\`"))
    may_be_codes = holds is Holds.PASSWORD and len(lead[0]) <= 1
    while line := _NEXT_LINE.match(scan.text, at):
        at, value = line.end(), line[1].rstrip(".")
        is_like = looks.may_be_a_password(value) or looks.is_like_a_key(value) if is_sure else looks.is_generated(value)
        is_row = scan.in_tables[start] and re.search("[,|^~]", value)
        if is_row or not (is_like or (is_sure and may_be_codes and _SHORT_CODE.fullmatch(value))):
            return
        yield from secrets_in(scan, line.start(1), line.start(1) + len(value), Holds.PASSWORD)


def _of_word(word: str, holds: Holds) -> Detector:
    """Not as the key in `"login": "bob42"`, whose value is the user."""
    pattern = regex(names.field_pattern(word) + r"""(?:ion|s)?(?![a-z]|\w*+(?:\\*+["']:|=|://))""")
    return Detector(names.cues_of(word), pattern, lambda scan, at: around(scan, *at.span(), holds, LOGIN), True)


def _read_string(scan: Scan, end: re.Match[str]) -> Iterator[Secret]:
    string = re.search(rf"""["']({_CHAR}{{8,64}})\Z""", scan.text[max(0, end.start() - 65) : end.end()])
    if string and looks.is_complex(string[1]):
        yield credential(scan.text, end.end() - len(string[1]), end.end())


DETECTORS = (
    *(_of_word(word, Holds.LIKELY) for word in sorted(names.listed("logins"))),
    *(_of_word(word, Holds.MAYBE) for word in sorted(names.listed("clients"))),
    # A string such as "Summer2024!" needs nothing near it.
    Detector("*!", regex(rf"!{_CHAR}{{0,60}}+(?={QUOTE})"), _read_string),
)
