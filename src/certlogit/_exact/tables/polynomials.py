"""The counts of K tables beyond floating point: as exact integers, and as balls on a window."""

import math
from typing import NamedTuple

import numpy as np
from flint import arb, arb_poly, fmpq, fmpz_poly

from certlogit._base.errors import LimitError
from certlogit._exact.lattice.proof import Enclosure
from certlogit._exact.tables.hypergeometric import Tables
from certlogit._exact.tables.strata import Strata, product

MAX_COEFFICIENT_BITS = 4e9


def coefficients(tables: Tables) -> list[int]:
    """The coefficients of the product of the polynomials sum_a C(n1, a) C(n2, s - a) theta^a, lowest first."""
    room, cells = tables.room(), tables.cells
    successes, total = cells[:, 0] + cells[:, 2], cells.sum(axis=1)
    rarer = np.minimum(successes, total - successes)
    bits = (room.sum() + 1) * np.minimum(total, rarer * np.log2(3 * (total + 1) / (rarer + 1)) + 64).sum()
    if bits > MAX_COEFFICIENT_BITS:
        raise LimitError(
            f"The exact coefficients would take about {bits / 8e9:,.1f} GB, and the limit is "
            f"{MAX_COEFFICIENT_BITS / 8e9} GB. Estimates, limits, brackets and distribution() do not need them."
        )
    lowest, repeats = np.unique(tables.moved(-room[:, 0]).cells.astype(np.int64), axis=0, return_counts=True)
    factors = [(_polynomial(*table), power) for table, power in zip(lowest.tolist(), repeats.tolist(), strict=True)]
    return [int(c) for c in product(factors, lambda one, other: one * other).coeffs()]


def _polynomial(a: int, b: int, c: int, d: int) -> fmpz_poly:
    counts = [math.comb(a + b, a) * math.comb(c + d, c)]
    for u in range(min(b, c)):
        counts.append(counts[-1] * ((b - u) * (c - u)) // ((a + u + 1) * (d + u + 1)))
    return fmpz_poly(counts)


class _Part(NamedTuple):
    first: int
    kept: arb_poly  # part of each of some consecutive terms
    whole: arb  # the sum of all terms


def enclose_strata(strata: Strata, theta: fmpq, digits: int) -> Enclosure:
    span = strata.ends[1] - strata.ends[0]
    small = arb(10) ** -digits / span**2
    modes = strata.tables.mode(float(arb(theta).log()))
    centred = strata.tables.moved(modes).cells.astype(np.int64).tolist()

    def multiply(one: _Part, other: _Part) -> _Part:
        whole, terms = one.whole * other.whole, (one.kept * other.kept).coeffs()
        floor = small * whole
        start = next(i for i, term in enumerate(terms) if term > floor)
        stop = next(i for i in range(len(terms), 0, -1) if terms[i - 1] > floor)
        return _Part(one.first + other.first + start, arb_poly(terms[start:stop]), whole)

    parts = [_table_part(a, b, c, d, arb(theta), small) for a, b, c, d in centred]
    first, kept, whole = product(list(zip(parts, strata.repeats.tolist(), strict=True)), multiply)
    first += int(strata.repeats @ modes) - strata.observed
    return Enclosure(range(first, first + len(kept)), kept.coeffs(), (whole - kept(arb(1))).upper(), span)


def _table_part(a: int, b: int, c: int, d: int, theta: arb, small: arb) -> _Part:
    down, up = _ray(b, a, d, c, 1 / theta, small), _ray(a, b, c, d, theta, small)
    kept = arb_poly(down[:0:-1] + up)
    # A ray that has fallen below its start goes on falling, because the counts are log-concave.
    lost = small * (min(a, d) + min(b, c))
    return _Part(1 - len(down), kept, kept(arb(1)) + lost.union(arb(0)))


def _ray(a: int, b: int, c: int, d: int, theta: arb, small: arb) -> list[arb]:
    terms = [term := arb(1)]
    for u in range(min(b, c)):
        term = term * theta * ((b - u) * (c - u)) / ((a + u + 1) * (d + u + 1))
        if term < small:
            break
        terms.append(term)
    return terms
