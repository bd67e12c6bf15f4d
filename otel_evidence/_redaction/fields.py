"""Finds the value that follows a name: in JSON, YAML, reprs, headers, URLs, code, XML and prose."""

import re
from collections.abc import Iterator

from otel_evidence._redaction import names, values
from otel_evidence._redaction.detectors import Scan, Secret, credential, regex
from otel_evidence._redaction.names import Holds
from otel_evidence._redaction.values import QUOTE, secrets_in

# What stands between a name and its value.
_LINK = regex(
    rf"""
      (?P<quoted>{QUOTE})(?:
          \]?\s{{0,8}}(?::|=>|=)\s{{0,40}}                                  # "password": x
        | (?P<pair>,\s{{0,40}})(?=b?{QUOTE})                                # ("password", "x")
      )
    | (?::\ [\w\[\]|. ]{{2,24}}(?=\ =\ ))?[ \t]{{0,40}}                     # password: str = x
      (?P<equals>=>|:=|=(?!=)|%3[Dd])(?:(?<=\s=)\ {{1,8}}|(?<=>)\ |\ (?={QUOTE}))?          # password=x
    | (?P<element>(?:\ [\w:-]{{1,40}}=[^<>]{{1,200}})?>\s{{0,40}}(?:<!\[CDATA\[)?)          # <password>x</password>
      (?=(?P<content>(?:\s*+(?!\]\]>)[^<>\s]){{1,4096}}+)(?:\]\]>)?\s{{0,40}}</)
    | (?P<call>\()(?={QUOTE})                                               # setPassword("x")
    | (?P<of>\ (?:for|of|on)\ (?:the\ |your\ |user\ )?[\w@.-]{{1,40}}(?:\ (?:account|user|database))?
        | \ (?:provided|given|used|entered|supplied) | \ \([\w ]{{1,20}}\))?                # password for bob is x
      (?:
          (?:\*\*|`|</\w{{1,6}}>)?[ ]{{0,40}}(?P<colon>[:：]|(?<=</dt>)\s*<dd>)             # password: x
          (?:\*\*(?=\s)|</(?!t)\w{{1,6}}>)?[ \t　]{{0,40}}
        | (?P<verb>\ (?:is|was|to|(?:is|was|has\ been)\ (?:now|(?:set|reset|changed)\ to)):?\ # password is x
                 | \ is:(?=[\r\f\n])
                 | \ ?已?(?:是|为|為|(?:重置|设置|设|修改|改)[为成])[:：]?\ ?)
      )
    | (?P<space>(?<=[a-z])\f{{0,4}}\n\ {{0,40}}-\ |[ \t]{{0,40}})           # --password x, 密码123456
    """,
    re.VERBOSE,
)
# """x""", `x`, **x** and “x”.
_MARKS = regex(rf"((?:{QUOTE}){{3}})(?=[\w\s])|`|\*\*(?!\*)|[“「‘]")
_CLOSING = {"“": "”", "「": "」", "‘": "’"}
# The quote in `"Enter password:", "next"` closes a string.
_AFTER_STRING = regex(r"; |[,:]\s{0,40}\\{0,7}[\"'{\[\d]|\s{0,40}[}\])]{1,20}(?:[,;\s\"\\]|$)|$| [+%] |\.format|[\r\n]")
# "Reset your password: head to Settings" is a sentence; "password: swordfish was refused" is a log line.
_DETERMINER = regex(r"(?i)\b(?:your|the|a|this) (?:\w+ ){0,2}\w+$")
# What stands before a name that starts its line or string, with its indentation as the group.
_LINE_START = regex(r"""(?:^|[\n"'])( *+(?:[-*] )?)[*\w.-]*+(?: \w*+)?\Z""")
# Ends at white space, a closing quote, Chinese, or the next field: `p@ss,w0rd` is one value, `x&user=bob` is not.
_BARE = regex(
    r"""(?:[^\s"'\\&;,<\u2018-\u201d\u3000-\u9fff\uff00-\uffef]++
         | [&;,](?![\w.-]{1,40}=|(?<=;)[\w ]{1,40}=|[\s"'\\]|$)
         | '(?=\w) | <(?!/|br) | \\++(?=[^\s"']))++
      | [\u4e00-\u9fff]{1,64}+[A-Za-z0-9]*+""",
    re.VERBOSE,
)
# More words on the line, up to a comment, a remark in brackets or the next field.
_MORE_WORDS = regex(r"""(?:(?<![,;]) (?![#(|/-]|[\w.-]{1,40} ?[:=])(?:[^\s"'\\;<\u2000-\uffff]|'(?=\w))++){1,24}+""")
# `os.environ["X"]`, `get_token()` and `self.password` are code that fetches a secret.
_CODE = regex(
    r"""(?:[A-Za-z_]\w{0,60}+(?:\.\w{1,60}+){1,5}|[A-Za-z_]{3,60}+)[(\[](?:[\s"'\\)A-Za-z_{]|0[\])])|\$[({]|await\b|\[[^\]]{1,80}\]\("""
    r"|(?:self|this|os|process|settings|config|args|request|req|var|env)\.[A-Za-z_]"
)
# What stands before a name in a program and not in a file of settings: `self.`, `user, ` or indentation.
_IN_CODE = regex(r"(?:self\.|this\.|\w, |\n {4,80})\w*+\Z")
_VARIABLE = regex(r"[A-Za-z_.]++")
_NUMBER = regex(r"-?\d[\d.eE+-]*+(?![A-Za-z])")
_LITERAL = regex(r"(?:true|false|null|True|False|None)\b")
_REST_OF_LINE = regex(r"""(?:[^\r\n\f"'\\]++|(?<==)\\{0,7}"[^"\r\n]{0,500}"(?=[,;\s]|$)|(?<=\w)'(?=\w))*+""")
_COOKIES = regex(r"""[^\s"'\\;=]++=[^\s"'\\;]*+(?:; ?[^\s"'\\;=]++=[^\s"'\\;]*+)*+""")
_CLAUSE_END = regex(r"""[^\s\w]|\ ?(?:$|[\r\n\f(]|[^\x00-\x7f])|\ (?:and|for|then|please|but|\w{1,20}[:=])""")
_ITEM_KEY = regex(rf"""\s*+(?:{QUOTE}([^"'\\]{{0,200}}+){QUOTE}|([\w.-]{{1,60}}+))\s?[:=]\s*+""")
# YAML: the end of a line, perhaps after the "|" that starts a block of text; and each line below it.
_BLOCK_START = regex(r"([|>][+\-1-9]{0,2})?[ \r\f]*+(?=\n)")
_BLOCK_LINE = regex(r"\s*\n( *+)(- )?(?:([\w./-]{1,80}+):(?: ++|(?=[\r\f\n])))?")
# A value alone on the next line, perhaps in a code fence.
_NEXT_LINE = regex(r"""\s{1,20}+(?:```\w{0,12}\s{1,9}+|`)?([^\s"'\\`]++)(?=[\r\f\n"'\\`]|$)""")
# Up to ten words, as far as the end of the sentence, the line or the string, the next field or a link.
_CLAUSE = regex(
    r"""(?:[ =]{0,3}<<-?\w{1,9}\s{1,9})?(?:[ \t]{0,9}+(?!\w{1,30}(?:=|: )|http)(?:[^\s"\\&|]|&(?=quot;)){1,200}+"""
    r"""(?<![.?])){0,10}+(?: (?!http)[^\s"\\&|=]{1,200}+)?"""
)
_JUMBLE = regex(r"[A-Za-z0-9][\w!@#$^*+-]{7,}+", re.ASCII)
_NUMBER_LEAD = regex(r"[#*` ]{0,4}")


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
    if text.startswith(("{", "[", "("), at) and (is_field or link["colon"]):
        found = list(in_brackets(scan, at, holds, quoted))
        if found or quoted or values.STRING_START.match(text, at + 1):
            return found
    if quoted:
        if number := _NUMBER.match(text, at):
            return [secret._replace(quote=quoted) for secret in secrets_in(scan, *number.span(), holds)]
        if literal := _LITERAL.match(text, at):
            is_hidden = holds is Holds.DROPPED and literal[0].lower() in ("true", "false")
            return [Secret(*literal.span(), literal[0], quote=quoted)] if is_hidden else []
    if (link["colon"] or link["verb"]) and (block := _BLOCK_START.match(text, at)):
        return list(in_block(scan, name_start, block, holds)) or _on_next_line(scan, at, holds)
    if holds in names.NUMBERS:
        return secrets_in(scan, _end(_NUMBER_LEAD, text, at), at + 60, holds)
    return _bare(scan, name_start, link, holds, is_field)


