"""The way in. The readers of frameworks' spans load when they are first needed."""

from collections.abc import Iterable, Sequence

from otel_evidence._dialects.conventions.own import run_id_of
from otel_evidence._dialects.decorated import read_decorated
from otel_evidence._dialects.roles import is_marked
from otel_evidence._model import Run, Span, names


def read_runs(
    spans: Iterable[Span], *, prompt_evidence: bool = True, ignore: Sequence[str] = (), above: Sequence[Span] = ()
) -> list[Run]:
    """The runs in the spans of one trace, ordered by their ends. Spans may come in any order, twice, or not at all.

    `ignore` holds shell-style patterns for the names of spans and agents whose model calls are neither answers nor
    evidence. `above` holds the open spans above these, the nearest first, which may name the session.
    """
    spans = list(spans)
    if not any(map(is_marked, spans)):  # most of the traces that a service is sent
        return []
    if run := read_decorated(spans, prompt_evidence, ignore, above):
        return [run]
    from otel_evidence._dialects.runs import read_trace

    return read_trace(spans, prompt_evidence, ignore, above)


def judged_run_ids(spans: Iterable[Span]) -> set[str]:
    """The ids of the runs that have a verdict span already."""
    verdicts = (span for span in spans if span.attributes.get(names.KIND) == names.VERDICT_KIND)
    return set(filter(None, map(run_id_of, verdicts)))
