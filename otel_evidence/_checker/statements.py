"""Cuts an answer into statements, each with its typed values and the heading, row or sentence that it stands under."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, replace
from operator import itemgetter

from otel_evidence._checker.citations import Citation, find_citations
from otel_evidence._checker.readings import token_of
from otel_evidence._text.clauses import clauses
from otel_evidence._text.cues import says
from otel_evidence._text.deeds import Deed, find_deeds
from otel_evidence._text.escapes import decode
from otel_evidence._text.layout import Block, blocks
from otel_evidence._text.names import find_names
from otel_evidence._text.records import read_records
from otel_evidence._text.scanning import blank, find_values
from otel_evidence._text.sentences import MAX_SENTENCE_CHARS, Place, sentences
from otel_evidence._text.spelling import HAN, fold, lower
from otel_evidence._text.states import find_states
from otel_evidence._text.units import scaled_money, unit_of_key
from otel_evidence._text.values import Sort, Value
from otel_evidence._text.words import Word, terms, words

# A model's reasoning: closed, never closed, or with the opening tag left in the prompt.
_REASONING = re.compile(r"<(think(?:ing)?|reasoning)>.*?(?:</\1>|\Z)|\A(?:(?!<think).)*?</think(?:ing)?>", re.DOTALL)
_MARKUP = re.compile(
    r"[0-9]\ufe0f?\u20e3|^\**[0-9]{1,2}\. |\*{2,3}|(?<![\w*])\*(?=\w)|(?<=\w)\*(?![\w*])"
    r"|</?(?:b|i|br|strong|em|sup|answer)>"
)
_SPARE = re.compile(rf"(?<=[0-9])[ \0]+(?=[{HAN}])|(?<=[{HAN}])[ \0]+(?=[0-9])|(?<= )[ \0]+|\0+")
# "Departure time: ", 余额:; not "at 10:30" or "https://"
_PART = re.compile(
    r"(?i)\W{0,4}(?:action|task|event|item|day|activity|email|file|result|question|part"
    r"|phase|method|case|link|任务|事件|问题|方法) ?#?"
)
_LABEL = re.compile(r"[^:。，,.!?]{1,40}?(?<!http)(?<!https):(?:(?<![0-9]:)|(?![0-9])) *(?=\S)")
_END = itemgetter(1)


@dataclass(frozen=True, slots=True, eq=False)
class Statement:
    """A sentence, list item or table cell. The offsets of its values and words are into `text`."""

    start: int
    end: int
    #: Without markup and citation marks.
    text: str
    lowered: str
    values: tuple[Value, ...]
    #: Those outside its numbers, dates and codes.
    words: tuple[Word, ...]
    #: The terms of its words, and the tokens of its values.
    tokens: tuple[str, ...]
    clauses: tuple[Place, ...]
    deeds: tuple[Deed, ...]
    #: Its column's heading, its key, or what stands before its colon.
    label: str = ""
    #: Where what it says of its label begins.
    body: int = 0
    #: The heading, lead-in, outer item or first cell of its row.
    parent: "Statement | None" = None
    #: The sentence before it in its paragraph, or the item before it in its list.
    previous: "Statement | None" = None
    citations: tuple[Citation, ...] = ()
    is_heading: bool = False
    is_item: bool = False
    #: How many items are listed under it.
    items: int = 0

    #: Where characters were taken out of `text`, and how many.
    removed: tuple[tuple[int, int], ...] = ()
    #: All of the answer, in lower case.
    answer: str = ""

    @property
    def is_cell(self) -> bool:
        return self.is_item and bool(self.label) and not self.body

    def in_answer(self, start: int, end: int) -> slice:
        """Where a stretch of `text` stands in the answer."""
        before = sum(size for at, size in self.removed if at <= start)
        return slice(self.start + start + before, self.start + end + sum(size for at, size in self.removed if at < end))

    def clause_at(self, offset: int) -> int:
        return min(bisect_right(self.clauses, offset, key=_END), len(self.clauses) - 1)

    def clause_text(self, offset: int) -> str:
        return self.lowered[slice(*self.clauses[self.clause_at(offset)])]

    def supposes(self, offset: int) -> bool:
        """Whether what stands there is only supposed or asked."""
        start, end = self.clauses[self.clause_at(offset)]
        return says("hypothetical", self.lowered[start:offset]) is not None or self.lowered.endswith("?", start, end)

    def is_in_brackets(self, offset: int) -> bool:
        return self.text.count("(", 0, offset) > self.text.count(")", 0, offset)

    def spells_out(self, value: Value) -> bool:
        return not any(map(str.isdigit, self.text[value.start : value.end]))

    def negates(self, value: Value) -> bool:
        return any(w.negation is not None and w.negation < 3 for w in self.words if value.start <= w.start < value.end)

    def subjects(self) -> list[str]:
        """The tokens of the codes, names and dates in what it says."""
        found: list[str] = []
        for value in self.values:
            if value.sort is Sort.NAME and value.start >= self.body:
                found += sorted(terms(value.name))
            elif value.sort in (Sort.CODE, Sort.DATE) and value.start >= self.body:
                found.append(token_of(value) or "")
        return found


def split_statements(answer: str) -> Iterator[Statement]:
    text = fold(answer)
    if "<" in text:
        text = _REASONING.sub(lambda found: "\n" * len(found[0]), text)
    yield from (_of_json if text.lstrip().startswith(('{"', "{\n", '[{"')) else _of_markdown)(text, lower(text))


def _of_markdown(text: str, answer: str) -> Iterator[Statement]:
    last: dict[Block | None, Statement] = {}
    last_item: dict[Block | None, Statement] = {}
    for block in list(blocks(text)):
        parent = last.get(block.parent) if block.parent else None
        previous = last_item.get(block.parent) if block.is_item else last_item.get(None)
        # The work on a statement grows with the square of its values, so a long cell is cut like any other text.
        is_short_cell = block.label and block.end - block.start <= MAX_SENTENCE_CHARS
        places = [(block.start, block.end)] if is_short_cell else list(sentences(text, block.start, block.end))
        for start, end in places:
            items = sum(child.is_item for child in block.children) if end == places[-1][1] else 0
            if statement := _read(text[start:end], start, answer, parent, previous, block, items):
                yield statement
                previous = last[block] = last_item[block.parent if block.is_item else None] = statement


def _of_json(text: str, answer: str) -> Iterator[Statement]:
    """A structured answer says of each key what its value is."""
    previous: dict[object, Statement] = {}
    plain = text if len(decode(text)) == len(text) and "\\" not in text else re.sub(r"\\.", "  ", text)
    for field, path in read_records(plain).walk():
        key = (field.key or path[-1].key or path[-2].key).replace("_", " ") if len(path) > 1 else field.key
        if not says("own conclusion", lower(key)):
            block = Block(0, 0, label=key, is_item=not field.is_sentence)
            if statement := _read(field.text, field.text_start, answer, None, previous.get(path[-1]), block, 0):
                yield statement
                previous[path[-1]] = statement


def _read(
    written: str,
    start: int,
    answer: str,
    parent: Statement | None,
    previous: Statement | None,
    block: Block,
    items: int,
) -> Statement | None:
    label = block.label
    text, citations = find_citations(written)
    text, removed = _plain(text)
    lowered = lower(text)
    unbroken = text.replace("[REDACTED:", "[REDACTED_")  # a placeholder's colon ends no label and no clause
    values = find_values(text)
    struck = blank(text, values)
    found = words(struck)
    if not (values or found or citations or (label and (says("plain yes", lowered) or says("plain no", lowered)))):
        return None
    body = 0
    if not label and ":" in text and (labelled := _LABEL.match(unbroken)) and labelled[0].strip().count(" ") < 6:
        label, body = text[: labelled.end()].strip(" :"), labelled.end()
    if (not block.is_heading and not text.rstrip().endswith(":")) or len(found) > 5:
        names = (name for name in find_names(struck) if name.end > body or name.unit == "quoted")
        values += (replace(name, unit="opening") if block.is_heading else name for name in names)
    values = [value for value in values if not (_numbers_a_part(value, text, body) or _is_scale(value, lowered))]
    _take_unit(values, label, len(text) - body)
    values += find_states(lower(struck))
    values.sort(key=lambda value: value.start)
    parts = tuple(clauses(lowered if unbroken is text else lower(unbroken), 0, len(text))) or ((0, len(text)),)
    shape = (block.is_heading, block.is_item, items, removed, answer)
    end = start + len(written)
    tokens = (*[word.term for word in found], *filter(None, map(token_of, values)))
    said = (tuple(values), tuple(found), tokens, parts, tuple(find_deeds(lowered, found, is_item=block.is_item)))
    return Statement(start, end, text, lowered, *said, label, body, parent, previous, citations, *shape)


def _plain(text: str) -> tuple[str, tuple[tuple[int, int], ...]]:
    """Takes out markup and spare spaces, so that "**5** days" is read as one value."""
    marked = (
        _MARKUP.sub(lambda found: "\0" * len(found[0]), text)
        if "*" in text or "<" in text or "\u20e3" in text or text[:1].isdigit()
        else text
    )
    if marked.isascii() and "\0" not in marked and "  " not in marked:
        return marked, ()
    removed, gone = [], 0
    for spare in _SPARE.finditer(marked):
        removed.append((spare.start() - gone, len(spare[0])))
        gone += len(spare[0])
    return _SPARE.sub("", marked), tuple(removed)


def _take_unit(values: list[Value], label: str, size: int) -> None:
    """In "Refund days: 14" the label has the unit, and under 金额(万元) it has the multiplier too."""
    value = values[0] if len(values) == 1 and values[0].sort is Sort.QUANTITY else None
    if value is None or value.unit is not None or value.end - value.start < size - 1:
        return
    if money := scaled_money(label):
        value.unit, value.number, value.step = money.dimension, value.number * money.scale, value.step * money.scale
    elif (unit := unit_of_key(label)) and unit.dimension == "duration":
        value.unit, value.scale = unit


def _numbers_a_part(value: Value, text: str, body: int) -> bool:
    """The 2 of "Task 2:" counts the answer's own parts."""
    if value.sort is not Sort.QUANTITY or value.unit not in (None, "count") or not 0 < value.number <= 20:
        return False
    is_last = not text[value.end : body or len(text)].strip(" :")
    return is_last and value.end <= (body or len(text)) and _PART.fullmatch(text, 0, value.start) is not None


def _is_scale(value: Value, lowered: str) -> bool:
    """The 5 of a rating of "4.5/5" is the reader's own knowledge."""
    is_top = value.sort is Sort.QUANTITY and value.number in (5, 10, 100)
    return is_top and lowered.endswith(("/", "/ ", "out of "), 0, value.start) and says("rating", lowered) is not None
