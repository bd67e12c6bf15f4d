"""Decodes the backslash escapes of JSON, YAML and reprs, and finds a decoded offset in the original."""

import json
import re

#: These stand for an escaped quote and line break, so that neither ends the string that holds it.
QUOTE, APOSTROPHE, NEWLINE = "\x01", "\x03", "\x02"

# A run of "\u4e03", also escaped twice; a line that YAML folds; "\n". Not the "\d" of a pattern or path.
_COMMON = r"""\\(?:\\?u[0-9a-fA-F]{4}(?:\\\\?u[0-9a-fA-F]{4}){0,200}|\r?\n[ ]{0,80}(?:\\(?= ))?|"""
_ONCE = re.compile(_COMMON + r"""[nrt"'/\\])""")
# JSON within a JSON string
_TWICE = re.compile(_COMMON + r"""\\[nrt]|\\\\"|[nrt"'/\\])""")
_PLAIN = {"n": NEWLINE, "r": " ", "t": "\t", '"': QUOTE, "'": APOSTROPHE, "/": "/", "\\": "\\", '\\\\"': APOSTROPHE}
_PLAIN |= {"\\n": " ", "\\r": " ", "\\t": " "}
_QUOTED = re.compile(r"""[:=\[(,] ?["']|^["']""")


def decode(raw: str) -> str:
    """Text with no quoted string in it keeps its backslashes, as a Windows path needs."""
    pattern = _pattern(raw)
    return pattern.sub(_decoded, raw) if pattern else raw


def opened(text: str) -> str:
    """The content of a decoded string, as text of the same length."""
    return text.replace(QUOTE, '"').replace(APOSTROPHE, "'").replace(NEWLINE, "\n")


def shifts(raw: str) -> tuple[list[int], list[int]]:
    """Offsets in the decoded text, and how far the original is ahead from each on."""
    places, ahead = [0], [0]
    pattern = _pattern(raw)
    for escape in pattern.finditer(raw) if pattern else ():
        start, size = escape.start() - ahead[-1], len(_decoded(escape))
        before, lost = ahead[-1], len(escape[0]) - size
        for done in range(1, size + 1) or (0,):
            places.append(start + done)
            ahead.append(before + (lost * done // size if size else lost))
    return places, ahead


def _pattern(raw: str) -> re.Pattern[str] | None:
    if "\\" not in raw or not _QUOTED.search(raw):
        return None
    return _TWICE if '{\\"' in raw else _ONCE


def _decoded(escape: re.Match[str]) -> str:
    written = escape[0][1:]
    if written in _PLAIN:
        return _PLAIN[written]
    if written[0] in "\r\n":
        return ""
    text: str = json.loads('"' + escape[0].replace("\\\\", "\\") + '"')
    return text.replace('"', QUOTE).replace("'", APOSTROPHE).replace("\n", NEWLINE)
