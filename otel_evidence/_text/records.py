"""Reads a result of any layout as records: JSON, reprs, YAML, XML, tables, `key: value` lines and prose.

>>> [(field.key, field.text) for field, _ in read_records("Found 1.\\nname,price\\nMug,4").walk()]
[('', 'Found 1.'), ('name', 'Mug'), ('price', '4')]
"""

import re
from bisect import bisect_right
from functools import partial
from itertools import accumulate

from otel_evidence._text.brackets import OPENING, read_brackets
from otel_evidence._text.columns import Line, read_html, read_rows, read_table
from otel_evidence._text.elements import is_xml, read_xml
from otel_evidence._text.escapes import NEWLINE, opened
from otel_evidence._text.fields import Field, Layout, Record
from otel_evidence._text.sentences import sentences

_MAX_VALUE_CHARS = 110
_MAX_NESTING = 4
_MAX_DEPTH = 40
# "- name: Mug", "**Price:** 4", "余额:5"; not "at 10:30", "https://" or a sentence with a colon late in it.
_KEYED = re.compile(
    r"""(?P<indent>[ \t]*+)(?P<bullet>(?:[-*•]|[0-9]{1,3}[.)])[ ]++)?(?:(?P<hashes>\#{1,6})[ ]"""
    r"""|[*"']{0,2}(?P<key>[^\W0-9](?:[\w./()%$#&-]{0,48}+[ ]?){1,4}?|[0-9]{1,20}(?=["']))[*"']{0,2}[ ]*+"""
    r"""(?::(?:\*\*)?(?:[ \t]++|$|(?<=[\u3400-\u9fff)].))|[ ]=[ ]|(?<=[ ])(?:=|\.{2,80})[ ]++))?"""
)
# One of several pairs on a line: "id=7 state=open", "Name: Mug, Price: 4 | Stock: 2".
_INLINE_KEY = re.compile(
    r"(?:^|(?<=[ ,;|，]))([^\W0-9][\w.-]{0,40})=(?!=)"
    r"|(?:^|(?<=[,;|] )|(?<=[，;]))([^\W0-9]\w{0,24}(?: \w{1,16})?):(?: |(?<=[\u3400-\u9fff].))"
)
# A whole result that was encoded as a string once more, and may have been cut.
_STRING = re.compile(r""""([^"\n]++)"?\s*+|'([^'\n]++)'?\s*+""")
#: The envelope around the one text of an MCP result that is no error.
MCP_RESULT = re.compile(
    r'\{\s*"content": ?\[\s*\{\s*"type": ?"text",\s*"text": ?"([^"]*+)"\s*\}\s*\](?:,\s*"isError": ?false)?\s*\}\s*$'
)
# A line of `cat -n`; not one of `du`, which has no margin.
_LISTED = re.compile(r" {1,6}([0-9]{1,6})[\t→]")
# A node of an accessibility tree: '- heading "Lamps" [level=3] [ref=e45]', "- generic [ref=e46]: $48.99"
_NODE = re.compile(
    r'( *+)- ([a-z]{1,20})(?: "([^"]*+)")?(?: \[[\w=-]{1,40}\]){0,6}? \[ref=\w{1,12}\][^:]{0,80}(?::(.*))?'
)


def read_records(text: str, columns: tuple[str, ...] = ()) -> Record:
    """`text` has its escapes decoded. `columns` names the cells of rows that come without headings."""
    return Record(0, len(text), Layout.OBJECT, "", partial(_read, text=text, base=0, nesting=0, columns=columns), [])


def _make(start: int, end: int, key: str, text: str, text_start: int, nesting: int) -> Field | Record:
    is_short = len(text) <= _MAX_VALUE_CHARS and NEWLINE not in text and "\n" not in text
    if (is_short and not (text[:1] in ("{", "[") and OPENING.match(opened(text)))) or nesting >= _MAX_NESTING:
        return Field(start, end, key, text if text.isprintable() else opened(text), text_start)
    return Record(
        start, end, Layout.PROSE, key, partial(_read, text=opened(text), base=text_start, nesting=nesting + 1), []
    )


def _read(_: Record, text: str, base: int, nesting: int, columns: tuple[str, ...] = ()) -> list[Field | Record]:
    reader = _Lines(text, base, nesting, columns)
    if content := MCP_RESULT.match(text):
        return [
            reader.make(base + content.start(1) - 1, base + content.end(1) + 1, "", content[1], base + content.start(1))
        ]
    if OPENING.match(text):  # most results, which are spared the search for lines
        record = read_brackets(text, 0, base, reader.make, columns)
        if not text[record.end - base :].strip():
            return [record]
    if string := _STRING.fullmatch(text):
        inner = reader.make(base, base + len(text), "", string[string.lastindex or 0], base + 1)
        return [inner] if isinstance(inner, Record) else reader.read()
    return read_xml(text, base, reader.make) if is_xml(text) else reader.read()


