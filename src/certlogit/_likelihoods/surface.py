"""One data set's objective, climbed to its global maximum and explored in the user's coefficients."""

from fractions import Fraction
from functools import cached_property

import numpy as np

from certlogit._base.arrays import Floats, every, some
from certlogit._base.errors import ConvergenceError
from certlogit._base.tails import critical_z
from certlogit._design.basis import Basis
from certlogit._design.design import Design
from certlogit._design.exact import exact_rows, fraction
from certlogit._likelihoods.building import Likelihood, build_objective, first_guess
from certlogit._likelihoods.head_start import HeadStart, guess_limits, head_start, shares_batch
from certlogit._likelihoods.jeffreys import Jeffreys
from certlogit._numerics.constraints import Fixed, Level
from certlogit._numerics.matrices import identity, invert
from certlogit._numerics.newton import Summit
from certlogit._numerics.objective import Evaluation
from certlogit._numerics.polish import polish
from certlogit._numerics.profile import Anchors, Limits, constrained_maxima, gaps, outermost, rises_above
from certlogit._numerics.search import Maxima, maximise

ONLY = np.zeros(1, np.intp)  # the number of the one problem
USUAL_DROP = critical_z(0.05) ** 2 / 2


def anchors_of(objective: Likelihood, maxima: Maxima) -> Anchors:
    """Raises if the information is singular at any problem's estimate, which then has no standard errors."""
    with np.errstate(all="ignore"):
        inverse, log_det = invert(objective.information(maxima.peaks.points))
    if -np.inf in log_det[maxima.peaks.owners.searchsorted(np.arange(len(maxima.values)))]:
        raise ConvergenceError(
            "The estimate exists, but the likelihood is flat to working precision around it, because the data are "
            "very nearly separated. Look for wild values, or use Firth's penalized fit."
        )
    return Anchors(maxima.peaks, inverse)


class Surface:
    """A linear combination of the coefficients is a row; a stack of them has one row each.

    The maximum must exist. `embedding` turns the design's coefficients into those that the rows refer to.
    """

    _variance = np.inf  # the largest of a row's log odds at the maximum, where it is known

    def __init__(
        self, design: Design, basis: Basis, penalized: bool, least_starts: int = 0, embedding: Floats | None = None
    ) -> None:
        self.design, self.basis, self.penalized, self.least_starts = design, basis, penalized, least_starts
        self.transform = basis.transform if embedding is None else embedding @ basis.transform
        self.objective = build_objective(design, basis, penalized)
        self.maxima = maximise(self.objective, first_guess(design, basis), ONLY, least_starts=least_starts)
        if self.maxima.starts[0] > 1:  # where there may be rivals, the top can be far flatter than the solver assumes
            self.maxima.points[0] = self.maxima.peaks.points[0] = polish(self.objective, self.maxima.points[0], None)
        self.point: Floats = self.maxima.points[0]
        self.value = float(self.maxima.values[0])
        peaks, objective = self.maxima.peaks, self.objective
        if isinstance(objective, Jeffreys) and (recalled := objective.recall(peaks.points)):
            self.anchors, self._variance = Anchors(peaks, recalled[0]), recalled[1].item()

    @cached_property
    def anchors(self) -> Anchors:
        return anchors_of(self.objective, self.maxima)

    @property
    def inverse(self) -> Floats:
        """Of the information at the maximum, in the solver's coordinates."""
        inverse: Floats = self.anchors.inverse[0]
        return inverse

    @cached_property
    def loglik(self) -> float:
        return float(self.objective.loglik(self.point[None], ONLY)[0])

    @cached_property
    def shift(self) -> float:
        """What a value of the objective gains in the user's coordinates: the penalty depends on the units."""
        return -self.basis.log_det if self.penalized else 0.0

    def evaluate(self, points: Floats) -> Evaluation:
        with np.errstate(all="ignore"):
            return self.objective.evaluate(points, np.zeros(len(points), np.intp))

    def limits(self, rows: Floats, drop: float) -> tuple[Floats, Limits]:
        """The lowest and highest value of each combination within `drop` of the maximum, and where they are reached."""
        normals = rows.dot(self.transform)
        level = Level.both_ways(normals, np.full(len(rows), self.value - drop))
        usual = drop == USUAL_DROP and self._are_coefficients(rows) and shares_batch(self.objective)
        known = self._head_start.limits if usual else None
        starts = known or guess_limits(self.objective, self.anchors, level, self._variance)
        ends = outermost(self.objective, self.anchors, np.zeros(2 * len(rows), np.intp), level, starts=starts)
        return np.vecdot(ends.points.reshape(2, *normals.shape), normals).T, ends

    def gaps(self, row: Floats, drop: float) -> list[tuple[float, float]]:
        return gaps(self.objective, self.anchors, row @ self.transform, self.value - drop)

    def profile(self, rows: Floats, targets: Floats) -> Maxima:
        """The global maximum under each set of constraints: `rows` is B x k x d and `targets` is B x k."""
        return self._constrained(Fixed(rows @ self.transform, targets))

    def tests(self, rows: Floats, nulls: Floats) -> Maxima:
        """The global maximum with each combination by itself held at its null value."""
        known = self._head_start.tests if self._are_coefficients(rows) and every(nulls == 0) else None
        return self._constrained(Fixed(rows.dot(self.transform)[:, None], nulls[:, None]), known)

    def _are_coefficients(self, rows: Floats) -> bool:
        return rows is identity(len(self.transform))

    @cached_property
    def _head_start(self) -> HeadStart:
        """Nearly everyone asks for both the 95% limits and the tests of the coefficients."""
        return head_start(self.objective, self.anchors, self.transform, self.value - USUAL_DROP)

    def _constrained(self, planes: Fixed, known: Summit | None = None) -> Maxima:
        fits = constrained_maxima(self.objective, self.anchors, np.zeros(len(planes.targets), np.intp), planes, known)
        if some(rises_above(fits.values, self.value)):
            raise ConvergenceError(
                "A constrained fit rose above the estimate, so the search missed the global maximum. "
                "Fit again with more starts, such as starts=2000."
            )
        return fits

    def exact_coefficients(self, point: Floats) -> list[Fraction]:
        """The design's coefficients at a point, with an intercept that loses no digits to a far origin."""
        coefficients = [Fraction(value) for value in (self.basis.transform @ point).tolist()]
        if (intercept := self.design.intercept) in self.basis.kept and intercept is not None:
            row, values = self._central_row
            coefficients[intercept] = Fraction(0)
            rest = sum(value * coefficient for value, coefficient in zip(values, coefficients, strict=True))
            coefficients[intercept] = (Fraction(float(point @ self.basis.columns[:, row])) - rest) / values[intercept]
        return coefficients

    @cached_property
    def _central_row(self) -> tuple[int, list[Fraction]]:
        row = int(np.einsum("jn,jn->n", self.basis.columns, self.basis.columns).argmin())
        entries = exact_rows(self.design, np.array([row]), range(len(self.design.names))).entries()
        return row, [fraction(entry) for entry in entries]
