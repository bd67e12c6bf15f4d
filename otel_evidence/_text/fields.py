"""One model for every layout of a result: records, which hold fields and other records."""

from bisect import bisect_right
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from operator import attrgetter

from otel_evidence._model.choices import Choice

_START = attrgetter("start")


class Layout(Choice):
    #: Its fields describe one thing: an object, a row, a block of `key: value` lines.
    OBJECT = "object"
    #: Its parts are so many things of one kind.
    LIST = "list"
    #: Its fields are sentences.
    PROSE = "prose"


# Neither is frozen: a result holds hundreds, and a frozen one is three times as dear to build.
@dataclass(slots=True, eq=False)
class Field:
    """A value under a key, or a sentence. `text` stands at `text_start`; `start` and `end` take in key and quotes."""

    start: int
    end: int
    #: For an item of a list, the list's key; for a cell with no heading, "#" and its place in the row.
    key: str
    text: str
    text_start: int
    is_sentence: bool = False


@dataclass(slots=True, eq=False)
class Record:
    """Its parts are read when first asked for. It does not know its parent, so no cycle waits for a collection."""

    start: int
    end: int
    layout: Layout
    key: str = ""
    read: "Callable[[Record], list[Field | Record]] | None" = None
    #: Its parts or, until `read` has been called, those that are known already.
    known: "list[Field | Record]" = None  # type: ignore[assignment]
    #: The keys of its cells, or of its rows' cells.
    columns: tuple[str, ...] = ()

    @property
    def parts(self) -> "list[Field | Record]":
        if (read := self.read) is not None:
            self.known, self.read = read(self), None
        return self.known

    @property
    def fields(self) -> list[Field]:
        return [part for part in self.parts if isinstance(part, Field)]

    @property
    def records(self) -> "list[Record]":
        return [part for part in self.parts if isinstance(part, Record)]

    def find(self, offset: int) -> "tuple[Field | None, tuple[Record, ...]]":
        """The field at an offset, and the records around it, the outermost first. Nothing else is read."""
        path = [self]
        while parts := path[-1].parts:
            part = parts[max(0, bisect_right(parts, offset, key=_START) - 1)]
            if not part.start <= offset < part.end:
                break
            if isinstance(part, Field):
                return part, tuple(path)
            path.append(part)
        return None, tuple(path)

    def walk(self) -> "Iterator[tuple[Field, tuple[Record, ...]]]":
        """Every field in order, each with the records around it."""
        stack: list[tuple[Iterator[Field | Record], tuple[Record, ...]]] = [(iter(self.parts), (self,))]
        while stack:
            parts, path = stack[-1]
            part = next(parts, None)
            if part is None:
                stack.pop()
            elif isinstance(part, Field):
                yield part, path
            else:
                stack.append((iter(part.parts), (*path, part)))


#: Makes a part of a value: (start, end, key, text, text_start). Long or structured text becomes a record.
MakePart = Callable[[int, int, str, str, int], Field | Record]
