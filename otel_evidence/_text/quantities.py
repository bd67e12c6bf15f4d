"""Finds quantities: a number in digits or words, with its sign, multiplier, unit and bound."""

import re
from collections.abc import Iterator
from itertools import pairwise

from otel_evidence._text.lexicon import any_of
from otel_evidence._text.numerals import ENGLISH, chinese_number, english_number
from otel_evidence._text.units import CURRENCIES, UNITS
from otel_evidence._text.values import Bound, Sort, Value
from otel_evidence._text.words import term_at, words

_WORD = any_of(ENGLISH)
#: Words that make a number of the "a" before them.
_AFTER_A = "minute hour day week fortnight month year decade dozen hundred thousand million"
NUMBER_WORDS = frozenset([*ENGLISH, *_AFTER_A.split()])
_MULTIPLIERS = {"dozen": 12.0, "hundred": 1e2, "thousand": 1e3, "million": 1e6, "billion": 1e9, "trillion": 1e12}
_MULTIPLIERS |= {"k": 1e3, "mn": 1e6, "bn": 1e9}
_MULTIPLIERS |= {"千": 1e3, "万": 1e4, "百万": 1e6, "千万": 1e7, "亿": 1e8, "万亿": 1e12}
_FRACTIONS = {"half": 0.5, "半": 0.5, "a quarter": 0.25, "three quarters": 0.75}
_MONEY_MULTIPLIERS = {"m": 1e6, "b": 1e9}
_BOUNDS = {
    Bound.ABOUT: "about,around,approximately,approx.,roughly,nearly,almost,close to,~,≈,约,约为,大概,将近,近,接近",
    Bound.ABOVE: "over,more than,above,greater than,exceeds,exceeding,>,超过,高于,大于,逾,超,过了,突破",
    Bound.BELOW: "under,less than,below,fewer than,<,不到,低于,小于,不足",
    Bound.AT_LEAST: "at least,a minimum of,no less than,≥,至少,最少,不少于,不低于",
    Bound.AT_MOST: "at most,up to,a maximum of,no more than,≤,最多,至多,不超过,不得超过",
}
_BOUND_OF = {phrase: bound for bound, phrases in _BOUNDS.items() for phrase in phrases.split(",")}
#: The noun of a discount that is written as the share that is paid.
PAID_SHARE = "折"
_CLASSIFIERS = "个件位名张条次笔项台只份人家本间辆部款种套片粒箱瓶场座单"

