"""Citation marks in an answer, and the numbered passages or named documents that they point at."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from otel_evidence._checker.sources import Source
from otel_evidence._text.escapes import NEWLINE
from otel_evidence._text.spelling import lower

_KIND = r"(?:id|doc(?:ument)?|source|ref|passage|chunk|citation|文档|来源|资料|片段)"
_NUMBERS = r"[0-9]{1,3}(?: ?[,，、-] ?[0-9]{1,3}){0,8}"
_FILE = r"[\w./-]{1,80}\.(?:pdf|md|docx?|txt|html|xlsx|pptx)"
# "[1]", "[^2]", "[ID:4]", 【1】, 【4:0†faq】, "(Passage 1)", "[faq.md]", "(source: faq.md, p. 3)"
_MARK = re.compile(
    rf"(?:[\[【]\^?(?:{_KIND}[ :_#-]{{0,2}})?(?P<numbers>{_NUMBERS})[\]】]|【[0-9:]{{1,8}}†[^】]{{0,80}}】"
    rf"|\((?!id){_KIND}s?[ :#]{{0,2}}(?P<more>{_NUMBERS})\)|##(?P<tagged>[0-9]{{1,3}})\$\$"
    rf"|(?:[\[【](?:{_KIND}: ?)?|\({_KIND}: ?)(?P<file>{_FILE})(?:[,，#: ][^\]】)]{{0,30}})?[\]】)](?!\())"
)
# "ID: 0", "[1] ", "passage 2:" at the start of a line, or '"id": 1' anywhere.
_HEADING = re.compile(
    rf"""(?:^|(?<=[\n{NEWLINE}"]))[ #-]{{0,4}}(?:[\[【](?:{_KIND}[ :_#]{{0,2}})?([0-9]{{1,3}})[\]】]"""
    rf"""|{_KIND}(?:_id)?["']?[ :_#]{{1,3}}["']?([0-9]{{1,3}})(?![0-9.-]))"""
)


class Citation(NamedTuple):
    start: int
    end: int
    #: A passage's number, or a document's name in lower case.
    target: str


class Passage(NamedTuple):
    source: Source
    start: int
    end: int


def find_citations(text: str) -> tuple[str, tuple[Citation, ...]]:
    """The text with its marks blanked out, so that they are never taken for values."""
    if not any(map(text.__contains__, "[【(#")):
        return text, ()
    found: list[Citation] = []
    for mark in _MARK.finditer(lower(text)):
        text = text[: mark.start()] + " " * len(mark[0]) + text[mark.end() :]
        numbers = re.findall("[0-9]+", mark["numbers"] or mark["more"] or mark["tagged"] or "")
        found += (Citation(*mark.span(), target) for target in ([mark["file"]] if mark["file"] else numbers))
    return text, tuple(found)


def numbered_passages(results: Sequence[Source]) -> dict[str, list[Passage]]:
    """Nothing unless the numbers count up from 0 or 1: other ids are not what `[2]` means."""
    passages: dict[str, list[Passage]] = {}
    for source in results:
        headings = list(_HEADING.finditer(source.document.lowered))
        ends = [*(heading.start() for heading in headings[1:]), len(source.document.text)]
        for heading, end in zip(headings, ends, strict=False):
            passages.setdefault(str(int(heading[1] or heading[2])), []).append(_around(source, heading.end(), end))
    numbers = sorted(map(int, passages))
    return passages if len(numbers) > 1 and numbers[0] <= 1 and numbers[-1] - numbers[0] < len(numbers) else {}


def named_passages(results: Sequence[Source], name: str) -> Iterator[Passage]:
    for source in results:
        whole = len(source.document.text)
        if name in lower(f"{source.event.document} {source.event.ref} {source.arguments}"):
            yield Passage(source, 0, whole)
        for at in source.document.places_of(name)[:8]:
            following = re.compile(_FILE).search(source.document.lowered, at + len(name))
            yield _around(source, at, following.start() if following else whole)


def _around(source: Source, at: int, end: int) -> Passage:
    """In a list of objects the number or name may follow the text, so the passage is its whole object."""
    _, path = source.document.root.find(at - 1)
    if source.document.text[path[-1].end - 1 : path[-1].end] == "}" and len(path) > 2:
        record = path[-2] if path[-1].key in ("metadata", "meta") else path[-1]
        return Passage(source, record.start, record.end)
    return Passage(source, at, end)
