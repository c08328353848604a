"""The numbers of an exact analysis of one table or several."""

import math
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from certlogit._base.arguments import check_choice
from certlogit._base.errors import InputError, LimitError
from certlogit._base.result import Result
from certlogit._base.text import count
from certlogit._exact.lattice.tilted import Rule
from certlogit._exact.options import TABLE_METHODS, check_level, check_odds_ratio, choose_rule
from certlogit._exact.statistic import DIGITS, Brackets, Distribution, Outcomes
from certlogit._exact.tables.layout import Layout
from certlogit._exact.tables.scan import scan_tables
from certlogit._exact.tables.statistic import TableStatistic
from certlogit._exact.tables.stratified import Homogeneity, LargeSample, homogeneity, mantel_haenszel
from certlogit.checker import MAX_WORK

if TYPE_CHECKING:
    import pandas as pd

    from certlogit._separation.result import Separation


class TableAnalysis(Result):
    """An odds ratio without its words."""

    kind = "odds_ratio"
    _interval_methods = TABLE_METHODS

    def __init__(self, layout: Layout, rule: Rule, null: float) -> None:
        self._layout, self.null = layout, null
        self.method, self.alternative = rule
        self._statistic = TableStatistic(layout.cells)
        self._homogeneity: dict[str | None, Homogeneity] = {}

    @property
    def title(self) -> str:
        tables = len(self._layout.cells)
        what = "Exact odds ratio" if tables == 1 else f"Exact common odds ratio of {count(tables, 'table')}"
        return f"{what}: {self._layout.design.source.label}" if self._layout.design else what

    @property
    def tables(self) -> np.typing.NDArray[np.int64]:
        """The counts, with shape (K, 2, 2)."""
        return self._layout.cells.astype(np.int64).reshape(-1, 2, 2)

    @property
    def observed(self) -> int:
        """The statistic: the first group's successes, summed over the tables."""
        return self._statistic.observed

    @property
    def support(self) -> range:
        """The values of the statistic that the margins allow."""
        return self._statistic.support

    @property
    def coefficients(self) -> list[int]:
        """For each value of `support`, the number of outcomes that give it."""
        from certlogit._exact.tables.polynomials import coefficients

        return coefficients(self._statistic.tables)

    @property
    def estimate(self) -> float:
        """The conditional maximum likelihood estimate: 0 or inf at an end of the support, NaN if that is one point."""
        return float(np.exp(self._statistic.roots()[0]))

    @property
    def median_unbiased(self) -> float:
        """The geometric mean of the odds ratios at which each tail is 1/2; at an end of the support, the only one."""
        return float(np.exp(self._statistic.median[0]))

    def conf_int(
        self, alpha: float = 0.05, method: str | None = None, alternative: str | None = None
    ) -> tuple[float, float]:
        """The smallest interval that holds every odds ratio which the test accepts.

        Parameters
        ----------
        alpha : float, default 0.05
            One minus the confidence level.
        method : {"central", "mid-p", "minlike", "blaker"}, optional
            The test, and the interval that goes with it. By default the one that the result was made with.
        alternative : {"two-sided", "less", "greater"}, optional
            The alternative hypothesis. By default the one that the result was made with.

        Returns
        -------
        tuple of float
            The lower and the upper limit, which can be 0 and inf.

        Examples
        --------
        >>> import certlogit as cl
        >>> result = cl.odds_ratio([[3, 1], [1, 3]])
        >>> [round(limit, 2) for limit in result.conf_int(method="mid-p")]
        [0.31, 308.56]
        """
        rule = self._rule(method, alternative)
        _, lower, upper = np.exp(self._statistic.roots(check_level(alpha, rule), rule)).tolist()
        return lower, upper

    def pvalue(self, method: str | None = None, null: float | None = None, alternative: str | None = None) -> float:
        """The exact p-value. The one that R's `fisher.test` reports is "minlike".

        Parameters
        ----------
        method : {"central", "mid-p", "minlike", "blaker"}, optional
            The test, and the interval that goes with it. By default the one that the result was made with.
        null : float, optional
            The odds ratio to test. By default the one that the result was made with.
        alternative : {"two-sided", "less", "greater"}, optional
            The alternative hypothesis. By default the one that the result was made with.

        Returns
        -------
        float
            The p-value, which is 1 if a margin is empty.

        Examples
        --------
        >>> import certlogit as cl
        >>> result = cl.odds_ratio([[3, 1], [1, 3]])
        >>> round(result.pvalue(), 3), round(result.pvalue(alternative="greater"), 3)
        (0.486, 0.243)
        """
        return math.exp(self.log_pvalue(method, null, alternative))

    def log_pvalue(self, method: str | None = None, null: float | None = None, alternative: str | None = None) -> float:
        """The natural logarithm of `pvalue`, which does not underflow.

        Parameters
        ----------
        method : {"central", "mid-p", "minlike", "blaker"}, optional
            The test, and the interval that goes with it. By default the one that the result was made with.
        null : float, optional
            The odds ratio to test. By default the one that the result was made with.
        alternative : {"two-sided", "less", "greater"}, optional
            The alternative hypothesis. By default the one that the result was made with.

        Returns
        -------
        float
            The logarithm.

        Examples
        --------
        >>> import certlogit as cl
        >>> round(cl.odds_ratio([[900, 10], [10, 900]]).log_pvalue())
        -1151
        """
        null = self.null if null is None else check_odds_ratio("null", null)
        return self._statistic.log_pvalue(math.log(null), self._rule(method, alternative))

    def brackets(
        self, alpha: float = 0.05, digits: int = DIGITS, method: str | None = None, alternative: str | None = None
    ) -> Brackets:
        """Fractions that are proved, in ball arithmetic, to enclose the estimate and each limit.

        Parameters
        ----------
        alpha : float, default 0.05
            One minus the confidence level.
        digits : int, default 12
            Each bracket has a relative width below `10**-digits`.
        method : {"central", "mid-p"}, optional
            The test, and the interval that goes with it. By default the one that the result was made with.
        alternative : {"two-sided", "less", "greater"}, optional
            The alternative hypothesis. By default the one that the result was made with.

        Returns
        -------
        Brackets
            A pair of fractions for each. A value of 0 or inf is its own bracket.

        Examples
        --------
        >>> import certlogit as cl
        >>> result = cl.odds_ratio([[3, 1], [1, 3]])
        >>> [float(end) for end in result.brackets(digits=4).estimate]
        [6.40831, 6.40832]
        """
        rule = self._rule(method, alternative)
        return self._statistic.brackets(check_level(alpha, rule), rule, digits)

    def distribution(self, odds_ratio: float = 1.0) -> Distribution:
        """The conditional distribution of the first group's successes.

        Parameters
        ----------
        odds_ratio : float, default 1
            The true odds ratio, from 0 to inf.

        Returns
        -------
        Distribution
            The values and their probabilities, down to 1e-25.

        Examples
        --------
        >>> import certlogit as cl
        >>> result = cl.odds_ratio([[3, 1], [1, 3]])
        >>> result.distribution().probabilities.round(3).tolist()
        [0.014, 0.229, 0.514, 0.229, 0.014]
        """
        if odds_ratio in (0, math.inf):
            return self._statistic.distribution(math.inf if odds_ratio else -math.inf)
        return self._statistic.distribution(math.log(check_odds_ratio("odds_ratio", odds_ratio)))

    def outcomes(
        self, values: Any, alpha: float = 0.05, method: str | None = None, alternative: str | None = None
    ) -> Outcomes:
        """The estimates and limits that other tables with the same margins would have given.

        Parameters
        ----------
        values : array_like
            Values of the statistic, from `support`.
        alpha : float, default 0.05
            One minus the confidence level.
        method : {"central", "mid-p", "minlike", "blaker"}, optional
            The test, and the interval that goes with it. By default the one that the result was made with.
        alternative : {"two-sided", "less", "greater"}, optional
            The alternative hypothesis. By default the one that the result was made with.

        Returns
        -------
        Outcomes
            Odds ratios, one for each value.

        Examples
        --------
        >>> import certlogit as cl
        >>> result = cl.odds_ratio([[3, 1], [1, 3]])
        >>> result.outcomes([2, 3, 4]).estimate.round(2).tolist()
        [1.0, 6.41, inf]
        """
        rule = self._rule(method, alternative)
        return self._statistic.outcomes(np.asarray(values, dtype=float).ravel(), check_level(alpha, rule), rule)

    def by_stratum(self, alpha: float = 0.05, method: str | None = None) -> "pd.DataFrame":
        """Each table's own exact odds ratio.

        Parameters
        ----------
        alpha : float, default 0.05
            One minus the confidence level.
        method : {"central", "mid-p", "minlike", "blaker"}, optional
            The test, and the interval that goes with it. By default the one that the result was made with.

        Returns
        -------
        DataFrame
            A row for each stratum, with the columns of `scan_tables`.

        Examples
        --------
        >>> import certlogit as cl
        >>> result = cl.odds_ratio({"north": [[8, 2], [3, 7]], "south": [[4, 6], [2, 8]]})
        >>> result.by_stratum()["estimate"].round(1).to_dict()
        {'north': 8.2, 'south': 2.5}
        """
        rule = self._rule(method, None)
        frame = scan_tables(self._layout.cells, alpha=alpha, null=self.null, **rule._asdict())
        return frame.set_axis(list(self._layout.labels) or range(1, len(frame) + 1)).rename_axis("stratum")

    @property
    def mantel_haenszel(self) -> LargeSample:
        """Another estimate of the common odds ratio, with an approximate interval."""
        return mantel_haenszel(self._layout.cells)

    @property
    def crude(self) -> LargeSample:
        """The odds ratio of the tables added together. It ignores the strata, so it is a different quantity."""
        return mantel_haenszel(self._layout.cells.sum(axis=0, keepdims=True))

    def homogeneity(self, method: str | None = None) -> Homogeneity:
        """Test that the strata share one odds ratio.

        Parameters
        ----------
        method : {"zelen", "breslow-day"}, optional
            By default Zelen's exact test where the tables are small enough, and otherwise the Breslow-Day test with
            Tarone's correction.

        Returns
        -------
        Homogeneity
            The p-value, and which test gave it.

        Examples
        --------
        >>> import certlogit as cl
        >>> result = cl.odds_ratio({"north": [[8, 2], [3, 7]], "south": [[4, 6], [2, 8]]})
        >>> print(result.homogeneity())
        Zelen's exact test of equal odds ratios gives p = 0.520.
        """
        method = None if method is None else check_choice("method", method, ("zelen", "breslow-day"))
        if method not in self._homogeneity:
            self._homogeneity[method] = homogeneity(self._statistic.informative, method)
        return self._homogeneity[method]

    @cached_property
    def existence(self) -> "Separation":
        """Whether the conditional estimate is finite, with its own certificate."""
        from certlogit._design.validation import build_design
        from certlogit._separation.result import Separation

        if (design := self._layout.design) is None:
            groups = self._layout.cells.reshape(-1, 2)
            if not groups.any():
                raise InputError("Every count is zero, so there are no observations to separate.")
            rows = np.arange(len(groups))
            X = {self._layout.wording.term: 1.0 - rows % 2}
            design = build_design(X=X, y=groups[:, 0], trials=groups.sum(axis=1), strata=rows // 2 + 1)
        return Separation(design)

    def tidy(self, alpha: float = 0.05, method: str | None = None) -> "pd.DataFrame":
        """The estimate, limits and test in one row.

        Parameters
        ----------
        alpha : float, default 0.05
            One minus the confidence level.
        method : {"central", "mid-p", "minlike", "blaker"}, optional
            The test, and the interval that goes with it. By default the one that the result was made with.

        Returns
        -------
        DataFrame
            The columns `term`, `p_value`, `log_p`, `median_unbiased`, `odds_ratio`, `or_lower` and `or_upper`.
            `estimate`, `lower` and `upper` repeat the last three: unlike those of a regression, they are not
            logarithms.

        Examples
        --------
        >>> import certlogit as cl
        >>> result = cl.odds_ratio([[3, 1], [1, 3]])
        >>> result.tidy()[["odds_ratio", "or_lower", "or_upper", "p_value"]].round(3)
           odds_ratio  or_lower  or_upper  p_value
        0       6.408     0.212   626.244    0.486
        """
        import pandas as pd

        (lower, upper), log_p = self.conf_int(alpha, method), self.log_pvalue(method)
        row = {"term": self._layout.wording.term, "estimate": self.estimate, "lower": lower, "upper": upper}
        row |= {"p_value": math.exp(log_p), "log_p": log_p, "median_unbiased": self.median_unbiased}
        return pd.DataFrame([row | {"odds_ratio": self.estimate, "or_lower": lower, "or_upper": upper}])

    def _rule(self, method: str | None, alternative: str | None) -> Rule:
        return choose_rule(method, alternative, Rule(self.method, self.alternative), TABLE_METHODS)

    def _problem(self) -> dict[str, Any]:
        return {"tables": self.tables}

    def _claims(self, alpha: float, method: str | None = None) -> dict[str, Any]:
        rule, log_p = self._rule(method, None), self.log_pvalue(method)
        alpha = check_level(alpha, rule)
        if 6 * self._statistic.checking_work(25 - math.log10(alpha)) > 0.8 * MAX_WORK:
            raise LimitError("These tables are too large for the checker. brackets() proves the limits without it.")
        claims = self._statistic.claims(alpha, rule)
        claims["p_value"] = {"null": self.null, **rule._asdict(), "value": math.exp(log_p)}
        unchecked = {"interval", "p_value"} if rule.has_hull else set()
        if self._statistic.checking_work(10 + min(-log_p / math.log(10), 312)) > 0.1 * MAX_WORK:
            unchecked.add("p_value")
        return {
            name: {"grade": "unchecked" if name in unchecked else "proved"} | claim for name, claim in claims.items()
        }
