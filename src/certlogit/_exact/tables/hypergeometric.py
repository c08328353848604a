"""The distribution of the first cell of a 2 x 2 table given its margins, for a batch of unrelated tables.

A step u moves the table (a, b, c, d) to (a + u, b - u, c - u, d + u), and c(u) is one over the product of the
factorials of its cells.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from certlogit._base.arrays import Flags, Floats, Ints
from certlogit._exact.lattice.tilted import BATCH_POINTS, SIGNS, Lattice
from certlogit._exact.lattice.windows import EXTREME_TILT, NEGLIGIBLE, reach, spread

MOVE = np.array([1.0, -1.0, -1.0, 1.0])
_EACH_CELL = np.ones(4)
_SMALL_REMAINDERS = np.array([math.lgamma(z) - (z - 0.5) * math.log(z) + z for z in range(1, 33)])


@dataclass(frozen=True)
class Tables:
    cells: Floats  # tables x (a, b, c, d)

    def select(self, rows: Flags | Ints) -> "Tables":
        return Tables(self.cells[rows])

    def moved(self, steps: Floats) -> "Tables":
        return Tables(self.cells + steps[:, None] * MOVE)

    def room(self) -> Floats:
        """The number of steps from each table down, and up, to the end of its support."""
        return np.minimum(self.cells[:, :2], self.cells[:, :1:-1])

    def variance(self) -> Floats:
        """Slightly more than the variance at the tilt that centres the distribution on these tables."""
        return 1.0 / (1.0 / (self.cells + 1.0)).dot(_EACH_CELL)  # type: ignore[no-any-return]

    def near(self, tail: float) -> Lattice:
        """The window on which estimates and limits are found."""
        return self.walk(reach(max(self.variance().tolist()), tail))

    def walk(self, distance: float) -> Lattice:
        """Multiply up the ratios of neighbouring counts, outwards from these tables."""
        one, other = self.cells[:, :2, None], self.cells[:, :1:-1, None]  # the cells that fall along each ray
        distances = np.arange(min(distance, np.maximum.reduce(np.minimum(one, other), None)) + 2)
        taken = distances[1:]
        left, right = one - distances[:-1], other - distances[:-1]
        ratios = np.maximum(left, 0.0) * np.maximum(right, 0.0) / ((one[:, ::-1] + taken) * (other[:, ::-1] + taken))
        # Without the ratio at the start, the running sum stays small, and so does its rounding error.
        middle = (one + 0.5) * (other + 0.5)
        first = middle / middle[:, ::-1]
        ratios /= first
        logs, steps = np.log(first) * distances, np.empty((len(ratios), 2, len(distances)))
        with np.errstate(divide="ignore"):
            logs[:, :, 1:] += np.add.accumulate(np.log(ratios), 2)
        return Lattice(np.multiply(SIGNS, distances, steps), logs)

    def balancing_step(self, tilt: float | Floats, extra: float = 0.0) -> Floats:
        """The real u with (a + u)(d + u) = exp(tilt) (b + extra - u)(c + extra - u), free of cancellation."""
        a, b, c, d = self.cells.T
        b, c, odds = b + extra, c + extra, np.exp(np.clip(tilt, -EXTREME_TILT, EXTREME_TILT))
        root = np.sqrt((a - d) ** 2 + (odds * (b - c)) ** 2 + 2 * odds * ((a + d) * (b + c) + 2 * (a * d + b * c)))
        return 2 * (odds * b * c - a * d) / (a + d + odds * (b + c) + root)  # type: ignore[no-any-return]

    def mode(self, tilt: float | Floats) -> Floats:
        down, up = self.room().T
        return np.floor(self.balancing_step(tilt, 1.0)).clip(-down, up)

    def log_count(self, steps: Floats) -> Floats:
        """log c(u) / c(0) by Stirling's series, arranged so that the large terms of the four cells never meet."""
        change = steps[:, None] * MOVE
        old, new = self.cells + 1, self.cells + 1 + change
        growth = np.sign(change) * np.log1p(np.abs(change) / np.minimum(old, new))
        cells = (old - 0.5) * growth - change + _stirling_remainder(new) - _stirling_remainder(old)
        return -cells.sum(axis=1) - steps * np.log(new[:, 0] * new[:, 3] / (new[:, 1] * new[:, 2]))  # type: ignore[no-any-return]

    def peak(self, tilt: Floats) -> tuple[Floats, Floats]:
        mode = self.mode(tilt)
        return mode, self.log_count(mode)

    def patch(self, tilt: Floats) -> tuple[Floats, Floats]:
        mode, height = self.peak(tilt)
        steps, logs = self.moved(mode).surroundings(NEGLIGIBLE + 20)
        return steps + mode[:, None], logs + height[:, None]

    def surroundings(self, depth: float) -> tuple[Floats, Floats]:
        """Ascending steps to both sides of tables that are modes, and each table's logarithms."""
        rays = self.walk(spread(max(self.variance().tolist()), depth))
        steps, logs = (np.hstack([part[:, 0, :0:-1], part[:, 1]]) for part in (rays.steps, rays.logs))
        return steps[0], logs


def batches(lengths: Floats) -> Iterator[Ints]:
    """Positions in groups of like length, each small enough for the cache."""
    order = np.argsort(lengths, kind="stable")
    lengths, start = lengths[order], 0
    while start < len(order):
        most = start + max(int(BATCH_POINTS / (2 * lengths[start] + 2)), 1)
        stop = min(most, int(np.searchsorted(lengths, 1.25 * lengths[start] + 8, side="right")))
        yield order[start:stop]
        start = stop


def _stirling_remainder(z: Floats) -> Floats:
    """log Gamma(z) - (z - 1/2) log z + z, for whole z."""
    w = 1 / (z * z)
    series = 0.5 * math.log(2 * math.pi) + (1 / 12 - w * (1 / 360 - w * (1 / 1260 - w / 1680))) / z
    return np.where(z > 32, series, _SMALL_REMAINDERS[np.minimum(z, 32).astype(np.intp) - 1])
