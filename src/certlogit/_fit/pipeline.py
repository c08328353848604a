"""Maximise a batch of problems, settle whether each maximum is global, and then find limits and tests.

A single fit is a batch of one. A scan or a coverage study is a larger one, whose problems differ in outcome, weights or
one column. Where a constrained fit rises above the estimate, the estimate moves there and the work is redone.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from certlogit._base.arrays import Flags, Floats, Ints
from certlogit._base.errors import ConvergenceError
from certlogit._design.basis import MOST_INFLATION, Basis
from certlogit._design.design import Design
from certlogit._families.family import Likelihood, Penalty, family_of
from certlogit._numerics.matrices import invert
from certlogit._optimize.constraints import Fixed, Level
from certlogit._optimize.newton import NewtonResult
from certlogit._optimize.objective import Objective
from certlogit._optimize.profile import Curvatures, Limits, constrained_maxima, outermost, rises_above
from certlogit._optimize.search import THOROUGH, Effort, Maxima, Optimality, maximise, restart

MOST_REVISIONS = 20


class Coefficients(NamedTuple):
    """The answers for T coefficients of each of P problems, as P x T arrays. NaN where there is none."""

    estimate: Floats
    std_error: Floats
    lower: Floats
    upper: Floats
    statistic: Floats
    optimality: Ints  # of the estimate; OPEN where there is no answer

    @classmethod
    def blank(cls, problems: int, terms: int) -> "Coefficients":
        estimate, std_error, lower, upper, statistic = np.full((5, problems, terms), np.nan)
        return cls(estimate, std_error, lower, upper, statistic, np.full((problems, terms), Optimality.OPEN, np.intp))

    @property
    def answered(self) -> Flags:
        return np.asarray((self.optimality != Optimality.OPEN).any(axis=1))

    def put(self, places: Any, part: "Coefficients") -> None:
        for whole, values in zip(self, part, strict=True):
            whole[places] = values


class Batch:
    """The problems of one objective, each at its maximum.

    An effort without a search leaves OPEN whatever would need one, or is ill conditioned. `stand_in` is the objective
    with another curvature, for the first iterations alone.
    """

    def __init__(
        self, objective: Likelihood, starts: Floats, effort: Effort = THOROUGH, stand_in: Objective | None = None
    ) -> None:
        self.objective, self.effort, self.revision = objective, effort, 0
        self.maxima = maximise(objective, starts, np.arange(len(starts)), None, effort, stand_in)

    @classmethod
    def of(
        cls,
        design: Design,
        basis: Basis,
        penalty: Penalty,
        outcomes: Floats | None = None,
        starts: Floats | None = None,
        effort: Effort = THOROUGH,
    ) -> "Batch":
        """One problem for each row of `outcomes`, which are the design's own successes unless given."""
        family = family_of(design)
        starts = family.first_guess(design, basis, outcomes) if starts is None else starts
        return cls(family.objective(design, basis, penalty, outcomes), starts, effort)

    @cached_property
    def curvatures(self) -> Curvatures:
        """The inverse information at each known maximum. Without it an estimate has no standard errors."""
        modes = self.maxima.modes
        with np.errstate(all="ignore"):
            information = self.objective.information(modes.points, modes.owners)
            inverse, log_det = invert(information)
            best = modes.owners.searchsorted(np.arange(len(self.maxima.values)))
            singular = log_det[best] == -np.inf
            if not self.effort.search:  # whether the rank is full is for a fit of its own to decide, exactly
                inflation = np.vecdot(inverse.diagonal(0, 1, 2), information.diagonal(0, 1, 2))
                self.maxima.optimality[singular | ~(inflation[best] < MOST_INFLATION)] = Optimality.OPEN
            elif singular.any():
                raise ConvergenceError(
                    "The estimate exists, but the likelihood is flat to working precision around it, because the data "
                    "are very nearly separated. Look for wild values, or use Firth's penalized fit."
                )
        return Curvatures(modes, inverse)

    def forget_curvatures(self) -> None:
        vars(self).pop("curvatures", None)

    def constrained(self, problems: Ints, planes: Fixed, starts: NewtonResult | Floats | None = None) -> Maxima:
        """The global maximum of each member under its constraint. `starts` are local maxima, or guesses at them."""
        while True:
            fits = constrained_maxima(self.objective, self.curvatures, problems, planes, self.effort, starts)
            if not self._revise(problems, fits.points, fits.values, fits.optimality):
                return fits
            starts = None

    def limits(
        self,
        problems: Ints,
        normals: Floats,
        drop: float,
        enough: Floats | None = None,
        starts: NewtonResult | Floats | None = None,
    ) -> Limits:
        """For each member, the point within `drop` of its problem's maximum that lies farthest along its normal."""
        while True:
            level = Level(normals, self.maxima.values[problems] - drop)
            ends = outermost(self.objective, self.curvatures, problems, level, self.effort, enough, starts)
            if not self._revise(problems, ends.highest.points, ends.highest.values, ends.optimality):
                return ends
            starts = None

    def coefficients(
        self,
        normals: Floats,
        *,
        drop: float | None = None,
        tested: bool = False,
        enough: Floats | None = None,
        null_starts: Floats | None = None,
    ) -> Coefficients:
        """Those of every problem, for the combinations `normals @ point`.

        They get profile limits if there is a `drop`, and ratio tests of zero if `tested`. A caller who only asks
        whether the limits reach the 2 x T values `enough` is spared the search for those that do.
        """
        terms, found = len(normals), Coefficients.blank(len(self.maxima.values), len(normals))
        curvatures, revision = self.curvatures, self.revision
        if not len(live := np.flatnonzero(self.maxima.optimality != Optimality.OPEN)):
            return found
        problems, each = live.repeat(terms), np.tile(normals, (len(live), 1))
        numbers, unsettled = np.full((5, len(problems)), np.nan), np.zeros(len(problems), bool)
        if tested:
            zeros = Fixed(each[:, None], np.zeros((len(each), 1)))
            nulls = self.constrained(problems, zeros, None if null_starts is None else null_starts[problems])
            numbers[4] = 2 * np.maximum(self.maxima.values[problems] - nulls.values, 0)
            unsettled |= nulls.optimality == Optimality.OPEN
        if drop is not None:
            reach = None if enough is None else np.tile(enough * [[-1], [1]], len(live)).ravel()
            ends = self.limits(np.tile(problems, 2), np.concatenate([-each, each]), drop, reach)
            numbers[2:4] = np.vecdot(ends.points.reshape(2, *each.shape), each)
            unsettled |= (ends.optimality == Optimality.OPEN).reshape(2, -1).any(axis=0)
        if self.revision != revision:
            return self.coefficients(normals, drop=drop, tested=tested, enough=enough)
        inverse = curvatures.inverse[curvatures.modes.owners.searchsorted(live)]
        numbers[0] = np.vecdot(self.maxima.points[problems], each)
        numbers[1] = np.sqrt(np.vecdot(normals @ inverse, normals)).ravel()
        settled = ~unsettled.reshape(-1, terms).any(axis=1)
        for whole, part in zip(found, numbers.reshape(5, -1, terms), strict=False):
            whole[live[settled]] = part[settled]
        found.optimality[live[settled]] = self.maxima.optimality[live[settled], None]
        return found

    def _revise(self, problems: Ints, points: Floats, values: Floats, optimality: Ints) -> bool:
        """Whether any of these points is above its problem's estimate, which has then been replaced."""
        if not (higher := rises_above(values, self.maxima.values[problems])).any():
            return False
        if not self.effort.search:
            optimality[higher] = Optimality.OPEN
            return False
        if self.revision == MOST_REVISIONS:
            raise ConvergenceError("Each maximum that was found led to a higher one. Fit again with starts=2000.")
        self.maxima = restart(self.objective, self.maxima, problems[higher], points[higher], self.effort)
        self.revision += 1
        self.forget_curvatures()
        return True


def isolating_failures(fit: Callable[[Ints], None], places: Ints) -> None:
    """Call `fit` on these places, and on halves of them if it fails: one problem must not cost others their answers."""
    try:
        if len(places):
            fit(places)
    except ConvergenceError:
        for half in np.array_split(places, 2) if len(places) > 1 else ():
            isolating_failures(fit, half)
