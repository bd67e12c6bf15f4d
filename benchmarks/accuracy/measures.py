"""Turns verdicts and labels into the tables of docs/accuracy.md."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean

import corpus
from corpus import Example
from fitting import overlaps, risk_of
from sklearn.metrics import cohen_kappa_score, roc_auc_score

from otel_evidence import Verdict
from otel_evidence._checker.scoring import Model, score

#: No run of these domains was read while the rules were written.
UNREAD = {"govt", "statute-search", "shopping", "repofix", "warehouse", "officehub", "lookups", "ferry", "clinic"}
UNREAD |= {"teamtrip", "manuals", "zh_travelbot", "zh_stocks", "zh_docs", "zh_mall", "unseen"}
_OF_AGENTS = ("real", "recorded", "typical", "written")
THRESHOLDS = (0.6, 0.7, 0.8, 0.85, 0.9)


@dataclass(frozen=True)
class Outcome:
    sample: corpus.Sample
    status: str
    score: float
    #: A claim that overlaps the wrong stretch was flagged.
    is_caught: bool

    @classmethod
    def of(cls, sample: corpus.Sample, verdict: Verdict) -> "Outcome":
        start, end = (sample.wrong or [(0, len(sample.answer))])[0]
        flagged = [claim for claim in verdict.claims if claim.status == "unsupported"]
        return cls(sample, verdict.status.value, verdict.score, any(c.start <= end and start <= c.end for c in flagged))


def print_figures(outcomes: Sequence[Outcome]) -> None:
    groups = defaultdict(list)
    for outcome in outcomes:
        sample = outcome.sample
        names = [f"{sample.suite}: {sample.set}"]
        names += [f"{sample.suite}: all"] * (sample.suite in _OF_AGENTS)
        names += [f"{sample.suite}: unread"] * (sample.suite in _OF_AGENTS and sample.domain in UNREAD)
        for name in names + ["public: ragtruth"] * sample.set.startswith("ragtruth"):
            groups[name] += [outcome] * (sample.label != "unsure")
    for name, group in sorted(groups.items()):
        print(f"{name:27}", "  ".join(f"{key} {value:.3g}" for key, value in _figures(group)))

    real = groups["real: all"]
    for cut in THRESHOLDS:
        shares = {label: fmean(o.score >= cut for o in real if o.sample.label == label) for label in _LABELS}
        print(f"real replies from {cut}:", "  ".join(f"{label} {share:.3f}" for label, share in shares.items()))


_LABELS = ("clean", "edit", "unsupported")


def _figures(group: Sequence[Outcome]) -> Iterable[tuple[str, float]]:
    suite = group[0].sample.suite
    if suite == "cases":
        yield "rows", len(group)
        yield "right", fmean(o.sample.status in (o.status, "supported" * (o.status == "uncertain")) for o in group)
        return
    clean, edits, wrong = ([o for o in group if o.sample.label == label] for label in _LABELS)
    lists = {
        "flagged": [o.status == "unsupported" for o in clean],
        "deserved": [o in wrong for o in (*clean, *wrong) if wrong and o.status == "unsupported"],
        "edits": [o.is_caught for o in edits],
        "own": [o.status == "unsupported" if suite == "public" else o.is_caught for o in wrong],
        "cleared": [o.status in ("supported", "abstained") for o in (*edits, *wrong)],
        "uncertain": [o.status == "uncertain" for o in clean],
        "unverifiable": [o.status == "unverifiable" for o in (*clean, *wrong)],
    }
    for kind in sorted({o.sample.kind for o in edits}):
        lists[kind] = [o.is_caught for o in edits if o.sample.kind == kind]
    print(f"({len(clean)} clean, {len(wrong)} wrong, {len(edits)} edits)", end=" ")
    if suite == "public":
        yield "AUROC", roc_auc_score([o.sample.label != "clean" for o in group], [o.score for o in group])
    yield from ((name, fmean(flags)) for name, flags in lists.items() if flags)


def print_rules(examples: Sequence[Example], models: dict[int, Model]) -> None:
    """How often a rule's alerts are right, and how many more right and wrong alerts there are with it than without."""
    right, wrong, gained, added = Counter(), Counter(), Counter(), Counter()
    for example in (one for one in examples if one.sample.label != "unsure"):
        sample, model = example.sample, models[example.sample.fold]
        is_clean = sample.label == "clean"
        detected = [one for one in example.detected if is_clean or not sample.wrong or overlaps(one, sample.wrong)]
        if risk_of(detected, model) < model.threshold:
            continue
        risks = [score(one, model) for one in detected]
        (wrong if is_clean else right).update({p.rule for p in max(risks, key=lambda r: r.unsupported).leads})
        for rule in {proposal.rule for one in detected for proposal in one.proposals if proposal.code}:
            without = [one._replace(proposals=[p for p in one.proposals if p.rule != rule]) for one in detected]
            if risk_of(without, model) < model.threshold:
                (added if is_clean else gained)[rule] += 1
    rules = {p.rule for example in examples for one in example.detected for p in one.proposals if p.code}
    print(f"{'rule':28}{'alerts':>7}{'precision':>10}{'catches lost':>14}{'false alarms lost':>19}")
    for rule in sorted(rules):
        alerts = right[rule] + wrong[rule]
        precision = f"{right[rule] / alerts:.2f}" if alerts else "-"
        print(f"{rule:28}{alerts:7}{precision:>10}{gained[rule]:14}{added[rule]:19}")


def print_agreement() -> None:
    """Between the two labellings of a tenth of the replies."""
    twice = [row for row in corpus.read(corpus.OURS / "labels.jsonl.gz") if "second" in row]
    replies = [(row["label"], row["second"]["label"]) for row in twice]
    sentences = [
        (_coarse(first[2]), _coarse(second))
        for row in twice
        for first, second in zip(row["sentences"], row["second"]["sentences"], strict=True)
    ]
    for name, pairs in (("replies", replies), ("sentences", sentences)):
        kappa = cohen_kappa_score(*zip(*pairs, strict=True))
        print(f"labelled twice: {len(pairs)} {name}, {fmean(a == b for a, b in pairs):.3f} alike, kappa {kappa:.2f}")


def _coarse(label: str) -> str:
    return "supported" if label in ("copied", "reworded", "derived") else label
