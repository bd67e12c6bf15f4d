from collections import Counter
from itertools import product

import pytest

from otel_evidence._diagnosis.facets import facets
from otel_evidence._store import MemoryStore
from otel_evidence._store.index import Filters, Index
from tests.diagnosis.stories import call, final, told, two_releases
from tests.store.samples import FULLER, TRACE_ID, numbered


def indexed(verdicts, **options):
    store = MemoryStore()
    store.add(verdicts)
    return Index(store.connection, **options)


@pytest.mark.parametrize("keys", [["agent", "release"], ["source"], ["finding"], ["finding", "source"]])
def test_a_filter_passes_the_runs_that_stats_counts_in_its_row(keys):
    invented = told(call('a "b"', "c1"), final("x y"), claims=[("x", "unsupported"), ("y", "unsupported", "ok")])
    verdicts = [*two_releases(), invented, told(final("z"), claims=[("z", "unsupported")])]
    index = indexed(verdicts)
    counted = Counter(group for verdict in verdicts for group in facets(verdict).groups(keys))
    for group in product(*map(set, zip(*counted, strict=True))):
        filters = Filters({key: value or "" for key, value in zip(keys, group, strict=True)})
        assert index.page(filters, 0, 1)[0] == counted[group]


@pytest.mark.parametrize("name", ["r1", " R1 ", TRACE_ID.upper(), "00000000000000A1", "chat-7", "REF-1", "r1~2", "~2"])
def test_a_run_is_found_by_any_of_its_ids(name):
    assert indexed([numbered(11), FULLER]).find(name) == [2]
