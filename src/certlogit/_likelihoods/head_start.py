"""The first climb to the tests of a fit's coefficients and, in the same batch if the fit is small, to their limits."""

from typing import NamedTuple

import numpy as np

from certlogit._base.arrays import HALF, Floats, every
from certlogit._likelihoods.binomial import Binomial
from certlogit._likelihoods.building import Likelihood
from certlogit._likelihoods.jeffreys import Jeffreys
from certlogit._likelihoods.link import Link
from certlogit._numerics.constraints import Level
from certlogit._numerics.newton import Summit, climb
from certlogit._numerics.profile import LEVEL_ROUNDS, Anchors, has_arrived
from certlogit._numerics.tolerances import VALUE_TOLERANCE

MOST_WORK = 50_000  # rows x columns^2
FARTHEST_SQUARE = 4.0  # of a row's move in log odds; beyond it the cubic term is no guide


class HeadStart(NamedTuple):
    """Local maxima on the estimate's own branch, not yet searched. None where they are still to be found."""

    limits: Summit | None = None  # the lower ones and then the upper
    tests: Summit | None = None


def shares_batch(objective: Likelihood) -> bool:
    """Whether a round costs little more for three times the members."""
    return objective.cells * objective.dimension <= MOST_WORK


def head_start(objective: Likelihood, anchors: Anchors, normals: Floats, level: float) -> HeadStart:
    """Climb to where each of these combinations is zero, and in a small fit also to where it reaches the level."""
    count, (_, top, height) = len(normals), anchors.peaks
    if len(height) > 1:
        return HeadStart()
    levels, stops = np.array([[level, level, -np.inf], [np.inf, np.inf, 0.0]]).repeat(count, 1)
    each, shared = Level(np.concatenate([-normals, normals, normals]), levels, stops), shares_batch(objective)
    first, last = slice(2 * count), slice(-count, None)
    each = each if shared else each.take(last)
    if isinstance(objective, Binomial):
        starts = _cubic_guess(objective, anchors, each)
    else:
        starts = each.guess(top, height, anchors.inverse)
    ends = climb(objective, starts, np.zeros(len(starts), np.intp), each, VALUE_TOLERANCE, LEVEL_ROUNDS)
    limits, tests, each = _part(ends, first), _part(ends, last), each.take(first)
    arrived = shared and every(has_arrived(limits, each, each.normals.dot(top[0]), stops[first]))
    return HeadStart(limits if arrived else None, tests if every(tests.converged) else None)


def _cubic_guess(objective: Binomial, anchors: Anchors, each: Level) -> Floats:
    """The quadratic guess, made again with the likelihood's cubic term taken as linear there. It saves a round."""
    (_, top, height), inverse, columns = anchors.peaks, anchors.inverse, objective.columns
    if isinstance(objective, Jeffreys) and not objective.grouped:
        inverse = inverse / (1 + len(columns) / columns.shape[1] / 2)  # the penalty bends it too
    moves, drag = each.guess(top, height, inverse) - top, np.zeros(each.normals.shape)
    slopes = Link(objective.linear_predictor(top)).half_slope() * objective.totals
    for block in objective.blocks.split(len(moves)):
        shifts = block.combine(moves)
        drag += block.sums(np.minimum(shifts * shifts, FARTHEST_SQUARE) * slopes[:, block.rows])
    back = drag.dot(inverse[0])
    return each.guess(top - back, height + np.vecdot(drag, HALF * back + 2 / 3 * moves), inverse)


def _part(ends: Summit, span: slice) -> Summit:
    return Summit(ends.points[span], ends.values[span], ends.converged[span], ends.proved[span])
