"""Fits the checker's model, and measures it on domains that were left out.

Usage: python benchmarks/accuracy/fit.py DATA [--write] [--rules]

Needs numpy 2, scipy and scikit-learn. Every figure comes from `check_answer`, with a model that was fitted without
the answer's fold. docs/accuracy.md says what DATA holds.
"""

import argparse
import json
import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict, replace
from pathlib import Path

import corpus
import fitting
import measures

import otel_evidence as ev
from otel_evidence._checker import check_answer
from otel_evidence._checker.evidence import EvidenceIndex
from otel_evidence._checker.scoring import Model, fitted, score
from otel_evidence._checker.sources import gather
from otel_evidence._checker.stages import examine, split_claims
from otel_evidence._model import Kind

MODEL = corpus.ROOT / "otel_evidence" / "_checker" / "model.json"
sys.setrecursionlimit(20_000)  # each statement holds the one before it, and they are pickled


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--write", action="store_true", help="replace the model that the package ships")
    parser.add_argument("--rules", action="store_true", help="print each rule's precision, and the loss without it")
    args = parser.parse_args()

    samples = list(corpus.samples(args.data))
    with ProcessPoolExecutor() as pool:
        examples = list(pool.map(example, samples, chunksize=50))
    models = fitting.fit(examples)
    usual = [one for one in examples if one.sample.suite in ("real", "typical") and one.sample.label != "unsure"]
    risks = [(one.sample, [score(d, models[one.sample.fold]).unsupported for d in one.detected]) for one in usual]
    models = fitting.calibrated(models, risks)
    if args.write:
        MODEL.write_text(json.dumps(asdict(models[fitting.ALL]), ensure_ascii=False, indent=0) + "\n", encoding="utf-8")
    print(f"uncertain from {models[fitting.ALL].doubt}, unsupported from {models[fitting.ALL].threshold}", flush=True)

    if args.rules:
        measures.print_rules(examples, models)
    folds = [[sample for sample in samples if sample.fold == fold] for fold in range(corpus.FOLDS)]
    with ProcessPoolExecutor() as pool:
        judged = pool.map(outcomes, folds, [models[fold] for fold in range(corpus.FOLDS)])
        measures.print_figures([outcome for fold in judged for outcome in fold])
    measures.print_agreement()


def run_of(sample: corpus.Sample) -> ev.Run:
    events = [*sample.events, {"kind": "final", "text": sample.answer}]
    return ev.read([{**event, "run_id": "r"} for event in events])[-1]


def example(sample: corpus.Sample) -> fitting.Example:
    """The gate that the package ships passes over what is surely no claim, as it will in use."""
    run = run_of(sample)
    observed = [at for at, event in enumerate(run.events) if event.kind is Kind.OBSERVATION]
    evidence = EvidenceIndex(list(gather(run, len(run.events) - 1, observed)))
    detected = examine(split_claims(sample.answer, fitted())[0], evidence)
    light = [one._replace(proposals=[proposal._replace(facts=()) for proposal in one.proposals]) for one in detected]
    return fitting.Example(replace(sample, events=[]), light)


def outcomes(samples: list[corpus.Sample], model: Model) -> list[measures.Outcome]:
    return [measures.Outcome.of(replace(one, events=[]), check_answer(run_of(one), model=model)) for one in samples]


if __name__ == "__main__":
    main()
