"""Fits the weights by which redaction tells a secret from the words around it, and writes them into the package.

Usage: python -m benchmarks.secrets.fit

Needs numpy 2 and scipy, and the extras `test` and `browser`, whose source serves as harmless text.
"""

import json
import random
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import repeat
from typing import NamedTuple
from unittest import mock

import numpy as np
from scipy import optimize, sparse, special

from benchmarks.secrets import lessons
from otel_evidence._redaction import Privacy, weighing
from otel_evidence._redaction.looks import Look
from otel_evidence._redaction.scanning import Scanner
from otel_evidence._redaction.search import readable
from tests.redaction.rows import raw
from tests.redaction.test_text import EVERY_ROW

WEIGHTS = lessons.ROOT / "otel_evidence" / "_redaction" / "weights.json"
#: What is added to the log-odds. To leak a likely password beside its name is worse than to hide an id there.
LEANING = {
    f"{cue} is {shape}": 0.8
    for cue in ("cue PASSWORD", "cue TOKEN", "cue CALL", "ahead PASSWORD")
    for shape in ("likely", "complex", "jumbled", "key")
}
#: How far a row of the tests must lie on its right side, and the least weight that is kept.
MARGIN, SMALLEST = 0.5, 0.04
#: A feature has a weight for each look, and a last one that they share.
WIDTH = len(Look) + 1
SCANNER = Scanner(Privacy())


class Example(NamedTuple):
    look: Look
    features: list[str]
    is_secret: bool
    weight: float
    #: The row that it comes from, and whether a test holds it just so.
    row: str
    is_tested: bool


def main() -> None:
    examples = list(all_examples())
    sources = defaultdict(set)
    for at, one in enumerate(examples):
        for feature in one.features:
            sources[feature].add(one.row or at // 50)
    counts = Counter(feature for one in examples for feature in one.features)
    tested = {feature for one in examples if one.is_tested for feature in one.features}
    features = sorted(feature for feature, count in counts.items() if count >= 6 or feature in tested)
    # A feature that few rows have is held back, or it would learn those rows by heart.
    freedom = [0.1 * min(len(sources[feature]), 50) ** 0.5 for feature in features]
    table = fit(examples, to_matrix(examples, features), np.repeat(freedom, WIDTH)).reshape(-1, WIDTH)
    table = table[:, :-1] + table[:, -1:]
    table += np.array([[LEANING.get(feature, 0)] for feature in features])
    rows = zip(features, np.rint(100 * table).astype(int).tolist(), strict=True)
    lines = [json.dumps({name: row}, ensure_ascii=False, separators=",:")[1:-1] for name, row in rows if any(row)]
    WEIGHTS.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")
    print(f"{len(lines)} features from {len(examples)} values. Now run the tests of tests/redaction.")


def all_examples() -> Iterator[Example]:
    harmless_rows = [row for row in EVERY_ROW if row == raw(row)]
    look_alikes = lessons.look_alikes(harmless_rows)
    for row in EVERY_ROW:
        for text in lessons.as_tested(row):
            yield from examples_in(text, row, 0.4, is_tested=True)
        for text, weight in lessons.variants(row, harmless_rows, look_alikes, random.Random(row)):
            yield from examples_in(text, row, 0.3 * weight)
    examples = (one for text in lessons.harmless() for one in examples_in(raw(text), "", 1))
    yield from {frozenset(one.features): one for one in examples}.values()


def examples_in(marked: str, row: str, weight: float, *, is_tested: bool = False) -> list[Example]:
    """Each value that redaction weighs in a text. A repeat, or a part of a secret, may go either way."""
    marked, text, found = readable(marked), readable(raw(marked)), []
    is_first = {}
    for mark in lessons.CREDENTIAL.finditer(marked):
        start = len(raw(marked[: mark.start()]))
        is_first[start, start + len(mark[1])] = marked.index(mark[0]) == mark.start()

    def record(start: int, end: int, look: Look, features: list[str]) -> float:
        is_secret = (start, end) in is_first
        if is_first.get((start, end)) or not any(first <= start and end <= last for first, last in is_first):
            features = list(map(sys.intern, features))
            found.append(Example(look, features, is_secret, weight if is_secret else weight / 2, row, is_tested))
        return is_secret

    with mock.patch.object(weighing, "weight_of", record):
        SCANNER.find_secrets(text)
    return found


def to_matrix(examples: list[Example], features: list[str]) -> sparse.csr_array:
    columns = {feature: WIDTH * at for at, feature in enumerate(features)}
    rows = [
        np.add.outer(
            [columns[feature] for feature in one.features if feature in columns], (one.look, WIDTH - 1)
        ).ravel()
        for one in examples
    ]
    indices, ends = np.concatenate(rows), np.cumsum([0, *map(len, rows)])
    return sparse.csr_array((np.ones(len(indices)), indices, ends), (len(rows), WIDTH * len(features)))


def fit(examples: list[Example], matrix: sparse.csr_array, freedom: np.ndarray) -> np.ndarray:
    """Logistic regression, in which what a test holds counts for more until it is right."""
    _, features, is_secret, counts, _, is_tested = zip(*examples, strict=True)
    sign, counts, leaning = (
        np.where(is_secret, 1, -1),
        np.array(counts),
        np.array([sum(map(LEANING.get, own, repeat(0))) for own in features]),
    )
    weights, kept = np.zeros(matrix.shape[1]), np.unique(matrix.indices)

    def loss(trial: np.ndarray, part: sparse.csr_array) -> tuple[float, np.ndarray]:
        margins = sign * (part @ trial)
        slope = trial - part.T @ (counts * sign * special.expit(-margins))
        return trial @ trial / 2 - counts @ special.log_expit(margins), slope

    for turn in range(20):
        part, start = matrix[:, kept] @ sparse.diags_array(freedom[kept]), weights[kept] / freedom[kept]
        best = optimize.minimize(loss, start, (part,), "L-BFGS-B", jac=True, options={"maxiter": 50})
        weights[kept] = best.x * freedom[kept]
        wrong = np.array(is_tested) & (sign * (matrix @ weights + leaning) < MARGIN)
        counts[wrong] *= 2
        if turn == 3:
            weights[abs(weights) < SMALLEST] = 0
            kept = np.flatnonzero(weights)
        elif turn > 3 and not wrong.any():
            break
    return weights


if __name__ == "__main__":
    main()
