import asyncio
import json
import threading

import pytest

import otel_evidence as ev
from otel_evidence._health import counts
from tests.judges.samples import INVENTED, POLICY, RIGHT, WRONG, clearing


def aguard(generate, **options):
    async def later(feedback):
        return generate(feedback)

    return asyncio.run(ev.aguard(later, **options))


@pytest.fixture(params=[ev.guard, aguard])
def guard(request):
    def in_a_run(generate, evidence=POLICY, **options):
        with ev.run():
            ev.observe(evidence, source="policy")
            return request.param(generate, **options)

    return in_a_run


class Model:
    def __init__(self, *drafts):
        self.drafts, self.told = list(drafts), []

    def __call__(self, feedback):
        self.told.append(feedback)
        return self.drafts.pop(0)


def test_a_wrong_draft_is_blocked_and_a_sound_retry_raises_no_alert(traced, guard):
    model, before = Model(WRONG, RIGHT), counts("evidence.guard.drafts")
    assert guard(model) == RIGHT
    first, feedback = model.told
    assert (first, WRONG[:-1] in feedback, POLICY[:-1] in feedback) == (None, True, True)
    assert (traced.verdict.status, traced.verdict.answer, traced.alerts) == ("supported", RIGHT, [])
    blocked = traced.span("draft")
    assert blocked.parent.span_id == traced.span("run").context.span_id
    assert (blocked.attributes["evidence.text"], blocked.attributes["evidence.findings"]) == (
        WRONG,
        ("value_mismatch",),
    )
    assert "7 days" in blocked.attributes["evidence.explanation"]
    assert counts("evidence.guard.drafts") - before == {"blocked": 1, "passed": 1}


@pytest.mark.parametrize(
    ("options", "sent", "drafts"),
    [
        ({}, "I'm sorry, I can't help with that right now.", 2),
        ({"retries": 0, "fallback": None}, None, 1),
        ({"retries": 2, "fallback": lambda verdict: verdict.status.upper()}, "UNSUPPORTED", 3),
    ],
)
def test_when_every_draft_is_wrong_the_fallback_is_sent(traced, guard, options, sent, drafts):
    assert guard(lambda feedback: WRONG, **options) == sent
    assert (len(traced.spans("draft")), traced.alerts) == (drafts, [])


def test_the_apology_is_in_chinese_if_the_draft_was(traced, guard):
    assert guard(lambda feedback: "退款14天", "退款7天") == "抱歉，我没能找到可靠的答案。"
    assert traced.verdict.status == "abstained"


def test_a_structured_draft_comes_back_as_it_is(traced, guard):
    sound = {"refund_days": 7}
    assert guard(Model({"refund_days": 14}, sound), {"refund_days": 7}) is sound


def test_what_the_model_raises_reaches_the_caller(traced, guard):
    with pytest.raises(IndexError):
        guard(Model(WRONG))


def test_the_judge_and_the_mutes_have_their_say(tracing, guard, tmp_path):
    (path := tmp_path / "mutes.toml").write_text('[[mute]]\nclaim = "14 days"\nreason = "known"\n')
    tracing(judge=clearing, mutes=path)
    assert [guard(Model(text)) for text in (INVENTED, WRONG)] == [INVENTED, WRONG]


def test_a_blocked_draft_obeys_the_privacy_settings(tracing, guard):
    traced = tracing(content="none")
    guard(Model(WRONG, RIGHT))
    assert "days" not in repr(dict(traced.span("draft").attributes))


def test_outside_a_run_the_guard_says_that_it_checked_nothing(traced, caplog):
    assert ev.guard(Model(WRONG)) == WRONG
    assert "unchecked" in caplog.text


def test_misuse_says_what_to_change(traced):
    async def generate(feedback):
        return RIGHT

    with pytest.raises(TypeError, match="aguard"):
        ev.guard(generate)
    with pytest.raises(ValueError, match="retries"):
        ev.guard(Model(RIGHT), retries=-1)


def test_the_event_loop_runs_while_the_judge_thinks(tracing):
    ticked = threading.Event()
    tracing(judge=lambda verdict: ticked.wait(10) and clearing(verdict))

    async def main():
        with ev.run():
            asyncio.get_running_loop().call_soon(ticked.set)
            return await ev.averify(INVENTED)

    assert asyncio.run(main()).status == "abstained"


@pytest.mark.parametrize("role", ["user", "system"])
@pytest.mark.parametrize(("second", "status"), [(RIGHT, "supported"), (INVENTED, "abstained")])
def test_a_traced_models_blocked_draft_and_feedback_are_neither_answer_nor_evidence(
    traced, guard, role, second, status
):
    def message(role, text):
        return {"role": role, "parts": [{"type": "text", "content": text}]}

    history = [message("user", "Can I return it?")]

    def generate(feedback):
        history.extend([message(role, feedback)] if feedback else [])
        attributes = {"gen_ai.operation.name": "chat", "gen_ai.input.messages": json.dumps(history)}
        history.append(message("assistant", draft := second if feedback else INVENTED))
        attributes["gen_ai.output.messages"] = json.dumps(history[-1:])
        with traced.tracer.start_as_current_span("chat", attributes=attributes):
            return draft

    assert guard(generate) == traced.verdict.answer != INVENTED
    assert (traced.verdict.status, traced.alerts) == (status, [])


def test_a_guard_around_an_agent_that_takes_the_conversation(traced, guard):
    history = [{"role": "user", "content": "Can I return it?"}]

    @ev.agent
    def chat(messages):
        return INVENTED

    def generate(feedback):
        history.extend(
            [{"role": "assistant", "content": INVENTED}, {"role": "user", "content": feedback}] * bool(feedback)
        )
        return chat(history)

    assert guard(generate, fallback="Sorry!") == "Sorry!"
    assert (traced.verdict.answer, traced.alerts) == ("Sorry!", [])


def test_a_blocked_draft_is_no_gap_that_would_excuse_a_later_fault(traced):
    with ev.run():
        ev.observe(POLICY, source="policy")
        ev.final(ev.guard(Model(WRONG, RIGHT)) + " Your voucher code is ZX-9921.")
    assert traced.verdict.status == "unsupported"
    assert "evidence_gap" not in [finding.code for finding in traced.verdict.findings]
