"""Finds what looks like a password close to a credential's name, in any wording, language or syntax."""

from collections.abc import Iterator

from otel_evidence._redaction import fields, looks, names
from otel_evidence._redaction.detectors import Scan, Secret, credential, regex
from otel_evidence._redaction.escapes import BLANK
from otel_evidence._redaction.names import Holds
from otel_evidence._redaction.values import QUOTE, end_of, secrets_in

_MAX_WORDS, _MAX_CHARS = 10, 200
_SIGNS = " )]}'\"\\`"
_CHAR = r"""[^\s"'\\`,;|(){}\[\]<>=\x7f-\U0010ffff]"""
_PART = regex(
    # The end of a line, a sentence or a clause; the key of another field; a word.
    rf"""(?P<end>[\r\f\n。，；]|[.?!;](?:\s|$)|(?<=\w), |&(?=\w++=)|\$\{{)"""
    rf"""|(?P<key>(?:(?<=\w=)|(?<![\w@:/.-]))[A-Za-z_][\w.-]*+(?={QUOTE}: ?[^\w\s]|: |=[^=\s]| = )|--[a-z-]++)"""
    rf"""|(?P<word>{_CHAR}(?:{_CHAR}|[)=](?=\w))*+=*+)"""
)
_CODE = regex(r"\d{6}(?![\w-]|[.,]\d)")
# The "bob:" of `echo bob:x`, and the "G-" of "G-482913".
_OWNER = regex(r"\w++:|[A-Z]-(?=\d{6})")
_REST = regex(rf"{_CHAR}*+=*+")
# The rest of a line that leads to the next: signs alone, or words up to a colon or the start of a here-document.
_LEAD_IN = regex(r"""(?:[^\w\r\f\n]{0,20}+|[^\r\f\n]{1,200}?(?::|EO[FT]))(?=[ *'"\\]*+[\r\f\n])[ *'"\\]*+""")
# A word alone on the next line, perhaps in a code fence, in quotes, as an item of a list or in reply to a question.
_NEXT_LINE = regex(
    r"""(?:(?<=\?)\s{1,9}+(?:\w++: )?(?:It's |It is )?|\s{1,80}+(?:```\w{0,12}\s{1,9}+|`|\d++[.)] |[-*] )?)"""
    rf"""(?:{QUOTE})?(\d{{4}} \d{{4}}|[^\s"'\\`]++)(?<!,)(?=[\r\f\n"'\\`]|$)"""
)
# A PIN, or a code for one use: "4821 9930" and "a1b2c-3d4e5", but not a date.
_SHORT_CODE = regex(r"\d{4,8}|(?=.*\d)[^\W_]{4,5}[ -][^\W_]{4,5}")
# "Use x as the", "x is your", `value = 'x' WHERE name = '` and `echo x >`, up to a name.
_BEFORE = regex(
    rf"""(?<!{_CHAR})(?:({_CHAR}++)[`"'\\*]*+ (?:is|as|into) (?:the|your|my|our|a) (?:[\w-]++ ){{0,3}}"""
    rf"""|(?i:value) ?= ?{QUOTE}({_CHAR}++){QUOTE} (?i:where) \w++ ?= ?{QUOTE}"""
    rf"""|(?:echo|printf) (?:-n )?(?:{QUOTE})?({_CHAR}++)(?:{QUOTE})? ?[|>][^\n;&]*)\Z"""
)
_BEFORE_CUES = (" is ", " as ", " into ", " where ", "echo ", "printf ")


def after(scan: Scan, name_end: int, holds: Holds, *, is_strict: bool) -> list[Secret]:
    """With `is_strict`, only a jumble of characters counts."""
    if found := _in_sentence(scan, name_end, holds, is_strict):
        return found
    if not (lead := _LEAD_IN.match(scan.text, name_end)):
        return []
    is_strict &= not lead[0].strip(_SIGNS)
    return [*_in_next_lines(scan, lead.end(), is_strict, may_be_codes=holds is Holds.PASSWORD and len(lead[0]) == 1)]


def _in_sentence(scan: Scan, name_end: int, holds: Holds, is_strict: bool) -> list[Secret]:
    text, last = scan.text, ""
    for count, part in enumerate(_PART.finditer(text, name_end, name_end + _MAX_CHARS)):
        scan.spend(3)
        if part["end"] or count > _MAX_WORDS:
            return []
        if part["key"] and last not in ("for", "of"):
            if names.is_a("value", part[0]) or part[0] == "--body":
                return fields.value_after(scan, *part.span(), holds)
            is_setting = part[0][0] == "-" or text.startswith("=", part.end())
            if is_setting and names.is_a("about", part[0]) and not names.is_a("naming", part[0]):
                last = "about"  # `--type String`, whose value is passed over
                continue
            # In "Senha temporária: x", the key is still the credential's name.
            is_own = text[name_end : part.start()] in (" ", ": ") or (count > 1 and text.startswith(": ", part.end()))
            if part[0][0] != "-" and (is_setting or not is_own):
                return []
        end = end_of(_REST, text, part.end())
        if count < 3 and holds is Holds.PASSWORD and (code := _CODE.match(text, part.start())):
            return [credential(text, *code.span())]
        if last not in names.listed("elsewhere") and (found := _secret(text, part.start(), end, is_strict)):
            return found
        if part[0][0] == BLANK:  # redacted before
            return []
        last = last if part[0] == "as" else part[0].lower()
    return []


def before(scan: Scan, name_start: int, holds: Holds) -> list[Secret]:
    earliest = max(0, name_start - 100)
    lead = scan.text[earliest:name_start]
    if any(map(lead.lower().__contains__, _BEFORE_CUES)) and (said := _BEFORE.search(scan.text, earliest, name_start)):
        scan.spend(20)
        start, end = said.span(said.lastindex or 0)
        start = end_of(_OWNER, scan.text, start)
        is_code = holds is Holds.PASSWORD and 4 <= end - start <= 8 and scan.text[start:end].isdecimal()
        return [credential(scan.text, start, end)] if is_code else _secret(scan.text, start, end, False)
    return []


def _in_next_lines(scan: Scan, at: int, is_strict: bool, *, may_be_codes: bool) -> Iterator[Secret]:
    while line := _NEXT_LINE.match(scan.text, at):
        start, end, at = line.start(1), line.start(1) + len(line[1].rstrip(".")), line.end()
        if is_strict:
            found = _secret(scan.text, start, at, is_strict)
        else:
            is_code = may_be_codes and _SHORT_CODE.fullmatch(scan.text, start, end)
            found = secrets_in(scan, start, end, Holds.PASSWORD if is_code else Holds.LIKELY)
        if not found:
            return
        yield from found


def _secret(text: str, start: int, end: int, is_strict: bool) -> list[Secret]:
    word = text[start:end].strip("*:.")
    is_code = text.endswith("{", 0, start) or text.startswith("(", end)
    if is_code or not looks.is_like_a_password(word):
        return []
    start = text.find(word, start)
    is_secret = not is_strict or looks.is_like_a_key(word) or looks.is_jumbled(word)
    return [credential(text, start, start + len(word))] if is_secret else []
