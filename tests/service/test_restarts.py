"""With a store, what got a 200 outlives the process."""

import json
import sqlite3
import sys
import time
from contextlib import closing
from functools import partial
from itertools import combinations

import pytest

import otel_evidence as ev
from otel_evidence._checker import answers
from otel_evidence._health import counts
from otel_evidence._judging.settings import settings_from
from tests.formats.samples import log, otlp, otlp_logs, run_spans, span
from tests.service.records import ANSWER, NEWER, OLDER, RIGHT, WRONG
from tests.service.services import FAIL_A_WRITE

SOCKET = 900
SECRET, CARD, MAIL = "dummy-secret-value", "4111 1111 1111 1111", "ann.lee@example.com"


@pytest.fixture
def store(tmp_path):
    return tmp_path / "evidence.db"


@pytest.fixture
def start(start, store):
    return partial(start, store=store, started_s=1)


@pytest.fixture(params=["kill", "stop"])
def restart(request, start):
    def restarted(service, down_s=2, **options):
        getattr(service, request.param)()
        return start(started_s=service.now_s + down_s, **options)

    return restarted


def stored(service):
    return [verdict["status"] for verdict in service.verdicts()]


def waiting(spool):
    return [record for _, records in spool.records() for record in records]


@pytest.mark.parametrize("early", [early for size in range(5) for early in combinations(range(4), size)], ids=str)
def test_a_restart_between_any_spans_changes_no_verdict(start, restart, early):
    runs = [run_spans(1, RIGHT), run_spans(2, WRONG)]
    service = start()
    service.export([spans[index] for spans in runs for index in early])
    service = restart(service)
    service.wait(12)  # as long as a Collector may take to try again
    service.export([spans[index] for spans in runs for index in range(4) if index not in early])
    assert stored(service) == ["supported", "unsupported"]


def test_an_answer_without_evidence_is_still_flagged_after_a_short_stop(start, restart):
    service = start(started_s=-9)
    service.export(run_spans()[2:])
    assert stored(restart(restart(service))) == ["unsupported"]


def test_a_stop_that_outlasts_senders_retries_leaves_a_gap_for_good(start, restart):
    service = start()
    service.export(run_spans()[2:])
    assert stored(restart(restart(service, down_s=60))) == ["unverifiable"]


def test_the_runs_that_a_stop_has_no_time_for_are_judged_once_at_the_next_start(start):
    first = start(drain_s=0)
    first.export([one for trace in (1, 2, 3) for one in run_spans(trace, WRONG)])
    first.stop()
    second = start(started_s=2)
    assert stored(second) == ["unsupported"] * 3
    assert (len(first.kept), len(second.kept)) == (1, 2)


def test_a_backlog_that_a_stop_interrupts_is_judged_once_at_the_next_start(start, monkeypatch):
    first = start()
    first.export([one for trace in range(1, 251) for one in run_spans(trace)])
    monkeypatch.setattr(first.store, "try_add", lambda _: setattr(first.intake, "is_stopping", True) or True)
    first.wait(10)
    first.stop()
    second = start(started_s=12)
    second.wait(20)
    assert (len(first.kept), len(second.kept), len({v.trace_id for v in first.kept + second.kept})) == (200, 50, 250)


def test_a_refusal_is_remembered(start, restart):
    service = start()
    service.export(json.dumps({"resourceSpans": run_spans()}).encode()[:-9])
    service.wait(1)
    service = restart(service)
    service.export(run_spans()[2:])
    assert stored(service) == ["unverifiable"]


def test_a_refused_result_may_overrule_one_that_came_even_after_a_restart(start, restart):
    service = start()
    service.export(OLDER + ANSWER)
    assert service.export(json.dumps(otlp(NEWER)).encode()[:-9]).status_code == 400
    assert stored(restart(service)) == ["unverifiable"]


def test_a_result_lost_in_a_long_stop_may_overrule_one_from_before_it(start, restart):
    service = start()
    service.export(OLDER)
    service = restart(service, down_s=60)
    service.export(ANSWER)
    service.kill()
    assert stored(start(started_s=service.now_s + 1)) == ["unverifiable"]


