"""A weighted sample of long data, which keeps the rows that can make a second maximum."""

from collections.abc import Callable

import numpy as np

from certlogit._base.arrays import Floats
from certlogit._numerics.matrices import step_metric
from certlogit._optimize.constraints import Fixed

ROWS_PER_LEVERAGE = 16
THIN_SHARE = 0.5  # of the rows; a larger sample saves too little
SHRINKAGE = 4.0  # from each multiple of the log odds to the next
MOST_MULTIPLES = 8
NEAR = 3.0  # log odds within which a row is at the boundary already


def inclusion_probabilities(leverage: Callable[[float], Floats], eta: Floats) -> Floats:
    """For each row or stratum to be in the sample. `leverage` gives theirs at a multiple of the log odds `eta`.

    Shrinking these in steps towards zero finds the rows that are next in line for leverage: those near the boundary,
    the remote ones, and all of a rare indicator's.
    """
    multiples = SHRINKAGE ** -np.arange(MOST_MULTIPLES)
    multiples = multiples[multiples * max(np.median(abs(eta)), 1.0) >= 1]
    probability: Floats = np.minimum(ROWS_PER_LEVERAGE * sum(map(leverage, multiples), leverage(0)), 1)
    return probability


@np.errstate(all="ignore")
def pull_rows(
    x: Floats, eta: Floats, point: Floats, information: Floats, count: int, constraint: Fixed | None
) -> Floats:
    """Each start brings one far row of `x` to the boundary, by the move that is cheapest on the quadratic model.

    A few take the rows with most to add to the penalty. The others take ever dearer rows, at widening intervals.
    """
    inverse = step_metric(information)
    paths = x @ inverse[0]
    if constraint:
        paths = constraint.project(point + paths, inverse) - point
    variance = np.vecdot(paths, x)
    variance[(abs(eta) < NEAR) | ~(variance > 0)] = np.nan  # which sorts last
    steps = np.arange(count - count // 6)
    ranks = np.maximum(steps, np.geomspace(1, len(eta) / 2, len(steps)).astype(np.intp) - 1) % len(eta)
    rows = np.append(np.argsort(-variance)[np.arange(count // 6) % len(eta)], np.argsort(eta**2 / variance)[ranks])
    starts: Floats = point - np.nan_to_num(paths[rows] * ((eta - np.sign(eta)) / variance)[rows, None])
    return starts
