"""Child processes make the service faster, and change nothing else."""

import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

import pytest

import otel_evidence as ev
from otel_evidence._health import counts
from otel_evidence._judging.settings import Settings
from otel_evidence._model import Run
from otel_evidence._service import children, publisher
from otel_evidence._service.children import Children
from otel_evidence._service.limits import Limits
from otel_evidence._service.traces import ClosedRun
from tests.formats.samples import run_spans
from tests.judges.samples import saying
from tests.service import processes
from tests.service.processes import is_alive, pids_of, stopped
from tests.service.records import ANSWER, NEWER, OLDER, RIGHT, WRONG
from tests.service.services import FAIL_A_WRITE
from tests.service.test_command import wait_for
from tests.service.test_conversations import turn

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="stops processes, and looks for them in /proc")

ROOT = Path(__file__).parents[2]
SHARE_OUT_EACH_RUN = {"least_child_bytes": 0, "child_share_bytes": 1000}


@pytest.fixture
def start(start):
    return partial(start, children=2, settings=Settings.of({"redact_key": "key"}), **SHARE_OUT_EACH_RUN)


@pytest.fixture
def one_child():
    with closing(Children(1, Limits(**SHARE_OUT_EACH_RUN))) as pool:
        yield lambda work, *items: [result() for result in pool.map(work, items, [1] * len(items))]


def hand_over(service, trace):
    """Lets a run settle without waiting for its verdict. It is too small to be read by a child."""
    service.export(run_spans(trace))
    for _ in range(12):
        service.now_s += 1
        service.intake.advance(service.now_s, service.now_ns())


@pytest.fixture
def with_a_child(start, tmp_path):
    service = start(children=1, least_child_bytes=1000, store=tmp_path / "evidence.db")
    service.export(run_spans(1))
    assert service.wait(12) == ["supported"]
    return service


def test_children_give_the_same_verdicts_in_the_same_order(start, monkeypatch):
    def verdicts(count):
        service = start(children=count, started_s=-(10**9))
        for path in sorted((ROOT / "tests/dialects/fixtures").glob("*.jsonl")):
            for line in path.read_bytes().splitlines():
                service.export(line).raise_for_status()
        service.wait(20)
        return service.kept

    alone = verdicts(0)
    monkeypatch.setattr(publisher, "verdict_on", None)
    monkeypatch.setattr("otel_evidence._dialects.reading.read_decorated", None)
    assert len(alone) > 20
    assert verdicts(2) == alone


def test_a_sessions_turns_are_taken_in_order_whichever_child_has_them(start):
    service = start()
    for session in range(10):
        service.export(turn(3 * session + 3, f"s{session}", WRONG, calls_a_tool=False))
        service.export(turn(3 * session + 2, f"s{session}", RIGHT, calls_a_tool=False))
        service.export(turn(3 * session + 1, f"s{session}", RIGHT, calls_a_tool=True))
    assert service.wait(8) == ["supported", "supported", "unsupported"] * 10
    assert len(pids_of(service.publisher.children)) == 2


def test_children_also_settle_what_a_run_from_before_the_start_is_blamed_for(start, monkeypatch):
    monkeypatch.setattr(publisher, "check_answer", None)
    service = start(started_s=1)
    service.export(run_spans(1) + run_spans(2, WRONG, at_ms=10) + run_spans(3, at_ms=20)[2:])
    assert service.wait(8) == ["supported", "unsupported", "unverifiable"]


def test_a_span_that_comes_after_its_trace_was_read_ahead_still_counts(start):
    service = start()
    service.export(OLDER + ANSWER)
    service.wait(7)
    assert [trace.reading is not None for trace in service.intake.assembler] == [True]
    service.export(NEWER)
    assert service.wait(8) == ["supported"]


def test_mutes_the_judge_and_the_metrics_work_as_without_children(start, tmp_path):
    def samples():
        return dict(line.rsplit(" ", 1) for line in service.get("/metrics").text.splitlines())

    mutes = tmp_path / "mutes.toml"
    mutes.write_text('[[mute]]\nfinding = "value_mismatch"\nreason = "known"\n', encoding="utf-8")
    service = start(settings=Settings.of({"mutes": mutes, "judge": saying(ev.Opinion(RIGHT, "no_claim"))}))
    before = samples()
    service.export(run_spans(1, WRONG) + run_spans(2, evidence="你好"))
    service.wait(8)
    assert service.publisher.reviews.flush(60)
    assert service.delivery.flush(60)
    verdicts = sorted((v.run_id, v.status, v.muted, v.decided_by) for v in service.kept)
    assert verdicts == [("run-1-1", "unsupported", "known", "rules"), ("run-2-1", "abstained", None, "judge")]
    count, total_s = (f"evidence_check_duration_seconds_{name}" for name in ("count", "sum"))
    assert float(samples()[count]) - float(before[count]) == 2
    assert float(samples()[total_s]) > float(before[total_s])


