"""An argument such as offset="log(years)", which is an expression in the columns."""

from typing import Any, NamedTuple

import numpy as np

from certlogit._base.errors import InputError
from certlogit._design.columns import Column
from certlogit._design.formula.expressions import evaluate, require_rowwise
from certlogit._design.formula.parsing import Expression, parse_argument
from certlogit._design.table import Table


class Computed(NamedTuple):
    expression: Expression
    state: dict[str, Any]

    @classmethod
    def learn(cls, given: str, table: Table) -> tuple["Computed", Column]:
        computed = cls(parse_argument(given, table), {})
        return computed, computed.column(table)._replace(name=given)

    def column(self, table: Table) -> Column:
        """Its values, which are missing wherever those of a column in it are."""
        require_rowwise(self.expression, self.state)
        inputs = {name: table.column(name) for name in self.expression.variables}
        missing = np.zeros(table.length, bool)
        for column in inputs.values():
            missing |= False if column.missing is None else column.missing
        rows = np.flatnonzero(~missing)
        if not len(rows):
            return Column(self.expression.typed, np.full(table.length, np.nan), missing)
        parts = evaluate(self.expression, {n: c.take(rows) for n, c in inputs.items()}, rows, self.state).columns
        if len(parts) != 1:
            raise InputError(f"{self.expression.typed} must be one column, but it has {len(parts)}.")
        values = np.zeros(table.length, parts[0].values.dtype)
        values[rows] = parts[0].values
        return parts[0]._replace(values=values, missing=missing if missing.any() else None)


def argument_column(table: Table, argument: str, given: Any) -> Column:
    """The column that an argument names, computes or holds."""
    if isinstance(given, str) and given not in table:
        return Computed.learn(given, table)[1]
    return table.argument(argument, given)
