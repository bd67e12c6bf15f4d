"""Values are read as people write them."""

import cn2an
import pytest

from otel_evidence._text.numerals import chinese_number
from otel_evidence._text.scanning import find_values
from otel_evidence._text.spelling import fold


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("$3,450.00", [("usd", 3450)]),
        ("about €1.2m", [("eur", 1_200_000)]),
        ("2.4M", [(None, 2_400_000)]),
        ("-1.2%", [("percent", -1.2)]),
        ("3-5 business days", [("duration", 3 * 86400), ("duration", 5 * 86400)]),
        ("an hour and a half", [("duration", 5400)]),
        ("two hundred and five grams", [("mass", 205)]),
        ("１２萬元", [("cny", 120_000)]),
        ("百分之三点五", [("percent", 3.5)]),
        ("零下5度", [("degrees", -5)]),
        ("$2,950-$4,400", [("usd", 2950), ("usd", 4400)]),
        ("two $25 fees", [(None, 2), ("usd", 25)]),
        ("Repeat steps 4 and 5", []),
        ("D5月台", [("identifier", 0)]),
        ("我们一起去，哪一天都行", []),
        ("one of the 2nd options [1]", []),
    ],
)
def test_quantities(text, expected):
    assert [(value.unit, value.size) for value in find_values(fold(text))] == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2026-03-05T14:30:00Z", [(2026, 3, 5), (14, 30)]),
        ("the 5th of March 2026 at 12 am", [(2026, 3, 5), (0, 0)]),
        ("3/5/2026", [(2026, 3, 5), (2026, 5, 3)]),
        ("三月五号下午两点半", [(0, 3, 5), (14, 30)]),
        ("10-12 July", [(0, 7, 10), (0, 7, 12)]),
        ("07/21/90, not 3/4/15", [(0, 7, 21)]),
        ("Fri-Mon", [(4,), (5,), (6,), (0,)]),
        ("it may rain where we sat", []),
    ],
)
def test_dates_and_times(text, expected):
    assert [reading for value in find_values(text) for reading in value.readings] == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("order #A-1042, seat 12A", ["a1042", "12a"]),
        ("see https://www.example.com/t/1.", ["example.com/t/1"]),
        ("Kim@Example.com or +1 (555) 010-0199", ["kim@example.com", "15550100199"]),
        ("a 24-hour, 64MP top-10 phone", []),
    ],
)
def test_codes(text, expected):
    assert [value.name for value in find_values(text) if value.name] == expected


@pytest.mark.parametrize(
    ("text", "hours"),
    [("2:30 at night", [2]), ("11:30 at night", [23]), ("晚上1点", [1]), ("会议在三点。", [3, 15]), ("注意三点", [])],
)
def test_the_hour_follows_the_time_of_day(text, hours):
    assert [hour for value in find_values(text) if value.sort == "time" for hour, _ in value.readings] == hours


def test_chinese_numerals_agree_with_cn2an():
    for number in [*range(1, 1200, 7), 10_005, 25_000, 100_200, 35_000_000, 120_000_304]:
        assert chinese_number(cn2an.an2cn(number)) == number
