"""What a count of answers says about the rate behind it."""

from math import exp, lgamma, sqrt

_Z_95 = 1.959964


def interval(count: int, total: int) -> tuple[float, float]:
    """Wilson's 95% interval for a share, which stays honest for small counts and at 0% and 100%."""
    if not total:
        return 0.0, 1.0
    middle = count + _Z_95**2 / 2
    spread = _Z_95 * sqrt(count * (total - count) / total + _Z_95**2 / 4)
    return max(0.0, (middle - spread) / (total + _Z_95**2)), min(1.0, (middle + spread) / (total + _Z_95**2))


def chance_of_rise(old: int, old_total: int, new: int, new_total: int) -> float:
    """How often a rise at least this large comes about when the rate is the same: Fisher's exact test, one-sided."""
    faults = old + new
    all_ways = _log_ways(old_total + new_total, faults)
    chances = (
        exp(_log_ways(new_total, count) + _log_ways(old_total, faults - count) - all_ways)
        for count in range(new, min(faults, new_total) + 1)
    )
    return min(1.0, float(f"{sum(chances):.9g}"))  # or exactly 1 in 20 could come out as just under it


def _log_ways(total: int, chosen: int) -> float:
    return lgamma(total + 1) - lgamma(chosen + 1) - lgamma(total - chosen + 1)
