"""Keeps verdicts, their evidence and people's labels in SQLite."""

from otel_evidence._store.database import StoreError, is_store
from otel_evidence._store.store import MemoryStore, Store

__all__ = ["MemoryStore", "Store", "StoreError", "is_store"]
