"""Tells from a result's text alone whether the call failed, found nothing or says that it worked."""

import re

from otel_evidence._text.escapes import decode, opened
from otel_evidence._text.records import MCP_RESULT

_HEAD_CHARS = 2000
# "Error: no such order", "ValueError: …", "HTTP 503", 查询失败; not "Error rates fell".
_ERROR_TEXT = re.compile(
    r"""[\s"'\[]{0,9}(?:<\w{0,20}error>|[45][0-9]{2}: \D"""
    r"""|(?:[\w.]{0,60}(?:error|exception)|fatal|failed|failure)(?: ?[:(\]-]| [0-9]{3}\b|\W{0,3}$)"""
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
    r"""["'](?:(?:(?:user_?)?errors?|exception|error_?(?:message|msg|code)|err_?(?:code|no)|ret_?code|错误)"""
    r"""["']: ?(?!\s|null|none|false|0\b|200\b|""|''"""
    r"""|\[\]|\{\}|["'](?:ok|success|0+|200)["'])"""
    r"""|code["']: ?(?![012]0*\b|20)[0-9]{3,9}, ?["'](?:msg|message)["']: ?["'][^"']{0,60}"""
    r"""(?:[不无未错超拒]|失败|频繁|invalid|not |fail|denied|exceed|insufficient|expired|conflict|error)"""
    r"""|(?:ok|success|succeeded)["']: ?false|is_?error["']: ?true|(?:status|result)["']: ?["']error["']"""
    r"""|status["']: ?["'][45][0-9]{2}["']|(?:status|status_?code|http_?status|code)["']: ?[45][0-9]{2}\b)""",
)
# Each API has its own code for success.
_GOOD_NEWS = re.compile(r"""\{[^{]{0,60}(?:msg|message)["']: ?["'](?:ok|succ(?:ess)?|\w{0,4}(?<![不未没有])成功)["']""")
#: `_ERROR_FIELD` needs one of these, which take a tenth of its time to rule out.
_ERROR_KEYS = ("err", "code", "exception", "错误", "false", "status", '": 4', '": 5', '":4', '":5', "'")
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
    if (content := _content(head)) is not None and is_error(content):
        return True
    if not head.startswith("{"):
        return bool(_ERROR_TEXT.match(head) or (len(head) < 120 and head[-1:] != "." and _ERROR_PHRASE.search(head)))
    head = head.lower()
    if not any(map(head.__contains__, _ERROR_KEYS)) or _GOOD_NEWS.match(head):
        return False
    return any(depth(head, found.start()) == 1 for found in _ERROR_FIELD.finditer(head))


def is_empty(text: str) -> bool:
    content = _content(text) if len(text) < 400 else None
    return len(text) < 400 and _EMPTY.search((text if content is None else content).strip()) is not None


def _content(text: str) -> str | None:
    """The one text of an MCP result."""
    found = MCP_RESULT.match(decode(text)) if '"content"' in text[:20] else None
    return found and opened(found[1])


def is_success(text: str) -> bool:
    return _SUCCESS.search(text[:300].strip()) is not None


def depth(text: str, at: int) -> int:
    return text.count("{", 0, at) - text.count("}", 0, at)
