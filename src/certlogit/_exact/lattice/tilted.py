"""Tilted lattice distributions, P(T = t + u) ~ c(u) exp(b u), with their estimates, tails and limits.

Everything is measured from the observed value t, and works on a batch of distributions at once. The tilt b is a log
odds ratio for one step of the lattice.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from certlogit._base.arrays import Flags, Floats, Ints
from certlogit._base.errors import ConvergenceError

DOWN, UP = 0, 1
SIGNS = np.array([[-1.0], [1.0]])
BATCH_POINTS = 20_000  # in one batch of distributions, so that its arrays stay in the cache
LOG_HALF = math.log(0.5)
_HALLEY_STEPS, _MAX_ITERATIONS = 8, 600
_LOWEST = -1e300
_UP_LESS_DOWN = SIGNS.ravel()
# Rows for the estimate and the two limits; columns for points on neither ray, below only, above only, and on both.
_RAY_CODES = np.array([1, 2])
_HAS_ROOT = np.array([[0, 0, 0, 1], [0, 1, 0, 1], [0, 0, 1, 1]], dtype=bool)
_AT_ENDS = np.array([[np.nan, np.inf, -np.inf, np.nan], [-np.inf] * 4, [np.inf] * 4])


class Rule(NamedTuple):
    """A test, and the interval of the values that it accepts."""

    method: str = "central"  # or mid-p, minlike, blaker
    alternative: str = "two-sided"  # or less, greater

    @property
    def has_hull(self) -> bool:
        """Whether the accepted values can have gaps. One-sided minlike and Blaker tests are plain tails."""
        return self.method in ("minlike", "blaker") and self.alternative == "two-sided"

    @property
    def share(self) -> float:
        """How much of the observed point's probability counts in a tail."""
        return 0.5 if self.method == "mid-p" else 1.0

    def tail(self, alpha: float) -> float:
        return alpha / 2 if self.alternative == "two-sided" else alpha


@dataclass(frozen=True)
class Lattice:
    """Each distribution is two rays that start at the observed point: arrays are batch x (down, up) x points."""

    steps: Floats  # u: 0 first, then further and further out
    logs: Floats  # log c(u) / c(0); -inf past the end of the support
    noise: float = 1e-12  # logarithms closer than this are a tie

    @classmethod
    def around(cls, values: Floats, logs: Floats, observed: Ints, reach: int, noise: float = 1e-12) -> "Lattice":
        """One distribution, seen from each of several positions in its ascending `values`."""
        reach = min(reach, max(observed.max(), len(values) - 1 - observed.min()) + 1)
        wanted = observed[:, None, None] + np.outer([-1, 1], np.arange(reach + 1))
        found = wanted.clip(0, len(values) - 1)
        relative = np.where(found == wanted, logs[found] - logs[observed, None, None], -np.inf)
        return cls(values[found] - values[observed, None, None] + (wanted - found), relative, noise)

    def __getitem__(self, rows: Flags | Ints) -> "Lattice":
        return Lattice(self.steps[rows], self.logs[rows], self.noise)

    def mirrored(self) -> "Lattice":
        """The distributions of -T."""
        return Lattice(-self.steps[:, ::-1], self.logs[:, ::-1], self.noise)

    def tilted(self, tilt: float | Floats) -> Floats:
        """log P(u) / P(0), at one tilt or at one for each distribution."""
        return self.logs + self.steps * (tilt if isinstance(tilt, float) else tilt[:, None, None])

    def solve(self, tail: float, share: float = 1.0) -> Floats:
        """Rows of estimates, lower limits and upper limits.

        The estimate makes the mean equal the observed value. A limit gives one tail, with `share` of the observed
        point, the probability `tail`. Each is a balance between a sum over the up ray and one over the down ray.
        """
        extends = self.logs[:, :, 1] > -np.inf
        rays = extends.dot(_RAY_CODES)
        roots: Floats = _AT_ENDS.take(rays, axis=1)
        which, rows = _HAS_ROOT.take(rays, axis=1).nonzero()
        if not len(rows):
            return roots
        steps, logs = self.steps.take(rows, axis=0), self.logs.take(rows, axis=0)
        odds = math.log(tail / (1 - tail))
        start = _guess(self, extends, math.sqrt(2 * abs(odds) + 0.8) - 0.9)[which, rows]
        means = slice(which.searchsorted(1))
        logs[means, :, 1:] += np.log(np.abs(steps[means, :, 1:]))
        inside, outside = (0.0, -np.inf) if share == 1 else (math.log(share), math.log(1 - share))
        logs[:, :, 0] = np.array([[-np.inf, -np.inf], [outside, inside], [inside, outside]]).take(which, axis=0)
        roots[which, rows] = balance(steps, logs, np.array([0.0, odds, -odds])[which], start)
        return roots

    def median_unbiased(self) -> Floats:
        """The mean of the tilts at which each tail is one half; at an end of the support, the one that exists."""
        _, lower, upper = self.solve(0.5)
        lower, upper = (np.where(np.isfinite(root), root, np.nan) for root in (lower, upper))
        return (np.fmin(lower, upper) + np.fmax(lower, upper)) / 2  # type: ignore[no-any-return]

    def log_pvalue(self, null: float, rule: Rule) -> Floats:
        logs = self.tilted(null)
        logs[:, :, 0] = -np.inf
        beyond = log_sum(logs)
        others = np.logaddexp(beyond[:, DOWN], beyond[:, UP])
        if rule.has_hull:
            counted = self._as_extreme(logs, beyond, null, rule.method)
        else:
            tails = np.logaddexp(beyond, math.log(rule.share))
            side = {"less": DOWN, "greater": UP}.get(rule.alternative)
            counted = tails.min(axis=1) - LOG_HALF if side is None else tails[:, side]
        log_p = counted - np.logaddexp(others, 0.0)
        # Rounding must not turn 1 into 0.9999999999999999, and a one-point support rejects nothing, even by mid-p.
        log_p[(log_p > -1e-15) | (others == -np.inf)] = 0.0
        return np.asarray(log_p)

    def _as_extreme(self, logs: Floats, beyond: Floats, null: float, method: str) -> Floats:
        """The weight of the outcomes that are no more probable (minlike), or have no larger a tail (Blaker)."""
        tie = self.noise + np.abs(self.steps) * (1e-14 * (1 + abs(null)))
        if method == "minlike":
            return np.logaddexp(log_sum(np.where(logs <= tie, logs, -np.inf).reshape(len(logs), -1)), 0.0)
        rows, other = np.arange(len(logs)), 1 - beyond.argmin(axis=1)
        own = np.logaddexp(beyond.min(axis=1), 0.0)
        tails = log_tails(logs[rows, other])
        opposite = np.where(tails <= own[:, None] + tie[rows, other], tails, -np.inf).max(axis=1)
        return np.logaddexp(own, opposite)  # type: ignore[no-any-return]


