"""What can happen to a store's file, and that it never costs more than the part it happened to."""

import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import pytest

from otel_evidence._diagnosis.tuning import Label
from otel_evidence._store import Store, StoreError
from otel_evidence._store.labels import labels, set_label
from tests.store.samples import numbered
from tests.store.test_store import ROOT, cli, posix

DAY_S = 86_400


@pytest.fixture
def path(tmp_path):
    with Store(tmp_path / "evidence.db") as store:
        store.add(map(numbered, range(60)))
    return store.path


def numbers(path, *arguments):
    with Store(path) as store:
        return [int(verdict.run_id[1:]) for verdict in store.verdicts(*arguments)]


@pytest.mark.parametrize("garbage", [b"\xff" * 9, b'"' * 9, b"\0" * 9])
def test_one_damaged_row_costs_that_row_alone(path, garbage, caplog):
    path.write_bytes(path.read_bytes().replace(b"<text 20>", garbage))
    assert numbers(path) == [n for n in range(60) if n != 20]
    assert "damaged" in caplog.text
    assert cli("report", path, "-o", path.with_suffix(".html")).exit_code == 0
    assert "text 21" in path.with_suffix(".html").read_text(encoding="utf-8")
    with Store(path) as store:
        assert store.lookup("ref-20") is None


