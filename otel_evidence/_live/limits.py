"""What a processor may hold, how long it may wait, and its clock."""

import time
from collections.abc import Callable
from typing import NamedTuple


class Limits(NamedTuple):
    open_spans: int = 50_000
    #: For one open run, and for all together.
    run_spans: int = 1_000
    run_bytes: int = 16 << 20
    open_bytes: int = 64 << 20
    #: Runs that wait for their check.
    waiting_runs: int = 10_000
    waiting_bytes: int = 128 << 20
    #: How long a run without content waits for a second tracer's copy of it that has some.
    copy_wait_s: float = 1.0
    #: Whether an answer that would wait long for the judge keeps the rules' verdict.
    sheds_reviews: bool = True
    #: Unsampled spans, held in case their trace is flagged.
    unsampled_bytes: int = 64 << 20
    #: Just under the 1 MiB that a default nginx takes.
    batch_bytes: int = 900_000
    #: Shutdown gives up on work that has made no progress for this long.
    stall_s: float = 10.0
    clock_ns: Callable[[], int] = time.time_ns
