"""Results that are computed from a fit, or from fits that were pooled."""

from abc import abstractmethod
from functools import cached_property, lru_cache
from typing import Any, ClassVar

import pandas as pd

from certlogit._base.arguments import check_choice
from certlogit._base.arrays import Floats
from certlogit._base.result import Result, Statements, Topic
from certlogit._base.tails import chi2_log_tail, chi2_tail
from certlogit._base.text import listing
from certlogit._design.design import Design
from certlogit._inference.coefficient_table import FIT_COLUMNS, coefficient_table
from certlogit._inference.estimates import Estimates
from certlogit._inference.new_rows.settings import Differences
from certlogit._inference.new_rows.shapes import curved_columns

METHODS = ("profile", "wald")


def check_method(method: str | None) -> str:
    return "profile" if method is None else check_choice("method", method, METHODS)


class Model(Result):
    """Coefficients on a design, of which any linear combination can be estimated."""

    design: Design
    _columns: ClassVar[tuple[str, ...]] = FIT_COLUMNS

    @property
    @abstractmethod
    def aliased(self) -> dict[str, str]:
        """The columns that were dropped, each with its relation to the others. Their results are NaN."""

    @property
    @abstractmethod
    def _model_name(self) -> str:
        """Such as 'Firth logistic regression'."""

    @property
    def title(self) -> str:
        """The kind of model, and its formula."""
        return f"{self._model_name}: {self.design.source.label}"

    @property
    def params(self) -> "pd.Series[float]":
        """The coefficients, on the log odds scale; for pooled fits, their means.

        One that does not exist is inf, -inf or NaN.
        """
        return self._series(self._coefficients.estimates)

    @property
    def bse(self) -> "pd.Series[float]":
        """Standard errors, from the inverse of the information; for pooled fits, by Rubin's rules."""
        return self._series(self._coefficients.errors)

    @property
    def pvalues(self) -> "pd.Series[float]":
        """Two-sided p-values for a coefficient of zero, which agree with the profile intervals."""
        return self._series(chi2_tail(self._coefficients.statistics("profile")))

    @property
    def log_pvalues(self) -> "pd.Series[float]":
        """The natural logarithms of `pvalues`, which do not underflow."""
        return self._series(chi2_log_tail(self._coefficients.statistics("profile")))

    def conf_int(self, alpha: float = 0.05, method: str | None = None) -> pd.DataFrame:
        """Confidence limits of the coefficients, on the log odds scale.

        Parameters
        ----------
        alpha : float, default 0.05
            One minus the confidence level.
        method : {"profile", "wald"}, default "profile"
            The kind of interval and test. For pooled fits "wald", or "rubin", is Rubin's rules.

        Returns
        -------
        DataFrame
            The columns `lower` and `upper`, by term.

        Examples
        --------
        >>> import certlogit as cl
        >>> fit = cl.firth("HG ~ NV + PI + EH", cl.read("examples/endometrial.csv"))
        >>> fit.conf_int().loc["NV"].round(2).tolist()
        [0.61, 7.85]

        The interval excludes 0, so the odds ratio of NV is above 1 at the 5% level.
        """
        bounds = self._coefficients.limits(alpha, self._method(method))
        return pd.DataFrame(bounds, self._index, _labels(("lower", "upper")).view(), copy=False)

    def tidy(self, alpha: float = 0.05, method: str | None = None) -> pd.DataFrame:
        """The coefficients with their limits, tests and odds ratios.

        The odds ratios are the exponentials of the coefficients, which mean nothing for single columns of a spline
        or a polynomial. Use `contrast` or `curve` for those.

        Parameters
        ----------
        alpha : float, default 0.05
            One minus the confidence level.
        method : {"profile", "wald"}, default "profile"
            The kind of interval and test.

        Returns
        -------
        DataFrame
            A row for each `term`: `estimate`, `std_error`, `lower` and `upper` on the log odds scale; the
            chi-squared `statistic`, `p_value` and its logarithm `log_p`; and `odds_ratio`, `or_lower` and
            `or_upper`.

        Examples
        --------
        >>> import certlogit as cl
        >>> fit = cl.firth("HG ~ NV + PI + EH", cl.read("examples/endometrial.csv"))
        >>> fit.tidy().set_index("term").loc["NV", ["odds_ratio", "or_lower", "or_upper"]].round(1).tolist()
        [18.7, 1.8, 2577.6]

        With PI and EH held fixed, NV multiplies the odds by 18.7, and by at least 1.8 with 95% confidence.
        """
        return pd.DataFrame({"term": self.design.names} | self._coefficients.columns(alpha, self._method(method)))

    @property
    @abstractmethod
    def _coefficients(self) -> Estimates:
        """Each coefficient as a linear combination."""

    @abstractmethod
    def _combine(self, differences: Differences, reported: bool = False) -> Estimates:
        """The estimates of these combinations."""

    @abstractmethod
    def _background(self) -> Statements:
        """The statements that hold for whatever is computed from it."""

    def _method(self, method: str | None) -> str:
        return check_method(method)

    def _table(self, alpha: float, method: str | None) -> list[list[str]]:
        absent = dict.fromkeys(self.aliased, "aliased")
        return coefficient_table(self.tidy(alpha, method), alpha, self._columns, absent, self._curved)

    def _told(self, estimand: list[str], intervals: list[str]) -> Statements:
        told = self._background() | {Topic.OBJECTIVE: estimand, Topic.COVERAGE: intervals}
        if curved := listing(dict.fromkeys(name for names in self._curved.values() for name in names)):
            note = f"The model has a curve, so the coefficients of {curved} give no odds ratios one by one."
            told[Topic.NOTES] = [*told[Topic.NOTES], f"{note} contrast() and table() give them."]
        return told

    @cached_property
    def _curved(self) -> dict[str, list[str]]:
        return curved_columns(self.design)

    @property
    def _index(self) -> "pd.Index[str]":
        return _labels(self.design.names).view()

    def _series(self, values: Floats) -> "pd.Series[float]":
        return pd.Series(values, self._index, copy=False)


