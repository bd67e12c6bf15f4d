import dataclasses
import json
import os
import random
import re
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest
from click.testing import CliRunner

from otel_evidence._cli import main
from otel_evidence._health import counts
from otel_evidence._store import MemoryStore, Store, StoreError, documents, is_store
from tests.store.samples import FULL, TRACE_ID, numbered

ROOT = Path(__file__).parents[2]
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX file modes or fork")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "证据 #1" / "evidence.db"


@pytest.fixture
def store(path):
    with Store(path) as opened:
        yield opened


def on_disk(path):
    # Read by another process: closing a file here would drop SQLite's locks on it.
    code = "import sys,pathlib; [sys.stdout.buffer.write(p.read_bytes()) for p in pathlib.Path().glob('*') if '-shm' not in p.name]"  # noqa: E501
    return subprocess.run([sys.executable, "-S", "-c", code], cwd=path.parent, capture_output=True, check=True).stdout


def writer(path, code):
    start = "import os, sys\nfrom otel_evidence import Store\nfrom tests.store.samples import numbered\n"
    command = [sys.executable, "-c", f"{start}store = Store(sys.argv[1])\n{code}", str(path)]
    return subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True)


def cli(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)))


def test_a_verdict_comes_back_whole(store):
    odd = numbered(7, "\x00\ud800\\" + "退" * 500_000)
    store(FULL)
    store(odd)
    assert list(store.verdicts()) == [FULL, odd]
    assert list(store.verdicts(limit=1)) == [odd]
    assert list(store.verdicts(TRACE_ID.upper())) == [FULL]
    assert store.lookup("ref-1") == FULL.run.events[2]
    assert store.lookup("ref-9") is None


def test_every_field_of_the_model_has_a_key():
    not_kept = {"unseen_replies", "credentials", "answer_call"}
    for model, keys in documents.KEYS.items():
        fields = {field.name for field in dataclasses.fields(model)} - not_kept
        assert keys.keys() == fields


def test_a_run_written_twice_is_kept_once_in_its_fuller_form(store):
    partial = dataclasses.replace(FULL, run=dataclasses.replace(FULL.run, events=FULL.run.events[:5]))
    for verdict in (partial, FULL, FULL, partial):
        store(verdict)
    assert list(store.verdicts()) == [FULL]


def test_different_runs_that_share_their_ids_are_all_kept(store):
    for text in ("one", "two"):
        verdict = numbered(1, text)
        store(dataclasses.replace(verdict, run=dataclasses.replace(verdict.run, trace_id=None)))
    assert len(list(store.verdicts())) == 2
    assert store.lookup("ref-1").text == "two"


def test_a_run_without_a_trace_is_known_again_whatever_its_tags_and_can_be_judged_anew(store):
    def untraced(tag, score):
        verdict = numbered(1, f"card [REDACTED:{tag}]")
        return dataclasses.replace(verdict, run=dataclasses.replace(verdict.run, trace_id=None), score=score)

    store.add([untraced("aa", 0.1), untraced("bb", 0.2)])
    assert [verdict.score for verdict in store.verdicts()] == [0.1]
    store.add([untraced("cc", 0.3)], replace=True)
    assert [verdict.score for verdict in store.verdicts()] == [0.3]


def test_a_store_in_memory_keeps_the_newest():
    store = MemoryStore(max_bytes=100_000)
    for number in range(200):
        store(numbered(number))
    kept = [verdict.run_id for verdict in store.verdicts()]
    assert 10 < len(kept) < 100
    assert kept[-1] == "r199"


@posix
def test_only_the_owner_can_read_the_files(store, path):
    store(FULL)
    assert [file.stat().st_mode & 0o777 for file in path.parent.iterdir()] == [0o600] * 3


@pytest.mark.parametrize(
    ("statement", "message"),
    [("user_version = 3", "format 3, newer than format 2.*upgrade"), ("application_id = 7", "another program's")],
)
def test_a_newer_or_foreign_database_is_refused_and_left_alone(path, statement, message):
    Store(path).close()
    with closing(sqlite3.connect(path)) as other:
        other.execute(f"PRAGMA {statement}")
    before = path.read_bytes()
    with pytest.raises(StoreError, match=message):
        Store(path, max_age_days=1)
    result = cli("prune", "--store", path)
    assert result.exit_code == 2
    assert re.search(message, result.output)
    assert path.read_bytes() == before


def test_what_is_not_a_store_is_refused(tmp_path):
    file = tmp_path / "trace.json"
    file.write_text("[]" * 100, encoding="utf-8")
    assert not is_store(file)
    for wrong, message in ((file, "not an evidence store"), (tmp_path, "evidence.db|denied")):
        with pytest.raises(StoreError, match=message):
            Store(wrong)
    with pytest.raises(ValueError, match="max_bytes must be a number"):
        Store(tmp_path / "new.db", max_bytes=-1)
    assert "no such file" in cli("show", "x", "--store", tmp_path / "new.db").output
    assert list(tmp_path.iterdir()) == [file]


def test_a_cut_store_gets_one_line_and_exit_2(path):
    with Store(path) as store:
        store(FULL)
    path.write_bytes(path.read_bytes()[:3000])
    result = cli("show", "ref-1", "--store", path)
    assert (result.exit_code, result.output.count("\n")) == (2, 1)
    assert "malformed" in result.output


