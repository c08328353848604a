"""Windows on lattices that are too long to hold, so that cost follows the standard deviation and not the counts.

All of it rests on T being a sum of independent Bernoulli variables at every tilt, as it is for tables.
"""

import math
from typing import Protocol, TypeVar

import numpy as np

from certlogit._base.arrays import Flags, Floats
from certlogit._exact.lattice.tilted import SIGNS, Lattice, Rule

NEGLIGIBLE = 33.0  # a probability of exp(-33) = 5e-15, beside the one that is wanted
EXTREME_TILT = 200.0  # past this, all the mass is at one end of the support
Size = TypeVar("Size", float, Floats)


class LatticeFamily(Protocol):
    """A batch of distributions that can be looked at anywhere. Logarithms are of c(u) / c(0), as in `Lattice`."""

    def select(self, rows: Flags) -> "LatticeFamily": ...

    def peak(self, tilt: Floats) -> tuple[Floats, Floats]:
        """The most probable step at each tilt, and its logarithm."""

    def patch(self, tilt: Floats) -> tuple[Floats, Floats]:
        """The steps that hold the mass at each tilt, ascending, and their logarithms."""


def spread(variance: Size, depth: float) -> Size:
    """The distance from the mean beyond which a tail is below exp(-depth), by Bernstein's inequality."""
    root: Size = (depth**2 / 9 + 2 * depth * variance) ** 0.5
    return depth / 3 + root + 2


def reach(variance: Size, tail: float) -> Size:
    """How far from the observed point the mass extends at the limits, given the variance at the estimate."""
    level = -math.log(tail)
    shift: Size = level + (level**2 + 2 * level * variance) ** 0.5
    # The variance changes by no more than the mean does.
    return shift + spread(variance + shift, NEGLIGIBLE + level - 4)


def log_pvalue(family: LatticeFamily, near: Lattice, null: float, rule: Rule) -> Floats:
    """P-values from the window at the observed point, and from further ones where the null puts its mass elsewhere."""
    log_p = near.log_pvalue(null, rule)
    short = near.logs[:, :, -1] + null * near.steps[:, :, -1] > -NEGLIGIBLE
    if np.count_nonzero(short):
        far = short[:, 0] | short[:, 1]
        family, tilt = family.select(far), np.full(np.count_nonzero(far), null)
        lattice = _extended(near[far], *family.patch(tilt))
        if rule.has_hull:
            lattice = _extended(lattice, *family.patch(_mirror_tilt(family, tilt)))
        log_p[far] = lattice.log_pvalue(null, rule)
    return log_p


def _extended(lattice: Lattice, steps: Floats, logs: Floats) -> Lattice:
    """Add the points of a patch that lie past the end of either ray."""
    steps, logs = (np.stack([part[:, ::-1], part], axis=1) for part in (steps, logs))
    furthest = np.where(lattice.logs > -np.inf, lattice.steps * SIGNS, 0).max(axis=2, keepdims=True)
    logs = np.where(steps * SIGNS > furthest, logs, -np.inf)
    return Lattice(np.dstack([lattice.steps, steps]), np.dstack([lattice.logs, logs]), lattice.noise)


def _mirror_tilt(family: LatticeFamily, null: Floats) -> Floats:
    """A tilt whose mass lies where the null's other tail is as improbable as the observed point."""
    inner, (inner_step, logs) = null, family.peak(null)
    side = np.where(inner_step < 0, -1.0, 1.0)
    width = (2 * np.abs(logs + null * inner_step) + 1) / (np.abs(inner_step) + 1)
    outer_step = side * np.inf
    while True:
        gap = np.abs(outer_step - inner_step)
        going = (gap > 1) & (gap * width > 2) & (side * inner < EXTREME_TILT)
        if not going.any():
            return inner
        trial = inner + side * width
        step, logs = family.peak(trial)
        inside = logs + null * step >= 0
        inner, inner_step = np.where(going & inside, (trial, step), (inner, inner_step))
        outer_step = np.where(going & ~inside, step, outer_step)
        width = np.where(going, width * np.where(np.isinf(outer_step), 2, 0.5), width)
