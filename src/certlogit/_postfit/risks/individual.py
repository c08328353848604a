"""Risks with intervals for given covariates, calibrated where the fit is Firth's."""

from typing import Any

import numpy as np
import pandas as pd

from certlogit._base.arguments import check_choice
from certlogit._base.arrays import Floats
from certlogit._base.errors import InputError, LimitError
from certlogit._base.result import Statements
from certlogit._base.text import count, number, percent
from certlogit._inference.base_fit import BaseFit
from certlogit._inference.model import Derived, check_method
from certlogit._inference.new_rows.new_data import new_products, new_rows
from certlogit._inference.new_rows.settings import Differences
from certlogit._numerics.distinct import distinct_rows

CALIBRATIONS = ("flac", "flic", "none")
MOST_CELLS = 10**9  # distinct predictions times data rows, for profile limits
SHOWN = 20
SAMPLED = "Risks need a cohort or a trial: they mean nothing where subjects were sampled by their outcome."
MEASURED = "Their coverage rests on a large-sample approximation; the manual gives it as measured by simulation."


class RiskResult(Derived):
    """`fit` is what the risks come from: for a Firth fit its FLAC refit, unless `calibration` says otherwise."""

    def __init__(self, fit: BaseFit, calibration: str | None) -> None:
        if fit._family.has_strata:
            raise InputError(
                "A conditional fit has no risks: conditioning removed the intercepts. Compare covariate settings with "
                "contrast(), or get the probabilities within strata from predict()."
            )
        self.fit = fit._calibrated(
            None if calibration is None else check_choice("calibration", calibration, CALIBRATIONS)
        )
        self.calibration: str = getattr(self.fit, "method", "none")
        super().__init__(self.fit)

    def _method(self, method: str | None) -> str:
        if self.calibration != "flic":
            return check_method(method)
        if method is not None and check_method(method) != "wald":
            raise InputError("FLIC's intercept has no likelihood to profile. Use method='wald' or calibration='flac'.")
        return "wald"

    def _calibration_sentences(self) -> list[str]:
        if self.fit.kind != "firth":
            return []
        design, plain = self.design, getattr(self.fit, "firth", self.fit)
        rates = (design.totals @ plain.predict(), design.successes.sum())
        fitted, seen = (f"{number(100 * rate / design.totals.sum(), 3)}%" for rate in rates)
        pull = f"Firth's own predictions average {fitted} where {seen} was observed"
        how = {
            "flac": "a refit in which the penalty's pseudo-observations have an indicator of their own",
            "flic": "the intercept refitted by maximum likelihood",
        }
        if self.calibration == "none":
            return [f"They are not calibrated: {pull}."]
        return [f"They are calibrated by {self.calibration.upper()}, {how[self.calibration]}: {pull}."]


