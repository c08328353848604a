"""Counts, or rows of data, as validated 2 x 2 tables with the words that describe them."""

from collections.abc import Mapping
from decimal import Decimal
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from certlogit._base.arrays import Floats
from certlogit._base.errors import InputError, LimitError
from certlogit._base.text import count, listing
from certlogit._design.columns import as_array, is_pandas, plain
from certlogit._design.design import Design

MAX_TABLE, MAX_TOTAL = 1e11, 1e15
_CELLS = ("row 1, column 1", "row 1, column 2", "row 2, column 1", "row 2, column 2")


class Wording(NamedTuple):
    """The odds of `success` for the `first` group over those for the `second`."""

    term: str = "row 1 vs row 2"
    success: str = "success (column 1)"
    first: str = "in row 1"
    second: str = "in row 2"


class Layout(NamedTuple):
    cells: Floats  # tables x (a, b, c, d)
    wording: Wording = Wording()
    labels: tuple[str, ...] = ()  # of the tables; they are numbered otherwise
    design: Design | None = None  # where they were counted from rows
    cube: bool = False  # given with shape (2, 2, 2), which does not show which axis is the strata


def read_tables(tables: Any) -> Layout:
    """One table, a sequence of tables, or a dict of them by label. A pandas table keeps its labels."""
    labels: tuple[str, ...] = ()
    if isinstance(tables, Mapping):
        labels, tables = tuple(map(str, tables)), list(tables.values())
    frames = tables if isinstance(tables, list | tuple) and tables and is_pandas(tables[0], "DataFrame") else [tables]
    array = as_array("tables", tables)
    if array.shape[-2:] != (2, 2) or array.ndim > 3 or not array.size or (labels and array.ndim == 2):
        raise InputError(f"Tables must have shape (2, 2) or (K, 2, 2), but it is {array.shape}. {_advice(array)}")
    cells = check_counts(array.reshape(-1, 4), labels)
    if not is_pandas(frames[0], "DataFrame"):
        return Layout(cells, labels=labels, cube=array.shape == (2, 2, 2) and not labels)
    wordings = {_frame_wording(frame) for frame in frames if is_pandas(frame, "DataFrame")}
    if len({wording[1:] for wording in wordings}) > 1:
        raise InputError(
            "The tables' rows and columns are labelled differently. Put them in one order, or pass arrays."
        )
    return Layout(cells, min(wordings), labels)


def _advice(array: NDArray[Any]) -> str:
    if array.ndim == 3 and array.shape[:2] == (2, 2):
        return "R and statsmodels put the strata last: use numpy.moveaxis(tables, 2, 0)."
    return "Rows are the two groups, and columns are success and failure; leave out totals."


def _frame_wording(frame: Any) -> Wording:
    def named(axis: Any, at: int) -> str:
        return f"{axis.name} = {plain(axis[at])}" if axis.name is not None else f"{plain(axis[at])!r}"

    if frame.index.name is None and list(frame.index) == list(frame.columns) == [0, 1]:
        return Wording()
    first, second = (named(frame.index, at) for at in (0, 1))
    return Wording(f"{first} vs {plain(frame.index[1])}", named(frame.columns, 0), f"for {first}", f"for {second}")


def check_counts(array: NDArray[Any], labels: Any = ()) -> Floats:
    """A copy of rows of four counts, as floats."""
    if array.dtype.kind in "iuf":
        cells = array.astype(np.float64)
    else:
        cells = np.array([_number(value) for value in array.ravel().tolist()]).reshape(-1, 4)
    if np.count_nonzero(cells != np.minimum(np.abs(np.rint(cells)), MAX_TABLE / 4)):
        _check_each(array, cells, labels)
        _check_size(cells)
    return cells


def _number(value: Any) -> float:
    usable = isinstance(value, Real | Decimal) and not isinstance(value, bool)
    return float(max(min(value, 10**300), -(10**300)) if isinstance(value, int) else value) if usable else np.nan


def _check_each(array: NDArray[Any], cells: Floats, labels: Any) -> None:
    if (valid := (cells >= 0) & (cells == np.rint(cells)) & (cells < np.inf)).all():
        return
    table, cell = divmod(int(valid.argmin()), 4)
    where = _CELLS[cell] + (f" of table {labels[table] if len(labels) else table + 1}" if len(cells) > 1 else "")
    value, found = cells[table, cell], plain(array[table, cell])
    if not np.isfinite(value):
        raise InputError(f"Every cell needs a count, but {where} is {found!r:.40}.")
    if value < 0:
        raise InputError(f"Counts cannot be negative, but {where} is {found}.")
    raise InputError(
        f"Counts must be whole numbers, but {where} is {found}. Give the observed counts: exact inference takes no "
        "percentages or sampling weights, and needs no 0.5 added to empty cells."
    )


def _check_size(cells: Floats) -> None:
    if (largest := cells.sum(axis=1).max()) > MAX_TABLE or cells.sum() > MAX_TOTAL:
        raise LimitError(
            f"A table may count {MAX_TABLE:g} observations and all together {MAX_TOTAL:g}, but the largest counts "
            f"{largest:.4g} of {cells.sum():.4g}. With so many, use conditional() or logit()."
        )


def require_whole(design: Design) -> None:
    for values in (design.totals, design.successes):
        if (broken := values != np.rint(values)).any():
            row = int(broken.argmax())
            raise InputError(
                f"Exact inference counts outcomes, so weights must be whole numbers, but data row "
                f"{design.source.rows[row] + 1} stands for {values[row]:g}. firth takes fractional frequencies."
            )


def tabulate(design: Design) -> Layout:
    """The tables of a design with one two-valued column. Its larger value is the first group."""
    require_whole(design)
    columns = [column for column in range(len(design.names)) if column != design.intercept]
    if not columns:
        raise InputError(f"An odds ratio compares two groups, but nothing varies in {design.source.label!r}.")
    if len(columns) > 1:
        raise InputError(
            f"An odds ratio compares two groups, as in 'y ~ exposed', but {design.source.label!r} has the columns "
            f"{listing(design.names[column] for column in columns)}. Adjust with strata=, or use exact()."
        )
    name, x = design.names[columns[0]], design.matrix[:, columns[0]]
    low, high = x.min(), x.max()
    if low == high or ((x != low) & (x != high)).any():
        raise InputError(
            f"An odds ratio compares two groups, but {name!r} has {count(len(np.unique(x)), 'value')} in the rows "
            "used. For a dose or a score, use exact()."
        )
    labels = design.source.stratum_labels
    row = (x == low) + (0 if design.strata is None else 2 * design.strata)
    sums = [
        np.bincount(row, part, 2 * max(len(labels), 1)) for part in (design.successes, design.totals - design.successes)
    ]
    return Layout(check_counts(np.column_stack(sums).reshape(-1, 4)), _row_wording(design, name, x), labels, design)


def _row_wording(design: Design, name: str, x: Floats) -> Wording:
    source = design.source
    success = (
        f"success (counted by {source.outcome})" if source.event == "success" else f"{source.outcome} = {source.event}"
    )
    variable, values = name, x
    if len(source.variables) == 1:
        ((only, raw),) = source.variables.items()
        if len(raw) == len(x) and ((raw == raw[x.argmax()]) | (raw == raw[x.argmin()])).all():
            variable, values = only, raw
    return Wording(name, success, *(f"for {variable} = {plain(values[at])}" for at in (x.argmax(), x.argmin())))
