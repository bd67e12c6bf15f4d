"""Files as people save them give the clean file's result, and broken ones a line that says where and why."""

import gzip
import io
import json
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import otel_evidence as ev
from otel_evidence._formats.files import read_chunks
from otel_evidence._formats.json_stream import iter_values
from tests.formats.samples import EVENTS, jaeger, json_lines, otlp, protobuf, run_spans

LINES = json_lines(EVENTS)
TEXTS = {
    "lines": LINES,
    "list": json.dumps(EVENTS, ensure_ascii=False, indent=2),
    "otlp": json.dumps(otlp(run_spans()), ensure_ascii=False, indent=1),
    "jaeger": json.dumps(jaeger(run_spans()), ensure_ascii=False),
}


def in_small_reads(content, encoding=None):
    return list(read_chunks((content[at : at + 32] for at in range(0, len(content), 32)), encoding))


@pytest.mark.parametrize("form", TEXTS)
@pytest.mark.parametrize("is_marked", [False, True], ids=["named", "marked"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le"])
def test_encoding_and_line_ends_change_nothing(save, form, is_marked, encoding):
    saved = ("\ufeff" * is_marked + "\r\n" + TEXTS[form].replace("\n", "\r\n\r\n")).encode(encoding)
    named = "gb18030" if is_marked else encoding
    for content in (saved, gzip.compress(saved)):
        assert ev.read(save(content), encoding=named) == ev.read(save(TEXTS[form])) != []
        assert in_small_reads(content, named) == in_small_reads(TEXTS[form].encode())


@pytest.mark.parametrize(("text", "encoding"), [("18元", "gbk"), ("位", "gbk"), ("café", "cp1252"), ("λ", None)])
def test_text_is_read_in_the_encoding_that_is_named(save, text, encoding):
    saved = json_lines([{**EVENTS[2], "text": text}]).encode(encoding or "utf-8")
    assert ev.read(save(saved), encoding=encoding)[0].events[0].text == text


@pytest.mark.parametrize("encoding", ["klingon", "hex", "utf-16"])
def test_an_encoding_that_cannot_be_used_is_refused(save, encoding):
    with pytest.raises(ev.TraceFormatError, match="--encoding"):
        ev.read(save(LINES), encoding=encoding)


@pytest.mark.parametrize(
    "content",
    [
        "".join("\ufeff" + line for line in LINES.splitlines(keepends=True)),
        LINES.replace("\n", "\r"),
        "".join(json.dumps(event, indent=2) for event in EVENTS),
        json.dumps(EVENTS[:1]) + json.dumps(EVENTS[1:]),
        json.dumps(EVENTS)[:-1] + ",]",
        gzip.compress(LINES[:20].encode()) + gzip.compress(LINES[20:].encode()),
    ],
    ids=["joined files", "CR", "jq", "two lists", "trailing comma", "two gzip members"],
)
def test_layout_changes_nothing(save, content):
    assert ev.read(save(content)) == ev.read(EVENTS)


def test_a_dash_is_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(LINES.encode("utf-16"))))
    assert ev.read("-") == ev.read(EVENTS)


