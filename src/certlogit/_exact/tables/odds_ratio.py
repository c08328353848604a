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
    """All odds ratios are on their natural scale. Arguments left as None are those given to `odds_ratio`."""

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
    """The exact odds ratio of a 2 x 2 table, or the common odds ratio of K tables, given all their margins.

    Rows are groups and columns are success and failure, so [[a, b], [c, d]] is near ad / bc. In place of counts give
    a formula such as "y ~ exposed" with `data`, and `strata` for one table in each. `method` (central, mid-p, minlike
    or blaker), `alternative` and `null` set the test that the result shows and that its methods use by default.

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
