"""Mutes: rules in a TOML file, each of which stops the alert on one known false alarm."""

import json
import os
import re
import tomllib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields, replace
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Any

from otel_evidence._health import warn_once
from otel_evidence._health.wording import escape_surrogates
from otel_evidence._model import Code, Finding, Status, Verdict, names

_FAULT_CODES = [code.value for code in Code if code.is_fault]
# What means something in a pattern. `re.escape` also marks spaces and hyphens, which makes a sentence hard to read.
_SPECIAL = re.compile(r"[\\^$.*+?()\[\]{}|]")


@dataclass(frozen=True, slots=True, kw_only=True)
class Mute:
    """One `[[mute]]` table. It covers a fault that meets every condition that it states."""

    service: str | None = None
    agent: str | None = None
    finding: str | None = None
    rule: str | None = None
    source: str | None = None
    #: A regular expression, searched for in the redacted claim.
    claim: str | None = None
    reason: str
    #: The last day on which it holds, in UTC.
    until: date | None = None

    def covers(self, verdict: Verdict, fault: Finding, today: date) -> bool:
        conditions = (
            (self.service, verdict.service),
            (self.agent, verdict.agent),
            (self.finding, fault.code),
            (self.rule, fault.rule),
            (self.source, fault.source),
        )
        return (
            (self.until is None or today <= self.until)
            and all(wanted in (None, found) for wanted, found in conditions)
            and (self.claim is None or re.search(self.claim, _claim_text(verdict, fault)) is not None)
        )

    def to_toml(self) -> str:
        values = ((field.name, getattr(self, field.name)) for field in fields(self))
        return "[[mute]]\n" + "".join(f"{key} = {_toml(value)}\n" for key, value in values if value is not None)


def _today() -> date:
    return datetime.now(UTC).date()


class Mutes:
    """The rules in a file, which is read again when it changes. One that is missing or wrong raises `ValueError`."""

    def __init__(self, path: str | os.PathLike[str], *, today: Callable[[], date] = _today) -> None:
        self._path = Path(path).expanduser().absolute()
        self._today = today
        self._version = _version(self._path)
        self._rules = read_mutes(self._path)

    def apply(self, verdict: Verdict) -> Verdict:
        """The redacted verdict with `muted` set if every fault in it is covered. Its status stays as it is."""
        if verdict.status is not Status.UNSUPPORTED:
            return verdict
        rules, today = self._current(), self._today()
        reasons = {
            fault: next((rule.reason for rule in rules if rule.covers(verdict, fault, today)), None)
            for fault in verdict.findings
            if fault.code.is_fault
        }
        if reasons and all(reasons.values()):
            return replace(verdict, muted="; ".join(dict.fromkeys(filter(None, reasons.values()))))
        # An alert tells of the first fault, which must then be one that nobody muted.
        findings = sorted(verdict.findings, key=lambda each: (each not in reasons, bool(reasons.get(each))))
        return replace(verdict, findings=tuple(findings), muted=None)

    def _current(self) -> tuple[Mute, ...]:
        if (version := _version(self._path)) != self._version:
            self._version = version
            try:
                self._rules = read_mutes(self._path)
            except ValueError as error:
                warn_once(f"{error}; the mutes that were read before still hold")
        return self._rules


def read_mutes(path: Path) -> tuple[Mute, ...]:
    """Raises `ValueError` with the file, the rule and the cause."""
    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise ValueError(f"{path}: cannot read the mutes: {error.strerror}") from None
    except UnicodeDecodeError:
        raise ValueError(f"{path}: a TOML file must be saved as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        hint = "; write a pattern between single quotes" if "\\" in str(error) else ""
        raise ValueError(f"{path}: not TOML: {error}{hint}") from None
    tables = document.pop("mute", [])
    if document or not isinstance(tables, list) or not all(isinstance(table, dict) for table in tables):
        raise ValueError(f"{path}: each rule must begin with the line [[mute]]")
    rules = []
    for number, table in enumerate(tables, 1):
        try:
            rules.append(_parse(table))
        except ValueError as error:
            raise ValueError(f"{path}: mute {number}: {error}") from None
    return tuple(rules)


def mutes_for(verdict: Verdict, reason: str, until: date | None = None) -> list[Mute]:
    """The narrowest rules that silence this verdict: one for each fault, on the very words of its claim."""
    rules = []
    for fault in verdict.findings:
        if not fault.code.is_fault:
            continue
        if not (text := _claim_text(verdict, fault)):
            raise ValueError("the claim's text was not kept, so no narrow mute can be made; write one by hand")
        rules.append(
            Mute(
                service=verdict.service,
                agent=verdict.agent,
                finding=fault.code.value,
                source=fault.source,
                claim=f"^{_literally(text)}$",
                reason=reason,
                until=until,
            )
        )
    return list(dict.fromkeys(rules))


def add_mutes(path: Path, rules: Iterable[Mute]) -> list[Mute]:
    """Appends those that the file lacks and returns them. What is there, comments included, stays as it is."""
    known = {replace(rule, reason="") for rule in read_mutes(path)} if path.exists() else set()
    new = [rule for rule in rules if replace(rule, reason="") not in known]
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a", encoding="utf-8") as file:
        file.write(("\n" if file.tell() and new else "") + "\n".join(rule.to_toml() for rule in new))
    return new


def _parse(table: dict[str, Any]) -> Mute:
    keys = [field.name for field in fields(Mute)]
    for key, value in table.items():
        if key not in keys:
            raise ValueError(f"unknown key {key!r}; the keys are {', '.join(keys)}")
        if key != "until" and not (isinstance(value, str) and value.strip()):
            raise ValueError(f"{key} must be text between quotes, and not empty")
    if "reason" not in table:
        raise ValueError("it needs a reason")
    if not table.keys() & {"finding", "rule", "source", "claim"}:
        raise ValueError("it would silence every fault; narrow it with finding, rule, source or claim")
    if table.get("finding", _FAULT_CODES[0]) not in _FAULT_CODES:
        raise ValueError(f"finding must be one of {', '.join(_FAULT_CODES)}")
    try:
        re.compile(table.get("claim", ""))
    except re.error as error:
        raise ValueError(f"claim is not a regular expression: {error}") from None
    try:
        until = datetime.fromisoformat(str(table["until"])).date() if "until" in table else None
    except ValueError:
        raise ValueError("until must be a date, such as 2027-01-31") from None
    return replace(Mute(**table), until=until)


def _claim_text(verdict: Verdict, fault: Finding) -> str:
    """On one line. A fault that names no claim is about the whole answer."""
    text = verdict.answer if fault.claim is None else verdict.claims[fault.claim].text
    return escape_surrogates(" ".join((text or "").split()))


def _literally(text: str) -> str:
    """A pattern for this text. The tag of a redacted value changes from process to process, so any will do."""
    pieces = names.PLACEHOLDER.sub("\n", text).split("\n")
    return r"\[REDACTED[^\]]*\]".join(_SPECIAL.sub(r"\\\g<0>", piece) for piece in pieces)


def _toml(value: str | date) -> str:
    if isinstance(value, date):
        return value.isoformat()
    if "\\" in value and "'" not in value and value.isprintable():
        return f"'{value}'"
    return json.dumps(escape_surrogates(value), ensure_ascii=False).replace("\x7f", "\\u007f")


def _version(path: Path) -> tuple[int, int] | None:
    try:
        about = path.stat()
    except OSError:
        return None
    return about.st_mtime_ns, about.st_size
