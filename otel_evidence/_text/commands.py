"""Tells what a shell command, a query or a piece of code changes."""

import re
from typing import NamedTuple

from otel_evidence._text.lexicon import rows
from otel_evidence._text.words import spell_out, terms

_ROWS = dict(rows("commands"))
_LOOKS = re.compile(rf"(?:{_ROWS.pop('looks')})(?![\w.-])")
_CHECKS = re.compile(rf"(?:{_ROWS.pop('checks')})(?![\w.-])")
_EFFECTS = [(terms(verbs), re.compile(rf"(?<![a-z])(?:{pattern})")) for verbs, pattern in _ROWS.items()]
# "SELECT …", "WITH t AS (…"; not "with open(…"
_QUERY = re.compile(r"[\s(]{0,20}(?:select|with (?:recursive )?\w{1,60} as|explain|pragma|show|describe)\b")
_QUOTED = re.compile(r"""'[^']{0,600}'|"[^"]{0,600}\"""")
_NEXT_COMMAND = re.compile(r"&&|[;|\n]|\$\(")
# "sudo ", "do ", "LANG=C "
_PREFIX = re.compile(r"[\s(]{0,20}(?:(?:sudo|time|do|then|xargs|npx|(?:uv|poetry) run|\w{1,30}=\S{0,60}) ){0,3}")
# "> out.csv", ">> notes.md"; not "2>&1", "> /dev/null" or "n > 0.5"
_REDIRECT = re.compile(r"(?<![2=<>-])>>? ?(?!/dev/)[a-z./~$]")
_CALLED = re.compile(r"\w{1,40}(?=\()")
_WRITES = terms("write, change")


class Command(NamedTuple):
    #: The words of those of its parts that may change something, and the verbs for what they do.
    verbs: frozenset[str]
    #: Whether it does more than list or show.
    runs: bool

    @property
    def writes_files(self) -> bool:
        return self.verbs >= _WRITES


def read_command(lowered: str) -> Command:
    """A program that we do not know may change anything."""
    if _QUERY.match(lowered):
        return Command(_effects(_QUOTED.sub("", lowered)), False)
    plain = _QUOTED.sub(lambda quoted: re.sub("[;|&>\n]", " ", quoted[0]), lowered)
    parts = (part[prefix.end() :] for part in _NEXT_COMMAND.split(plain) if (prefix := _PREFIX.match(part)))
    programs = [part for part in parts if part and not _LOOKS.match(part)]
    changing = " ".join(part for part in programs if not _CHECKS.match(part))
    verbs = terms(spell_out(changing)) | _effects(plain) | (_WRITES if _REDIRECT.search(plain) else frozenset())
    return Command(verbs, bool(programs or verbs))


def read_code(lowered: str) -> Command:
    """Code only computes, unless it calls something that is known to reach outside it."""
    effects = _effects(lowered)
    return Command(effects and effects | terms(spell_out(" ".join(_CALLED.findall(lowered)))), True)


def _effects(lowered: str) -> frozenset[str]:
    return frozenset().union(*[verbs for verbs, pattern in _EFFECTS if pattern.search(lowered)])
