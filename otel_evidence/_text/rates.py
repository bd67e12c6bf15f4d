"""The length of time that a rate is counted by, as in "60 requests per minute" or `monthly_fee`."""

import re

from otel_evidence._text.lexicon import any_of
from otel_evidence._text.words import spell_out

_SPELLINGS = (
    "second sec s 秒",
    "minute min 分钟",
    "hour hr h hourly 小时",
    "day night daily nightly 天 日 晚",
    "week wk weekly 周",
    "month mo monthly 月",
    "year yr annum yearly annual annually 年",
)
_PERIODS = {word: line.split()[0] for line in _SPELLINGS for word in line.split()}
_AFTER = re.compile(rf"(?: [a-z]{{2,12}}s)?(?: (?:per|an?|each|every) | ?[/每] ?)({any_of(_PERIODS)})(?![a-z]| ago)")
_ANYWHERE = re.compile(rf"(?<![a-z']){any_of(_PERIODS)}(?![a-z])")
_IN_KEY = re.compile(rf"\bper ({any_of(_PERIODS)})\b|\b((?:hour|dai|night|week|month|year)ly|annual)\b")


def period_after(lowered: str, end: int) -> str | None:
    found = _AFTER.match(lowered, end)
    return _PERIODS[found[1]] if found else None


def period_of_key(key: str) -> str | None:
    found = None if "bill" in key.lower() else _IN_KEY.search(spell_out(key))  # a monthly price may be billed yearly
    return _PERIODS[found[1] or found[2]] if found else None


def names_period(lowered: str, period: str) -> bool:
    return any(_PERIODS[word] == period for word in _ANYWHERE.findall(lowered))
