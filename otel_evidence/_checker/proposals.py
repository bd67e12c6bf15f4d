"""What a detector is given, and what it gives back. Detectors propose; they never decide."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from otel_evidence._checker.alignment import Alignment
from otel_evidence._checker.context import Placed
from otel_evidence._checker.derivation import Workings
from otel_evidence._checker.evidence import EvidenceIndex
from otel_evidence._checker.facts import Fact
from otel_evidence._checker.statements import Statement
from otel_evidence._model import Code, lazy
from otel_evidence._text.cues import says
from otel_evidence._text.values import Sort


class Case:
    """One statement, with all that the earlier stages found out about it."""

    def __init__(self, placed: Placed, worked: Workings, evidence: EvidenceIndex) -> None:
        self.placed, self.evidence = placed, evidence
        self.derivations, self.reckonings, self.errors = worked
        self.found, self.alignments = placed.found, placed.alignments
        self.statement, self.stated = placed.found.statement, placed.whole.stated

    @lazy
    def asserted(self) -> list[Alignment]:
        """Its values, but for states and those that it denies or gives as an example."""
        lowered = self.statement.lowered
        before = (
            (one, lowered[max(0, one.value.start - 40) : one.value.start])
            for one in self.alignments
            if one.value.sort is not Sort.STATE
        )
        return [one for one, words in before if not says("denial", words) and not says("example", words)]


class Proposal(NamedTuple):
    """A signal. With a code it speaks against the statement; without one it is a measure or speaks for it."""

    rule: str
    strength: float = 1.0
    code: Code | None = None
    #: The stretch of the statement that it is about.
    start: int = 0
    end: int = 0
    #: What bears it out, or what the evidence has instead, and how that reads.
    facts: tuple[Fact, ...] = ()
    seen: str | None = None
    #: The evidence says otherwise of this very thing, so that evidence lost elsewhere could not mend it.
    is_direct: bool = False
    #: More about it, for the model to weigh.
    traits: Mapping[str, float] = {}


Detector = Callable[[Case], Iterable[Proposal]]


class Detected(NamedTuple):
    """A statement and what the detectors made of it."""

    statement: Statement
    proposals: Sequence[Proposal]
    #: Its terms that no source has.
    new: frozenset[str] = frozenset()

    def strength(self, rule: str) -> float:
        most = 0.0
        for proposal in self.proposals:
            if proposal.rule == rule and proposal.strength > most:
                most = proposal.strength
        return most
