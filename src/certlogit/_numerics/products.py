"""Weighted sums of squares and products of a design's rows, for a batch of weights, a block of rows at a time."""

from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from certlogit._base.arrays import Floats, Ints

BLOCK_CELLS = 1 << 16  # keeps a block's temporaries in the processor's cache
KEPT_PAIRS = 1 << 21  # cells; so few products are worth storing
CACHED_PAIRS = 1 << 15  # and so few pay even for a single member
MOST_PAIRED = 128  # columns; past it, the products of pairs outgrow the cache


class Block:
    """Some rows of the design, stored column by column (d x k)."""

    def __init__(self, columns: Floats, rows: slice, paired: bool = False, kept: bool = False) -> None:
        self.columns, self.rows, self.paired = columns[:, rows], rows, paired
        # `dot` is quicker to call than `matmul`, but it would copy a slice.
        self._times: Callable[[Floats, Floats], Floats] = np.ndarray.dot if self.columns.flags.forc else np.matmul
        self._triangle = _triangle(len(columns))
        self._pairs = _multiply_pairs(self.columns) if paired and kept else None

    def combine(self, points: Floats) -> Floats:
        """Xb for each point b."""
        return self._times(points, self.columns)

    def sums(self, values: Floats) -> Floats:
        """X'r for each row r of `values`."""
        return self._times(values, self.columns.T)

    def gram(self, weights: Floats) -> Floats:
        """X' diag(w) X for each row w of `weights`, in a form that can be summed over blocks and then `unpack`ed."""
        if self.paired:
            gram: Floats = weights.dot(self.pairs().T)
            return gram
        columns, size, weights = self.columns, len(self.columns), weights[:, None]
        if size > MOST_PAIRED:
            rooted = columns * np.sqrt(weights)
            return rooted @ rooted.mT
        gram = np.zeros((len(weights), size, size))
        for panel, rest in _panels(size):
            np.matmul(columns[panel] * weights, columns[rest].T, gram[:, panel, rest])
        return gram

    def quadratic(self, packed: Floats) -> Floats:
        """x'Vx for each row x and each of the `pack`ed symmetric matrices V."""
        if self.paired:
            forms: Floats = packed.dot(self.pairs())
            return forms
        images = np.empty((len(packed), *self.columns.shape))
        for panel, rest in _panels(len(self.columns)):
            np.matmul(packed[:, panel, rest], self.columns[rest], images[:, panel])
        sums: Floats = np.einsum("bjk,jk->bk", images, self.columns)
        return sums

    def pack(self, matrices: Floats) -> Floats:
        if self.paired:
            packed: Floats = matrices.reshape(len(matrices), -1).take(self._triangle.cells, 1)
            packed *= self._triangle.pair_counts
        else:
            packed = matrices * self._triangle.counts
        return packed

    def unpack(self, gram: Floats) -> Floats:
        if self.paired:
            return gram.take(self._triangle.pair_numbers, 1)
        return gram.reshape(len(gram), -1).take(self._triangle.mirrors, 1)

    def pairs(self) -> Floats:
        return _multiply_pairs(self.columns) if self._pairs is None else self._pairs


def _multiply_pairs(columns: Floats) -> Floats:
    """The products of all pairs of columns, which turn a whole batch into one matrix product."""
    columns, (size, length) = np.ascontiguousarray(columns), columns.shape
    pairs = np.empty((size * (size + 1) // 2, length))
    for later, earlier, diagonal in _diagonals(size):
        np.multiply(columns[later], columns[earlier], pairs[diagonal])
    return pairs


@lru_cache(maxsize=64)
def _diagonals(size: int) -> list[tuple[slice, slice, slice]]:
    """The pairs are ordered diagonal by diagonal, since those are contiguous slices."""
    edges = pairwise(accumulate(range(size, 0, -1), initial=0))
    return [(slice(lag, size), slice(size - lag), slice(*edge)) for lag, edge in enumerate(edges)]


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


@lru_cache(maxsize=64)
def _panels(size: int) -> list[tuple[slice, slice]]:
    """Strips that cover the upper triangle. They halve the work, and BLAS multiplies thin ones without repacking."""
    height = 8 if size <= MOST_PAIRED else size // 6
    edges = [*range(0, max(size - height // 2, 1), height), size]
    return [(slice(first, end), slice(first, size)) for first, end in pairwise(edges)]


class _Triangle(NamedTuple):
    """How a symmetric matrix is held by its upper triangle: in place, or as a list in the order of the pairs."""

    counts: Floats  # d x d: how often each entry counts
    mirrors: Ints  # d x d: the flat position that holds each entry
    cells: Ints  # the flat position of each pair
    pair_counts: Floats
    pair_numbers: Ints  # d x d


@lru_cache(maxsize=4)
def _triangle(size: int) -> _Triangle:
    row, column = np.indices((size, size))
    low, lag = np.minimum(row, column), abs(column - row)
    counts, mirrors = np.sign(column - row) + 1.0, low * (size + 1) + lag
    numbers = lag * size - lag * (lag - 1) // 2 + low
    cells = np.empty(size * (size + 1) // 2, np.intp)
    cells[numbers] = mirrors
    return _Triangle(counts, mirrors, cells, counts.take(cells)[None], numbers)
