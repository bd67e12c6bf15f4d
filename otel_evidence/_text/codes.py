"""Finds codes: identifiers, links, mail addresses, telephone numbers and redacted secrets."""

import re
from collections.abc import Iterator

from otel_evidence._model.names import PLACEHOLDER
from otel_evidence._text.units import UNITS
from otel_evidence._text.values import Sort, Value

# A date after a colon is no port.
_LINK = re.compile(r"(?:https?://|www\.)(?:(?!:[0-9]{4}-)[!#-&*-;=?-Z_a-z~]){1,2000}(?<![.,;:!?*_])")
# Not "vite@5.4.11"
_MAIL = re.compile(r"(?<![\w.+-])[\w.+-]{1,64}@[a-z0-9-]{1,63}(?:\.[a-z0-9-]{1,63}){0,4}\.[a-z]{2,24}", re.ASCII)
# "+1 (555) 010-0199", "400-820-8820", "555-0199"; not "100-2000"
_PHONE = re.compile(
    r"(?<![\w.$-])(?:(?:\+[0-9]{1,3}[ -]?|1-)?(?:\([0-9]{2,4}\) ?|[0-9]{2,4}[ -])[0-9]{3,4}[ -][0-9]{4}"
    r"|[0-9]{3}\.[0-9]{3}\.[0-9]{4}|[0-9]{3,4}-(?:0[0-9]{3}|[0-9]{7,8}))(?![\w-])",
    re.ASCII,
)
_HAS_PHONE = re.compile("[0-9][0-9][0-9][ .-][0-9]{4}")
# "A-1042", "#W2378156", "gift_card_77", "v2.4.1", "10.0.0.7", "12A"; `_is_identifier` rules out "24-hour".
_TOKEN = re.compile(r"(?<![A-Za-z0-9])[A-Za-z0-9]{1,80}(?:(?:[_-]|(?<=[0-9])\.(?=[0-9]))[A-Za-z0-9]{1,80}){0,12}")
# A digit beside a letter, a version, or 16 digits. It starts at the digit, which `re` can search for quickly.
_MIXED = re.compile(
    r"[0-9](?:(?<=[A-Za-z].)|(?<=[A-Za-z][_-].)|[A-Za-z_]|\.[0-9]{1,4}\.[0-9]"
    r"|[0-9]{15}(?<![0-9]{17})(?<!\.[0-9]{16}))"
)
# "64MP", "1.5kg", "3-5days", "2nd", "1080x2400", "2h30m", "usd40", "mid-2020", "top-10"
_MEASURE = re.compile(
    r"[0-9.-]+(?P<unit>[A-Za-z]+)(?:-[A-Za-z]+)*|[0-9.]+(?:x[0-9.]+)+[a-z]*|[0-9]+h[0-9]+m(?:in)?"
    r"|(?:USD|EUR|GBP|RMB|CNY|x)[0-9.]+|(?:[Tt]op|[Uu]nder|[Oo]ver|sub|[Mm]id|pre|post|early|late|to)-[0-9]+s?"
    r"|[0-9]+(?:-[a-z]+)+-[0-9]+(?:-[a-z]+)*|[0-9](?:\.[0-9]+)?[eE](?:-[0-9]{1,2})|[0-9]{1,3}(?:_000)+"
)
_HEXADECIMAL = re.compile("[0-9a-f]{7,}")
_ENDINGS = (
    "csv|docx?|gif|go|html|ini|ipynb|java|jpe?g|jsonl?|[jt]sx?|log|md|mp[34]|pdf|png|pptx?|py|rb|rs|sh|sql|svg|tf|toml"
)
_HAS_FILE = re.compile(rf"\.(?:{_ENDINGS}|gz|txt|wav|xlsx?|xml|ya?ml|zip|cpp|cfg|conf|css|vue)(?![a-z0-9@]|\.[a-z])")
# "src/billing/tax.py", "notes.md"; not "and/or", "km/h." or "Node.js"
_PATH = re.compile(
    rf"(?<![\w.@-])(?:[\w.-]{{1,60}}/){{0,12}}(?!(?:node|next|vue|three)\.js)[\w-][\w.-]{{0,80}}?{_HAS_FILE.pattern}",
    re.ASCII,
)
# What English adds to a code: "K200s", "USB3-compatible"
_ENDING = re.compile(r"(?<=[A-Z0-9][0-9A-Z])(?:(?<=[A-Z][0-9]{3})s|-[a-z]{3,20}(?:ed|le|ly|ing))$")
# What redaction leaves behind a placeholder: the last digits, or a mail domain.
_HINT = re.compile(r"[0-9A-Z]{4}(?![0-9A-Za-z])|@[A-Za-z0-9-]{1,63}(?:\.[A-Za-z0-9-]{1,63}){1,5}")
# "4111 1111 1111 1111"
_GROUPED = re.compile(r"(?<![0-9-])[0-9]{4}(?:[ -][0-9]{4}){3}(?![0-9-])")
# A currency's letters before an amount: "R3,120", "RM1,250"
_SIGNED_SUM = re.compile(r"[A-Za-z]{1,3}[0-9]{1,3},[0-9]{3}(?![0-9])")
# It has many names, so only the port is a fact.
_OWN_MACHINE = re.compile(r"https?://(?:localhost|127\.0\.0\.1|0\.0\.0\.0):([0-9]{2,5})/?")
_REVISION = re.compile(r"(?<=[0-9])v[0-9]{1,2}$")
_SEPARATORS = re.compile(r"[\W_]")


