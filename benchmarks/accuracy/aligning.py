"""Fits the weights that say which field a value is copied from. It needs right answers, and no other label."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from corpus import common
from scipy.sparse import csr_matrix
from sklearn.feature_extraction import DictVectorizer

from otel_evidence._checker.field_choice import FieldWeights

#: In how many domains a word of the answer, and one of a key, must occur to be weighed.
WORD_DOMAINS, KEY_DOMAINS = 4, 10
#: How hard the weights that all sorts of value share, and each sort's own, are held to zero.
RIDGE, OWN_RIDGE, HIDDEN_RIDGE = 2.0, 6.0, 20.0
LEAST = 0.05
#: How often the field that has a value is not the one meant. More would excuse the very misses that raise false alarms.
BY_CHANCE = 0.0001
#: How far each unit of the network speaks for or against a field.
UNITS = np.repeat(np.float32([0.8, -0.8]), 4)
#: The features must do without the network too, since sure values are spared it.
ALONE = 0.3
EPOCHS, BATCH, RATE = 8, 400, 0.02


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


class _Batch(NamedTuple):
    """A row for each candidate of some lessons."""

    table: csr_matrix
    starts: np.ndarray
    owner: np.ndarray
    sort: np.ndarray
    offsets: np.ndarray
    is_right: np.ndarray
    worth: np.ndarray

    def slope(self, odds: np.ndarray) -> np.ndarray:
        chances = np.exp(odds - np.maximum.reduceat(odds, self.starts)[self.owner]) + 1e-30
        total, right = np.add.reduceat(chances, self.starts), np.add.reduceat(chances * self.is_right, self.starts)
        trust = self.worth * right / (right + BY_CHANCE * total)
        return trust[self.owner] * chances * (1 / total[self.owner] - self.is_right / right[self.owner])


def fit(lessons: Sequence[Lesson], folds: Iterable[int]) -> dict[int, FieldWeights]:
    """For each fold, the weights that were fitted without it."""
    usual = common(((lesson.domain, lesson.features[-1]) for lesson in lessons), WORD_DOMAINS)
    usual |= common(((lesson.domain, chain(*lesson.features)) for lesson in lessons), KEY_DOMAINS)
    vectors = DictVectorizer(dtype=np.float32)
    table = vectors.fit_transform(
        {lesson.sort: 1.0}
        | {name: float(size) for name, size in one.items() if size and ("'" not in name or name in usual)}
        for lesson in lessons
        for one in lesson.features
    )
    names, sorts = vectors.feature_names_, sorted({lesson.sort for lesson in lessons})
    ends, per_domain = np.cumsum([len(lesson.features) for lesson in lessons]), Counter(one.domain for one in lessons)

    def batch(places: np.ndarray) -> _Batch:
        some = [lessons[at] for at in places]
        sizes = np.array([len(lesson.features) for lesson in some])
        rows = np.concatenate([np.arange(ends[at] - size, ends[at]) for at, size in zip(places, sizes, strict=True)])
        owner, sort = np.repeat(np.arange(len(some)), sizes), np.repeat([sorts.index(one.sort) for one in some], sizes)
        offsets, is_right = np.concatenate([one.offsets for one in some]), np.concatenate(list(map(_right, some)))
        worth = np.array([min(1.0, (600 / per_domain[lesson.domain]) ** 0.6) for lesson in some])
        return _Batch(table[rows], np.cumsum(sizes) - sizes, owner, sort, offsets, is_right, worth)

    fitted = {}
    for fold in folds:
        chance = np.random.default_rng(0)
        kept = chance.permutation([at for at, lesson in enumerate(lessons) if lesson.fold != fold])
        batches = [batch(places) for places in np.array_split(kept, len(kept) // BATCH)]
        learned = _descend(batches, np.array(["'" not in name for name in names]), len(sorts), chance)
        shared, own, hidden = np.split(learned.astype(float), [1, 1 + len(sorts)], axis=1)
        linear = {}
        for at, sort in enumerate(sorts):
            used = sum(one.table[one.sort == at].getnnz(axis=0) for one in batches)
            every = zip(names, shared[:, 0] + own[:, at], used, strict=True)
            linear[sort] = {name: round(float(w), 2) for name, w, seen in every if seen and abs(w) >= LEAST}
        units = zip(names, hidden * abs(UNITS), strict=True)
        fitted[fold] = FieldWeights(linear, {name: w.round(2).tolist() for name, w in units if abs(w).max() >= LEAST})
    return fitted


def _descend(batches: Sequence[_Batch], is_plain: np.ndarray, sorts: int, chance: np.random.Generator) -> np.ndarray:
    """With Adam. A column for all sorts, one for each, and one for each unit, which sees no word of an answer."""
    is_free = np.hstack([np.ones((len(is_plain), 1 + sorts)), np.outer(is_plain, np.ones(len(UNITS)))])
    ridge = np.array([RIDGE, *[OWN_RIDGE] * sorts, *[HIDDEN_RIDGE] * len(UNITS)]) / len(batches)
    learned = is_free * chance.normal(0, 0.1, is_free.shape) * (np.arange(len(ridge)) > sorts)
    mean, square, steps = np.zeros_like(learned), np.zeros_like(learned), EPOCHS * len(batches)
    for step, at in enumerate(np.concatenate([chance.permutation(len(batches)) for _ in range(EPOCHS)]), 1):
        batch = batches[at]
        sums, rows = batch.table @ learned, np.arange(len(batch.sort))
        odds, units = sums[:, 0] + sums[rows, 1 + batch.sort] + batch.offsets, np.maximum(sums[:, 1 + sorts :], 0)
        together, slopes = batch.slope(odds + units @ UNITS), np.zeros_like(sums)
        slopes[:, 0] = slopes[rows, 1 + batch.sort] = (1 - ALONE) * together + ALONE * batch.slope(odds)
        slopes[:, 1 + sorts :] = together[:, None] * UNITS * (units > 0)
        gradient = is_free * (batch.table.T @ slopes + ridge * learned)
        mean, square = 0.9 * mean + 0.1 * gradient, 0.99 * square + 0.01 * gradient**2
        rate = RATE * min(1.0, 2 * (1 - step / steps) + 0.01)
        learned -= rate * mean / (1 - 0.9**step) / (np.sqrt(square / (1 - 0.99**step)) + 0.01)
    return learned


def _right(lesson: Lesson) -> list[bool]:
    return [at < lesson.matches for at in range(len(lesson.features) - 1)] + [lesson.may_be_none]
