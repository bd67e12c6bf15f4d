"""Fits the checker's risk model, cross-validates it by source, and writes otel_evidence/_checker/model.json.

Usage: python benchmarks/train.py DATA [--dry-run]

DATA holds labelled/*.jsonl.gz and replies.jsonl.gz, as docs/accuracy.md describes. Needs numpy and scikit-learn.
"""

import argparse
import gzip
import json
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from sklearn.metrics import roc_auc_score

import otel_evidence as ev
from otel_evidence._checker.answers import DEFAULT_THRESHOLD
from otel_evidence._checker.budget import JUDGING, READING, Budget
from otel_evidence._checker.finals import Judgement
from otel_evidence._checker.risk import bounded

ROOT = Path(__file__).parent.parent
FOLDS = 5
RIDGE = 1.0
#: How much a claim's own label counts beside its answer's.
CLAIM_WEIGHT = 0.3
#: Small sets count double. Those with noisy labels, or with errors that no count of words can see, count less.
SET_WEIGHTS = {"ragtruth_data2txt": 2.0, "ragtruth_qa": 2.0, "ragtruth_summary": 2.0}
SET_WEIGHTS |= {"quintd": 0.5, "wice": 0.3, "summedits": 0.3}


@dataclass
class Example:
    dataset: str
    fold: int
    unsupported: bool
    floor: float
    is_conversation: bool
    features: list[dict[str, float]]
    #: For each claim whether it is unsupported, where that is known.
    labels: list[bool] | None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--dry-run", action="store_true", help="cross-validate and write nothing")
    args = parser.parse_args()

    own = ROOT / "tests" / "checker" / "data"
    examples = [
        *labelled(args.data / "labelled"),
        *replies(args.data / "replies.jsonl.gz"),
        *replies(own / "replies.jsonl.gz"),
        *(example for path in sorted(own.glob("*cases.jsonl")) for example in cases(path)),
    ]
    names = sorted({name for example in examples for features in example.features for name in features})
    report(examples, cross_validate(examples, names))
    if not args.dry_run:
        weights = {name: round(float(weight), 3) for name, weight in zip(names, fit(examples, names), strict=True)}
        model = {"about": "Log-odds that a claim is unsupported. Written by benchmarks/train.py.", "weights": weights}
        (ROOT / "otel_evidence/_checker/model.json").write_text(json.dumps(model, indent=1) + "\n", encoding="utf-8")


def rows(path: Path) -> list[dict]:
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def labelled(folder: Path) -> Iterator[Example]:
    for path in sorted(folder.glob("*.jsonl*")):
        for row in rows(path):
            events = [{"kind": "goal", "text": row["question"]}] if row["question"] else []
            events += [
                {"kind": "observation", "call_id": f"c{n}", **seen} for n, seen in enumerate(row["observations"])
            ]
            events.append({"kind": "final", "text": row["answer"]})
            yield example(path.name.split(".")[0], row["observations"], events, row["unsupported"], row["spans"])


def replies(path: Path) -> Iterator[Example]:
    """Replies count as supported. Of the planted errors only inventions are the model's to find."""
    for row in rows(path):
        conversation = next((event["text"] for event in row["events"] if event["kind"] == "goal"), row["id"])
        yield example("replies", conversation, [*row["events"], {"kind": "final", "text": row["answer"]}], False, [])
        for text in (wrong["answer"] for wrong in row["planted"] if wrong["kind"] == "invention"):
            start = next(
                (at for at, (a, b) in enumerate(zip(text, row["answer"], strict=False)) if a != b), len(row["answer"])
            )
            span = [start + 1, start + len(text) - len(row["answer"]) - 4]
            yield example("replies", conversation, [*row["events"], {"kind": "final", "text": text}], True, [span])


def cases(path: Path) -> Iterator[Example]:
    for row in rows(path):
        if row["status"] in ("supported", "unsupported"):
            evidence = [event.get("text") for event in row["events"] if event["kind"] == "observation"]
            yield example("cases", evidence, row["events"], row["status"] == "unsupported", None)


