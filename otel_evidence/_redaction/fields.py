"""Finds the value that follows a name: in JSON, YAML, reprs, headers, URLs, code, XML and prose."""

import re

from otel_evidence._redaction import looks, names, values
from otel_evidence._redaction.detectors import Scan, Secret, credential, regex
from otel_evidence._redaction.names import Holds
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
      (?=(?P<content>(?>(?:\s*+(?!\]\]>)[^<>\s]){{1,4096}}))(?:\]\]>)?\s{{0,40}}</)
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
_FIRST_ITEM = regex(r"""([(\[]|set|1\))[\\"'b# ]*+(?>(?:\w++[.:])*)\Z""")
_LAST_WORD = regex(r"""\w\S*?(?:[\r\f\n"]|$)""")
_SETTERS = ("set", "with", "pass", "check", "verify", "hash")
_NUMBER = regex(r"-?\d[\d.eE+-]*+(?![A-Za-z])")
_LITERAL = regex(r"(?:true|false|null|True|False|None)\b")
_NUMBER_LEAD = regex(r"[#*`/ ]{0,4}(?:\((?!\+?\d{1,5}\)))?")
# "Reset your password: head to Settings" is a sentence; "password: swordfish was refused" is a log line.
_DETERMINER = regex(r"(?i)\b(?:your|the|a|this) (?:\w+ ){0,2}\w+$")
# Ends at white space, a closing quote, Chinese, or the next field: `p@ss,w0rd` is one value, `x&user=bob` is not.
_BARE = regex(
    r"""(?>(?:[^\s"'\\&;,<\u2018-\u201d\u3000-\ud7ff\uff00-\uffef]++
         | [&;,](?![\w.-]{1,40}=|(?<=;)[\w ]{1,40}=|[\s"'\\]|$)
         | '(?=\w) | <(?!/|br) | \\++(?=[^\s"']))+)
      | [\u4e00-\u9fff]{1,64}+[A-Za-z0-9]*+""",
    re.VERBOSE,
)
# More words on the line, up to a comment, a remark in brackets or the next field.
_MORE_WORDS = regex(
    r"""(?>(?:(?<![,;]) (?![#(|/-]|[\w.-]{1,40} ?[:=])(?>(?:[^\s"'\\;<\u2000-\uffff]|'(?=\w))+)){1,24})"""
)
# `os.environ["X"]`, `get_token()` and `self.password` are code that fetches a secret; `[here](` is a link.
_CODE = regex(
    r"""(?:[A-Za-z_]\w{0,60}+(?:\.\w{1,60}+){1,5}|[A-Za-z_]{3,60}+)[(\[](?:[\s"'\\)A-Za-z_{]|0[\])])"""
    r"|\$[({]|await\b|\[[^\]]{1,80}\]\("
    r"|(?:self|this|os|process|settings|config|args|request|req|var|env)\.[A-Za-z_]"
)
# What stands before a name in a program and not in a file of settings: `self.`, `user, ` or indentation.
_IN_CODE = regex(r"(?:self\.|this\.|\w, |\n {4,80})\w*+\Z")
_VARIABLE = regex(r"[A-Za-z_.]++")
# A line of a file of settings that has no "=": `requirepass x`.
_SETTING = regex(r"(?:(?:^|\n)[ \t]*+|SET |ENV )(?:\w+[_-](?i:pass|password)|[a-z]*pass)\Z")
# "db_password: amazing" and an indented "password: wicked" are settings, however like a remark they read.
_KEY = regex(r"(?:[^\W_]_[^\W_]++|  password)\Z")
_LINE_END = regex(r' *+(?:[\r\f\n"\\]|$)')
_COOKIES = regex(r"""[^\s"'\\;=]++=[^\s"'\\;]*+(?>(?:; ?[^\s"'\\;=]++=[^\s"'\\;]*+)*)""")
_CLAUSE_END = regex(r"""[^\s\w]|\ ?(?:$|[\r\n\f(]|[^\x00-\x7f])|\ (?:and|for|then|please|but|\w{1,20}[:=])""")
# What stands before a name that starts its line or string.
_LINE_START = regex(r"""(?:^|[\n"'])( *+(?:[-*] )?)[*\w.-]*+(?: \w*+)?\Z""")
_REST_OF_LINE = regex(r"""(?>(?:[^\r\n\f"'\\]++|(?<==)\\{0,7}"[^"\r\n]{0,500}"(?=[,;\s]|$)|(?<=\w)'(?=\w))*)""")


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
    return _bare_value(scan, name_start, link, holds, is_field)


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


