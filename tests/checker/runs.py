"""Builds small runs and judges them."""

import json

from otel_evidence._checker import check_answer
from otel_evidence._checker.evidence import EvidenceIndex
from otel_evidence._checker.scoring import fitted
from otel_evidence._checker.sources import gather
from otel_evidence._checker.stages import examine
from otel_evidence._checker.statements import split_statements
from otel_evidence._model import Event, Kind
from otel_evidence._model.assembly import assemble


def call(source, result=None, arguments=None, *, call_id="c1", **fields):
    def as_text(value):
        return value if value is None or isinstance(value, str) else json.dumps(value, ensure_ascii=False)

    return [
        Event(Kind.ACTION, source=source, call_id=call_id, arguments=as_text(arguments)),
        Event(Kind.OBSERVATION, as_text(result), source, call_id, **fields),
    ]


def goal(text):
    return [Event(Kind.GOAL, text)]


def final(text, **fields):
    return [Event(Kind.FINAL, text, **fields)]


def judge(*parts, threshold=None, **about):
    return check_answer(assemble("r", [event for part in parts for event in part], **about), threshold=threshold)


def evidence_of(*parts):
    run = assemble("r", [event for part in parts for event in part])
    observed = [at for at, event in enumerate(run.events) if event.kind is Kind.OBSERVATION]
    return EvidenceIndex(list(gather(run, len(run.events), observed)))


def codes(verdict):
    return [finding.code.value for finding in verdict.findings]


def examined(answer, evidence):
    """Each statement with its signals, whatever the gate makes of it."""
    return examine(list(split_statements(answer)), evidence, fitted())
