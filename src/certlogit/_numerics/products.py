"""Weighted sums of squares and products of a design's rows, for a batch of weights, a block of rows at a time."""

from collections.abc import Iterator
from functools import cache, lru_cache

import numpy as np

from certlogit._base.arrays import Floats, Ints

BLOCK_CELLS = 1 << 16  # keeps a block's temporaries in the processor's cache
KEPT_PAIRS = 1 << 21  # cells; so few products are worth storing
CACHED_PAIRS = 1 << 15  # and so few pay even for a single member
SYMMETRIC_FROM = 32  # columns, from which BLAS gains by computing only one triangle
MOST_PAIRED = 128  # columns; past it, the products of pairs outgrow the cache


class Block:
    """Some rows of the design, stored column by column (d x k)."""

    def __init__(self, columns: Floats, rows: slice, paired: bool = False, kept: bool = False) -> None:
        self.columns, self.rows, self.paired = columns[:, rows], rows, paired
        self._pairs = _multiply_pairs(self.columns) if paired and kept else None

    def combine(self, points: Floats) -> Floats:
        """Xb for each point b."""
        return points @ self.columns

    def sums(self, values: Floats) -> Floats:
        """X'r for each row r of `values`."""
        return values @ self.columns.T

    def gram(self, weights: Floats) -> Floats:
        """X' diag(w) X for each row w of `weights`, in a form that can be summed over blocks and then `unpack`ed."""
        if self.paired:
            gram: Floats = weights.dot(self.pairs().T)  # quicker to call than @, but it copies a slice
            return gram
        if len(self.columns) < SYMMETRIC_FROM:
            return (self.columns * weights[:, None, :]) @ self.columns.T
        rooted = self.columns * np.sqrt(weights)[:, None, :]
        return rooted @ rooted.mT

    def quadratic(self, packed: Floats) -> Floats:
        """x'Vx for each row x and each of the `pack`ed symmetric matrices V."""
        columns = self.columns
        forms: Floats = packed.dot(self.pairs()) if self.paired else np.einsum("bjk,jk->bk", packed @ columns, columns)
        return forms

    def pack(self, matrices: Floats) -> Floats:
        if not self.paired:
            return matrices
        cells, multiplicity, _ = _triangle(len(self.columns))
        return matrices.reshape(len(matrices), -1).take(cells, 1) * multiplicity

    def unpack(self, gram: Floats) -> Floats:
        return gram.take(_triangle(len(self.columns))[2], 1) if self.paired else gram

    def pairs(self) -> Floats:
        return _multiply_pairs(self.columns) if self._pairs is None else self._pairs


def _multiply_pairs(columns: Floats) -> Floats:
    """The products of all pairs of columns, which turn a whole batch into one matrix product."""
    columns, (size, length) = np.ascontiguousarray(columns), columns.shape
    pairs, first = np.empty((size * (size + 1) // 2, length)), 0
    for lag in range(size):  # diagonal by diagonal, since these slices are contiguous
        np.multiply(columns[lag:], columns[: size - lag], pairs[first : first + size - lag])
        first += size - lag
    return pairs


class Blocks:
    """A design, cut to suit the size of each batch."""

    def __init__(self, columns: Floats) -> None:
        self.columns = columns
        self._splits: dict[bool, tuple[int, list[Block]]] = {}  # the last of each sort, with its step
        # The most members that are worth handling together.
        size, length = columns.shape
        self.batch = BLOCK_CELLS // 4 // min(length + 1, 128) if size <= MOST_PAIRED else 1

    def split(self, members: int) -> list[Block]:
        paired, kept, step = _layout(*self.columns.shape, members)
        if self._splits.get(paired, (0,))[0] != step:
            rows = [slice(first, first + step) for first in range(0, self.columns.shape[1] or 1, step)]
            self._splits[paired] = step, [Block(self.columns, part, paired, kept) for part in rows]
        return self._splits[paired][1]

    def batches(self, members: int) -> Iterator[slice]:
        return (slice(first, first + self.batch) for first in range(0, members, self.batch))

    def gram(self, weights: Floats) -> Floats:
        """X' diag(w) X for each row w of `weights`."""
        first, *others = self.split(len(weights))
        total = first.gram(weights[:, first.rows])
        for block in others:
            total += block.gram(weights[:, block.rows])
        return first.unpack(total)

    def quadratic(self, matrices: Floats) -> Floats:
        """x'Vx for each row x and each symmetric matrix V."""
        blocks = self.split(len(matrices))
        packed = blocks[0].pack(matrices)
        return np.concatenate([block.quadratic(packed) for block in blocks], axis=1)


@lru_cache(maxsize=1024)
def _layout(size: int, length: int, members: int) -> tuple[bool, bool, int]:
    """Whether to multiply the pairs of columns, whether to keep those products, and the rows in a block."""
    pairs = size * (size + 1) // 2
    kept = pairs * length <= KEPT_PAIRS
    paired = size <= MOST_PAIRED and ((6 if kept else 3) * members > size + 6 or pairs * length <= CACHED_PAIRS)
    width = max(2 * members, pairs // 4) if paired else max(members * size, 1)
    step = 1 << max(BLOCK_CELLS // width, 256).bit_length() - 1
    return paired, kept, length + 1 if length <= 4 * step else step


@cache
def _triangle(size: int) -> tuple[Ints, Floats, Ints]:
    """The upper triangle's flat positions, how often each entry occurs, and each entry's place in the triangle."""
    row, column = np.triu_indices(size)
    order = np.lexsort((row, column - row))
    row, column = row[order], column[order]
    place = np.empty((size, size), dtype=np.intp)
    place[row, column] = place[column, row] = np.arange(len(row))
    return row * size + column, np.where(row == column, 1.0, 2.0)[None], place
