"""When the solver has done enough. Errors are in standard errors, and strides are relative to the point."""

from typing import NamedTuple

import numpy as np

from certlogit._base.arrays import Flags, Floats

FLAT = 1e-10  # with so small an error, a long step changes no value


class Tolerance(NamedTuple):
    """When to take one more step and stop."""

    error: float
    stride: float  # a small error is not enough: a single far row with a vanishing weight can fake one
    left: float  # what may remain after the last step, judged by the rate of convergence
    squared: bool = True  # limits and statistics err by the square of the point's error

    def is_short(self, error: Floats, stride: Floats) -> Flags:
        settled = stride < self.stride
        if self.squared:
            settled |= error < FLAT
        return (error < self.error) & settled

    def leaves_little(
        self, error: Floats, stride: Floats, variance: Floats, last_error: Floats | None, slow: Flags | None
    ) -> Flags:
        """`variance` is the evaluation's, and `slow` marks the members that take secant steps."""
        rate = np.fmin(variance + np.sqrt(variance) * error, 1.0)
        if last_error is not None:
            # The last rate says little about a secant step, and a quadratic fall flatters the next one.
            erratic, share = (0.3, 0.1) if self.squared else (1.0, 0.05)
            seen = error / last_error if slow is None else error / last_error + erratic * slow
            rate = np.fmin(rate, np.fmax(seen, share * variance))
        # Where standard errors are large, as in small data, a coefficient is also held to its own size.
        left = np.maximum(error, 10.0 * stride) * rate
        little: Flags = (left * error if self.squared else left) < self.left
        return little


POINT_TOLERANCE = Tolerance(1e-5, 3e-5, 6e-8, squared=False)
VALUE_TOLERANCE = Tolerance(2e-2, 6e-3, 3e-7)
ROUGH_TOLERANCE = Tolerance(5e-2, 1e-2, 1e-4)  # enough to tell which maximum a start leads to
START_TOLERANCE = Tolerance(1, 1.5e-2, 1)
