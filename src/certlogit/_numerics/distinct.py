"""Repeated rows."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from certlogit._base.arrays import Floats, Ints

MIXER = np.uint64(0x9E3779B97F4A7C15)  # rows are sorted by a hash, which is many times quicker than by their values
MOST_SORTED = 4096  # so few are put in order of their values, which centring and scaling do not change


def distinct_rows(columns: Sequence[Floats] | Floats) -> tuple[Ints, Ints]:
    """The position of one copy of each distinct row, and the number of every row among those.

    The numbering depends on the values alone, not on the order of the rows.
    """
    key = _hash_rows(columns)
    _, first, number = np.unique(key, return_index=True, return_inverse=True)
    if len(first) < len(key) and not all(np.array_equal(column[first][number], column) for column in columns):
        _, first, number = np.unique(np.column_stack(list(columns)), axis=0, return_index=True, return_inverse=True)
    if 0 < len(first) <= MOST_SORTED:
        order = np.lexsort([column[first] for column in columns])
        first, number = first[order], np.argsort(order)[number]
    return first, number


def ordered_rows(columns: Floats) -> tuple[Ints, Ints]:
    """As `distinct_rows`, for columns of like size, in an order that rounding in their scales does not change."""
    first, number = distinct_rows(columns)
    if len(first) <= MOST_SORTED:
        return first, number
    order = np.argsort((np.cos(np.arange(len(columns))) @ columns)[first])
    return first[order], np.argsort(order)[number]


def share_distinct(columns: Sequence[Floats] | Floats) -> float:
    """Roughly what share of the rows would be left without their repeats."""
    key = np.sort(_hash_rows(columns))
    return (np.count_nonzero(key[1:] != key[:-1]) + 1) / len(key)


def _hash_rows(columns: Sequence[Floats] | Floats) -> NDArray[np.uint64]:
    key = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        key ^= (column + 0.0).view(np.uint64)
        key ^= key >> np.uint64(31)
        key *= MIXER
        key ^= key >> np.uint64(29)
    return key
