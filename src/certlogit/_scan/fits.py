"""The quick pass of a scan. It answers the columns that need no search, and leaves the others to a fit of their own."""

from typing import NamedTuple

from certlogit._base.arrays import Floats, Ints
from certlogit._base.errors import ConvergenceError
from certlogit._families.binomial.bordered import Bordered
from certlogit._fit.pipeline import Batch, Coefficients
from certlogit._optimize.objective import Evaluation
from certlogit._optimize.search import Effort
from certlogit._optimize.tolerances import Tolerance

# The steps so far can flatter the rate of convergence along a rare column, so only a known curvature earns some slack.
PLAIN_TOLERANCE = Tolerance(5e-7, 1e-3, 1e-7, squared=False)
STIFFENED_TOLERANCE = PLAIN_TOLERANCE._replace(error=1.2e-5)
ROUNDS = 30  # a problem that needs more is better served by a fit of its own


class Starts(NamedTuple):
    free: Floats
    fixed: Floats | None = None  # for the ratio test, where there is one coefficient to test
    stiffness: Floats | None = None  # the objective's curvature along the border's coefficient, over the information's


def screen(objective: Bordered, starts: Starts, normals: Floats, drop: float | None) -> Coefficients:
    """The coefficients are `normals @ point`. Limits lie `drop` below the maximum, and are left out if that is None."""
    stand_in = None if starts.stiffness is None else _Stiffened(objective, starts.stiffness)
    effort = Effort(search=False, tolerance=STIFFENED_TOLERANCE if stand_in else PLAIN_TOLERANCE, rounds=ROUNDS)
    batch = Batch(objective, starts.free, effort, stand_in)
    try:
        return batch.coefficients(normals, drop=drop, tested=True, null_starts=starts.fixed)
    except ConvergenceError:
        return Coefficients.blank(len(starts.free), len(normals))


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
