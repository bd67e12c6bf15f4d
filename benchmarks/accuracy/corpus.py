"""Every labelled answer that the checker is fitted and measured on, in one form."""

import gzip
import json
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from otel_evidence._checker.equality import shared_head
from otel_evidence._checker.proposals import Detected

ROOT = Path(__file__).parents[2]
OURS, TESTS = ROOT / "benchmarks" / "data", ROOT / "tests" / "checker" / "data"
#: Each set of real agents is a fold of its own, so no figure comes from a model that saw its domain.
REAL_SETS = ("agentdojo", "tau2_telecom", "mtrag", "book_zh", "livemcp")
FOLDS = len(REAL_SETS)


@dataclass(frozen=True)
class Sample:
    id: str
    #: "real", "recorded", "typical", "written", "planted", "paired", "cases" or "public".
    suite: str
    set: str
    domain: str
    group: str
    fold: int
    events: list
    answer: str
    #: "clean", "unsupported", "unsure", or "edit" for a clean answer that was made wrong.
    label: str
    #: The wrong stretches; None if only the whole answer has a label.
    wrong: list | None = None
    kind: str = ""
    #: [start, end, label] for each sentence.
    sentences: tuple = ()
    #: The status that a case expects.
    status: str = ""


@dataclass
class Example:
    """A sample, and what the detectors made of each of its claims."""

    sample: Sample
    detected: Sequence[Detected]


def common(found: Iterable[tuple[str, Iterable[str]]], least: int) -> set[str]:
    """The names that occur in so many domains, which keeps any one domain's subject out of a model."""
    domains = defaultdict(set)
    for domain, names in found:
        for name in names:
            domains[name].add(domain)
    return {name for name, seen in domains.items() if len(seen) >= least}


def read(path: Path) -> list[dict]:
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def samples(data: Path) -> Iterator[Sample]:
    ours = {row["id"]: row for row in read(OURS / "labels.jsonl.gz")}
    for name in REAL_SETS:
        for row in read(data / "agents" / f"{name}.jsonl.gz"):
            labels = _merged(row, ours[row["id"]])
            about = ("real", name, row["domain"], row["group"], REAL_SETS.index(name))
            yield from _with_edits(row["id"], about, row["events"][:-1], row["answer"], labels)
    for suite in ("recorded", "typical", "written"):
        for row in read(OURS / f"{suite}.jsonl.gz"):
            name = suite + ("_zh" if row["domain"].startswith("zh") else "_en")
            about = (suite, name, row["domain"], row["id"], _fold(row["domain"].removeprefix("zh_")))
            yield from _with_edits(row["id"], about, row["events"], row["answer"], row)
    for name, path in (("tau", data), ("plain", TESTS), ("harder", OURS)):
        for row in read(path / "replies.jsonl.gz"):
            about = ("planted", name, row["domain"], str(row["id"]), _fold(row["domain"]))
            edits = [_difference(row["answer"], wrong) for wrong in row["planted"]]
            yield from _with_edits(row["id"], about, row["events"], row["answer"], {"label": "clean", "edits": edits})
    for row in read(OURS / "paired.jsonl.gz"):
        about = ("paired", row["domain"], row["domain"], row["id"], _fold(row["id"]))
        edits = [_difference(row["answer"], wrong) for wrong in row["planted"]]
        yield from _with_edits(row["id"], about, row["events"], row["answer"], {"label": "clean", "edits": edits})
    for name, path in (("contract", "cases"), ("contract", "field_cases"), ("more", "more_cases")):
        yield from _cases(name, read(TESTS / f"{path}.jsonl"))
    for path in sorted((data / "labelled").glob("*.jsonl.gz")):
        yield from (_public(path.name.split(".")[0], row) for row in read(path))


def worked() -> Iterator[Sample]:
    """Right answers that are full of arithmetic. They teach how amounts are worked out, and nothing else."""
    for row in read(OURS / "worked.jsonl.gz"):
        about = ("worked", "worked", f"worked {row['domain']}", row["id"], _fold(row["domain"]))
        yield Sample(row["id"], *about, row["events"], row["answer"], "clean", [])


def _merged(row: dict, ours: dict) -> dict:
    """A label that came with the data stands; ours add the sentences."""
    if row["label"] is None:
        return ours
    wrong = [{"start": row["span"][0], "end": row["span"][1], "kind": row["kind"]}] if row.get("span") else []
    more = ours["wrong"] if wrong else []
    return {"label": row["label"], "wrong": wrong + more, "edits": row.get("edits", []), "sentences": ours["sentences"]}


def _with_edits(name: str, about: tuple, events: list, answer: str, labels: dict) -> Iterator[Sample]:
    wrong = [(one["start"], one["end"]) for one in labels.get("wrong", [])]
    kind = labels["wrong"][0]["kind"] if wrong else ""
    sample = Sample(name, *about, events, answer, labels["label"], wrong, kind, tuple(labels.get("sentences", ())))
    yield sample
    for edit in labels["edits"] if labels["label"] == "clean" else ():
        start, text = edit["start"], edit["text"]
        edited = answer[:start] + text + answer[edit["end"] :]
        yield replace(
            sample, answer=edited, label="edit", wrong=[(start, start + len(text))], kind=edit["kind"], sentences=()
        )


def _difference(answer: str, planted: dict) -> dict:
    wrong = planted["answer"]
    start = shared_head(answer, wrong)
    kept = shared_head(answer[start:][::-1], wrong[start:][::-1])
    return {
        "start": start,
        "end": len(answer) - kept,
        "text": wrong[start : len(wrong) - kept],
        "kind": planted["kind"],
    }


def _cases(name: str, rows: list[dict]) -> Iterator[Sample]:
    """Those that turn on the checking of claims, and not on what an answer cites or when it came."""
    for row in rows:
        *events, last = row["events"]
        if (
            last["kind"] == "final"
            and not last.get("source")
            and row["fault"] not in ("citation", "order", "several finals")
        ):
            is_wrong = row["status"] == "unsupported"
            group = json.dumps(events)
            about = ("cases", name, row["fault"], group, _fold(group))
            label, wrong = ("unsupported", None) if is_wrong else ("clean", [])
            yield Sample(row["id"], *about, events, str(last["text"]), label, wrong, status=row["status"])


def _public(name: str, row: dict) -> Sample:
    events = [{"kind": "goal", "text": row["question"]}] if row["question"] else []
    for number, seen in enumerate(row["observations"]):
        call = {"source": seen["source"], "call_id": f"c{number}"}
        events += [{"kind": "action", **call}, {"kind": "observation", **call, "text": seen["text"]}]
    group = str(zlib.crc32(json.dumps(row["observations"]).encode()))
    label, wrong = ("unsupported", row["spans"] or None) if row["unsupported"] else ("clean", [])
    return Sample(row["id"], "public", name, name, group, _fold(group), events, row["answer"], label, wrong)


def _fold(name: str) -> int:
    return zlib.crc32(name.encode()) % FOLDS
