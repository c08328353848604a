"""Good starts for a single fit's limits and tests, and the first climb, which in a small fit is one for both."""

from typing import NamedTuple

import numpy as np

from certlogit._base.arrays import HALF, Floats, every
from certlogit._likelihoods.binomial import Binomial
from certlogit._likelihoods.families import Likelihood
from certlogit._likelihoods.jeffreys import Jeffreys
from certlogit._likelihoods.link import Link
from certlogit._numerics.constraints import Fixed, Level
from certlogit._numerics.newton import Summit, climb
from certlogit._numerics.profile import LEVEL_ROUNDS, Anchors, has_arrived
from certlogit._numerics.tolerances import VALUE_TOLERANCE

MOST_WORK = 50_000  # rows x columns^2
FARTHEST_SQUARE = 4.0  # of a row's move in log odds; beyond it the cubic term is no guide
FEWEST_TO_POLISH = 200  # rows for each column; with fewer, better starts save no round
LONGEST_CHORD = 3.0  # in standard errors; a longer step shows that the curvature has changed too much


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
        if not shared and _is_long(objective):
            starts = _chord_step(objective, anchors, each, starts)
    else:
        starts = each.guess(top, height, anchors.inverse)
    ends = climb(objective, starts, np.zeros(len(starts), np.intp), each, VALUE_TOLERANCE, LEVEL_ROUNDS)
    limits, tests, each = _part(ends, first), _part(ends, last), each.take(first)
    arrived = shared and every(has_arrived(limits, each, each.normals.dot(top[0]), stops[first]))
    return HeadStart(limits if arrived else None, tests if every(tests.converged) else None)


def guess_limits(objective: Likelihood, anchors: Anchors, level: Level) -> Floats | None:
    """Starts that save the limits a round, or None."""
    if not isinstance(objective, Binomial) or not _is_long(objective):
        return None
    if len(anchors.inverse) > 1:
        return None
    with np.errstate(invalid="ignore"):
        guess = _cubic_guess(objective, anchors, level)
    return guess if every(np.isfinite(guess)) else None


def _is_long(objective: Binomial) -> bool:
    return objective.cells > FEWEST_TO_POLISH * objective.dimension**2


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


def _chord_step(objective: Binomial, anchors: Anchors, held: Level, starts: Floats) -> Floats:
    """A step of the tests that keeps the maximum's curvature and penalty, and so costs O(nd) and not O(nd^2)."""
    (_, top, height), gradient = anchors.peaks, np.zeros(starts.shape)
    eta, moves = objective.linear_predictor(top), starts - top
    fitted = Link(eta).chance
    for block in objective.blocks.split(len(moves)):
        fall = fitted[:, block.rows] - Link(block.combine(moves) + eta[:, block.rows]).chance
        gradient += block.sums(fall * objective.totals[:, block.rows])
    planes = Fixed(held.normals[:, None], np.zeros((len(moves), 1)))
    step, force = planes.step(starts, height, gradient, anchors.inverse)
    return np.where((np.vecdot(step, force) < LONGEST_CHORD**2)[:, None], starts + step, starts)


def _part(ends: Summit, span: slice) -> Summit:
    return Summit(ends.points[span], ends.values[span], ends.converged[span], ends.proved[span])
