"""Reads one observation, with the arguments of its call, into an outcome."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial

from otel_evidence._checker.budget import READING, Budget, reading_cost
from otel_evidence._checker.facts import Fact, Mention, Origin, Scope, Source, Terms
from otel_evidence._checker.reading import read_facts
from otel_evidence._model import lazy
from otel_evidence._text.outcomes import is_empty, is_error, is_success
from otel_evidence._text.spelling import lower
from otel_evidence._text.states import find_states
from otel_evidence._text.values import Sort
from otel_evidence._text.words import name_words, terms

Reader = Callable[[str, Source, Scope], list[Fact]]

_QUERY_KEYS = terms("query, question, search, keywords, prompt, thought")
_MAX_NAME_CHARS = 200


@dataclass(frozen=True)
class Outcome:
    """How a call went, what it was about and what it said."""

    source: Source
    says_success: bool
    is_empty: bool
    about: Terms
    #: Those of the result and of the arguments, less free text that was searched for: that counts as the user's words.
    facts: Sequence[Fact]
    queries: Sequence[Fact]

    @lazy
    def told(self) -> list[Fact]:
        """The facts of a successful call's result, which stand first among `facts`."""
        return [fact for fact in self.facts if fact.source.origin is Origin.RESULT]

    @lazy
    def flags(self) -> list[Fact]:
        return [fact for fact in self.facts if fact.truth is not None or fact.is_null]

    @lazy
    def single_words(self) -> dict[str, Fact]:
        return {fact.text.lower(): fact for fact in self.facts if fact.key and fact.text.isalpha()}

    @lazy
    def names(self) -> list[Fact]:
        worded = [fact for fact in self.facts if fact.key and not fact.values]
        return [fact for fact in worded if 1 < len(fact.text) < 40 and not fact.text.islower()]

    @lazy
    def vocabulary(self) -> Terms:
        named = name_words((self.source.name or "")[:_MAX_NAME_CHARS])
        return frozenset(word.term for word in named).union(*[fact.terms for fact in self.facts])

    @lazy
    def text(self) -> str:
        return lower("\n".join([fact.text for fact in self.facts]))

    @lazy
    def mentions(self) -> dict[Sort, list[Mention]]:
        found: dict[Sort, list[Mention]] = {}
        for fact in self.facts:
            for value in fact.values:
                found.setdefault(value.sort, []).append(Mention(value, fact))
        return found

    @lazy
    def states(self) -> list[Mention]:
        worded = [fact for fact in self.told if not fact.text[-1:].isdigit()]
        return [Mention(state, fact) for fact in worded for state in find_states(lower(fact.text))]


def read_outcome(source: Source, text: str, arguments: str, document: str | None, read: Reader) -> Outcome:
    if source.origin is Origin.RESULT and is_error(text):
        source = source._replace(origin=Origin.ERROR)
    asked = read(arguments, source._replace(origin=Origin.ARGUMENT), Scope()) if arguments else []
    about = Scope(None, {term for fact in asked for term in fact.terms - fact.label})
    about.terms.update(word.term for word in name_words(f"{source.name or ''} {document or ''}"[:_MAX_NAME_CHARS]))
    scopes = {fact.scope: Scope(about, fact.scope.terms) for fact in asked}
    for fact in asked:
        fact.scope = scopes[fact.scope]
    facts = read(text, source, about) + [fact for fact in asked if not _is_query(fact)]
    is_result = source.origin is Origin.RESULT
    queries = list(filter(_is_query, asked))
    return Outcome(
        source, is_result and is_success(text), is_result and is_empty(text), frozenset(about.terms), facts, queries
    )


@lru_cache(maxsize=48)
def remembered_outcome(source: Source, text: str, arguments: str, document: str | None) -> tuple[Outcome, float]:
    """A prompt and earlier turns come again in run after run. They cost the same each time, so that verdicts repeat."""
    budget = Budget(READING)
    return read_outcome(source, text, arguments, document, partial(read_whole, budget=budget)), READING - budget.left


def read_whole(text: str, source: Source, about: Scope, budget: Budget) -> list[Fact]:
    return pay_for(read_facts(text, [(0, len(text))], source, about), reading_cost(text), budget)


def pay_for(facts: Iterable[Fact], estimate: float, budget: Budget) -> list[Fact]:
    """Pays the estimate, and more for text so thick with sentences or values that the estimate was too low."""
    budget.spend(estimate)
    read = []
    for fact in facts:
        read.append(fact)
        estimate -= 7 + 5 * len(fact.values) if fact.key is not None else 14 + 32 * len(fact.values)
        if estimate < 0:
            budget.spend(-estimate)
            estimate = 0
    return read


def _is_query(argument: Fact) -> bool:
    return not argument.label.isdisjoint(_QUERY_KEYS) or argument.key in (None, "q")
