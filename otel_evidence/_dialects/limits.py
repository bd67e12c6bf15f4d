"""Tells whether the sender's limit on length cut a value, which leaves no mark but that the longest stop short."""

from collections.abc import Sequence

from otel_evidence._dialects.payloads import is_cut_json, strings_in
from otel_evidence._model import Span

_MIN_LIMIT_CHARS = 32
# Different texts that are longer than this are seldom equally long by chance.
_MIN_SHARED_LIMIT_CHARS = 200
_ENDINGS = ']}".!?。！？'


class LengthLimit:
    """The limit on the spans of one trace, inferred when first needed if they do not state it."""

    def __init__(self, spans: Sequence[Span]) -> None:
        self._spans = spans
        self._chars: int | None = None
        #: Any limit is at least this. Most texts are shorter than another on their own span.
        self._min_chars = _MIN_LIMIT_CHARS

    def cuts(self, text: str, span: Span) -> bool:
        if span.max_attribute_chars:
            return len(text) == span.max_attribute_chars
        if self._chars is None and len(text) >= self._min_chars:
            self._min_chars = max([len(text), *[len(v) for v in span.attributes.values() if type(v) is str]])
            if len(text) == self._min_chars:
                self._chars = _inferred(self._spans)
        return len(text) == self._chars and len(text) >= _MIN_LIMIT_CHARS


def _inferred(spans: Sequence[Span]) -> int:
    """0 if there seems to be no limit."""
    holders = [span.attributes for span in spans] + [event.attributes for span in spans for event in span.events]
    texts = strings_in([value for attributes in holders for value in attributes.values()])
    length = max(map(len, texts), default=0)
    longest = {text for text in texts if len(text) == length}
    is_round = length % 50 == 0 or length.bit_count() == 1 or length in (255, 4095, 65_535)
    if any(is_cut_json(text) for text in longest if is_round or text[-1:] not in "]}"):
        return length
    unfinished = sum(text.rstrip()[-1:] not in _ENDINGS for text in longest)
    return length if unfinished and (is_round or (unfinished > 1 and length > _MIN_SHARED_LIMIT_CHARS)) else 0
