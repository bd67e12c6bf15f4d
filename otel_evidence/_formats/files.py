"""Opens a file and tells its format from its first bytes. The name and extension play no part."""

import gzip
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from functools import partial
from itertools import chain
from pathlib import Path

from otel_evidence._formats.documents import DocumentReader
from otel_evidence._formats.encodings import decode
from otel_evidence._formats.exports.console import is_console_output, without_prints
from otel_evidence._formats.json_stream import iter_values
from otel_evidence._formats.records import Record
from otel_evidence._formats.unknown import refuse_known_binary, refuse_known_text
from otel_evidence._model import TraceFormatError

_CHUNK_BYTES = 2**18
_HEAD_CHARS = 2**16

_GZIP = b"\x1f\x8b"


def read_file(path: str, encoding: str | None, on_progress: Callable[[int], object] | None) -> Iterator[Record]:
    """Streams the records of a file, or of standard input for "-". `on_progress` gets the size of each read."""
    if not path:
        raise TraceFormatError("the file name is empty")
    name = "standard input" if path == "-" else path
    try:
        yield from read_chunks(_chunks(path, on_progress), encoding)
    except TraceFormatError as error:
        raise TraceFormatError(f"{name}: {error}") from None
    except UnicodeEncodeError:
        raise TraceFormatError(f"{name!a} cannot be a file's name") from None
    except OSError as error:
        cause = "is a folder, not a file" if Path(path).is_dir() else error.strerror or error
        raise TraceFormatError(f"{name}: {cause}") from None


def _chunks(path: str, on_progress: Callable[[int], object] | None) -> Iterator[bytes]:
    if "\0" in path or path.lstrip().startswith(("[{", '{"')):
        raise TraceFormatError("expected a path; parse JSON text before you pass it")
    if path == "-" and sys.stdin is None:
        raise TraceFormatError("is closed; pipe a file into it, or name one")
    with nullcontext(sys.stdin.buffer) if path == "-" else Path(path).open("rb") as file:
        while chunk := file.read(_CHUNK_BYTES):
            if on_progress:
                on_progress(len(chunk))
            yield chunk


def read_chunks(chunks: Iterator[bytes], encoding: str | None) -> Iterator[Record]:
    """The records in a file's bytes, whose first chunk has to be long enough to show the format."""
    head = next(chunks, b"")
    if head.startswith(_GZIP):
        chunks = _gunzip(chain([head], chunks))
        head = next(chunks, b"")
    refuse_known_binary(head)
    chunks = chain([head], chunks)

    # OTLP opens with field 1, whose tag is a line feed, and then has a field 2, whose tag no JSON text holds.
    framed = head[4:5] == b"\n" and head[0] < 9
    if (framed or (head[:1] == b"\n" and head[1:2] != b"\0")) and b"\x12" in head:
        from otel_evidence._formats.otlp_proto import read_proto_stream

        yield from read_proto_stream(_Reader(chunks).read, framed=framed)
        return
    yield from _read_text(decode(chunks, encoding))


def _read_text(pieces: Iterator[str]) -> Iterator[Record]:
    head = ""
    while len(head) < _HEAD_CHARS and (piece := next(pieces, "")):
        head += piece
    pieces = chain([head], pieces)
    if is_console_output(head):
        pieces = without_prints(pieces)
    else:
        refuse_known_text(head)
    reader = DocumentReader()
    for number, (line, value, list_number) in enumerate(iter_values(pieces), 1):
        try:
            yield from reader.read(value, number, list_number)
        except TraceFormatError as error:
            raise TraceFormatError(f"{error} (line {line})") from None
    yield from reader.finish()


def _gunzip(chunks: Iterator[bytes]) -> Iterator[bytes]:
    source = _Reader(chunks)
    try:
        with gzip.GzipFile(fileobj=source, mode="rb") as file:
            yield from iter(partial(file.read, _CHUNK_BYTES), b"")
    except EOFError:
        raise TraceFormatError(f"the gzip data is cut short at byte {source.offset}") from None
    except (gzip.BadGzipFile, zlib.error) as error:
        raise TraceFormatError(f"the gzip data is damaged before byte {source.offset}: {error}") from None


class _Reader:
    """A file's `read` over chunks, since a pipe cannot be wound back once its first bytes were looked at."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = chunks
        self._held = bytearray()
        self.offset = 0

    def read(self, size: int, /) -> bytes:
        while len(self._held) < size and (chunk := next(self._chunks, b"")):
            self._held += chunk
        data = bytes(self._held[:size])
        del self._held[:size]
        self.offset += len(data)
        return data

    def seek(self, offset: int, /) -> int:
        raise OSError("cannot seek")
