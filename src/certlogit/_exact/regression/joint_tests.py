"""Exact tests that rank the outcomes by their probability or by their score, in any number of dimensions."""

import math
from dataclasses import dataclass

import numpy as np

from certlogit._base.arrays import Floats
from certlogit._base.text import count, listing, p_value, printable
from certlogit._exact.lattice.tilted import log_sum
from certlogit._exact.regression.conditioning import Counts

JOINT_METHODS = ("probability", "score")
_TIE = 1e-10


@dataclass(frozen=True, repr=False)
class ExactTest:
    """`statistic` is the observed outcome's probability or its score. `points` is the size of the support."""

    method: str
    terms: tuple[str, ...]
    statistic: float
    log_pvalue: float
    points: int

    @property
    def pvalue(self) -> float:
        return math.exp(self.log_pvalue)

    def __repr__(self) -> str:
        over = count(self.points, "possible value") + (", so no information" if self.points == 1 else "")
        shown = p_value(self.pvalue, self.log_pvalue)
        return printable(f"Exact {self.method} test of {listing(self.terms)}: p = {shown} ({over})")


def exact_test(counts: Counts, names: tuple[str, ...], null: Floats, method: str) -> ExactTest:
    steps = counts.counted.steps.astype(float)
    tilted = steps @ (null * np.array(counts.steps, dtype=float))
    logs = counts.logs + tilted
    total = log_sum(logs)
    if method == "probability":
        statistic, extreme = math.exp(-total), logs <= _TIE + 1e-14 * np.abs(tilted)
    else:
        scores = _scores(steps, np.exp(logs - total))
        statistic = scores[counts.observed]
        extreme = scores >= statistic * (1 - 10 * _TIE) - _TIE**2
    return ExactTest(method, names, float(statistic), min(float(log_sum(logs[extreme]) - total), 0.0), len(logs))


def _scores(steps: Floats, probabilities: Floats) -> Floats:
    """Each point's squared distance from the mean, in the metric of the covariance, which may be singular."""
    gaps = steps - steps[probabilities.argmax()]
    gaps -= probabilities @ gaps
    gaps /= np.maximum(np.sqrt(probabilities @ gaps**2), 1e-140 * (np.abs(gaps).max(axis=0) + 1))
    correlation = (gaps.T * probabilities) @ gaps
    np.fill_diagonal(correlation, 1)
    return np.vecdot(gaps @ np.linalg.pinv(correlation, rtol=1e-12, hermitian=True), gaps)  # type: ignore[no-any-return]
