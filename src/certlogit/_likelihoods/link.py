"""The logistic function."""

import numpy as np

from certlogit._base.arrays import HALF, ONE, Floats, some

LARGEST_LOG_ODDS = np.array(700.0)  # whose odds do not overflow


class Link:
    """At any array of log odds, to full relative accuracy."""

    __slots__ = ("_capped", "_odds", "chance", "eta", "weight")

    def __init__(self, eta: Floats) -> None:
        self._capped = some(beyond := eta > LARGEST_LOG_ODDS)
        self.eta, self._odds = eta, np.exp(np.minimum(eta, LARGEST_LOG_ODDS) if self._capped else eta)
        total = self._odds + ONE
        self.chance: Floats = self._odds / total
        self.weight: Floats = np.divide(self.chance, total, total)  # p (1 - p)
        if self._capped:
            self.weight[beyond] = 0

    def cost(self) -> Floats:
        """-log(1 - p)."""
        cost: Floats = np.maximum(np.log1p(self._odds), self.eta) if self._capped else np.log1p(self._odds)
        return cost

    def tail(self) -> Floats:
        """The probability of the less likely outcome."""
        tail: Floats = self.weight / np.maximum(self.chance, ONE - self.chance)
        return tail

    def half_slope(self) -> Floats:
        """Half the derivative of the weight, p (1 - p) (1/2 - p)."""
        slope: Floats = HALF - self.chance
        slope *= self.weight
        return slope
