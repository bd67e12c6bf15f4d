"""Fits the gate, and the weights of the signals, each once for every fold left out and once on everything."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import telling
from corpus import FOLDS, Example, Sample, common
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from otel_evidence._checker.gate import claim_chance, cues
from otel_evidence._checker.proposals import Detected, Proposal
from otel_evidence._checker.scoring import Model, power_for, score, together
from otel_evidence._checker.suspects import MEASURES, OWN_SETTINGS, suspects

ALL = FOLDS
#: Each suite's weight for one statement. Public sets are many and unlike agents' replies.
WEIGHTS = {"real": 1.0, "recorded": 1.0, "typical": 1.2, "written": 0.5, "planted": 0.35, "public": 0.45}
WEIGHTS |= dict.fromkeys(["paired", "cases"], 1.5)
#: In how many domains a cue must occur for the gate to weigh it, and for the score to.
CUE_DOMAINS, WORDING_DOMAINS = 3, 10
#: In a small run there is little room for a rule to misread, so a miss there counts for more.
MISSED_CASE = 2.0
#: The log odds that these rules start from. They seldom fire, so there are too few examples to learn that from.
RARE_RULES = dict.fromkeys([
    "action.no_lookup", "action.other_code", "address.other_name", "citation.wrong", "hours.conflict",
    "count.not_none", "direction.conflict", "outcome.denies_action", "outcome.failed", "outcome.no_such_failure",
    "outcome.not_all", "outcome.nothing_found", "outcome.other_cause", "outcome.other_count", "rank.reversed",
    "state.denied", "unit.other_currency", "unit.other_period", "unit.other_zone", "user.overruled",
    "value.wrong_equation", "limit.reversed", "outcome.hidden", "count.of_a_page", "unit.other_side",
    "unit.other_half",
], 6.0)  # fmt: skip
RARE_RULES |= {"count.not_as_listed": 7.0, "count.conflict": 3.0, "sum.wrong": 5.5, "time.replaced": 8.0}
RARE_RULES |= {"action.failed": 5.0, "name.variant": 3.0}
#: These are seldom wrong, but once a fault is likely the fit gains too little from making it an alert.
RARE_RULES |= {"action.no_call": 6.5, "action.other_call": 5.5, "action.reversed": 6.0}
#: The same for traits that are plain to any reader, and that too few domains show.
RARE_TRAITS = {
    "action*elsewhere": 2.0, "action*no_write": 0.5, "action*other_party": 1.0,
    "action*own_and_besides": 1.0, "action*own_and_taken": 0.7, "action*own_with_no_new_call": 1.0,
    "name*stem_known": -1.5, "name.misquoted": 1.5, "value*rest_is_copied": 1.0,
    "name*other_names": -0.5, "name*plain": 1.8, "name.variant*of_a_field": 2.0,
    "outcome.denies_action*unable": 2.5, "value*code link": 1.5, "value*code mail": 1.0, "value*code phone": 1.0,
    "value*http_status": -1.5, "value*standard": -3.0, "words.unexplained*reports_nothing": -1.0,
    "phrasing.unexplained*setting.no_result": 6.0,
}  # fmt: skip
POWER = 2.0
#: Set, not learned. The public sets, whose long answers are wrong more often, would teach the opposite of the first
#: two. The fit weighs single claims, and leaves the other two short of an alert on the answer. Each is about as large
#: as it can be without more false alarms on agents' replies.
SET = {"answer.many_claims": -0.25, "answer.many_sums": -0.3, "answer.retells": 0.8, "new.subject": 1.4}
#: Added to a fitted weight. The fit shares an exchange's blame between its two values, which leaves each short.
RAISED = {"swap.exchanged": 0.5}
#: How often an answer is wrong for a reason that no detector sees.
UNSEEN = 0.15
#: The share of clean replies in domains left out that may be flagged, real and typical ones together. The real ones
#: alone would set it too low, since the rules were written with most of them in sight.
FLAGGED = 0.037
#: The share of the real ones that may be doubted.
DOUBTED = 0.345


class Bag(NamedTuple):
    """Statements of which at least one is wrong, or none is."""

    sample: Sample
    detected: Sequence[Detected]
    is_wrong: bool
    weight: float
    #: The signals that the answer had before it was made wrong, which therefore are not its fault.
    innocent: frozenset[tuple] = frozenset()


def fit(examples: Sequence[Example]) -> dict[int, Model]:
    """The model that has not seen fold n, for each n; under `ALL`, the one that has seen everything."""
    sentences = list(_sentences(examples))
    words = telling.fit(examples, range(FOLDS + 1))
    models = {n: Model(_gate(sentences, n), {}, POWER, telling=words[n]) for n in words}
    bags = list(_bags(examples))
    rows, bag_of = [], []
    for at, bag in enumerate(bags):
        model = models[bag.sample.fold]  # the weights must meet the gate as it behaves on text that it has not seen
        for detected in bag.detected:
            for suspect in suspects(detected, claim_chance(detected.statement, model.gate), model.gate, model.telling):
                if {_mark(detected, proposal) for proposal in suspect.proposals} <= bag.innocent:
                    continue
                rows.append({feature: float(size) for _, feature, size in suspect.features if feature not in SET})
                bag_of.append(at)
    vectors = DictVectorizer()
    usual = common(((bags[at].sample.domain, row) for at, row in zip(bag_of, rows, strict=True)), WORDING_DOMAINS)
    table = vectors.fit_transform({name: row[name] for name in row if name[0] != "'" or name in usual} for row in rows)
    names = vectors.feature_names_
    wrong = np.array([bag.is_wrong for bag in bags])
    for n in models:
        weights = np.array([bag.weight * (bag.sample.fold != n) for bag in bags])
        learned = _noisy_or(table, np.array(bag_of), wrong, weights, names)
        raised = ((name, float(w) + RAISED.get(name, 0.0)) for name, w in zip(names, learned, strict=True))
        kept = {name: round(w, 2) for name, w in raised if abs(w) >= 0.02}
        models[n] = replace(models[n], weights=kept | SET)
    return models


def calibrated(models: dict[int, Model], answers: Sequence[Example]) -> dict[int, Model]:
    """Each of `answers` is scored by the model that left its domain out."""
    odds = np.array([_log_odds(risk_of(one.detected, models[one.sample.fold])) for one in answers])
    wrong = np.array([one.sample.label != "clean" for one in answers])
    line = LogisticRegression(C=100).fit(odds[:, None], wrong)
    slope, shift = round(float(line.coef_[0, 0]), 3), round(float(line.intercept_[0]), 3)
    is_real = np.array([one.sample.suite == "real" for one in answers])
    cuts = np.quantile(odds[~wrong & is_real], 1 - DOUBTED), np.quantile(odds[~wrong], 1 - FLAGGED)
    doubt, threshold = (round(1 / (1 + math.exp(-slope * cut - shift)), 2) for cut in cuts)
    scale = {"slope": slope, "shift": shift, "power": round(POWER / slope, 3), "doubt": doubt, "threshold": threshold}
    return {n: replace(model, **scale) for n, model in models.items()}


def risk_of(claims: Sequence[Detected], model: Model) -> float:
    return together((score(one, model).unsupported for one in claims), power_for(claims, model))


def overlaps(detected: Detected, stretches: Iterable[Sequence]) -> bool:
    statement = detected.statement
    return any(
        start < statement.end + (start == end) and statement.start < end + (start == end)
        for start, end, *_ in stretches
    )


def _bags(examples: Sequence[Example]) -> Iterable[Bag]:
    sizes = Counter((e.sample.set, e.sample.group) for e in examples if e.sample.label != "edit")
    before: frozenset[tuple] = frozenset()
    for example in examples:
        sample = example.sample
        if sample.label != "edit":  # its edits follow it
            before = frozenset(_mark(one, proposal) for one in example.detected for proposal in one.proposals)
        innocent = before if sample.label == "edit" else frozenset()
        weight = WEIGHTS[sample.suite]
        if sample.suite == "real":  # replies to one task repeat each other
            weight /= max(1, sizes[sample.set, sample.group] / 6) ** 0.5
        if sample.wrong is None:
            yield Bag(sample, example.detected, True, weight * (MISSED_CASE if sample.suite == "cases" else 1))
            continue
        hits = {
            tuple(at for at, one in enumerate(example.detected) if overlaps(one, [wrong])) for wrong in sample.wrong
        }
        for hit in filter(None, sorted(hits)):
            yield Bag(sample, [example.detected[at] for at in hit], True, weight, innocent)
        doubtful = [*sample.wrong, *(one for one in sample.sentences if one[2] in ("unsure", "unsupported"))]
        sound = [one for one in example.detected if not overlaps(one, doubtful)]
        if sound and sample.label != "edit":
            # Where an answer has one fault, its labeller looked less hard at the rest.
            yield Bag(sample, sound, False, weight * (1.0 if sample.label == "clean" else 0.5))


def _mark(detected: Detected, proposal: Proposal) -> tuple:
    """What a signal is known by in two versions of an answer."""
    is_of_clause = proposal.rule.startswith(("words.", "phrasing.", "action."))
    about = proposal.traits.get("new") if is_of_clause else detected.statement.text[proposal.start : proposal.end]
    return proposal.rule, about, round(proposal.strength, 2)


def _noisy_or(table, bag_of: np.ndarray, wrong: np.ndarray, weights: np.ndarray, names: list[str]) -> np.ndarray:
    """A bag is wrong if any of its suspects is, or for a reason that no detector sees."""
    usual, ridge = map(np.array, zip(*map(_prior, names), strict=True))
    scale = (0.02 * np.asarray(table.multiply(table).sum(0)).ravel() + ridge) ** -0.5  # so that all converge alike
    transposed = table.T.tocsr()

    def loss(scaled: np.ndarray) -> tuple[float, np.ndarray]:
        learned = scaled * scale
        odds = table @ learned
        hazard = np.bincount(bag_of, np.logaddexp(0, odds), len(wrong)) + UNSEEN
        cost = np.where(wrong, -np.log(-np.expm1(-hazard)), hazard)
        slope = weights * np.where(wrong, -1 / np.expm1(np.minimum(hazard, 50)), 1.0)
        gradient = transposed @ (slope[bag_of] * expit(odds)) + ridge * (learned - usual)
        return weights @ cost + ridge @ (learned - usual) ** 2 / 2, gradient * scale

    return (
        minimize(
            loss,
            usual / scale,
            jac=True,
            method="L-BFGS-B",
            bounds=[(None, 0 if "*gate." in name and name.count("*") == 1 else None) for name in names],
            options={"maxiter": 120},
        ).x
        * scale
    )


def _prior(name: str) -> tuple[float, float]:
    """What a weight is without examples, and how hard it is held to that."""
    if name in RARE_TRAITS:
        return RARE_TRAITS[name], 8.0
    if name.partition("*")[0] in RARE_RULES:
        return RARE_RULES.get(name, 0.0), 4.0
    if name.endswith("*prior"):
        return -2.0, 0.05
    if name.startswith("'"):
        return 0.0, 3.0
    if name.endswith(OWN_SETTINGS):
        return 0.0, 1.5  # the public sets have examples enough
    # These rules have many traits, and most of what those say is shared with the other rules of their kind.
    firmness = 4.0 if name.startswith(("value.", "swap.", "name.")) and "*" in name else 1.0
    if name.endswith(("*setting.small", "*setting.no_result")):
        return 0.0, 4.0 * firmness  # small runs are much alike in every domain
    # What depends on the kind of evidence or answer carries over to other domains least.
    return 0.0, firmness * (24.0 if any(f"*{part}" in name for part in MEASURES) else 2.0)


def _sentences(examples: Sequence[Example]) -> Iterable[tuple[Sample, list[str], bool]]:
    """Each distinct statement that is labelled as a claim or as none."""
    seen = set()
    for example in examples:
        sample = example.sample
        for detected in example.detected:
            labels = {
                one[2] == "no_claim" for one in sample.sentences if one[2] != "unsure" and overlaps(detected, [one])
            }
            if sample.label == "edit" and sample.kind in ("action", "invention") and overlaps(detected, sample.wrong):
                labels = {False}
            elif sample.status == "abstained" or (sample.status and len(example.detected) == 1):
                labels = {sample.status == "abstained"}
            elif sample.set == "citecheck" and len(seen) % 3 == 0:
                labels = {False}
            if len(labels) == 1 and detected.statement.lowered not in seen:
                seen.add(detected.statement.lowered)
                yield sample, cues(detected.statement), not labels.pop()


def _gate(sentences: Sequence[tuple[Sample, list[str], bool]], fold: int) -> dict[str, float]:
    kept = [one for one in sentences if one[0].fold != fold]
    sizes = Counter(sample.set for sample, _, _ in kept)
    usual = common(((sample.domain, found) for sample, found, _ in kept), CUE_DOMAINS)
    bags = [{cue: len(found) ** -0.25 for cue in found if cue in usual} for _, found, _ in kept]
    weights = [min(2.0, (1000 / sizes[sample.set]) ** 0.5) for sample, _, _ in kept]
    return _linear(bags, [is_claim for _, _, is_claim in kept], weights, strength=2.0, least=0.12)


def _linear(bags, labels, weights, *, strength: float, least: float) -> dict[str, float]:
    vectors = DictVectorizer()
    line = LogisticRegression(C=strength, max_iter=300).fit(vectors.fit_transform(bags), labels, sample_weight=weights)
    learned = zip(vectors.feature_names_, line.coef_[0], strict=True)
    return {"": round(float(line.intercept_[0]), 2)} | {
        name: round(float(w), 2) for name, w in learned if abs(w) >= least
    }


def _log_odds(risk: float) -> float:
    risk = min(max(risk, 1e-4), 1 - 1e-6)
    return math.log(risk / (1 - risk))
