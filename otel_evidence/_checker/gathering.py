"""Reads what came before a final, as far as the budget allows, and notes what it had to leave out."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import islice

from otel_evidence._checker.budget import READING, Budget, OutOfWork, reading_cost
from otel_evidence._checker.excerpts import MAX_SEARCHED_CHARS, excerpts, relevance
from otel_evidence._checker.facts import Fact, Origin, Scope, Source
from otel_evidence._checker.outcomes import Outcome, pay_for, read_outcome, read_whole, remembered_outcome
from otel_evidence._checker.reading import read_facts
from otel_evidence._model import Event, Kind, Run
from otel_evidence._model.names import PROMPT_SOURCE

#: A model's own words, handed back by a tool.
_ECHOING_TOOLS = frozenset(["final_answer", "final_result", "think"])
_MAX_WHOLE_CHARS = 70_000
_SHORT_CHARS = 10_000
_MAX_RANKED_CHARS = 1_000_000
_EVENT_COST = 100
_EXCERPT_UNITS = 8000
_MAX_EVENTS = 1000


class Gathering:
    def __init__(self, run: Run, final: int, observations: Sequence[int], budget: Budget) -> None:
        #: In the order of reading.
        self.outcomes: list[Outcome] = []
        #: The sources of which something was left unread.
        self.cut: set[str | None] = {run.events[at].source for at in observations[:-_MAX_EVENTS]}
        self._run, self._budget = run, budget
        self._answer = run.events[final].text or ""
        self._excerpting: float = _EXCERPT_UNITS
        self._searchable = MAX_SEARCHED_CHARS
        goals = (at for at in reversed(range(final)) if run.events[at].kind is Kind.GOAL)
        self._read_all([*observations[-_MAX_EVENTS:], *islice(goals, _MAX_EVENTS)])

    def _read_all(self, indexes: list[int]) -> None:
        events = self._run.events
        texts = {at: events[at].error or events[at].text or "" for at in indexes}
        actions = {at: call.action for call in self._run.calls for at in call.observations if at in texts}
        ranks = self._ranks(texts)
        # Otherwise shortest first, so that what must be cut is what is longest.
        indexes.sort(key=lambda at: (*ranks.get(at, (2 * (len(texts[at]) > _SHORT_CHARS), 0)), len(texts[at]), -at))
        for done, at in enumerate(indexes):
            action = actions.get(at)
            try:
                self._read(at, None if action is None else events[action], sharers=min(4, len(indexes) - done))
            except OutOfWork:
                self._leave(indexes[done:])
                break

    def _ranks(self, texts: dict[int, str]) -> dict[int, tuple[int, float]]:
        """Of a source's many results, those with the answer's rare words go before long texts, and the rest after."""
        events = self._run.events
        short = [at for at, text in texts.items() if len(text) <= _SHORT_CHARS and events[at].kind is not Kind.GOAL]
        sizes: Counter[str | None] = Counter()
        for at in short:
            sizes[events[at].source] += len(texts[at]) + _EVENT_COST
        many = [at for at in reversed(short) if sizes[events[at].source] > 2 * _SHORT_CHARS]
        if not many:
            return {}
        self._budget.left -= min(sum(len(texts[at]) for at in many), _MAX_RANKED_CHARS) / 150
        scores = relevance([texts[at] for at in many], self._answer, _MAX_RANKED_CHARS)
        return {at: (1 if score else 3, -score) for at, score in zip(many, scores, strict=True)}

    def _read(self, at: int, action: Event | None, sharers: int) -> None:
        """`sharers` is among how many to split what is left of the budget, if this cannot be read whole."""
        event = self._run.events[at]
        if event.source in _ECHOING_TOOLS or (event.text is None and event.error is None):
            return
        text = event.error or event.text or ""
        arguments = (action.arguments if action else None) or ""
        source = Source(at, _origin(event), event.source)
        self._budget.spend(_EVENT_COST)
        if len(text) + len(arguments) <= _SHORT_CHARS and self._budget.left > READING / 2:
            outcome, cost = remembered_outcome(source, text, arguments, event.document)
            self._budget.spend(cost)
        else:
            outcome = read_outcome(source, text, arguments, event.document, partial(self._facts, sharers=sharers))
        self.outcomes.append(outcome)

    def _facts(self, text: str, source: Source, about: Scope, sharers: int) -> list[Fact]:
        if len(text) <= _MAX_WHOLE_CHARS and reading_cost(text) <= self._budget.left:
            return read_whole(text, source, about, self._budget)
        self._leave([source.event])
        searched, self._searchable = text[: self._searchable], max(0, self._searchable - len(text))
        self._budget.spend(100 + len(searched) / 100)
        places = excerpts(searched, self._answer, min(self._budget.left / sharers / 2, self._excerpting))
        cost = sum(reading_cost(text[start:end]) for start, end in places)
        self._excerpting -= cost
        return pay_for(read_facts(text, places, source, about), cost, self._budget)

    def _leave(self, indexes: Iterable[int]) -> None:
        self.cut.update(self._run.events[at].source for at in indexes)


def _origin(event: Event) -> Origin:
    if event.kind is Kind.GOAL:
        return Origin.USER
    if event.error is not None:
        return Origin.ERROR
    return Origin.PROMPT if event.source == PROMPT_SOURCE else Origin.RESULT
