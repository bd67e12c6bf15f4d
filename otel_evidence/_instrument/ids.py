"""Ids that differ between processes, without a system call for each."""

import os
import random
import time

# Our own generator: the host may seed the shared one, and expects its sequence undisturbed.
_random = random.Random()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_random.seed)


def new_id() -> str:
    """Sixteen hex digits. The time keeps apart the copies of a process that no fork hook saw, such as uWSGI's."""
    return (_random.getrandbits(64) ^ time.time_ns()).to_bytes(8).hex()