@lru_cache(maxsize=16)
def _labels(names: tuple[str, ...]) -> "pd.Index[str]":
    return pd.Index(names)  # making one takes as long as a round of the solver


class Derived(Result):
    """Its certificate is the model's, which lists the derived numbers as not checked."""

    def __init__(self, model: Model) -> None:
        self.model, self.design = model, model.design

    @property
    def existence(self) -> Any:
        """Whether the model's unpenalized estimate exists."""
        return self.model.existence  # type: ignore[attr-defined]

    @property
    def sha256(self) -> str:
        """The hash of the fit's problem."""
        return self.model.sha256

    def certificate(self, alpha: float = 0.05, method: str | None = None) -> dict[str, Any]:
        """The fit's certificate. `verify` checks the fit, and lists what was derived from it as not checked.

        Parameters
        ----------
        alpha : float, default 0.05
            One minus the confidence level.
        method : {"profile", "wald"}, default "profile"
            The kind of interval and test.

        Returns
        -------
        dict
            Plain values, ready for `json.dump`.

        Examples
        --------
        >>> import certlogit as cl
        >>> fit = cl.firth("HG ~ NV + PI + EH", cl.read("examples/endometrial.csv"))
        >>> cl.verify(fit.contrast({"EH": 2}, {"EH": 1}).certificate()).ok
        True
        """
        certificate = self.model.certificate(alpha, method)
        return certificate | {"claims": certificate["claims"] | self._claims(alpha, method)}

    def _told(self, estimand: list[str], intervals: list[str], notes: list[str]) -> Statements:
        told = self.model._background()
        unchecked = "A certificate covers the fit, and not the numbers derived from it here."
        return told | {
            Topic.OBJECTIVE: [*estimand, f"From {self.model.title}."],
            Topic.ACCURACY: [*told[Topic.ACCURACY], unchecked],
            Topic.COVERAGE: intervals,
            Topic.NOTES: [*notes, *told[Topic.NOTES]],
        }

    def _problem(self) -> dict[str, Any]:
        return self.model._problem()

    def _claims(self, alpha: float, method: str | None) -> dict[str, Any]:
        return {"derived": {"grade": "unchecked", "what": self.kind.replace("_", " ")}}
