"""An answer as Markdown with numbered sources."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING

from otel_evidence._model.names import USER_SOURCE

if TYPE_CHECKING:
    from otel_evidence._model.verdicts import Claim, Quote

_MAX_QUOTE_CHARS = 200
_MAX_QUOTES = 4
# The answer's own marks, "[2]" and "[^2]"; not "[2024]".
_MARK = re.compile(r"\[\^?(\d{1,3})\]")
# Where a mark would be shown as code or would break a link: a fenced block, `code`, [text](address), an address.
_VERBATIM = re.compile(r"^ *(```|~~~).*?(?:^ *\1|\Z)|`[^`\n]+`|\[[^\]\n]{0,500}\]\([^)\n]{0,2000}\)", re.M | re.S)
_ADDRESS_AT_END = re.compile(r"(?:://|www\.)\S{1,2000}\Z|[\]!\\]\Z")


def cited(answer: str, claims: Sequence["Claim"]) -> str:
    """`claims` are those that get a mark. Quotes of one result share a number."""
    first = max(map(int, _MARK.findall(answer)), default=0) + 1
    verbatim = [match.span() for match in _VERBATIM.finditer(answer)]
    sources: dict[int, list[Quote]] = {}
    marks: dict[int, set[int]] = defaultdict(set)
    for claim in sorted(claims, key=lambda claim: claim.start):
        at = claim.start + len(claim.text.rstrip("| \t\r\n"))  # inside a table's last cell
        at = next((end for start, end in verbatim if start < at < end), at)
        for quote in (quote for quote in claim.quotes if quote.source != USER_SOURCE):
            sources.setdefault(quote.event, []).append(quote)
            marks[at].add(first + list(sources).index(quote.event))
    if not sources:
        return answer
    for at in sorted(marks, reverse=True):
        before, shown = answer[:at], " ".join(f"[{number}]" for number in sorted(marks[at]))
        gap = "\n" if before.endswith(("```", "~~~")) else " " if _ADDRESS_AT_END.search(before) else ""
        answer = before + gap + shown + answer[at:]
    notes = (f"[{number}] {_note(quotes)}" for number, quotes in enumerate(sources.values(), first))
    return "\n\n".join([answer.rstrip(), *notes])


def _note(quotes: list["Quote"]) -> str:
    about = quotes[0]
    place = [_code(str(name)) for name in (about.source or "a tool", about.document) if name]
    place += [f"position {_code(str(about.position))}"] if about.position is not None else []
    texts = list(dict.fromkeys(quote.text for quote in quotes if quote.text.strip()))
    texts = [text for text in texts if sum(text in other for other in texts) == 1][:_MAX_QUOTES]
    return ", ".join(place) + (": " + " … ".join(map(_code, texts)) if texts else "")


def _code(text: str) -> str:
    """Evidence is anyone's text. In a code span, no image, link or HTML in it comes to life."""
    text = " ".join(text.replace("`", "'").split())
    return f"`{text[:_MAX_QUOTE_CHARS]}{'…' if len(text) > _MAX_QUOTE_CHARS else ''}`"
