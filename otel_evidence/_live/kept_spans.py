"""The finished spans that open runs still need, within caps on each run and on all together."""

from otel_evidence._health import count_loss
from otel_evidence._live.limits import Limits
from otel_evidence._live.nodes import Node

TOO_LARGE = "the run had too many spans or too much text to hold, and its oldest spans were dropped"
_FULL = "open runs held too much text, and the largest were emptied"


class KeptSpans:
    """Spans are held by their nearest open ancestor, in its `kept`. The caller holds the lock."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self.bytes = 0
        self._holders: dict[Node, None] = {}

    def count_runs(self) -> int:
        return sum(not any(above.kept for above in node.ancestors()) for node in self._holders.copy())

    def move_up(self, node: Node, holder: Node) -> None:
        """Gives a complete span, and all that it held, to the span above it."""
        node.size_bytes = node.measure()
        if not holder.kept:
            holder.kept = []
            self._holders[holder] = None
        holder.kept += (*node.kept, node)  # type: ignore[operator]
        holder.kept_bytes += node.kept_bytes + node.size_bytes
        self.bytes += node.kept_bytes + node.size_bytes
        holder.answerable |= node.answerable
        holder.lost = holder.lost or node.lost
        self.release(node)

        if len(holder.kept) > self._limits.run_spans or holder.kept_bytes > self._limits.run_bytes:
            self._shed(holder, len(holder.kept) // 2, TOO_LARGE, "run_too_large")
        if self.bytes > self._limits.open_bytes:
            for heavy in sorted(self._holders, key=lambda held: -held.kept_bytes):
                self._shed(heavy, len(heavy.kept), _FULL, "buffer_full")
                if self.bytes < self._limits.open_bytes * 0.9:
                    break

    def release(self, node: Node) -> None:
        if node.kept:
            self.bytes -= node.kept_bytes
            node.kept, node.kept_bytes = (), 0
            del self._holders[node]

    def _shed(self, holder: Node, count: int, lost: str, reason: str) -> None:
        """Drops a run's oldest spans. The run stays open, so its answer still gets a verdict."""
        if not count:
            return
        count_loss(reason, count)
        holder.lost = lost
        if count == len(holder.kept):
            self.release(holder)
            return
        freed = sum(node.size_bytes for node in holder.kept[:count])
        holder.kept = holder.kept[count:]
        holder.kept_bytes -= freed
        self.bytes -= freed
