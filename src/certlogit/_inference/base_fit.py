"""A fit's coefficients, limits and tests, on which all that comes after the fit is built."""

from abc import abstractmethod
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from certlogit._base.arrays import Floats
from certlogit._base.errors import InputError
from certlogit._base.result import Statements, Topic
from certlogit._design.basis import Basis
from certlogit._design.describe import describe_data
from certlogit._design.design import Design
from certlogit._design.exact import certificate_problem
from certlogit._design.naming import columns_of
from certlogit._families.family import Family, Penalty, family_of
from certlogit._inference import wording
from certlogit._inference.combinations import Combinations
from certlogit._inference.diagnostics import Optimum, find_optimum
from certlogit._inference.linear import Inference
from certlogit._inference.model import Model, check_method
from certlogit._numerics.matrices import identity

if TYPE_CHECKING:
    from certlogit._separation.result import Separation


class BaseFit(Model):
    """The coefficients of a fitted model."""

    def __init__(self, design: Design, basis: Basis, inference: Inference) -> None:
        self.design, self._basis, self._inference = design, basis, inference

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
    def _family(self) -> Family:
        return family_of(self.design)

    @property
    def _penalty(self) -> Penalty:
        return self._inference.likelihood.penalty

    @property
    def _penalized(self) -> bool:
        return self._penalty is not Penalty.NONE

    @cached_property
    def existence(self) -> "Separation":
        """Whether the unpenalized estimate exists, as `separation` gives it."""
        from certlogit._separation.result import Separation

        return Separation(self.design, self._basis)

    @property
    def nobs(self) -> int:
        """The number of data rows used."""
        return len(self.design.matrix)

    @property
    def aliased(self) -> dict[str, str]:
        """The columns that were dropped, each with its relation to the others. Their results are NaN."""
        return self._basis.describe_aliases(self.design)

    def cov_params(self) -> pd.DataFrame:
        """The covariance matrix of the coefficients: the inverse of the information.

        Returns
        -------
        DataFrame
            By term; NaN for a coefficient that is not finite.

        Examples
        --------
        >>> import certlogit as cl
        >>> fit = cl.firth("HG ~ NV + PI + EH", cl.read("examples/endometrial.csv"))
        >>> fit.cov_params().loc["NV"].round(3).tolist()
        [-0.232, 2.405, -0.01, 0.199]
        """
        return pd.DataFrame(self._inference.covariance(self._units), self._index, self._index)

    @property
    def llf(self) -> float:
        """The log likelihood without binomial coefficients; under separation, its supremum."""
        return self._inference.likelihood.loglik + 0.0

    def gaps(self, alpha: float = 0.05) -> dict[str, list[tuple[float, float]]]:
        """The stretches inside each profile interval that the ratio test rejects.

        There can be some only where a penalized likelihood has several maxima.

        Parameters
        ----------
        alpha : float, default 0.05
            One minus the confidence level.

        Returns
        -------
        dict
            For each term that has any, a list of (low, high) on the log odds scale.

        Examples
        --------
        >>> import certlogit as cl
        >>> fit = cl.firth(X=[0, 0, 3, 3, 5, 5, 5, 5, 6, 1000], y=[0, 0, 0, 1, 1, 1, 1, 1, 1, 1])
        >>> [(round(low, 3), round(high, 3)) for low, high in fit.gaps()["x1"]]
        [(0.006, 0.732)]

        The accepted slopes form two pieces, one on each side of this stretch.
        """
        return {self.design.names[at]: list(stretches) for at, stretches in self._coefficients.gaps(alpha).items()}

    def profile(self, term: str, values: ArrayLike) -> "pd.Series[float]":
        """The ratio statistic with one coefficient held at each of some values, and the others refitted.

        Parameters
        ----------
        term : str
            The name of one coefficient.
        values : array_like
            Its values, on the log odds scale.

        Returns
        -------
        Series
            Twice the fall of the (penalized) log likelihood, by value.

        Examples
        --------
        >>> import certlogit as cl
        >>> fit = cl.firth("HG ~ NV + PI + EH", cl.read("examples/endometrial.csv"))
        >>> fit.profile("NV", [0, 2, 8]).round(2).tolist()
        [6.8, 0.46, 3.99]

        Only 2 has a statistic below 3.84, so it alone is in the 95% interval.
        """
        grid = np.atleast_1d(np.asarray(values, dtype=float))
        if grid.ndim != 1 or not np.isfinite(grid).all():
            raise InputError("values must be a list of finite numbers, on the log odds scale.")
        rows = self._units[columns_of(self.design, term, single=True) * len(grid)]
        return pd.Series(self._inference.ratios(rows, grid).statistics, index=grid, name=term)

    @property
    def optimum(self) -> Optimum:
        """How the maximum is known to be global, how accurately it was reached, and any other maxima."""
        likelihood = self._inference.likelihood
        return likelihood.remember("optimum", lambda: find_optimum(likelihood, self.design, self._inference.separated))

    def statements(self, alpha: float = 0.05, method: str | None = None) -> Statements:
        self._coefficients.settle(alpha, method := check_method(method))
        *intervals, _ = self._coefficients.sentences(alpha, method, list(self.design.names))
        return self._told(self._objective_sentences(), [*intervals, wording.APPROXIMATE])

    def _background(self) -> Statements:
        return {
            Topic.DATA: describe_data(self.design) + self._basis.alias_sentences(self.design),
            Topic.EXISTENCE: self.existence._verdict(),
            Topic.ACCURACY: self.optimum._sentences(),
            Topic.NOTES: wording.event_notes(self.design, self._basis),
        }

    def _problem(self) -> dict[str, Any]:
        return certificate_problem(self.design)

    def _by_wald(self, column: int) -> bool:
        """Whether a coefficient has no likelihood of its own, so that Wald's method stands in for the profile."""
        return False

    @cached_property
    def _coefficients(self) -> Combinations:
        shifts = np.zeros(len(self.design.names))
        for column in self._basis.aliases:
            shifts[column] = np.nan
        return Combinations(self._inference, self._units, shifts)

    @property
    def _units(self) -> Floats:
        """Each coefficient as a linear combination."""
        return self._widened(identity(len(self.design.names)))

    def _widened(self, rows: Floats) -> Floats:
        """Rows of the design as the inference takes them, which may have coefficients that are not reported."""
        return rows
