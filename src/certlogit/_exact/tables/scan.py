"""Many unrelated tables at once."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from certlogit._base.arrays import Floats
from certlogit._base.errors import InputError
from certlogit._base.progress import progress
from certlogit._base.text import listing
from certlogit._design.columns import as_array, is_pandas
from certlogit._exact.lattice.intervals import estimate_and_limits
from certlogit._exact.lattice.tilted import Rule
from certlogit._exact.lattice.windows import log_pvalue, reach
from certlogit._exact.options import TABLE_METHODS, check_level, check_odds_ratio, choose_rule
from certlogit._exact.tables.hypergeometric import Tables, batches
from certlogit._exact.tables.layout import check_counts
from certlogit._numerics.distinct import distinct_rows

if TYPE_CHECKING:
    import pandas as pd

CELL_NAMES = ("a", "b", "c", "d")


def scan_tables(
    tables: Any, *, alpha: float = 0.05, method: str = "central", alternative: str = "two-sided", null: float = 1.0
) -> "pd.DataFrame":
    """The exact odds ratio of each of many 2 x 2 tables, as `odds_ratio` would give it.

    No p-value is adjusted for the number of tables. A table with an empty margin gets the estimate NaN, the limits 0
    and inf, and p = 1.

    Parameters
    ----------
    tables : array_like, DataFrame or dict
        Counts of shape (K, 2, 2) or (K, 4), or the columns a, b, c and d, where a and b are the first group's
        successes and failures. A pandas frame keeps its index.
    alpha : float, default 0.05
        One minus the confidence level.
    method : {"central", "mid-p", "minlike", "blaker"}, default "central"
        The test, and the interval that goes with it. "central" doubles the smaller tail, and "minlike" is the
        two-sided test of R's `fisher.test`.
    alternative : {"two-sided", "less", "greater"}, default "two-sided"
        The alternative hypothesis. A one-sided one gives one limit.
    null : float, default 1
        The odds ratio to test.

    Returns
    -------
    DataFrame
        A row for each table: `a`, `b`, `c`, `d`, the odds ratios `estimate`, `lower` and `upper`, `p_value`,
        and its natural logarithm `log_p`.

    Examples
    --------
    >>> import certlogit as cl
    >>> cl.scan_tables([[[3, 1], [1, 3]], [[9, 0], [4, 2]]])[["estimate", "lower", "upper", "p_value"]].round(3)
       estimate  lower    upper  p_value
    0     6.408  0.212  626.244    0.486
    1       inf  0.298      inf    0.286
    """
    import pandas as pd

    rule = choose_rule(method, alternative, Rule(), TABLE_METHODS)
    alpha, null = check_level(alpha, rule), check_odds_ratio("null", null)
    index = tables.index if is_pandas(tables, "DataFrame") else None
    cells = check_counts(four_columns(tables), () if index is None else index)
    counts = dict(zip(CELL_NAMES, cells.T.astype(np.int64), strict=True))
    return pd.DataFrame(counts | analyse_each(cells, alpha, rule, null), index=index)


def analyse_each(cells: Floats, alpha: float, rule: Rule, null: float) -> dict[str, Floats]:
    """The columns of answers. Repeated tables, which sparse data are full of, are solved once."""
    first, number = distinct_rows(cells.T)
    tables, tilt, tail = Tables(cells[first]), math.log(null), min(rule.tail(alpha), 0.025)
    variance = np.maximum(tables.variance(), tables.moved(tables.mode(tilt)).variance())
    lengths = np.minimum(reach(variance, tail), tables.room().sum(axis=1))
    answers = np.empty((4, len(first)))
    with progress("Scanning tables", len(first)) as advance:
        for rows in batches(lengths):
            batch = tables.select(rows)
            near = batch.near(tail)
            answers[:3, rows] = np.exp(estimate_and_limits(near, alpha, rule))
            answers[3, rows] = log_pvalue(batch, near, tilt, rule)
            advance(len(rows))
    estimate, lower, upper, log_p = answers[:, number]
    return {"estimate": estimate, "lower": lower, "upper": upper, "p_value": np.exp(log_p), "log_p": log_p}


def cell_columns(names: list[Any]) -> list[Any]:
    """The columns called a, b, c and d, in either letter case."""
    found = [[name for name in names if str(name).strip().lower() == cell] for cell in CELL_NAMES]
    if any(len(matches) != 1 for matches in found):
        raise InputError(
            "Counts need one column each named a, b (successes and failures of the first group), c and d (of the "
            f"second), but the columns are {listing(map(repr, names), most=12) or 'none'}."
        )
    return [matches[0] for matches in found]


def four_columns(tables: Any) -> np.typing.NDArray[Any]:
    """A row (a, b, c, d) for each table, not yet checked."""
    names = list(
        tables if isinstance(tables, Mapping) else getattr(tables, "column_names", getattr(tables, "columns", []))
    )
    if names and names != [0, 1, 2, 3]:
        columns = [as_array(str(name), tables[name]) for name in cell_columns(names)]
        if len({column.shape for column in columns}) > 1 or columns[0].ndim != 1:
            raise InputError("The columns a, b, c and d must each hold one count for every table.")
        numeric = all(column.dtype.kind in "iuf" for column in columns)
        return np.column_stack(columns if numeric else [column.astype(object) for column in columns])
    array = as_array("tables", tables)
    if array.shape[1:] not in ((2, 2), (4,)) and array.shape != (0,):
        raise InputError(
            f"scan_tables takes shape (K, 2, 2) or (K, 4), but it is {array.shape}. For one table use odds_ratio()."
        )
    return array.reshape(-1, 4)
