"""The evidence that a judge is shown, and that its quotes must come from."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from otel_evidence._model import Event, Kind, Verdict
from otel_evidence._model.names import PROMPT_SOURCE
from otel_evidence._text.spelling import fold
from otel_evidence._text.words import terms

CUT = "[…]"
#: These hand the model's own words back.
_ECHOING_TOOLS = ("final_answer", "final_result", "think")
_PASSAGE_CHARS = 700
#: Where a passage may end, the best first: a paragraph, a JSON record, a line, a sentence, a field, a word.
_ENDS = (("\n\n", "\\n\\n"), ("},",), ("\n", "\\n"), (". ", "。"), (", ", "，"), (" ",))
# "4,120.50", "A-17"; the words around them are found by `terms`.
_VALUE = re.compile(r"[a-z]{0,20}\d[\d,.:-]{0,40}(?<![,.:-])")


class Entry(NamedTuple):
    """A result with its call's arguments, or something that the user said."""

    #: An index into `Run.events`.
    at: int
    event: Event
    text: str
    arguments: str = ""

    @property
    def is_result(self) -> bool:
        return self.event.kind is Kind.OBSERVATION and self.event.source != PROMPT_SOURCE


def entries(verdict: Verdict) -> list[Entry]:
    """What came before the answer, in time order. Of the results, an answer that cites some has only those."""
    run, final = verdict.run, verdict.final or 0
    sources, calls = run.events[final].cited_sources, run.events[final].cited_calls
    actions = {at: run.events[call.action] for call in run.calls if call.action is not None for at in call.observations}
    found = []
    for at, event in enumerate(run.events[:final]):
        is_cited = (not sources or event.source in sources) and (not calls or event.call_id in calls)
        is_evidence = event.kind is Kind.OBSERVATION and is_cited and event.source not in _ECHOING_TOOLS
        if is_evidence or (event.kind is Kind.GOAL and event.text):
            text = (event.text if event.error is None else event.error) or ""
            found.append(Entry(at, event, text, (actions[at].arguments if at in actions else None) or ""))
    return found


class _Passage(NamedTuple):
    entry: Entry
    start: int
    end: int


def excerpts(verdict: Verdict, shown: Sequence[Entry], max_chars: float) -> list[str]:
    """The text of each entry: whole if all fit, and otherwise the passages that bear most on the answer."""
    if sum(len(entry.text) for entry in shown) <= max_chars:
        return [entry.text for entry in shown]
    passages = [_Passage(entry, *span) for entry in shown for span in _split(entry.text)]
    kept: dict[int, list[_Passage]] = {entry.at: [] for entry in shown}
    for passage in dict.fromkeys(_by_need(verdict, passages, max_chars)):
        if passage.end - passage.start <= max_chars:
            max_chars -= passage.end - passage.start
            kept[passage.entry.at].append(passage)
    return [_joined(entry.text, sorted(passage[1:] for passage in kept[entry.at])) for entry in shown]


def _by_need(verdict: Verdict, passages: list[_Passage], max_chars: float) -> Iterator[_Passage]:
    """The most needed first. One may come several times, and one that bears on nothing never."""
    doubted_first = sorted(verdict.claims, key=lambda claim: -claim.score)
    for quote in (quote for claim in doubted_first for quote in claim.quotes[:2]):
        yield from [p for p in passages if p.entry.at == quote.event and p.start < quote.end and quote.start < p.end][
            :2
        ]

    # A count or a "none" rests on a whole result, and shares no word with it. The latest that fit go whole.
    room = max_chars / 2
    for entry in reversed({p.entry.at: p.entry for p in passages}.values()):
        if entry.event.source != PROMPT_SOURCE and len(entry.text) <= room:
            room -= len(entry.text)
            yield from (passage for passage in passages if passage.entry is entry)

    answer = verdict.answer or ""
    wanted = _words(answer)
    held = [_words(p.entry.text[p.start : p.end]) & wanted for p in passages]
    spread = Counter(word for words in held for word in words)
    rarity = {word: math.log(1 + len(passages) / count) for word, count in spread.items()}

    def best(words: frozenset[str]) -> list[_Passage]:
        scores = ((math.fsum(rarity[word] for word in own & words), n) for n, own in enumerate(held))
        return [passages[n] for score, n in sorted(scores, reverse=True) if score]

    for claim in doubted_first[:20]:
        yield from best(_words(claim.text))[:2]
    yield from (passage for passage in passages if passage.start == 0 and passage.entry.is_result)  # column names
    yield from best(wanted)
    yield from (passage for passage in reversed(passages) if passage.entry.is_result)


def _words(text: str) -> frozenset[str]:
    text = fold(text)
    return terms(text).union(value.replace(",", "") for value in _VALUE.findall(text.lower()))


def _split(text: str) -> Iterator[tuple[int, int]]:
    start = 0
    while start < len(text):
        end = min(start + _PASSAGE_CHARS, len(text))
        for marks in _ENDS if end < len(text) else ():
            found = [at + len(mark) for mark in marks if (at := text.rfind(mark, start + _PASSAGE_CHARS // 3, end)) > 0]
            if found:
                end = max(found)
                break
        yield start, end
        start = end


def _joined(text: str, spans: list[tuple[int, int]]) -> str:
    pieces, reached = [], 0
    for start, end in spans:
        pieces += [f" {CUT} " if start > reached else "", text[start:end]]
        reached = end
    return "".join(pieces) + (f" {CUT}" if reached < len(text) else "")
