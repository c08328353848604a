"""A table of counts over some of the groups, and the step that adds one more group to it."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from certlogit._base.arrays import Flags, Floats, Ints
from certlogit._exact.ranges import expand
from certlogit._exact.regression import wide
from certlogit._exact.regression.integer_design import Whole

_BLOCK = 1 << 15  # numbers moved at a time


class Half(NamedTuple):
    """A row (a state) for each partial sum of the fixed statistics, and a column for each of the tested one."""

    sums: Whole  # fixed statistics x states
    values: Whole
    counts: NDArray[Any]  # states x values: floats until they would overflow and then wide, or else integers
    taken: int  # groups

    def select(self, states: Flags) -> "Half":
        return Half(self.sums[:, states], self.values, self.counts[states], self.taken).trimmed()

    def trimmed(self) -> "Half":
        used = self.counts.any(axis=0)
        return self if used.all() else self._replace(values=self.values[used], counts=self.counts.compress(used, 1))


class Bounds(NamedTuple):
    """A state is worth keeping while least <= forms @ state <= most. Each form rises by 1 with a success."""

    forms: Floats
    least: Floats
    most: Floats


class Lines(NamedTuple):
    """States sorted along lines in the direction of a group's row, which is the way that its successes move them."""

    states: Ints
    least: Ints  # for each of those, the fewest and the most successes that keep it within the bounds
    most: Ints
    place: Ints  # and where it would be among the new states with none
    starts: Ints  # for each line, its first state, the first new position from there, and the number of positions
    first: Ints
    number: Ints

    def successes(self) -> range:
        alive = self.least <= self.most
        return range(self.least[alive].min(), self.most[alive].max() + 1) if alive.any() else range(0)


def find_lines(sums: Whole, row: Whole, trials: int, bounds: Bounds) -> Lines:
    """One sort for each step, of the old states only: the new ones are whole stretches of the lines."""
    size = sums.shape[1]
    if not row.any():
        every, zeros = np.arange(size), np.zeros(size, np.intp)
        return Lines(every, zeros, zeros + trials, every, every, zeros, zeros + 1)
    pivot = np.flatnonzero(row)[0]
    position = sums[pivot] // row[pivot]
    line = _keys(sums - row[:, None] * position)
    states = np.argsort(_keys([line, position]))
    line, position = line[states], position[states]
    # A line is cut at gaps that the group cannot bridge, so every position that it reaches holds a count.
    begins = np.append(True, (line[1:] != line[:-1]) | (position[1:] - position[:-1] > trials))
    starts, line = np.flatnonzero(begins), np.cumsum(begins) - 1
    position = (position - position[starts][line]).astype(np.intp)
    ends = position[np.append(starts[1:], size) - 1] + trials
    first, last = _within(sums.take(states[starts], axis=1), ends, bounds)
    number = np.maximum(last - first + 1, 0)
    least, most = np.maximum(first[line] - position, 0), np.minimum(last[line] - position, trials)
    place = (np.cumsum(number) - number - first)[line] + position
    return Lines(states, least, most, place, states[starts], first, number)


def _within(starts: Whole, ends: Ints, bounds: Bounds) -> tuple[Ints, Ints]:
    """On each line, the first and the last position from 0 to its end that is within the bounds."""
    limits = np.empty((2, len(ends)))
    for at in range(0, len(ends), 2048):
        reached = bounds.forms @ starts[:, at : at + 2048].astype(float)
        limits[0, at : at + 2048] = (bounds.least[:, None] - reached).max(axis=0, initial=0)
        limits[1, at : at + 2048] = (bounds.most[:, None] - reached).min(axis=0, initial=np.inf)
    first, last = np.minimum(np.ceil(limits[0]), ends + 1), np.minimum(np.maximum(np.floor(limits[1]), -1), ends)
    return first.astype(np.intp), last.astype(np.intp)


