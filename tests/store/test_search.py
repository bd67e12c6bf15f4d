import json
import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from otel_evidence._store import MemoryStore, Store
from otel_evidence._store.index import Filters, Index
from tests.diagnosis.stories import shop
from tests.store.samples import FULLER, numbered
from tests.store.test_index import indexed


def search(index, words):
    while index.advance(words) < 1:
        pass
    return [key for _, key, _, _ in index.entries(index.page(Filters(words=words), 0, 50)[1])]


texts = st.text(st.sampled_from('aZ 1退Яé😀"\\%_\n'), min_size=1, max_size=4)


@given(texts, texts.filter(lambda words: words == words.strip() and not {*words} & {*'"\\\n'}), st.integers(0, 2))
def test_words_are_found_in_any_case_and_however_deep_in_json(before, words, depth):
    text = before + words.swapcase()
    for _ in range(depth):
        text = json.dumps([text])
    assert search(indexed([numbered(7, text)]), words) == ["r7"]


@pytest.mark.parametrize("words", ["status", "time_ns", "1800000", "same_field", "observation", "%", "7_days", "[{"])
def test_the_format_itself_is_not_found(words):
    assert search(indexed([shop(1, "policy"), replace(FULLER, run=shop(2).run)]), words) == []


def test_a_search_goes_on_in_slices_and_takes_in_new_runs():
    store = MemoryStore()
    store.add(map(numbered, range(1200)))
    index = Index(store.connection, slice_s=0)
    assert index.advance("<text 3>") < 0.5
    assert index.page(Filters(words="<text 3>"), 0, 9)[0] == 0
    store(numbered(5000, "<TEXT 3>"))
    assert search(index, "<text 3>") == ["r5000", "r3"]


def change(store, statement):
    with closing(sqlite3.connect(store.path, isolation_level=None)) as database:
        database.execute(statement)


@pytest.fixture
def store(tmp_path):
    with Store(tmp_path / "evidence.db") as opened:
        opened.add(numbered(n, f"<text {n}> {'退款' if n % 100 == 7 else '发货'}") for n in range(1, 401))
        yield opened


def refunds(store, words="退"):
    return search(Index(store.connection), words)


REFUNDS = ["r307", "r207", "r107", "r7"]


@pytest.mark.parametrize("words", ["退", "退款", "7> 退"])
def test_one_or_two_chinese_characters_are_found_in_every_block(store, words):
    assert refunds(store, words) == REFUNDS


def test_a_search_reads_what_the_writer_packed_and_not_the_runs(store):
    change(store, "UPDATE verdicts SET document = ''")
    assert refunds(store) == ["~307", "~207", "~107", "~7"]


@pytest.mark.parametrize("loss", ["DELETE FROM search_packs", "UPDATE search_packs SET holders = '['"])
def test_packs_that_are_missing_or_damaged_are_made_by_the_first_search_and_kept(store, loss):
    change(store, loss)
    assert refunds(store) == REFUNDS
    change(store, "UPDATE verdicts SET document = ''")
    assert len(refunds(store)) == 4


def test_searching_does_not_grow_a_store_that_is_nearly_full(store):
    change(store, "DELETE FROM search_packs")
    change(store, "INSERT INTO settings SELECT 'max_bytes', page_count * 1024 FROM pragma_page_count")
    assert refunds(store) == REFUNDS
    assert store.connection.query("SELECT count(*) FROM search_packs") == [(0,)]


def test_runs_of_several_writers_and_very_long_runs_are_all_found(tmp_path):
    with Store(tmp_path / "evidence.db") as one, Store(one.path) as other:
        for n in range(1, 401):
            text = f"{'x' * 600_000 * (n in (5, 6, 7, 8))} {n} {'退款' * (n % 100 == 7)}"
            (one if n % 3 else other)(numbered(n, text))
        assert refunds(one) == REFUNDS
        change(one, "DELETE FROM search_packs")
        assert refunds(one) == refunds(other) == REFUNDS


def test_runs_that_were_judged_anew_are_found_by_their_new_words_alone(store):
    store.add((numbered(n, "退货" if n % 150 == 0 else "ok") for n in range(1, 401)), replace=True)
    assert (refunds(store, "退款"), refunds(store, "退货")) == ([], ["r300", "r150"])


def test_pruning_leaves_no_copy_of_a_text_in_a_pack_or_in_one_that_is_written_later(tmp_path):
    now_s = [0]
    with Store(tmp_path / "evidence.db", clock=lambda: now_s[0]) as store:
        store.add(numbered(n, f"secret {n}") for n in range(1, 201))
        now_s[0] = 40 * 86_400
        store(numbered(201))
        assert store.prune() == 200
        store.add(map(numbered, range(202, 300)))
        assert refunds(store, "<text 201>") == ["r201"]
    assert b"secret" not in store.path.read_bytes()


def test_a_write_that_was_rolled_back_lends_its_text_to_no_other_run(tmp_path):
    times_s = iter([1e11])
    with Store(tmp_path / "evidence.db", clock=lambda: next(times_s)) as one, Store(one.path) as other:
        with pytest.raises(StopIteration):
            one.add([numbered(1, "退款"), numbered(2)])
        other.add(map(numbered, range(1, 130)))
        times_s = iter(range(9))
        one(numbered(130))
        assert refunds(one) == []
        assert refunds(one, "<text 1>") == ["r1"]


def test_pages_of_a_search_begin_with_the_runs_that_it_names_and_leave_none_out():
    index = indexed(shop(n, session="run-1" if n in (3, 4) else None) for n in (1, 3, 4, 10, 11, 12, 20))
    index.advance("run-1")
    pages = [index.page(Filters(words="run-1"), offset, 2) for offset in (0, 2, 4, 6)]
    assert pages == [(6, [1, 3]), (6, [2, 6]), (6, [5, 4]), (6, [])]
