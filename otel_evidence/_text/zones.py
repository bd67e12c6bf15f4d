"""Time zones as answers and results name them, as hours ahead of UTC."""

import re
from datetime import datetime
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

_NAMED = {
    "utc": (0,),
    "gmt": (0,),
    "bst": (1,),
    "cet": (1, 2),
    "cest": (2,),
    "eet": (2, 3),
    "ist": (5.5,),
    "sgt": (8,),
    "hkt": (8,),
    "jst": (9,),
    "kst": (9,),
    "aest": (10,),
    "aedt": (11,),
    "北京时间": (8,),
    "est": (-5, -4),
    "edt": (-4,),
    "et": (-5, -4),
    "cst": (-6, 8),
    "cdt": (-5,),
    "ct": (-6, -5),
    "mst": (-7,),
    "pst": (-8, -7),
    "pdt": (-7,),
    "pt": (-8, -7),
    "eastern": (-5, -4),
    "pacific": (-8, -7),
    "美东": (-5, -4),
}
_NAME = re.compile(rf"(?:utc|gmt) ?([+-][0-9]{{1,2}})|(?<![a-z])({'|'.join(_NAMED)})(?![a-z])")
_REGION = re.compile(r"(?:Africa|America|Asia|Australia|Europe|Pacific)/[A-Z][A-Za-z_]{2,30}")
# What follows the minutes of "07:00:00Z" or "09:00+02:00".
_STAMPED = re.compile(r"(?:(z)|([+-][01][0-9]):?([03]0))$")


def zone_named(lowered: str) -> tuple[float, ...]:
    named = _NAME.search(lowered)
    return () if named is None else (float(named[1]),) if named[1] else _NAMED[named[2]]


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
