"""What Linux says of a process, and work for the service's children."""

import os
import signal
from contextlib import contextmanager, suppress
from pathlib import Path


def children_of(pid):
    pids = (int(folder.name) for folder in Path("/proc").glob("[0-9]*"))
    return [one for one in pids if _parent_of(one) == pid]


def is_alive(pid):
    return _parent_of(pid) is not None


@contextmanager
def stopped(pids):
    assert pids
    for pid in pids:
        os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        for pid in pids:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGCONT)


def pids_of(children):
    return [child._process.pid for child in children._all if child._process]


def where(_):
    return os.getpid()


def fail_outside(pid):
    assert pid == os.getpid()
    return pid


def die_outside(pid):
    if pid != os.getpid():
        os.kill(os.getpid(), signal.SIGKILL)
    return pid


def never_end(path):
    Path(path).write_text(str(os.getpid()), encoding="utf-8")
    while True:
        pass


def _parent_of(pid):
    with suppress(OSError):
        state, parent = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[:2]
        return None if state == b"Z" else int(parent)
    return None
