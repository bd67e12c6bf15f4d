import pytest

from otel_evidence._report.timeline import timeline
from tests.diagnosis.stories import action, call, final, observation, refund, told


def test_calls_lie_where_they_ran():
    line = timeline(refund())
    assert (line.duration_ms, line.answer) == (1000, 1)
    assert [(bar.start, bar.end, bar.parallel, bar.critical) for bar in line.bars] == [
        (0.1, 0.3, False, True),
        (0.4, 0.9, True, True),
        (0.41, 0.6, True, False),
    ]


def test_without_times_order_still_shows_parallel_calls():
    events = (action("a", "1"), action("b", "2"), observation("b", "2"), observation("a", "1"), call("c", "3"))
    line = timeline(told(*events))
    assert line.duration_ms is None
    assert [bar.parallel for bar in line.bars] == [True, True, False]


def test_call_that_starts_as_another_ends_is_not_parallel():
    assert not any(bar.parallel for bar in timeline(told(call("a", "1", ms=(0, 5)), call("b", "2", ms=(5, 9)))).bars)


def test_inherited_calls_do_not_stretch_the_axis():
    earlier = call("a", "old", ms=(0, 1), inherited=True)
    verdict = told(earlier, call("b", "new", ms=(9000, 9050)), final("Hi", 9100), start_ns=9000 * 10**6)
    assert timeline(verdict).duration_ms == 100


@pytest.mark.parametrize(
    ("events", "outcome"),
    [
        ([call("a", "1"), final("Hi")], "ignored"),
        ([call("a", "1")], "returned"),
        ([call("a", "1", error="down")], "failed"),
        ([action("a", "1")], "unanswered"),
        ([action("a", "1", gap="hidden")], "hidden"),
        ([call("a", "1", None, gap="hidden"), final("Hi")], "hidden"),
        ([action("a", "1"), final("Hi"), observation("a", "1", "x")], "late"),
    ],
)
def test_each_call_has_an_outcome(events, outcome):
    assert [bar.outcome for bar in timeline(told(*events)).bars] == [outcome]
