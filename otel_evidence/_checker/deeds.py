"""Checks "I have done it" against the calls that succeeded."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from otel_evidence._checker.claims import Clause
from otel_evidence._checker.evidence import Evidence
from otel_evidence._checker.facts import Fact, Origin, Terms
from otel_evidence._checker.outcomes import Outcome
from otel_evidence._text.acts import says
from otel_evidence._text.lexicon import rows
from otel_evidence._text.values import Sort
from otel_evidence._text.words import GENERAL, Word, name_words, spell_out, terms, words

_TABLE = list(rows("deeds"))
_READING = frozenset().union(*(terms(row) for head, row in _TABLE if head == "reading"))
#: For each verb, the verbs of the tools that can do it. An empty set is for any tool that changes something.
_DONE_BY = {verb: terms(row) for head, row in _TABLE if head != "reading" for verb in terms(head)}
_RUNS_ANYTHING = terms("shell, bash, terminal, command, exec")
_ALSO_NOUNS = terms("order, file, message, text, log, flag, issue, credit")
(_REFUND,), (_SEND,), (_STATUS,) = terms("refund"), terms("send"), terms("status")
_NOUN = re.compile(r"(?:[^s]s|ing|tion|ment)$")
_CAPABILITY = re.compile(r"able$|^can|^可|eligible|allow")
_UNDONE = re.compile(r"pending|awaiting|fail|\bnot\b|none|待|失败|驳回|拒绝")

_ADVERBS = r"(?:(?:also|now|just|already|all|both|\w{2,14}ly|gone ahead and|went ahead and) ){0,3}"
# "I've cancelled", "we have also sent", "I booked", 已为您取消; not "I have a question".
_ACTIVE = re.compile(
    rf"\b(?:i|we)(?:'ve| have)? {_ADVERBS}(?=\w{{2,20}}(?:ed|nt|zen|ade|aid|et|ut)\b)|(?:已经?"
    rf"|成功)(?:成功)?[为帮给替][您你]|我们?已经?|[为帮][您你](?=.{{2,12}}了)"
)
# "has been cancelled", "was successfully sent", "is now booked", 已成功取消
_PASSIVE = re.compile(
    rf"\b(?:(?:has|have|'s) {_ADVERBS}been|(?:is|are) now|(?:was|were|is|are) successfully) {_ADVERBS}|已经?(?:成功)?"
)
# 'Removed "Paper Moons"', "Booked your table"; not "Opened items".
_BARE = re.compile(r"""[a-z]{2,20}(?:ed|nt) (?:["']|(?:the|your|it|an?)\b)""")
# "once it has been": not yet.
_SUPPOSED = re.compile(r"(?:\b(?:once|if|when|after|until|unless|whether)\b|如果|若|一旦)[^,，]{0,50}$")
_AND_ALSO = re.compile(rf"(?:\band|,) (?:then )?{_ADVERBS}(?=\w{{2,20}}(?:ed|nt)\b (?:a|an|the|your|you|it)\b)|并且?")


def deeds(clause: Clause) -> Iterator[tuple[Word, bool]]:
    """The verbs with which the clause says that something was done, and whether it says that the agent did it."""
    active = [found.end() for found in _ACTIVE.finditer(clause.lowered)]
    if not active and _DONE_BY.keys().isdisjoint(clause.terms):
        return
    if _BARE.match(clause.lowered) and not clause.block.is_item and any(w.term in _DONE_BY for w in clause.words[:1]):
        active.insert(0, 0)
    passive = [] if active else [found.end() for found in _PASSIVE.finditer(clause.lowered)]
    further = [found.end() for found in _AND_ALSO.finditer(clause.lowered, active[0])] if active else []
    for start in active + passive + further:
        if _SUPPOSED.search(clause.lowered, max(0, start - 60), start):
            continue
        is_english = clause.lowered[start : start + 1].isascii()
        following = [
            word for word in clause.words if start <= word.start <= start + (12 if active and not is_english else 0)
        ]
        verbs = [word for word in following if word.term in _DONE_BY]
        verbs.sort(key=lambda word: not _DONE_BY[word.term])  # in 办理退款 the deed is the refund
        if not verbs and start in active and (is_english or clause.lowered.endswith(("您", "你"), 0, start)):
            verbs = [word for word in following[:1] if word.term not in GENERAL | _READING]
        if verbs and not verbs[0].negated and not clause.lowered.endswith("ing", 0, verbs[0].end):
            yield verbs[0], bool(active)


def witness(verb: Word, by_agent: bool, clause: Clause, evidence: Evidence) -> Outcome | None:
    """A successful call that did it, or whose result shows it done, to the thing that the clause names."""
    codes = {f"#{value.name}" for value in clause.values if value.sort is Sort.CODE}
    for seen in reversed(evidence.outcomes):
        if seen.source.origin is Origin.RESULT and _shows(seen, verb.term, by_agent, clause):
            own = {term for fact in seen.facts for term in fact.terms if term[0] == "#"}
            if not codes or not own or codes & own or not codes <= evidence.vocabulary | evidence.user_vocabulary:
                return seen
    return None


def _shows(seen: Outcome, verb: str, by_agent: bool, clause: Clause) -> bool:
    told = seen.told
    if any(_states(fact, verb) for fact in told):
        return True
    if _SEND in _DONE_BY.get(verb, ()) and any(_SEND in fact.label and _states(fact, _SEND) for fact in told):
        return True  # "label_sent_to"
    if not by_agent and any(fact.truth and fact.label and fact.label <= clause.terms for fact in told):
        return True
    does = _verbs_of_tool(seen.source.name or "")
    done_by = _DONE_BY.get(verb)
    keys = frozenset().union(*(fact.label for fact in told if fact.truth is None and not fact.is_null))
    if verb in does:
        return True
    if does and does[0] in _READING:
        return not by_agent and done_by == frozenset() and bool(clause.terms & _all_terms(told))
    is_related = bool((clause.terms - GENERAL - {verb} or clause.terms) & (_all_terms(seen.facts) | seen.about))
    if not _RUNS_ANYTHING.isdisjoint(word.term for word in name_words(seen.source.name or "")):
        return is_related and bool(seen.about - _RUNS_ANYTHING)
    if not any(term in _DONE_BY for term in does):
        # The name tells nothing, so the result must: a plain "ok", or a record of the thing in question.
        return (
            seen.says_success or (verb in keys | seen.about and not _has_other_status(told)) or done_by == frozenset()
        )
    if done_by == frozenset():
        return True
    if done_by is None or not any(_DONE_BY.get(term) for term in does):
        return is_related
    signs = done_by - _DONE_BY.keys() | ({verb} if not by_agent or verb == _REFUND else set())
    return (
        not done_by.isdisjoint(does) and (is_related or not by_agent or not clause.terms - GENERAL - {verb})
    ) or bool(signs & keys)


@lru_cache(maxsize=1024)
def _verbs_of_tool(name: str) -> tuple[str, ...]:
    """The words of a tool's name that may be verbs, those for reading first: not the nouns of `get_bookings`."""
    spelled = spell_out(name)
    named = [(word.term, spelled[word.start : word.end]) for word in name_words(name)]
    verbs = [term for term, written in named if not _NOUN.search(written) or term in _READING]
    changes = [term for term in verbs if term in _DONE_BY and term not in _ALSO_NOUNS]
    reads = [term for term in verbs if term in _READING]
    if reads and (not changes or verbs.index(reads[0]) < verbs.index(changes[0])):
        return (reads[0],)
    return tuple(changes or (verbs if len(named) > 1 else [term for term in verbs if term not in _ALSO_NOUNS]))


def _has_other_status(told: list[Fact]) -> bool:
    return any(_STATUS in fact.label and _UNDONE.search(fact.text.lower()) for fact in told)


def _states(fact: Fact, verb: str) -> bool:
    """Whether the fact shows the new state: "status": "cancelled", "refunded": true, "Your order was cancelled"."""
    if fact.key is not None and verb in fact.label:
        if _CAPABILITY.search(fact.key.lower()):
            return False
        return fact.truth or (
            fact.truth is None and not fact.is_null and bool(re.search(r"ed(?:_|$)|sent|paid", fact.key))
        )
    lowered = fact.text.lower()
    if verb not in fact.terms or (len(lowered) < 24 and _UNDONE.search(lowered)):
        return False
    for word in words(lowered):
        if word.term == verb and not word.negated:
            done = lowered[word.start : word.end].endswith(("ed", "nt", "id", "de", "et")) or says("done", lowered)
            if (done or len(lowered) < 24) and not re.search(
                r"\bbe (?:\w+ )?$|[可能]以?.{0,3}$", lowered[: word.start][-20:]
            ):
                return True
    return False


def _all_terms(facts: Sequence[Fact]) -> Terms:
    return frozenset().union(*(fact.terms for fact in facts))
