"""Finds a value whose name stands in another field of its record, as in `{"Name": "db/password", "Value": "x"}`."""

import re
from collections.abc import Iterable, Iterator

from otel_evidence._redaction import fields, nested, values
from otel_evidence._redaction.detectors import Detector, Scan, Secret, regex
from otel_evidence._redaction.names import Holds
from otel_evidence._redaction.values import QUOTE

_MAX_RECORD_CHARS = 2000
_MAX_BEFORE_CHARS = 1000
_KEY = (
    r"(?:name|key|id|field|label|title|var|variable|setting|option|property|header|path|attribute|\bk|param(?:eter)?)"
)
# What stands before a name that is a value itself: `"Name": "/prod/db/`, `<key>`, `--name `, `variable "`.
_BEFORE_NAME = regex(
    rf"""(?i)(?:{_KEY}(?:{QUOTE})?(?:\ ?[:=>]\s{{0,8}}|\ (?={QUOTE}))|--{_KEY}\ |secrets?\ set\ )
        (?:{QUOTE})?(?:[\w./:@-]{{0,100}}|(?:\w{{1,20}}\ ){{1,2}})\Z""",
    re.VERBOSE,
)
_AFTER_NAME = regex(r"""[^\w ]| *+(?:[^\w ]|[\w-]{1,40}+ ?[:=])""")
_PART = regex(
    rf"""(?i)(?:(?=[-{{}}/<\n)])|(?=v)|\b(?=[dknops])|(?<=<))(?:
      # The key of the value: "Value", `ParameterValue=`, `--value`, `<string>`; not "valueFrom".
      (?P<key>--(?:value(?=[ =])|(?:body|secret-string)(?=\ ))|(?<=<)(?:string|[\w-]{{1,20}}-value)(?=>)
        | (?:(?<![/-])values?|(?<![\w/-])(?:val|default|v|new|old))
          (?=(?:{QUOTE})?\ {{0,40}}[:=>]))
    | (?P<brace>[{{}}])
      # Where a record without braces ends: an element, an item of YAML, a blank line, a call, or the next name.
    | />|<(?=\w+\ )|\n\ *+-\ |\n\s*\n|\)(?=,\ \w+\()
    | (?P<name>(?<![\w/-])(?:parameter)?(?:name|key)(?=(?:{QUOTE})?\ ?[:=>])))""",
    re.VERBOSE,
)
_OWN_BRACE = regex(rf"(?:{QUOTE} \{{)?")
# `<property name="password">x</property>`, and a part of a form that is posted.
_CONTENT = regex(rf"""{QUOTE}(?:>([^<>]{{1,4096}}+)</|(?:[\r\f]*\n){{2}}([^\s"\\]{{1,4096}}+)(?=\s++--))""")


def value_beside(scan: Scan, name_start: int, name_end: int, holds: Holds) -> list[Secret]:
    text = scan.text
    if text.endswith("<", 0, name_start) and text.startswith(" ", name_end):  # <password value="x"/>
        return _value_of_record(scan, name_start, name_end, holds)
    key = _AFTER_NAME.match(text, name_end) and _BEFORE_NAME.search(text, max(0, name_start - 120), name_start)
    scan.spend(20 if key else 5)
    if not key:
        return []
    if content := _CONTENT.match(text, name_end):
        return values.secrets_in(scan, *content.span(content.lastindex or 0), holds)
    return _value_of_record(scan, key.start(), name_end, holds)


def _value_of_record(scan: Scan, start: int, end: int, holds: Holds) -> list[Secret]:
    text = scan.text
    end = values.end_of(_OWN_BRACE, text, end)  # variable "db_password" {
    keys, edge = _value_keys(_PART.finditer(text, end, end + _MAX_RECORD_CHARS), "{")
    scan.spend((edge.end() - end if edge else _MAX_RECORD_CHARS) // 8)
    if not keys:
        # Most records are flat, and start at the nearest brace.
        earliest = max(0, start - _MAX_BEFORE_CHARS)
        if (brace_at := text.rfind("{", earliest, start)) >= 0 and text.find("}", brace_at, start) < 0:
            earliest = brace_at
        scan.spend((start - earliest) // 8)
        keys, edge = _value_keys(reversed([*_PART.finditer(text, earliest, start)]), "}")
        keys = keys if edge and not edge["name"] else []  # a value after another name is that name's
    return [secret for key in keys for secret in fields.value_after(scan, *key.span(), holds)]


def _value_keys(parts: Iterable[re.Match[str]], inwards: str) -> tuple[list[re.Match[str]], re.Match[str] | None]:
    """Those of the record itself and not of one inside it, and the edge at which the record ends."""
    keys: list[re.Match[str]] = []
    depth = 0
    for part in parts:
        if part["brace"] and (depth or part[0] == inwards):
            depth += 1 if part[0] == inwards else -1
        elif not depth:
            if not part["key"]:
                return keys, part
            keys.append(part)
    return keys, None


def _read_marked(scan: Scan, mark: re.Match[str]) -> Iterable[Secret]:
    return _value_of_record(scan, *mark.span(), Holds.TOKEN)


_DATA = regex(rf"\b(?:stringD|d)ata(?:{QUOTE})?: *+")


def _read_kubernetes_secret(scan: Scan, kind: re.Match[str]) -> Iterator[Secret]:
    """Every value of its `data` is secret. An object starts with its `apiVersion`."""
    text = scan.text
    start, end = text.rfind("apiVersion", 0, kind.start()) + 1, text.find("apiVersion", kind.end())
    end = len(text) if end < 0 else end
    scan.spend((end - start) // 10)
    for data in _DATA.finditer(text, start, end):
        if text.startswith("{", data.end()):
            yield from nested.in_brackets(scan, data.end(), Holds.TOKEN, all_keys=True)
        elif block := nested.BLOCK_START.match(text, data.end()):
            yield from nested.in_block(scan, data.start(), block, Holds.TOKEN, all_keys=True)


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