def _bare_value(scan: Scan, name_start: int, link: re.Match[str], holds: Holds, is_field: bool) -> list[Secret]:
    """Without quotes, it takes judgement to tell a secret from the rest of a sentence or program."""
    text, at = scan.text, link.end()
    if holds is Holds.DROPPED and link["colon"]:
        return secrets_in(scan, at, values.end_of(_REST_OF_LINE, text, at), holds)
    if holds is Holds.HEADER:
        if scheme := values.SCHEME.match(text, at):
            at, is_field = scheme.end(), True
            if scheme[1]:
                return secrets_in(scan, at, values.end_of(_REST_OF_LINE, text, at), holds)
        elif cookies := _COOKIES.match(text, at):
            return secrets_in(scan, at, cookies.end(), holds)
    whole = text[at : values.end_of(_BARE, text, at)]
    scan.spend(len(whole) // 50)
    if "%3" in link[0]:  # in a query that is itself encoded, so are the marks that end a value
        whole = re.split("%2[26]", whole, maxsplit=1)[0]
    value = whole.rstrip(".:>)]}`")
    if value[:1] + whole[-1:] in ("()", "{}") and not looks.is_empty(whole):
        at, whole, value = at + 1, whole[1:], value[1:]
    if value and not value.strip("\0"):
        return secrets_in(scan, at, at + len(value), holds)
    if not value.strip("([{,\0") or looks.is_empty(whole) or looks.is_empty(value):
        return []
    if _CODE.match(text, at) and ("](" in value or not looks.is_jumbled(value)):
        return []
    end = at + len(value)
    is_secret = _is_secret_word(text, value, end, link, holds, is_field)
    if is_field and not is_secret:
        return []
    found = secrets_in(scan, at, end, holds) if is_secret else []
    if (
        holds is Holds.PASSWORD
        and (more := _MORE_WORDS.match(text, at + len(whole)))
        and _may_run_on(text, name_start, link)
    ):
        phrase = text[at : more.end()].rstrip(".,")
        is_random = looks.is_random(value, 6)
        is_setting = is_secret and " = " in link[0] and not is_random
        if is_setting or not looks.is_sentence(more[0] if is_secret else phrase):
            found = [*found[:is_random], credential(text, at, at + len(phrase))]
    return found


def _is_secret_word(text: str, value: str, end: int, link: re.Match[str], holds: Holds, is_field: bool) -> bool:
    name = text[max(0, link.start() - 30) : link.start()]
    if is_field:
        # PWD is also the shell's working directory.
        return not _is_variable(text, value, end, link) and not (value.startswith("/") and name.endswith("PWD"))
    if holds is Holds.HEADER:  # `auth: AuthType`
        return looks.is_random(value, 6)
    if value.isdecimal() and name.lower().endswith(("cvv", "cvc") if link["space"] else ("cvv", "cvc", "code")):
        return len(value) >= 3
    if link["space"] is not None:
        if _SETTING.search(name) and _LINE_END.match(text, end) and not looks.is_prose(value):
            return True
        if holds is not Holds.PASSWORD:
            return looks.is_random(value, 12)
        return looks.is_random(re.sub(r"[!@#$^&*]", "", value), 6) or (len(value) >= 4 and value.isdecimal())
    if value.isdecimal():
        return len(value) >= (4 if holds is Holds.PASSWORD else 6)
    if link["colon"] and value.isascii() and value.isalpha() and _KEY.search(name) and _LINE_END.match(text, end):
        return value.lower() not in names.listed("prose")
    may_be_a_word = bool(link["colon"] or (holds is Holds.PASSWORD and "to" not in link["verb"]))
    is_label = link["colon"] and not _DETERMINER.search(name) and not (value.istitle() and holds is Holds.TOKEN)
    stands_alone = is_label or _CLAUSE_END.match(text, end)
    return not looks.is_prose(value, may_be_a_word=may_be_a_word and bool(stands_alone))


def _is_variable(text: str, value: str, end: int, link: re.Match[str]) -> bool:
    """`self.token = token`, `{"token": new_token}` and `login(token=token)`."""
    if not _VARIABLE.fullmatch(value):
        return False
    if (link["quoted"] and link[0].rstrip() != link["quoted"]) or (
        link[0] == " = " and _IN_CODE.search(text, max(0, link.start() - 120), link.start())
    ):
        return True
    return text.endswith(value.rpartition("_")[2], 0, link.start()) and text.startswith((",", ")"), end)


def _may_run_on(text: str, name_start: int, link: re.Match[str]) -> bool:
    """A password has several words only where its line or field is its own, and not in `PASSWORD=x ./run`."""
    name, before = text[name_start : link.start()], text[max(0, name_start - 120) : name_start]
    if link["space"] is not None or _DETERMINER.search(before + name):
        return bool(link["verb"]) and name.lower().endswith("phrase")
    if link["verb"]:
        return name.lower().endswith("phrase")
    if link["colon"]:
        return True
    return not (link[0] == "=" and (name.isupper() or name[0] == "-")) and (
        before.endswith(";") or bool(_LINE_START.search(before))
    )
