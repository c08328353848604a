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
    """Coefficients are log odds ratios. A term with a one-point distribution has the estimate NaN and p = 1."""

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
    """Exact conditional inference for each of `terms` (by default all but the intercept).

    For each coefficient it counts the outcomes that share the sufficient statistics of all other columns, and each
    stratum's number of events. It refuses a count that needs more than `memory` gigabytes. `method` (central, mid-p,
    probability or score) and `alternative` set the default test; `joint` adds one of all `terms` to the summary.

    >>> data = {"dose": [0, 1, 2, 3, 4, 5], "deaths": [0, 0, 0, 0, 1, 2], "total": [3] * 6}
    >>> fit = exact("deaths ~ dose", data, trials="total")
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
