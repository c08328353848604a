"""The odds ratio between two covariate settings, or of any linear combination."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from certlogit._base.errors import InputError
from certlogit._base.joint_test import JointTest, chi_squared_test
from certlogit._base.result import Statements
from certlogit._base.text import count, printable, ratio
from certlogit._design.columns import is_pandas
from certlogit._design.design import Design
from certlogit._design.naming import columns_of
from certlogit._inference.coefficient_table import coefficient_table
from certlogit._inference.estimates import Estimates
from certlogit._inference.model import Derived, Model
from certlogit._inference.new_rows.settings import Differences, between, describe, read_setting, shown
from certlogit._postfit.hypotheses import read_nulls


class Contrast(Derived):
    """One odds ratio, as `contrast` returns it.

    Its logarithm is inf or -inf under separation, and NaN where there is none; `reason` says why.

    Attributes
    ----------
    name : str
        What is compared.
    model : Fit or Pooled
        What it comes from.

    Examples
    --------
    >>> import certlogit as cl
    >>> fit = cl.firth("infection ~ surgery + age", cl.read("examples/cohort.csv"))
    >>> decade = fit.contrast({"age": 70}, {"age": 60})
    >>> round(decade.odds_ratio, 2), round(decade.pvalue, 3)
    (1.44, 0.002)
    """

    kind = "contrast"

    def __init__(self, model: Model, name: str, estimates: Estimates) -> None:
        super().__init__(model)
        self.name, self._estimates = name, estimates

    @property
    def title(self) -> str:
        return f"Contrast: {self.name}"

    @property
    def estimate(self) -> float:
        """The log odds ratio."""
        return float(self._estimates.estimates[0])

    @property
    def odds_ratio(self) -> float:
        """The exponential of `estimate`."""
        with np.errstate(over="ignore"):
            return float(np.exp(self.estimate))

    @property
    def bse(self) -> float:
        """The standard error of the log odds ratio."""
        return float(self._estimates.errors[0])

    @property
    def estimable(self) -> bool:
        """Whether the design can tell this combination apart from others at all."""
        return not self._estimates.obstacles

    @property
    def reason(self) -> str | None:
        """Why the estimate is not finite, or None if it is."""
        if not self.estimable:
            return f"Not estimable: it breaks a relation that holds in the data ({self._estimates.obstacles[0]})."
        if math.isnan(self.estimate):
            return "Undetermined: under separation every value is as likely as any other."
        return "Infinite under separation, so it has only one finite limit." if math.isinf(self.estimate) else None

    def conf_int(self, alpha: float = 0.05, method: str | None = None) -> tuple[float, float]:
        """Confidence limits of the log odds ratio.

        Parameters
        ----------
        alpha : float, default 0.05
            One minus the confidence level.
        method : {"profile", "wald"}, default "profile"
            The kind of interval and test. For pooled fits "wald", or "rubin", is Rubin's rules.

        Returns
        -------
        tuple of float
            The lower and the upper limit.

        Examples
        --------
        >>> import certlogit as cl
        >>> fit = cl.firth("infection ~ surgery + age", cl.read("examples/cohort.csv"))
        >>> decade = fit.contrast({"age": 70}, {"age": 60})
        >>> [round(limit, 2) for limit in decade.conf_int()]
        [0.14, 0.6]
        """
        lower, upper = self._estimates.limits(alpha, self.model._method(method))[0].tolist()
        return lower, upper

    def test(self, null: float = 0, method: str | None = None) -> JointTest:
        """Test a value of the log odds ratio.

        Parameters
        ----------
        null : float, default 0
            The log odds ratio under the null hypothesis.
        method : {"profile", "wald"}, default "profile"
            The kind of interval and test. For pooled fits "wald", or "rubin", is Rubin's rules.

        Returns
        -------
        JointTest
            The statistic and its two-sided p-value.

        Examples
        --------
        >>> import certlogit as cl
        >>> fit = cl.firth("infection ~ surgery + age", cl.read("examples/cohort.csv"))
        >>> decade = fit.contrast({"age": 70}, {"age": 60})
        >>> round(decade.test(null=0.693).pvalue, 3)
        0.006

        The data reject a doubling of the odds in ten years.
        """
        method = self.model._method(method)
        statistic = float(self._estimates.statistics(method, read_nulls(null, 1)[0])[0])
        return chi_squared_test("Wald test" if method == "wald" else "Profile test", (self.name,), statistic, 1)

    @property
    def pvalue(self) -> float:
        """The two-sided p-value for an odds ratio of 1, which agrees with the profile interval."""
        return self.test().pvalue

    def tidy(self, alpha: float = 0.05, method: str | None = None) -> pd.DataFrame:
        """The contrast with its limits and test.

        Parameters
        ----------
        alpha : float, default 0.05
            One minus the confidence level.
        method : {"profile", "wald"}, default "profile"
            The kind of interval and test. For pooled fits "wald", or "rubin", is Rubin's rules.

        Returns
        -------
        DataFrame
            One row, with the columns of a fit's `tidy`.

        Examples
        --------
        >>> import certlogit as cl
        >>> fit = cl.firth("infection ~ surgery + age", cl.read("examples/cohort.csv"))
        >>> decade = fit.contrast({"age": 70}, {"age": 60})
        >>> decade.tidy().loc[0, ["odds_ratio", "or_lower", "or_upper"]].astype(float).round(2).tolist()
        [1.44, 1.15, 1.82]
        """
        return pd.DataFrame({"term": [self.name]} | self._estimates.columns(alpha, self.model._method(method)))

    def statements(self, alpha: float = 0.05, method: str | None = None) -> Statements:
        intervals = self._estimates.sentences(alpha, self.model._method(method), ["the contrast"])
        fixed = self.bse == 0 and "No coefficient is involved: the formula fixes this odds ratio, whatever the data."
        notes = [note for note in (self.reason, fixed) if note]
        return self._told([f"The log odds ratio for {self.name}."], intervals, notes)

    def _table(self, alpha: float, method: str | None) -> list[list[str]]:
        return coefficient_table(self.tidy(alpha, method).assign(term="Contrast"), alpha)

    def __repr__(self) -> str:
        return printable(f"<{self.title}: odds ratio {ratio(self.odds_ratio)}. {self.reason or ''}".rstrip(". ") + ">")


def contrast(model: Model, a: Any, b: Any) -> Contrast:
    design = model.design
    if b is None:
        weights = _read_weights(design, a)
        parts = [f"{'-+'[w > 0]} {shown(abs(w))} * {n}" for n, w in zip(design.names, weights, strict=True) if w]
        name = " ".join(parts).removeprefix("+ ").replace(" 1 * ", " ").removeprefix("1 * ") or "0"
        reported = not any(weights[design.names.index(name)] for name in model.aliased)
        return Contrast(model, name, model._combine(Differences.of_rows(np.array([weights])), reported))
    first, second = read_setting(design, a), read_setting(design, b)
    if not first and not second:
        raise InputError("Both settings are empty. Give the covariates that differ, as in ({'age': 60}, {'age': 50}).")
    differences = between(design, [first], second, "to the same value in both settings")
    changed = [name for name in first if first[name] != second[name]] or list(first)
    name = " against ".join(describe({key: setting[key] for key in changed}) for setting in (first, second))
    if fixed := describe({key: value for key, value in first.items() if key not in changed}):
        name += f", at {fixed}"
    return Contrast(model, name, model._combine(differences))


def _read_weights(design: Design, given: Any) -> list[float]:
    given = given.to_dict() if is_pandas(given, "Series") else given
    if isinstance(given, Mapping):
        if settings := [name for name in given if name in design.source.variables and name not in design.names]:
            raise InputError(
                f"{settings[0]!r} is a covariate, so give two settings to compare, as in contrast(a, b). "
                "A single dict holds the weights of coefficients."
            )
        by_column = {columns_of(design, [name], single=True)[0]: weight for name, weight in given.items()}
        given = [by_column.get(column, 0) for column in range(len(design.names))]
    try:
        weights = np.asarray(given, dtype=float)
    except (TypeError, ValueError):
        weights = np.array(np.nan)
    if weights.shape != (len(design.names),) or not np.isfinite(weights).all():
        raise InputError(
            "Give two covariate settings as dicts, or finite weights: a dict by coefficient, or one for each of "
            f"the {count(len(design.names), 'coefficient')}."
        )
    return [float(weight) for weight in weights]
