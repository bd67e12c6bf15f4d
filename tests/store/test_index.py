import json
from collections import Counter
from dataclasses import replace
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from otel_evidence._diagnosis.facets import facets
from otel_evidence._store import MemoryStore
from otel_evidence._store.index import Filters, Index
from tests.diagnosis.stories import call, final, shop, told, two_releases
from tests.store.samples import FULLER, TRACE_ID, numbered


def indexed(verdicts, **options):
    store = MemoryStore()
    store.add(verdicts)
    return Index(store.connection, **options)


def search(index, words):
    while index.advance(words) < 1:
        pass
    return [key for _, key, _, _ in index.entries(index.page(Filters(words=words), 0, 50)[1])]


@pytest.mark.parametrize("keys", [["agent", "release"], ["source"], ["finding"], ["finding", "source"]])
def test_a_filter_passes_the_runs_that_stats_counts_in_its_row(keys):
    invented = told(call('a "b"', "c1"), final("x y"), claims=[("x", "unsupported"), ("y", "unsupported", "ok")])
    verdicts = [*two_releases(), invented, told(final("z"), claims=[("z", "unsupported")])]
    index = indexed(verdicts)
    counted = Counter(group for verdict in verdicts for group in facets(verdict).groups(keys))
    for group in product(*map(set, zip(*counted, strict=True))):
        filters = Filters({key: value or "" for key, value in zip(keys, group, strict=True)})
        assert index.page(filters, 0, 1)[0] == counted[group]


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


@pytest.mark.parametrize("name", ["r1", " R1 ", TRACE_ID.upper(), "00000000000000A1", "chat-7", "REF-1", "r1~2", "~2"])
def test_a_run_is_found_by_any_of_its_ids(name):
    assert indexed([numbered(11), FULLER]).find(name) == [2]
