"""Keeps verdicts and their evidence in SQLite."""

from otel_evidence._store.database import StoreError, is_store
from otel_evidence._store.store import Store

__all__ = ["Store", "StoreError", "is_store"]
