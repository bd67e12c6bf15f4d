"""E-mail addresses, and phone, card, bank account and identity numbers."""

import re
from collections.abc import Iterable, Iterator
from string import ascii_letters

from otel_evidence._redaction.detectors import Basis, Detector, Scan, Secret, regex
from otel_evidence._redaction.names import Holds

# The domain of bob@example.com; not "@bob", "react@18.2.0" or "logo@2x.png".
_DOMAIN = r"(?:[A-Za-z0-9-]{1,63}+\.){1,8}(?!(?:png|jpe?g|svg|gif|webp|service)\b)[A-Za-z]{2,24}+"
# Matched backwards from the "@".
_LOCAL_PART = regex(r"[A-Za-z0-9À-ɏ._%+-]{0,63}[A-Za-z0-9À-ɏ](?:'[A-Za-z](?![\w']))?")

# A text's outline has "0" for each digit and "a" for each letter, which gives `re` a literal to skip to.
_OUTLINE = bytes.maketrans(f"0123456789{ascii_letters}_".encode(), b"0" * 10 + b"a" * 53)
# Seven digits or more, perhaps grouped; not a number with a long fraction.
_LONG_NUMBER = regex(r"0(?<![0a]0)(?<!0\.0)(?!0{0,8}+\.0{5})0*+(?>(?:[ .()-]{1,2}+0++)*)(?<=[0 .()-]{7})")
_IBAN_START = regex(r"aa00(?<![a0]aa00)(?=[ -]?[a0]{4}[ -]?[a0]{4})")
_PERSONAL_NUMBER = regex(
    r"""(?=[0-9+(])(?<![0-9A-Za-z_/$#])(?<![0-9]\.)(?<![A-Za-z0-9]-)(?:
        (?P<resident>[1-8]\d{5}(?:19|20)\d\d(?:0[1-9]|1[0-2])(?:[0-2]\d|3[01])\d{3}[\dXx])     # 11010519491231002X
      | (?P<card>(?:4\d|5[0-8]|2[2-7]|3[04-8]|6\d)\d\d(?:\d{9,15}|(?P<gap>[ .-])(?:\d{6}(?P=gap)\d{4,5}
            |\d{4}(?P=gap)\d{4}(?P=gap)\d{4}(?:(?P=gap)\d{3}(?![\d/]))?)))                     # 4111 1111 1111 1111
      | (?!000|666)\d{3}-(?!00)\d\d-\d{4}                                                      # 078-05-1120
      | \+(?!\d+\.\d+(?![\d.])|\d{1,9}(?![\d .(-]))[1-9](?:[ .()-]{0,2}\d){7,14}               # +44 20 7946 0958
      | (?<!":\ )(?<!":)(?:86[ -]?)?1[3-9]\d[ -]?\d{4}[ -]?\d{4}(?!\ ?(?:元|bytes))            # 138 0013 8000
      | (?:\(0\d{2,3}\)\ ?|0\d{2,3}[ -])\d{3,4}[ -]?\d{4}                                      # 010-12345678
      | (?:1[ -])?(?:\(\d{3}\)\ ?\d{3}[ .-]|\d{3}[ .-]\d{3}[.-])\d{4}                          # (415) 555-0132
    )(?!(?!https?:|www\.)[0-9A-Za-z]|\.\d|-\w{4}(?<!-\d{4}))""",
    re.VERBOSE | re.ASCII,
)
# After a name that says what it is, any grouping will do.
_NAMED_NUMBER = regex(
    r"(?!\d{4}-\d\d-\d\d\b)(?:(?:\+?\((?=\+?\d{1,5}\)))?\+?\d(?:[ .()-]{0,2}\d){6,24}[Xx]?"
    r"|(?P<iban>[A-Za-z]{2}\d\d(?:[A-Za-z0-9]{8,30}|(?: [A-Z0-9]{4}){2,7}(?: \d{1,3})?)))(?![0-9A-Za-z])",
    re.ASCII,
)
_MIN_CHARS = {Holds.CARD: 12, Holds.IDENTITY: 8}
# The lengths of the world's calling codes, by ITU-T E.164.
_COUNTRY_CODE = regex(r"[17]|2[07]|3[0-469]|4[013-9]|5[1-8]|6[0-6]|8[1246]|9[0-58]|...|")
_NOT_A_DIGIT = regex(r"[^0-9Xx]")

# From release 101 of SWIFT's IBAN registry. Going by length and not by checksum also catches a mistyped one.
_IBAN_COUNTRIES = """NO15 BE16 DK18 FI18 FK18 FO18 GL18 NL18 SD18 MK19 SI19 AT20 BA20 EE20 KZ20 LT20 LU20 MN20 XK20
    CH21 HR21 LI21 LV21 BG22 BH22 CR22 DE22 GB22 GE22 IE22 ME22 RS22 VA22 AE23 GI23 IL23 IQ23 OM23 SO23 TL23 AD24 CZ24
    ES24 MD24 PK24 RO24 SA24 SE24 SK24 TN24 VG24 LY25 PT25 ST25 IS26 TR26 BI27 DJ27 FR27 GR27 IT27 MC27 MR27 SM27 AL28
    AZ28 BY28 CY28 DO28 GT28 HN28 HU28 LB28 NI28 PL28 SV28 BR29 EG29 PS29 QA29 UA29 JO30 KW30 MU30 YE30 MT31 SC31 LC32
    RU33"""
