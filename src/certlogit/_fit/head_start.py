"""Good starts for a single fit's limits and tests, and the first iterations, which in a small fit serve both."""

from typing import NamedTuple

import numpy as np

from certlogit._base.arrays import Floats, every
from certlogit._families.binomial.jeffreys import Jeffreys
from certlogit._families.binomial.objective import Binomial
from certlogit._families.family import Likelihood
from certlogit._families.link import Link
from certlogit._optimize.constraints import Fixed, Level
from certlogit._optimize.newton import NewtonResult, newton
from certlogit._optimize.profile import LEVEL_ROUNDS, Curvatures, has_arrived
from certlogit._optimize.tolerances import VALUE_TOLERANCE

MOST_WORK = 50_000  # rows x columns^2
FARTHEST_SQUARE = 4.0  # of a row's move in log odds; beyond it the cubic term is no guide
FEWEST_TO_POLISH = 200  # rows for each column; with fewer, better starts save no round
LONGEST_CHORD = 3.0  # in standard errors; a longer step shows that the curvature has changed too much


class HeadStart(NamedTuple):
    """Local maxima on the estimate's own branch, not yet searched. None where they are still to be found."""

    limits: NewtonResult | None = None  # the lower ones and then the upper
    tests: NewtonResult | None = None


def shares_batch(objective: Likelihood) -> bool:
    """Whether a round costs little more for three times the members."""
    return objective.cells * objective.dimension <= MOST_WORK


def head_start(objective: Likelihood, curvatures: Curvatures, normals: Floats, level: float) -> HeadStart:
    """Iterate to where each of these combinations is zero, and in a small fit also to where it reaches the level."""
    count, (_, top, height) = len(normals), curvatures.modes
    if len(height) > 1:
        return HeadStart()
    levels, stops = np.array([[level, level, -np.inf], [np.inf, np.inf, 0.0]]).repeat(count, 1)
    each, shared = Level(np.concatenate([-normals, normals, normals]), levels, stops), shares_batch(objective)
    first, last = slice(2 * count), slice(-count, None)
    each = each if shared else each.take(last)
    if isinstance(objective, Binomial):
        starts = _cubic_guess(objective, curvatures, each)
        if not shared and _is_long(objective):
            starts = _chord_step(objective, curvatures, each, starts)
    else:
        starts = each.guess(top, height, curvatures.inverse)
    ends = newton(objective, starts, np.zeros(len(starts), np.intp), each, VALUE_TOLERANCE, LEVEL_ROUNDS)
    limits, tests, each = _part(ends, first), _part(ends, last), each.take(first)
    arrived = shared and every(has_arrived(limits, each, each.normals.dot(top[0]), stops[first]))
    return HeadStart(limits if arrived else None, tests if every(tests.converged) else None)


def guess_limits(objective: Likelihood, curvatures: Curvatures, level: Level) -> Floats | None:
    """Starts that save the limits a round, or None."""
    if not isinstance(objective, Binomial) or not _is_long(objective):
        return None
    if len(curvatures.inverse) > 1:
        return None
    with np.errstate(invalid="ignore"):
        guess = _cubic_guess(objective, curvatures, level)
    return guess if every(np.isfinite(guess)) else None


def _is_long(objective: Binomial) -> bool:
    return objective.cells > FEWEST_TO_POLISH * objective.dimension**2


def _cubic_guess(objective: Binomial, curvatures: Curvatures, each: Level) -> Floats:
    """The quadratic guess, made again with the likelihood's cubic term taken as linear there. It saves a round."""
    (_, top, height), inverse, columns = curvatures.modes, curvatures.inverse, objective.columns
    if isinstance(objective, Jeffreys) and not objective.grouped:
        inverse = inverse / (1 + len(columns) / columns.shape[1] / 2)  # the penalty bends it too
    moves, cubic_term = each.guess(top, height, inverse) - top, np.zeros(each.normals.shape)
    slopes = Link(objective.linear_predictor(top)).half_slope() * objective.totals
    for block in objective.blocks.split(len(moves)):
        shifts = block.combine(moves)
        cubic_term += block.sums(np.minimum(shifts * shifts, FARTHEST_SQUARE) * slopes[:, block.rows])
    back = cubic_term.dot(inverse[0])
    return each.guess(top - back, height + np.vecdot(cubic_term, 0.5 * back + 2 / 3 * moves), inverse)


def _chord_step(objective: Binomial, curvatures: Curvatures, held: Level, starts: Floats) -> Floats:
    """A step of the tests that keeps the maximum's curvature and penalty, and so costs O(nd) and not O(nd^2)."""
    (_, top, height), gradient = curvatures.modes, np.zeros(starts.shape)
    eta, moves = objective.linear_predictor(top), starts - top
    fitted = Link(eta).probability
    for block in objective.blocks.split(len(moves)):
        fall = fitted[:, block.rows] - Link(block.combine(moves) + eta[:, block.rows]).probability
        gradient += block.sums(fall * objective.totals[:, block.rows])
    planes = Fixed(held.normals[:, None], np.zeros((len(moves), 1)))
    step, tilted_gradient = planes.step(starts, height, gradient, curvatures.inverse)
    return np.where((np.vecdot(step, tilted_gradient) < LONGEST_CHORD**2)[:, None], starts + step, starts)


def _part(ends: NewtonResult, span: slice) -> NewtonResult:
    return NewtonResult(ends.points[span], ends.values[span], ends.converged[span], ends.proved[span])
