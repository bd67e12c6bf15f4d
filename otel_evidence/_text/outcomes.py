"""Tells from a result's text alone whether the call failed, found nothing or says that it worked."""

import re
from typing import NamedTuple

from otel_evidence._text.escapes import NEWLINE

_HEAD_CHARS = 2000
# "Error: no such order", "ValueError: …", "HTTP 503", 查询失败; not "Error rates fell".
_ERROR_TEXT = re.compile(
    r"""[\s"'\[]{0,9}(?:(?:[\w.]{0,60}(?:error|exception)|fatal|failed|failure)(?: ?[:(\]-]| [0-9]{3}\b|\W{0,3}$)"""
    r"|error (?:while|when|in|executing|calling|running|fetching|invoking|code|occurred)\b|traceback \(most"
    r"|an? (?:\w{1,20} )?(?:error|exception) (?:has )?occurred|(?:failed|unable) to |could not "
    r"|(?:http[ /0-9.]{0,5})?[45][0-9]{2}:? (?:bad|unauth|forbid|not found|too many|internal|service|gateway)"
    r"|http [45][0-9]{2}\b"
    r"|(?:\w{1,20} ){0,3}timed out\b|(?:permission|access) denied|connection (?:refused|reset)|rate limit exceeded"
    r"|service (?:is )?(?:temporarily )?unavailable|internal server error"
    r"|(?:错误|异常|失败)[:：]|(?:查询|请求|调用|操作|连接|系统|服务|接口)(?:失败|超时|异常|错误|繁忙|不可用))",
    re.IGNORECASE,
)
# In a short message of no more than a phrase: "order database unavailable (HTTP 503)".
_ERROR_PHRASE = re.compile(
    r"^[^\[{:：]{0,12}(?:失败|超时|维护中|繁忙|不可用)(?:[，,].{0,12})?$|"
    r"^[^\[{]{0,80}(?:\bhttp [45][0-9]{2}\b|timed out|refused the connection|connection (?:refused|reset|error|failed)"
    r"|(?:service|server|database|system|api|backend|provider) (?:is )?(?:temporarily )?(?:unavailable|unreachable))",
    re.IGNORECASE,
)
# At the top level of an object: "error": "timeout", "ok": false, "status": 503; not "error": null.
_ERROR_FIELD = re.compile(
    r"""["'](?:(?:errors?|exception|error_?(?:message|msg|code)|错误)["']: ?(?!\s|null|none|false|0\b|""|''"""
    r"""|\[\]|\{\}|["'](?:ok|0)["'])"""
    r"""|(?:ok|success|succeeded)["']: ?false|is_?error["']: ?true|(?:status|result)["']: ?["']error["']"""
    r"""|(?:status|status_?code|http_?status|code)["']: ?[45][0-9]{2}\b)""",
)
#: That pattern needs one of these, which take a tenth of its time to rule out.
_ERROR_KEYS = ("error", "exception", "错误", "false", '": 4', '": 5', '":4', '":5', "'")
_SUCCESS = re.compile(
    r"""["'](?:ok|success|succeeded|done)["']: ?true|(?:^|: ?)["']?(?:ok|done|success)["'.]{0,2}(?:[,}]|$)"""
    r"""|^true$|successful|成功""",
    re.IGNORECASE,
)
# "[]", '{"results": [], "total": 0}', "No matches found.", 未找到
_EMPTY = re.compile(
    r"""^\W{0,9}(?:null|none)?\W{0,9}$|^\{[^\[{]{0,200}: ?(?:\[\]|\{\})[^\[{]{0,200}$"""
    r"""|^\{["']\w{1,30}["']: ?(?:null|none)\}$"""
    r"""|["'](?:found|exists)["']: ?false|^.{0,60}(?:\bno (?:\w{1,20} ){0,2}(?:results?|match\w{0,3}|records?"""
    r"""|found)\b|not.found|未找到|没有找到|无结果|未查询到|查无)""",
    re.IGNORECASE,
)


