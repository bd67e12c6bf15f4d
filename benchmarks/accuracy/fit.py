"""Fits the checker's model, and measures it on domains that were left out.

Usage: python benchmarks/accuracy/fit.py DATA [--write] [--rules]

Needs numpy 2, scipy, scikit-learn and sentence-transformers. Every figure comes from `check_answer`, with a model
that was fitted without the answer's fold. docs/accuracy.md says what DATA holds.
"""

import argparse
import json
import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict, replace
from itertools import chain
from pathlib import Path

import aligning
import corpus
import deriving
import fitting
import measures

import otel_evidence as ev
from otel_evidence._checker import check_answer
from otel_evidence._checker.context import align_together, place
from otel_evidence._checker.derivation import derive
from otel_evidence._checker.evidence import EvidenceIndex
from otel_evidence._checker.field_choice import choices, choose_fields
from otel_evidence._checker.scoring import Model, fitted
from otel_evidence._checker.search import find_evidence
from otel_evidence._checker.sources import gather
from otel_evidence._checker.stages import examine, split_claims
from otel_evidence._checker.statements import Statement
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
        clean = [sample for sample in (*samples, *corpus.worked()) if sample.label == "clean"]
        copied, worked = (list(chain(*some)) for some in zip(*pool.map(lessons, clean, chunksize=50), strict=True))
        folds = range(corpus.FOLDS + 1)
        fields, formulas = pool.submit(aligning.fit, copied, folds), deriving.fit(worked, folds)
        readers = {n: Model({}, {}, fields=fields.result()[n], formulas=formulas[n]) for n in folds}
        examples = list(pool.map(example, samples, [readers[sample.fold] for sample in samples], chunksize=50))
    models = {
        n: replace(one, fields=readers[n].fields, formulas=formulas[n]) for n, one in fitting.fit(examples).items()
    }
    usual = [one for one in examples if one.sample.suite in ("real", "typical") and one.sample.label != "unsure"]
    models = fitting.calibrated(models, usual)
    if args.write:
        MODEL.write_text(json.dumps(asdict(models[fitting.ALL]), ensure_ascii=False, indent=0) + "\n", encoding="utf-8")
    print(f"uncertain from {models[fitting.ALL].doubt}, unsupported from {models[fitting.ALL].threshold}", flush=True)

    if args.rules:
        measures.print_rules(examples, models)
    left_out = [[sample for sample in samples if sample.fold == fold] for fold in range(corpus.FOLDS)]
    with ProcessPoolExecutor() as pool:
        judged = pool.map(outcomes, left_out, [models[fold] for fold in range(corpus.FOLDS)])
        measures.print_figures([outcome for fold in judged for outcome in fold])
    measures.print_agreement()


def run_of(sample: corpus.Sample) -> ev.Run:
    events = [*sample.events, {"kind": "final", "text": sample.answer}]
    return ev.read([{**event, "run_id": "r"} for event in events])[-1]


def claims_and_evidence(sample: corpus.Sample) -> tuple[list[Statement], EvidenceIndex]:
    """The gate that the package ships passes over what is surely no claim, as it will in use."""
    run = run_of(sample)
    observed = [at for at, event in enumerate(run.events) if event.kind is Kind.OBSERVATION]
    return split_claims(sample.answer, fitted())[0], EvidenceIndex(list(gather(run, len(run.events) - 1, observed)))


def lessons(sample: corpus.Sample) -> tuple[list[aligning.Lesson], list[deriving.Lesson]]:
    """The weights that the package ships serve only to tell each of the two models what the other makes of a value."""
    claims, evidence = claims_and_evidence(sample)
    aligned, supports = align_together([find_evidence(claim, evidence) for claim in claims], evidence)
    placed = place(choose_fields(aligned, evidence, fitted().fields), supports)
    workings = derive(placed, evidence, fitted().formulas)
    derived = {value for worked in workings for value in worked.derivations}
    new = {one.value for claim in placed for one in claim.alignments if not one.matches}
    problems = [one.problem for worked in workings for value, one in worked.reckonings.items() if value in new]
    copied = [
        aligning.Lesson(
            sample.domain,
            sample.fold,
            choice.alignment.value.sort,
            [words | values for words, values in zip(choice.by_words, choice.by_values, strict=True)],
            choice.offsets,
            len(choice.matches),
            not choice.matches or choice.alignment.value in derived,
        )
        for choice in choices(aligned, evidence)
    ]
    # Answers that were written for their arithmetic would teach that a value seldom comes from a field.
    return copied * (sample.suite != "worked"), [deriving.Lesson.of(sample, problem) for problem in problems]


def example(sample: corpus.Sample, model: Model) -> corpus.Example:
    detected = examine(*claims_and_evidence(sample), model)
    light = [one._replace(proposals=[proposal._replace(facts=()) for proposal in one.proposals]) for one in detected]
    return corpus.Example(replace(sample, events=[]), light)


def outcomes(samples: list[corpus.Sample], model: Model) -> list[measures.Outcome]:
    return [measures.Outcome.of(replace(one, events=[]), check_answer(run_of(one), model=model)) for one in samples]


if __name__ == "__main__":
    main()
