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
        return self.log_pvalue()

    def pvalue(
        self, method: str | None = None, null: float = 0.0, alternative: str | None = None
    ) -> "pd.Series[float]":
        """Each term's p-value for the coefficient `null`: central, mid-p, probability or score."""
        return self.log_pvalue(method, null, alternative).map(math.exp)

    def log_pvalue(
        self, method: str | None = None, null: float = 0.0, alternative: str | None = None
    ) -> "pd.Series[float]":
        """The natural logarithm of `pvalue`, which does not underflow."""
        rule, null = self._rule(method, alternative, TEST_METHODS), check_coefficient("null", null)
        return self._series(lambda term: term.log_pvalue(null * term.step, rule))

    def conf_int(self, alpha: float = 0.05, method: str | None = None, alternative: str | None = None) -> pd.DataFrame:
        """Equal-tailed ("central") or "mid-p" limits."""
        rule = self._rule(method, alternative)
        alpha = check_level(alpha, rule)
        lower = self._series(lambda term: term.reported(term.roots(alpha, rule))[1])
        upper = self._series(lambda term: term.reported(term.roots(alpha, rule))[2])
        return pd.DataFrame({"lower": lower, "upper": upper})

    def test(self, terms: str | Iterable[str], null: ArrayLike = 0, method: str | None = None) -> JointTest:
        """Test jointly that these coefficients, or all those of these terms, equal `null`, given the other columns.

        The method is "probability" (the default) or "score".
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
        """By term, a pair of fractions around each limit, and in `.estimate` around the estimate, less than
        10**-digits apart. They are proved in ball arithmetic, on counts made again in integers.
        """
        rule = self._rule(method, alternative)
        alpha = check_level(alpha, rule)
        return {self.design.names[c]: term.brackets(alpha, rule, digits) for c, term in self._statistics.items()}

    def counts(self, term: str) -> dict[Fraction, int]:
        """For each possible value of the term's statistic, the exact number of outcomes that give it."""
        statistic = self._statistic(term)
        return dict(zip(statistic.support, statistic.exact_counts.integers(), strict=True))

    def distribution(self, term: str, coefficient: float = 0.0) -> Distribution:
        """The values of the term's statistic, and their conditional probabilities at this coefficient."""
        finite = coefficient not in (math.inf, -math.inf)
        return self._statistic(term).distribution(
            check_coefficient("coefficient", coefficient) if finite else coefficient
        )

    def outcomes(
        self, term: str, values: Any, alpha: float = 0.05, method: str | None = None, alternative: str | None = None
    ) -> Outcomes:
        """The estimates and limits that these values of the term's statistic would have given."""
        rule = self._rule(method, alternative)
        return self._statistic(term).outcomes(np.asarray(values, dtype=float).ravel(), check_level(alpha, rule), rule)

    def tidy(self, alpha: float = 0.05, method: str | None = None) -> pd.DataFrame:
        """With method "probability" or "score" the p-values are of that test, and the limits are equal-tailed."""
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
