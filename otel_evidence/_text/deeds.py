"""Finds where a sentence says that something was done, and knows which tools can do what."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from otel_evidence._text.cues import says
from otel_evidence._text.lexicon import rows
from otel_evidence._text.words import Word, term_at, terms

_ROWS = dict(rows("deeds"))
READING, _TALKING, WORKING = (terms(_ROWS.pop(name)) for name in ("reading", "talking", "working"))
_NOUNS = _ROWS.pop("nouns")
ANY_CHANGE = frozenset(verb for verbs, means in _ROWS.items() if not means for verb in terms(verbs))
#: For each verb, the words of the tools that can do it.
MEANS: dict[str, frozenset[str]] = {}
for _verbs, _means in _ROWS.items():
    for _verb in terms(_verbs):
        MEANS[_verb] = MEANS.get(_verb, frozenset([_verb])) | terms(_means)
WRITING = frozenset().union(*MEANS.values()) - READING - terms(_NOUNS)
_KNOWN = READING | _TALKING | MEANS.keys()

_ADVERBS = r"(?: (?:\w{2,14}ly|also|just|now|already|then|both|all|since|gone ahead and|went ahead and)){0,3} "
_PAST = (
    r"(?:[a-z]{2,16}ed|sent|set|put|made|paid|ran|run|wrote|written|built|bought|reset|told|shut|split|left|given|taken"
    r"|frozen|froze|withdrawn|withdrew|sold|spoken|spoke|held|drew|drawn|hid|hidden|undid|cc'd"
    r"|let(?= (?:\S{1,40} ){1,3}know)|re(?:sent|ran|run|built|wrote|written))\b"
)
_ANY_PAST = re.compile(rf"\b{_PAST}|able to|went ahead|i did ")
# Each ends where its verb begins. "I've also ", "has been ", "is now "
_OWN = re.compile(
    rf"(?<![a-z])(?:i|we)(?:'ve| have| had)?{_ADVERBS}"
    rf"(?!finished [a-z]{{2,12}}ing)(?:re-)?(?={_PAST})"
)
_MANAGED = re.compile(
    rf"(?<![a-z])(?:i|we)(?:'ve| have)?{_ADVERBS}(?:did(?! not)|was able to|managed to|finished|went ahead with) "
)
# These are no deeds, but "and" may join one to them: "I found and starred it".
_TOLD = re.compile(rf"(?<![a-z])i(?:'ve| have)?{_ADVERBS}(?:read|found|{_PAST})")
# After one of these, "and" joins verbs of another subject: "I saw that it was packed and sent".
_OTHER_SUBJECT = re.compile(r"\b(?:was|were|is|are|been|ha[sd]|that|who|which|you|they|he|she)\b")
_PASSIVE = re.compile(
    rf"(?:(?:ha(?:s|ve)|'s|'ve){_ADVERBS}been|(?:is|are|'s|'re) now|(?:was|were)(?= success)|successfully)"
    rf"{_ADVERBS}(?={_PAST})"
)
_PAST_PASSIVE = re.compile(rf"\b(?:was|were|(?:is|are) being){_ADVERBS}(?={_PAST})")
_PRESENT_PASSIVE = re.compile(rf"(?:\b(?:is|are)|(?<=you)'re){_ADVERBS}(?={_PAST})")
_BARE = re.compile(
    rf"^\W{{0,6}}(?:(?:done|also|then)\W{{1,3}})?(?!(?:run|set|put|reset|shut|split|let)\b|\w{{1,16}} \w{{1,16}}:)"
    rf"(?={_PAST} (?!on |in |by |at |[0-9]{{1,3}}[.][0-9]|date|time|"
    r"(?:\w{1,16} )?(?:is|are|has|have|costs?|stays?|can|cannot|may|must) ))"
)
_AND = re.compile(rf"(?:,(?! \w{{1,16}} (?:on|by) )| and|, and){_ADVERBS}(?:re-)?(?={_PAST})")
# After a verb, this shows that it is no adjective, as in "open and merged requests".
_OBJECT = re.compile(r" (?:the|an?|it|them|you|your|his|her|its|their|that|these|those|both|all)\b")
# Nothing is done to anything: "changed nothing", "moved on", "ordered them by price"
_NO_OBJECT = re.compile(
    r"[a-z]{2,16} (?:nothing|no|(?:them|these) by)\b|r[au]n into|passed (?:along|on)|(?:added|ended) up|set aside"
    r"|held (?:off|back)|moved on|(?:stopped|arrived) at|failed to|told you"
)
# Talk, but with somebody else: "asked the warehouse to", "let Kim know", "reached out"; not "asked you to"
_CONTACTS = re.compile(
    r"asked (?!you|for|about|if|wh|to )(?:\S{1,20} ){1,4}(?:to|for) "
    r"|let (?!you |me |us )(?:\S{1,40} ){1,3}know|reached out"
)
(_CONTACT,), (_CHECK,) = terms("contact"), terms("check")
_OF_ANYTHING = WORKING | ANY_CHANGE | terms("write, wrote, written, open, call, link, label, test, 打开")
# 我已, 已为您, 帮你…了, 我…了
_CHINESE_OWN = re.compile(
    r"我们?(?:[也还又刚都]|手动|顺手){0,2}已经?|我刚刚?(?=[把将])|已经?(?:成功|先)?[为帮给替][您你]"
    r"|(?:[也还并]|同时|并且|顺便)[为帮给替][您你](?=[^，。]{1,24}了)"
    r"|我(?!们?的)(?:[也还先都]{0,2}[帮替][您你])?(?=[^，。]{1,24}了)"
)
_CHINESE_PASSIVE = re.compile("已(?!经?有)经?|成功")
# With no subject, as in 已提交申请, it is mostly the speaker who did it.
_CHINESE_BARE = re.compile(r"(?<![\w:])已")
_CHINESE_AND = re.compile("并(?![不非未没无])且?|同时|然后")
# Before a verb: it is yet to come, or denied.
_CHINESE_UNDONE = re.compile("(?:[可会能要想将]|(?<![申邀])请|可以|建议)(?:[为帮给替][您你]|再|先|尽快)?$")
# 已取消的订单 and 已完成订单 name a kind of order.
_CHINESE_STATE = re.compile(r"..的|完成[^\W了0-9]")
# These share a term with a verb.
_CHINESE_NOUN = re.compile("订单|.?[价费]|邮[件箱]|日程|消息|信息|状态|详情|文件")
# Verbs of looking and thinking, most of which are part of longer words.
_CHINESE_THOUGHT = re.compile("[查看找搜算读试想选挑列排按]|比较|规划|匹配|梳理|推荐|解释|介绍|翻译|概括")
# "mall-release", `client_max_size`
_IN_A_NAME = re.compile("[_`-][a-z]|[a-z][_`-]")
_CHINESE_REACH, _OBJECT_CHARS, _MAX_MARKS = 22, 120, 30
# "could not be ", "was unable to ", 未能
_DENIAL = re.compile(
    r"(?:(?:could|was|were|has|have|did) ?n[o']t(?: able to)?|unable to|failed to)"
    r"(?: yet)?(?: be| been)?(?: successfully)? "
    r"|[未没]能|无法|尚?未|还没有?"
)


#: The sureness of "I have sent", "Sent it", "has been sent", and "is sent", which only tells how things stand.
OWN, BARE, PASSIVE, STATE = 1.0, 0.7, 0.6, 0.2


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
    return (_as_meant(found[start], lowered) for start in sorted(found))


def _as_meant(deed: Deed, lowered: str) -> Deed:
    """To run a query is to look something up, and to reinstall is to install."""
    rest = lowered[deed.start : deed.start + _OBJECT_CHARS]
    if (deed.verb in _OF_ANYTHING or deed.verb not in MEANS) and says("of the answer", rest):
        return deed._replace(verb=_CHECK)
    again = term_at(lowered, deed.start + 2) if rest.startswith("re") and deed.verb not in _KNOWN else None
    return deed._replace(verb=again) if again and again in MEANS else deed


def _english(lowered: str, words: Sequence[Word], is_item: bool) -> dict[int, Deed]:
    if not _ANY_PAST.search(lowered):
        return {}
    verbs = {word.start: word for word in words if word.negation is None and word.term not in _TALKING}
    verbs |= {one.start(): Word(_CONTACT, *one.span(), None, False, False) for one in _CONTACTS.finditer(lowered)}
    verbs = {at: word for at, word in verbs.items() if not _NO_OBJECT.match(lowered, word.start)}
    found: dict[int, Deed] = {}

    def is_verb(word: Word) -> bool:
        return word.term in MEANS or _OBJECT.match(lowered, word.end) is not None

    for pattern, sureness in (
        (_OWN, OWN),
        (_MANAGED, OWN),
        (_PASSIVE, PASSIVE),
        (_BARE, 0.4 if is_item else BARE),
        (_PAST_PASSIVE, 0.25),
        (_PRESENT_PASSIVE, STATE),
    ):
        for match in pattern.finditer(lowered):
            word = verbs.get(match.end())
            if word and word.start not in found and (sureness in (OWN, PASSIVE) or is_verb(word)):
                found[word.start] = Deed(word.term, word.start, sureness)
    leads = [(deed.start, deed.sureness) for deed in found.values()]
    leads += [(match.start(), OWN) for match in _TOLD.finditer(lowered)]
    for match in islice(_AND.finditer(lowered, min(leads)[0]), _MAX_MARKS) if leads else ():
        if (word := verbs.get(match.end())) and is_verb(word):
            start, sureness = max(lead for lead in leads if lead[0] < word.start)
            if start in found or not _OTHER_SUBJECT.search(lowered, start, word.start):
                found.setdefault(word.start, Deed(word.term, word.start, sureness))
    return found


def _chinese(lowered: str, words: Sequence[Word]) -> dict[int, Deed]:
    found: dict[int, Deed] = {}
    for match in islice(_CHINESE_OWN.finditer(lowered), _MAX_MARKS):
        # A bare 我…了 is a deed only by its verb.
        if word := _chinese_verb(match, words, is_sure=match[0] != "我"):
            found.setdefault(word.start, Deed(word.term, word.start, OWN))
    for match in islice(_CHINESE_PASSIVE.finditer(lowered), _MAX_MARKS):
        word = _chinese_verb(match, words, is_sure=False)
        if word and not _CHINESE_STATE.match(lowered, word.start):
            is_bare = _CHINESE_BARE.match(lowered, match.start()) and word.end < len(lowered.rstrip("。!"))
            found.setdefault(word.start, Deed(word.term, word.start, BARE if is_bare else PASSIVE))
    for match in islice(_CHINESE_AND.finditer(lowered), _MAX_MARKS):
        before = [deed.sureness for deed in found.values() if deed.start < match.start()]
        word = _chinese_verb(match, words, is_sure=False)
        if word and (before or lowered.startswith("了", word.end)):
            found.setdefault(word.start, Deed(word.term, word.start, max(before, default=PASSIVE)))
    return found


def _chinese_verb(mark: re.Match[str], words: Sequence[Word], *, is_sure: bool) -> Word | None:
    """The first verb that we know in the rest of the clause. It may stand after its object, as in 已把订单取消."""
    lowered = mark.string
    end = min(lowered.find("，", mark.end()) % (len(lowered) + 1), mark.end() + _CHINESE_REACH)
    rest = [word for word in words if mark.end() <= word.start < end and word.negation != 0]
    rest = [word for word in rest if not _IN_A_NAME.search(lowered, max(0, word.start - 1), word.end + 1)]
    known = (word for word in rest if word.term in _KNOWN and not _CHINESE_NOUN.match(lowered, word.start))
    is_sure = is_sure and not _CHINESE_THOUGHT.search(lowered, mark.end(), end)
    word = next(known, rest[0] if rest and is_sure and rest[0].negation is None else None)
    if word is None or (word.term in _TALKING and word.term not in READING):
        return None
    is_undone = any(_CHINESE_UNDONE.search(lowered, max(0, at - 4), at) for at in (mark.start(), word.start))
    return None if is_undone else word


def find_denials(lowered: str, words: Sequence[Word]) -> Iterator[Word]:
    """The verbs of what is said to have failed, or not to have been done."""
    starts = {match.end() for match in _DENIAL.finditer(lowered)}
    verbs = (word for word in words if word.term not in READING and word.term not in _TALKING)
    return (word for word in verbs if word.start in starts or lowered.startswith("失败", word.end))
