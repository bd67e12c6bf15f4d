"""E-mail addresses and phone, card and Chinese ID numbers."""

import re
from collections.abc import Iterable

from otel_evidence._redaction.hits import Detector, Hit, Work

# The domain of bob@example.com; not "@bob" or "react@18.2.0".
_DOMAIN = re.compile(r"@(?<=[\w.+-]@)(?:[A-Za-z0-9-]{1,63}+\.){1,8}[A-Za-z]{2,24}+", re.ASCII)
_LOCAL_CHARS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._%+-"
# Digits that may be grouped, which a closer look then sorts out.
_DIGITS = re.compile(r"[0-9](?<![0-9A-Za-z_][0-9])(?:[ .()-]{0,2}+[0-9]){6,}+[Xx]?")
_GROUP_WORK = 100

_NUMBER = re.compile(
    r"""(?<![0-9A-Za-z_])(?<![0-9]\.)(?<![A-Za-z0-9]-)(?:
        (?P<id>[1-8]\d{5}(?:19|20)\d\d(?:0[1-9]|1[0-2])(?:[0-2]\d|3[01])\d{3}[\dXx])      # 11010519491231002X
      | (?P<card>[2-6]\d{3}(?:\d{9,15}|(?P<gap>[ -])(?:\d{6}(?P=gap)\d{4,5}               # 4111 1111 1111 1111
            |\d{4}(?P=gap)\d{4}(?P=gap)\d{4}(?:(?P=gap)\d{3}(?![\d/]))?)))
      | \+[1-9](?:[ .()-]{0,2}\d){7,14}                                                   # +44 20 7946 0958
      | (?:86[ -]?)?1[3-9]\d[ -]?\d{4}[ -]?\d{4}                                          # 138 0013 8000
      | (?:\(0\d{2,3}\)\ ?|0\d{2,3}[ -])\d{3,4}[ -]?\d{4}                                 # 010-12345678
      | (?:1[ -])?(?:\(\d{3}\)\ ?|\d{3}[ .-])\d{3}[.-]\d{4}                               # (415) 555-0132
    )(?![0-9A-Za-z]|\.\d)""",
    re.VERBOSE | re.ASCII,
)
# Just before a number, these say what it is, whatever its shape.
_PERSONAL_LABEL = re.compile(
    r"(?i)(?:phone|mobile|\btel|\bfax|card|电话|電話|手机|手機|卡号|身份证)(?:[ _-]?(?:number|no|号码|号))?"
    r"(?: is|[是为])?[\s\\\"':：=(+]{0,16}$"
)
_ORDER_LABEL = re.compile(
    r"(?i)(?:order|tracking|invoice|订单|单号|运单)(?:[ _-]?(?:id|number|no|编号|号))?"
    r"(?: is|[是为])?[\s\\\"':：=#]{0,16}$"
)


def _read_address(text: str, domain: re.Match[str], work: Work) -> Iterable[Hit]:
    before = text[max(0, domain.start() - 64) : domain.start()]
    return (Hit(domain.start() - len(before) + len(before.rstrip(_LOCAL_CHARS)), domain.end()),)


def _read_numbers(text: str, digits: re.Match[str], work: Work) -> Iterable[Hit]:
    start, end = digits.span()
    before = text[max(0, start - 36) : start]
    work.left -= _GROUP_WORK * (2 + (end - start) // 4)
    if work.left < 0:
        return (Hit(start, end),)
    if _ORDER_LABEL.search(before):
        return ()
    hits = []
    for number in _NUMBER.finditer(text, max(0, start - 2), end + 2):
        # Three more digits after a card's 16 may be its security code.
        if not number["card"] or _passes_luhn(number[0]) or (number["gap"] and _passes_luhn(number[0][:19])):
            hits.append(Hit(*number.span()))
    if not hits and end - start <= 24 and _PERSONAL_LABEL.search(before):
        return (Hit(start - before.endswith(("(", "+")), end, named=(digits[0],)),)
    return hits


def _passes_luhn(number: str) -> bool:
    digits = [int(char) for char in reversed(number) if char.isdigit()]
    return (sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])) % 10 == 0


DETECTORS = (Detector(_DOMAIN, _read_address), Detector(_DIGITS, _read_numbers))
