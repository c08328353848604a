"""Side conditions for the Newton solver.

Each one is met by a tilt: a multiple of its normals that is added to the gradient, so that the Newton step lands on the
condition. `step` gives that step and the tilted gradient. The part along the normals is worked out by itself, since far
from the maximum there can be next to no curvature that way, and the inverse would magnify rounding.
"""

from typing import NamedTuple

import numpy as np

from certlogit._base.arrays import Flags, Floats, Ints


class Fixed(NamedTuple):
    """Linear constraints, `normals @ point == targets`."""

    normals: Floats  # B x k x d
    targets: Floats  # B x k

    def take(self, members: Ints | Flags | slice) -> "Fixed":
        return Fixed(self.normals[members], self.targets[members])

    def step(self, points: Floats, value: Floats, gradient: Floats, inverse: Floats) -> tuple[Floats, Floats]:
        paths, stiffness = self._paths(inverse)
        tilted_gradient = gradient - np.vecmat(np.matvec(paths, gradient), self.normals)
        step, shortfall = np.matvec(inverse, tilted_gradient), self.targets - np.matvec(self.normals, points)
        step += np.vecmat(shortfall - np.matvec(self.normals, step), paths)
        return step, tilted_gradient + np.vecmat(np.matvec(stiffness, shortfall), self.normals)

    def project(self, points: Floats, inverse: Floats) -> Floats:
        """The nearest points that meet the constraints, in the metric of the curvature."""
        projected: Floats = points + np.vecmat(self.targets - np.matvec(self.normals, points), self._paths(inverse)[0])
        return projected

    def _paths(self, inverse: Floats) -> tuple[Floats, Floats]:
        """The cheapest moves that change one constrained value each by 1, and the curvature along them."""
        images = self.normals @ inverse
        spread = images @ self.normals.mT
        if self.targets.shape[1] == 1:
            return images / spread, 1 / spread
        stiffness = np.linalg.inv(spread).astype(float, copy=False)
        return stiffness @ images, stiffness


class Level(NamedTuple):
    """Go as far along `normals` as is possible while the objective stays at `levels` (Venzon and Moolgavkar).

    None goes past its stop. A level of -inf holds a member there, so that tests can share a batch with limits.
    """

    normals: Floats  # B x d
    levels: Floats  # B
    stops: Floats | None = None  # B

    @classmethod
    def both_ways(cls, normals: Floats, levels: Floats) -> "Level":
        """All the lower limits, and then all the upper ones."""
        return cls(np.concatenate([-normals, normals]), np.concatenate([levels, levels]))

    def take(self, members: Ints | Flags | slice) -> "Level":
        return Level(self.normals[members], self.levels[members], None if self.stops is None else self.stops[members])

    def guess(self, maxima: Floats, values: Floats, inverse: Floats) -> Floats:
        """Where the quadratic model at a maximum puts the limit."""
        path = np.matvec(inverse, self.normals)
        variance = np.vecdot(path, self.normals)
        advance = self._stopped(np.sqrt(2.0 * (values - self.levels) * variance), maxima)
        points: Floats = maxima + path * (advance / variance)[:, None]
        return points

    def step(self, points: Floats, value: Floats, gradient: Floats, inverse: Floats) -> tuple[Floats, Floats]:
        path = np.matvec(inverse, self.normals)
        variance, top = np.vecdot(path, self.normals), np.vecdot(path, gradient)
        tilted_gradient = gradient - self.normals * (top / variance)[:, None]
        step = np.matvec(inverse, tilted_gradient)
        # The profile's model is above the level where (t - top)^2 < top^2 + room. If that is nowhere, go to its top.
        room, far = (2.0 * (value - self.levels) + np.vecdot(step, tilted_gradient)) * variance, abs(top)
        root = np.sqrt(np.maximum(top * top + room, 1e-300))
        advance = self._stopped(np.maximum(room / (root + far), -far) + (top + far), points)
        step += path * ((advance - np.vecdot(step, self.normals)) / variance)[:, None]
        return step, tilted_gradient + self.normals * (advance / variance)[:, None]

    def _stopped(self, advance: Floats, points: Floats) -> Floats:
        return advance if self.stops is None else np.fmin(advance, self.stops - np.vecdot(self.normals, points))


Constraint = Fixed | Level
