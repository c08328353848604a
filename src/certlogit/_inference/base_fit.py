"""A fit's coefficients, limits and tests, on which all that comes after the fit is built."""

from abc import abstractmethod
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
from certlogit._families.family import Family, Penalty, family_of
from certlogit._inference import wording
from certlogit._inference.diagnostics import Optimum, find_optimum
from certlogit._inference.linear import Inference, Intervals, Ratios
from certlogit._inference.model import Model, check_method
from certlogit._numerics.matrices import identity

if TYPE_CHECKING:
    from certlogit._separation.result import Separation


class BaseFit(Model):
    """The coefficients of a fitted model."""

    def __init__(self, design: Design, basis: Basis, inference: Inference) -> None:
        self.design, self.basis, self.inference = design, basis, inference

    @abstractmethod
    def _objective_sentences(self) -> list[str]:
        """What was maximised."""

    @abstractmethod
    def _refit(self, design: Design) -> "BaseFit":
        """The same kind of fit to another design, with that design's own penalty."""

    def _calibrated(self, calibration: str | None) -> "BaseFit":
        """The fit that risks come from."""
        if calibration not in (None, "none"):
            raise InputError("Only a Firth fit needs calibration=: maximum likelihood is right on average as it is.")
        return self

    @abstractmethod
    def linear_predictor(self, new: Any = None, offset: Any = None) -> Floats: ...

    @abstractmethod
    def predict(self, new: Any = None, offset: Any = None) -> Floats: ...

    def _for_tests(self) -> "BaseFit":
        """The fit whose likelihood decides between nested models."""
        return self

    @property
    def family(self) -> Family:
        return family_of(self.design)

    @property
    def penalty(self) -> Penalty:
        return self.inference.likelihood.penalty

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
        return self.inference.likelihood.loglik + 0.0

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

    @property
    def optimum(self) -> Optimum:
        """How the maximum is known to be global, how accurately it was reached, and any other maxima."""
        likelihood = self.inference.likelihood
        return likelihood.remember("optimum", lambda: find_optimum(likelihood, self.design, self.inference.separated))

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

    def _interval_sentences(self, alpha: float, method: str) -> list[str]:
        if method == "wald":
            return wording.wald_intervals(alpha)
        return wording.profile_intervals(alpha, self.penalty, self._intervals(alpha).proved, self.gaps(alpha))

    def _table(self, alpha: float, method: str | None) -> list[list[str]]:
        return wording.coefficient_table(self.tidy(alpha, method), alpha, self.aliased)

    def _problem(self) -> dict[str, Any]:
        return certificate_problem(self.design)

    def _statistics(self, method: str | None) -> Floats:
        if check_method(method) == "profile":
            return self._ratios.statistics
        return (self.inference.estimates(self._units) / self.inference.standard_errors(self._units)) ** 2

    def _by_wald(self, column: int) -> bool:
        """Whether a coefficient has no likelihood of its own, so that Wald's method stands in for the profile."""
        return False

    def _intervals(self, alpha: float) -> Intervals:
        drop = critical_z(alpha) ** 2 / 2
        return self.inference.likelihood.remember(
            (self.model_name, drop), lambda: self.inference.intervals(self._units, drop)
        )

    @property
    def _ratios(self) -> Ratios:
        units, inference = self._units, self.inference
        return inference.likelihood.remember(self.model_name, lambda: inference.ratios(units, np.zeros(len(units))))

    def _settle(self, alpha: float, method: str | None) -> None:
        """Limits and tests come before any estimate is read, since they may find a better one."""
        revision = None
        while check_method(method) == "profile" and revision != (revision := self.inference.likelihood.batch.revision):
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
