import pytest

from otel_evidence._diagnosis.rates import chance_of_rise, interval
from otel_evidence._diagnosis.tuning import Label, Labelled, Precision, tuning


def alerts(score, confirmed, false):
    return [Labelled(Label.CONFIRMED, score, "a")] * confirmed + [Labelled(Label.FALSE_ALARM, score, "b")] * false


@pytest.mark.parametrize(("count", "total", "low", "high"), [(81, 263, 0.2553, 0.3662), (0, 20, 0, 0.1611)])
def test_interval_is_wilsons(count, total, low, high):
    assert interval(count, total) == pytest.approx((low, high), abs=1e-4)


@pytest.mark.parametrize(("counts", "chance"), [((1, 4, 3, 4), 17 / 70), ((0, 4, 4, 4), 1 / 70), ((5, 9, 0, 9), 1)])
def test_chance_of_a_rise_is_fishers(counts, chance):
    assert chance_of_rise(*counts) == pytest.approx(chance)


def test_threshold_is_the_lowest_that_gives_the_rate():
    found = tuning(alerts(0.6, 5, 30) + alerts(0.7, 10, 10) + alerts(0.857, 40, 1) + alerts(0.9, 20, 0), 0.2)
    assert (found.threshold, found.sure_threshold) == (0.7, 0.85)
    assert found.by_threshold[0.85] == Precision(60, 1)
    assert found.by_rule == {"a": Precision(75, 0), "b": Precision(0, 41)}


def test_threshold_that_only_looks_good_is_not_called_sure():
    found = tuning(alerts(0.6, 0, 10) + alerts(0.9, 18, 3), 0.2)
    assert (found.threshold, found.sure_threshold) == (0.9, None)


def test_allowing_more_false_alarms_never_raises_the_threshold():
    labels = alerts(0.5, 17, 70) + alerts(0.67, 4, 11) + alerts(0.72, 3, 4) + alerts(0.75, 17, 3)
    assert [tuning(labels, share).threshold for share in (0.2, 0.3, 0.4, 0.5)] == [0.75, 0.72, 0.72, 0.67]


def test_no_mute_is_advised_for_a_rule_whose_false_alarms_the_threshold_removes():
    labels = alerts(0.6, 0, 30) + alerts(0.9, 20, 0)
    assert tuning(labels, 0.2).poor_rules == {}
    assert tuning(labels + alerts(0.9, 0, 4), 0.2).poor_rules == {"b": Precision(0, 4)}


def test_a_handful_of_good_alerts_choose_no_threshold_and_misses_lower_none():
    found = tuning(alerts(0.6, 10, 30) + alerts(0.9, 5, 0) + [Labelled(Label.MISSED, 0.3)] * 50, 0.2)
    assert (found.threshold, list(found.by_threshold), found.missed) == (None, [0.6, 0.9], 50)
