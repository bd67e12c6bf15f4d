"""Fits how much it speaks against an answer that the evidence lacks one of its words.

Two things tell: how seldom right answers use the word without the evidence, and how often it is part of a fault where
they do. Both are fitted to the word's vector, so that a word which no answer has gets the value of its like.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import vectors
from corpus import Example
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from otel_evidence._text.meanings import related
from otel_evidence._text.words import GENERAL, terms

#: English words above this are left out of the model, which takes any that it lacks for rare.
MOST = 1.6
_FORMS = 4


class Use(NamedTuple):
    """One word of one answer."""

    fold: int
    #: Uses that share this are much alike, and count for little more than one.
    source: str
    term: int
    is_so: bool


def fit(examples: Sequence[Example], folds: Iterable[int]) -> dict[int, dict[str, float]]:
    """For each fold, the value of each term that was fitted without it. Over all new words it has mean 0, spread 1."""
    known, table = _terms()
    index = {term: at for at, term in enumerate(known)}
    given, faulty = [], []
    for example in examples:
        sample = example.sample
        source = sample.set + sample.group[-1] if sample.suite == "public" else sample.domain
        for term, is_new, is_wrong in _words(example):
            if term in index and sample.label == "clean":
                given.append(Use(sample.fold, source, index[term], not is_new))
            if term in index and is_new and sample.wrong is not None and (is_wrong or sample.label != "edit"):
                faulty.append(Use(sample.fold, source, index[term], is_wrong))
    fitted = {}
    for fold in folds:
        new = [use.term for use in faulty if use.fold != fold]
        parts = _odds(given, fold, table, is_own_kept=True), _odds(faulty, fold, table, is_own_kept=False)
        both = sum(odds / odds[new].std() for odds in parts)
        values = zip(known, (both - both[new].mean()) / both[new].std(), strict=True)
        fitted[fold] = {term: round(float(size), 1) for term, size in values if size < MOST or not term.isascii()}
    return fitted


def _words(example: Example) -> Iterator[tuple[str, bool, bool]]:
    for detected in example.detected:
        for word in detected.statement.words:
            is_new = word.term in detected.new
            place = detected.statement.in_answer(word.start, word.end) if is_new else slice(0, 0)
            yield word.term, is_new, any(a < place.stop and place.start < b for a, b in example.sample.wrong or ())


def _terms() -> tuple[list[str], np.ndarray]:
    """For each term, the direction of its commonest forms, how rare it is, and which of our tables have it."""
    words, table = vectors.load()
    is_chinese = np.array([not word.isascii() for word in words])
    ranks = np.zeros(len(words))
    for language in (is_chinese, ~is_chinese):
        table[language] -= table[language].mean(0)
        ranks[language] = np.arange(language.sum())
    table /= np.linalg.norm(table, axis=1, keepdims=True)
    forms = defaultdict(list)
    for at, word in enumerate(words):
        if len(own := terms(word)) == 1 and len(min(own)) > 1:
            forms[min(own)].append(at)
    means = np.array([table[places[:_FORMS]].mean(0) for places in forms.values()])
    rarity = [np.log(ranks[places[0]] + 300) / 4 - 2 for places in forms.values()]
    listed = np.array([(not term.isascii(), term in GENERAL, bool(related(term))) for term in forms])
    return list(forms), np.column_stack([3 * means / np.linalg.norm(means, axis=1, keepdims=True), rarity, listed / 2])


def _odds(uses: Sequence[Use], fold: int, table: np.ndarray, *, is_own_kept: bool) -> np.ndarray:
    """The log odds for each term. Where it has many uses, its own record may correct what its vector says."""
    by_source = defaultdict(lambda: [0, 0])
    for use in uses:
        if use.fold != fold:
            by_source[use.source, use.term][use.is_so] += 1
    counts = np.zeros((len(table), 2))
    for (_, term), pair in by_source.items():
        counts[term] += np.array(pair) / sum(pair) ** 0.6
    used = np.flatnonzero(counts.sum(1))
    counts = counts[used] / counts[used].sum(1, keepdims=True) ** 0.25
    line = LogisticRegression(C=0.1, max_iter=200)
    line.fit(np.vstack([table[used]] * 2), np.repeat([0, 1], len(used)), sample_weight=counts.T.ravel())
    odds = line.decision_function(table)
    if is_own_kept:
        share, total = expit(odds[used]), counts.sum(1)
        odds[used] += (counts[:, 1] - share * total) / (1 + total * share * (1 - share))
    return odds
