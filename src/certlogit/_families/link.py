"""The logistic function."""

import numpy as np

from certlogit._base.arrays import Floats, some

LARGEST_LOG_ODDS = np.array(700.0)  # whose odds do not overflow
# Rows share one logarithm of their product, since without AVX-512 each takes as long as twenty multiplications.
RUN = 32
HIGH_LOG_ODDS = np.array(LARGEST_LOG_ODDS / RUN)
FEWEST_FOR_RUNS = 1000


class Link:
    """At any array of log odds, to full relative accuracy."""

    __slots__ = ("_high", "_odds", "eta", "probability", "weight")

    def __init__(self, eta: Floats) -> None:
        self._high = some(eta > HIGH_LOG_ODDS)
        self.eta, self._odds = eta, np.exp(np.minimum(eta, LARGEST_LOG_ODDS) if self._high else eta)
        total = self._odds + 1.0
        self.probability: Floats = self._odds / total
        self.weight: Floats = np.divide(self.probability, total, total)  # p (1 - p)
        if self._high:
            self.weight[eta > LARGEST_LOG_ODDS] = 0

    def cost(self, counts: Floats, grouped: bool) -> Floats:
        """The sum of -count log(1 - p) along the last axis. Unless `grouped`, every count is 1.

        It is good to the rounding unit for each row, and so not relative to a sum that is next to nothing.
        """
        odds = self._odds
        if grouped or self._high or odds.size < FEWEST_FOR_RUNS:
            each = np.maximum(np.log1p(odds), self.eta) if self._high else np.log1p(odds)
            cost: Floats = np.vecdot(each, counts)
        else:
            cost = np.add.reduce(np.log(np.multiply.reduceat(odds + 1.0, np.arange(0, odds.shape[-1], RUN), -1)), -1)
        return cost

    def tail(self) -> Floats:
        """The probability of the less likely outcome."""
        tail: Floats = self.weight / np.maximum(self.probability, 1.0 - self.probability)
        return tail

    def half_slope(self) -> Floats:
        """Half the derivative of the weight, p (1 - p) (1/2 - p)."""
        slope: Floats = 0.5 - self.probability
        slope *= self.weight
        return slope
