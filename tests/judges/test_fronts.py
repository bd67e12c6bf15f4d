"""The judge in the processor, the fixture, the commands and the service."""

import asyncio
import json
import os
import subprocess
import sys
import threading

import pytest
from click.testing import CliRunner
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.sampling import ALWAYS_OFF

import otel_evidence as ev
from otel_evidence._cli import main
from otel_evidence._judging.asking import Judge
from otel_evidence._judging.publish import publish_each
from otel_evidence._judging.review_queue import ReviewQueue
from otel_evidence._judging.settings import Settings
from otel_evidence.testing import Evidence
from tests.judges.samples import INVENTED, RIGHT, WRONG, answer, clearing, events, run_of, saying
from tests.service.services import Service

FEES = [INVENTED.replace("35", str(fee)) for fee in range(30, 36)]


def waiting_for(gate, entered=None):
    def judge(verdict):
        if entered:
            entered.release()
        assert gate.wait(60)
        return clearing(verdict)

    return judge


def test_a_run_has_one_verdict_which_waits_for_the_judge_while_others_pass(tracing, gate):
    passed = threading.Event()
    traced = tracing(judge=waiting_for(gate), sinks=[lambda verdict: passed.set()])
    answer(INVENTED)
    answer(RIGHT)
    assert passed.wait(60)
    assert not traced.processor.force_flush(50)
    gate.set()
    assert ([verdict.status for verdict in traced.verdicts], traced.alerts) == (["supported", "abstained"], [])
    _, judged = (span.attributes for span in traced.spans("verdict"))
    assert (judged["evidence.decided_by"], judged["evidence.judge.rules_status"]) == ("judge", "unsupported")


def test_an_unsampled_trace_is_held_until_the_judge_has_flagged_it(tracing, gate):
    def judge(verdict):
        assert gate.wait(60)
        return [ev.Opinion(RIGHT, "unsupported")]

    provider = TracerProvider(ev.EvidenceSampler(ALWAYS_OFF), shutdown_on_exit=False)
    traced = tracing(judge=judge, judge_when="always", provider=provider, owns_exporter=True)
    answer(RIGHT)
    assert traced.processor._checks.check_worker.flush(60)
    gate.set()
    assert {span.attributes["evidence.kind"] for span in traced.spans()} == {"run", "observation", "final", "verdict"}
    assert len(traced.alerts) == 1


def test_equal_answers_share_a_request_and_the_cap_counts_only_requests(tracing, server):
    traced = tracing(judge="openai:m", judge_per_minute=2, judge_concurrency=1)
    for text in (FEES[0], FEES[0], FEES[1], FEES[2], FEES[0]):
        answer(text)
    outcomes = [verdict.judge.outcome for verdict in traced.verdicts]
    assert outcomes == ["answered", "cached", "answered", "cap_spent", "cached"]
    assert (len(server.requests), [alert.answer for alert in traced.alerts]) == (2, [FEES[2]])


def test_the_cap_frees_up_after_a_minute_and_a_failure_is_not_remembered():
    now, replies = [0], ["nonsense", []]
    judge, verdict = Judge(lambda _: replies.pop(0), 60, 1, clock=lambda: now[0]), ev.check(run_of(INVENTED))
    outcomes = []
    for now[0] in (0, 59, 60):
        outcomes.append(judge.ask(verdict, 1).outcome)
    assert outcomes == ["malformed", "cap_spent", "answered"]


def test_calls_that_hang_never_outnumber_the_concurrency(gate):
    entered = threading.Semaphore(0)
    judge = Judge(waiting_for(gate, entered), 0.02, 2)
    outcomes = [judge.ask(ev.check(run_of(text))).outcome for text in FEES[:4]]
    assert outcomes == ["timeout", "timeout", "busy", "busy"]
    assert [entered.acquire(timeout=wait_s) for wait_s in (60, 60, 0)] == [True, True, False]


def test_a_verdict_that_finds_no_room_or_waits_too_long_is_finished_without_the_judge(gate):
    queue, sent = ReviewQueue(max_jobs=2), []
    for text, timeout_s in zip(FEES, (60, 1e-9, 60), strict=False):
        settings = Settings.of({"judge": waiting_for(gate), "judge_timeout_s": timeout_s, "judge_concurrency": 1})
        queue.add(ev.check(run_of(text)), settings, lambda verdict: sent.append(verdict.judge.outcome))
    queue.then(lambda: sent.append("then"))
    gate.set()
    assert queue.flush(60)
    assert sent == ["busy", "answered", "busy", "then"]


