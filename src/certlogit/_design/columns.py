"""One column from any library, as numbers or as codes of levels."""

import datetime
import sys
import unicodedata
from collections.abc import Mapping, Set
from decimal import Decimal
from numbers import Integral, Real
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from certlogit._base.arrays import Flags, Floats, Ints, some
from certlogit._base.errors import InputError, LimitError
from certlogit._design.decimals import widen

LARGEST, SMALLEST = 1e100, 1e-100
LARGEST_EXACT_INTEGER = 2**53
_SMALLEST_BITS = int(np.float64(SMALLEST).view(np.uint64))
_ONE_BIT = np.array(1, np.uint64)


class Column(NamedTuple):
    """Numbers (float64, booleans, or integers where a float would round them), or codes into `levels`."""

    name: str
    values: NDArray[Any]
    missing: Flags | None = None
    kind: Literal["number", "text", "category", "date"] = "number"  # a category's levels were declared, in order
    levels: tuple[Any, ...] = ()
    codes: Mapping[Any, float] | None = None  # by label, where a file has value labels
    numerals: bool = False  # text that the reader would have made numbers, had it not two spellings of one

    def take(self, rows: Ints) -> "Column":
        """The given rows, which must hold no missing value."""
        every_row = len(rows) == len(self.values) and not np.count_nonzero(rows[1:] <= rows[:-1])
        values = self.values if every_row else self.values[rows]
        return Column(self.name, values, None, self.kind, self.levels, self.codes, self.numerals)

    def floats(self) -> Floats:
        return self.values.astype(np.float64, copy=False)

    def labels(self) -> NDArray[Any]:
        """A copy of the values as the user knows them."""
        if self.kind == "number":
            return self.values.copy()
        return np.take(np.fromiter(self.levels, object, len(self.levels)), self.values)

    def coded(self) -> "Column":
        """Codes of the levels that occur, and of no others."""
        if self.kind == "number":
            distinct, codes = np.unique(self.values, return_inverse=True)
            if distinct.dtype.kind == "f" and (np.abs(distinct) < 1e16).all() and not (distinct % 1).any():
                return Column(self.name, codes, None, "category", tuple(distinct.astype(np.int64).tolist()))
            return Column(self.name, codes, None, "category", tuple(map(plain, distinct.tolist())))
        used = np.bincount(self.values, minlength=len(self.levels)) > 0
        if used.all():
            return self
        levels = tuple(self.levels[code] for code in np.flatnonzero(used))
        return self._replace(values=(np.cumsum(used) - 1)[self.values], levels=levels)


def cells_of(column: Column) -> list[Any]:
    """The values as the user knows them, with None for a missing one."""
    cells = np.full(len(column.values), None)
    present = np.arange(len(cells)) if column.missing is None else np.flatnonzero(~column.missing)
    cells[present] = column.take(present).labels()
    return list(cells.tolist())


def plain(value: Any) -> Any:
    """A level as a Python value. 2.0 is 2, since a missing value alone makes floats of pandas' integers."""
    value = value.item() if isinstance(value, np.generic) else value
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 1e16 else value


def is_pandas(value: Any, *classes: str) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(value, tuple(getattr(pandas, name) for name in classes))


def as_column(name: str, given: Any) -> Column:
    """Convert a series, an array or a list. The result may share memory with it."""
    if type(given) is np.ndarray:
        return _from_array(name, given)
    if isinstance(given, Column):
        return given
    if is_pandas(given, "Series", "Index"):
        return _from_pandas(name, given.array)
    if is_pandas(getattr(given, "dtype", None), "CategoricalDtype") or (hasattr(given, "isna") and given.ndim == 1):
        return _from_pandas(name, given)
    if type(given).__module__.startswith(("polars", "pyarrow", "narwhals")) and not hasattr(given, "columns"):
        return _from_narwhals(name, given)
    if isinstance(given, str | Mapping | Set) or not hasattr(given, "__len__"):
        raise InputError(f"{name!r} must hold one value for each row, but it is {given!r:.60}.")
    return _from_array(name, as_array(name, given))


def as_array(name: str, given: Any) -> NDArray[Any]:
    """`np.asarray`, except that masks count and that a list's numbers become neither text nor rounded floats."""
    if hasattr(given, "toarray"):
        given = given.toarray()
    if isinstance(given, np.ndarray) and hasattr(given, "mask"):
        data = np.ma.getdata(given)
        data = widen(data) if data.dtype.kind == "f" else data.astype(object)
        return np.where(np.ma.getmaskarray(given), np.nan, data)
    try:
        array = np.asarray(given)
    except ValueError as error:
        raise InputError(f"The rows of {name!r} differ in length.") from error
    if isinstance(given, list | tuple):
        kind = array.dtype.kind
        if kind == "U" or (kind == "f" and (np.abs(widen(array)) > LARGEST_EXACT_INTEGER).any()):
            return np.array(given, dtype=object)
    return array


def _from_array(name: str, array: NDArray[Any]) -> Column:
    if array.ndim != 1:
        if array.ndim != 2 or array.shape[1] != 1:
            raise InputError(f"{name!r} must hold one value for each row, but its shape is {array.shape}.")
        array = array[:, 0]
    kind = array.dtype.kind
    if kind == "f":
        values = widen(array)
        return Column(name, values, _if_any(np.isnan(values)))
    if kind in "iu":
        return Column(name, array if has_large_integers(array) else array.astype(np.float64))
    if kind == "b":
        return Column(name, array)
    if kind == "c":
        raise InputError(f"{name!r} holds complex numbers. Give real ones.")
    return _from_objects(name, array.astype(str) if kind == "S" else array)