class Risks(RiskResult):
    """A risk for each row, as `risks` returns them.

    It is NaN where a value is missing, or the risk is not estimable or is undetermined.

    Attributes
    ----------
    fit : Fit
        What the risks come from: for a Firth fit, its calibrated refit.
    calibration : str
        "flac", "flic" or "none".

    Examples
    --------
    >>> import certlogit as cl
    >>> fit = cl.firth("infection ~ diabetes + age", cl.read("examples/cohort.csv"))
    >>> risks = fit.risks({"diabetes": [0, 1], "age": 70})
    >>> risks.estimate.round(3).tolist()
    [0.06, 0.131]

    These are the risks at age 70 without and with diabetes.
    """

    kind = "risks"

    def __init__(self, fit: BaseFit, new: Any, offset: Any, calibration: str | None) -> None:
        super().__init__(fit, calibration)
        rows, offsets = new_rows(self.design, new, offset)
        first, self._number = distinct_rows([*np.nan_to_num(rows, nan=np.inf).T, np.nan_to_num(offsets, nan=np.inf)])
        products = new_products(self.design, new, rows) if self.fit._inference.separated else {}
        products = {column: tuple(part[first] for part in parts) for column, parts in products.items()}
        self._log_odds = self.fit._combine(Differences.of_rows(rows[first], products)._replace(shifts=offsets[first]))
        own = pd.Index(self.design.source.rows) if new is None else pd.RangeIndex(len(rows))
        self._index = new.index if isinstance(new, pd.DataFrame) else own

    @property
    def title(self) -> str:
        return f"Risks for {count(len(self._number), 'row')}"

    @property
    def estimate(self) -> "pd.Series[float]":
        """The risks, with the index of the rows."""
        return pd.Series(self._risks(self._log_odds.estimates), self._index, name="risk")

    def conf_int(self, alpha: float = 0.05, method: str | None = None) -> pd.DataFrame:
        """Confidence limits of the risks. They are those of the log odds, so they lie between 0 and 1.

        Parameters
        ----------
        alpha : float, default 0.05
            One minus the confidence level.
        method : {"profile", "wald"}, optional
            The kind of interval: by profile unless given, but always Wald's after FLIC.

        Returns
        -------
        DataFrame
            The columns `lower` and `upper`, by row.

        Examples
        --------
        >>> import certlogit as cl
        >>> fit = cl.firth("infection ~ diabetes + age", cl.read("examples/cohort.csv"))
        >>> risks = fit.risks({"diabetes": [0, 1], "age": 70})
        >>> risks.conf_int().round(3)
           lower  upper
        0  0.043  0.080
        1  0.074  0.207
        """
        method, size = self._method(method), len(self._log_odds.estimates)
        if method == "profile" and size * self.fit.nobs > MOST_CELLS:
            raise LimitError(
                f"Profile limits for {size:,} distinct rows from a fit to {self.fit.nobs:,} are past the limit of "
                f"{MOST_CELLS:,} for their product. Use method='wald', which is close at this size, or fewer rows."
            )
        return pd.DataFrame(self._risks(self._log_odds.limits(alpha, method)), self._index, ["lower", "upper"])

    def tidy(self, alpha: float = 0.05, method: str | None = None) -> pd.DataFrame:
        """The risks with their limits.

        Parameters
        ----------
        alpha : float, default 0.05
            One minus the confidence level.
        method : {"profile", "wald"}, optional
            The kind of interval: by profile unless given, but always Wald's after FLIC.

        Returns
        -------
        DataFrame
            The columns `risk`, `lower` and `upper`, by row.

        Examples
        --------
        >>> import certlogit as cl
        >>> fit = cl.firth("infection ~ diabetes + age", cl.read("examples/cohort.csv"))
        >>> risks = fit.risks({"diabetes": [0, 1], "age": 70})
        >>> risks.tidy().round(3)
            risk  lower  upper
        0  0.060  0.043  0.080
        1  0.131  0.074  0.207
        """
        frame = self.conf_int(alpha, method)
        frame.insert(0, "risk", self.estimate.to_numpy())
        return frame

    def statements(self, alpha: float = 0.05, method: str | None = None) -> Statements:
        kind = "Wald" if self._method(method) == "wald" else "profile"
        intervals = [f"{percent(alpha)} {kind} intervals of the log odds, turned into risks.", MEASURED]
        notes = [SAMPLED]
        if unknown := int(self.estimate.isna().sum()):
            why = "a value is missing, or the risk is not estimable or, under separation, undetermined"
            notes.insert(0, f"There is no risk for {count(unknown, 'row')}: {why}.")
        return self._told(["The risk for each row.", *self._calibration_sentences()], intervals, notes)

    def _table(self, alpha: float, method: str | None) -> list[list[str]]:
        frame = self.tidy(alpha, method)
        rows = [[str(row[0]), *map(number, row[1:])] for row in frame.head(SHOWN).itertuples()]
        more = [[f"{len(frame) - SHOWN:,} more", "", "", ""]] * (len(frame) > SHOWN)
        return [["Row", "Risk", f"{percent(alpha)} low", "high"], *rows, *more]

    def _risks(self, log_odds: Floats) -> Floats:
        from scipy.special import expit

        return expit(log_odds)[self._number]
