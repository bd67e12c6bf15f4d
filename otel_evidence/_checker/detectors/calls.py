"""Which call can have done a deed, and how much of its object the call knows."""

from collections.abc import Sequence

from otel_evidence._checker.alignment import Alignment
from otel_evidence._checker.proposals import Case
from otel_evidence._checker.readings import NOTHING, token_of
from otel_evidence._checker.sources import Origin, Source
from otel_evidence._text.cues import says
from otel_evidence._text.deeds import ANY_CHANGE, MEANS, READING, WORKING, WRITING, Deed
from otel_evidence._text.meanings import related
from otel_evidence._text.values import Sort, Value
from otel_evidence._text.words import GENERAL, terms

_MAX_REPORT_CHARS, _MAX_DEEDS, _STEM_CHARS = 400, 20, 7
_ANY_ERROR = terms("error, code, message, msg, success, false, ok, status, reason, detail")
_RUN = terms("run, ran, rerun, reran, execute, test, build, built, 执行, 运行, 跑, 重跑, 测试, 构建")


def names(verb: str, call: Source) -> bool:
    """Whether the tool's name, its command or its short report has the very verb."""
    verbs = {verb, *related(verb)}
    if verbs & call.verbs or (verb.startswith("un") and verb[2:8] in call.name.lower()):  # `set_mute` unmutes too
        return True
    is_short = len(call.text) < _MAX_REPORT_CHARS and call.origin is Origin.RESULT
    is_report = is_short and any(map(call.document.has, verbs))
    return is_report and (bool(call.name_tokens & WRITING) or not says("permission", call.document.lowered))


def ran(verb: str, call: Source) -> bool:
    """A program that changed nothing, or ended badly, was run all the same."""
    return verb in _RUN and (call.is_program or call.is_query)


def can_do(verb: str, call: Source) -> bool:
    is_work = verb in WORKING or verb not in MEANS
    if ran(verb, call) or (is_work and (call.is_edit or call.computes)):
        return True
    if not call.may_write or (verb in ANY_CHANGE and not call.is_edit) or not call.name or names(verb, call):
        return call.may_write
    return bool(MEANS.get(verb, NOTHING) & call.verbs)


def is_spare(call: Source, deed: Deed | None, case: Case) -> bool:
    """A call that the answer reports by its own verb is unlikely to have done another deed as well."""
    if call.is_edit or call.computes:
        return True  # it may do many things at once
    others = (one.verb for one in case.placed.whole.deeds[:_MAX_DEEDS] if one.is_done)
    mine = deed and deed.verb
    return not any(verb != mine and verb not in READING and names(verb, call) for verb in others)


def is_retried(failed: Source, worked: Source) -> bool:
    """A second try keeps the codes and most arguments of the first; a call about other codes is another job."""
    asked, again = failed.subject_tokens, worked.subject_tokens
    return not any(token[0] == "#" for token in asked - again) and 2 * len(asked & again) >= len(asked)


def gives_reason(failed: Source, case: Case) -> bool:
    """Whether the answer repeats why the call was refused, which is to own up to it."""
    if failed.origin is not Origin.ERROR:
        return False
    reason = terms(failed.document.lowered[:_MAX_REPORT_CHARS]) - GENERAL - _ANY_ERROR - failed.name_tokens
    reason -= failed.subject_tokens | failed.asked_tokens
    told = [term for term in reason if not case.stated.isdisjoint((term, *related(term)))]
    return 2 * len(told) >= len(reason) > 0


def is_written(one: Alignment, calls: Sequence[Source]) -> bool:
    """Whether one of these calls was given the value, or gave it back."""
    return any(match.fact.source.index == call.index for match in one.matches for call in calls)


def known_by(value: Value) -> list[str]:
    """The tokens to look for in a call: the words of a name, or the one token of any other value."""
    return sorted(terms(value.name)) if value.sort is Sort.NAME else [token_of(value) or ""]


def asks_about(call: Source, words: Sequence[str]) -> bool:
    """Whether the tool's name or its arguments have one of these terms."""
    return any(term in call.name_tokens or call.asked.has(term) for one in words for term in (one, *related(one)))


def share_in(call: Source, tokens: Sequence[str]) -> float:
    """How many of these the call names or its result has."""

    def has(token: str) -> bool:
        if token[0] in "#=@":
            return token in call.subject_tokens or (token[0] == "#" and token[1:] in call.squashed)
        if len(token) > _STEM_CHARS and token[:_STEM_CHARS] in call.asked.lowered:
            return True  # `rm reproduce.py` for "the reproduction script"
        return any(
            term in call.name_tokens or call.document.has(term) or call.asked.has(term)
            for term in (token, *related(token))
        )

    return sum(map(has, tokens)) / len(tokens) if tokens else 1.0
