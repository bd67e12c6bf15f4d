"""Reads Markdown into blocks: paragraphs, list items and table cells, each with the block that it stands under."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field


@dataclass(slots=True, eq=False)
class Block:
    start: int
    end: int
    #: The heading, lead-in, outer item or first cell of the row.
    parent: "Block | None" = None
    children: list["Block"] = field(default_factory=list)
    #: A cell's column heading, or the key of a JSON value.
    label: str = ""
    is_heading: bool = False
    is_item: bool = False


_LINE = re.compile(r"[^\r\n]+")
# "## ", "- ", "2. ", "(3) ", "1、", "> "; not "-5" or "2.5"
_MARKER = re.compile(
    r"(?P<indent>[ \t>]{0,40})(?:(?P<hashes>#{1,6}) +(?:[0-9]{1,2}[.)] +)?|(?P<bullet>[-*+] +|[•·] ?)"
    r"|(?P<number>\(?[0-9]{1,2}(?:[.)](?: +|(?=[\u3400-\u9fff]))|、)|[一二三四五六七八九十]、))?"
)
# "- Rating: 4.2" tells more of the line before it.
_DETAIL = re.compile(r"[-*•] [^:]{1,30}:")
_RULE = re.compile(r"[ \t|:*_=-]*")
_BOLD_LINE = re.compile(r"\*\*[^*]{1,80}\*\*:?")
_CELL = re.compile(r"[^|\s](?:[^|]*[^|\s])?")
# A block stands under the nearest one before it of a lower rank. Headings rank 1 to 6.
_BOLD_RANK, _PARAGRAPH_RANK, _ITEM_RANK = 7, 8, 10


def blocks(text: str) -> Iterator[Block]:
    """The blocks of folded text, in order. Fenced code is left out."""
    above: list[tuple[int, Block]] = []
    columns: list[str] = []
    fenced = False
    lines = list(_LINE.finditer(text))
    for at, line in enumerate(lines):
        content = line[0].strip()
        if content.startswith("```"):
            fenced = not fenced
        elif fenced or _RULE.fullmatch(content):
            continue
        elif "|" in content and at + 1 < len(lines) and "|" in lines[at + 1][0] and _RULE.fullmatch(lines[at + 1][0]):
            columns = [cell.strip() for cell in content.strip("|").split("|")]
        elif columns and "|" in content:
            yield from _row(line, columns, above[-1][1] if above else None)
        else:
            columns = []
            rank, block = _block(line)
            while above and above[-1][0] >= rank:
                above.pop()
            yield _adopt(above[-1][1] if above else None, block)
            is_lead_in = content.rstrip("*").endswith(":") or (at + 1 < len(lines) and _DETAIL.match(lines[at + 1][0]))
            if rank != _PARAGRAPH_RANK or is_lead_in:
                above.append((rank, block))


def _block(line: re.Match[str]) -> tuple[int, Block]:
    marker = _MARKER.match(line[0])
    assert marker is not None  # every part of the pattern is optional
    block = Block(line.start() + marker.end(), line.start() + len(line[0].rstrip()))
    if marker["hashes"] or (not marker[0].strip() and _BOLD_LINE.fullmatch(line[0].strip())):
        block.is_heading = True
        return len(marker["hashes"] or "") or _BOLD_RANK, block
    if marker["bullet"] or marker["number"] or len(marker["indent"]) > 1:
        block.is_item = True
        # Bullets that follow a numbered item belong to it even when they are not indented.
        return _ITEM_RANK + 2 * len(marker["indent"]) + (not marker["number"]), block
    return _PARAGRAPH_RANK, block


def _row(line: re.Match[str], columns: list[str], lead: Block | None) -> Iterator[Block]:
    first = None
    inner = line[0].strip().strip("|")
    offset = line.start() + line[0].index(inner)
    for label, cell in zip(columns, inner.split("|"), strict=False):
        if found := _CELL.search(cell):
            block = Block(offset + found.start(), offset + found.end(), label=label, is_item=True)
            yield _adopt(first or lead, block)
            first = first or block
        offset += len(cell) + 1


def _adopt(parent: Block | None, block: Block) -> Block:
    if parent:
        block.parent = parent
        parent.children.append(block)
    return block
