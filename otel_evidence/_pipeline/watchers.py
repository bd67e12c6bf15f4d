"""What decorators and the processors in this process share."""

from functools import lru_cache
from typing import TYPE_CHECKING, Protocol
from weakref import WeakValueDictionary, ref

from otel_evidence._privacy import Secrets

if TYPE_CHECKING:  # decorators alone need not load the dialects
    from otel_evidence._pipeline.buffer import Buffer
    from otel_evidence._pipeline.settings import Settings


class Watcher(Protocol):
    @property
    def _buffer(self) -> "Buffer": ...

    @property
    def _settings(self) -> "Settings": ...


_watchers: list[ref[Watcher]] = []
_secrets: WeakValueDictionary[int, Secrets] = WeakValueDictionary()


def register(watcher: Watcher) -> None:
    _watchers.append(ref(watcher, _watchers.remove))


def watchers() -> list[Watcher]:
    return [watcher for weak in _watchers.copy() if (watcher := weak()) is not None]


@lru_cache(maxsize=1024)
def secrets_of(trace_id: int) -> Secrets:
    """A secret that one span of a trace named is also taken out of the spans that merely repeat it."""
    # The cache serves exporters. A run that outlasts it holds on to its own, which is found again here.
    return _secrets.setdefault(trace_id, Secrets())
