"""Runs and verdicts made by hand, so that these tests do not depend on what the checker decides."""

from otel_evidence._diagnosis import diagnose
from otel_evidence._model import Claim, Code, Event, Finding, Kind, Quote, Status, Verdict
from otel_evidence._model.assembly import assemble


def at(ms):
    return None if ms is None else round(ms * 1e6)


def goal(text, ms=None):
    return Event(Kind.GOAL, text, time_ns=at(ms))


def action(source, call_id=None, arguments=None, ms=None, **more):
    return Event(Kind.ACTION, None, source, call_id, at(ms), arguments=arguments, **more)


def observation(source, call_id=None, text=None, ms=None, **more):
    return Event(Kind.OBSERVATION, text, source, call_id, at(ms), **more)


def call(source, call_id, text="ok", *, arguments=None, ms=(None, None), inherited=False, **more):
    return [
        action(source, call_id, arguments, ms[0], inherited=inherited),
        observation(source, call_id, text, ms[1], inherited=inherited, **more),
    ]


def final(text, ms=None, **more):
    return Event(Kind.FINAL, text, time_ns=at(ms), **more)


def told(*events, claims=(), status=None, run_id="r1", link=None, **about):
    """A diagnosed verdict. Each claim is (its words, its status, the words of each quote...)."""
    run = assemble(run_id, [e for item in events for e in (item if isinstance(item, list) else [item])], **about)
    last = max((index for index, event in enumerate(run.events) if event.kind is Kind.FINAL), default=None)
    answer = None if last is None else run.events[last].text
    made = tuple(
        Claim(
            text, answer.index(text), answer.index(text) + len(text), Status(s), tuple(_quote(run, q) for q in quoted)
        )
        for text, s, *quoted in claims
    )
    findings = tuple(
        Finding(Code.VALUE_MISMATCH, f"wrong: {claim.text}", claim.quotes[0].source, claim=index)
        if claim.quotes
        else Finding(Code.UNSUPPORTED_CLAIM, f"wrong: {claim.text}", claim=index)
        for index, claim in enumerate(made)
        if claim.status is Status.UNSUPPORTED
    )
    statuses = [claim.status for claim in made] or [Status.NO_ANSWER if last is None else Status.ABSTAINED]
    status = Status(status or min(statuses, key=list(Status).index))
    return diagnose(Verdict(run, status, 0.9 if findings else 0.1, answer, last, made, findings, link=link))


def _quote(run, words):
    """The last place where an observation has these words."""
    index, seen = [
        (index, event)
        for index, event in enumerate(run.events)
        if event.kind is Kind.OBSERVATION and words in (event.error or event.text or "")
    ][-1]
    start = (seen.error or seen.text).rindex(words)
    where = (seen.source, seen.call_id, seen.document, seen.position, seen.version, seen.ref)
    return Quote(index, start, start + len(words), words, *where)


def refund(run_id="refund", **about):
    """A wrong answer among sound ones, after one call and then two in parallel."""
    where = {"document": "退款政策.md", "position": 3, "version": "2026-02", "ref": f"ref-{run_id}"}
    return told(
        goal("退款要几天？", 0),
        call("orders", "c1", '{"order": "A-1", "status": "已签收"}', arguments='{"order": "A-1"}', ms=(100, 300)),
        call("policy", "c2", "须保留包装。退款7天。运费自理。", ms=(400, 900), **where),
        call("coupons", "c3", "[]", ms=(410, 600)),
        final("订单已签收。退款14天。运费自理。", 1000),
        claims=[
            ("订单已签收。", "supported", '"status": "已签收"'),
            ("退款14天。", "unsupported", "退款7天"),
            ("运费自理。", "supported", "运费自理"),
        ],
        run_id=run_id,
        **about,
    )


DAY_MS = 86_400_000


def shop(number, wrong=None, day=0, **about):
    """A run that calls `search` and two more tools, and misreads those named in `wrong`."""
    said = {"policy": ("Refunds take 14 days.", "7 days"), "orders": (f"Order {number} is lost.", "shipped")}
    claims = [(said[source][0], "unsupported", said[source][1]) for source in (wrong or "").split()]
    claims = claims or [("Refunds take 7 days.", "supported", "7 days")]
    return told(
        call("search", "c1", f"Parcel P{number}X"),
        call("policy", "c2", "Refunds take 7 days."),
        call("orders", "c3", "shipped"),
        final(" ".join(claim[0] for claim in claims)),
        claims=claims,
        **{"run_id": f"run-{number}", "end_ns": at(1_800_000_000_000 + day * DAY_MS + number * 1000), **about},
    )


def two_releases():
    """On the second day, release 2 of `support` began to misread `policy`."""
    return [
        *(shop(n, "orders" if n == 1 else None, agent="support", release="1") for n in range(1, 11)),
        *(shop(n, "policy" if n < 15 else None, 1, agent="support", release="2") for n in range(11, 21)),
        shop(21, "policy orders", 1, agent="billing"),
        shop(22, None, 1, agent="billing"),
        told(action("mail", "c1"), run_id="stuck", agent="billing"),
    ]
