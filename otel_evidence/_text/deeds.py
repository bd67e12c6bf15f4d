"""Finds where a sentence says that something was done, and knows which tools can do what."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from otel_evidence._text.lexicon import rows
from otel_evidence._text.words import Word, terms

_ROWS = dict(rows("deeds"))
READING, _TALKING = terms(_ROWS.pop("reading")), terms(_ROWS.pop("talking"))
ANY_CHANGE = frozenset(verb for verbs, means in _ROWS.items() if not means for verb in terms(verbs))
#: For each verb, the words of the tools that can do it.
MEANS: dict[str, frozenset[str]] = {}
for _verbs, _means in _ROWS.items():
    for _verb in terms(_verbs):
        MEANS[_verb] = MEANS.get(_verb, frozenset([_verb])) | terms(_means)
WRITING = (
    frozenset().union(*MEANS.values()) - READING - terms("order, file, log, message, email, test, money, new, comment")
)

_ADVERBS = r"(?: (?:\w{2,14}ly|also|just|now|already|then|both|all|since|gone ahead and|went ahead and)){0,3} "
_PAST = (
    r"(?:[a-z]{2,16}ed|sent|set|put|made|paid|ran|run|wrote|written|built|bought|reset|told|shut|split|left|given|taken"
    r"|frozen|froze|withdrawn|sold|spoken|spoke|let(?= \S{1,40} know))\b"
)
_ANY_PAST = re.compile(rf"\b{_PAST}")
# Each ends where its verb begins. "I've also ", "has been ", "is now "
_OWN = re.compile(
    rf"(?<![a-z])(?:i|we)(?:'ve| have| had)?{_ADVERBS}"
    rf"(?!ran into|run into|finished [a-z]{{2,12}}ing)(?:re-)?(?={_PAST})"
)
_MANAGED = re.compile(
    rf"(?<![a-z])(?:i|we)(?:'ve| have)?{_ADVERBS}(?:was able to|managed to|finished|went ahead with) "
)
_PASSIVE = re.compile(
    rf"(?:(?:ha(?:s|ve)|'s|'ve){_ADVERBS}been|(?:is|are) now|(?:was|were)(?= success)|successfully)"
    rf"{_ADVERBS}(?={_PAST})"
)
_PAST_PASSIVE = re.compile(rf"\b(?:was|were|(?:is|are) being){_ADVERBS}(?={_PAST})")
_PRESENT_PASSIVE = re.compile(rf"\b(?:is|are){_ADVERBS}(?={_PAST})")
_BARE = re.compile(
    rf"^\W{{0,6}}(?:(?:done|also|then)\W{{1,3}})?(?!(?:run|set|put|reset|shut|split|let)\b|\w{{1,16}} \w{{1,16}}:)"
    rf"(?={_PAST} (?!on |in |by |at |date|time|"
    r"(?:\w{1,16} )?(?:is|are|has|have|costs?|stays?|can|cannot|may|must) ))"
)
_AND = re.compile(rf"(?:,(?! \w{{1,16}} (?:on|by) )| and|, and){_ADVERBS}(?={_PAST})")
# 已为您, 我已经把…, 帮你…了
_CHINESE_OWN = re.compile(
    r"(?:我们?[也还又]?已经?|(?:已经?|[也还]|同时|并且?|顺便)(?:成功)?[为帮给替][您你]|我[也还]?(?:[为帮给][您你])?(?=[^，。]{1,24}了))"
)
_CHINESE_PASSIVE = re.compile(r"已经?|成功|并(?=[^，。]{1,24}了)")
_CHINESE_REACH = 22
# "could not be ", "was unable to ", 未能
_DENIAL = re.compile(
    r"(?:(?:could|was|were|has|have|did) ?n[o']t(?: able to)?|unable to|failed to)"
    r"(?: yet)?(?: be| been)?(?: successfully)? "
    r"|[未没]能|无法|尚?未|还没有?"
)


#: The sureness of "I have sent", and of "is sent", which only tells how things stand.
OWN, STATE = 1.0, 0.2


class Deed(NamedTuple):
    verb: str
    start: int
    #: 1 if the speaker says that it did this; less where it may only be telling how things stand.
    sureness: float

    @property
    def is_done(self) -> bool:
        """Whether it is told as something that was done, and not as a state or as history."""
        return self.sureness > 0.3


def find_deeds(lowered: str, words: Sequence[Word], *, is_item: bool) -> Iterator[Deed]:
    found = _english(lowered, words, is_item) | ({} if lowered.isascii() else _chinese(lowered, words))
    return (found[start] for start in sorted(found))


def _english(lowered: str, words: Sequence[Word], is_item: bool) -> dict[int, Deed]:
    if not _ANY_PAST.search(lowered) and "able to" not in lowered:
        return {}
    verbs = {word.start: word for word in words if word.negation is None and word.term not in _TALKING}
    found: dict[int, Deed] = {}
    bare = 0.4 if is_item else 0.7
    for pattern, sureness in (
        (_OWN, OWN),
        (_MANAGED, OWN),
        (_PASSIVE, 0.6),
        (_BARE, bare),
        (_PAST_PASSIVE, 0.25),
        (_PRESENT_PASSIVE, STATE),
    ):
        for match in pattern.finditer(lowered):
            word = verbs.get(match.end())
            if word and word.start not in found and (sureness in (1, 0.6) or word.term in MEANS):
                found[word.start] = Deed(word.term, word.start, sureness)
    for match in _AND.finditer(lowered, min(found)) if found else ():
        if (word := verbs.get(match.end())) and word.term in MEANS and found[min(found)].is_done:
            found.setdefault(word.start, Deed(word.term, word.start, found[min(found)].sureness))
    return found


def _chinese(lowered: str, words: Sequence[Word]) -> dict[int, Deed]:
    verbs = [word for word in words if word.negation is None and (word.term in MEANS or word.term in READING)]
    found: dict[int, Deed] = {}
    for pattern, sureness in ((_CHINESE_OWN, 1.0), (_CHINESE_PASSIVE, 0.6)):
        for match in pattern.finditer(lowered):
            end = min(lowered.find("，", match.end()) % (len(lowered) + 1), match.end() + _CHINESE_REACH)
            if (
                match[0].endswith(("已", "已经", "您", "你"))
                or "了" in lowered[match.end() : end]
                or match[0] == "成功"
            ):
                word = next((word for word in verbs if match.end() <= word.start < end), None)
                if word is None and match[0].endswith(("您", "你")) and "已" in match[0]:
                    word = next(
                        (word for word in words if match.end() <= word.start < end and word.term not in _TALKING), None
                    )
                if word and not re.search(
                    "[可会将能要想]",
                    lowered[max(0, match.start() - 1) : word.start].replace("已将", "").replace("您将", ""),
                ):
                    found.setdefault(word.start, Deed(word.term, word.start, sureness))
    return found


def find_denials(lowered: str, words: Sequence[Word]) -> Iterator[Word]:
    """The verbs of what is said to have failed, or not to have been done."""
    starts = {match.end() for match in _DENIAL.finditer(lowered)}
    verbs = (word for word in words if word.term not in READING and word.term not in _TALKING)
    return (word for word in verbs if word.start in starts or lowered.startswith("失败", word.end))
