"""A weighted sample of long data, which keeps the rows that can make a second maximum."""

import numpy as np

from certlogit._base.arrays import Floats, Ints
from certlogit._likelihoods.binomial import Binomial
from certlogit._likelihoods.link import Link
from certlogit._numerics.constraints import Fixed
from certlogit._numerics.matrices import step_metric

ROWS_PER_LEVERAGE = 16
SHRINKAGE = 4.0  # from each multiple of the log odds to the next
MOST_MULTIPLES = 8
NEAR = 3.0  # log odds within which a row is at the boundary already


def sample_rows(objective: Binomial, point: Floats) -> tuple[Ints, Floats]:
    """The rows, and how many of its like each stands for.

    A row's chance follows its leverage with the log odds shrunk in steps towards zero. That finds the rows that are
    next in line for leverage: those near the boundary, the remote ones, and all of a rare indicator's.
    """
    eta = objective.linear_predictor(point[None])
    leverage = np.zeros(eta.shape[1])
    for _ in range(MOST_MULTIPLES):
        leverage += _leverage(objective, eta)
        if np.median(abs(eta)) < SHRINKAGE:
            break
        eta = eta / SHRINKAGE
    chance = np.minimum(ROWS_PER_LEVERAGE * (leverage + _leverage(objective, 0 * eta)), 1)
    rows = np.flatnonzero(np.diff(np.floor(np.cumsum(chance) + 0.5), prepend=0))
    return rows, 1 / chance[rows]


@np.errstate(all="ignore")
def pulled_starts(objective: Binomial, point: Floats, count: int, constraint: Fixed | None) -> Floats:
    """Each start brings one far row to the boundary, by the move that is cheapest on the quadratic model.

    A few take the rows with most to add to the penalty. The others take ever dearer rows, at widening intervals.
    """
    eta, inverse = objective.linear_predictor(point)[0], step_metric(objective.information(point))
    paths = objective.columns.T @ inverse[0]
    if constraint:
        paths = constraint.project(point + paths, inverse) - point
    variance = np.vecdot(paths, objective.columns.T)
    variance[(abs(eta) < NEAR) | ~(variance > 0)] = np.nan  # which sorts last
    steps = np.arange(count - count // 6)
    ranks = np.maximum(steps, np.geomspace(1, len(eta) / 2, len(steps)).astype(np.intp) - 1) % len(eta)
    rows = np.append(np.argsort(-variance)[np.arange(count // 6) % len(eta)], np.argsort(eta**2 / variance)[ranks])
    starts: Floats = point - np.nan_to_num(paths[rows] * ((eta - np.sign(eta)) / variance)[rows, None])
    return starts


@np.errstate(all="ignore")
def _leverage(objective: Binomial, eta: Floats) -> Floats:
    weights = Link(eta).weight * objective.totals
    variance = objective.blocks.quadratic(step_metric(objective.blocks.gram(weights)))
    leverage: Floats = np.fmin(np.fmax(weights * variance, 0), 1)[0]
    return leverage
