"""The last digits of a maximum. In a witness, they spare the checker its own slow steps."""

from contextlib import suppress

import numpy as np

from certlogit._base.arrays import Floats
from certlogit._optimize.constraints import Constraint
from certlogit._optimize.objective import Objective

SHORTEST_STEP, MOST_ROUNDS = 1e-13, 25
FARTHEST = 1e-3  # in the objective: a point that gains or loses more is not the same maximum


@np.errstate(all="ignore")
def polish(objective: Objective, point: Floats, constraint: Constraint | None) -> Floats:
    """Seek the root of the solver's step by Broyden's method, which needs no values: rounding hides their gains."""
    from scipy.optimize import NoConvergence, broyden1

    seen: list[tuple[float, float, Floats]] = []

    def step(at: Floats) -> Floats:
        here = objective.evaluate(at[None], np.zeros(1, np.intp))
        move: Floats = np.matvec(here.inverse, here.gradient)[0]
        if constraint:
            move = constraint.step(at[None], here.value, here.gradient, here.inverse)[0][0]
        seen.append((float(abs(move).max()), float(here.value[0]), at.copy()))
        return move

    with suppress(NoConvergence, ValueError):
        broyden1(step, point, alpha=1, f_tol=SHORTEST_STEP, maxiter=MOST_ROUNDS, line_search=None)  # type: ignore[arg-type]
    near = [(size, at) for size, value, at in seen if abs(value - seen[0][1]) < FARTHEST and np.isfinite(size)]
    return min(near, key=lambda pair: pair[0])[1] if near else point
