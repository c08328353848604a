"""Estimates, ratio tests and limits for a batch of Firth problems."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from certlogit._base.arrays import Flags, Floats, Ints
from certlogit._base.errors import ConvergenceError
from certlogit._design.basis import MOST_INFLATION, Basis
from certlogit._design.design import Design
from certlogit._likelihoods.bordered import Bordered
from certlogit._likelihoods.building import build_objective, first_guess
from certlogit._likelihoods.surface import anchors_of
from certlogit._numerics.constraints import Fixed, Level
from certlogit._numerics.matrices import invert
from certlogit._numerics.newton import Summit, climb, take
from certlogit._numerics.objective import SCREENED, Evaluation
from certlogit._numerics.profile import constrained_maxima, follow, outermost, rises_above
from certlogit._numerics.search import SLIGHT_DOUBT, maximise
from certlogit._numerics.tolerances import VALUE_TOLERANCE, Tolerance

# The steps so far can flatter the rate of convergence along a rare column, so only a known curvature earns some slack.
PLAIN_TOLERANCE = Tolerance(5e-7, 1e-3, 1e-7, squared=False)
STIFFENED_TOLERANCE = PLAIN_TOLERANCE._replace(error=1.2e-5)
ROUNDS = 30  # a problem that needs more is better served by a fit of its own
THOROUGH_STARTS = 2000


class Starts(NamedTuple):
    free: Floats
    fixed: Floats | None = None  # for the ratio test, where there is one coefficient to test
    stiffness: Floats | None = None  # the objective's curvature along the border's coefficient, over the information's


class Fits(NamedTuple):
    """The answers for T coefficients of each of P problems, as P x T arrays."""

    estimate: Floats
    std_error: Floats
    lower: Floats
    upper: Floats
    statistic: Floats
    optimum: NDArray[np.str_]  # "proved", "screened" or "searched"; empty where there is no answer

    @classmethod
    def blank(cls, problems: int, terms: int) -> "Fits":
        estimate, std_error, lower, upper, statistic = np.full((5, problems, terms), np.nan)
        return cls(estimate, std_error, lower, upper, statistic, np.full((problems, terms), "", "U8"))

    @property
    def answered(self) -> Flags:
        return np.asarray((self.optimum != "").any(axis=1))

    def put(self, problems: Ints | Flags, part: "Fits") -> None:
        for whole, values in zip(self, part, strict=True):
            whole[problems] = values


def fit_without_search(objective: Bordered, starts: Starts, normals: Floats, drop: float | None) -> Fits:
    """Answer the problems that are well conditioned and need no search, and leave the others blank.

    The coefficients are `normals @ point`. Limits lie `drop` below the maximum, and are left out if that is None.
    """
    fits, terms = Fits.blank(len(starts.free), len(normals)), len(normals)
    climbed = objective if starts.stiffness is None else _Stiffened(objective, starts.stiffness)
    tolerance = PLAIN_TOLERANCE if starts.stiffness is None else STIFFENED_TOLERANCE
    tops = climb(climbed, starts.free, np.arange(len(starts.free)), None, tolerance, ROUNDS)
    live, inverse = _well_conditioned(objective, tops)
    doubt = _doubt(objective, take(tops, live), live)
    calm = doubt <= SCREENED
    live, inverse, doubt = live[calm], inverse[calm], doubt[calm]
    if not len(live):
        return fits
    problems, inverse, each = live.repeat(terms), inverse.repeat(terms, axis=0), np.tile(normals, (len(live), 1))
    points, values, planes = tops.points[problems], tops.values[problems], _zero(each)
    null_starts = planes.project(points, inverse) if starts.fixed is None else starts.fixed[problems]
    nulls = climb(objective, null_starts, problems, planes, VALUE_TOLERANCE, ROUNDS)
    settled = (_doubt(objective, nulls, problems) <= SLIGHT_DOUBT) & ~rises_above(nulls.values, values)
    limits = np.full((2, len(problems)), np.nan)
    if drop is not None:
        limits = _limits_without_search(objective, points, values, inverse, problems, each, drop)
        settled &= ~np.isnan(limits).any(axis=0)
    optimum = np.where(doubt < 1, "proved", "screened")
    fits.put(live, _tabulate(points, inverse, each, limits, values - nulls.values, optimum))
    unsettled = np.unique(problems[~settled])
    fits.put(unsettled, Fits.blank(len(unsettled), terms))
    return fits


def fit_with_search(
    design: Design, basis: Basis, outcomes: Floats, columns: list[int], drop: float | None, least_starts: int = 0
) -> Fits:
    """The steps of a single fit, for each of these outcomes on one design. None of the columns may be aliased."""
    objective, terms = build_objective(design, basis, True, outcomes), len(columns)
    every = np.arange(len(outcomes))
    tops = maximise(objective, first_guess(design, basis, outcomes), every, least_starts=least_starts)
    anchors = anchors_of(objective, tops)
    problems, each = every.repeat(terms), np.tile(basis.transform[columns], (len(every), 1))
    values, nulls = tops.values[problems], constrained_maxima(objective, anchors, problems, _zero(each))
    if rises_above(nulls.values, values).any():
        if least_starts or len(outcomes) > 1:
            raise ConvergenceError("A constrained fit rose above the estimate, so the search missed the maximum.")
        return fit_with_search(design, basis, outcomes, columns, drop, THOROUGH_STARTS)
    limits = np.full((2, len(problems)), np.nan)
    if drop is not None:
        ends = outermost(objective, anchors, np.tile(problems, 2), Level.both_ways(each, values - drop))
        limits = np.vecdot(ends.points.reshape(2, *each.shape), each)
    optimum = np.where(tops.proved, "proved", np.where(tops.starts > 1, "searched", "screened"))
    inverse = anchors.inverse[np.searchsorted(tops.peaks.owners, problems)]
    return _tabulate(tops.points[problems], inverse, each, limits, values - nulls.values, optimum)


class _Stiffened:
    """The objective with a truer curvature along its last coefficient, which saves a round."""

    def __init__(self, objective: Bordered, stiffness: Floats) -> None:
        self.objective, self.dimension, self.change = objective, objective.dimension, 1 / stiffness - 1
        self.dilution = objective.dilution

    def evaluate(self, points: Floats, problems: Ints) -> Evaluation:
        found = self.objective.evaluate(points, problems)
        last = found.inverse[:, -1]
        update = last[:, :, None] * (last * (self.change[problems] / last[:, -1])[:, None])[:, None]
        return found._replace(inverse=found.inverse + update)


@np.errstate(all="ignore")
def _well_conditioned(objective: Bordered, tops: Summit) -> tuple[Ints, Floats]:
    """The problems that converged and have full rank beyond doubt, with their inverse information."""
    live = np.flatnonzero(tops.converged)
    if not len(live):
        return live, np.empty((0, objective.dimension, objective.dimension))
    (information,) = objective.in_batches(lambda *batch: (objective.information(*batch),), tops.points[live], live)
    inverse, log_det = invert(information)
    sound = (np.vecdot(inverse.diagonal(0, 1, 2), information.diagonal(0, 1, 2)) < MOST_INFLATION) & (log_det > -np.inf)
    return live[sound], inverse[sound]


def _doubt(objective: Bordered, ends: Summit, problems: Ints) -> Floats:
    doubt = np.where(ends.converged, 0, np.inf)
    if (unproved := ends.converged & ~ends.proved).any():
        doubt[unproved] = objective.doubt(ends.points[unproved], problems[unproved])
    return doubt


def _limits_without_search(
    objective: Bordered, points: Floats, values: Floats, inverse: Floats, problems: Ints, normals: Floats, drop: float
) -> Floats:
    """The lower and the upper limits; NaN where another branch of the profile may reach further."""
    level, limits = Level.both_ways(normals, values - drop), np.full(2 * len(points), np.nan)
    inside, values, inverse = (np.concatenate([part, part]) for part in (points, values, inverse))
    problems = np.tile(problems, 2)
    guess = level.guess(inside, values, inverse)
    with suppress(ConvergenceError):
        ends = follow(objective, inside, guess, problems, level, np.full(len(problems), np.inf))
        limits = np.where(
            _doubt(objective, ends, problems) <= SLIGHT_DOUBT, np.vecdot(ends.points, level.normals), limits
        )
    return np.array([-limits[: len(points)], limits[len(points) :]])


def _zero(normals: Floats) -> Fixed:
    return Fixed(normals[:, None], np.zeros((len(normals), 1)))


def _tabulate(
    points: Floats, inverse: Floats, normals: Floats, limits: Floats, falls: Floats, optimum: NDArray[np.str_]
) -> Fits:
    """`optimum` has an entry for each problem, and the others one for each of its coefficients."""
    errors = np.sqrt(np.vecdot(normals, np.matvec(inverse, normals)))
    numbers = np.array([np.vecdot(points, normals), errors, *limits, 2 * np.maximum(falls, 0)])
    estimate, std_error, lower, upper, statistic = numbers.reshape(5, len(optimum), -1)
    return Fits(estimate, std_error, lower, upper, statistic, np.broadcast_to(optimum[:, None], estimate.shape))
