"""What the Newton solver and the search ask of the function that they maximise."""

from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np

from certlogit._base.arrays import Flags, Floats, Ints

if TYPE_CHECKING:
    from certlogit._optimize.constraints import Fixed

SCREENED = 1.0  # the nonconcavity of a point that has no proof, but where a rival has been ruled out by other means


class Evaluation(NamedTuple):
    """An objective at B points. One that cannot be evaluated has the value -inf and finite rubbish elsewhere."""

    value: Floats  # B
    gradient: Floats  # B x d
    inverse: Floats  # B x d x d: the inverse of minus the Hessian, or of a positive definite stand-in for it
    proved: Flags  # B: whether the objective is known to lie below its tangent plane here, so that no rival exists
    # B: the largest variance of a row's log odds, which bounds a stand-in's relative error. Infinite where it is not
    # known, and NaN where the curvature is exact.
    variance: Floats


class Objective(Protocol):
    """A family of problems with the same parameters, such as one design with many outcomes.

    Its coordinates are scaled so that a unit step moves a typical linear predictor by about one.
    """

    dimension: int
    dilution: float  # how many times the information the curvature is; usually 1

    def evaluate(self, points: Floats, problems: Ints) -> Evaluation:
        """Problem `problems[k]` at `points[k]`, for every k."""


class Searchable(Objective, Protocol):
    """An objective that can have several maxima. Only points that `evaluate` leaves unproved come here."""

    cells: int  # rows x columns, which sets how many starts can be afforded

    def nonconcavity(self, points: Floats, problems: Ints) -> Floats:
        """How far each point is from a proof that the objective lies below its tangent plane. Below 1 it is proved."""

    def extra_starts(
        self, points: Floats, problems: Ints, count: int, rng: np.random.Generator, constraint: "Fixed | None"
    ) -> Floats:
        """B x count x d points from which rivals of `points` may be reached, whatever the order of the rows."""

    def thinned(self, point: Floats, problem: int) -> "Searchable | None":
        """One problem on far fewer rows, with maxima near the rivals of `point`. None if there is no such sample."""

    def pulled_starts(self, point: Floats, count: int, constraint: "Fixed | None") -> Floats:
        """`count` starts near `point`, which is 1 x d, that each bring one far row of problem 0 to the boundary."""