def _from_pandas(name: str, array: Any) -> Column:
    if is_pandas(array, "Categorical"):
        levels = tuple(map(plain, array.categories))
        return Column(name, array.codes.astype(np.intp), _if_any(array.codes < 0), "category", levels)
    if array.dtype.kind not in "fiub":
        if hasattr(getattr(array.dtype, "pyarrow_dtype", None), "index_type"):
            return _from_pandas(name, array.__arrow_array__().to_pandas().array)
        return _from_objects(name, array)
    dtype = getattr(array.dtype, "numpy_dtype", None)
    if array.dtype.kind == "f":
        return _from_array(name, array.to_numpy(dtype, na_value=np.nan))
    missing = _if_any(np.asarray(array.isna()))
    return _from_array(name, array.to_numpy(dtype, na_value=False if array.dtype.kind == "b" else 0))._replace(
        missing=missing
    )


def _from_narwhals(name: str, given: Any) -> Column:
    import narwhals as nw

    if hasattr(given, "to_pandas") and not isinstance(given, nw.Series) and hasattr(given, "type"):
        return as_column(name, given.to_pandas(integer_object_nulls=True))
    series = nw.from_native(given, series_only=True)
    if series.dtype.is_float():
        return _from_array(name, series.to_numpy())
    missing = _if_any(series.is_null().to_numpy())
    if series.dtype.is_integer() or series.dtype == nw.Boolean:
        filled = series.fill_null(False if series.dtype == nw.Boolean else 0)
        return _from_array(name, filled.to_numpy())._replace(missing=missing)
    if isinstance(series.dtype, nw.Enum):
        codes = series.to_native().to_physical().fill_null(0).to_numpy().astype(np.intp)
        return Column(name, codes, missing, "category", tuple(series.dtype.categories))
    column = _from_array(name, series.to_numpy())
    return column._replace(kind="category") if series.dtype == nw.Categorical and column.levels else column


def _from_objects(name: str, array: Any) -> Column:
    import pandas as pd

    try:
        codes, found = pd.factorize(np.asarray(array) if isinstance(array, pd.arrays.NumpyExtensionArray) else array)
    except TypeError as error:
        raise InputError(f"Each cell of {name!r} must hold one number or one label ({error}).") from error
    distinct = list(pd.Index(found) if found.dtype.kind in "mM" else np.asarray(found, dtype=object))
    if all(isinstance(value, Real | Decimal | np.bool_) for value in distinct):
        return Column(name, _numbers(name, distinct)[codes], _if_any(codes < 0))
    dates = all(isinstance(value, datetime.date | datetime.timedelta | pd.Period) for value in distinct)
    labels: list[Any] = distinct if dates else [_label(value) for value in distinct]
    levels = sorted(set(labels) - {None})
    position = {level: code for code, level in enumerate(levels)}
    codes = np.array([position.get(label, -1) for label in [*labels, None]])[codes]
    return Column(name, codes, _if_any(codes < 0), "date" if dates else "text", tuple(levels))


def _label(value: Any) -> str | None:
    text = value if type(value) is str else str(plain(value))
    return unicodedata.normalize("NFC", " ".join(text.split())) or None


def _numbers(name: str, distinct: list[Any]) -> NDArray[Any]:
    """The distinct values, and a filler at the end for the code -1 of missing ones."""
    if distinct and all(isinstance(value, bool | np.bool_) for value in distinct):
        return np.array([*distinct, False])
    if all(isinstance(value, Integral) for value in distinct):
        integers = np.array([*map(int, distinct), 0], dtype=object)
        if np.abs(integers).max() > LARGEST:
            raise LimitError(f"{name!r} holds a number beyond {LARGEST:g}. Change its units.")
        if has_large_integers(integers):
            return integers
    return np.array([*(float(str(value) if isinstance(value, np.floating) else value) for value in distinct), 0.0])


def _if_any(flags: Flags) -> Flags | None:
    return flags if some(flags) else None


def has_large_integers(array: NDArray[Any]) -> bool:
    if array.dtype.kind not in "iuO" or not array.size:
        return False
    return bool(array.max() > LARGEST_EXACT_INTEGER or array.min() < -LARGEST_EXACT_INTEGER)


def in_range(values: Floats) -> bool:
    """Whether every value is zero or of ordinary size; NaN is not."""
    if not values.size:
        return True
    size = np.abs(values).ravel("K")
    if not size[size.argmax()] <= LARGEST:  # argmax is much quicker to call than max
        return False
    bits = size.view(np.uint64)
    bits -= _ONE_BIT  # zero wraps around to the top, which leaves the smallest of the others
    return bool(bits.item(bits.argmin()) >= _SMALLEST_BITS - 1)


def check_range(name: str, values: Floats, rows: Ints) -> None:
    if in_range(values):
        return
    size = np.abs(values)
    at = np.argmax(~(size <= LARGEST) | ((size < SMALLEST) & (size > 0)))
    found = f"{name!r} is {values[at]:g} in {row_name(rows[at])}"
    if not np.isfinite(values[at]):
        raise InputError(f"{found}, but a model needs finite numbers. Correct the value, or leave the row out.")
    raise LimitError(
        f"{found}, but numbers other than zero must lie between {SMALLEST:g} and {LARGEST:g} in size. "
        "Change its units, or round it."
    )


def row_name(position: Any) -> str:
    return f"data row {position + 1}"
