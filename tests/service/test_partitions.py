"""The offset logic, on a partition that is a list."""

from dataclasses import replace
from functools import cache

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from otel_evidence._dialects import read_runs
from otel_evidence._model import names
from otel_evidence._service.limits import Limits
from otel_evidence._service.partitions import REMEMBER_S, Checkpoint, Partition
from tests.formats.samples import START_NS
from tests.service.records import run_records

LIMITS = Limits(settle_s=10)


@cache
def spans_of(trace, parent=None):
    return [replace(one, scope=names.SCOPE) for one in run_records(trace, parent=parent)]


def gist(run):
    """What stays the same when an answer is judged before its run span comes."""
    return run.gaps, [event for event in run.events if event.kind in ("action", "observation", "final")]


@st.composite
def logs(draw):
    """Messages in time order, and the run that each trace must give."""
    messages, expected = [], {}
    for trace in range(1, draw(st.integers(2, 7))):
        spans = spans_of(trace, draw(st.sampled_from([None, 900])))
        shape = draw(st.sampled_from(["shuffled", "slow", "never ends"]))
        sent = draw(st.permutations(spans)) if shape == "shuffled" else spans[:3] if shape == "never ends" else spans
        at_s = draw(st.integers(0, 200))
        for one in sent:
            at_s += draw(st.integers(0, 8 if shape == "shuffled" else 100))
            messages.append((at_s, [one]))
        if draw(st.booleans()):  # the sender retries its last batch
            messages.append((at_s + draw(st.integers(0, int(REMEMBER_S))), sent[-2:]))
        [run] = read_runs(sent)
        expected[run.trace_id] = gist(run)
    return sorted(messages, key=lambda message: message[0]), expected


def consume(messages, committed, stop, commit_at, *, live):
    """One worker's life. Returns what it delivered and what it last committed."""
    partition = Partition(LIMITS, Checkpoint.parse(committed.offset, committed.metadata), read_runs)
    delivered = []
    for offset in range(committed.offset, min(stop, len(messages))):
        at_s, records = messages[offset]
        delivered += partition.take(offset, at_s, records)
        if live and offset + 1 < len(messages):
            delivered += idle(partition, messages[offset + 1][0] - at_s)
        if offset in commit_at:
            committed = partition.checkpoint()
    if stop > len(messages):
        delivered += idle(partition, 400)
        committed = partition.checkpoint()
    return delivered, committed


def idle(partition, seconds):
    partition.at_end = True
    return [one for _ in range(seconds) for one in partition.wait(1)]


LIVES = st.lists(st.tuples(st.integers(0, 30), st.sets(st.integers(0, 30), max_size=20), st.booleans()), max_size=4)


# Shrinking a failure takes minutes, and the examples are small already.
@settings(deadline=None, max_examples=80, phases=[Phase.reuse, Phase.generate])
@given(logs(), LIVES)
def test_crashing_anywhere_neither_loses_a_verdict_nor_spoils_one(log, lives):
    messages, expected = log
    committed, seen = Checkpoint(), set()
    for stop, commit_at, live in [*lives, (len(messages) + 1, (), False)]:
        delivered, committed = consume(messages, committed, stop, commit_at, live=live)
        assert all((gist(one.run), one.lost) == (expected[one.run.trace_id], None) for one in delivered)
        assert len({one.run.trace_id for one in delivered}) == len(delivered)
        seen |= {one.run.trace_id for one in delivered}
    assert seen == expected.keys()
    assert committed.offset == len(messages)


def interleaved(count):
    """A run starts each second and takes six."""
    messages = [(trace + 2 * step, [one]) for trace in range(1, count) for step, one in enumerate(spans_of(trace))]
    return sorted(messages, key=lambda message: message[0])


def test_under_steady_load_the_offset_keeps_up_and_little_is_repeated():
    messages = interleaved(200)
    first, committed = consume(messages, Checkpoint(), 600, range(600), live=False)
    second, _ = consume(messages, committed, 10_000, (), live=False)
    assert 600 - 4 * (REMEMBER_S + 20) <= committed.offset < 600
    assert 199 <= len(first) + len(second) <= 199 + 7


def test_a_run_that_never_ends_does_not_make_a_successor_repeat_the_others():
    messages = [(0, spans_of(999)[:2]), *interleaved(50)]
    partition = Partition(LIMITS, Checkpoint(), read_runs)
    delivered = [one for offset, message in enumerate(messages) for one in partition.take(offset, *message)]
    assert len(delivered + idle(partition, 100)) == 49
    assert consume(messages, partition.checkpoint(), 10_000, (), live=False)[0] == []


def test_a_replay_for_the_sake_of_one_run_does_not_start_inside_another():
    observation, action, final, run = spans_of(1)
    messages = [(0, [observation, action, run]), (1, spans_of(2)[:2]), (2, [final])]
    partition = Partition(LIMITS, Checkpoint(), read_runs)
    delivered = [one for offset, message in enumerate(messages) for one in partition.take(offset, *message)]
    assert len(delivered + idle(partition, 200)) == 1
    assert consume(messages, partition.checkpoint(), 10_000, (), live=False)[0] == []


def test_a_successor_keeps_the_promises_of_the_checkpoint_that_it_resumed():
    resumed = Checkpoint(offset=0, settled=9, released=5)
    partition = Partition(LIMITS, resumed, read_runs)
    partition.take(0, 0, spans_of(1))
    assert partition.checkpoint() == resumed


def test_offsets_that_start_over_are_not_taken_for_a_replay():
    partition = Partition(LIMITS, Checkpoint(offset=50, settled=90, released=90), read_runs)
    partition.take(0, 0, spans_of(1))
    assert len(idle(partition, 10)) == 1


@pytest.mark.parametrize(
    ("resumed", "offset", "late_s", "is_doubted"),
    [
        (Checkpoint(), 0, 5, False),
        (Checkpoint(40, 40, 40), 40, 5, False),
        pytest.param(Checkpoint(), 40, 5, True, id="retention"),
        pytest.param(Checkpoint(40), 40, 5, True, id="reset"),
        pytest.param(Checkpoint(40, 40, 40), 40, 200, True, id="sent again"),
    ],
)
def test_a_run_whose_start_may_lie_before_the_first_message_is_doubted(resumed, offset, late_s, is_doubted):
    partition = Partition(LIMITS, resumed, read_runs)
    partition.take(offset, START_NS / 1e9 + late_s, spans_of(1)[2:])
    assert [bool(one.doubt) for one in idle(partition, 20)] == [is_doubted]


def test_a_backlog_or_a_stall_of_our_own_settles_nothing():
    partition = Partition(LIMITS, Checkpoint(), read_runs)
    partition.take(0, 1000, spans_of(1)[2:])
    assert [one for _ in range(60) for one in partition.wait(1)] == []
    partition.at_end = True
    assert partition.wait(60) == []
    partition.take(1, 1002, spans_of(1)[:2])
    assert [one.run for one in idle(partition, 10)] == read_runs(spans_of(1))


@pytest.mark.parametrize("metadata", [None, "", "reset by hand", "[]", '{"settled": null}'])
def test_an_offset_set_by_someone_else_suppresses_nothing(metadata):
    assert Checkpoint.parse(40, metadata) == Checkpoint(40, 0, 0)