def test_shutdown_does_not_lose_a_verdict_to_a_judge_that_hangs(tracing, gate):
    entered = threading.Semaphore(0)
    traced = tracing(judge=waiting_for(gate, entered), limits={"stall_s": 1})
    answer(INVENTED)
    assert entered.acquire(timeout=60)
    traced.processor.shutdown()
    assert [(alert.status, alert.judge.outcome) for alert in traced.alerts] == [("unsupported", "shutdown")]


@pytest.mark.parametrize("error", [KeyError("secret"), SystemExit(), asyncio.CancelledError()])
def test_a_judge_that_raises_does_no_harm(tracing, caplog, error):
    def judge(verdict):
        raise error

    traced = tracing(judge=judge)
    answer(INVENTED)
    assert [alert.judge.outcome for alert in traced.alerts] == ["error"]
    assert "secret" not in caplog.text


def test_an_async_judge_keeps_one_loop_and_is_cancelled_at_the_timeout():
    loops, cancelled = set(), threading.Event()

    async def judge(verdict):
        loops.add(asyncio.get_running_loop())
        return clearing(verdict)

    async def slow(verdict):
        try:
            await asyncio.Event().wait()
        finally:
            cancelled.set()

    async def from_a_running_loop():
        return [ev.check(run_of(text), judge=judge).status for text in FEES[:2]]

    assert (asyncio.run(from_a_running_loop()), len(loops)) == (["abstained"] * 2, 1)
    assert ev.check(run_of(INVENTED), judge=slow, judge_timeout_s=0.05).judge.outcome == "timeout"
    assert cancelled.wait(60)


@pytest.mark.parametrize("kind", ["def", "async def"])
def test_the_judge_is_asked_when_no_thread_can_start(kind):
    code = f"""if True:
        import threading
        import otel_evidence as ev
        from tests.judges.samples import INVENTED, clearing, run_of
        def refuse(thread):
            raise RuntimeError("can't start new thread")
        threading.Thread.start = refuse
        {kind} judge(verdict):
            return clearing(verdict)
        print(ev.check(run_of(INVENTED), judge=judge).judge.outcome)
    """
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=120)
    assert (done.stdout, done.stderr) == ("answered\n", "")


def test_async_calls_overlap():
    both = asyncio.Barrier(2)

    async def judge(verdict):
        await both.wait()
        return clearing(verdict)

    verdicts = publish_each(map(run_of, FEES[:2]), Settings.of({"judge": judge}))
    assert [verdict.judge.outcome for verdict in verdicts] == ["answered"] * 2


def test_a_bug_of_ours_in_a_review_still_finishes_the_verdict(guarded, monkeypatch):
    monkeypatch.setattr("otel_evidence._judging.reviews.review", lambda *_: 1 / 0)
    queue, sent = ReviewQueue(), []
    queue.add(ev.check(run_of(INVENTED)), Settings.of({"judge": clearing}), sent.append)
    assert (queue.flush(60), [verdict.judge.outcome for verdict in sent]) == (True, ["error"])


@pytest.mark.parametrize("is_async", [False, True])
def test_the_judges_own_calls_are_no_runs(tracing, is_async):
    def judge(verdict):
        answer(WRONG)
        reply = json.dumps([{"role": "assistant", "parts": [{"type": "text", "content": WRONG}]}])
        attributes = {"gen_ai.operation.name": "invoke_agent", "gen_ai.output.messages": reply}
        with traced.tracer.start_as_current_span("a framework that always traces", attributes=attributes):
            return clearing(verdict)

    async def async_judge(verdict):
        return judge(verdict)

    traced = tracing(judge=async_judge if is_async else judge)
    answer(INVENTED)
    assert traced.processor.force_flush()
    assert [verdict.status for verdict in traced.verdicts] == ["abstained"]


def test_a_draft_and_the_answer_that_it_becomes_are_asked_about_once(tracing, server):
    traced = tracing(judge="openai:m")
    with ev.run():
        ev.observe(RIGHT, source="policy")
        assert ev.verify(INVENTED).status == "abstained"
        ev.final(INVENTED)
    assert (traced.verdict.judge.outcome, len(server.requests)) == ("cached", 1)


def test_the_fixture_has_no_cap(no_provider):
    with Evidence(judge=clearing) as evidence:
        for fee in range(100, 170):
            answer(INVENTED.replace("35", str(fee)))
    evidence.assert_supported()