def jumble_after(scan: Scan, name_end: int) -> list[Secret]:
    """However a sentence or a line is worded, a jumble of characters soon after a credential's name is its value."""
    clause = _CLAUSE.match(scan.text, name_end)
    end = clause.end() if clause else name_end
    scan.spend((end - name_end) // 8)
    words = _JUMBLE.finditer(scan.text, name_end, end)
    return [credential(scan.text, *word.span()) for word in words if values.is_jumbled(word[0])][:1]


def _is_linked(text: str, name_start: int, link: re.Match[str], holds: Holds, is_flag: bool) -> bool:
    """Some links mean something only in the right company."""
    before = text[max(0, name_start - 9) : name_start]
    if link["pair"]:
        return is_flag or before.rstrip("\\\"'b").endswith(("(", "[") if holds is Holds.HEADER else "(")
    if link["element"]:
        return before.endswith(("<", ":"))
    if link["call"]:
        return holds is not Holds.MAYBE and text[name_start : link.start()].lower().startswith(("set", "with", "pass"))
    if holds is Holds.REFERENCE:  # not "send the order to 415-555-0132"
        return not link["of"] and "to" not in (link["verb"] or "")
    if link["space"] and not is_flag and text[name_start : link.start()].lower() == "pass":  # a verb
        return False
    if link["space"] == "":
        return not text[link.start() - 1].isascii() or text[link.start() - 1] in "#."
    return is_flag or "\n" not in (link["space"] or "")


def in_brackets(scan: Scan, at: int, holds: Holds, quote: str = "", *, all_keys: bool = False) -> Iterator[Secret]:
    """The secrets in a list or object. With `all_keys`, no key makes its value harmless."""
    text, pending = scan.text, [at]
    while pending and holds is not Holds.MAYBE:
        opening = pending.pop()
        spans = list(values.items(scan, opening))
        if holds is Holds.DROPPED and opening == at:
            yield credential(text, at, min(len(text), spans[-1][1] + 1))._replace(quote=quote)
        is_login = holds is Holds.HEADER and text[opening] == "(" and len(spans) == 2  # auth=(user, password)
        for start, end in spans[is_login:]:
            if key := _ITEM_KEY.match(text, start, end):
                name, start = key[1] or key[2] or "", key.end()
                if holds in names.NUMBERS and name not in ("number", "value"):
                    continue
                if names.is_description(name) and not all_keys and holds is not Holds.DROPPED:
                    continue
            start, end = values.unquoted(scan, start, end)
            is_string = text[start - 1] in "\"'"
            if not is_string and text.startswith(("{", "[", "("), start, end):
                pending.append(start)
            elif (
                is_string or holds in names.NUMBERS or (not (key or quote) and values.looks_random(text[start:end], 6))
            ):
                yield from secrets_in(scan, start, end, holds)


def in_block(
    scan: Scan, name_start: int, block: re.Match[str], holds: Holds, *, all_keys: bool = False
) -> Iterator[Secret]:
    """The secrets in the lines of YAML that are indented below a name."""
    text, at = scan.text, block.end()
    own = _LINE_START.search(text[max(0, name_start - 120) : name_start])
    depth, text_depth = len(own[1]) if own else 0, 0 if block[1] else None
    while own and (line := _BLOCK_LINE.match(text, at)) and len(line[1]) + bool(line[2]) > depth:
        scan.spend(3)
        is_text = text_depth is not None and len(line[1]) > text_depth
        start = line.end(1) if is_text else line.end()
        if (opening := values.STRING_START.match(text, start)) and not is_text:
            start, at = opening.end(), values.string_end(scan, opening.end(), opening[1])
            end, at = at, _end(_REST_OF_LINE, text, at + len(opening[1]))
        else:
            at = _end(_REST_OF_LINE, text, start)
            end = start + len(text[start:at].rstrip())
        if not is_text:
            text_depth = len(line[1]) if text[start:end] in ("|", "|-", ">", ">-") else None
        key, value = line[3] or "", text[start:end]
        if is_text or all_keys or holds is Holds.DROPPED:
            is_secret = is_text or text_depth is None
        elif holds in names.NUMBERS:
            is_secret = not key
        else:  # a setting or a sentence is more likely here than a password that is a plain word
            is_secret = not names.is_description(key) and any(
                values.looks_random(word, 6) for word in value.split()[:1]
            )
            is_secret |= holds is Holds.PASSWORD and not key and " " not in value and not values.is_sentence(value)
        if is_secret:
            yield from secrets_in(scan, start, end, holds)


def block_start(text: str, at: int) -> re.Match[str] | None:
    return _BLOCK_START.match(text, at)


def _on_next_line(scan: Scan, at: int, holds: Holds) -> list[Secret]:
    line = _NEXT_LINE.match(scan.text, at)
    if line and (holds in names.NUMBERS or values.looks_random(line[1], 6)) and not _ITEM_KEY.match(line[1]):
        return secrets_in(scan, *line.span(1), holds)
    return []


def _bare(scan: Scan, name_start: int, link: re.Match[str], holds: Holds, is_field: bool) -> list[Secret]:
    """A value without quotes, where it takes some judgement to tell a secret from the rest of a sentence."""
    text, at = scan.text, link.end()
    if holds is Holds.DROPPED and link["colon"]:
        return secrets_in(scan, at, _end(_REST_OF_LINE, text, at), holds)
    if holds is Holds.HEADER:
        if scheme := values.SCHEME.match(text, at):
            at, is_field = scheme.end(), True
            if scheme[1]:
                return secrets_in(scan, at, _end(_REST_OF_LINE, text, at), holds)
        elif cookies := _COOKIES.match(text, at):
            return secrets_in(scan, at, cookies.end(), holds)
    whole = text[at : _end(_BARE, text, at)]
    scan.spend(len(whole) // 50)
    value = whole.rstrip(".:>)]}`")
    if not value.strip("([{,\0") or values.is_empty(whole) or values.is_empty(value) or _CODE.match(text, at):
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
        is_random = values.looks_random(value, 6)
        is_setting = is_secret and " = " in link[0] and not is_random
        if is_setting or not values.is_sentence(more[0] if is_secret else phrase):
            found = [*found[:is_random], credential(text, at, at + len(phrase))]
    return found


def _is_secret_word(text: str, value: str, end: int, link: re.Match[str], holds: Holds, is_field: bool) -> bool:
    name = text[max(0, link.start() - 30) : link.start()]
    if is_field:
        # PWD is also the shell's working directory.
        return not _is_variable(text, value, end, link) and not (value.startswith("/") and name.endswith("PWD"))
    if holds is Holds.HEADER:  # `auth: AuthType`
        return values.looks_random(value, 6)
    if link["space"] is not None:
        if holds is not Holds.PASSWORD:
            return values.looks_random(value, 12)
        return values.looks_random(re.sub(r"[!@#$^&*]", "", value), 6) or (len(value) >= 4 and value.isdecimal())
    if value.isdecimal():
        return len(value) >= (
            3 if name.lower().endswith(("cvv", "cvc", "code")) else 4 if holds is Holds.PASSWORD else 6
        )
    may_be_a_word = bool(link["colon"] or (holds is Holds.PASSWORD and "to" not in link["verb"]))
    is_label = link["colon"] and not _DETERMINER.search(name) and not (value.istitle() and holds is Holds.TOKEN)
    stands_alone = is_label or _CLAUSE_END.match(text, end)
    return not values.is_prose(value, may_be_a_word=may_be_a_word and bool(stands_alone))


def _is_variable(text: str, value: str, end: int, link: re.Match[str]) -> bool:
    """`self.token = token`, `{"token": new_token}` and `login(token=token)`."""
    if not _VARIABLE.fullmatch(value):
        return False
    if link["quoted"] or (link[0] == " = " and _IN_CODE.search(text, max(0, link.start() - 120), link.start())):
        return True
    return text.endswith(value, 0, link.start()) and text.startswith((",", ")"), end)


def _may_run_on(text: str, name_start: int, link: re.Match[str]) -> bool:
    """A password has several words only where its line or field is its own, and not in `PASSWORD=x ./run`."""
    name, before = text[name_start : link.start()], text[max(0, name_start - 120) : name_start]
    if link["space"] is not None or _DETERMINER.search(before + name):
        return bool(link["verb"]) and name.lower().endswith("phrase")
    if link["verb"]:
        return name.lower().endswith("phrase")
    if link["colon"]:
        return True
    return not (link[0] == "=" and name.isupper()) and (before.endswith(";") or bool(_LINE_START.search(before)))


def _end(pattern: re.Pattern[str], text: str, at: int) -> int:
    match = pattern.match(text, at)
    return match.end() if match else at