@pytest.mark.usefixtures("guarded")
def test_a_bug_in_a_child_is_counted_once_and_spares_the_other_runs(start):
    service, before = start(), counts()
    broken = Run("r1", (), None)
    service.publisher.publish([ClosedRun(broken, {}, "settled", None, None, True, 0)])
    service.export(run_spans())
    assert (service.wait(8), counts() - before) == (["supported"], {"internal_error": 1})


def test_a_child_that_is_killed_loses_no_verdict(with_a_child, caplog):
    service, before = with_a_child, counts()
    with stopped(pids := pids_of(service.publisher.children)):
        hand_over(service, 2)
        os.kill(pids[0], signal.SIGKILL)
    service.export(run_spans(3, WRONG))
    assert (service.wait(8), counts() - before) == (["supported", "supported", "unsupported"], {})
    assert "A child process ended with code -9" in caplog.text
    assert pids_of(service.publisher.children) not in ([], pids)


def test_a_run_that_is_with_a_child_is_not_delivered_and_stays_on_disk(with_a_child):
    service = with_a_child
    with stopped(pids_of(service.publisher.children)):
        hand_over(service, 2)
        mark = service.publisher.mark()
        assert (service.publisher.has_delivered(mark), any(service.spool.records())) == (False, True)
    service.wait(4)
    assert (service.publisher.has_delivered(mark), any(service.spool.records())) == (True, False)


@pytest.mark.parametrize("wait_s", [0, 4])
def test_spans_stay_when_the_store_fails_after_their_run_was_handed_over(with_a_child, start, tmp_path, wait_s):
    service = with_a_child
    with stopped(pids_of(service.publisher.children)):
        hand_over(service, 2)
        service.store.connection.query(FAIL_A_WRITE)
    service.wait(wait_s)
    service.stop()
    service = start(store=tmp_path / "evidence.db", started_s=service.now_s + 1)
    assert [verdict["run_id"] for verdict in service.verdicts()] == ["run-1-1", "run-2-1"]


def test_no_more_is_taken_in_while_too_much_waits_for_a_child(with_a_child):
    service = with_a_child
    service.publisher._max_waiting_bytes = 1000
    with stopped(pids_of(service.publisher.children)):
        (intake := threading.Thread(target=hand_over, args=(service, 2))).start()
        assert wait_for(lambda: service.publisher.worker.bytes)
        intake.join(0.2)
        assert intake.is_alive()
    intake.join(60)
    assert service.wait(1) == ["supported"] * 2


def test_work_that_fails_in_a_child_or_ends_it_is_done_here(one_child):
    here, [first] = os.getpid(), one_child(processes.where, None)
    assert one_child(processes.fail_outside, here, first) == [here, first]
    assert one_child(processes.die_outside, here) == [here]
    assert one_child(processes.where, None)[0] not in (here, first)


@pytest.mark.parametrize(("owner", "name"), [(sys, "executable"), (children, "_INSTALLED")])
def test_without_the_same_program_to_start_the_work_is_done_here(one_child, monkeypatch, caplog, owner, name):
    monkeypatch.setattr(owner, name, "/gone")
    assert [one_child(processes.where, None) for _ in range(3)] == [[os.getpid()]] * 3
    assert caplog.text.count("could not start") == 1


def test_a_child_minds_neither_output_at_start_up_nor_modules_in_the_folder(one_child, monkeypatch, tmp_path):
    (tmp_path / "site").mkdir()
    (tmp_path / "site/sitecustomize.py").write_text("print('hello', end='')", encoding="utf-8")
    (tmp_path / "pickle.py").write_text("raise SystemExit", encoding="utf-8")
    monkeypatch.setattr(sys, "path", [str(tmp_path / "site"), *filter(None, sys.path)])
    monkeypatch.chdir(tmp_path)
    assert one_child(processes.where, None) != [os.getpid()]


def test_a_long_reply_is_whole_though_its_writing_is_interrupted(one_child, monkeypatch):
    monkeypatch.setenv("PYTHONUNBUFFERED", "1")
    [child] = one_child(processes.where, None)
    with ThreadPoolExecutor(1) as thread:
        reply = thread.submit(one_child, bytes, 2**26)
        for _ in range(200):
            with stopped([child]):
                time.sleep(0.001)
            time.sleep(0.001)
        after = thread.submit(one_child, processes.where, None)
        is_whole = wait_for(after.done) and reply.result() == [bytes(2**26)] and after.result() == [child]
        with suppress(ProcessLookupError):
            os.kill(child, signal.SIGKILL)  # or a failure would leave the thread waiting
    assert is_whole


def test_a_child_in_mid_work_dies_with_a_parent_that_is_killed(tmp_path):
    program = f"""
from otel_evidence._service.children import Children
from otel_evidence._service.limits import Limits
from tests.service.processes import never_end
Children(1, Limits()).map(never_end, [{str(note := tmp_path / "pid")!r}], [10**6])[0]()
"""
    with subprocess.Popen([sys.executable, "-c", program], cwd=ROOT) as parent:
        child = wait_for(lambda: note.exists() and note.read_text(encoding="utf-8"))
        parent.kill()
    assert child
    assert wait_for(lambda: not is_alive(int(child)))
