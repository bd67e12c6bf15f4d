"""Gathers what an answer may rest on: the facts, the calls that worked or failed, and what was lost."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from itertools import islice

from otel_evidence._checker.budget import READING, Budget, OutOfWork, reading_cost
from otel_evidence._checker.excerpts import MAX_SEARCHED_CHARS, excerpts
from otel_evidence._checker.facts import Fact, Mention, Origin, Scope, Source, Terms
from otel_evidence._checker.reading import read_facts
from otel_evidence._model import Event, Kind, Quote, Run
from otel_evidence._model.names import PROMPT_SOURCE, USER_SOURCE
from otel_evidence._text.folding import lower
from otel_evidence._text.outcomes import is_empty, is_error, is_success
from otel_evidence._text.states import find_states
from otel_evidence._text.values import Sort
from otel_evidence._text.words import name_words, terms

TOO_LONG = "the evidence is too long to search in full"
#: A model's own words, handed back by a tool.
_ECHOING_TOOLS = frozenset(["final_answer", "final_result", "think"])
_QUERY_KEYS = terms("query, question, search, keywords, prompt, thought")
_MAX_WHOLE_CHARS = 70_000
_MAX_REMEMBERED_CHARS = 12_000
_MAX_QUOTE_CHARS = 600
_MAX_EVENTS = 1000


@dataclass(frozen=True, slots=True)
class Outcome:
    """One observation: how its call went, what it was about and what it said."""

    source: Source
    says_success: bool
    is_empty: bool
    about: Terms
    #: Those of the result and of the arguments, less free text that was searched for: that counts as the user's words.
    facts: Sequence[Fact]
    queries: Sequence[Fact]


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
        self._searchable = MAX_SEARCHED_CHARS
        goals = (at for at in reversed(range(final)) if run.events[at].kind is Kind.GOAL)
        self._read_all([*observations[-_MAX_EVENTS:], *islice(goals, _MAX_EVENTS)])
        if len(observations) > _MAX_EVENTS:
            self._cut(run.events[at].source for at in observations[:-_MAX_EVENTS])

    @cached_property
    def vocabulary(self) -> Terms:
        """Every term of the facts, and of the names of the tools that gave them."""
        return frozenset().union(*(fact.terms for fact in self.facts), *map(_tool_terms, self.outcomes))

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
        return lower("\n".join([fact.text for fact in self.facts]))

    @cached_property
    def mentions(self) -> dict[Sort, list[Mention]]:
        found: dict[Sort, list[Mention]] = {sort: [] for sort in Sort}
        for fact in self.facts:
            for value in fact.values:
                found[value.sort].append(Mention(value, fact))
        return found

    @cached_property
    def states(self) -> list[Mention]:
        """The states that results name."""
        told = (
            fact for fact in self.facts if fact.source.origin is Origin.RESULT and len(fact.terms) > len(fact.label)
        )
        return [Mention(state, fact) for fact in told for state in find_states(lower(fact.text))]

    @cached_property
    def flags(self) -> list[Fact]:
        """The fields that say yes, no or nothing."""
        return [fact for fact in self.facts if fact.truth is not None or fact.is_null]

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
        event = self.run.events[at]
        text = event.error or event.text or ""
        if event.kind is Kind.GOAL:
            self.user_facts += self._facts(text, Source(at, Origin.USER, USER_SOURCE), Scope(), sharers)
            return
        if event.source in _ECHOING_TOOLS or (event.text is None and event.error is None):
            return
        failed = event.error is not None or (event.source != PROMPT_SOURCE and is_error(text))
        origin = Origin.ERROR if failed else Origin.PROMPT if event.source == PROMPT_SOURCE else Origin.RESULT
        source = Source(at, origin, event.source)

        arguments = (action.arguments if action else None) or ""
        if len(text) + len(arguments) <= _MAX_REMEMBERED_CHARS and reading_cost(text) * 2 <= self._budget.left:
            outcome, cost = _remembered(source, text, arguments, event.document)
            self._budget.spend(cost)
        else:
            read = partial(self._facts, sharers=sharers)
            outcome = _outcome(source, text, arguments, event.document, read)
        (self.failures if failed else self.outcomes).append(outcome)

    def _facts(self, text: str, source: Source, about: Scope, sharers: int) -> list[Fact]:
        if len(text) <= _MAX_WHOLE_CHARS and reading_cost(text) <= self._budget.left:
            return _read_whole(text, source, about, self._budget)
        self._cut([source.name])
        searched, self._searchable = text[: self._searchable], max(0, self._searchable - len(text))
        self._budget.spend(100 + len(searched) / 50)
        places = excerpts(searched, self._answer, self._budget.left / sharers / 2)
        cost = sum(reading_cost(text[start:end]) for start, end in places)
        return _paid(read_facts(text, places, source, about), cost, self._budget)

    def _cut(self, sources: Iterable[str | None]) -> None:
        self.is_cut = True
        self.incomplete.update(sources)


def _paid(facts: Iterable[Fact], estimate: float, budget: Budget) -> list[Fact]:
    """Pays the estimate, and more for text so thick with sentences or values that the estimate was too low."""
    budget.spend(estimate)
    read = []
    for fact in facts:
        read.append(fact)
        estimate -= 6 + 8 * len(fact.values)
        if estimate < 0:
            budget.spend(-estimate)
            estimate = 0
    return read


def _read_whole(text: str, source: Source, about: Scope, budget: Budget) -> list[Fact]:
    return _paid(read_facts(text, [(0, len(text))], source, about), reading_cost(text), budget)


def _outcome(
    source: Source, text: str, arguments: str, document: str | None, read: Callable[[str, Source, Scope], list[Fact]]
) -> Outcome:
    """Reads a result together with what its call was asked."""
    asked = read(arguments, source._replace(origin=Origin.ARGUMENT), Scope()) if arguments else []
    about = Scope(None, {term for fact in asked for term in fact.terms - fact.label})
    about.terms.update(word.term for word in name_words(f"{source.name or ''} {document or ''}"[:200]))
    for fact in asked:
        fact.scope = Scope(about, fact.scope.terms)
    found_nothing = source.origin is Origin.RESULT and is_empty(text)
    facts = read(text, source, about) + [fact for fact in asked if not _is_query(fact)]
    return Outcome(
        source, is_success(text), found_nothing, frozenset(about.terms), facts, list(filter(_is_query, asked))
    )


def _is_query(argument: Fact) -> bool:
    return not argument.label.isdisjoint(_QUERY_KEYS) or argument.key in (None, "q")


def _tool_terms(seen: Outcome) -> list[str]:
    return [word.term for word in name_words((seen.source.name or "")[:200])]


@lru_cache(maxsize=24)
def _remembered(source: Source, text: str, arguments: str, document: str | None) -> tuple[Outcome, float]:
    """A prompt and the results of earlier turns come again and again. They cost the same, so that verdicts repeat."""
    budget = Budget(READING)
    return _outcome(source, text, arguments, document, partial(_read_whole, budget=budget)), READING - budget.left
