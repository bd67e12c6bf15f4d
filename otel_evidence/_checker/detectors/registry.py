"""Every detector, in one list."""

from otel_evidence._checker.detectors import (
    actions,
    cited,
    comparisons,
    outcomes,
    polarity,
    staleness,
    states,
    swaps,
    values,
    wording,
)
from otel_evidence._checker.proposals import Case, Detected, Detector

DETECTORS: tuple[Detector, ...] = (
    values.detect,
    swaps.detect,
    states.detect,
    staleness.detect,
    wording.measures,
    wording.detect,
    polarity.flags,
    polarity.negations,
    polarity.opposites,
    comparisons.counts,
    comparisons.extremes,
    comparisons.orders,
    comparisons.directions,
    outcomes.detect,
    actions.detect,
    actions.denials,
    cited.detect,
)


def detect(case: Case) -> Detected:
    return Detected(case.statement, [proposal for detector in DETECTORS for proposal in detector(case)])
