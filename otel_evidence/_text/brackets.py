"""Reads JSON, Python reprs and tuples, whole or cut short. One pass finds the brackets; the rest waits until needed."""

import re

from otel_evidence._text.fields import Field, Layout, MakePart, Record

_MAX_DEPTH = 40
_STRING = r""""[^"]*+"?|(?<![^\W_bur])'[^']*+'?"""
# "Decimal('1.50')", "datetime.date(2026, 3, 5)": values, although they have brackets.
_WRAPPED = r"(?:Decimal|UUID|Timestamp|ObjectId|(?:datetime\.)?(?:date|time|datetime|timedelta)|np\.\w{1,12})"
_INSIDE = r"\((?:[^()]|\([^()]{0,80}\)){0,160}\)"
_BRACKET = re.compile(
    rf"""(?>(?:[^"'(){{}}\[\]]++|{_STRING}|'|(?:(?<=mal|UID|amp|tId|ate|ime|lta|t64|t32)){_INSIDE})*)([(){{}}\[\]]|\Z)"""
)
# The same for text without apostrophes and round brackets, in half the time.
_JSON_BRACKET = re.compile(r"""[^"{}\[\]]*+(?>(?:"[^"]*+"?[^"{}\[\]]*+)*)([{}\[\]]|\Z)""")
# `"key": value`, `key=value` or a value alone. A key before a bracket has no value.
_PAIR = re.compile(
    r"""(?=[^\s,])(?:(?:"([^"]*+)"|'([^']*+)'|([\w.-]{1,60}+)) ?[:=](?!//|[0-9][0-9]\b(?<=[0-9]:..))\s*+)?"""
    rf"""(?:"([^"]*+)"?|[bur]?'([^']*+)'?|{_WRAPPED}\('([^']*+)'[^)]{{0,60}}\)|((?>(?:{_WRAPPED}{_INSIDE}|[^,\n])+)))?"""
)
#: '{"', "[(", "[1, ", "Order(id="; not "[INFO]", "[1] Title" or "(see below)".
OPENING = re.compile(
    r"""\{\s*+(?:["'}]|\w{1,40}: )|\[\s*+(?:[{\[("'\]]|-?[0-9.]{1,30},\s*[-0-9]|\w{1,40}\()|\((?:'|-?[0-9.]{1,30},)"""
    r"|[A-Z]\w{1,40}\((?=\w{1,40}=)"
)
_HEADINGS = frozenset(["columns", "headers", "header", "fields", "cols", "column_names"])


def read_brackets(text: str, start: int, base: int, make: MakePart, columns: tuple[str, ...] = ()) -> Record:
    """The record that opens at `start`. `base` is where `text` stands in the whole result."""

    def read(record: Record) -> list[Field | Record]:
        return _parts(record, text, base, make)

    stack: list[Record] = []
    root = None
    too_deep = 0
    is_json = "'" not in text and "(" not in text
    for found in (_JSON_BRACKET if is_json else _BRACKET).finditer(text, start):
        mark, at = found[1], base + found.end()
        if not mark:
            break
        if mark in "{[(":
            if len(stack) == _MAX_DEPTH:
                too_deep += 1
                continue
            record = Record(at - 1, base + len(text), Layout.LIST if mark == "[" else Layout.OBJECT, "", read, [])
            if stack:
                stack[-1].known.append(record)
            root = root or record
            stack.append(record)
        elif too_deep:
            too_deep -= 1
        elif stack:
            stack.pop().end = at
            if not stack:
                break
    root = root or Record(base + start, base + len(text), Layout.OBJECT, known=[])
    root.columns = columns
    return root


def _parts(record: Record, text: str, base: int, make: MakePart) -> list[Field | Record]:
    parts: list[Field | Record] = []
    at = text.find("{" if record.layout is Layout.OBJECT else "[", record.start - base, record.start - base + 1)
    at = (at if at >= 0 else _opening(text, record.start - base)) + 1
    is_row = record.layout is Layout.OBJECT and text[at - 1] != "{"
    columns = record.columns
    end = record.end - base - (text[record.end - base - 1] in ")]}")
    is_list = record.layout is Layout.LIST
    for child in (*(part for part in record.known if isinstance(part, Record)), None):
        if is_list and child and child.layout is Layout.OBJECT and not text[at : child.start - base].strip(", \n"):
            child.key, child.columns, at = record.key, columns, child.end - base  # most rows, which need no more
            parts.append(child)
            continue
        stop = child.start - base if child else end
        key, key_start = record.key if record.layout is Layout.LIST else "", None
        for pair in _PAIR.finditer(text, at, stop) if stop - at > 2 or text[at:stop].strip(", \n") else ():
            named, group = pair[1] or pair[2] or pair[3], pair.lastindex or 0
            if child and pair.end() == stop and group not in (4, 5, 6):
                key, key_start = named or key, base + pair.start()
            elif group > 3:
                if not named and is_row:
                    named = columns[len(parts)] if len(parts) < len(columns) else f"#{len(parts)}"
                value = pair[group].rstrip() if group == 7 else pair[group]
                parts.append(
                    make(base + pair.start(), base + pair.end(), named or key, value, base + pair.start(group))
                )
        if child:
            at = child.end - base
            child.key, child.start = key, child.start if key_start is None else key_start
            if parts and isinstance(last := parts[-1], Record) and last.key in _HEADINGS and last.key != key:
                columns = tuple(field.text for field in last.fields) or columns
            child.columns = columns
            if child.layout is record.layout is Layout.LIST and not child.known:
                child.layout = Layout.OBJECT  # a list in a list is a row
            parts.append(child)
    return parts


_KEY_THEN_BRACKET = re.compile(rf"""(?>(?:[^"'(\[{{]++|{_STRING}|')*)""")


def _opening(text: str, start: int) -> int:
    """A record's start is that of its key, once its parent has been read."""
    before = _KEY_THEN_BRACKET.match(text, start)
    return min(before.end() if before else start, len(text) - 1)
