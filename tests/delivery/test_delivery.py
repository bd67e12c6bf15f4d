import asyncio
import os
import queue
import random
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from opentelemetry import context

from otel_evidence._health import counts
from otel_evidence._judging.delivery import Delivery
from otel_evidence._model import Status
from tests.alerts.samples import LINK, right, wrong
from tests.alerts.stand_ins import dead_address, endpoint

WAIT_S = 30  # never reached unless a test fails
PRELUDE = """
import otel_evidence as ev
from otel_evidence._live.limits import Limits
from tests.alerts.samples import wrong

def deliver_to(alerts, **limits):
    return ev.EvidenceProcessor(alerts=alerts, _limits=Limits(**limits))._checks.delivery
"""


@pytest.fixture
def losses():
    before = counts()
    return lambda: counts() - before


@pytest.fixture
def gate():
    """`gate.hang` is a target that blocks until `gate.set()`."""
    gate = threading.Event()
    gate.hang = lambda _: gate.wait(WAIT_S)
    yield gate
    gate.set()


def run_script(body, **env):
    command = [sys.executable, "-W", "ignore::DeprecationWarning", "-c", PRELUDE + body]
    root = Path(__file__).parents[2]
    done = subprocess.run(command, cwd=root, env=os.environ | env, capture_output=True, timeout=WAIT_S, check=False)
    assert done.returncode == 0, done.stderr
    return done


def test_sinks_get_every_verdict_in_order_and_alerts_the_unsupported():
    alerts, sunk = [], []
    delivery = Delivery([alerts.append], [sunk.append])
    verdicts = [wrong(), *(right(status) for status in Status if status is not Status.UNSUPPORTED), wrong()]
    for verdict in verdicts:
        delivery.submit(verdict)
    assert delivery.flush(WAIT_S)
    assert (sunk, alerts) == (verdicts, [wrong()])
    assert delivery.shutdown(WAIT_S)
    assert [alert.repeats for alert in alerts] == [0, 1]


@pytest.mark.parametrize(("alerts", "logged"), [(None, True), ("log://", True), ([], False)])
def test_default_alert_is_one_log_line_with_the_whole_story(alerts, logged, caplog):
    delivery = Delivery(alerts)
    delivery.submit(wrong("退款\n14天"))
    assert delivery.shutdown(WAIT_S)
    story = (
        "Unsupported answer from shop/support | Claim: 退款 14天 | Evidence: 退款7天 | Source: policy, call c1"
        f" | Why: 退款 14天, but policy says 退款7天 | Trace: {LINK}"
    )
    assert caplog.record_tuples == ([("otel_evidence", 30, story)] if logged else [])


@pytest.mark.parametrize("alerts", [[None], 7, [Path("alerts.log")]])
def test_target_that_is_neither_callable_nor_url_raises_at_once(alerts):
    with pytest.raises(TypeError, match="alerts takes callables and URLs"):
        Delivery(alerts)


def test_count_of_repeats_arrives_by_itself():
    alerts, now = queue.SimpleQueue(), [0.0]
    delivery = Delivery(alerts.put, window_s=0.01, clock=lambda: now[0])
    for _ in range(5):
        delivery.submit(wrong())
    now[0] = 1.0
    assert [alerts.get(timeout=WAIT_S).repeats for _ in range(2)] == [0, 4]


def test_hanging_target_holds_up_nobody_and_what_it_missed_is_counted(gate, losses):
    alerts, sunk = queue.SimpleQueue(), queue.SimpleQueue()
    delivery = Delivery([gate.hang, alerts.put], sunk.put)
    for source in "abc":
        delivery.submit(wrong(source=source))
    assert [alerts.get(timeout=WAIT_S).findings[0].source for _ in range(3)] == ["a", "b", "c"]
    assert [sunk.get(timeout=WAIT_S).findings[0].source for _ in range(3)] == ["a", "b", "c"]
    assert not delivery.flush(0.01)
    assert not delivery.shutdown(0.2)
    assert losses() == {"alert_shutdown": 3}
    assert delivery.shutdown(WAIT_S)  # a second one does not wait for the same target again


@pytest.mark.parametrize(("limit", "value"), [("max_verdicts", 4), ("max_chars", 4 * 9)])
def test_full_queue_drops_and_counts(limit, value, gate, losses):
    slow_sink, slow_alert = Delivery([], gate.hang, **{limit: value}), Delivery(gate.hang, **{limit: value})
    for source in "abcdefg":
        slow_sink.submit(wrong(source=source))
        slow_alert.submit(wrong(source=source))
    assert losses() == {"sink_queue_full": 3, "alert_queue_full": 3}
    gate.set()
    assert slow_sink.flush(WAIT_S)


@pytest.mark.parametrize("error", [RuntimeError, SystemExit, asyncio.CancelledError])
def test_raising_target_is_counted_logged_once_and_called_again(error, losses, caplog):
    def broken(verdict):
        raise error(f"private: {verdict.answer}")

    delivery = Delivery([], [broken])
    for _ in range(3):
        delivery.submit(right())
    assert delivery.shutdown(WAIT_S)
    assert losses() == {"sink_failed": 3}
    (message,) = caplog.messages
    assert f"broken: {error.__name__} at test_delivery.py:" in message
    assert "private" not in message


def test_async_target_is_awaited_on_one_loop_even_while_the_hosts_loop_is_blocked():
    loops = []

    async def notify(verdict):
        await asyncio.sleep(0)
        loops.append(asyncio.get_running_loop())

    async def host():
        delivery = Delivery([], notify)
        delivery.submit(right())
        delivery.submit(right())
        return delivery.shutdown(WAIT_S)

    assert asyncio.run(host())
    assert len(loops) == 2
    assert loops[0] is loops[1]


