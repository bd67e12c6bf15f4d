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


def test_threshold_is_the_lowest_whose_whole_interval_gives_the_rate():
    found = tuning(alerts(0.6, 5, 30) + alerts(0.7, 10, 10) + alerts(0.857, 40, 1) + alerts(0.9, 20, 0), 0.2)
    assert (found.threshold, found.is_shown) == (0.85, True)
    assert found.by_threshold[0.85] == Precision(60, 1)
    assert found.by_rule == {"a": Precision(75, 0), "b": Precision(0, 41)}


def test_threshold_that_only_looks_good_is_marked_as_not_shown():
    found = tuning(alerts(0.6, 0, 10) + alerts(0.9, 18, 3), 0.2)
    assert (found.threshold, found.is_shown) == (0.9, False)


def test_a_handful_of_good_alerts_choose_no_threshold_and_misses_lower_none():
    found = tuning(alerts(0.6, 10, 30) + alerts(0.9, 5, 0) + [Labelled(Label.MISSED, 0.3)] * 50, 0.2)
    assert (found.threshold, list(found.by_threshold), found.missed) == (None, [0.6, 0.9], 50)