def test_another_services_result_may_come_after_a_restart(start, restart):
    service = start()
    service.export(otlp(OLDER, "tools"))
    service.export(ANSWER)
    service = restart(service)
    service.export(otlp(NEWER, "tools"))
    assert stored(service) == ["supported"]


def test_a_damaged_row_may_have_overruled_the_others(start):
    service = start()
    service.export(NEWER)
    service.export(OLDER + ANSWER)
    service.kill()
    damage_a_row(service.spool.path)
    assert stored(start(started_s=2)) == ["unverifiable"]


@pytest.mark.parametrize("parent", [None, SOCKET])
def test_a_judged_run_is_not_judged_again_when_a_part_is_sent_again(start, restart, parent):
    service = start()
    service.export(run_spans(parent=parent))
    assert service.wait(10) == ["supported"]
    service = restart(restart(service))
    service.export(run_spans(parent=parent)[2:])
    assert service.wait(400) == []
    assert waiting(service.spool) == []


def test_the_judged_runs_of_a_trace_that_never_goes_quiet_leave_the_disk(start, restart):
    service = start(max_kept_spans=5)
    for turn in range(30):
        service.export(run_spans(first=1 + 4 * turn, parent=SOCKET, at_ms=10 * turn))
        service.wait(2)
    judged = len(service.kept)
    assert len(waiting(service.spool)) <= 4 * (30 - judged + 1) < 30
    assert stored(restart(service)) == ["supported"] * 30


def test_log_records_survive(start, restart):
    service = start()
    reply = {"message": {"content": "Refunds take 3 days."}}
    said = [log(1, 1, "gen_ai.user.message", {"content": "Hi"}), log(1, 1, "gen_ai.choice", reply)]
    service.export(otlp_logs(said), path="/v1/logs")
    service = restart(service)
    service.export([span(1, 1, None, 0, 1, {"gen_ai.operation.name": "chat"})])
    assert [verdict["answer"] for verdict in service.verdicts()] == ["Refunds take 3 days."]


def test_what_waits_on_disk_is_redacted_and_private(start, store):
    service = start()
    first, *rest = run_spans(answer=f"Use {SECRET}.", evidence=json.dumps({"api_key": SECRET, "card": CARD}))
    event = {"name": "note", "attributes": [{"key": "to", "value": {"stringValue": MAIL}}]}
    about = {"gen_ai.operation.name": "embeddings", "password": "hunter22"}
    noisy = span(1, 8, 1, 0, 1, about, events=[event], status={"code": 2, "message": SECRET})
    service.export([rest[1], first, noisy | {"name": f"GET /{MAIL}"}])
    service.export(otlp_logs([log(1, 9, "gen_ai.choice", {"content": f"It is {SECRET}"})]), path="/v1/logs")
    files = list(store.parent.iterdir())
    on_disk = b"".join(file.read_bytes() for file in files).decode("latin-1")
    assert "api_key" in on_disk
    assert [secret for secret in (SECRET, CARD, MAIL, "hunter22") if secret in on_disk] == []
    assert sys.platform == "win32" or {file.stat().st_mode & 0o077 for file in files} == {0}


@pytest.mark.parametrize("content", ["full", "none"])
@pytest.mark.parametrize("early", [2, 4])
def test_redaction_on_disk_does_not_spoil_a_right_answer(start, restart, content, early):
    settings = settings_from(content=content)
    evidence = json.dumps({"email": MAIL, "card": CARD, "phone": "+1 415 555 0132", "refund_days": 7})
    answers = [
        f"Your email is {MAIL}.",
        f"Your card is {CARD}.",
        "Your phone is +1 415 555 0132.",
        "Refunds take 7 days.",
    ]
    runs = [run_spans(trace, answer, evidence=evidence) for trace, answer in enumerate(answers, 1)]
    service = start(settings=settings)
    service.export([one for spans in runs for one in spans[:early]])
    service = restart(service, settings=settings)
    service.export([one for spans in runs for one in spans[early:]])
    statuses = stored(service)
    assert (len(statuses), "unsupported" in statuses, "supported" in statuses) == (4, False, True)