def test_any_lost_page_costs_only_what_hangs_from_it_and_writing_goes_on(path, tmp_path):
    whole, kept = path.read_bytes(), []
    for page in range(26, len(whole) // 1024, 3):  # the first pages hold the schema
        copy = tmp_path / f"{page}.db"
        copy.write_bytes(whole[: page * 1024] + b"\xee" * 1024 + whole[(page + 1) * 1024 :])
        kept.append(len(numbers(copy)))
        with Store(copy) as store:
            store(numbered(99))
        assert numbers(copy)[-1] == 99
    assert 50 <= min(kept) < 60


def test_what_is_left_of_a_cut_store_is_read_and_the_file_stays_as_it_is(path, caplog):
    cut = path.read_bytes()[: path.stat().st_size * 3 // 4]
    path.write_bytes(cut)
    assert numbers(path)[:30] == list(range(30))
    assert numbers(path, f"{7:032x}") == [7]
    assert "damaged" in caplog.text
    assert path.read_bytes() == cut


@pytest.mark.parametrize("size", [1, 10, 50, 100, 1024, 3000, 50_000])
def test_writing_to_a_cut_store_sets_it_aside_and_begins_a_new_one(path, size, caplog):
    cut = path.read_bytes()[:size]
    path.write_bytes(cut)
    readable = numbers(path) if size == 50_000 else []
    with Store(path, max_age_days=3) as store:
        store(numbered(99))
        assert store.connection.query("SELECT * FROM settings WHERE name GLOB 'max_*'") == [("max_age_days", 3)]
    assert numbers(path) == [*readable, 99]
    if size > 1:  # SQLite takes a file of one byte for an empty one
        [aside] = path.parent.glob("*.damaged-*[0-9]")
        assert aside.read_bytes() == cut
        assert aside.name in caplog.text


def test_two_writers_set_a_damaged_store_aside_once(path):
    path.write_bytes(path.read_bytes()[:50_000])
    readable = numbers(path)
    with Store(path) as first, Store(path) as second:
        first(numbered(98))
        second(numbered(99))
    assert numbers(path) == [*readable, 98, 99]
    assert len(list(path.parent.glob("*.damaged-*[0-9]"))) == 1


def cut_short(path):
    """Returns the verdicts that can still be read."""
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    return numbers(path)


def on_disk(path):
    return b"".join(file.read_bytes() for file in path.parent.iterdir())


def test_a_damaged_stores_verdicts_limits_and_labels_move_on_and_expire_in_their_time(tmp_path):
    path, now_s = tmp_path / "evidence.db", time.time()
    with Store(path, max_age_days=10, clock=lambda: now_s - 9 * DAY_S) as store:
        store(numbered(0))
        set_label(store.connection, 1, numbered(0), Label.MISSED)
    with Store(path) as store:
        store.add(map(numbered, range(1, 60)))
    readable = cut_short(path)
    with Store(path) as store:
        store(numbered(99))
        assert [one.label for one in labels(store.connection)] == [Label.MISSED]
    assert (numbers(path), len(readable) > 30) == ([*readable, 99], True)
    with Store(path, clock=lambda: now_s + 2 * DAY_S) as store:
        store(numbered(100))
    assert numbers(path) == [*readable[1:], 99, 100]
    assert (list(tmp_path.iterdir()), b"<text 0>" in on_disk(path)) == ([path], False)


def test_a_damaged_file_that_nothing_can_read_goes_when_it_is_as_old_as_a_verdict_may_be(path):
    path.write_bytes(path.read_bytes()[:100])
    with Store(path, clock=lambda: time.time() + 20 * DAY_S) as store:
        store(numbered(99))
    assert len(list(path.parent.iterdir())) == 2
    with Store(path, clock=lambda: time.time() + 31 * DAY_S) as store:
        assert store.prune() == 0
    assert list(path.parent.iterdir()) == [path]


def test_a_writer_finishes_the_rescue_that_another_left_undone(path):
    readable = cut_short(path)
    path.rename(f"{path}.damaged-{time.strftime('%Y%m%dT%H%M%S', time.gmtime())}.000000")
    with Store(path) as store:
        store(numbered(99))
    assert numbers(path) == [*readable, 99]
    assert cli("prune", "--store", path, "--max-age-days", 0).exit_code == 0
    assert b"<text" not in on_disk(path)


def test_another_programs_broken_database_is_left_alone(tmp_path):
    path = tmp_path / "shop.db"
    with closing(sqlite3.connect(path)) as other:
        other.executescript("CREATE TABLE orders AS SELECT zeroblob(100000)")
    path.write_bytes(path.read_bytes()[:50_000])
    with pytest.raises(StoreError):
        Store(path)
    assert list(tmp_path.iterdir()) == [path]


@posix
@pytest.mark.parametrize("gone", ["*", "*.db"])
def test_verdicts_after_a_deletion_go_to_a_new_file(path, gone, caplog):
    with Store(path) as first, Store(path) as second:
        first(numbered(60))
        second(numbered(61))
        for file in list(path.parent.glob(gone)):
            file.unlink()
        first(numbered(62))
        second(numbered(63))
        assert numbers(path) == [62, 63]
    assert "deleted" in caplog.text


@posix
def test_deleting_the_log_loses_nothing(path):
    with Store(path) as store:
        store(numbered(60))
        for file in list(path.parent.glob("*.db-*")):
            file.unlink()
        store(numbered(61))
        assert numbers(path) == list(range(62))


@posix
@pytest.mark.parametrize("suffixes", [[""], ["", "-wal"], ["", "-wal", "-shm"]])
@pytest.mark.parametrize("folder_mode", [0o555, 0o777])
def test_a_read_only_copy_is_read_with_its_log(path, suffixes, folder_mode):
    with tempfile.TemporaryDirectory() as folder, Store(path) as store:
        store(numbered(60))
        for suffix in suffixes:
            Path(shutil.copy(f"{path}{suffix}", folder)).chmod(0o444)
        Path(folder).chmod(folder_mode)
        code = (  # pathlib loads urllib late, when this user may no longer read Python's own folder
            "import os, sys, urllib.parse\nfrom otel_evidence._store import Store, is_store\n"
            "os.getuid() or os.setuid(65534)  # modes do not bind root\n"
            "print(is_store(sys.argv[1]), len(list(Store(sys.argv[1]).verdicts())))"
        )
        done = subprocess.run([sys.executable, "-c", code, f"{folder}/{path.name}"], cwd=ROOT, capture_output=True)
        assert (done.stdout.split(), done.stderr) == ([b"True", b"61" if "-wal" in suffixes else b"60"], b"")
        assert len(list(Path(folder).iterdir())) == len(suffixes)
