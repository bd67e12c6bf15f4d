"""Time zones as answers and results name them, as hours ahead of UTC."""

import re
from datetime import datetime
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

#: A zone with summer time has two offsets.
_ZONES: dict[tuple[float, ...], str] = {
    (0,): "utc, gmt",
    (0, 1): "london time, uk time, 伦敦时间",
    (1,): "bst",
    (1, 2): "cet, paris time, berlin time, 巴黎时间, 柏林时间",
    (2,): "cest",
    (2, 3): "eet",
    (5.5,): "ist, india time",
    (8,): "sgt, hkt, beijing time, china time, singapore time, 北京时间",
    (9,): "jst, kst, tokyo time, 东京时间",
    (10,): "aest",
    (11,): "aedt",
    (-4,): "edt",
    (-5, -4): "est, et, eastern, new york time, 美东, 纽约时间",
    (-5,): "cdt",
    (-6, -5): "ct, chicago time",
    (-6, 8): "cst",
    (-7,): "mst, pdt",
    (-8, -7): "pst, pt, pacific, 美西",
}
_NAMED = {name: hours for hours, names in _ZONES.items() for name in names.split(", ")}
_NAME = re.compile(rf"(?:utc|gmt) ?([+-][0-9]{{1,2}})|(?<![a-z])({'|'.join(_NAMED)})(?![a-z])")
_REGION = re.compile(r"(?:Africa|America|Asia|Australia|Europe|Pacific)/[A-Z][A-Za-z_]{2,30}")
# What follows the minutes of "07:00:00Z" or "09:00+02:00".
_STAMPED = re.compile(r"(?:(z)|([+-][01][0-9]):?([03]0))$")


def zone_named(lowered: str) -> tuple[float, ...]:
    named = _NAME.search(lowered)
    return () if named is None else (float(named[1]),) if named[1] else _NAMED[named[2]]


def zone_place(lowered: str) -> range:
    named = _NAME.search(lowered)
    return range(*named.span()) if named else range(0)


def zone_stamped(time: str) -> float | None:
    stamp = _STAMPED.search(time) if time.count(":") > 1 else None
    return None if stamp is None else 0.0 if stamp[1] else int(stamp[2]) + int(stamp[2][0] + stamp[3]) / 60


def zones_of_regions(text: str, day: datetime) -> dict[str, float]:
    """By city, for each "Europe/Berlin" in the text."""
    zones = {}
    for region in _REGION.findall(text)[:8]:
        try:
            ahead = ZoneInfo(region).utcoffset(day)
        except ZoneInfoNotFoundError:  # no such place, or a machine without the zone database
            continue
        zones[region.partition("/")[2].replace("_", " ").lower()] = ahead.total_seconds() / 3600 if ahead else 0.0
    return zones
