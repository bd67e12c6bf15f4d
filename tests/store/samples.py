from dataclasses import replace
from pathlib import Path

from otel_evidence._model import (
    Call,
    Claim,
    Code,
    Diagnosis,
    Event,
    Finding,
    Kind,
    Quote,
    Run,
    Signal,
    Status,
    Verdict,
    Wait,
)

FIXTURES = Path(__file__).parent / "fixtures"
TRACE_ID = "5b8efff798038103d269b633813fc60c"
PLACE = {"source": "policy", "call_id": "c1", "document": "退款.md", "position": 3, "version": "v2", "ref": "ref-1"}

#: What fixtures/format-1.db holds.
FULL = Verdict(
    Run(
        "r1",
        (
            Event(Kind.GOAL, "退款要几天？", inherited=True),
            Event(Kind.ACTION, source="policy", call_id="c1", time_ns=1000, arguments='{"topic": "refund"}'),
            Event(Kind.OBSERVATION, "退款7天", time_ns=2000, span_id="00000000000000a2", **PLACE),
            Event(Kind.OBSERVATION, error="timed out", gap="it was cut", ref="ref-2"),
            Event(Kind.FINAL, "退款14天", cited_sources=("policy",), cited_calls=("c1",)),
            Event(Kind.STOP, reason="answered"),
        ),
        (Call("policy", "c1", 1, (2,), 1000, 2000), Call(None, None, None, (3,))),
        trace_id=TRACE_ID,
        span_id="00000000000000a1",
        service="shop",
        agent="support",
        start_ns=0,
        end_ns=3000,
        gaps=("a span was lost",),
        sub_runs=("r2",),
    ),
    Status.UNSUPPORTED,
    0.99,
    answer="退款14天",
    final=4,
    claims=(Claim("退款14天", 0, 5, Status.UNSUPPORTED, (Quote(2, 0, 4, "退款7天", **PLACE),)),),
    findings=(Finding(Code.VALUE_MISMATCH, "the answer says 14天; policy (c1) says 7天", "policy", "c1", 0),),
    diagnosis=Diagnosis((Wait("policy", 1, 0.001, 0.001),), (0,), (2,), (3,)),
    repeats=2,
    link=f"http://localhost:16686/trace/{TRACE_ID}",
)
#: What fixtures/format-2.db holds, labelled a false alarm.
FULLER = replace(
    FULL,
    run=replace(FULL.run, release="2.4.0", model="gpt-4.1", session="chat-7"),
    claims=(replace(FULL.claims[0], score=0.99, signals=(Signal("same_field", 4.5),)),),
    findings=(replace(FULL.findings[0], rule="same_field", is_direct=True),),
    muted="a promotion",
)


def numbered(number, text=None):
    seen = Event(Kind.OBSERVATION, text or f"<text {number}>", ref=f"ref-{number}")
    return Verdict(Run(f"r{number}", (seen,), (), trace_id=f"{number:032x}"), Status.NO_ANSWER, 0.0)
