"""Finds names, and what each governs: the value after it, below it or beside it."""

import re
from collections.abc import Iterable, Iterator, Sequence

from otel_evidence._redaction import fields, names, records
from otel_evidence._redaction.detectors import Cue, Detector, Scan, Secret, regex
from otel_evidence._redaction.lines import in_lines
from otel_evidence._redaction.names import Holds
from otel_evidence._redaction.nesting import is_label, trees_at
from otel_evidence._redaction.queries import request_for
from otel_evidence._redaction.tables import in_lists
from otel_evidence._redaction.values import QUOTE

_LETTER = "A-Za-z0-9_À-ɏͰ-ӿ-"
# The rest of a name, unless it is one of the counts of tokens that fill the spans of models.
_NAME_END = (
    rf"""[{_LETTER}]{{0,40}}+(?<!token_usage)(?<!tokens_details)(?<!token_details)"""
    r"""(?!(?<=tokens)["'\\]*+: ?(?:\d|null))"""
    r"(?: (?:numbers?|no\b\.?|id\b|code\b|hash\b|#))?"
)
# Matched backwards from a stem: the rest of its name, and the word before that.
_NAME_START = regex(rf"([{_LETTER}]*+)([ .]\d?[A-Za-z-]{{1,16}}+2?(?!\w))?")
# What follows a key whose value is a scalar: no bracket, no block, and no next heading.
_SCALAR = regex(
    rf"""(?:{QUOTE})? *+(?:=>?+|:(?!\w++[:\r\f\n]|(?<=\w :) \w++(?: :|[\r\f\n])))"""
    rf"""(?![ *]*+(?:[{{(|<>\r\f\n]|\[(?!\])|$))"""
)
# What follows a name that may be a key or fill a cell, perhaps after a few more words.
_EDGE = regex(
    r"""(?: \(\w{1,12}\)|\.[\w.]++(?=["<\\]))?"""
    r"""(?: ?[^\w\s.(-]|[\t\r\f\n]| [\s{]|$|(?P<words>(?>(?: \w{1,20}+){1,6}))(?:  |["'\\\r\f\n]))"""
)
# More words than a cell has, and than a heading has before a vague name.
_SENTENCE, _PHRASE = regex(r"(?: [\w'-]++){4}"), regex(r"(?: [\w&]++){2}")
# Letters and digits in turn: an id in which a short stem turns up by chance.
_RANDOM = regex(r"[0-9][A-Za-z]++[0-9]")
# The shell's directory, a rule of sudo, a test of Go, HTML's shortcut, the file of users, an ARN and a key of Redis.
_NAMESAKE = regex(
    r"""(?<!;)(?:OLD)?PWD[=:"'\\ ]++/[A-Z]?[a-z]*+(?![\w+])"""
    r"|NOPASSWD|(?<=--- )PASS:|accesskey=\W++\w\W|(?<=/etc/)passwd|(?<=\d:)secret:|token:[a-z]++:\d++\b"
)
# Arguments or a command that may ask for a secret by its name: `{"name": "db_password"}`, `echo $API_KEY`.
_REQUEST = regex(r"(?s)[{$a-z].{0,200}+")


def of_names(kinds: Sequence[Holds]) -> Iterator[Detector]:
    for stem in names.stems(kinds):
        rest = _NAME_END if names.is_spaced(stem[-1]) else ""
        yield Detector(names.cues_of(stem), regex(names.field_pattern(stem) + rest), read_name, ignores_case=True)


def of_field(field: str) -> Detector:
    def read(scan: Scan, name: re.Match[str]) -> Iterable[Secret]:
        return _governed(scan, *name.span(), Holds.DROPPED)

    edge = "(?<![A-Za-z0-9_-])" if field[0].isascii() else ""
    return Detector("", regex(f"{edge}{names.field_pattern(field)}(?![A-Za-z0-9_-])", re.IGNORECASE), read)


def read_name(scan: Scan, stem: re.Match[str]) -> Iterable[Secret]:
    text, (start, end) = scan.text, stem.span()
    before = _NAME_START.match(text[max(0, start - 64) : start][::-1])
    assert before  # it matches empty text too
    start -= before.end(1)
    if _RANDOM.search(text, start, end) or _NAMESAKE.match(text, start):
        return ()
    # Some words take their meaning from the one before them: "API key", "next page token", "recovery code".
    is_noun = text[start:end].lower() in ("key", "keys", "token", "tokens", "pass", "code", "codes", "phrase", "id")
    is_noun &= not text.startswith(".pass", start - 1)
    holds = names.holds_of(text[stem.start() - before.end() if is_noun else start : end], scan.privacy)
    if not holds or (start, end) in scan.seen:
        return ()
    scan.seen.add((start, end))
    return _governed(scan, start, end, holds)


def _governed(scan: Scan, start: int, end: int, holds: Holds) -> list[Secret]:
    scan.spend(20)
    text, name = scan.text, scan.text[start:end]
    found = _in_layout(scan, start, holds) if _may_be_laid_out(text, start, end, holds) else []
    if not (found and text.startswith((":", " :"), end) and scan.in_tables[start]):  # "user:password:role"
        found += fields.value_after(scan, start, end, holds)
    if holds in names.CREDENTIALS:
        is_vague = name.removesuffix("s") in ("token", "secret")  # as often words of a sentence
        is_call = holds is Holds.HEADER and text.startswith("(", end)
        scan.cues.append(Cue(start, end, "CALL" if is_call else "VAGUE" if is_vague else holds.name))
    may_ask = name.isupper() if holds in (Holds.LIKELY, Holds.MAYBE) else holds in names.CERTAIN  # STRIPE_KEY
    return found or [request_for(holds, start)] * (may_ask and _is_request(text, start, name))


def _is_request(text: str, start: int, name: str) -> bool:
    is_branch = text.endswith(("fix/", "feat/", "feature/", "origin/"), 0, start)
    is_a_name = any(mark in name for mark in "_- ") or text.endswith(("/", "."), 0, start)
    return is_a_name and not is_branch and bool(_REQUEST.fullmatch(text))


def _may_be_laid_out(text: str, start: int, end: int, holds: Holds) -> bool:
    """Reading the layout around a name is slow, and of no use for a name in a sentence or with its value after it."""
    if _SCALAR.match(text, end) or not (edge := _EDGE.match(text, end)):
        return False
    if edge["words"]:
        return holds is Holds.DROPPED or (holds is not Holds.MAYBE and edge[0].endswith("  "))
    if holds in (Holds.LIKELY, Holds.MAYBE, *names.HARMLESS) and edge[0] in "\r\f\n\\":  # "1 teaspoon salt"
        return not _PHRASE.match(text[max(0, start - 30) : start][::-1])
    if edge[0] in ",)" or holds not in (*names.CERTAIN, Holds.DROPPED):
        is_in_sentence = _SENTENCE.match(text, end + 1) or _SENTENCE.match(text[max(0, start - 60) : start][::-1])
        return not is_in_sentence or text.startswith(":", end)
    return True


def _in_layout(scan: Scan, at: int, holds: Holds) -> list[Secret]:
    region, paths = trees_at(scan, at)
    for path in paths:
        node = path[-1]
        if at < node.start:
            found = list(records.below(scan, node, holds))
        elif at < node.end and len(path) > 1 and is_label(scan, node):
            found = records.beside(scan, path, holds) or in_lists(scan, path)
        else:
            continue
        if found:
            return found
    return in_lines(scan, region, at) if region else []
