"""Stores that earlier releases wrote. The fixtures are never written again."""

import json
import math
import shutil
import sqlite3
from contextlib import closing

import pytest

from otel_evidence._diagnosis.tuning import Label, Labelled
from otel_evidence._store import Store, documents
from otel_evidence._store.index import Filters, Index
from otel_evidence._store.labels import labels
from tests.store.samples import FIXTURES, FULL, FULLER, TRACE_ID, numbered
from tests.store.test_store import cli


@pytest.fixture
def old(tmp_path):
    return shutil.copy(FIXTURES / "format-1.db", tmp_path / "old.db")


def query(path, statement, *values):
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        return database.execute(statement, values).fetchall()


def write_as_format_1(database, number):
    database.execute(
        "INSERT INTO verdicts (identity, written_s, events, padding, document) VALUES (?, 1e11, 1, '', ?)",
        (str(number), documents.to_document(numbered(number))),
    )


@pytest.mark.parametrize(("name", "verdict"), [("format-1.db", FULL), ("format-2.db", FULLER)])
def test_each_format_is_read_whole_and_reading_changes_nothing(tmp_path, name, verdict):
    copy = shutil.copy(FIXTURES / name, tmp_path / name)
    with Store(copy, clock=lambda: 1e11) as store:
        assert list(store.verdicts(TRACE_ID)) == [verdict]
        assert store.lookup("ref-1").text == "退款7天"
        assert labels(store.connection) == [Labelled(Label.FALSE_ALARM, 0.99, "same_field")] * (verdict is FULLER)
    assert json.loads(cli("stats", copy, "--by", "source", "--json").stdout)["source"] == "policy"
    assert copy.read_bytes() == (FIXTURES / name).read_bytes()


def test_labelling_migrates_format_1_and_keeps_every_row(old):
    query(old, "INSERT OR REPLACE INTO settings VALUES ('max_age_days', 7)")
    before = {table: query(old, f"SELECT * FROM {table}") for table in ("verdicts", "refs", "settings")}
    assert cli("label", "r1", "confirmed", "--store", old).exit_code == 0
    assert {table: query(old, f"SELECT * FROM {table}") for table in before} == before
    assert query(old, "PRAGMA user_version") == [(2,)]
    with Store(old) as store:
        assert labels(store.connection) == [Labelled(Label.CONFIRMED, 0.99, "value_mismatch")]


def test_a_migrated_store_a_new_one_and_the_fixture_have_the_same_tables(old, tmp_path):
    paths = (old, tmp_path / "new.db", shutil.copy(FIXTURES / "format-2.db", tmp_path))
    for path in paths:
        with Store(path, max_age_days=math.inf) as store:
            store(numbered(2))
    migrated, new, pinned = (query(path, "SELECT name, sql FROM sqlite_master ORDER BY name") for path in paths)
    assert migrated == new == pinned


def test_old_runs_are_summarised_a_slice_at_a_time_as_are_those_of_a_writer_that_was_not_upgraded(old):
    with closing(sqlite3.connect(old, isolation_level=None)) as earlier, Store(old) as store:
        for number in range(2, 251):
            write_as_format_1(earlier, number)
        index = Index(store.connection, slice_s=0)
        assert [index.catch_up() for _ in range(3)] == [0.4, 0.8, 1]
        write_as_format_1(earlier, 251)
        assert not index.is_complete()
        assert index.catch_up() == 1
        assert index.page(Filters(), 0, 1) == (251, [1])


def test_keys_of_a_later_release_are_passed_over():
    document = json.loads(documents.to_document(FULLER))
    document["appeal"] = document["claims"][0]["opinion"] = {"model": "m", "tokens": [1, 2]}
    assert documents.from_document(json.dumps(document)) == FULLER