def log_sum(logs: Floats) -> Floats:
    """log sum exp along the last axis."""
    if logs.size < 200:  # one slow call beats several quick ones
        return np.logaddexp.reduce(logs, -1)  # type: ignore[no-any-return]
    top = logs.max(axis=-1)
    total = np.exp(logs - np.maximum(top, _LOWEST)[..., None]).sum(axis=-1)
    return top + np.log(np.maximum(total, 1.0))  # type: ignore[no-any-return]


def log_tails(logs: Floats) -> Floats:
    """log sum exp from each point of a ray outwards."""
    return np.logaddexp.accumulate(logs[..., ::-1], axis=-1)[..., ::-1]


def _guess(lattice: Lattice, extends: Flags, z: float) -> Floats:
    """Normal approximations to the three roots, from the tilts at which each neighbour ties with the observed point."""
    if max(-lattice.steps[0, DOWN, -1], lattice.steps[0, UP, -1]) >= lattice.steps.shape[2]:
        return np.zeros((3, len(extends)))  # on a lattice with holes, neighbours say little
    nearest = lattice.logs[:, :, 1]
    nearest = np.where(extends, nearest, -1 - np.maximum(nearest[:, ::-1], _LOWEST))
    down, up = nearest[:, DOWN], -nearest[:, UP]
    reach = z * np.sqrt(np.abs(up - down))
    return np.array([(down + up) / 2, down - reach, up + reach])


def balance(steps: Floats, logs: Floats, target: Floats, tilt: Floats, bracket: Floats | None = None) -> Floats:
    """For each row, the tilt at which log(sum over the second ray / sum over the first) rises through `target`.

    Halley's method, kept inside a bracket. The function is nearly linear, so two or three steps are usual.
    SciPy's root finders reach the same roots in several times as long on a batch.
    """
    roots, rows = np.empty(len(tilt)), np.arange(len(tilt))
    low, high = (tilt - np.inf, tilt + np.inf) if bracket is None else bracket
    span = steps[:, UP, -1] - steps[:, DOWN, -1] if bracket is None else np.ptp(steps, axis=(1, 2))
    # The error after a step is about span^2 step^3, so a step this short leaves 1e-12 / span at worst.
    enough = 2e-4 / span
    for iteration in range(_MAX_ITERATIONS):
        excess, slope, bend = _log_ratio(steps, logs, tilt)
        excess -= target
        slope += 1e-100
        step = excess / slope
        size = np.abs(tilt)
        done = np.abs(step) <= enough + 1e-14 * size
        if iteration < _HALLEY_STEPS:
            step /= np.maximum(1 - step * bend / (slope + slope), 0.5)
        else:  # values of very different sizes: Newton's steps and bisection by turns, down to the rounding error
            enough = np.minimum(enough, 1e-7 / span[rows])
            done = (np.abs(step) <= enough + 1e-14 * size) | (np.abs(excess) <= 4e-15 * (1 + np.abs(target)))
        if finished := np.count_nonzero(done):
            roots[rows] = tilt - step
            if finished == len(rows):
                return roots
        below = np.signbit(excess)
        low, high = np.where(below, tilt, low), np.where(below, high, tilt)
        tilt = tilt - np.copysign(np.minimum(np.abs(step), 4 * size + 1e6 * enough), excess)
        stray = (tilt <= low) | (tilt >= high) if iteration < _HALLEY_STEPS or iteration % 2 else ~done
        if np.count_nonzero(stray):
            stray &= high - low < np.inf
            tilt[stray] = (low[stray] + high[stray]) / 2
        if finished:
            going = np.flatnonzero(~done)
            rows, steps, logs = rows[going], steps[going], logs[going]
            target, tilt, low, high, enough = target[going], tilt[going], low[going], high[going], enough[going]
    raise ConvergenceError("An exact estimate or limit was not found. Please report this, with the data.")


def _log_ratio(steps: Floats, logs: Floats, tilt: Floats) -> tuple[Floats, Floats, Floats]:
    """The log ratio of the two rays' sums and its first two derivatives, which are differences of cumulants."""
    weights = steps * tilt[:, None, None]
    weights += logs
    top = np.maximum.reduce(weights, 2)
    weights -= top[:, :, None]
    total = np.add.reduce(np.exp(weights, weights), 2)
    weights *= steps
    mean = np.add.reduce(weights, 2) / total
    top += np.log(total)
    return (
        top.dot(_UP_LESS_DOWN),
        mean.dot(_UP_LESS_DOWN),
        (np.vecdot(weights, steps) / total - mean * mean).dot(_UP_LESS_DOWN),
    )