@pytest.mark.parametrize("restarts", [1, 2])
def test_a_credential_that_was_named_before_a_restart_is_not_shown_after_it(start, restart, store, restarts):
    spans = run_spans(answer="Use zq81-kk29-mmx7 to sign in.", evidence='{"api_key": "zq81-kk29-mmx7"}')
    service = start()
    service.export(spans[:2])
    for _ in range(restarts):
        service = restart(service)
    service.export(spans[2:])
    assert stored(service) == ["unverifiable"]
    assert [file.name for file in store.parent.iterdir() if b"zq81" in file.read_bytes()] == []


def test_a_whole_run_with_a_credential_is_judged_after_a_restart(start, restart):
    service = start()
    service.export(run_spans(answer=WRONG, evidence=json.dumps({"api_key": SECRET, "policy": RIGHT})))
    assert stored(restart(service)) == ["unsupported"]


@pytest.mark.parametrize("name", ["run-1-1", "policy", "c1"])
@pytest.mark.parametrize("early", [1, 2, 3, 4])
def test_an_id_that_is_redacted_on_disk_does_not_spoil_a_right_answer(start, restart, name, early):
    runs = [
        json.loads(json.dumps(run_spans(trace, answer)).replace(f'"{name}"', f'"{MAIL}-7"'))
        for trace, answer in [(1, RIGHT), (2, WRONG)]
    ]
    service = start()
    service.export(runs[0][:early] + runs[1])
    service = restart(service)
    service.export(runs[0][early:])
    service.wait(400)
    assert [int(v["trace_id"], 16) for v in service.verdicts() if v["status"] == "unsupported"] == [2]


def test_of_a_span_that_is_no_part_of_a_run_only_the_session_waits_on_disk(start, restart):
    service = start()
    service.export([span(1, SOCKET, None, 0, 9, {"session.id": "ann", "url.full": "/private"})])
    assert [record.attributes for record in waiting(service.spool)] == [{"session.id": "ann"}]
    service = restart(service)
    service.export(run_spans(parent=SOCKET))
    assert [verdict["session"] for verdict in service.verdicts()] == ["ann"]


def test_judged_text_is_erased_from_the_spool(start):
    service = start()
    service.export(run_spans(evidence="a rare phrase " * 999))
    service.wait(10)
    service.stop()
    assert [path.name for path in service.spool.path.parent.glob("*spool*")] == ["evidence.db.spool-0"]
    assert b"rare phrase" not in service.spool.path.read_bytes()


def test_a_service_that_is_sent_nothing_still_erases_old_verdicts(start, store):
    [run] = ev.read(otlp(run_spans()))
    with ev.Store(store, clock=lambda: time.time() - 31 * 86_400) as old:
        old(ev.check(run))
    service = start()
    assert len(list(service.store.verdicts())) == 1
    assert stored(service) == []


def test_retention_reaches_the_spool_of_a_service_that_never_came_back(start, store):
    gone, running = start(port=1), start(port=2)
    gone.export(run_spans(1))
    running.export(run_spans(2))
    gone.kill()
    for days, left in [(29, True), (31, False)]:
        with ev.Store(store, clock=lambda days=days: time.time() + days * 86_400) as later:
            later.prune()
        assert (any(store.parent.glob("*spool-1*")), running.spool.path.exists()) == (left, True)
    assert stored(running) == ["supported"]


def test_spans_stay_when_the_store_lost_their_verdict(start, restart):
    service = start()
    service.export(run_spans())
    service.wait(7)
    service.store.connection.query(FAIL_A_WRITE)
    service.wait(9)
    assert list(service.store.verdicts()) == []
    assert stored(restart(service)) == ["supported"]


