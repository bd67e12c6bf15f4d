"""Finds the value that follows a credential's name: in JSON, reprs, headers, URLs, commands, XML and prose."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import itemgetter

from otel_evidence._model.names import PLACEHOLDER
from otel_evidence._redaction import names, values
from otel_evidence._redaction.hits import Detector, Hit, Work
from otel_evidence._redaction.names import Holds
from otel_evidence._redaction.values import QUOTE

_NAME_CHARS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
_MAX_NAME_CHARS = 48
# What stands between a name and its value.
_LINK = re.compile(
    rf"""
      (?P<quoted>{QUOTE})(?:
          \]?\s{{0,8}}(?::|=>|=)\s{{0,40}}                                  # "password": x
        | ,\s{{0,40}}{QUOTE}[vV]alue{QUOTE}:\s{{0,8}}                       # "name": "password", "value": x
        | (?P<pair>,\ ?)(?=b?{QUOTE})                                       # ("password", "x")
      )
    | [ ]{{0,8}}(?P<equals>=>|:=|=(?!=))(?:(?<=\ =)\ {{1,8}}|(?<=>)\ |\ (?={QUOTE}))?      # password=x
    | (?P<element>>)(?=[^<>]{{1,4096}}+</)                                  # <password>x</password>
    | (?:\ (?:for|of)\ (?:the\ |your\ |user\ )?[\w@.-]{{1,40}}              # password for bob is x
        | \ (?:provided|given|used|entered|supplied))?                      # API key provided: x
      (?:
          (?:\*\*|`)?[ ]{{0,8}}(?P<colon>[:：])(?:\*\*(?=\ ))?[ \t　]{{0,40}}               # password: x
        | (?P<verb>\ (?:is|was|to|(?:is|was|has\ been)\ (?:now|(?:set|reset|changed)\ to)):?\ # password is x
                 | \ ?已?(?:是|为|為|(?:重置|设置|设|修改|改)[为成])[:：]?\ ?)
      )
    | (?P<space>\ ?)                                                        # --password x, 密码123456
    """,
    re.VERBOSE,
)
# "x", b'x', SecretStr('x'), `x`, **x** and “x”.
_OPENING = re.compile(rf"(?:[bru]|[A-Z]\w{{1,30}}\()?({QUOTE})|(`|\*\*(?!\*)|[“「‘])")
_CLOSING = {"“": "”", "「": "」", "‘": "’"}
# The quote in `"Enter password:", "next"` closes a string.
_AFTER_STRING = re.compile(r"; |[,:]\s{0,40}\\{0,7}[\"'{\[\d]|\s{0,40}[}\])]{1,20}(?:[,\s\"\\]|$)|$")
# A finding's message that quotes half of a field: “{"password": "[REDACTED:bd]”.
_END_OF_EXCERPT = re.compile(rf"(?:{PLACEHOLDER.pattern})?…?”(?:; .{{1,200}} says “|$)")
# "Reset your password: head to Settings" is a sentence; "password: swordfish was refused" is a log line.
_DETERMINER = re.compile(r"(?i)\b(?:your|the|a|this) (?:\w+ ){0,2}\w+$")
# Ends at white space, a closing quote, Chinese, or the next field: `p@ss,w0rd` is one value, `x&user=bob` is not.
_BARE = re.compile(
    r"""(?:[^\s"'\\&;,<\u2018-\u201d\u3000-\u9fff\uff00-\uffef]++
         | [&;,](?![\w.-]{1,40}=|[\s"'\\]|$) | '(?=\w) | <(?!/|br) | \\++(?=[^\s"'])){1,2000}+
      | [\u4e00-\u9fff]{1,64}+[A-Za-z0-9]*+""",
    re.VERBOSE,
)
_UNBROKEN = re.compile(r"""[^\s"]*+""")
_NUMBER = re.compile(r"-?\d[\d.eE+-]*+(?![A-Za-z])")
_LITERAL = re.compile(r"(?:true|false|null|True|False|None)\b")
_SCHEME = re.compile(r"(?i:bearer|basic|token|bot|apikey|negotiate|(digest|oauth|aws4-hmac-sha256)) {1,8}")
_REST_OF_LINE = re.compile(r"""(?:[^\r\n"'\\]++|(?<==)\\{0,7}"[^"\r\n]{0,500}"(?=[,;\s]|$))*+""")
_COOKIES = re.compile(r"""[^\s"'\\;=]++=[^\s"'\\;]*+(?:; ?[^\s"'\\;=]++=[^\s"'\\;]*+)*+""")
_CLAUSE_END = re.compile(r"""[^\s\w]|\ ?(?:$|[\r\n(]|[^\x00-\x7f])|\ (?:and|for|then|please|but|\w{1,20}[:=])""")
# Inside `"credentials": {...}`, these describe the secret.
_DESCRIPTIVE = re.compile(
    r"(?i)type|title|description|format|user(?:_?name)?|name|scopes?|domain|path|(?:expir|creat).*|.*_(?:type|at|url)"
)


def _read_credential(text: str, stem: re.Match[str], work: Work) -> Iterable[Hit]:
    before = text[max(0, stem.start() - _MAX_NAME_CHARS) : stem.start()]
    start = stem.start() - len(before) + len(before.rstrip(_NAME_CHARS))
    end = stem.end() - stem[0].endswith("=")
    name = text[start:end]
    if name.lower() in ("key", "token", "pass"):  # "API key", "next page token"
        name = f"{text[max(0, start - 16) : start].rpartition(chr(34))[2].rpartition(', ')[2]}{name}"
        name = name if name[: start - end].endswith(" ") else text[start:end]
    holds = names.what_it_holds(name)
    return _read_value(text, start, end, holds, work) if holds else ()


def _read_chinese(text: str, name: re.Match[str], work: Work) -> Iterable[Hit]:
    return _read_value(text, *name.span(), Holds.PASSWORD if name[0] in names.CHINESE_PASSWORDS else Holds.TOKEN, work)


def _read_dropped(text: str, name: re.Match[str], work: Work) -> Iterable[Hit]:
    start = name.start()
    if start and text[start - 1] in _NAME_CHARS and text[start].isascii():
        return ()
    return _read_value(text, start, name.end(), Holds.DROPPED, work)


CREDENTIALS = tuple(
    Detector(re.compile(rf"{stem}(?:(?<==)|[\w-]{{0,32}}+)"), _read_credential, folded=True, needs=stem[0])
    for stem in names.STEMS
)
CHINESE_CREDENTIALS = tuple(
    Detector(re.compile("|".join(words)), _read_chinese, needs=first)
    for first, words in groupby(sorted(names.CHINESE_PASSWORDS + names.CHINESE_TOKENS), itemgetter(0))
)


def dropped(field: str) -> Detector:
    pattern = names.field_pattern(field) + "(?![A-Za-z0-9_-])"
    return Detector(re.compile(pattern, 0 if field.isascii() else re.IGNORECASE), _read_dropped, field.isascii())


def _read_value(text: str, name_start: int, name_end: int, holds: Holds, work: Work) -> Iterable[Hit]:
    link = _LINK.match(text, name_end)
    assert link  # the last alternative matches anywhere
    at = link.end()
    before = text[max(0, name_start - 9) : name_start]
    if link["pair"] and not before.rstrip("\\\"'b").endswith("(" if holds is not Holds.HEADER else ("(", "[")):
        return ()
    if link["element"]:
        return _secret(text, at, text.index("<", at), holds) if before.endswith(("<", ":")) else ()
    is_flag = text.startswith("--", name_start) and link["space"] == " " and not text.startswith("-", at)
    is_field = bool(link["quoted"] or link["equals"] or is_flag)
    if not (is_field or link["colon"]) and holds in (Holds.DROPPED, Holds.HEADER):
        return ()

    if (opening := _OPENING.match(text, at)) and link["space"] != "":
        start = opening.end()
        if mark := opening[2]:
            end = text.find(_CLOSING.get(mark, mark), start, start + 200)
            return _secret(text, start, end, holds) if end > 0 else ()
        if not link["quoted"] and _AFTER_STRING.match(text, start):
            return ()
        if _END_OF_EXCERPT.match(text, start):
            return ()
        return _secret(text, start, values.string_end(text, start, opening[1], work), holds)
    if text.startswith("[REDACTED", at):
        return ()
    if text.startswith(("{", "[", "("), at) and (is_field or holds is Holds.DROPPED):
        hits = list(_in_container(text, at, link["quoted"] or "", holds, work))
        if hits or link["quoted"]:
            return hits
    if link["quoted"]:
        if number := _NUMBER.match(text, at):
            return [hit._replace(quote=link["quoted"]) for hit in _secret(text, *number.span(), holds)]
        if literal := _LITERAL.match(text, at):
            return [Hit(*literal.span(), link["quoted"])] if holds is Holds.DROPPED and literal[0][1] in "ra" else ()
    return _bare(text, link, holds, is_field, work)


def _in_container(text: str, at: int, quote: str, holds: Holds, work: Work) -> Iterator[Hit]:
    if holds is Holds.MAYBE:
        return
    end, strings = values.container(text, at, work)
    if holds is Holds.DROPPED:
        yield Hit(at, end, quote, tuple(text[start:end] for _, start, end in strings))
        return
    for key, start, end in strings:
        if not _DESCRIPTIVE.fullmatch(key):
            yield from _secret(text, start, end, holds)


def _bare(text: str, link: re.Match[str], holds: Holds, is_field: bool, work: Work) -> Iterable[Hit]:
    """A value without quotes, where it takes some judgement to tell a secret from the rest of a sentence."""
    at = link.end()
    if holds is Holds.DROPPED and link["colon"]:
        return _secret(text, at, _end(_REST_OF_LINE, text, at), holds)
    if holds is Holds.HEADER:
        if scheme := _SCHEME.match(text, at):
            at, is_field = scheme.end(), True
            if scheme[1]:
                return _secret(text, at, _end(_REST_OF_LINE, text, at), holds)
        elif cookies := _COOKIES.match(text, at):
            return _secret(text, at, cookies.end(), holds)
    whole = text[at : _end(_BARE, text, at)]
    if len(whole) >= 2000:  # `_BARE` may have given up
        whole = text[at : _end(_UNBROKEN, text, at)]
    work.left -= 2 * len(whole)
    value = whole.rstrip(".:>)]}")
    if not value.lstrip("([{") or value.startswith("[REDACTED") or values.is_empty(whole):
        return ()
    end = at + len(value)
    if is_field:
        # PWD is also the shell's working directory.
        is_secret = not (value.startswith("/") and text.endswith("PWD", 0, link.start()))
    elif link["space"] is not None:
        is_secret = values.looks_random(value.rstrip("!"), 6 if holds is Holds.PASSWORD else 12) or (
            holds is Holds.PASSWORD and len(value) >= 4 and value.isdecimal()
        )
    elif value.isdecimal():
        is_code = text[max(0, link.start() - 3) : link.start()].lower() in ("cvv", "cvc")
        is_secret = len(value) >= (3 if is_code else 4 if holds is Holds.PASSWORD else 6)
    else:
        may_be_a_word = bool(link["colon"] or (holds is Holds.PASSWORD and "to" not in link["verb"]))
        is_label = link["colon"] and not _DETERMINER.search(text[max(0, link.start() - 30) : link.start()])
        stands_alone = bool(is_label or _CLAUSE_END.match(text, end))
        is_secret = not values.is_prose(value, may_be_a_word=may_be_a_word and stands_alone)
    return _secret(text, at, end, holds) if is_secret else ()


def _secret(text: str, start: int, end: int, holds: Holds) -> Iterable[Hit]:
    if holds is Holds.HEADER and (scheme := _SCHEME.match(text, start, end)):
        start = scheme.end()
    value = text[start:end]
    if values.is_empty(value) or (holds is Holds.MAYBE and not values.looks_random(value, 16)):
        return ()
    return (Hit(start, end, named=(value, *values.cookie_values(value)) if holds is Holds.HEADER else (value,)),)


def _end(pattern: re.Pattern[str], text: str, at: int) -> int:
    match = pattern.match(text, at)
    return match.end() if match else at
