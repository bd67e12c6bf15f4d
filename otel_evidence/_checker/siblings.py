"""Reads a record's fields together: a value under the name and in the unit beside it, or a date in several parts."""

from collections.abc import Iterator, Mapping

from otel_evidence._checker.readings import Reading, read_field
from otel_evidence._text.fields import Field, Layout, Record
from otel_evidence._text.units import UNITS

_MAX_FIELDS = 80
_NAMING_KEYS = frozenset(["name", "key", "label", "metric", "field", "item", "test", "名称", "项目", "指标"])
_VALUE_KEYS = frozenset(["value", "val", "值", "数值", "结果"])
_UNIT_KEYS = frozenset(["unit", "units", "uom", "单位"])
_MEASURED_KEYS = _VALUE_KEYS.union(
    ["amount", "quantity", "qty", "reading", "result", "balance", "used", "remaining", "数量"]
)
_LAST_PARTS = ("day", "hour")


def read_fields(record: Record) -> list[tuple[Field, Reading]]:
    fields = record.fields[:_MAX_FIELDS]
    by_key = {field.key.lower(): field for field in fields}
    name = next((field.text for key, field in by_key.items() if key in _NAMING_KEYS), None)
    name = name or (record.key if record.layout is Layout.OBJECT else None)  # {"fare": {"value": 9}}
    unit = min([by_key[key].text for key in _UNIT_KEYS.intersection(by_key)], default="")
    unit = f" {unit}" if unit.lower() in UNITS and unit != "M" else ""  # which may be millions
    fields += _joined(by_key, record.key)
    read = []
    for field in fields:
        key = field.key.lower()
        text = field.text + unit if unit and key in _MEASURED_KEYS and field.text[-1:].isdigit() else field.text
        read.append((field, read_field(name if name and key in _VALUE_KEYS else field.key, text)))
    return read


def _joined(by_key: Mapping[str, Field], outer_key: str) -> Iterator[Field]:
    """One more field for `{"year": 2026, "month": 3, "day": 5}` or `start_hour: 15, start_minute: 30`."""
    for key in (key for key in by_key if key.endswith(_LAST_PARTS) and "per" not in key):
        is_date, head = key.endswith("day"), key.removesuffix("day").removesuffix("hour")
        names = ("year", "month", "day") if is_date else ("hour", "minute")
        parts = [part for name in names if (part := by_key.get(head + name)) and part.text.isdecimal()]
        if len(parts) == len(names) or (key == "hour" and parts == [by_key[key]]):
            numbers = [part.text.zfill(2) for part in parts]
            text = "-".join(numbers) if is_date else ":".join([*numbers, "00"][:2])
            start, end = min(part.start for part in parts), max(part.end for part in parts)
            yield Field(start, end, head.strip("_") or outer_key or ("date" if is_date else "time"), text, start)
