"""Gathers what an answer may rest on: the facts, the calls that worked or failed, and what was lost."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property, partial
from itertools import islice

from otel_evidence._checker.budget import READING, Budget, OutOfWork, reading_cost
from otel_evidence._checker.excerpts import MAX_SEARCHED_CHARS, excerpts
from otel_evidence._checker.facts import Fact, Mention, Origin, Scope, Source, Terms
from otel_evidence._checker.outcomes import Outcome, pay_for, read_outcome, read_whole, remembered_outcome
from otel_evidence._checker.reading import read_facts
from otel_evidence._model import Event, Kind, Quote, Run
from otel_evidence._model.names import PROMPT_SOURCE, USER_SOURCE
from otel_evidence._text.values import Sort
from otel_evidence._text.words import name_words

TOO_LONG = "the evidence is too long to search in full"
#: A model's own words, handed back by a tool.
_ECHOING_TOOLS = frozenset(["final_answer", "final_result", "think"])
_MAX_WHOLE_CHARS = 70_000
_MAX_REMEMBERED_CHARS = 10_000
_EVENT_COST = 100
_EXCERPT_UNITS = 8000
_MAX_QUOTE_CHARS = 600
_MAX_EVENTS = 400


class Evidence:
    """What came before one final."""

    def __init__(self, run: Run, final: int, observations: Sequence[int], budget: Budget) -> None:
        self.run = run
        self.outcomes: list[Outcome] = []
        self.failures: list[Outcome] = []
        #: From results, the prompt and the arguments of successful calls.
        self.facts: list[Fact] = []
        self.user_facts: list[Fact] = []
        #: The sources of which something was hidden, cut or left unread.
        self.incomplete: set[str | None] = {run.events[at].source for at in observations if run.events[at].gap}
        self.is_cut = False
        self._answer = run.events[final].text or ""
        self._budget = budget
        self._excerpting: float = _EXCERPT_UNITS
        self._searchable = MAX_SEARCHED_CHARS
        goals = (at for at in reversed(range(final)) if run.events[at].kind is Kind.GOAL)
        self._read_all([*observations[-_MAX_EVENTS:], *islice(goals, _MAX_EVENTS)])
        if len(observations) > _MAX_EVENTS:
            self._cut(run.events[at].source for at in observations[:-_MAX_EVENTS])

    @cached_property
    def vocabulary(self) -> Terms:
        """Every term of the facts, and of the names of the tools that gave them."""
        return frozenset().union(*[seen.vocabulary for seen in self.outcomes])

    @cached_property
    def has_results(self) -> bool:
        """Whether any call succeeded and found something."""
        return any(seen.source.origin is Origin.RESULT and not seen.is_empty for seen in self.outcomes)

    @cached_property
    def user_vocabulary(self) -> Terms:
        return frozenset().union(*(fact.terms for fact in self.user_facts))

    @cached_property
    def text(self) -> str:
        """The facts' text in lower case, for looking up what is not a term."""
        return "\n".join([seen.text for seen in self.outcomes])

    @cached_property
    def mentions(self) -> dict[Sort, list[Mention]]:
        found: dict[Sort, list[Mention]] = {sort: [] for sort in Sort}
        for seen in self.outcomes:
            for sort, mentions in seen.mentions.items():
                found[sort] += mentions
        return found

    @cached_property
    def states(self) -> list[Mention]:
        """The states that results name."""
        return [mention for seen in self.outcomes for mention in seen.states]

    @cached_property
    def flags(self) -> list[Fact]:
        """The fields that say yes, no or nothing."""
        return [fact for fact in self.facts if fact.truth is not None or fact.is_null]

    @cached_property
    def single_words(self) -> dict[str, Fact]:
        """The fields whose value is one word, by that word."""
        return {fact.text.lower(): fact for fact in self.facts if fact.key and fact.text.isalpha()}

    @cached_property
    def lists(self) -> list[Fact]:
        """The lengths of the lists that results hold."""
        return [fact for fact in self.facts if fact.entries is not None and fact.source.origin is Origin.RESULT]

    @cached_property
    def names(self) -> list[Fact]:
        """The fields that hold a name."""
        return [
            fact
            for fact in self.facts
            if fact.key and not fact.values and 1 < len(fact.text) < 40 and not fact.text.islower()
        ]

    @cached_property
    def common_key_terms(self) -> Terms:
        """Words that several flags' keys begin with, and so tell none from another."""
        firsts = Counter(
            named[0].term for key in {flag.key for flag in self.flags} if len(named := name_words(key or "")) > 1
        )
        return frozenset(term for term, count in firsts.items() if count > 1)

    @cached_property
    def field_share(self) -> float:
        """How much of what the tools said is fields rather than sentences."""
        told = [fact for fact in self.facts if fact.source.origin is Origin.RESULT]
        return sum(fact.key is not None for fact in told) / len(told) if told else 0.0

    @cached_property
    def prose_bytes(self) -> int:
        """How much of what the tools said is sentences."""
        return sum(
            len(fact.text.encode()) for fact in self.facts if fact.key is None and fact.source.origin is Origin.RESULT
        )

    def quote(self, fact: Fact) -> Quote:
        """An argument is quoted by the result of its call."""
        event = self.run.events[fact.source.event]
        text = event.error or event.text or ""
        start, end = (0, len(text)) if fact.source.origin is Origin.ARGUMENT else (fact.start, fact.end)
        end = min(end, start + _MAX_QUOTE_CHARS)
        source = USER_SOURCE if event.kind is Kind.GOAL else event.source
        where = (event.document, event.position, event.version, event.ref)
        return Quote(fact.source.event, start, end, text[start:end], source, event.call_id, *where)

    def _read_all(self, indexes: list[int]) -> None:
        """Shortest first, so that what must be cut is what is longest."""
        events = self.run.events
        wanted = set(indexes)
        actions = {at: call.action for call in self.run.calls for at in call.observations if at in wanted}
        indexes.sort(key=lambda at: (len(events[at].error or events[at].text or ""), -at))
        for done, at in enumerate(indexes):
            action = actions.get(at)
            try:
                self._read(at, None if action is None else events[action], sharers=min(4, len(indexes) - done))
            except OutOfWork:
                self._cut(events[at].source for at in indexes[done:])
                break
        self.outcomes.sort(key=lambda seen: seen.source.event)
        self.facts = [fact for seen in self.outcomes for fact in seen.facts]
        self.user_facts += [fact for seen in (*self.outcomes, *self.failures) for fact in seen.queries]

    def _read(self, at: int, action: Event | None, sharers: int) -> None:
        """`sharers` is among how many to split what is left of the budget, if this cannot be read whole."""
        event = self.run.events[at]
        if event.source in _ECHOING_TOOLS or (event.text is None and event.error is None):
            return
        text = event.error or event.text or ""
        arguments = (action.arguments if action else None) or ""
        source = Source(at, _origin(event), event.source)
        self._budget.spend(_EVENT_COST)
        if len(text) + len(arguments) <= _MAX_REMEMBERED_CHARS and self._budget.left > READING / 2:
            outcome, cost = remembered_outcome(source, text, arguments, event.document)
            self._budget.spend(cost)
        else:
            outcome = read_outcome(source, text, arguments, event.document, partial(self._facts, sharers=sharers))
        if event.kind is Kind.GOAL:
            self.user_facts += outcome.facts
        else:
            (self.failures if outcome.source.origin is Origin.ERROR else self.outcomes).append(outcome)

    def _facts(self, text: str, source: Source, about: Scope, sharers: int) -> list[Fact]:
        if len(text) <= _MAX_WHOLE_CHARS and reading_cost(text) <= self._budget.left:
            return read_whole(text, source, about, self._budget)
        self._cut([source.name])
        searched, self._searchable = text[: self._searchable], max(0, self._searchable - len(text))
        self._budget.spend(100 + len(searched) / 100)
        places = excerpts(searched, self._answer, min(self._budget.left / sharers / 2, self._excerpting))
        cost = sum(reading_cost(text[start:end]) for start, end in places)
        self._excerpting -= cost
        return pay_for(read_facts(text, places, source, about), cost, self._budget)

    def _cut(self, sources: Iterable[str | None]) -> None:
        self.is_cut = True
        self.incomplete.update(sources)


def _origin(event: Event) -> Origin:
    if event.kind is Kind.GOAL:
        return Origin.USER
    if event.error is not None:
        return Origin.ERROR
    return Origin.PROMPT if event.source == PROMPT_SOURCE else Origin.RESULT
