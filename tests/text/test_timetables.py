"""Days and their hours are paired in whichever order they are written."""

import pytest

from otel_evidence._checker.readings import read_field
from otel_evidence._text.timetables import timetable


def read(text, key=""):
    reading = read_field(key, text)
    table = timetable(reading.lowered, reading.values)
    return [(sorted(hours.days), [time.readings[0][0] for time in hours.times]) for hours in table]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Monday to Wednesday 9:00-17:00, Friday 10:00-14:00", [([0, 1, 2], [9, 17]), ([4], [10, 14])]),
        ("9:00-17:00 on Mondays and Fridays, and on Sundays 11:00-15:00", [([0, 4], [9, 17]), ([6], [11, 15])]),
        ("weekends from 10:00 to 16:00", [([5, 6], [10, 16])]),
        ("Monday: closed, Tuesday: 9:00-17:00", [([0], []), ([1], [9, 17])]),
        ("工作日9:00-18:00，周六10:00-16:00", [([0, 1, 2, 3, 4], [9, 18]), ([5], [10, 16])]),
    ],
)
def test_each_group_of_days_gets_its_hours(text, expected):
    assert read(text) == expected


def test_a_key_may_name_the_day():
    assert read("11:00-17:00", key="Thursday") == [([3], [11, 17])]


@pytest.mark.parametrize("text", ["From 9:00 to 17:00", "On Monday 9:00-17:00, and longer on Friday"])
def test_hours_that_cannot_all_be_paired_give_nothing(text):
    assert read(text) == []
