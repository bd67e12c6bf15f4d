"""Reads the value that a name is set to: in JSON, YAML, reprs, headers, URLs, code, XML and flags."""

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
      )
    | (?::\ [\w\[\]|.&' ]{{2,24}}(?=\ =\ )|\[\d*\]|\]|\)(?==)|%5[Dd])?      # password: str = x, user[password]=x
      [ \t]{{0,40}}(?P<equals>=>|[:?]=|=(?!=)|%3[Dd]|%22%3[Aa]%22           # password=x
        | (?:[=!]==?|<-|LIKE)(?=\ ?{QUOTE}))                                # password == "x"
      (?:(?<=\s=)\ {{1,8}}|(?<=[>?]=)\ |(?<=>)\ |\s++(?={QUOTE}))?
    | (?P<element>(?:\ [\w:-]{{1,40}}=[^<>]{{1,200}})?>\s{{0,40}}(?:<!\[CDATA\[)?)          # <password>x</password>
      (?=(?P<content>(?>(?:\s*+(?!\]\]>)[^<>\s]){{1,4096}}))(?:\]\]>)?\s{{0,40}}</)
    | (?:\ for\ [\w@.-]{{1,40}}(?=:)                                        # the password on the new VM is x.
        | (?<=assword|sphrase)\ (?:for|of|on|at)(?:\ [\w-]{{1,20}}+){{1,4}}?(?=\ is\ [a-z-]{{5,40}}+(?![^\s.,"\\])))?
      (?:\*\*|`|</\w{{1,6}}>)?[ ]{{0,40}}
      (?P<colon>::(?=\ )|:-(?=[^\s}}]++\}})|[:：]|(?<=\ )is\b|[是为])             # password: x, ${{PASSWORD:-x}}
      (?:\*\*?(?=\s)|</(?!t)\w{{1,6}}>)?[ \t　]{{0,40}}(?:(?:!!str|&\w++)\ )?
    | (?P<space>(?<=[a-z])\f{{0,4}}\n\ {{0,40}}-\ |[ \t]{{0,40}})                     # --password x, PASSWORD 'x'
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
_NUMBER = regex(r"-?\d[\d.eE+-]*+(?![A-Za-z])")
_LITERAL = regex(r"(?:true|false|null|True|False|None)\b")
# "phone number on file is (415)", "SSN#001" and "卡号是4111"; not "send the order to 415".
_NUMBER_LEAD = regex(
    r"(?P<words>(?: (?:for|of|on) (?:the |your )?[\w@.-]{1,40}| \([\w ]{1,20}\))?(?: (?:is |was )?(?:\w++ )?to\b)?)"
    r"(?: is| was|[是为為])?(?:</dt>\s*<dd>|[:：#*`/\s]){0,6}(?:\((?!\+?\d{1,5}\)))?"
)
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
# Code that fetches a secret: `os.environ["X"]`, `Hash::make(`, `Vec<u8>`, `$row->pw`, `:new` or `<%= x %>`.
_CODE = regex(
    r"""!\(|\(?(?:[A-Za-z_]\w{0,60}+(?:(?:\.|::)\w{1,60}+){1,5}|[A-Za-z_]{3,60}+|[a-z]++_\w{1,60}+)"""
    r"""[(\[](?:[\s"'`\\)A-Za-z_{]|[*$:][a-z_]{2}|\$?:?-?\d{1,2}[\]),:])"""
    r"|\$[({]|\$[a-z_]++->|\$_[A-Z]++\[|(?:await|async) |\[[^\]]{1,80}\]\(|<%|<[a-z ]++>|(?<= ):[a-z_]++(?![^\s,;)])"
    r"|(?:self|this|exports|os|process|settings|config|args|request|req|var|env|random_password)\.[A-Za-z_]"
    r"|(?:Read|ConvertTo)-[A-Z]|[A-Z][a-z]++<\w[\w<, ]{0,60}+>"
)
# What stands before a name in a program and not in a file of settings: `self.`, `user, ` or indentation.
_IN_CODE = regex(r"(?:(?:self|this|exports)\.|(?:\w,|const|let|var) |\n {4,80}|\n  [\w.]+\.)\w*+\Z")
_VARIABLE = regex(r"[A-Za-z_.]++")
# "db_password: amazing" and a line "password: starling" are settings, however like a remark they read.
_SETTING = regex(r"""(?:[^\W_]_[^\W_]++|(?<![^\s"])password)\Z""")
_LAST_WORD = regex(r'[A-Za-z]++ *+(?:[\r\f\n"\\]|$)')
_CLAUSE_END = regex(r"[^\s\w]| *+(?:[\r\f\n]|$)")
_COOKIES = regex(r"""[^\s"'\\;=(]++=[^\s"'\\;]*+(?>(?:; ?[^\s"'\\;=]++=[^\s"'\\;]*+)*)""")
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
        lead = _NUMBER_LEAD.match(text, name_end if link["space"] is not None else at)
        is_named = lead and not (lead["words"] and holds is Holds.REFERENCE)
        return secrets_in(scan, lead.end(), lead.end() + 60, holds) if lead and is_named else []
    return _bare_value(scan, name_start, link, holds, is_field) if is_field or link["colon"] else []


def _is_linked(text: str, name_start: int, link: re.Match[str], holds: Holds, is_flag: bool) -> bool:
    """Some links mean something only in the right company."""
    if link["pair"]:
        opening = _FIRST_ITEM.search(text, max(0, name_start - 60), name_start)
        return is_flag or bool(opening and (opening[1] != "[" or holds is Holds.HEADER))
    is_noun = text[name_start : link.start()] in ("pass", "Pass", "PASS", "secret", "Secret", "secrets")
    if link["space"] and not is_flag and ("\n" in link[0] or is_noun):  # `Secret "tls2" not found`
        return False
    return not link["element"] or text.endswith(("<", ":"), 0, name_start)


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
    end = at + len(value)
    is_code = _CODE.match(text, at) and ("](" in value or not looks.is_jumbled(value))
    if is_code or _is_variable(text, name_start, value, end, link):
        return []
    is_secret = is_field or _is_secret_word(text, name_start, value, end, link, holds)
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


def _is_secret_word(text: str, name_start: int, value: str, end: int, link: re.Match[str], holds: Holds) -> bool:
    """A word after a colon that its sentence goes on from is left to be weighed."""
    if holds is Holds.HEADER:  # `auth: AuthType`
        return looks.is_random(value, 6)
    if value.isdecimal():
        return len(value) >= (4 if holds is Holds.PASSWORD else 6)
    if link["colon"] == ":" and _SETTING.search(text, name_start, link.start()) and _LAST_WORD.match(text, link.end()):
        return value.lower() not in names.listed("prose")
    is_label = (
        link["colon"] != "is" and value.islower() and (link[0] == ":" or text[name_start - 1 : name_start] in '\n"')
    )
    may_be_a_word = (holds is Holds.PASSWORD or link["colon"] != "is") and (is_label or _CLAUSE_END.match(text, end))
    return not looks.is_prose(value, may_be_a_word=bool(may_be_a_word))


def _is_variable(text: str, name_start: int, value: str, end: int, link: re.Match[str]) -> bool:
    """`self.token = token`, `{"token": new_token}`, `login(token=token)` and `token: answer.accessToken`."""
    if not _VARIABLE.fullmatch(value):
        return False
    if (link["quoted"] and link[0].rstrip() != link["quoted"]) or (
        link[0] == " = " and _IN_CODE.search(text, max(0, link.start() - 120), link.start())
    ):
        return True
    is_namesake = names.words_in(value)[-1:] == names.words_in(text[name_start : link.start()])[-1:]
    return is_namesake and (text.startswith((",", ")"), end) or (" " in link[0] and "." in value))


def _may_run_on(text: str, name_start: int, link: re.Match[str]) -> bool:
    """A password has several words only where its line or field is its own, and not in `PASSWORD=x ./run`."""
    name, before = text[name_start : link.start()], text[max(0, name_start - 120) : name_start]
    if link["space"] is not None or link["colon"] in ("is", "是", "为") or _DETERMINER.search(before + name):
        return link["colon"] == "is" and name.lower().endswith("phrase")
    if link["colon"]:
        return True
    return not (link[0] == "=" and (name.isupper() or name[0] == "-")) and (
        before.endswith(";") or bool(_LINE_START.search(before))
    )
