"""Estimates with the interval of any rule, including the hulls of the minlike and Blaker tests.

Below the estimate those two p-values are the upper tail plus the lower tail from some distance k on. As the tilt
rises past a break, k falls by one and the p-value jumps up. Between breaks it first falls and then rises, so the
first accepted tilt is the first accepted break, or a root just before it. This needs log-concave counts on
consecutive integers, which tables have.
"""

import math

import numpy as np

from certlogit._base.arrays import Floats, Ints
from certlogit._exact.lattice.tilted import DOWN, UP, Lattice, Rule, balance, log_sum, log_tails


def estimate_and_limits(lattice: Lattice, alpha: float, rule: Rule) -> Floats:
    """Rows of estimates, lower limits and upper limits, as tilts."""
    roots = lattice.solve(rule.tail(alpha), rule.share)
    if rule.has_hull:
        for row, sign, seen in ((1, 1, lattice), (2, -1, lattice.mirrored())):
            finite = np.isfinite(roots[row])
            if finite.any():
                roots[row, finite] = sign * _lowest_accepted(
                    seen[finite], alpha, rule.method, sign * roots[row, finite]
                )
    elif rule.alternative == "less":
        roots[1] = -np.inf
    elif rule.alternative == "greater":
        roots[2] = np.inf
    return roots


def _lowest_accepted(lattice: Lattice, alpha: float, method: str, central: Floats) -> Floats:
    if method == "minlike":
        distance = _first_minlike_break(lattice, alpha)
        rejected, limit = _tie(lattice, distance + 1), _tie(lattice, distance)
    else:
        # At a break Blaker's p-value is twice the upper tail, so the first accepted one follows the central limit.
        tails = log_tails(_log_probabilities(lattice, central)[:, DOWN, 1:])
        distance = np.count_nonzero(tails > math.log(alpha / 2), axis=1)
        logs = lattice.logs.copy()
        logs[:, DOWN][_nearer_than(lattice, distance)] = -np.inf
        rejected, limit = central, balance(lattice.steps, logs, np.zeros(len(central)), central)
    before = np.logaddexp(*_tails(lattice, limit, distance + 1)) > math.log(alpha)
    if before.any():
        bracket = np.array([rejected[before], limit[before]])
        limit[before] = _root_between_breaks(lattice[before], distance[before] + 1, alpha, bracket)
    return limit


def _first_minlike_break(lattice: Lattice, alpha: float) -> Ints:
    """Pass over whole runs of breaks while a bound on their p-values rejects them; bisection could miss an island."""
    distance = np.count_nonzero(lattice.logs[:, DOWN, 1:] > -np.inf, axis=1)
    run = np.maximum(distance // 4, 1)
    while (going := (run > 0) & (distance > 1)).any():
        part, far = lattice[going], distance[going]
        near = np.maximum(far - run[going] + 1, 2)
        bound = np.logaddexp(_tails(part, _tie(part, far), near)[DOWN], _tails(part, _tie(part, near), near)[UP])
        rejected = bound <= math.log(alpha)
        distance[going] = np.where(rejected, near - 1, far)
        run[going] = np.where(rejected, run[going], (far - near + 1) // 2)
    return distance  # type: ignore[no-any-return]


def _tie(lattice: Lattice, distance: Ints) -> Floats:
    """The tilt at which the point so far below is as probable as the observed one."""
    return np.asarray(lattice.logs[np.arange(len(distance)), DOWN, distance] / distance)


def _nearer_than(lattice: Lattice, distance: Ints) -> np.typing.NDArray[np.bool_]:
    return np.arange(lattice.logs.shape[2]) < distance[:, None]


def _log_probabilities(lattice: Lattice, tilt: Floats) -> Floats:
    logs = lattice.tilted(tilt)
    logs[:, DOWN, 0] = -np.inf
    return logs - log_sum(logs.reshape(len(logs), -1))[:, None, None]


def _tails(lattice: Lattice, tilt: Floats, distance: Ints) -> Floats:
    """log P(u <= -distance) and log P(u >= 0)."""
    logs = _log_probabilities(lattice, tilt)
    logs[:, DOWN][_nearer_than(lattice, distance)] = -np.inf
    return log_sum(logs).T


def _root_between_breaks(lattice: Lattice, distance: Ints, alpha: float, bracket: Floats) -> Floats:
    """Balance the two tails against the points between them."""
    between = np.zeros(lattice.logs.shape, dtype=bool)
    between[:, DOWN] = _nearer_than(lattice, distance)
    logs = lattice.logs.copy()
    logs[:, DOWN, 0] = -np.inf
    sums = np.stack([np.where(between, logs, -np.inf), np.where(between, -np.inf, logs)], axis=1)
    shape = (len(logs), 2, -1)
    steps = np.stack([lattice.steps, lattice.steps], axis=1).reshape(shape)
    target = np.full(len(logs), math.log(alpha / (1 - alpha)))
    return balance(steps, sums.reshape(shape), target, bracket[1], bracket)
