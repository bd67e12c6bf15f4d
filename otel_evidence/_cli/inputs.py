"""The verdicts on what a command was given: trace files, which are judged now, and stores."""

import math
import sys
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from otel_evidence._cli.main import BadInput
from otel_evidence._cli.progress import ProgressBar, terminal
from otel_evidence._formats.runs import iter_runs
from otel_evidence._judging.publish import publish_each
from otel_evidence._judging.settings import Settings
from otel_evidence._judging.verdicts import verdict_on
from otel_evidence._model import Run, Verdict
from otel_evidence._redaction import redact_id, redact_verdict
from otel_evidence._store import Store, is_store
from otel_evidence._store.database import DamageError
from otel_evidence._store.index import Index
from otel_evidence._store.rows import identity, read

if TYPE_CHECKING:
    from rich.console import Console


class Inputs:
    def __init__(self, files: Sequence[str], settings: Settings, encoding: str | None, ids: Sequence[str] = ()) -> None:
        """With `ids`, only the runs that one of them names are taken."""
        self._ids = {form.lower(): name for name in ids for form in forms_of(name, settings)}
        self._ids_found: set[str] = set()
        self._files = list(dict.fromkeys(files))
        self._settings = replace(settings, judge_per_minute=math.inf)
        self._encoding = encoding
        self._damaged: list[str] = []
        self.stores = [file for file in self._files if file != "-" and is_store(file)]
        self.traces = [file for file in self._files if file not in self.stores]

    def verdicts(
        self, console: "Console | None" = None, *, shows_progress: bool = True
    ) -> Generator[Verdict, None, None]:
        """One at a time, with a progress bar on `console` or standard error. Input with no run in it is bad input."""
        progress = ProgressBar(console or terminal(sys.stderr) if shows_progress else None, self.traces)
        count = 0
        try:
            for count, verdict in enumerate(publish_each(self._each_once(progress), self._settings), 1):
                yield verdict
                progress.checked(count)
        finally:
            progress.stop()
        if missing := [name for name in self._ids.values() if name not in self._ids_found]:
            self.refuse_damage()
            advice = advice_on(missing[0], self._settings)
            raise BadInput(f"no run, trace or session {missing[0]!r} in {', '.join(self._files)}{advice}")
        if not count:
            self.refuse_damage()
            hint = "; `otel-evidence doctor FILE` says what is missing" if self.traces else ""
            raise BadInput(f"no agent run in {', '.join(self._files)}{hint}")

    def refuse_damage(self) -> None:
        """For a command that is about to pass: the verdicts that could not be read might have failed it."""
        if self._damaged:
            raise BadInput(f"{self._damaged[0]} is damaged, so not every verdict was read")

    def _each_once(self, progress: ProgressBar) -> Iterator[Run | Verdict]:
        """A run that is in a store and in a trace is taken from the store, whose evidence is whole."""
        settings = self._settings
        stored: set[object] = set()
        for path in self.stores:
            with Store(path) as store:
                earlier = frozenset(stored)
                for verdict in self._wanted_in(store):
                    stored.add(key := _key(verdict) if len(self._files) > 1 else None)
                    if key not in earlier:
                        yield self._under_settings(verdict)
                if store.is_damaged:
                    self._damaged.append(path)
        runs = iter_runs(
            self.traces,
            encoding=self._encoding,
            prompt_evidence=settings.prompt_evidence,
            ignore=settings.ignore,
            on_progress=progress.read,
        )
        for run in filter(self._is_wanted, runs if self.traces else ()):
            if not stored:
                yield run
            elif _key(verdict := verdict_on(run, settings)) not in stored:  # a store knows a run only as redacted
                yield verdict

    def _wanted_in(self, store: Store) -> Iterable[Verdict]:
        """The index finds a run at once, and knows the keys of runs that share an id. An old store has none yet."""
        index = Index(store.connection)
        if self._ids and index.is_complete():
            with suppress(DamageError):
                found = {name: index.find(name) for name in self._ids}
                verdicts = [read(store.connection, row) for row in sorted(set[int]().union(*found.values()))]
                self._ids_found.update(self._ids[name] for name, rows in found.items() if rows)
                return filter(None, verdicts)
        return (verdict for verdict in store.verdicts() if self._is_wanted(verdict.run))

    def _is_wanted(self, run: Run) -> bool:
        named = self._ids.keys() & {name.strip().lower() for name in (run.run_id, run.trace_id, run.session) if name}
        self._ids_found.update(self._ids[name] for name in named)
        return bool(named) or not self._ids

    def _under_settings(self, verdict: Verdict) -> Run | Verdict:
        """A stored verdict stands as it was judged, unless the user is trying another threshold."""
        settings = self._settings
        if settings.threshold is not None and _has_its_text(verdict):
            return verdict.run
        verdict = redact_verdict(verdict, settings.privacy)  # what we print may need to be stricter than the store
        return verdict if settings.mutes is None else settings.mutes.apply(verdict)


def forms_of(name: str, settings: Settings) -> tuple[str, str]:
    """An id as it was given, and as a span or a store has it."""
    return name.strip(), redact_id(name.strip(), settings.privacy)


def advice_on(name: str, settings: Settings) -> str:
    """For an id that was not found."""
    if settings.privacy.redact_key or len(set(forms_of(name, settings))) == 1:
        return ""
    return "; such an id is redacted, so give it as the verdict shows it, or set OTEL_EVIDENCE_REDACT_KEY everywhere"


def _key(verdict: Verdict) -> object:
    return (verdict.trace_id, verdict.run_id, verdict.span_id) if verdict.trace_id else identity(verdict)


def _has_its_text(verdict: Verdict) -> bool:
    return bool(verdict.answer) and any(event.text for event in verdict.run.events)
