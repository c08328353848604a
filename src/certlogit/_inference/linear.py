"""Estimates, limits and tests for linear combinations of a fit's coefficients, given as rows."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from certlogit._base.arrays import Flags, Floats, every
from certlogit._design.basis import Basis
from certlogit._fit.profile_likelihood import ProfileLikelihood
from certlogit._optimize.constraints import Fixed
from certlogit._optimize.newton import newton
from certlogit._optimize.tolerances import VALUE_TOLERANCE


class Intervals(NamedTuple):
    bounds: Floats  # K x 2
    points: Floats  # K x 2 x k, where the limits are reached in the likelihood's basis; NaN where they are not on it
    proved: Flags  # K x 2: that nothing beyond is accepted


class Ratios(NamedTuple):
    statistics: Floats  # twice the fall of the objective
    points: Floats
    proved: Flags


def _among(finite: Flags, answers: Floats, points: Floats, proved: Flags) -> tuple[Floats, Floats, Flags]:
    """The results of the finite combinations, with blanks for the others."""
    if len(answers) == len(finite):
        return answers, points, proved
    blanks = [np.full((len(finite), *part.shape[1:]), np.nan) for part in (answers, points)]
    flags = np.ones((len(finite), *proved.shape[1:]), bool)
    blanks[0][finite], blanks[1][finite], flags[finite] = answers, points, proved
    return blanks[0], blanks[1], flags


class Inference:
    """For an objective that has a finite maximum. The rows must give no weight to aliased columns, or get NaN."""

    separated = False  # whether the likelihood is only that of a limiting model

    def __init__(self, likelihood: ProfileLikelihood, basis: Basis) -> None:
        self.likelihood, self.basis = likelihood, basis

    @property
    def coefficients(self) -> Floats:
        """A maximum, or under separation a point from which the supremum is approached."""
        coefficients: Floats = self.likelihood.transform.dot(self.likelihood.point)
        return coefficients

    def tendencies(self, rows: Floats) -> Floats:
        """Zero where the estimate is finite, and otherwise inf, -inf or NaN."""
        tendencies = np.zeros(len(rows))
        if self.basis.aliases:
            tendencies[rows[:, list(self.basis.aliases)].any(axis=1)] = np.nan
        return tendencies

    def estimates(self, rows: Floats) -> Floats:
        estimates: Floats = rows.dot(self.coefficients) + self.tendencies(rows)
        return estimates

    def factors(self, rows: Floats) -> tuple[Floats, Floats]:
        """A and B such that the covariance of the estimates is A B'; NaN for those that are not finite."""
        normals = rows.dot(self.likelihood.transform)
        if not every(finite := self.tendencies(rows) == 0):
            normals = np.where(~finite[:, None], np.nan, normals if normals.size else np.zeros((len(rows), 1)))
        inverse = self.likelihood.inverse
        return normals, normals.dot(inverse) if inverse.size else normals

    def standard_errors(self, rows: Floats) -> Floats:
        errors: Floats = np.sqrt(np.vecdot(*self.factors(rows)))
        return errors

    def covariance(self, rows: Floats) -> Floats:
        left, right = self.factors(rows)
        return left @ right.T

    def wald_limits(self, rows: Floats, z: float) -> Floats:
        return self.estimates(rows)[:, None] + np.outer(self.standard_errors(rows), [-z, z])

    def intervals(self, rows: Floats, drop: float) -> Intervals:
        """Profile limits: the hull of the values whose profile is within `drop` of the maximum."""
        finite, size = self.tendencies(rows) == 0, len(self.likelihood.point)
        if not (count := np.count_nonzero(finite)):
            return Intervals(*_among(finite, np.empty((0, 2)), np.empty((0, 2, size)), np.empty((0, 2), bool)))
        bounds, ends = self.likelihood.limits(rows if count == len(rows) else rows[finite], drop)
        return Intervals(
            *_among(finite, bounds, ends.points.reshape(2, -1, size).swapaxes(0, 1), ends.proved.reshape(2, -1).T)
        )

    def gaps(self, row: Floats, drop: float) -> list[tuple[float, float]]:
        return self.likelihood.gaps(row, drop) if self.tendencies(row[None])[0] == 0 else []

    def ratios(self, rows: Floats, nulls: Floats) -> Ratios:
        """The ratio test of each combination by itself."""
        finite = self.tendencies(rows) == 0
        if not (count := np.count_nonzero(finite)):
            return Ratios(*_among(finite, np.empty(0), np.empty((0, len(self.likelihood.point))), np.empty(0, bool)))
        fits = self.likelihood.tests(*((rows, nulls) if count == len(rows) else (rows[finite], nulls[finite])))
        statistics = 2.0 * np.maximum(self.likelihood.value - fits.values, 0.0)
        return Ratios(*_among(finite, statistics, fits.points, fits.proved))

    def nearby_ratios(self, rows: Floats, nulls: Floats) -> Ratios:
        """The tests of finite combinations on the estimate's own branch: cheap, but no other is searched for."""
        likelihood, planes = self.likelihood, Fixed((rows @ self.likelihood.transform)[:, None], nulls[:, None])
        starts = planes.project(np.tile(likelihood.point, (len(rows), 1)), likelihood.inverse)
        ends = newton(likelihood.objective, starts, np.zeros(len(rows), np.intp), planes, VALUE_TOLERANCE)
        return Ratios(2 * np.maximum(likelihood.value - ends.values, 0), ends.points, np.zeros(len(rows), bool))

    def joint_ratio(self, rows: Floats, nulls: Floats) -> float:
        """The rows must be independent."""
        return 2 * max(self.likelihood.value - float(self.likelihood.profile(rows[None], nulls[None]).values[0]), 0)

    def joint_score(self, rows: Floats, nulls: Floats) -> float:
        null_fit = self.likelihood.profile(rows[None], nulls[None]).points
        gradient = self.likelihood.evaluate(null_fit).gradient[0]
        return float(gradient @ np.linalg.solve(self.likelihood.objective.information(null_fit)[0], gradient))

    def joint_wald(self, rows: Floats, nulls: Floats) -> float:
        errors = self.standard_errors(rows)
        if not np.isfinite(errors).all():
            return np.nan
        distances = (self.estimates(rows) - nulls) / errors
        return float(distances @ np.linalg.solve(self.covariance(rows) / errors / errors[:, None], distances))

    def broken(self, rows: Floats, sizes: Floats) -> Iterator[tuple[int, Flags]]:
        """Each aliased column, with the rows that break its relation and so are not estimable.

        `sizes` are those of the numbers that the rows were computed from, which bound their rounding.
        """
        for column, alias in self.basis.aliases.items():
            involved, weights = [column, *alias.relation], np.array([-1, *map(float, alias.relation.values())])
            rounding = (1e-13 if alias.exact else 1e-8) * sizes[:, involved] @ abs(weights)
            yield column, abs(rows[:, involved] @ weights) > rounding

    def reduced(self, rows: Floats) -> Floats:
        """Rows of covariates without their aliased columns; NaN where one is not estimable."""
        if not self.basis.aliases:
            return rows
        reduced = rows.copy()
        for column, broken in self.broken(rows, abs(rows)):
            reduced[:, column] = np.where(broken, np.nan, 0)
        return reduced
