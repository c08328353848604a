"""The extremes of smooth functions over the region where the objective is within the cut of its maximum.

Neither the functions nor, with a penalty, the region need be convex, so a function can have several local extremes.
The region's edge is sampled: where linear combinations reach their own limits, and along rays from every maximum.
Each function is then maximised from its best points that lie well apart. At an extreme the gradient is normal to the
region, so a last search for the limit of that tangent looks for a farther part of the region.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache

import numpy as np
from scipy.optimize import minimize

from certlogit._base.arrays import Flags, Floats
from certlogit._base.errors import ConvergenceError
from certlogit._base.progress import progress
from certlogit._inference.linear import Inference

Smooth = Callable[[Floats], tuple[float, Floats]]  # a function of the coefficients, with its gradient

REGULAR = 0.2  # relative departure from an ellipsoid and from a linear function, below which one start is enough
MOST_RAYS, RAY_CELLS = 256, 2_000_000  # the second bounds rays times rows times columns
STARTS = 5
APART = 0.6  # between two starts, relative to their distance from the estimate
ALIGNED = 1 - 1e-9  # the cosine between a gradient and the region's normal, at an extreme
SLACK = 1e-7  # by which a point may miss a constraint


class Region:
    """Its points are in standard errors from the estimate, along uncorrelated axes."""

    def __init__(self, inference: Inference) -> None:
        self.inference, self.likelihood = inference, inference.likelihood
        self.axes = np.linalg.cholesky(self.likelihood.inverse)
        self.slopes = self.likelihood.transform @ self.axes
        self.origin = np.zeros(len(self.axes))

    def limits(self, functions: list[Smooth], table: Callable[[Floats], Floats], drop: float) -> Floats:
        """The lowest and the highest value of each function within `drop` of the maximum.

        `table` gives the values of all the functions, a row for each, at a stack of coefficients.
        """
        aims = [(function, sign) for function in functions for sign in (-1, 1)]

        def scores(points: Floats) -> Floats:
            values = table(self.inference.coefficients + points @ self.slopes.T)
            return np.stack([-values, values], axis=1).reshape(len(aims), -1)

        tangents = np.array([sign * function(self.inference.coefficients)[1] for function, sign in aims])
        units = np.eye(len(self.slopes))[self.slopes.any(axis=1)]
        points = self._linear_extremes(np.vstack([tangents, units, -units]), drop)
        known = scores(points)
        doubtful = np.flatnonzero(~_are_regular(points, known, tangents @ self.slopes, np.sqrt(2 * drop)))
        if len(doubtful):
            edge = self._along_rays(drop)
            points, known = np.vstack([points, edge]), np.hstack([known, scores(edge)])
        ends = []
        with progress("Profiling", len(aims)) as advance:
            for at, aim in enumerate(aims):
                starts = _apart(points, known[at], STARTS if at in doubtful else 1)
                ends += [self._climb(*aim, start, drop) for start in starts]
                advance(1)
        known = scores(points := np.array(ends))
        best, limits = points[known.argmax(axis=1)], known.max(axis=1)
        if len(doubtful):
            tangents = np.array([aims[at][1] * aims[at][0](self._coefficients(best[at]))[1] for at in doubtful])
            known = scores(points := self._linear_extremes(tangents, drop))
            for at in np.flatnonzero(known.max(axis=1) > limits + 1e-6 * abs(limits)).tolist():
                limits[at] = scores(self._climb(*aims[at], points[known[at].argmax()], drop)[None])[at, 0]
        signed: Floats = limits.reshape(-1, 2) * [-1, 1]
        return signed

    def zero_statistic(self, function: Smooth) -> float:
        """Twice the least fall of the objective with the function held at zero."""
        if not function(self.inference.coefficients)[0]:
            return 0.0
        first = self._descend(function, self._tangent_zero(function, self.origin))
        fall, starts = self._fall(first)[0] if first is not None else np.inf, []
        if first is None or abs(first @ first - 2 * fall) > 2 * REGULAR * fall or not self._is_flat(function, first):
            starts.append(self._tangent_zero(function, self.origin if first is None else first))
            # Any better point lies in the region that reaches down to this one.
            edge = self._along_rays(min(fall, 50.0))
            side = np.sign(function(self.inference.coefficients)[0])
            starts += _apart(edge, -side * self._values(function, edge), STARTS)
            starts.append(self._located(np.zeros((1, len(self.axes))))[0])  # all risks are equal with no coefficients
        ends = [end for start in starts if (end := self._descend(function, start)) is not None]
        if (fall := min([fall, *(self._fall(end)[0] for end in ends)])) == np.inf:
            raise ConvergenceError("The test of two standardised risks did not settle. Use method='wald'.")
        return 2 * max(fall, 0)

    def _coefficients(self, point: Floats) -> Floats:
        coefficients: Floats = self.inference.coefficients + self.slopes @ point
        return coefficients

    def _located(self, in_basis: Floats) -> Floats:
        points: Floats = np.linalg.solve(self.axes, (in_basis - self.likelihood.point).T).T
        return points

    def _values(self, function: Smooth, points: Floats) -> Floats:
        return np.array([function(self._coefficients(point))[0] for point in points])

    def _falls(self, points: Floats) -> Floats:
        falls: Floats = (
            self.likelihood.value - self.likelihood.evaluate(self.likelihood.point + points @ self.axes.T).value
        )
        return falls

    def _fall(self, point: Floats) -> tuple[float, Floats]:
        """Of the objective, with its gradient. Where the information is singular it rises away from the estimate."""
        there = self.likelihood.evaluate((self.likelihood.point + self.axes @ point)[None])
        if not np.isfinite(there.value[0] + there.gradient.sum()):
            return 1e6 + float(point @ point), 2 * point
        return self.likelihood.value - float(there.value[0]), -there.gradient[0] @ self.axes

    def _is_flat(self, function: Smooth, point: Floats) -> bool:
        """Whether the function's gradient has hardly turned on the way from the estimate."""
        ends = np.array([function(self._coefficients(at))[1] @ self.slopes for at in (self.origin, point)])
        return bool(ends[0] @ ends[1] > (1 - REGULAR**2) * _norms(ends).prod())

    def _linear_extremes(self, rows: Floats, drop: float) -> Floats:
        """The estimate, and where these combinations are highest. They are only starts, so one may fail."""
        rows, points = rows[rows.any(axis=1)], np.empty((0, len(self.axes)))
        with suppress(ConvergenceError):
            points = self._located(self.inference.intervals(_scaled(rows), drop).points[:, 1])
        points = points[np.isfinite(points).all(axis=1)]
        return np.vstack([self.origin, points[self._falls(points) <= drop + 10 * SLACK] if len(points) else points])

    def _along_rays(self, drop: float) -> Floats:
        """Points just inside the edge, in fixed directions from each of the maxima in the region."""
        modes = self.likelihood.maxima.modes
        centres = np.vstack([self.origin, self._located(modes.points[modes.values > self.likelihood.value - drop])[1:]])
        rays = min(max(RAY_CELLS // self.likelihood.design.matrix.size, 2 * STARTS), MOST_RAYS)
        directions = np.random.default_rng(0).standard_normal((rays, len(self.axes)))
        directions *= np.sqrt(2 * drop) / _norms(directions)[:, None]
        centres = centres[np.arange(rays) % len(centres)]
        inside, outside = np.zeros(rays), np.full(rays, np.inf)
        for _ in range(10):
            tried = np.where(outside < np.inf, (inside + outside) / 2, np.maximum(2 * inside, 1))
            within = self._falls(centres + tried[:, None] * directions) <= drop
            inside, outside = np.where(within, tried, inside), np.where(within, outside, tried)
        points: Floats = centres + inside[:, None] * directions
        return points

    def _tangent_zero(self, function: Smooth, point: Floats) -> Floats:
        """The best fit with the function's tangent at this point held at zero."""
        coefficients = self._coefficients(point)
        value, gradient = function(coefficients)
        if size := abs(gradient).max():
            with suppress(ConvergenceError):
                null = np.array([gradient @ coefficients - value]) / size
                point = self._located(self.inference.ratios(gradient[None] / size, null).points)[0]
        return point

    def _standardized(self, function: Smooth, sign: float, start: Floats) -> Smooth:
        """As a function of points, with a gradient of length 1 at the start."""
        scale = sign / (np.linalg.norm(function(self._coefficients(start))[1] @ self.slopes) + 1e-12)

        def scaled(point: Floats) -> tuple[float, Floats]:
            value, gradient = function(self._coefficients(point))
            return scale * value, scale * gradient @ self.slopes

        return scaled

    def _climb(self, function: Smooth, sign: int, start: Floats, drop: float) -> Floats:
        """A local extreme. Should the optimiser stray, the best point that it met in the region."""
        loss = _remembered(self._standardized(function, -sign, start))
        met = [(loss(start)[0], start)]

        def room(point: Floats) -> tuple[float, Floats]:
            fall, gradient = self._fall(point)
            if fall <= drop + SLACK:
                value, slope = loss(point)
                met.append((value, point.copy()))
                if fall >= drop - SLACK and -slope @ gradient > ALIGNED * np.linalg.norm(slope) * np.linalg.norm(
                    gradient
                ):
                    raise StopIteration  # the optimiser would go on to polish rounding noise
            return drop - fall, -gradient

        with suppress(StopIteration):
            _minimize(loss, room, "ineq", start)
        return min(met, key=lambda pair: pair[0])[1]

    def _descend(self, function: Smooth, start: Floats) -> Floats | None:
        """A local maximum of the objective with the function at zero, if one is reached."""
        held = self._standardized(function, 1, start)
        end = _minimize(self._fall, held, "eq", start)
        value, gradient = held(end)
        return end if abs(value) <= SLACK * np.linalg.norm(gradient) else None


def _are_regular(points: Floats, scores: Floats, slopes: Floats, radius: float) -> Flags:
    """Whether each function is nearly linear on a nearly round region. The first point is the estimate."""
    bends = abs(scores - scores[:, :1] - slopes @ points.T).max(axis=1)
    is_round = len(points) > 1 and bool((abs(_norms(points[1:]) / radius - 1) < REGULAR).all())
    regular: Flags = is_round & (bends <= REGULAR * radius * _norms(slopes))
    return regular


def _remembered(function: Smooth) -> Smooth:
    """The optimiser asks for a value and for its gradient apart."""
    last = lru_cache(1)(lambda key: function(np.frombuffer(key)))
    return lambda point: last(point.tobytes())


def _minimize(loss: Smooth, constraint: Smooth, kind: str, start: Floats) -> Floats:
    once = _remembered(constraint)
    parts = {"type": kind, "fun": lambda at: once(at)[0], "jac": lambda at: once(at)[1]}
    with np.errstate(all="ignore"):
        end: Floats = minimize(loss, start, jac=True, method="SLSQP", constraints=parts, tol=1e-9).x  # type: ignore
    return end


def _apart(points: Floats, scores: Floats, most: int) -> Iterator[Floats]:
    """The best point, then the best that is not near it, and so on."""
    points = points[np.argsort(-scores)]
    for _ in range(most):
        if len(points):
            yield points[0]
            points = points[_norms(points - points[0]) > APART * np.maximum(_norms(points), _norms(points[:1]))]


def _norms(points: Floats) -> Floats:
    norms: Floats = np.linalg.norm(points, axis=1)
    return norms


def _scaled(rows: Floats) -> Floats:
    scaled: Floats = rows / abs(rows).max(axis=1, keepdims=True)
    return scaled