def test_writing_erases_what_is_past_the_age_saved_in_the_file(path):
    with Store(path, max_age_days=2) as store:
        store(numbered(1))
    now = time.time()
    for days, number, kept in ((1, 2, ["r1", "r2"]), (2.5, 3, ["r2", "r3"])):
        with Store(path, clock=lambda days=days: now + days * 86_400) as store:
            store(numbered(number))
            assert [verdict.run_id for verdict in store.verdicts()] == kept
            assert (b"<text 1>" in on_disk(path)) == ("r1" in kept)


def test_the_size_limit_holds_and_no_pruned_text_stays_on_disk(path):
    sizes = random.Random(0)
    with Store(path, max_bytes=200_000) as store:
        for number in range(400):
            store(numbered(number, f"<text {number}>" * sizes.choice([1, 5, 40, 700])))
        kept = {int(verdict.run_id[1:]) for verdict in store.verdicts()}
        assert 10 < len(kept) < 200
        assert kept == set(range(min(kept), 400))
        assert set(map(int, re.findall(rb"<text (\d+)>", on_disk(path)))) <= kept
        assert store.lookup("ref-0") is None
    assert path.stat().st_size <= 200_000


def test_one_huge_run_does_not_empty_the_store(path):
    with Store(path, max_bytes=100_000) as store:
        store(FULL)
        store(numbered(5, "x" * 100_000))
        assert list(store.verdicts()) == [FULL]


def test_prune_says_so_when_a_reader_keeps_the_text_on_disk(path):
    with Store(path, timeout_s=0.01) as store, closing(sqlite3.connect(path)) as reader:
        store(numbered(1))
        reader.executescript("BEGIN; SELECT * FROM verdicts")
        with pytest.raises(StoreError, match="prune again"):
            store.prune(max_age_days=0)
        reader.rollback()
        store.prune()
        assert b"<text 1>" not in on_disk(path)


def test_several_processes_create_and_write_one_store(path):
    writers = [writer(path, f"for n in range({first}, {first} + 50): store(numbered(n))") for first in (0, 50, 100)]
    for process in writers:
        process.communicate(timeout=60)
    with Store(path) as store:
        assert {verdict.run_id for verdict in store.verdicts()} == {f"r{n}" for n in range(150)}


@posix
def test_a_forked_child_writes_beside_its_parent(store, path):
    code = "store(numbered(0))\nchild = os.fork()\nstore(numbered(1 if child else 2))\nchild and os.wait()"
    writer(path, code).communicate(timeout=60)
    assert {verdict.run_id for verdict in store.verdicts()} == {"r0", "r1", "r2"}


def test_after_a_kill_it_opens_with_all_that_was_written(path):
    with writer(path, "for n in range(10**6): store(numbered(n)); print(n, flush=True)") as process:
        written = [int(process.stdout.readline()) for _ in range(100)]
        process.kill()
    with Store(path) as store:
        assert [verdict.run_id for verdict in store.verdicts()][:100] == [f"r{n}" for n in written]


def test_a_full_disk_is_counted_and_logged_and_writing_resumes(store, caplog):
    store(FULL)
    store.connection.query("PRAGMA max_page_count = 1")
    before = counts()["store_full"]
    store(numbered(5, "x" * 100_000))
    assert counts()["store_full"] == before + 1
    assert "disk is full" in caplog.text
    store(numbered(6))
    assert [verdict.run_id for verdict in store.verdicts()] == ["r1", "r6"]


def test_show_prints_an_observation_or_a_trace(store, path, monkeypatch):
    store(FULL)
    store(numbered(5, "line one\n\x1b[31mline two"))
    monkeypatch.setenv("OTEL_EVIDENCE_STORE", str(path))
    assert re.search(r"document +退款.md\n.*\n\n退款7天\n", cli("show", "ref-1").output, re.DOTALL)
    assert cli("show", "ref-5").output.endswith("line one\n\\x1b[31mline two\n")
    assert json.loads(cli("show", "ref-5", "--json").output) == {"ref": "ref-5", "text": "line one\n\x1b[31mline two"}
    assert "UNSUPPORTED" in cli("show", TRACE_ID).output
    assert "退款7天" in cli("show", "ref-1", "--json").output
    missing = cli("show", "ref-9")
    assert missing.exit_code == 1
    assert "no ref or trace ref-9" in missing.output


def test_prune_erases_by_the_given_limit_without_saving_it(store, path):
    store(numbered(1))
    assert cli("prune", "--store", path).output == "Erased 0 verdicts.\n"
    assert cli("prune", "--store", path, "--max-age-days", 0).output == "Erased 1 verdict.\n"
    assert b"<text 1>" not in on_disk(path)
    store(numbered(2))
    assert cli("prune", "--store", path).output == "Erased 0 verdicts.\n"


def test_after_the_host_exits_the_file_alone_holds_every_verdict(path, tmp_path):
    host = "import otel_evidence as ev\nev.setup(sinks=[store])\nwith ev.run(): ev.final('Hello')"
    with writer(path, f"os.environ['OTEL_TRACES_EXPORTER'] = 'none'\n{host}") as process:
        assert process.wait(60) == 0
    with Store(shutil.copy(path, tmp_path / "copy.db")) as copy:
        assert [verdict.answer for verdict in copy.verdicts()] == ["Hello"]
