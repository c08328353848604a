"""What can be said of some linear combinations, whether of one fit or of pooled ones."""

from abc import ABC, abstractmethod

import numpy as np

from certlogit._base.arrays import Floats
from certlogit._inference import wording


class Estimates(ABC):
    """Estimates on the log odds scale, from one fit or pooled over several. `method` is "profile" or "wald"."""

    estimates: Floats
    errors: Floats
    obstacles: dict[int, str]  # for each that is not estimable, the relation among the columns that it breaks

    @abstractmethod
    def limits(self, alpha: float, method: str) -> Floats:
        """K x 2."""

    @abstractmethod
    def statistics(self, nulls: Floats, method: str) -> Floats:
        """To be referred to chi-squared on one degree of freedom."""

    @abstractmethod
    def sentences(self, alpha: float, method: str, names: list[str]) -> list[str]:
        """What the intervals are."""

    def gaps(self, alpha: float) -> dict[int, list[tuple[float, float]]]:
        """Where known, the stretches inside each profile interval that the test rejects."""
        return {}

    def columns(self, alpha: float, method: str) -> dict[str, Floats]:
        """Those of a fit's tidy table."""
        statistics = self.statistics(np.zeros(len(self.estimates)), method)
        return wording.tidy_columns(self.estimates, self.errors, self.limits(alpha, method), statistics)