# "2.480,00", "9,90 €"; not "1,20".
_EUROPEAN = r"[0-9]{1,3}(?:[. ][0-9]{3}){1,4},[0-9]{2}(?![0-9])|[0-9]{1,4},[0-9]{2}(?= ?(?:€|eur))"
# "3,450.00", "30_000", "12 000", "3e-5", ".5"; in "1,2" two numbers.
_DIGITS = (
    r"[0-9]{1,3}(?:[,_][0-9]{3}){1,6}(?![0-9])(?:\.[0-9]{1,12})?|[0-9](?:\.[0-9]{1,18})?e[-+][0-9]{1,2}(?![0-9])"
    r"|[1-9][0-9]{0,2}(?: 000){1,3}(?![0-9])|[0-9]{1,24}(?:\.[0-9]{1,18})?|(?<![\w.])\.[0-9]{1,9}"
)
# "twenty-one", "two hundred and five", and "a" or "half an" before a unit of time; not "someone".
_WORDS = (
    rf"\b(?:(?!three quarters of){_WORD}(?:[ -](?:{_WORD}|(?:hundred|thousand)(?: and(?= {_WORD}))?)\b){{0,8}}\b"
    rf"|(?:(?:half|a quarter of|three quarters of) an?|an?)(?= {any_of(_AFTER_A.split())}\b))"
)
# 三十五, 两万, 三点五, 半; whether it is a number depends on what follows, as 一起 shows.
_NUMERAL = (
    r"[零一二两三四五六七八九十][零〇一二两三四五六七八九十百千万亿]{0,15}(?:点[零一二三四五六七八九]{1,6}[万亿]?)?|半"
)
_DIGIT = re.compile("[0-9]")
_NUMBER = re.compile(
    rf"(?=[0-9.aefhnostz\u4e00-\u9fff])(?:(?P<european>{_EUROPEAN})|(?P<digits>{_DIGITS})|(?P<words>{_WORDS})|(?P<numeral>{_NUMERAL}))"
)
_WORD_ENDS = r"(?:(?![a-z])|(?<![ -~°]))"
# What follows a number: "k", " million dollars", "-day", " business days", "多万元".
_AFTER = re.compile(
    r"(?P<half0> and a half(?= [a-z]{1,3}illion))?"
    rf"(?P<more>[多余+])?(?: ?(?P<multiplier>{any_of(_MULTIPLIERS)})(?![克米瓦]){_WORD_ENDS})?(?P<more2>[多余])?"
    r"(?P<half> and a half|个半(?=小时|月))?"
    r"(?:[ -]?(?:(?:business|working|calendar|full|more|extra|additional)[ -]|(?!to |or |and |in |of "
    rf"|per |for )(?:unused |remaining |paid )?[a-z]{{3,12}} (?=days|months|nights))?"
    rf"(?![$€£¥₹][0-9])(?P<unit>{any_of(UNITS)}){_WORD_ENDS})?(?P<half2> and a half|(?<=[年天岁])半)?"
)
# What precedes one: "about -$", "usd ", "百分之".
_SYMBOLS = [spelling for spelling, unit in UNITS.items() if unit.dimension in CURRENCIES and len(spelling) < 4]
_BEFORE = re.compile(
    rf"(?:(?<![a-z])(?P<bound>{any_of(_BOUND_OF)}) ?)?(?P<value>(?P<minus>(?<![a-z0-9%)°])-|minus |零下|负)?"
    rf"(?:(?<![a-z])(?P<symbol>{any_of(_SYMBOLS)})(?<![元块金币镑]) ?(?P<minus2>-)?|(?P<percent>百分之))?)$"
)
#: That search is slow, and finds nothing unless one of these stands before the number.
_LEADS = (*_BOUND_OF, *_SYMBOLS, "-", "minus", "零下", "负", "百分之")
# As `du` and Kubernetes write them: "296G", "512Mi"
_SHORT_SIZE = re.compile(r"(?:[KMGT]i|[GT])(?![A-Za-z])")
# "4.1s", "30 s"; not "1990s" or "six 503s"
_SECONDS = re.compile(
    r"(?: |(?<=\.[0-9])|(?<=\.[0-9]{2})|(?<![0-9]0)(?<!\b[45]0[1-4])(?<!\b429)|(?<==[0-9]{2})|(?<==[0-9]{3}))"
    r"s(?![A-Za-z0-9/])"
)
_PRICED = re.compile(r"\b(?:costs?|price[sd]?|pa(?:y|id)|fees?|fares?|tickets?|charges?|refund|salary|worth)\b")
_RANGE = re.compile(r" ?(?:-|~|—|to|and|or|至|到) ?")
# In "from 5% in 2019 to 7%" the year starts no range; in "in 2000-3000 words" it does.
_YEAR = re.compile(r"(?:(?<=\bin )|(?<=\bof )|(?<=since ))(?:1[5-9]|20)[0-9]{2} (?:to|and|or) (?![0-9],?[0-9]{3}\b)")
# The parts of "1 hour 30 minutes" and "2小时30分钟".
_JOINT = re.compile(r",? ?(?:and |零)?")
# "2nd", "第3", "step 2", "steps 4 and 5", "[1]", "in 50 words": these are about the text, not its subject.
_ORDINAL_BEFORE = re.compile(
    r"(?:第|\b(?:passages?(?: [0-9],?){0,3}(?: and| or)?|steps [0-9]{1,2}(?: ?-| and| to| through)"
    r"|steps?|option|document|source|选项|步骤|方案) ?#?|\[\^?)$"
)
_ORDINAL_AFTER = re.compile(r"(?:st|nd|rd|th| words)\b")
# "two of the four pods" counts pods.
_OF_THE = re.compile(rf" of (?:the|your|our) (?:{_WORD}|[0-9]{{1,3}})\b")
# In "depth=9 workers=2" the word after a number belongs to the next one.
_NEXT_KEY = re.compile(r" [\w.]{1,40}=")
# "401(k)", "in your 20s", "wait a minute", "52-week high", 下半年, the 1元 of a rate of exchange
_NO_AMOUNT = re.compile(
    r"40[13]\([kb]\)|(?:(?<=your )|(?<=their )|(?<=0s or )|(?<=0s and ))[2-9]0s|52(?:-week|周(?=[区最高低新]))"
    r"|(?:(?<=wait )|(?<=give it ))a minute|(?<=[上下个])半年|1[\u4e00-\u9fff]{1,5}[兑≈=]"
)
# The number of a line, as a listing gives it, or grep after a file's name that is struck out
_LISTED_LINE = re.compile(r"^[0-9]{1,6}[\t→]|(?<=\0:)[0-9]{1,6}:")
# 都在80%以上 tells where some values lie; 满18岁以上 is a rule, which must be given exactly.
_ALL_LIE = re.compile(r"(?:[都均][在要有]?|(?:耗时|保持|控制|稳定)在)$")
_BOUNDS_AFTER = {"以上": Bound.ABOVE, "以下": Bound.BELOW, "以内": Bound.BELOW}
WHOLES = {"third": 3, "quarter": 4, "fifth": 5, "tenth": 10}
# "two thirds of the staff", 三分之二; not "a third option" or "a quarter of an hour"
_SHARE = re.compile(
    rf"\b(?!(?:two|three|four) quarters of (?!the |all ))"
    rf"(?P<part>a|one|two|three|four)[ -](?P<whole>{any_of(WHOLES)})(?:s?(?= of (?!an? ))|(?<!quarter)s\b)"
    r"|(?P<all>[三四五十])分之(?P<of>[一二三四])(?![十百])"
)
_VAGUE_ONE = re.compile(r"one(?![ ])|one (?:of|or|that|you|which|is|with|more|another|way|moment|stop)\b")


