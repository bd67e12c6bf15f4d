"""Files and request bodies become spans, log records and events. Untyped JSON stops here."""

from otel_evidence._formats.files import read_file
from otel_evidence._formats.records import Batch, ListedEvent, LogRecord, Record, join_logs, size_of

__all__ = ["Batch", "ListedEvent", "LogRecord", "Record", "join_logs", "read_file", "size_of"]
