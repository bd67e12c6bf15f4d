"""Fits the weights that say which field a value is copied from. It needs right answers, and no other label."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from corpus import common
from scipy.optimize import minimize
from sklearn.feature_extraction import DictVectorizer

#: In how many domains a word of the answer, and one of a key, must occur to be weighed.
WORD_DOMAINS, KEY_DOMAINS = 4, 10
#: How hard the weights that all sorts of value share, and each sort's own, are held to zero.
RIDGE, OWN_RIDGE = 2.0, 6.0
LEAST = 0.05
#: How often the field that has a value is not the one meant, because the value was worked out or misread.
BY_CHANCE = 0.01


class Lesson(NamedTuple):
    """One value of a right answer."""

    domain: str
    fold: int
    sort: str
    features: Sequence[dict[str, float]]
    offsets: Sequence[float]
    matches: int
    #: No field gives it, or it can also be worked out.
    may_be_none: bool


def fit(lessons: Sequence[Lesson], folds: Iterable[int]) -> dict[int, dict[str, dict[str, float]]]:
    """For each fold, the weights for each sort of value that were fitted without it."""
    usual = common(((lesson.domain, lesson.features[-1]) for lesson in lessons), WORD_DOMAINS)
    usual |= common(((lesson.domain, chain(*lesson.features)) for lesson in lessons), KEY_DOMAINS)
    vectors = DictVectorizer(dtype=np.float32)
    table = vectors.fit_transform(
        {name: float(size) for name, size in one.items() if size and ("'" not in name or name in usual)}
        for lesson in lessons
        for one in lesson.features
    )
    sizes = np.array([len(lesson.features) for lesson in lessons])
    starts, owner = np.cumsum(sizes) - sizes, np.repeat(np.arange(len(lessons)), sizes)
    sorts = sorted({lesson.sort for lesson in lessons})
    sort_of = np.array([sorts.index(lesson.sort) for lesson in lessons])[owner]
    parts = [(rows := np.flatnonzero(sort_of == at), table[rows], table[rows].T.tocsr()) for at in range(len(sorts))]
    offsets = np.concatenate([lesson.offsets for lesson in lessons])
    is_right = np.concatenate([_right(lesson) for lesson in lessons])
    per_domain = Counter(lesson.domain for lesson in lessons)
    worth = np.array([min(1.0, (600 / per_domain[lesson.domain]) ** 0.6) for lesson in lessons])
    ridge = np.array([RIDGE, *[OWN_RIDGE] * len(sorts)])[:, None]
    spread = [np.asarray(part.multiply(part).sum(0)).ravel() for _, part, _ in parts]
    scale = (0.02 * np.array([sum(spread), *spread]) + ridge) ** -0.5  # so that all converge alike

    def loss(scaled: np.ndarray, weights: np.ndarray) -> tuple[float, np.ndarray]:
        learned = scaled.reshape(scale.shape) * scale
        odds = offsets.copy()
        for own, (rows, part, _) in zip(learned[1:], parts, strict=True):
            odds[rows] += part @ (learned[0] + own).astype(np.float32)
        chances = np.exp(odds - np.maximum.reduceat(odds, starts)[owner]) + 1e-30
        total, right = np.add.reduceat(chances, starts), np.add.reduceat(chances * is_right, starts)
        trust = weights * right / (right + BY_CHANCE * total)
        slope = (trust[owner] * chances * (1 / total[owner] - is_right / right[owner])).astype(np.float32)
        each = [transposed @ slope[rows] for rows, _, transposed in parts]
        gradient = np.array([sum(each), *each]) + ridge * learned
        return -weights @ np.log(right / total + BY_CHANCE) + (ridge * learned**2).sum() / 2, (gradient * scale).ravel()

    fitted = {}
    for fold in folds:
        weights = worth * np.array([lesson.fold != fold for lesson in lessons])
        found = minimize(loss, np.zeros(scale.size), (weights,), "L-BFGS-B", jac=True, options={"maxiter": 70})
        shared, *own = found.x.reshape(scale.shape) * scale
        fitted[fold] = {
            sort: {
                name: round(float(w), 2)
                for name, w, seen in zip(vectors.feature_names_, shared + mine, used, strict=True)
                if seen and abs(w) >= LEAST
            }
            for sort, mine, used in zip(sorts, own, spread, strict=True)
        }
    return fitted


def _right(lesson: Lesson) -> list[bool]:
    return [at < lesson.matches for at in range(len(lesson.features) - 1)] + [lesson.may_be_none]
