"""Counts beyond the range of a float, each as a mantissa and a power of two.

The two are held as the real and the imaginary part of a complex number, so that one array can be indexed, joined and
tested for zeros like any table of counts. Only the functions here may do arithmetic on it. Every count is 0 or at
least 1, so no exponent is negative and zero is 0 + 0j.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from certlogit._base.arrays import Floats, Ints

Wide = NDArray[np.complex128]
FLOAT_BITS = 1000  # a float holds counts up to this power of two, with room for sums
_BAND = 480  # in bits: the product of two numbers so far below 1 does not underflow


def is_wide(counts: NDArray[Any]) -> bool:
    return counts.dtype.kind == "c"


def pack(mantissas: Floats, exponents: Any = 0) -> Wide:
    """mantissas * 2**exponents, with each mantissa brought between 1/2 and 1."""
    packed = np.empty(mantissas.shape, np.complex128)
    packed.real, more = np.frexp(mantissas)
    packed.imag = (more + exponents) * (mantissas > 0)
    return packed


def widen(counts: NDArray[Any]) -> Wide:
    return counts if is_wide(counts) else pack(counts)


def of_integer(count: int) -> complex:
    bits = count.bit_length()
    return complex(count / (1 << bits), bits)


def add_multiple(totals: Wide, counts: Wide, factor: complex) -> Wide:
    """totals + factor * counts. The mantissas drift from their range, to which `pack` returns them."""
    exponents = (counts.imag + factor.imag) * (counts.real > 0)
    top = np.maximum(totals.imag, exponents)
    exponents -= top
    totals.real = totals.real * _powers(totals.imag - top) + factor.real * counts.real * _powers(exponents)
    totals.imag = top
    return totals


def sum_by(number: Ints, counts: Wide) -> Wide:
    """The sum of the counts that have each number."""
    top = np.zeros(number.max(initial=-1) + 1)
    np.maximum.at(top, number, counts.imag)
    sums = np.bincount(number, counts.real * _powers(counts.imag - top[number]), len(top))
    return pack(sums.astype(float), top)


def add_products(totals: Wide, left: Wide, right: Wide) -> None:
    """Add left.T @ right, by matrix products of floats: one for each pair of bands of magnitude that share a row."""
    # A factor moved from a row of one side to that of the other changes nothing, and leaves fewer bands.
    moved = ((right.imag.max(axis=1) - left.imag.max(axis=1)) // 2)[:, None]
    others = list(_bands(right.real, right.imag - moved))
    for rows, columns, tops, scaled in _bands(left.real, left.imag + moved):
        for other_rows, other_columns, other_tops, other in others:
            if (shared := rows & other_rows).any():
                part = pack(scaled[shared[rows]].T @ other[shared[other_rows]], tops[:, None] + other_tops)
                cells = np.ix_(columns, other_columns)
                totals[cells] = add_multiple(totals[cells], part, 1 + 0j)


def split(counts: Wide) -> tuple[Floats, Ints]:
    """Floats, and the power of two by which each is to be multiplied. That is 0 for a count that a float holds."""
    exponents = counts.imag.astype(np.intp)
    kept = np.minimum(exponents, FLOAT_BITS - 100)
    return np.ldexp(counts.real, kept.astype(np.int32)), exponents - kept


def _bands(mantissas: Floats, exponents: Floats) -> Iterator[tuple[NDArray[np.bool_], Ints, Floats, Floats]]:
    """From the largest entries of each column down: which rows and columns have some, their scales, and the entries."""
    left = np.where(mantissas > 0, exponents, -np.inf)
    while len(columns := np.flatnonzero((tops := left.max(axis=0)) > -np.inf)):
        inside = left > tops - _BAND
        rows = inside.any(axis=1)
        cells = np.ix_(rows, columns)
        yield rows, columns, tops[columns], (mantissas * inside)[cells] * _powers(left[cells] - tops[columns])
        left[inside] = -np.inf


def _powers(exponents: Floats) -> Floats:
    """Of two, for whole numbers up to 0, with 0 in place of a denormal. It is several times quicker than ldexp."""
    powers: Floats = ((np.maximum(exponents, -1023) + 1023).astype(np.int64) << 52).view(np.float64)
    return powers