def test_a_script_that_ends_at_once_still_gets_its_opinion(server):
    code = """if True:
        import otel_evidence as ev
        from tests.judges.samples import INVENTED, answer
        ev.setup(sinks=lambda verdict: print(verdict.status))
        answer(INVENTED)
    """
    env = os.environ | {"OTEL_TRACES_EXPORTER": "none", "OTEL_EVIDENCE_JUDGE": "openai:m"}
    done = subprocess.run([sys.executable, "-c", code], env=env, capture_output=True, text=True, timeout=120)
    assert (done.stdout, done.stderr) == ("abstained\n", "")


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_asks_for_itself_and_exits_quietly():
    code = """if True:
        import os, warnings
        import otel_evidence as ev
        from tests.judges.samples import INVENTED, answer, clearing
        warnings.simplefilter("ignore", DeprecationWarning)
        async def judge(verdict):
            return clearing(verdict)
        processor = ev.setup(judge=judge, sinks=lambda verdict: print(verdict.judge.outcome, flush=True))
        answer(INVENTED)
        processor.force_flush()
        if os.fork():
            os.wait()
        else:
            answer(INVENTED)
    """
    env = os.environ | {"OTEL_TRACES_EXPORTER": "none"}
    done = subprocess.run([sys.executable, "-c", code], env=env, capture_output=True, text=True, timeout=120)
    assert (done.stdout, done.stderr) == ("answered\nanswered\n", "")


def command(*arguments, answers=()):
    lines = [json.dumps(event | {"run_id": f"r{n}"}) for n, text in enumerate(answers) for event in events(text)]
    return CliRunner().invoke(main, list(map(str, arguments)), input="\n".join(lines), catch_exceptions=False)


def test_check_shows_the_reason_and_the_tokens_and_has_no_cap(server, monkeypatch):
    monkeypatch.setenv("OTEL_EVIDENCE_JUDGE_PER_MINUTE", "1")
    done = command("check", "-", "--judge", "openai:m", answers=[FEES[0], RIGHT, FEES[1]])
    assert done.exit_code == 0
    assert "the judge: It is only advice." in done.stdout
    assert "m (the rules said unsupported, 430 tokens)" in done.stdout
    assert "Judge: 2 answers, 0 alerts raised and 2 called off; 800 tokens in and 60 out" in done.stdout


def test_check_keeps_the_order_of_the_runs(server):
    answers = [text for fee in FEES for text in (fee, RIGHT)]
    done = command("check", "-", "--json", "--judge", "openai:m", answers=answers)
    assert [json.loads(line)["answer"] for line in done.output.splitlines() if line[0] == "{"] == answers


def test_a_stored_verdict_is_asked_about_until_it_has_an_opinion(server, tmp_path):
    first, second = tmp_path / "first.db", tmp_path / "second.db"
    assert command("check", "-", "--store", first, answers=[INVENTED]).exit_code == 1
    assert command("check", first, "--store", second, "--judge", "openai:m").exit_code == 0
    page = command("report", second, "-o", "-", "--judge", "openai:m", "--judge-when", "always").stdout
    assert ("It is only advice." in page, len(server.requests)) == (True, 1)


def test_a_wrong_judge_is_bad_input():
    done = command("check", "-", "--judge", "m", answers=[RIGHT])
    assert (done.exit_code, "openai:MODEL" in done.output) == (2, True)


def test_the_service_keeps_a_run_until_the_judge_has_replied(tracing, gate, tmp_path):
    traced = tracing()
    answer(RIGHT)
    spans = [span for span in traced.spans() if span.attributes["evidence.kind"] != "verdict"]

    def judge(verdict):
        assert gate.wait(60)
        return saying(ev.Opinion(RIGHT, "unsupported"))(verdict)

    service = Service(settings=Settings.of({"judge": judge, "judge_when": "always"}), store=tmp_path / "store.db")
    service.export(encode_spans(spans).SerializeToString(), "application/x-protobuf").raise_for_status()
    assert service.wait(60) == []
    mark = service.publisher.mark()
    assert not service.publisher.has_delivered(mark)
    assert any(service.spool.records())
    gate.set()
    assert service.publisher.reviews.flush(60)
    assert [(verdict["status"], verdict["decided_by"]) for verdict in service.verdicts()] == [("unsupported", "judge")]
    assert (len(service.alerts), service.publisher.has_delivered(mark)) == (1, True)
    assert 'evidence_judge_reviews_total{outcome="answered"}' in service.get("/metrics").text
    service.stop()
