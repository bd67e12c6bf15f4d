"""What decorators and the processors in this process share."""

from functools import lru_cache, partial
from typing import TYPE_CHECKING, Protocol
from weakref import ref

from otel_evidence._redaction import Secrets

if TYPE_CHECKING:  # decorators alone need not load the dialects
    from otel_evidence._judging.settings import Settings
    from otel_evidence._live.buffer import Buffer


class Watcher(Protocol):
    @property
    def _buffer(self) -> "Buffer": ...

    @property
    def _settings(self) -> "Settings": ...


_watchers: list[ref[Watcher]] = []
_secrets: dict[int, ref[Secrets]] = {}  # a WeakValueDictionary, which is Python, would cost each trace far more


def register(watcher: Watcher) -> None:
    _watchers.append(ref(watcher, _watchers.remove))


def watchers() -> list[Watcher]:
    return [watcher for weak in _watchers.copy() if (watcher := weak()) is not None]


@lru_cache(maxsize=1024)
def secrets_of(trace_id: int) -> Secrets:
    """A secret that one span of a trace named is also taken out of the spans that merely repeat it."""
    # The cache serves exporters. A run that outlasts it holds on to its own, which is found again here.
    weak = _secrets.get(trace_id)
    if weak is None or (secrets := weak()) is None:
        secrets = Secrets()
        _secrets[trace_id] = ref(secrets, partial(_secrets.pop, trace_id))
    return secrets
