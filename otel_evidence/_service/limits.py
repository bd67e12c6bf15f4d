"""How long the service waits and how much it holds."""

from dataclasses import dataclass

from otel_evidence._formats.limits import MAX_DOCUMENT_BYTES

MIB = 2**20
#: Twice the time for which a Collector goes on sending a batch again.
RESENT_S = 600


@dataclass(frozen=True, slots=True)
class Limits:
    #: Over the SDK's export interval of 5 s, so that another process's spans are in, yet a burst is judged within 15 s.
    settle_s: float = 8.0
    idle_timeout_s: float = 300.0
    max_bytes: int = 512 * MIB
    max_trace_spans: int = 50_000
    #: In a trace that never goes quiet, judged runs are dropped beyond this many spans, or each look would cost more.
    max_kept_spans: int = 1000
    max_refused_traces: int = 20_000
    #: For judging runs at shutdown.
    drain_s: float = 3.0
    #: About 10 and 100 ordinary runs. A quiet service thus starts no child, and a busy one seldom waits on a pipe.
    least_child_bytes: int = 40_000
    child_share_bytes: int = 400_000

    @property
    def max_body_bytes(self) -> int:
        """Of one request, before and after decompression."""
        return min(max(self.max_bytes // 8, MIB), MAX_DOCUMENT_BYTES)

    @property
    def max_waiting_bytes(self) -> int:
        """Of runs that wait for a child process: by default a few seconds of work."""
        return min(self.max_bytes // 64, 16 * MIB)

    @property
    def max_decoded_bytes(self) -> int:
        """The memory that decoding one request may take."""
        return max(self.max_bytes // 2, 4 * MIB)
