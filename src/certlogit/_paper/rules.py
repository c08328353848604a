"""Rules that combine the fits to several imputations."""

from collections.abc import Sequence

import numpy as np
from scipy.special import fdtrc, log_ndtr, logsumexp, ndtri, ndtri_exp, stdtr, stdtrit

from certlogit._base.arguments import check_alpha
from certlogit._base.arrays import Floats, Ints
from certlogit._base.errors import ConvergenceError
from certlogit._base.joint_test import JointTest
from certlogit._base.progress import progress
from certlogit._base.tails import critical_z
from certlogit._base.text import percent
from certlogit._inference.combinations import Combinations
from certlogit._inference.estimates import Estimates

MOST_ROUNDS = 100
CLOSE = 1e-5  # on the normal scale, before a last step
ROUGH = 3e-4
GRID = 12


class PooledEstimates(Estimates):
    """The mean estimates. The method "profile" combines the profiles, and "wald" is Rubin's rules."""

    def __init__(self, parts: Sequence[Combinations], complete_df: float) -> None:
        self.parts, self.complete_df = parts, complete_df
        self.obstacles = {at: why for part in parts for at, why in part.obstacles.items()}
        self.live = np.flatnonzero(np.all([part.live for part in parts], axis=0))
        self._limits_at: dict[tuple[float, int], Floats] = {}

    @property
    def revision(self) -> int:
        return sum(part.revision for part in self.parts)

    @property
    def each(self) -> Floats:
        return np.array([part.estimates for part in self.parts])

    @property
    def estimates(self) -> Floats:
        means: Floats = self.each.mean(axis=0)
        return means

    @property
    def errors(self) -> Floats:
        errors: Floats = np.sqrt(np.mean([part.errors**2 for part in self.parts], axis=0) + self._between)
        return errors

    @property
    def _between(self) -> Floats:
        between: Floats = (1 + 1 / len(self.parts)) * self.each.var(axis=0, ddof=1)
        return between

    @property
    def missing_share(self) -> Floats:
        """Of the total variance, the part that is due to the missing values."""
        total = self.errors**2
        share: Floats = np.divide(self._between, total, out=0 * total, where=total > 0)
        return share

    @property
    def df(self) -> Floats:
        """Barnard and Rubin's, which never exceed those of complete data."""
        complete, share = self.complete_df, self.missing_share
        observed = (complete + 1) / (complete + 3) * complete * (1 - share)
        return 1 / (share**2 / (len(self.parts) - 1) + 1 / observed)

    def limits(self, alpha: float, method: str) -> Floats:
        if method == "wald":
            half = -stdtrit(self.df, check_alpha(alpha) / 2) * self.errors
            return self.estimates[:, None] + np.outer(half, [-1, 1])
        while (key := (critical_z(alpha), self.revision)) not in self._limits_at:
            self._limits_at[key] = self._combined_limits(alpha)
        return self._limits_at[key].copy()

    def _combined_limits(self, alpha: float) -> Floats:
        z, limits = critical_z(alpha), np.repeat(self.estimates[:, None], 2, axis=1)
        which, goals = np.repeat(self.live, 2), np.tile([-z, z], len(self.live))
        errors = self.errors[which]
        values, slopes = limits[which, 0] + goals * errors, 1 / errors
        for nearby in True, False:  # the costly search for other branches then has only to confirm
            self._solve(which, goals, values, slopes, nearby)
        if self._rivalled:
            values = self._outermost_accepted(which, goals, values, alpha)
            self._solve(which, goals, values, slopes, nearby=False)
        limits[self.live] = values.reshape(-1, 2)
        return limits

    def statistics(self, method: str, null: float = 0.0) -> Floats:
        """The squares of the normal deviates that have the same p-values."""
        estimates, live = self.estimates, self.live
        statistics = np.where(estimates == null, 0, np.inf + estimates)
        if method == "wald":
            statistics[live] = ndtri(stdtr(self.df[live], -abs(estimates - null)[live] / self.errors[live])) ** 2
        else:
            statistics[live] = self.deviates(live, np.full(len(live), null)) ** 2
        return statistics

    def deviates(self, which: Ints, values: Floats, nearby: bool = False) -> Floats:
        """The mean over imputations of Phi(signed root of the ratio statistic), as a normal deviate."""
        roots = np.sign(values - self.each[:, which]) * np.sqrt(
            [part.profile(which, values, nearby) for part in self.parts]
        )
        below, above = (logsumexp(log_ndtr(sign * roots), axis=0) - np.log(len(self.parts)) for sign in (1, -1))
        deviates: Floats = np.sign(below - above) * -ndtri_exp(np.minimum(below, above))
        return deviates

    @property
    def _rivalled(self) -> int:
        """How many of the objectives have several maxima, so that the accepted values may have gaps."""
        return sum(len(part.inference.likelihood.maxima.modes.values) > 1 for part in self.parts)

    def _outermost_accepted(self, which: Ints, goals: Floats, values: Floats, alpha: float) -> Floats:
        """On a grid that ends at the farthest limit of any imputation, beyond which nothing is accepted."""
        signs = np.sign(goals)
        ends = np.max([signs * part.limits(alpha, "profile")[self.live].ravel() for part in self.parts], axis=0)
        grid = signs * np.linspace(signs * values, ends, GRID)
        deviates = self.deviates(np.tile(which, GRID), grid.ravel()).reshape(grid.shape)
        outermost: Floats = signs * np.max(signs * np.where(signs * (deviates - goals) < CLOSE, grid, values), axis=0)
        return outermost

    def _solve(self, which: Ints, goals: Floats, values: Floats, slopes: Floats, nearby: bool) -> None:
        """Move the values until their deviates are the goals. Those are nearly linear, so a few secants will do.

        SciPy's solvers need a bracket first, and take a third longer.
        """
        low, high = np.full(len(which), -np.inf), np.full(len(which), np.inf)
        active, moves, before = np.arange(len(which)), np.full(len(which), np.nan), np.zeros(len(which))
        with progress("Combining the profiles") as advance:
            for _ in range(MOST_ROUNDS):
                here = values[active]
                miss = self.deviates(which[active], here, nearby) - goals[active]
                low[active[miss < 0]], high[active[miss > 0]] = here[miss < 0], here[miss > 0]
                secants = (miss - before[active]) / moves[active]
                slopes[active] = np.where(np.isnan(secants), slopes[active], np.maximum(secants, slopes[active] / 4))
                there = here - miss / slopes[active]
                outside = (there < low[active]) | (there > high[active])
                there[outside] = (low[active[outside]] + high[active[outside]]) / 2
                values[active], moves[active], before[active] = there, there - here, miss
                active = active[(abs(miss) > (ROUGH if nearby else CLOSE)) & (there != here)]
                if not len(active):
                    return
                advance(1)
        if not nearby:
            raise ConvergenceError("A limit of the combined profiles was not reached.")

    def sentences(self, alpha: float, method: str, names: list[str]) -> list[str]:
        rests = "Their coverage rests on a large-sample approximation, and on the imputation model."
        if method == "wald":
            return [f"{percent(alpha)} intervals and tests by Rubin's rules, which are poor in sparse data.", rests]
        how = f"{percent(alpha)} intervals and tests by combining the profiles (Heinze, Ploner and Beyea 2013)."
        nonconcavity = f"The objective has several maxima in {self._rivalled} of them, so an interval may span gaps."
        return [how, *[nonconcavity] * bool(self._rivalled), rests]


def pooled_pvalue(tests: Sequence[JointTest]) -> float:
    """Of several chi-squared statistics, by the rule D2 of Li, Meng, Raghunathan and Rubin (1991)."""
    statistics, df, size = np.array([test.statistic for test in tests]), tests[0].df, len(tests)
    if not df or any(test.df != df for test in tests):
        return np.nan
    increase = max((1 + 1 / size) * np.sqrt(statistics).var(ddof=1), 1e-6)
    pooled = (statistics.mean() / df - (size + 1) / (size - 1) * increase) / (1 + increase)
    return float(fdtrc(df, df ** (-3 / size) * (size - 1) * (1 + 1 / increase) ** 2, max(pooled, 0)))
