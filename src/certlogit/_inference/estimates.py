"""What can be said of some linear combinations, whether of one fit or of pooled ones."""

from abc import ABC, abstractmethod

import numpy as np

from certlogit._base.arrays import Floats
from certlogit._base.tails import chi2_log_tail, chi2_tail


class Estimates(ABC):
    """Estimates on the log odds scale, from one fit or pooled over several. `method` is "profile" or "wald"."""

    obstacles: dict[int, str]  # for each that is not estimable, the relation among the columns that it breaks

    @property
    @abstractmethod
    def estimates(self) -> Floats: ...

    @property
    @abstractmethod
    def errors(self) -> Floats: ...

    @property
    @abstractmethod
    def revision(self) -> int:
        """How often a better maximum has been found."""

    @abstractmethod
    def limits(self, alpha: float, method: str) -> Floats:
        """K x 2."""

    @abstractmethod
    def statistics(self, method: str, null: float = 0.0) -> Floats:
        """To be referred to chi-squared on one degree of freedom."""

    @abstractmethod
    def sentences(self, alpha: float, method: str, names: list[str]) -> list[str]:
        """What the intervals are."""

    def gaps(self, alpha: float) -> dict[int, list[tuple[float, float]]]:
        """Where known, the stretches inside each profile interval that the test rejects."""
        return {}

    def settle(self, alpha: float, method: str) -> tuple[Floats, Floats]:
        """The tests of zero and the limits. They come before any estimate is read, since they may find a better one."""
        while True:
            revision, found = self.revision, (self.statistics(method), self.limits(alpha, method))
            if revision == self.revision:
                return found

    def columns(self, alpha: float, method: str) -> dict[str, Floats]:
        """Those of a tidy table."""
        statistics, limits = self.settle(alpha, method)
        estimates, (lower, upper) = self.estimates, limits.T
        columns = {"estimate": estimates, "std_error": self.errors, "lower": lower, "upper": upper}
        columns |= {"statistic": statistics, "p_value": chi2_tail(statistics), "log_p": chi2_log_tail(statistics)}
        with np.errstate(over="ignore"):
            return columns | {"odds_ratio": np.exp(estimates), "or_lower": np.exp(lower), "or_upper": np.exp(upper)}
