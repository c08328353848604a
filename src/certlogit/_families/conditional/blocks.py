"""Strata of like size, padded to rectangles that fit the cache."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce

import numpy as np

from certlogit._base.arrays import Flags, Floats, Ints
from certlogit._numerics.distinct import distinct_rows, share_distinct

CELLS = 8192  # rows in a block; its covariates and a few temporaries then stay in the second-level cache
FREE_PADDING = 256  # so many empty cells cost less than the calls that one more block needs
PADDING_SHARE = 0.2
SAMPLE = 4096
LEAST_MERGED = 16


@dataclass(frozen=True)
class StrataBlock:
    """S strata of n cells each. A cell that pads its stratum repeats the last row, with a count of zero.

    The cells are laid out n x S if `single`, and S x n otherwise, as suits the two kernels.
    """

    single: bool  # each stratum chooses exactly one member
    mirrored: Flags  # S: where that member is the one failure, so that signs and outcomes are reversed
    chosen: Floats  # S
    rows: Ints
    counts: Floats
    x: Floats  # d x cells
    offset: Floats | None
    y: Floats  # P x cells

    def predictor(self, points: Floats) -> Floats:
        eta = (points @ flat(self.x)).reshape(len(points), *self.rows.shape)
        return eta if self.offset is None else eta + self.offset

    def outcomes(self, problems: Ints) -> Floats:
        return self.y if len(self.y) == 1 else self.y[problems]


def flat(cells: Floats) -> Floats:
    """The two axes of cells as one."""
    return cells.reshape(*cells.shape[:-2], cells.shape[-2] * cells.shape[-1])


def weighted_product(left: Floats, weights: Floats, right: Floats) -> Floats:
    """left diag(weights) right', a piece at a time where one stratum outgrows the cache."""
    pieces = [np.s_[..., first : first + CELLS] for first in range(0, right.shape[-1], CELLS)]
    return reduce(np.add, (left[piece] @ (right[piece] * weights[piece]).mT for piece in pieces))


def merge_repeats(
    x: Floats, successes: Floats, totals: Floats, strata: Ints, offset: Floats | None
) -> tuple[tuple[Floats, Floats, Floats, Ints, Floats | None], Ints | slice]:
    """The same data with each stratum's equal rows merged, if a sample shows that it pays, and where each row went."""
    widths = np.bincount(strata, minlength=1)
    columns = [*x.T, *([] if offset is None else [offset]), strata.astype(float)]
    sample = np.flatnonzero(strata == widths.argmax())[:SAMPLE]
    if len(sample) < LEAST_MERGED or share_distinct([column[sample] for column in columns]) > 0.5:
        return (x, successes, totals, strata, offset), slice(None)
    first, number = distinct_rows(columns)
    order = np.argsort(number)
    starts = np.searchsorted(number[order], np.arange(len(first)))
    successes, totals = (np.add.reduceat(counts[..., order], starts, axis=-1) for counts in (successes, totals))
    return (x[first], successes, totals, strata[first], None if offset is None else offset[first]), number


def make_blocks(x: Floats, successes: Floats, totals: Floats, strata: Ints, offset: Floats | None) -> list[StrataBlock]:
    """The strata that have both successes and failures."""
    widths = np.bincount(strata)
    order, starts = np.argsort(strata, kind="stable"), np.cumsum(widths) - widths
    events = np.bincount(strata, successes[0])
    fewer = np.minimum(events, np.bincount(strata, totals) - events)
    blocks, columns = [], np.ascontiguousarray(x.T)
    for single, kept in ((True, fewer == 1), (False, fewer > 1)):
        for group in _like_sizes(np.flatnonzero(kept), widths):
            place, last = np.arange(widths[group[0]]), widths[group, None] - 1
            rows, real = order[starts[group, None] + np.minimum(place, last)], place <= last
            mirrored = (events[group] > 1) & single
            if single:
                rows, real = rows.T.copy(), real.T.copy()
            counts, y = totals[rows] * real, successes.take(rows, axis=1) * real
            cells = columns.take(rows, axis=1)
            shift = None if offset is None else _less_median(offset[rows], axis=0 if single else 1)
            if mirrored.any():
                sign = np.where(mirrored, -1.0, 1.0)
                cells, y = cells * sign, np.where(mirrored, counts - y, y)
                shift = None if shift is None else shift * sign
            blocks.append(
                StrataBlock(single, mirrored, np.where(mirrored, 1, events[group]), rows, counts, cells, shift, y)
            )
    return blocks


def _less_median(offset: Floats, axis: int) -> Floats:
    """A stratum's common offset has no effect, and a large one would cost the linear predictor its digits."""
    centred: Floats = offset - np.sort(offset, axis).take([offset.shape[axis] // 2], axis)
    return centred


def _like_sizes(strata: Ints, widths: Ints) -> Iterator[Ints]:
    """Groups of strata, the widest of each first."""
    strata = strata[np.argsort(-widths[strata], kind="stable")]
    while len(strata):
        width = widths[strata[0]]
        filled = np.cumsum(widths[strata[: max(CELLS // width, 1)]])
        padding = width * np.arange(1, len(filled) + 1) - filled
        size = np.flatnonzero(padding <= FREE_PADDING + PADDING_SHARE * filled)[-1] + 1
        yield strata[:size]
        strata = strata[size:]