_IBAN_CHARS = {entry[:2]: int(entry[2:]) for entry in _IBAN_COUNTRIES.split()}


def _read_address(scan: Scan, domain: re.Match[str]) -> Iterable[Secret]:
    """The domain stays where it is, as the hint."""
    at = domain.start()
    local = _LOCAL_PART.match(scan.text[max(0, at - 66) : at][::-1])
    if not local or local[0] == "tig":  # git@github.com
        return ()
    return (Secret(at - local.end(), at, f"{local[0][::-1]}@{domain[1]}".lower()),)


ADDRESSES = tuple(Detector(f"*{at[0]}", regex(f"{at}({_DOMAIN})"), _read_address) for at in ("@", "%40"))


def outline_of(text: str, data: bytes) -> str:
    """Without its dates, or empty if the text, which `data` has in UTF-8, plainly has no long number."""
    if b"0000000" not in data.translate(_OUTLINE, b" .()-"):
        return ""
    outline = text.encode("ascii", "replace").translate(_OUTLINE)
    outline = outline.replace(b"0000-00-00 ", b"aaaa-aa-aa,").replace(b"0000-00-00a", b"a" * 11)
    return outline.decode() if b"0000000" in outline.translate(None, b" .()-") else ""


def long_numbers(outline: str) -> list[tuple[int, int]]:
    return [number.span() for number in _LONG_NUMBER.finditer(outline)]


def by_form(text: str, outline: str) -> list[Secret]:
    """The numbers that need no name to be known. All have nine digits or more."""
    found = [iban for start in _IBAN_START.finditer(outline) for iban in _iban(text, start.start())]
    for start, end in long_numbers(outline):
        if end - start > 9:
            found += _by_form(text, start, end)
    return found


def _by_form(text: str, start: int, end: int) -> Iterator[Secret]:
    at = max(0, start - 2)
    while end - at > 8 and (found := _PERSONAL_NUMBER.search(text, at, end + 6)):
        at, stop = found.span()
        if found["card"] and not _passes_luhn(found[0]):
            stop = at + 19  # three more digits after a card's 16 may be its security code
            if not (found["gap"] and _passes_luhn(text[at:stop])):
                at += 1
                continue
        yield number(text, at, stop, Basis.FORM if found["resident"] and _is_resident(found[0]) else Basis.LIKENESS)
        at = stop


def named_number(text: str, start: int, end: int, holds: Holds) -> list[Secret]:
    """The number that starts a value, if it can be what its name says."""
    found = _NAMED_NUMBER.match(text, start, end)
    if not found or bool(found["iban"]) != (holds is Holds.IBAN):
        return []
    if holds is Holds.PLAIN_NUMBER and not found[0].isdigit():
        return []
    if holds is Holds.IBAN:
        return [(_iban(text, start) or [_account(text, *found.span())])[0]._replace(basis=Basis.NAME)]
    if holds in (Holds.REFERENCE, Holds.PLAIN_NUMBER):
        return [part._replace(basis=Basis.HARMLESS) for part in _by_form(text, *found.span())]
    # Its form tells best where it ends, when other digits follow.
    secret = next(_by_form(text, *found.span()), None)
    if not secret or secret.start > start + 1:
        secret = number(text, *found.span(), Basis.NAME)
    return [secret._replace(basis=Basis.NAME)] if secret.end - secret.start >= _MIN_CHARS.get(holds, 0) else []


def number(text: str, start: int, end: int, basis: Basis) -> Secret:
    """A phone number has the same value with and without its country's code."""
    value = digits = _NOT_A_DIGIT.sub("", text[start:end]).upper()
    if "+" in text[start : start + 2] or (len(digits), digits[:2]) == (13, "86"):
        value = _COUNTRY_CODE.sub("", digits, 1)
    # North America's code is often written without a plus, and China's mobile numbers start with the same 1.
    value = value[1:] if len(value) == 11 and value[0] == "1" else value
    return Secret(start, end, value.lstrip("0"), basis, digits[-4:])


def _iban(text: str, start: int) -> list[Secret]:
    chars = _IBAN_CHARS.get(text[start : start + 2].upper(), 0)
    written = re.compile(f"(?:[ -]?[0-9A-Za-z]){{{chars}}}(?![0-9A-Za-z])").match(text, start)
    if not written:
        return []
    secret = _account(text, *written.span())
    if sum(map(str.isdigit, secret.value)) < 10 or not (text[start].isupper() or _passes_mod_97(secret.value)):
        return []
    return [secret]


def _account(text: str, start: int, end: int) -> Secret:
    value = text[start:end].upper().replace(" ", "").replace("-", "")
    return Secret(start, end, value, Basis.FORM, value[-4:])


def _passes_luhn(card: str) -> bool:
    digits = [int(char) for char in reversed(card) if char.isdecimal()]
    return (sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])) % 10 == 0


def _passes_mod_97(iban: str) -> bool:
    return iban.isascii() and int("".join(str(int(char, 36)) for char in iban[4:] + iban[:4])) % 97 == 1


def _is_resident(number: str) -> bool:
    """Whether a Chinese ID number's check digit is right, by ISO 7064."""
    return sum((10 if char in "Xx" else int(char)) << place for place, char in enumerate(reversed(number))) % 11 == 1