def find_shares(text: str) -> Iterator[Value]:
    """A share in words is a rough percentage."""
    for match in _SHARE.finditer(text):
        part = chinese_number(match["of"]) if match["of"] else english_number(match["part"].replace("a", "one"))
        whole = WHOLES.get(match["whole"]) or chinese_number(match["all"])
        if part and whole:
            yield Value(Sort.QUANTITY, *match.span(), "percent", round(100 * part / whole, 1), bound=Bound.ABOUT)


def find_quantities(text: str, written: str, *, in_words: bool) -> list[Value]:
    """The quantities in folded, lower-case text. `written` has its case, which tells 2M from 2m."""
    found: list[Value] = []
    for match in _NUMBER.finditer(text) if in_words else _in_digits(text):
        if (not found or match.start() >= found[-1].end) and (value := _read(match, text, written)):
            found.append(value)
    if len(found) < 2:
        return found
    for first, second in pairwise(found):
        if _RANGE.fullmatch(text, first.end, second.start) and not _YEAR.match(text, first.start):
            _share_unit(first, second, text)
    return _join_durations(found, text)


def _in_digits(text: str) -> Iterator[re.Match[str]]:
    """Leaps from digit to digit, where `finditer` would try each letter as the start of a word for a number."""
    at = 0
    while (digit := _DIGIT.search(text, at)) and (match := _NUMBER.search(text, max(at, digit.start() - 1))):
        yield match
        at = match.end()


def _read(match: re.Match[str], text: str, written: str) -> Value | None:
    start, end = match.span()
    number, step = _number(match)
    lead = text[max(0, start - 20) : start]
    before = _BEFORE.search(text, start - len(lead) * lead.rstrip().endswith(_LEADS), start)
    after = _AFTER.match(text, end)
    if number is None or before is None or after is None or _ORDINAL_AFTER.match(text, end):
        return None
    if _ORDINAL_BEFORE.search(text, max(0, start - 22), start) and number < 30:
        return None

    if _NO_AMOUNT.match(text, start):
        return None
    if match[0] == "一" and text[:start].endswith(tuple("哪某同每这那任")):
        return None

    unit = UNITS.get(after["unit"])
    multiplier = _MULTIPLIERS.get(after["multiplier"], 1.0)
    end = after.end()
    if before["symbol"]:
        if text[match.end() : match.end() + 1] in _MONEY_MULTIPLIERS and not text[match.end() + 1 :][:1].isalpha():
            multiplier, end = _MONEY_MULTIPLIERS[text[match.end()]], match.end() + 1
        unit = unit if unit and unit.dimension in CURRENCIES else UNITS[before["symbol"]]
    elif size := _SHORT_SIZE.match(written, match.end()):
        unit, multiplier, end = UNITS[size[0][0].lower() + "b"], 1.0, size.end()
    elif match["digits"] and (seconds := _SECONDS.match(written, match.end())):
        unit, end = UNITS["sec"], seconds.end()
    elif after["unit"] == "m" and written[match.end()] == "M":
        unit, multiplier = None, 1e6
    elif after["unit"] in ("pound", "pounds") and _PRICED.search(text):
        unit = UNITS["£"]
    elif before["percent"]:
        unit = UNITS["%"]
    elif (
        not unit
        and text.startswith("成", end)
        and number <= 10
        and text[end + 1 : end + 2] not in tuple("不功员交本人立")
    ):
        number, unit, end = number * 10, UNITS["%"], end + 1
    elif text.startswith("分", end) and text.endswith("小时", 0, start):
        unit, end = UNITS["min"], end + 1
    elif text.startswith("折", end):
        # 八折 and 85折 give the share that is paid; sources in English give the share taken off.
        number, unit, end = 100 - (number * 10 if number < 10 else number), UNITS["%"], end + 1
    if after["half0"] or after["half"] or after["half2"]:
        number, step = number + 0.5, 0.1
    if unit is None and not _can_stand_alone(match, text, end):
        return None
    if match["words"] in ("a", "an") and re.search(
        r"(?:[0-9](?: [a-z]{2,12}s)?|times|once|twice|days|hours|more|less|extra) $", text[:start][-16:]
    ):
        return None
    if match["words"] == "a" and text.endswith((" was ", " been "), 0, start) and text.startswith(" of ", end):
        return None  # "2024 was a year of growth"

    value = Value(Sort.QUANTITY, before.start("value"), end, step=step * (1 if multiplier == 12 else multiplier))
    value.number = number * multiplier * (-1 if before["minus"] or before["minus2"] else 1)
    value.bound = Bound.ABOVE if after["more"] or after["more2"] else _BOUND_OF.get(before["bound"], Bound.EXACT)
    if text.startswith(("左右", "上下", "出头", " or so"), end):
        value.bound = Bound.ABOUT
    elif text[end : end + 2] in _BOUNDS_AFTER and _ALL_LIE.search(text, max(0, value.start - 3), value.start):
        value.bound = _BOUNDS_AFTER[text[end : end + 2]]
    if unit:
        value.unit, value.scale = unit
        value.noun = PAID_SHARE if text[end - 1] == PAID_SHARE else None
    elif _LISTED_LINE.match(text, start):
        value.unit = "line"
    elif not text.endswith(("line ", "\0:"), 0, start) and (noun := _counted(text, end)):
        value.unit, value.noun = "count", noun
    return value