def test_spans_that_cannot_be_written_get_no_200(start):
    service = start()
    service.spool._database.execute("PRAGMA max_page_count = 1")
    reply = service.export(run_spans(evidence="long " * 9999))
    assert (reply.status_code, reply.headers["retry-after"], service.intake.received) == (503, "1", 0)
    service.spool._database.execute("PRAGMA max_page_count = 9999")
    service.export(run_spans(answer=WRONG))
    assert stored(service) == ["unsupported"]


def damage_a_row(path):
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("UPDATE held SET records = '[{' WHERE id = 1")


@pytest.mark.parametrize(
    "damage",
    [damage_a_row, lambda path: path.write_bytes(path.read_bytes()[:5000]), lambda path: path.write_text("hello")],
)
def test_a_damaged_spool_is_counted_and_blames_nobody(start, damage):
    service, before = start(), counts()
    service.export(run_spans()[:2])
    service.stop()
    damage(service.spool.path)
    service = start(started_s=2)
    service.export(run_spans()[2:])
    assert (stored(service), counts() - before) == (["unverifiable"], {"store_spool_damaged": 1})
    assert list(service.spool.path.parent.glob("*damaged*")) == []


def test_a_deleted_spool_blames_nobody(start):
    service = start()
    service.export(run_spans()[:2])
    service.stop()
    service.spool.path.unlink()
    service = start(started_s=2)
    service.export(run_spans()[2:])
    assert stored(service) == ["unverifiable"]


def test_a_spool_from_a_newer_release_is_refused_and_left_alone(start, store):
    with closing(sqlite3.connect(f"{store}.spool-0")) as database:
        database.execute("PRAGMA user_version = 2")
    with pytest.raises(ValueError, match="newer release"):
        start()


@pytest.mark.parametrize(("before", "after"), [((1, 2), (2, 1)), ((0, 0), (0, 0)), ((1, 2), (3, 4))])
def test_workers_that_share_a_store_each_resume_one_spool(start, before, after):
    workers = [start(port=port) for port in before]
    for trace, worker in enumerate(workers, 1):
        worker.export(run_spans(trace))
    for worker in workers:
        worker.kill()
    resumed = [{int(record.trace_id, 16) for record in waiting(start(port=port).spool)} for port in after]
    assert resumed == ([{2}, {1}] if after == (2, 1) else [{1}, {2}])


@pytest.mark.parametrize(("started_s", "status"), [(-9, "unsupported"), (1, "unverifiable"), (3600, "unsupported")])
def test_a_new_store_doubts_a_run_that_was_under_way_at_its_start_but_not_a_recording(start, started_s, status):
    service = start(started_s=started_s)
    service.export(run_spans(1)[2:] + run_spans(2, WRONG))
    assert stored(service) == [status, "unsupported"]


def test_a_damaged_spool_goes_with_its_log(start):
    service = start()
    service.export(run_spans(evidence="a rare phrase"))
    log_file = service.spool.path.with_name(f"{service.spool.path.name}-wal")
    unsaved = log_file.read_bytes()
    service.kill()
    service.spool.path.write_text("hello")
    for suffix in ("wal", "shm"):
        log_file.with_name(log_file.name[:-3] + suffix).write_bytes(b"damaged" + unsaved)
    start(started_s=2)
    assert [file.name for file in log_file.parent.iterdir() if b"rare phrase" in file.read_bytes()] == []


def test_a_stop_checks_each_run_once(start, monkeypatch):
    service, checked, run_stages = start(started_s=-9), [], answers.run_stages
    monkeypatch.setattr(answers, "run_stages", lambda text, *rest: checked.append(text) or run_stages(text, *rest))
    service.export(run_spans(1, RIGHT) + run_spans(2, WRONG) + run_spans(3, "It costs $9.")[2:])
    service.stop()
    assert checked == [RIGHT, WRONG, "It costs $9."]
    assert [verdict.status for verdict in service.kept] == ["supported", "unsupported"]
    assert stored(start(started_s=-8)) == ["supported", "unsupported", "unsupported"]
