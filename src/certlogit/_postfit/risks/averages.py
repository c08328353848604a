"""Risks averaged over a population, as smooth functions of the coefficients."""

from typing import NamedTuple

import numpy as np

from certlogit._base.arrays import Floats
from certlogit._postfit.risks.extremes import Smooth


class Average(NamedTuple):
    """The mean risk of a population, with everyone's exposure set to one value."""

    rows: Floats
    offsets: Floats
    weights: Floats  # sum to one

    def risk(self, coefficients: Floats) -> tuple[float, Floats]:
        value, gradient = self.log_risk(coefficients)
        return float(np.exp(value)), np.exp(value) * gradient

    def log_risk(self, coefficients: Floats) -> tuple[float, Floats]:
        return self._log_mean(*self._logs(coefficients))

    def log_odds(self, coefficients: Floats) -> tuple[float, Floats]:
        events, others = self._logs(coefficients)
        (value, gradient), (rest, slope) = self._log_mean(events, others), self._log_mean(others, events)
        return value - rest, gradient + slope

    def log_means(self, stack: Floats) -> Floats:
        """Of the risk and of its complement, at each row of a stack of coefficients."""
        means = np.empty((2, len(stack)))
        for at, coefficients in enumerate(stack):
            for side, logs in enumerate(self._logs(coefficients)):
                means[side, at] = (top := logs.max()) + np.log(self.weights @ np.exp(logs - top))
        return means

    def _logs(self, coefficients: Floats) -> tuple[Floats, Floats]:
        """Of each row's risk and of its complement, which neither underflow nor cancel."""
        eta = self.rows @ coefficients + self.offsets
        common = np.log1p(np.exp(-abs(eta)))
        return np.minimum(eta, 0) - common, np.minimum(-eta, 0) - common

    def _log_mean(self, logs: Floats, complements: Floats) -> tuple[float, Floats]:
        shares = self.weights * np.exp(logs - (top := logs.max()))
        total = shares.sum()
        return float(top + np.log(total)), (shares * np.exp(complements)) @ self.rows / total


def measures_at(averages: list[Average], stack: Floats) -> Floats:
    """Rows of log odds, then of differences from the first risk, then of log ratios to it."""
    events, others = np.stack([average.log_means(stack) for average in averages], axis=1)
    return np.vstack([events - others, np.exp(events[1:]) - np.exp(events[0]), events[1:] - events[0]])


def less(first: Smooth, second: Smooth) -> Smooth:
    def difference(coefficients: Floats) -> tuple[float, Floats]:
        (value, gradient), (other, slope) = first(coefficients), second(coefficients)
        return value - other, gradient - slope

    return difference
