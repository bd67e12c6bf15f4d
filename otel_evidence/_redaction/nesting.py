"""Reads brackets, indentation and tags into one kind of tree, so that a rule holds in JSON, code, YAML and XML alike.

No reader gives up: what does not fit is passed over, since a secret after it must still be found.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from otel_evidence._redaction.detectors import Scan, regex
from otel_evidence._redaction.search import ESCAPE
from otel_evidence._redaction.values import QUOTE, string_end

_BARE = r"""[^\s"'\\{}\[\](),:=]"""
_TOKEN = regex(
    rf"""(?P<comma>,)|(?P<close>[}}\])])|(?P<open>[{{\[(])|(?<!\w)[bfruNE]?(?P<quote>{QUOTE})"""
    rf"""|{_BARE}++(?>(?: {_BARE}++)*)"""
)
# What makes a key of the word or string before it. HCL has `variable "name" {`.
_KEY_END = regex(r" *+(?:=>|:|=(?![=,\]]))\s*+|(?<=\") (?=\{)")
# "  - name: x", and a row of a table that lists one record: "| Name | x |".
_LINE = regex(
    r"(?:\| *+)?( *+)(?=\S)((?>(?:- ++)*))"
    r"(?:(?!class |if |elif )([\w./-]{1,80}+(?: \w++)?) *+(?::(?!\S)|\|) *+)?([^\r\n\f]*+)"
)
_STRING = regex(rf"({QUOTE})(.*?)\1(?:,| ++#.*)?")
# In the line, or after an escaped line break.
_QUOTE_OR_BRACKET = regex(r"""(?<=\f\n)|[^\n]*?["'{}\[\]()\f]""")
_CALLED = regex(r"(?<=[\w\])])")
_BLOCK_STARTS = regex(r"[|>][+\-1-9]{0,2}")
_TAG = regex(r"<(?P<close>/?)(?P<name>[\w:.-]++)(?P<attributes>[^<>]*+)>|[^<\s](?>(?:\s*+[^<\s]++)*)")
_ATTRIBUTE = regex(rf"""([\w:.-]++)=({QUOTE})(.*?)\2""")
_CLOSING_TAG = regex(r"</(?!thead|tbody)([\w:.-]++)")
_LABEL = regex(r"""[^\s"'\\,{}<>|]{1,150}+(?>(?: [^\s"'\\,{}<>|=:]{1,30}+){0,5}):?""")
#: The key of a bracket that follows a word.
CALL = "()"
_MAX_DEPTH = 4


@dataclass(slots=True, eq=False)
class Node:
    """A value, which is `text[start:end]` without its quotes. `begin` is where its key starts."""

    begin: int
    start: int
    end: int
    key: str = ""
    #: It cannot be code or prose: it is in quotes, between tags or in a block of text.
    is_literal: bool = False
    #: Its place among its parent's items, or -1 for an attribute.
    column: int = 0
    children: list["Node"] = field(default_factory=list)

    def add(self, child: "Node") -> "Node":
        self.children.append(child)
        return child

    def leaves(self) -> Iterator["Node"]:
        pending = [self]
        while pending:
            node = pending.pop()
            pending += reversed(node.children)
            yield from () if node.children else (node,)

    def cells(self) -> list["Node"]:
        """One child for each item, though `NOW()` and `'o''neil'` are two."""
        items = (list(item) for column, item in groupby(self.children, _COLUMN) if column >= 0)
        return [
            Node(item[0].begin, item[0].start, item[-1].end, children=item) if item[1:] else item[0] for item in items
        ]

    def index(self, offset: int) -> int:
        """Of the last child that begins by this offset, or -1."""
        return bisect_right(self.children, offset, key=_BEGIN) - 1

    def path_to(self, offset: int) -> list["Node"]:
        """From this node down to the one whose key or value has the offset."""
        path = [self]
        while (index := path[-1].index(offset)) >= 0:
            path.append(path[-1].children[index])
        return path


_BEGIN, _COLUMN = attrgetter("begin"), attrgetter("column")


class Region(NamedTuple):
    """The whole text, or the content of a string in it. Its own line breaks have `escapes` backslashes."""

    start: int
    end: int
    escapes: int = 0


def trees_at(scan: Scan, at: int) -> tuple[Region | None, list[list[Node]]]:
    """The innermost region around a name, unless that is an item in brackets, and the way to it in each tree."""
    text, earliest = scan.text, max(0, at - 200)
    line_start = text.rfind("\n", earliest, at) + 1 or earliest
    is_plain = not _QUOTE_OR_BRACKET.match(text, line_start, at + 200)
    region, paths = (Region(0, len(text)), []) if is_plain else _in_brackets(scan, at)
    if region:
        line = _LINE.match(text, max(region.start, line_start), min(region.end, at + 200))
        if line and (line[2] or line[3]):
            paths.append(scan.once(_read_lines, region).path_to(at))
        if text.find("<", max(region.start, earliest), at) >= 0:
            paths.append(scan.once(_read_tags, region).path_to(at))
    return region, paths


def _in_brackets(scan: Scan, at: int) -> tuple[Region | None, list[list[Node]]]:
    """A string that is more than a name is read in its turn."""
    region = Region(0, len(scan.text))
    for _ in range(_MAX_DEPTH):
        path = scan.once(read_brackets, region).path_to(at)
        scan.spend(len(path))
        leaf = path[-1]
        is_in_string = leaf.is_literal and leaf.start <= at < leaf.end
        if not is_in_string or is_label(scan, leaf):
            break
        region = Region(leaf.start, leaf.end, 2 * region.escapes or 1)
    is_quoted_key = at < leaf.start and scan.text[leaf.begin] in '"\\'
    is_item = len(path) > 2 and (is_in_string or is_quoted_key)
    return None if is_item else region, [path] if len(path) > 2 or leaf.children else []


def is_label(scan: Scan, node: Node) -> bool:
    """Whether a value is no more than a name: "/db/password", "input[type=password]" or "What is your PIN?"."""
    return not node.children and _LABEL.fullmatch(scan.text, node.start, node.end) is not None


def bracket_at(scan: Scan, at: int) -> Node:
    return read_brackets(scan, Region(at, len(scan.text)), only_first=True).children[0]


def read_brackets(scan: Scan, region: Region, *, only_first: bool = False) -> Node:
    text, at = scan.text, region.start
    root = Node(at, at, region.end)
    stack, columns, key, begin = [root], [0], "", 0
    line_break = re.compile(f"\n(?<!{ESCAPE * (region.escapes + 1)}\n)")
    while token := _TOKEN.search(text, at, region.end):
        scan.spend(2)
        start, at = token.span()
        if token["comma"] or token["close"]:
            key = ""
            columns[-1] += 1
            if token["close"] and len(stack) > 1:
                stack.pop().end = at
                columns.pop()
                if only_first and len(stack) == 1:
                    break
            continue
        node = Node(begin if key else start, start, at, key, column=columns[-1])
        if quote := token["quote"]:
            end = min(string_end(scan, at, quote), region.end)
            scan.spend((end - at) // 200)
            if line_break.search(text, at, end):  # an apostrophe
                continue
            node.start, node.end, node.is_literal, at = at, end, True, end + len(quote)
        if not token["open"] and (link := _KEY_END.match(text, at, region.end)):
            key, begin, at = text[node.start : node.end], start, link.end()
            continue
        key = ""
        stack[-1].add(node)
        if token["open"]:
            node.end, node.key = region.end, node.key or CALL * bool(_CALLED.match(text, start))
            stack.append(node)
            columns.append(0)
    return root


def _read_lines(scan: Scan, region: Region) -> Node:
    text = scan.text
    #: The open nodes, each with its indentation and whether it starts a block of text.
    stack = [(-1, Node(region.start, region.start, region.end), False)]

    def add(depth: int, node: Node, is_block: bool = False) -> None:
        while stack[-1][0] >= depth:
            stack.pop()
        node.column = len(stack[-1][1].children)
        stack.append((depth, stack[-1][1].add(node), is_block))

    for line in _LINE.finditer(text, region.start, region.end):
        scan.spend(3)
        depth, (start, end) = len(line[1]), (line.start(4), line.start(4) + len(line[4].rstrip(" |") or line[4]))
        if stack[-1][2] and depth > stack[-1][0]:
            stack[-1][1].add(Node(line.end(1), line.end(1), line.end(), is_literal=True))
            continue
        for dash in range(line[2].count("-")):
            add(depth + 2 * dash + 1, Node(line.start(2), start, start))
        if string := _STRING.fullmatch(text, start, end):
            start, end = string.span(2)
        node = Node(line.end(2), start, end, line[3] or "", is_literal=start > line.start(4))
        add(depth + len(line[2]), node, _BLOCK_STARTS.fullmatch(line[4]) is not None)
    return stack[0][1]


def _read_tags(scan: Scan, region: Region) -> Node:
    stack = [Node(region.start, region.start, region.end)]
    # `<br>` holds nothing, nor does `<token>` in a sentence.
    closed = set(_CLOSING_TAG.findall(scan.text, region.start, region.end))
    for tag in _TAG.finditer(scan.text, region.start, region.end):
        scan.spend(3)
        (start, end), column = tag.span(), len(stack[-1].children)
        name = "td" if tag["name"] == "th" else tag["name"]
        if not name:
            stack[-1].add(Node(start, start, end, "text", True, column))
        elif not tag["close"]:
            element = stack[-1].add(Node(start, tag.end("name"), tag.end("name"), name, column=column))
            for one in _ATTRIBUTE.finditer(scan.text, *tag.span("attributes")):
                element.add(Node(one.start(), *one.span(3), one[1], True, -1))
            stack += [element] * (tag["name"] in closed and not tag[0].endswith("/>"))
        elif name in [element.key for element in stack[-20:]]:
            while (element := stack.pop()).key != name:
                pass
            if [child.key for child in element.children] == ["text"]:
                content = element.children.pop()
                element.start, element.end, element.is_literal = content.start, content.end, True
    return stack[0]