def _number(match: re.Match[str]) -> tuple[float | None, float]:
    """The number, and the worth of its last digit."""
    written = match[0]
    if match["european"]:
        return float(written.replace(".", "").replace(" ", "").replace(",", ".")), 0.01
    if match["digits"]:
        digits, _, power = written.partition("e")
        step = 10.0 ** (int(power or 0) - len(digits.partition(".")[2]))
        return float(written.replace(",", "").replace(" ", "")), step
    if fraction := next((size for word, size in _FRACTIONS.items() if written.startswith(word)), None):
        return fraction, 0.01
    if match["words"]:
        return 1.0 if written in ("a", "an") else english_number(written), 1.0
    return chinese_number(written), 0.1 if "点" in written else 1.0


def _can_stand_alone(match: re.Match[str], text: str, end: int) -> bool:
    """Without a unit, "one" and Chinese numerals are mostly parts of other words and phrases."""
    if match["numeral"]:
        counts = end < len(text) and text[end] in _CLASSIFIERS
        return match[0] not in ("一", "半") and (counts or len(match[0]) > 2 or text[end : end + 1] in ("到", "至"))
    return not _VAGUE_ONE.match(text, match.start()) and (match[0] != "one" or _counted(text, end) is not None)


def _counted(text: str, end: int) -> str | None:
    """The term of the word straight after a number, or after its classifier."""
    if part := _OF_THE.match(text, end):
        end = part.end()
    if _NEXT_KEY.match(text, end):
        return None
    following = text[end : end + 24]
    skipped = 1 if following[:1] in (" ", "-") else 0
    if len(following) > skipped and following[skipped] in _CLASSIFIERS:
        return next((word.term for word in words(following[skipped + 1 :])), following[skipped])
    return term_at(following, 1) if skipped else None


def _share_unit(first: Value, second: Value, text: str) -> None:
    """In "3-5 days" both ends are days, and in "$3-5 million" both are millions of dollars."""
    if first.unit is None:
        first.unit, first.scale, first.noun = second.unit, second.scale, second.noun
    elif first.unit in CURRENCIES and second.unit is None and text[first.end] == "-":
        second.unit = first.unit
    if second.step >= 1000 and first.step <= 1 and first.number * 1000 <= second.number:
        multiplier = max(size for size in (1e3, 1e4, 1e6, 1e8, 1e9) if size <= second.step)
        first.number, first.step = first.number * multiplier, first.step * multiplier


def _join_durations(found: list[Value], text: str) -> list[Value]:
    joined: list[Value] = []
    for value in found:
        last = joined[-1] if joined else None
        if (
            last
            and last.unit == value.unit == "duration"
            and value.size < last.scale <= UNITS["hour"].scale
            and _JOINT.fullmatch(text, last.end, value.start)
        ):
            last.number, last.scale, last.end = (last.size + value.size) / value.scale, value.scale, value.end
        else:
            joined.append(value)
    return joined
