"""Finds the value that follows a name: in JSON, YAML, reprs, headers, URLs, code, XML and prose."""

import re

from otel_evidence._redaction import names, values
from otel_evidence._redaction.detectors import Scan, Secret, regex
from otel_evidence._redaction.names import Holds
from otel_evidence._redaction.unquoted import bare_value
from otel_evidence._redaction.values import QUOTE, secrets_in

# What stands between a name and its value.
_LINK = regex(
    rf"""
      (?P<quoted>{QUOTE})(?:
          \]?\s{{0,8}}(?::|=>|=(?!=))\s{{0,40}}(?:string\(\d++\)\ )?        # "password": x
        | (?P<pair>,\s{{0,40}}|\ |\s++2\)\ )(?=b?{QUOTE})                    # ("password", "x")
        | (?:[\r\f]*\n){{2}}(?=\S++\s++--)                                  # a part of a form that is posted
      )
    | (?::\ [\w\[\]|.&' ]{{2,24}}(?=\ =\ )|\[\d*\]|\]|\)(?==)|%5[Dd])?      # password: str = x, user[password]=x
      [ \t]{{0,40}}(?P<equals>=>|[:?]=|=(?!=)|%3[Dd]|%22%3[Aa]%22           # password=x
        | (?:[=!]==?|<-|LIKE)(?=\ ?{QUOTE}))                                # password == "x"
      (?:(?<=\s=)\ {{1,8}}|(?<=[>?]=)\ |(?<=>)\ |\s++(?={QUOTE}))?
    | (?P<element>(?:\ [\w:-]{{1,40}}=[^<>]{{1,200}})?>\s{{0,40}}(?:<!\[CDATA\[)?)          # <password>x</password>
      (?=(?P<content>(?:\s*+(?!\]\]>)[^<>\s]){{1,4096}}+)(?:\]\]>)?\s{{0,40}}</)
    | (?P<call>\()(?={QUOTE})                                               # setPassword("x")
    | (?P<of>(?:\ is\ generated)?\ (?:for|of|on)\ (?:the\ |your\ |user\ )?[\w@.-]{{1,40}}
        (?:\ (?:account|user|database))?
        | \ (?:provided|given|used|entered|supplied) | \ \([\w ]{{1,20}}\))?                # password for bob is x
      (?:
          (?:\*\*|`|</\w{{1,6}}>)?[ ]{{0,40}}
          (?P<colon>::(?=\ )|:-(?=[^\s}}]++\}})|[:：]|(?<=</dt>)\s*<dd>)    # password: x, ${{PASSWORD:-x}}
          (?:\*\*?(?=\s)|</(?!t)\w{{1,6}}>)?[ \t　]{{0,40}}(?:(?:!!str|&\w++)\ )?
        | (?P<verb>\ (?:is|was|to|(?:is|was|has\ been)\ (?:now|(?:set|reset|changed)\ to)):?\ # password is x
                 | \ ?已?(?:是|为|為|(?:重置|设置|设|修改|改)[为成])[:：]?\ ?)
      )
    | (?P<space>(?<=[a-z])\f{{0,4}}\n\ {{0,40}}-\ |[ \t]{{0,40}})           # --password x, 密码123456
    """,
    re.VERBOSE,
)
# """x""", `x`, $$x$$, **x** and “x”.
_MARKS = regex(rf"((?:{QUOTE}){{3}})(?=[\w\s])|`|\$\$(?=.{{1,190}}?\$\$)|\*\*(?!\*)|[“「‘]")
_CLOSING = {"“": "”", "「": "」", "‘": "’"}
# The quote in `"Enter password:", "next"` closes a string.
_AFTER_STRING = regex(
    r"; |[,:]\s{0,40}\\{0,7}[\"'{\[\d]|\s{0,40}[}\])]{1,20}(?:[,;\s\"\\]|$)|$| [+%] |\.format|[\r\f\n]"
)
# A list, an object, or the start of a block of YAML; not a password that starts with a bracket.
_LIST = regex(r"""[{\[(](?:[\s"'\\]|[^\s\])}]*+\s)|[|>][+\-1-9]{0,2}[ \r\f]*+\n""")
# What stands before a name that its value follows as the next item: in a call, a command or a reply of Redis.
_FIRST_ITEM = regex(r"""([(\[]|set|1\))[\\"'b# ]*+(?:\w++[.:])*+\Z""")
_LAST_WORD = regex(r"""\w\S*?(?:[\r\f\n"]|$)""")
_SETTERS = ("set", "with", "pass", "check", "verify", "hash")
_NUMBER = regex(r"-?\d[\d.eE+-]*+(?![A-Za-z])")
_LITERAL = regex(r"(?:true|false|null|True|False|None)\b")
_NUMBER_LEAD = regex(r"[#*`/ ]{0,4}(?:\((?!\+?\d{1,5}\)))?")