def find_addresses(text: str, lowered: str) -> Iterator[Value]:
    """Codes that may hold anything, dates included, and so are looked for first."""
    if "[REDACTED" in text:
        for match in PLACEHOLDER.finditer(text):
            hint = _HINT.match(text, match.end())
            yield Value(Sort.CODE, match.start(), hint.end() if hint else match.end(), "secret", name=match[1] or "")
    if "://" in text or "www." in lowered:
        for match in _LINK.finditer(lowered):
            if port := _OWN_MACHINE.fullmatch(match[0]):
                yield Value(Sort.QUANTITY, *match.span(), number=float(port[1]))
                continue
            name = match[0].split("://")[-1].removeprefix("www.").removeprefix("doi.org/").rstrip("/")
            yield Value(Sort.CODE, *match.span(), "link", name=_REVISION.sub("", name) if "arxiv" in name else name)
    if "." in text and _HAS_FILE.search(lowered):
        for match in _PATH.finditer(_LINK.sub(lambda link: " " * len(link[0]), lowered)):
            yield Value(Sort.CODE, *match.span(), "file", name=match[0].lstrip("./"))
    if "@" in text:
        for match in _MAIL.finditer(lowered):
            yield Value(Sort.CODE, *match.span(), "mail", name=match[0])


def find_identifiers(text: str) -> Iterator[Value]:
    for pattern, form in ((_GROUPED, "identifier"), (_PHONE, "phone")) if _HAS_PHONE.search(text) else ():
        yield from (Value(Sort.CODE, *match.span(), form, name=squash(match[0])) for match in pattern.finditer(text))
        text = pattern.sub(lambda match: " " * len(match[0]), text)
    if _MIXED.search(text):
        for match in _TOKEN.finditer(text):
            token = _ENDING.sub("", match[0]) if match[0][-1].islower() else match[0]
            if _is_identifier(token) and not _SIGNED_SUM.match(text, match.start()):
                yield Value(Sort.CODE, match.start(), match.start() + len(token), "identifier", name=squash(token))


def squash(code: str) -> str:
    return _SEPARATORS.sub("", code.lower().removeprefix("v") if code.count(".") > 1 else code.lower())


def _is_identifier(token: str) -> bool:
    if token.isalpha() or not _MIXED.search(token):
        return False
    measure = _MEASURE.fullmatch(token)
    if measure is None or _HEXADECIMAL.fullmatch(token):
        return True
    suffix = measure["unit"] or ""
    if not suffix.isupper() or "." in token:
        return False
    # A seat is 12A and a booking 2FBBAH, but 4K, 64MP and 8GB are amounts.
    return suffix not in "KMGTBLWV" if len(suffix) == 1 else len(suffix) > 3 and suffix.lower() not in UNITS