def is_error(text: str) -> bool:
    """Whether a result is plainly an error, although the call did not raise."""
    head = text[:_HEAD_CHARS].lstrip()
    if not head.startswith("{"):
        return bool(_ERROR_TEXT.match(head) or (len(head) < 120 and head[-1:] != "." and _ERROR_PHRASE.search(head)))
    head = head.lower()
    if not any(map(head.__contains__, _ERROR_KEYS)):
        return False
    return any(_depth(head, found.start()) == 1 for found in _ERROR_FIELD.finditer(head))


def is_empty(text: str) -> bool:
    return len(text) < 400 and _EMPTY.search(text.strip()) is not None


def is_success(text: str) -> bool:
    return _SUCCESS.search(text[:300].strip()) is not None


def _depth(text: str, at: int) -> int:
    return text.count("{", 0, at) - text.count("}", 0, at)


class Setback(NamedTuple):
    start: int
    end: int
    #: Some items failed, and others may have worked.
    is_partial: bool


# "exit code 1", "2 failed", '"failed": 3', '"status": "failed"', "FAILED tests/a.py"; not "0 failed" or "failed: []"
_SETBACK = re.compile(
    r"""(?:exit(?:ed with)?[ _]?(?:code|status)?|return_?code)["':= ]{1,4}-?[1-9][0-9]{0,2}\b"""
    r"""|^(?:build failed|fatal:|error(?:\[\w{1,6}\]| ts[0-9]{1,5})?:|npm err|traceback \(|http/[0-9.]{1,3} [45])"""
    r"""|(?P<some>(?<![0-9.])[1-9][0-9]{0,5} (?:\w{1,9} )?(?:failed|failing|failures?|errors?)\b"""
    r"""|^(?:--- )?fail(?:ed)?\b"""
    r"""|(?:failed|failures|errors|失败)(?:_?count|数)?["']?[:=] ?(?:[1-9]|\[\s{0,20}[^\]\s])"""
    r"""|(?P<state>status|state|conclusion|result)["']?[:=] ?["']?(?:fail|error|bounced|rejected)"""
    r"""|(?:ok|success)["']?: ?false"""
    r"""|crashloopbackoff|imagepullbackoff)""",
    re.MULTILINE,
)
_SETBACK_WORDS = ("exit", "return", "fail", "err", "fatal", "http/", "false", "失败", "bounced", "rejected", "backoff")
_SOME_PASSED = re.compile(r"failed, [1-9][0-9]{0,5} passed")
_ENDS_CHARS = 4000


def setback(lowered: str) -> Setback | None:
    """What a result admits went wrong. Tools say so first or last, so the middle of a long one is passed over."""
    if not any(map(lowered.__contains__, _SETBACK_WORDS)):
        return None
    text = lowered.replace(NEWLINE, "\n")
    found = _SETBACK.search(text, max(0, len(text) - _ENDS_CHARS)) or _SETBACK.search(text, 0, _ENDS_CHARS)
    if found is None:
        return None
    is_own_status = (
        found["state"]
        and found[0].endswith("fail")
        and text.startswith("{")
        and "[" not in text
        and _depth(text, found.start()) == 1
    )
    is_partial = found["some"] is not None or _SOME_PASSED.search(text[-_ENDS_CHARS:]) is not None
    return Setback(*found.span(), is_partial and not is_own_status)


_CHANGES_ROWS = re.compile(r"""(?:^|")\s{0,9}(?:update|delete)(?:_\w| from | \S{1,60} set )""", re.IGNORECASE)
_NO_ROWS = re.compile(
    r"""(?<![0-9.,])0 (?:rows?|records?|row\(s\)) (?:affected|updated|deleted)|^(?:update|delete) 0$"""
    r"""|(?:rows_?affected|affected_?rows|row_?count|(?:deleted|matched)_?count)["']?[:=] ?0\b"""
)


def no_effect(lowered: str, command: str) -> Setback | None:
    """An update or a deletion that met no row. Other statements report none although they worked."""
    found = _NO_ROWS.search(lowered) if len(lowered) < 200 and _CHANGES_ROWS.search(command) else None
    return Setback(*found.span(), False) if found else None