class _Lines:
    """Nests lines by their indentation. A blank line, a heading or a key that comes again starts the next record."""

    def __init__(self, text: str, base: int, nesting: int, columns: tuple[str, ...]) -> None:
        self.text, self.base, self.columns = text, base, columns
        self.make = partial(_make, nesting=nesting)
        self.root = Record(base, base + len(text), Layout.OBJECT, known=[])
        #: The open records, each with the indentation of its lines and the keys that it has.
        self.stack: list[tuple[float, Record, set[str]]] = [(-3, self.root, set())]
        self.lines: list[Line] = []

    def read(self) -> list[Field | Record]:
        lines = self.text.split("\n")
        starts = accumulate((len(line) + 1 for line in lines), initial=self.base)
        self.lines = list(zip(starts, map(str.rstrip, lines), strict=False))
        at = 0
        while at < len(self.lines):
            if self.lines[at][1]:
                end = self._line(at)
                for _, record, _ in self.stack[1:]:
                    record.end = end
            else:
                end = 0
                self._close(-1)
            at += 1
            while at < len(self.lines) and self.lines[at][0] < end:
                at += 1
        return self.root.known

    def _line(self, at: int) -> int:
        """Takes in a line and what belongs to it, and gives where that ends."""
        start, line = self.lines[at]
        if listed := _LISTED.match(self.text, start - self.base):
            return self._add(self._listed(start, line, listed))
        if "[ref=" in line and (node := _NODE.fullmatch(line)):
            return self._node(start, node)
        if (tag := line.find("<table")) >= 0 and (
            table := read_html(self.text, start - self.base + tag, self.base, self.make)
        ):
            self._add(self._sentences(start, line[:tag], ""))
            return self._then_rest(at, self._add(table))
        keyed = _KEYED.match(line)
        assert keyed is not None  # every part of the pattern is optional
        indent, key, rest = len(keyed["indent"]), keyed["key"], line[keyed.end() :]
        rest_start, end = start + keyed.end(), start + len(line)
        if keyed["hashes"]:
            self._close(-2)
            self._open(-2, start, Layout.OBJECT, "")
            return self._add(Field(rest_start, end, "title", rest, rest_start))
        if (
            not key
            and not keyed["bullet"]
            and not OPENING.match(rest)
            and (table := read_table(self.lines, at, self.make) or read_rows(self.lines, at, self.make, self.columns))
        ):
            self._close(indent + 1)
            return self._add(table)
        if keyed["bullet"]:
            self._close(indent + 1)
            if self.stack[-1][1].layout is not Layout.LIST or self.stack[-1][0] != indent + 0.5:
                self._open_list(indent, start)
            indent = keyed.end("bullet")
            if key or (self._indent_of(at + 1) >= indent > 0 and _is_keyed(self.lines[at + 1][1])):
                self._open(indent, start, Layout.OBJECT, self.stack[-1][1].key)
        else:
            self._close(indent + 0.5)
            self._enter(indent, start, key)

        start += len(keyed["indent"]) + len(keyed["bullet"] or "")
        if key:
            self.stack[-1][2].add(key)
        if not rest:
            self._open(indent + 0.25, start, Layout.OBJECT, key or "")
            return end
        if (opening := OPENING.match(rest)) or (opening := _late_opening(rest)):
            if opening.start():
                self._add(self._sentences(rest_start, rest[: opening.start()], key or ""))
            record = read_brackets(
                self.text, rest_start + opening.start() - self.base, self.base, self.make, self.columns
            )
            record.key, record.start = key or "", record.start if opening.start() else start
            return self._add(record)
        if pairs := self._pairs(start, line[start - self.lines[at][0] :]):
            return self._add(pairs)
        if key:
            return self._add(self._value(at, indent, start, key.strip(), rest_start))
        if self.stack[-1][1].layout is Layout.LIST or keyed["bullet"]:
            return self._add(self.make(rest_start, end, self.stack[-1][1].key, rest, rest_start))
        return self._add(self._sentences(rest_start, rest, ""))

    def _listed(self, start: int, line: str, listed: re.Match[str]) -> Record:
        number = self.base + listed.start(1)
        parts: list[Field | Record] = [Field(start, number + len(listed[1]), "line", listed[1], number)]
        at, end = len(listed[0]), start + len(line)
        keyed = _KEYED.match(line, at)
        if keyed and keyed["key"] and (value := line[keyed.end() :].rstrip(",")):
            parts.append(self.make(start + at, end, keyed["key"].strip(), value, start + keyed.end()))
        elif line[at:]:
            parts.append(Field(start + at, end, "", line[at:], start + at, True))
        return Record(start, end, Layout.OBJECT, known=parts)

    def _node(self, start: int, node: re.Match[str]) -> int:
        indent, role = len(node[1]), "" if node[2] == "generic" else node[2]
        self._close(indent + 0.5)
        if node[4] == "":
            self._open(indent + 1, start, Layout.OBJECT, role)
        for group in (3, 4):
            if text := (node[group] or "").strip():
                end = start + node.start(group) + len(node[group].rstrip())
                self._add(self.make(end - len(text), end, role, text, end - len(text)))
        return start + node.end()

    def _then_rest(self, at: int, end: int) -> int:
        """Takes in what follows a table on the line where it ends."""
        start, line = self.lines[bisect_right(self.lines, (end, ""), at) - 1]
        return self._add(self._sentences(end, line[end - start :], "")) if line[end - start :] else end

    def _enter(self, indent: int, start: int, key: str | None) -> None:
        depth, record, keys = self.stack[-1]
        if key in keys and len(self.stack) > 1:
            self.stack.pop()
            self._open(depth, start, Layout.OBJECT, record.key)
        elif depth < -1:
            self._open(-1, start, Layout.OBJECT, "")

    def _open_list(self, indent: int, start: int) -> None:
        depth, record, _ = self.stack[-1]
        if record.key and not record.known and record.layout is Layout.OBJECT and depth > indent - 8:
            record.layout = Layout.LIST
            self.stack[-1] = (indent + 0.5, record, set())
        else:
            self._open(indent + 0.5, start, Layout.LIST, "")

    def _open(self, depth: float, start: int, layout: Layout, key: str) -> None:
        del self.stack[_MAX_DEPTH:]
        record = Record(start, start, layout, key, known=[])
        self._add(record)
        self.stack.append((depth, record, set()))

    def _close(self, depth: float) -> None:
        """Closes the records at this depth and deeper. One that waits for its first line outlasts a blank one."""
        while self.stack[-1][0] >= depth or (depth > 0 and self.stack[-1][0] == depth - 0.25):
            if depth == -1 and not self.stack[-1][1].known:
                return
            self.stack.pop()

    def _add(self, part: Field | Record) -> int:
        self.stack[-1][1].known.append(part)
        return part.end

    def _indent_of(self, at: int) -> int:
        line = self.lines[at][1] if at < len(self.lines) else ""
        return len(line) - len(line.lstrip())

    def _value(self, at: int, indent: int, start: int, key: str, value_start: int) -> Field | Record:
        """YAML lets a value run on: within quotes, after "|", or on lines that are indented further."""
        end = self.lines[at][0] + len(self.lines[at][1])
        value = self.text[value_start - self.base : end - self.base]
        is_quoted, is_block = value[0] in "\"'", value in ("|", "|-", "|+", ">", ">-", ">+")
        is_open = is_quoted and value.count(value[0]) % 2 == 1
        for later in range(at + 1, len(self.lines)):
            line_start, line = self.lines[later]
            if line and (self._indent_of(later) <= indent or (_is_keyed(line) and not is_open and not is_block)):
                break
            if line:
                end = line_start + len(line)
            elif not is_open and not is_block:
                break
        if is_block:
            value_start += len(value)
        value = self.text[value_start - self.base : end - self.base]
        if is_quoted and len(value) > 1 and value[-1] == value[0]:
            value, value_start = value[1:-1], value_start + 1
        if "\n" in value and not is_block:
            value = _FOLD.sub(lambda fold: " " * len(fold[0]), value)
        return self.make(start, end, key, value, value_start)

    def _pairs(self, start: int, line: str) -> Record | None:
        if line.count("=") + line.count(":") < 2 or len(line) > 2000:
            return None
        keys = list(_INLINE_KEY.finditer(line))
        if len(keys) < 2 or ". " in line[keys[0].end() : keys[-1].start()]:
            return None
        parts = (
            [self.make(start, start + keys[0].start(), "", line[: keys[0].start()], start)] if keys[0].start() else []
        )
        for found, stop in zip(keys, [*(key.start() for key in keys[1:]), len(line)], strict=True):
            value = line[found.end() : stop].rstrip(" ,;|，")
            lead = len(value) - len(value.lstrip("\"'"))
            place = start + found.end()
            parts.append(
                self.make(
                    start + found.start(), place + len(value), found[1] or found[2], value.strip("\"'"), place + lead
                )
            )
        return Record(start, start + len(line), Layout.OBJECT, known=parts)

    def _sentences(self, start: int, line: str, key: str) -> Record:
        def read(_: Record) -> list[Field | Record]:
            return [Field(start + a, start + b, "", line[a:b], start + a, True) for a, b in sentences(line)]

        return Record(start, start + len(line), Layout.PROSE, key, read, [])


# One line break within a value is a space; two are a break.
_FOLD = re.compile(r"(?<!\n)\r?\n(?![ \r]*\n)")
_LATE_OPENING = re.compile(r"""(?<=[ :=])(?:\{["']|\[[{("'])""")


def _late_opening(rest: str) -> re.Match[str] | None:
    """Of 'HTTP 200 {"id": 1}' or "Rows: [('a', 1)]"."""
    return _LATE_OPENING.search(rest, 0, 200) if "{" in rest or "[" in rest else None


def _is_keyed(line: str) -> bool:
    keyed = _KEYED.match(line)
    return keyed is not None and bool(keyed["key"] or keyed["bullet"])
