"""Reads XML as records. A parser would not say where each value stands, and would refuse a result that was cut."""

import re
from itertools import groupby

from otel_evidence._text.fields import Field, Layout, MakePart, Record

_NAME = r"(?:[\w.-]{1,40}:)?([A-Za-z_][\w.-]{0,60})"
_PAGE = "html|body|div|section|article|form|span|[uo]l|li|p"
_OPENING = re.compile(rf"\s*+(?:<[?!][^<>]*+>\s*+){{0,4}}<(?!(?:{_PAGE})\b){_NAME}[^<>]*+>\s*+<(?:\w|!--)")
_VALUE = r"""(?:"([^"<]*+)"|'([^'<]*+)')"""
_ATTRIBUTE = re.compile(rf"\s{_NAME}={_VALUE}")
# What is no well-formed tag stays text, as "<region name>" does.
_TAG = re.compile(
    rf"<(/?){_NAME}((?:\s++[\w:.-]++={_VALUE}){{0,60}})\s*+/?>|<!\[CDATA\[.*?(?:\]\]>|\Z)|<!--.*?(?:-->|\Z)", re.DOTALL
)
_IN_TEXT = frozenset(["a", "b", "i", "u", "em", "strong", "sub", "sup", "br", "span", "code"])
_CDATA, _MAX_DEPTH = "<![CDATA[", 40
#: It is read whole, so a longer text is left to the reader of lines, which reads only what is asked for.
_MAX_CHARS = 200_000


def is_xml(text: str) -> bool:
    """Its first element opens with another, so it is no prose between two tags. Tables have a reader of their own."""
    return len(text) <= _MAX_CHARS and _OPENING.match(text) is not None and "<table" not in text


def read_xml(text: str, base: int, make: MakePart) -> list[Field | Record]:
    stack, at = [Record(base, base + len(text), Layout.OBJECT, known=[])], 0

    def add_text(end: int) -> None:
        if content := text[at:end].strip().removeprefix(_CDATA).removesuffix("]]>"):
            start = base + text.index(content, at)
            stack[-1].known.append(make(start, start + len(content), stack[-1].key, content, start))

    for tag in _TAG.finditer(text):
        if tag[0].startswith(_CDATA) or (tag[2] in _IN_TEXT and text[at : at + 200].lstrip()[:1] != "<"):
            continue
        add_text(tag.start())
        at = tag.end()
        if not tag[2]:  # a comment
            stack[-1].known.append(Field(base + tag.start(), base + at, "", tag[0], base + tag.start(), True))
        elif not tag[1] and len(stack) < _MAX_DEPTH:
            given = [
                make(base + one.start(1), base + one.end(), one[1], one[2] or one[3] or "", base + one.end(1) + 2)
                for one in _ATTRIBUTE.finditer(text, *tag.span(3))
            ]
            stack.append(Record(base + tag.start(), base + len(text), Layout.OBJECT, tag[2], known=given))
        if (tag[1] or tag[0].endswith("/>")) and stack[-1].key == tag[2]:
            stack[-1].end = base + at
            _close(stack)
    add_text(len(text))
    while len(stack) > 1:
        _close(stack)
    return stack[0].known


def _close(stack: list[Record]) -> None:
    """An element with nothing but text is a field, and a run of elements with one name is a list."""
    element = stack.pop()
    runs = [list(run) for _, run in groupby(element.known, lambda part: part.key)]
    element.known = [
        run[0] if len(run) == 1 else Record(run[0].start, run[-1].end, Layout.LIST, run[0].key, known=run)
        for run in runs
    ]
    part: Field | Record = element
    if len(runs) == 1 and (element.known[0].key == element.key or len(runs[0]) > 1):
        part = element.known[0]
        part.start, part.end, part.key = element.start, element.end, element.key
    stack[-1].known.append(part)