def grown(half: Half, lines: Lines, row: Whole, shift: Any, values: Whole, ways: dict[int, Any]) -> Half:
    """Add a group, whose k successes occur in ways[k] ways, and move the tested statistic by k * shift.

    The ways are integers for a table of integers, and otherwise wide numbers.
    """
    line, position = expand(lines.first, lines.number)
    sums = half.sums.take(lines.starts[line], axis=1) + row[:, None] * position.astype(row.dtype)
    widened = half.counts.dtype != object and _bits(half.counts) + _most_bits(ways) > wide.FLOAT_BITS
    counts = np.zeros((len(line), len(values)), np.complex128 if widened else half.counts.dtype)
    old, size = wide.widen(half.counts) if widened else half.counts, 1 + _BLOCK // (1 + 3 * widened) // len(half.values)
    for k, factor in ways.items():
        if counts.dtype == float:
            factor = math.ldexp(factor.real, int(factor.imag))
        chosen = np.flatnonzero((lines.least <= k) & (k <= lines.most))
        sources, places = lines.states[chosen], lines.place[chosen] + k * bool(row.any())
        columns: Any = np.searchsorted(values, half.values + k * shift)
        if columns[-1] - columns[0] == len(columns) - 1:
            columns = slice(columns[0], columns[-1] + 1)
        else:
            places = places[:, None]
        for at in range(0, len(chosen), size):
            block, cells = old.take(sources[at : at + size], axis=0), (places[at : at + size], columns)
            if widened:
                counts[cells] = wide.add_multiple(counts[cells], block, factor)
                continue
            if factor != 1:
                block *= factor
            counts[cells] += block
    for at in range(0, len(counts), size) if widened else ():
        counts[at : at + size] = wide.pack(counts[at : at + size].real, counts[at : at + size].imag)
    return Half(sums, values, counts, half.taken + 1).trimmed()


def _bits(counts: NDArray[Any]) -> float:
    return math.inf if wide.is_wide(counts) else math.log2(counts.max(initial=1))


def _most_bits(ways: dict[int, complex]) -> float:
    """A bound on those of their sum."""
    return max((factor.imag for factor in ways.values()), default=0) + len(ways).bit_length() + 1


def joined(front: Half, back: Half, target: Whole) -> tuple[Whole, NDArray[Any]]:
    """The tested statistic's values and counts (integers or wide), over pairs of states that add up to the target."""
    size = len(front.counts)
    keys = _keys(np.hstack([front.sums, target[:, None] - back.sums]))
    _, ours, theirs = np.intersect1d(keys[:size], keys[size:], assume_unique=True, return_indices=True)
    exact = front.counts.dtype == object
    widened = not exact and _bits(front.counts) + _bits(back.counts) + size.bit_length() > wide.FLOAT_BITS
    pairs = np.zeros((len(front.values), len(back.values)), np.complex128 if widened else front.counts.dtype)
    block = 1 + 32 * _BLOCK // max(pairs.shape)
    for at in range(0, len(ours), block):
        left, right = front.counts[ours[at : at + block]], back.counts[theirs[at : at + block]]
        if widened:
            wide.add_products(pairs, wide.widen(left), wide.widen(right))
        else:
            pairs += left.T @ right
    one, other = np.nonzero(pairs)
    values, counts = summed(front.values[one] + back.values[other], pairs[one, other])
    return values, counts if exact else wide.widen(counts)


def summed(values: Whole, counts: NDArray[Any]) -> tuple[Whole, NDArray[Any]]:
    """Each distinct value, ascending, with the sum of its counts."""
    distinct, number = np.unique(values, return_inverse=True)
    if wide.is_wide(counts):
        return distinct, wide.sum_by(number, counts)
    totals = np.zeros(len(distinct), counts.dtype)
    np.add.at(totals, number, counts)
    return distinct, totals


def _keys(rows: Any) -> NDArray[np.int64]:
    """One integer for each column, ordered as the columns are."""
    keys, size = np.zeros(len(rows[0]) if len(rows) else rows.shape[1], np.int64), 1
    for row in rows:
        low = row.min()
        radix = int(row.max()) - int(low) + 1
        if size * radix >= 2**62:
            keys, row = (np.unique(part, return_inverse=True)[1] for part in (keys, row))
            size, low, radix = int(keys.max()) + 1, 0, int(row.max()) + 1
        if radix > 1:
            keys *= radix
            keys += (row - low).astype(np.int64, copy=False)
            size *= radix
    return keys
