"""One data set's objective at its global maximum, profiled in the user's coefficients."""

import warnings
from collections.abc import Callable, Hashable
from fractions import Fraction
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from certlogit._base.arrays import Floats, every
from certlogit._base.tails import critical_z
from certlogit._design.basis import Basis
from certlogit._design.design import Design
from certlogit._design.exact import exact_rows, fraction
from certlogit._families.family import Penalty
from certlogit._fit.head_start import HeadStart, guess_limits, head_start, shares_batch
from certlogit._fit.pipeline import Batch
from certlogit._numerics.matrices import identity
from certlogit._optimize.constraints import Fixed, Level
from certlogit._optimize.newton import NewtonResult
from certlogit._optimize.objective import Evaluation
from certlogit._optimize.polish import polish
from certlogit._optimize.profile import Limits, gaps
from certlogit._optimize.search import Effort, Maxima

ONLY = np.zeros(1, np.intp)  # the number of the one problem
USUAL_DROP = critical_z(0.05) ** 2 / 2
T = TypeVar("T")


class ProfileLikelihood:
    """A batch of one. A linear combination of the coefficients is a row; a stack of them has one row each.

    The maximum must exist. `embedding` turns the design's coefficients into those that the rows refer to.
    """

    def __init__(
        self, design: Design, basis: Basis, penalty: Penalty, least_starts: int = 0, embedding: Floats | None = None
    ) -> None:
        self.design, self.basis, self.penalty = design, basis, penalty
        self.transform = basis.transform if embedding is None else embedding @ basis.transform
        self.batch = Batch.of(design, basis, penalty, effort=Effort(least_starts=least_starts))
        self.objective = self.batch.objective
        self._remembered: dict[Hashable, tuple[int, Any]] = {}
        self._revision = 0
        if len(self.maxima.modes.values) > 1:  # with rivals about, the usual tests may well meet a higher one
            self.batch.coefficients(self.transform[basis.kept], tested=True)
            self._revision = self.batch.revision
        if self.maxima.starts[0] > 1:  # such a top can be far flatter than the solver assumes
            self.maxima.points[0] = self.maxima.modes.points[0] = polish(self.objective, self.point, None)
            self.batch.forget_curvatures()

    @property
    def maxima(self) -> Maxima:
        return self.batch.maxima

    @property
    def point(self) -> Floats:
        point: Floats = self.batch.maxima.points[0]
        return point

    @property
    def value(self) -> float:
        return float(self.batch.maxima.values[0])

    @property
    def inverse(self) -> Floats:
        """Of the information at the maximum, in the solver's coordinates."""
        inverse: Floats = self.batch.curvatures.inverse[0]
        return inverse

    @property
    def loglik(self) -> float:
        return self.remember("loglik", lambda: float(self.objective.loglik(self.point[None], ONLY)[0]))

    @cached_property
    def shift(self) -> float:
        return self.penalty.in_users_units(self.basis)

    def remember(self, key: Hashable, compute: Callable[[], T], store: dict[Hashable, Any] | None = None) -> T:
        """Something that is computed from the estimate, and so lapses if a better one is found.

        A caller with a shorter life than the fit brings a `store` of its own.
        """
        store = self._remembered if store is None else store
        while store.get(key, (None,))[0] != self.batch.revision:
            store[key] = self.batch.revision, compute()
        known: T = store[key][1]
        return known

    def evaluate(self, points: Floats) -> Evaluation:
        with np.errstate(all="ignore"):
            return self.objective.evaluate(points, np.zeros(len(points), np.intp))

    def limits(self, rows: Floats, drop: float) -> tuple[Floats, Limits]:
        """The lowest and highest value of each combination within `drop` of the maximum, and where they are reached."""
        normals = rows.dot(self.transform)
        level = Level.both_ways(normals, np.full(len(rows), self.value - drop))
        usual = drop == USUAL_DROP and self._are_coefficients(rows) and shares_batch(self.objective)
        starts = (self._head_start.limits if usual else None) or guess_limits(
            self.objective, self.batch.curvatures, level
        )
        ends = self.batch.limits(np.zeros(2 * len(rows), np.intp), level.normals, drop, starts=starts)
        self._announce_revision()
        return np.vecdot(ends.points.reshape(2, *normals.shape), normals).T, ends

    def gaps(self, row: Floats, drop: float) -> list[tuple[float, float]]:
        return gaps(self.objective, self.batch.curvatures, row @ self.transform, self.value - drop)

    def profile(self, rows: Floats, targets: Floats) -> Maxima:
        """The global maximum under each set of constraints: `rows` is B x k x d and `targets` is B x k."""
        return self._constrained(Fixed(rows @ self.transform, targets))

    def tests(self, rows: Floats, nulls: Floats) -> Maxima:
        """The global maximum with each combination by itself held at its null value."""
        known = self._head_start.tests if self._are_coefficients(rows) and every(nulls == 0) else None
        return self._constrained(Fixed(rows.dot(self.transform)[:, None], nulls[:, None]), known)

    def _are_coefficients(self, rows: Floats) -> bool:
        return rows is identity(len(self.transform))

    @property
    def _head_start(self) -> HeadStart:
        """Nearly everyone asks for both the 95% limits and the tests of the coefficients."""
        level = self.value - USUAL_DROP
        return self.remember(
            "head start", lambda: head_start(self.objective, self.batch.curvatures, self.transform, level)
        )

    def _constrained(self, planes: Fixed, known: NewtonResult | None = None) -> Maxima:
        fits = self.batch.constrained(np.zeros(len(planes.targets), np.intp), planes, known)
        self._announce_revision()
        return fits

    def _announce_revision(self) -> None:
        if self._revision != self.batch.revision:
            self._revision = self.batch.revision
            warnings.warn(
                "A limit or a test led to a higher maximum, which is now the estimate. Compute again whatever was "
                "taken from this fit before, such as its params, contrasts or risks.",
                stacklevel=2,
            )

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
