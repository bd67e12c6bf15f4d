"""Numbers written in words."""

_SMALL = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
_LARGE = "seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety"
ENGLISH = dict(zip(f"{_SMALL} {_LARGE}".split(), [*range(20), *range(20, 100, 10)], strict=True))
_DIGITS = {**{digit: n for n, digit in enumerate("零一二三四五六七八九")}, "两": 2, "〇": 0}
_PLACES = {"十": 10, "百": 100, "千": 1000}
_MYRIADS = {"万": 10**4, "亿": 10**8}


def english_number(phrase: str) -> float | None:
    """The worth of "twenty-one" or "two hundred and five"; None if the words form no number."""
    total = group = 0
    room = 100  # what the next word must stay below: after "twenty" only a digit can follow
    for word in phrase.replace("-", " ").replace(" and ", " ").split():
        if word == "hundred" and 0 < group < 100:
            group, room = group * 100, 100
        elif word == "thousand" and group and not total:
            total, group, room = group * 1000, 0, 100
        elif ENGLISH.get(word, room) < room:
            group, room = group + ENGLISH[word], 10 if ENGLISH[word] >= 20 else 0
        else:
            return None
    return float(total + group)


def chinese_number(numeral: str) -> float | None:
    """The worth of 三十五, 两万五, 二〇二六 or 三点五; None for 三四, which means "three or four"."""
    whole, _, fraction = numeral.partition("点")
    if fraction:
        digits = fraction.rstrip("万亿")
        integer = chinese_number(whole)
        if integer is None or not digits or not set(digits) <= _DIGITS.keys():
            return None
        return (integer + _read_digits(digits) / 10.0 ** len(digits)) * _MYRIADS.get(fraction[-1], 1)
    if set(whole) <= _DIGITS.keys():
        return None if len(whole) in (0, 2) else _read_digits(whole)

    total = section = digit = 0
    place = 1  # what a last, bare digit is worth: the 五 of 两万五 is 5000
    for character in whole:
        if character in _DIGITS:
            if digit:
                return None
            digit = _DIGITS[character]
            place = place if digit else 1
        elif character in _PLACES:
            section += (digit or 1) * _PLACES[character]
            digit, place = 0, _PLACES[character] // 10
        else:
            myriad = _MYRIADS[character]
            total = (total + section + digit) * myriad if total < myriad else total + (section + digit) * myriad
            section, digit, place = 0, 0, myriad // 10
    return total + section + digit * place or None


def _read_digits(digits: str) -> int:
    return int("".join(str(_DIGITS[digit]) for digit in digits))
