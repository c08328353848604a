"""What the ordinary, Firth and conditional fits have in common."""

from abc import abstractmethod
from collections.abc import Iterable
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from certlogit._base.arrays import Floats
from certlogit._base.errors import InputError
from certlogit._base.result import Statements, Topic
from certlogit._base.tails import chi2_log_tail, chi2_tail, critical_z
from certlogit._design.basis import Basis
from certlogit._design.describe import describe_data
from certlogit._design.design import Design
from certlogit._design.exact import certificate_problem
from certlogit._design.naming import columns_of
from certlogit._likelihoods.families import Family, Penalty, family_of
from certlogit._models import wording
from certlogit._models.combinations import Combinations
from certlogit._models.derived import Model, check_method
from certlogit._models.diagnostics import Optimum, find_optimum
from certlogit._models.hypotheses import JointTest, joint_test
from certlogit._models.inference import Inference, Intervals, Ratios
from certlogit._models.new_data import new_products, new_rows
from certlogit._models.settings import Differences
from certlogit._numerics.matrices import identity

if TYPE_CHECKING:
    from certlogit._models.risks import Risks
    from certlogit._models.standardized import StandardizedRisks
    from certlogit._separation.result import Separation


class Fit(Model):
    """A fitted model. Its attributes have statsmodels' names, and are indexed by term."""

    def __init__(self, design: Design, basis: Basis, inference: Inference) -> None:
        self.design, self.basis, self.inference = design, basis, inference

    @abstractmethod
    def _objective_sentences(self) -> list[str]:
        """What was maximised."""

    @property
    def family(self) -> Family:
        return family_of(self.design)

    @property
    def penalty(self) -> Penalty:
        return self.inference.surface.penalty

    @property
    def penalized(self) -> bool:
        return self.penalty is not Penalty.NONE

    @cached_property
    def existence(self) -> "Separation":
        """Whether the unpenalized estimate exists."""
        from certlogit._separation.result import Separation

        return Separation(self.design, self.basis)

    @property
    def nobs(self) -> int:
        """The data rows used."""
        return len(self.design.matrix)

    @property
    def aliased(self) -> dict[str, str]:
        """The columns that were dropped, each with its relation to the others. Their results are NaN."""
        return self.basis.describe_aliases(self.design)

    @property
    def params(self) -> "pd.Series[float]":
        return self._series(self.inference.estimates(self._units))

    @property
    def bse(self) -> "pd.Series[float]":
        """Standard errors, from the inverse of the information."""
        return self._series(self.inference.standard_errors(self._units))

    def cov_params(self) -> pd.DataFrame:
        return pd.DataFrame(self.inference.covariance(self._units), self._index, self._index)

    @property
    def llf(self) -> float:
        """The log likelihood without binomial coefficients; under separation, its supremum."""
        return self.inference.surface.loglik + 0.0

    @property
    def pvalues(self) -> "pd.Series[float]":
        """Of the ratio tests, which agree with the profile intervals."""
        return self._series(chi2_tail(self._ratios.statistics))

    @property
    def log_pvalues(self) -> "pd.Series[float]":
        """Natural logarithms, for p-values that underflow."""
        return self._series(chi2_log_tail(self._ratios.statistics))

    def conf_int(self, alpha: float = 0.05, method: str | None = None) -> pd.DataFrame:
        """Profile limits, or Wald's with `method="wald"`, on the log odds scale."""
        if check_method(method) == "wald":
            bounds = self.inference.wald_limits(self._units, critical_z(alpha))
        else:
            bounds = self._intervals(alpha).bounds.copy()
        return pd.DataFrame(bounds, self._index, _labels(("lower", "upper")).view(), copy=False)

    def gaps(self, alpha: float = 0.05) -> dict[str, list[tuple[float, float]]]:
        """By term, the stretches inside its profile interval that the ratio test rejects."""
        drop = critical_z(alpha) ** 2 / 2
        found = {name: self.inference.gaps(row, drop) for name, row in zip(self.design.names, self._units, strict=True)}
        return {name: stretches for name, stretches in found.items() if stretches}

    def profile(self, term: str, values: ArrayLike) -> "pd.Series[float]":
        """The ratio statistic for each of these values of one coefficient."""
        grid = np.atleast_1d(np.asarray(values, dtype=float))
        if grid.ndim != 1 or not np.isfinite(grid).all():
            raise InputError("values must be a list of finite numbers, on the log odds scale.")
        rows = self._units[columns_of(self.design, term, single=True) * len(grid)]
        return pd.Series(self.inference.ratios(rows, grid).statistics, index=grid, name=term)

    def test(self, terms: str | Iterable[str], null: ArrayLike = 0, method: str | None = None) -> JointTest:
        """Test jointly that these coefficients, or all those of these terms, equal `null`.

        The method is "profile" (the ratio test), "score" or "wald".
        """
        return joint_test(self, self._units, terms, null, method)

    def anova(self, method: str | None = None, interactions: str = "tested") -> pd.DataFrame:
        """One test for each term, which depends on no reference level or origin.

        A term is tested together with the interactions that contain it, or with `interactions="removed"` in the
        model without them (type II). A Firth fit keeps the larger model's penalty.

        >>> import certlogit as cl
        >>> cl.firth("y ~ g", {"y": [0, 0, 0, 1, 1, 1], "g": list("aabbcc")}).anova()["df"].to_dict()
        {'g': 2}
        """
        from certlogit._models.nested import anova

        return anova(self, method, interactions)

    def test_nonlinearity(self, variable: str, method: str | None = None) -> JointTest:
        """Test a covariate's spline or polynomial against a straight line, in its interactions too.

        >>> import certlogit as cl
        >>> cl.firth("y ~ x + I(x**2)", {"y": [1, 0, 0, 0, 1], "x": [1, 2, 3, 4, 5]}).test_nonlinearity("x").df
        1
        """
        from certlogit._models.nested import test_nonlinearity

        return test_nonlinearity(self, variable, method)

    def compare(self, other: "Fit", method: str | None = None) -> JointTest:
        """Test the smaller of two nested fits against the larger, under the larger one's penalty.

        >>> import certlogit as cl
        >>> data = {"y": [0, 0, 0, 1, 1, 1], "g": list("aabbcc")}
        >>> cl.firth("y ~ g", data).compare(cl.firth("y ~ 1", data)).df
        2
        """
        from certlogit._models.nested import compare

        return compare(self, other, method)

    @property
    def optimum(self) -> Optimum:
        """How the maximum is known to be global, how accurately it was reached, and any other maxima."""
        surface = self.inference.surface
        return surface.remember("optimum", lambda: find_optimum(surface, self.design, self.inference.separated))

    def linear_predictor(self, new: Any = None, offset: Any = None) -> Floats:
        """Log odds for new rows, or for the rows used. NaN where a value is missing or the limit is undetermined."""
        rows, offsets = new_rows(self.design, new, offset)
        inference = self.inference
        if inference.separated and new is None and self.kind == "logit":
            ends = np.where(self.design.successes > 0, np.inf, -np.inf)
            return np.where(self.existence.separated, ends, rows @ inference.coefficients + offsets)
        if inference.separated:
            differences = Differences.of_rows(rows, new_products(self.design, new, rows))
            return self._combine(differences._replace(shifts=offsets)).estimates
        return inference.estimates(inference.reduced(self._widened(rows))) + offsets

    def predict(self, new: Any = None, offset: Any = None) -> Floats:
        """Probabilities for new rows, or for the rows used."""
        from scipy.special import expit

        return expit(self.linear_predictor(new, offset))

    def risks(self, new: Any = None, offset: Any = None, *, calibration: str | None = None) -> "Risks":
        """Risks with intervals, for new rows or for the rows used.

        Those of a Firth fit are calibrated by "flac", unless `calibration` is "flic" or "none".

        >>> import certlogit as cl
        >>> cl.logit("y ~ 1", {"y": [0, 0, 0, 1]}).risks().tidy().iloc[0].round(3).to_dict()
        {'risk': 0.25, 'lower': 0.016, 'upper': 0.722}
        """
        from certlogit._models.risks import Risks

        return Risks(self, new, offset, calibration)

    def standardized_risks(
        self,
        exposure: Any,
        values: Any = None,
        *,
        population: Any = None,
        weights: Any = None,
        offset: Any = None,
        calibration: str | None = None,
    ) -> "StandardizedRisks":
        """The mean risk with everyone's `exposure` set to each of its levels or `values`, compared with the first.

        `exposure` may also be a list of settings. The population is the rows used, unless one is given, perhaps
        with `weights`. Calibration is as for `risks`.

        >>> import certlogit as cl
        >>> fit = cl.logit("y ~ g", {"y": [0, 0, 0, 1, 0, 1], "g": [0, 0, 0, 0, 1, 1]})
        >>> fit.standardized_risks("g").tidy()["estimate"].round(6).tolist()
        [0.25, 0.5, 0.25, 2.0]
        """
        from certlogit._models.standardized import StandardizedRisks

        return StandardizedRisks(self, exposure, values, population, weights, offset, calibration)

    def tidy(self, alpha: float = 0.05, method: str | None = None) -> pd.DataFrame:
        self._settle(alpha, method)
        estimates, errors = self.inference.estimates(self._units), self.inference.standard_errors(self._units)
        limits, statistics = self.conf_int(alpha, method).to_numpy(), self._statistics(method)
        return pd.DataFrame({"term": self.design.names} | wording.tidy_columns(estimates, errors, limits, statistics))

    def statements(self, alpha: float = 0.05, method: str | None = None) -> Statements:
        self._settle(alpha, method)
        own = {Topic.OBJECTIVE: self._objective_sentences()}
        return self._background() | own | {Topic.COVERAGE: self._interval_sentences(alpha, check_method(method))}

    def _background(self) -> Statements:
        return {
            Topic.DATA: describe_data(self.design) + self.basis.alias_sentences(self.design),
            Topic.EXISTENCE: self.existence.verdict(),
            Topic.ACCURACY: self.optimum.sentences(),
            Topic.NOTES: wording.event_notes(self.design, self.basis),
        }

    def _combine(self, differences: Differences, reported: bool = False) -> Combinations:
        return Combinations(self, differences, reported)

    def _interval_sentences(self, alpha: float, method: str) -> list[str]:
        if method == "wald":
            return wording.wald_intervals(alpha)
        return wording.profile_intervals(alpha, self.penalty, self._intervals(alpha).proved, self.gaps(alpha))

    def _table(self, alpha: float, method: str | None) -> list[list[str]]:
        return wording.coefficient_table(self.tidy(alpha, method), alpha, self.aliased)

    def _problem(self) -> dict[str, Any]:
        return certificate_problem(self.design)

    def _claims(self, alpha: float, method: str | None) -> dict[str, Any]:
        from certlogit._models.claims import fit_claims

        self._settle(alpha, method)
        return fit_claims(self, alpha, check_method(method))

    def _statistics(self, method: str | None) -> Floats:
        if check_method(method) == "profile":
            return self._ratios.statistics
        return (self.inference.estimates(self._units) / self.inference.standard_errors(self._units)) ** 2

    def _by_wald(self, column: int) -> bool:
        """Whether a coefficient has no likelihood of its own, so that Wald's method stands in for the profile."""
        return False

    def _intervals(self, alpha: float) -> Intervals:
        drop = critical_z(alpha) ** 2 / 2
        return self.inference.surface.remember(
            (self.model_name, drop), lambda: self.inference.intervals(self._units, drop)
        )

    @property
    def _ratios(self) -> Ratios:
        units, inference = self._units, self.inference
        return inference.surface.remember(self.model_name, lambda: inference.ratios(units, np.zeros(len(units))))

    def _settle(self, alpha: float, method: str | None) -> None:
        """Limits and tests come before any estimate is read, since they may find a better one."""
        revision = None
        while check_method(method) == "profile" and revision != (revision := self.inference.surface.batch.revision):
            _ = self._ratios, self._intervals(alpha)

    @property
    def _units(self) -> Floats:
        """Each coefficient as a linear combination."""
        return self._widened(identity(len(self.design.names)))

    def _widened(self, rows: Floats) -> Floats:
        """Rows of the design as the inference takes them, which may have coefficients that are not reported."""
        return rows

    @property
    def _index(self) -> "pd.Index[str]":
        return _labels(self.design.names).view()

    def _series(self, values: Floats) -> "pd.Series[float]":
        return pd.Series(values, self._index, copy=False)


@lru_cache(maxsize=16)
def _labels(names: tuple[str, ...]) -> "pd.Index[str]":
    return pd.Index(names)  # making one takes as long as a round of the solver
