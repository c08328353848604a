"""The exact conditional odds ratio of one table, or the common one of several."""

from collections.abc import Mapping
from typing import Any

from certlogit._base.errors import InputError
from certlogit._base.result import Statements
from certlogit._exact.lattice.tilted import Rule
from certlogit._exact.options import TABLE_METHODS, check_odds_ratio, choose_rule
from certlogit._exact.tables import words as table_words
from certlogit._exact.tables.analysis import TableAnalysis
from certlogit._exact.tables.layout import read_tables, tabulate


class OddsRatio(TableAnalysis):
    """An exact odds ratio, as `odds_ratio` returns it. Estimates and limits are ratios, not their logarithms.

    Attributes
    ----------
    method, alternative : str
        The default test and interval.
    null : float
        The odds ratio that is tested by default.

    Examples
    --------
    >>> import certlogit as cl
    >>> result = cl.odds_ratio([[3, 1], [1, 3]])
    >>> round(result.estimate, 2), round(result.median_unbiased, 2)
    (6.41, 6.5)
    """

    def statements(self, alpha: float = 0.05, method: str | None = None) -> Statements:
        return table_words.statements(self, alpha, self._rule(method, None))

    def _table(self, alpha: float, method: str | None) -> list[list[str]]:
        return table_words.table(self, alpha, self._rule(method, None))


def odds_ratio(
    tables: Any = None,
    data: Any = None,
    *,
    formula: str | None = None,
    X: Any = None,
    y: Any = None,
    strata: Any = None,
    trials: Any = None,
    weights: Any = None,
    weight_type: str | None = None,
    set_weights: Any = None,
    event: Any = None,
    reference: Mapping[str, Any] | None = None,
    method: str = "central",
    alternative: str = "two-sided",
    null: float = 1.0,
) -> "OddsRatio":
    """The exact odds ratio of a 2 x 2 table, or the common odds ratio of several, given all their margins.

    Parameters
    ----------
    tables : array_like, dict or str, optional
        Counts of shape (2, 2) or (K, 2, 2), or a dict of tables by label. Rows are groups and columns are
        success and failure, so [[a, b], [c, d]] is near ad / bc. A string is taken as `formula`.
    data : DataFrame or dict, optional
        The columns that the formula names.
    formula : str, optional
        An outcome and one two-level exposure, such as "y ~ exposed", in place of counts.
    X, y : array_like, optional
        The exposure and the outcome, in place of a formula.
    strata : str, list of str or array_like, optional
        What marks the strata, each of which makes a table.
    trials : str, int or array_like, optional
        Numbers of trials. The outcome then counts successes.
    weights : str or array_like, optional
        Frequencies: a weight of 2 is the row given twice. Survey weights are not supported.
    weight_type : {"frequency"}, optional
        Confirms that the weights are counts, where their values suggest otherwise.
    set_weights : str or array_like, optional
        With `strata`, how many times each whole set occurred.
    event : scalar, optional
        The outcome value that counts as success. Codings such as 0/1 and yes/no need none.
    reference : dict, optional
        Baselines of factors, as {"race": "white"}.
    method : {"central", "mid-p", "minlike", "blaker"}, default "central"
        The test, and the interval that goes with it. "central" doubles the smaller tail, and "minlike" is the
        two-sided test of R's `fisher.test`.
    alternative : {"two-sided", "less", "greater"}, default "two-sided"
        The alternative hypothesis. A one-sided one gives one limit.
    null : float, default 1
        The odds ratio to test.

    Returns
    -------
    OddsRatio
        The estimate, limits and test. Its methods use `method`, `alternative` and `null` by default.

    See Also
    --------
    scan_tables : Many unrelated tables.
    exact : Adjust for covariates.

    Examples
    --------
    >>> import certlogit as cl
    >>> result = cl.odds_ratio([[[2, 1], [1, 2]], [[1, 1], [1, 2]]])
    >>> round(result.estimate, 4), [round(limit, 4) for limit in result.conf_int()], round(result.pvalue(), 4)
    (2.3749, [0.1562, 44.4883], 0.82)

    The first group's odds are about 2.4 times the second's, but the data are compatible with 0.16 to 44.
    """
    rule, null = choose_rule(method, alternative, Rule(), TABLE_METHODS), check_odds_ratio("null", null)
    options = {
        "X": X,
        "y": y,
        "strata": strata,
        "trials": trials,
        "weights": weights,
        "weight_type": weight_type,
        "set_weights": set_weights,
        "event": event,
        "reference": reference,
    }
    given = [name for name, value in (options | {"data": data}).items() if value is not None]
    if formula is not None and tables is not None:
        raise InputError("Give either counts or a formula, not both.")
    tables = tables if formula is None else formula
    if isinstance(tables, str) or (tables is None and given):
        from certlogit._design.validation import build_design

        return OddsRatio(tabulate(build_design(tables, data, whole=True, **options)), rule, null)
    if given or tables is None:
        wrong = f"{given[0]}= goes with a formula, not with counts. " if given else ""
        raise InputError(f"{wrong}Give counts, as in [[2, 1], [1, 2]], or a formula and data, as in ('y ~ x', data).")
    return OddsRatio(read_tables(tables), rule, null)
