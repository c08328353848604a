"""Exact tests that rank the outcomes by their probability or by their score, in any number of dimensions."""

import math

import numpy as np

from certlogit._base.arrays import Floats
from certlogit._base.joint_test import JointTest
from certlogit._exact.lattice.tilted import log_sum
from certlogit._exact.regression.conditioning import Counts

JOINT_METHODS = ("probability", "score")
_TIE = 1e-10


def exact_test(counts: Counts, names: tuple[str, ...], null: Floats, method: str) -> JointTest:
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
    log_p = min(float(log_sum(logs[extreme]) - total), 0.0)
    return JointTest(f"Exact {method} test", names, float(statistic), math.exp(log_p), log_p, points=len(logs))


def _scores(steps: Floats, probabilities: Floats) -> Floats:
    """Each point's squared distance from the mean, in the metric of the covariance, which may be singular."""
    gaps = steps - steps[probabilities.argmax()]
    gaps -= probabilities @ gaps
    gaps /= np.maximum(np.sqrt(probabilities @ gaps**2), 1e-140 * (np.abs(gaps).max(axis=0) + 1))
    correlation = (gaps.T * probabilities) @ gaps
    np.fill_diagonal(correlation, 1)
    return np.vecdot(gaps @ np.linalg.pinv(correlation, rtol=1e-12, hermitian=True), gaps)  # type: ignore[no-any-return]
