"""Times, as logs and exports write them."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta
from decimal import Decimal

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
# As seconds this is the year 5138, so a larger number is in milliseconds, microseconds or nanoseconds.
_MAX_EPOCH_S = 10**11


def parse_time_ns(value: object) -> int | None:
    """ISO 8601, a number since the epoch, or JavaScript's [seconds, nanoseconds]. None for anything else."""
    if value is None or isinstance(value, dict):
        return None
    with suppress(ValueError, ArithmeticError, TypeError):
        if isinstance(value, list | tuple):
            seconds, nanoseconds = map(int, value)
            value = Decimal(seconds) + Decimal(nanoseconds).scaleb(-9)
        moment = value if isinstance(value, datetime) else _parse(str(value).strip())
        if isinstance(moment, datetime):
            return (moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH) // timedelta(microseconds=1) * 1000
        for unit_ns in (10**9, 10**6, 10**3, 1):
            if abs(moment) * unit_ns < _MAX_EPOCH_S * 10**9:
                return int(moment * unit_ns)
    return None


def _parse(text: str) -> datetime | Decimal:
    try:
        return Decimal(text)
    except ArithmeticError:
        return datetime.fromisoformat(text.upper())