def test_tracing_is_muted_in_targets_but_not_in_the_caller():
    seen = []
    delivery = Delivery([], lambda _: seen.append(context.get_value(context._SUPPRESS_INSTRUMENTATION_KEY)))
    delivery.submit(right())
    assert delivery.shutdown(WAIT_S)
    assert (seen, context.get_value(context._SUPPRESS_INSTRUMENTATION_KEY)) == ([True], None)


def test_target_that_flushes_does_not_wait_for_itself():
    flushed = []
    delivery = Delivery([], lambda _: flushed.append(delivery.flush(10 * WAIT_S)))
    delivery.submit(right())
    assert delivery.shutdown(WAIT_S)
    assert flushed == [False]


def test_nothing_is_lost_or_doubled_from_64_threads():
    alerts, sunk = [], []
    delivery = Delivery(alerts.append, sunk.append)
    with ThreadPoolExecutor(64) as pool:
        list(pool.map(delivery.submit, [wrong(source=str(n % 7), run_id=str(n)) for n in range(2000)]))
    assert delivery.shutdown(WAIT_S)
    assert sorted(int(verdict.run_id) for verdict in sunk) == list(range(2000))
    assert (len(alerts), sum(alert.repeats or 1 for alert in alerts)) == (14, 2000)


def test_threads_start_on_first_use_end_at_shutdown_and_come_back_for_a_late_verdict():
    threads, before = [], set(threading.enumerate())
    delivery = Delivery([], lambda _: threads.append(threading.current_thread()))
    assert set(threading.enumerate()) <= before
    for _ in range(2):
        delivery.submit(right())
        assert delivery.shutdown(WAIT_S)
        threads[-1].join(WAIT_S)
    assert [thread.is_alive() for thread in threads] == [False, False]


def test_caller_delivers_when_no_thread_can_start(monkeypatch):
    def refuse(_):
        raise RuntimeError("can't create new thread at interpreter shutdown")

    monkeypatch.setattr(threading.Thread, "start", refuse)
    alerts = []
    delivery = Delivery(alerts.append)
    delivery.submit(wrong())
    delivery.submit(wrong())
    assert alerts == []
    assert delivery.shutdown(WAIT_S)
    assert [alert.repeats for alert in alerts] == [0, 1]


def test_shutdown_cuts_a_long_back_off_short_and_leaves_the_hosts_random_numbers_alone(losses):
    with dead_address() as address:
        state, delivery = random.getstate(), Delivery(f"http://{address}", backoff_s=[300])
        delivery.submit(wrong())
        assert not delivery.flush(0.1)
        assert delivery.shutdown(WAIT_S)
    assert losses() == {"alert_failed": 1}
    assert random.getstate() == state


def test_print_on_a_gbk_console_escapes_what_it_cannot_show():
    done = run_script("d = deliver_to([print]); d.submit(wrong('退款14天\\U0001f600'))", PYTHONIOENCODING="gbk")
    assert done.stdout.decode("gbk").startswith("unsupported: 退款14天\\U0001f600, but policy says 退款7天")
    assert done.stderr == b""


def test_flush_before_os_exit_has_printed_the_alert():
    done = run_script("import os; d = deliver_to([print]); d.submit(wrong('14 days')); d.flush(20); os._exit(0)")
    assert done.stdout.startswith(b"unsupported: 14 days")


def test_exit_without_shutdown_sends_the_alert_and_its_count():
    with endpoint((503,), (200,)) as hook, endpoint() as chat:
        run_script(f"d = deliver_to('{hook.url} json://{chat.address}')\nfor _ in range(3): d.submit(wrong())")
    assert [request.json["repeats"] for request in hook.received] == [0, 0, 2]
    assert chat.received[-1].json["title"].endswith("2 more since the last alert")


def test_exit_does_not_wait_for_ever_for_a_hanging_target():
    done = run_script("""
import time
d = deliver_to(lambda _: time.sleep(600), stall_s=0.05); d.submit(wrong())
""")
    assert b"had not finished at shutdown" in done.stderr


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this platform has no fork")
def test_forked_child_delivers_its_own_alerts_and_none_of_the_parents():
    done = run_script("""
import os, threading
gate = threading.Event()
d = deliver_to(lambda v: gate.wait() and os.write(1, f"{v.answer}:{v.repeats} ".encode()))
d.submit(wrong("parent")); d.submit(wrong("parent")); d.submit(wrong("queued", source="orders"))
if pid := os.fork():
    os.waitpid(pid, 0)
else:
    gate = threading.Event()
    d.submit(wrong("child"))
gate.set()
""")
    assert done.stdout.split() == [b"child:0", b"parent:0", b"queued:0", b"parent:1"]


def test_without_content_our_targets_name_the_fault_and_quote_nothing(caplog, capsys):
    own = []
    with endpoint() as hook:
        urls = [f"{scheme}://{hook.address}" for scheme in ("http", "alertmanager", "json")]
        delivery = Delivery([*urls, "log://", print, own.append], hook.url, content="none")
        delivery.submit(wrong("Refunds take 14 days", "Refunds take 7 days"))
        assert delivery.shutdown(WAIT_S)
    outputs = [*(request.body.decode() for request in hook.received), caplog.text, capsys.readouterr().out]
    assert len(outputs) == 6
    for output in outputs:
        assert "Refunds" not in output
        assert "value_mismatch" in output
        assert LINK in output
    assert own[0].answer == "Refunds take 14 days"
