"""Fits the weights that say how an amount was worked out. It needs right answers, and no other label."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from corpus import Sample, common
from scipy.optimize import minimize
from scipy.sparse import csr_matrix

from otel_evidence._checker.formulas import Problem, by_chance, formulas

#: In how many domains a word of the answer, or of a key, must occur to be weighed.
WORD_DOMAINS = 6
RIDGE, WORD_RIDGE, LEAST = 1.5, 3.0, 0.05
#: What a weight is without examples. The first round weighs the operands that these put ahead, and the second those
#: that the first does.
START = {"shown": 1.0, "seen 1": 1.0, "seen 2": 0.8, "seen 3": 0.4, "asked user": 1.0, "total": 0.4, "is own": 0.5}
START |= {f"shown {where} {side}": 0.7 for where in ("clause", "statement") for side in ("left", "right")}
START |= {"a year": -3.0, "long": -0.7, "two steps": -4.0, "untied": -1.0, "rounded": -2.0, "scaled": -2.0}
START |= {"unknown": 5.0, "in answer": 6.0, "among 1": 2.0, "among 2": 1.5, "among 3": 0.8, "among 6": -0.4}
# These are plain to any reader, and too rare to be learned: pro-rating, and the rows that a statement describes.
START |= {f"product then quotient by {whole} for money": 4.0 for whole in (12, 30, 365)}
START |= {"rows within a limit": 4.0, "rows alike True True True": 3.5, "rest if the rest": 3.0, "rest": 1.5}
START |= {"seen in a record of the statement": 0.5, "seen in a column of the statement": 0.5}


class Lesson(NamedTuple):
    """One amount of a right answer that no field gives."""

    domain: str
    fold: int
    problem: Problem

    @classmethod
    def of(cls, sample: Sample, problem: Problem) -> "Lesson":
        operands, ready = ([one._replace(facts=()) for one in some] for some in (problem.operands, problem.ready))
        return cls(sample.domain, sample.fold, problem._replace(operands=operands, ready=ready))


def fit(lessons: Sequence[Lesson], folds: Iterable[int]) -> dict[int, dict[str, float]]:
    """For each fold, the weights that were fitted without it."""
    return {
        fold: _round(own, _round(own, START)) for fold in folds if (own := [one for one in lessons if one.fold != fold])
    }


def _round(lessons: Sequence[Lesson], start: Mapping[str, float]) -> dict[str, float]:
    groups: dict[tuple[str, ...], int] = {}
    parts, ends, likelihoods, sizes, used = [], [0], [], [], []
    for lesson in lessons:
        problem = lesson.problem
        found = formulas(problem, start)
        own = [[groups.setdefault(part, len(groups)) for part in one.parts] for one in found]
        for some in own:
            parts += some
            ends.append(len(parts))
        likelihoods += [by_chance(problem), *(problem.low <= one.size <= problem.high for one in found[1:])]
        sizes.append(len(found))
        used.append({at for some in own for at in some})
    signs = list(groups)
    words = (
        (lesson.domain, (sign.partition("'")[2] for at in some for sign in signs[at]))
        for lesson, some in zip(lessons, used, strict=True)
    )
    frequent = common(words, WORD_DOMAINS)
    names: dict[str, int] = {}
    rows = [[names.setdefault(s, len(names)) for s in part if s.partition("'")[2] in frequent] for part in signs]
    flat = [at for row in rows for at in row]
    table = csr_matrix((np.ones(len(flat), np.float32), flat, np.cumsum([0, *map(len, rows)])))
    sums = csr_matrix((np.ones(len(parts), np.float32), parts, ends))
    starts, owner = np.cumsum(sizes) - sizes, np.repeat(np.arange(len(lessons)), sizes)
    likelihood = np.array(likelihoods, np.float32)
    per_domain = Counter(lesson.domain for lesson in lessons)
    weights = np.array([min(1.0, (60 / per_domain[lesson.domain]) ** 0.5) for lesson in lessons])
    ridge = np.array([WORD_RIDGE if "'" in name else RIDGE for name in names])
    seen = np.bincount([at for some in used for at in {name for part in some for name in rows[part]}], None, len(names))
    scale = (0.03 * seen + ridge) ** -0.5  # so that all converge alike

    usual = np.array([START.get(name, 0.0) for name in names])

    def loss(scaled: np.ndarray) -> tuple[float, np.ndarray]:
        learned = scaled * scale
        odds = sums @ (table @ learned.astype(np.float32))
        chances = np.exp(odds - np.maximum.reduceat(odds, starts)[owner]) + 1e-20
        total, right = np.add.reduceat(chances, starts), np.add.reduceat(chances * likelihood, starts)
        slope = chances * ((weights / total)[owner] - likelihood * (weights / right)[owner])
        gradient = table.T @ (sums.T @ slope.astype(np.float32)) + ridge * (learned - usual)
        return -weights @ np.log(right / total) + ridge @ (learned - usual) ** 2 / 2, gradient * scale

    first = np.array([start.get(name, 0.0) for name in names]) / scale
    learned = minimize(loss, first, method="L-BFGS-B", jac=True, options={"maxiter": 60}).x * scale
    return START | {
        name: round(float(w), 2) for name, w in zip(names, learned, strict=True) if abs(w) >= LEAST or name in START
    }
