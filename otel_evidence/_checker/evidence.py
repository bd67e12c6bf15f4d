"""What an answer may rest on: the facts, the calls that worked or failed, and what was lost."""

from collections import Counter
from collections.abc import Sequence

from otel_evidence._checker.budget import Budget
from otel_evidence._checker.facts import Fact, Mention, Origin, Terms
from otel_evidence._checker.gathering import Gathering
from otel_evidence._model import Kind, Quote, Run, lazy
from otel_evidence._model.names import USER_SOURCE
from otel_evidence._text.values import Sort
from otel_evidence._text.words import name_words

TOO_LONG = "the evidence is too long to search in full"
_MAX_QUOTE_CHARS = 600


class Evidence:
    """What came before one final."""

    def __init__(self, run: Run, final: int, observations: Sequence[int], budget: Budget) -> None:
        self.run = run
        read = Gathering(run, final, observations, budget)
        #: Of the prompt and of successful calls, in time order.
        self.outcomes = [seen for seen in read.outcomes if seen.source.origin in (Origin.RESULT, Origin.PROMPT)]
        self.outcomes.sort(key=lambda seen: seen.source.event)
        self.failures = [seen for seen in read.outcomes if seen.source.origin is Origin.ERROR]
        #: From results, the prompt and the arguments of successful calls.
        self.facts = [fact for seen in self.outcomes for fact in seen.facts]
        self.user_facts = [fact for seen in read.outcomes if seen.source.origin is Origin.USER for fact in seen.facts]
        self.user_facts += [fact for seen in (*self.outcomes, *self.failures) for fact in seen.queries]
        self.is_cut = bool(read.cut)
        #: The sources of which something was hidden, cut or left unread.
        self.incomplete = read.cut.union(run.events[at].source for at in observations if run.events[at].gap)

    @lazy
    def vocabulary(self) -> Terms:
        """Every term of the facts, and of the names of the tools that gave them."""
        return frozenset().union(*[seen.vocabulary for seen in self.outcomes])

    @lazy
    def told(self) -> list[Fact]:
        """The facts that results gave."""
        return [fact for seen in self.outcomes for fact in seen.told]

    @lazy
    def has_results(self) -> bool:
        """Whether any call succeeded and found something."""
        return any(seen.source.origin is Origin.RESULT and not seen.is_empty for seen in self.outcomes)

    @lazy
    def user_vocabulary(self) -> Terms:
        return frozenset().union(*(fact.terms for fact in self.user_facts))

    @lazy
    def text(self) -> str:
        """The facts' text in lower case, for looking up what is not a term."""
        return "\n".join([seen.text for seen in self.outcomes])

    @lazy
    def mentions(self) -> dict[Sort, list[Mention]]:
        found: dict[Sort, list[Mention]] = {sort: [] for sort in Sort}
        for seen in self.outcomes:
            for sort, mentions in seen.mentions.items():
                found[sort] += mentions
        return found

    @lazy
    def states(self) -> list[Mention]:
        """The states that results name."""
        return [mention for seen in self.outcomes for mention in seen.states]

    @lazy
    def flags(self) -> list[Fact]:
        """The fields that say yes, no or nothing."""
        return [fact for seen in self.outcomes for fact in seen.flags]

    @lazy
    def single_words(self) -> dict[str, Fact]:
        """The fields whose value is one word, by that word."""
        return {word: fact for seen in self.outcomes for word, fact in seen.single_words.items()}

    @lazy
    def lists(self) -> list[Fact]:
        """The lengths of the lists that results hold."""
        return [fact for fact in self.told if fact.entries is not None]

    @lazy
    def names(self) -> list[Fact]:
        """The fields that hold a name."""
        return [fact for seen in self.outcomes for fact in seen.names]

    @lazy
    def common_key_terms(self) -> Terms:
        """Words that several flags' keys begin with, and so tell none from another."""
        firsts = Counter(
            named[0].term for key in {flag.key for flag in self.flags} if len(named := name_words(key or "")) > 1
        )
        return frozenset(term for term, count in firsts.items() if count > 1)

    @lazy
    def field_share(self) -> float:
        """How much of what the tools said is fields rather than sentences."""
        return 1 - len(self._sentences) / len(self.told) if self.told else 0.0

    @lazy
    def prose_bytes(self) -> int:
        """How much of what the tools said is sentences."""
        return sum([len(fact.text.encode()) for fact in self._sentences])

    @lazy
    def _sentences(self) -> list[Fact]:
        return [fact for fact in self.told if fact.key is None]

    @lazy
    def _results_first(self) -> list[Fact]:
        return self.told + [fact for seen in self.outcomes for fact in seen.facts[len(seen.told) :]]

    def nearest(self, said: Terms) -> list[Fact]:
        """The facts that have any of these terms: those with most first, and among equals what a tool said."""
        found = [fact for fact in self._results_first if not said.isdisjoint(fact.terms)]
        return sorted(found, key=lambda fact: len(said & fact.terms), reverse=True)

    def quote(self, fact: Fact) -> Quote:
        """An argument is quoted by the result of its call."""
        event = self.run.events[fact.source.event]
        text = event.error or event.text or ""
        start, end = (0, len(text)) if fact.source.origin is Origin.ARGUMENT else (fact.start, fact.end)
        end = min(end, start + _MAX_QUOTE_CHARS)
        source = USER_SOURCE if event.kind is Kind.GOAL else event.source
        where = (event.document, event.position, event.version, event.ref)
        return Quote(fact.source.event, start, end, text[start:end], source, event.call_id, *where)
