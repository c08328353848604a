"""Exact logistic regression: inference on each term, given the sufficient statistics of all the others."""

import math
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any

from certlogit._base.errors import InputError, LimitError
from certlogit._base.result import Statements
from certlogit._design.naming import columns_of
from certlogit._design.validation import build_design
from certlogit._exact.lattice.tilted import Rule
from certlogit._exact.options import check_level, choose_rule
from certlogit._exact.regression import words as regression_words
from certlogit._exact.regression.analysis import TEST_METHODS, RegressionAnalysis
from certlogit._exact.tables.layout import require_whole

MAX_OBSERVATIONS, MAX_COLUMNS = 10_000_000, 200


class ExactRegression(RegressionAnalysis):
    """An exact logistic regression, as `exact` returns it.

    Coefficients are log odds ratios. A term with no information has the estimate NaN and p = 1.

    Attributes
    ----------
    method, alternative : str
        The default test and interval.

    Examples
    --------
    >>> import certlogit as cl
    >>> data = {"dose": [0, 1, 2], "deaths": [0, 1, 2]}
    >>> fit = cl.exact("deaths ~ dose", data, trials=3)
    >>> fit.params.round(2).to_dict(), fit.degenerate
    ({'dose': 1.7}, {})
    """

    def statements(self, alpha: float = 0.05, method: str | None = None) -> Statements:
        rule = self._rule(method, None, TEST_METHODS)
        return regression_words.statements(self, check_level(alpha, rule), rule)

    def _table(self, alpha: float, method: str | None) -> list[list[str]]:
        return regression_words.table(self, alpha, method)


def exact(
    formula: str | None = None,
    data: Any = None,
    *,
    terms: str | Iterable[str] | None = None,
    X: Any = None,
    y: Any = None,
    intercept: bool = True,
    trials: Any = None,
    weights: Any = None,
    weight_type: str | None = None,
    set_weights: Any = None,
    offset: Any = None,
    strata: Any = None,
    event: Any = None,
    reference: Mapping[str, Any] | None = None,
    method: str = "central",
    alternative: str = "two-sided",
    joint: bool = False,
    memory: float = 4.0,
) -> "ExactRegression":
    """Exact logistic regression, for small data whose covariates have few distinct values.

    For each coefficient it counts the outcomes that share the sufficient statistics of all other columns, and each
    stratum's number of events.

    Parameters
    ----------
    formula : str, optional
        The model, such as "y ~ x + age".
    data : DataFrame or dict, optional
        The columns that the formula names.
    terms : str or list of str, optional
        The coefficients, or whole factors, to estimate. By default all but the intercept.
    X, y : array_like, optional
        The covariates and the outcome, in place of a formula.
    intercept : bool, default True
        Whether to add an intercept to an `X` that has none.
    trials : str, int or array_like, optional
        Numbers of trials. The outcome then counts successes.
    weights : str or array_like, optional
        Frequencies: a weight of 2 is the row given twice. Survey weights are not supported.
    weight_type : {"frequency"}, optional
        Confirms that the weights are counts, where their values suggest otherwise.
    set_weights : str or array_like, optional
        With `strata`, how many times each whole set occurred.
    offset : str or array_like, optional
        A term whose coefficient is fixed at 1.
    strata : str, list of str or array_like, optional
        What marks the sets. Each set's number of events is held fixed.
    event : scalar, optional
        The outcome value that counts as success. Codings such as 0/1 and yes/no need none.
    reference : dict, optional
        Baselines of factors, as {"race": "white"}.
    method : {"central", "mid-p", "probability", "score"}, default "central"
        The default test. "central" doubles the smaller tail. The last two have no interval of their own, and go
        with the central one.
    alternative : {"two-sided", "less", "greater"}, default "two-sided"
        The alternative hypothesis. A one-sided one gives one limit.
    joint : bool, default False
        Whether the summary also tests all of `terms` together.
    memory : float, default 4
        A count that needs more gigabytes than this raises `LimitError`.

    Returns
    -------
    ExactRegression
        Estimates, limits and tests of the log odds ratios.

    See Also
    --------
    firth : For continuous covariates, or many.
    odds_ratio : For two groups.

    Examples
    --------
    >>> import certlogit as cl
    >>> data = {"dose": [0, 1, 2, 3, 4, 5], "deaths": [0, 0, 0, 0, 1, 2], "total": [3] * 6}
    >>> fit = cl.exact("deaths ~ dose", data, trials="total")
    >>> print(fit.tidy()[["term", "estimate", "lower", "upper", "p_value"]].round(4))
       term  estimate   lower   upper  p_value
    0  dose       1.8  0.1157  5.8665   0.0245

    Each unit of dose adds 1.8 to the log odds of death, and the interval covers the truth at least 95% of the time.
    """
    rule = choose_rule(method, alternative, Rule(), TEST_METHODS)
    if not isinstance(memory, Real) or not 0 < float(memory) < math.inf:
        raise InputError(f"memory is a positive number of gigabytes, such as 4, but it is {memory!r}.")
    options = {"trials": trials, "weights": weights, "offset": offset, "event": event, "reference": reference}
    options |= {"weight_type": weight_type, "set_weights": set_weights}
    design = build_design(formula, data, X=X, y=y, intercept=intercept, strata=strata, whole=True, **options)
    require_whole(design)
    if design.totals.sum() > MAX_OBSERVATIONS or len(design.names) > MAX_COLUMNS:
        raise LimitError(
            f"exact() takes up to {MAX_OBSERVATIONS:,} observations and {MAX_COLUMNS} columns, but there are "
            f"{design.totals.sum():,.0f} and {len(design.names)}. Use firth(), or odds_ratio() for two groups; "
            "give matched sets as strata= and not as a factor."
        )
    slopes = [column for column in range(len(design.names)) if column != design.intercept]
    columns = (slopes or [0]) if terms is None else columns_of(design, terms)
    return ExactRegression(design, columns, rule, bool(joint), memory * 1e9)
