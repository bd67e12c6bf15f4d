"""Finds the secrets in what a name holds as a whole: a list, an object, or an indented block of YAML."""

import re
from collections.abc import Iterator

from otel_evidence._redaction import names, values
from otel_evidence._redaction.detectors import Scan, Secret, credential, regex
from otel_evidence._redaction.names import Holds
from otel_evidence._redaction.values import QUOTE, secrets_in

_ITEM_KEY = regex(rf"""\s*+(?:{QUOTE}([^"'\\]{{0,200}}+){QUOTE}|([\w.-]{{1,60}}+))\s?[:=]\s*+""")
# YAML: the end of a line, perhaps after the "|" that starts a block of text; and each line below it.
BLOCK_START = regex(r"([|>][+\-1-9]{0,2})?[ \r\f]*+(?=\n)")
_BLOCK_LINE = regex(r"\s*\n( *+)(- )?(?:([\w./-]{1,80}+):(?: ++|(?=[\r\f\n])))?")
# A value alone on the next line, perhaps in a code fence.
_NEXT_LINE = regex(r"""\s{1,20}+(?:```\w{0,12}\s{1,9}+|`)?([^\s"'\\`]++)(?=[\r\f\n"'\\`]|$)""")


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
            start, end = values.stripped(scan, start, end)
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
    own = values.LINE_START.search(text[max(0, name_start - 120) : name_start])
    depth, text_depth = len(own[1]) if own else 0, 0 if block[1] else None
    while own and (line := _BLOCK_LINE.match(text, at)) and len(line[1]) + bool(line[2]) > depth:
        scan.spend(3)
        is_text = text_depth is not None and len(line[1]) > text_depth
        start = line.end(1) if is_text else line.end()
        if (opening := values.STRING_START.match(text, start)) and not is_text:
            start, at = opening.end(), values.string_end(scan, opening.end(), opening[1])
            end, at = at, values.end_of(values.REST_OF_LINE, text, at + len(opening[1]))
        else:
            at = values.end_of(values.REST_OF_LINE, text, start)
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


def on_next_line(scan: Scan, at: int, holds: Holds) -> list[Secret]:
    line = _NEXT_LINE.match(scan.text, at)
    if line and (holds in names.NUMBERS or values.looks_random(line[1], 6)) and not _ITEM_KEY.match(line[1]):
        return secrets_in(scan, *line.span(1), holds)
    return []