def example(dataset: str, source: object, events: list[dict], unsupported: bool, spans: list | None) -> Example:
    run = ev.read([{**event, "run_id": "r"} for event in events])[-1]
    final = max(at for at, event in enumerate(run.events) if event.kind == "final")
    observations = [at for at in range(final) if run.events[at].kind == "observation"]
    judgement = Judgement(run, final, observations, Budget(READING), Budget(JUDGING))
    clauses = [ruling.clause for ruling in judgement.rulings]
    labels = None if spans is None else [any(a < c.end and c.start < b for a, b in spans) for c in clauses]
    fold = zlib.crc32(json.dumps(source).encode()) % FOLDS
    return Example(dataset, fold, unsupported, judgement.floor, judgement.is_conversation, judgement.features, labels)


def matrix(examples: list[Example], names: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """A row for each claim, and the example that each belongs to."""
    claims = [[features.get(name, 0.0) for name in names] for one in examples for features in one.features]
    return np.array(claims), np.repeat(np.arange(len(examples)), [len(one.features) for one in examples])


def fit(examples: list[Example], names: list[str]) -> np.ndarray:
    """An answer is unsupported if any claim is: a noisy OR over one logistic model."""
    examples = [one for one in examples if one.features]
    x, owner = matrix(examples, names)
    y = np.array([one.unsupported for one in examples], dtype=float)
    weight = np.array([SET_WEIGHTS.get(one.dataset, 1.0) for one in examples])
    claim_y = np.array([label for one in examples for label in one.labels or [False] * len(one.features)], dtype=float)
    claim_weight = CLAIM_WEIGHT * (weight * [one.labels is not None for one in examples])[owner]

    def loss(w: np.ndarray) -> tuple[float, np.ndarray]:
        logit = x @ w
        surprise = np.logaddexp(0, logit)  # -log P(the claim is supported)
        total = np.bincount(owner, surprise) + 1e-9
        risk = np.exp(logit - surprise)
        value = weight @ ((1 - y) * total - y * np.log(-np.expm1(-total))) + claim_weight @ (surprise - claim_y * logit)
        slope = (weight * (1 - y - y / np.expm1(np.minimum(total, 50))))[owner] * risk + claim_weight * (risk - claim_y)
        return value + RIDGE * w @ w, x.T @ slope + 2 * RIDGE * w

    return minimize(loss, np.zeros(len(names)), jac=True, method="L-BFGS-B").x


def cross_validate(examples: list[Example], names: list[str]) -> np.ndarray:
    """Each answer's score from a model that saw nothing of its source."""
    x, owner = matrix(examples, names)
    scores = np.zeros(len(examples))
    for fold in range(FOLDS):
        w = fit([one for one in examples if one.fold != fold], names)
        risks = -np.expm1(-np.bincount(owner, np.logaddexp(0, x @ w), len(examples)))
        for at, one in enumerate(examples):
            if one.fold == fold:
                scores[at] = bounded(risks[at], one.floor, one.is_conversation)
    return scores


def report(examples: list[Example], scores: np.ndarray) -> None:
    print(f"{'cross-validated':20} {'AUROC':>6} {'precision':>10} {'recall':>7} {'false alarms':>13}")
    for dataset in sorted({one.dataset for one in examples} | {"ragtruth"}):
        chosen = [at for at, one in enumerate(examples) if one.dataset.startswith(dataset)]
        y = np.array([examples[at].unsupported for at in chosen])
        flagged = scores[chosen] >= DEFAULT_THRESHOLD
        auroc = roc_auc_score(y, scores[chosen])
        precision, recall, false_alarms = y[flagged].mean(), flagged[y].mean(), flagged[~y].mean()
        print(f"{dataset:20} {auroc:6.3f} {precision:10.3f} {recall:7.3f} {false_alarms:13.3f}")


if __name__ == "__main__":
    main()
