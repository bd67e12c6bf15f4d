"""How many child processes the machine has room for."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from otel_evidence._service.limits import MIB

#: By then the service's own process, which takes in every span, is the slowest part.
_MAX_CHILDREN = 4
#: Of `--max-memory`. Whoever sets that low has no room for more interpreters either.
_BYTES_PER_CHILD = 128 * MIB


def default_children(max_bytes: int, root: Path = Path("/")) -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    cores = round(min([cores, *_quotas(root)]))
    return min(cores, _MAX_CHILDREN, max_bytes // _BYTES_PER_CHILD) if cores > 1 else 0


def _quotas(root: Path) -> Iterator[float]:
    """The cores that each of our control groups allows, as Docker, Kubernetes and systemd set them."""
    groups = []
    with suppress(OSError):
        groups = [line.split(":", 2) for line in (root / "proc/self/cgroup").read_text("utf-8").splitlines()]
    for _, controllers, path in groups:
        # Version 2 has no name for its one hierarchy. A container sees its own group at the top.
        files = ("cpu.cfs_quota_us", "cpu.cfs_period_us") if controllers else ("cpu.max",)
        for group in (own := Path(path.lstrip("/")), *own.parents):
            with suppress(OSError, ValueError):  # no limit is "max" or -1
                folder = root / "sys/fs/cgroup" / controllers / group
                quota, period = map(int, " ".join((folder / name).read_text("utf-8") for name in files).split())
                if quota > 0:
                    yield quota / period
