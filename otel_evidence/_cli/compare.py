"""`otel-evidence compare`: did a change make an agent's answers worse, by more than chance?"""

import sys
from collections import Counter
from dataclasses import dataclass, field

import click

from otel_evidence._cli.inputs import Inputs
from otel_evidence._cli.main import BadInput
from otel_evidence._cli.options import encoding_option, settings_options
from otel_evidence._cli.output import print_line
from otel_evidence._diagnosis.rates import chance_of_rise, interval
from otel_evidence._health.wording import counted
from otel_evidence._judging.settings import Settings
from otel_evidence._model import Status
from otel_evidence._report.tables import table
from otel_evidence._report.terminal import printable

#: A rise that chance gives less often than this fails the comparison.
_SIGNIFICANCE = 0.05
_MAX_FAULTS = 20
_COUNTS = ("answers", "unverifiable", "muted", "unsupported")

#: The agent, the finding, the source blamed and the claim.
_Fault = tuple[str | None, str, str | None, str]


@dataclass(slots=True)
class _Side:
    answers: int = 0
    unsupported: int = 0
    muted: int = 0
    unverifiable: int = 0
    faults: Counter[_Fault] = field(default_factory=Counter)
    #: For each fault, the first run that has it and what was said of it.
    examples: dict[_Fault, tuple[str, str]] = field(default_factory=dict)


@click.command()
@click.argument("old")
@click.argument("new")
@encoding_option
@settings_options
def compare(old: str, new: str, encoding: str | None, settings: Settings) -> None:
    """Fails if more answers are unsupported in NEW than in OLD.

    Each is a trace file or a store. The exit code is 1 if the share of unsupported answers rose by more than chance,
    2 for bad input, and otherwise 0. Muted answers do not count as unsupported.
    """
    before, after = _read(old, settings, encoding), _read(new, settings, encoding)
    chance = chance_of_rise(before.unsupported, before.answers, after.unsupported, after.answers)
    parts = (_table(before, after), _faults(_new_faults(before, after), after), _conclusion(before, after, chance))
    print_line("\n\n".join(filter(None, parts)))
    sys.exit(1 if chance < _SIGNIFICANCE else 0)


def _read(file: str, settings: Settings, encoding: str | None) -> _Side:
    inputs, side = Inputs([file], settings, encoding), _Side()
    for verdict in inputs.verdicts():
        side.answers += verdict.status is not Status.NO_ANSWER
        side.unverifiable += verdict.status is Status.UNVERIFIABLE
        if verdict.muted is not None:
            side.muted += 1
        elif verdict.status is Status.UNSUPPORTED:
            side.unsupported += 1
            faults = {
                (verdict.agent, f.code.value, f.source, "" if f.claim is None else verdict.claims[f.claim].text): f
                for f in verdict.findings
                if f.code.is_fault
            }
            for fault, finding in faults.items():
                side.faults[fault] += 1
                side.examples.setdefault(fault, (verdict.run_id, finding.message))
    inputs.refuse_damage()
    if side.answers == side.unverifiable:
        raise BadInput(f"{file} has no answer that could be checked, so there is nothing to compare")
    return side


def _new_faults(before: _Side, after: _Side) -> list[_Fault]:
    """Answers are seldom worded alike twice, so a kind of fault that OLD never had comes before new words."""
    kinds = {fault[:3] for fault in before.faults}
    new = [fault for fault, _ in after.faults.most_common() if fault not in before.faults]
    return sorted(new, key=lambda fault: fault[:3] in kinds)


def _table(before: _Side, after: _Side) -> str:
    rows = [
        [
            name,
            *(f"{getattr(side, count):,}" for count in _COUNTS),
            f"{side.unsupported / side.answers:.1%}",
            "{:.1%} to {:.1%}".format(*interval(side.unsupported, side.answers)),
        ]
        for name, side in (("old", before), ("new", after))
    ]
    return table(["", *_COUNTS, "share", "95% interval"], rows)


def _faults(faults: list[_Fault], after: _Side) -> str:
    lines = [f"{counted(len(faults), 'new fault')}:"] if faults else []
    for fault in faults[:_MAX_FAULTS]:
        agent, code, source, claim = fault
        run_id, message = after.examples[fault]
        others = f" and {after.faults[fault] - 1:,} more" if after.faults[fault] > 1 else ""
        about = ", ".join(filter(None, (code, agent and f"agent {agent}", source and f"source {source}")))
        lines.append(f"  {printable(about)}: run {printable(run_id)}{others}")
        lines += [f"    {printable(text)}" for text in (claim and f'"{claim}"', message) if text]
    if len(faults) > _MAX_FAULTS:
        lines.append(f"  ... and {len(faults) - _MAX_FAULTS:,} more; `check --quiet` lists them all")
    return "\n".join(lines)


def _conclusion(before: _Side, after: _Side, chance: float) -> str:
    p_value = f"p = {chance:.2g}" if chance >= 0.001 else "p < 0.001"
    if chance < _SIGNIFICANCE:
        return f"Worse: the share of unsupported answers rose by more than chance ({p_value})."
    if chance_of_rise(before.unsupported, before.answers, after.answers, after.answers) >= _SIGNIFICANCE:
        return "Passed, but with these answers no rise at all could be told from chance. Compare more runs."
    if after.unsupported * before.answers > before.unsupported * after.answers:
        return f"Passed: the share of unsupported answers rose, but by no more than chance ({p_value})."
    return "Passed: the share of unsupported answers did not rise."
