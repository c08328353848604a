"""The distribution of the sum of the first cells of K tables: a convolution, taken after tilting.

Every sum is of positive terms, so a patch is accurate at each point and not only near its peak, as an FFT would be.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import NamedTuple, TypeVar

import numpy as np

from certlogit._base.arrays import Flags, Floats
from certlogit._base.errors import ConvergenceError, LimitError
from certlogit._exact.lattice.tilted import Lattice
from certlogit._exact.lattice.windows import reach, spread
from certlogit._exact.tables.hypergeometric import Tables, batches

MAX_POINTS = 50_000_000  # in the windows of all distinct tables together
_KEPT, _TRUSTED = 190.0, 155.0  # depths below the peak: factors are cut at the first, which is felt past the second
T = TypeVar("T")


class Piece(NamedTuple):
    """Probabilities of consecutive steps."""

    first: int
    probabilities: Floats
    variance: float


class Patch(NamedTuple):
    """log c(u) is `height + logs`, for consecutive steps; the height is kept apart for the sake of precision."""

    steps: Floats
    logs: Floats
    height: float
    probabilities: Floats

    def moments(self) -> tuple[float, float]:
        mean = self.steps @ self.probabilities
        return float(mean), float((self.steps - mean) ** 2 @ self.probabilities)


def product(factors: Sequence[tuple[T, int]], multiply: Callable[[T, T], T]) -> T:
    """The product of factors raised to powers, in a balanced tree, with the squarings shared."""
    parts = [factor for factor, power in factors if power % 2]
    while len(parts) > 1:
        parts = [reduce(multiply, parts[at : at + 2]) for at in range(0, len(parts), 2)]
    if halves := [(factor, power // 2) for factor, power in factors if power > 1]:
        root = product(halves, multiply)
        parts.append(multiply(root, root))
    return reduce(multiply, parts)


@dataclass(frozen=True)
class Strata:
    """One distribution, as a batch of one. Tables with the same margins are stored once."""

    tables: Tables
    repeats: np.typing.NDArray[np.intp]
    observed: int  # steps from the sum of the stored tables to the observed sum
    start: float  # a tilt near the estimate

    @classmethod
    def of(cls, cells: Floats) -> "Strata":
        """From tables of which at least one has two or more possible values."""
        room = Tables(cells).room()
        informative = room.sum(axis=1) > 0
        a, b, c, d = cells[informative].T
        total = a + b + c + d
        start = math.log(((a * d / total).sum() + 0.25) / ((b * c / total).sum() + 0.25))
        lowest = Tables(cells[informative]).moved(-room[informative, 0]).cells
        order = np.lexsort(lowest.T)
        firsts = np.flatnonzero(np.r_[True, np.diff(lowest[order], axis=0).any(axis=1)])
        repeats = np.diff(firsts, append=len(order))
        observed = int(a.sum() - a[order[firsts]] @ repeats)
        return cls(Tables(cells[informative][order[firsts]]), repeats, observed, start)

    @cached_property
    def ends(self) -> tuple[int, int]:
        """The lowest and the highest step."""
        down, up = self.repeats @ self.tables.room()
        return -int(down) - self.observed, int(up) - self.observed

    def select(self, rows: Flags) -> "Strata":
        return self

    def near(self, tail: float) -> Lattice:
        distance = self.reach(self._home, 0, tail)
        steps, logs = self.stretch(self._home, -distance, distance)
        return Lattice.around(steps, logs, np.searchsorted(steps, [0]), distance, noise=1e-11)

    def peak(self, tilt: Floats) -> tuple[Floats, Floats]:
        steps, logs = self.patch(tilt)
        mode = (logs + tilt * steps).argmax()
        return steps[:, mode], logs[:, mode]

    def patch(self, tilt: Floats) -> tuple[Floats, Floats]:
        patch, home = self.at(float(tilt[0])), self._home
        return patch.steps[None], patch.logs[None] + (patch.height - home.height - home.logs[home.steps == 0])

    @cached_property
    def _home(self) -> Patch:
        return self.holding(0)

    def holding(self, step: int) -> Patch:
        """A patch with this step well inside it, by Newton's method on the mean."""
        tilt, low, high = self.start, -math.inf, math.inf
        for _ in range(200):
            patch = self.at(tilt)
            if patch.probabilities[patch.steps == step].sum() > 1e-12:
                return patch
            mean, variance = patch.moments()
            low, high = (tilt, high) if mean < step else (low, tilt)
            tilt += min(max((step - mean) / (variance + 1e-9), -3), 3)
            tilt = tilt if low < tilt < high else (low + high) / 2
        raise ConvergenceError("The common odds ratio was not found. Please report this, with the tables.")

    @staticmethod
    def reach(patch: Patch, step: int, tail: float) -> int:
        """How far to look from a step that lies in this patch."""
        mean, variance = patch.moments()
        return math.ceil(reach(variance + abs(mean - step), tail))

    def stretch(self, patch: Patch, low: int, high: int) -> tuple[Floats, Floats]:
        """Steps and logarithms from `low` to `high` at least, by tilting again at each edge of what is known."""
        steps, logs = patch.steps, patch.logs
        while steps[0] > max(low, self.ends[0]):
            more = self.at(logs[0] - logs[1])
            edge = int(steps[0] - more.steps[0])
            steps, logs = np.r_[more.steps[:edge], steps], np.r_[more.logs[:edge] - more.logs[edge] + logs[0], logs]
        while steps[-1] < min(high, self.ends[1]):
            more = self.at(logs[-2] - logs[-1])
            edge = int(steps[-1] - more.steps[0])
            added = more.logs[edge + 1 :] - more.logs[edge] + logs[-1]
            steps, logs = np.r_[steps, more.steps[edge + 1 :]], np.r_[logs, added]
        return steps, logs

    def at(self, tilt: float) -> Patch:
        """The window that holds the mass at this tilt."""
        modes, heights = self.tables.peak(np.array(tilt))
        centred = self.tables.moved(modes)
        lengths = np.minimum(spread(centred.variance(), _KEPT), centred.room().max(axis=1))
        if 2 * lengths.sum() > MAX_POINTS:
            raise LimitError(
                f"These {len(modes):,} tables spread over {2 * lengths.sum():,.0f} values in all, and the limit is "
                f"{MAX_POINTS:,}. With so much data, conditional() gives the same estimate and nearly the same limits."
            )
        factors: list[tuple[Piece, int]] = []
        for rows in batches(lengths):
            steps, logs = centred.select(rows).surroundings(_KEPT)
            weights = np.exp(logs + tilt * steps)
            totals = weights.sum(axis=1)
            heights[rows] += np.log(totals)
            weights /= totals[:, None]
            factors += zip(_pieces(steps, weights), self.repeats[rows].tolist(), strict=True)
        whole = _trimmed(product(factors, _convolve), _TRUSTED)
        steps = np.arange(whole.first, whole.first + len(whole.probabilities), dtype=float)
        logs = np.log(whole.probabilities) - tilt * steps
        shift = self.repeats @ modes - self.observed
        return Patch(steps + shift, logs, math.fsum(self.repeats * heights), whole.probabilities)


