"""Tries again after a failure that may pass."""

from collections.abc import Callable, Iterable
from random import SystemRandom
from typing import TypeVar

T = TypeVar("T")

#: The waits between attempts.
BACKOFF_S = (0.5, 1.0, 2.0, 4.0, 8.0, 16.0, 30.0)
MAX_RETRY_AFTER_S = 600.0

_jitter = SystemRandom()  # the host may have seeded `random`, and expects its sequence undisturbed


class DeliveryError(Exception):
    """One attempt failed. The message is fit for a log: it holds neither the URL nor the endpoint's reply."""

    def __init__(self, reason: str, *, retry: bool, retry_after_s: float = 0.0, status: int | None = None) -> None:
        super().__init__(reason)
        self.retry = retry
        self.retry_after_s = retry_after_s
        #: The HTTP status, if the endpoint answered.
        self.status = status


def retry(attempt: Callable[[], T], pause: Callable[[float], bool], backoff_s: Iterable[float] = BACKOFF_S) -> T:
    """The result of the first attempt that succeeds. `pause` waits, and returns False to give up.

    The last `DeliveryError` is raised if it is final, or if the waits have run out.
    """
    for wait_s in backoff_s:
        try:
            return attempt()
        except DeliveryError as error:
            is_worth_it = error.retry and error.retry_after_s <= MAX_RETRY_AFTER_S
            if not (is_worth_it and pause(max(wait_s * _jitter.uniform(1, 1.2), error.retry_after_s))):
                raise
    return attempt()
