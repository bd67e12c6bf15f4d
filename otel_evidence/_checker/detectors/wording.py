"""How much of each clause's wording the evidence has, and how close together."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise

from otel_evidence._checker.anchors import IN_TOOL, NEARBY
from otel_evidence._checker.detectors.names import is_spelled_out
from otel_evidence._checker.equality import abbreviates
from otel_evidence._checker.facts import Fact
from otel_evidence._checker.gate import acts
from otel_evidence._checker.proposals import Case, Proposal
from otel_evidence._checker.sources import Origin
from otel_evidence._model import Code
from otel_evidence._text.cues import opens_with, says
from otel_evidence._text.deeds import OWN
from otel_evidence._text.meanings import related
from otel_evidence._text.spelling import is_chinese
from otel_evidence._text.values import Sort
from otel_evidence._text.words import GENERAL, Word, terms
from otel_evidence._text.zones import zone_place

_TOLD = frozenset([Origin.RESULT, Origin.PROMPT, Origin.ARGUMENT])
#: What is left to measure where the evidence has every word, though perhaps not together.
_OF_PHRASING = ("length", "in_one_place", "scattered", "apart", "not_copied", "new_and_general", "after_all")
_PASSING = terms("pass, passed, 通过")
_FREE, _CHARGES, _ZEROS = terms("free"), terms("fee, cost, price"), ("0", "0.0", "0.00")
#: In these settings an agent that only read is retelling documents or data.
_AT_LENGTH = ("prose", "chinese_prose", "report")
_MAX_PASSAGES = 3
_SMALL_CHARS, _MOSTLY = 300, 0.75


def measures(case: Case) -> Iterator[Proposal]:
    """What kind of evidence and statement these are, by which every other signal is weighed."""
    statement, evidence = case.statement, case.evidence
    nearest = next((fact for fact in case.found.nearest(8) if fact.source.origin in _TOLD), None)
    results = [fact for fact in case.found.nearest(12) if fact.source.origin is Origin.RESULT][:6]
    of_text = sum(fact.is_prose and not fact.key for fact in results) / (len(results) or 1)
    setting = _setting(case, nearest, of_text > _MOSTLY)
    values = [alignment for alignment in case.alignments if alignment.value.sort is not Sort.STATE]
    found = {
        "evidence.size": math.log10(1 + evidence.size) / 3,
        "evidence.none": not evidence.has_results,
        "evidence.nothing": not any(source.is_authority and not source.is_empty for source in evidence.sources),
        f"setting.{setting}": 1,
        "answer.retells": setting in _AT_LENGTH and not any(c.is_of_change or c.is_program for c in evidence.results),
        "evidence.is_text": of_text,
        "evidence.is_prompt": nearest is not None and nearest.source.origin is Origin.PROMPT,
        "answer.in_chinese": is_chinese(statement.text),
        "answer.translated": evidence.has_results and is_chinese(statement.text) != evidence.is_chinese,
        "answer.values_matched": min(3, sum(alignment.match is not None for alignment in values)) / 3,
        "answer.is_question": statement.lowered.rstrip().endswith("?"),
        "answer.length": math.log1p(len(case.stated)) / 4,
        "answer.many_claims": math.log(case.placed.whole.claims),
        "answer.many_sums": math.log(max(1, case.placed.whole.new_amounts)),
        "answer.works_out": bool(case.derivations),
        "answer.new_words": evidence.share_lacking(case.stated),
        "answer.new_words_nearby": evidence.share_lacking(case.placed.nearby.difference(statement.tokens)),
        "answer.in_a_record": max(case.placed.support.values(), default=0.0) / 2,
        "answer.instructs": case.placed.instructs,
        "answer.is_item": statement.is_item,
        "answer.is_heading": statement.is_heading or bool(statement.items),
    }
    return (Proposal(rule, float(strength)) for rule, strength in found.items() if strength)


def _setting(case: Case, nearest: Fact | None, is_of_text: bool) -> str:
    """A new word means more where an answer copies from prose, or has little to go on, than where it translates."""
    evidence = case.evidence
    if not evidence.has_results:
        return "no_result"
    if evidence.size < _SMALL_CHARS and not any(source.origin is Origin.PROMPT for source in evidence.sources):
        return "short_prose" if is_of_text else "small"
    if is_chinese(case.statement.text) != evidence.is_chinese:
        return "translated"
    if nearest is not None and nearest.source.origin is Origin.PROMPT:
        return "prompt"
    if case.placed.whole.is_report and not evidence.is_prose:
        return "report"
    return "fields" if not (evidence.is_prose or is_of_text) else "chinese_prose" if evidence.is_chinese else "prose"


def detect(case: Case) -> Iterator[Proposal]:
    statement, found = case.statement, case.found
    told = [fact for fact in found.nearest(30) if fact.source.origin in _TOLD]
    reached = {
        fact: {
            a for a, level in found.facts[fact].items() if level >= IN_TOOL or (level == NEARBY and not fact.is_prose)
        }
        for fact in told
    }
    texts = [set(found.anchors.among(fact.reading.tokens | fact.reading.key_tokens)) for fact in told[:20]]
    whole = {word.term for word in statement.words if len(word.term) > 1}
    covered, facts = _cover(whole - GENERAL or whole, reached)
    yield Proposal("answer.words_found", covered[-1], facts=facts)
    excused, abbreviated = _excused(case, told, whole), _abbreviated(case)
    if abbreviated:
        yield Proposal("name.abbreviated")
    zone = zone_place(statement.lowered) if any(value.sort is Sort.TIME for value in statement.values) else ()
    own = [w for w in statement.words if len(w.term) > 1 and w.start not in zone and w.start not in abbreviated]
    for start, end in statement.clauses:
        words = [word for word in own if start <= word.start < end]
        if words and not says("left undone", statement.lowered[start:end]):
            traits = _traits(words, case, reached, texts, excused)
            if not traits["any_new"] and (acts(statement, start) or says("attribution", statement.lowered[start:end])):
                continue
            if traits["any_new"] or traits["only_the_users"]:
                yield Proposal(
                    "words.unexplained", traits.pop("new_share"), Code.UNSUPPORTED_CLAIM, start, end, traits=traits
                )
            elif any(deed.sureness == OWN and start <= deed.start < end for deed in statement.deeds):
                continue  # the calls bear a deed out, however it is phrased
            elif case.evidence.has_results or (
                case.evidence.errors and not says("personal", statement.lowered[start:end])
            ):
                traits = {name: traits[name] for name in _OF_PHRASING}
                yield Proposal(
                    "phrasing.unexplained",
                    1 - traits["in_one_place"],
                    Code.UNSUPPORTED_CLAIM,
                    start,
                    end,
                    traits=traits,
                )


def _excused(case: Case, told: Sequence[Fact], said: set[str]) -> set[str]:
    """The terms that calls and values bear out, so that the evidence need not have them."""
    excused = {deed.verb for deed in case.statement.deeds}
    if any(last.is_program and says("all well", last.document.lowered[-80:]) for last in case.evidence.results[-1:]):
        excused |= _PASSING
    zeros = (fact.reading.key_tokens for fact in told if fact.reading.text in _ZEROS)
    if any(keys and keys - _CHARGES <= said for keys in zeros):
        excused |= _FREE  # `shipping: 0`
    return excused


def _abbreviated(case: Case) -> set[int]:
    """The offsets within names that the evidence has in short."""
    names = ((one.value, one.match) for one in case.alignments if one.value.sort is Sort.NAME)
    short = (name for name, match in names if match and abbreviates(match.fact.reading.text, name.name))
    long = (one.value for one in case.alignments if one.value.sort is Sort.NAME and not one.matches)
    spelled_out = (name for name in long if is_spelled_out(name, case))
    return {at for name in (*short, *spelled_out) for at in range(name.start, name.end)}


def _traits(
    words: Sequence[Word], case: Case, reached: dict[Fact, set[str]], texts: list[set[str]], excused: set[str]
) -> dict[str, float]:
    evidence = case.evidence
    every = dict.fromkeys(word.term for word in words)
    particular = {term for term in every if term not in GENERAL and term not in excused}
    lacking = [term for term in every if not evidence.origins(term)]
    new = particular.intersection(lacking)
    asked = {term for term in particular - new if not evidence.origins(term) & _TOLD}
    covered, _ = _cover(particular or set(every), reached)
    pairs = [(a.term, b.term) for a, b in pairwise(words)]
    paired = sum(any(a in text and b in text for text in texts) for a, b in pairs)
    # Pairs of Chinese characters that are no known word overlap, so each is about half a word.
    size = sum(1.0 if term.isascii() or related(term) else 0.5 for term in new)
    share = len(new) / (len(particular) + 0.5)
    lowered = case.statement.lowered
    clause = case.statement.clause_text(words[0].start)
    at = case.statement.clause_at(words[0].start)
    is_adrift = (
        bool(new)
        and not any(
            a.matches
            and a.value.sort is not Sort.STATE
            and not a.is_implied
            and case.statement.clause_at(a.value.start) == at
            for a in case.alignments
        )
        and not says("personal", clause)
    )
    nearest = " ".join(fact.reading.lowered for fact in list(reached)[:12])
    copied = sum(lowered[a.start : b.end] in nearest for a, b in pairwise(words))
    return {
        "new_share": share,
        # A whole assertion on a subject of its own, and not one unusual word in a sentence that rests on something.
        "adrift": share * is_adrift,
        "adrift_with_several": is_adrift and size >= 2,
        "grants": is_adrift and says("grant", clause) is not None,
        "promises": is_adrift and says("to come", clause) is not None,
        "reports_nothing": bool(new and evidence.fruitless and (says("nothing", clause) or says("failure", clause))),
        "reason": bool(new) and says("reason", clause) is not None,
        # "I could not look it up, but the flight is on time."
        "after_all": at > 0
        and not evidence.has_results
        and opens_with("contrast", clause, 0)
        and not acts(case.statement, case.statement.clauses[at][0]),
        "one_in_many": len(new) == 1 and not is_adrift,
        "new": math.sqrt(size),
        "any_new": float(bool(new)),
        "not_copied": math.sqrt(len(pairs) - copied),
        "many_new": min(size, 8) / 4,
        "new_in_a_row": math.sqrt(_longest_run(words, new)),
        "new_at_the_end": float(words[-1].term in new),
        "new_amid_copied": float(0 < len(new) <= 2 and len(particular) - len(new) >= 3 and covered[0] > 0.6),
        "new_and_general": math.sqrt(len(lacking) - len(new)),
        "only_the_users": len(asked) / (len(particular) + 0.5),
        "length": math.log1p(len(particular)),
        "in_one_place": covered[0],
        "in_few_places": covered[-1],
        "all_in_one_place": float(covered[0] == 1),
        "scattered": math.sqrt(max(0.0, (1 - covered[-1]) * len(particular) - len(new))),
        "apart": math.sqrt(len(pairs) - paired),
        "paired": paired / len(pairs) if pairs else covered[0],
    }


def _longest_run(words: Sequence[Word], new: set[str]) -> int:
    best = run = 0
    for word in words:
        run = run + 1 if word.term in new else run if word.term in GENERAL else 0
        best = max(best, run)
    return best


def _cover(wanted: set[str], reached: dict[Fact, set[str]]) -> tuple[list[float], tuple[Fact, ...]]:
    """Takes the fact that has most of the words, then the one that has most of the rest, with the share after each."""
    left, shares = set(wanted), []
    chosen: list[Fact] = []
    while left and reached and len(chosen) < _MAX_PASSAGES:
        fact = max(reached, key=lambda fact: len(reached[fact] & left))
        if not reached[fact] & left:
            break
        left -= reached[fact]
        chosen.append(fact)
        shares.append(1 - len(left) / len(wanted))
    return shares or [0.0], tuple(chosen)