def _pieces(steps: Floats, probabilities: Floats) -> list[Piece]:
    kept = probabilities > math.exp(-_KEPT)
    starts, lengths = kept.argmax(axis=1).tolist(), kept.sum(axis=1).tolist()
    variances, first = (probabilities @ steps**2 - (probabilities @ steps) ** 2).tolist(), int(steps[0])
    rows = zip(probabilities, starts, lengths, variances, strict=True)
    return [Piece(first + start, row[start : start + length], variance) for row, start, length, variance in rows]


def _trimmed(piece: Piece, depth: float) -> Piece:
    kept = np.flatnonzero(piece.probabilities > math.exp(-depth))
    return Piece(piece.first + int(kept[0]), piece.probabilities[kept[0] : kept[-1] + 1], piece.variance)


def _convolve(one: Piece, other: Piece) -> Piece:
    """The distribution of a sum.

    Given the sum, either part is again a sum of Bernoulli variables, with some standard deviation s. Taking only
    every h-th term then errs by about exp(-2 pi^2 s^2 / h^2), which is far below rounding for h <= s / 5.
    """
    variance = one.variance + other.variance
    stride = (
        int(math.sqrt(one.variance * other.variance / variance) / 5) if min(one.variance, other.variance) > 99 else 1
    )
    if stride <= 1:
        summed = np.correlate(one.probabilities, other.probabilities[::-1], "full")
    else:
        sample = stride * one.probabilities[::stride]
        summed = np.zeros((len(sample) - 1) * stride + len(other.probabilities))
        for phase in range(stride):
            summed[phase::stride] = np.convolve(sample, other.probabilities[phase::stride])
    piece = Piece(one.first + other.first, summed, variance)
    return _trimmed(piece, _KEPT) if len(summed) > 64 else piece
