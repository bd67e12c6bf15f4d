"""Collects what a generator yields."""

import re

from otel_evidence._instrument.values import MAX_TEXT_CHARS, Captured, capture, capture_answer

# The end of a sentence, read backwards: "days. " or "天。", but not the point in "1.5".
_REVERSED_SENTENCE_END = re.compile(r"[。！？\n]|\s[.!?]")


class Chunks:
    """Text chunks are joined. Others are read at once, since the host may reuse or change them."""

    def __init__(self, *, answer: bool) -> None:
        self._capture = capture_answer if answer else capture
        self._answer = answer
        self._texts: list[str] = []
        self._chars = 0
        self._gap: str | None = None
        self._all_text = True
        #: Whether anything has come since a tool's stream was last recorded.
        self.has_grown = False

    def add(self, chunk: object) -> None:
        self.has_grown = True
        if self._chars > MAX_TEXT_CHARS:
            self._gap = f"the stream is longer than {MAX_TEXT_CHARS:,} characters"
            return
        text, gap = self._capture(chunk)
        self._gap = self._gap or gap
        if text:
            self._texts.append(text)
            self._chars += len(text)
            # A model's delta object is a piece of text too.
            self._all_text &= issubclass(type(chunk), str | bytes) or (self._answer and text[0] not in "{[")

    def read(self, *, finished: bool = True) -> Captured:
        """All that has come. Half a sentence of an answer would be misread, so it is left out."""
        texts, gap = self._texts, self._gap
        if self._all_text:
            text = "".join(texts)
        elif self._answer:
            return Captured(None, "the answer is a stream of objects; pass its text to ev.final")
        else:
            text = "\n".join(texts)
        if self._answer and not finished:
            end = _REVERSED_SENTENCE_END.search(f"{text} "[::-1])
            whole = text[: len(text) + 1 - end.start()] if end else None
            return Captured(whole, "the answer's stream was not read to its end")
        return Captured(None if self._answer and (gap or not text) else text, gap)
