"""The numbers of an exact logistic regression."""

import math
from collections.abc import Callable, Iterable
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from certlogit._base.arguments import check_choice
from certlogit._base.errors import InputError
from certlogit._base.joint_test import JointTest
from certlogit._base.result import Result
from certlogit._design.basis import build_basis
from certlogit._design.design import Design
from certlogit._design.naming import columns_of
from certlogit._design.subset import count_given, informative_rows, take_rows
from certlogit._exact.lattice.tilted import Rule
from certlogit._exact.options import check_coefficient, check_level, choose_rule
from certlogit._exact.regression.claims import regression_claims
from certlogit._exact.regression.conditioning import Conditioning, Counts
from certlogit._exact.regression.joint_tests import JOINT_METHODS, exact_test
from certlogit._exact.regression.term import TermStatistic
from certlogit._exact.statistic import DIGITS, Brackets, Distribution, Outcomes

if TYPE_CHECKING:
    from certlogit._separation.result import Separation

INTERVAL_METHODS = ("central", "mid-p")
TEST_METHODS = (*INTERVAL_METHODS, *JOINT_METHODS)


class RegressionAnalysis(Result):
    """An exact regression without its words."""

    kind = "exact"
    _interval_methods = INTERVAL_METHODS

    def __init__(self, design: Design, columns: list[int], rule: Rule, joint: bool, budget: float) -> None:
        self.design, self._columns, self._joint = design, columns, joint
        self.method, self.alternative = rule
        self._basis = build_basis(take_rows(design, informative_rows(design)))
        self._conditioning = Conditioning(design, self._basis.kept.tolist(), budget)
        self._statistics = {c: TermStatistic(self._conditioning, c) for c in columns if c in self._conditioning.kept}
        self._joint_counts: dict[tuple[int, ...], Counts] = {(c,): term.counts for c, term in self._statistics.items()}

    @property
    def title(self) -> str:
        return f"Exact logistic regression: {self.design.source.label}"

    @property
    def terms(self) -> list[str]:
        """The names of the coefficients that were estimated."""
        return [self.design.names[column] for column in self._columns]

    @property
    def nobs(self) -> int:
        """The data rows used."""
        return count_given(self.design)

    @property
    def aliased(self) -> dict[str, str]:
        """The columns that were dropped, each with its relation to the others. Their results are NaN."""
        return self._basis.describe_aliases(self.design)

    @cached_property
    def degenerate(self) -> dict[str, list[str]]:
        """The terms that carry no information, each with the covariates that cause it (none if the outcome does)."""
        names, flat = self.design.names, [c for c, term in self._statistics.items() if len(term.steps) == 1]
        return {names[column]: [names[other] for other in self._conditioning.culprits(column)] for column in flat}

    @cached_property
    def existence(self) -> "Separation":
        """Whether the maximum likelihood estimate of the whole model exists."""
        from certlogit._separation.result import Separation

        return Separation(self.design, self._basis)

    @property
    def params(self) -> "pd.Series[float]":
        """The conditional maximum likelihood estimates, which are infinite at an end of the support."""
        return self._series(lambda term: term.reported(term.roots())[0])

    @property
    def median_unbiased(self) -> "pd.Series[float]":
        """The mean of the coefficients at which each tail is 1/2; at an end of the support, the only one."""
        return self._series(lambda term: term.reported(term.median)[0])

    @property
    def bse(self) -> "pd.Series[float]":
        """Standard errors from the conditional variance. No exact limit or p-value uses them."""
        return self._series(TermStatistic.standard_error)

    @property
    def pvalues(self) -> "pd.Series[float]":
        """By default twice the smaller tail, which agrees with `conf_int`."""
        return self.pvalue()

    @property
    def log_pvalues(self) -> "pd.Series[float]":
        """The natural logarithms of `pvalues`, which do not underflow."""
        return self.log_pvalue()

    def pvalue(
        self, method: str | None = None, null: float = 0.0, alternative: str | None = None
    ) -> "pd.Series[float]":
        """The exact p-value of each coefficient.

        Parameters
        ----------
        method : {"central", "mid-p", "probability", "score"}, optional
            The test, and the interval that goes with it. By default the one that the result was made with.
        null : float, default 0
            The log odds ratio to test.
        alternative : {"two-sided", "less", "greater"}, optional
            The alternative hypothesis. By default the one that the result was made with.

        Returns
        -------
        Series
            The p-values, by term.

        Examples
        --------
        >>> import certlogit as cl
        >>> data = {"dose": [0, 1, 2], "deaths": [0, 1, 2]}
        >>> fit = cl.exact("deaths ~ dose", data, trials=3)
        >>> fit.pvalue("mid-p").round(3).to_dict()
        {'dose': 0.131}
        """
        return self.log_pvalue(method, null, alternative).map(math.exp)

    def log_pvalue(
        self, method: str | None = None, null: float = 0.0, alternative: str | None = None
    ) -> "pd.Series[float]":
        """The natural logarithm of `pvalue`, which does not underflow.

        Parameters
        ----------
        method : {"central", "mid-p", "probability", "score"}, optional
            The test, and the interval that goes with it. By default the one that the result was made with.
        null : float, default 0
            The log odds ratio to test.
        alternative : {"two-sided", "less", "greater"}, optional
            The alternative hypothesis. By default the one that the result was made with.

        Returns
        -------
        Series
            The logarithms, by term.

        Examples
        --------
        >>> import certlogit as cl
        >>> data = {"dose": [0, 1, 2], "deaths": [0, 1, 2]}
        >>> fit = cl.exact("deaths ~ dose", data, trials=3)
        >>> fit.log_pvalue().round(2).to_dict()
        {'dose': -1.44}
        """
        rule, null = self._rule(method, alternative, TEST_METHODS), check_coefficient("null", null)
        return self._series(lambda term: term.log_pvalue(null * term.step, rule))

    def conf_int(self, alpha: float = 0.05, method: str | None = None, alternative: str | None = None) -> pd.DataFrame:
        """Exact limits for each coefficient.

        Parameters
        ----------
        alpha : float, default 0.05
            One minus the confidence level.
        method : {"central", "mid-p"}, optional
            The test, and the interval that goes with it. By default the one that the result was made with.
        alternative : {"two-sided", "less", "greater"}, optional
            The alternative hypothesis. By default the one that the result was made with.

        Returns
        -------
        DataFrame
            The columns `lower` and `upper`, by term, on the log odds scale.

        Examples
        --------
        >>> import certlogit as cl
        >>> data = {"dose": [0, 1, 2], "deaths": [0, 1, 2]}
        >>> fit = cl.exact("deaths ~ dose", data, trials=3)
        >>> fit.conf_int().loc["dose"].round(2).tolist()
        [-0.62, 5.87]
        """
        rule = self._rule(method, alternative)
        alpha = check_level(alpha, rule)
        lower = self._series(lambda term: term.reported(term.roots(alpha, rule))[1])
        upper = self._series(lambda term: term.reported(term.roots(alpha, rule))[2])
        return pd.DataFrame({"lower": lower, "upper": upper})

    def test(self, terms: str | Iterable[str], null: ArrayLike = 0, method: str | None = None) -> JointTest:
        """Test several coefficients together, given the sufficient statistics of the other columns.

        Parameters
        ----------
        terms : str or list of str
            Coefficients, or whole factors.
        null : float or array_like, default 0
            One log odds ratio for all, or one for each.
        method : {"probability", "score"}, optional
            How outcomes are ranked: by default by their probability, or else by their distance from the mean.

        Returns
        -------
        JointTest
            The statistic and the exact p-value.

        Examples
        --------
        >>> import certlogit as cl
        >>> fit = cl.exact("deaths ~ arm", {"arm": ["a", "b", "c"], "deaths": [0, 1, 4]}, trials=5)
        >>> fit.test("arm")
        Exact probability test of arm[T.b] and arm[T.c]: p = 0.0509 (21 possible values)
        """
        return self._test(terms, null, method, quickly=False)

    def _test(self, terms: str | Iterable[str], null: ArrayLike, method: str | None, quickly: bool) -> JointTest:
        method = check_choice("method", "probability" if method is None else method, JOINT_METHODS)
        columns = columns_of(self.design, terms)
        given = np.ravel(np.asarray(null, dtype=object)).tolist()
        if len(given) not in (1, len(columns)):
            raise InputError(f"null must be one number, or one for each of the {len(columns)} coefficients.")
        nulls = np.resize([check_coefficient("null", value) for value in given], len(columns))
        kept = np.isin(columns, self._basis.kept)
        if not (tested := tuple(np.array(columns)[kept].tolist())):
            raise InputError(f"There is nothing to test: {'; '.join(self.aliased.values())}.")
        if tested not in self._joint_counts:
            self._joint_counts[tested] = self._conditioning.count(list(tested), quickly=quickly)
        return exact_test(self._joint_counts[tested], tuple(self.design.names[c] for c in tested), nulls[kept], method)

    def brackets(
        self, alpha: float = 0.05, digits: int = DIGITS, method: str | None = None, alternative: str | None = None
    ) -> dict[str, Brackets]:
        """Fractions that are proved to enclose each estimate and limit, on counts made again in integers.

        Parameters
        ----------
        alpha : float, default 0.05
            One minus the confidence level.
        digits : int, default 12
            Each bracket is narrower than `10**-digits`.
        method : {"central", "mid-p"}, optional
            The test, and the interval that goes with it. By default the one that the result was made with.
        alternative : {"two-sided", "less", "greater"}, optional
            The alternative hypothesis. By default the one that the result was made with.

        Returns
        -------
        dict of str to Brackets
            The brackets, by term.

        Examples
        --------
        >>> import certlogit as cl
        >>> data = {"dose": [0, 1, 2], "deaths": [0, 1, 2]}
        >>> fit = cl.exact("deaths ~ dose", data, trials=3)
        >>> [float(end) for end in fit.brackets(digits=4)["dose"].estimate]
        [1.70393, 1.703931]
        """
        rule = self._rule(method, alternative)
        alpha = check_level(alpha, rule)
        return {self.design.names[c]: term.brackets(alpha, rule, digits) for c, term in self._statistics.items()}

    def counts(self, term: str) -> dict[Fraction, int]:
        """The distribution of a term's sufficient statistic, in exact integers. It needs a model without an offset.

        Parameters
        ----------
        term : str
            The name of one coefficient.

        Returns
        -------
        dict of Fraction to int
            For each possible value, the number of outcomes that give it.

        Examples
        --------
        >>> import certlogit as cl
        >>> data = {"dose": [0, 1, 2], "deaths": [0, 1, 2]}
        >>> fit = cl.exact("deaths ~ dose", data, trials=3)
        >>> list(fit.counts("dose").values())
        [1, 9, 18, 28, 18, 9, 1]
        """
        statistic = self._statistic(term)
        return dict(zip(statistic.support, statistic.exact_counts.integers(), strict=True))

    def distribution(self, term: str, coefficient: float = 0.0) -> Distribution:
        """The conditional distribution of a term's sufficient statistic.

        Parameters
        ----------
        term : str
            The name of one coefficient.
        coefficient : float, default 0
            Its true log odds ratio, which may be infinite.

        Returns
        -------
        Distribution
            The values and their probabilities.

        Examples
        --------
        >>> import certlogit as cl
        >>> data = {"dose": [0, 1, 2], "deaths": [0, 1, 2]}
        >>> fit = cl.exact("deaths ~ dose", data, trials=3)
        >>> fit.distribution("dose").probabilities.round(2).tolist()
        [0.01, 0.11, 0.21, 0.33, 0.21, 0.11, 0.01]
        """
        finite = coefficient not in (math.inf, -math.inf)
        return self._statistic(term).distribution(
            check_coefficient("coefficient", coefficient) if finite else coefficient
        )

    def outcomes(
        self, term: str, values: Any, alpha: float = 0.05, method: str | None = None, alternative: str | None = None
    ) -> Outcomes:
        """The estimates and limits that other values of a term's sufficient statistic would have given.

        Parameters
        ----------
        term : str
            The name of one coefficient.
        values : array_like
            Possible values of the statistic, as `distribution` lists them.
        alpha : float, default 0.05
            One minus the confidence level.
        method : {"central", "mid-p"}, optional
            The test, and the interval that goes with it. By default the one that the result was made with.
        alternative : {"two-sided", "less", "greater"}, optional
            The alternative hypothesis. By default the one that the result was made with.

        Returns
        -------
        Outcomes
            Log odds ratios, one for each value.

        Examples
        --------
        >>> import certlogit as cl
        >>> data = {"dose": [0, 1, 2], "deaths": [0, 1, 2]}
        >>> fit = cl.exact("deaths ~ dose", data, trials=3)
        >>> fit.outcomes("dose", [4, 5, 6]).estimate.round(2).tolist()
        [0.7, 1.7, inf]
        """
        rule = self._rule(method, alternative)
        return self._statistic(term).outcomes(np.asarray(values, dtype=float).ravel(), check_level(alpha, rule), rule)

    def tidy(self, alpha: float = 0.05, method: str | None = None) -> pd.DataFrame:
        """The estimates, limits and tests, with a row for each term.

        Parameters
        ----------
        alpha : float, default 0.05
            One minus the confidence level.
        method : {"central", "mid-p", "probability", "score"}, optional
            The test, and the interval that goes with it. By default the one that the result was made with. With
            "probability" or "score" the limits are the central ones.

        Returns
        -------
        DataFrame
            The columns `term`, `estimate`, `lower`, `upper`, `p_value`, `log_p`, `odds_ratio`, `or_lower`,
            `or_upper` and `median_unbiased`, which is a log odds ratio like `estimate`.

        Examples
        --------
        >>> import certlogit as cl
        >>> data = {"dose": [0, 1, 2], "deaths": [0, 1, 2]}
        >>> fit = cl.exact("deaths ~ dose", data, trials=3)
        >>> fit.tidy()[["term", "odds_ratio", "or_lower", "or_upper"]].round(2)
           term  odds_ratio  or_lower  or_upper
        0  dose         5.5      0.54     353.0
        """
        tested, log_p = self._rule(method, None, TEST_METHODS).method, self.log_pvalue(method).to_numpy()
        lower, upper = self.conf_int(alpha, "central" if tested in JOINT_METHODS else tested).to_numpy().T
        estimate = self.params.to_numpy()
        columns = {"estimate": estimate, "lower": lower, "upper": upper, "p_value": np.exp(log_p), "log_p": log_p}
        with np.errstate(over="ignore"):
            columns |= {"odds_ratio": np.exp(estimate), "or_lower": np.exp(lower), "or_upper": np.exp(upper)}
        return pd.DataFrame({"term": self.terms, **columns, "median_unbiased": self.median_unbiased.to_numpy()})

    def _problem(self) -> dict[str, Any]:
        return self._conditioning.problem()

    def _claims(self, alpha: float, method: str | None = None) -> dict[str, Any]:
        if not self._statistics:
            raise InputError(f"There is nothing to certify: {'; '.join(self.aliased.values())}.")
        test = self._rule(method, None, TEST_METHODS)
        rule = self._rule("central" if test.method in JOINT_METHODS else test.method, None)
        return regression_claims(list(self._statistics.values()), self._problem(), check_level(alpha, rule), rule, test)

    def _rule(self, method: str | None, alternative: str | None, methods: tuple[str, ...] = INTERVAL_METHODS) -> Rule:
        """The tests that have no interval of their own go with the equal-tailed one."""
        default = Rule(self.method if self.method in methods else "central", self.alternative)
        return choose_rule(method, alternative, default, methods)

    def _statistic(self, term: str) -> TermStatistic:
        (column,) = columns_of(self.design, str(term), single=True)
        if column not in self._statistics:
            raise InputError(f"There is no distribution for {term!r}: {self.aliased.get(term, 'it is not in terms=')}.")
        return self._statistics[column]

    def _series(self, value: Callable[[TermStatistic], Any]) -> "pd.Series[float]":
        values = [value(self._statistics[column]) if column in self._statistics else np.nan for column in self._columns]
        return pd.Series(values, index=self.terms, dtype=float)
