"""The conditional log-likelihood with Firth's penalty, half the log determinant of its information."""

from collections.abc import Sequence

import numpy as np

from certlogit._base.arrays import Floats, Ints
from certlogit._families.conditional.blocks import flat
from certlogit._families.conditional.bound import block_nonconcavity
from certlogit._families.conditional.objective import ConditionalObjective, Kernel
from certlogit._families.conditional.starts import extra_starts, pulled_pairs, telling_rows
from certlogit._optimize.constraints import Fixed

LEAST_INFORMATION = 1e-280
# Conditions are those of the information scaled to a unit diagonal. Summed as it stands, it gives its log determinant
# to eps * condition; summed again in the coordinates that whiten it, to eps * sqrt(condition).
SOUND_CONDITION = 1e4
WORST_CONDITION = 1e22


class ConditionalJeffreys(ConditionalObjective):
    variance = np.inf  # the information only stands in for the curvature

    def nonconcavity(self, points: Floats, problems: Ints) -> Floats:
        """Below 1 where the objective is proved to lie under its tangent plane."""
        return self._evaluate(points, problems, thorough=True)[1]

    def extra_starts(
        self, points: Floats, problems: Ints, count: int, rng: np.random.Generator, constraint: Fixed | None = None
    ) -> Floats:
        return extra_starts(self, points, problems, count, rng, constraint)

    def thinned(self, point: Floats, problem: int) -> "ConditionalJeffreys | None":
        if (rows := telling_rows(self, point)) is None:
            return None
        strata = np.unique(self.strata[rows], return_inverse=True)[1]
        offset = None if self.offset is None else self.offset[rows]
        successes = self.successes[problem % len(self.successes), rows][None]
        return ConditionalJeffreys(self.x[rows], successes, self.totals[rows], strata, offset)

    def pulled_starts(self, point: Floats, count: int, constraint: Fixed | None) -> Floats:
        return pulled_pairs(self, point, count, constraint)

    def _derivatives(self, points: Floats, problems: Ints, thorough: bool) -> tuple[Floats, Floats, Floats, Floats]:
        if not self.dimension:
            return super()._derivatives(points, problems, thorough)
        parts = [self._penalized(points[part], problems[part], thorough) for part in self._parts(len(points))]
        value, gradient, inverse, nonconcavity = map(np.concatenate, zip(*parts, strict=True))
        return value, gradient, inverse, nonconcavity

    def _penalized(self, points: Floats, problems: Ints, thorough: bool) -> tuple[Floats, Floats, Floats, Floats]:
        kernels = list(self._kernels(points))
        value, gradient, information = self._sums(kernels, problems)
        root, log_det = _whiten(information, kernels)
        nonconcavity = np.zeros(len(points))
        for kernel in kernels:
            white = _turned(kernel.x, root)
            squares = np.einsum("bdij,bdij->bij", white, white)
            gradient += np.matvec(flat(kernel.x), flat(kernel.trace_slopes(white, squares))) / 2
            nonconcavity = np.maximum(nonconcavity, block_nonconcavity(kernel.block, white, squares, thorough))
        return value + log_det / 2, gradient, root @ root.mT, nonconcavity


def _turned(x: Floats, root: Floats) -> Floats:
    return (root.mT @ flat(x)).reshape(x.shape)


def _whiten(information: Floats, kernels: Sequence[Kernel]) -> tuple[Floats, Floats]:
    """W with W'IW = 1, and log det I, which is -inf where rounding hides it."""
    diagonal = information.diagonal(0, 1, 2)
    sound = (diagonal.min(axis=1) > LEAST_INFORMATION) & (diagonal.max(axis=1) < np.inf)
    identity = np.eye(information.shape[1])
    scale = np.sqrt(np.where(sound[:, None], diagonal, 1))
    root, log_det = identity / scale[:, None], 2 * np.log(scale).sum(axis=1)
    current = information / scale[:, None] / scale[..., None]
    for last in (False, False, True):
        values, vectors = np.linalg.eigh(np.where(sound[:, None, None], current, identity))
        settled = values[:, 0] * SOUND_CONDITION > values[:, -1]
        values = np.maximum(values, 1e-14)
        root, log_det = root @ vectors / np.sqrt(values)[:, None], log_det + np.log(values).sum(axis=1)
        if last or settled.all():
            break
        current = np.sum([kernel.covariance(_turned(kernel.x, root)) for kernel in kernels], axis=0)
        sound &= np.isfinite(current).all(axis=(1, 2))
    sound &= settled & (((root * scale[..., None]) ** 2).sum(axis=(1, 2)) < WORST_CONDITION)
    return root, np.where(sound, log_det, -np.inf)
