"""Finds a value whose name stands in another field of its record, as in `{"Name": "db/password", "Value": "x"}`."""

import re
from collections.abc import Iterable, Iterator

from otel_evidence._redaction import fields, values
from otel_evidence._redaction.detectors import Detector, Scan, Secret, regex
from otel_evidence._redaction.names import Holds
from otel_evidence._redaction.values import QUOTE

_MAX_RECORD_CHARS = 2000
_KEY = r"(?:name|key|id|field|label|variable|setting|option|property|header|param(?:eter)?)"
# What stands before a name that is a value itself: `"Name": "/prod/db/`, `<key>`, `--name `, `variable "`, `<`.
_BEFORE_NAME = regex(
    rf"""(?i)(?:{_KEY}(?:{QUOTE})?(?:\ ?[:=>]\s{{0,8}}|\ (?={QUOTE}))|--{_KEY}\ |secrets?\ set\ )
        (?:{QUOTE})?(?:[\w./:@-]{{0,100}}|(?:\w{{1,20}}\ ){{1,2}})\Z|<\Z""",
    re.VERBOSE,
)
# The key of the value: "Value", `ParameterValue=`, `--value`, `<string>`; not "valueFrom".
_VALUE_KEY = regex(
    rf"(?i)(?:--(?:value|body|secret-string)(?=[ =])|(?<=<)string(?=>)"
    rf"|(?<![\w/])(?:parameter|string|current|new)?_?(?:value|val|default)(?=(?:{QUOTE})? {{0,40}}[:=>]))"
)
# Where one record ends and the next starts: a brace, an element, an item of YAML, a blank line, or the next name.
_EDGE = regex(
    rf"""(?i)(?<!"\ )\{{(?=\s*+[\\"'\w])|\}}(?=\s*+(?:[,\]}}\\"]|$))|/>|<(?=\w+\ )|\n\ *+-\ |\n\s*\n|\)(?=,\ \w+\()
        |(?<![\w/])(?:parameter)?(?:name|key)(?=(?:{QUOTE})?\ ?[:=>])""",
    re.VERBOSE,
)
# `<property name="password">x</property>`, and a part of a form that is posted.
_CONTENT = regex(rf"""{QUOTE}(?:>([^<>]{{1,4096}}+)</|(?:[\r\f]*\n){{2}}([^\s"\\]{{1,4096}}+)(?=\s++--))""")


def value_beside(scan: Scan, name_start: int, name_end: int, holds: Holds) -> list[Secret]:
    text = scan.text
    key = _BEFORE_NAME.search(text, max(0, name_start - 120), name_start)
    scan.spend(5)
    if not key:
        return []
    if content := _CONTENT.match(text, name_end):
        return values.secrets_in(scan, *content.span(content.lastindex or 0), holds)
    return _value_of_record(scan, key.start(), name_end, holds)


def _value_of_record(scan: Scan, start: int, end: int, holds: Holds) -> list[Secret]:
    text = scan.text
    edge = _EDGE.search(text, end, end + _MAX_RECORD_CHARS)
    key = _VALUE_KEY.search(text, end, edge.start() if edge else end + _MAX_RECORD_CHARS)
    scan.spend(((edge.start() - end) if edge else _MAX_RECORD_CHARS) // 20)
    if not key:
        edges = list(_EDGE.finditer(text, max(0, start - _MAX_RECORD_CHARS), start))
        scan.spend(min(start, _MAX_RECORD_CHARS) // 20)
        if edges and not edges[-1][0].isalpha():  # a value after another name is that name's
            key = _VALUE_KEY.search(text, edges[-1].end(), start)
    return fields.value_after(scan, *key.span(), holds) if key else []


def _read_marked(scan: Scan, mark: re.Match[str]) -> Iterable[Secret]:
    return _value_of_record(scan, *mark.span(), Holds.TOKEN)


_DATA = regex(rf"\b(?:stringD|d)ata(?:{QUOTE})?: *+")


def _read_kubernetes_secret(scan: Scan, kind: re.Match[str]) -> Iterator[Secret]:
    """Every value of its `data` is secret. An object starts with its `apiVersion`."""
    text = scan.text
    start, end = text.rfind("apiVersion", 0, kind.start()) + 1, text.find("apiVersion", kind.end())
    end = len(text) if end < 0 else end
    scan.spend((end - start) // 50)
    for data in _DATA.finditer(text, start, end):
        if text.startswith("{", data.end()):
            yield from fields.in_brackets(scan, data.end(), Holds.TOKEN, all_keys=True)
        elif block := fields.block_start(text, data.end()):
            yield from fields.in_block(scan, data.start(), block, Holds.TOKEN, all_keys=True)


#: Records that say of themselves that they are secret: AWS parameters, Terraform outputs, Kubernetes secrets.
DETECTORS = (
    Detector("securestring", regex("SecureString"), _read_marked),
    Detector(
        "sensitive *secret secured masked",
        regex(rf"(?:sensitive|secret|secured|masked)(?:{QUOTE})? *[:=] *true"),
        _read_marked,
        ignores_case=True,
    ),
    Detector("kind", regex(rf"kind(?:{QUOTE})?: ?(?:{QUOTE})?Secret\b"), _read_kubernetes_secret),
)
