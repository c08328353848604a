"""What a file said of its values that a frame's columns cannot hold: the codes of labels, and how numbers were typed.

It is kept in `frame.attrs`, which pandas copies at every step and writes to Parquet as JSON, so the long parts are
strings. pandas also keeps it when a column is replaced, so each use first checks that it still describes the column.
"""

import json
import re
import unicodedata
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from certlogit._base.errors import InputError
from certlogit._design.columns import Column, as_column, cells_of, plain

CHECKED_ROWS = 10_000
_DECIMAL = re.compile(r"\+?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_UNLABELLED, _MISSING = "!", " "


def remember_labels(frame: Any, codes: dict[str, dict[str, Any]]) -> None:
    codes = {name: found for name, found in codes.items() if frame[name].ndim == 1}
    columns = {name: as_column(name, frame[name].iloc[:CHECKED_ROWS]) for name in codes}
    rows = {name: [column.kind, _marks(column, codes[name])] for name, column in columns.items()}
    frame.attrs |= {"certlogit_codes": codes, "certlogit_labelled_rows": rows} if codes else {}


def _marks(column: Column, codes: Mapping[str, Any]) -> str:
    """A character for each row, which says what label it has."""
    letters = [chr(0x30 + at % 0xD000) for at in range(len(codes))]
    marks = dict(zip(codes.values(), letters, strict=True)) | dict(zip(codes, letters, strict=True))
    return "".join(_MISSING if value is None else marks.get(value, _UNLABELLED) for value in cells_of(column))


def labels_hold(column: Column, index: Any, codes: Mapping[str, Any], record: Any) -> bool:
    """Whether the column is still the one that was read, apart from rows that were dropped, moved or masked."""
    kind, before = record or (column.kind, None)
    if kind == "category":
        order = [label for label in codes if label in column.levels]
        if column.kind == "number" or not set(cells_of(column)) <= {*codes, None}:
            return False
        in_order = sorted(order, key=lambda label: (isinstance(codes[label], str), codes[label]))
        if column.kind == "category" and [level for level in column.levels if level in codes] == in_order:
            return True
    elif (kind == "number") != (column.kind == "number"):
        return False
    if before is None:
        return True
    now = _marks(column, codes)
    if index.dtype.kind == "i":
        pairs = ((mark, before[row]) for row, mark in zip(index, now, strict=True) if 0 <= row < len(before))
        if all(mark in (earlier, _MISSING) for mark, earlier in pairs):
            return True
    # Rows that were numbered afresh, or indexed by a column, must be a selection of the old ones.
    renumbered = index.dtype.kind != "i" or index.name is not None or index[-1] == len(index) - 1
    remaining = iter(before)
    return renumbered and all(mark in remaining for mark in now.replace(_MISSING, ""))


def merges_identifiers(cells: NDArray[Any], numbers: NDArray[Any]) -> bool:
    """Whether distinct cells such as 1.1 and 1.10, or 007 and 7, are one number. Only text keeps them apart for good.

    7 beside 7.0 is no such case, and a column with a negative number is a measurement.
    """
    present = numbers == numbers
    _, group, sizes = np.unique(numbers[present], return_inverse=True, return_counts=True)
    twins = cells[present][sizes[group] > 1]
    texts = {re.sub(r"\.0?$|^\+|^0(?=\.0*[1-9])", "", _typed(cell)) for cell in twins}
    return len(texts) > int(np.count_nonzero(sizes > 1)) and not (numbers[present] < 0).any()


def as_measurement(column: Column) -> Column:
    """Text that was kept as typed because it has one number in two spellings, as those numbers."""
    if column.kind != "text" or not all(map(_DECIMAL.fullmatch, column.levels)):
        return column
    numbers = np.array(column.levels, float)
    if not column.numerals and len(set(numbers.tolist())) == len(numbers):
        return column
    return Column(column.name, numbers[column.values], column.missing)


def _typed(cell: Any) -> str:
    return unicodedata.normalize("NFKC", str(cell))  # a full-width digit is the same digit


def spellings(cells: NDArray[Any], numbers: NDArray[Any], codes: NDArray[Any]) -> str | None:
    """The text of numbers that do not show it, as with 007. `codes` gives each row's cell."""
    present = numbers == numbers
    cells, numbers = cells[present], numbers[present]
    if numbers.dtype.kind == "f" and present[codes].sum() > len(numbers) == len(np.unique(numbers)):
        return None  # they repeat, so they identify no samples, and as sets they are distinct as they are
    values = numbers.tolist()
    # Only zeros at either end, a plus or an exponent can hide in a number, and writing each one out is slow.
    odd = {
        value
        for value, cell in zip(values, cells, strict=True)
        if type(cell) is str and (cell.strip("0+") != cell or "e" in cell.lower()) and cell != str(plain(value))
    }
    pairs = [(value, _typed(cell)) for value, cell in zip(values, cells, strict=True) if value in odd] if odd else []
    return json.dumps(pairs) if pairs else None


def as_typed(column: Column, frame: Any, record: str) -> Column:
    """A column of numbers as the text that was typed."""
    texts: dict[Any, str] = {}
    for value, text in json.loads(record):
        if texts.setdefault(value, text) != text:
            first, second = sorted([texts[value], text])
            raise InputError(
                f"{column.name!r} has both {first} and {second} in its file. Spell them alike if they are one "
                f"identifier, or read the file with text={column.name!r} (--text) if they are two."
            )
    cells = [None if value is None else texts.get(value, str(plain(value))) for value in cells_of(column)]
    return as_column(column.name, np.array(cells, object))