BROKEN = {
    "empty": (b"", "the file is empty"),
    "blank": (b"\xef\xbb\xbf\r\n", "the file is empty"),
    "cut line": (LINES[:-4], "line 3, column 63: the file is cut short"),
    "cut list": (TEXTS["list"][:-2], "line 18, column 4: the file is cut short"),
    "cut character": (LINES.encode()[:-4], "line 3: the file is cut short in the middle of a character"),
    "cut in the middle": (LINES[:15] + "\n" + LINES, "line 1, column 16: not valid JSON: the line ends|line 2, col"),
    "prose": (LINES + "done\n", "line 4, column 1: not valid JSON: expecting value, found 'd'"),
    "no comma": ("[" + LINES + "]", 'line 2, column 1: not valid JSON: expecting ","'),
    "no kind": (LINES + '\n{"run_id": "r1"}', r'event 4 has no "kind" \(line 5\)'),
    "deep": ('{"text":' + "[" * 200_000, "line 1, column 1: the JSON is nested too deeply"),
    "long number": ('{"text":' + "1" * 5000 + "}", "line 1, column 1: a number has too many digits"),
    "damaged UTF-8": (LINES.encode()[:-4] + b'x"}\n' + LINES.encode(), "line 3: byte 0xe5 is not valid UTF-8"),
    "cp1252": ('{"text": "cafés préférés"}'.encode("cp1252"), "line 1: byte 0xe9 .* --encoding"),
    "GBK": (LINES.encode("gbk"), "line 2: byte 0xcd is not valid UTF-8; .* --encoding"),
    "UTF-16 with no mark": (json.dumps(EVENTS).encode("utf-16-le"), "found a zero byte; .* --encoding"),
    "cut gzip": (gzip.compress(LINES.encode())[:-9], "the gzip data is cut short at byte"),
    "damaged gzip": (gzip.compress(LINES.encode())[:-8] + bytes(8), "the gzip data is damaged before byte"),
    "cut protobuf": (protobuf(otlp(run_spans()))[:-5], "byte 0: the file is cut short"),
    "damaged protobuf": (b"\n\x04\x12\x7f\0\0", "byte 0: not valid OTLP protobuf"),
    "huge protobuf": (b"\n\xff\xff\xff\xff\x07\x12", "byte 0: the protobuf message is too large: over 64 MiB"),
    "zip": (b"PK\x03\x04", "is a zip archive; unpack it first"),
    "no such trace": ({"data": None, "errors": [{"msg": "trace not found"}]}, "Jaeger sent an error .*not found"),
}


@pytest.mark.parametrize("fault", BROKEN)
def test_a_broken_file_is_refused_with_place_and_cause(save, fault):
    content, message = BROKEN[fault]
    path = save(content)
    with pytest.raises(ev.TraceFormatError, match=message) as caught:
        ev.read(path)
    assert str(caught.value).startswith(f"{path}: ")
    assert "\n" not in str(caught.value)
    with pytest.raises(ev.TraceFormatError, match=message):
        in_small_reads(path.read_bytes())


def test_a_missing_file_and_a_folder_are_named(tmp_path):
    with pytest.raises(ev.TraceFormatError, match="absent: No such file"):
        ev.read(tmp_path / "absent")
    with pytest.raises(ev.TraceFormatError, match="is a folder"):
        ev.read(tmp_path)


@pytest.mark.parametrize("start", ['{"text": "', "[ "], ids=["value", "white space"])
def test_an_endless_piece_is_refused_without_reading_it_all(start):
    pieces = iter([start, *[" " * 100] * 1000])
    with pytest.raises(ev.TraceFormatError, match="too large"):
        list(iter_values(pieces, max_chars=10_000))
    assert len(list(pieces)) > 850


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=6,
)


@settings(deadline=None)
@given(st.lists(VALUES, min_size=1, max_size=4), st.integers(1, 9), st.booleans(), st.sampled_from([None, 1]))
def test_where_reads_end_never_changes_a_value(values, size, as_list, indent):
    objects = [{"v": value} for value in values]
    text = json.dumps(objects, indent=indent) if as_list else "\n".join(json.dumps(o, indent=indent) for o in objects)
    pieces = (text[at : at + size] for at in range(0, len(text), size))
    assert [value for _, value, _ in iter_values(pieces)] == objects


def test_the_end_mark_that_windows_copy_adds_is_ignored(tmp_path):
    (tmp_path / "run").write_bytes(json_lines(EVENTS).encode() + b"\x1a")
    assert ev.read(tmp_path / "run") == ev.read(EVENTS)


def test_an_empty_file_name_is_called_that():
    with pytest.raises(ev.TraceFormatError, match="name is empty"):
        ev.read("")
