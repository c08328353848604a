"""The columns that a dot in a formula must not take in unasked: row numbers and identifiers."""

import re

import numpy as np

from certlogit._base.errors import InputError
from certlogit._design.levels import FEW_LEVELS, quoted
from certlogit._design.table import Table

_MADE_UP = re.compile(r"|Unnamed: \d+(\.\d+)?|\.\.\.\d+|__index_level_\d+__")  # by polars, pandas, readr and Arrow
_ROW_NAME = re.compile(r"X(\.\d)?|V1|column_?[01]|index|level_0|row_?(names?|nr|num|number)?|_n_?|obs", re.IGNORECASE)
_IDENTIFIER = re.compile(r"(?i:(.*[\W_])?([fi]?id|seqn)|(pat|patient|subj|subject|study|record|person)id)|.*[a-z]I[dD]")
_LONG_RUN = 20  # fewer consecutive numbers may well be doses or years


def numbers_rows(table: Table, name: str) -> bool:
    """Whether a column has no name of its own, and only tells the rows apart."""
    if not _is_nameless(table, name):
        return False
    column = table.column(name)
    whole = column.kind != "number" or _whole_numbers(table, name) is not None
    return whole and column.missing is None and len(np.unique(column.values)) == table.length


def check_dotted(table: Table, name: str) -> None:
    """Refuse a column that is more likely a label of the rows than a covariate."""
    if _is_nameless(table, name):
        why = "has no name of its own"
    elif (values := _whole_numbers(table, name)) is None:
        return
    else:
        distinct = len(np.unique(values))
        run = distinct == len(values) == values.max() - values.min() + 1
        numbered = run and (distinct >= _LONG_RUN or (distinct > 5 and _ROW_NAME.fullmatch(name)))
        named = _IDENTIFIER.fullmatch(name) and (distinct > FEW_LEVELS or distinct == len(values) > 5)
        if not (numbered or named):
            return
        why = f"looks like an identifier, with {distinct:,} different whole numbers in {len(values):,} rows"
    advice = f"Write . - {quoted(name)} to leave it out, or . + {quoted(name)} if it is a covariate."
    raise InputError(f"The dot would take in {name!r}, which {why}. {advice if name else 'Name it, or drop it.'}")


def _is_nameless(table: Table, name: str) -> bool:
    return bool(_MADE_UP.fullmatch(name)) or name in table.nameless()


def _whole_numbers(table: Table, name: str) -> np.ndarray | None:
    column = table.column(name)
    values = column.values if column.missing is None else column.values[~column.missing]
    whole = column.kind == "number" and values.dtype != bool and len(values) > 0
    return values if whole and (values.dtype.kind != "f" or (np.rint(values) == values).all()) else None