def value_after(scan: Scan, name_start: int, name_end: int, holds: Holds) -> list[Secret]:
    text = scan.text
    link = _LINK.match(text, name_end)
    assert link  # the last alternative matches anywhere
    at, quoted = link.end(), link["quoted"] or ""
    is_flag = text.startswith("-", name_start) and not text.startswith("-", at)
    is_field = bool(quoted or link["equals"] or (is_flag and link["space"] and text[name_start + 1] != " "))
    if not _is_linked(text, name_start, link, holds, is_flag):
        return []
    if text[name_start:name_end] == "secret" and (link["space"] or text.endswith(":", 0, name_start)) and not is_flag:
        holds = Holds.MAYBE  # clouds name their secrets so: `secret "tls-cert2" not found`, and in an ARN
    if link["element"]:
        return secrets_in(scan, *link.span("content"), holds)
    if not (is_field or link["colon"]) and holds in (Holds.DROPPED, Holds.HEADER):
        return []

    if link["space"] != "":
        if mark := _MARKS.match(text, at):
            end = text.find(_CLOSING.get(mark[0], mark[0]), mark.end(), at + (20_000 if mark[1] else 200))
            return secrets_in(scan, mark.end(), end, holds) if end > 0 else []
        if opening := values.STRING_START.match(text, at):
            start = opening.end()
            if (not quoted and _AFTER_STRING.match(text, start)) or (link["pair"] and text.startswith("--", start)):
                return []
            return secrets_in(scan, start, values.string_end(scan, start, opening[1]), holds)
    if _LIST.match(text, at) or (quoted and text.startswith(("{", "[", "("), at)):
        return []
    if quoted:
        if number := _NUMBER.match(text, at):
            return [secret._replace(quote=quoted) for secret in secrets_in(scan, *number.span(), holds)]
        if literal := _LITERAL.match(text, at):
            is_hidden = holds is Holds.DROPPED and literal[0].lower() in ("true", "false")
            return [Secret(*literal.span(), literal[0], quote=quoted)] if is_hidden else []
    if holds in names.NUMBERS:
        return secrets_in(scan, values.end_of(_NUMBER_LEAD, text, at), at + 60, holds)
    return bare_value(scan, name_start, link, holds, is_field)


def _is_linked(text: str, name_start: int, link: re.Match[str], holds: Holds, is_flag: bool) -> bool:
    """Some links mean something only in the right company."""
    before = text[max(0, name_start - 9) : name_start]
    if link["pair"]:
        opening = _FIRST_ITEM.search(text, max(0, name_start - 60), name_start)
        return is_flag or bool(opening and (opening[1] != "[" or holds is Holds.HEADER))
    if link["element"]:
        return before.endswith(("<", ":"))
    if link["call"]:
        return holds is not Holds.MAYBE and text[name_start : link.start()].lower().startswith(_SETTERS)
    if holds is Holds.REFERENCE:  # not "send the order to 415-555-0132"
        return not link["of"] and "to" not in (link["verb"] or "")
    if link["space"] and not is_flag and text[name_start : link.start()].lower() == "pass":  # or a verb
        return before.endswith("\n") and bool(_LAST_WORD.match(text, link.end()))
    if link["space"] == "":
        return holds in names.NUMBERS or not text[link.start() - 1].isascii()
    return is_flag or "\n" not in (link["space"] or "")
