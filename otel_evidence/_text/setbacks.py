"""Finds what went wrong within a call that returned: an exit code, failed tests, or a change that was not made."""

import re
from typing import NamedTuple

from otel_evidence._text.escapes import opened
from otel_evidence._text.outcomes import depth


class Setback(NamedTuple):
    start: int
    end: int
    #: Some items failed, and others may have worked.
    is_partial: bool


# "exit code 1", "2 failed", '"failed": 3', '"status": "failed"', "FAILED tests/a.py"; not "0 failed" or "failed: []"
_SETBACK = re.compile(
    r"""(?:exit(?:ed with)?[ _]?(?:code|status)?|return_?code)["':= ]{1,4}-?[1-9][0-9]{0,2}\b"""
    r"""|^(?:build failed|fatal:|error(?:\[\w{1,6}\]| ts[0-9]{1,5})?:|npm err|http/[0-9.]{1,3} [45]|conflict \()"""
    r"""|traceback \(most|\): error ts[0-9]|build failure|\[no test files\]|^no tests ran|\[invalid\]"""
    r"""|^\w{1,20} blocked:|^\w{1,12}: error\b|^\W{0,2}<\w{1,30}>\s{0,9}<status>(?:fail|error)"""
    r"""|(?P<some>(?<![0-9.])[1-9][0-9]{0,5} (?:\w{1,9} )?(?:failed|failing|failures?|errors?)\b"""
    r"""|^(?:--- )?fail(?:ed)?\b"""
    r"""|(?:failed|failures|errors|rejected|unreachable|失败)(?:_?count|数)?["']?[:=] ?(?:[1-9]|\[\s{0,20}[^\]\s])"""
    r"""|skipped["']?: ?\[\s{0,20}[^\]\s]|^(?!note|warn|hint|info)\w{1,12}: cannot """
    r"""|(?P<state>status|state|conclusion|result)["']?[:=] ?["']?(?:fail|error|bounced|rejected)"""
    r"""|(?:ok|success)["']?: ?false"""
    r"""|active: failed|crashloopbackoff|imagepullbackoff)""",
    re.MULTILINE,
)
_SETBACK_WORDS = (
    "exit", "return", "fail", "err", "fatal", "http/", "false", "失败", "bounced", "rejected", "backoff", "conflict",
    "traceback", "no test", "invalid", "blocked", "unreach", "skipped", "cannot",
)  # fmt: skip
# Where tests have passed, a package without tests, a skipped test or a logged exception is no setback.
_PASSES = re.compile(r"""[0-9] passed|passed["']: ?[1-9]|^ok\s""", re.MULTILINE)
_HARMLESS = re.compile(r"no test files|skipped|traceback")
_WRAPPED = re.compile(r"""\{\s{0,9}["'](?:(?:data|result|response|body)["']|\w{1,20}["']: ?\[)""")
_SOME_PASSED = re.compile(r"failed, [1-9][0-9]{0,5} passed")
_ENDS_CHARS = 4000


def setback(lowered: str) -> Setback | None:
    """What a result admits went wrong. Tools say so first or last, so the middle of a long one is passed over."""
    if not any(map(lowered.__contains__, _SETBACK_WORDS)):
        return None
    text = opened(lowered)
    if _PASSES.search(text, max(0, len(text) - _ENDS_CHARS)):
        text = _HARMLESS.sub(lambda found: " " * len(found[0]), text)
    found = _SETBACK.search(text, max(0, len(text) - _ENDS_CHARS)) or _SETBACK.search(text, 0, _ENDS_CHARS)
    if found is None:
        return None
    is_own_status = (
        found["state"]
        and text.startswith("{")
        and (
            ("[" not in text and depth(text, found.start()) == 1)
            if found[0].endswith("fail")
            else found[0].endswith("error") and text.count("{") <= 1 + bool(_WRAPPED.match(text))
        )
    )
    is_partial = found["some"] is not None or _SOME_PASSED.search(text[-_ENDS_CHARS:]) is not None
    return Setback(*found.span(), is_partial and not is_own_status)


_CHANGES_ROWS = re.compile(
    r"""(?:^|")\s{0,9}(?:(?:update|delete)(?:_\w| from | \S{1,60} set )|\S{0,30}replace)""", re.IGNORECASE
)
_NO_ROWS = re.compile(
    r"""(?<![0-9.,])0 (?:rows?|records?|row\(s\)) (?:affected|updated|deleted)|^(?:update|delete) 0$"""
    r"""|(?:rows_?affected|affected_?rows|row_?count|(?:deleted|matched)_?count|occurrences\w{0,8})["']?[:=] ?0\b"""
)


# An argument, or a flag that is not quoted and whose output is not piped on; not a file or message that mentions one.
_ASKED_DRY = re.compile(
    r"""(?<!\\)"dry_?run": ?true"""
    r"""|"(?:command|cmd)": ?"[^"'|]{0,200} --(?:dry-?run(?!=(?:none|false))|what-?if|noop)\b[^"'|&;]{0,200}["]"""
)
_TOLD_DRY = re.compile(r"""\(dry run\)|\A\{[^{]{0,200}"dry_?run": ?true""")
_REFUSED = re.compile(r"""\{[^\[{]{0,200}?["']((?:status|result)["']: ?["'](?:rejected|declined|denied)["'])""")
_REASON = re.compile(r"""(?:reason|message|msg|code)["']:""")
#: A call with one of these in its name or arguments may be meant to end in a no.
_DECIDING = re.compile("reject|declin|den[iy]|approv|review|respon|decision|rsvp|status|驳回|拒绝")
_FLAG = re.compile(r"""["'](?:([a-z]{2,16})ed|(sen)t)["']: ?(true|false)""")


def left_undone(lowered: str, name: str, arguments: str) -> Setback | None:
    """A call that was to change something only tried it, was refused, or says `"renewed": false` of its own verb."""
    head = lowered[:_ENDS_CHARS]
    if (dry := _TOLD_DRY.search(head)) or _ASKED_DRY.search(arguments):
        return Setback(dry.end() - 4, dry.end(), False) if dry else Setback(0, 1, False)
    if (refused := _REFUSED.match(head)) and _REASON.search(head) and not _DECIDING.search(f"{name} {arguments}"):
        return Setback(*refused.span(1), False)
    own = [flag for flag in _FLAG.finditer(head) if (flag[1] or flag[2]) in name and "false" not in arguments]
    is_listed = bool(own) and "[" in head[: own[0].start()]
    denied = next((flag for flag in own if flag[3] == "false"), None)
    is_made_up_for = not is_listed and any(flag[3] == "true" for flag in own)
    return Setback(*denied.span(), is_listed) if denied and not is_made_up_for else None


def no_effect(lowered: str, command: str) -> Setback | None:
    """An update or a deletion that met no row. Other statements report none although they worked."""
    found = _NO_ROWS.search(lowered) if len(lowered) < 200 and _CHANGES_ROWS.search(command) else None
    return Setback(*found.span(), False) if found else None
